#include "harness/engine/spelling.h"

#include "harness/engine/speculation.h"

/* Its extra arguments tell what a campaign's settings cannot. */
static Scenario told_in(const Record *run, const EngineOps *ops)
{
    Settings settings = run->settings;
    if (settings.n_gpus == 1)
        settings.split_mode = "none";
    if (settings.n_gpus == 0)
        settings.n_gpu_layers = 0;
    settings.n_parallel = known_or(settings.n_parallel, 1);
    if (settings.draft_p_min == 0)
        settings.draft_p_min = NAN;
    /* Only a model with a head needs to be told not to use it. */
    if ((!settings_speculate(&settings) && !(run->shape.n_mtp_layers > 0)) ||
        text_is(settings.speculation, SPECULATION_UNNAMED))
        settings.speculation = NULL;
    Settings told = engine_settings_taken(ops, &settings);
    bool is_kept_off = settings.n_gpus == 0 && known(told.n_gpu_layers);
    return engine_flags_scenario(ops->name, &told, is_kept_off ? "cpu" : NULL, run->context);
}

char *spelling_of_run(const Record *run)
{
    const EngineOps *ops = run->engine ? engine_find(run->engine, NULL) : NULL;
    const EngineFlags *flags = ops ? engine_traits(ops->name)->flags : NULL;
    if (!flags)
        return NULL;
    flags = flags->within ? flags->within : flags;
    Scenario told = told_in(run, ops);
    GString *text = g_string_new(NULL);
    unsigned spelt = 0; /* a source's first variable or option says it all */
    for (const EngineFlag *flag = flags->rows; flag->name; flag++) {
        char buffer[FLAG_VALUE_SIZE];
        const char *value = engine_flag_value(flag, &told, buffer);
        if (!value || (flag->channel != AS_FLAG && spelt & 1U << flag->source))
            continue;
        spelt |= 1U << flag->source;
        g_string_append_printf(text, " %s%c%s", flag->name, flag->channel == AS_FLAG ? ' ' : '=',
                               value);
    }
    if (run->engine_args)
        g_string_append_printf(text, " %s", run->engine_args);
    g_strstrip(text->str);
    return g_string_free(text, !*text->str);
}
