/* What each engine loads, where it runs, how it budgets memory, and what it does with a model that
 * is too large. Other files ask here, and never test an engine's name. */
#pragma once

#include "harness/scenario/tensor_type.h"
#include "harness/scenario/value.h"

/* Whose kernels and allocator it runs on. */
typedef enum { RUNTIME_OTHER, RUNTIME_GGML, RUNTIME_MLX, RUNTIME_TORCH } Runtime;

typedef enum {
    BUDGET_AS_NEEDED,      /* it allocates what its settings ask for */
    BUDGET_SHARE_OF_TOTAL, /* it takes a share of the card, and the cache gets what is left */
    BUDGET_HOLDS_BACK,     /* it keeps a reserve that grows with the card, and takes the rest */
} Budget;

typedef enum {
    SPILL_NEVER,     /* the whole model lies on the GPUs */
    SPILL_AS_TOLD,   /* its flags say which layers and experts lie in system RAM */
    SPILL_BY_ITSELF, /* it chooses, and takes no such flags */
} Spill;

typedef struct EngineFlags EngineFlags;

/* Each list ends with NULL, and starts with the usual choice. */
typedef struct {
    const char *name;  /* as --engine and records have it */
    const char *title; /* in sentences */
    Runtime runtime;
    bool is_llama_cpp; /* one of llama.cpp's own programs, so that a build's number applies */
    bool is_server;
    bool keeps_logits;           /* for a whole micro-batch, in every build */
    bool allocates_late;         /* a prompt's time can include allocating the whole context */
    const char *const *quants;   /* that are worth offering, the largest first */
    const char *usual_quant;     /* where neither the user nor the model's maker names one */
    const char *const *backends; /* NULL is any */
    const char *const *cache_types;
    const char *const *split_modes;
    const char *const *speculations; /* the kinds that it can be told; NULL is any */
    Budget budget;
    Spill spill;
    QuantFormat format;
    int most_requests; /* at once, by its own limit or by default */
    /* The starts of the architectures that it serves one request at a time, or NULL. */
    const char *const *serial_architectures;
    const char *const *too_old; /* the architectures of cards that it has no kernels for, or NULL */
    const EngineFlags *flags;   /* how its settings are spelt, or NULL */
    bool has_one_cache_type;    /* for keys and values */
    bool takes_tags;            /* of Ollama's library, and always with their vision */
} EngineTraits;

/* NULL is llama-server. An engine that the table lacks gets traits that promise nothing. */
const EngineTraits *engine_traits(const char *name);
/* The engine that is meant for such weights where none is named. */
const EngineTraits *engine_traits_for_format(QuantFormat format);

/* Those that a question can name; ends with NULL. */
extern const char *const engine_names[];
