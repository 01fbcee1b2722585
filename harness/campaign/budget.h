/* Chooses what to run next when only the fastest set-up is wanted. The choice follows from the
 * predictions and the records alone, so a search that is resumed goes on where it was. */
#pragma once

#include "harness/campaign/cell_state.h"
#include "harness/record/records.h"

typedef struct Budget Budget;

/* Each engine, model and track is a search of its own, with an equal share of the time. Borrows the
 * states, which the caller keeps up to date. forecasts has one for each cell. */
Budget *budget_new(const CellStates *states, const CellForecast *forecasts, double seconds);
void budget_free(Budget *budget);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Budget, budget_free)

/* False once the fastest is confirmed, and no set-up that has not run fits the time.
 * The records may only have grown. */
bool budget_next(Budget *budget, const Records *records, Visit *visit);

double budget_spent_s(const Records *records);
/* Names the cells that have no record, or is NULL if all have. Free with g_free. */
char *budget_untried(const GArray *cells, const Records *records);
