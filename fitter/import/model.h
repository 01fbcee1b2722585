/* What llama.cpp's label, such as "qwen3moe 30B.A3B Q4_K - Medium", and a file's name say. */
#pragma once

#include "harness/catalogue/models.h"

typedef struct {
    char *id;                     /* the catalogue's, else made of architecture and parameters */
    char *quant;                  /* NULL if neither names one */
    const CatalogueModel *listed; /* the entry with the same shape, or NULL */
    bool is_moe;
    bool may_be_moe; /* nothing says so, and nothing says that it is dense */
    double active_params_nominal;
} BenchModel;

/* label and file may be NULL, and params NAN. */
BenchModel *bench_model_recognise(const ModelCatalogue *catalogue, const char *label,
                                  const char *file, double params);
void bench_model_free(BenchModel *model);

/* False if no file of this quantisation has that size. A label is wrong where the file's header
 * names no type, or one that only some of its tensors have. */
bool bench_model_may_weigh(const BenchModel *model, const char *quant_name, double params,
                           double bytes);
