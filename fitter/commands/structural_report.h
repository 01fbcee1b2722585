/* What a fit's report says of the structural formula. */
#pragma once

#include "fitter/fit/structural_fit.h"

/* How each machine of the given rows compares with its kind. */
void structural_report_machines(GString *out, const Evidence *evidence, const Constants *fitted);
/* The validation, a tried form against the built-in one, and whether the solver converged. */
void structural_report_fit(GString *out, const StructuralOutcome *outcome, const Constants *fitted);
