/* The specs of unlike cards as one text, which a record or a cell of an evidence file can hold. */
#pragma once

#include "harness/scenario/device.h"

enum { CARDS_MOST = 16 };

/* The fields of a device that tell of the catalogue, and not of what ran. Ends with NULL. */
extern const char *const device_unkept_fields[];

/* As device_rig_id, and never freed. */
const char *cards_id(const Device *cards, size_t count);
/* The result is never freed. */
const char *cards_spell(const Device *cards, size_t count);
/* The cards of such a text, which are never freed; equal texts give one pointer. NULL if the text
 * is NULL, or is not one of two or more cards. */
const Device *cards_read(const char *text, size_t *count);
