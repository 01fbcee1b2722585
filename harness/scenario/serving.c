#include "harness/scenario/serving.h"

static bool takes_share(const Scenario *scenario)
{
    return engine_traits(scenario->engine)->budget == BUDGET_SHARE_OF_TOTAL;
}

/* Every card gets the same part of the model, so the smallest sets the budget. */
static const Device *smallest_of(const Scenario *scenario)
{
    const Device *smallest = &scenario->device;
    for (int i = 1; scenario->cards && i < scenario->settings.n_gpus; i++)
        if (scenario->cards[i].memory_gb < smallest->memory_gb)
            smallest = &scenario->cards[i];
    return smallest;
}

double serving_share(const Scenario *scenario, const MemoryRules *rules)
{
    const Device *device = smallest_of(scenario);
    double free = memory_usable(rules, FORMULA_STRUCTURAL, device) / memory_total(rules, device);
    if (!takes_share(scenario))
        return memory_is_on_card(device) ? 1 : free;
    /* It does not start if less than its share is free. */
    return fmin(rules->budget_share, floor(100 * free) / 100);
}

double serving_usable(const Scenario *scenario, const MemoryRules *rules, int card)
{
    return serving_share(scenario, rules) * memory_total(rules, scenario_card(scenario, card));
}

/* Activations, graphs and the allocator's slack. Larger cards get larger batches. */
static double overhead_of(const Scenario *scenario, const MemoryRules *rules, int card)
{
    double total = known_or(memory_total(rules, scenario_card(scenario, card)), 0);
    return takes_share(scenario)
               ? rules->budget_overhead_gb * GB + rules->budget_overhead_share * total
               : rules->held_back_gb * GB + rules->held_back_share * total;
}

/* The requests share one cache. The engine starts only if one of the whole context fits. */
static double cache_of(const Scenario *scenario, const MemoryRules *rules)
{
    const Workload *workload = &scenario->workload;
    double tokens = known_or(workload->depth, 0) + known_or(workload->n_tokens, 0);
    double longest = memory_kv_bytes(rules, &scenario->shape, known_or(workload->context, tokens));
    double all =
        fmax(scenario->settings.n_parallel, 1) * memory_kv_bytes(rules, &scenario->shape, tokens);
    return fmax(longest, all) * cache_bits(&scenario->settings) / 16;
}

void serving_hold(const Scenario *scenario, const MemoryRules *rules, Need *need,
                  Holdings *holdings)
{
    int cards = holdings->n_devices;
    /* A head is not divided, so with more cards than heads each holds a copy. */
    double parts =
        scenario_splits_tensors(scenario) ? fmin(cards, scenario->shape.n_kv_heads) : cards;
    double cache = cache_of(scenario, rules) / fmax(parts, 1);
    need->kv = cache * cards;
    need->state *= fmax(scenario->settings.n_parallel, 1);
    need->buffers = need->on_host = 0;
    for (int i = 0; i < cards; i++) {
        Holding *card = &holdings->devices[i];
        double weights = (need->weights + need->projector) / cards;
        double overhead = known_or(overhead_of(scenario, rules, i), 0);
        *card = (Holding){weights + cache + need->state / cards + overhead,
                          card->usable_bytes,
                          {weights, cache, overhead}};
        need->buffers += overhead;
    }
    need->total = need->weights + need->projector + need->kv + need->state + need->buffers;
    holdings->host = (Holding){.usable_bytes = NAN};
}
