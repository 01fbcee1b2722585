/* What to measure: engines, models and tracks under one protocol, from a file or from flags. */
#pragma once

#include "harness/campaign/protocol.h"
#include "harness/campaign/sweep.h"

/* What a campaign's file and the command line can both set. */
typedef struct {
    const char *name, *protocol, *seed, *shard, *machine, *device, *prompts;
    GPtrArray *tracks;
    double bandwidth_gbs, context, runs, warmup, starts, budget_min, timeout, calm_wait;
    Flag no_pause, allow_load, equal_threads;
    Settings engine; /* for the engines that do not have their own */
    const char *cache_type;
    Sweep lists; /* likewise; campaign_fields leaves them out */
} CampaignSettings;

#define CAMPAIGN_AT(base, member) ((base) + offsetof(CampaignSettings, member))

#define CACHE_TYPE_FIELD(place)                                                                    \
    TEXT_FIELD("cache_type", place, "type_k and type_v at once", .placeholder = "TYPE")

/* The rows of a field table for CampaignSettings that lie at offset base in their struct, with the
 * settings' rows in their midst. */
#define CAMPAIGN_FIELDS(base, tracks_key, setting_rows)                                            \
    TEXT_FIELD("name", CAMPAIGN_AT(base, name), "the campaign's name"),                            \
        LIST_FIELD(tracks_key, CAMPAIGN_AT(base, tracks),                                          \
                   "gen-128, prefill-2k, prefill-256@32k, ...; repeats (default: the protocol's)", \
                   .placeholder = "ID"),                                                           \
        TEXT_FIELD("protocol", CAMPAIGN_AT(base, protocol),                                        \
                   "reference (default), fast, quick, or a YAML file"),                            \
        NUMBER_FIELD("runs", CAMPAIGN_AT(base, runs), "measured runs of each track",               \
                     .unit = UNIT_COUNT, .min = 1, .max = PROTOCOL_MAX_RUNS),                      \
        NUMBER_FIELD("warmup", CAMPAIGN_AT(base, warmup), "warm-ups before them",                  \
                     .unit = UNIT_COUNT, .max = PROTOCOL_MAX_RUNS),                                \
        NUMBER_FIELD(                                                                              \
            "starts", CAMPAIGN_AT(base, starts),                                                   \
            "fresh starts to spread the runs over, in turns (default: 1; fast, quick, sweeps: 3)", \
            .unit = UNIT_COUNT, .min = 1, .max = PROTOCOL_MAX_RUNS),                               \
        NUMBER_FIELD("budget", CAMPAIGN_AT(base, budget_min),                                      \
                     "look for the fastest set-up for this long, instead of measuring all",        \
                     .unit = UNIT_MINUTES, .min = 0.01, .placeholder = "MINUTES"),                 \
        FLAG_FIELD("no_pause", CAMPAIGN_AT(base, no_pause),                                        \
                   "leave the pauses out; the thermal guard stays"),                               \
        NUMBER_FIELD("timeout", CAMPAIGN_AT(base, timeout),                                        \
                     "silence that means a hung engine; the allowance per token scales with it",   \
                     .unit = UNIT_SECONDS, .min = 0.1, .placeholder = "SECONDS"),                  \
        NUMBER_FIELD("context", CAMPAIGN_AT(base, context),                                        \
                     "at most this context for each request (default: each model's own)",          \
                     .unit = UNIT_TOKENS, .min = 1, .max = SHAPE_MAX_CONTEXT),                     \
        NUMBER_FIELD("calm_wait", CAMPAIGN_AT(base, calm_wait),                                    \
                     "the longest wait for other work to end", .unit = UNIT_SECONDS,               \
                     .placeholder = "SECONDS"),                                                    \
        FLAG_FIELD("allow_load", CAMPAIGN_AT(base, allow_load),                                    \
                   "keep runs that other work disturbed; they are marked, and never fitted"),      \
        FLAG_FIELD("equal_threads", CAMPAIGN_AT(base, equal_threads),                              \
                   "on a processor, a thread for each core (default: with several engines)"),      \
        setting_rows TEXT_FIELD("seed", CAMPAIGN_AT(base, seed), "of the order (default: random)", \
                                .placeholder = "N"),                                               \
        TEXT_FIELD("prompts", CAMPAIGN_AT(base, prompts),                                          \
                   "your own prompts for generation tracks: text, or chats as JSONL",              \
                   .placeholder = "FILE"),                                                         \
        TEXT_FIELD("shard", CAMPAIGN_AT(base, shard), "run part I of N, counted from 1",           \
                   .placeholder = "I/N"),                                                          \
        TEXT_FIELD("machine", CAMPAIGN_AT(base, machine), "this machine's name in the results"),   \
        TEXT_FIELD("device", CAMPAIGN_AT(base, device),                                            \
                   "what runs the models (default: detected)", .placeholder = "ID"),               \
        NUMBER_FIELD("bandwidth", CAMPAIGN_AT(base, bandwidth_gbs), "its memory bandwidth",        \
                     .unit = UNIT_BANDWIDTH, .min = 0.1, .placeholder = "GB/S")

typedef struct {
    const char *path, *name, *quant, *sha256;
    double context;
    GPtrArray *engines, *tracks; /* NULL means all */

    Model *model;      /* NULL if a dry run finds no file */
    const char *place; /* where the campaign names it */
} ModelSetup;

typedef struct {
    CampaignSettings settings;
    GPtrArray *engines; /* of EngineSetup */
    GPtrArray *models;  /* of ModelSetup */
    GHashTable *places; /* where the file gives a key, or a track */
    GStringChunk *strings;

    Machine *machine; /* NULL unless it is to run here; owned */
    bool is_resumed;  /* so it has the defaults that it began with */
    bool cuts_batch;  /* it began when our own choice of a context could be under the batch */

    /* From campaign_prepare. */
    Protocol protocol;
    const char *protocol_hash;
    cJSON *chats; /* the user's prompts, or NULL */
    const char *prompts_hash;
    GPtrArray *setups; /* of EngineSetup: the engines, with each sweep's set-ups in its place */
    GPtrArray *swept;  /* owns the latter */
    GPtrArray *named;  /* of Track: those that the protocol lacks */
    unsigned shard, shards;
    DeviceCatalogue *devices;
} Campaign;

extern const Field campaign_fields[], campaign_engine_fields[], campaign_model_fields[];

Campaign *campaign_new(void);
/* Paths in the file are taken from its folder. */
Campaign *campaign_read(const char *path, GError **error);
void campaign_free(Campaign *campaign);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Campaign, campaign_free)

/* New entries with nothing set. place stands in errors. */
EngineSetup *campaign_add_engine(Campaign *campaign, const char *place);
ModelSetup *campaign_add_model(Campaign *campaign, const char *place);
/* What is known in settings replaces the campaign's. Its texts must outlive the campaign. */
void campaign_override(Campaign *campaign, const CampaignSettings *settings);

/* The path of a downloaded repository or Ollama tag; NULL for a file's name. Free with g_free. */
char *campaign_locate_model(const char *name);
/* Makes the paths of the prompts and the draft models absolute. NULL is the working folder. */
void campaign_anchor_files(Campaign *campaign, const char *folder);
SettingStore campaign_setting_store(Campaign *campaign);
/* A prepared campaign's number of fresh starts for each cell. */
double campaign_starts(const Campaign *campaign);
bool campaign_allows_load(const Campaign *campaign);

/* Takes text over, and returns a copy that lasts as long as the campaign. */
const char *campaign_take(Campaign *campaign, char *text);
/* "file:line:column" of a key or a track, or else the option that gave it. */
const char *campaign_place(const Campaign *campaign, const char *word, const char *option);

/* A file that campaign_read takes, with the home folder as "~". Free with g_free. */
char *campaign_to_yaml(const Campaign *campaign);
