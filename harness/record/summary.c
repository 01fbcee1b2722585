#include "harness/record/summary.h"

#include "harness/record/group.h"

static const double least_hit_rate = 0.9;

static const char *const planned_fields[] = {GROUP_PLANNED_FIELDS, NULL};

#define SETTING_CELL_NUMBER CELL_NUMBER
#define SETTING_CELL_FLAG CELL_TEXT
#define SETTING_CELL_TEXT CELL_TEXT
#define SETTING_CELL(kind, column, ...) {#column, NULL, SETTING_CELL_##kind, 0},

static const Column summary_columns[] = {
    {"machine", "Machine", CELL_TEXT, 0},
    {"label", "Engine", CELL_TEXT, 0},
    {"model", "Model", CELL_TEXT, 0},
    {"quant", "Quant", CELL_TEXT, 0},
    {"track", "Track", CELL_TEXT, 0},
    {"n", "N", CELL_NUMBER, 0},
    {"median_tps", "Tokens/s", CELL_NUMBER, 1},
    {"low_tps", "Low", CELL_NUMBER, 1},
    {"high_tps", "High", CELL_NUMBER, 1},
    {"confidence", NULL, CELL_PERCENT, 0},
    {"drift", NULL, CELL_PERCENT, 0},
    /* From here on, keys are a record's: numbers that vary get their median. */
    {"ttft_ms", "TTFT ms", CELL_NUMBER, 1},
    {"prefill_tps", NULL, CELL_NUMBER, 1},
    {"gen_tps", NULL, CELL_NUMBER, 1},
    {"hit_rate", NULL, CELL_NUMBER, 2},
    {"input_tokens", NULL, CELL_NUMBER, 0},
    {"output_tokens", NULL, CELL_NUMBER, 0},
    {"temperature_c", NULL, CELL_NUMBER, 0},
    {"power_w", NULL, CELL_NUMBER, 1},
    {"energy_per_token_j", NULL, CELL_NUMBER, 3},
    {"peak_memory_bytes", "RAM GB", CELL_BYTES, 2},
    {"peak_gpu_memory_bytes", "GPU GB", CELL_BYTES, 2},
    {"status", NULL, CELL_TEXT, 0},
    {"engine", NULL, CELL_TEXT, 0},
    {"engine_version", NULL, CELL_TEXT, 0},
    {"device", NULL, CELL_TEXT, 0},
    {"backend", NULL, CELL_TEXT, 0},
    {"protocol", NULL, CELL_TEXT, 0},
    {"protocol_hash", NULL, CELL_TEXT, 0},
    {"context", NULL, CELL_NUMBER, 0},
    SETTINGS(SETTING_CELL) /* and what no setting covers: */
    {"engine_args", NULL, CELL_TEXT, 0},
    {"sweep", NULL, CELL_TEXT, 0},
    {"gen_tps_p10", NULL, CELL_NUMBER, 1},
    {"ttft_ms_p90", NULL, CELL_NUMBER, 1},
    {"load_s", "Load s", CELL_NUMBER, 1},
    {"acceptance_forced", NULL, CELL_TEXT, 0},
    {"step_ms", "Step ms", CELL_NUMBER, 1},
    /* And these are not. */
    {"measured_acceptance", "Accepted", CELL_PERCENT, 0},
    {"notes", "Notes", CELL_TEXT, 0},
    {0},
};
enum { FIRST_RECORD_COLUMN = 11, LAST_OWN_COLUMNS = 2 };

static const char *const optional_columns[] = {
    "peak_memory_bytes", "peak_gpu_memory_bytes", "load_s", "step_ms", "measured_acceptance", NULL};

G_GNUC_PRINTF(2, 3) static void add_note(GString *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(g_string_append(notes, notes->len ? "; " : ""), format, arguments);
    va_end(arguments);
}

/* Names what tells this cell from one that the table would show alike. */
static void note_differences(GString *notes, const Record *run, const GPtrArray *twin)
{
    for (const char *const *name = group_cell_fields; twin && *name; name++) {
        char buffer[NUMBER_TEXT_SIZE];
        const char *value = field_format(fields_find(record_fields, *name), run, buffer);
        if (group_compare(run, twin->pdata[0], (const char *[]){*name, NULL}))
            add_note(notes, "%s %.24s", *name, value ? value : "unknown");
    }
}

static char *make_notes(const GPtrArray *runs, Median rate, const GPtrArray *twin)
{
    const Record *first = runs->pdata[0];
    if (!record_is_ok(first))
        return g_strdup(first->status);
    GString *notes = g_string_new(NULL);
    bool on_battery = false;
    for (guint i = 0; i < runs->len; i++)
        on_battery |= ((const Record *)runs->pdata[i])->state.on_battery == FLAG_YES;
    double hit_rate = group_median(runs, "hit_rate").median;
    note_differences(notes, first, twin);
    if (first->settings.n_parallel > 1 && known(first->gen_tps))
        add_note(notes, "total of %.0f, each %.1f", first->settings.n_parallel,
                 group_median(runs, "gen_tps").median);
    else if (first->settings.n_parallel > 1)
        add_note(notes, "total of %.0f", first->settings.n_parallel);
    if (first->acceptance_forced == FLAG_YES)
        add_note(notes, "forced acceptance");
    if (fabs(rate.drift) > 0)
        add_note(notes, "drift %+.0f %%", 100 * rate.drift);
    if (hit_rate < least_hit_rate && g_strcmp0(first->test, "pp"))
        add_note(notes, "hit rate %.2f", hit_rate);
    if (group_was_disturbed(runs))
        add_note(notes, "other load");
    if (on_battery)
        add_note(notes, "on battery");
    if (first->full_offload == FLAG_NO)
        add_note(notes, "offloaded");
    if (first->hobbled == FLAG_YES)
        add_note(notes, "hobbled build");
    return g_string_free(notes, !notes->len);
}

static void add_names(Table *table, const Record *run)
{
    const char *names[] = {run->machine, run->label ? run->label : run->engine, run->model,
                           run->quant, run->track};
    table_add_texts(table, names, G_N_ELEMENTS(names));
}

static void add_cell(Table *table, const GPtrArray *runs, const GPtrArray *twin)
{
    const Record *first = runs->pdata[0];
    Median rate = group_median(runs, NULL);
    double figures[] = {record_is_ok(first) ? runs->len : 0,
                        rate.median,
                        rate.low,
                        rate.high,
                        rate.confidence,
                        rate.drift};
    add_names(table, first);
    table_add_numbers(table, figures, G_N_ELEMENTS(figures));
    for (const Column *column = summary_columns + FIRST_RECORD_COLUMN; column[LAST_OWN_COLUMNS].key;
         column++) {
        char buffer[NUMBER_TEXT_SIZE];
        const Field *field = fields_find(record_fields, column->key);
        if (column->type == CELL_TEXT)
            table_add_text(table, field_format(field, first, buffer));
        else
            table_add_number(table, group_median(runs, column->key).median);
    }
    table_add_number(table, group_acceptance(runs));
    g_autofree char *notes = make_notes(runs, rate, twin);
    table_add_text(table, notes);
}

static bool is_lost(const Record *record)
{
    return !record_is_ok(record) && record->warmup != FLAG_YES;
}

/* Past the end of either list, the other comes first. */
static int compare_plans(const GPtrArray *a, guint in_a, const GPtrArray *b, guint in_b)
{
    if (in_a >= a->len || in_b >= b->len)
        return in_a >= a->len ? 1 : -1;
    const GPtrArray *left = a->pdata[in_a];
    const GPtrArray *right = b->pdata[in_b];
    return group_compare(left->pdata[0], right->pdata[0], planned_fields);
}

static const GPtrArray *find_twin(const GPtrArray *cells, guint index)
{
    if (index && !compare_plans(cells, index, cells, index - 1))
        return cells->pdata[index - 1];
    return compare_plans(cells, index, cells, index + 1) ? NULL : cells->pdata[index + 1];
}

Table *summary_table(const Records *records)
{
    g_autoptr(GPtrArray) cells = group_records(records, group_cell_fields, record_is_measured);
    g_autoptr(GPtrArray) lost = group_records(records, planned_fields, is_lost);
    Table *table = table_new(summary_columns);
    for (guint cell = 0, failure = 0; cell < cells->len || failure < lost->len;) {
        int order = compare_plans(cells, cell, lost, failure);
        if (order > 0) {
            add_cell(table, lost->pdata[failure++], NULL);
            continue;
        }
        add_cell(table, cells->pdata[cell], find_twin(cells, cell));
        cell++;
        failure += !order;
    }
    table_hide_empty(table, optional_columns);
    return table;
}

Table *summary_failures(const Records *records)
{
    static const Column columns[] = {
        {"machine", "Machine", CELL_TEXT, 0},
        {"label", "Engine", CELL_TEXT, 0},
        {"model", "Model", CELL_TEXT, 0},
        {"quant", "Quant", CELL_TEXT, 0},
        {"track", "Track", CELL_TEXT, 0},
        {"runs", "Runs", CELL_NUMBER, 0},
        {"status", "Status", CELL_TEXT, 0},
        {"reason", "Reason", CELL_TEXT, 0},
        {0},
    };
    g_autoptr(GPtrArray) groups =
        group_records(records, (const char *[]){GROUP_PLANNED_FIELDS, "status", NULL}, is_lost);
    Table *table = table_new(columns);
    for (guint i = 0; i < groups->len; i++) {
        const GPtrArray *runs = groups->pdata[i];
        const Record *first = runs->pdata[0];
        add_names(table, first);
        table_add_number(table, runs->len);
        table_add_text(table, first->status);
        table_add_text(table, first->reason);
    }
    return table;
}
