/* Pairs each cell with its baseline, and keeps those that cannot be paired with the reason. */
#pragma once

#include "fitter/compare/inputs.h"
#include "fitter/compare/ratio.h"
#include "fitter/compare/sides.h"

#define NO_SIDE G_MAXUINT

/* The valid runs of one cell. */
typedef struct {
    const GPtrArray *runs;
    const Record *first;
    const char *label; /* without what a sweep added */
    guint source;      /* the first input that holds it */
    guint side;        /* its value on the axis; 0 is the baseline, NO_SIDE one that is unknown */
    size_t series;     /* its fresh starts */
} Entry;

typedef struct {
    const Entry *baseline, *candidate;
    Ratio ratio;
} Pair;

typedef struct {
    const Entry *entry;
    const Entry *nearest; /* of another side on the same track, or NULL */
    bool is_refused;      /* it has a counterpart, but more differs than may */
} Unpaired;

typedef struct {
    Axis axis;
    GArray *pairs; /* of Pair, sorted by sides, set-up, model and track */
    GArray *unpaired;
    GArray *entries;
    GPtrArray *cells;
} Comparison;

/* baseline names a side, or is NULL for the first of the first input, or for the plain
 * set-up where the axis is one of speculation. Fails if there is only one
 * side. Borrows the inputs. */
Comparison *comparison_new(const Inputs *inputs, Axis axis, const char *baseline, GError **error);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

/* Of Comparisons: one for each axis along which anything can be compared, but those that repeat
 * another or are no set-up's. */
GPtrArray *comparisons_of(const Inputs *inputs);

Ratio comparison_ratio(const Entry *baseline, const Entry *candidate, Interval interval);
Scatter comparison_scatter(const Entry *entry);
