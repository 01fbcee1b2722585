#include "fitter/commands/run.h"

#include "fitter/commands/commands.h"
#include "fitter/commands/sections.h"
#include "fitter/compare/ranking.h"
#include "fitter/predict/cells.h"
#include "harness/campaign/budget.h"
#include "harness/campaign/prepare.h"
#include "harness/commands/manual.h"
#include "harness/commands/progress.h"
#include "harness/host/clock.h"
#include "harness/record/summary.h"

typedef struct {
    const char *out;
    Flag resume, dry_run;
    GPtrArray *engines, *models, *args;
    const char *url, *program, *backend;
    Flag offload;
    CampaignSettings settings;
    Sweep given; /* every setting, as texts */
} Options;

#define AT(member) offsetof(Options, member)
#define SWEEP_AT AT(given)

static const Field option_fields[] = {
    TEXT_FIELD("out", AT(out), "the folder for the results", .placeholder = "DIR"),
    FLAG_FIELD("resume", AT(resume), "go on with the campaign in that folder"),
    FLAG_FIELD("dry_run", AT(dry_run),
               "print the plan with its predicted time, and measure nothing"),
    LIST_FIELD("engine", AT(engines),
               "llama-server, llama-bench, ollama, vllm, sglang, mlx, lemonade, openai; repeats"),
    LIST_FIELD("model", AT(models), "a model to load (repeats), or its name on the server",
               .placeholder = "FILE"),
    TEXT_FIELD("url", AT(url), "attach to this server; its API key goes in " API_KEY_VARIABLE,
               .placeholder = "URL"),
    TEXT_FIELD("program", AT(program), "the engine's program, if it is not on PATH",
               .placeholder = "FILE"),
    LIST_FIELD("arg", AT(args), "one more argument for it; repeats", .placeholder = "WORD"),
    TEXT_FIELD("backend", AT(backend), "the backend that must run the model: cuda, cpu, ..."),
    FLAG_FIELD("offload", AT(offload),
               "more of the model may lie in system RAM than the settings put there"),
    CAMPAIGN_FIELDS(AT(settings), "track", SWEEP_FIELDS),
    {0},
};

static Campaign *campaign_from_flags(const Options *options)
{
    Campaign *campaign = campaign_new();
    campaign->settings.name = "campaign";
    for (guint i = 0; i < options->engines->len; i++) {
        EngineSetup *setup = campaign_add_engine(campaign, options->url ? "--url" : "--engine");
        setup->name = options->engines->pdata[i];
        setup->url = options->url;
        setup->model = options->url && options->models ? options->models->pdata[0] : NULL;
        setup->program = options->program;
        setup->args = options->args ? g_ptr_array_ref(options->args) : NULL;
        setup->backend = options->backend;
        setup->offload = options->offload;
    }
    for (guint i = 0; !options->url && i < options->models->len; i++)
        campaign_add_model(campaign, "--model")->path = options->models->pdata[i];
    return campaign;
}

static bool check_usage(const Options *options, const char *file, GError **error)
{
    bool has_flags = options->engines || options->models || options->url || options->program ||
                     options->args || options->backend || options->offload;
    if (!options->out && !options->dry_run)
        return fail(error, ERROR_USAGE, "missing --out DIR");
    if (file && has_flags)
        return fail(error, ERROR_USAGE, "a campaign's file names its own engines and models");
    if (file || (options->resume && options->out && !has_flags))
        return true;
    if (!options->engines)
        return fail(error, ERROR_USAGE, "missing CAMPAIGN.yaml or --engine NAME");
    if (!options->models && !options->url)
        return fail(error, ERROR_USAGE, "missing --model FILE or --url URL");
    if (options->url && options->models && options->models->len > 1)
        return fail(error, ERROR_USAGE, "--url goes with one --model");
    return true;
}

static bool override(Campaign *campaign, const Options *options, GError **error)
{
    CampaignSettings settings = options->settings;
    settings.engine = settings_unknown();
    campaign_override(campaign, &settings);
    for (size_t key = 0; key < SWEEP_KEYS; key++) {
        g_autoptr(GError) cause = NULL;
        g_autofree char *name = manual_option_name(&sweep_fields[key]);
        if (options->given.values[key] &&
            !sweep_set(campaign_setting_store(campaign), key, options->given.values[key],
                       campaign->strings, &cause))
            return fail(error, ERROR_USAGE, "--%s: %s", name, cause->message);
    }
    return true;
}

/* A resumed campaign keeps its seed and its defaults, and needs no file: the folder has one. */
static Campaign *load_campaign(const Options *options, const char *file, GError **error)
{
    g_autofree char *stored_path = options->resume && options->out
                                       ? g_build_filename(options->out, FOLDER_CAMPAIGN, NULL)
                                       : NULL;
    g_autoptr(Campaign) campaign = options->engines
                                       ? campaign_from_flags(options)
                                       : campaign_read(file ? file : stored_path, error);
    if (!campaign || !override(campaign, options, error))
        return NULL;
    if (stored_path && g_file_test(stored_path, G_FILE_TEST_EXISTS)) {
        g_autoptr(Campaign) stored = campaign_read(stored_path, error);
        if (!stored)
            return NULL;
        CampaignSettings *settings = &campaign->settings;
        if (!settings->seed)
            settings->seed = campaign_take(campaign, g_strdup(stored->settings.seed));
        if (!settings->equal_threads)
            settings->equal_threads = stored->settings.equal_threads;
        settings->starts = known_or(settings->starts, stored->settings.starts);
        campaign->is_resumed = true;
    }
    return g_steal_pointer(&campaign);
}

static char *describe_plan(const Campaign *campaign, const GArray *cells)
{
    const Protocol *protocol = &campaign->protocol;
    GString *text = g_string_new(NULL);
    g_autofree char *time = number_format_duration(
        known_or(60 * campaign->settings.budget_min, plan_pauses(protocol, cells, NULL)));
    g_string_printf(text, "%u cell%s", cells->len, cells->len == 1 ? "" : "s");
    if (known(campaign->settings.budget_min))
        g_string_append_printf(text, ", searched for at most %s", time);
    else
        g_string_append_printf(text, " of %.0f warm-up and %s%.0f run%s", protocol->warmup,
                               known(protocol->min_runs) ? "up to " : "", protocol->runs,
                               protocol->runs == 1 ? "" : "s");
    if (!known(campaign->settings.budget_min) && campaign_starts(campaign) > 1)
        g_string_append_printf(text, " in %.0f fresh starts", campaign_starts(campaign));
    if (campaign->chats)
        g_string_append_printf(text, "; %d prompt%s of your own",
                               cJSON_GetArraySize(campaign->chats),
                               campaign->chats->child->next ? "s" : "");
    g_string_append_printf(text, "; protocol %s-%s, seed %s", protocol->name, protocol->version,
                           campaign->settings.seed);
    if (!known(campaign->settings.budget_min))
        g_string_append_printf(text, "; pauses take %s%s",
                               known(protocol->settle) ? "at most " : "", time);
    return g_string_free(text, FALSE);
}

/* Adds the cells' seconds of work to *work_s, and counts those that have no prediction. */
static Table *plan_table(const Protocol *protocol, const GArray *cells,
                         const CellForecast *forecasts, double *work_s, guint *unknown)
{
    static const Column columns[] = {
        {"order", "Order", CELL_NUMBER, 0},  {"engine", "Engine", CELL_TEXT, 0},
        {"model", "Model", CELL_TEXT, 0},    {"quant", "Quant", CELL_TEXT, 0},
        {"track", "Track", CELL_TEXT, 0},    {"context", "Context", CELL_NUMBER, 0},
        {"tps", "Tokens/s", CELL_NUMBER, 0}, {"time", "Time", CELL_TEXT, 0},
        {"note", "Note", CELL_TEXT, 0},      {0},
    };
    Table *table = table_new(columns);
    for (guint i = 0; i < cells->len; i++) {
        const PlanCell *cell = &g_array_index(cells, PlanCell, i);
        const CellForecast *forecast = &forecasts[i];
        const char *note =
            cell_fits(cell, cell->context, NULL) ? forecast->misfit : STATUS_CTX_EXCEEDED;
        double seconds =
            note ? NAN : plan_work_seconds(protocol, i ? cell - 1 : NULL, cell, forecast);
        double tps = track_is_prefill(cell->track) ? forecast->prefill_tps : forecast->gen_tps;
        g_autofree char *time = known(seconds) ? number_format_duration(seconds) : NULL;
        *work_s += known_or(seconds, 0);
        *unknown += !note && !known(seconds);
        table_add_number(table, i + 1);
        table_add_text(table, cell->engine->label);
        table_add_text(table, cell->model ? cell->model->name : cell->engine->model);
        table_add_text(table, cell->model ? cell->model->quant : NULL);
        table_add_text(table, cell->track->id);
        table_add_number(table, cell->context);
        table_add_number(table, note ? NAN : tps);
        table_add_text(table, time);
        table_add_text(table, note);
    }
    return table;
}

/* Running needs no predictions, so their absence stops nothing. */
static CellForecast *forecast(Campaign *campaign, const GArray *cells)
{
    CellForecast *forecasts = g_new(CellForecast, cells->len);
    g_autoptr(GError) cause = NULL;
    if (!cells_predict(campaign, cells, forecasts, &cause))
        cli_note("No predictions: %s", cause->message);
    return forecasts;
}

static bool dry_run(Campaign *campaign, GError **error)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) cells =
        campaign_prepare(campaign, missing, error) ? plan_make(campaign, error) : NULL;
    if (!cells)
        return false;
    g_autofree CellForecast *forecasts = forecast(campaign, cells);
    double work_s = 0;
    guint unknown = 0;
    g_autoptr(Table) table = plan_table(&campaign->protocol, cells, forecasts, &work_s, &unknown);
    table_print(table);
    g_autofree char *plan = describe_plan(campaign, cells);
    g_autofree char *whole =
        number_format_duration(work_s + plan_pauses(&campaign->protocol, cells, NULL));
    if (known(campaign->settings.budget_min) || !work_s)
        cli_print("%s", plan);
    else if (unknown)
        cli_print("%s; over %s in all, as %u cannot be predicted", plan, whole, unknown);
    else
        cli_print("%s; about %s in all", plan, whole);
    for (guint i = 0; i < missing->len; i++)
        cli_note("Not on this machine yet: %s", (const char *)missing->pdata[i]);
    return true;
}

static bool hash_models(Campaign *campaign, GError **error)
{
    for (guint i = 0; i < campaign->models->len; i++) {
        ModelSetup *setup = campaign->models->pdata[i];
        if (setup->model->file_bytes > GB)
            cli_note("Hashing %s ...", setup->path);
        if (!campaign_hash_model(campaign, setup, error))
            return false;
    }
    return true;
}

static bool run_campaign(Campaign *campaign, Folder *folder, const Surroundings *surroundings,
                         char **untried, GError **error)
{
    g_autoptr(GArray) cells = plan_make(campaign, error);
    if (!cells || !folder_begin(folder, campaign, error))
        return false;
    if ((campaign->cuts_batch = plan_cut_batch(campaign, folder_records(folder)))) {
        g_array_unref(cells);
        cells = plan_make(campaign, error);
    }
    g_autofree char *plan = describe_plan(campaign, cells);
    cli_note("%s", plan);
    if (folder_records(folder)->rows->len)
        cli_note("Resuming after %u runs", folder_records(folder)->rows->len);
    Progress progress = progress_new(&campaign->protocol);
    double begun_s = clock_now();
    g_autofree CellForecast *forecasts =
        known(campaign->settings.budget_min) ? forecast(campaign, cells) : NULL;
    RunnerOptions options = {campaign,  cells,     folder,  surroundings, progress_observe,
                             &progress, forecasts, begun_s, NULL};
    bool is_finished = runner_run(&options, error);
    progress_end(&progress);
    if (known(campaign->settings.budget_min))
        *untried = budget_untried(cells, folder_records(folder));
    return is_finished;
}

/* A ranking holds the medians too, so they are printed only if it leaves a cell out. */
static void print_results(const Records *records)
{
    Inputs inputs = {(Records *)records, NULL, NULL};
    g_autoptr(Comparison) setups =
        ranking_has_sweep(records) ? comparison_new(&inputs, BY_SETUP, NULL, NULL) : NULL;
    g_autoptr(GPtrArray) rankings = setups ? ranking_sections(setups) : NULL;
    bool is_first = setups && !setups->unpaired->len;
    if (!is_first) {
        g_autoptr(Table) medians = summary_table(records);
        table_print(medians);
    }
    sections_print(rankings, &is_first);
}

static bool report(const Records *records, const char *out, const char *untried, GError **error)
{
    if (!records->rows->len) /* which is in order for a shard with no cells */
        return !untried || fail(error, ERROR_INPUT, "the budget ended before the first run did");
    g_autoptr(Table) failures = summary_failures(records);
    print_results(records);
    if (untried)
        cli_print("Not tried within the budget: %s.", untried);
    if (table_rows(failures)) {
        cli_print("%s", "");
        table_print(failures);
    }
    for (guint i = 0; i < records->rows->len; i++)
        if (record_is_measured(records_at(records, i)))
            return true;
    if (fault_is_disturbance(records_at(records, records->rows->len - 1)->status))
        cli_note(
            "Close other programs and run it again, or keep disturbed runs with --allow-load.");
    return fail(error, ERROR_ENGINE, "no run was ok; the reasons are in %s/" RUNS_JSONL, out);
}

bool run_command_in(const Surroundings *surroundings, void *data, char **arguments, GError **error)
{
    const Options *options = data;
    if (!check_usage(options, arguments[0], error))
        return false;
    g_autoptr(Campaign) campaign = load_campaign(options, arguments[0], error);
    if (!campaign || options->dry_run)
        return campaign && dry_run(campaign, error);

    clock_catch_interrupts();
    campaign->machine = machine_detect_at(surroundings->root);
    if (!campaign_prepare(campaign, NULL, error) || !campaign_check_servers(campaign, error))
        return false;
    for (guint i = 0; i < campaign->engines->len; i++)
        if (((const EngineSetup *)campaign->engines->pdata[i])->passed_over)
            cli_note("%s", ((const EngineSetup *)campaign->engines->pdata[i])->passed_over);
    g_autoptr(Folder) folder = folder_open(options->out, options->resume, error);
    if (!folder || !hash_models(campaign, error))
        return false;
    g_autofree char *untried = NULL;
    if (run_campaign(campaign, folder, surroundings, &untried, error))
        return report(folder_records(folder), options->out, untried, error);
    if ((*error)->code == ERROR_INTERRUPTED || (*error)->code == ERROR_IO)
        cli_note("The runs so far are kept. To go on: tokcal run --resume --out %s", options->out);
    return false;
}

static bool run(void *options, char **arguments, GError **error)
{
    return run_command_in(&real_surroundings, options, arguments, error);
}

const Command run_command = {
    .name = "run",
    .summary = "Measure engines and models, from a campaign's file or from flags",
    .arguments = "[CAMPAIGN.yaml]",
    .example = "tokcal run --engine llama-server --model model.gguf --track gen-512 --out results",
    .max_arguments = 1,
    .options = option_fields,
    .options_size = sizeof(Options),
    .run = run,
};
