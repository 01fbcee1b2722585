/* What `calibrate` finds out before it measures: the engine, its GPUs, and whether the machine is
 * calm. */
#pragma once

#include "harness/campaign/wait.h"

typedef struct {
    const char *program, *backend; /* the backend as it was asked for */
    const char *warning;           /* of the build, or NULL */
    unsigned gpus;      /* of the strongest kind that the engine has; 0 on the processor */
    bool has_card;      /* so there is a host to offload to */
    const char *server; /* the same build's, if it can force the acceptance of drafts; else NULL */
} Preflight;

/* Fails if there is no engine, or if it cannot use the GPU and the processor was not asked for.
 * Texts go into strings. */
bool preflight_engine(Preflight *preflight, const EngineSetup *given, Machine *machine,
                      GStringChunk *strings, GError **error);
/* For an engine that could not list its devices, once it has run on this backend. */
bool preflight_check_backend(const Preflight *preflight, const Machine *machine,
                             const char *backend, GError **error);

/* Fails if other work does not end within most_s. */
bool preflight_calm(const Machine *machine, const Surroundings *surroundings, double cores,
                    double most_s, GError **error);
