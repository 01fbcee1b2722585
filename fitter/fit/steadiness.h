/* How steady one machine is, from repeated measurements: its noise, its drift and its warming. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One fresh start of the engine. */
typedef struct {
    unsigned cell;    /* the same for measurements of the same work */
    unsigned session; /* one input */
    double seconds;   /* on any clock of its session; may be NAN */
    double log_tps;
    /* Out: the rate as it would have been when warm, if the session clearly slowed and then
     * stayed; else log_tps. */
    double warm_log_tps;
} Replicate;

/* All figures are of log rates, and the intervals hold 90 %. */
typedef struct {
    /* The standard deviation of one fresh start within its cell and session, leaving out a few
     * disturbed ones. The interval is NAN if freedom is 0. */
    double noise, noise_low, noise_high;
    /* The change from a session's start to its end, besides any warming. NAN unless a cell's
     * repeats are spread over the session. */
    double drift, drift_low, drift_high;
    /* What a span must add for one new measurement at another time: the noise, and as much drift
     * within and between sessions as is shown. */
    double sd;
    double freedom; /* the noise's degrees, with the usual ones */
    bool has_warmed;
} Steadiness;

/* The noise is shrunk towards usual_sd, which counts as usual_freedom degrees of freedom. The
 * replicates keep their order, which does not matter. */
Steadiness steadiness_of(Replicate *replicates, size_t count, double usual_sd,
                         double usual_freedom);
