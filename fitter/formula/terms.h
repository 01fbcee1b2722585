/* The physical terms whose sum is the time of a token. Each is an amount of work over a peak rate,
 * or a count times a latency. A form's scales set their size, and fitted effects multiply them. */
#pragma once

#include "fitter/formula/coefficients.h"
#include "fitter/formula/network.h"
#include "fitter/formula/peaks.h"
#include "harness/scenario/placement.h"

typedef enum {
    TERM_READ,
    TERM_EXPERT_READ,
    TERM_OUTPUT_READ,
    TERM_MATH,
    TERM_EXPERT_MATH,
    TERM_OUTPUT_MATH,
    TERM_UNPACK,
    TERM_ROWS,
    TERM_ACTIVATIONS,
    TERM_LAYER,
    TERM_ROUTING,
    TERM_RECURRENT,
    TERM_TOKEN,
    TERM_CACHE,
    TERM_ATTENTION,
    TERM_SCORES,
    TERM_RAMP,
    TERM_STATE,
    TERM_BARRIER,
    TERM_INPUT,
    TERM_CACHE_UNPACK,
    TERM_BATCH_VECTOR,
    TERM_BATCH_MATRIX,
    TERM_BATCH_LAYER,
    TERM_HOST_READ,
    TERM_HOST_MATH,
    TERM_HOST_CACHE,
    TERM_HANDOVER,
    TERM_COPY,
    TERM_CARDS,
    TERM_REDUCE,
    TERM_GRAPH_LAYER,
    TERM_GRAPH_ROUTING,
    TERM_GRAPH_STEP,
    TERM_GRAPH_REQUEST,
    TERM_GRAPH_MATH,
    TERM_GRAPH_CACHE,
    TERM_GRAPH_ATTENTION,
    TERM_GRAPH_STATE,
    TERM_GRAPH_REDUCE,
    TERM_GRAPH_LINK,
    TERM_DRAFT,
    TERM_VERIFY,
    TERMS
} Term;

/* The sets of terms that one effect can multiply together. */
enum {
    OF_READS = 1 << 0,
    OF_MATHS = 1 << 1,
    OF_STARTS = 1 << 2,
    OF_CONTEXT = 1 << 3,
    OF_EXPERTS = 1 << 4,
    OF_HOST = 1 << 5,
    OF_GRAPH = 1 << 6,
};

typedef struct {
    const char *name;  /* in the constants */
    const char *words; /* for people */
    unsigned sets;
} TermName;

extern const TermName term_names[TERMS];

/* A term, or that much of one which weights of one type cause. */
typedef struct {
    Term term;
    const char *type; /* "Q4_K", or NULL */
    double seconds;   /* for a token; above 0 */
} Part;

enum { WORK_MAX_PARTS = 4 * NETWORK_MAX_WEIGHTS + 2 * TERMS };

/* The processor beside a GPU. */
typedef struct {
    double bytes, flops, bus_bytes; /* a second */
    bool is_guessed;                /* its RAM's bandwidth */
} Host;

/* What one test asks of one device. */
typedef struct {
    const Form *form;
    const Group *group; /* the machine's or its kind's, or NULL */
    Scenario scenario;  /* on that device, with what its group has to say */
    bool generates;
    double batch;       /* tokens that go through the layers together */
    double all_threads; /* of a processor; unknown if neither its specs nor its group tell */
    double cores, thread_share; /* a processor's threads at work, and their share of all */
    double prompt, requests, cards;
    double tokens; /* of a generating step: one for each request, and those that were drafted */
    bool splits_tensors;
    bool is_graph;               /* see graph.c */
    double most_vector_requests; /* more are multiplied as tiles */
    double overlap;           /* micro-batches that follow each other closely; endless by tensors */
    double pipeline, speedup; /* against one card: that of a perfect pipeline, and the real one */
    double reach;             /* the furthest that any layer attends, in tokens */
    double cache_bits;
    bool unpacks_cache;
    InRam in_ram;
    Host host;
    double least_bytes, least_flops; /* that one device cannot do without, for a token */
    Network model;
    Peaks peaks;
    Part parts[WORK_MAX_PARTS];
    int n_parts;
} Work;

/* A row that names no engine is llama-bench's. */
static inline bool scenario_is_llama_server(const Scenario *scenario)
{
    return scenario->engine && scenario_is_llama_cpp(scenario) &&
           engine_traits(scenario->engine)->is_server;
}

static inline bool scenario_has_unlike_cards(const Scenario *scenario)
{
    return scenario->cards && scenario->settings.n_gpus > 1 && !scenario_is_on_cpu(scenario);
}

static inline Test work_test(const Work *work)
{
    return work->generates ? TEST_GENERATION : TEST_PREFILL;
}

/* The tokens of a step that the terms for requests at once cover. A GPU's drafted tokens have a
 * term of their own, as their cost was seen not to turn on the weights' type. */
static inline double work_batched(const Work *work)
{
    return work->peaks.is_cpu ? work->tokens : work->requests;
}

static inline bool work_offloads(const Work *work)
{
    return in_ram_any(&work->in_ram);
}

/* A form with no set-ups gives the time for all layers on the device, which the caller weighs
 * by its share. The scenario needs a test ("tg" or "pp"), a size and a parameter count. */
void work_init(Work *work, const Form *form, const Scenario *scenario, const Placement *placement,
               const DeviceShare *on, const Group *group);
/* For the device of a run that took place, as a fit needs it. */
void work_init_measured(Work *work, const Form *form, const MemoryRules *rules,
                        const Scenario *scenario, const Group *group);

/* The unusual settings of the work that no term follows. */
SettingSet work_unmodelled_settings(const Work *work);
