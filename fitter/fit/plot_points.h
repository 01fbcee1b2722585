/* The sample of measured against predicted rates that a constants file carries for its plots. */
#pragma once

#include "fitter/fit/validation.h"

void plot_points_add_trials(Constants *constants, const GArray *trials);
/* Adds the base's points, and thins all evenly. */
void plot_points_finish(Constants *constants, const FitPlan *plan);
