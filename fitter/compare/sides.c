#include "fitter/compare/sides.h"

#include "fitter/compare/drafting.h"

#include <string.h>

/* Sides differ in the first fields, and are called by the first of the names that differs. */
static const struct {
    const char *fields[3], *names[4];
    bool may_use_labels;
    const char *hint;
} axes[AXIS_COUNT] = {
    [BY_DEVICE] = {{"machine", "device"},
                   {"machine", "device"},
                   false,
                   "; machines of one kind need their own --machine NAME when they run"},
    [BY_ENGINE] = {{"engine"}, {"label", "engine"}, true, NULL},
    [BY_BACKEND] = {{"backend"}, {"backend"}, false, NULL},
    [BY_BUILD] = {{"engine_version", "cpu_features"},
                  {"engine_version", "label", "cpu_features"},
                  true,
                  "; builds of one version need their own label in the campaign"},
    [BY_QUANT] = {{"quant"}, {"quant"}, false, NULL},
    [BY_ARGS] = {{"engine_args"},
                 {"engine_args", "label"},
                 false,
                 "; a setting such as threads has a --by of its own"},
    [BY_SETUP] = {{"label"}, {"sweep", "label"}, false, NULL},
};

static const char *text_of(const Record *run, const char *name)
{
    return FIELD_AT(const char *, fields_find(record_fields, name), run);
}

/* "2", "on", "q8_0", or "q8_0/f16" where several settings have different values. */
static char *format_settings(SettingSet set, const Record *run, bool may_be_unknown)
{
    Settings settings = rules_settings(run);
    g_autoptr(GString) text = g_string_new(NULL);
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        char buffer[NUMBER_TEXT_SIZE];
        const Field *field = &setting_keys[id];
        const char *value = set & 1U << id ? field_format(field, &settings, buffer) : NULL;
        if (value && field->type == FIELD_FLAG)
            value = FIELD_AT(Flag, field, &settings) == FLAG_YES ? "on" : "off";
        if (set & 1U << id && !value && !may_be_unknown)
            return NULL;
        if (set & 1U << id && (may_be_unknown || !g_str_equal(text->str, value)))
            g_string_append_printf(text, "%s%s", text->len ? "/" : "", value ? value : "?");
    }
    return g_strdup(text->str);
}

char *side_key(Axis axis, const Record *run, bool by_label)
{
    if (drafting_is_plain_side(axis, run))
        axis = BY(speculation);
    g_autofree char *settings = format_settings(axis_settings(axis), run, axis == BY_SETUP);
    if (!settings || (axis == BY_QUANT && !run->quant))
        return NULL;
    GString *key = g_string_new(settings);
    for (const char *const *name = by_label ? (const char *[]){"label", NULL} : axes[axis].fields;
         *name; name++)
        g_string_append_printf(key, "\n%s", text_of(run, *name) ? text_of(run, *name) : "");
    return g_string_free(axis == BY_QUANT ? g_string_ascii_up(key) : key, FALSE);
}

bool side_may_be_label(Axis axis)
{
    return axes[axis].may_use_labels;
}

const char *side_hint(Axis axis)
{
    return axes[axis].hint ? axes[axis].hint : "";
}

const char *side_name(Axis axis, const Record *run, const Record *other)
{
    if (drafting_is_plain_side(axis, run))
        axis = BY(speculation);
    if (axis == BY_ARGS)
        return run->engine_args ? run->engine_args : "no arguments";
    if (axis > BY_SETUP) {
        g_autofree char *value = format_settings(axis_settings(axis), run, false);
        g_autofree char *name = g_strjoin("=", axis_names[axis], value ? value : "unknown", NULL);
        return g_intern_string(name);
    }
    const char *const *name = axes[axis].names + (axis == BY_SETUP);
    while (other && *name && !g_strcmp0(text_of(run, *name), text_of(other, *name)))
        name++;
    name = *name ? name : axes[axis].names + (axis == BY_SETUP);
    const char *text = text_of(run, *name);
    if (text && axis != BY_SETUP && g_str_equal(*name, "label"))
        return side_entry_label(run);
    return text ? text : "unknown";
}

static bool has_value(Axis axis, const Record *run, const char *wanted)
{
    const Field *field = &setting_keys[g_bit_nth_lsf(axis_settings(axis), -1)];
    Settings settings = rules_settings(run), parsed = settings_unknown();
    g_autofree char *value =
        g_ascii_strdown(strchr(wanted, '=') ? strchr(wanted, '=') + 1 : wanted, -1);
    return field_parse(field, &parsed, value, MARK_TYPED, NULL, NULL) &&
           !field_compare(field, &parsed, &settings) &&
           (axis != BY_CACHE_TYPE || text_is(settings.type_v, value));
}

bool side_is_called(Axis axis, const Record *run, const char *wanted)
{
    if (!g_ascii_strcasecmp(side_name(axis, run, NULL), wanted))
        return true;
    if (axis == BY_ARGS && !run->engine_args && g_str_equal(wanted, "none"))
        return true;
    if (drafting_is_plain_side(axis, run))
        axis = BY(speculation);
    if (axis > BY_SETUP)
        return has_value(axis, run, wanted) ||
               (run->label && !g_ascii_strcasecmp(run->label, wanted));
    for (const char *const *name = axes[axis].names; *name; name++)
        if (text_of(run, *name) && !g_ascii_strcasecmp(text_of(run, *name), wanted))
            return true;
    /* "b9222" stands for "b9222-9a532ae". */
    g_autofree char *start = g_strconcat(wanted, "-", NULL);
    return axis == BY_BUILD && run->engine_version && g_str_has_prefix(run->engine_version, start);
}

const char *side_entry_label(const Record *run)
{
    if (!run->label || !run->sweep || !g_str_has_suffix(run->label, run->sweep))
        return run->label;
    g_autofree char *label = g_strndup(run->label, strlen(run->label) - strlen(run->sweep));
    return g_intern_string(g_strchomp(label));
}

char *side_rest_of_sweep(Axis axis, const Record *run)
{
    g_auto(GStrv) words = g_strsplit(run->sweep ? run->sweep : "", " ", -1);
    g_autofree char *own = g_strconcat(axis_names[axis], "=", NULL);
    GString *rest = g_string_new(NULL);
    for (char **word = words; *word; word++)
        if (!g_str_has_prefix(*word, own))
            g_string_append_printf(rest, "%s%s", rest->len ? " " : "", *word);
    return g_string_free(rest, !rest->len);
}

char *side_setting(Axis axis, const Record *run, const Record *other)
{
    g_autofree char *swept = side_rest_of_sweep(axis, run);
    GString *text = g_string_new(swept);
    SettingSet shown = SETTING_BIT(content) | SETTING_BIT(acceptance);
    if (settings_speculate(&run->settings) && drafting_is_off(other))
        shown |= SETTING_BIT(speculation) | SETTING_BIT(draft_max) | SETTING_BIT(draft_model);
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        SettingSet own = shown & ~axis_settings(axis) & 1U << id;
        g_autofree char *value = own ? format_settings(own, run, false) : NULL;
        g_autofree char *key = g_strconcat(setting_keys[id].name, "=", NULL);
        if (value && !strstr(text->str, key))
            g_string_append_printf(text, "%s%s%s", text->len ? " " : "", key, value);
    }
    return g_string_free(text, !text->len);
}

bool side_is_turn(const Record *run)
{
    return text_is(run->test, "pp") && run->depth > 0;
}
