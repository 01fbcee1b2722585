#include "fitter/predict/target.h"

#include "fitter/import/names.h"
#include "fitter/language/language.h"
#include "fitter/predict/measured.h"
#include "fitter/predict/this_machine.h"
#include "harness/catalogue/device_choice.h"
#include "harness/scenario/memory.h"

#include <string.h>

static const char *const backends[] = {"cpu",  "cuda",   "metal", "rocm", "vulkan",
                                       "sycl", "opencl", "cann",  "musa", NULL};

void target_free(Target *target)
{
    g_clear_pointer(&target->detected, machine_free);
    g_free(target);
}

Device target_device(const Target *target)
{
    Device device = target->rig.device;
    if (!target->rig.cards)
        return device;
    device.id = device.name = target->id;
    device.bandwidth_gbs = NAN;
    for (int i = 1; i < target->rig.settings.n_gpus; i++)
        device.memory_gb += target->rig.cards[i].memory_gb;
    return device;
}

const char *target_backend(const char *label, const Constants *constants, GError **error)
{
    const char *backend = backend_name(label);
    bool is_known = g_strv_contains(backends, backend);
    for (guint i = 0; i < constants->rows->len; i++)
        is_known |= g_str_equal(g_array_index(constants->rows, ClassicRow, i).backend, backend);
    if (!is_known)
        error_set_unknown(error, "backend", label, backends);
    return is_known ? backend : NULL;
}

static bool take_named(Target *target, TargetOptions *options, const DeviceCatalogue *catalogue,
                       const Constants *constants, GError **error)
{
    DeviceChoice choice;
    Measured measured = measured_find(constants, options->device, target->rig.backend);
    /* The constants may know a device that no catalogue has. */
    if (measured.backend && !device_by_id(catalogue, options->device, NULL) &&
        !device_is_rig(&measured.device)) {
        target->rig.backend = measured.backend;
        target->rig.machine =
            measured_only_machine(constants, options->device, target->rig.backend);
        measured_complete(&target->rig.device, measured);
        return true;
    }
    if (!device_choose(catalogue, options->device, options->memory_gb, &choice, error))
        return false;
    if (fabs(choice.host.memory_gb - options->ram_gb) > 0)
        return fail(error, ERROR_USAGE, "the device's name says %g GB of RAM, and --ram %g",
                    choice.host.memory_gb, options->ram_gb);
    rig_take_choice(&target->rig, &choice, &options->bandwidth_gbs);
    target->note = choice.note;
    target->id = choice.cards ? choice.id : NULL;
    /* Only the user's evidence knows such a rig, so it answers as their machine. */
    measured = measured_find(constants, target->id, target->rig.backend);
    if (measured.backend) {
        target->rig.backend = measured.backend;
        target->rig.machine = measured_only_machine(constants, target->id, measured.backend);
    }
    measured_complete(&target->rig.device,
                      measured_find(constants, target->rig.device.id, target->rig.backend));
    return true;
}

/* The group of the machine that the target's device and backend mean, as far as they are known. A
 * card comes before the processor beside it. */
static const Group *find_machine(const Target *target, const char *name, const Constants *constants,
                                 GError **error)
{
    g_autoptr(GPtrArray) all = measured_machines(constants, NULL, NULL);
    g_autoptr(GString) devices = g_string_new(NULL);
    const Group *found[2] = {NULL}; /* on a GPU, and on a processor */
    int counts[2] = {0};
    for (guint i = 0; i < all->len; i++) {
        const Group *group = all->pdata[i];
        if (!text_is(group->machine, name))
            continue;
        g_string_append_printf(devices, "%s%s on %s", devices->len ? ", " : "", group->device.id,
                               group->backend);
        if ((target_id(target) && !text_is(group->device.id, target_id(target))) ||
            (target->rig.backend && !text_is(group->backend, target->rig.backend)))
            continue;
        found[text_is(group->backend, "cpu")] = group;
        counts[text_is(group->backend, "cpu")]++;
    }
    if (counts[!counts[0]] == 1)
        return found[!counts[0]];
    g_set_error(error, TOKCAL_ERROR, ERROR_USAGE,
                "the machine %s was measured with %s; choose %s by --device and --backend", name,
                devices->str, strchr(devices->str, ',') ? "one" : "that");
    return NULL;
}

static bool take_machine(Target *target, TargetOptions *options, const DeviceCatalogue *catalogue,
                         const Constants *constants, GError **error)
{
    const char *name = measured_machine_name(constants, options->machine, error);
    /* A log names an Apple chip without its cores, and its machine is that and no variant. */
    const Device *chip = options->device ? device_find(catalogue, options->device, NULL) : NULL;
    g_autoptr(GPtrArray) machines = chip ? measured_machines(constants, chip->id, NULL) : NULL;
    for (guint i = 0; name && machines && i < machines->len; i++)
        if (text_is(((const Group *)machines->pdata[i])->machine, name) &&
            !text_is(chip->id, target->rig.device.id))
            target->rig.device = *chip;
    const Group *group = name ? find_machine(target, name, constants, error) : NULL;
    if (!group)
        return false;
    const Device *own = &group->device;
    const Device *listed = options->device ? NULL : device_by_id(catalogue, own->id, NULL);
    target->rig.backend = group->backend;
    if (device_is_rig(own) && !options->device) {
        options->device = own->id;
        if (!take_named(target, options, catalogue, constants, error))
            return fail_at(error, "the machine %s needs each of its cards in --devices: ", name);
        if (!text_is(target->id, own->id))
            return fail(error, ERROR_INPUT, "the machine %s has %s; give each card with --devices",
                        name, own->id);
    }
    target->rig.machine = name;
    if (device_is_rig(own))
        return true;
    if (listed)
        target->rig.device = *listed;
    measured_complete(&target->rig.device, (Measured){*own, group->backend});
    if (!options->device && !memory_is_on_card(own))
        target->rig.device.memory_gb = known_or(own->memory_gb, target->rig.device.memory_gb);
    target->rig.device.bandwidth_gbs =
        known_or(own->bandwidth_gbs, target->rig.device.bandwidth_gbs);
    return true;
}

static bool take_host(Device *host, const char *name, const DeviceCatalogue *catalogue,
                      const Constants *constants, GError **error)
{
    DeviceChoice choice;
    Measured measured = measured_find(constants, name, "cpu");
    if (measured.backend && !device_by_id(catalogue, name, NULL)) {
        measured_complete(host, measured);
        return true;
    }
    if (!device_choose(catalogue, name, NAN, &choice, error))
        return fail_at(error, "--host-cpu: ");
    if (!text_is(choice.device.kind, "cpu"))
        return fail(error, ERROR_USAGE, "--host-cpu: %s is no processor", choice.device.id);
    double ram_gb = host->memory_gb;
    *host = choice.device;
    /* What an entry lists is the most that the processor takes, not what this machine has. */
    if (choice.listed && choice.listed->memory_gb == host->memory_gb)
        host->memory_gb = NAN;
    host->memory_gb = known_or(host->memory_gb, ram_gb);
    return true;
}

static Target *target_new(const TargetOptions *options, const Constants *constants, GError **error)
{
    g_autoptr(Target) target = g_new0(Target, 1);
    target->rig = rig_unknown();
    target->rig.engine = options->engine;
    target->rig.settings.n_gpus = 1;
    target->rig.backend =
        options->backend ? target_backend(options->backend, constants, error) : NULL;
    return options->backend && !target->rig.backend ? NULL : g_steal_pointer(&target);
}

RigFigures target_figures(const TargetOptions *options)
{
    return (RigFigures){options->kind,
                        options->memory_gb,
                        options->bandwidth_gbs,
                        options->ram_gb,
                        options->ram_bandwidth_gbs,
                        options->host_cores > 0 ? options->host_cores : NAN};
}

static bool finish(Target *target, const TargetOptions *options, GError **error)
{
    RigFigures figures = target_figures(options);
    Reason failure;
    return rig_settle(&target->rig, &figures, &failure) || reason_fail(&failure, error);
}

Target *target_open(const TargetOptions *given, const DeviceCatalogue *catalogue,
                    const Constants *constants, GError **error)
{
    TargetOptions options = *given;
    g_autoptr(Target) target = target_new(&options, constants, error);
    if (!target)
        return NULL;
    if (text_is(options.machine, TARGET_THIS_MACHINE) && !options.device &&
        !measured_machine_name(constants, options.machine, NULL))
        options.device = g_steal_pointer(&options.machine);
    if (options.device && !(text_is(options.device, TARGET_THIS_MACHINE)
                                ? this_machine_open(target, &options, catalogue, constants, error)
                                : take_named(target, &options, catalogue, constants, error)))
        return NULL;
    if (options.machine && !take_machine(target, &options, catalogue, constants, error))
        return NULL;
    if (options.host_cpu &&
        !take_host(&target->rig.host, options.host_cpu, catalogue, constants, error))
        return NULL;
    return finish(target, &options, error) ? g_steal_pointer(&target) : NULL;
}
