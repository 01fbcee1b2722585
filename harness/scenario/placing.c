#include "harness/scenario/placing.h"

#include "harness/scenario/buffers.h"

static bool fits_device(const Scenario *scenario, const MemoryRules *rules, Formula formula,
                        bool with_headroom)
{
    Placement placement = placement_of(scenario, rules, formula);
    placement.holdings.more[GUESS_HEADROOM] *= with_headroom;
    if (memory_goes_by_device(rules, formula))
        return holdings_have_room(&placement.holdings) &&
               (placement.is_allocated || !placement.ram_share) &&
               placement.device_bytes <= placement.usable_bytes;
    /* Cards hold whole layers, so each but the last may have to leave the room of one unused. */
    double layer = known_or(scenario->sizes.tensors / scenario->shape.n_layers, 0);
    double unused =
        scenario->settings.n_cpu_moe > 0 ? (placement.holdings.n_devices - 1) * layer : 0;
    return placement.device_bytes + unused <= placement.usable_bytes;
}

/* The setting's value that fits and is nearest to one that does not; what lies between turns once.
 * Leaves it set. */
static void bisect(Scenario *trial, double *setting, double fitting, double failing, double step,
                   const MemoryRules *rules, Formula formula)
{
    while (fabs(fitting - failing) > step) {
        *setting = step * floor((fitting + failing) / 2 / step);
        *(fits_device(trial, rules, formula, setting != &trial->workload.context) ? &fitting
                                                                                  : &failing) =
            *setting;
    }
    *setting = fitting;
}

bool placing_is_the_engines(const Scenario *scenario, const MemoryRules *rules, Formula formula)
{
    return engine_traits(scenario->engine)->spill == SPILL_BY_ITSELF &&
           memory_goes_by_device(rules, formula) && !known(scenario->settings.n_gpu_layers) &&
           scenario->full_offload != FLAG_YES;
}

Settings placing_choose(const Scenario *scenario, const MemoryRules *rules, Formula formula)
{
    Scenario trial = *scenario;
    Settings *settings = &trial.settings;
    double layers = floor(scenario->shape.n_layers);
    bool moves_layers_only = placing_is_the_engines(scenario, rules, formula);
    bool did_spill = moves_layers_only && scenario->full_offload == FLAG_NO;
    if (!memory_is_on_card(&scenario->device) || !(known(scenario->host.memory_gb) || did_spill) ||
        !(layers >= 1) || !known(scenario->device.memory_gb) || known(settings->n_gpu_layers) ||
        known(settings->n_cpu_moe))
        return scenario->settings;
    settings->n_gpu_layers = -1;
    /* Headroom alone moves nothing into RAM. */
    if (!did_spill && fits_device(&trial, rules, formula, false))
        return scenario->settings;
    settings->n_gpu_layers = NAN;
    if (shape_is_moe(&scenario->shape) && !moves_layers_only)
        settings->n_cpu_moe = layers;
    if (known(settings->n_cpu_moe) && fits_device(&trial, rules, formula, true))
        bisect(&trial, &settings->n_cpu_moe, layers, 0, 1, rules, formula);
    else /* the output counts as one more layer */
        bisect(&trial, &settings->n_gpu_layers, 0, layers + 1, 1, rules, formula);
    return trial.settings;
}

double placing_longest_context(const Scenario *scenario, const MemoryRules *rules, Formula formula)
{
    const double usual_limit = 1 << 20; /* for a model that does not tell its own */
    Scenario trial = *scenario;
    double *context = &trial.workload.context;
    double own = known_or(scenario->shape.native_ctx, usual_limit);
    if (!known(shape_kv_read_bytes(&scenario->shape, 1) + scenario->device.memory_gb))
        return NAN;
    /* So that an engine which places by itself moves nothing. */
    trial.settings.n_gpu_layers = known_or(trial.settings.n_gpu_layers, -1);
    *context = own;
    if (!fits_device(&trial, rules, formula, false))
        bisect(&trial, context, 0, buffers_padded(own), SHAPE_CACHE_PADDING, rules, formula);
    return *context;
}
