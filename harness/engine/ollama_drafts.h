/* Whether an attached Ollama drafts. Its replies do not tell, so this follows its own rules. */
#pragma once

#include "harness/engine/speculation.h"

/* Sets the facts from the server's version and its reply to /api/show. */
void ollama_drafts_read(Engine *engine, const cJSON *shown);
