/* The memory of engines that take a budget of each card and keep all weights there, as vLLM and
 * SGLang do. */
#pragma once

#include "harness/scenario/holding.h"
#include "harness/scenario/memory.h"

static inline bool serving_has_budget(const Scenario *scenario)
{
    return engine_traits(scenario->engine)->budget != BUDGET_AS_NEEDED;
}

/* The share of each card that the engine may take. */
double serving_share(const Scenario *scenario, const MemoryRules *rules);
/* The bytes that the engine takes of this card. */
double serving_usable(const Scenario *scenario, const MemoryRules *rules, int card);

/* Sets the cache, the overhead and the total of a need that has its weights, and each card's part.
 */
void serving_hold(const Scenario *scenario, const MemoryRules *rules, Need *need,
                  Holdings *holdings);
