/* The rate of unlike cards, from what as many like cards of each kind would do. */
#pragma once

#include "fitter/formula/estimate.h"

/* Gives the rate of a scenario as if all its cards were scenario->device. */
typedef bool (*LikeCards)(const Coefficients *coefficients, Formula formula,
                          const Scenario *scenario, const Placement *placement, Estimate *estimate);

/* The scenario has cards. */
bool unlike_estimate(LikeCards like, const Coefficients *coefficients, Formula formula,
                     const Scenario *scenario, const Placement *placement, Estimate *estimate);

/* How much longer typical such cards take than as many of the first; unknown if there is no answer.
 */
double unlike_slowness(LikeCards like, const Coefficients *coefficients, const Scenario *scenario,
                       const Placement *placement);
