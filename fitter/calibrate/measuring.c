#include "fitter/calibrate/measuring.h"

#include "harness/host/clock.h"

#include <sys/statvfs.h>

enum { PILOT, ANCHOR }; /* among the probes */
enum { CHECK_STARTS = 3 };

static const double least_unit_bytes = 160 * MIB;
/* Of the free memory and disk. Models that stay between their starts get half of it. */
static const double usable_share = 0.6;
/* Of the time beside a card. */
static const double host_share = 0.2;

void calibration_clear(Calibration *calibration)
{
    probe_campaign_clear(&calibration->check);
    probe_campaign_clear(&calibration->host);
    probe_campaign_clear(&calibration->device);
}

/* Before the pilot has shown which device runs the models. */
static ProbeScale first_scale(const Calibration *calibration)
{
    enum { CACHES_PER_UNIT = 5 };
    double cache_bytes = machine_last_level_cache_bytes(calibration->machine);
    double room_bytes = machine_available_bytes(calibration->machine);
    struct statvfs disk;
    if (statvfs(calibration->out, &disk) == 0)
        room_bytes = fmin(room_bytes, (double)disk.f_bavail * (double)disk.f_frsize);
    return (ProbeScale){fmax(least_unit_bytes, CACHES_PER_UNIT * cache_bytes),
                        usable_share * room_bytes, usable_share * room_bytes / 2, 1, 1};
}

/* A power of two, so that like machines get the same tracks. */
static double pace_for(double tps, double wanted_tps)
{
    const double slowest = 0.25;
    return known(tps) ? fmax(exp2(round(log2(tps / wanted_tps))), slowest) : 1;
}

static ProbeScale scale_after_pilot(ProbeScale scale, const ProbeCampaign *probing)
{
    /* At these rates the listed tokens take about a fifth of a second. A shorter timing would
     * show the scheduler; a longer one would cost starts, which differ more than their tokens do.
     */
    const double generation_tps = 100, prefill_tps = 280;
    /* Half a millisecond of a GPU's bandwidth is five times its cache, or more. */
    const double gpu_step_s = 0.0005;
    const Record *run = probe_campaign_latest(probing);
    double generated = probe_campaign_median(probing, PILOT, "tg"), growth = 1;
    if (run->settings.n_gpus > 0) {
        /* A card that no catalogue lists is at least as fast as it has shown. */
        double bytes_per_s = known_or(run->device.bandwidth_gbs * GB, run->size_bytes * generated);
        scale.unit_bytes = fmax(least_unit_bytes, bytes_per_s * gpu_step_s);
        scale.room_bytes = fmin(scale.room_bytes, usable_share * run->device.memory_gb * GB);
        growth = scale.unit_bytes / run->size_bytes;
    }
    scale.generation_pace = pace_for(generated / growth, generation_tps);
    /* Its growth is made up for: a GPU is far quicker with a long prompt than with the pilot's. */
    scale.prefill_pace = pace_for(probe_campaign_median(probing, PILOT, "pp"), prefill_tps);
    return scale;
}

static Experiment plan(const Calibration *calibration, ProbeCampaign *probing, guint first,
                       ProbeScale scale, double end_s)
{
    return (Experiment){probing,
                        first,
                        probing->probes->len - first,
                        scale,
                        {end_s, wait_longest(probing->campaign), G_MAXUINT},
                        calibration->tell};
}

static bool refuse(const Findings *findings, GError **error)
{
    return fail(error, ERROR_ENGINE, "%s, time after time. %s, and calibrate again",
                findings->lost_reason,
                fault_is_heat(findings->lost_status) ? "Let it cool, check its fans"
                                                     : "Close other programs");
}

static bool fly_pilot(const Calibration *calibration, ProbeCampaign *probing, ProbeScale *scale,
                      GError **error)
{
    Experiment pilot = plan(calibration, probing, PILOT, first_scale(calibration), INFINITY);
    pilot.count = pilot.limits.most_rounds = 1;
    Findings findings;
    if (!experiment_run(&pilot, &findings, error))
        return false;
    probe_campaign_remove_model(probing, PILOT);
    if (findings.ending == ENDING_REFUSED)
        return refuse(&findings, error);
    if (!findings.starts)
        return fail(error, ERROR_ENGINE, "the first probe could not be measured");
    *scale = scale_after_pilot(pilot.scale, probing);
    return true;
}

static bool name_device(const Calibration *calibration, GError **error)
{
    const Record *run = probe_campaign_latest(&calibration->device);
    if (!preflight_check_backend(&calibration->bench.engine, calibration->machine, run->backend,
                                 error))
        return false;
    if (known(run->device.bandwidth_gbs))
        calibration->tell("This is %s on %s, with %.1f GB/s (%s).", run->device.id, run->backend,
                          run->device.bandwidth_gbs, run->device.spec_source);
    else
        calibration->tell("This is %s on %s. Its bandwidth is unknown; --bandwidth gives it.",
                          run->device.id, run->backend);
    return true;
}

/* Runs the experiment, and leaves no model and whole tables however it ends. */
static bool run_and_finish(const Experiment *experiment, Findings *findings, GError **error)
{
    bool has_run = experiment_run(experiment, findings, error);
    return probe_campaign_finish(experiment->probing, has_run ? error : NULL) && has_run;
}

static GArray *load_probes(const Preflight *engine, GStringChunk *strings, GError **error)
{
    GArray *probes = probes_load(strings, error);
    for (guint i = probes ? probes->len : 0; i-- > 0;) {
        const char *setup = g_array_index(probes, Probe, i).setup;
        if ((setup &&
             (!engine->has_card || (g_str_equal(setup, SETUP_SPLIT) && engine->gpus < 2))) ||
            (known(g_array_index(probes, Probe, i).drafts) && !engine->server))
            g_array_remove_index(probes, i);
    }
    return probes;
}

static bool measure_device(Calibration *calibration, double end_s, GStringChunk *strings,
                           GError **error)
{
    ProbeCampaign *probing = &calibration->device;
    GArray *probes = load_probes(&calibration->bench.engine, strings, error);
    if (!probes || !probe_campaign_open(probing, g_strdup(calibration->out), probes,
                                        &calibration->bench, error))
        return false;
    if (!fly_pilot(calibration, probing, &calibration->scale, error) ||
        !name_device(calibration, error)) {
        probe_campaign_finish(probing, NULL);
        return false;
    }
    Experiment experiment = plan(calibration, probing, ANCHOR, calibration->scale, end_s);
    return run_and_finish(&experiment, &calibration->findings, error) &&
           (calibration->findings.ending != ENDING_REFUSED || calibration->insists ||
            refuse(&calibration->findings, error));
}

/* For a further campaign on the machine of the first. */
static ProbeBench later_bench(const Calibration *calibration)
{
    ProbeBench bench = calibration->bench;
    bench.earlier = folder_records(calibration->device.folder);
    bench.settings.machine = probe_campaign_latest(&calibration->device)->machine;
    return bench;
}

/* In a campaign of its own, since --device and --bandwidth describe the card. */
static bool measure_host(Calibration *calibration, double end_s, GStringChunk *strings,
                         GError **error)
{
    ProbeCampaign *probing = &calibration->host;
    ProbeBench bench = later_bench(calibration);
    bench.engine = (Preflight){.program = bench.engine.program, .backend = "cpu"};
    bench.settings.device = NULL;
    bench.settings.bandwidth_gbs = NAN;
    calibration->tell("The processor beside the card:");
    GArray *probes = load_probes(&bench.engine, strings, error);
    if (!probes || !probe_campaign_open(probing, g_build_filename(calibration->out, "host", NULL),
                                        probes, &bench, error))
        return false;
    ProbeScale scale;
    if (!fly_pilot(calibration, probing, &scale, error)) {
        probe_campaign_finish(probing, NULL);
        return false;
    }
    Experiment experiment = plan(calibration, probing, ANCHOR, scale, end_s);
    Findings findings;
    return run_and_finish(&experiment, &findings, error) &&
           (findings.ending != ENDING_REFUSED || refuse(&findings, error));
}

/* What is measured after the device must not cost the device's runs. Takes the cause over. */
static bool forgive(const Calibration *calibration, const char *what, GError *cause, GError **error)
{
    if (g_error_matches(cause, TOKCAL_ERROR, ERROR_INTERRUPTED)) {
        g_propagate_error(error, cause);
        return false;
    }
    calibration->tell("%s is left out: %s", what, cause->message);
    g_error_free(cause);
    return true;
}

bool calibration_measure(Calibration *calibration, double end_s, GStringChunk *strings,
                         GError **error)
{
    bool has_card = calibration->bench.engine.has_card;
    double host_s = has_card ? host_share * fmax(end_s - clock_now(), 0) : 0;
    if (!measure_device(calibration, end_s - host_s, strings, error))
        return false;
    GError *cause = NULL;
    calibration->has_host =
        has_card && measure_host(calibration, fmin(end_s, clock_now() + host_s), strings, &cause);
    return !cause || forgive(calibration, "The processor", cause, error);
}

bool calibration_check(Calibration *calibration, const Probe *whole, double end_s, GError **error)
{
    ProbeCampaign *probing = &calibration->check;
    ProbeBench bench = later_bench(calibration);
    GArray *probes = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(Probe)), whole, 1);
    GError *cause = NULL;
    if (probe_campaign_open(probing, g_build_filename(calibration->out, "check", NULL), probes,
                            &bench, &cause)) {
        Experiment experiment = plan(calibration, probing, 0, calibration->scale, end_s);
        experiment.limits.most_rounds = CHECK_STARTS;
        experiment.scale.kept_bytes = experiment.scale.room_bytes;
        run_and_finish(&experiment, &(Findings){0}, &cause);
    }
    return !cause || forgive(calibration, "The check", cause, error);
}

const char **calibration_folders(const Calibration *calibration)
{
    const char **folders = g_new0(const char *, 4), **next = folders;
    *next++ = calibration->out;
    if (calibration->has_host)
        *next++ = calibration->host.out;
    if (probe_campaign_latest(&calibration->check))
        *next = calibration->check.out;
    return folders;
}
