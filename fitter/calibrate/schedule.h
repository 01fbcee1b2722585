/* The order of a calibration's fresh starts, and when it ends. It reads no clock and starts
 * nothing, so a simulated machine can be put through it.
 *
 * The first round takes the probes as they are listed, the most telling first; later rounds are
 * shuffled. The first probe is the anchor. It recurs within each round, which shows drift, and
 * after lost starts, which tells one probe's trouble from the machine's. */
#pragma once

#include "fitter/fit/steadiness.h"

#include <glib.h>

typedef enum {
    RANK_NEEDED, /* is started once whatever the time */
    RANK_COMMON,
    RANK_EXTRA, /* only if there is time to spare */
} Rank;

typedef struct {
    double end_s;
    double patience_s; /* with other work and heat */
    unsigned most_rounds;
} Limits;

typedef enum {
    START_COUNTS,
    START_LOST,     /* to other work or heat */
    START_HOPELESS, /* the probe cannot be measured */
} Outcome;

typedef enum {
    ENDING_NONE,
    ENDING_TIME,    /* or the most rounds */
    ENDING_SETTLED, /* more rounds would not narrow the span */
    ENDING_REFUSED, /* other work or heat did not end */
} Ending;

typedef struct {
    guint probe;
    unsigned round; /* from 1 */
    bool is_needed; /* it must not be cut short when the time is up */
} Turn;

typedef struct Schedule Schedule;

/* All times are on one clock. */
Schedule *schedule_new(const Rank *ranks, guint count, Limits limits, double now_s, guint32 seed);
void schedule_free(Schedule *schedule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Schedule, schedule_free)

/* Unless it has ended, sets the next turn. Its outcome is to be noted, unless it was cut short. */
Ending schedule_next(Schedule *schedule, double now_s, Turn *turn);
/* took_s is what another start of that probe would take. */
void schedule_note(Schedule *schedule, Outcome outcome, double took_s);
void schedule_add_rate(Schedule *schedule, bool generates, unsigned cell, double now_s, double tps);

Steadiness schedule_steadiness(const Schedule *schedule, bool generates);
/* Whether a start of this probe has counted. */
bool schedule_has_measured(const Schedule *schedule, guint probe);
