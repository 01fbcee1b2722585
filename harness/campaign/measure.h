/* Times the requests that a server is sent at once, or one process of an engine that times itself.
 */
#pragma once

#include "harness/campaign/cell_state.h"
#include "harness/campaign/turn.h"
#include "harness/campaign/watch.h"

typedef struct {
    const Protocol *protocol;
    const PlanCell *cell;
    const CellState *state;
    Engine *engine;
    Turns *turns;
    Watch watch;
    double runs;    /* that an engine which times itself is to make */
    guint together; /* the cells from this one on that share its process; 0 if it has its own */
} Measure;

/* Adds the figures to a record, and keeps those it has if it then fails with a fault. */
bool measure_request(const Measure *measure, Sizer *sizer, Record *record, GError **error);

/* What one process of an engine that times itself gave. */
typedef struct {
    GArray *seconds; /* of each repeat, cell by cell */
    guint warmups;   /* the first so many of a cell's repeats */
    MachineState state;
    double watched_s;
} Timings;

bool measure_bench(const Measure *measure, Timings *timings, GError **error);
/* Adds the figures of one of a cell's repeats to a record. */
void measure_add_sample(const Track *track, const double *samples, guint count, guint index,
                        Record *record);
