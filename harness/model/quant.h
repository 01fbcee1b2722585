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

/* Ends with one that has no name. */
extern const Quant quant_table[];

/* Ignores case and separators, and takes short names: "q4km", "Q4", "4bit". NULL with suggestions
 * in error. */
const Quant *quant_find(const char *name, GError **error);
/* Of a name that several formats have, as "BF16", "NVFP4" and "4bit" do, this format's. */
const Quant *quant_find_in(const char *name, QuantFormat format, GError **error);
/* Whether two names, which may be NULL, mean one quantisation. */
bool quant_is_same(const char *a, const char *b);
/* NULL if there is none. */
const Quant *quant_of_file_type(double file_type);
/* The quantisation that a name holds, with all its words; or NULL. Sets rest (which may be
 * NULL) to the name without them. Free both with g_free. */
char *quant_in_text(const char *text, char **rest);
bool quant_is_file_type(const Quant *quant);

bool quant_keeps_mxfp4_experts(const Quant *quant, const char *architecture);
/* The language model's bytes where the tensors are not known. */
double quant_estimate_bytes(const Quant *quant, const Shape *shape);
/* The share by which a published file may differ from that estimate, or from quant_apply's. */
double quant_doubt(const Quant *quant, const Shape *shape);

/* Gives each tensor the type that llama-quantize would, without an importance matrix. Fails for
 * a quantisation whose mix is not known. */
bool quant_apply(const Quant *quant, Gguf *gguf, GError **error);
