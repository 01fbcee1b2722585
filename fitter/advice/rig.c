#include "fitter/advice/rig.h"

#include "fitter/advice/placing.h"

/* The backends that are one maker's alone, and that maker's usual one. */
static const char *const makers[][2] = {{"apple", "metal"}, {"nvidia", "cuda"}, {"amd", "rocm"}};

static void take_figures(Rig *rig, const RigFigures *figures)
{
    Device *device = &rig->device;
    if (figures->kind)
        device->kind = figures->kind;
    device_set_memory(device, figures->memory_gb);
    rig->has_other_bandwidth |= fabs(figures->bandwidth_gbs / device->bandwidth_gbs - 1) > 1e-3;
    device->bandwidth_gbs = known_or(figures->bandwidth_gbs, device->bandwidth_gbs);
    Device *host = &rig->host;
    host->kind = "cpu";
    host->memory_gb = known_or(figures->ram_gb, host->memory_gb);
    if (known(figures->ram_bandwidth_gbs))
        host->id = NULL;
    host->bandwidth_gbs = known_or(figures->ram_bandwidth_gbs, host->bandwidth_gbs);
    host->compute_units = known_or(figures->host_cores, host->compute_units);
}

static const char *usual_backend(const Device *device)
{
    if (text_is(device->kind, "cpu"))
        return "cpu";
    for (size_t i = 0; i < COUNT_OF(makers); i++)
        if (text_is(device->kind, makers[i][0]) || text_is(device->vendor, makers[i][0]))
            return makers[i][1];
    return "vulkan";
}

static bool settle_backend(Rig *rig, Reason *failure)
{
    Device *device = &rig->device;
    if (!rig->backend && !device->kind && !device->id) {
        *failure = BARE_REASON("give_backend");
        return false;
    }
    if (!rig->backend)
        rig->backend = usual_backend(device);
    bool on_processor = text_is(rig->backend, "cpu");
    if (!device->kind && text_is(rig->backend, "metal"))
        device->kind = "apple";
    /* A chip with unified memory can leave the work to its processor. */
    if (on_processor && !text_is(device->kind, "cpu") &&
        (!device->kind || !memory_is_on_card(device))) {
        device->kind = "cpu";
        device->fp16_tflops = device->compute_units = NAN; /* they are the GPU's */
    }
    if (!device->kind)
        device->kind = "discrete";
    bool fits = on_processor == text_is(device->kind, "cpu");
    for (size_t i = 0; device->vendor && i < COUNT_OF(makers); i++)
        if (text_is(rig->backend, makers[i][1]))
            fits &= text_is(device->vendor, makers[i][0]);
    *failure =
        REASON("wrong_backend", {.text = rig->backend},
               {.text = device->id ? device->id : device->kind}, {.text = usual_backend(device)});
    return fits;
}

bool rig_settle(Rig *rig, const RigFigures *figures, Reason *failure)
{
    take_figures(rig, figures);
    if (!settle_backend(rig, failure))
        return false;
    /* Without a card the device's memory is the RAM, by whichever name it is given. */
    if (!memory_is_on_card(&rig->device)) {
        RigFigures as_ram = *figures;
        as_ram.kind = NULL;
        as_ram.memory_gb = known_or(figures->memory_gb, figures->ram_gb);
        as_ram.bandwidth_gbs = known_or(figures->bandwidth_gbs, figures->ram_bandwidth_gbs);
        take_figures(rig, &as_ram);
    }
    return true;
}

bool rig_takes_ram(const Device *device)
{
    return memory_is_on_card(device) || !known(device->memory_gb);
}

bool rig_check(const Rig *rig, const Settings *settings, const char *engine, Reason *failure)
{
    *failure = (Reason){0};
    if (settings->n_gpus > 1 && !memory_is_on_card(&rig->device))
        *failure = BARE_REASON("no_cards");
    else if (text_is(rig->backend, "cpu") &&
             (settings->n_gpu_layers > 0 || settings->n_cpu_moe > 0))
        *failure = BARE_REASON("no_gpu");
    else if (text_is(engine, "mlx") && !text_is(rig->backend, "metal"))
        *failure = BARE_REASON("no_apple");
    return !failure->code;
}

void rig_assume_host(Scenario *scenario, const Coefficients *coefficients, Formula formula)
{
    Device *host = &scenario->host;
    host->kind = "cpu";
    /* Newer constants have a figure of their own. */
    if (!placing_is_modelled(coefficients, formula))
        host->bandwidth_gbs = known_or(host->bandwidth_gbs, COMMON_RAM_BANDWIDTH_GBS);
    if (!engine_takes_gguf(scenario->engine))
        host->memory_gb = NAN;
}

void rig_apply(const Rig *rig, Scenario *scenario, const Coefficients *coefficients,
               Formula formula)
{
    scenario->device = rig->device;
    scenario->cards = rig->cards;
    scenario->backend = rig->backend;
    scenario->machine = rig->machine;
    scenario->host = rig->host;
    if (rig->n_gpus > 1 && !known(scenario->settings.n_gpus))
        scenario->settings.n_gpus = rig->n_gpus;
    /* A classic row and a processor's effects hold only for the bandwidth that they were fitted
     * with. */
    if (rig->has_other_bandwidth && (formula == FORMULA_CLASSIC || scenario_is_on_cpu(scenario)))
        scenario->device.id = NULL;
    rig_assume_host(scenario, coefficients, formula);
}
