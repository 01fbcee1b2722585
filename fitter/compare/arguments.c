#include "fitter/compare/arguments.h"

#include "harness/scenario/engine_flags.h"
#include "harness/scenario/engine_traits.h"

#include <string.h>

#define OF_DRAFTS (SETTING_BIT(speculation) | SETTINGS_OF_DRAFTING)
#define OF_CARDS (SETTING_BIT(n_gpus) | SETTING_BIT(split_mode) | SETTING_BIT(tensor_split))
#define OF_WORK (SETTING_BIT(n_parallel) | SETTING_BIT(content) | SETTING_BIT(acceptance))

char *arguments_without_placement(const char *args)
{
    g_autoptr(GRegex) regex =
        g_regex_new("(^| )(-ngl|--(n-)?gpu-layers|-dev|--device)[ =]\\S+", 0, 0, NULL);
    return g_strstrip(g_regex_replace_literal(regex, args ? args : "", -1, 0, "", 0, NULL));
}

/* A long flag holds the setting's key, as --cache-type-k does, or is the engine's own. */
static SettingSet settings_of_flag(const EngineFlags *flags, const char *name)
{
    g_autofree char *words = g_strdelimit(g_strdup(name), "-", '_');
    SettingSet set = strstr(name, "-spec") || strstr(name, "-draft") ? OF_DRAFTS : 0;
    if (g_str_has_prefix(name, "-dev") || g_str_has_prefix(name, "--device"))
        set |= OF_CARDS;
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        if (g_str_has_suffix(words, setting_keys[id].name) ||
            (strstr(words, setting_keys[id].name) && g_str_has_suffix(words, "_size")))
            set |= 1U << id;
    for (; flags; flags = flags->within)
        for (const EngineFlag *flag = flags->rows; flag->name; flag++)
            if (flag->source < SETTING_COUNT && g_str_equal(flag->name, name))
                set |= 1U << flag->source;
    return set;
}

SettingSet arguments_settings(const Record *run)
{
    g_auto(GStrv) words = g_strsplit_set(run->engine_args ? run->engine_args : "", " =", -1);
    SettingSet set = 0;
    for (char **word = words; *word; word++)
        if (**word == '-')
            set |= settings_of_flag(engine_traits(run->engine)->flags, *word);
    if (set & SETTING_BIT(n_batch)) /* which bounds the micro-batch */
        set |= SETTING_BIT(n_ubatch);
    if (set & OF_CARDS)
        set |= OF_CARDS;
    return set & ~OF_WORK;
}
