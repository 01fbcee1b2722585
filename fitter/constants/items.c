#include "fitter/constants/items.h"

bool item_from_json(const cJSON *json, const Field *fields, int needed, void *item, GError **error)
{
    fields_init(fields, item);
    if (!fields_from_json(fields, item, json, error))
        return false;
    for (const Field *field = fields; field->name && needed--; field++)
        if (!field_is_known(field, item))
            return fail(error, ERROR_INPUT, "\"%s\" is missing", field->name);
    return true;
}

void items_add(GArray *items, const Field *fields, const void *item, GStringChunk *strings)
{
    g_array_append_vals(items, item, 1);
    fields_keep(fields, items->data + (size_t)(items->len - 1) * g_array_get_element_size(items),
                strings);
}

bool items_from_json(GArray *items, const Field *fields, int needed, const cJSON *json,
                     const char *key, GStringChunk *strings, GError **error)
{
    const cJSON *array = json_get(json, key);
    if (array && !cJSON_IsArray(array))
        return fail(error, ERROR_INPUT, "%s: expected a JSON array", key);
    g_autofree void *item = g_malloc0(g_array_get_element_size(items));
    int index = 0;
    for (const cJSON *child = array ? array->child : NULL; child; child = child->next, index++) {
        if (!item_from_json(child, fields, needed, item, error))
            return fail_at(error, "%s[%d]: ", key, index);
        items_add(items, fields, item, strings);
    }
    return true;
}

cJSON *item_to_json(const Field *fields, const void *item, const char *last_null)
{
    cJSON *json = cJSON_CreateObject();
    for (const Field *field = fields; field->name; field++) {
        if (last_null || field_is_known(field, item))
            fields_to_json((const Field[]){*field, {0}}, item, json);
        if (last_null && g_str_equal(field->name, last_null))
            last_null = NULL;
    }
    return json;
}

void *items_copy(const void *items, size_t count, size_t size, const Field *fields,
                 GStringChunk *strings)
{
    char *copy = g_memdup2(items, count * size);
    for (size_t i = 0; i < count; i++)
        fields_keep(fields, copy + i * size, strings);
    return copy;
}

void *items_read(size_t size, size_t *count, const Field *fields, int needed, const cJSON *json,
                 const char *key, GStringChunk *strings, GError **error)
{
    GArray *items = g_array_new(TRUE, FALSE, (guint)size); /* so that an empty one is not NULL */
    bool is_read = items_from_json(items, fields, needed, json, key, strings, error);
    *count = is_read ? items->len : 0;
    return g_array_free(items, !is_read);
}

void items_write(cJSON *json, const char *key, const void *items, size_t count, size_t size,
                 const Field *fields)
{
    cJSON *array = count ? cJSON_AddArrayToObject(json, key) : NULL;
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(array, item_to_json(fields, (const char *)items + i * size, NULL));
}
