/* What either formula's constants know of a device, and of the machines that have it. */
#pragma once

#include "fitter/constants/constants.h"

typedef struct {
    Device device; /* its id is NULL if they have none */
    const char *backend;
} Measured;

/* backend may be NULL. */
Measured measured_find(const Constants *constants, const char *id, const char *backend);
/* Fills what the device leaves unknown. */
void measured_complete(Device *device, Measured measured);

/* Of Group: one for each machine with this device and backend, either of which may be NULL. */
GPtrArray *measured_machines(const Constants *constants, const char *id, const char *backend);
/* The constants' name for a machine, which may be given without its file's ending. NULL if they
 * have none, with suggestions in error. */
const char *measured_machine_name(const Constants *constants, const char *name, GError **error);
/* For a device that no catalogue lists: the one machine that it is known from, or NULL. */
const char *measured_only_machine(const Constants *constants, const char *id, const char *backend);
