/* Why a run is not ok. A fault is a result to record; any other error ends the campaign. */
#pragma once

#include "harness/base/error.h"

#define FAULT (fault_quark())
GQuark fault_quark(void);

typedef enum {
    FAULT_FAILED,
    FAULT_TIMEOUT,
    FAULT_LOAD,
    FAULT_CONTEXT,
    FAULT_CACHE_HIT,
    FAULT_CACHE_MISS,
    FAULT_SHORT_OUTPUT,
    FAULT_LONG_OUTPUT,
    FAULT_BUFFERED,
    FAULT_PROMPT_LENGTH,
    FAULT_UNCOUNTED,
    FAULT_SETTINGS,
    FAULT_RELOADED,
    FAULT_OFFLOADED,
    FAULT_IMPOSSIBLE,
    FAULT_THERMAL,
    FAULT_THROTTLED,
    FAULT_SWAPPING,
    FAULT_OTHER_LOAD,
    FAULT_STALLED,
    FAULT_SHARED_SERVER,
    FAULT_INCONSISTENT,
    FAULT_QUEUED,
    FAULT_OUTRUN,
} Fault;

/* Sets error to a fault, whose message becomes the record's reason, and is false. */
#define fault(error, code, ...) (g_set_error(error, FAULT, code, __VA_ARGS__), false)

bool is_fault(const GError *error);
/* "failed", "skip:load_fail", "invalid:cache_hit" */
const char *fault_status(Fault code);
/* Whether a run with this status may come out ok if it is repeated. */
bool fault_may_pass(const char *status);
/* Whether the status blames other work, or heat, so that a repeat should wait for it to end. */
bool fault_is_disturbance(const char *status);
bool fault_is_heat(const char *status);
