/* One machine's effects, on top of those of its kind. Its rows all but settle it. */
#pragma once

#include "fitter/fit/coverage.h"
#include "fitter/fit/problem.h"

/* Puts the group of the points' machine into constants. known has its pool, its kind and what a
 * base knew of it; where it has none of them, the machine gets this form. Returns the group, which
 * lasts until constants changes. */
Group *machine_fit(Constants *constants, PointRun points, const Coefficients *known,
                   const Form *form, Convergence *convergence);
