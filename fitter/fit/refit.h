/* Constants as a function of a base and a set of rows. */
#pragma once

#include "fitter/fit/classic_fit.h"
#include "fitter/fit/structural_fit.h"

/* What a report wants to know beside the constants. */
typedef struct {
    GArray *notes; /* of ClassicNote, whose texts are the evidence's */
    StructuralOutcome structural;
} FitOutcome;

void fit_outcome_clear(FitOutcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FitOutcome, fit_outcome_clear)

/* Screens the rows, and gives the structural formula's points, which hold only rows that count. */
GArray *refit_points(Evidence *evidence, const FitPlan *plan);

/* Sets each row's status. The plan's form is the newest if it is NULL. The result is sealed, and
 * has no name yet. outcome may be NULL. */
Constants *refit(Evidence *evidence, FitPlan plan, FitOutcome *outcome);
/* Sets the version, also in the rows that were fitted. */
void refit_name(Constants *constants, const char *version);
