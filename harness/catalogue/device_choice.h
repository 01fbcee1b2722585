/* The one way from what a user calls their hardware to a device. */
#pragma once

#include "harness/catalogue/device.h"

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
} DeviceChoice;

/* Takes ids, and names such as "2x 3090 + 64GB DDR5-6000", "MacBook Pro M4 Max 128GB" or
 * "DDR5-6000". A word that fits no device is refused, as is a name of devices that differ in speed.
 * memory_gb, if it is known, chooses among sizes as one in the name does. */
bool device_choose(const DeviceCatalogue *catalogue, const char *text, double memory_gb,
                   DeviceChoice *choice, GError **error);

/* An entry by any name that says no more than the entry does. NULL if there is none, with the cause
 * in error (which may be NULL). */
const Device *device_find(const DeviceCatalogue *catalogue, const char *text, GError **error);
