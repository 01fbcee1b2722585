/* The structural formula's groups from points and a base, for each test by itself.
 *
 * The points join the base's pool, or make a new one where the base has none or they replace it. A
 * new pool is validated. Then each machine is fitted on top of the pool and its kind. */
#pragma once

#include "fitter/fit/scores.h"

/* What a report wants to know beside the constants. */
typedef struct {
    Convergence convergence;
    bool has_new_pool;
    bool has_held_pool;  /* the base has no covariance, so rows moved only their machines */
    GArray *comparisons; /* of Comparison: the plan's form against its rival; NULL with no rival */
} StructuralOutcome;

/* Adds the fitted groups to constants, and those that it carries over. points is of Point, in
 * their order; a warming machine's get the rates that it has when warm. */
StructuralOutcome structural_fit(Constants *constants, GArray *points, const FitPlan *plan);
