/* Passes an observation table on with a prediction for each row, one row at a time. */
#pragma once

#include "fitter/constants/constants.h"
#include "fitter/formula/speed.h"
#include "fitter/import/observation.h"
#include "harness/base/text.h"

#include <stdio.h>

typedef struct {
    const Constants *constants;
    Formula formula;
    const Catalogues *catalogues;
    bool with_verdicts, as_json; /* JSON always has them */
    size_t rows, unanswered;     /* counted while writing */
} Batch;

/* Writes a JSON list, or CSV with commas and decimal points however the table was saved. A row that
 * the formula has no answer for gets empty figures, and the reason as its note. */
bool batch_write(Batch *batch, TextReader *table, FILE *out, GError **error);
