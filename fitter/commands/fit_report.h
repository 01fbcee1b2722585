/* What a fit tells its user: first what it learnt, then what it left out, then its constants. */
#pragma once

#include "fitter/evidence/intake.h"
#include "fitter/store/store.h"

#include <stdio.h>

typedef struct {
    const Revision *revision;
    GArray *skipped;   /* of Skipped */
    GPtrArray *unread; /* a message for each file in a folder that gave nothing */
    const Constants *fitted;
    const Constants *in_force; /* NULL if nothing was stored */
    const FitOutcome *outcome;
    FILE *stream;
} FitReport;

/* A long list of left-out rows goes to a file in the revision's folder. */
bool fit_report_print(const FitReport *report, GError **error);
