#include "harness/campaign/sweep.h"

#include "harness/campaign/drafting.h"

#include <string.h>

#define SWEEP_AT 0
const Field sweep_fields[] = {SWEEP_FIELDS{0}};

static const Field *value_field(size_t key)
{
    return &setting_keys[key == SWEEP_CACHE_TYPE ? SETTING_type_k : key];
}

void sweep_choose(Settings *settings, size_t key, const char *value)
{
    if (!value) {
        fields_init((Field[]){*value_field(key), {0}}, settings);
        settings->type_v = key == SWEEP_CACHE_TYPE ? NULL : settings->type_v;
    } else if (key == SWEEP_CACHE_TYPE) { /* type_k and type_v, if they are given too, win */
        settings->type_k = settings->type_k ? settings->type_k : value;
        settings->type_v = settings->type_v ? settings->type_v : value;
    } else {
        field_parse(value_field(key), settings, value, MARK_TYPED, NULL, NULL);
    }
}

/* "8,192" and "1,024" are sizes as some people write them, and "64,128" is not. */
static bool groups_thousands(const char *text)
{
    guint64 number = 0;
    if (!g_regex_match_simple("^\\d{1,3},\\d{3}$", text, G_REGEX_RAW, 0))
        return false;
    for (const char *at = text; *at; at++)
        number = *at == ',' ? number : 10 * number + (guint64)(*at - '0');
    return strchr(text, ',')[1] == '0' || (number & (number - 1)) == 0;
}

/* In one spelling, since it becomes part of a label. */
static bool add_value(GPtrArray *values, size_t key, const char *text, GStringChunk *strings,
                      GError **error)
{
    const Field *field = value_field(key);
    Settings parsed = settings_unknown();
    char buffer[NUMBER_TEXT_SIZE];
    if (!field_parse(field, &parsed, text, MARK_TYPED, NULL, error))
        return false;
    if (!field_is_known(field, &parsed))
        return fail(error, ERROR_INPUT, "a value is empty");
    const char *plain = field_format(field, &parsed, buffer);
    if (field->type == FIELD_FLAG)
        plain = FIELD_AT(Flag, field, &parsed) == FLAG_YES ? "on" : "off";
    g_autofree char *lower =
        key == SETTING_draft_model ? g_strdup(plain) : g_ascii_strdown(plain, -1);
    char *kept = g_string_chunk_insert_const(strings, lower);
    if (g_ptr_array_find(values, kept, NULL))
        return fail(error, ERROR_INPUT, "%s is given twice", kept);
    g_ptr_array_add(values, kept);
    return values->len <= SWEEP_MAX_SETUPS ||
           fail(error, ERROR_INPUT, "more than the limit of %d values", SWEEP_MAX_SETUPS);
}

/* Its commas stand between the cards' shares, and make no list. */
static bool add_split(GPtrArray *values, const char *text, GStringChunk *strings, GError **error)
{
    const char *split = setting_spell_split(text, false);
    return split ? add_value(values, SETTING_tensor_split, split, strings, error)
                 : fail(error, ERROR_INPUT,
                        "\"%s\" is no split; give a share for each GPU, such as 24/12", text);
}

bool sweep_set(SettingStore store, size_t key, const GPtrArray *texts, GStringChunk *strings,
               GError **error)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    for (guint i = 0; i < texts->len; i++) {
        const char *text = texts->pdata[i];
        if (key == SETTING_tensor_split) {
            if (!add_split(values, text, strings, error))
                return false;
            continue;
        }
        if (groups_thousands(text))
            return fail(error, ERROR_INPUT,
                        "\"%s\" may be one number or two; leave the comma out, or put a space "
                        "after it",
                        text);
        g_auto(GStrv) parts = g_strsplit(*text ? text : " ", ",", -1);
        for (char **part = parts; *part; part++)
            if (!add_value(values, key, g_strstrip(*part), strings, error))
                return false;
    }
    const char *single = values->len == 1 ? values->pdata[0] : NULL;
    if (key == SWEEP_CACHE_TYPE)
        *store.cache_type = single;
    else
        sweep_choose(store.settings, key, single);
    g_clear_pointer(&store.lists->values[key], g_ptr_array_unref);
    store.lists->values[key] = single ? NULL : g_steal_pointer(&values);
    return true;
}

static GArray *copy_fields(const Field *fields)
{
    GArray *copy = g_array_new(TRUE, TRUE, sizeof(Field));
    for (; fields->name; fields++)
        g_array_append_vals(copy, fields, 1);
    return copy;
}

static bool read_key(Config *config, const ConfigNode *node, size_t key, SettingStore store,
                     GStringChunk *strings, GError **error)
{
    g_autoptr(GPtrArray) items = config_items(config, node, sweep_fields[key].name);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (guint i = 0; i < items->len; i++) {
        const char *text = config_text(config, items->pdata[i]);
        g_ptr_array_add(texts, (char *)text);
        /* Each time anew, so that an error has the place of the value that it is about. */
        if (!(text ? sweep_set(store, key, texts, strings, error)
                   : fail(error, ERROR_INPUT, "expected a value, or a list of values")))
            return fail_at(error, "%s: %s: ", config_place(config, items->pdata[i]),
                           sweep_fields[key].name);
    }
    return true;
}

bool sweep_fill(Config *config, const ConfigNode *node, const Field *fields, void *object,
                const char *const *nested, SettingStore store, GStringChunk *strings,
                GError **error)
{
    g_autoptr(GArray) others = copy_fields(fields);
    for (Field *field = (Field *)others->data; field->name; field++)
        if (fields_find(sweep_fields, field->name))
            field->help = NULL; /* which leaves it to us */
    if (!config_fill(config, node, (Field *)others->data, object, nested, error))
        return false;
    for (size_t key = 0; key < SWEEP_KEYS && !config_text(config, node); key++)
        if (!read_key(config, node, key, store, strings, error))
            return false;
    return true;
}

void sweep_append(GString *out, const Field *fields, const void *object, const Sweep *lists,
                  bool as_item)
{
    g_autoptr(GArray) all = copy_fields(fields);
    for (size_t key = 0; key < SWEEP_KEYS; key++) {
        Field field = sweep_fields[key];
        field.offset += (size_t)((const char *)lists - (const char *)object);
        g_array_append_val(all, field);
    }
    config_append(out, (Field *)all->data, object, as_item);
}

static double count_combinations(const Sweep *lists)
{
    double count = 1;
    for (size_t key = 0; key < SWEEP_KEYS; key++)
        count *= lists->values[key] ? lists->values[key]->len : 1;
    return count;
}

bool sweep_is_empty(const Sweep *lists)
{
    return count_combinations(lists) == 1;
}

static EngineSetup *make_setup(const EngineSetup *entry, guint number, GStringChunk *strings)
{
    EngineSetup *setup = g_memdup2(entry, sizeof *entry);
    const char *chosen[SWEEP_KEYS] = {0};
    guint period = (guint)count_combinations(&entry->lists);
    for (size_t key = 0; key < SWEEP_KEYS; key++) {
        const GPtrArray *values = entry->lists.values[key];
        if (!values)
            continue;
        period /= values->len;
        chosen[key] = values->pdata[number / period % values->len];
        sweep_choose(&setup->settings, key, chosen[key]);
    }
    drafting_drop_idle(setup);
    g_autoptr(GString) sweep = g_string_new(NULL);
    for (size_t key = 0; key < SWEEP_KEYS; key++) {
        if (!chosen[key] || !field_is_known(value_field(key), &setup->settings))
            continue;
        g_autofree char *word =
            key == SETTING_draft_model ? g_path_get_basename(chosen[key]) : g_strdup(chosen[key]);
        g_string_append_printf(sweep, "%s%s=%s", sweep->len ? " " : "", sweep_fields[key].name,
                               word);
    }
    g_autofree char *label = g_strjoin(" ", entry->label, sweep->str, NULL);
    setup->lists = (Sweep){0};
    setup->entry_label = entry->label;
    setup->sweep = sweep->len ? g_string_chunk_insert(strings, sweep->str) : NULL;
    setup->label = sweep->len ? g_string_chunk_insert(strings, label) : entry->label;
    return setup;
}

bool sweep_expand(const EngineSetup *entry, GPtrArray *setups, GStringChunk *strings,
                  GError **error)
{
    double count = count_combinations(&entry->lists);
    if (setups->len + count > SWEEP_MAX_SETUPS)
        return fail(error, ERROR_INPUT, "the sweeps make %.0f set-ups, and the limit is %d",
                    setups->len + count, SWEEP_MAX_SETUPS);
    /* Combinations that differ only in an idle setting are one set-up. */
    g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint number = 0; number < (guint)count; number++) {
        g_autofree EngineSetup *setup = make_setup(entry, number, strings);
        if (g_hash_table_add(labels, (char *)setup->label))
            g_ptr_array_add(setups, g_steal_pointer(&setup));
    }
    return true;
}
