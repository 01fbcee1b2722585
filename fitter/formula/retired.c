#include "fitter/formula/retired.h"

#include "fitter/formula/parts.h"

/* A normal distribution's 90 % span, in median errors. */
#define SPANS_PER_MEDIAN (1.645 / 0.6745)

void retired_narrow(Work *work)
{
    if (!form_is_retired(work->form))
        return;
    /* Form 2 gives vLLM llama.cpp's terms, and tiles for any number of requests. */
    work->is_graph = false;
    if (engine_traits(work->scenario.engine)->budget == BUDGET_SHARE_OF_TOTAL)
        work->most_vector_requests = 1;
    if (form_has_setups(work->form))
        return;
    const Settings *settings = &work->scenario.settings;
    double micro_batch = settings->n_ubatch >= 1 ? settings->n_ubatch : SHAPE_MICRO_BATCH;
    work->in_ram = (InRam){0};
    work->requests = work->cards = work->overlap = work->pipeline = work->speedup = 1;
    work->splits_tensors = work->unpacks_cache = false;
    work->batch = work->generates ? 1 : fmin(work->prompt, micro_batch);
    work->cache_bits = known_or(form_type_cost(work->form, settings->type_k)->cache_bits, 16);
    work->reach = INFINITY;
}

SettingSet retired_unmodelled_settings(const Work *work)
{
    const Settings *settings = &work->scenario.settings;
    bool has_one_type = settings->type_k && text_is(settings->type_v, settings->type_k);
    return form_has_setups(work->form)
               ? 0
               : SETTING_BIT(n_threads) | SETTING_BIT(n_parallel) | SETTING_BIT(n_batch) |
                     (has_one_type ? 0 : SETTING_BIT(type_v));
}

void retired_add_parts(Work *work, double byte_seconds)
{
    const Scales *scales = &work->form->scales;
    const Network *model = &work->model;
    if (form_is_retired(work->form))
        parts_add(work, TERM_TOKEN, NULL,
                  (work->requests - 1) * model->shape.vocab * scales->logit_us * MICRO);
    if (!work->peaks.is_cpu)
        parts_add(work, TERM_LAYER, NULL,
                  model->blocks * scales->layer_idle_mb * MEGA * byte_seconds);
    parts_add(work, TERM_RECURRENT, NULL,
              model->recurrent_layers * model->shape.hidden * scales->recurrent_bytes *
                  byte_seconds);
}

RetiredSlopes retired_slopes(const Work *work)
{
    const Scales *scales = &work->form->scales;
    const Group *group = work->group;
    double today = fmin(scales->todays_build, group ? group->current_build : NAN);
    double age = fmax(log(today / work->scenario.build), 0);
    double ratio = work->peaks.vector / work->peaks.bytes / scales->middle_flops_per_byte;
    bool is_own = group && group->own == FLAG_YES;
    return (RetiredSlopes){age, work->peaks.is_cpu ? 0 : log(ratio), is_own, is_own * age,
                           is_own && !scenario_is_llama_cpp(&work->scenario)};
}

/* One that was fitted by itself has, unless it has too few models to be validated. */
bool retired_outweighs_pool(const Group *device)
{
    return device && device->inputs &&
           (device->own != FLAG_YES || known(device->held_out[LEFT_OUT_MODELS].span));
}

const Score *retired_score(const Group *pool, const Group *backend, const Group *device,
                           LeftOutKind kind)
{
    const Group *nearest_first[] = {device, backend, pool};
    for (size_t i = 0; i < COUNT_OF(nearest_first); i++)
        if (nearest_first[i] && known(nearest_first[i]->held_out[kind].span))
            return &nearest_first[i]->held_out[kind];
    return NULL;
}

/* In a device's own few trials, a span of many standard deviations comes from disturbed runs of
 * files whose deviation was small. That scatter adds to a large one, and does not multiply it. */
double retired_span(const Form *form, const Group *pool, const Group *device, const Score *score,
                    double sd)
{
    const Scales *scales = &form->scales;
    double span = score ? score->span : scales->assumed_span;
    bool has_trials = device && score == &device->held_out[LEFT_OUT_MODELS];
    double scatter = has_trials ? fmax(span - scales->assumed_span, 0) : 0;
    double width = (span - scatter) * sd + scatter * fmin(sd, scales->small_sd);
    /* Deviations shrink as probes are added, but a machine's own unsteadiness does not. Probes are
     * more alike than real models, so the pool's error on those counts if it is larger. */
    double of_pool = pool ? pool->held_out[LEFT_OUT_MODELS].median_error : NAN;
    double own_error = has_trials && !form_has_setups(form) ? score->median_error : NAN;
    if (device && device->inputs && (has_trials || device->own == FLAG_YES))
        width = fmax(width, SPANS_PER_MEDIAN * log1p(fmax(own_error, of_pool)));
    return exp(width);
}

Rate retired_copying(const Form *form, const Scenario *scenario, const Placement *placement)
{
    const Scales *scales = &form->scales;
    double tokens = scenario->workload.n_tokens;
    if (!placement->ram_share || scenario_generates(scenario) || tokens < scales->copied_from_batch)
        return (Rate){0};
    double gb = placement->ram_share * scenario->sizes.tensors / GB *
                ceil(tokens / SHAPE_MICRO_BATCH) / tokens;
    return (Rate){gb / scales->bus_gbs, gb / scales->slow_bus_gbs, gb / scales->fast_bus_gbs};
}
