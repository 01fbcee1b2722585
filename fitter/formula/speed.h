/* The one way from a scenario to a speed: placement, then each device's terms. */
#pragma once

#include "fitter/formula/estimate.h"

/* In the order of Formula; ends with NULL. */
extern const char *const formula_names[];

/* The best that these coefficients have. */
Formula formula_usual(const Coefficients *coefficients);

/* The rate of the scenario's test. If the model does not fit or the formula has no answer, it is
 * false, the rate is unknown and the estimate's failure says why. */
bool speed_estimate(const Coefficients *coefficients, Formula formula, const Scenario *scenario,
                    Estimate *estimate);
/* The same for a run that took place, and so did fit. */
bool speed_of_measured(const Coefficients *coefficients, Formula formula, const Scenario *scenario,
                       Estimate *estimate);
/* The same where the placement is at hand. */
bool speed_estimate_placed(const Coefficients *coefficients, Formula formula,
                           const Scenario *scenario, const Placement *placement,
                           Estimate *estimate);

/* What a rate of unlike cards would be if all were the first, as a machine's fit needs it. */
double speed_as_first_cards(const Coefficients *coefficients, const Scenario *scenario, double tps);

/* Why a placement does not fit. */
Reason speed_misfit(const Scenario *scenario, const Placement *placement);
