/* The rules are those of llama.cpp's llama_init_from_model and llm_arch_supports_sm_tensor. */
#include "harness/scenario/llama_limits.h"

/* Marks a code of configs/site/reasons.json. */
#define LIMIT_REASON(code) (code)

/* Every type of a quantised cache has blocks of this many values. */
enum { CACHE_BLOCK = 32 };
enum { PHI3_SAFE_LAYERS = 32 };

/* clang-format off */
/* Those of build 11669, and from "clover_moe" on those that later builds add. */
static const char *const never_split[] = {
    "bailingmoe3", "bitnet", "deepseek2", "deepseek32", "dots3note", "falcon-h1", "gemma3n",
    "glm-dsa", "glm5-next", "granitehybrid", "grok", "hy_v4", "jamba", "kimi-k3", "kimi-linear",
    "mamba", "mamba2", "minicpm3", "minimax-01", "minimax-m2", "minimax-m3", "mistral4", "mpt",
    "nemotron_h", "nemotron_h_moe", "olmo2", "olmoe", "plamo2", "qwen3tts", "t5",
    "clover_moe", "flint", "inkling2", "inkling2_loop", "kimi-k31", "laguna", "limite", "mellum",
    "mistral-large4", "xing4_0", "zaya1", NULL};

/* With latent attention, the values are a part of the keys. */
static const char *const one_cache[] = {
    "bailingmoe3", "deepseek2", "deepseek32", "deepseek4", "deepseek41", "dots3note", "glm-dsa",
    "glm5-next", "hy_v4", "kimi-k3", "kimi-k31", "kimi-linear", "mistral-large4", "mistral4",
    "xing4_0", NULL};
/* clang-format on */

static bool is_quantised(const char *cache_type)
{
    return cache_type_bits(cache_type) < 16;
}

static const char *refuse_split(const Scenario *scenario)
{
    const Settings *settings = &scenario->settings;
    /* Of the backends for GPUs, only SYCL still has buffers that are split by rows. */
    if (text_is(settings->split_mode, "row") && !text_is(scenario->backend, "sycl"))
        return LIMIT_REASON("no_row_split");
    if (!text_is(settings->split_mode, "tensor"))
        return NULL;
    if (texts_have(never_split, scenario->shape.architecture))
        return LIMIT_REASON("no_tensor_split");
    return settings->flash_attn == FLAG_NO ? LIMIT_REASON("tensor_split_needs_flash") : NULL;
}

static const char *refuse_cache(const Shape *shape, const Settings *settings)
{
    bool has_flash = settings->flash_attn != FLAG_NO && !text_is(shape->architecture, "grok");
    bool quantises = is_quantised(settings->type_k) || is_quantised(settings->type_v);
    if (texts_have(one_cache, shape->architecture) &&
        !text_is(settings->type_k ? settings->type_k : "f16",
                 settings->type_v ? settings->type_v : "f16"))
        return LIMIT_REASON("latent_cache_types");
    /* A fault of build 11669: the graph outgrows the room that is set aside for it. */
    if (text_is(shape->architecture, "phi3") && shape->n_layers > PHI3_SAFE_LAYERS &&
        settings->n_parallel > 1 && is_quantised(settings->type_k) &&
        is_quantised(settings->type_v))
        return LIMIT_REASON("cache_overflows_graph");
    if (is_quantised(settings->type_v) && !has_flash)
        return LIMIT_REASON("cache_needs_flash");
    return quantises && fmod(shape->head_dim, CACHE_BLOCK) > 0 ? LIMIT_REASON("cache_head_size")
                                                               : NULL;
}

bool llama_lacks_architecture(const Scenario *scenario)
{
    return engine_traits(scenario->engine)->runtime == RUNTIME_GGML &&
           text_is(scenario->shape.architecture, "mllama");
}

const char *llama_refusal(const Scenario *scenario)
{
    if (engine_traits(scenario->engine)->runtime != RUNTIME_GGML)
        return NULL;
    const char *code = scenario_is_on_cpu(scenario) ? NULL : refuse_split(scenario);
    return code ? code : refuse_cache(&scenario->shape, &scenario->settings);
}
