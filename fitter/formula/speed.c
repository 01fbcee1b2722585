#include "fitter/formula/speed.h"

#include "fitter/formula/classic.h"
#include "fitter/formula/guessed.h"
#include "fitter/formula/retired.h"
#include "fitter/formula/structural.h"
#include "fitter/formula/unlike.h"

const char *const formula_names[] = {"classic", "structural", NULL};

Formula formula_usual(const Coefficients *coefficients)
{
    return coefficients->n_groups ? FORMULA_STRUCTURAL : FORMULA_CLASSIC;
}

Reason speed_misfit(const Scenario *scenario, const Placement *placement)
{
    Argument need = {.number = placement->device_bytes / GB};
    Argument usable = {.number = placement->usable_bytes / GB};
    const Holdings *holdings = &placement->holdings;
    int tightest = holdings_tightest(holdings);
    const Holding *card = &holdings->devices[tightest];
    if (holdings->n_devices > 1 && need.number <= usable.number &&
        card->need_bytes > card->usable_bytes)
        return REASON("card_too_full", {.number = tightest + 1}, {.number = card->need_bytes / GB},
                      {.number = card->usable_bytes / GB});
    if (engine_traits(scenario->engine)->spill == SPILL_NEVER &&
        memory_is_on_card(&scenario->device))
        return REASON("too_large_for_engine", need, usable,
                      {.text = engine_traits(scenario->engine)->title});
    if (need.number > usable.number && in_ram_any(&placement->in_ram))
        return REASON("too_large_on_card", need, usable);
    if (known(placement->ram_usable_bytes))
        return REASON("too_large_with_ram", {.number = placement->need.total / GB},
                      {.number = usable.number + placement->ram_usable_bytes / GB});
    return memory_is_on_card(&scenario->device) ? REASON("too_large_for_card", need, usable)
                                                : REASON("too_large", need, usable);
}

static bool check(const Scenario *scenario, const Placement *placement, Estimate *estimate)
{
    const Workload *workload = &scenario->workload;
    if (!scenario->backend || !workload->test)
        return estimate_fail(estimate, BARE_REASON("no_test"));
    if (!scenario_generates(scenario) && !text_is(workload->test, "pp"))
        return estimate_fail(estimate, BARE_REASON("mixed_test"));
    if (!(scenario->sizes.tensors > 0 && scenario->shape.params > 0))
        return estimate_fail(estimate, BARE_REASON("no_size"));
    if (!known(workload->depth + workload->n_tokens))
        return estimate_fail(estimate, BARE_REASON("no_tokens"));
    if (scenario->full_offload == FLAG_NO && !scenario_is_on_cpu(scenario) &&
        !(in_ram_any(&placement->in_ram) && placement->is_allocated &&
          (scenario_unusual_settings(scenario, NAN) & SETTINGS_OF_OFFLOADING ||
           engine_traits(scenario->engine)->spill == SPILL_BY_ITSELF)))
        return estimate_fail(estimate, BARE_REASON("unknown_share"));
    return true;
}

/* Adds a share of the time at another rate to the seconds in sum. */
static void add_time(Rate *sum, double share, Rate rate)
{
    if (share > 0)
        *sum = (Rate){sum->tps + share / rate.tps, sum->low_tps + share / rate.low_tps,
                      sum->high_tps + share / rate.high_tps};
}

static bool estimate_like_cards(const Coefficients *coefficients, Formula formula,
                                const Scenario *scenario, const Placement *placement,
                                Estimate *estimate)
{
    *estimate = (Estimate){.rate = {NAN, NAN, NAN}};
    if (!check(scenario, placement, estimate))
        return false;
    if (formula == FORMULA_STRUCTURAL && structural_offloads(coefficients, scenario, placement))
        return guessed_rate(coefficients, scenario, placement, estimate);
    /* With no terms for system RAM, each device takes its share of the time for all layers. */
    Rate seconds = formula == FORMULA_STRUCTURAL
                       ? retired_copying(coefficients->forms, scenario, placement)
                       : (Rate){0};
    bool stays_on_card = seconds.tps > 0;
    estimate->copy_seconds = seconds.tps;
    estimate->copy_gbs = stays_on_card ? coefficients->forms->scales.bus_gbs : 0;
    for (int i = 0; i < (stays_on_card ? 1 : placement->n_shares); i++) {
        DeviceShare on = placement->shares[i];
        on.share = stays_on_card ? 1 : on.share;
        int asterisks = estimate->asterisks.count;
        Rate rate;
        if (formula == FORMULA_CLASSIC
                ? !classic_rate(coefficients, scenario, &on, &rate, estimate)
                : !structural_rate(coefficients, scenario, placement, &on, &rate, estimate))
            return false;
        /* That offloading was not measured covers whatever the host would add. */
        if (i)
            estimate->asterisks.count = asterisks;
        add_time(&seconds, on.share, rate);
    }
    if (placement->ram_share)
        reasons_add(&estimate->asterisks, BARE_REASON("offloading_unmeasured"));
    estimate->rate = (Rate){1 / seconds.tps, 1 / seconds.low_tps, 1 / seconds.high_tps};
    return true;
}

bool speed_estimate_placed(const Coefficients *coefficients, Formula formula,
                           const Scenario *scenario, const Placement *placement, Estimate *estimate)
{
    return scenario_has_unlike_cards(scenario)
               ? unlike_estimate(estimate_like_cards, coefficients, formula, scenario, placement,
                                 estimate)
               : estimate_like_cards(coefficients, formula, scenario, placement, estimate);
}

double speed_as_first_cards(const Coefficients *coefficients, const Scenario *scenario, double tps)
{
    if (!scenario_has_unlike_cards(scenario) || !coefficients->n_groups)
        return tps;
    Placement placement =
        placement_of_measured(scenario, &coefficients->memory, FORMULA_STRUCTURAL);
    return tps *
           known_or(unlike_slowness(estimate_like_cards, coefficients, scenario, &placement), 1);
}

bool speed_estimate(const Coefficients *coefficients, Formula formula, const Scenario *scenario,
                    Estimate *estimate)
{
    Placement placement = placement_of(scenario, &coefficients->memory, formula);
    if (placement.fits)
        return speed_estimate_placed(coefficients, formula, scenario, &placement, estimate);
    *estimate = (Estimate){.rate = {NAN, NAN, NAN}};
    return check(scenario, &placement, estimate) &&
           estimate_fail(estimate, speed_misfit(scenario, &placement));
}

bool speed_of_measured(const Coefficients *coefficients, Formula formula, const Scenario *scenario,
                       Estimate *estimate)
{
    Placement placement = placement_of_measured(scenario, &coefficients->memory, formula);
    return speed_estimate_placed(coefficients, formula, scenario, &placement, estimate);
}
