/* How to measure: tracks, repeats, pauses and limits. Protocols are data, in protocols/. */
#pragma once

#include "harness/record/setting_fields.h"

enum { PROTOCOL_MAX_RUNS = 10000, TRACK_LEAST_INPUT = 64 };

typedef struct {
    const char *id;
    const char *test; /* "tg" or "pp" */
    double input, output;
    double cached; /* a prefill's input comes after this many tokens in the cache; else NAN */
} Track;

/* protocol_fields says what each member means. Times are in seconds. */
typedef struct {
    const char *name, *version;
    double warmup, warmup_input, warmup_output;
    double runs, starts, min_runs, tight_percent, retries;
    double pause_run, pause_track, pause_model, pause_engine, settle;
    double thermal_limit_c, cooldown, max_cooldowns;
    Settings settings;
    double temperature, min_output;
    double timeout, timeout_per_token;
    GArray *tracks; /* of Track */
} Protocol;

extern const Field protocol_fields[];

/* Whether a campaign's "protocol" names a file, and not a built-in protocol. */
bool protocol_is_file(const char *name_or_path);
/* Lays a protocol over the reference. Texts go into strings. */
bool protocol_load(Protocol *protocol, const char *name_or_path, GStringChunk *strings,
                   GError **error);
void protocol_clear(Protocol *protocol);

const Track *protocol_track(const Protocol *protocol, const char *id, GError **error);
/* With every key, so that it stands alone. Free with g_free. */
char *protocol_to_yaml(const Protocol *protocol);

/* The track that a name describes: gen-128, prefill-2k, or either with a depth such as @32k.
 * It has the protocol's id if that has the same track, else one in strings. */
bool track_from_name(Track *track, const char *name, const Protocol *protocol,
                     GStringChunk *strings, GError **error);
bool track_is_prefill(const Track *track);
/* Whether it is a prefill after a cached prefix. */
bool track_is_turn(const Track *track);
/* The whole prompt's tokens, and those in the cache when the timed part starts. */
double track_prompt(const Track *track);
double track_depth(const Track *track);
/* The tokens that the track times. */
double track_tokens(const Track *track);
