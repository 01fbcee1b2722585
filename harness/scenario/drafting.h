/* What speculative decoding adds to a model: a head or a draft, and the memory for it. */
#pragma once

#include "harness/scenario/memory.h"

/* Whether the kind of speculation is one whose step is modelled: a head or a draft model. */
bool drafting_is_modelled(const Settings *settings);
static inline bool drafting_has_head(const Settings *settings)
{
    return text_is(settings->speculation, SPECULATION_MTP);
}

/* The tokens that a step drafts at most; 0 unless it is modelled. */
double drafting_length(const Settings *settings);
/* The scenario's draft model. What is not known of it is that of a usual one. */
Draft drafting_model(const Scenario *scenario);

/* What comes on top of a plain need. Its recurrent state is not in it. */
Need drafting_need(const Scenario *scenario, const Need *plain);
/* How many recurrent states a request has: a head keeps one for each token that may be refused. */
double drafting_states(const Settings *settings);
