/* Matches the GPUs that an engine names to the machine's and to the catalogue's. */
#pragma once

#include "harness/host/machine.h"

/* What an engine says of a GPU. All but backend may be unknown. */
typedef struct {
    const char *backend;
    const char *name, *pci;
    const char *architecture; /* "gfx1151" */
    double memory_bytes;
    unsigned twins_before; /* the engine's GPUs of the same name that it lists first */
} GpuReport;

/* NULL if the system lists no such GPU. */
const Gpu *gpus_match(const Machine *machine, const GpuReport *report);

/* The GPUs that a backend would use, the strongest first: the cards, or else the integrated ones.
 * A NULL backend stands for any. An array of Gpu pointers. */
GPtrArray *gpus_usable(Machine *machine, const DeviceCatalogue *catalogue, const char *backend);

/* gpu or report may be NULL. One that is not in the catalogue gets an id of its own, the same on
 * every backend, and an unknown bandwidth. Strings borrow from the arguments. */
Device gpus_device(Machine *machine, const DeviceCatalogue *catalogue, const Gpu *gpu,
                   const GpuReport *report);

/* For ordering GPUs: a card comes before an integrated one, as llama.cpp has it. */
double gpus_strength(const Device *device);
bool gpus_is_card(const Device *device);

/* The cards that a backend would use, the strongest first, if they are of several kinds. Else NULL,
 * and count stays. */
const Device *gpus_unlike_cards(Machine *machine, const DeviceCatalogue *catalogue,
                                const char *backend, double *count);

/* The strongest device that a backend can use, and its usual backend if that is NULL. An integrated
 * GPU that no catalogue lists is taken to be weaker than its processor. */
Device gpus_strongest(Machine *machine, const DeviceCatalogue *catalogue, const char **backend);
