#include "fitter/fit/classic_points.h"

#include "fitter/evidence/held_rows.h"
#include "fitter/evidence/screening.h"
#include "fitter/evidence/selection.h"
#include "fitter/formula/speed.h"

#include <string.h>

enum { DEEPEST_START = 64 };

/* The public rows' spans reach 25 to 70 %, and would hold a slow machine. One that is only this far
 * off moves a row of as many points by a few per cent. */
static const double widest_usual = 0.15;

static const char *reason_against(const Point *point, GString *scratch)
{
    /* Generation fills the memory's bandwidth before it has all the cores. */
    const double enough_threads = 0.75;
    /* So early in a context, the cache and its attention take next to no time. */
    const SettingSet idle = SETTING_BIT(flash_attn) | SETTING_BIT(type_k) | SETTING_BIT(type_v);
    const Scenario *scenario = &point->scenario;
    if (!scenario_generates(scenario))
        return "not a generation test";
    SettingSet unusual = scenario_unusual_settings(scenario, enough_threads * point->all_threads);
    const char *reason = selection_lacks_term(scenario, NULL, unusual & ~idle, scratch);
    if (reason)
        return reason;
    if (scenario->workload.depth > DEEPEST_START)
        return "starts at a depth above 64";
    if (text_is(scenario->quant, "BF16"))
        return "BF16 weights";
    /* What the structural formula guesses, this one needs. */
    if (!known(shape_active_params(&scenario->shape)))
        return "a MoE whose active parameters are unknown (give --models)";
    if (scenario->device.bandwidth_gbs >= 1e-3)
        return NULL;
    g_string_printf(scratch, "no bandwidth is known for %s (give --devices or --bandwidth)",
                    scenario->device.id);
    return scratch->str;
}

/* A row against what the base says of its kind of device. */
typedef struct {
    Row **row;       /* its place in its point */
    double error;    /* the log of measured over predicted */
    int side;        /* of the span: -1 under it, 0 in it, 1 above it */
    bool has_kind;   /* a catalogue or the base knows the device */
    bool is_far;     /* as screening has it */
    bool is_unusual; /* far, or most of its machine's rows lie outside the span, on one side */
    bool is_confirmed;
} Trial;

static void add_trials(GArray *trials, const Point *point, const FitPlan *plan)
{
    const Constants *base = fit_plan_base(plan, point->scenario.backend);
    Coefficients coefficients = constants_coefficients(base);
    Scenario scenario = point->scenario;
    scenario.workload.n_tokens = known_or(scenario.workload.n_tokens, 0);
    Estimate estimate;
    if (!base || !speed_of_measured(&coefficients, FORMULA_CLASSIC, &scenario, &estimate))
        return;
    Rate rate = estimate.rate;
    double low_tps = fmax(rate.low_tps, (1 - widest_usual) * rate.tps);
    double high_tps = fmin(rate.high_tps, (1 + widest_usual) * rate.tps);
    for (Row **row = point->rows; row < point->rows + point->n_rows; row++) {
        double tps = (*row)->observation.tps;
        Trial trial = {row, log(tps / rate.tps), (tps > high_tps) - (tps < low_tps),
                       .has_kind = scenario.device.vendor || estimate.devices->row->device};
        /* The span's lower end may lie near 0, so its upper half gives the limit. */
        trial.is_far =
            fabs(trial.error) > screening_limit(&plan->form->scales, rate, rate.high_tps);
        g_array_append_val(trials, trial);
    }
}

static int compare_machines(const void *a, const void *b)
{
    return strcmp(row_machine(*((const Trial *)a)->row), row_machine(*((const Trial *)b)->row));
}

static int compare_errors(const void *a, const void *b)
{
    return field_compare(&(Field){.type = FIELD_NUMBER, .offset = offsetof(Trial, error)}, a, b);
}

/* Rows that are given to this formula alone ask for its published procedure, and only far ones are
 * unusual among them. */
static void mark_unusual(GArray *trials)
{
    g_array_sort(trials, compare_machines);
    Trial *all = (Trial *)trials->data;
    for (guint first = 0, end = 0; first < trials->len; first = end) {
        int lean = 0;
        for (; end < trials->len && !compare_machines(&all[first], &all[end]); end++)
            lean += all[end].side;
        bool is_outside = 2 * (guint)abs(lean) >= end - first;
        for (Trial *trial = all + first; trial < all + end; trial++)
            trial->is_unusual = trial->is_far || (is_outside && trial->has_kind &&
                                                  (*trial->row)->classic_only != FLAG_YES);
    }
}

/* Each unusual row looks for the nearest one of another machine, first below it and then above. */
static void mark_confirmed(GArray *trials, double agreement)
{
    g_array_sort(trials, compare_errors);
    for (int upwards = 0; upwards <= 1; upwards++) {
        const Trial *last = NULL;
        const Trial *other = NULL;
        for (guint i = 0; i < trials->len; i++) {
            Trial *trial = &g_array_index(trials, Trial, upwards ? i : trials->len - 1 - i);
            if (!trial->is_unusual)
                continue;
            other = last && compare_machines(last, trial) ? last : other;
            trial->is_confirmed |= other && other->error * trial->error > 0 &&
                                   fabs(other->error - trial->error) <= log(agreement);
            last = trial;
        }
    }
}

/* A row of constants answers for every machine of a kind, so one machine that is unlike its kind
 * must not move it. A device that only its own rows know has no kind to protect, but its backend
 * has: such rows stay, and are returned as a set. */
static GHashTable *leave_out_lone_rows(GArray *cells, const FitPlan *plan)
{
    GHashTable *lone = g_hash_table_new(NULL, NULL);
    const Point *all = (const Point *)cells->data;
    for (guint first = 0, end = 0; first < cells->len; first = end) {
        g_autoptr(GArray) trials = g_array_new(FALSE, FALSE, sizeof(Trial));
        for (; end < cells->len && point_same_device(&all[first], &all[end]); end++)
            add_trials(trials, &all[end], plan);
        mark_unusual(trials);
        mark_confirmed(trials, plan->form->scales.agreement);
        for (guint i = 0; i < trials->len; i++) {
            const Trial *trial = &g_array_index(trials, Trial, i);
            if (!trial->is_unusual || trial->is_confirmed || (*trial->row)->insist == FLAG_YES)
                continue;
            if (trial->has_kind)
                row_leave_out(g_steal_pointer(trial->row),
                              "unlike its kind of device, and no other machine agrees (--insist "
                              "fits it)");
            else
                g_hash_table_add(lone, *trial->row);
        }
    }
    return lone;
}

static ClassicPoint classic_point(Point *point, GHashTable *lone, const MemoryRules *rules)
{
    const Scenario *scenario = &point->scenario;
    ClassicPoint made = {point, scenario->model, scenario->quant, classic_work(rules, scenario),
                         .fitted_tps = NAN};
    for (guint i = 0; i < point->n_rows; i++) {
        const char *date = point->rows[i]->observation.date;
        /* Only an ISO time sorts as text, and a spreadsheet respells a bare date. */
        if (date && strlen(date) > 10 && date[10] == 'T' && g_strcmp0(date, made.last_time) > 0)
            made.last_time = date;
        made.is_lone |= g_hash_table_contains(lone, point->rows[i]);
    }
    return made;
}

ClassicPoints classic_points_new(Evidence *evidence, const FitPlan *plan)
{
    GArray *cells = points_new(evidence, NULL, CELLS_ACROSS_MACHINES, plan->base);
    g_autoptr(GString) scratch = g_string_new(NULL);
    for (guint i = 0; i < cells->len; i++) {
        Point *point = &g_array_index(cells, Point, i);
        point->unused = evidence_keep(evidence, reason_against(point, scratch));
    }
    held_rows_leave_out(cells, FORMULA_CLASSIC, plan);
    points_select(evidence, cells);
    g_autoptr(GHashTable) lone = leave_out_lone_rows(cells, plan);
    points_select(evidence, cells);
    GArray *all = g_array_sized_new(FALSE, FALSE, sizeof(ClassicPoint), cells->len);
    for (guint i = 0; i < cells->len; i++) {
        ClassicPoint point =
            classic_point(&g_array_index(cells, Point, i), lone, &plan->rules->memory);
        g_array_append_val(all, point);
    }
    return (ClassicPoints){cells, all};
}

void classic_points_clear(ClassicPoints *points)
{
    g_clear_pointer(&points->cells, g_array_unref);
    g_clear_pointer(&points->all, g_array_unref);
}
