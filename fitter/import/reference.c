#include "fitter/import/reference.h"

#include "fitter/import/pattern.h"
#include "fitter/import/reference_checks.h"
#include "fitter/import/reference_rig.h"
#include "harness/base/csv.h"

#include <string.h>

enum { MOST_RUNS = 200000, LONGEST_REASON = 200 };

typedef struct {
    const char *timestamp, *hardware_id, *comparison_mode, *backend, *backend_version;
    const char *model, *architecture, *quantization, *track_id, *track_type, *run_status;
    const char *prefill_tps_source, *peak_memory_method;
    double total_params, active_params, input_tokens, max_tokens, run_number;
    double ttft_ms, prefill_tps, gen_tps, total_latency_s, output_tokens, hit_rate;
    double peak_memory_gb, context_window;
} Cells;

#define TEXT(member) TEXT_FIELD(#member, offsetof(Cells, member), "")
#define COUNT(member, its_unit)                                                                    \
    NUMBER_FIELD(#member, offsetof(Cells, member), "", .unit = (its_unit))
/* -1 stands for unknown. */
#define FIGURE(member) NUMBER_FIELD(#member, offsetof(Cells, member), "", .min = -1)

static const char *const track_types[] = {"generation", "prefill", NULL};

static const Field columns[] = {
    TEXT(timestamp),
    TEXT(hardware_id),
    TEXT(comparison_mode),
    TEXT(backend),
    TEXT(backend_version),
    TEXT(model),
    TEXT(architecture),
    TEXT(quantization),
    TEXT(track_id),
    TEXT_FIELD("track_type", offsetof(Cells, track_type), "", .choices = track_types),
    TEXT(run_status),
    TEXT(prefill_tps_source),
    TEXT(peak_memory_method),
    COUNT(total_params, UNIT_PARAMS),
    COUNT(active_params, UNIT_PARAMS),
    COUNT(input_tokens, UNIT_TOKENS),
    COUNT(max_tokens, UNIT_TOKENS),
    COUNT(run_number, UNIT_COUNT),
    COUNT(output_tokens, UNIT_TOKENS),
    COUNT(context_window, UNIT_TOKENS),
    FIGURE(ttft_ms),
    FIGURE(prefill_tps),
    FIGURE(gen_tps),
    FIGURE(total_latency_s),
    FIGURE(hit_rate),
    FIGURE(peak_memory_gb),
    {0},
};

static const char *const required[] = {
    "hardware_id", "track_id",      "backend",    "model",      "quantization",
    "track_type",  "input_tokens",  "max_tokens", "run_status", "prefill_tps",
    "gen_tps",     "output_tokens", NULL};

bool reference_is_header(const char *line)
{
    char separator = 0;
    return csv_count_names(line, (const char *[]){"hardware_id", "track_id", NULL}, &separator) ==
           2;
}

bool reference_is_source_of(const Record *record)
{
    return text_starts(record->protocol, "llm-bench");
}

double reference_true_tokens(const Record *record)
{
    return text_is(record->input_count_source, REFERENCE_ESTIMATE) ? record->input_tokens
                                                                   : record->n_tokens;
}

static const Record *first_of(const GPtrArray *cells, guint index)
{
    return ((const GPtrArray *)cells->pdata[index])->pdata[0];
}

void reference_keep_meant(GPtrArray *cells, const char *protocol)
{
    bool has_any = false;
    for (guint i = 0; i < cells->len; i++)
        has_any |= text_is(first_of(cells, i)->protocol, protocol);
    for (guint i = cells->len; has_any && i-- > 0;)
        if (reference_is_source_of(first_of(cells, i)) &&
            !text_is(first_of(cells, i)->protocol, protocol))
            g_ptr_array_remove_index(cells, i);
}

typedef struct {
    const Sink *sink;
    GArray *runs; /* of ReferenceRun */
    GStringChunk *strings;
    GHashTable *backends; /* by "machine engine": the one that the engine's messages name */
} Reading;

static const char *keep(const Reading *reading, char *text)
{
    const char *kept = g_string_chunk_insert_const(reading->strings, text);
    g_free(text);
    return kept;
}

static double unless_negative(double value)
{
    return value >= 0 ? value : NAN;
}

/* In one line and without folders, which hold the user's name. */
static char *tidy_message(const char *message)
{
    g_autoptr(GRegex) noise =
        g_regex_new("(?:\\S*[/\\\\]|\\s|" TEXT_HOLE ")+", G_REGEX_RAW, 0, NULL);
    g_autofree char *start =
        g_utf8_substring(message, 0, MIN(g_utf8_strlen(message, -1), LONGEST_REASON));
    char *tidy = g_regex_replace_literal(noise, start, -1, 0, " ", 0, NULL);
    return tidy ? g_strstrip(tidy) : g_strdup("");
}

static void read_status(const Reading *reading, const Cells *cells, Record *record)
{
    static Pattern skip = PATTERN("skip:", "^skip:(?:(?:re)?(load_fail)|(ctx_exceeded)|)():?");
    const char *status = cells->run_status ? cells->run_status : "ok";
    g_auto(GStrv) parts = pattern_match(&skip, status);
    bool is_ok = !g_ascii_strcasecmp(status, STATUS_OK);
    if (is_ok && cells->run_status &&
        known(cells->prefill_tps + cells->gen_tps + cells->output_tokens)) {
        record->status = STATUS_OK;
        return;
    }
    record->status = parts && *parts[1]   ? STATUS_LOAD_FAIL
                     : parts && *parts[2] ? STATUS_CTX_EXCEEDED
                                          : STATUS_FAILED;
    const char *message = is_ok ? "the row is cut short" : status + (parts ? strlen(*parts) : 0);
    if (*message && !g_str_equal(message, STATUS_FAILED))
        record->reason = keep(reading, tidy_message(message));
}

/* The column holds whatever the engine printed first, which is often an error. */
static void read_version(const Reading *reading, const char *text, Record *record)
{
    static Pattern build = PATTERN("version:", "version:\\D{1,3}(\\d{1,9})[^(\\d]*\\((\\w+)\\)");
    static Pattern release = PATTERN(".", "^v?\\d+(?:\\.\\w+)+[\\w.+-]*$");
    g_auto(GStrv) numbered = pattern_match(&build, text ? text : "");
    g_auto(GStrv) released = pattern_match(&release, text ? text : "");
    if (released)
        record->engine_version = text;
    if (!numbered)
        return;
    record->engine_version = keep(reading, g_strdup_printf("b%s-%s", numbered[1], numbered[2]));
    record->build = printed_number(numbered[1]) >= 1000 ? printed_number(numbered[1]) : NAN;
    record->build_commit = keep(reading, g_strdup(numbered[2]));
}

static void read_model(const Sink *sink, const Cells *cells, Record *record)
{
    const CatalogueModel *listed =
        model_catalogue_find(sink->catalogues->models, cells->model, NULL);
    record->quant = cells->quantization;
    if (listed && model_could_be(listed, cells->total_params)) {
        record->model = listed->id;
        record->shape = listed->shape;
        return;
    }
    bool is_moe = cells->active_params < cells->total_params ||
                  (cells->architecture && !g_ascii_strcasecmp(cells->architecture, "moe"));
    record->model = cells->model;
    record->shape.params = cells->total_params;
    record->shape.model_class = is_moe ? "moe" : cells->architecture ? "dense" : NULL;
    record->shape.active_params_nominal = is_moe ? cells->active_params : NAN;
}

static void read_track(const Reading *reading, const Cells *cells, Record *record)
{
    bool is_prefill = g_str_equal(cells->track_type, "prefill");
    g_autofree char *mode =
        g_ascii_strup(cells->comparison_mode ? cells->comparison_mode : "A", -1);
    record->engine = g_ascii_strcasecmp(cells->backend, "llamacpp")
                         ? keep(reading, g_ascii_strdown(cells->backend, -1))
                         : "llama-server";
    /* The two comparisons were campaigns of their own, and their runs are never pooled. */
    record->label = keep(reading, g_strdup_printf("%s (%s)", record->engine, mode));
    record->protocol = keep(reading, g_strconcat("llm-bench ", mode, NULL));
    record->track = cells->track_id;
    record->test = is_prefill ? "pp" : "tg";
    record->n_tokens = is_prefill ? cells->input_tokens : cells->max_tokens;
    record->depth = is_prefill ? 0 : cells->input_tokens;
    record->settings.n_parallel = 1;
}

static bool add_run(const Reading *reading, const Cells *cells, size_t line, GError **error)
{
    /* A code fence, or the first bytes of a row that a crash cut off. */
    if (!cells->hardware_id && !cells->track_id && !known(cells->gen_tps))
        return true;
    if (!cells->hardware_id || !cells->backend || !cells->model || !cells->track_id ||
        !cells->track_type || !(cells->input_tokens >= 1 && cells->max_tokens >= 1))
        return fail(
            error, ERROR_INPUT,
            "the row does not name its hardware, backend, model and track with its lengths");
    if (reading->runs->len == MOST_RUNS)
        return fail(error, ERROR_INPUT, "more runs than the limit of %d; split the file",
                    MOST_RUNS);
    double memory_gb = unless_negative(cells->peak_memory_gb);
    ReferenceRun run = {
        .line = line,
        .prefill_is_timed = text_is(cells->prefill_tps_source, "native"),
        .process_gb = text_is(cells->peak_memory_method, "process_rss") ? memory_gb : NAN,
        .weights_gb = text_is(cells->peak_memory_method, "metal_peak") ? memory_gb : NAN};
    Record *record = &run.record;
    fields_init(record_fields, record);
    fields_init(device_fields, &record->device);
    fields_init(device_fields, &record->host);
    record->schema = RECORD_SCHEMA;
    record->time = cells->timestamp;
    record->run = cells->run_number;
    record->context = cells->context_window;
    read_track(reading, cells, record);
    read_status(reading, cells, record);
    read_version(reading, cells->backend_version, record);
    read_model(reading->sink, cells, record);
    if (record_is_ok(record)) {
        record->input_tokens = cells->input_tokens;
        record->output_tokens = cells->output_tokens;
        record->ttft_ms = unless_negative(cells->ttft_ms);
        record->duration_ms = 1000 * unless_negative(cells->total_latency_s);
        record->prefill_tps = unless_negative(cells->prefill_tps);
        record->gen_tps = unless_negative(cells->gen_tps);
        record->hit_rate = unless_negative(cells->hit_rate);
    }
    reference_read_device(reading->sink, cells->hardware_id, record);
    reference_note_backend(reading->backends, cells->run_status, record);
    fields_keep(record_fields, record, reading->strings);
    g_array_append_val(reading->runs, run);
    return true;
}

static bool read_runs(const Reading *reading, TextReader *text, GError **error)
{
    g_autoptr(CsvReader) reader = csv_reader_new(text, columns, required, error);
    GError *problem = NULL;
    Cells cells = {0};
    while (reader && csv_reader_next(reader, &cells, &problem))
        if (!add_run(reading, &cells, csv_reader_line(reader), error))
            return fail_at(error, "%s:%zu: ", text_name(text), csv_reader_line(reader));
    if (problem)
        g_propagate_error(error, problem);
    return reader && !problem;
}

bool reference_visit(TextReader *text, const Sink *sink, RecordVisitor visit, void *data,
                     GError **error)
{
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(ReferenceRun));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    g_autoptr(GHashTable) backends = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Reading reading = {sink, runs, strings, backends};
    if (!read_runs(&reading, text, error))
        return false;
    for (guint i = 0; i < runs->len; i++)
        reference_settle_backend(sink, backends, &g_array_index(runs, ReferenceRun, i).record);
    reference_check(runs, sink);
    for (guint i = 0; i < runs->len; i++) {
        const ReferenceRun *run = &g_array_index(runs, ReferenceRun, i);
        if (!visit(&run->record, run->line, data, error))
            return false;
    }
    return true;
}
