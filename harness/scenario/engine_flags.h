/* How each engine is told its settings. The engines that tokcal starts, the flags in a ranking and
 * the printed command all take their words from here. */
#pragma once

#include "harness/scenario/scenario.h"

/* Where a value comes from, if not from the setting with that SettingId. */
enum {
    FROM_CONTEXT = SETTING_COUNT, /* of one request */
    FROM_ALL_CONTEXTS,
    FROM_CACHE_BYTES,       /* for all requests */
    FROM_DRAFT_LENGTH,      /* draft_max or the usual one; 0 if speculation is "none" */
    FROM_STEP_LENGTH,       /* one more than that */
    FROM_ACCEPTED_LENGTH,   /* tokens in a step at the given acceptance */
    FROM_ACCEPTED_BY_PLACE, /* the same as each place's chance: 1,0.5,0 */
    FROM_MEMORY_SHARE,
    FROM_BACKEND,
    FROM_NOTHING,
};

typedef enum {
    AS_FLAG,
    AS_VARIABLE,
    AS_OPTION, /* of a request or a Modelfile */
} Channel;

typedef enum {
    WHEN_KNOWN,
    WHEN_POSITIVE,
    WHEN_SEVERAL,
    WHEN_QUANTISED,
    WHEN_TENSORS_SPLIT,
    WHEN_LAYERS_SPLIT,
    WHEN_CARDS_DIFFER,
    WHEN_ON_CPU,
    WHEN_ON_VULKAN,
    WHEN_INTEGRATED, /* or if the GPU is unknown */
    WHEN_MTP,
    WHEN_DRAFT,
    WHEN_NGRAM,
    WHEN_OTHER_KIND,   /* of speculation */
    WHEN_MODEL_DRAFTS, /* any kind but ngram */
} Condition;

typedef struct {
    const char *name;
    Channel channel;
    int source;
    Condition when;
    const char *fixed; /* stands in for the source's value */
} EngineFlag;

typedef enum {
    START_WITH_MODEL,     /* the program is given the model and the flags */
    START_BESIDE_SERVICE, /* a service has the models; a second server takes the variables */
    START_IN_SERVICE,     /* a client has the service load the model */
} Start;

struct EngineFlags {
    const EngineFlag *rows; /* ends with {0} */
    const char *program, *subcommand;
    Start start;
    const char *model; /* the flag before the model, or NULL */
    const char *host;  /* the flag for its address; NULL if that has always been loopback */
    /* The variable for a fresh file through which its workers meet, or NULL. Without it they use
     * PyTorch's own store, which listens on every interface. */
    const char *meeting;
    const EngineFlags *within; /* of an engine that it starts and passes flags to, or NULL */
};

extern const EngineFlags llama_flags, ollama_flags, lemonade_flags, mlx_flags, vllm_flags,
    sglang_flags;

#define LOOPBACK "127.0.0.1"

/* The first row with this source, or NULL. */
const EngineFlag *engine_flags_find(const EngineFlags *flags, int source);
/* Our name for the kind of speculation that the engine calls word; else word itself. */
const char *engine_flags_kind(const EngineFlags *flags, const char *word);

enum { FLAG_VALUE_SIZE = 32 + 2 * DRAFT_LONGEST };
/* What follows the flag's name in this scenario; NULL if it is not to be given. */
const char *engine_flag_value(const EngineFlag *flag, const Scenario *scenario,
                              char buffer[FLAG_VALUE_SIZE]);

/* A scenario that knows no more than this, for what is told without a question. */
Scenario engine_flags_scenario(const char *engine, const Settings *settings, const char *backend,
                               double context);
