/* Whether an engine speculates as it was asked to, and what a run drafted. Each engine puts what it
 * says of itself into its facts. */
#pragma once

#include "harness/engine/adapter.h"

/* For an engine that shows that it drafts, but not how. */
#define SPECULATION_UNNAMED "unnamed"

/* Sets the facts from the engine's own words. A NULL kind is no speculation. */
void speculation_set(Engine *engine, const EngineFlags *flags, const char *kind, double draft_max,
                     const char *draft_model);
/* For a forced number of tokens in a step; NAN if acceptance is left to the text. */
void speculation_set_forced(Engine *engine, double step_tokens);

/* Before a launch: whether the model can draft as asked. */
bool speculation_check_model(const Engine *engine, GError **error);
/* After inspecting: holds the facts against what was asked, and completes them. */
bool speculation_check(Engine *engine, GError **error);

/* The engine's running totals, for speculation_record. */
Drafts speculation_begin(Engine *engine);
/* Adds the counts and the step to a record that has its rates. A fault if a plain run drafted. */
bool speculation_record(Engine *engine, Drafts before, const Reply *replies, size_t count,
                        Record *record, GError **error);
