#include "harness/scenario/placement.h"

#include "harness/scenario/drafting.h"
#include "harness/scenario/placing.h"
#include "harness/scenario/serving.h"
#include "harness/scenario/split.h"

typedef struct {
    const Scenario *scenario;
    const MemoryRules *rules;
    Formula formula;
    bool did_run;
    bool by_device, is_card;
    int cards;
} Task;

static bool copies_cache(const char *backend)
{
    return text_is(backend, "cuda") || text_is(backend, "rocm") || text_is(backend, "metal");
}

/* A download may lack its model's head for drafting. With all layers on the cards, a split that
 * counts one such layer puts the others in the same places either way. */
static double draft_layers(const Scenario *scenario, const Settings *settings)
{
    bool may_have_one = scenario->shape.n_mtp_layers == 1 && !(settings->n_gpu_layers >= 0);
    return fmax(scenario->sizes.draft_layers, may_have_one);
}

/* It borrows the settings, which it sets. */
static AllocationRequest request_of(const Task *task, int gpus, const double *split,
                                    Settings *settings)
{
    const Scenario *scenario = task->scenario;
    const MemoryRules *rules = task->rules;
    const Workload *workload = &scenario->workload;
    *settings = scenario->settings;
    settings->n_gpus = gpus;
    if (!(scenario_unusual_settings(scenario, NAN) & SETTING_BIT(n_gpu_layers)))
        settings->n_gpu_layers = NAN;
    if (scenario_splits_tensors(scenario))
        settings->split_mode = "tensor";
    return (AllocationRequest){
        &scenario->shape, settings, scenario->sizes.tensors, scenario->sizes.layers,
        .context = known_or(workload->context, known_or(workload->depth + workload->n_tokens, 0)),
        .kv_token_bytes = memory_kv_bytes(rules, &scenario->shape, 1),
        .keeps_logits = engine_traits(scenario->engine)->keeps_logits || !rules->lean_build ||
                        scenario->build < rules->lean_build,
        .copies_weights = !text_is(scenario->backend, "rpc"), .split = split,
        .bounds_pipeline = task->by_device,
        .draft_layers = task->by_device ? draft_layers(scenario, settings) : 0,
        .cache_copy_layers =
            copies_cache(scenario->backend) ? known_or(rules->cache_copy_layers, 0) : 0,
        /* Vulkan logs one. */
        .host_matrix_copies = text_is(scenario->backend, "vulkan") ? 1 : rules->host_matrix_copies};
}

/* Replaces the need of one sequence on one device by what llama.cpp allocates with these settings.
 */
static void follow_settings(Placement *placement, const Task *task, const double *split,
                            bool counts_memory)
{
    const Scenario *scenario = task->scenario;
    bool on_cpu = scenario_is_on_cpu(scenario);
    Allocation *allocation = &placement->allocation;
    Settings settings;
    AllocationRequest request = request_of(task, on_cpu ? 0 : task->cards, split, &settings);
    allocation_of(&request, allocation);
    for (int i = 0; i < allocation->n_gpus; i++)
        placement->split[i] = !scenario_splits_tensors(scenario) ? allocation->gpu_layers[i]
                              : split                            ? split[i]
                                                                 : 1;
    if (allocation->n_gpus)
        placement->in_ram = (InRam){allocation->host_layers, allocation->host_experts,
                                    allocation->host_cache, allocation->host_has_output};
    bool offloads = in_ram_any(&placement->in_ram);
    if (offloads)
        placement->ram_share = fmin(allocation->host.weights / scenario->sizes.tensors, 1);
    /* One memory holds each tensor once. */
    if (!task->is_card && !offloads && settings.n_gpus > 0) {
        settings.n_gpus = 0;
        allocation_of(&request, allocation);
    }
    if (!counts_memory)
        return;
    Need *need = &placement->need;
    Allocated sum = allocation_sum(allocation);
    need->kv = sum.kv;
    need->state = sum.state;
    need->buffers = known_or(sum.buffers, need->buffers) + fmax(sum.weights - need->weights, 0);
    need->total = need->weights + need->projector + need->kv + need->state + need->buffers;
    need->on_host = allocation->n_gpus ? allocation->host.total : 0;
    placement->device_bytes = need->total - need->on_host;
    placement->is_allocated = true;
}

static void add_need(Placement *placement, double *part, double bytes)
{
    *part += bytes;
    placement->need.total += bytes;
    placement->device_bytes += bytes;
}

/* The first card has what belongs to no layer, such as a projector. A head follows the last layer,
 * and a draft model is spread as the model is. */
static void hand_out(Placement *placement, const Task *task, double drafter_bytes)
{
    const Need *need = &placement->need;
    const Allocation *allocation = &placement->allocation;
    Holdings *holdings = &placement->holdings;
    bool follows_layers = task->by_device && placement->is_allocated && allocation->n_gpus;
    double rest = placement->device_bytes;
    for (int i = task->cards - 1; i >= 0; i--) {
        Holding *card = &holdings->devices[i];
        double share = known_or(card->usable_bytes / placement->usable_bytes, 1.0 / task->cards);
        Allocated own = follows_layers ? allocation->gpus[i]
                                       : (Allocated){share * need->weights, share * need->kv,
                                                     .total = share * placement->device_bytes};
        if (follows_layers)
            own.total +=
                drafter_bytes *
                (drafting_has_head(&task->scenario->settings) ? i == task->cards - 1 : share);
        *card = (Holding){i ? own.total : rest, card->usable_bytes, {own.weights, own.kv}};
        card->parts[GUESS_HEADROOM] = follows_layers ? allocation->headroom[i] : 0;
        rest -= own.total;
    }
    holdings->host = (Holding){need->total - placement->device_bytes,
                               .usable_bytes = placement->ram_usable_bytes};
    holdings->host.parts[GUESS_SIZE] = follows_layers ? allocation->host.weights : 0;
    holdings->host.parts[GUESS_CACHE] = follows_layers ? allocation->host.kv : 0;
}

/* A guessed cache lies between none and that of a model whose heads share nothing. */
static void set_doubts(Holdings *holdings, const Task *task, bool is_cache_guessed)
{
    const Scenario *scenario = task->scenario;
    const Shape *shape = &scenario->shape;
    if (task->by_device) {
        holdings->less[GUESS_SIZE] = holdings->more[GUESS_SIZE] =
            known_or(scenario->sizes.doubt, 0);
        holdings->less[GUESS_OVERHEAD] = holdings->more[GUESS_OVERHEAD] =
            known_or(task->rules->overhead_doubt, 0);
        holdings->more[GUESS_HEADROOM] = engine_traits(scenario->engine)->spill == SPILL_AS_TOLD;
    }
    if (!is_cache_guessed || !(task->by_device || scenario->model))
        return;
    double most = 4 * shape->hidden * shape->n_layers / memory_kv_bytes(task->rules, shape, 1);
    holdings->less[GUESS_CACHE] = 1;
    holdings->more[GUESS_CACHE] = known_or(most, 1) - 1;
}

/* The need, and who holds what of it. */
static void size_up(Placement *placement, const Task *task, const double *split)
{
    const Scenario *scenario = task->scenario;
    const MemoryRules *rules = task->rules;
    Need *need = &placement->need;
    *need = memory_need(rules, task->formula, &scenario->shape, &scenario->sizes,
                        scenario->workload.context);
    placement->device_bytes = need->total - (task->is_card ? need->on_host : 0);
    set_doubts(&placement->holdings, task, need->kv_estimated);
    SettingSet unusual = scenario_unusual_settings(scenario, NAN) & ~SETTING_BIT(n_threads);
    bool is_structural = task->formula == FORMULA_STRUCTURAL;
    bool has_budget = task->by_device && serving_has_budget(scenario);
    if ((unusual || (rules->lean_build && is_structural)) && scenario->shape.n_layers >= 1 &&
        scenario->sizes.tensors > 0)
        follow_settings(placement, task, split,
                        !has_budget && (is_structural || unusual & SETTINGS_OF_OFFLOADING));
    Need drafter = task->by_device ? drafting_need(scenario, need) : (Need){0};
    if (has_budget) {
        need->weights += drafter.weights;
        serving_hold(scenario, rules, need, &placement->holdings);
        placement->device_bytes = need->total;
        return;
    }
    double sequences = fmax(scenario->settings.n_parallel, 1);
    if (!placement->is_allocated)
        add_need(placement, &need->kv,
                 need->kv * (sequences * cache_bits(&scenario->settings) / 16 - 1));
    if (task->by_device)
        add_need(placement, &need->buffers,
                 known_or(rules->projector_buffer_share, 0) * need->projector);
    add_need(placement, &need->weights, drafter.weights);
    add_need(placement, &need->kv, drafter.kv);
    add_need(placement, &need->buffers, drafter.buffers);
    hand_out(placement, task, drafter.total);
}

/* A card's buffers turn on which layers it has, so a second round may be needed. */
static void even_out(Placement *placement, const Task *task, bool leaves_headroom)
{
    const Scenario *scenario = task->scenario;
    bool by_tensors = scenario_splits_tensors(scenario);
    for (int round = 0; round < 2; round++) {
        double split[ALLOCATION_MAX_GPUS];
        Settings settings;
        AllocationRequest request = request_of(task, task->cards, NULL, &settings);
        Holdings aim = placement->holdings;
        aim.more[GUESS_HEADROOM] *= leaves_headroom;
        if (task->by_device && holdings_have_room(&aim))
            return;
        if (by_tensors)
            split_by_memory(&placement->holdings, split);
        else
            split_evenly(&request, &placement->allocation, &aim, task->by_device, split);
        if (task->by_device)
            size_up(placement, task, split);
        for (int i = 0; !task->by_device && i < task->cards; i++)
            placement->split[i] = split[i];
    }
}

/* As the user says; else as llama.cpp does by itself, unless a card would then be too full. */
static void split_up(Placement *placement, const Task *task)
{
    const Scenario *scenario = task->scenario;
    double split[ALLOCATION_MAX_GPUS];
    bool is_free = task->cards > 1 && !serving_has_budget(scenario);
    bool is_told = is_free && split_parse(scenario->settings.tensor_split, task->cards, split);
    bool by_memory = is_free && !is_told && scenario->cards && !scenario_splits_tensors(scenario);
    if (by_memory)
        split_by_memory(&placement->holdings, split);
    size_up(placement, task, (is_told && task->by_device) || by_memory ? split : NULL);
    if (!is_free || is_told || task->did_run || !placement->is_allocated ||
        !placement->allocation.n_gpus || !known(placement->usable_bytes))
        return;
    if (task->by_device)
        even_out(placement, task, true);
    if (task->by_device || scenario->settings.n_cpu_moe > 0)
        even_out(placement, task, false);
}

static void add_host_share(Placement *placement, const Scenario *scenario, double share)
{
    placement->shares[0].share = 1 - share;
    placement->shares[placement->n_shares++] = (DeviceShare){scenario->host, "cpu", share};
}

/* Of the weights that a token reads. */
static double active_share_in_ram(const Shape *shape, const InRam *in_ram)
{
    double used = shape->n_experts_used / shape->n_experts;
    double experts =
        (shape->params - shape->active_params) * used / (1 - used) / shape->active_params;
    experts = shape_is_moe(shape) ? fmin(known_or(experts, 0.5), 1) : 0;
    return experts * in_ram->experts + (1 - experts) * in_ram->layers;
}

/* What was seen to run did fit, whatever reserve the rules keep; but not more than the device has.
 */
static bool was_seen_to_fit(const Placement *placement, const Task *task)
{
    /* The layers of a catalogue's model are taken as equal, which a real file's are not. */
    const double doubt = 1.1;
    const Scenario *scenario = task->scenario;
    double memory = 0;
    for (int i = 0; i < task->cards; i++)
        memory += scenario_card(scenario, i)->memory_gb * GIB;
    if (in_ram_any(&placement->in_ram))
        return scenario->full_offload == FLAG_NO &&
               placement->need.weights * (1 - placement->ram_share) <= doubt * memory;
    /* Tables say either of a run on a processor. */
    bool was_seen = scenario_is_on_cpu(scenario) ? scenario->full_offload != FLAG_UNKNOWN
                                                 : scenario->full_offload == FLAG_YES;
    return was_seen && placement->need.weights <= memory;
}

/* With no setting that says what leaves the card, an equal share of every layer does. */
static bool spill_equally(Placement *placement, const Task *task)
{
    const Need *all = &placement->need;
    double on_host = all->total - placement->device_bytes;
    double excess = placement->device_bytes - placement->usable_bytes;
    if (!(excess > 0 && excess + on_host <= placement->ram_usable_bytes))
        return false;
    double share = fmin(excess / (all->weights - on_host + all->kv + all->state), 1);
    placement->ram_share = share;
    placement->in_ram = (InRam){share, share, share, 0};
    add_host_share(placement, task->scenario, share);
    for (int i = 0; i < task->cards; i++)
        placement->holdings.devices[i].need_bytes = placement->holdings.devices[i].usable_bytes;
    return true;
}

static void judge(Placement *placement, const Task *task)
{
    const Scenario *scenario = task->scenario;
    Holdings *holdings = &placement->holdings;
    bool offloads = in_ram_any(&placement->in_ram);
    bool is_certain = task->did_run || was_seen_to_fit(placement, task);
    if (offloads)
        add_host_share(placement, scenario,
                       active_share_in_ram(&scenario->shape, &placement->in_ram));
    if (!offloads || scenario->full_offload == FLAG_NO)
        holdings->host.usable_bytes = NAN;
    placement->fits = is_certain || holdings_fit(holdings);
    if (!placement->fits && !offloads && spill_equally(placement, task))
        placement->fits = true;
    else if (!is_certain)
        placement->deciding_guess = holdings_deciding_guess(holdings);
}

static Placement place(const Scenario *given, const MemoryRules *rules, Formula formula,
                       bool did_run)
{
    Scenario scenario = *given;
    bool is_card = memory_is_on_card(&scenario.device);
    double cards = is_card ? fmin(fmax(scenario.settings.n_gpus, 1), ALLOCATION_MAX_GPUS) : 1;
    Task task = {&scenario, rules,     formula, did_run, memory_goes_by_device(rules, formula),
                 is_card,   (int)cards};
    if (placing_is_the_engines(&scenario, rules, formula))
        scenario.settings = placing_choose(given, rules, formula);
    if (task.by_device)
        scenario.shape.state_bytes *= drafting_states(&scenario.settings);
    bool has_budget = task.by_device && serving_has_budget(&scenario);
    Placement placement = {.ram_usable_bytes = is_card && !has_budget
                                                   ? memory_usable(rules, formula, &scenario.host)
                                                   : NAN,
                           .shares = {{scenario.device, scenario.backend, 1}},
                           .n_shares = 1,
                           .deciding_guess = NO_GUESS,
                           .holdings.n_devices = task.cards};
    for (int i = 0; i < task.cards; i++)
        placement.usable_bytes += placement.holdings.devices[i].usable_bytes =
            has_budget ? serving_usable(&scenario, rules, i)
                       : memory_usable(rules, formula, scenario_card(&scenario, i));
    split_up(&placement, &task);
    judge(&placement, &task);
    return placement;
}

Placement placement_of(const Scenario *scenario, const MemoryRules *rules, Formula formula)
{
    return place(scenario, rules, formula, false);
}

Placement placement_of_measured(const Scenario *scenario, const MemoryRules *rules, Formula formula)
{
    return place(scenario, rules, formula, true);
}
