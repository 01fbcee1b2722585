/* Leaves whole contributors out of a pool's fit, fold by fold, and asks what is left for their
 * points, as a user would. With too few contributors, devices take their place. */
#pragma once

#include "fitter/fit/pool_fit.h"
#include "fitter/formula/estimate.h"

/* A point, as predicted by a fit that had left out its contributor. */
typedef struct {
    const Point *point;
    LeftOutKind kind; /* LEFT_OUT_MODELS: every other model of its machine was then fitted */
    const char *case_name;
    int fold;
    guint unit; /* its contributor or device, numbered from 0 */
    bool is_by_contributor;
    double tps, sd;           /* the sd is of the log */
    double low_tps, high_tps; /* scores_set_spans sets these */
} Trial;

/* Of Trial, by kind and then in the points' order; it may be empty. The fit has had pool_fit_all.
 * The form's numbers say how the folds are dealt, and may be another's than the fit's. */
GArray *validation_run(PoolFit *fit, PointRun points, const FitPlan *plan, const Form *dealing,
                       Convergence *convergence);

/* For a typical machine of the point's kind, or for its own. Unknown if there is no answer. sd may
 * be NULL. */
Rate validation_predict(const Coefficients *coefficients, const Point *point, bool as_machine,
                        double *sd);
