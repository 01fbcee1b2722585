/* The catalogues that rows are completed from, with a memory of the names that were looked up. */
#pragma once

#include "harness/catalogue/device_choice.h"
#include "harness/catalogue/models.h"

typedef struct {
    DeviceCatalogue *devices;
    ModelCatalogue *models;
    GHashTable *by_name, *rigs; /* what has been found so far */
} Catalogues;

/* The built-in ones, with the files of --devices and --models (which may be NULL). */
bool catalogues_load(Catalogues *catalogues, const GPtrArray *devices, const GPtrArray *models,
                     GError **error);
void catalogues_clear(Catalogues *catalogues);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Catalogues, catalogues_clear)

/* As device_find, and quick for a name that comes again. */
const Device *catalogues_device(const Catalogues *catalogues, const char *name);
/* As device_choose, likewise. NULL if it refuses the name. The result lasts until the next call. */
const DeviceChoice *catalogues_rig(const Catalogues *catalogues, const char *name);
