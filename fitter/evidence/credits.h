/* The sources that constants credit for the rows behind them. */
#pragma once

#include "fitter/constants/constants.h"
#include "fitter/evidence/evidence.h"

/* After the fits. Those of the base, which may be NULL, are added too. */
void credits_add(Constants *constants, Evidence *evidence, const Constants *base);
