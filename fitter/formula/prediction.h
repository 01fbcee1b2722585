/* Whether a model runs on a machine, and how fast it reads a prompt and answers it. */
#pragma once

#include "fitter/formula/speed.h"

/* Best first. */
typedef enum { VERDICT_RUNS_WELL, VERDICT_LIMITED, VERDICT_UNKNOWN, VERDICT_DOES_NOT_RUN } Verdict;

const char *verdict_name(Verdict verdict);

typedef struct {
    Placement placement;
    /* Their rates are of all requests together, and are unknown where the model cannot be loaded or
     * the formula has none. */
    Estimate generation, prefill;
    Reasons asterisks; /* of both */
    Rate request;      /* one request's generation */
    double judged_tps; /* the rate that the verdict goes by */
    double new_tokens; /* that are read before the last request's first token */
    Verdict verdict;
    Reason reason;
} Prediction;

/* The workload is a turn: its depth is the prompt, of which some may be cached, and its tokens are
 * the answer. False where the formula has no generation speed; the verdict is then unknown, and the
 * reason says why. */
bool prediction_make(Prediction *prediction, const Coefficients *coefficients, Formula formula,
                     const Scenario *scenario);
/* The same, with the prefill only if the verdict turns on it. */
bool prediction_of_generation(Prediction *prediction, const Coefficients *coefficients,
                              Formula formula, const Scenario *scenario);

/* Until the first token, in seconds. */
static inline double prediction_wait(const Prediction *prediction)
{
    return prediction->new_tokens / prediction->prefill.rate.tps;
}
