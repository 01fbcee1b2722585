/* One run: a line of runs.jsonl, a row of runs.csv. It holds all that a refit needs. */
#pragma once

#include "harness/base/field.h"
#include "harness/catalogue/device.h"
#include "harness/host/monitor.h"
#include "harness/record/setting_fields.h"
#include "harness/scenario/shape_fields.h"

enum { RECORD_SCHEMA = 1 };

#define STATUS_OK "ok"
#define STATUS_FAILED "failed"
#define STATUS_LOAD_FAIL "skip:load_fail"
#define STATUS_CTX_EXCEEDED "skip:ctx_exceeded"
#define STATUS_OUTRUN "skip:outrun"

#define STAGE_SEARCH "search"
#define STAGE_CONFIRM "confirm"

/* record_fields says what each member means. */
typedef struct {
    double schema;
    const char *time, *campaign, *machine;
    const char *engine, *label, *backend, *model, *quant, *track;
    double cell, run, attempt;
    Flag warmup;
    const char *status, *reason, *nonce;

    double input_tokens, output_tokens, ttft_ms, prefill_tps, gen_tps, hit_rate;
    double cached_tokens, duration_ms;
    const char *input_count_source, *output_count_source;

    const char *test;
    double n_tokens, depth;
    const char *protocol, *protocol_hash, *seed, *harness_version;

    const char *engine_version, *build_commit, *cpu_features, *engine_limits;
    double build;
    Flag hobbled;
    double context;
    Settings settings;
    Flag full_offload;
    const char *weights_placement, *cache_placement;
    const char *engine_args;

    Device device;
    const char *cards;
    Device host; /* the processor beside a GPU */
    const char *driver, *os;

    const char *model_file, *model_format, *model_sha256;
    Flag synthetic;
    double size_bytes;
    Shape shape;

    MachineState state;
    double energy_per_token_j, other_requests;

    double total_gen_tps, total_prefill_tps, gen_tps_p10, gen_tps_p1, ttft_ms_p90, ttft_ms_p99;
    const char *request_gen_tps, *request_ttft_ms;

    const char *sweep, *stage;
    double start, spent_s;

    /* settings.acceptance is only ever the forced one: a measured one would split the cell. */
    double draft_tokens, draft_accepted, step_ms;
    Flag acceptance_forced;
    double load_s;
    const char *prompts_hash;
} Record;

extern const Field record_fields[];

bool record_is_ok(const Record *record);
/* Whether the run counts towards medians and fits: ok, and no warm-up. */
bool record_is_measured(const Record *record);
/* Whether other work, other clients or a stall can have moved the rate, whatever the status. */
bool record_was_disturbed(const Record *record);
/* The most other load, in cores, that leaves the run alone. */
double record_load_limit(const Record *record);
/* The track's own rate: generation for "tg", prefill for "pp". Of several requests at once, their
 * total. */
double record_rate(const Record *record);
/* The MiB of weights on each GPU, as a tensor_split; NULL if there are not several. */
const char *record_split_of_weights(const Record *record);

/* With its newline. Free with g_free. */
char *record_to_line(const Record *record);
/* Texts borrow from json. Refuses a schema newer than ours. The caller adds the place. */
bool record_from_json(Record *record, const cJSON *json, GError **error);
