/* The planning calculator. A named model goes by the rules that predict has; else
 * total = (weights + cache) x (1 + overhead). */
#pragma once

#include "harness/scenario/memory.h"

typedef struct {
    Shape shape;
    double bits, kv_bits;     /* for a weight, and for a value in the cache */
    double batch;             /* sequences at once */
    double overhead;          /* 0.1 for 10 % */
    const Scenario *scenario; /* the named model, with no machine; else NULL */
    const MemoryRules *rules; /* that it goes by */
} Plan;

typedef struct {
    double weights, projector, kv, state, overhead, total;
} PlanBytes;

enum { PLAN_USUAL_KV_BITS = 16, PLAN_USUAL_OVERHEAD_PERCENT = 10 };
/* The sizes that a plan is held against; ends with 0. */
extern const double plan_memory_gib[];

/* kv is NAN if the shape does not tell. */
PlanBytes plan_bytes(const Plan *plan, double context);

/* "predict" or "simple". */
const char *plan_rule(const Plan *plan);
/* The bytes that a card of this size has left; negative if the model does not fit. */
double plan_spare(const Plan *plan, double context, double card_gib);

/* The longest context that fits, up to the model's own. NAN if not even the weights do, or the
 * cache is unknown. */
double plan_longest_context(const Plan *plan, double card_gib);
