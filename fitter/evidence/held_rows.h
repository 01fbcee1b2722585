/* A base's rows cannot ship with it, but their digests can. A row that it holds then counts once.
 */
#pragma once

#include "fitter/evidence/points.h"

/* Before points_select: leaves out the rows that the base has fitted this formula to. */
void held_rows_leave_out(GArray *points, Formula formula, const FitPlan *plan);
/* After the formula's fit: adds the digests of the rows that it took, and the base's. */
void held_rows_add(Constants *constants, const GArray *points, Formula formula,
                   const FitPlan *plan);
