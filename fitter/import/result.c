#include "fitter/import/result.h"

#include "fitter/import/model.h"
#include "fitter/import/names.h"
#include "fitter/import/offload.h"

#include <string.h>

enum { MOST_REMEMBERED = 1024 };

struct BenchResults {
    const Sink *sink;
    BenchDevices *devices;
    GHashTable *models; /* of BenchModel */
    GString *scratch, *flags, *settings;
};

BenchResults *bench_results_new(const Sink *sink, BenchDevices *devices)
{
    BenchResults results = {
        sink,
        devices,
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)bench_model_free),
        g_string_new(NULL),
        g_string_new(NULL),
        g_string_new(NULL)};
    return g_memdup2(&results, sizeof results);
}

void bench_results_free(BenchResults *results)
{
    g_hash_table_unref(results->models);
    g_string_free(results->scratch, TRUE);
    g_string_free(results->flags, TRUE);
    g_string_free(results->settings, TRUE);
    g_free(results);
}

G_GNUC_PRINTF(2, 3) static void note(BenchResults *results, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_vprintf(results->scratch, format, arguments);
    va_end(arguments);
    results->sink->note(results->sink->data, results->scratch->str);
}

static void add_flag(BenchResults *results, const char *flag)
{
    static const char *const advice[][2] = {
        {"backend_unclear", "the build has two GPU backends, and no column says which ran"},
        {"cards_unclear", "the log lists unlike cards, and not which were used; give --device"},
        {"class_unclear",
         "the model is in no catalogue and may be a MoE; describe it with --models"},
        {"contradicts_totals", "the rate does not agree with the other figures of its file"},
        {"debug_build", "the build has assertions or a sanitizer on"},
        {"depth_unclear", "the log does not tell how many tokens were in the cache"},
        {"device_assumed", "only an earlier run lists the device; --device confirms it"},
        {"device_unnamed", "llama.cpp has no name for the processor; give --device"},
        {"exceeds_vram", "the model is larger than the card's memory"},
        {"few_tokens", "a request's fixed costs hide the rate of so few tokens"},
        {"gpu_assisted", "with -ngl 0, a GPU build still runs the prefill on the GPU"},
        {"no_header", "some cells stand under no header"},
        {"offload_unclear", "it is not known whether all layers were on the GPU"},
        {"overlapping", "the server worked on other requests for part of the time"},
        {"placement_unclear", "a part lay in system RAM, and the log does not say which"},
        {"prompt_cache", "Ollama counts the tokens of earlier turns, which it did not compute"},
        {"remote_device", "some layers ran on RPC servers, whose devices the log does not name"},
        {"speculative", "a draft gave several tokens a step"},
        {"varying_load", "requests came and went, so the rate is the load's and not the machine's"},
    };
    if (!flag)
        return;
    g_string_append(g_string_append(results->flags, results->flags->len ? ";" : ""), flag);
    for (size_t i = 0; i < G_N_ELEMENTS(advice); i++)
        if (g_str_equal(advice[i][0], flag))
            note(results, "rows flagged %s stay out of fits: %s", flag, advice[i][1]);
}

/* Leaves the value alone if there is no text. */
static bool read_number(const char *text, const char *title, Unit unit, double *value,
                        GError **error)
{
    if (text && !number_parse(text, unit, MARK_TYPED, value, error))
        return fail_at(error, "%s: ", title);
    return !(*value < 0) || fail(error, ERROR_INPUT, "%s: \"%s\" is negative", title, text);
}

/* In a whole number, a mark before three digits can only group thousands. */
static bool read_whole(const char *text, const char *title, Unit unit, double *value,
                       GError **error)
{
    const char *mark = text ? strpbrk(text, ".,") : NULL;
    if (mark && strspn(mark + 1, "0123456789") == 3 && !mark[4] &&
        number_parse(text, UNIT_COUNT, *mark == ',' ? MARK_POINT : MARK_COMMA, value, NULL) &&
        *value >= 0)
        return true;
    return read_number(text, title, unit, value, error);
}

static bool read_count(const char *text, const char *title, double *value, GError **error)
{
    return read_whole(text, title, UNIT_TOKENS, value, error);
}

/* "139.87 ± 0.31". Consoles and code pages turn the sign into anything but a digit. */
static bool read_rate(const BenchCells *cells, Observation *row, GError **error)
{
    const char *text = cells->text[BENCH_RATE];
    if (!text)
        return fail(error, ERROR_INPUT, "the row has no rate");
    size_t length = strspn(text, "0123456789., '");
    if (length && g_ascii_tolower(text[length]) == 'e' && text[length + 1])
        length += 2 + strspn(text + length + 2, "0123456789");
    const char *deviation = strpbrk(text + length, "0123456789");
    g_autofree char *mean = deviation && length ? g_strndup(text, length) : g_strdup(text);
    if (!read_number(mean, "t/s", UNIT_NONE, &row->tps, error))
        return false;
    /* A spread that cannot be read takes nothing from the rate. */
    if (!read_number(deviation ? deviation : cells->text[BENCH_STDDEV], "", UNIT_NONE,
                     &row->tps_stddev, NULL))
        row->tps_stddev = NAN;
    return row->tps > 0 || fail(error, ERROR_INPUT, "the rate is 0");
}

/* A spreadsheet that takes points for thousands makes 1166575286 of 1166.575286. */
static bool check_rate(const BenchCells *cells, double tokens, double tps, GError **error)
{
    enum { MOST_RATIO = 50 }; /* the mean of rates lies above the rate of the mean time */
    double nanoseconds = NAN;
    read_whole(cells->text[BENCH_MEAN_NS], "", UNIT_NONE, &nanoseconds, NULL);
    double ratio = tps * nanoseconds / 1e9 / tokens;
    if (nanoseconds > 0 && (ratio > MOST_RATIO || ratio < 1.0 / MOST_RATIO))
        return fail(error, ERROR_INPUT,
                    "avg_ts \"%s\" contradicts avg_ns; did a spreadsheet move the decimal mark?",
                    cells->text[BENCH_RATE]);
    return true;
}

static bool read_test(const BenchCells *cells, Observation *row, GError **error)
{
    const char *const *text = cells->text;
    BenchTest test = {0};
    if (!(text[BENCH_TEST] && bench_test_parse(text[BENCH_TEST], &test)) &&
        !(read_count(text[BENCH_PROMPT], "n_prompt", &test.prompt, error) &&
          read_count(text[BENCH_GENERATED], "n_gen", &test.generated, error)))
        return false;
    if (!read_count(text[BENCH_DEPTH], "n_depth", &test.depth, error))
        return false;
    row->scenario.workload.test = !test.generated ? "pp" : test.prompt ? "pp+tg" : "tg";
    row->scenario.workload.n_tokens = test.prompt + test.generated;
    row->scenario.workload.depth = test.depth;
    if (!row->scenario.workload.n_tokens)
        return fail(error, ERROR_INPUT, "the row names no test");
    return read_rate(cells, row, error) &&
           check_rate(cells, row->scenario.workload.n_tokens, row->tps, error);
}

static bool take_rate(const BenchResults *results, const BenchCells *cells, const ToolRate *rate,
                      Observation *row, GError **error)
{
    bool is_prefill = g_str_equal(rate->test, "pp");
    const char *given = results->sink->facts.engine;
    row->scenario.engine = given && rate->is_of_any_server ? given : rate->engine;
    row->scenario.workload.test = is_prefill ? "pp" : "tg";
    row->scenario.workload.n_tokens = rate->n_tokens;
    row->scenario.workload.depth = rate->depth;
    row->tps = rate->tps;
    row->tps_stddev = rate->tps_stddev;
    bool is_alone = cells->text[is_prefill ? BENCH_SHARED_PROMPT : BENCH_SEPARATE_SEQUENCES];
    row->scenario.settings.n_parallel = is_alone ? 1 : rate->n_parallel;
    const double counts[] = {rate->n_tokens - 1, rate->depth, rate->n_parallel - 1};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        if (!(counts[i] >= 0 && counts[i] <= SHAPE_MAX_CONTEXT && counts[i] == floor(counts[i])))
            return fail(error, ERROR_INPUT, "a count of tokens or requests is missing or wrong");
    return (rate->tps > 0 && isfinite(rate->tps)) ||
           fail(error, ERROR_INPUT, "the rate is 0 or no number");
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool read_setting(const Field *column, const char *text, Observation *row, GError **error)
{
    if (column->type == FIELD_NUMBER && *text != '-')
        return read_count(text, column->name, &FIELD_AT(double, column, &row->scenario.settings),
                          error);
    /* A flag's "auto" and -1 leave it unknown. */
    field_parse(column, &row->scenario.settings, text, MARK_TYPED, NULL, NULL);
    return true;
}

static bool read_settings(BenchResults *results, const BenchCells *cells, Observation *row,
                          GError **error)
{
    const char *const *text = cells->text;
    GString *settings = g_string_truncate(results->settings, 0);
    if (cells->settings)
        g_ptr_array_sort(cells->settings, compare_texts);
    for (guint i = 0; cells->settings && i < cells->settings->len; i++)
        g_string_append(g_string_append(settings, i ? " " : ""), cells->settings->pdata[i]);
    row->scenario.other_settings = settings->len ? settings->str : NULL;
    /* A build outside a git checkout knows neither. */
    row->build = text_is(text[BENCH_BUILD], "0") ? NULL : text[BENCH_BUILD];
    row->build_commit = text_is(text[BENCH_COMMIT], "unknown") ? NULL : text[BENCH_COMMIT];
    row->date = text[BENCH_TIME];
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        if (cells->setting[id] &&
            !read_setting(&setting_columns[id], cells->setting[id], row, error))
            return false;
    if (text_is(row->scenario.settings.split_mode, "none"))
        row->scenario.settings.split_mode = NULL; /* n_gpus says it */
    return true;
}

static void note_model(BenchResults *results, const BenchModel *model, const char *name)
{
    if (!model->id)
        note(results, "no model is named; give --model and --quant");
    else if (model->listed)
        note(results, "model \"%s\" has the shape of %s", name, model->id);
    else if (model->is_moe && !known(model->active_params_nominal))
        note(results,
             "model \"%s\" is a MoE in no catalogue; to fit it, give active_params for "
             "%s with --models",
             name, model->id);
    else
        note(results, "model \"%s\" is in no catalogue; it is called %s%s", name, model->id,
             model->may_be_moe ? ""
             : model->is_moe   ? ", and taken as a MoE"
                               : ", and taken as dense");
    if (model->id && !model->quant && !results->sink->facts.quant)
        note(results, "model \"%s\" names no quantisation; give --quant", name);
}

/* The first of the names that the file's size does not contradict. */
static const char *choose_quant(BenchResults *results, const BenchModel *model,
                                const Scenario *scenario)
{
    const char *names[] = {model->quant, results->sink->facts.quant};
    double bytes = scenario->sizes.tensors;
    double params = scenario->shape.params;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (names[i] && bench_model_may_weigh(model, names[i], params, bytes))
            return names[i];
        if (names[i])
            note(results, "%s has %.1f bits a weight, so it is not %s; give --quant", model->id,
                 8 * bytes / params, names[i]);
    }
    return NULL;
}

static void read_model(BenchResults *results, const BenchCells *cells, Observation *row)
{
    const char *label = row->model_raw = cells->text[BENCH_MODEL];
    const char *file = row->model_file =
        cells->text[BENCH_FILE] ? name_without_folder(cells->text[BENCH_FILE]) : NULL;
    const LogFacts *facts = &results->sink->facts;
    /* A server's name for a model tells less than the user, and llama.cpp's label tells more. */
    if (facts->model && !label)
        file = facts->model;
    char params[NUMBER_TEXT_SIZE];
    g_autofree char *key =
        g_strjoin("\n", label ? label : "", file ? file : "",
                  number_format(known_or(row->scenario.shape.params, 0), params), NULL);
    BenchModel *model = g_hash_table_lookup(results->models, key);
    if (!model) {
        if (g_hash_table_size(results->models) >= MOST_REMEMBERED)
            g_hash_table_remove_all(results->models);
        model = bench_model_recognise(results->sink->catalogues->models, label, file,
                                      row->scenario.shape.params);
        g_hash_table_insert(results->models, g_steal_pointer(&key), model);
        note_model(results, model, label ? label : file);
    }
    row->scenario.model = model->id;
    row->scenario.quant = choose_quant(results, model, &row->scenario);
    add_flag(results, model->may_be_moe ? "class_unclear" : NULL);
    row->scenario.shape.model_class = model->is_moe ? "moe" : NULL;
    row->scenario.shape.active_params_nominal = model->active_params_nominal;
}

static bool has_bandwidth(const Observation *complete)
{
    Scenario scenario = observation_scenario(complete);
    for (int i = 0; i < fmin(fmax(scenario.settings.n_gpus, 1), MOST_GPUS); i++)
        if (!known(scenario_card(&scenario, i)->bandwidth_gbs))
            return false;
    return true;
}

static void note_device(BenchResults *results, const Observation *row, const Observation *complete)
{
    const Sink *sink = results->sink;
    if (!row->scenario.backend)
        note(results, "no backend is named; give --backend");
    if (sink->device)
        return;
    if (!row->scenario.device.id)
        note(results, "no device is named; give --device");
    else if (has_bandwidth(complete))
        note(results, "device \"%s\" is %s", row->device_raw, row->scenario.device.id);
    else if (!known(sink->bandwidth_gbs))
        note(results, "device \"%s\" has no known bandwidth; give --device or --bandwidth",
             row->device_raw);
}

static void read_placement(BenchResults *results, const BenchCells *cells, Observation *row)
{
    const char *doubt = bench_devices_choose(results->devices, cells, row);
    add_flag(results, doubt);
    if (text_is(doubt, "device_conflict"))
        note(results, "rows flagged %s stay out of fits: the log names \"%s\", and --device %s",
             doubt, row->device_raw, row->scenario.device.id);
    Observation complete = *row;
    observation_complete(&complete, results->sink->catalogues);
    row->scenario.device.bandwidth_gbs = results->sink->bandwidth_gbs;
    if (!text_is(doubt, "remote_device"))
        note_device(results, row, &complete);
    const char *label = cells->text[BENCH_BACKEND];
    if (!g_strcmp0(row->scenario.backend, "cpu")) {
        row->scenario.full_offload = FLAG_YES;
        row->scenario.settings.n_gpu_layers = row->scenario.settings.n_cpu_moe = NAN;
        if (label && !g_ascii_strcasecmp(label, "BLAS")) {
            row->scenario.hobbled = FLAG_YES;
            note(results, "BLAS rows without a real build number are marked hobbled, as "
                          "conda-forge's builds use no AVX; empty that column if yours does");
        }
        if (label && !g_str_equal(backend_name(label), "cpu") && !cells->text[BENCH_DEVICES] &&
            !g_str_equal(row->scenario.workload.test, "tg"))
            add_flag(results, "gpu_assisted");
        return;
    }
    row->scenario.host.id = cells->text[BENCH_CPU];
    add_flag(results,
             offload_read(cells, &complete, bench_devices_loaded_bytes(results->devices), row));
}

bool bench_results_read(BenchResults *results, const BenchCells *cells, const ToolRate *rate,
                        const char *flag, Observation *row, GError **error)
{
    observation_init(row);
    if (!rate && !cells->text[BENCH_MODEL] && !cells->text[BENCH_FILE] &&
        !results->sink->facts.model)
        return fail(error, ERROR_INPUT,
                    "the row names no model; is it a total? If not, give --model");
    if (!read_settings(results, cells, row, error) ||
        !(rate ? take_rate(results, cells, rate, row, error) : read_test(cells, row, error)) ||
        !read_whole(cells->text[BENCH_SIZE], "size", UNIT_BYTES, &row->scenario.sizes.tensors,
                    error) ||
        !read_whole(cells->text[BENCH_PARAMS], "params", UNIT_PARAMS, &row->scenario.shape.params,
                    error))
        return false;
    if (text_is(row->scenario.engine, ENGINE_UNNAMED))
        note(results, "the client does not say which server it measured; give --engine");
    if (!rate && !known(row->scenario.sizes.tensors + row->scenario.shape.params))
        note(results, "the model's size or parameter count is missing; a fit needs both");
    if (cells->strange_title)
        note(results, "the column \"%s\" is unknown, and is kept as a setting",
             cells->strange_title);
    g_string_truncate(results->flags, 0);
    add_flag(results, flag);
    add_flag(results, rate ? rate->flag : NULL);
    add_flag(results, cells->text[BENCH_UNNAMED] ? "no_header" : NULL);
    read_model(results, cells, row);
    read_placement(results, cells, row);
    row->flag = results->flags->len ? results->flags->str : NULL;
    row->provenance = "log";
    return true;
}
