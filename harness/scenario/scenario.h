/* A model, a machine, an engine with its settings, and a workload: all that a speed depends on.
 * Run records, observations and questions each give one. Texts are borrowed. */
#pragma once

#include "harness/scenario/allocation.h"
#include "harness/scenario/device.h"
#include "harness/scenario/engine_traits.h"
#include "harness/scenario/settings.h"
#include "harness/scenario/shape.h"

/* A model's files, in bytes. */
typedef struct {
    double file, tensors;
    double embedding; /* the input embedding, where the output layer does not share it; else 0 */
    double projector; /* 0 if there is none */
    const LayerSize *layers; /* one for each of the shape's, or NULL */
    double
        doubt; /* how far an estimate of the weights may be off, as a share; 0 if they are known */
    /* For multi-token prediction. They are not loaded, but -ngl and -ts count them. */
    double draft_layers;
} Sizes;

/* A model that drafts for another. Each figure is 0 or NAN if it is not known. */
typedef struct {
    double bytes, n_layers, kv_token_bytes;
} Draft;

typedef struct {
    const char *test; /* "tg" or "pp" */
    double n_tokens;  /* that are timed */
    double depth;     /* tokens in the cache when the timed part starts */
    double context;   /* memory is set aside for this many */
    double cached;    /* of a question's prompt, which is its depth */
} Workload;

typedef struct {
    const char *model, *quant;
    Shape shape;
    Sizes sizes;
    Draft draft;
    bool native_ctx_guessed; /* it is that of another variant of the model */

    Device device;       /* of several cards, the first */
    const Device *cards; /* one for each of n_gpus, in the engine's order; NULL if all are alike */
    bool has_other_bandwidth; /* than the device is listed with */
    const char *backend;
    const char *machine; /* whose it is; NULL is a typical one of its kind */
    Device host; /* the processor beside a card; with unknown memory, nothing is offloaded */

    const char *engine; /* NULL is llama.cpp */
    double build;       /* llama.cpp's number; unknown is today's */
    Flag hobbled;       /* the build leaves the processor's vector instructions unused */
    Settings settings;
    double memory_share; /* of a GPU, where an engine must take less than its usual one; else 0 */
    const char *other_settings; /* those that the table lacks, as "name=value" or as arguments */
    Flag full_offload;          /* as it was seen; if unknown, placement decides */

    Workload workload;
} Scenario;

static inline bool scenario_generates(const Scenario *scenario)
{
    return text_is(scenario->workload.test, "tg");
}

static inline bool scenario_is_on_cpu(const Scenario *scenario)
{
    return text_is(scenario->backend, "cpu");
}

static inline const Device *scenario_card(const Scenario *scenario, int index)
{
    return scenario->cards ? &scenario->cards[index] : &scenario->device;
}

static inline bool engine_takes_gguf(const char *engine)
{
    return engine_traits(engine)->format == QUANT_GGUF;
}

static inline bool scenario_is_llama_cpp(const Scenario *scenario)
{
    return engine_traits(scenario->engine)->is_llama_cpp;
}

/* Whether several cards would each hold a part of every layer. */
bool scenario_splits_tensors(const Scenario *scenario);

/* The settings that differ from the usual ones in a way that can move this scenario's speed.
 * all_threads is how many keep the processor busy, and may be unknown. */
SettingSet scenario_unusual_settings(const Scenario *scenario, double all_threads);
/* Whether other_settings has any but those that only say how the model is loaded. */
bool scenario_has_other_settings(const Scenario *scenario);
