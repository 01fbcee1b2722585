#include "fitter/import/table.h"

#include "harness/base/csv.h"

#include <string.h>

#define CUT_SHORT "the row is cut short"

enum { SPACED_MAX_BYTES = 512 };

struct BenchTable {
    const BenchListener *listener;
    GRegex *spaced_row;
    char **titles; /* NULL while no header applies */
    int count, size, overrides, test, rate;
    char separator;
    size_t line;
    bool has_rows, closes_rows, had_deviation;
};

BenchTable *bench_table_new(const BenchListener *listener)
{
    BenchTable table = {.listener = listener,
                        .spaced_row =
                            g_regex_new("^(.+?) ++([\\d.,]++ [GM]iB) ++([\\d.,]++ [BM]) ++(.+?) ++"
                                        "((?:pp|tg) ?\\d++(?:\\+tg\\d++)?(?: @ d\\d++)?) ++(.*)",
                                        G_REGEX_RAW, 0, NULL)};
    return g_memdup2(&table, sizeof table);
}

void bench_table_free(BenchTable *table)
{
    g_regex_unref(table->spaced_row);
    g_strfreev(table->titles);
    g_free(table);
}

static bool report(BenchTable *table, const char *reason, size_t line)
{
    table->has_rows = true;
    table->listener->broken(table->listener->data, reason, line);
    return true;
}

void bench_table_end(BenchTable *table)
{
    if (table->titles && !table->has_rows)
        report(table, "the table has no rows: the run failed or was stopped", table->line);
    g_clear_pointer(&table->titles, g_strfreev);
}

static char **split_words(const char *text)
{
    char **words = g_strsplit(text, " ", -1);
    char **kept = words;
    for (char **word = words; *word; word++) {
        if (**word)
            *kept++ = *word;
        else
            g_free(*word);
    }
    *kept = NULL;
    return words;
}

/* People set the best figure in bold. */
static char **split(const char *line, char separator)
{
    char **cells = separator == ' ' ? split_words(line) : csv_split(line, separator);
    for (char **cell = cells; *cell; cell++)
        if (strpbrk(*cell, "*`")) /* a star in a rule of -ot is part of its pattern */
            g_strstrip(g_strdelimit(
                *cell, strchr(line, '=') && !g_str_has_prefix(*cell, "*") ? "`" : "*`", ' '));
    return cells;
}

/* A table copied from a rendered page can lose all but single spaces. */
static char **split_spaced_row(const BenchTable *table, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (strlen(line) > SPACED_MAX_BYTES || !g_regex_match(table->spaced_row, line, 0, &match))
        return NULL;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    g_auto(GStrv) words = split_words(parts[4]);
    g_autofree char *middle = g_strjoinv("|", words);
    g_autofree char *row =
        g_strjoin("|", parts[1], parts[2], parts[3], middle, parts[5], parts[6], NULL);
    return split(row, '|');
}

static int find_title(char **titles, BenchMeaning meaning)
{
    for (int i = 0; titles[i]; i++)
        if (bench_meaning(titles[i]) == meaning)
            return i;
    return -1;
}

static int count_filled(char **cells)
{
    int count = (int)g_strv_length(cells);
    while (count && !*cells[count - 1])
        count--;
    return count;
}

static bool read_header(BenchTable *table, const char *line, size_t number)
{
    g_autofree char *lower = g_ascii_strdown(line, -1);
    if (!strstr(lower, "/s") && !strstr(lower, "avg"))
        return false;
    for (const char *separator = "|\t;, "; *separator; separator++) {
        g_auto(GStrv) titles = strchr(line, *separator) ? split(line, *separator) : NULL;
        if (!titles || !*titles)
            continue;
        int rate = find_title(titles, BENCH_RATE);
        int test = find_title(titles, BENCH_TEST);
        if ((test < 0 && find_title(titles, BENCH_GENERATED) < 0) ||
            (*separator == ' ' && (rate < 0 || bench_meaning(*titles) != BENCH_MODEL)))
            continue;
        bench_table_end(table);
        /* A comparison, with two rates side by side or none that we know. */
        if (rate < 0 || find_title(titles + rate + 1, BENCH_RATE) >= 0)
            return true;
        table->count = count_filled(titles);
        table->size = find_title(titles, BENCH_SIZE);
        table->overrides = find_title(titles, BENCH_OVERRIDES);
        table->test = find_title(titles, BENCH_GENERATED) < 0 ? test : -1;
        table->rate = rate;
        table->separator = *separator;
        table->closes_rows = *separator == '|' && titles[rate + 1];
        if (*separator == '|' && g_str_has_suffix(line, "|") &&
            bench_meaning(*titles) == BENCH_OTHER && *titles)
            **titles = '\0'; /* a time stamp or the like, before the first bar */
        table->line = number;
        table->has_rows = table->had_deviation = false;
        table->titles = g_steal_pointer(&titles);
        table->listener->header(table->listener->data);
        return true;
    }
    return false;
}

/* The cell under titles[i] is row[i + shift]. */
static bool send_row(BenchTable *table, char **titles, char **row, int shift, size_t number)
{
    g_auto(BenchCells) cells = {0};
    int count = (int)g_strv_length(row);
    for (int i = 0; titles[i] && i + shift < count; i++)
        if (i + shift >= 0)
            bench_cells_add(&cells, titles[i], row[i + shift]);
    table->has_rows = true;
    table->listener->result(table->listener->data, &cells, number);
    return true;
}

static bool has_open_quote(const char *line)
{
    bool open = false;
    for (; *line; line++)
        open ^= *line == '"';
    return open;
}

/* llama-bench's own README dropped a backend's column from its examples' header, but not from
 * their rows. Only the first three columns and those from cpu_info on can then be placed. */
static bool read_longer_row(BenchTable *table, char **titles, char **row, size_t number)
{
    enum { CUDA = 2 };
    int surplus = count_filled(row) - count_filled(titles);
    int cpu = find_title(titles, BENCH_CPU);
    bool only_switches =
        surplus > 0 && cpu > CUDA && bench_meaning(titles[CUDA]) == BENCH_BACKEND_SWITCH;
    for (int i = CUDA; only_switches && i < cpu + surplus; i++)
        only_switches = g_str_equal(row[i], "1") || (i > CUDA && g_str_equal(row[i], "0"));
    if (!only_switches)
        return report(table, "the row has not one cell for each column", number);
    g_autofree const char **placed = g_new0(const char *, count_filled(row) + 1);
    for (int i = 0; i < count_filled(row); i++)
        placed[i] = i <= CUDA ? titles[i] : i < cpu + surplus ? "" : titles[i - surplus];
    return send_row(table, (char **)placed, row, 0, number);
}

/* Under the header of -o csv, where a row has every column. */
static bool read_full_row(BenchTable *table, const char *line, size_t number)
{
    g_auto(GStrv) row = split(line, table->separator);
    int count = (int)g_strv_length(row);
    int filled = count_filled(row);
    bool is_cut = has_open_quote(line) && *line == '"';
    if (!is_cut && (filled < MAX(table->count / 4, 2) || !strpbrk(line, "0123456789")))
        return false;
    if (is_cut || count < table->count)
        return report(table, CUT_SHORT, number);
    if (filled > (int)g_strv_length(table->titles))
        return read_longer_row(table, table->titles, row, number);
    return send_row(table, table->titles, row, 0, number);
}

static int find_test(char **row)
{
    BenchTest test;
    for (int i = 0; row[i]; i++)
        if (bench_test_parse(row[i], &test))
            return i;
    return -1;
}

static int find_size(char **row)
{
    for (int i = 0; row[i]; i++)
        if (g_ascii_isdigit(*row[i]) && g_str_has_suffix(row[i], "iB"))
            return i;
    return -1;
}

/* The first four columns and the last two never change, and ngl or threads comes next. */
static bool read_bare_row(BenchTable *table, char **row, int size, int test, size_t number)
{
    g_autofree const char **titles = g_new0(const char *, (size_t)test - size + 5);
    const char *backend = row[size + 2];
    bool has_threads = strstr(backend, "CPU") || strstr(backend, "BLAS");
    const char *first[] = {"model", "size", "params", "backend", has_threads ? "threads" : "ngl"};
    int count = test - size + 1;
    for (int i = 0; i < count; i++)
        titles[i] = i < (int)G_N_ELEMENTS(first) ? first[i] : "unnamed";
    titles[count] = "test";
    titles[count + 1] = "t/s";
    titles[count + 2] = "unnamed";
    return send_row(table, (char **)titles, row, size - 1, number);
}

/* Half a rate is still a number, so the row's end has to be seen. */
static bool rate_is_whole(BenchTable *table, char **row, int rate, bool closes, bool ended)
{
    if (rate < 0 || rate >= (int)g_strv_length(row))
        return false;
    bool has_deviation = row[rate][strspn(row[rate], "0123456789., ")];
    bool expects_deviation = table->had_deviation || !table->titles || !table->has_rows;
    table->had_deviation = has_deviation;
    return row[rate + 1] || (!closes && (ended || has_deviation || !expects_deviation));
}

/* llama-bench does not escape the bars in a pattern of -ot, so they split its cell. */
static void join_overrides(const BenchTable *table, char **row)
{
    int size = find_size(row);
    int shift = size >= 0 && table->size >= 0 ? size - table->size : 0;
    int surplus = find_test(row) - table->test - shift;
    int at = table->overrides + shift;
    if (table->overrides < 0 || table->overrides > table->test || at < 0 || surplus <= 0 ||
        !strchr(row[at + surplus], '='))
        return;
    GString *rules = g_string_new(NULL);
    for (int i = at; i <= at + surplus; i++) {
        g_string_append(g_string_append(rules, i > at ? "|" : ""), row[i]);
        g_free(row[i]);
    }
    g_string_replace(rules, "\\|", "|", 0); /* as a forum needs them */
    row[at] = g_string_free(rules, FALSE);
    char **rest = row + at + surplus + 1;
    memmove(row + at + 1, rest, (g_strv_length(rest) + 1) * sizeof *row);
}

/* Rows are aligned by their size and their test, so a prefix or a lost column misleads no cell. */
static bool read_short_row(BenchTable *table, const char *line, size_t number, bool ended)
{
    bool has_header = table->titles && table->test >= 0;
    char separator = (char)(has_header ? table->separator : '|');
    if (!strchr(line, separator))
        separator = strchr(line, '|') ? '|' : ' ';
    if (separator == ' ' && strchr(line, '\t'))
        separator = '\t';
    g_auto(GStrv) row = separator == ' ' ? split_spaced_row(table, line) : split(line, separator);
    if (!row)
        return false;
    if (has_header && separator == '|')
        join_overrides(table, row);
    int size = find_size(row);
    int test = find_test(row);
    if (test < 0) {
        bool is_row = has_header && separator == table->separator && table->size >= 0 &&
                      (size == table->size || (!ended && *line == '|' && !strstr(line, "--")));
        return is_row && report(table, "the row is cut short, or names no test", number);
    }
    int shift = test - table->test;
    bool aligned =
        has_header && (size < 0 ? !shift : table->size >= 0 && size == table->size + shift);
    if (!aligned && (size < 1 || test < size + 3))
        return row[test + 1] && g_ascii_isdigit(*row[test + 1]) &&
               report(table, "the row fits no header of llama-bench's above it", number);
    bool closes = separator == '|' && (aligned ? table->closes_rows && !shift : *line == '|');
    if (!rate_is_whole(table, row, aligned ? table->rate + shift : test + 1, closes, ended))
        return report(table, CUT_SHORT, number);
    return aligned ? send_row(table, table->titles, row, shift, number)
                   : read_bare_row(table, row, size, test, number);
}

/* INSERT INTO t (a, b) VALUES ('1', '2'); llama-bench escapes nothing in the values. */
static bool read_insert(BenchTable *table, const char *line, size_t number)
{
    const char *names = strchr(line, '(');
    const char *values = names ? strstr(names, ") VALUES ('") : NULL;
    if (!values || !g_str_has_suffix(values + strlen(") VALUES ('"), "');"))
        return report(table, CUT_SHORT, number);
    g_autofree char *header = g_strndup(names + 1, (size_t)(values - names - 1));
    values += strlen(") VALUES ('");
    g_autofree char *list = g_strndup(values, strlen(values) - strlen("');"));
    g_auto(GStrv) titles = split(header, ',');
    g_auto(GStrv) row = g_strsplit(list, "', '", -1);
    if (g_strv_length(titles) != g_strv_length(row))
        return read_longer_row(table, titles, row, number);
    return send_row(table, titles, row, 0, number);
}

bool bench_table_add_line(BenchTable *table, const char *line, size_t number, bool ended)
{
    if (strnlen(line, BENCH_ROW_MAX_BYTES) == BENCH_ROW_MAX_BYTES)
        return report(table, "the line is longer than the limit of 64 KiB", number);
    if (g_str_has_prefix(line, "INSERT INTO ") && strstr(line, "build_commit"))
        return read_insert(table, line, number);
    if (read_header(table, line, number))
        return true;
    if (table->titles && table->test < 0 && read_full_row(table, line, number))
        return true;
    return read_short_row(table, line, number, ended);
}
