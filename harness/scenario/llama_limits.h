/* The settings with which today's llama.cpp does not start. */
#pragma once

#include "harness/scenario/scenario.h"

/* A reason's code, which takes no arguments. NULL if it starts, or if the engine is not built on
 * llama.cpp. Memory plays no part. */
const char *llama_refusal(const Scenario *scenario);
/* Whether the engine is built on llama.cpp, and only Ollama's own runner, which is gone, loaded it.
 */
bool llama_lacks_architecture(const Scenario *scenario);
