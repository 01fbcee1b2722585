#include "fitter/import/reference_checks.h"

#include "fitter/import/offload.h"
#include "fitter/import/reference.h"
#include "harness/engine/fault.h"
#include "harness/model/quant.h"
#include "harness/scenario/possible.h"

#include <string.h>

/* The protocol's least length of an answer that ends early. */
enum { FEWEST_GENERATED_TOKENS = 128 };

/* The first reason stands. */
static void reject(Record *record, Fault cause, const char *reason)
{
    if (!record_is_ok(record))
        return;
    record->status = fault_status(cause);
    record->reason = reason;
}

static bool generates(const Record *record)
{
    return !text_is(record->test, "pp");
}

/* The label is the campaign's name for a precision, and the same for every engine. One that loads
 * no GGUF ran other weights, which only their measured size can name. */
static void check_quant(ReferenceRun *run)
{
    const double most_size_error = 0.1;
    Record *record = &run->record;
    const EngineTraits *engine = engine_traits(record->engine);
    const Quant *labelled =
        record->quant ? quant_find_in(record->quant, engine->format, NULL) : NULL;
    if (engine->runtime != RUNTIME_OTHER)
        record->model_format = engine->format == QUANT_GGUF  ? "gguf"
                               : engine->format == QUANT_MLX ? "mlx"
                                                             : "safetensors";
    if (!labelled || labelled->format == engine->format)
        return;
    g_autofree char *bits = g_strdup_printf("%.0fbit", floor(labelled->bits));
    const Quant *own = quant_find_in(bits, engine->format, NULL);
    double bytes =
        own && own->format == engine->format ? quant_estimate_bytes(own, &record->shape) : NAN;
    if (own && fabs(run->weights_gb * GIB / bytes - 1) <= most_size_error)
        record->quant = own->name;
    else
        reject(record, FAULT_SETTINGS,
               "the quantisation is not one that this engine loads, so other weights ran");
}

static double most_flops(const Device *device)
{
    /* Matrix units at 4 bits, against the figures that the catalogue has for 16. */
    return 1e12 * fmax(32 * device->fp16_tflops, 8 * device->matrix_tflops);
}

static void check_device(Record *record, const Catalogues *catalogues)
{
    Observation row = observation_from_record(record);
    observation_complete(&row, catalogues);
    Scenario scenario = observation_scenario(&row);
    double bandwidth_gbs = 0, flops = 0;
    for (int i = 0; i < fmax(scenario.settings.n_gpus, 1); i++) {
        bandwidth_gbs += scenario_card(&scenario, i)->bandwidth_gbs;
        flops += most_flops(scenario_card(&scenario, i));
    }
    bool overflows = scenario.sizes.tensors > offload_card_bytes(&row);
    /* llm-bench asks for all layers on the GPUs, but such an engine takes no orders. */
    bool chooses = engine_traits(record->engine)->spill == SPILL_BY_ITSELF;
    bool is_open = chooses && (offload_is_tight(&row) || scenario.settings.n_gpus > 1);
    record->full_offload = overflows ? FLAG_NO : is_open ? FLAG_UNKNOWN : FLAG_YES;
    if (overflows && !chooses)
        reject(record, FAULT_IMPOSSIBLE,
               "the cards cannot hold the weights, so another model answered");
    if (generates(record) && generation_is_impossible(&scenario.shape, scenario.sizes.tensors,
                                                      record->gen_tps, bandwidth_gbs))
        reject(record, FAULT_IMPOSSIBLE,
               "the rate would read the weights faster than the device's bandwidth allows");
    if (!generates(record) && (prefill_is_impossible(&scenario.shape, record->prefill_tps) ||
                               prefill_flops(&scenario.shape, record->prefill_tps) > flops))
        reject(record, FAULT_IMPOSSIBLE,
               "the prefill would take more arithmetic than the device has, so it came from a "
               "cache or was never done");
}

static void check_reply(Record *record)
{
    double least = generates(record) ? fmin(FEWEST_GENERATED_TOKENS, record->n_tokens) : 1;
    if (record->output_tokens < least)
        reject(record, FAULT_SHORT_OUTPUT,
               record->output_tokens ? "the answer has under 128 tokens" : "no token came");
    if (!(record_rate(record) > 0))
        reject(record, FAULT_UNCOUNTED, "the run has no rate");
    if (generates(record) &&
        record->gen_tps * record->duration_ms / 1000 < 0.9 * record->output_tokens)
        reject(record, FAULT_INCONSISTENT,
               "the rate is too low for the tokens that came in that time");
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* For each run, a quantile of a figure among the runs that are ok and have its key; else NAN. */
static double *among_peers(const GArray *runs, char *(*key_of)(const Record *record),
                           double (*figure_of)(const ReferenceRun *run), double quantile)
{
    g_autoptr(GHashTable) by_key =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) peers_of = g_ptr_array_new();
    for (guint i = 0; i < runs->len; i++) {
        const ReferenceRun *run = &g_array_index(runs, ReferenceRun, i);
        g_autofree char *key = key_of(&run->record);
        GArray *peers = g_hash_table_lookup(by_key, key);
        if (!peers)
            g_hash_table_insert(by_key, g_steal_pointer(&key),
                                peers = g_array_new(FALSE, FALSE, sizeof(double)));
        double figure = figure_of(run);
        if (record_is_ok(&run->record) && known(figure))
            g_array_append_val(peers, figure);
        g_ptr_array_add(peers_of, peers);
    }
    g_autoptr(GList) all = g_hash_table_get_values(by_key);
    for (const GList *peers = all; peers; peers = peers->next)
        g_array_sort(peers->data, compare_numbers);
    double *values = g_new0(double, runs->len + 1);
    for (guint i = 0; i < runs->len; i++) {
        const GArray *peers = peers_of->pdata[i];
        values[i] =
            peers->len ? g_array_index(peers, double, lround(quantile * (peers->len - 1))) : NAN;
    }
    return values;
}

static char *by_machine(const Record *record)
{
    return g_strdup(record->machine);
}

static char *by_engine(const Record *record)
{
    return g_strjoin("\n", record->machine, record->engine, NULL);
}

static char *by_weights(const Record *record)
{
    return g_strjoin("\n", record->machine, record->engine, record->model, record->quant, NULL);
}

static char *by_weights_and_depth(const Record *record)
{
    g_autofree char *weights = by_weights(record);
    return g_strdup_printf("%s\n%.0f", weights, record->depth);
}

static char *by_prompt(const Record *record)
{
    return g_strdup_printf("%s\n%s\n%.0f", record->machine, record->test, record->n_tokens);
}

static double process_gb(const ReferenceRun *run)
{
    return run->process_gb;
}

static double generation_tps(const ReferenceRun *run)
{
    return generates(&run->record) ? run->record.gen_tps : NAN;
}

/* The engine cannot have worked on the prompt for longer than the client waited. */
static double most_prompt_tokens(const ReferenceRun *run)
{
    const Record *record = &run->record;
    return run->prefill_is_timed && !generates(record)
               ? record->prefill_tps * record->ttft_ms / 1000
               : NAN;
}

static double most_prompt_share(const ReferenceRun *run)
{
    return most_prompt_tokens(run) / run->record.n_tokens;
}

/* llm-bench takes any server on its port for the one that it started, and measures only that one's
 * memory. A server that has loaded a model holds more than this, wherever the weights lie. */
static void check_servers(GArray *runs)
{
    const double least_gb = 0.1, least_share = 0.1;
    g_autofree double *any = among_peers(runs, by_engine, process_gb, 1);
    g_autofree double *own = among_peers(runs, by_weights, process_gb, 1);
    for (guint i = 0; i < runs->len; i++) {
        ReferenceRun *run = &g_array_index(runs, ReferenceRun, i);
        bool is_small = run->process_gb < least_gb ||
                        (run->process_gb < 2 * least_gb && run->process_gb < least_share * own[i]);
        /* Where every figure is small, the memory was not measured. */
        if (is_small && any[i] >= least_gb)
            reject(&run->record, FAULT_SHARED_SERVER,
                   "the server that was started held too little memory to have loaded the model, "
                   "so another answered");
    }
}

static void check_rates(GArray *runs)
{
    const double most_ratio = 3; /* heat has been seen to cost a laptop a factor of 2 */
    g_autofree double *usual = among_peers(runs, by_weights_and_depth, generation_tps, 0.75);
    for (guint i = 0; i < runs->len; i++) {
        ReferenceRun *run = &g_array_index(runs, ReferenceRun, i);
        if (most_ratio * generation_tps(run) < usual[i])
            reject(&run->record, FAULT_INCONSISTENT,
                   "the same engine and weights ran over three times as fast on this machine");
    }
}

/* Without its tokenizer, llm-bench guesses a prompt's length from its characters, and still records
 * the planned one. All engines get the same text, so those that time it show how long it was. */
static void check_prompts(GArray *runs, const Sink *sink)
{
    const double least_share = 0.9;
    const double wrapping_tokens = 64; /* at most, of the nonce and a chat's template */
    g_autofree double *tokens = among_peers(runs, by_prompt, most_prompt_tokens, 0.25);
    g_autofree double *shares = among_peers(runs, by_machine, most_prompt_share, 0.1);
    for (guint i = 0; i < runs->len; i++) {
        ReferenceRun *run = &g_array_index(runs, ReferenceRun, i);
        Record *record = &run->record;
        /* On a fast machine, only the long prompts' waits are not mostly overhead. */
        if (!generates(record))
            tokens[i] = fmin(tokens[i], shares[i] * record->n_tokens + wrapping_tokens);
        if (most_prompt_tokens(run) < fmin(tokens[i], record->n_tokens) / 2)
            reject(record, FAULT_CACHE_HIT, "the engine computed under half of the prompt");
        if (!record_is_ok(record) || !(tokens[i] < least_share * record->n_tokens))
            continue;
        record->input_tokens = fmax(round(tokens[i]), 1);
        record->input_count_source = REFERENCE_ESTIMATE;
        sink->note(sink->data, "the engines' own times show that the prompts were shorter than "
                               "their tracks say, so their lengths are taken from those times");
        if (!run->prefill_is_timed)
            reject(record, FAULT_PROMPT_LENGTH,
                   "the rate counts the prompt's planned length, and the prompt was shorter");
    }
}

void reference_check(GArray *runs, const Sink *sink)
{
    for (guint i = 0; i < runs->len; i++) {
        ReferenceRun *run = &g_array_index(runs, ReferenceRun, i);
        if (!record_is_ok(&run->record))
            continue;
        check_quant(run);
        check_device(&run->record, sink->catalogues);
        check_reply(&run->record);
    }
    check_servers(runs);
    check_rates(runs);
    check_prompts(runs, sink);
}
