/* What a server streamed in answer to one prompt, with the time that each piece came. */
#pragma once

#include "harness/base/json.h"
#include "harness/base/number.h"
#include "harness/engine/fault.h"

typedef struct {
    double at_s;
    size_t bytes; /* at least 1; a piece is not always one token */
} Piece;

/* What an engine counts of speculation. */
typedef struct {
    double tokens, accepted, steps;
} Drafts;
#define DRAFTS_UNKNOWN ((Drafts){NAN, NAN, NAN})

typedef struct {
    double sent_s;
    double now_s;   /* when the bytes being read came */
    GArray *pieces; /* of Piece */
    bool finished;  /* the server said that the answer is complete */
    bool closed;    /* and that nothing follows */
    bool withheld;  /* it generated tokens that it did not stream */
    bool saw_reasoning;
    bool hit_limit;    /* it says that the limit on tokens ended the answer */
    bool has_nameless; /* the first piece's event had no id */
    guint empty_pieces;
    bool follows_prefix; /* the prompt's start was meant to come from the cache */
    /* The server's own counts; NAN until it gives them. Input includes the cached tokens. */
    double input_tokens, output_tokens, cached_tokens;
    double load_s;                 /* spent waiting for the model, where the server says */
    double prompt_s, generation_s; /* by the server's clock; NAN unless it tells */
    Drafts drafts;
    GError *error; /* the first fault */
} Reply;

/* An engine's reading of one event. Errors have been dealt with before. */
typedef void (*EventReader)(const cJSON *event, Reply *reply);

void reply_init(Reply *reply);
void reply_clear(Reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)

/* Generated text came; it may be empty for a control token. */
void reply_add_piece(Reply *reply, const char *text);
/* Sets *count from object's key, if that holds a possible number of tokens. */
void reply_take_count(double *count, const cJSON *object, const char *key);
void reply_fault(Reply *reply, Fault code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Turns a server's error, as JSON of any usual form or as plain text, into a fault that keeps
 * its message. http_status is 0 for an error inside a stream. Is false. */
bool reply_server_error(const char *body, long http_status, GError **error);
