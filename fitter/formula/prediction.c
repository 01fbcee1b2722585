#include "fitter/formula/prediction.h"

#include "harness/scenario/llama_limits.h"

const char *verdict_name(Verdict verdict)
{
    static const char *const names[] = {"runs well", "limited", "unknown", "does not run"};
    return names[verdict];
}

static bool conclude(Prediction *prediction, Verdict verdict, Reason reason)
{
    prediction->verdict = verdict;
    prediction->reason = reason;
    return true;
}

static bool judge_speed(Prediction *prediction, const VerdictRules *rules, bool is_each)
{
    Rate rate = is_each ? prediction->request : prediction->generation.rate;
    Argument well = {.number = rules->runs_well_tps};
    Argument in_ram = {.number = 100 * prediction->placement.ram_share};
    prediction->judged_tps = rate.tps;
    if (rate.high_tps < rules->runs_tps)
        return conclude(prediction, VERDICT_DOES_NOT_RUN,
                        is_each ? REASON("each_too_slow", {.number = rules->runs_tps})
                                : REASON("too_slow", {.number = rules->runs_tps}));
    if (!known(prediction->placement.usable_bytes))
        return conclude(prediction, VERDICT_UNKNOWN, BARE_REASON("no_memory"));
    if (prediction->placement.ram_share)
        return conclude(prediction, VERDICT_LIMITED,
                        rate.tps >= rules->runs_well_tps ? REASON("offloaded_but_fast", in_ram)
                                                         : REASON("offloaded", in_ram));
    if (rate.tps < rules->runs_well_tps)
        return conclude(prediction, VERDICT_LIMITED,
                        is_each ? REASON("each_slow", well) : REASON("slow", well));
    return conclude(prediction, VERDICT_RUNS_WELL,
                    is_each ? REASON("each_fast", well) : REASON("fast", well));
}

static void judge_wait(Prediction *prediction, const VerdictRules *rules)
{
    double wait = prediction_wait(prediction);
    Argument waits[] = {{.number = wait}, {.number = rules->longest_wait_s}};
    if (!(wait > rules->longest_wait_s))
        return;
    if (prediction->verdict == VERDICT_RUNS_WELL)
        conclude(prediction, VERDICT_LIMITED, REASON("long_wait", waits[0], waits[1]));
    else if (text_is(prediction->reason.code, "offloaded_but_fast"))
        prediction->reason =
            REASON("offloaded_long_wait", prediction->reason.arguments[0], waits[0]);
}

/* What is too slow does not run, whichever way a guess goes. */
static void judge_guesses(Prediction *prediction, const Scenario *scenario)
{
    const Reason reasons[GUESSES] = {[GUESS_SIZE] = BARE_REASON("size_decides"),
                                     [GUESS_CACHE] = BARE_REASON("cache_decides"),
                                     [GUESS_OVERHEAD] = BARE_REASON("overhead_decides")};
    Guess guess = prediction->placement.deciding_guess;
    if (prediction->verdict == VERDICT_DOES_NOT_RUN)
        return;
    if (llama_lacks_architecture(scenario))
        conclude(prediction, VERDICT_UNKNOWN, BARE_REASON("old_architecture"));
    else if (guess != NO_GUESS)
        conclude(prediction, VERDICT_UNKNOWN, reasons[guess]);
    else if (scenario->shape.native_ctx < scenario->workload.context)
        conclude(prediction, VERDICT_UNKNOWN,
                 REASON("context_decides", {.number = scenario->shape.native_ctx}));
}

static bool estimate_test(Prediction *prediction, const Coefficients *coefficients, Formula formula,
                          Scenario scenario, Workload workload, Estimate *estimate)
{
    scenario.workload = workload;
    if (!speed_estimate_placed(coefficients, formula, &scenario, &prediction->placement, estimate))
        return false;
    for (int i = 0; i < estimate->asterisks.count; i++)
        reasons_add(&prediction->asterisks, estimate->asterisks.items[i]);
    return true;
}

static bool predict(Prediction *prediction, const Coefficients *coefficients, Formula formula,
                    const Scenario *scenario, bool wants_prefill)
{
    const VerdictRules *rules = &coefficients->verdict;
    const Workload *turn = &scenario->workload;
    const Rate unknown = {NAN, NAN, NAN};
    bool judges_waits = known(rules->longest_wait_s);
    double requests = fmax(scenario->settings.n_parallel, 1);
    double fresh = turn->depth - turn->cached;
    *prediction = (Prediction){.placement = placement_of(scenario, &coefficients->memory, formula),
                               .generation.rate = unknown,
                               .prefill.rate = unknown,
                               .request = unknown,
                               .judged_tps = NAN,
                               .new_tokens = fresh * (judges_waits ? requests : 1)};
    if (scenario->shape.native_ctx < turn->context && !scenario->native_ctx_guessed)
        return conclude(prediction, VERDICT_DOES_NOT_RUN,
                        REASON("short_context", {.number = scenario->shape.native_ctx},
                               {.number = turn->context}));
    if (!prediction->placement.fits && prediction->placement.deciding_guess == NO_GUESS)
        return conclude(prediction, VERDICT_DOES_NOT_RUN,
                        speed_misfit(scenario, &prediction->placement));
    Workload answer = {"tg", known_or(turn->n_tokens, 0), turn->depth, .context = turn->context};
    if (!estimate_test(prediction, coefficients, formula, *scenario, answer,
                       &prediction->generation))
        return !conclude(prediction, VERDICT_UNKNOWN, prediction->generation.failure);
    Rate all = prediction->generation.rate;
    prediction->request =
        (Rate){all.tps / requests, all.low_tps / requests, all.high_tps / requests};
    judge_speed(prediction, rules, judges_waits && requests > 1);
    if (fresh > 0 && (wants_prefill || (judges_waits && prediction->verdict == VERDICT_RUNS_WELL)))
        estimate_test(prediction, coefficients, formula, *scenario,
                      (Workload){"pp", fresh, turn->cached, .context = turn->context},
                      &prediction->prefill);
    judge_wait(prediction, rules);
    judge_guesses(prediction, scenario);
    return true;
}

bool prediction_make(Prediction *prediction, const Coefficients *coefficients, Formula formula,
                     const Scenario *scenario)
{
    return predict(prediction, coefficients, formula, scenario, true);
}

bool prediction_of_generation(Prediction *prediction, const Coefficients *coefficients,
                              Formula formula, const Scenario *scenario)
{
    return predict(prediction, coefficients, formula, scenario, false);
}
