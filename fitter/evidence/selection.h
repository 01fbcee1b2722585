/* Which rows are evidence at all, and which of those the structural formula has terms for. */
#pragma once

#include "fitter/evidence/points.h"
#include "fitter/formula/terms.h"

/* The flag of a row whose log names another device than the user did. It is kept, and held back. */
#define FLAG_DEVICE_CONFLICT "device_conflict"

/* These two give the reason against a row, or NULL. The text may lie in scratch. */

/* No formula could ever take this completed observation. */
const char *selection_unusable(const Observation *row, GString *scratch);
/* A setting that a formula has no term for must not pass for noise, or for a slow device. With no
 * work, the formula has terms for no other engine and no offloading. */
const char *selection_lacks_term(const Scenario *scenario, const Work *work, SettingSet unmodelled,
                                 GString *scratch);

/* Sets each point's unused. */
void selection_structural(Evidence *evidence, GArray *points, const FitPlan *plan);

/* The form that the point will be fitted with. */
const Form *selection_form(const Point *point, const FitPlan *plan);
/* A group for the point's device, with no effects but the base's. A device's effects hold for the
 * specs that they were fitted with, so those are the base's too. */
Group selection_group(const Point *point, const Coefficients *base);
