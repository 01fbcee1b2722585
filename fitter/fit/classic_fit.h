/* The classic formula's rows from the evidence and a base: which are joined, replaced or carried
 * over. */
#pragma once

#include "fitter/evidence/points.h"

/* Why a group's points gave no row, or what to know about the row that they gave. */
typedef struct {
    const char *backend, *model_class;
    const char *device; /* NULL for the backend's row */
    bool refused;
    const char *text;
} ClassicNote;

/* Adds the formula's rows, the digests of what it took and its plot to constants, and sets the
 * status of the screened evidence. Returns an array of ClassicNote, with the evidence's texts. */
GArray *classic_fit(Constants *constants, Evidence *evidence, const FitPlan *plan);
