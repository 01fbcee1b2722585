/* The machine of a question: a catalogue's device or none, with the user's figures over it. */
#pragma once

#include "fitter/formula/prediction.h"

/* Two channels of DDR4-3200. */
#define COMMON_RAM_BANDWIDTH_GBS 51.2

/* Each overrides the device's, if it is known. */
typedef struct {
    const char *kind;
    double memory_gb, bandwidth_gbs, ram_gb, ram_bandwidth_gbs, host_cores;
} RigFigures;

typedef struct {
    Device device;
    const char *backend; /* NULL takes the device's usual one */
    const char *machine; /* NULL is a typical one */
    double n_gpus;
    Device host;              /* with unknown memory, nothing is offloaded */
    bool has_other_bandwidth; /* than the device is listed with */
    const Device *cards;      /* as in a Scenario */
} Rig;

/* Lays the figures over the rig, and settles its backend and its kind. */
bool rig_settle(Rig *rig, const RigFigures *figures, Reason *failure);

/* Whether RAM that is given for many devices applies to this one: it stands beside a card, or in a
 * board that takes any amount. */
bool rig_takes_ram(const Device *device);

/* Whether the settled rig can take these settings and this engine. */
bool rig_check(const Rig *rig, const Settings *settings, const char *engine, Reason *failure);

/* Puts the rig into a scenario that has its engine and its settings. */
void rig_apply(const Rig *rig, Scenario *scenario, const Coefficients *coefficients,
               Formula formula);
/* The part of that which a table's row needs too: what a host is taken to be. */
void rig_assume_host(Scenario *scenario, const Coefficients *coefficients, Formula formula);
