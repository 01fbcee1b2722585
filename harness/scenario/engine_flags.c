#include "harness/scenario/engine_flags.h"

#include "harness/scenario/shape_fields.h"

#include <stdio.h>

/* Older builds of llama.cpp do not take "all". */
enum { ALL_LAYERS = 999 };

#define FLAG(word, ...)                                                                            \
    {                                                                                              \
        (word), AS_FLAG, .source = __VA_ARGS__                                                     \
    }
#define VARIABLE(word, ...)                                                                        \
    {                                                                                              \
        (word), AS_VARIABLE, .source = __VA_ARGS__                                                 \
    }
#define OPTION(word, ...)                                                                          \
    {                                                                                              \
        (word), AS_OPTION, .source = __VA_ARGS__                                                   \
    }

static const EngineFlag llama_rows[] = {
    /* The context is shared among the slots, of which there are four unless it is told. */
    FLAG("-c", FROM_ALL_CONTEXTS),
    FLAG("-np", SETTING_n_parallel),
    FLAG("-dev", FROM_BACKEND, WHEN_ON_CPU, "none"), /* with -ngl 0, a GPU would still prefill */
    FLAG("-ngl", SETTING_n_gpu_layers),
    FLAG("-ncmoe", SETTING_n_cpu_moe, WHEN_POSITIVE), /* older builds lack it */
    FLAG("-sm", SETTING_split_mode),
    FLAG("-ts", SETTING_tensor_split),
    FLAG("-ctk", SETTING_type_k),
    FLAG("-ctv", SETTING_type_v),
    FLAG("-fa", SETTING_flash_attn),
    FLAG("-b", SETTING_n_batch),
    FLAG("-ub", SETTING_n_ubatch),
    FLAG("-t", SETTING_n_threads),
    FLAG("--spec-type", SETTING_speculation, WHEN_MTP, "draft-mtp"),
    FLAG("--spec-type", SETTING_speculation, WHEN_DRAFT, "draft-simple"),
    FLAG("--spec-type", SETTING_speculation, WHEN_NGRAM, "ngram-mod"),
    FLAG("--spec-type", SETTING_speculation, WHEN_OTHER_KIND),
    FLAG("-md", SETTING_draft_model),
    FLAG("--spec-draft-n-max", SETTING_draft_max, WHEN_MODEL_DRAFTS),
    FLAG("--spec-ngram-mod-n-max", SETTING_draft_max, WHEN_NGRAM),
    FLAG("--spec-ngram-mod-n-min", SETTING_draft_max,
         WHEN_NGRAM), /* else drafts under 48 are dropped */
    FLAG("--spec-draft-p-min", SETTING_draft_p_min),
    FLAG("--spec-synth-rates", FROM_ACCEPTED_BY_PLACE), /* a mean length would vary with the seed */
    {0},
};

static const EngineFlag ollama_rows[] = {
    VARIABLE("OLLAMA_NUM_PARALLEL", SETTING_n_parallel),
    VARIABLE("OLLAMA_FLASH_ATTENTION", SETTING_flash_attn),
    VARIABLE("OLLAMA_KV_CACHE_TYPE", SETTING_type_k),
    VARIABLE("OLLAMA_SCHED_SPREAD", SETTING_n_gpus, WHEN_SEVERAL, "1"),
    OPTION("num_ctx", FROM_CONTEXT),
    OPTION("num_batch", SETTING_n_batch),
    OPTION("num_thread", SETTING_n_threads),
    OPTION("num_gpu", SETTING_n_gpu_layers),
    OPTION("draft_num_predict", FROM_DRAFT_LENGTH), /* the model decides the kind */
    VARIABLE("OLLAMA_CONTEXT_LENGTH", FROM_CONTEXT),
    VARIABLE("OLLAMA_LLM_LIBRARY", FROM_BACKEND, WHEN_ON_CPU),
    /* From 0.30 on it runs a llama-server, which inherits this. */
    VARIABLE("LLAMA_ARG_DEVICE", FROM_BACKEND, WHEN_ON_CPU, "none"),
    /* Else it prefers a card's own backend. */
    VARIABLE("OLLAMA_LLM_LIBRARY", FROM_BACKEND, WHEN_ON_VULKAN),
    VARIABLE("OLLAMA_VULKAN", FROM_BACKEND, WHEN_ON_VULKAN, "1"),
    VARIABLE("OLLAMA_IGPU_ENABLE", FROM_BACKEND, WHEN_INTEGRATED, "1"),
    {0},
};

static const EngineFlag lemonade_rows[] = {
    FLAG("--ctx-size", FROM_ALL_CONTEXTS),
    FLAG("--llamacpp", FROM_BACKEND),
    {0},
};

static const EngineFlag mlx_rows[] = {
    FLAG("--decode-concurrency", SETTING_n_parallel, WHEN_SEVERAL),
    FLAG("--prefill-step-size", SETTING_n_ubatch),
    FLAG("--draft-model", SETTING_draft_model, WHEN_DRAFT),
    FLAG("--num-draft-tokens", FROM_DRAFT_LENGTH, WHEN_DRAFT),
    {0},
};

static const EngineFlag vllm_rows[] = {
    VARIABLE("OMP_NUM_THREADS", SETTING_n_threads),
    /* Else it picks the processor's threads itself. */
    VARIABLE("VLLM_CPU_OMP_THREADS_BIND", SETTING_n_threads, WHEN_KNOWN, "nobind"),
    FLAG("--max-model-len", FROM_CONTEXT),
    /* A hybrid model needs a state for each of them, and the default is hundreds. */
    FLAG("--max-num-seqs", SETTING_n_parallel),
    FLAG("--max-num-batched-tokens", SETTING_n_ubatch),
    FLAG("--tensor-parallel-size", SETTING_n_gpus, WHEN_TENSORS_SPLIT),
    FLAG("--pipeline-parallel-size", SETTING_n_gpus, WHEN_LAYERS_SPLIT),
    FLAG("--kv-cache-dtype", SETTING_type_k, WHEN_QUANTISED, "fp8"),
    FLAG("--gpu-memory-utilization", FROM_MEMORY_SHARE, WHEN_POSITIVE),
    /* Else it starts only if nearly all of the RAM is free. */
    FLAG("--kv-cache-memory-bytes", FROM_CACHE_BYTES, WHEN_ON_CPU),
    FLAG("--speculative-config.method", SETTING_speculation, WHEN_MTP, "mtp"),
    FLAG("--speculative-config.method", SETTING_speculation, WHEN_DRAFT, "draft_model"),
    FLAG("--speculative-config.method", SETTING_speculation, WHEN_NGRAM, "ngram"),
    FLAG("--speculative-config.method", SETTING_speculation, WHEN_OTHER_KIND),
    FLAG("--speculative-config.model", SETTING_draft_model),
    FLAG("--speculative-config.num_speculative_tokens", FROM_DRAFT_LENGTH, WHEN_POSITIVE),
    FLAG("--speculative-config.rejection_sample_method", SETTING_acceptance, WHEN_KNOWN,
         "synthetic"),
    FLAG("--speculative-config.synthetic_acceptance_length", FROM_ACCEPTED_LENGTH),
    {0},
};

static const EngineFlag sglang_rows[] = {
    VARIABLE("OMP_NUM_THREADS", SETTING_n_threads),
    VARIABLE("SGLANG_ENABLE_TP_MEMORY_INBALANCE_CHECK", FROM_NOTHING, WHEN_CARDS_DIFFER, "0"),
    FLAG("--context-length", FROM_CONTEXT),
    FLAG("--max-running-requests", SETTING_n_parallel),
    FLAG("--chunked-prefill-size", SETTING_n_ubatch),
    FLAG("--tensor-parallel-size", SETTING_n_gpus, WHEN_TENSORS_SPLIT),
    FLAG("--pipeline-parallel-size", SETTING_n_gpus, WHEN_LAYERS_SPLIT),
    FLAG("--kv-cache-dtype", SETTING_type_k, WHEN_QUANTISED, "fp8_e4m3"),
    FLAG("--device", FROM_BACKEND, WHEN_ON_CPU),
    FLAG("--max-total-tokens", FROM_ALL_CONTEXTS, WHEN_ON_CPU), /* else it takes most of the RAM */
    FLAG("--speculative-algorithm", SETTING_speculation, WHEN_MTP, "NEXTN"),
    FLAG("--speculative-algorithm", SETTING_speculation, WHEN_DRAFT, "STANDALONE"),
    FLAG("--speculative-algorithm", SETTING_speculation, WHEN_NGRAM, "NGRAM"),
    FLAG("--speculative-algorithm", SETTING_speculation, WHEN_OTHER_KIND),
    FLAG("--speculative-draft-model-path", SETTING_draft_model),
    FLAG("--speculative-num-steps", FROM_DRAFT_LENGTH, WHEN_MODEL_DRAFTS),
    FLAG("--speculative-eagle-topk", FROM_NOTHING, WHEN_MODEL_DRAFTS,
         "1"), /* a chain, not a tree */
    FLAG("--speculative-num-draft-tokens", FROM_STEP_LENGTH),
    VARIABLE("SGLANG_SIMULATE_ACC_LEN", FROM_ACCEPTED_LENGTH),
    {0},
};

const EngineFlags llama_flags = {llama_rows, "llama-server", .model = "-m"};
const EngineFlags ollama_flags = {ollama_rows, "ollama", "serve", .start = START_BESIDE_SERVICE};
const EngineFlags lemonade_flags = {lemonade_rows, "lemonade", "load", .start = START_IN_SERVICE,
                                    .within = &llama_flags};
const EngineFlags mlx_flags = {mlx_rows, "mlx_lm.server", .model = "--model"};
const EngineFlags vllm_flags = {vllm_rows, "vllm", "serve", .host = "--host"};
const EngineFlags sglang_flags = {sglang_rows,
                                  "sglang",
                                  "serve",
                                  .model = "--model-path",
                                  .meeting = "SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE",
                                  .host = "--host"};

const EngineFlag *engine_flags_find(const EngineFlags *flags, int source)
{
    for (const EngineFlag *flag = flags->rows; flag->name; flag++)
        if (flag->source == source)
            return flag;
    return NULL;
}

static const char *const kinds[] = {[WHEN_MTP] = SPECULATION_MTP,
                                    [WHEN_DRAFT] = SPECULATION_DRAFT,
                                    [WHEN_NGRAM] = SPECULATION_NGRAM};

const char *engine_flags_kind(const EngineFlags *flags, const char *word)
{
    for (const EngineFlag *flag = flags->rows; flag->name; flag++)
        if (flag->source == SETTING_speculation && flag->fixed && text_is(word, flag->fixed))
            return kinds[flag->when];
    return word;
}

/* A value is a number, a text or a switch; the others are unknown. */
typedef struct {
    double number;
    const char *text;
    Flag flag;
} Told;

/* vLLM's cache comes in blocks, of which it keeps one back, and a hybrid model's are about as large
 * as its state. A window must also hold a chunk of the prompt. */
static double paged_cache_bytes(const Scenario *scenario)
{
    enum { SPARE_TOKENS = 512, CHUNK_TOKENS = 2048, STATES = 5 };
    Shape shape = scenario->shape;
    shape.swa_window += CHUNK_TOKENS + SPARE_TOKENS;
    double cache = shape_kv_read_bytes(&shape, scenario->workload.context + SPARE_TOKENS) *
                   cache_bits(&scenario->settings) / 16;
    return fmax(scenario->settings.n_parallel, 1) *
           (cache + STATES * known_or(shape.state_bytes, 0));
}

#define TOLD_NUMBER(value) ((Told){.number = (value)})
#define TOLD_TEXT(value) ((Told){NAN, .text = (value)})
#define TOLD_FLAG(value) ((Told){NAN, .flag = (value)})
#define TOLD_SETTING(type, column, ...)                                                            \
    case SETTING_##column:                                                                         \
        return TOLD_##type(scenario->settings.column);

static Told told_by(int source, const Scenario *scenario)
{
    const Settings *settings = &scenario->settings;
    bool speculates = settings_speculate(settings);
    double length = speculates ? known_or(settings->draft_max, DRAFT_USUAL) : NAN;
    if (!speculates && source < SETTING_COUNT && SETTINGS_OF_SPECULATION & 1U << source)
        return TOLD_TEXT(NULL);
    switch (source) {
        SETTINGS(TOLD_SETTING)
    case FROM_CONTEXT:
        return TOLD_NUMBER(scenario->workload.context);
    case FROM_ALL_CONTEXTS:
        return TOLD_NUMBER(scenario->workload.context * fmax(scenario->settings.n_parallel, 1));
    case FROM_CACHE_BYTES:
        return TOLD_NUMBER(paged_cache_bytes(scenario));
    case FROM_DRAFT_LENGTH:
        return TOLD_NUMBER(settings->speculation ? known_or(length, 0) : NAN);
    case FROM_STEP_LENGTH:
        return TOLD_NUMBER(1 + length);
    case FROM_ACCEPTED_LENGTH:
    case FROM_ACCEPTED_BY_PLACE:
        return TOLD_NUMBER(1 + length * settings->acceptance);
    case FROM_MEMORY_SHARE:
        return TOLD_NUMBER(scenario->memory_share);
    case FROM_BACKEND:
        return TOLD_TEXT(scenario->backend);
    default:
        return TOLD_TEXT("");
    }
}

static bool cards_differ(const Scenario *scenario)
{
    for (int i = 1; scenario->cards && i < scenario->settings.n_gpus; i++)
        if (scenario->cards[i].memory_gb != scenario->cards[0].memory_gb)
            return true;
    return false;
}

static bool holds(Condition when, Told told, const Scenario *scenario)
{
    const char *kind = scenario->settings.speculation;
    switch (when) {
    case WHEN_KNOWN:
        return true;
    case WHEN_POSITIVE:
        return told.number > 0;
    case WHEN_SEVERAL:
        return told.number > 1;
    case WHEN_QUANTISED:
        return cache_type_bits(told.text) < 16;
    case WHEN_TENSORS_SPLIT:
    case WHEN_LAYERS_SPLIT:
        return told.number > 1 && scenario_splits_tensors(scenario) == (when == WHEN_TENSORS_SPLIT);
    case WHEN_CARDS_DIFFER:
        return cards_differ(scenario);
    case WHEN_ON_CPU:
        return scenario_is_on_cpu(scenario);
    case WHEN_ON_VULKAN:
        return text_is(scenario->backend, "vulkan");
    case WHEN_INTEGRATED:
        return !scenario_is_on_cpu(scenario) &&
               (!scenario->device.kind || text_is(scenario->device.kind, "unified"));
    case WHEN_MTP:
    case WHEN_DRAFT:
    case WHEN_NGRAM:
        return text_is(kind, kinds[when]);
    case WHEN_OTHER_KIND:
        return !text_is(kind, SPECULATION_MTP) && !text_is(kind, SPECULATION_DRAFT) &&
               !text_is(kind, SPECULATION_NGRAM);
    case WHEN_MODEL_DRAFTS:
        return settings_speculate(&scenario->settings) && !text_is(kind, SPECULATION_NGRAM);
    }
    return false;
}

/* The first places are always accepted, so that the steps differ by one token at most. */
static const char *spell_places(double accepted, double length, char buffer[FLAG_VALUE_SIZE])
{
    int used = 0;
    for (int place = 0; place < fmin(length, DRAFT_LONGEST); place++)
        used += snprintf(buffer + used, (size_t)(FLAG_VALUE_SIZE - used), "%s%.4g",
                         place ? "," : "", fmin(fmax(accepted - place, 0), 1));
    return buffer;
}

const char *engine_flag_value(const EngineFlag *flag, const Scenario *scenario,
                              char buffer[FLAG_VALUE_SIZE])
{
    Told told = told_by(flag->source, scenario);
    bool is_flag = flag->channel == AS_FLAG;
    if (!(known(told.number) || told.text || told.flag) || !holds(flag->when, told, scenario))
        return NULL;
    if (flag->fixed || told.text)
        return flag->fixed ? flag->fixed : told.text;
    if (told.flag)
        return told.flag == FLAG_YES ? (is_flag ? "on" : "1") : (is_flag ? "off" : "0");
    if (flag->source == FROM_ACCEPTED_BY_PLACE)
        return spell_places(told.number - 1, known_or(scenario->settings.draft_max, DRAFT_USUAL),
                            buffer);
    bool is_fraction = flag->source == SETTING_draft_p_min ||
                       flag->source == FROM_ACCEPTED_LENGTH || flag->source == FROM_MEMORY_SHARE;
    bool means_all = is_flag && flag->source == SETTING_n_gpu_layers && told.number < 0;
    snprintf(buffer, FLAG_VALUE_SIZE, is_fraction ? "%.6g" : "%.0f",
             means_all ? ALL_LAYERS : told.number);
    return buffer;
}

Scenario engine_flags_scenario(const char *engine, const Settings *settings, const char *backend,
                               double context)
{
    Scenario scenario = {
        .engine = engine, .backend = backend, .settings = *settings, .workload.context = context};
    fields_init(shape_fields, &scenario.shape);
    return scenario;
}
