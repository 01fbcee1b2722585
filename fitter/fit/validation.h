/* Leaves out whole models or whole devices, in five folds, and scores what is predicted for them.
 * Where the points have contributors, whole contributors take the devices' place.
 */
#pragma once

#include "fitter/fit/coverage.h"
#include "fitter/fit/problem.h"

/* A point, as predicted by a fit that left it out. */
typedef struct {
    const Point *point;
    int fold;
    double tps, sd;
    double span; /* in standard deviations, taken from the other folds */
    bool is_inside, is_by_contributor, is_of_one_machine;
} Trial;

/* Of Trial, in the points' order. A model is tried only on devices that have another one, so the
 * result may be empty. Leaves the problem with a fold's fit. */
GArray *validation_run(Problem *problem, PointRun run, LeftOutKind kind, Convergence *convergence);

/* Of one backend's trials, or all if it is NULL. Leaves score alone if there are none. */
void validation_score(const GArray *trials, const char *backend, Score *score);
/* The span that holds 90 % of new points, in standard deviations; NAN with no trials. */
double validation_span(const GArray *trials, const char *backend);
