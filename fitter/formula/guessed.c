#include "fitter/formula/guessed.h"

#include "fitter/formula/retired.h"

static bool rate_on(const Coefficients *coefficients, const Scenario *scenario,
                    const Placement *placement, Estimate *estimate)
{
    DeviceShare whole = {scenario->device, scenario->backend, 1};
    *estimate = (Estimate){.rate = {NAN, NAN, NAN}};
    return structural_rate(coefficients, scenario, placement, &whole, &estimate->rate, estimate);
}

/* An unlisted processor's cores are guessed from its channels, and more cores wait longer for each
 * other. Its owner can use fewer, so it is as fast as the best of the smaller processors. */
static void try_fewer_cores(const Coefficients *coefficients, Scenario scenario,
                            const Placement *placement, Estimate *estimate)
{
    enum { STEP = 4, MOST = 256 };
    double all = fmin(scenario.device.compute_units, MOST);
    for (int cores = 0; cores < all; cores += STEP) {
        Estimate fewer;
        scenario.device.compute_units = cores ? (double)cores : NAN;
        if (rate_on(coefficients, &scenario, placement, &fewer) &&
            fewer.rate.tps > estimate->rate.tps)
            *estimate = fewer;
    }
}

/* RAM whose speed nobody has stated is not taken to outrun the card, so the rate is at most that
 * with less in RAM. */
static void hold_to_card(const Coefficients *coefficients, const Scenario *scenario,
                         Placement placement, InRam less, Estimate *estimate)
{
    Estimate alone;
    placement.in_ram = less;
    if (!rate_on(coefficients, scenario, &placement, &alone))
        return;
    Rate own = estimate->rate;
    double share = fmin(alone.rate.tps / own.tps, 1);
    estimate->rate = (Rate){share * own.tps, share * own.low_tps, own.high_tps};
    estimate->devices->seconds /= share;
}

bool guessed_rate(const Coefficients *coefficients, const Scenario *scenario,
                  const Placement *placement, Estimate *estimate)
{
    const Device *device = &scenario->device;
    if (!rate_on(coefficients, scenario, placement, estimate))
        return false;
    if (group_is_one_machine(estimate->devices->device) ||
        form_is_retired(coefficients_form(coefficients, NULL)))
        return true;
    if (scenario_is_on_cpu(scenario) && !device->vendor && known(device->compute_units) &&
        !estimate->devices->device && !known(scenario->settings.n_threads))
        try_fewer_cores(coefficients, *scenario, placement, estimate);
    const InRam *in_ram = &placement->in_ram;
    if (!in_ram_any(in_ram) || !memory_is_on_card(device) || known(scenario->host.bandwidth_gbs))
        return true;
    hold_to_card(coefficients, scenario, *placement, (InRam){0}, estimate);
    if (scenario->settings.n_cpu_moe > 0 && in_ram->layers > 0)
        hold_to_card(coefficients, scenario, *placement, (InRam){.experts = in_ram->experts},
                     estimate);
    return true;
}
