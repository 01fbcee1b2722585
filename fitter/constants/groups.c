#include "fitter/constants/groups.h"

#include "fitter/constants/items.h"
#include "fitter/constants/packing.h"

#include <stdlib.h>
#include <string.h>

const char *const score_keys[LEFT_OUT_KINDS] = {"new_models", "new_devices"};

Group group_new(const char *test, const char *backend)
{
    Group group = {0};
    fields_init(group_fields, &group);
    fields_init(device_fields, &group.device);
    for (int kind = 0; kind < LEFT_OUT_KINDS; kind++)
        fields_init(score_fields, &group.held_out[kind]);
    group.test = test;
    group.backend = backend;
    return group;
}

static void clear_group(void *data)
{
    Group *group = data;
    g_free(group->effects);
    g_free(group->components);
    g_free(group->cases);
}

/* With their settled rows behind them. */
static NamedEffect *copy_effects(const Group *group, GStringChunk *strings)
{
    size_t count = group->n_effects;
    size_t row_bytes = group->n_settled * sizeof(float);
    NamedEffect *copy = g_malloc(count * (sizeof *copy + row_bytes));
    for (size_t i = 0; i < count; i++) {
        copy[i] = group->effects[i];
        copy[i].name = g_string_chunk_insert_const(strings, copy[i].name);
        if (row_bytes)
            copy[i].effect.settled =
                memcpy((char *)(copy + count) + i * row_bytes, copy[i].effect.settled, row_bytes);
    }
    if (count)
        qsort(copy, count, sizeof *copy, effect_compare);
    return copy;
}

GArray *groups_new(void)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(Group));
    g_array_set_clear_func(groups, clear_group);
    return groups;
}

Group *groups_put(GArray *groups, const Group *group, GStringChunk *strings)
{
    Group copy = *group;
    copy.precision = NULL; /* long and unique, so not worth looking up */
    fields_keep(group_fields, &copy, strings);
    copy.precision = group->precision ? g_string_chunk_insert(strings, group->precision) : NULL;
    fields_keep(device_fields, &copy.device, strings);
    copy.effects = copy_effects(group, strings);
    copy.components = items_copy(group->components, group->n_components, sizeof(FittedComponent),
                                 fitted_component_fields, strings);
    copy.cases = items_copy(group->cases, group->n_cases, sizeof(Score), score_fields, strings);

    /* Groups mostly come in order, so the search starts at the end. */
    guint place = groups->len;
    int order = -1;
    while (place &&
           (order = group_compare_place(&g_array_index(groups, Group, place - 1), &copy)) > 0)
        place--;
    if (!order)
        g_array_remove_index(groups, --place);
    g_array_insert_val(groups, place, copy);
    return &g_array_index(groups, Group, place);
}

static void add_effects(cJSON *json, const Group *group)
{
    cJSON *effects = group->n_effects ? cJSON_AddObjectToObject(json, "effects") : NULL;
    g_autoptr(GArray) settled = g_array_new(FALSE, FALSE, sizeof(float));
    for (size_t i = 0; i < group->n_effects; i++) {
        const Effect *effect = &group->effects[i].effect;
        const double figures[] = {effect->value, effect->sd, effect->free_sd};
        /* As raw text, which keeps an effect to one line and is quicker to print. */
        g_autoptr(GString) text = g_string_new("[");
        for (int j = 0; j < (effect->free_sd == effect->sd ? 2 : 3); j++)
            g_string_append(j ? g_string_append_c(text, ',') : text,
                            number_format(figures[j], (char[NUMBER_TEXT_SIZE]){0}));
        cJSON_AddRawToObject(effects, group->effects[i].name, g_string_append_c(text, ']')->str);
        if (group->n_settled)
            g_array_append_vals(settled, effect->settled, (guint)group->n_settled);
    }
    g_autofree char *packed = settled->len ? packing_text(settled, SETTLED_STEP) : NULL;
    if (packed)
        json_add_text(json, "settled", packed);
}

cJSON *groups_to_json(const GArray *groups, bool with_history)
{
    cJSON *array = cJSON_CreateArray();
    for (guint i = 0; i < groups->len; i++) {
        Group group = g_array_index(groups, Group, i);
        if (!with_history) {
            group.carried_over = FLAG_UNKNOWN;
            /* These follow from what the effects do, and each zlib packs them in its own way. */
            group.precision = NULL;
            group.n_settled = 0;
        }
        cJSON *item = item_to_json(group_fields, &group, NULL);
        if (group.device.id)
            cJSON_AddItemToObject(item, "device", item_to_json(device_fields, &group.device, NULL));
        for (int kind = 0; kind < LEFT_OUT_KINDS; kind++)
            if (known(fmax(fmax(group.held_out[kind].points, group.held_out[kind].span),
                           group.held_out[kind].below_sds)))
                cJSON_AddItemToObject(item, score_keys[kind],
                                      item_to_json(score_fields, &group.held_out[kind], NULL));
        ITEMS_WRITE(item, &group, components, fitted_component_fields);
        ITEMS_WRITE(item, &group, cases, score_fields);
        add_effects(item, &group);
        cJSON_AddItemToArray(array, item);
    }
    return array;
}

static bool read_effects(Group *group, const cJSON *json, GError **error)
{
    if (json && !cJSON_IsObject(json))
        return fail(error, ERROR_INPUT, "effects: expected a JSON object");
    group->effects = g_new(NamedEffect, cJSON_GetArraySize(json) + 1);
    for (const cJSON *item = json ? json->child : NULL; item; item = item->next) {
        const cJSON *free_sd = cJSON_GetArrayItem(item, cJSON_GetArraySize(item) > 2 ? 2 : 1);
        Effect effect = {cJSON_GetNumberValue(cJSON_GetArrayItem(item, 0)),
                         cJSON_GetNumberValue(cJSON_GetArrayItem(item, 1)),
                         cJSON_GetNumberValue(free_sd), NULL};
        if (!(fabs(effect.value) <= LARGEST_EFFECT && effect.sd >= 0 && effect.free_sd >= 0 &&
              fmax(effect.sd, effect.free_sd) <= LARGEST_EFFECT))
            return fail(error, ERROR_INPUT, "\"%.100s\": expected two numbers, each within %d",
                        item->string, LARGEST_EFFECT);
        group->effects[group->n_effects++] = (NamedEffect){item->string, effect};
    }
    return true;
}

/* The rows are in the order of the effects' names, which an editor may have changed. */
static bool take_settled(Group *group, const GArray *values, GError **error)
{
    if (!values || !group->n_effects || values->len % group->n_effects)
        return fail(error, ERROR_INPUT, "\"settled\" is damaged, or does not match the effects");
    group->n_settled = values->len / group->n_effects;
    qsort(group->effects, group->n_effects, sizeof *group->effects, effect_compare);
    for (size_t i = 0; i < group->n_effects; i++)
        group->effects[i].effect.settled = (const float *)values->data + i * group->n_settled;
    return true;
}

static bool read_member(const cJSON *json, const char *key, const Field *fields, void *object,
                        GError **error)
{
    const cJSON *member = json_get(json, key);
    return !member || fields_from_json(fields, object, member, error) ||
           fail_at(error, "%s: ", key);
}

static bool read_group(GArray *groups, const cJSON *json, GStringChunk *strings, GError **error)
{
    Group group = group_new(NULL, NULL);
    if (!fields_from_json(group_fields, &group, json, error) ||
        !read_member(json, "device", device_fields, &group.device, error))
        return false;
    for (int kind = 0; kind < LEFT_OUT_KINDS; kind++)
        if (!read_member(json, score_keys[kind], score_fields, &group.held_out[kind], error))
            return false;
    if (!group.test || !(group.device.id ? group.backend : group.pool))
        return fail(error, ERROR_INPUT, "needs a test, and a device's backend or a pool");
    const char *name = group.device.id ? group.device.id : group.backend;
    const char *packed = json_text(json, "settled");
    if (!packed && json_get(json, "settled"))
        return fail(error, ERROR_INPUT, "\"settled\" must be a text");
    bool is_read = read_effects(&group, json_get(json, "effects"), error);
    g_autoptr(GArray) settled =
        packed ? packing_values(packed, SETTLED_STEP, group.n_effects * SETTLED_MAX) : NULL;
    is_read = is_read && (!packed || take_settled(&group, settled, error)) &&
              ITEMS_READ(&group, components, fitted_component_fields, -1, json, strings, error) &&
              ITEMS_READ(&group, cases, score_fields, 1, json, strings, error);
    guint before = groups->len;
    if (is_read && groups_put(groups, &group, strings) && groups->len == before)
        is_read = fail(error, ERROR_INPUT, "%.100s is given twice", name ? name : group.pool);
    clear_group(&group);
    return is_read;
}

bool groups_from_json(GArray *groups, const cJSON *array, GStringChunk *strings, GError **error)
{
    if (!array || !cJSON_IsArray(array))
        return fail(error, ERROR_INPUT, "\"groups\" is missing");
    for (const cJSON *item = array->child; item; item = item->next)
        if (!read_group(groups, item, strings, error))
            return fail_at(error, "groups[%u]: ", groups->len);
    return true;
}
