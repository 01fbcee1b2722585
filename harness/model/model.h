/* A model on disk: a GGUF, whole or split, a config.json, or a folder with a config.json. */
#pragma once

#include "harness/base/field.h"
#include "harness/base/json.h"
#include "harness/model/model_type.h"
#include "harness/model/quant.h"
#include "harness/scenario/allocation.h"
#include "harness/scenario/shape_fields.h"

#define MODEL_SYNTHETIC_KEY "tokcal.synthetic"

/* Where an engine gets a model's weights. Each may be NULL. */
typedef struct {
    const char *path;             /* on this machine */
    const char *gguf_repo, *file; /* on the Hub; the file, if one was named or chosen */
    const char *repo;             /* the safetensors on the Hub */
    const char *mlx_repo;         /* without its "-4bit" */
    const char *ollama_tag;
    bool repo_has_quant; /* its name says the model's named_quant */
} ModelSource;

/* A model as someone has published it: in one quantisation, at one address. */
typedef struct {
    const char *name, *label; /* "unsloth/Qwen3-8B-GGUF" and "Q4_K_M"; "llama3.2" and "1b" */
    bool is_tag;              /* in Ollama's library, not on the Hub */
    bool is_listed_whole;     /* no other label stands under that name */
    const Quant *quant;
    double bytes;    /* NAN if unknown. Only a GGUF on the Hub has its projector apart */
    double rounding; /* half the last digit of that figure, in bytes */
    double projector_bytes, native_ctx;
} Edition;

typedef struct {
    const char *name;    /* without folder, quantisation, shard number or extension */
    const char *format;  /* "gguf", "safetensors", "mlx", or NULL for a bare config.json */
    const char *quant;   /* "Q4_K_M", "BF16"; NULL if unknown */
    bool synthetic;      /* written by tokcal synth */
    double file_bytes;   /* of all weight files; NAN for a bare config.json */
    double tensor_bytes; /* the weights alone, as llama-bench's model_size */
    char **files;        /* the weight files' paths, in order; ends with NULL */
    Shape shape;
    Gguf *header;      /* with the tensors of all shards */
    bool header_only;  /* a GGUF that ends where its weights would begin */
    bool is_projector; /* an mmproj file: the vision or audio part of a model */
    /* For a config.json of an unknown model type, whose shape has neither. */
    double estimated_params, estimated_active_params;
    TensorKnowledge tensors;  /* for a config.json */
    double stated_bits;       /* of a layer's weight, by a config.json's quantization_config */
    bool is_quantised;        /* by such a config, whether or not its bits are understood */
    bool native_ctx_guessed;  /* it is that of the model which this one derives from */
    QuantFormat named_format; /* that the name implies, where named_quant leaves it open */
    const char *listed_id;    /* of the catalogue's model with this shape, if it was named so */
    const char *named_quant;  /* the quantisation in a name that is not a file's */
    const char *note;         /* how a name was taken, where that is not evident */
    const char *precision;    /* in which its maker published it; NULL is 16 bits */
    double projector_bytes;   /* of its parts for vision and audio, in 16 bits; 0 if it has none */
    ModelSource source;
    GArray *editions;             /* of Edition, the usual ones first; NULL if none is known */
    const Edition *named_edition; /* the tag of Ollama's by which it was named */
    GStringChunk *strings;
} Model;

/* Reads headers, never weights. On a short or malformed file, or a missing shard, returns NULL
 * and names the path and offset in error. An architecture that tokcal does not know is no error. */
Model *model_read(const char *path, GError **error);
/* For describing a model, not for running it: also takes a GGUF's header without its weights. */
Model *model_describe(const char *path, GError **error);
/* Without json, a model of which nothing is known yet. */
Model *model_from_config(const cJSON *json, const char *name, GError **error);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

/* Whether a user means a file: it exists, or the text looks like a path. */
bool model_is_path(const char *name_or_path);

/* A copy that lasts as long as the model; NULL for NULL. */
const char *model_keep(Model *model, const char *text);

/* The bytes of the tables that llama.cpp keeps in system RAM alone: Gemma's per-layer embeddings,
 * and the input embedding unless the output layer shares it. */
double model_embedding_bytes(const Model *model);

/* The shape that a header gives. Texts borrow from it. */
Shape model_header_shape(const Gguf *header);

/* One for each layer, or NULL if the header lists no tensors. Free with g_free. */
LayerSize *model_layer_sizes(const Gguf *header, const Shape *shape);
/* Its weight_mix alone, after its tensors have got other types. */
const char *model_header_mix(const Gguf *header, const Shape *shape);
bool model_is_expert(const GgufTensor *tensor);
