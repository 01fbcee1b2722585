#include "harness/campaign/budget.h"

#include "harness/campaign/surrogate.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_randist.h>

enum { MOST_FINALISTS = 3, LEAST_CONFIRMING = 3, MOST_CONFIRMING = 5, UNRELATED = 100 };
/* In natural logarithms of the rate. */
static const double least_gain = 0.0005;   /* that another run must promise */
static const double misfit_handicap = 0.2; /* the memory rules are cautious, so it may yet load */
static const double outrun_lag = 1;
static const double plausible_luck = 3; /* in standard deviations */
static const double most_confirming_share = 0.45, slowest_run = 2.5, least_limit_s = 1;

typedef struct Search Search;

/* What the records say of a cell. */
typedef struct {
    Search *search;
    Belief *belief;
    const PlanCell *cell;
    const CellState *state;
    double visits, confirming;
    double spent_s, busy_s, run_s; /* in all, of that in requests, and its longest request */
    bool was_outrun;
} Candidate;

struct Search {
    GPtrArray *candidates;
    Belief *beliefs;
    double spent_s, searched_s;
    bool is_confirming, is_done;
};

struct Budget {
    const CellStates *states;
    Candidate *candidates; /* one for each cell */
    GPtrArray *searches;
    double seconds, spent_s;
    double repeat_s; /* what the last run took, if it left a wait behind; else NAN */
    guint records;   /* that have been taken in */
};

static Candidate *candidate_at(const Search *search, guint index)
{
    return search->candidates->pdata[index];
}

/* A number's level is how many of the search's values are smaller. */
static void set_levels(Search *search, SettingId id)
{
    const Field *field = &setting_keys[id];
    g_autoptr(GPtrArray) distinct = g_ptr_array_new();
    for (guint i = 0; i < search->candidates->len; i++) {
        const Settings *settings = &candidate_at(search, i)->cell->engine->settings;
        bool is_new = true;
        for (guint k = 0; is_new && k < distinct->len; k++)
            is_new = field_compare(field, settings, distinct->pdata[k]);
        if (is_new)
            g_ptr_array_add(distinct, (void *)settings);
    }
    for (guint i = 0; i < search->candidates->len; i++) {
        const Settings *settings = &candidate_at(search, i)->cell->engine->settings;
        double *level = &search->beliefs[i].levels[id];
        for (guint k = 0; k < distinct->len; k++)
            *level += field_compare(field, distinct->pdata[k], settings) < 0;
        if (id == SETTING_n_gpu_layers && settings->n_gpu_layers < 0) /* all of them */
            *level = distinct->len;
        *level *= field->type == FIELD_NUMBER ? 1 : UNRELATED;
    }
}

static void set_up(Search *search, const Budget *budget, const CellForecast *forecasts)
{
    guint count = search->candidates->len;
    double sum = 0, predicted = 0;
    search->beliefs = g_new0(Belief, count);
    for (guint i = 0; i < count; i++) {
        Candidate *candidate = candidate_at(search, i);
        const CellForecast *forecast = &forecasts[candidate - budget->candidates];
        const EngineSetup *setup = candidate->cell->engine;
        Belief *belief = candidate->belief = &search->beliefs[i];
        belief->predicted = log(track_is_prefill(candidate->cell->track) ? forecast->prefill_tps
                                                                         : forecast->gen_tps) -
                            (forecast->misfit ? misfit_handicap : 0);
        belief->requests = log(engine_setup_requests(setup));
        /* Entries may differ in what no setting covers. */
        belief->levels[SETTING_COUNT] =
            (double)UNRELATED * g_str_hash(setup->sweep ? setup->entry_label : setup->label);
        sum += known_or(belief->predicted, 0);
        predicted += known(belief->predicted);
    }
    for (guint i = 0; i < count; i++)
        search->beliefs[i].predicted =
            known_or(search->beliefs[i].predicted, sum / fmax(predicted, 1));
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        set_levels(search, id);
}

static void search_free(void *data)
{
    Search *search = data;
    g_ptr_array_unref(search->candidates);
    g_free(search->beliefs);
    g_free(search);
}

Budget *budget_new(const CellStates *states, const CellForecast *forecasts, double seconds)
{
    const GArray *cells = states->cells;
    Budget *budget = g_new(Budget, 1);
    *budget = (Budget){states,
                       g_new0(Candidate, cells->len),
                       g_ptr_array_new_with_free_func(search_free),
                       seconds,
                       0,
                       NAN,
                       0};
    g_autoptr(GHashTable) searches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < cells->len; i++) {
        const PlanCell *cell = &g_array_index(cells, PlanCell, i);
        g_autofree char *key =
            g_strdup_printf("%s %p %s", cell->engine->name, (void *)cell->model, cell->track->id);
        Search *search = g_hash_table_lookup(searches, key);
        if (!search) {
            search = g_new0(Search, 1);
            search->candidates = g_ptr_array_new();
            g_ptr_array_add(budget->searches, search);
            g_hash_table_insert(searches, g_steal_pointer(&key), search);
        }
        budget->candidates[i] =
            (Candidate){.search = search, .cell = cell, .state = &states->of[i]};
        g_ptr_array_add(search->candidates, &budget->candidates[i]);
    }
    for (guint i = 0; i < budget->searches->len; i++)
        set_up(budget->searches->pdata[i], budget, forecasts);
    return budget;
}

void budget_free(Budget *budget)
{
    g_ptr_array_unref(budget->searches);
    g_free(budget->candidates);
    g_free(budget);
}

double budget_spent_s(const Records *records)
{
    return records->rows->len ? known_or(records_at(records, records->rows->len - 1)->spent_s, 0)
                              : 0;
}

/* Confirming runs stay out of the beliefs, so the finalists stay the same while they run. */
static void take_in(Budget *budget, const Record *record)
{
    guint index = 0;
    double spent_s = fmax(record->spent_s - budget->spent_s, 0);
    budget->spent_s += spent_s;
    /* Waiting for the machine uses the budget up, but does not make a set-up costly. */
    double own_s = fmin(spent_s, budget->repeat_s);
    bool leaves_wait = fault_is_disturbance(record->status) || fault_is_heat(record->status);
    budget->repeat_s = leaves_wait ? own_s : NAN;
    if (!cell_states_find(budget->states, record, &index))
        return;
    Candidate *candidate = &budget->candidates[index];
    Search *search = candidate->search;
    search->spent_s += spent_s;
    if (text_is(record->stage, STAGE_CONFIRM)) {
        search->is_confirming = true;
        candidate->confirming += record_is_measured(record);
        return;
    }
    search->searched_s += spent_s;
    candidate->spent_s += own_s;
    candidate->busy_s += known_or(record->duration_ms, 0) / 1000;
    candidate->was_outrun |= text_is(record->status, STATUS_OUTRUN);
    if (!record_is_measured(record) || !(record_rate(record) > 0))
        return;
    candidate->visits++;
    candidate->run_s = fmax(candidate->run_s, record->duration_ms / 1000);
    candidate->belief->runs++;
    candidate->belief->sum += log(record_rate(record));
    candidate->belief->squares += pow(log(record_rate(record)), 2);
}

static void update_beliefs(Search *search)
{
    double best = -INFINITY;
    for (guint i = 0; i < search->candidates->len; i++)
        if (candidate_at(search, i)->visits)
            best = fmax(best, search->beliefs[i].sum / search->beliefs[i].runs);
    for (guint i = 0; i < search->candidates->len && isfinite(best); i++) {
        Belief *belief = &search->beliefs[i];
        if (!candidate_at(search, i)->was_outrun || candidate_at(search, i)->visits)
            continue;
        belief->runs = 1;
        belief->sum = best - outrun_lag;
        belief->squares = belief->sum * belief->sum;
    }
    surrogate_fit(search->beliefs, search->candidates->len);
}

static int compare_beliefs(const void *a, const void *b)
{
    double left = (*(Candidate *const *)a)->belief->mean,
           right = (*(Candidate *const *)b)->belief->mean;
    return (left < right) - (left > right);
}

/* Those that have run and still can, best first, as far as they may be as fast as the best. */
static GPtrArray *find_finalists(const Search *search)
{
    GPtrArray *finalists = g_ptr_array_new();
    for (guint i = 0; i < search->candidates->len; i++)
        if (candidate_at(search, i)->visits && !candidate_at(search, i)->state->is_done)
            g_ptr_array_add(finalists, candidate_at(search, i));
    g_ptr_array_sort(finalists, compare_beliefs);
    for (guint i = 1; i < finalists->len; i++) {
        const Belief *best = ((Candidate *)finalists->pdata[0])->belief;
        const Belief *one = ((Candidate *)finalists->pdata[i])->belief;
        if (i == MOST_FINALISTS || one->mean + 2 * hypot(one->sd, best->sd) < best->mean)
            g_ptr_array_set_size(finalists, (int)i);
    }
    return finalists;
}

static double load_ratio(const Candidate *candidate, const Candidate *leader)
{
    return engine_setup_requests(candidate->cell->engine) /
           engine_setup_requests(leader->cell->engine);
}

static double visit_s(const Candidate *visited)
{
    return visited->spent_s / visited->visits;
}

/* Of a fresh start with one run, if the rate is so many standard deviations over what is believed.
 * Only the requests take longer where the rate is lower. */
static double cost_s(const Candidate *candidate, const Candidate *leader, double luck)
{
    if (candidate->visits)
        return visit_s(candidate);
    double work =
        load_ratio(candidate, leader) *
        exp(leader->belief->mean - candidate->belief->mean - luck * candidate->belief->sd);
    if (load_ratio(candidate, leader) > 1) /* more requests hardly end sooner */
        work = fmax(work, 1);
    return (leader->spent_s + (work - 1) * leader->busy_s) / leader->visits;
}

/* The expected improvement of Jones, Schonlau and Welch (1998). */
static double expected_gain(const Belief *belief, const Belief *leader)
{
    double lead = (belief->mean - leader->mean) / belief->sd;
    return belief->sd * (lead * gsl_cdf_ugaussian_P(lead) + gsl_ran_ugaussian_pdf(lead));
}

/* The one that promises most for its time. The leader's own runs are left to the confirming. */
static Candidate *choose_trial(const Search *search, const Candidate *leader, double left_s)
{
    Candidate *chosen = NULL;
    double most = -INFINITY;
    for (guint i = 0; i < search->candidates->len; i++) {
        Candidate *one = candidate_at(search, i);
        if (one->state->is_done || one == leader || one->state->run > MOST_CONFIRMING)
            continue;
        double worth = one->belief->mean;
        if (leader) {
            double gain = expected_gain(one->belief, leader->belief), cost = cost_s(one, leader, 0);
            worth = gain > least_gain && cost <= left_s ? gain / cost : -INFINITY;
        }
        chosen = worth > most ? one : chosen;
        most = fmax(most, worth);
    }
    return chosen;
}

/* A belief is no measurement, so time that is to spare goes to those that have not run: first to
 * one that so many standard deviations of luck would make the fastest. */
static Candidate *choose_untried(const Search *search, const Candidate *leader, double luck,
                                 double left_s)
{
    Candidate *chosen = NULL;
    for (guint i = 0; i < search->candidates->len; i++) {
        Candidate *one = candidate_at(search, i);
        double lag = (leader->belief->mean - one->belief->mean) / one->belief->sd;
        if (one->visits || one->state->is_done || lag > luck || cost_s(one, leader, 1) > left_s)
            continue;
        luck = lag;
        chosen = one;
    }
    return chosen;
}

/* As many finalists as the time allows take turns. */
static Candidate *choose_finalist(const GPtrArray *finalists, double share_s)
{
    double round_s = 0;
    guint count = 0;
    for (; count < finalists->len; count++) {
        double cost = visit_s(finalists->pdata[count]);
        if (count && LEAST_CONFIRMING * (round_s + cost) > share_s)
            break;
        round_s += cost;
    }
    double rounds = CLAMP(floor(share_s / round_s), LEAST_CONFIRMING,
                          count > 1 ? MOST_CONFIRMING : LEAST_CONFIRMING);
    Candidate *chosen = NULL;
    for (guint i = 0; i < count; i++) {
        Candidate *one = finalists->pdata[i];
        if (one->confirming < (chosen ? chosen->confirming : rounds))
            chosen = one;
    }
    return chosen;
}

static bool search_next(const Budget *budget, Search *search, double share_s, Visit *visit)
{
    update_beliefs(search);
    g_autoptr(GPtrArray) finalists = find_finalists(search);
    const Candidate *leader = finalists->len ? finalists->pdata[0] : NULL;
    double reserve_s =
        leader ? fmin(2.2 * LEAST_CONFIRMING * visit_s(leader), most_confirming_share * share_s)
               : 0;
    double left_s = share_s - search->spent_s;
    bool is_searching = !search->is_confirming || !leader;
    const Candidate *chosen =
        is_searching ? choose_trial(search, leader, left_s - reserve_s) : NULL;
    if (!chosen && leader && is_searching)
        chosen = choose_untried(search, leader, plausible_luck, left_s - reserve_s);
    *visit = (Visit){.is_fresh = true, .stage = STAGE_SEARCH, .limit_s = INFINITY};
    if (!chosen && leader) {
        chosen = choose_finalist(finalists, share_s - search->searched_s);
        if (chosen && budget->spent_s + visit_s(chosen) <= budget->seconds)
            visit->stage = STAGE_CONFIRM;
        else
            chosen = choose_untried(search, leader, INFINITY, left_s);
    }
    if (!chosen)
        return false;
    if (leader && text_is(visit->stage, STAGE_SEARCH))
        visit->limit_s = least_limit_s + visit_s(leader) +
                         slowest_run * leader->run_s * fmax(load_ratio(chosen, leader), 1);
    visit->index = (guint)(chosen - budget->candidates);
    visit->start = visit->last_run = chosen->state->run;
    return true;
}

/* A track that no set-up has the context for takes no time. */
static double count_sharing(const Budget *budget)
{
    double count = 0;
    for (guint i = 0; i < budget->searches->len; i++) {
        const PlanCell *cell = candidate_at(budget->searches->pdata[i], 0)->cell;
        count += cell_fits(cell, cell->context, NULL);
    }
    return fmax(count, 1);
}

bool budget_next(Budget *budget, const Records *records, Visit *visit)
{
    for (; budget->records < records->rows->len; budget->records++)
        take_in(budget, records_at(records, budget->records));
    double share_s = budget->seconds / count_sharing(budget);
    while (budget->spent_s < budget->seconds) {
        Search *behind = NULL;
        for (guint i = 0; i < budget->searches->len; i++) {
            Search *search = budget->searches->pdata[i];
            if (!search->is_done && (!behind || search->spent_s < behind->spent_s))
                behind = search;
        }
        if (!behind || search_next(budget, behind, share_s, visit))
            return behind;
        behind->is_done = true;
    }
    return false;
}

char *budget_untried(const GArray *cells, const Records *records)
{
    enum { MOST_NAMED = 20 };
    g_autoptr(CellStates) states = cell_states_new(cells);
    for (guint i = 0, index = 0; i < records->rows->len; i++)
        if (records_at(records, i)->warmup != FLAG_YES &&
            cell_states_find(states, records_at(records, i), &index))
            states->of[index].is_done = true;
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0;
    for (guint i = 0; i < cells->len; i++) {
        const PlanCell *cell = &g_array_index(cells, PlanCell, i);
        if (!states->of[i].is_done && count++ < MOST_NAMED)
            g_string_append_printf(names, "%s%s (%s%s%s)", names->len ? "; " : "",
                                   cell->engine->label, cell->model ? cell->model->name : "",
                                   cell->model ? ", " : "", cell->track->id);
    }
    if (count > MOST_NAMED)
        g_string_append_printf(names, "; and %u more", count - MOST_NAMED);
    return count ? g_strdup(names->str) : NULL;
}
