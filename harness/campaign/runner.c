#include "harness/campaign/runner.h"

#include "harness/campaign/budget.h"
#include "harness/campaign/measure.h"
#include "harness/campaign/metadata.h"
#include "harness/campaign/verify.h"
#include "harness/host/clock.h"

typedef struct {
    const RunnerOptions *options;
    const Protocol *protocol;
    MetadataSource metadata;
    Monitor *monitor;
    CellStates *states;
    double origin_s, end_s; /* of a budget, with what earlier runs used; else NAN */
    GHashTable *versions;   /* of each label's engine, in the runs that were there before */

    Visit visit;
    guint together; /* as in Measure */
    const PlanCell *cell;
    const PlanCell *worked; /* the last cell that kept the machine busy */
    Engine *engine;         /* worked's, while it runs */
    Sizer sizer;
    Turns turns;
    double warmups_left;
    bool was_warmup;
    GError *load_fault; /* worked's: a model that did not load is not tried for each track */

    /* What the last run leaves to wait for. */
    double calm_limit; /* the other load to get under; NAN if it was not disturbed */
    bool was_too_hot;
    bool stays_busy; /* a whole wait was in vain, and no run has been ok since */
} Runner;

static CellState *current_state(const Runner *runner)
{
    return &runner->states->of[runner->visit.index];
}

static Monitor *current_monitor(const Runner *runner)
{
    return cell_is_local(runner->cell) ? runner->monitor : NULL;
}

static void tell(const Runner *runner, StepKind kind, double amount, const Record *record)
{
    const RunnerOptions *options = runner->options;
    options->observe(&(Step){kind, options->cells, runner->states->of, runner->visit.index, amount,
                             record, runner->end_s - clock_now()},
                     options->data);
}

static bool check_unchanged(const char *what, const char *before, const char *now, GError **error)
{
    if (before && now && !g_str_equal(before, now))
        return fail(error, ERROR_INPUT,
                    "cannot resume a changed campaign: %s was %s, and is now %s", what, before,
                    now);
    return true;
}

/* Records a run, which is ok if problem is NULL. A problem that is no fault is passed on. */
static bool record_run(Runner *runner, Record *record, const GError *problem, GError **error)
{
    if (problem && !is_fault(problem)) {
        g_propagate_error(error, g_error_copy(problem));
        return false;
    }
    CellState *state = current_state(runner);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%TZ");
    record->time = time;
    record->start = runner->visit.start;
    record->stage = runner->visit.stage;
    record->spent_s = round(1000 * (clock_now() - runner->origin_s)) / 1000;
    record->status = problem ? fault_status((Fault)problem->code) : STATUS_OK;
    record->reason = problem ? problem->message : NULL;
    /* A warm-up that fails stands for the run that it kept from starting. */
    bool is_warmup =
        record->warmup == FLAG_YES && (!problem || g_str_has_prefix(record->status, "invalid:"));
    record->warmup = flag_of(is_warmup);
    record->run = is_warmup ? state->warmups + 1 : state->run;
    record->attempt = is_warmup ? 1 : state->attempt;
    if (!is_warmup)
        record->n_tokens = track_tokens(runner->cell->track);
    metadata_scrub(&runner->metadata, runner->engine, record);
    if (!check_unchanged(record->label, g_hash_table_lookup(runner->versions, record->label),
                         record->engine_version, error) ||
        !folder_append(runner->options->folder, record, error))
        return false;
    runner->calm_limit = fault_is_disturbance(record->status) ? record_load_limit(record) : NAN;
    runner->was_too_hot = fault_is_heat(record->status);
    runner->stays_busy &= !record_is_ok(record);
    cell_state_advance(state, runner->protocol, runner->cell, record);
    cell_state_end_if_tight(state, runner->protocol);
    tell(runner, STEP_RECORDED, NAN, record);
    return true;
}

/* A row for a run that could not start. */
static bool record_fault(Runner *runner, Engine *engine, const GError *problem, GError **error)
{
    Record record =
        metadata_record(&runner->metadata, runner->cell, is_fault(problem) ? engine : NULL);
    return record_run(runner, &record, problem, error);
}

static void stop_engine(Runner *runner)
{
    g_clear_pointer(&runner->engine, engine_free);
    turns_clear(&runner->turns);
}

static bool start_engine(Runner *runner, GError **error)
{
    const PlanCell *cell = runner->cell;
    const ModelSetup *model = cell->model;
    g_autofree char *name = g_strjoin("-", cell->engine->label, model ? model->name : NULL,
                                      model ? model->quant : NULL, NULL);
    g_autofree char *log_path = folder_log_path(runner->options->folder, name);
    tell(runner, STEP_LOAD, NAN, NULL);
    const Campaign *campaign = runner->options->campaign;
    runner->engine = engine_new(cell->engine, campaign->machine, campaign->devices);
    engine_set_model(runner->engine, model ? model->path : NULL, model ? model->model : NULL,
                     cell->context, log_path);
    runner->engine->keeps_prompts = track_is_turn(cell->track);
    runner->engine->equal_threads = campaign->settings.equal_threads == FLAG_YES;
    runner->sizer.engine = NULL;
    return engine_start(runner->engine, error);
}

static bool pause_before_run(Runner *runner, GError **error)
{
    Waiter waiter = {runner->protocol, runner->options->surroundings, current_monitor(runner)};
    double seconds = plan_pause(runner->protocol, runner->worked, runner->cell);
    runner->worked = runner->cell;
    if (seconds <= 0)
        return clock_may_continue(error);
    tell(runner, STEP_PAUSE, seconds, NULL);
    return wait_pause(&waiter, seconds, error);
}

static Measure current_measure(Runner *runner)
{
    Watch watch = {current_monitor(runner), runner->engine,
                   campaign_allows_load(runner->options->campaign), NAN};
    const CellState *state = current_state(runner);
    double runs = fmin(cell_state_runs_needed(state, runner->protocol),
                       runner->visit.last_run - state->run + 1);
    return (Measure){runner->protocol, runner->cell, state, runner->engine,
                     &runner->turns,   watch,        runs,  runner->together};
}

static void begin_limit(const Runner *runner)
{
    if (runner->visit.stage)
        clock_stop_at(fmin(runner->end_s, clock_now() + runner->visit.limit_s));
}

/* A stop that only the visit's limit asked for is the set-up's fault, unless other work ran. */
static void end_limit(const Runner *runner, const MachineState *state, GError **problem)
{
    if (!runner->visit.stage)
        return;
    clock_stop_at(runner->end_s);
    if (!g_error_matches(*problem, TOKCAL_ERROR, ERROR_INTERRUPTED) || !clock_may_continue(NULL))
        return;
    g_clear_error(problem);
    bool was_disturbed =
        !campaign_allows_load(runner->options->campaign) && state->other_load > state->load_limit;
    g_set_error(problem, FAULT, was_disturbed ? FAULT_OTHER_LOAD : FAULT_OUTRUN,
                "given up after %.1f s, several times what the fastest set-up takes",
                runner->visit.limit_s);
}

/* A machine that stays busy costs one wait, and not one for each run. */
static bool await_calm(Runner *runner, GError **error)
{
    if (!known(runner->calm_limit) || runner->stays_busy)
        return true;
    double most_s = wait_longest(runner->options->campaign), load = NAN;
    /* Time that a hypervisor steals does not show while nothing runs, so the calm must last longer
     * for each repeat. */
    double least_s = pow(4, fmax(current_state(runner)->attempt - 2, 0));
    bool is_calm = false;
    tell(runner, STEP_CALM, most_s, NULL);
    bool has_waited = wait_for_calm(runner->options->surroundings,
                                    current_monitor(runner) ? runner->calm_limit : INFINITY,
                                    least_s, most_s, &load, &is_calm, error);
    runner->stays_busy = !is_calm;
    return has_waited;
}

static bool cool_down(Runner *runner, GError **error)
{
    const Protocol *protocol = runner->protocol;
    Watch watch = current_measure(runner).watch;
    watch_focus(&watch);
    for (int i = 0; watch.monitor; i++) {
        MachineState state = monitor_read(watch.monitor);
        if (!wait_needs_cooling(runner->options->campaign, &state, i, runner->was_too_hot))
            break;
        tell(runner, STEP_COOL, state.temperature_c, NULL);
        if (!runner->options->surroundings->sleep(protocol->cooldown, error))
            return false;
    }
    return true;
}

static bool run_request(Runner *runner, GError **error)
{
    if (runner->sizer.engine != runner->engine || runner->sizer.track != runner->cell->track) {
        runner->sizer = (Sizer){.engine = runner->engine, .track = runner->cell->track};
        turns_clear(&runner->turns);
        runner->warmups_left = runner->protocol->warmup;
    }
    if (!await_calm(runner, error))
        return false;
    Record record = metadata_record(&runner->metadata, runner->cell, runner->engine);
    record.warmup = flag_of(runner->warmups_left > 0);
    if (!cool_down(runner, error))
        return false;
    tell(runner, runner->warmups_left > 0 ? STEP_WARMUP : STEP_RUN, NAN, NULL);

    g_autoptr(GError) problem = NULL;
    Measure measure = current_measure(runner);
    begin_limit(runner);
    measure_request(&measure, &runner->sizer, &record, &problem);
    end_limit(runner, &record.state, &problem);
    if (!problem)
        verify_conditions(&record, runner->options->campaign, runner->engine,
                          record.duration_ms / 1000, &problem);
    if (!record_run(runner, &record, problem, error))
        return false;
    runner->warmups_left -= runner->was_warmup = record.warmup == FLAG_YES;
    bool has_learnt = runner->engine->remembers_answers && record.warmup != FLAG_YES &&
                      !track_is_prefill(runner->cell->track);
    /* It may have crashed, or still be at work on the request. */
    if ((has_learnt || g_str_equal(record.status, STATUS_FAILED)) && runner->engine->child)
        stop_engine(runner);
    return true;
}

/* After a sample that is not ok the rest are dropped: a repeat needs its pause and cool-down. */
static bool record_samples(Runner *runner, const Timings *timings, guint nth, GError **error)
{
    guint count = timings->seconds->len / MAX(runner->together, 1);
    const double *samples = &g_array_index(timings->seconds, double, (size_t)nth *count);
    g_autoptr(GError) problem = NULL;
    Record common = metadata_record(&runner->metadata, runner->cell, runner->engine);
    for (guint i = 0; i < count && (!problem || i <= timings->warmups); i++) {
        Record record = common;
        record.warmup = flag_of(i < timings->warmups);
        record.state = timings->state;
        measure_add_sample(runner->cell->track, samples, count, i, &record);
        g_clear_error(&problem);
        verify_conditions(&record, runner->options->campaign, runner->engine, timings->watched_s,
                          &problem);
        if (!record_run(runner, &record, problem, error))
            return false;
    }
    return true;
}

static bool run_bench(Runner *runner, GError **error)
{
    if (!await_calm(runner, error) || !cool_down(runner, error))
        return false;
    tell(runner, STEP_RUN, NAN, NULL);
    g_autoptr(GArray) seconds = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GError) problem = NULL;
    Measure measure = current_measure(runner);
    Timings timings = {seconds, .state = {.other_load = NAN}};
    begin_limit(runner);
    measure_bench(&measure, &timings, &problem);
    end_limit(runner, &timings.state, &problem);
    if (problem)
        return record_fault(runner, NULL, problem, error);
    for (guint nth = 0; record_samples(runner, &timings, nth, error);) {
        if (++nth >= runner->together)
            return true;
        runner->cell++;
        runner->visit.index++;
    }
    return false;
}

static bool record_failed_start(Runner *runner, const GError *problem, GError **error)
{
    bool is_recorded = record_fault(runner, NULL, problem, error);
    if (g_error_matches(problem, FAULT, FAULT_LOAD))
        runner->load_fault = g_error_copy(problem);
    stop_engine(runner);
    return is_recorded;
}

/* Records at least one row. */
static bool advance_cell(Runner *runner, GError **error)
{
    const PlanCell *cell = runner->cell;
    g_autoptr(GError) problem = NULL;
    if (!cell_shares_engine(cell, runner->worked))
        g_clear_error(&runner->load_fault);
    Engine *same = cell_shares_engine(cell, runner->worked) ? runner->engine : NULL;
    bool is_bench = cell->engine->ops->bench_start;
    double context = fmin(cell->context, same && !is_bench ? same->facts.context : NAN);
    if (!cell_fits(cell, context, &problem))
        return record_fault(runner, is_bench ? NULL : same, problem, error);
    if (runner->load_fault)
        return record_fault(runner, NULL, runner->load_fault, error);

    bool starts_cold = cell != runner->worked && track_is_prefill(cell->track) && !is_bench;
    if (!same || (starts_cold && (same->can & CAN_RESTART)))
        stop_engine(runner);
    if (!pause_before_run(runner, error))
        return false;
    if (!runner->engine && !start_engine(runner, &problem))
        return record_failed_start(runner, problem, error);
    if (is_bench)
        return run_bench(runner, error);
    if (!cell_fits(cell, runner->engine->facts.context, &problem))
        return record_fault(runner, runner->engine, problem, error);
    while (run_request(runner, error)) /* a lone start goes on past its warm-up */
        if (!(runner->together && runner->was_warmup && runner->engine))
            return true;
    return false;
}

static bool replay(Runner *runner, GError **error)
{
    const Records *records = folder_records(runner->options->folder);
    for (guint i = 0, index = 0; i < records->rows->len; i++) {
        const Record *record = records_at(records, i);
        const PlanCell *cell = cell_states_find(runner->states, record, &index);
        if (!record->label || (cell && !g_str_equal(cell->track->id, record->track)))
            return fail(error, ERROR_INPUT, "%s: run %u is not of this campaign", RUNS_JSONL,
                        i + 1);
        if (cell && !i &&
            !check_unchanged("the machine", record->machine,
                             metadata_record(&runner->metadata, cell, NULL).machine, error))
            return false;
        if (cell)
            cell_state_advance(&runner->states->of[index], runner->protocol, cell, record);
        if (record->engine_version)
            g_hash_table_insert(runner->versions, (char *)record->label,
                                (char *)record->engine_version);
    }
    cell_states_end_if_tight(runner->states, runner->protocol);
    return true;
}

static bool pay_visit(Runner *runner, Visit visit, GError **error)
{
    runner->visit = visit;
    runner->cell = &g_array_index(runner->options->cells, PlanCell, visit.index);
    const CellState *state = current_state(runner);
    if (visit.is_fresh)
        stop_engine(runner);
    if (state->is_done || state->run > visit.last_run)
        return true;
    while (!state->is_done && state->run <= visit.last_run)
        if (!advance_cell(runner, error))
            return false;
    return folder_write_tables(runner->options->folder, false, error);
}

/* Every other round goes backwards, so that a drift of the machine favours no cell. */
static bool run_rounds(Runner *runner, GError **error)
{
    const GArray *cells = runner->options->cells;
    guint starts = (guint)campaign_starts(runner->options->campaign);
    for (guint start = 1; start <= starts; start++) {
        for (guint i = 0; i < cells->len; i++) {
            guint index = start % 2 ? i : cells->len - 1 - i;
            double last_run =
                plan_last_run(runner->protocol, &g_array_index(cells, PlanCell, index), start);
            if (!pay_visit(runner, (Visit){index, last_run, start, !i, NULL, INFINITY}, error))
                return false;
        }
    }
    return true;
}

static bool run_budget(Runner *runner, GError **error)
{
    const RunnerOptions *options = runner->options;
    const Records *records = folder_records(options->folder);
    double budget_s = 60 * options->campaign->settings.budget_min;
    g_autoptr(Budget) budget = budget_new(runner->states, options->forecasts, budget_s);
    runner->origin_s = options->begun_s - budget_spent_s(records);
    runner->end_s = runner->origin_s + budget_s;
    clock_stop_at(runner->end_s);
    g_autoptr(GError) problem = NULL;
    Visit visit;
    while (budget_next(budget, records, &visit) && pay_visit(runner, visit, &problem))
        continue;
    clock_stop_at(INFINITY);
    if (!problem ||
        (g_error_matches(problem, TOKCAL_ERROR, ERROR_INTERRUPTED) && clock_may_continue(NULL)))
        return true;
    g_propagate_error(error, g_steal_pointer(&problem));
    return false;
}

static bool run_plan(Runner *runner, GError **error)
{
    return (known(runner->options->campaign->settings.budget_min) ? run_budget : run_rounds)(runner,
                                                                                             error);
}

/* Without a start's number, all that the plan leaves to do. */
static bool run(const RunnerOptions *options, double start, GError **error)
{
    g_autoptr(Monitor) monitor = monitor_open(options->surroundings->root);
    g_autoptr(GHashTable) versions = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(CellStates) states = cell_states_new(options->cells);
    Runner runner = {.options = options,
                     .protocol = &options->campaign->protocol,
                     .metadata = {options->campaign, NAN},
                     .calm_limit = NAN,
                     .origin_s = NAN,
                     .end_s = NAN,
                     .monitor = monitor,
                     .states = states,
                     .versions = versions,
                     .visit = {.start = start, .limit_s = INFINITY},
                     .together = known(start) ? options->cells->len : 0,
                     .cell = (const PlanCell *)options->cells->data};
    metadata_recall(&runner.metadata, options->earlier);
    metadata_recall(&runner.metadata, folder_records(options->folder));
    bool is_finished =
        replay(&runner, error) && (known(start) ? advance_cell : run_plan)(&runner, error);
    stop_engine(&runner);
    g_clear_error(&runner.load_fault);
    return is_finished;
}

bool runner_run(const RunnerOptions *options, GError **error)
{
    bool is_finished = run(options, NAN, error);
    return folder_write_tables(options->folder, true, is_finished ? error : NULL) && is_finished;
}

bool runner_start_once(const RunnerOptions *options, double start, GError **error)
{
    return run(options, start, error);
}
