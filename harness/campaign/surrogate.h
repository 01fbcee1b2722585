/* What is believed of every set-up's speed once some have run: a Gaussian process on the logarithm
 * of the rate, as in Rasmussen and Williams, Gaussian Processes for Machine Learning, 2.2 and 5.4.
 * Its mean is the prediction. Each setting adds an effect of its own, and each pair a smaller one.
 * A trend with the number of requests lets two runs point to a far end of that series.
 */
#pragma once

#include "harness/scenario/settings.h"

#include <stddef.h>

enum { SURROGATE_FACTORS = SETTING_COUNT + 1 };

typedef struct {
    /* Each factor's value. Neighbours in a series are 1 apart, and unrelated values far apart. */
    double levels[SURROGATE_FACTORS];
    double predicted;
    double requests;           /* the logarithm of how many are sent at once */
    double runs, sum, squares; /* of the logarithms that were seen */
    double mean, sd;           /* set by surrogate_fit */
} Belief;

void surrogate_fit(Belief *beliefs, size_t count);
