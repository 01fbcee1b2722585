/* The memory that a model needs, and how much of a device's it may have. */
#pragma once

#include "harness/scenario/scenario.h"

/* Part of the constants. */
typedef struct {
    double buffer_gb, weights_overhead; /* need = ... + 0.8 GB + 0.02 x weights */
    double fallback_kv_bytes;           /* per token and billion parameters, with no shape */
    double card_reserve_gb, ram_reserve_gb;
    double apple_small_gb, apple_small_share, apple_share; /* small: up to and including */
    double unified_share;
    /* Older constants lack these. Large and largest: from that size on. */
    double apple_large_gb, apple_large_share, apple_largest_gb, apple_largest_share;
    double ram_reserve_share; /* the most that ram_reserve_gb takes of a small RAM */
    double lean_build;        /* the newest form's scale of this name */
    /* Constants that lack these judge several cards by their sum, and every engine as llama.cpp. */
    double driver_share, driver_reserve_gb;
    double cache_copy_layers, host_matrix_copies, projector_buffer_share;
    double budget_share, budget_overhead_gb, budget_overhead_share; /* BUDGET_SHARE_OF_TOTAL */
    double held_back_gb, held_back_share;                           /* BUDGET_HOLDS_BACK */
    double overhead_doubt;
} MemoryRules;

/* The classic one counts the file, a flat buffer and decimal gigabytes; the structural one counts
 * what llama.cpp allocates. */
typedef enum { FORMULA_CLASSIC, FORMULA_STRUCTURAL } Formula;

/* Whether each card is judged by itself, and each engine by its own traits. */
static inline bool memory_goes_by_device(const MemoryRules *rules, Formula formula)
{
    return formula == FORMULA_STRUCTURAL && known(rules->driver_share);
}

/* In bytes. The parts add up to total. */
typedef struct {
    double weights, projector, kv, state, buffers, total;
    double on_host;    /* what of it llama.cpp keeps in system RAM beside a graphics card */
    bool kv_estimated; /* the shape does not tell the cache's size */
} Need;

Need memory_need(const MemoryRules *rules, Formula formula, const Shape *shape, const Sizes *sizes,
                 double context);

/* The f16 cache with this many tokens in it; the rules' fallback where the shape does not tell. */
double memory_kv_bytes(const MemoryRules *rules, const Shape *shape, double tokens);

/* Whether the device has memory of its own, so that system RAM can be added to it. */
bool memory_is_on_card(const Device *device);

/* What the driver shows in all, and what of it a model may have. In bytes; NAN if the device's
 * memory is unknown. */
double memory_total(const MemoryRules *rules, const Device *device);
double memory_usable(const MemoryRules *rules, Formula formula, const Device *device);
