#include "fitter/calculator/form.h"

#include "fitter/advice/sizing.h"
#include "fitter/calculator/browser.h"
#include "harness/scenario/device_fields.h"

#define BILLION 1e9

static int engine_index(const char *engine)
{
    int index = BUNDLE_ENGINES - 1;
    while (index && !text_is(engine, bundle_engines[index]))
        index--;
    return index;
}

Query form_query(const Bundle *bundle)
{
    double context = form_number("context");
    Scenario scenario = {.engine = form_text("engine"),
                         .build = NAN,
                         .settings = settings_unknown(),
                         .workload = {.depth = usual_prompt(context), .context = context}};
    scenario.settings.type_k = scenario.settings.type_v = form_text("cache_type");
    scenario.settings.n_gpus = form_number("gpus");
    scenario.settings.n_parallel = form_number("parallel");
    return (Query){&bundle->coefficients, bundle->formula, scenario, .skips_prefill = true};
}

const BundledModel *form_model(const Bundle *bundle)
{
    return &bundle->models[(size_t)known_or(form_number("model"), 0)];
}

static bool take_numbers(Scenario *scenario, const BundledQuant *quant, Reason *failure)
{
    Shape *shape = &scenario->shape;
    if (!sizing_take_params(shape, form_number("params") * BILLION,
                            form_number("active_params") * BILLION, failure))
        return false;
    sizing_take_bytes(shape, &scenario->sizes,
                      known_or(form_number("size") * GB, quant->bits * shape->params / 8));
    if (known(form_number("size")) && !known(form_number("quant")))
        scenario->quant = NULL;
    return sizing_check(shape, &scenario->sizes, failure);
}

const BundledWeights *form_take_model(const Bundle *bundle, const BundledModel *model, Query *query,
                                      Reason *failure)
{
    Scenario *scenario = &query->scenario;
    size_t quant =
        (size_t)known_or(form_number("quant"), model->usual_quants[engine_index(scenario->engine)]);
    const BundledWeights *weights = &model->weights[quant];
    query->is_named = model->name != NULL;
    scenario->model = model->name;
    scenario->quant = bundle->quants[quant].name;
    scenario->shape = model->shape;
    scenario->shape.weight_mix = weights->weight_mix;
    scenario->sizes = weights->sizes;
    return model->name || take_numbers(scenario, &bundle->quants[quant], failure) ? weights : NULL;
}

ModelAddress form_address(const BundledWeights *weights, const Scenario *scenario)
{
    if (!scenario->quant)
        return (ModelAddress){0};
    return weights->addresses[engine_index(scenario->engine)];
}

RigFigures form_figures(void)
{
    return (RigFigures){.kind = form_text("kind"),
                        .memory_gb = form_number("memory"),
                        .bandwidth_gbs = form_number("bandwidth"),
                        .ram_gb = form_number("ram"),
                        .ram_bandwidth_gbs = form_number("ram_bandwidth"),
                        .host_cores = NAN};
}

Rig form_bare_rig(void)
{
    Rig rig = {.backend = form_text("backend"), .n_gpus = 1};
    fields_init(device_fields, &rig.device);
    rig.host = rig.device;
    return rig;
}

bool form_rig(const Bundle *bundle, const Query *query, Rig *rig, Reason *failure)
{
    double index = form_number("device");
    RigFigures figures = form_figures();
    *rig = form_bare_rig();
    if (known(index)) {
        const BundledDevice *listed = &bundle->devices[(size_t)index];
        rig->device = listed->device;
        rig->machine = listed->machine;
        rig->backend = rig->backend ? rig->backend : listed->backend;
    }
    return rig_settle(rig, &figures, failure) &&
           rig_check(rig, &query->scenario.settings, query->scenario.engine, failure);
}
