/* The keys and columns of a Shape. */
#pragma once

#include "harness/scenario/field_table.h"
#include "harness/scenario/shape.h"

extern const char *const shape_classes[];

#define SHAPE_NUMBER(base, member, ...)                                                            \
    NUMBER_FIELD(#member, (base) + offsetof(Shape, member), __VA_ARGS__)

/* What a Shape tells of the layers. */
#define SHAPE_LAYER_FIELDS(base)                                                                   \
    SHAPE_NUMBER(base, n_layers, "layers", .unit = UNIT_COUNT),                                    \
        SHAPE_NUMBER(base, n_attention_layers, "layers that attend to the whole context",          \
                     .unit = UNIT_COUNT),                                                          \
        SHAPE_NUMBER(base, n_swa_layers, "layers with a sliding window", .unit = UNIT_COUNT),      \
        SHAPE_NUMBER(base, swa_window, "the window, in tokens", .unit = UNIT_TOKENS),              \
        SHAPE_NUMBER(base, n_heads, "attention heads", .unit = UNIT_COUNT),                        \
        SHAPE_NUMBER(base, n_kv_heads, "key and value heads", .unit = UNIT_COUNT),                 \
        SHAPE_NUMBER(base, head_dim, "size of a head", .unit = UNIT_COUNT),                        \
        SHAPE_NUMBER(base, hidden, "embedding length", .unit = UNIT_COUNT),                        \
        SHAPE_NUMBER(base, vocab, "vocabulary size", .unit = UNIT_COUNT),                          \
        FLAG_FIELD("tied_embeddings", (base) + offsetof(Shape, tied_embeddings),                   \
                   "the output layer reuses the input embedding"),                                 \
        SHAPE_NUMBER(base, n_experts, "experts in a layer", .unit = UNIT_COUNT),                   \
        SHAPE_NUMBER(base, n_experts_used, "experts used for a token", .unit = UNIT_COUNT),        \
        SHAPE_NUMBER(base, n_moe_layers, "layers with experts", .unit = UNIT_COUNT),               \
        SHAPE_NUMBER(base, native_ctx, "the model's own context length", .unit = UNIT_TOKENS),     \
        SHAPE_NUMBER(base, kv_token_bytes, "f16 cache per token, over all whole-context layers",   \
                     .unit = UNIT_BYTES),                                                          \
        SHAPE_NUMBER(base, swa_token_bytes, "f16 cache per token, over all sliding-window layers", \
                     .unit = UNIT_BYTES),                                                          \
        SHAPE_NUMBER(base, state_bytes, "recurrent state of one sequence", .unit = UNIT_BYTES),    \
        TEXT_FIELD("weight_mix", (base) + offsetof(Shape, weight_mix),                             \
                   "parameters by place and tensor type"),                                         \
        SHAPE_NUMBER(base, n_mtp_layers, "layers of an MTP head, beside the others",               \
                     .unit = UNIT_COUNT)

/* The rows of a field table for a Shape that lies at offset base in its struct. */
#define SHAPE_FIELDS(base)                                                                         \
    TEXT_FIELD("architecture", (base) + offsetof(Shape, architecture), "llama.cpp's name for it"), \
        TEXT_FIELD("class", (base) + offsetof(Shape, model_class), "dense or moe",                 \
                   .choices = shape_classes),                                                      \
        SHAPE_NUMBER(base, params, "all parameters", .unit = UNIT_PARAMS),                         \
        SHAPE_NUMBER(base, active_params, "parameters less idle experts", .unit = UNIT_PARAMS),    \
        SHAPE_NUMBER(base, active_params_nominal, "active parameters as advertised",               \
                     .unit = UNIT_PARAMS),                                                         \
        SHAPE_LAYER_FIELDS(base)

extern const Field shape_fields[];
