#include "fitter/publish/results.h"

#include <string.h>

/* In the order in which they name a result. Those after "protocol" do so only as a last resort. */
static const char *const naming_fields[] = {
    "machine",      "engine",       "engine_version",
    "backend",      "model",        "quant",
    "track",        "n_tokens",     SETTINGS(SETTING_NAME) "acceptance_forced",
    "engine_args",  "protocol",     "label",
    "device",       "driver",       "cpu_features",
    "full_offload", "prompts_hash", "protocol_hash",
    "model_sha256", "context",      NULL};

/* Rates that differ in these are not alike, so a name has them even if it needs no more words. */
static const char *const telling_fields[] = {"content", "acceptance", "acceptance_forced", NULL};

/* What an engine derives from the model or the track is no part of a set-up. */
static const char not_of_setup[] =
    "model quant test n_tokens track label model_sha256 model_file protocol_hash prompts_hash "
    "context full_offload n_batch n_ubatch n_gpu_layers content";

/* Of the Fields with these names, but for those in the list of words. */
static GPtrArray *find_fields(const char *const *names, const char *but)
{
    g_auto(GStrv) left_out = g_strsplit(but, " ", -1);
    GPtrArray *fields = g_ptr_array_new();
    for (; *names; names++)
        if (!g_strv_contains((const char *const *)left_out, *names))
            g_ptr_array_add(fields, (void *)fields_find(record_fields, *names));
    return fields;
}

static GString *key_of(const Record *run, const GPtrArray *fields)
{
    GString *key = g_string_new(NULL);
    for (guint i = 0; i < fields->len; i++) {
        char number[NUMBER_TEXT_SIZE];
        const char *value = field_format(fields->pdata[i], run, number);
        g_string_append_c(g_string_append(key, value ? value : ""), '\n');
    }
    return key;
}

char *results_label_without(Axis axis, const Record *run)
{
    g_autofree char *rest = side_rest_of_sweep(axis, run);
    return g_strjoin(" ", run->label ? side_entry_label(run) : "", rest, NULL);
}

static guint number_setup(GHashTable *setups, const Record *run, const GPtrArray *fields)
{
    g_autofree char *label = results_label_without(BY(content), run);
    g_autoptr(GString) key = g_string_append(key_of(run, fields), label);
    if (!g_hash_table_contains(setups, key->str))
        g_hash_table_insert(setups, g_strdup(key->str),
                            GUINT_TO_POINTER(g_hash_table_size(setups)));
    return GPOINTER_TO_UINT(g_hash_table_lookup(setups, key->str));
}

static bool is_any(G_GNUC_UNUSED const Record *run)
{
    return true;
}

static GPtrArray *find_lost(const Records *records)
{
    g_autoptr(GPtrArray) plans =
        group_records(records, (const char *[]){GROUP_PLANNED_FIELDS, NULL}, is_any);
    GPtrArray *lost = g_ptr_array_new();
    for (guint i = 0; i < plans->len; i++) {
        const GPtrArray *runs = plans->pdata[i];
        const Record *last = NULL;
        bool has_rate = false;
        for (guint k = 0; k < runs->len; k++) {
            const Record *run = runs->pdata[k];
            has_rate |= record_is_measured(run) && record_rate(run) > 0;
            last = run->warmup == FLAG_YES ? last : run;
        }
        if (last && !has_rate)
            g_ptr_array_add(lost, (void *)last);
    }
    return lost;
}

Results results_new(const Records *records)
{
    Results results = {g_array_new(FALSE, FALSE, sizeof(Result)), find_lost(records), 0,
                       group_records(records, group_cell_fields, record_is_measured)};
    g_autoptr(GPtrArray) fields = find_fields(group_cell_fields, not_of_setup);
    g_autoptr(GHashTable) setups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < results.cells->len; i++) {
        const GPtrArray *runs = results.cells->pdata[i];
        if (!(group_median(runs, NULL).median > 0))
            continue;
        Result result = {runs->pdata[0], runs, number_setup(setups, runs->pdata[0], fields)};
        g_array_append_val(results.all, result);
        results.disturbed += group_was_disturbed(runs);
    }
    return results;
}

void results_clear(Results *results)
{
    g_array_unref(results->all);
    g_ptr_array_unref(results->lost);
    g_ptr_array_unref(results->cells);
}

const Result *results_find(const Results *results, const Record *run)
{
    for (guint i = 0; i < results->all->len; i++) {
        const Result *result = &g_array_index(results->all, Result, i);
        if (g_ptr_array_find((GPtrArray *)result->runs, run, NULL))
            return result;
    }
    return NULL;
}

GPtrArray *results_series(const Results *results, bool (*takes)(const Record *run),
                          const char *varying)
{
    g_autoptr(GPtrArray) fields = find_fields(group_cell_fields, varying);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < results->all->len; i++) {
        Result *result = &g_array_index(results->all, Result, i);
        if (takes && !takes(result->run))
            continue;
        g_autoptr(GString) key = key_of(result->run, fields);
        GPtrArray *series = g_hash_table_lookup(by_key, key->str);
        if (!series) {
            g_ptr_array_add(all, series = g_ptr_array_new());
            g_hash_table_insert(by_key, g_strdup(key->str), series);
        }
        g_ptr_array_add(series, result);
    }
    return all;
}

static void append_word(GString *text, const char *separator, const char *word)
{
    g_string_append(g_string_append(text, text->len ? separator : ""), word);
}

/* A setting goes by its key in a campaign. */
static const char *setting_key(const Field *field)
{
    const Field *column = fields_find(setting_columns, field->name);
    return column ? setting_keys[column - setting_columns].name : NULL;
}

/* NULL if the value says nothing of this run. The text lasts as long as the language or buffer. */
static const char *word_of(Language *language, const Field *field, const Record *run,
                           GString *buffer)
{
    char number[NUMBER_TEXT_SIZE];
    const char *value = field_format(field, run, number), *key = setting_key(field);
    if (!value)
        return NULL;
    bool is_forced = run->acceptance_forced == FLAG_YES;
    if (g_str_equal(field->name, "model") && run->synthetic == FLAG_YES)
        return SAY_WITH(language, "campaign.synthetic", value);
    if (g_str_equal(field->name, "protocol"))
        return SAY_WITH(language, "campaign.protocol", value);
    if (g_str_equal(field->name, "n_tokens"))
        return side_is_turn(run) ? SAY_WITH(language, "campaign.new_tokens", value) : NULL;
    if (g_str_equal(field->name, "acceptance_forced"))
        return is_forced && !known(run->settings.acceptance) ? SAY(language, "campaign.forced")
                                                             : NULL;
    if (g_str_equal(field->name, "acceptance") && is_forced)
        return SAY_WITH(language, "campaign.forced_to",
                        language_figure(language, run->settings.acceptance));
    if (!key && field->type == FIELD_TEXT)
        return value;
    g_string_printf(buffer, "%s=%s", key ? key : field->name, value);
    return buffer->str;
}

static void append_value(GString *text, Language *language, const Field *field, const Record *run)
{
    g_autoptr(GString) buffer = g_string_new(NULL);
    const char *word = word_of(language, field, run, buffer);
    if (g_str_equal(field->name, "label") && run->sweep && strstr(text->str, run->sweep))
        word = side_entry_label(run);
    if (word)
        append_word(text, ", ", word);
}

static guint count_distinct(const GPtrArray *texts)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < texts->len; i++)
        g_hash_table_add(seen, texts->pdata[i]);
    return g_hash_table_size(seen);
}

static bool is_shared(const Field *field, const GPtrArray *runs)
{
    for (guint i = 1; i < runs->len; i++)
        if (field_compare(field, runs->pdata[0], runs->pdata[i]))
            return false;
    return true;
}

Labels labels_new(Language *language, const GPtrArray *runs, const char *ignored)
{
    g_autoptr(GPtrArray) fields = find_fields(naming_fields, ignored);
    /* An engine cuts the batch to the context, so it varies with what was really chosen. */
    void *batch = (void *)fields_find(record_fields, "n_batch");
    guint last = 0;
    if (g_ptr_array_remove(fields, batch) &&
        g_ptr_array_find(fields, fields_find(record_fields, "engine_args"), &last))
        g_ptr_array_insert(fields, (int)last, batch);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < runs->len; i++)
        g_ptr_array_add(names, g_strdup(""));
    GString *shared = g_string_new(NULL);
    bool is_last_resort = false;
    for (guint i = 0; i < fields->len; i++) {
        const Field *field = fields->pdata[i];
        g_autoptr(GPtrArray) longer = g_ptr_array_new_with_free_func(g_free);
        for (guint j = 0; j < runs->len; j++) {
            GString *name = g_string_new(names->pdata[j]);
            append_value(name, language, field, runs->pdata[j]);
            g_ptr_array_add(longer, g_string_free(name, FALSE));
        }
        if (count_distinct(longer) > count_distinct(names) ||
            (g_strv_contains(telling_fields, field->name) && !is_shared(field, runs))) {
            g_ptr_array_unref(names);
            names = g_steal_pointer(&longer);
        } else if (!is_last_resort && is_shared(field, runs)) {
            append_value(shared, language, field, runs->pdata[0]);
        }
        is_last_resort |= g_str_equal(field->name, "protocol");
    }
    return (Labels){names, g_string_free(shared, FALSE)};
}

void labels_clear(Labels *labels)
{
    g_ptr_array_unref(labels->names);
    g_free(labels->shared);
}

char *results_settings(const Settings *settings, const char *arguments)
{
    GString *text = g_string_new(NULL);
    for (const Field *field = setting_keys; field->name; field++) {
        char number[NUMBER_TEXT_SIZE];
        const char *value = field_format(field, settings, number);
        g_autofree char *word = value ? g_strconcat(field->name, "=", value, NULL) : NULL;
        if (word)
            append_word(text, " ", word);
    }
    if (arguments)
        append_word(text, " ", arguments);
    return g_string_free(text, !text->len);
}
