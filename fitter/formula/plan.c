#include "fitter/formula/plan.h"

#include "harness/scenario/placement.h"

#include <stdint.h>

const double plan_memory_gib[] = {8, 12, 16, 24, 48, 80, 0};

static Placement place(const Plan *plan, double context, double card_gib)
{
    Scenario scenario = *plan->scenario;
    scenario.device.kind = "discrete";
    scenario.device.memory_gb = card_gib;
    scenario.backend = "cuda";
    scenario.settings.n_parallel = plan->batch;
    scenario.workload = (Workload){.context = context};
    return placement_of(&scenario, plan->rules, FORMULA_STRUCTURAL);
}

const char *plan_rule(const Plan *plan)
{
    return plan->scenario ? "predict" : "simple";
}

double plan_spare(const Plan *plan, double context, double card_gib)
{
    if (!plan->scenario)
        return card_gib * GIB - plan_bytes(plan, context).total;
    Placement placement = place(plan, context, card_gib);
    return placement.usable_bytes - placement.device_bytes;
}

PlanBytes plan_bytes(const Plan *plan, double context)
{
    if (plan->scenario && known(shape_kv_read_bytes(&plan->shape, context))) {
        Need need = place(plan, context, NAN).need;
        return (PlanBytes){need.weights, need.projector, need.kv,
                           need.state,   need.buffers,   need.total};
    }
    double cache = context ? shape_kv_allocated_bytes(&plan->shape, context) : 0;
    PlanBytes bytes = {.weights = plan->shape.params * plan->bits / 8,
                       .kv = cache * plan->kv_bits / 16 * plan->batch,
                       .state = known_or(plan->shape.state_bytes, 0) * plan->batch};
    double sum = bytes.weights + bytes.kv + bytes.state;
    bytes.overhead = sum * plan->overhead;
    bytes.total = sum + bytes.overhead;
    return bytes;
}

double plan_longest_context(const Plan *plan, double card_gib)
{
    if (!(plan_spare(plan, 1, card_gib) >= 0))
        return NAN;
    /* Sliding windows bend the line, so it is searched, not solved. */
    int64_t fits = 1;
    int64_t too_long = 1 + (int64_t)fmin(plan->shape.native_ctx, SHAPE_MAX_CONTEXT);
    while (too_long - fits > 1) {
        int64_t middle = (fits + too_long) / 2;
        *(plan_spare(plan, (double)middle, card_gib) >= 0 ? &fits : &too_long) = middle;
    }
    return (double)fits;
}
