/* The structural formula's rate, held so that a guess about the machine never makes more memory or
 * more channels slower. */
#pragma once

#include "fitter/formula/structural.h"

/* As structural_rate, for the whole scenario. */
bool guessed_rate(const Coefficients *coefficients, const Scenario *scenario,
                  const Placement *placement, Estimate *estimate);
