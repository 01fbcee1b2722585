#include "fitter/formula/structural.h"

#include "fitter/formula/cases.h"
#include "fitter/formula/effects.h"
#include "fitter/formula/retired.h"
#include "fitter/formula/speculation.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Group *pool, *backend; /* each group may be NULL */
    const Group *device;         /* the machine that was asked for, or else its kind */
    const Group *kind;           /* beside a machine, if both were fitted with one pool */
    const Form *form;
    Test test;
    const char *case_name;
    bool is_retired; /* its span follows the old rules */
    Effect *effects;
    size_t n_effects;
} Groups;

static Effect *find_effect(void *data, const char *name, Level level, const Prior *prior)
{
    Groups *groups = data;
    const Effect *fitted = effects_find(groups->form, name, level, groups->pool, groups->device);
    if (!fitted && level == LEVEL_DEVICE)
        fitted = group_effect(groups->kind, name);
    Effect *effect = &groups->effects[groups->n_effects++];
    double sd = fitted ? NAN : prior_sd(groups->form, prior, groups->test, groups->pool);
    *effect = fitted ? *fitted : (Effect){0, sd, sd, NULL};
    if (level == LEVEL_POOL && groups->is_retired && retired_outweighs_pool(groups->device))
        effect->free_sd = 0;
    return effect;
}

/* Unless the scenario says which, a full-speed build's before a hobbled one's. */
static const Group *find_device(const Coefficients *all, const Scenario *scenario,
                                const DeviceShare *on, const char *machine)
{
    Group like = {.test = scenario->workload.test,
                  .backend = on->backend,
                  .device.id = on->device.id,
                  .machine = machine,
                  .hobbled = scenario->hobbled};
    const Group *device = on->device.id ? coefficients_group(all, &like) : NULL;
    like.hobbled = FLAG_YES;
    return device || !on->device.id || scenario->hobbled != FLAG_UNKNOWN
               ? device
               : coefficients_group(all, &like);
}

/* What was measured on a machine's unlike cards is kept under the id of them all. */
static const Group *find_machine(const Coefficients *all, const Scenario *scenario,
                                 const DeviceShare *on)
{
    char id[RIG_ID_SIZE];
    DeviceShare rig = *on;
    if (scenario_has_unlike_cards(scenario))
        rig.device.id = device_rig_id(scenario->cards, (size_t)scenario->settings.n_gpus, id);
    const Group *group = find_device(all, scenario, &rig, scenario->machine);
    return group ? group : find_device(all, scenario, on, scenario->machine);
}

static Groups find_groups(const Coefficients *all, const Scenario *scenario, const DeviceShare *on)
{
    const char *test = scenario->workload.test;
    const Group *kind = find_device(all, scenario, on, NULL);
    const Group *machine = scenario->machine ? find_machine(all, scenario, on) : NULL;
    const Group *device = machine ? machine : kind;
    const Group *pool = device ? coefficients_pool(all, test, device->pool)
                               : coefficients_pool_for(all, test, on->backend);
    const Form *form = coefficients_form(all, device ? device : pool);
    return (Groups){.pool = pool,
                    .backend = coefficients_backend(all, test, on->backend),
                    .device = device,
                    .kind =
                        machine && kind && !text_compare(kind->pool, machine->pool) ? kind : NULL,
                    .form = form,
                    .test = scenario_generates(scenario) ? TEST_GENERATION : TEST_PREFILL,
                    .is_retired = form_is_retired(form) && !(device && device->n_settled)};
}

static const Score *span_score(const Groups *groups)
{
    LeftOutKind kind = group_is_one_machine(groups->device) ? LEFT_OUT_MODELS : LEFT_OUT_DEVICES;
    if (groups->is_retired)
        return retired_score(groups->pool, groups->backend, groups->device, kind);
    const Score *score = case_score(groups->pool, groups->case_name, kind);
    score = score || !groups->pool ? score : &groups->pool->held_out[kind];
    return score && known(score->below_sds + score->above_sds) ? score : NULL;
}

static Span find_span(const Groups *groups, double sd)
{
    const Score *score = span_score(groups);
    if (groups->is_retired) {
        double factor = retired_span(groups->form, groups->pool, groups->device, score, sd);
        return (Span){factor, factor};
    }
    /* What a machine's own repeats add is as likely up as down, whatever strangers' errors do. */
    const Scales *scales = &groups->form->scales;
    double own_sd = groups->device ? groups->device->repeat_sd : NAN;
    double own = scales->repeat_span * sqrt(fmax(pow(own_sd, 2) - pow(scales->repeat_sd, 2), 0));
    return (Span){exp(hypot(own, sd * (score ? score->below_sds : scales->assumed_span))),
                  exp(hypot(own, sd * (score ? score->above_sds : scales->assumed_span)))};
}

/* Of one measurement about the effects, on a quiet machine. */
static double noise_sd(const Groups *groups)
{
    const Form *form = groups->form;
    int noise = form_component(form, NOISE_COMPONENT);
    return hypot(component_sd(form, noise, groups->test, groups->pool), form->scales.repeat_sd);
}

static void mark_guesses(const Work *work, const Groups *groups, Reasons *asterisks)
{
    const Group *device = groups->device;
    if (work->peaks.bandwidth_guessed && !device)
        reasons_add(asterisks, BARE_REASON("bandwidth_guessed"));
    if (text_is(work->scenario.settings.speculation, SPECULATION_DRAFT) &&
        work->tokens > work->requests) {
        if (!(work->scenario.draft.bytes > 0))
            reasons_add(asterisks, BARE_REASON("draft_guessed"));
        if (work->model.recurrent_layers > 0)
            reasons_add(asterisks, BARE_REASON("draft_recurrent"));
    }
    if (work->model.active_guessed)
        reasons_add(asterisks, BARE_REASON("active_guessed"));
    if (work_offloads(work) && work->generates && work->host.is_guessed &&
        !group_effect(device, "host machine"))
        reasons_add(asterisks, REASON("ram_guessed", {.number = work->host.bytes / GB}));
    if (work->scenario.hobbled == FLAG_YES && device)
        reasons_add(asterisks, REASON("hobbled", {.text = device->build_name ? device->build_name
                                                                             : "unnamed"}));
    else if (work->scenario.hobbled == FLAG_YES)
        reasons_add(asterisks, BARE_REASON("hobbled_unmeasured"));
}

/* The span covers all that was not measured. These are what the user can measure. */
static void mark_unmeasured(const Work *work, const Groups *groups, Reasons *asterisks)
{
    const Scenario *scenario = &work->scenario;
    Argument test = {.text = test_words(scenario->workload.test)};
    Argument backend = {.text = scenario->backend};
    bool is_one_machine = group_is_one_machine(groups->device);
    if (scenario->machine && !is_one_machine)
        reasons_add(asterisks, REASON("machine_unmeasured", test, {.text = scenario->machine}));
    else if (!groups->backend && !groups->device)
        reasons_add(asterisks, groups->pool ? REASON("backend_pooled", test, backend)
                                            : REASON("backend_assumed", test, backend));
    else if (work->peaks.is_cpu && !is_one_machine)
        reasons_add(asterisks, BARE_REASON("processor_unmeasured"));
    if (!scenario_is_llama_cpp(scenario) && !effects_know_engine(work, groups->device, true) &&
        !effects_know_engine(work, groups->pool, false))
        reasons_add(asterisks, REASON("other_engine", {.text = scenario->engine}));
}

/* The rate at which the device's memory or arithmetic runs at its peak. */
static double most_tps(const Work *work, const Group *device)
{
    const Scales *scales = &work->form->scales;
    const Peaks *peaks = &work->peaks;
    double excess = group_is_one_machine(device) ? scales->measured_excess : 1;
    double most = 0;
    if (work->generates && !peaks->bandwidth_guessed)
        most = scales->most_bandwidth_share * excess * peaks->bytes /
               (work->least_bytes - scales->free_bytes);
    else if (!work->generates && !peaks->compute_guessed && !peaks->is_cpu)
        most = scales->most_peaks * (work->is_graph ? peaks->full_matrix : peaks->matrix) /
               work->least_flops;
    return most > 0 ? most : INFINITY;
}

/* One request keeps a processor waiting on memory, so its rates hide what arithmetic costs there.
 * Until several were measured on it, each further one costs what a token of its prefill does.
 * Returns the time of a token, and corrects the shares. */
static double with_prefills_arithmetic(const Coefficients *coefficients, const Work *work,
                                       const Placement *placement, double seconds, double *shares)
{
    Scenario prompt = work->scenario;
    prompt.workload = (Workload){"pp", 128, .context = work->scenario.workload.context};
    prompt.settings.n_parallel = NAN;
    prompt.settings.speculation = NULL;
    Estimate prefill = {0};
    if (!structural_rate(coefficients, &prompt, placement, placement->shares, &prefill.rate,
                         &prefill))
        return seconds;
    /* A prefill skips the output layer. */
    double output = work->model.shape.vocab * work->model.shape.hidden;
    double inputs = work->model.shape.tied_embeddings == FLAG_YES ? 1 : 2;
    double layers = fmax(work->model.shape.active_params - inputs * output, output / 2);
    double wanted = work->form->scales.cpu_request_cost * (1 + output / layers) / prefill.rate.tps *
                    (work->tokens - 1) / work->requests /
                    speculation_step_tokens(work->form, &work->scenario.settings);
    double before = 0;
    for (int i = 0; i < work->n_parts; i++)
        before += work->parts[i].term == TERM_BATCH_VECTOR ? shares[i] * seconds : 0;
    double total = seconds - before + wanted;
    for (int i = 0; i < work->n_parts; i++)
        shares[i] *=
            (work->parts[i].term == TERM_BATCH_VECTOR ? wanted / before : 1) * seconds / total;
    return total;
}

bool structural_offloads(const Coefficients *coefficients, const Scenario *scenario,
                         const Placement *placement)
{
    return form_has_setups(find_groups(coefficients, scenario, placement->shares).form);
}

/* Fills in the time of a token, its terms, and how sure each is. */
static void add_up(const Coefficients *coefficients, const Work *work, const Placement *placement,
                   Groups *groups, Breakdown *breakdown)
{
    groups->effects = malloc((sum_most_factors(work) + 1) * sizeof *groups->effects);
    if (!groups->effects)
        abort();
    Sum *sum = sum_new(work, find_effect, groups);
    double shares[WORK_MAX_PARTS];
    double seconds = sum_seconds(sum, shares);
    if (work->peaks.is_cpu && work->generates && work->tokens > 1 &&
        work->form->scales.cpu_request_cost &&
        !group_effect(groups->device, "batch_vector machine"))
        seconds = with_prefills_arithmetic(coefficients, work, placement, seconds, shares);
    double noise = noise_sd(groups);
    breakdown->seconds = seconds;
    breakdown->sd = hypot(noise, sum_sd(sum, shares));
    for (Term term = 0; term < TERMS; term++)
        breakdown->term_spans[term] =
            find_span(groups, hypot(noise, sum_term_sd(sum, shares, term)));
    for (int i = 0; i < work->n_parts; i++)
        breakdown->term_shares[work->parts[i].term] += shares[i];
    free(sum);
    free(groups->effects);
}

bool structural_rate(const Coefficients *coefficients, const Scenario *scenario,
                     const Placement *placement, const DeviceShare *on, Rate *rate,
                     Estimate *estimate)
{
    Groups groups = find_groups(coefficients, scenario, on);
    groups.case_name = case_of(scenario, placement);
    Work work;
    work_init(&work, groups.form, scenario, placement, on, groups.device);
    Breakdown breakdown = {.share = on->share,
                           .overlap = work.overlap,
                           .device = groups.device,
                           .backend = groups.backend,
                           .score = span_score(&groups),
                           .peaks = work.peaks,
                           .shape_guessed = work.model.size_guessed || work.model.cache_guessed,
                           .mix_guessed = work.model.mix_guessed};
    add_up(coefficients, &work, placement, &groups, &breakdown);
    Span span = find_span(&groups, breakdown.sd);
    if (!isnormal(span.below * span.above / breakdown.seconds))
        return estimate_fail(estimate, BARE_REASON("absurd"));
    double most = most_tps(&work, groups.device);
    double seconds = breakdown.seconds = fmax(breakdown.seconds, 1 / most);
    *rate =
        (Rate){fmin(1 / seconds, most), 1 / seconds / span.below, fmin(span.above / seconds, most)};
    estimate->devices[estimate->n_devices++] = breakdown;
    mark_guesses(&work, &groups, &estimate->asterisks);
    mark_unmeasured(&work, &groups, &estimate->asterisks);
    estimate_mark_settings(estimate, scenario, work_unmodelled_settings(&work));
    return true;
}
