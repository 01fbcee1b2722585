#include "harness/campaign/wait.h"

#include "harness/host/clock.h"
#include "harness/host/load.h"
#include "harness/host/usage.h"

const Surroundings real_surroundings = {"/", clock_sleep};

static const double most_busy_cores = 0.5;
/* Sensors step by whole degrees, so cooling shows only over several seconds. */
static const double most_cooling_c = 1, cooling_window_s = 4;

static bool settle(const Waiter *waiter, double most_s, GError **error)
{
    const char *root = waiter->surroundings->root;
    double calm_s = 0;
    double mark_c = monitor_read(waiter->monitor).temperature_c;
    double needed_s = fmax(waiter->protocol->settle, known(mark_c) ? cooling_window_s : 0);
    for (double left_s = most_s; left_s > 0 && calm_s < needed_s;) {
        double step_s = fmin(waiter->protocol->settle, left_s);
        double busy_s = usage_read_system(root).busy_s;
        if (!waiter->surroundings->sleep(step_s, error))
            return false;
        left_s -= step_s;
        calm_s += step_s;
        MachineState state = monitor_read(waiter->monitor);
        bool is_idle = usage_read_system(root).busy_s - busy_s <= most_busy_cores * step_s;
        if (!is_idle || state.throttled == FLAG_YES ||
            mark_c - state.temperature_c > most_cooling_c) {
            calm_s = 0;
            mark_c = state.temperature_c;
        }
    }
    return true;
}

bool wait_pause(const Waiter *waiter, double seconds, GError **error)
{
    /* Another machine's state cannot be seen from here, so it gets the whole pause. */
    if (known(waiter->protocol->settle) && waiter->monitor)
        return settle(waiter, seconds, error);
    return waiter->surroundings->sleep(seconds, error);
}

double wait_longest(const Campaign *campaign)
{
    /* A campaign that pauses for minutes anyway can afford to sit out a backup. */
    const double least_s = 30, pauses = 5;
    return known_or(campaign->settings.calm_wait,
                    least_s + pauses * campaign->protocol.pause_track);
}

bool wait_for_calm(const Surroundings *surroundings, double limit, double least_s, double most_s,
                   double *load, bool *is_calm, GError **error)
{
    const double step_s = 1;
    *is_calm = false;
    *load = NAN;
    for (int steps = 0, calm = 0; calm * step_s < least_s && steps * step_s < most_s; steps++) {
        LoadMark first = load_mark(surroundings->root, 0);
        if (!surroundings->sleep(step_s, error))
            return false;
        LoadMark last = load_mark(surroundings->root, 0);
        *load = load_between(first, last);
        *is_calm =
            !(*load > limit) && !load_is_swapping(last.swapped_bytes - first.swapped_bytes, step_s);
        calm = *is_calm ? calm + 1 : 0;
    }
    return true;
}

bool wait_needs_cooling(const Campaign *campaign, const MachineState *state, int done,
                        bool was_too_hot)
{
    const Protocol *protocol = &campaign->protocol;
    bool is_slowed = state->throttled == FLAG_YES || state->overheated == FLAG_YES;
    bool is_hot =
        is_slowed || state->temperature_c > protocol->thermal_limit_c || (!done && was_too_hot);
    bool has_time = done < protocol->max_cooldowns ||
                    (is_slowed && done * fmax(protocol->cooldown, 1) < wait_longest(campaign));
    return is_hot && has_time;
}
