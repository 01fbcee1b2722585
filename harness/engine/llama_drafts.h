/* How a llama-server speculates, by its log and its slots. */
#pragma once

#include "harness/engine/speculation.h"

/* Adds the flags for the speculation that was asked for, if the build's help lists them. */
bool llama_drafts_add_flags(Engine *engine, GPtrArray *command, const char *help, GError **error);

/* The log up to where a draft's own model or context is loaded. Free with g_free. */
char *llama_drafts_cut_log(const char *log, bool keeps_head);
void llama_drafts_read_log(Engine *engine, const char *log);
/* Leaves the facts alone if the server has no /slots. /props says "none" whatever is on. */
void llama_drafts_ask(Engine *engine);
