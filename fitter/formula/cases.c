#include "fitter/formula/cases.h"

enum { GPU, PROCESSOR, OFFLOADING, REQUESTS, CARDS, CACHE, FIRST_ENGINE, OTHER_ENGINE = 10 };

/* An engine's case has its name. */
const char *const case_names[] = {CASE_ONE_GPU,
                                  "a processor",
                                  "offloading",
                                  "requests at once",
                                  "several cards",
                                  "a quantised cache",
                                  "MLX",
                                  "Ollama",
                                  "vLLM",
                                  "SGLang",
                                  "another engine",
                                  NULL};

const char *case_of(const Scenario *scenario)
{
    if (!scenario_is_llama_cpp(scenario)) {
        int engine = FIRST_ENGINE;
        while (engine < OTHER_ENGINE && !text_is(scenario->engine, case_names[engine]))
            engine++;
        return case_names[engine];
    }
    SettingSet unusual = scenario_unusual_settings(scenario, NAN);
    return case_names[scenario_is_on_cpu(scenario)        ? PROCESSOR
                      : unusual & SETTINGS_OF_OFFLOADING  ? OFFLOADING
                      : unusual & SETTING_BIT(n_parallel) ? REQUESTS
                      : unusual & SETTING_BIT(n_gpus)     ? CARDS
                      : unusual & SETTING_BIT(type_k)     ? CACHE
                                                          : GPU];
}

const Score *case_score(const Group *pool, const char *name, LeftOutKind kind)
{
    for (size_t i = 0; pool && i < pool->n_cases; i++)
        if (text_is(pool->cases[i].name, name) &&
            (pool->cases[i].given_own == FLAG_YES) == (kind == LEFT_OUT_MODELS))
            return &pool->cases[i];
    return NULL;
}
