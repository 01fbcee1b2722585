#include "fitter/advice/answer.h"

#include "fitter/advice/checks.h"
#include "fitter/formula/speculation.h"
#include "harness/scenario/drafting.h"
#include "harness/scenario/placing.h"
#include "harness/scenario/serving.h"

static void predict_as_set(Answer *answer, const Advisor *advisor, Scenario scenario)
{
    const Coefficients *coefficients = advisor->coefficients;
    const char *id = scenario.device.id;
    rig_assume_host(&scenario, coefficients, advisor->formula);
    scenario.settings.split_mode = check_split_mode(&scenario);
    answer->scenario = scenario;
    answer->max_parallel = NAN;
    if (!placing_is_the_engines(&scenario, &coefficients->memory, advisor->formula))
        answer->scenario.settings =
            placing_choose(&scenario, &coefficients->memory, advisor->formula);
    if (rig_placing_is_modelled(coefficients, advisor->formula))
        scenario = answer->scenario;
    answer->has_figures = (advisor->skips_prefill ? prediction_of_generation : prediction_make)(
        &answer->prediction, coefficients, advisor->formula, &scenario);
    answer->scenario.device.id = id;
    double share = serving_share(&scenario, &coefficients->memory);
    if (share < coefficients->memory.budget_share && !scenario_is_on_cpu(&scenario))
        answer->scenario.memory_share = share;
    const Form *form = coefficients_form(coefficients, NULL);
    answer->step_ms =
        advisor->formula == FORMULA_STRUCTURAL && speculation_is_modelled(form, &scenario.settings)
            ? 1000 * speculation_step_tokens(form, &scenario.settings) /
                  answer->prediction.request.tps
            : NAN;
}

/* A longer draft must gain enough to pay for its risk, as few were measured beyond six. */
static double best_draft(Answer *scratch, Advisor advisor, Scenario scenario)
{
    enum { LONGEST = 6 };
    const double worth_a_token = 1.02;
    double best = 1;
    double best_tps = 0;
    advisor.skips_prefill = true;
    for (int length = 1; length <= LONGEST; length++) {
        scenario.settings.draft_max = length;
        predict_as_set(scratch, &advisor, scenario);
        if (scratch->prediction.generation.rate.tps > worth_a_token * best_tps) {
            best = length;
            best_tps = scratch->prediction.generation.rate.tps;
        }
    }
    return best;
}

static void predict(Answer *answer, const Advisor *advisor, Scenario scenario)
{
    if (scenario.settings.draft_max == DRAFT_BEST)
        scenario.settings.draft_max =
            drafting_is_modelled(&scenario.settings) ? best_draft(answer, *advisor, scenario) : NAN;
    predict_as_set(answer, advisor, scenario);
}

static bool serves(Answer *answer, const Advisor *advisor, Scenario scenario, int requests)
{
    const EngineTraits *engine = engine_traits(scenario.engine);
    scenario.settings.n_parallel = requests;
    predict(answer, advisor, scenario);
    return requests <= engine->most_requests &&
           (requests == 1 || !check_model(&scenario, engine->format).code) && answer_runs(answer) &&
           answer->prediction.request.tps >= advisor->min_tps;
}

void answer_make(Answer *answer, const Advisor *advisor, const Scenario *question)
{
    if (!isinf(question->settings.n_parallel)) {
        predict(answer, advisor, *question);
        return;
    }
    int served = 0;
    int too_many = 1;
    for (; serves(answer, advisor, *question, too_many); too_many *= 2)
        served = too_many;
    while (too_many - served > 1) {
        int middle = (served + too_many) / 2;
        *(serves(answer, advisor, *question, middle) ? &served : &too_many) = middle;
    }
    serves(answer, advisor, *question, served ? served : 1);
    answer->max_parallel = served;
}

static void add_shortfall(const Answer *answer, Reasons *notes)
{
    const double near = 0.15;
    const double left_for_macos = 3 * GIB;
    const Placement *placement = &answer->prediction.placement;
    const Device *device = &answer->scenario.device;
    double over = placement->device_bytes - placement->usable_bytes;
    if (placement->fits || placement->need.kv_estimated || placement->ram_usable_bytes > 0 ||
        !(over > 0 && over < near * placement->usable_bytes))
        return;
    reasons_add(notes, REASON("just_over", {.number = over / GB},
                              {.number = 100 * over / placement->usable_bytes}));
    if (text_is(device->kind, "apple") &&
        placement->device_bytes < device->memory_gb * GIB - left_for_macos)
        reasons_add(notes,
                    REASON("raise_wired_limit", {.number = ceil(placement->device_bytes / GIB)}));
}

static void add_faster_backend(const Answer *answer, Advisor advisor, Scenario question,
                               Reasons *notes)
{
    static const char *const rivals[] = {"vulkan", "rocm", "cuda"};
    const double worth_a_change = 1.1;
    double own = answer->prediction.generation.rate.tps;
    if (!answer_runs(answer) || !question.device.vendor || question.machine ||
        text_is(question.backend, "metal"))
        return;
    advisor.skips_prefill = true;
    question.settings.n_parallel = answer->scenario.settings.n_parallel;
    for (size_t i = 0; i < COUNT_OF(rivals); i++) {
        Answer other;
        if (text_is(rivals[i], answer->scenario.backend) ||
            !rig_takes_backend(&question, rivals[i]))
            continue;
        question.backend = rivals[i];
        answer_make(&other, &advisor, &question);
        double tps = other.prediction.generation.rate.tps;
        if (tps > worth_a_change * own &&
            other.prediction.asterisks.count <= answer->prediction.asterisks.count)
            reasons_add(notes, REASON("faster_backend", {.text = rivals[i]}, {.number = tps}));
    }
}

static void add_choices(const Answer *answer, const Scenario *question, Reasons *notes)
{
    const Scenario *scenario = &answer->scenario;
    const Placement *placement = &answer->prediction.placement;
    const EngineTraits *engine = engine_traits(scenario->engine);
    bool offloads = placement->ram_share > 0 && placement->fits;
    if (offloads && engine->spill == SPILL_BY_ITSELF)
        reasons_add(notes, BARE_REASON("ollama_places"));
    else if (offloads && placement->holdings.more[GUESS_SIZE] > 0 &&
             !known(question->settings.n_gpu_layers) && !known(question->settings.n_cpu_moe))
        reasons_add(notes,
                    REASON("size_padded", {.number = 100 * placement->holdings.more[GUESS_SIZE]}));
    if (engine->takes_tags && !scenario->settings.speculation && scenario->shape.n_mtp_layers > 0)
        reasons_add(notes, BARE_REASON("tag_may_draft"));
    if (scenario->settings.split_mode && !question->settings.split_mode)
        reasons_add(notes, REASON("split_by_layers", {.number = scenario->settings.n_gpus}));
    if (placement->fits && placement->device_bytes > scenario->device.gpu_share_gb * GIB &&
        !scenario_is_on_cpu(scenario))
        reasons_add(notes, REASON("raise_gtt", {.number = scenario->device.gpu_share_gb}));
}

void answer_notes(const Answer *answer, const Advisor *advisor, const Scenario *question,
                  Reasons *notes)
{
    const Scenario *scenario = &answer->scenario;
    const Placement *placement = &answer->prediction.placement;
    double assumed_gbs = scenario->host.bandwidth_gbs;
    if (placement->need.kv_estimated && scenario->workload.context > 0) {
        double each = memory_kv_bytes(&advisor->coefficients->memory, &scenario->shape, 1);
        reasons_add(notes,
                    REASON("cache_estimated", {.number = each * 1e6 / scenario->shape.params}));
    }
    if (placement->ram_share > 0 && placement->fits && !known(question->host.bandwidth_gbs) &&
        memory_is_on_card(&scenario->device))
        reasons_add(notes, known(assumed_gbs) ? REASON("ram_assumed", {.number = assumed_gbs})
                                              : BARE_REASON("ram_usual"));
    add_choices(answer, question, notes);
    add_shortfall(answer, notes);
    add_faster_backend(answer, *advisor, *question, notes);
}

Settings answer_settings(const Answer *answer, char text[SPLIT_TEXT_SIZE])
{
    const Placement *placement = &answer->prediction.placement;
    Settings settings = answer->scenario.settings;
    if (!settings.tensor_split && placement->allocation.n_gpus > 1 &&
        engine_traits(answer->scenario.engine)->spill == SPILL_AS_TOLD)
        settings.tensor_split = split_text(placement->split, placement->allocation.n_gpus, text);
    return settings;
}

bool answer_command(const Answer *answer, const ModelAddress *weights, CommandLine *command,
                    CommandLine *server)
{
    char split[SPLIT_TEXT_SIZE];
    Scenario scenario = answer->scenario;
    scenario.settings = answer_settings(answer, split);
    bool is_placed = scenario.settings.n_gpu_layers >= 0 || scenario.settings.n_cpu_moe > 0 ||
                     engine_traits(scenario.engine)->spill == SPILL_BY_ITSELF;
    command->count = server->count = 0;
    /* Without the model's layers, nothing says how many fit. */
    return answer->prediction.verdict != VERDICT_DOES_NOT_RUN &&
           (is_placed || !(answer->prediction.placement.ram_share > 0)) &&
           command_line_make(&scenario, weights, command, server);
}

TurnTime answer_turn(const Answer *answer)
{
    const Prediction *prediction = &answer->prediction;
    double output = answer->scenario.workload.n_tokens;
    double tokens = prediction->new_tokens;
    Rate reads = tokens > 0 ? prediction->prefill.rate : (Rate){1, 1, 1};
    Rate writes = output > 0 ? prediction->request : (Rate){NAN, NAN, NAN};
    return (TurnTime){tokens / reads.tps + output / writes.tps,
                      tokens / reads.high_tps + output / writes.high_tps,
                      tokens / reads.low_tps + output / writes.low_tps};
}

void answer_figures(const Answer *answer, AnswerFigure figures[ANSWER_FIGURES])
{
    const Prediction *prediction = &answer->prediction;
    const Need *need = &prediction->placement.need;
    double prompt_ms = 1000 * prediction->new_tokens;
    TurnTime turn = answer_turn(answer);
    const AnswerFigure all[ANSWER_FIGURES] = {
        {"weights_bytes", round(need->weights)},
        {"projector_bytes", round(need->projector)},
        {"kv_bytes", round(need->kv)},
        {"state_bytes", round(need->state)},
        {"buffers_bytes", round(need->buffers)},
        {"need_bytes", round(need->total)},
        {"device_need_bytes", round(prediction->placement.device_bytes)},
        {"usable_bytes", round(prediction->placement.usable_bytes)},
        {"ram_usable_bytes", round(prediction->placement.ram_usable_bytes)},
        {"ram_share", prediction->placement.ram_share},
        {"predicted_tps", prediction->generation.rate.tps},
        {"low_tps", prediction->generation.rate.low_tps},
        {"high_tps", prediction->generation.rate.high_tps},
        {"prefill_tps", prediction->prefill.rate.tps},
        {"ttft_ms", prompt_ms / prediction->prefill.rate.tps},
        {"ttft_low_ms", prompt_ms / prediction->prefill.rate.high_tps},
        {"ttft_high_ms", prompt_ms / prediction->prefill.rate.low_tps},
        {"request_tps", prediction->request.tps},
        {"total_s", turn.seconds},
        {"total_low_s", turn.low},
        {"total_high_s", turn.high},
        {"max_parallel", answer->max_parallel},
        {"step_ms", answer->step_ms}};
    for (int i = 0; i < ANSWER_FIGURES; i++)
        figures[i] = all[i];
}
