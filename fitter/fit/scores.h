/* What a validation's trials show: the ends of the spans, and the errors with their intervals. */
#pragma once

#include "fitter/fit/validation.h"

/* Gives each trial the span that the other folds' errors call for. */
void scores_set_spans(GArray *trials, const Form *form);

/* After that: gives the pool its spans, its errors and those of each case, and its backends theirs.
 */
void scores_put(Constants *constants, const Group *pool, const GArray *trials, const Form *form);

/* One case's errors under two forms, on the points that both predicted. */
typedef struct {
    const char *test;
    Score rival, tried;
    Score change; /* of the mean and the median, with its interval: tried less rival */
} Comparison;

/* Appends a Comparison for each case. Both trials are of the same points and folds. */
void scores_compare(GArray *comparisons, const GArray *rival, const GArray *tried,
                    const Form *form);
