#include "fitter/import/tool_tables.h"

#include "fitter/import/pattern.h"
#include "harness/base/csv.h"

#include <string.h>

typedef enum {
    PROMPT,
    GENERATED,
    SEQUENCES,
    CACHED,
    PROMPT_RATE,
    RATE,
    MODEL,
    TEST,
    COLUMNS
} Column;

static const struct {
    const char *title;
    Column column;
} titles[] = {
    {"PP", PROMPT},   {"TG", GENERATED},  {"B", SEQUENCES},      {"N_KV", CACHED},
    {"model", MODEL}, {"test", TEST},     {"test_name", TEST},   {"S_PP t/s", PROMPT_RATE},
    {"t/s", RATE},    {"t_s_mean", RATE}, {"t/s (total)", RATE}, {"S_TG t/s", RATE},
};

struct ToolTables {
    const BenchListener *listener;
    char separator; /* 0 while no header applies */
    int at[COLUMNS], count;
    double prompt;      /* llama-benchy names it only in the row before a generation's */
    double kept_prefix; /* the depth that it last put into the server's prompt cache */
};

ToolTables *tool_tables_new(const BenchListener *listener)
{
    ToolTables tables = {.listener = listener};
    return g_memdup2(&tables, sizeof tables);
}

void tool_tables_free(ToolTables *tables)
{
    g_free(tables);
}

void tool_tables_end(ToolTables *tables)
{
    tables->separator = 0;
}

/* From the first bar on, so that a time stamp before it shifts nothing. */
static char **split(const char *line, char separator)
{
    const char *bar = separator == '|' && g_str_has_suffix(line, "|") ? strchr(line, '|') : NULL;
    return csv_split(bar ? bar : line, separator);
}

static bool read_header(ToolTables *tables, const char *line)
{
    if (!strstr(line, "S_TG") && !strstr(line, "ttfr"))
        return false;
    for (const char *separator = "|\t;,"; *separator; separator++) {
        g_auto(GStrv) cells = split(line, *separator);
        ToolTables found = {tables->listener, *separator, .count = (int)g_strv_length(cells),
                            .prompt = NAN};
        memset(found.at, -1, sizeof found.at);
        for (int i = 0; cells[i]; i++)
            for (size_t j = 0; j < G_N_ELEMENTS(titles); j++)
                if (!g_ascii_strcasecmp(cells[i], titles[j].title))
                    found.at[titles[j].column] = i;
        const int *at = found.at;
        bool has_counts =
            MIN(MIN(at[PROMPT], at[GENERATED]), MIN(at[CACHED], at[PROMPT_RATE])) >= 0;
        if (at[RATE] < 0 || !(has_counts || MIN(at[MODEL], at[TEST]) >= 0))
            continue;
        tables->listener->header(tables->listener->data);
        *tables = found;
        return true;
    }
    return false;
}

static void send_both(const BenchListener *listener, const BenchCells *cells,
                      const double value[COLUMNS], size_t line)
{
    /* A sweep has one sequence, and its N_KV is the depth at which the row's step begins. */
    bool is_sweep = !known(value[SEQUENCES]);
    ToolRate rate = {is_sweep ? "llama-sweep-bench" : "llama-batched-bench",
                     "pp",
                     value[PROMPT],
                     is_sweep ? value[CACHED] : 0,
                     value[PROMPT_RATE],
                     NAN,
                     .n_parallel = is_sweep ? 1 : value[SEQUENCES],
                     .follows_startup = true};
    if (rate.n_tokens != 0)
        listener->rate(listener->data, &rate, cells, line);
    rate.test = "tg";
    rate.n_tokens = value[GENERATED];
    rate.depth = is_sweep ? value[CACHED] : value[PROMPT];
    rate.tps = value[RATE];
    if (rate.n_tokens != 0)
        listener->rate(listener->data, &rate, cells, line);
}

static void read_benchy_row(ToolTables *tables, char **row, size_t line)
{
    static Pattern test_pattern =
        PATTERN("", "^(ctx_)?(pp|tg)(\\d{0,9})(?: @ d(\\d{1,9}))?(?: \\(c(\\d{1,6})\\))?()$");
    static Pattern rate_pattern = PATTERN("", "^([\\d.,]+)[^\\d]*([\\d.,]*)");
    const BenchListener *listener = tables->listener;
    g_auto(GStrv) test = pattern_match(&test_pattern, row[tables->at[TEST]]);
    g_auto(GStrv) figures = pattern_match(&rate_pattern, row[tables->at[RATE]]);
    if (!test || !figures) {
        listener->broken(listener->data, "the row has no test or no rate of llama-benchy's", line);
        return;
    }
    bool is_prefix = *test[1];
    double tokens = printed_number(test[3]);
    double depth = known_or(printed_number(test[4]), 0);
    ToolRate rate = {ENGINE_UNNAMED,
                     test[2],
                     tokens,
                     depth,
                     printed_number(figures[1]),
                     printed_number(figures[2]),
                     .n_parallel = known_or(printed_number(test[5]), 1),
                     .is_of_any_server = true};
    tables->kept_prefix = is_prefix || depth == tables->kept_prefix ? depth : 0;
    if (is_prefix && g_str_equal(rate.test, "tg"))
        return; /* its length is not printed, and the row after next tells the same */
    if (g_str_equal(rate.test, "tg")) {
        rate.depth += known_or(tables->prompt, 0);
        rate.flag = known(tables->prompt) ? NULL : "depth_unclear";
    } else if (is_prefix || !tables->kept_prefix) {
        rate.n_tokens = known_or(tokens, 0) + depth;
        rate.depth = 0;
    }
    tables->prompt = g_str_equal(rate.test, "pp") ? tokens : NAN;
    g_auto(BenchCells) cells = {0};
    bench_cells_add(&cells, "filename", row[tables->at[MODEL]]);
    listener->rate(listener->data, &rate, &cells, line);
}

bool tool_tables_add_line(ToolTables *tables, const char *line, size_t number)
{
    if (read_header(tables, line))
        return true;
    if (!tables->separator || !strchr(line, tables->separator) || !strpbrk(line, "0123456789"))
        return false;
    g_auto(GStrv) row = split(line, tables->separator);
    int count = (int)g_strv_length(row);
    bool is_benchy = tables->at[TEST] >= 0;
    int first = tables->at[is_benchy ? TEST : PROMPT];
    if (first >= count ||
        !(is_benchy ? strpbrk(row[first], "pg") != NULL : known(printed_number(row[first]))))
        return false;
    if (count != tables->count) {
        tables->listener->broken(tables->listener->data,
                                 "the row is cut short, or has not one cell for each column",
                                 number);
    } else if (is_benchy) {
        read_benchy_row(tables, row, number);
    } else {
        double value[COLUMNS];
        for (Column column = 0; column < COLUMNS; column++)
            value[column] = tables->at[column] < 0 ? NAN : printed_number(row[tables->at[column]]);
        if (tables->at[SEQUENCES] >= 0)
            value[SEQUENCES] = known_or(value[SEQUENCES], 0);
        send_both(tables->listener, NULL, value, number);
    }
    return true;
}

bool tool_tables_add_object(const BenchListener *listener, const cJSON *json, size_t line)
{
    static const char *const keys[] = {"pp", "tg", "pl", "n_kv", "speed_pp", "speed_tg"};
    static const char *const settings[] = {"n_batch",       "n_ubatch",  "flash_attn",
                                           "n_gpu_layers",  "n_threads", "is_pp_shared",
                                           "is_tg_separate"};
    double value[COLUMNS] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        value[i] = cJSON_GetNumberValue(cJSON_GetObjectItem(json, keys[i]));
    if (!known(value[RATE] + value[SEQUENCES]))
        return false;
    char texts[G_N_ELEMENTS(settings)][NUMBER_TEXT_SIZE];
    g_auto(BenchCells) cells = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        double number = cJSON_GetNumberValue(cJSON_GetObjectItem(json, settings[i]));
        if (isfinite(number))
            bench_cells_add(&cells, settings[i], number_format(number, texts[i]));
    }
    send_both(listener, &cells, value, line);
    return true;
}
