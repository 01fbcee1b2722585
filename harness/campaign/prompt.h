/* Prompts of a given number of tokens, each starting with a nonce of its own. */
#pragma once

#include "harness/campaign/protocol.h"
#include "harness/engine/engine.h"

#define PROMPT_LABEL "[run:"
enum { NONCE_LENGTH = 32 };

/* What has been learnt of how one running engine counts one track's prompts. */
typedef struct {
    Engine *engine;
    const Track *track;
    bool is_ready;
    double bare_tokens;     /* by the server's count, of a prompt with no filler */
    double template_tokens; /* that the server adds to the tokenizer's */
    double tokens_per_char;
} Sizer;

typedef struct {
    char nonce[NONCE_LENGTH + 1];
    GString *text;
    GArray *ids;
    cJSON *messages;        /* a chat that the server is to template; else NULL */
    double expected_tokens; /* of a real prompt */
    bool may_end;           /* as in a Request */
    size_t filler_chars;
    double least_tokens, most_tokens; /* what the server may count; the same for exact ids */
    double shared_tokens;             /* the label and the template, which a cache may hold */
    double prefix_tokens;             /* of a turn, that must come from the cache; else 0 */
    double closing_tokens;            /* the last of those, which the server may read again */
    const char *count_source;
} Prompt;

void prompt_append_filler(GString *text, size_t chars);

/* The first call may send the server a few short requests, to see how it counts. */
bool prompt_make(Prompt *prompt, Sizer *sizer, double tokens, Timeouts timeouts, GError **error);
/* The built-in prompts that the track gets on this engine, or the label of the user's; or NULL. */
const char *prompt_content(const Engine *engine, const Track *track);
/* Whether the track gets real prompts instead of filler. */
bool prompt_is_real(const Engine *engine, const Track *track);
/* The real prompt with this number, from 0; they repeat. Filler comes before it if the track asks
 * for many more tokens. */
bool prompt_make_real(Prompt *prompt, Sizer *sizer, size_t number, Timeouts timeouts,
                      GError **error);
void prompt_clear(Prompt *prompt);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Prompt, prompt_clear)

/* Corrects the next prompt by the server's count of this one. */
void sizer_learn(Sizer *sizer, const Prompt *prompt, double counted_tokens);
