#include "harness/host/monitor.h"

#include "harness/host/clock.h"
#include "harness/host/load.h"
#include "harness/host/process_tree.h"
#include "harness/host/sensor.h"

/* Samples start close together, so that a short process is seen, and spread out from there. */
enum { FIRST_INTERVAL_US = 125000, LAST_INTERVAL_US = 1000000 };
/* A sample that comes this late shows that everything stood still, as in a paused container. */
static const double latest_sample_s = 2;

typedef struct {
    const SensorSource *source;
    void *handle; /* NULL if the machine lacks it */
    GError *missing;
} Sensor;

/* One sensor's view of one device, and what its samples of a run add up to. */
typedef struct {
    const SensorSource *source;
    void *handle;
    unsigned gpu;
    bool is_in_focus;
    Reading last, total; /* the total's energy is that used */
    double start_s, last_s;
} Channel;

struct Monitor {
    char *root;
    GArray *sensors, *channels;
    bool on_gpu, on_processor;

    GThread *thread;
    GAsyncQueue *stop;
    ProcessTree *engine;
    LoadMark first_load;
    double last_sample_s, peak_memory_bytes, stalled_s;
    Flag was_on_battery;
};

static const MachineState unknown_state = {
    .sensor = "no sensor",
    .temperature_c = NAN,
    .power_w = NAN,
    .energy_j = NAN,
    .peak_memory_bytes = NAN,
    .peak_gpu_memory_bytes = NAN,
    .swapped_bytes = NAN,
    .other_load = NAN,
    .load_limit = NAN,
    .stalled_s = NAN,
};

static Channel *channel_at(const Monitor *monitor, unsigned index)
{
    return &g_array_index(monitor->channels, Channel, index);
}

Monitor *monitor_open(const char *root)
{
    Monitor *monitor = g_new0(Monitor, 1);
    monitor->root = g_strdup(root);
    monitor->stop = g_async_queue_new();
    monitor->sensors = g_array_new(false, false, sizeof(Sensor));
    monitor->channels = g_array_new(false, false, sizeof(Channel));
    for (const SensorSource *const *source = sensor_sources; *source; source++) {
        Sensor sensor = {.source = *source};
        sensor.handle = sensor.source->open(root, &sensor.missing);
        g_array_append_val(monitor->sensors, sensor);
        if (!sensor.handle)
            continue;
        unsigned count = sensor.source->gpu_vendor ? sensor.source->count_gpus(sensor.handle) : 1;
        for (Channel channel = {.source = *source, .handle = sensor.handle}; channel.gpu < count;
             channel.gpu++)
            g_array_append_val(monitor->channels, channel);
    }
    monitor_focus(monitor, NULL, false, true);
    return monitor;
}

void monitor_free(Monitor *monitor)
{
    if (monitor->thread)
        monitor_end(monitor);
    for (unsigned i = 0; i < monitor->sensors->len; i++) {
        Sensor *sensor = &g_array_index(monitor->sensors, Sensor, i);
        if (sensor->handle)
            sensor->source->close(sensor->handle);
        g_clear_error(&sensor->missing);
    }
    g_array_unref(monitor->sensors);
    g_array_unref(monitor->channels);
    g_async_queue_unref(monitor->stop);
    g_free(monitor->root);
    g_free(monitor);
}

void monitor_focus(Monitor *monitor, const GPtrArray *gpus, bool on_gpu, bool on_processor)
{
    monitor->on_gpu = on_gpu;
    monitor->on_processor = on_processor;
    for (unsigned i = 0; i < monitor->channels->len; i++) {
        Channel *channel = channel_at(monitor, i);
        channel->is_in_focus = false;
        for (unsigned k = 0; gpus && k < gpus->len; k++) {
            const Gpu *gpu = gpus->pdata[k];
            channel->is_in_focus |=
                !g_strcmp0(gpu->vendor, channel->source->gpu_vendor) && gpu->index == channel->gpu;
        }
    }
}

static Reading read_channel(const Channel *channel)
{
    Reading reading = READING_UNKNOWN;
    channel->source->read(channel->handle, channel->gpu, &reading);
    return reading;
}

static void start_channels(Monitor *monitor)
{
    for (unsigned i = 0; i < monitor->channels->len; i++) {
        Channel *channel = channel_at(monitor, i);
        channel->total = channel->last = read_channel(channel);
        channel->total.energy_j = 0;
        channel->start_s = channel->last_s = clock_now();
    }
}

static void sample_channels(Monitor *monitor)
{
    for (unsigned i = 0; i < monitor->channels->len; i++) {
        Channel *channel = channel_at(monitor, i);
        Reading reading = read_channel(channel), *total = &channel->total;
        double time_s = clock_now();
        double counted_j = reading.energy_j - channel->last.energy_j;
        double integrated_j =
            (reading.power_w + channel->last.power_w) / 2 * (time_s - channel->last_s);
        /* The first reading tells of the time before. */
        if (channel->last_s == channel->start_s)
            total->throttled = FLAG_UNKNOWN;
        /* A step that neither gives leaves the sum unknown, and not too low. */
        total->energy_j += counted_j >= 0 ? counted_j : integrated_j;
        total->temperature_c = fmax(total->temperature_c, reading.temperature_c);
        total->overheated = flag_either(total->overheated, reading.overheated);
        total->throttled = flag_either(total->throttled, reading.throttled);
        total->gpu_memory_bytes = fmax(total->gpu_memory_bytes, reading.gpu_memory_bytes);
        channel->last = reading;
        channel->last_s = time_s;
    }
}

static void finish_channels(Monitor *monitor)
{
    for (unsigned i = 0; i < monitor->channels->len; i++) {
        Channel *channel = channel_at(monitor, i);
        double window_s = channel->last_s - channel->start_s;
        /* A counter that stands still is a virtual machine's dummy. */
        if (window_s < LOAD_SHORTEST_WINDOW_S || channel->total.energy_j == 0)
            channel->total.energy_j = NAN;
        channel->total.power_w = channel->total.energy_j / window_s;
    }
}

static void add_reading(MachineState *state, Reading *sum, const Channel *channel, Reading part)
{
    if (part.temperature_c > known_or(sum->temperature_c, 0))
        state->sensor = channel->source->name;
    reading_merge(sum, &part);
    state->temperature_c = sum->temperature_c;
    state->overheated = sum->overheated;
    state->throttled = sum->throttled;
    state->power_w = sum->power_w;
    state->energy_j = sum->energy_j;
    state->peak_gpu_memory_bytes = sum->gpu_memory_bytes;
}

/* The totals of the channels in focus, as one device's. */
static MachineState add_up(const Monitor *monitor)
{
    MachineState state = unknown_state;
    Reading sum = READING_UNKNOWN;
    bool lacks_power = false;
    for (unsigned i = 0; i < monitor->channels->len; i++) {
        const Channel *channel = channel_at(monitor, i);
        if (!channel->is_in_focus)
            continue;
        add_reading(&state, &sum, channel, channel->total);
        lacks_power |= !known(channel->total.power_w);
    }
    /* For a GPU without sensors, the processor's heat is worth guarding; its power would mislead.
     */
    bool watches_processor = monitor->on_processor || !known(sum.temperature_c);
    for (unsigned i = 0; watches_processor && i < monitor->channels->len; i++) {
        const Channel *channel = channel_at(monitor, i);
        Reading part = channel->total;
        if (monitor->on_gpu)
            part.power_w = part.energy_j = NAN;
        if (!channel->source->gpu_vendor)
            add_reading(&state, &sum, channel, part);
    }
    if (lacks_power)
        state.power_w = state.energy_j = NAN;
    return state;
}

MachineState monitor_read(Monitor *monitor)
{
    start_channels(monitor);
    MachineState state = add_up(monitor);
    state.energy_j = NAN;
    state.on_battery = usage_on_battery(monitor->root);
    return state;
}

/* Returns the engine's CPU time. */
static double sample_engine(Monitor *monitor)
{
    TreeUsage engine = monitor->engine ? process_tree_read(monitor->engine) : (TreeUsage){0};
    double step_s = clock_now() - monitor->last_sample_s;
    monitor->last_sample_s += step_s;
    if (engine.is_stopped || step_s > LAST_INTERVAL_US / 1e6 + latest_sample_s)
        monitor->stalled_s += step_s;
    if (engine.resident_bytes > 0)
        monitor->peak_memory_bytes = fmax(monitor->peak_memory_bytes, engine.resident_bytes);
    return engine.cpu_s;
}

static void *sample_until_stopped(void *data)
{
    Monitor *monitor = data;
    guint64 interval_us = FIRST_INTERVAL_US;
    while (!g_async_queue_timeout_pop(monitor->stop, interval_us)) {
        sample_channels(monitor);
        sample_engine(monitor);
        interval_us = MIN(2 * interval_us, LAST_INTERVAL_US);
    }
    return NULL;
}

void monitor_begin(Monitor *monitor, GPid process_group)
{
    monitor->was_on_battery = usage_on_battery(monitor->root);
    monitor->engine = process_group > 0 ? process_tree_new(monitor->root, process_group) : NULL;
    monitor->peak_memory_bytes = NAN;
    monitor->stalled_s = 0;
    monitor->last_sample_s = clock_now();
    monitor->first_load = load_mark(monitor->root, sample_engine(monitor));
    start_channels(monitor);
    monitor->thread = g_thread_new("monitor", sample_until_stopped, monitor);
}

MachineState monitor_end(Monitor *monitor)
{
    g_async_queue_push(monitor->stop, monitor);
    g_thread_join(g_steal_pointer(&monitor->thread));
    sample_channels(monitor);
    LoadMark last_load = load_mark(monitor->root, sample_engine(monitor));
    g_clear_pointer(&monitor->engine, process_tree_free);

    finish_channels(monitor);
    MachineState state = add_up(monitor);
    state.on_battery = flag_either(monitor->was_on_battery, usage_on_battery(monitor->root));
    state.peak_memory_bytes = monitor->peak_memory_bytes;
    state.stalled_s = monitor->stalled_s;
    state.swapped_bytes = last_load.swapped_bytes - monitor->first_load.swapped_bytes;
    state.other_load = load_between(monitor->first_load, last_load);
    return state;
}

GArray *monitor_survey(Monitor *monitor, double seconds)
{
    start_channels(monitor);
    clock_poll(NULL, 0, seconds);
    sample_channels(monitor);
    finish_channels(monitor);

    GArray *reports = g_array_new(false, false, sizeof(SensorReport));
    for (unsigned i = 0; i < monitor->sensors->len; i++) {
        const Sensor *sensor = &g_array_index(monitor->sensors, Sensor, i);
        SensorReport report = {sensor->source->name,
                               sensor->missing ? sensor->missing->message : NULL, unknown_state};
        Reading sum = READING_UNKNOWN;
        for (unsigned k = 0; k < monitor->channels->len; k++) {
            const Channel *channel = channel_at(monitor, k);
            if (channel->source == sensor->source)
                add_reading(&report.state, &sum, channel, channel->total);
        }
        g_array_append_val(reports, report);
    }
    return reports;
}
