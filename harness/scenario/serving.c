#include "harness/scenario/serving.h"

static bool takes_share(const Scenario *scenario)
{
    return engine_traits(scenario->engine)->budget == BUDGET_SHARE_OF_TOTAL;
}

double serving_usable(const Scenario *scenario, const MemoryRules *rules, int card)
{
    const Device *device = scenario_card(scenario, card);
    double taken = memory_total(rules, device) * (takes_share(scenario) ? rules->budget_share : 1);
    double free = memory_usable(rules, FORMULA_STRUCTURAL, device);
    return memory_is_on_card(device) ? taken : fmin(taken, free);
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
                          {weights, cache, takes_share(scenario) ? overhead : 0}};
        need->buffers += overhead;
    }
    need->total = need->weights + need->projector + need->kv + need->state + need->buffers;
    holdings->host = (Holding){.usable_bytes = NAN};
}
