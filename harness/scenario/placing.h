/* Chooses what leaves a card that is too small, and finds the longest context. */
#pragma once

#include "harness/scenario/placement.h"

/* The scenario's settings, with the fewest layers' experts in RAM that let the rest fit the cards,
 * and where that is not enough, with the fewest layers too. They stay as they are if all fits, or
 * if they place something already. */
Settings placing_choose(const Scenario *scenario, const MemoryRules *rules, Formula formula);

/* Whether the engine makes that choice itself, so that a placement includes it. */
bool placing_is_the_engines(const Scenario *scenario, const MemoryRules *rules, Formula formula);

/* The longest context, in steps of 256 up to the model's own, at which no more than the settings
 * say lies in RAM. 0 if there is none; NAN if the cache or the memory is unknown. */
double placing_longest_context(const Scenario *scenario, const MemoryRules *rules, Formula formula);
