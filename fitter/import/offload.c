#include "fitter/import/offload.h"

#include "fitter/import/listing.h"
#include "fitter/import/overrides.h"

#include <string.h>

enum { ALL_LAYERS = 99 };

/* Engines keep a gigabyte or two free, and need buffers that no log of timings shows. */
static const double roomy_share = 0.8;
/* Below the error of an estimated size. */
static const double least_loaded_share = 0.8;

double offload_card_bytes(const Observation *row)
{
    Scenario scenario = observation_scenario(row);
    double bytes = 0;
    for (int i = 0; i < fmin(fmax(scenario.settings.n_gpus, 1), MOST_GPUS); i++) {
        const Device *card = scenario_card(&scenario, i);
        bool is_card = text_is(card->kind, "discrete") || text_is(card->kind, "laptop");
        bytes += is_card ? card->memory_gb * GIB : NAN;
    }
    return bytes;
}

bool offload_is_tight(const Observation *row)
{
    const Scenario *scenario = &row->scenario;
    double context = fmax(row->context, scenario->workload.depth + scenario->workload.n_tokens);
    double cache = known_or(shape_kv_allocated_bytes(&scenario->shape, context), 0);
    return scenario->sizes.tensors + cache > roomy_share * offload_card_bytes(row);
}

/* The input embedding and tables like it stay in system RAM in any case. */
static double offloadable_bytes(const Scenario *scenario)
{
    const Shape *shape = &scenario->shape;
    double idle = shape_is_moe(shape) ? 0 : shape->params - shape->active_params;
    return scenario->sizes.tensors * (1 - (shape->vocab * shape->hidden + idle) / shape->params);
}

static Flag by_layers(const BenchCells *cells, double asked, double n_layers)
{
    const char *label = cells->text[BENCH_MODEL];
    /* The output counts as a layer, and in the builds that write "mostly" so do K and V. */
    double needed = n_layers + (label && strstr(label, " mostly ") ? 3 : 1);
    if (asked < 0 || asked >= known_or(needed, ALL_LAYERS))
        return FLAG_YES;
    return known(needed) ? FLAG_NO : FLAG_UNKNOWN;
}

static Flag find_offload(const BenchCells *cells, const Observation *complete, double n_cpu_moe)
{
    const Scenario *scenario = &complete->scenario;
    const EngineTraits *engine = engine_traits(scenario->engine);
    double asked = scenario->settings.n_gpu_layers;
    if (n_cpu_moe > 0)
        return FLAG_NO;
    /* Only llama-bench's table shows every setting that moves weights. */
    bool may_have_moved = scenario->engine && engine->spill != SPILL_NEVER && !known(asked);
    bool is_fitted = cells->text[BENCH_AUTO_FIT];
    /* A server's fitting moves experts without changing its count of layers. */
    may_have_moved |= is_fitted && shape_is_moe(&scenario->shape);
    if ((is_fitted && (!scenario->engine || !known(asked))) ||
        (may_have_moved && offload_is_tight(complete)))
        return FLAG_UNKNOWN;
    return by_layers(cells, known_or(asked, -1), scenario->shape.n_layers);
}

const char *offload_read(const BenchCells *cells, const Observation *complete, double loaded_bytes,
                         Observation *row)
{
    const Scenario *whole = &complete->scenario;
    Scenario *scenario = &row->scenario;
    const char *overrides = cells->text[BENCH_OVERRIDES];
    double moved =
        overrides && !(scenario->settings.n_cpu_moe > 0)
            ? overrides_cpu_moe(overrides, whole->shape.n_layers, !(whole->settings.n_gpus > 1))
            : NAN;
    scenario->settings.n_cpu_moe = known_or(moved, scenario->settings.n_cpu_moe);
    scenario->full_offload = FLAG_NO;
    if (cells->text[BENCH_CACHE_ON_HOST] || (overrides && !known(moved)))
        return "placement_unclear";
    scenario->full_offload = find_offload(cells, complete, scenario->settings.n_cpu_moe);
    if (scenario->full_offload != FLAG_YES)
        return scenario->full_offload == FLAG_UNKNOWN ? "offload_unclear" : NULL;
    /* "offloaded 49/49 layers" is also printed when their experts are in system RAM. */
    if (loaded_bytes < least_loaded_share * offloadable_bytes(whole)) {
        scenario->full_offload = FLAG_NO;
        return "placement_unclear";
    }
    /* Drivers spill into RAM without a word. */
    double size = known_or(scenario->sizes.tensors, known_or(loaded_bytes, whole->sizes.tensors));
    if (!(size > offload_card_bytes(complete)))
        return NULL;
    scenario->full_offload = FLAG_UNKNOWN;
    return "exceeds_vram";
}
