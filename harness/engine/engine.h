/* An inference engine, started by tokcal or attached to. Each kind is one file and one EngineOps.
 * The runner asks what an engine can do, never what it is called. */
#pragma once

#include "harness/engine/reply.h"
#include "harness/host/child.h"
#include "harness/host/gpus.h"
#include "harness/model/model.h"
#include "harness/record/record.h"

#define API_KEY_VARIABLE "TOKCAL_API_KEY"

typedef enum {
    CAN_RESTART = 1 << 0,       /* else prefill tracks are not cold */
    CAN_DISABLE_CACHE = 1 << 1, /* else only the nonce defeats it */
    CAN_IGNORE_EOS = 1 << 2,    /* else the prompt asks for a long answer */
    CAN_TOKENIZE = 1 << 3,      /* else the prompt is sized by the server's counts */
    CAN_TAKE_IDS = 1 << 4,      /* else the prompt is sent as text */
    CAN_DO_ALL = (1 << 5) - 1,
} Capability;

typedef struct EngineOps EngineOps;

/* For each setting, and then for cache_type, the texts of a sweep's values; or NULL. */
enum { SWEEP_CACHE_TYPE = SETTING_COUNT, SWEEP_KEYS };
typedef struct {
    GPtrArray *values[SWEEP_KEYS];
} Sweep;

/* What a campaign asks of an engine. Unknown values are the engine's to choose. */
typedef struct {
    const char *name, *label;
    const char *program; /* as given; program_path is what was found */
    const char *url, *model, *backend, *api_key_env;
    GPtrArray *args;
    Settings settings;
    const char *cache_type; /* stands for type_k and type_v */
    Flag offload;
    Sweep lists; /* given in place of values; none of the set-ups that they make has any */

    const char *entry_label, *sweep; /* a sweep's set-up has both, one after the other, as label */
    const EngineOps *ops;
    const char *program_path;
    const char *subcommand;  /* comes first, where one program holds several */
    const char *passed_over; /* tells of a worse program that was found first */
    const char *place;       /* where the campaign names it */
    const cJSON *chats;      /* the user's prompts, or NULL */
} EngineSetup;

typedef struct {
    const char *text;
    const GArray *ids; /* of int; used instead of text if the engine CAN_TAKE_IDS */
    double max_tokens, temperature;
    unsigned cache_slot;   /* from 1: the prompt cache serves it, in this slot if we can choose */
    const cJSON *messages; /* a chat for the ops' chat_path, instead of text; or NULL */
    bool may_end;          /* at end-of-text: what a model writes past it tends to repeat */
} Request;

/* How long silence may last before the engine counts as hung. */
typedef struct {
    double first_token_s, next_token_s;
} Timeouts;

/* For an engine that times itself: one process, which repeats each prompt and then the generation.
 */
enum { BENCH_MOST_PROMPTS = 8 };
typedef struct {
    double prompt_tokens[BENCH_MOST_PROMPTS];
    int prompts;
    double gen_tokens, depth;
    int repeats;
    bool is_warmed_up; /* by the first repeats, so the engine need not see to it */
    double timeout_s;  /* for one repeat */
} Bench;

/* A GPU as the engine names it, and the bytes that it put there. */
typedef struct {
    const char *id; /* "CUDA0" */
    GpuReport report;
    double free_bytes; /* before the load */
    double weights_bytes, cache_bytes, compute_bytes;
} EngineGpu;

/* What tells whether an attached server has other clients. */
typedef struct {
    const char *path; /* NULL if nothing does */
    GArray *tasks;    /* the last one of each slot */
    double running, started;
} Traffic;

typedef struct {
    const EngineSetup *setup;
    Machine *machine;
    const DeviceCatalogue *catalogue;
    Settings asked;         /* the set-up's, with what this machine needs */
    const char *model_path; /* NULL when attached, unless inspect finds it on this machine */
    const Model *model;     /* likewise */
    double context;         /* of each request; NAN if neither campaign nor model says */
    const char *log_path;
    bool keeps_prompts; /* it is started with its prompt cache on, for turns */
    bool equal_threads; /* it is compared with others, which would choose other numbers */

    const char *url;  /* without /v1 */
    const char *port; /* for launch; url has it */
    const char *api_key;
    const char *served_name;   /* the model's name in requests; starts as setup->model */
    const char *generate_path; /* starts as the ops' */
    const char *scratch;       /* a folder that launch made; removed when the engine stops */
    Child *child;
    double started_s; /* from when the load counts */
    unsigned can; /* starts as the ops'; attaching takes CAN_RESTART and CAN_DISABLE_CACHE away */

    /* What the engine says of itself: backend, engine_version, context, full_offload and so on.
     * Known fields go into every record. */
    Record facts;
    GArray *gpus;          /* of EngineGpu: those that hold the model, or until then that should */
    const char *misplaced; /* why the model does not lie as the settings say, or NULL */
    Traffic traffic;
    bool fills_answers;     /* the last answer had a piece for every token that was asked for */
    bool remembers_answers; /* and drafts from them, so that a repeated prompt would be too fast */
    double idle_load_s;     /* a reply's load_s when there is nothing to load */
    GStringChunk *strings;
    Model *found_model;
} Engine;

struct EngineOps {
    const char *name;
    const char *program;        /* NULL if it can only be attached to */
    const char *install;        /* a remedy for when the program is missing */
    const char *const *formats; /* of Model, that it loads */
    unsigned can;
    bool batches_each_request; /* and so cuts the batch to one request's context */

    /* Optional: the settings that it takes, but for parallel, which every server does. */
    SettingSet (*settings)(void);
    SettingSet by_request; /* those of them that an attached server takes too */
    /* Optional: sets program_path and subcommand, instead of the first program that is found. */
    void (*find)(EngineSetup *setup, Machine *machine, GStringChunk *strings);
    /* Starts the server with engine_spawn, and waits with engine_await. */
    bool (*launch)(Engine *engine, GError **error);
    /* After launching or attaching: has the model loaded, fills facts, and checks them. */
    bool (*inspect)(Engine *engine, GError **error);
    /* Appends ids, with the special tokens that the server would add. */
    bool (*tokenize)(Engine *engine, const char *text, GArray *ids, GError **error);
    /* Optional: a chat as the model's template writes it. Free with g_free. */
    char *(*render)(Engine *engine, const cJSON *messages, GError **error);
    const char *generate_path;
    const char *chat_path; /* for an engine that cannot render */
    cJSON *(*request)(const Engine *engine, const Request *request);
    EventReader read_event;
    /* Optional: after a sizing request was refused, asks for less. False if it has no idea. */
    bool (*adapt)(Engine *engine, const char *refusal);
    /* Optional: after a turn, sets the cached_tokens that the replies lack. */
    void (*count_cached)(Engine *engine, Reply *replies, size_t count);
    /* Optional, where replies have no counts: the totals since the server started. */
    Drafts (*count_drafts)(Engine *engine);
    /* Optional: after each run, checks that the settings still hold. */
    bool (*recheck)(Engine *engine, const Reply *reply, GError **error);

    /* Instead of all the above but inspect. collect appends each repeat's seconds. */
    bool (*bench_start)(Engine *engine, const Bench *bench, GError **error);
    bool (*bench_collect)(Engine *engine, const Bench *bench, GArray *seconds, GError **error);
};

/* Ends with NULL. */
extern const EngineOps *const engine_registry[];
const EngineOps *engine_find(const char *name, GError **error);

/* Sets the set-up's program_path, which stays NULL if there is none. Without a machine, none is
 * started to see which is best. Texts go into strings. */
void engine_find_program(EngineSetup *setup, Machine *machine, GStringChunk *strings);

/* How many it is sent at once. */
double engine_setup_requests(const EngineSetup *setup);

/* The arguments must outlive the engine. */
Engine *engine_new(const EngineSetup *setup, Machine *machine, const DeviceCatalogue *catalogue);
/* Before it starts. An attached server has no model of ours. */
void engine_set_model(Engine *engine, const char *path, const Model *model, double context,
                      const char *log_path);
/* Stops it too. */
void engine_free(Engine *engine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Engine, engine_free)

/* Launches or attaches, and inspects. */
bool engine_start(Engine *engine, GError **error);
/* Sends the requests at once. The replies hold what came even if this fails. */
bool engine_generate(Engine *engine, const Request *requests, size_t count, Timeouts timeouts,
                     Reply *replies, GError **error);
/* For a problem with a server that we started. If that has ended, its signal or exit code and the
 * telling line of its log take the problem's place: a broken connection says less. */
void engine_explain(Engine *engine, GError **problem);
/* The machine's Gpus that hold the model, or that would if the engine has not said. */
GPtrArray *engine_machine_gpus(const Engine *engine);
/* Whether it computes on the processor alone, as far as is known. */
bool engine_is_on_processor(const Engine *engine);
/* "no_restart no_tokenizer", or NULL if it can do all. */
const char *engine_limits(Engine *engine);

/* Whether anything answers at an attached engine's address, and its key can be sent. */
bool engine_check_address(const EngineSetup *setup, GError **error);
