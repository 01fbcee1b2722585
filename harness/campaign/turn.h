/* An agent's turn: new tokens after a prefix that the server has in its cache. */
#pragma once

#include "harness/campaign/prompt.h"

/* The long starts of one track's prompts on one running engine. They serve all its runs. */
typedef struct {
    Track track; /* that sizes them */
    Sizer sizer;
    GArray *stems;    /* of Prompt, one for each request */
    size_t new_chars; /* of text that make the new tokens; 0 until it is known */
} Turns;

void turns_clear(Turns *turns);

/* Has the server read each request's prefix, untimed, and makes the prompts that continue them.
 * The prompts are zeroed before, and are the caller's to clear. */
bool turns_prepare(Turns *turns, Engine *engine, const Track *track, Timeouts timeouts,
                   Prompt *prompts, size_t count, GError **error);
