/* ggml's tensor types. Numbers and block sizes are from ggml.h and ggml-common.h. */
#pragma once

#include <stdint.h>

/* The types that code refers to; tensor_type knows all. */
typedef enum {
    TYPE_F32 = 0,
    TYPE_F16 = 1,
    TYPE_Q4_0 = 2,
    TYPE_Q4_1 = 3,
    TYPE_Q5_0 = 6,
    TYPE_Q5_1 = 7,
    TYPE_Q8_0 = 8,
    TYPE_Q2_K = 10,
    TYPE_Q3_K = 11,
    TYPE_Q4_K = 12,
    TYPE_Q5_K = 13,
    TYPE_Q6_K = 14,
    TYPE_IQ2_XXS = 16,
    TYPE_IQ4_NL = 20,
    TYPE_IQ3_S = 21,
    TYPE_IQ4_XS = 23,
    TYPE_BF16 = 30,
    TYPE_MXFP4 = 39,
    TYPE_COUNT = 44,
} TypeId;

/* How weights are stored, which decides the engines that load them. */
typedef enum {
    QUANT_GGUF,
    QUANT_MLX,         /* every matrix has its bits */
    QUANT_SAFETENSORS, /* the layers have its bits, and the embeddings 16 */
} QuantFormat;

typedef struct {
    const char *name;
    uint32_t block_values, block_bytes;
} TensorType;

/* NULL for a number that is unassigned or withdrawn. */
const TensorType *tensor_type(uint32_t id);
/* Of a value, with its share of the block's scales. The type must exist. */
double tensor_type_bits(uint32_t id);
