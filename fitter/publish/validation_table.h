/* What the fit's report and the site both show: the errors on what was left out of the fit, and
 * each machine against its kind. */
#pragma once

#include "fitter/formula/coefficients.h"
#include "harness/base/table.h"

#define HOBBLED_NOTE "only for a build that leaves the processor's vector instructions unused"

/* Of each pool's cases, and with by_backend of its backends too. groups is of Group. */
Table *validation_table(const GArray *groups, bool by_backend);
/* The figure that stands for a pool: a stranger's on one GPU, if it has that. */
const Score *validation_headline(const Group *pool);

/* groups is of Group, and those that are no machine are passed over. */
Table *machine_table(const GPtrArray *groups);
