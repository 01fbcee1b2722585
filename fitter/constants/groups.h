/* The structural formula's groups, as they are kept and stored. */
#pragma once

#include "fitter/formula/coefficient_fields.h"
#include "harness/catalogue/device.h"

/* The names of held_out in the file. */
extern const char *const score_keys[LEFT_OUT_KINDS];

/* Knows nothing, and has no effects. */
Group group_new(const char *test, const char *backend);

/* An array of Group that owns their effects, components and cases. */
GArray *groups_new(void);
/* Copies the group with its texts and effects into its sorted place, over any that stood there.
 * Returns the copy, which lasts until the next change. */
Group *groups_put(GArray *groups, const Group *group, GStringChunk *strings);

cJSON *groups_to_json(const GArray *groups, bool with_history);
bool groups_from_json(GArray *groups, const cJSON *array, GStringChunk *strings, GError **error);
