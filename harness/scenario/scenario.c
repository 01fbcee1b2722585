#include "harness/scenario/scenario.h"

#include <string.h>

bool scenario_splits_tensors(const Scenario *scenario)
{
    const char *mode = scenario->settings.split_mode;
    return text_is(mode ? mode : *engine_traits(scenario->engine)->split_modes, "tensor");
}

SettingSet scenario_unusual_settings(const Scenario *scenario, double all_threads)
{
    const double all_layers = 99; /* what people give where they mean all */
    const Settings *settings = &scenario->settings;
    bool on_cpu = scenario_is_on_cpu(scenario);
    /* A split acts through the placement. */
    SettingSet set = settings_unusual(settings) & ~SETTING_BIT(tensor_split);
    if (on_cpu || scenario->full_offload == FLAG_YES ||
        settings->n_gpu_layers > fmin(scenario->shape.n_layers, all_layers - 1))
        set &= ~SETTING_BIT(n_gpu_layers);
    if (on_cpu || !shape_is_moe(&scenario->shape))
        set &= ~SETTING_BIT(n_cpu_moe);
    if (on_cpu || !(settings->n_gpus > 1))
        set &= ~(SETTING_BIT(n_gpus) | SETTING_BIT(split_mode));
    if (!(on_cpu || set & (SETTING_BIT(n_gpu_layers) | SETTING_BIT(n_cpu_moe))) ||
        settings->n_threads >= all_threads)
        set &= ~SETTING_BIT(n_threads);
    /* A batch matters only where it cuts the micro-batch short. */
    if (settings->n_batch >=
        fmin(known_or(settings->n_ubatch, SHAPE_MICRO_BATCH), scenario->workload.n_tokens))
        set &= ~SETTING_BIT(n_batch);
    if (scenario_generates(scenario))
        set &= ~(SETTING_BIT(n_batch) | SETTING_BIT(n_ubatch));
    return set;
}

static bool is_about_loading(const char *word, size_t length)
{
    static const char *const names[] = {"use_mmap",      "mmap",      "no_mmap",      "mlock",
                                        "use_direct_io", "direct_io", "load_mode",    "lazy_mode",
                                        "main_gpu",      "devices",   "tensor_split", "fit_target",
                                        "fit_min_ctx",   "no_warmup", "defrag_thold"};
    char name[32] = "";
    for (size_t i = 0; i < length && i + 1 < sizeof name && word[i] != '='; i++)
        name[i] = (char)(word[i] == '-' ? '_' : word[i]);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_is(name + strspn(name, "_"), names[i]))
            return true;
    return false;
}

bool scenario_has_other_settings(const Scenario *scenario)
{
    const char *word = scenario->other_settings ? scenario->other_settings : "";
    for (size_t length = 0; *(word += strspn(word, " ")); word += length) {
        length = strcspn(word, " ");
        if (!is_about_loading(word, length))
            return true;
    }
    return false;
}
