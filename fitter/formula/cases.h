/* The cases that a validation scores apart, and that each have their own span. */
#pragma once

#include "fitter/formula/coefficients.h"
#include "harness/scenario/placement.h"

/* The one that a headline figure is of. */
#define CASE_ONE_GPU "one GPU"

/* Ends with NULL. */
extern const char *const case_names[];

/* One of case_names. */
const char *case_of(const Scenario *scenario, const Placement *placement);
/* NULL if the pool (which may be NULL) has not scored that case. */
const Score *case_score(const Group *pool, const char *name, LeftOutKind kind);
