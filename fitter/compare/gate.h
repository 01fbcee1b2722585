/* Whether a change may go in, by the intervals of its comparison. */
#pragma once

#include "fitter/compare/comparison.h"

typedef enum {
    GATE_PASS,         /* every interval rules the slowdown out */
    GATE_SLOWER,       /* one shows it */
    GATE_INCONCLUSIVE, /* more runs may tell */
    GATE_REFUSED,      /* more runs will not: something is missing or confounded */
} GateVerdict;

/* In the order of GateVerdict. */
extern const char *const gate_names[];

typedef struct {
    GateVerdict verdict;
    char *reason; /* free with g_free */
} Gate;

/* percent is the slowdown that is allowed. */
GateVerdict gate_of_ratio(Ratio ratio, double percent);

/* refusal is why not everything could be read or compared, or NULL. With one, the comparison may be
 * NULL. */
Gate gate_judge(const Inputs *inputs, const Comparison *comparison, double percent,
                const GError *refusal);
