#include "fitter/constants/file.h"

#include "fitter/constants/items.h"
#include "harness/base/file.h"

#include <string.h>

/* The rules that every file has. Later ones are unknown in an older file. */
enum { RELEASED_MEMORY_RULES = 9, RELEASED_VERDICT_RULES = 3 };

static void add_items(cJSON *json, const char *key, const Field *fields, GArray *items)
{
    cJSON *array = cJSON_AddArrayToObject(json, key);
    for (size_t i = 0; i < items->len; i++) {
        cJSON *item = cJSON_CreateObject();
        fields_to_json(fields, items->data + i * g_array_get_element_size(items), item);
        cJSON_AddItemToArray(array, item);
    }
}

static void remove_keys(cJSON *json, const char *const *keys)
{
    for (; *keys; keys++)
        cJSON_DeleteItemFromObjectCaseSensitive(json, *keys);
}

static void add_rows(cJSON *json, GArray *rows, bool with_history)
{
    static const char *const history[] = {"fitted_in", "carried_over", NULL};
    static const char *const not_for_backends[] = {
        "backend",   "class",         "device", "device_name", "device_kind",
        "memory_gb", "bandwidth_gbs", "build",  "hobbled",     NULL};
    cJSON *backends = cJSON_AddObjectToObject(json, "classic");
    cJSON *devices = cJSON_AddArrayToObject(json, "classic_devices");
    cJSON *backend = NULL;
    for (guint i = 0; i < rows->len; i++) {
        const ClassicRow *row = &g_array_index(rows, ClassicRow, i);
        cJSON *item = item_to_json(classic_row_fields, row, "carried_over");
        if (!with_history)
            remove_keys(item, history);
        if (row->device) {
            cJSON_AddItemToArray(devices, item);
            continue;
        }
        remove_keys(item, not_for_backends);
        if (!backend || g_ascii_strcasecmp(backend->string, row->backend) != 0)
            backend = cJSON_AddObjectToObject(backends, row->backend);
        cJSON_AddItemToObject(backend, row->model_class, item);
    }
}

static void add_structural(cJSON *json, const Constants *constants, bool with_history)
{
    const GArray *forms = constants->forms;
    json_add_number(json, "form", g_array_index(forms, Form, forms->len - 1).number);
    cJSON *array = constants->implies_form ? NULL : cJSON_AddArrayToObject(json, "forms");
    for (guint i = 0; array && i < forms->len; i++)
        cJSON_AddItemToArray(array, form_to_json(&g_array_index(forms, Form, i)));
    cJSON_AddItemToObject(json, "groups", groups_to_json(constants->groups, with_history));
}

static void add_values(cJSON *json, const Constants *constants, bool with_history)
{
    add_rows(json, constants->rows, with_history);
    cJSON_AddItemToObject(json, "memory",
                          item_to_json(memory_rule_fields, &constants->memory, NULL));
    cJSON_AddItemToObject(json, "verdict",
                          item_to_json(verdict_rule_fields, &constants->verdict, NULL));
    add_items(json, "use_cases", use_case_fields, constants->use_cases);
    if (constants->groups->len)
        add_structural(cJSON_AddObjectToObject(json, "structural"), constants, with_history);
}

cJSON *constants_to_json(const Constants *constants)
{
    cJSON *json = cJSON_CreateObject();
    json_add_number(json, "schema", CONSTANTS_SCHEMA);
    fields_to_json(constants_fields, constants, json);
    add_values(json, constants, true);
    add_items(json, "sources", source_fields, constants->sources);
    add_items(json, "plot", plot_fields, constants->plot);
    if (constants->held_out->len)
        add_items(json, "held_out", held_out_fields, constants->held_out);
    if (constants->held_rows->len)
        add_items(json, "held_rows", held_rows_fields, constants->held_rows);
    return json;
}

static void drop_unused(Constants *constants)
{
    GArray *groups = constants->groups;
    g_autoptr(GHashTable) pools = g_hash_table_new(g_str_hash, g_str_equal);
    /* A test's pools sort before all that use them. */
    for (guint i = groups->len; i-- > 0;) {
        const Group *group = &g_array_index(groups, Group, i);
        if (group->backend && group->pool)
            g_hash_table_add(pools, (char *)group->pool);
        else if (!group->backend && !g_hash_table_contains(pools, group->pool))
            g_array_remove_index(groups, i);
    }
    for (guint i = constants->forms->len; i-- > 0;) {
        bool is_used = false;
        for (guint j = 0; j < groups->len; j++)
            is_used |= known_or(g_array_index(groups, Group, j).form, 1) ==
                       g_array_index(constants->forms, Form, i).number;
        if (!is_used)
            g_array_remove_index(constants->forms, i);
    }
}

static void set_digest(Constants *constants)
{
    g_autoptr(cJSON) json = cJSON_CreateObject();
    add_values(json, constants, false);
    g_autofree char *text = json_print(json, false);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    constants->digest = g_string_chunk_insert(constants->strings, digest);
}

void constants_seal(Constants *constants)
{
    g_array_sort(constants->rows, classic_row_compare);
    drop_unused(constants);
    set_digest(constants);
    constants->stated_digest = constants->digest;
}

static bool read_items(Constants *constants, const cJSON *json, const char *key,
                       const Field *fields, int needed, GArray *items, GError **error)
{
    return items_from_json(items, fields, needed, json, key, constants->strings, error);
}

static bool read_backend_rows(Constants *constants, const cJSON *backend, GError **error)
{
    if (!cJSON_IsObject(backend))
        return fail(error, ERROR_INPUT, "classic.%s: expected a JSON object", backend->string);
    for (const cJSON *item = backend->child; item; item = item->next) {
        ClassicRow row;
        if (!item_from_json(item, classic_row_fields, 0, &row, error) ||
            !field_parse(fields_find(classic_row_fields, "class"), &row, item->string, MARK_TYPED,
                         NULL, error))
            return fail_at(error, "classic.%s.%s: ", backend->string, item->string);
        if (!row.model_class)
            return fail(error, ERROR_INPUT, "classic.%s: a class has no name", backend->string);
        row.backend = backend->string;
        row.device = NULL;
        row.bandwidth_gbs = NAN;
        row.hobbled = FLAG_UNKNOWN;
        constants_add_row(constants, &row);
    }
    return true;
}

static const char *row_fault(const ClassicRow *row, const ClassicRow *before)
{
    if (!known(row->factor + row->floor_ms + row->span))
        return "needs factor, floor_ms and span";
    if (row->factor + row->floor_ms == 0)
        return "has neither a factor nor a floor above 0";
    if (row->device && !(row->bandwidth_gbs > 0))
        return "needs bandwidth_gbs";
    return before && !classic_row_compare(before, row) ? "is given twice" : NULL;
}

static bool read_rows(Constants *constants, const cJSON *json, GError **error)
{
    const cJSON *backends = json_get(json, "classic");
    if (!backends || !cJSON_IsObject(backends))
        return fail(error, ERROR_INPUT, "\"classic\" is missing");
    for (const cJSON *backend = backends->child; backend; backend = backend->next)
        if (!read_backend_rows(constants, backend, error))
            return false;
    if (!read_items(constants, json, "classic_devices", classic_row_fields, 3, constants->rows,
                    error))
        return false;
    g_array_sort(constants->rows, classic_row_compare);
    for (guint i = 0; i < constants->rows->len; i++) {
        const ClassicRow *row = &g_array_index(constants->rows, ClassicRow, i);
        const char *fault = row_fault(row, i ? row - 1 : NULL);
        if (fault)
            return fail(error, ERROR_INPUT, "%s.%s.%s %s", row->device ? row->device : "classic",
                        row->backend, row->model_class, fault);
    }
    return true;
}

static bool read_structural(Constants *constants, const cJSON *json, GError **error)
{
    const cJSON *forms = json_get(json, "forms");
    double newest = json_number(json, "form");
    constants->implies_form = !forms;
    if (forms ? !(newest <= forms_newest()) : newest != 1)
        return fail(error, ERROR_INPUT, "form %g is not one that this tokcal reads, 1 to %d",
                    newest, forms_newest());
    if (!forms)
        forms_add_builtin(constants->forms, 1, constants->strings);
    for (const cJSON *form = forms ? forms->child : NULL; form; form = form->next)
        if (!forms_add_json(constants->forms, form, constants->strings, error))
            return fail_at(error, "forms[%u]: ", constants->forms->len);
    if (!groups_from_json(constants->groups, json_get(json, "groups"), constants->strings, error))
        return false;
    Coefficients all = constants_coefficients(constants);
    for (const Group *group = all.groups; all.n_groups && group < all.groups + all.n_groups;
         group++) {
        if (group->pool && !coefficients_pool(&all, group->test, group->pool))
            return fail(error, ERROR_INPUT, "the pool %.100s is missing", group->pool);
        if (!coefficients_form(&all, group))
            return fail(error, ERROR_INPUT, "the form %g is missing", known_or(group->form, 1));
    }
    return true;
}

static bool read_sources(Constants *constants, const cJSON *json, GError **error)
{
    g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(Source));
    if (!read_items(constants, json, "sources", source_fields, 1, sources, error))
        return false;
    for (guint i = 0; i < sources->len; i++)
        constants_add_source(constants, &g_array_index(sources, Source, i));
    return true;
}

bool constants_read_rules(Constants *constants, const cJSON *json, GError **error)
{
    if (!item_from_json(json_get(json, "memory"), memory_rule_fields, RELEASED_MEMORY_RULES,
                        &constants->memory, error))
        return fail_at(error, "memory: ");
    return item_from_json(json_get(json, "verdict"), verdict_rule_fields, RELEASED_VERDICT_RULES,
                          &constants->verdict, error) ||
           fail_at(error, "verdict: ");
}

static bool read_constants(Constants *constants, const cJSON *json, GError **error)
{
    if (json_number(json, "schema") > CONSTANTS_SCHEMA)
        return fail(error, ERROR_INPUT, "schema %g is from a newer tokcal; this one reads up to %d",
                    json_number(json, "schema"), CONSTANTS_SCHEMA);
    if (!item_from_json(json, constants_fields, 1, constants, error))
        return fail_at(error, "not a constants file: ");
    fields_keep(constants_fields, constants, constants->strings);
    constants->stated_digest = constants->digest;
    if (!version_is_valid(constants->version))
        return fail(error, ERROR_INPUT, "version: \"%.64s\" is not of the form 2026-09-30.1",
                    constants->version);
    if (!constants_read_rules(constants, json, error) || !read_rows(constants, json, error) ||
        !read_items(constants, json, "use_cases", use_case_fields, -1, constants->use_cases,
                    error) ||
        !read_sources(constants, json, error) ||
        !read_items(constants, json, "held_rows", held_rows_fields, -1, constants->held_rows,
                    error) ||
        !read_items(constants, json, "plot", plot_fields, -1, constants->plot, error) ||
        !read_items(constants, json, "held_out", held_out_fields, -1, constants->held_out, error))
        return false;
    const cJSON *structural = json_get(json, "structural");
    if (structural && !read_structural(constants, structural, error))
        return fail_at(error, "structural: ");
    return constants->use_cases->len || fail(error, ERROR_INPUT, "\"use_cases\" is missing");
}

Constants *constants_from_builtin(const cJSON *json, const char *name, GError **error)
{
    g_autoptr(Constants) constants = constants_new_like(NULL);
    if (!read_constants(constants, json, error)) {
        g_prefix_error(error, "%s: ", name);
        return NULL;
    }
    return g_steal_pointer(&constants);
}

Constants *constants_from_json(const cJSON *json, const char *name, GError **error)
{
    Constants *constants = constants_from_builtin(json, name, error);
    if (!constants)
        return NULL;
    set_digest(constants);
    constants->edited = g_strcmp0(constants->stated_digest, constants->digest) != 0;
    return constants;
}

Constants *constants_copy(const Constants *constants)
{
    /* Printed first, as numbers are kept as text for printing. */
    g_autoptr(cJSON) json = constants_to_json(constants);
    g_autofree char *text = json_print(json, false);
    g_autoptr(cJSON) parsed = cJSON_Parse(text);
    return constants_from_builtin(parsed, constants->version, NULL);
}

Constants *constants_read(const char *path, GError **error)
{
    g_autoptr(cJSON) json = json_read_file(path, CONSTANTS_MAX_BYTES, error);
    Constants *constants = json ? constants_from_json(json, path, error) : NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    if (constants)
        constants->folder = g_string_chunk_insert(constants->strings, folder);
    return constants;
}

bool constants_write(const Constants *constants, const char *path, GError **error)
{
    g_autoptr(cJSON) json = constants_to_json(constants);
    g_autofree char *text = json_print(json, true);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    if (strlen(line) > CONSTANTS_MAX_BYTES)
        return fail(error, ERROR_INPUT, "%s: would be larger than the limit of %d MiB", path,
                    CONSTANTS_MAX_BYTES >> 20);
    return file_replace(path, line, strlen(line), error);
}
