#include "fitter/advice/rig.h"

#include "fitter/formula/retired.h"
#include "harness/scenario/device_fields.h"

/* The backends that are one maker's alone, and that maker's usual one. */
static const char *const makers[][2] = {{"apple", "metal"}, {"nvidia", "cuda"}, {"amd", "rocm"}};

Scenario rig_unknown(void)
{
    Scenario rig = {.build = NAN, .settings = settings_unknown()};
    fields_init(device_fields, &rig.device);
    rig.host = rig.device;
    return rig;
}

void rig_take_choice(Scenario *rig, const DeviceChoice *choice, double *bandwidth_gbs)
{
    rig->device = choice->device;
    rig->cards = choice->cards;
    rig->host = choice->host;
    if (choice->count > 1 || !known(rig->settings.n_gpus))
        rig->settings.n_gpus = choice->count;
    if (choice->on_processor && !rig->backend)
        rig->backend = "cpu";
    if (choice->listed && choice->listed->bandwidth_gbs != choice->device.bandwidth_gbs &&
        known(choice->device.bandwidth_gbs)) {
        *bandwidth_gbs = known_or(*bandwidth_gbs, choice->device.bandwidth_gbs);
        rig->device.bandwidth_gbs = choice->listed->bandwidth_gbs;
    }
}

static void take_figures(Scenario *rig, const RigFigures *figures)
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

static bool runs_on(const char *backend, const Device *device)
{
    bool runs = text_is(backend, "cpu") == text_is(device->kind, "cpu");
    for (size_t i = 0; device->vendor && i < COUNT_OF(makers); i++)
        if (text_is(backend, makers[i][1]))
            runs &= text_is(device->vendor, makers[i][0]);
    return runs;
}

/* The first card on which it does not run, or NULL. */
static const Device *refuser_of(const Scenario *rig, const char *backend)
{
    for (int i = 0; i < (rig->cards ? rig->settings.n_gpus : 1); i++)
        if (!runs_on(backend, scenario_card(rig, i)))
            return scenario_card(rig, i);
    return NULL;
}

bool rig_takes_backend(const Scenario *rig, const char *backend)
{
    const char *const *backends = engine_traits(rig->engine)->backends;
    return (!backends || texts_have(backends, backend)) && !refuser_of(rig, backend);
}

static const char *makers_backend(const Device *device)
{
    for (size_t i = 0; i < COUNT_OF(makers); i++)
        if (text_is(device->kind, makers[i][0]) || text_is(device->vendor, makers[i][0]))
            return makers[i][1];
    return "vulkan";
}

/* Cards of several makers have only Vulkan in common. */
static const char *usual_backend(const Scenario *rig)
{
    const Device *device = &rig->device;
    if (text_is(device->kind, "cpu"))
        return "cpu";
    const char *own = refuser_of(rig, makers_backend(device)) ? "vulkan" : makers_backend(device);
    for (const char *const *backend = engine_traits(rig->engine)->backends; backend && *backend;
         backend++)
        if (text_is(*backend, own) || (text_is(*backend, "vulkan") && !text_is(own, "metal")) ||
            (text_is(*backend, "sycl") && text_is(device->vendor, "intel")))
            return *backend;
    return own;
}

static bool settle_backend(Scenario *rig, Reason *failure)
{
    Device *device = &rig->device;
    if (!rig->backend && !device->kind && !device->id) {
        *failure = BARE_REASON("give_backend");
        return false;
    }
    if (!rig->backend)
        rig->backend = usual_backend(rig);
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
    const Device *refuser = refuser_of(rig, rig->backend);
    if (refuser)
        *failure = REASON("wrong_backend", {.text = rig->backend},
                          {.text = refuser->id ? refuser->id : refuser->kind},
                          {.text = usual_backend(rig)});
    return !refuser;
}

bool rig_settle(Scenario *rig, const RigFigures *figures, Reason *failure)
{
    if (rig->cards && (known(figures->memory_gb) || known(figures->bandwidth_gbs))) {
        *failure = BARE_REASON("unlike_figures");
        return false;
    }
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

bool rig_placing_is_modelled(const Coefficients *coefficients, Formula formula)
{
    return formula == FORMULA_STRUCTURAL && form_has_setups(coefficients_form(coefficients, NULL));
}

void rig_assume_host(Scenario *scenario, const Coefficients *coefficients, Formula formula)
{
    Device *host = &scenario->host;
    host->kind = "cpu";
    /* Newer constants have a figure of their own. */
    if (!rig_placing_is_modelled(coefficients, formula))
        host->bandwidth_gbs = known_or(host->bandwidth_gbs, COMMON_RAM_BANDWIDTH_GBS);
    if (engine_traits(scenario->engine)->spill == SPILL_NEVER)
        host->memory_gb = NAN;
    /* A classic row, and a processor's effects in a retired form, hold only for the bandwidth that
     * they were fitted with. */
    if (scenario->has_other_bandwidth &&
        (formula == FORMULA_CLASSIC ||
         (scenario_is_on_cpu(scenario) && form_is_retired(coefficients_form(coefficients, NULL)))))
        scenario->device.id = NULL;
}

void rig_apply(const Scenario *rig, Scenario *scenario)
{
    scenario->device = rig->device;
    scenario->cards = rig->cards;
    scenario->has_other_bandwidth = rig->has_other_bandwidth;
    scenario->backend = rig->backend;
    scenario->machine = rig->machine;
    scenario->host = rig->host;
    if (rig->settings.n_gpus > 1 && !known(scenario->settings.n_gpus))
        scenario->settings.n_gpus = rig->settings.n_gpus;
}
