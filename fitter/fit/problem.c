#include "fitter/fit/problem.h"

#include "fitter/constants/items.h"
#include "fitter/fit/coverage.h"
#include "fitter/fit/ridge.h"
#include "fitter/formula/effects.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 60, HALVINGS = 8, IN_NO_GROUP = PROBLEM_POOL - 1 };

/* A stage has converged when a step moves the fitted times by less than this, in the mean square.
 * Rates repeat to about 3 %. */
static const double joint_tolerance = 0.005, device_tolerance = 0.0005;

/* How far one point scatters about its effects. */
static const double generation_noise = 0.03, prefill_noise = 0.045;
static const double noise_freedom = 4;
/* A device that is fitted by itself has Student-t priors, so clear evidence moves it any way. */
static const double prior_freedom = 3;

typedef struct {
    Effect effect; /* first, so that a factor leads here */
    Effect prior;
    bool is_broad;
    int column; /* -1 if it is not fitted */
    int device; /* or PROBLEM_POOL, or IN_NO_GROUP */
    char name[];
} Unknown;

typedef struct {
    Sum *sum;
    double log_seconds, noise;
    double residual; /* at the last linearisation */
} Equation;

struct Problem {
    ProblemSetup setup;
    Equation *equations; /* one for each point */
    GPtrArray *unknowns, *columns;
    GHashTable *shared, *own; /* from name to Unknown; own is the present device's */
    int device;
    const char *contributor; /* of the present point, or NULL */
    GString *key;
    Ridge *ridge;
    double *position; /* of each column, in standard deviations of its prior */
    int *row_columns; /* room for one equation's entries */
    double *row_slopes;
};

static const Group *group_of(const Problem *problem, int device)
{
    return device == PROBLEM_POOL ? problem->setup.pool : &problem->setup.devices[device];
}

static Effect *find_unknown(void *data, const char *name, Level level, double prior_sd)
{
    Problem *problem = data;
    bool is_dropped = level > LEVEL_DEVICE && problem->contributor;
    bool is_shared = level < LEVEL_DEVICE || (is_dropped && level == LEVEL_CONTRIBUTOR);
    GHashTable *table = is_shared ? problem->shared : problem->own;
    if (is_dropped)
        name = g_string_append(g_string_append_c(g_string_assign(problem->key, name), '='),
                               problem->contributor)
                   ->str;
    Unknown *unknown = g_hash_table_lookup(table, name);
    if (unknown)
        return &unknown->effect;
    int device = is_dropped ? IN_NO_GROUP : is_shared ? PROBLEM_POOL : problem->device;
    const Effect *given = is_dropped ? NULL : group_effect(group_of(problem, device), name);
    bool is_fitted = problem->setup.is_joint || level >= LEVEL_DEVICE;
    Effect prior = given ? *given : (Effect){0, prior_sd};
    prior.sd = is_fitted ? prior.sd : 0;

    unknown = g_malloc(sizeof *unknown + strlen(name) + 1);
    *unknown = (Unknown){prior, prior, problem->setup.is_joint && level <= LEVEL_DEVICE,
                         is_fitted ? (int)problem->columns->len : -1, device};
    memcpy(unknown->name, name, strlen(name) + 1);
    g_ptr_array_add(problem->unknowns, unknown);
    if (is_fitted)
        g_ptr_array_add(problem->columns, unknown);
    g_hash_table_insert(table, unknown->name, unknown);
    return &unknown->effect;
}

static bool same_file(const Point *a, const Point *b)
{
    return point_same_device(a, b) && a->scenario.model == b->scenario.model &&
           a->scenario.quant == b->scenario.quant;
}

/* Sweeps of one file on one device share their faults, so each of their points counts for less. */
static void set_noise(Problem *problem)
{
    const Point *const *points = problem->setup.points;
    for (size_t first = 0, end = 0; first < problem->setup.count; first = end) {
        while (end < problem->setup.count && same_file(points[first], points[end]))
            end++;
        double noise =
            (scenario_generates(&points[0]->scenario) ? generation_noise : prefill_noise) *
            pow((double)(end - first), 0.4);
        for (size_t i = first; i < end; i++)
            problem->equations[i].noise = noise;
    }
}

Problem *problem_new(const ProblemSetup *setup)
{
    Problem *problem = g_new(Problem, 1);
    *problem = (Problem){.setup = *setup,
                         .equations = g_new0(Equation, setup->count),
                         .unknowns = g_ptr_array_new_with_free_func(g_free),
                         .columns = g_ptr_array_new(),
                         .key = g_string_new(NULL),
                         .shared = g_hash_table_new(g_str_hash, g_str_equal),
                         .own = g_hash_table_new(g_str_hash, g_str_equal)};
    size_t entries = 1;
    int longest = 1;
    for (size_t i = 0; i < setup->count; i++) {
        const Point *point = setup->points[i];
        if (i && !point_same_device(setup->points[i - 1], point)) {
            problem->device++;
            g_hash_table_remove_all(problem->own);
        }
        problem->contributor = setup->by_contributor ? point_publisher(point) : NULL;
        Scenario scenario = point->scenario;
        Work work;
        work_init_measured(&work, setup->form, setup->rules, &scenario,
                           group_of(problem, problem->device));
        Sum *sum = problem->equations[i].sum = sum_new(&work, find_unknown, problem);
        problem->equations[i].log_seconds = -log(point->tps);
        entries += (size_t)sum->n_factors;
        longest = MAX(longest, sum->n_factors);
    }
    set_noise(problem);
    problem->ridge = ridge_new(setup->count, MAX(problem->columns->len, 1), entries);
    problem->position = g_new0(double, problem->columns->len + 1);
    problem->row_columns = g_new(int, longest);
    problem->row_slopes = g_new(double, longest);
    return problem;
}

void problem_free(Problem *problem)
{
    for (size_t i = 0; i < problem->setup.count; i++)
        free(problem->equations[i].sum);
    g_free(problem->equations);
    g_ptr_array_unref(problem->unknowns);
    g_ptr_array_unref(problem->columns);
    g_hash_table_unref(problem->shared);
    g_hash_table_unref(problem->own);
    g_string_free(problem->key, TRUE);
    ridge_free(problem->ridge);
    g_free(problem->position);
    g_free(problem->row_columns);
    g_free(problem->row_slopes);
    g_free(problem);
}

/* The most probable values of all effects together are biased: a term with many narrow effects can
 * explain any row cheaply, and so grows beyond its true share. So the broad effects, which machines
 * share, are settled first, with the others acting only to first order around 0, as in marginal
 * quasi-likelihood (Breslow and Clayton 1993). Then they are held, and the others are fitted in
 * full. */
typedef struct {
    const bool *left_out;
    bool is_broad;   /* the first of those two stages */
    bool is_robust;  /* no longer so far from the points that all would seem outliers */
    double *weights; /* of each row, as the last linearisation chose them */
    double change;   /* of the fitted times, between the last two linearisations */
} Stage;

static void set_values(Problem *problem, const Stage *stage, const double *step, double length)
{
    for (guint i = 0; i < problem->columns->len; i++) {
        Unknown *unknown = problem->columns->pdata[i];
        double position = problem->position[i] + (step ? length * step[i] : 0);
        bool acts = !stage->is_broad || unknown->is_broad;
        unknown->effect.value = unknown->prior.value + (acts ? unknown->prior.sd * position : 0);
    }
}

/* Returns how far its residual has moved. */
static double linearise_row(Problem *problem, const Stage *stage, size_t point)
{
    Equation *row = &problem->equations[point];
    const Sum *sum = row->sum;
    double shares[WORK_MAX_PARTS];
    double residual = row->log_seconds - log(sum_seconds(sum, shares));
    int *columns = problem->row_columns;
    double *slopes = problem->row_slopes;
    int count = 0;
    for (const Factor *factor = sum->factors; factor < sum->factors + sum->n_factors; factor++) {
        const Unknown *unknown = (const Unknown *)factor->effect;
        bool broad = unknown->is_broad;
        if (unknown->column < 0 || (broad && !stage->is_broad))
            continue;
        columns[count] = unknown->column;
        slopes[count] = factor_leverage(factor, shares) * unknown->prior.sd;
        if (stage->is_broad && !broad)
            residual -= slopes[count] * problem->position[unknown->column];
        count++;
    }
    double variance = row->noise * row->noise;
    double weight = stage->is_robust
                        ? (noise_freedom + 1) / (noise_freedom * variance + residual * residual)
                        : (problem->setup.is_joint ? 0.04 : 1) / variance;
    stage->weights[point] = weight;
    double moved = residual - row->residual;
    row->residual = residual;
    /* A point whose time overflows would spoil every other. */
    if (!isfinite(residual))
        return stage->weights[point] = 0;
    ridge_add_row(problem->ridge, columns, slopes, count, residual, weight);
    return moved;
}

static double prior_weight(const Problem *problem, double position)
{
    return problem->setup.is_joint ? 1
                                   : (prior_freedom + 1) / (prior_freedom + position * position);
}

static void linearise(Problem *problem, Stage *stage)
{
    set_values(problem, stage, NULL, 0);
    ridge_reset(problem->ridge);
    double squares = 0;
    double count = 0;
    for (size_t i = 0; i < problem->setup.count; i++) {
        if (stage->left_out && stage->left_out[i])
            continue;
        squares += pow(linearise_row(problem, stage, i), 2);
        count++;
    }
    stage->change = sqrt(squares / count);
    for (guint i = 0; i < problem->columns->len; i++) {
        const Unknown *unknown = problem->columns->pdata[i];
        bool is_held = unknown->is_broad && !stage->is_broad;
        ridge_set_prior(problem->ridge, i, is_held ? 0 : -problem->position[i],
                        prior_weight(problem, problem->position[i]));
    }
}

/* What the step minimises, this far along it. */
static double cost(Problem *problem, const Stage *stage, const double *step, double length)
{
    set_values(problem, stage, step, length);
    double total = 0;
    for (size_t i = 0; i < problem->setup.count; i++) {
        if ((stage->left_out && stage->left_out[i]) || !stage->weights[i])
            continue;
        const Sum *sum = problem->equations[i].sum;
        double shares[WORK_MAX_PARTS];
        double residual = problem->equations[i].log_seconds - log(sum_seconds(sum, shares));
        total += stage->weights[i] * residual * residual;
    }
    for (guint i = 0; i < problem->columns->len; i++) {
        double position = problem->position[i] + length * step[i];
        total += prior_weight(problem, problem->position[i]) * position * position;
    }
    return total;
}

/* Goes the given share of a step, or less: no effect that acts may change by more than 1. */
static void advance(Problem *problem, const Stage *stage, double length)
{
    const double *step = ridge_solve(problem->ridge);
    for (guint i = 0; i < problem->columns->len; i++) {
        const Unknown *unknown = problem->columns->pdata[i];
        if (!stage->is_broad || unknown->is_broad)
            length = fmin(length, 1 / fabs(step[i] * unknown->prior.sd));
    }
    double before = problem->setup.is_joint ? NAN : cost(problem, stage, step, 0);
    for (int i = 0;
         known(before) && i < HALVINGS && !(cost(problem, stage, step, length) <= before); i++)
        length /= 2;
    for (guint i = 0; i < problem->columns->len; i++)
        problem->position[i] += length * step[i];
}

/* From the curvature along each effect alone. Validation scales what that leaves out. */
static void set_sds(Problem *problem, bool of_broad)
{
    for (guint i = 0; i < problem->columns->len; i++) {
        Unknown *unknown = problem->columns->pdata[i];
        if (unknown->is_broad == of_broad)
            unknown->effect.sd =
                unknown->prior.sd / sqrt(fmax(ridge_curvature(problem->ridge, i), 1));
    }
}

/* Steps until the fitted times stand still, and returns how many steps that took. */
static int converge(Problem *problem, Stage *stage, double length, double tolerance)
{
    int steps = 0;
    for (linearise(problem, stage); steps < MOST_STEPS && (!steps || stage->change > tolerance);
         steps++) {
        advance(problem, stage, length);
        linearise(problem, stage);
    }
    return steps;
}

void problem_solve(Problem *problem, const bool *left_out, Convergence *total)
{
    bool is_joint = problem->setup.is_joint;
    double tolerance = is_joint ? joint_tolerance : device_tolerance;
    g_autofree double *weights = g_new(double, problem->setup.count);
    Stage stage = {left_out, .weights = weights};
    memset(problem->position, 0, problem->columns->len * sizeof *problem->position);
    int steps = 0;
    double change = 0;
    for (int broad = is_joint; broad >= 0 && problem->columns->len; broad--) {
        stage.is_broad = broad;
        stage.is_robust = false;
        steps += converge(problem, &stage, is_joint && !broad ? 0.8 : 1,
                          is_joint ? INFINITY : tolerance);
        stage.is_robust = true;
        steps += converge(problem, &stage, is_joint ? 0.8 : 1, tolerance);
        change = fmax(change, stage.change);
        set_sds(problem, broad);
    }
    convergence_add(total, (Convergence){1, !(change <= tolerance), steps, change});
}

void convergence_add(Convergence *total, Convergence more)
{
    total->solutions += more.solutions;
    total->unconverged += more.unconverged;
    total->most_steps = MAX(total->most_steps, more.most_steps);
    total->worst_change = fmax(total->worst_change, more.worst_change);
}

bool problem_is_by_contributor(const Problem *problem)
{
    return problem->setup.by_contributor;
}

bool problem_is_of_one_machine(const Problem *problem)
{
    return !problem->setup.is_joint && form_has_machines(problem->setup.form);
}

double problem_predict(const Problem *problem, size_t point, double *sd)
{
    const Sum *sum = problem->equations[point].sum;
    double shares[WORK_MAX_PARTS];
    double seconds = sum_seconds(sum, shares);
    *sd = sum_sd(sum, shares);
    return 1 / seconds;
}

GArray *problem_effects(const Problem *problem, int device)
{
    const Group *group = group_of(problem, device);
    GArray *effects = g_array_new(FALSE, FALSE, sizeof(NamedEffect));
    if (group && group->n_effects)
        g_array_append_vals(effects, group->effects, (guint)group->n_effects);
    for (guint i = 0; i < problem->columns->len; i++) {
        const Unknown *unknown = problem->columns->pdata[i];
        /* Where the points told next to nothing, the prior says as much. */
        if (unknown->device != device || !isfinite(unknown->effect.value + unknown->effect.sd) ||
            (fabs(unknown->effect.value - unknown->prior.value) < 0.002 &&
             unknown->effect.sd > 0.85 * unknown->prior.sd))
            continue;
        /* Adding 0 turns -0 into 0. */
        double value = CLAMP(unknown->effect.value, -LARGEST_EFFECT, LARGEST_EFFECT);
        NamedEffect fitted = {unknown->name,
                              {round(value * 1e4) / 1e4 + 0, ceil(unknown->effect.sd * 1e3) / 1e3}};
        const NamedEffect *before =
            group && group->n_effects
                ? bsearch(&fitted, group->effects, group->n_effects, sizeof fitted, effect_compare)
                : NULL;
        if (before)
            g_array_index(effects, NamedEffect, before - group->effects) = fitted;
        else
            g_array_append_val(effects, fitted);
    }
    return effects;
}
