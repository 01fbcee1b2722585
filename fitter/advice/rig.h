/* Settles the machine of a scenario: a catalogue's device or none, with the user's figures over it.
 */
#pragma once

#include "fitter/formula/prediction.h"
#include "harness/names/device_rig.h"

/* Two channels of DDR4-3200. */
#define COMMON_RAM_BANDWIDTH_GBS 51.2

/* Each overrides the device's, if it is known. */
typedef struct {
    const char *kind;
    double memory_gb, bandwidth_gbs, ram_gb, ram_bandwidth_gbs, host_cores;
} RigFigures;

/* A scenario with an unknown machine, engine and settings, and no model. */
Scenario rig_unknown(void);

/* Takes the devices that a name gives. Another bandwidth than the catalogue's becomes the user's
 * figure, unless there is one. */
void rig_take_choice(Scenario *rig, const DeviceChoice *choice, double *bandwidth_gbs);

/* Lays the figures over the machine, and settles its kind and, for the scenario's engine, its
 * backend. */
bool rig_settle(Scenario *rig, const RigFigures *figures, Reason *failure);

/* Puts one scenario's machine into another. A number of GPUs that is set there stays. */
void rig_apply(const Scenario *rig, Scenario *scenario);

/* Whether RAM that is given for many devices applies to this one: it stands beside a card, or in a
 * board that takes any amount. */
bool rig_takes_ram(const Device *device);

/* Whether the engine has this backend, and the backend runs on every card. */
bool rig_takes_backend(const Scenario *rig, const char *backend);

/* Whether the coefficients' figures follow the settings that place a model. Those of the first
 * release take an equal share of every layer instead. */
bool rig_placing_is_modelled(const Coefficients *coefficients, Formula formula);

/* Sets what these coefficients take a host and a device with another bandwidth to be. */
void rig_assume_host(Scenario *scenario, const Coefficients *coefficients, Formula formula);
