/* Named quantisations, such as Q4_K_M: llama.cpp's file types. */
#pragma once

#include "harness/model/gguf.h"
#include "harness/scenario/shape.h"

typedef struct {
    const char *name;
    double bits;        /* a weight's true share of the file, scales and mixing included */
    uint32_t file_type; /* general.file_type; none for a maker's own mix */
    TypeId type;        /* of most tensors; TYPE_COUNT where quant_apply does not know the mix */
    QuantFormat format;
    bool is_sized_by_bits; /* like its IQ2 and IQ3 neighbours, though its mix can be written */
} Quant;

/* Ignores case and separators, and takes short names: "q4km", "Q4", "4bit". NULL with suggestions
 * in error. */
const Quant *quant_find(const char *name, GError **error);
/* NULL if there is none. */
const Quant *quant_of_file_type(double file_type);
/* The quantisation that a name holds, as it is written there; or NULL. Sets rest (which may be
 * NULL) to the name without it. Free both with g_free. */
char *quant_in_text(const char *text, char **rest);
bool quant_is_file_type(const Quant *quant);

/* The weights' bytes where the tensors are not known. gpt-oss's experts stay in MXFP4. */
double quant_estimate_bytes(const Quant *quant, const Shape *shape);

/* Gives each tensor the type that llama-quantize would, without an importance matrix. Fails for
 * a quantisation whose mix is not known. */
bool quant_apply(const Quant *quant, Gguf *gguf, GError **error);
