/* The effects that machines share: a pool's, and each kind of device's. Every machine has effects
 * of its own beside them, which are fitted and then dropped, so it moves the others only by its
 * weight.
 *
 * A base stands in for its rows with the Cholesky factor of its effects' inverse covariance. That
 * makes a base and further rows equal to all rows at once, as far as the formula is linear. */
#pragma once

#include "fitter/fit/coverage.h"
#include "fitter/fit/problem.h"

/* More would slow every fit. Further ones keep their priors. */
enum { POOL_MAX_EFFECTS = 2500 };

typedef struct PoolFit PoolFit;

/* The points join the base's pool `before`, or make a new one with the plan's form if that is NULL.
 * NULL if that pool has no covariance, or a damaged one. Borrows its arguments. */
PoolFit *pool_fit_new(PointRun points, const FitPlan *plan, const Group *before);
void pool_fit_free(PoolFit *fit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PoolFit, pool_fit_free)

/* Each fits, and puts the pool, its backends and its kinds into constants. */

/* To all points, with the variance components and the covariance. */
Convergence pool_fit_all(PoolFit *fit, Constants *constants);
/* After that: without some of the points, and with the components held. */
Convergence pool_fit_without(PoolFit *fit, const bool *left_out, Constants *constants);
