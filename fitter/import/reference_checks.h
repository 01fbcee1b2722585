/* llm-bench calls every run ok that got a reply. These are the checks that it leaves out. */
#pragma once

#include "fitter/import/sink.h"

/* A record, and what else its row says. */
typedef struct {
    Record record;
    size_t line;
    bool prefill_is_timed; /* by the engine; else it is the prompt's planned length over TTFT */
    double process_gb;     /* the resident memory of the server that was started, or NAN */
    double weights_gb;     /* what the engine held after loading, if it measures that; or NAN */
} ReferenceRun;

/* Of ReferenceRun. Settles their quantisation, placement and prompts' lengths, and their status. */
void reference_check(GArray *runs, const Sink *sink);
