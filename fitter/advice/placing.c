#include "fitter/advice/placing.h"

#include "fitter/formula/retired.h"

#include "harness/scenario/buffers.h"

static double cards_of(const Scenario *scenario)
{
    return fmax(scenario->settings.n_gpus, 1);
}

/* Cards hold whole layers, so each but the last may have to leave the room of one unused. */
static bool fits_device(const Scenario *scenario, const MemoryRules *rules, Formula formula)
{
    Placement placement = placement_of(scenario, rules, formula);
    double layer = known_or(scenario->sizes.tensors / scenario->shape.n_layers, 0);
    double unused = scenario->settings.n_cpu_moe > 0 ? (cards_of(scenario) - 1) * layer : 0;
    return placement.device_bytes + unused <= placement.usable_bytes;
}

/* The setting's value that fits and is nearest to one that does not; what lies between turns once.
 * Leaves it set. */
static void bisect(Scenario *trial, double *setting, double fitting, double failing, double step,
                   const MemoryRules *rules, Formula formula)
{
    while (fabs(fitting - failing) > step) {
        *setting = step * floor((fitting + failing) / 2 / step);
        *(fits_device(trial, rules, formula) ? &fitting : &failing) = *setting;
    }
    *setting = fitting;
}

Settings placing_choose(const Scenario *scenario, const MemoryRules *rules, Formula formula)
{
    Scenario trial = *scenario;
    Settings *settings = &trial.settings;
    double layers = floor(scenario->shape.n_layers);
    if (!memory_is_on_card(&scenario->device) || !known(scenario->host.memory_gb) ||
        !(layers >= 1) || !known(scenario->device.memory_gb) || known(settings->n_gpu_layers) ||
        known(settings->n_cpu_moe) || fits_device(scenario, rules, formula))
        return scenario->settings;
    if (shape_is_moe(&scenario->shape))
        settings->n_cpu_moe = layers;
    if (known(settings->n_cpu_moe) && fits_device(&trial, rules, formula))
        bisect(&trial, &settings->n_cpu_moe, layers, 0, 1, rules, formula);
    else /* the output counts as one more layer */
        bisect(&trial, &settings->n_gpu_layers, 0, layers + 1, 1, rules, formula);
    return trial.settings;
}

bool placing_is_modelled(const Coefficients *coefficients, Formula formula)
{
    return formula == FORMULA_STRUCTURAL && form_has_setups(coefficients_form(coefficients, NULL));
}

double placing_longest_context(const Scenario *scenario, const MemoryRules *rules, Formula formula)
{
    const double usual_limit = 1 << 20; /* for a model that does not tell its own */
    Scenario trial = *scenario;
    double *context = &trial.workload.context;
    double own = known_or(scenario->shape.native_ctx, usual_limit);
    if (!known(shape_kv_read_bytes(&scenario->shape, 1) + scenario->device.memory_gb))
        return NAN;
    *context = own;
    if (!fits_device(&trial, rules, formula))
        bisect(&trial, context, 0, buffers_padded(own), SHAPE_CACHE_PADDING, rules, formula);
    return *context;
}

static double bytes_on_card(const Scenario *scenario, int layer)
{
    const Shape *shape = &scenario->shape;
    double mean = scenario->sizes.tensors / shape->n_layers;
    double idle = known_or(1 - shape->active_params / shape->params, 0);
    LayerSize size =
        scenario->sizes.layers ? scenario->sizes.layers[layer] : (LayerSize){mean, mean * idle};
    double cache = known_or(buffers_cache_bytes(shape, scenario->workload.context), 0) *
                   fmax(scenario->settings.n_parallel, 1) * cache_bits(&scenario->settings) / 16;
    return size.bytes - (layer < scenario->settings.n_cpu_moe ? size.expert_bytes : 0) +
           cache / shape->n_layers;
}

bool placing_split_layers(const Scenario *scenario, int layers[ALLOCATION_MAX_GPUS])
{
    const Settings *settings = &scenario->settings;
    int cards = (int)fmin(cards_of(scenario), ALLOCATION_MAX_GPUS);
    if (cards < 2 || scenario_splits_tensors(scenario) ||
        !(settings->n_cpu_moe > 0 && settings->n_cpu_moe < scenario->shape.n_layers) ||
        (settings->n_gpu_layers >= 0 && settings->n_gpu_layers <= scenario->shape.n_layers))
        return false;
    int count = (int)fmin(scenario->shape.n_layers, SHAPE_MAX_CONTEXT);
    double output = known_or(scenario->sizes.embedding, 0); /* it is about as large */
    double total = output;
    for (int layer = 0; layer < count; layer++)
        total += bytes_on_card(scenario, layer);
    for (int card = 0; card < cards; card++)
        layers[card] = card == cards - 1; /* the output */
    double sum = 0;
    for (int layer = 0; layer < count; layer++) {
        double bytes = bytes_on_card(scenario, layer);
        layers[(int)fmin((sum + bytes / 2) / total * cards, cards - 1)]++;
        sum += bytes;
    }
    return true;
}
