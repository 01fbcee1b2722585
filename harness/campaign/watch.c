#include "harness/campaign/watch.h"

#include "harness/host/clock.h"
#include "harness/host/load.h"

static bool uses_processor(const Engine *engine)
{
    return engine_is_on_processor(engine) || engine->facts.full_offload == FLAG_NO;
}

void watch_focus(const Watch *watch)
{
    if (!watch->monitor)
        return;
    const Engine *engine = watch->engine;
    g_autoptr(GPtrArray) gpus = engine_machine_gpus(engine);
    monitor_focus(watch->monitor, gpus, !engine_is_on_processor(engine), uses_processor(engine));
}

static GPid engine_group(const Engine *engine)
{
    return engine->child ? child_group(engine->child) : 0;
}

void watch_begin(Watch *watch)
{
    watch->start_s = clock_now();
    if (watch->monitor)
        monitor_begin(watch->monitor, engine_group(watch->engine));
}

/* One thread feeds a GPU. */
static double needed_cores(const Engine *engine)
{
    double cores = machine_hardware(engine->machine)->cores;
    return uses_processor(engine) ? known_or(engine->facts.settings.n_threads, cores) : 1;
}

void watch_end(const Watch *watch, MachineState *state)
{
    const Engine *engine = watch->engine;
    const Hardware *hardware = machine_hardware(engine->machine);
    if (!watch->monitor)
        return;
    watch_focus(watch);
    *state = monitor_end(watch->monitor);
    if (engine->child) /* the samples can miss the peak of a process that has come and gone */
        state->peak_memory_bytes = fmax(state->peak_memory_bytes, child_peak_bytes(engine->child));
    double window_s = clock_now() - watch->start_s, cores = needed_cores(engine);
    /* The work of processes that are not ours cannot be told from other work while they run. */
    bool is_ours = engine->child && !text_is(engine->facts.backend, "rpc");
    double all_load = state->other_load;
    if (!is_ours)
        state->other_load = NAN;
    bool is_surely_calm = all_load <= load_limit(hardware, cores, window_s);
    if (!known(state->other_load) && !is_surely_calm && !watch->allows_load) {
        window_s = 1.2 * LOAD_SHORTEST_WINDOW_S;
        monitor_begin(watch->monitor, engine_group(engine));
        clock_sleep(window_s, NULL);
        state->other_load = fmin(monitor_end(watch->monitor).other_load, all_load);
        if (!is_ours)
            cores = fmax(ceil(all_load - state->other_load - 0.25), 1);
    }
    state->load_limit = round(100 * load_limit(hardware, cores, window_s)) / 100;
}
