/* The structural formula's groups from points and a base.
 *
 * The backends that have enough devices join the base's pool, or make a new one where the base has
 * none or they replace it. Every device that is not in a new pool is then fitted as one machine of
 * its kind, on top of the pool that is in force for it. */
#pragma once

#include "fitter/fit/validation.h"

/* Adds the fitted groups to constants, and those that it carries over. points is of Point, in
 * their order. */
Convergence structural_fit(Constants *constants, GArray *points, const FitPlan *plan);
