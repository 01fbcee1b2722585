/* What a speed or memory figure needs to know of a model. A catalogue row, a GGUF header, a
 * config.json and a run record all give one; whatever they lack is NAN or NULL. */
#pragma once

#include "harness/scenario/value.h"

typedef struct {
    const char *architecture;
    const char *model_class; /* "dense" or "moe" */
    double params, active_params, active_params_nominal;
    double n_layers, n_attention_layers, n_swa_layers, swa_window;
    double n_heads, n_kv_heads, head_dim, hidden, vocab;
    Flag tied_embeddings;
    double n_experts, n_experts_used, n_moe_layers, native_ctx;
    double kv_token_bytes, swa_token_bytes, state_bytes;
    const char *weight_mix; /* see mix.h */
    double n_mtp_layers;    /* for multi-token prediction, beside n_layers; 0 if it has no head */
} Shape;

/* The longest context that a command takes; models go up to 10 million tokens. */
enum { SHAPE_MAX_CONTEXT = 1 << 30 };

/* "dense" or "moe": the shape's own class, else what its other figures show. */
const char *shape_class(const Shape *shape);
bool shape_is_moe(const Shape *shape);
/* The advertised figure where there is one. NAN for a MoE that has no figure at all. */
double shape_active_params(const Shape *shape);

/* Bytes of f16 cache that one step reads when this many tokens are in it; sliding-window layers
 * stop at their window. NAN if the shape does not tell. */
double shape_kv_read_bytes(const Shape *shape, double tokens);

/* Bytes of f16 cache that llama.cpp sets aside for a context: a sliding-window layer keeps its
 * window and a micro-batch. llama.cpp first rounds the context up to SHAPE_CACHE_PADDING. */
enum { SHAPE_CACHE_PADDING = 256, SHAPE_MICRO_BATCH = 512 };
double shape_kv_allocated_bytes(const Shape *shape, double context);
