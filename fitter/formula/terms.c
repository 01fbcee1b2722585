#include "fitter/formula/terms.h"

#include "fitter/formula/parts.h"
#include "fitter/formula/retired.h"
#include "fitter/formula/speculation.h"

#include <stdlib.h>

const TermName term_names[TERMS] = {
    [TERM_READ] = {"read", "reading the layers' weights", OF_READS},
    [TERM_EXPERT_READ] = {"expert_read", "reading the experts", OF_READS | OF_EXPERTS},
    [TERM_OUTPUT_READ] = {"output_read", "reading the output layer", OF_READS},
    [TERM_MATH] = {"math", "arithmetic on the layers' weights", OF_MATHS},
    [TERM_EXPERT_MATH] = {"expert_math", "arithmetic on the experts", OF_MATHS | OF_EXPERTS},
    [TERM_OUTPUT_MATH] = {"output_math", "arithmetic on the output layer", OF_MATHS},
    [TERM_UNPACK] = {"unpack", "unpacking the weights for each micro-batch", 0},
    [TERM_ROWS] = {"rows", "starting and ending each row of a matrix", OF_MATHS},
    [TERM_ACTIVATIONS] = {"activations", "work on the activations", 0},
    [TERM_LAYER] = {"layer", "starting each layer", OF_STARTS},
    [TERM_ROUTING] = {"routing", "routing to the experts", OF_STARTS | OF_EXPERTS},
    [TERM_RECURRENT] = {"recurrent", "recurrent layers", OF_STARTS},
    [TERM_TOKEN] = {"token", "fixed cost of a step", OF_STARTS},
    [TERM_CACHE] = {"cache", "reading the KV cache", OF_CONTEXT},
    [TERM_ATTENTION] = {"attention", "attention arithmetic", OF_CONTEXT},
    [TERM_SCORES] = {"scores", "attention scores, with flash attention off", OF_CONTEXT},
    [TERM_RAMP] = {"ramp", "memory that idles as kernels start and end", 0},
    [TERM_STATE] = {"state", "the recurrent layers' state", 0},
    [TERM_BARRIER] = {"barrier", "threads that wait for each other", 0},
    [TERM_INPUT] = {"input", "handing each token to the device", 0},
    [TERM_CACHE_UNPACK] = {"cache_unpack", "unpacking a quantised KV cache", OF_CONTEXT},
    [TERM_BATCH_VECTOR] = {"batch_vector", "arithmetic for each further request", OF_MATHS},
    [TERM_BATCH_MATRIX] = {"batch_matrix", "arithmetic for many requests, in tiles", OF_MATHS},
    [TERM_BATCH_LAYER] = {"batch_layer", "starting a layer for several requests", OF_STARTS},
    [TERM_HOST_READ] = {"host_read", "reading the weights in system RAM", OF_HOST},
    [TERM_HOST_MATH] = {"host_math", "the processor's arithmetic on them", OF_HOST},
    [TERM_HOST_CACHE] = {"host_cache", "attention over the KV cache in system RAM", OF_HOST},
    [TERM_HANDOVER] = {"handover", "handing layers to the processor and back", OF_HOST},
    [TERM_COPY] = {"copy", "copying the weights in system RAM to the card", OF_HOST},
    [TERM_CARDS] = {"cards", "handing over from card to card", 0},
    [TERM_REDUCE] = {"reduce", "summing the cards' results", 0},
    [TERM_GRAPH_LAYER] = {"graph_layer", "each layer's small kernels", OF_GRAPH},
    [TERM_GRAPH_ROUTING] = {"graph_routing", "routing to the experts", OF_GRAPH},
    [TERM_GRAPH_STEP] = {"graph_step", "scheduling a step", OF_GRAPH},
    [TERM_GRAPH_REQUEST] = {"graph_request", "each token's own work", OF_GRAPH},
    [TERM_GRAPH_MATH] = {"graph_math", "arithmetic on the weights", OF_GRAPH},
    [TERM_GRAPH_CACHE] = {"graph_cache", "reading the KV cache", OF_GRAPH},
    [TERM_GRAPH_ATTENTION] = {"graph_attention", "attention arithmetic", OF_GRAPH},
    [TERM_GRAPH_STATE] = {"graph_state", "the recurrent layers' state", OF_GRAPH},
    [TERM_GRAPH_REDUCE] = {"graph_reduce", "waiting for the other cards' results", OF_GRAPH},
    [TERM_GRAPH_LINK] = {"graph_link", "sending results between the cards", OF_GRAPH},
    [TERM_DRAFT] = {"draft", "sampling each drafted token", 0},
    [TERM_VERIFY] = {"verify", "verifying each drafted token", 0},
};

/* A device's effects hold for the specs that they were fitted with. Only another bandwidth is taken
 * from the scenario, and on a processor only one that differs by more than two measurements do. */
static void take_group(Scenario *scenario, const Form *form, const Group *group)
{
    double stated_gbs = scenario->device.bandwidth_gbs;
    bool is_measured = scenario_is_on_cpu(scenario) && group_is_one_machine(group);
    double tolerance = is_measured ? retired_gbs_ratio(form) : 1;
    scenario->device = group->device;
    if (fabs(log(stated_gbs / scenario->device.bandwidth_gbs)) > log(tolerance))
        scenario->device.bandwidth_gbs = stated_gbs;
    scenario->hobbled = group->hobbled;
    if (!known(scenario->build) && group->build)
        scenario->build = strtod(group->build, NULL);
}

static double soft_minimum(double a, double b)
{
    return a * b / hypot(a, b);
}

static void take_threads(Work *work)
{
    const Scales *scales = &work->form->scales;
    const Device *device = &work->scenario.device;
    work->all_threads =
        known_or(peaks_cores(work->form, device), work->group ? work->group->threads : NAN);
    double threads = work->scenario.settings.n_threads;
    double share = peaks_fast_cores(work->form, device, threads, work->all_threads) /
                   peaks_fast_cores(work->form, device, work->all_threads, work->all_threads);
    work->cores =
        work->peaks.is_cpu ? known_or(fmin(work->all_threads, threads), scales->least_cores) : 0;
    work->thread_share = work->peaks.is_cpu && share > 0 && share < 1 ? share : 1;
    work->peaks.vector *= pow(work->thread_share, scales->thread_scaling);
    work->peaks.matrix *= pow(work->thread_share, scales->thread_scaling);
    double each = fmax(scales->thread_gbs * GB, work->peaks.core_bytes);
    if (work->thread_share < 1 && each)
        work->peaks.streamed *= soft_minimum(work->peaks.streamed, each * threads) /
                                soft_minimum(work->peaks.streamed, each * work->all_threads);
}

/* Where nothing is said of the host, it is taken to be as old as the card. */
static void take_host(Work *work, const Placement *placement)
{
    const Scales *scales = &work->form->scales;
    const Scenario *scenario = &work->scenario;
    const Device *device = &scenario->device;
    double years = fmin(fmax(known_or(device->year, scales->middle_year), scales->first_host_year),
                        scales->last_host_year) -
                   scales->middle_year;
    double gbs = memory_is_on_card(device) ? scenario->host.bandwidth_gbs : work->peaks.bytes / GB;
    double cores = fmin(known_or(scenario->host.compute_units, scales->least_cores),
                        scenario->settings.n_threads);
    double lanes = text_is(device->kind, "laptop") ? scales->laptop_bus_share : 1;
    work->in_ram = placement->in_ram;
    work->host = (Host){
        .is_guessed = !(gbs > 0),
        .bytes = GB * (gbs > 0 ? gbs
                               : scales->usual_host_gbs * exp2(years / scales->ram_doubling_years)),
        .flops = fmax(cores, 1) * scales->core_tflops * 1e12,
        .bus_bytes = GB * lanes * scales->bus_gbs * exp2(years / scales->bus_doubling_years)};
    if (!memory_is_on_card(device))
        work->host.bus_bytes = work->host.bytes;
}

/* Cards that split the layers work one after the other, but on a long prompt's micro-batches they
 * overlap as a pipeline does. */
static void take_cards(Work *work)
{
    const Scales *scales = &work->form->scales;
    const Scenario *scenario = &work->scenario;
    double cards = work->peaks.is_cpu ? 1 : fmax(scenario->settings.n_gpus, 1);
    double batches = work->generates || work_offloads(work)
                         ? 1
                         : ceil(work->prompt * work->requests / work->batch);
    work->cards = cards;
    work->splits_tensors = cards > 1 && scenario_splits_tensors(scenario);
    work->overlap = work->splits_tensors ? INFINITY : batches;
    work->pipeline = work->splits_tensors ? 1 : batches * cards / (batches + cards - 1);
    work->speedup = work->splits_tensors ? cards : pow(work->pipeline, scales->pipeline_power);
}

static void take_batches(Work *work)
{
    const Scales *scales = &work->form->scales;
    const Settings *settings = &work->scenario.settings;
    Runtime runtime = engine_traits(work->scenario.engine)->runtime;
    double usual = runtime == RUNTIME_GGML && !retired_has_other_batch(work) ? SHAPE_MICRO_BATCH
                                                                             : scales->other_ubatch;
    work->is_graph = runtime == RUNTIME_TORCH && !work->peaks.is_cpu && !work_offloads(work);
    work->most_vector_requests = scales->most_vector_requests;
    double micro_batch = settings->n_ubatch >= 1 ? settings->n_ubatch : usual;
    if (settings->n_batch >= 1)
        micro_batch = fmin(micro_batch, settings->n_batch);
    work->requests = fmax(settings->n_parallel, 1);
    work->tokens = work->requests * (1 + speculation_drafted(work->form, settings));
    work->prompt = fmax(known_or(work->scenario.workload.n_tokens, 512), 1);
    work->batch = work->generates ? 1 : fmin(work->prompt * work->requests, micro_batch);
}

/* Tables often give the keys' type for both. */
static void take_cache(Work *work)
{
    const Settings *settings = &work->scenario.settings;
    const Shape *shape = &work->model.shape;
    const char *values = settings->type_v ? settings->type_v : settings->type_k;
    work->reach =
        shape->n_attention_layers == 0 && shape->n_swa_layers > 0 ? shape->swa_window : INFINITY;
    work->cache_bits = (known_or(form_type_cost(work->form, settings->type_k)->cache_bits, 16) +
                        known_or(form_type_cost(work->form, values)->cache_bits, 16)) /
                       2;
    /* vLLM's kernels multiply 8-bit floats as they are. */
    work->unpacks_cache = work->cache_bits < 16 && !text_starts(settings->type_k, "fp8");
}

void work_init(Work *work, const Form *form, const Scenario *scenario, const Placement *placement,
               const DeviceShare *on, const Group *group)
{
    work->form = form;
    work->group = group;
    work->scenario = *scenario;
    work->scenario.device = on->device;
    work->scenario.backend = on->backend;
    if (group)
        take_group(&work->scenario, form, group);
    work->generates = scenario_generates(scenario);
    work->model = network_of(&form->scales, scenario);
    work->peaks = peaks_of(form, &work->scenario.device, on->backend);
    take_threads(work);
    take_host(work, placement);
    take_batches(work);
    take_cards(work);
    take_cache(work);
    retired_narrow(work);
    work->n_parts = 0;
    work->least_bytes = work->least_flops = 0;
    if (work->is_graph)
        graph_add_parts(work);
    else if (work->generates)
        generation_add_parts(work);
    else
        prefill_add_parts(work);
    speculation_add_parts(work);
}

void work_init_measured(Work *work, const Form *form, const MemoryRules *rules,
                        const Scenario *scenario, const Group *group)
{
    Placement placement = placement_of_measured(scenario, rules, FORMULA_STRUCTURAL);
    work_init(work, form, scenario, &placement, placement.shares, group);
}

SettingSet work_unmodelled_settings(const Work *work)
{
    const Settings *settings = &work->scenario.settings;
    SettingSet modelled = SETTING_BIT(flash_attn) | SETTING_BIT(n_ubatch) |
                          SETTING_BIT(n_parallel) | SETTING_BIT(n_batch);
    if (known(form_type_cost(work->form, settings->type_k)->cache_bits))
        modelled |= SETTING_BIT(type_k);
    if (known(form_type_cost(work->form, settings->type_v)->cache_bits))
        modelled |= SETTING_BIT(type_v);
    if (work_offloads(work) || (work->peaks.is_cpu && known(work->all_threads)))
        modelled |= SETTING_BIT(n_threads);
    if (work_offloads(work))
        modelled |= SETTING_BIT(n_gpu_layers) | SETTING_BIT(n_cpu_moe);
    if (work->cards > 1)
        modelled |= SETTING_BIT(n_gpus) |
                    (text_is(settings->split_mode, "tensor") ? SETTING_BIT(split_mode) : 0);
    if (speculation_is_modelled(work->form, settings))
        modelled |= SETTINGS_OF_SPECULATION & ~SETTING_BIT(draft_p_min);
    modelled &= ~retired_unmodelled_settings(work);
    return scenario_unusual_settings(&work->scenario, work->all_threads) & ~modelled;
}
