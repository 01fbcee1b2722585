/* Walks a plan: starts and stops the engines, waits, measures and records. */
#pragma once

#include "harness/campaign/cell_state.h"
#include "harness/campaign/folder.h"
#include "harness/campaign/wait.h"

typedef enum {
    STEP_PAUSE,
    STEP_COOL,
    STEP_CALM,
    STEP_LOAD,
    STEP_WARMUP,
    STEP_RUN,
    STEP_RECORDED
} StepKind;

typedef struct {
    StepKind kind;
    const GArray *cells;
    const CellState *states; /* one for each cell */
    guint index;             /* of the cell at work */
    double amount;           /* a wait's seconds, or the temperature to cool from */
    const Record *record;    /* for STEP_RECORDED */
    double left_s;           /* of a budget */
} Step;

/* Told of each step before it starts, and never during a run. */
typedef void (*Observer)(const Step *step, void *data);

typedef struct {
    Campaign *campaign;
    const GArray *cells;
    Folder *folder; /* begun */
    const Surroundings *surroundings;
    Observer observe;
    void *data;
    const CellForecast *forecasts; /* for each cell; only a budget needs them */
    double begun_s;                /* from when a budget counts, on clock_now */
    const Records *earlier; /* NULL, or runs on this machine whose RAM's bandwidth still holds */
} RunnerOptions;

/* Runs what the folder's records leave to do. Faults are recorded; any other error ends it. No
 * engine is left running, and the folder's tables are up to date, however it ends. */
bool runner_run(const RunnerOptions *options, GError **error);
/* Runs each cell once more, all in one process of an engine that times itself, which is their fresh
 * start of this number. They are prefills of one model, and then at most one generation; one at a
 * depth must be alone. Nothing is repeated, and the folder's tables may lag. */
bool runner_start_once(const RunnerOptions *options, double start, GError **error);
