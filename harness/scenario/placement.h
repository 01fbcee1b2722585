/* Which part of a model and its cache lies on which device. Memory is its sum, and each term of the
 * time belongs to one of its devices. */
#pragma once

#include "harness/scenario/holding.h"
#include "harness/scenario/memory.h"

typedef struct {
    Device device;
    const char *backend;
    double share; /* of the layers, each with its part of the cache */
} DeviceShare;

/* What lies in system RAM beside a GPU, each as a share of its kind. */
typedef struct {
    double layers, experts, cache, output;
} InRam;

static inline bool in_ram_any(const InRam *in_ram)
{
    return in_ram->layers + in_ram->experts + in_ram->output > 0;
}

enum { PLACEMENT_MAX_SHARES = 2 };

typedef struct {
    Need need;
    double device_bytes; /* what of the need falls on the device */
    double usable_bytes, ram_usable_bytes;
    double ram_share; /* of the weights; 0 unless some layers or experts lie in RAM */
    bool fits;        /* also where the device's memory is unknown */
    DeviceShare shares[PLACEMENT_MAX_SHARES]; /* the device's, then the host's if it has one */
    int n_shares;
    InRam in_ram;
    bool is_allocated; /* the need is the sum of this: */
    Allocation allocation;
    Holdings holdings;
    Guess deciding_guess;              /* whether it fits turns on this */
    double split[ALLOCATION_MAX_GPUS]; /* as -ts takes it, if there are several allocated cards */
} Placement;

/* Of a run that took place: it fitted, whatever memory the catalogue gives its device. */
Placement placement_of_measured(const Scenario *scenario, const MemoryRules *rules,
                                Formula formula);
Placement placement_of(const Scenario *scenario, const MemoryRules *rules, Formula formula);
