/* Cuts the name of a rig into those of its devices and its RAM. */
#pragma once

#include "harness/names/device_match.h"

enum { MOST_PARTS = 20 };

typedef struct {
    const char *text;
    char gap;    /* before it, as in a NameWord; "and" reads as '+', and "with" as ',' */
    bool is_ram; /* it names no device */
} RigPart;

/* "7950X, 64GB, 2x 3090 + 3060" has three. Gives their count, or 0 if there are too many. */
size_t device_parts_split(const DeviceList *list, const char *text, RigPart parts[MOST_PARTS]);
