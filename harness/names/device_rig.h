/* The one way from what a user calls their hardware to devices. */
#pragma once

#include "harness/names/device_match.h"
#include "harness/names/remark.h"

/* Its texts and its cards last as long as the catalogue. */
typedef struct {
    const char *id;       /* the device's; of unlike cards, "rtx-5070-ti + rtx-3060" */
    const Device *listed; /* NULL for a processor that is known by its RAM alone */
    Device device; /* with the memory and the RAM's speed that the name gives; the first card */
    double count;  /* of all cards */
    const Device *cards; /* one for each, in the name's order; NULL if all are alike */
    Device host; /* the processor and the RAM beside cards; unknown where the name does not say */
    bool on_processor; /* "M2 Max CPU" */
    const char *note;  /* what was chosen where the name leaves it open; or NULL */
    Remarks remarks;   /* the same note by note, or why the name is refused */
} DeviceChoice;

/* Takes ids, and names such as "7950X + 2x 3090 + 3060 + 64GB DDR5-6000", "MacBook Pro M4 Max
 * 128GB" or "DDR5-6000". A word that fits no device is refused, as is a name of devices that differ
 * in speed. memory_gb, if it is known, chooses among sizes as one in the name does. */
bool device_rig_read(const DeviceList *list, const char *text, double memory_gb,
                     DeviceChoice *choice);
