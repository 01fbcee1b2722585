/* The parts of a model's name as it is typed or pasted. */
#pragma once

#include "harness/hub/repository.h"
#include "harness/scenario/tensor_type.h"

/* All but words may be NULL. */
typedef struct {
    char *repo, *revision, *file; /* on the Hub */
    char *ollama;                 /* as Ollama would be given it */
    char *quant;
    QuantFormat format; /* that is meant where the quantisation's name leaves it open */
    char *words;        /* what names the model itself: "Qwen3-8B-GGUF", "deepseek-r1:14b" */
    bool is_address;
    bool is_for_ollama; /* by its address, or as "ollama run" stands before it */
} ModelName;

/* Takes "owner/name:Q4_K_M", addresses of the Hub and of Ollama's library, "ollama run TAG",
 * Ollama's tags, a GGUF's file name and plain words. */
ModelName *model_name_read(const char *text);
void model_name_free(ModelName *name);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModelName, model_name_free)
