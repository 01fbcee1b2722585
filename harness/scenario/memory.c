#include "harness/scenario/memory.h"

#include "harness/scenario/buffers.h"

double memory_kv_bytes(const MemoryRules *rules, const Shape *shape, double tokens)
{
    double each = rules->fallback_kv_bytes * shape->params / 1e9;
    /* That rule gives a large model more than any of its width can need. */
    if (known(rules->driver_share))
        each = fmin(each, 4 * shape->hidden * shape->n_layers);
    return known_or(shape_kv_read_bytes(shape, tokens), each * tokens);
}

Need memory_need(const MemoryRules *rules, Formula formula, const Shape *shape, const Sizes *sizes,
                 double context)
{
    Need need = {.weights = sizes->file,
                 .projector = sizes->projector,
                 .kv = memory_kv_bytes(rules, shape, context),
                 .state = known_or(shape->state_bytes, 0),
                 .buffers = rules->buffer_gb * GB + rules->weights_overhead * sizes->file,
                 .kv_estimated = !known(shape_kv_read_bytes(shape, context))};
    if (formula == FORMULA_STRUCTURAL) {
        need.weights = sizes->tensors;
        need.kv = known_or(buffers_cache_bytes(shape, context), need.kv);
        need.buffers = known_or(buffers_compute_bytes(shape, context), need.buffers);
        need.on_host = sizes->embedding;
    }
    need.total = need.weights + need.projector + need.kv + need.state + need.buffers;
    return need;
}

bool memory_is_on_card(const Device *device)
{
    return !device->kind || text_is(device->kind, "discrete") || text_is(device->kind, "laptop");
}

static double apple_share(const MemoryRules *rules, double memory_gb)
{
    if (memory_gb >= rules->apple_largest_gb)
        return known_or(rules->apple_largest_share, rules->apple_share);
    if (memory_gb >= rules->apple_large_gb)
        return known_or(rules->apple_large_share, rules->apple_share);
    return memory_gb <= rules->apple_small_gb ? rules->apple_small_share : rules->apple_share;
}

double memory_total(const MemoryRules *rules, const Device *device)
{
    return known_or(device->visible_gb, device->memory_gb) * GIB *
           (1 - known_or(rules->driver_share, 0));
}

double memory_usable(const MemoryRules *rules, Formula formula, const Device *device)
{
    /* Memory is made in powers of two: a maker's "24 GB" are 24 GiB. */
    double unit = formula == FORMULA_CLASSIC ? GB : GIB;
    double stated = device->memory_gb * unit;
    if (!known(stated))
        return NAN;
    bool has_driver =
        memory_is_on_card(device) || (known(device->visible_gb) && !text_is(device->kind, "cpu"));
    if (has_driver && memory_goes_by_device(rules, formula))
        return fmax(memory_total(rules, device) - known_or(rules->driver_reserve_gb, 0) * GB, 0);
    if (memory_is_on_card(device))
        return fmax(stated - rules->card_reserve_gb * GB, 0);
    if (text_is(device->kind, "cpu"))
        return fmax(stated - fmin(rules->ram_reserve_gb * GB, rules->ram_reserve_share * stated),
                    0);
    if (text_is(device->kind, "apple"))
        return stated * apple_share(rules, device->memory_gb);
    return known_or(device->gpu_share_gb * unit, stated * rules->unified_share);
}
