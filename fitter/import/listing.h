/* The GPUs that llama.cpp names as it starts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MOST_GPUS = 64, LONGEST_GPU_NAME = 160 };

typedef struct {
    char name[LONGEST_GPU_NAME];
    const char *backend;
    int number; /* within its backend; -1 if the line does not say */
    double memory_gb;
    double weights_mib; /* 0 if no line says */
    bool integrated;
} Gpu;

typedef struct {
    Gpu at[MOST_GPUS];
    size_t count;
} Gpus;

/* Starts as {0}. */
typedef struct {
    Gpus found; /* all that the backends found */
    Gpus used;  /* those that the last model was loaded on, in the engine's order */
    const char *without_devices; /* the backend that found none */
    bool stale;                  /* the list is an earlier run's */
    bool has_rates;              /* since the model was loaded */
} Listing;

/* Whether the line lists a device, or says that there is none. */
bool listing_add_line(Listing *listing, const char *line);
/* A quick test: false only for lines that listing_add_line does not take. */
bool listing_may_take(const char *line);
/* Any other line, which may tell how much of the model lies on a GPU. */
void listing_add_message(Listing *listing, const char *line);
/* The list is no longer sure to apply: the next table may be from another machine. */
void listing_end_run(Listing *listing);

/* From gpu_info or cpu_info. */
void gpus_add_names(Gpus *gpus, const char *backend, const char *list);
/* The backend of an id such as "CUDA1" or "RPC0[host:50052]". */
const char *gpu_id_backend(const char *id);
bool gpu_is_amd(const char *text);
