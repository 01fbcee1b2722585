#include "fitter/calibrate/experiment.h"

#include "harness/host/clock.h"

/* One start, as its records come in. */
typedef struct {
    const Experiment *experiment;
    Schedule *schedule;
    Findings *findings;
    GString *said;
    Outcome outcome;
    double calm_limit; /* the other load to get under, if that cost the start; else NAN */
} Start;

static void take_record(Start *start, const Record *record)
{
    Findings *findings = start->findings;
    if (record_is_measured(record)) {
        start->outcome = START_COUNTS;
        findings->timed_s += record->duration_ms / 1000;
        schedule_add_rate(start->schedule, text_is(record->test, "tg"), (unsigned)record->cell,
                          clock_now(), record_rate(record));
        g_string_append_printf(start->said, "  %s %.1f", record->track, record_rate(record));
        return;
    }
    Campaign *campaign = start->experiment->probing->campaign;
    const char *status = campaign_take(campaign, g_strdup(record->status));
    findings->lost_status = status;
    findings->lost_reason = campaign_take(campaign, g_strdup(record->reason));
    if (fault_is_disturbance(status))
        start->calm_limit = record_load_limit(record);
    if (start->outcome == START_HOPELESS && (fault_is_disturbance(status) || fault_is_heat(status)))
        start->outcome = START_LOST;
}

static void observe(const Step *step, void *data)
{
    Start *start = data;
    if (step->kind == STEP_RECORDED)
        take_record(start, step->record);
    else if (step->kind == STEP_COOL)
        start->experiment->tell("The device slows itself down, so it is left to cool.");
}

static bool recover(const Start *start, GError **error)
{
    const ProbeCampaign *probing = start->experiment->probing;
    const Surroundings *surroundings = probing->bench.surroundings;
    if (!known(start->calm_limit))
        return surroundings->sleep(probing->campaign->protocol.cooldown, error);
    double load = NAN;
    bool is_calm = false;
    /* Shorter than the patience, so that the anchor has its say before that is used up. */
    double most_s = fmax(start->experiment->limits.patience_s / 4, 1);
    return wait_for_calm(surroundings, start->calm_limit, 1, most_s, &load, &is_calm, error);
}

static void tell_start(const Start *start, Turn turn, const Probe *probe)
{
    Teller tell = start->experiment->tell;
    const Findings *findings = start->findings;
    if (start->outcome != START_COUNTS)
        tell("%s %s: %s: %s", probe->model, probe->quant, findings->lost_status,
             findings->lost_reason);
    else if (!schedule_has_measured(start->schedule, turn.probe))
        tell("%-18s %-9s%s%s", probe->model, probe->quant, start->said->str,
             probe->drafts > 0 ? " with drafts" : "");
}

static bool take_turn(const Experiment *experiment, Schedule *schedule, Turn turn,
                      Findings *findings, GError **error)
{
    guint index = experiment->first + turn.probe;
    const Probe *probe = &g_array_index(experiment->probing->probes, Probe, index);
    const Synth *synth = probe_campaign_plan(experiment->probing, index, experiment->scale, error);
    if (!synth)
        return false;
    if (synth->file_bytes > experiment->scale.room_bytes) {
        experiment->tell("%s %s: left out, as memory or disk is too short for %.0f MB",
                         probe->model, probe->quant, synth->file_bytes / 1e6);
        schedule_note(schedule, START_HOPELESS, NAN);
        return true;
    }
    g_autoptr(GString) said = g_string_new(NULL);
    Start start = {experiment, schedule, findings, said, START_HOPELESS, NAN};
    double took_s = NAN;
    if (!probe_campaign_start(experiment->probing, index, experiment->scale, observe, &start,
                              &took_s, error))
        return false;
    tell_start(&start, turn, probe);
    schedule_note(schedule, start.outcome, took_s);
    findings->starts += start.outcome == START_COUNTS;
    findings->lost_starts += start.outcome == START_LOST;
    return start.outcome != START_LOST || recover(&start, error);
}

/* A start that is not needed is dropped when the time is up. */
static bool take_turn_in_time(const Experiment *experiment, Schedule *schedule, Turn turn,
                              Findings *findings, GError **error)
{
    g_autoptr(GError) cause = NULL;
    clock_stop_at(turn.is_needed ? INFINITY : experiment->limits.end_s);
    take_turn(experiment, schedule, turn, findings, &cause);
    clock_stop_at(INFINITY);
    if (cause &&
        (!g_error_matches(cause, TOKCAL_ERROR, ERROR_INTERRUPTED) || !clock_may_continue(NULL))) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    return true;
}

bool experiment_run(const Experiment *experiment, Findings *findings, GError **error)
{
    guint count = experiment->count;
    g_autofree Rank *ranks = g_new(Rank, count);
    for (guint i = 0; i < count; i++)
        ranks[i] =
            probe_rank(&g_array_index(experiment->probing->probes, Probe, experiment->first + i));
    g_autoptr(Schedule) schedule =
        schedule_new(ranks, count, experiment->limits, clock_now(),
                     g_str_hash(experiment->probing->campaign->settings.seed));
    *findings = (Findings){0};
    Turn turn;
    while ((findings->ending = schedule_next(schedule, clock_now(), &turn)) == ENDING_NONE) {
        if (turn.round > MAX(findings->rounds, 1) && count > 1)
            experiment->tell("Round %u, with at most %.0f s left", turn.round,
                             experiment->limits.end_s - clock_now());
        findings->rounds = turn.round;
        if (!take_turn_in_time(experiment, schedule, turn, findings, error))
            return false;
    }
    for (guint i = 0; i < count; i++) {
        findings->probes += schedule_has_measured(schedule, i);
        findings->skipped += !schedule_has_measured(schedule, i) && ranks[i] != RANK_EXTRA;
    }
    findings->generation = schedule_steadiness(schedule, true);
    findings->prefill = schedule_steadiness(schedule, false);
    return true;
}
