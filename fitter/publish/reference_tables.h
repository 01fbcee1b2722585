/* The two comparisons of llm-bench's results as it lays them out: machines, or engines, in columns.
 * They need not be fair, so they show medians and no ratios. */
#pragma once

#include "fitter/publish/page.h"
#include "harness/record/records.h"

/* Adds nothing for other records. */
void reference_tables_add(Page *page, const Records *records, bool with_plots);
