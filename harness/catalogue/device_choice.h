/* The catalogue's devices by what a user calls them. */
#pragma once

#include "harness/catalogue/device.h"
#include "harness/names/device_rig.h"

/* As device_rig_read, with the cause in error (which may be NULL). */
bool device_choose(const DeviceCatalogue *catalogue, const char *text, double memory_gb,
                   DeviceChoice *choice, GError **error);

/* An entry by any name that says no more than the entry does. NULL if there is none, with the cause
 * in error (which may be NULL). */
const Device *device_find(const DeviceCatalogue *catalogue, const char *text, GError **error);
