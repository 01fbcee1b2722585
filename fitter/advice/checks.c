#include "fitter/advice/checks.h"

#include "harness/scenario/drafting.h"
#include "harness/scenario/llama_limits.h"
#include "harness/scenario/memory.h"
#include "harness/scenario/split.h"

static const Reason none;

static Argument title_of(const Scenario *scenario)
{
    return (Argument){.text = engine_traits(scenario->engine)->title};
}

static const char *or_f16(const char *type)
{
    return type ? type : "f16";
}

Reason check_settings(const Scenario *scenario)
{
    const EngineTraits *engine = engine_traits(scenario->engine);
    const Settings *settings = &scenario->settings;
    const char *types[] = {or_f16(settings->type_k), or_f16(settings->type_v)};
    Argument title = title_of(scenario);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (!texts_have(engine->cache_types, types[i]))
            return REASON("no_cache_type", title, {.text = types[i]});
    if (engine->has_one_cache_type && !text_is(types[0], types[1]))
        return REASON("one_cache_type", title);
    if (settings->split_mode && !texts_have(engine->split_modes, settings->split_mode))
        return REASON("no_split_mode", title, {.text = settings->split_mode});
    if (settings_speculate(settings) && engine->speculations &&
        !texts_have(engine->speculations, settings->speculation))
        return REASON("no_speculation", title, {.text = settings->speculation});
    if (engine->spill == SPILL_NEVER &&
        (known(settings->n_gpu_layers) || known(settings->n_cpu_moe)))
        return REASON("never_spills", title);
    if (engine->spill != SPILL_AS_TOLD && (settings->n_cpu_moe > 0 || settings->tensor_split))
        return REASON("places_by_itself", title);
    return none;
}

/* Every engine loads these, each from its own kind of file. */
static bool is_unconverted(const char *quant)
{
    return !quant || text_is(quant, "BF16") || text_is(quant, "F16") || text_starts(quant, "MXFP4");
}

static bool is_served_serially(const Scenario *scenario)
{
    const char *const *starts = engine_traits(scenario->engine)->serial_architectures;
    while (starts && *starts && !text_starts(scenario->shape.architecture, *starts))
        starts++;
    return starts && *starts;
}

Reason check_model(const Scenario *scenario, QuantFormat format)
{
    const Settings *settings = &scenario->settings;
    if (settings->n_cpu_moe > 0 && !shape_is_moe(&scenario->shape))
        return BARE_REASON("no_experts");
    if ((settings->n_cpu_moe > 0 || settings->n_gpu_layers >= 0) &&
        !known(scenario->shape.n_layers))
        return BARE_REASON("no_layers");
    if (format != engine_traits(scenario->engine)->format &&
        !(format == QUANT_GGUF && is_unconverted(scenario->quant)))
        return REASON("wrong_format", title_of(scenario), {.text = scenario->quant});
    /* A head may also come as a file of its own. */
    if (drafting_has_head(settings) && !(scenario->shape.n_mtp_layers > 0) &&
        known(scenario->shape.n_layers) && !settings->draft_model)
        return BARE_REASON("no_head");
    if (settings->n_parallel > 1 && is_served_serially(scenario))
        return REASON("serial", title_of(scenario));
    return none;
}

Reason check_rig(const Scenario *scenario)
{
    const char *const *backends = engine_traits(scenario->engine)->backends;
    const Settings *settings = &scenario->settings;
    double cards = fmax(settings->n_gpus, 1);
    double split[ALLOCATION_MAX_GPUS];
    if (cards > 1 && !memory_is_on_card(&scenario->device))
        return BARE_REASON("no_cards");
    if (cards > ALLOCATION_MAX_GPUS)
        return REASON("too_many_cards", {.number = ALLOCATION_MAX_GPUS});
    if (scenario_is_on_cpu(scenario) && (settings->n_gpu_layers > 0 || settings->n_cpu_moe > 0))
        return BARE_REASON("no_gpu");
    if (backends && !texts_have(backends, scenario->backend))
        return backends[1] ? REASON("no_backend", title_of(scenario), {.text = scenario->backend})
                           : BARE_REASON("no_apple");
    for (int i = 0; i < (scenario->cards ? cards : 1); i++) {
        const char *architecture = scenario_card(scenario, i)->architecture;
        if (texts_have(engine_traits(scenario->engine)->too_old, architecture))
            return REASON("card_too_old", title_of(scenario), {.text = architecture});
    }
    if (settings->tensor_split && !split_parse(settings->tensor_split, (int)cards, split))
        return REASON("bad_split", {.number = cards});
    return none;
}

/* Cards share the heads, and share or copy the heads of the cache. Unknown heads pass. */
static bool heads_divide(const Scenario *scenario)
{
    const Shape *shape = &scenario->shape;
    double cards = fmax(scenario->settings.n_gpus, 1);
    return engine_traits(scenario->engine)->runtime != RUNTIME_TORCH ||
           !(fmod(shape->n_heads, cards) > 0 ||
             (fmod(shape->n_kv_heads, cards) > 0 && fmod(cards, shape->n_kv_heads) > 0));
}

const char *check_split_mode(const Scenario *scenario)
{
    const char *asked = scenario->settings.split_mode;
    return asked || heads_divide(scenario) ? asked : "layer";
}

Reason check_whole(const Scenario *scenario)
{
    if (text_is(scenario->settings.split_mode, "tensor") && !heads_divide(scenario))
        return REASON("heads_do_not_divide", {.number = scenario->shape.n_heads},
                      {.number = scenario->shape.n_kv_heads},
                      {.number = scenario->settings.n_gpus});
    return BARE_REASON(llama_refusal(scenario));
}
