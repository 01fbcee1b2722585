#include "fitter/commands/calibrate.h"
#include "fitter/calibrate/forecast.h"
#include "fitter/calibrate/measuring.h"
#include "fitter/commands/commands.h"
#include "fitter/commands/fit.h"
#include "fitter/commands/publish.h"
#include "fitter/predict/this_machine.h"
#include "fitter/store/store.h"
#include "harness/base/file.h"
#include "harness/base/private.h"
#include "harness/host/clock.h"
#include "harness/host/load.h"
#include "harness/host/machine.h"

#include <string.h>

#define FIT_REPORT "fit.txt"

static const double default_budget_minutes = 2;
static const double default_calm_wait_s = 30;
static const double check_share = 0.1; /* of the budget */
/* For both fits and the published tables. */
static const double closing_s = 3;

typedef struct {
    const char *out;
    double budget_minutes;
    Flag insist;
    EngineSetup engine;
    CampaignSettings settings;
} Options;

#define AT(member) offsetof(Options, member)

static const Field option_fields[] = {
    TEXT_FIELD("out", AT(out), "the folder for the results (default: tokcal-results/DATE-TIME)",
               .placeholder = "DIR"),
    NUMBER_FIELD("budget", AT(budget_minutes), "how long it may take (default: 2)",
                 .unit = UNIT_MINUTES, .min = 0.01, .placeholder = "MINUTES"),
    TEXT_FIELD("program", AT(engine.program), "llama-bench, if it is not on PATH",
               .placeholder = "FILE"),
    TEXT_FIELD("backend", AT(engine.backend), "the backend to calibrate, such as cpu beside a GPU"),
    NUMBER_FIELD("threads", AT(settings.engine.n_threads),
                 "llama.cpp's threads (default: its own choice)", .unit = UNIT_COUNT, .min = 1,
                 .max = 4096),
    TEXT_FIELD("machine", AT(settings.machine), "this machine's name in the results"),
    TEXT_FIELD("device", AT(settings.device), "what runs the models (default: detected)",
               .placeholder = "ID"),
    NUMBER_FIELD("bandwidth", AT(settings.bandwidth_gbs),
                 "its memory bandwidth (default: the catalogue's, or RAM's as measured)",
                 .unit = UNIT_BANDWIDTH, .min = 0.1, .placeholder = "GB/S"),
    NUMBER_FIELD("calm_wait", AT(settings.calm_wait),
                 "the longest wait for other work to end (default: 30)", .unit = UNIT_SECONDS,
                 .placeholder = "SECONDS"),
    FLAG_FIELD("insist", AT(insist), "put it in force even if other work or heat cut it short"),
    {0},
};

static Constants *fit(const Calibration *calibration, bool is_trial, GError **error)
{
    g_autofree char *report = NULL;
    size_t length = 0;
    FitOptions options = FIT_DEFAULTS;
    options.insist = FLAG_YES; /* a machine may be far from all that was known before */
    options.dry_run = is_trial ? FLAG_YES : FLAG_UNKNOWN;
    options.report = open_memstream(&report, &length);
    g_autofree const char **folders = calibration_folders(calibration);
    g_autoptr(Constants) constants = fit_run(&options, folders, error);
    fclose(options.report);
    g_autofree char *text = private_scrub(report, NULL);
    g_autofree char *path = g_build_filename(calibration->out, FIT_REPORT, NULL);
    return constants && file_replace(path, text, strlen(text), error) ? g_steal_pointer(&constants)
                                                                      : NULL;
}

static Forecast make_forecast(const Calibration *calibration, const Constants *constants)
{
    return (Forecast){constants, probe_campaign_latest(&calibration->device), calibration->scale};
}

static void print_steadiness(const char *test, Steadiness found)
{
    g_autofree char *drift =
        known(found.drift)
            ? g_strdup_printf("%+.0f %% (%+.0f to %+.0f)", 100 * expm1(found.drift),
                              100 * expm1(found.drift_low), 100 * expm1(found.drift_high))
            : g_strdup("was not measured");
    cli_print("%s: noise %.1f %% (%.1f to %.1f), drift %s.%s", test, 100 * found.noise,
              100 * found.noise_low, 100 * found.noise_high, drift,
              found.has_warmed
                  ? " It slowed and then stayed, so it is calibrated as it runs when warm."
                  : "");
}

static void print_findings(const Findings *findings)
{
    cli_print("%s", "");
    cli_print("%u probes in %u round%s: %u fresh starts, timed for %.0f s.", findings->probes,
              findings->rounds, findings->rounds == 1 ? "" : "s", findings->starts,
              findings->timed_s);
    if (findings->ending == ENDING_SETTLED)
        cli_print("It ended early, as more rounds would not narrow the span.");
    if (findings->ending == ENDING_REFUSED)
        cli_print("It was cut short: %s.", findings->lost_reason);
    if (findings->lost_starts)
        cli_print("Starts that were lost to other work or heat: %u.", findings->lost_starts);
    if (findings->skipped)
        cli_print("Probes that were not measured: %u. What they stand for has a wider span%s.",
                  findings->skipped,
                  findings->ending == ENDING_TIME && findings->rounds == 1
                      ? "; a larger --budget has time for more"
                      : "");
    cli_print("Noise is the scatter of one start, and drift the change from first to last, with 90 "
              "%% intervals. The spans hold both.");
    print_steadiness("Generation", findings->generation);
    print_steadiness("Prefill", findings->prefill);
}

static bool check(Calibration *calibration, const Constants *trial, double end_s, GError **error)
{
    Forecast forecast = make_forecast(calibration, trial);
    Probe whole = forecast_choose_check(&forecast, end_s - clock_now());
    if (!calibration_check(calibration, &whole, end_s, error))
        return false;
    print_findings(&calibration->findings);
    cli_print("%s", "");
    if (!probe_campaign_latest(&calibration->check)) {
        cli_print("The check on a whole %s could not be measured, so the probes stand unchecked.",
                  whole.model);
        return true;
    }
    bool has_missed = false;
    g_autoptr(Table) table = forecast_check_table(&forecast, &calibration->check, &has_missed);
    cli_print("Check on a whole %s %s, predicted from the probes alone (tokens/s)", whole.model,
              whole.quant);
    table_print(table);
    cli_print("%sIts runs now join the evidence.",
              has_missed ? "One rate in ten lies outside its span by chance; if it lies far "
                           "outside, trust the spans less. "
                         : "");
    return true;
}

static void print_forecast(const Calibration *calibration, const Constants *constants)
{
    Forecast forecast = make_forecast(calibration, constants);
    g_autoptr(Table) table = forecast_table(&forecast);
    cli_print("%s", "");
    cli_print("Predicted for this machine, with a short context (tokens/s)");
    table_print(table);
    if (forecast.like->hobbled == FLAG_YES)
        cli_print("This llama.cpp leaves the processor's vector instructions unused, so these "
                  "figures hold for this build alone.");
    g_autofree char *store = store_folder();
    cli_print("%s", "");
    cli_print("New constants %s, in %s", constants->version, store);
    cli_print("The runs, the fit's report and the published tables are in %s", calibration->out);
    cli_print("For other models: tokcal predict --device this --model NAME");
}

static bool install(const Calibration *calibration, GError **error)
{
    const char *out = calibration->out;
    const Record *run = probe_campaign_latest(&calibration->device);
    const Record *host = calibration->has_host ? probe_campaign_latest(&calibration->host) : NULL;
    g_autofree char *tables = g_build_filename(out, "tables", NULL);
    g_autofree char *copies = g_build_filename(out, "constants", NULL);
    g_autofree const char **folders = calibration_folders(calibration);
    g_autoptr(Constants) constants = fit(calibration, false, error);
    if (!constants ||
        !this_machine_save(calibration->machine, run, calibration->bench.engine.gpus,
                           host ? host->device.bandwidth_gbs : NAN, error) ||
        !file_make_folder(copies, error) || !store_save(constants, copies, error) ||
        !publish_run(constants, folders, tables, error))
        return false;
    print_forecast(calibration, constants);
    return true;
}

/* Measures and checks, and leaves the store alone. */
static bool try_out(Calibration *calibration, const Constants *base, double end_s, double check_s,
                    GStringChunk *strings, GError **error)
{
    if (!calibration_measure(calibration, end_s - check_s - closing_s, strings, error))
        return false;
    g_autoptr(Constants) trial = fit(calibration, true, error);
    if (!trial)
        return false;
    if (g_str_equal(trial->digest, base->digest))
        return fail(error, ERROR_ENGINE, "too few probes counted; %s/" FIT_REPORT " says more",
                    calibration->out);
    return check(calibration, trial, fmin(clock_now() + check_s, end_s - closing_s / 2), error);
}

bool calibrate_command_in(const Surroundings *surroundings, void *data, GError **error)
{
    const Options *options = data;
    double budget_s = 60 * known_or(options->budget_minutes, default_budget_minutes);
    double end_s = clock_now() + budget_s;
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1024);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *dated = g_date_time_format(now, "tokcal-results/%F-%H%M%S");
    g_autoptr(Machine) machine = machine_detect_at(surroundings->root);
    g_auto(Calibration) calibration = {.out = options->out ? options->out : dated,
                                       .machine = machine,
                                       .bench.surroundings = surroundings,
                                       .insists = options->insist == FLAG_YES,
                                       .tell = cli_note};
    Preflight *engine = &calibration.bench.engine;
    CampaignSettings *settings = &calibration.bench.settings;
    fields_init(campaign_fields, settings);
    settings->engine.n_threads = options->settings.engine.n_threads;
    settings->machine = options->settings.machine;
    settings->device = options->settings.device;
    settings->bandwidth_gbs = options->settings.bandwidth_gbs;
    settings->calm_wait = known_or(options->settings.calm_wait, default_calm_wait_s);
    clock_catch_interrupts();

    /* A damaged store must show now, not after the measuring. */
    g_autoptr(Constants) base = store_load(NULL, NULL, error);
    if (!base || !preflight_engine(engine, &options->engine, machine, strings, error))
        return false;
    if (engine->warning)
        cli_note("%s", engine->warning);
    double cores = known_or(settings->engine.n_threads, machine_cores(machine));
    if (!load_is_allowed() &&
        !preflight_calm(machine, surroundings, cores, settings->calm_wait, error))
        return false;

    if (try_out(&calibration, base, end_s, check_share * budget_s, strings, error))
        return install(&calibration, error);
    if (calibration.device.folder && folder_records(calibration.device.folder)->rows->len)
        cli_note("This calibration is not in force, and your constants are unchanged. Its runs are "
                 "in %s",
                 calibration.out);
    return false;
}

static bool run(void *options, G_GNUC_UNUSED char **arguments, GError **error)
{
    return calibrate_command_in(&real_surroundings, options, error);
}

const Command calibrate_command = {
    .name = "calibrate",
    .summary = "Measure this machine on synthetic models, fit its constants and publish them",
    .arguments = "",
    .example = "tokcal calibrate --budget 10 --out my-machine",
    .options = option_fields,
    .options_size = sizeof(Options),
    .run = run,
};
