/* A campaign's cells, in the order in which they run. */
#pragma once

#include "harness/campaign/campaign.h"
#include "harness/record/records.h"

enum { PLAN_MAX_CELLS = 100000 };

typedef struct {
    unsigned number; /* from 1, before shuffling and sharding */
    const EngineSetup *engine;
    const ModelSetup *model; /* NULL for an attached server's own */
    const Track *track;
    double context; /* of each request; NAN if only the engine can tell */
    double starts;  /* over which its runs are spread; NAN if a budget decides */
} PlanCell;

/* What the predictions expect of a cell. The rates are totals, and NAN where there is none. */
typedef struct {
    double prefill_tps, gen_tps;
    const char *misfit; /* why it will not fit in memory, or NULL */
} CellForecast;

/* Some runs of one cell, in a row. */
typedef struct {
    guint index; /* of the cell */
    double last_run, start;
    bool is_fresh;     /* an engine that is still running does not serve */
    const char *stage; /* NULL without a budget */
    double limit_s;    /* a run that takes longer has lost */
} Visit;

/* The shard's Cells. Engines, an engine's models and a model's tracks are shuffled by the seed. */
GArray *plan_make(const Campaign *campaign, GError **error);

/* Whether these runs of the campaign had a context under the batch, as an earlier release chose. */
bool plan_cut_batch(const Campaign *campaign, const Records *records);

/* Whether the cell's tokens fit in a context, which may be unknown. Else a fault. */
bool cell_fits(const PlanCell *cell, double context, GError **error);
/* Not if only one of them needs the prompt cache. */
bool cell_shares_engine(const PlanCell *cell, const PlanCell *other);

/* The pause before a run of cell, after one of previous (which may be cell itself, or NULL). */
double plan_pause(const Protocol *protocol, const PlanCell *previous, const PlanCell *cell);
/* All pauses, if no run is repeated and none ends early. shares may be NULL, or says how much of
 * each cell's count. */
double plan_pauses(const Protocol *protocol, const GArray *cells, const double *shares);

/* The last of a cell's runs that belongs to this start. */
double plan_last_run(const Protocol *protocol, const PlanCell *cell, double start);
/* How long a cell works, with its warm-ups and loads. previous may be NULL. */
double plan_work_seconds(const Protocol *protocol, const PlanCell *previous, const PlanCell *cell,
                         const CellForecast *forecast);
