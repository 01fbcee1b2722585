/* Other clients of an attached server, whose requests share its time with ours. */
#pragma once

#include "harness/engine/engine.h"

/* Looks for llama.cpp's list of slots, or vLLM's or SGLang's metrics. */
void traffic_find(Engine *engine);

/* Bracket one run. The result is the number of other requests beside ours, or NAN. */
void traffic_begin(Engine *engine);
double traffic_end(Engine *engine);

/* Of the metrics that a pattern names, over all their labels; NAN if there is none. */
double traffic_sum_metric(const char *body, const char *names);
