/* The tensors of the architectures that tokcal can build from their keys alone. */
#pragma once

#include "harness/model/gguf.h"

/* What sets an architecture's layers apart from Llama's. */
typedef enum {
    LAYOUT_QKV_BIAS = 1 << 0,
    LAYOUT_QK_NORM = 1 << 1,
    LAYOUT_POST_NORMS = 1 << 2,      /* after attention and after the feed-forward network */
    LAYOUT_FUSED = 1 << 3,           /* Q, K and V are one tensor, and so are gate and up */
    LAYOUT_SINKS = 1 << 4,           /* gpt-oss: attention sinks, and a bias on everything */
    LAYOUT_GATED_QUERY = 1 << 5,     /* the query's tensor holds an output gate too */
    LAYOUT_SHARED_GATE = 1 << 6,     /* the shared expert has a gate */
    LAYOUT_FUSED_DELTA = 1 << 7,     /* a linear-attention layer's alpha and beta are one tensor */
    LAYOUT_POST_NORM_NAME = 1 << 8,  /* ffn_norm is called post_attention_norm */
    LAYOUT_UNGATED = 1 << 9,         /* a feed-forward network has two matrices, not three */
    LAYOUT_ATTENTION_GATE = 1 << 10, /* an output gate in a tensor of its own */
    LAYOUT_DENSE_BESIDE_EXPERTS = 1 << 11,
    LAYOUT_HALF_LAYERS = 1 << 12, /* a layer is attention, a state space or a network, never two */
    LAYOUT_MAMBA = 1 << 13,
    LAYOUT_MAMBA_2 = 1 << 14,
    LAYOUT_STATE_IN_ALL = 1 << 15,    /* a state space runs beside each attention */
    LAYOUT_STATE_ALONE = 1 << 16,     /* there is nothing but state spaces */
    LAYOUT_ALTUP = 1 << 17,           /* Gemma 3n's further residual streams */
    LAYOUT_LOW_RANK_OUTPUT = 1 << 18, /* DeepSeek V4's attention */
    LAYOUT_DRAFT_LAYERS = 1 << 19,    /* a GGUF holds the layers for multi-token prediction */
    LAYOUT_TIED = 1 << 20,            /* the output layer is the input embedding */
    LAYOUT_VALUE_IS_KEY = 1 << 21,    /* in the layers that attend to everything */
} LayoutFlags;

typedef enum { MIXER_ATTENTION, MIXER_WINDOW, MIXER_RECURRENT, MIXER_NONE } Mixer;

typedef struct {
    Mixer mixer;
    double heads, kv_heads;
    double feed_forward; /* the dense network's length; 0 if it has none */
    bool has_experts;
} Layer;

/* Adds the tensors, as F32, that llama.cpp looks for given these keys and a Layer for each of
 * block_count. The sizes must be there. */
void layout_add_tensors(Gguf *gguf, const Layer *layers, LayoutFlags flags);
/* Adds the tensors that make a layer one for multi-token prediction. */
void layout_add_draft_inputs(Gguf *gguf, unsigned layer);
