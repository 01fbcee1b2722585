/* The small objects, lists and pairs of which a constants file is made. */
#pragma once

#include "harness/base/field.h"

/* exp() of a sum of such values stays finite. */
#define LARGEST_EFFECT 20

/* The first `needed` fields must be there; all of them if that is negative. */
bool item_from_json(const cJSON *json, const Field *fields, int needed, void *item, GError **error);
/* Appends the items of the array under key, which may be absent. */
bool items_from_json(GArray *items, const Field *fields, int needed, const cJSON *json,
                     const char *key, GStringChunk *strings, GError **error);
/* Copies the item with its texts. */
void items_add(GArray *items, const Field *fields, const void *item, GStringChunk *strings);

/* Unknown fields are null up to the one named last_null, and are left out after it: a field that
 * is added later must not change an older file's digest. last_null may be NULL. */
cJSON *item_to_json(const Field *fields, const void *item, const char *last_null);

/* Copies an array with its texts. Free with g_free. */
void *items_copy(const void *items, size_t count, size_t size, const Field *fields,
                 GStringChunk *strings);

/* For an object's array `name` of n_`name` items, which has that key in JSON. An empty one is left
 * out. Free what was read with g_free, also after an error. */
#define ITEMS_READ(object, name, fields, needed, json, strings, error)                             \
    ((object)->name = items_read(sizeof *(object)->name, &(object)->n_##name, fields, needed,      \
                                 json, #name, strings, error))
#define ITEMS_WRITE(json, object, name, fields)                                                    \
    items_write(json, #name, (object)->name, (object)->n_##name, sizeof *(object)->name, fields)

void *items_read(size_t size, size_t *count, const Field *fields, int needed, const cJSON *json,
                 const char *key, GStringChunk *strings, GError **error);
void items_write(cJSON *json, const char *key, const void *items, size_t count, size_t size,
                 const Field *fields);
