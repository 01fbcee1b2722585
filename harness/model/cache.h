/* What llama.cpp allocates for a model's context, derived from its header. */
#pragma once

#include "harness/base/field.h"
#include "harness/model/gguf.h"
#include "harness/scenario/allocation.h"
#include "harness/scenario/shape_fields.h"

/* In a header made from a config.json: a key of it that was not understood. */
#define CACHE_UNCLEAR_KEY "tokcal.unclear"

/* Sets the shape's layer counts, window, KV heads, head size, and cache and state sizes. What the
 * header does not tell stays as it is. */
void cache_describe(const Gguf *gguf, Shape *shape);

/* As LayerSize has it. */
unsigned cache_layer_keeps(const Gguf *gguf, size_t layer);

/* The layers that a token passes through: all but those for multi-token prediction. */
double cache_trunk_layers(const Gguf *gguf);
