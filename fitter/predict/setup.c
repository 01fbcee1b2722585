#include "fitter/predict/setup.h"

#include "fitter/language/language.h"

const char *const setup_engines[] = {"llama-server",        "ollama", "mlx", "vllm", "llama-bench",
                                     "llama-batched-bench", NULL};

static bool choose(const char **text, const char *what, const char *const *choices, GError **error)
{
    for (const char *const *choice = choices; *text && *choice; choice++) {
        if (text_is(*text, *choice)) {
            *text = *choice;
            return true;
        }
    }
    return !*text || fail_unknown(error, what, *text, choices);
}

bool setup_read(Settings *settings, const char *cache_type, const char *engine, GError **error)
{
    static const char *const llama_types[] = {"f16",  "q8_0",   "q4_0", "q4_1", "q5_0",
                                              "q5_1", "iq4_nl", "bf16", "f32",  NULL};
    static const char *const ollama_types[] = {"f16", "q8_0", "q4_0", NULL};
    static const char *const vllm_types[] = {"f16", "bf16", "fp8", NULL};
    static const char *const mlx_types[] = {"f16", "bf16", NULL};
    static const char *const modes[] = {"layer", "tensor", "row", NULL};
    const char *const *types = text_is(engine, "ollama") ? ollama_types
                               : text_is(engine, "vllm") ? vllm_types
                               : text_is(engine, "mlx")  ? mlx_types
                                                         : llama_types;
    if (cache_type && (settings->type_k || settings->type_v))
        return fail(error, ERROR_USAGE, "give --cache-type, or --type-k and --type-v");
    if (cache_type)
        settings->type_k = settings->type_v = cache_type;
    if (!choose(&settings->type_k, "cache type", types, error) ||
        !choose(&settings->type_v, "cache type", types, error) ||
        !choose(&settings->split_mode, "split mode", modes, error))
        return false;
    if (types != llama_types && g_strcmp0(settings->type_k, settings->type_v))
        return fail(error, ERROR_USAGE, "%s has one type for the whole cache; give --cache-type",
                    engine);
    if (cache_type_bits(settings->type_v) < 16 && settings->flash_attn == FLAG_NO &&
        types != vllm_types)
        return fail(error, ERROR_USAGE, "a %s cache needs flash attention", settings->type_v);
    if ((types == vllm_types || types == mlx_types) &&
        (known(settings->n_gpu_layers) || known(settings->n_cpu_moe)))
        return fail(error, ERROR_USAGE, "%s keeps the whole model on the GPU", engine);
    return true;
}

static bool take_context(const Setup *setup, Question *question, GError **error)
{
    if (setup->use_case && known(setup->context))
        return fail(error, ERROR_USAGE, "give --context or --use-case, not both");
    const UseCase *use_case = constants_use_case(question->constants, setup->use_case, error);
    if (!use_case)
        return false;
    question->context = setup->context;
    if (!known(question->context) && !setup->use_case && setup->prompt > use_case->context)
        question->context = setup->prompt;
    if (!known(question->context)) {
        question->context = use_case->context;
        question->use_case = use_case->name;
    }
    question->prompt = known_or(setup->prompt, usual_prompt(question->context));
    if (question->prompt > question->context)
        return fail(error, ERROR_USAGE, "--prompt is longer than the context of %.0f tokens",
                    question->context);
    return true;
}

Setup setup_unknown(void)
{
    return (Setup){.subject = {.params = NAN, .active_params = NAN, .size_gb = NAN},
                   .target = {.memory_gb = NAN,
                              .bandwidth_gbs = NAN,
                              .ram_gb = NAN,
                              .ram_bandwidth_gbs = NAN,
                              .host_cores = NAN},
                   .context = NAN,
                   .prompt = NAN,
                   .settings = settings_unknown()};
}

bool setup_take(Setup *setup, Question *question, GError **error)
{
    question->settings = &setup->settings;
    question->engine = setup->subject.engine;
    return setup_read(&setup->settings, setup->cache_type, question->engine, error) &&
           take_context(setup, question, error);
}

static bool check_subject(const Subject *subject, const Settings *settings, const char *engine,
                          GError **error)
{
    bool is_mlx = text_is(engine, "mlx");
    bool is_16_bit = text_is(subject->quant, "BF16") || text_is(subject->quant, "F16");
    if (settings->n_cpu_moe > 0 && !shape_is_moe(&subject->shape))
        return fail(error, ERROR_USAGE, "--cpu-moe is for a model with experts");
    if ((settings->n_cpu_moe > 0 || settings->n_gpu_layers >= 0) && !known(subject->shape.n_layers))
        return fail(error, ERROR_USAGE,
                    "--gpu-layers and --cpu-moe need a model whose layers are known");
    bool fits = subject->format == QUANT_MLX           ? is_mlx
                : subject->format == QUANT_SAFETENSORS ? text_is(engine, "vllm")
                                                       : !is_mlx || is_16_bit || !subject->quant ||
                                                             text_is(subject->quant, "MXFP4_MOE");
    return !engine || fits ||
           fail(error, ERROR_USAGE, "%s does not run weights in %s; choose another --quant", engine,
                subject->quant);
}

static bool check_target(const Target *target, const Settings *settings, bool is_mlx,
                         GError **error)
{
    if (target->n_gpus > 1 && (target->detected ? settings->n_gpus > target->n_gpus
                                                : fabs(settings->n_gpus - target->n_gpus) > 0))
        return fail(error, ERROR_USAGE, "the device has %g cards, and --gpus says %g",
                    target->n_gpus, settings->n_gpus);
    Rig rig = target_rig(target);
    Reason failure;
    return rig_check(&rig, settings, is_mlx ? "mlx" : NULL, &failure) ||
           reason_fail(&failure, error);
}

bool setup_check(const Question *question, GError **error)
{
    const Subject *subject = question->subject;
    bool is_mlx = text_is(question->engine, "mlx") || (subject && subject->format == QUANT_MLX);
    return (!subject || check_subject(subject, question->settings, question->engine, error)) &&
           (!question->target || check_target(question->target, question->settings, is_mlx, error));
}
