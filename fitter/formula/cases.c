#include "fitter/formula/cases.h"

#include "fitter/formula/terms.h"

typedef enum {
    GPU,
    PROCESSOR,
    EXPERTS,
    LAYERS,
    REQUESTS,
    LIKE_CARDS,
    UNLIKE_CARDS,
    CACHE,
    MLX,
    OLLAMA,
    OLLAMA_SPILLED,
    TORCH,
    TORCH_REQUESTS,
    OTHER_ENGINE,
    SPECULATION,
} Case;

const char *const case_names[] = {[GPU] = CASE_ONE_GPU,
                                  [PROCESSOR] = "a processor",
                                  [EXPERTS] = "offloaded experts",
                                  [LAYERS] = "offloaded layers",
                                  [REQUESTS] = "requests at once",
                                  [LIKE_CARDS] = "like cards",
                                  [UNLIKE_CARDS] = "unlike cards",
                                  [CACHE] = "a quantised cache",
                                  [MLX] = "MLX",
                                  [OLLAMA] = "Ollama",
                                  [OLLAMA_SPILLED] = "Ollama beyond the card",
                                  [TORCH] = "vLLM and SGLang, one request",
                                  [TORCH_REQUESTS] = "vLLM and SGLang, many requests",
                                  [OTHER_ENGINE] = "another engine",
                                  [SPECULATION] = "speculation",
                                  NULL};

static Case find_case(const Scenario *scenario, bool offloads)
{
    const EngineTraits *engine = engine_traits(scenario->engine);
    SettingSet unusual = scenario_unusual_settings(scenario, NAN);
    if (unusual & SETTING_BIT(speculation))
        return SPECULATION;
    if (engine->runtime == RUNTIME_TORCH)
        return unusual & SETTING_BIT(n_parallel) ? TORCH_REQUESTS : TORCH;
    if (engine->spill == SPILL_BY_ITSELF)
        return offloads ? OLLAMA_SPILLED : OLLAMA;
    if (!engine->is_llama_cpp)
        return engine->runtime == RUNTIME_MLX ? MLX : OTHER_ENGINE;
    return scenario_is_on_cpu(scenario)          ? PROCESSOR
           : unusual & SETTING_BIT(n_cpu_moe)    ? EXPERTS
           : offloads                            ? LAYERS
           : scenario_has_unlike_cards(scenario) ? UNLIKE_CARDS
           : unusual & SETTING_BIT(n_parallel)   ? REQUESTS
           : unusual & SETTING_BIT(n_gpus)       ? LIKE_CARDS
           : unusual & SETTING_BIT(type_k)       ? CACHE
                                                 : GPU;
}

const char *case_of(const Scenario *scenario, const Placement *placement)
{
    return case_names[find_case(scenario, in_ram_any(&placement->in_ram))];
}

const Score *case_score(const Group *pool, const char *name, LeftOutKind kind)
{
    for (size_t i = 0; pool && i < pool->n_cases; i++)
        if (text_is(pool->cases[i].name, name) &&
            (pool->cases[i].given_own == FLAG_YES) == (kind == LEFT_OUT_MODELS))
            return &pool->cases[i];
    return NULL;
}
