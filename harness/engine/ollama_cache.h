/* Only Ollama's newest releases say in a reply what came from the cache. The others log it. */
#pragma once

#include "harness/engine/engine.h"

/* For the replies to the last requests. They stay as they are unless we started the server. */
void ollama_count_cached(Engine *engine, Reply *replies, size_t count);
