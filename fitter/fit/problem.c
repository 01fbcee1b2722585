#include "fitter/fit/problem.h"

#include "fitter/constants/items.h"

#include <stdlib.h>
#include <string.h>

enum { HALVINGS = 8 };

typedef struct {
    size_t count;
    struct {
        Unknown *unknown;
        double slope;
    } entries[];
} BaseRow;

void convergence_add(Convergence *total, Convergence more)
{
    total->solutions += more.solutions;
    total->unconverged += more.unconverged;
    total->most_steps = MAX(total->most_steps, more.most_steps);
    total->worst_change = fmax(total->worst_change, more.worst_change);
}

static void clear_equation(void *equation)
{
    free(((Equation *)equation)->sum);
}

static void clear_row(void *row)
{
    g_free(((SolverRow *)row)->columns);
    g_free(((SolverRow *)row)->slopes);
}

Problem *problem_new(const Form *form, Test test, const Group *pool)
{
    Problem problem = {form,
                       test,
                       .components = g_new(FittedComponent, form->n_components + 1),
                       .parents = g_array_new(FALSE, FALSE, sizeof(int)),
                       .unknowns = g_ptr_array_new_with_free_func(g_free),
                       .equations = g_array_new(FALSE, FALSE, sizeof(Equation)),
                       .rows = g_array_new(FALSE, FALSE, sizeof(SolverRow)),
                       .columns = g_array_new(FALSE, TRUE, sizeof(SolverColumn)),
                       .base_rows = g_ptr_array_new_with_free_func(g_free),
                       .strings = g_string_chunk_new(4096)};
    g_array_set_clear_func(problem.equations, clear_equation);
    g_array_set_clear_func(problem.rows, clear_row);
    for (int i = 0; i < (int)form->n_components; i++) {
        const FittedComponent *fitted = group_component(pool, form, i);
        problem.components[i] =
            (FittedComponent){form->components[i].name, component_sd(form, i, test, pool),
                              fitted ? fitted->freedom : form->scales.start_freedom};
    }
    problem.priors = g_memdup2(problem.components, form->n_components * sizeof(FittedComponent));
    problem_add_block(&problem, SOLVER_ROOT);
    return g_memdup2(&problem, sizeof problem);
}

void problem_free(Problem *problem)
{
    g_clear_pointer(&problem->solver, solver_free);
    g_free(problem->components);
    g_free(problem->priors);
    g_array_unref(problem->parents);
    g_ptr_array_unref(problem->unknowns);
    g_array_unref(problem->equations);
    g_array_unref(problem->rows);
    g_array_unref(problem->columns);
    g_ptr_array_unref(problem->base_rows);
    g_string_chunk_free(problem->strings);
    g_free(problem);
}

int problem_add_block(Problem *problem, int parent)
{
    return (int)g_array_append_val(problem->parents, parent)->len - 1;
}

int problem_shape_block(Problem *problem, GHashTable *blocks, int machine, const Work *work)
{
    char name[SHAPE_NAME_SIZE];
    shape_name(work, name);
    if (!g_hash_table_contains(blocks, name))
        g_hash_table_insert(blocks, g_string_chunk_insert_const(problem->strings, name),
                            GINT_TO_POINTER(problem_add_block(problem, machine)));
    return GPOINTER_TO_INT(g_hash_table_lookup(blocks, name));
}

static void start_at_prior(Unknown *unknown)
{
    unknown->value = unknown->mean;
    unknown->effect.value = unknown->is_linear ? 0 : unknown->value;
    unknown->weight = 1;
}

Unknown *problem_add_unknown(Problem *problem, Unknown unknown)
{
    unknown.name = g_string_chunk_insert_const(problem->strings, unknown.name);
    start_at_prior(&unknown);
    unknown.column = -1;
    Unknown *kept = g_memdup2(&unknown, sizeof unknown);
    g_ptr_array_add(problem->unknowns, kept);
    return kept;
}

void problem_add_point(Problem *problem, const Point *point, Sum *sum, size_t points_of_its_file,
                       double misfit_variance)
{
    /* A sweep's points share their faults, so each counts for less. */
    double repeats = point->repeat_sd * point->repeat_sd / point->n_rows;
    double sweep = pow((double)points_of_its_file, 2 * problem->form->scales.sweep_power);
    Equation equation = {sum, -log(point->tps), repeats, misfit_variance, sweep, false};
    problem->has_misfit |= misfit_variance > 0;
    g_array_append_val(problem->equations, equation);
}

static bool descends_from(const Problem *problem, int block, int ancestor)
{
    while (block > ancestor)
        block = g_array_index(problem->parents, int, block);
    return block == ancestor;
}

bool problem_add_base_row(Problem *problem, Unknown *const *unknowns, const float *slopes,
                          size_t count)
{
    int deepest = SOLVER_ROOT;
    BaseRow *row = g_malloc0(sizeof *row + count * sizeof *row->entries);
    for (size_t i = 0; i < count; i++) {
        row->entries[row->count].unknown = unknowns[i];
        row->entries[row->count].slope = slopes[i];
        row->count += slopes[i] != 0;
        deepest = MAX(deepest, slopes[i] != 0 ? unknowns[i]->block : SOLVER_ROOT);
    }
    bool is_nested = true;
    for (size_t i = 0; i < count; i++)
        is_nested &= slopes[i] == 0 || descends_from(problem, deepest, unknowns[i]->block);
    g_ptr_array_add(problem->base_rows,
                    g_realloc(row, sizeof *row + row->count * sizeof *row->entries));
    return is_nested;
}

static Unknown *unknown_at(const Problem *problem, size_t column)
{
    return problem->unknowns->pdata[column];
}

static SolverColumn *column_at(const Problem *problem, size_t column)
{
    return &g_array_index(problem->columns, SolverColumn, column);
}

/* By name within a block, so that the order of the rows does not show. Held ones come last. */
static int compare_unknowns(const void *first, const void *second)
{
    const Unknown *a = *(const Unknown *const *)first;
    const Unknown *b = *(const Unknown *const *)second;
    if (!a->sd != !b->sd)
        return !a->sd - !b->sd;
    return a->block != b->block ? b->block - a->block : strcmp(a->name, b->name);
}

static SolverRow *add_row(Problem *problem, size_t most)
{
    SolverRow row = {g_new(int, most + 1), g_new0(double, most + 1), 0, 0, 1};
    g_array_append_val(problem->rows, row);
    return &g_array_index(problem->rows, SolverRow, problem->rows->len - 1);
}

static void open_solver(Problem *problem)
{
    g_ptr_array_sort(problem->unknowns, compare_unknowns);
    for (guint i = 0; i < problem->unknowns->len && unknown_at(problem, i)->sd; i++) {
        unknown_at(problem, i)->column = (int)i;
        g_array_append_vals(problem->columns,
                            &(SolverColumn){.block = unknown_at(problem, i)->block}, 1);
    }
    for (guint i = 0; i < problem->equations->len; i++) {
        const Sum *sum = g_array_index(problem->equations, Equation, i).sum;
        SolverRow *row = add_row(problem, (size_t)sum->n_factors);
        for (int j = 0; j < sum->n_factors; j++) {
            row->columns[row->count] = ((const Unknown *)sum->factors[j].effect)->column;
            row->count += row->columns[row->count] >= 0;
        }
    }
    for (guint i = 0; i < problem->base_rows->len; i++) {
        const BaseRow *base = problem->base_rows->pdata[i];
        SolverRow *row = add_row(problem, base->count);
        for (; row->count < (int)base->count; row->count++) {
            row->columns[row->count] = base->entries[row->count].unknown->column;
            row->slopes[row->count] = base->entries[row->count].slope;
        }
    }
    problem->solver = solver_new((const int *)problem->parents->data, problem->parents->len,
                                 (SolverColumn *)problem->columns->data, problem->columns->len,
                                 (const SolverRow *)problem->rows->data, problem->rows->len);
}

Effect effect_rounded(double value, double sd, double free_sd)
{
    /* Adding 0 turns -0 into 0. */
    return (Effect){round(fmin(fmax(value, -LARGEST_EFFECT), LARGEST_EFFECT) * 1e4) / 1e4 + 0,
                    ceil(fmin(sd, LARGEST_EFFECT) * 1e3) / 1e3,
                    ceil(fmin(free_sd, LARGEST_EFFECT) * 1e3) / 1e3, NULL};
}

double problem_prior_sd(const Problem *problem, const Unknown *unknown)
{
    int component = unknown->component;
    return (component == NO_COMPONENT ? unknown->sd : problem->components[component].sd) /
           sqrt(unknown->weight);
}

/* One run of steps. */
typedef struct {
    Problem *problem;
    bool is_robust;   /* no longer so far from the points that all would seem outliers */
    bool is_marginal; /* some unknowns are linear */
    bool has_misfit;  /* it would pass for noise, and leave the components too small */
    int noise;        /* its component */
    double *fitted;   /* each equation's log time, without the linear unknowns */
    double change;    /* of those, between the last two linearisations */
} Descent;

static double noise_variance(const Descent *descent, const Equation *equation)
{
    const FittedComponent *all = descent->problem->components;
    double sd = descent->noise == NO_COMPONENT ? 0 : all[descent->noise].sd;
    return sd * sd * equation->sweep + equation->repeat_variance +
           descent->has_misfit * equation->misfit_variance;
}

/* Returns how far its fitted time has moved. */
static double linearise_point(Descent *descent, size_t index)
{
    const Scales *scales = &descent->problem->form->scales;
    const Equation *equation = &g_array_index(descent->problem->equations, Equation, index);
    SolverRow *row = &g_array_index(descent->problem->rows, SolverRow, index);
    const Sum *sum = equation->sum;
    double shares[WORK_MAX_PARTS];
    double before = descent->fitted[index];
    descent->fitted[index] = log(sum_seconds(sum, shares));
    row->target = equation->log_seconds - descent->fitted[index];
    double *slope = row->slopes;
    for (const Factor *factor = sum->factors; factor < sum->factors + sum->n_factors; factor++) {
        const Unknown *unknown = (const Unknown *)factor->effect;
        if (unknown->column < 0)
            continue;
        *slope = factor_leverage(factor, shares);
        row->target -= unknown->is_linear ? *slope * unknown->value : 0;
        slope++;
    }
    double variance = noise_variance(descent, equation);
    double freedom = scales->noise_freedom;
    double slack = descent->is_marginal ? scales->first_noise : 0;
    row->weight = descent->is_robust
                      ? (freedom + 1) / (freedom * variance + row->target * row->target)
                      : 1 / (variance + slack * slack);
    /* A point whose time overflows would spoil every other. */
    if (equation->is_left_out || !isfinite(row->target))
        return row->weight = 0;
    return descent->fitted[index] - before;
}

static void linearise(Descent *descent)
{
    Problem *problem = descent->problem;
    double squares = 0;
    for (guint i = 0; i < problem->equations->len; i++)
        squares += pow(linearise_point(descent, i), 2);
    descent->change = sqrt(squares / problem->equations->len);
    for (guint i = problem->equations->len; i < problem->rows->len; i++) {
        SolverRow *row = &g_array_index(problem->rows, SolverRow, i);
        row->target = 0;
        for (int j = 0; j < row->count; j++) {
            const Unknown *unknown = unknown_at(problem, (size_t)row->columns[j]);
            row->target += row->slopes[j] * (unknown->mean - unknown->value);
        }
    }
    for (guint i = 0; i < problem->columns->len; i++) {
        const Unknown *unknown = unknown_at(problem, i);
        /* A base row that rounding has made singular needs a little of the prior. */
        double sd = unknown->has_base_rows ? LARGEST_EFFECT : problem_prior_sd(problem, unknown);
        column_at(problem, i)->target = unknown->mean - unknown->value;
        column_at(problem, i)->weight = 1 / (sd * sd);
    }
}

static void move(Problem *problem, double length)
{
    for (guint i = 0; i < problem->columns->len; i++) {
        Unknown *unknown = unknown_at(problem, i);
        unknown->value += length * column_at(problem, i)->solution;
        unknown->effect.value = unknown->is_linear ? 0 : unknown->value;
    }
}

/* What the step minimises, where no unknown is linear. */
static double cost(const Problem *problem)
{
    double total = 0;
    for (guint i = 0; i < problem->equations->len; i++) {
        const Equation *equation = &g_array_index(problem->equations, Equation, i);
        double shares[WORK_MAX_PARTS];
        if (problem_row(problem, i)->weight)
            total += problem_row(problem, i)->weight *
                     pow(equation->log_seconds - log(sum_seconds(equation->sum, shares)), 2);
    }
    for (guint i = 0; i < problem->columns->len; i++)
        total += column_at(problem, i)->weight *
                 pow(unknown_at(problem, i)->value - unknown_at(problem, i)->mean, 2);
    return total;
}

static void advance(const Descent *descent)
{
    Problem *problem = descent->problem;
    const Scales *scales = &problem->form->scales;
    double length = descent->is_marginal && descent->is_robust ? scales->step_share : 1;
    for (guint i = 0; i < problem->columns->len; i++)
        if (!unknown_at(problem, i)->is_linear)
            length = fmin(length, scales->longest_step / fabs(column_at(problem, i)->solution));
    /* Linear unknowns leave no one cost that the steps lower. */
    double before = descent->is_marginal ? NAN : cost(problem);
    move(problem, length);
    for (int i = 0; known(before) && i < HALVINGS && !(cost(problem) <= before); i++)
        move(problem, -(length /= 2));
}

static void weigh_tails(Problem *problem)
{
    double freedom = problem->form->scales.effect_freedom;
    for (guint i = 0; i < problem->columns->len; i++) {
        Unknown *unknown = unknown_at(problem, i);
        double variance = pow(problem_prior_sd(problem, unknown), 2) * unknown->weight;
        double square = pow(unknown->value - unknown->mean, 2) + column_at(problem, i)->variance;
        if (unknown->is_heavy)
            unknown->weight = (freedom + 1) / (freedom + square / variance);
    }
}

/* A component's variance is its effects' squares over how many of them the points determine.
 * Returns whether all have come to rest. */
static bool estimate_components(const Descent *descent)
{
    Problem *problem = descent->problem;
    size_t count = problem->form->n_components;
    g_autofree double *squares = g_new0(double, count + 1);
    g_autofree double *freedoms = g_new0(double, count + 1);
    double determined = 0;
    for (guint i = 0; i < problem->columns->len; i++) {
        const Unknown *unknown = unknown_at(problem, i);
        const SolverColumn *column = column_at(problem, i);
        double share = unknown->has_base_rows ? 0 : 1 - column->variance * column->weight;
        determined += share;
        if (unknown->component == NO_COMPONENT)
            continue;
        freedoms[unknown->component] += share;
        squares[unknown->component] += unknown->weight * pow(unknown->value + column->solution, 2);
    }
    double points = 0;
    double misfit = 0;
    for (guint i = 0; descent->noise != NO_COMPONENT && i < problem->equations->len; i++) {
        const SolverRow *row = problem_row(problem, i);
        double residual = row->target;
        for (int j = 0; j < row->count; j++)
            residual -= row->slopes[j] * column_at(problem, (size_t)row->columns[j])->solution;
        points += row->weight > 0;
        misfit += row->weight > 0 ? row->weight * residual * residual : 0;
    }
    if (descent->noise != NO_COMPONENT) {
        freedoms[descent->noise] += fmax(points - determined, 0);
        squares[descent->noise] += misfit * pow(problem->components[descent->noise].sd, 2);
    }
    bool are_settled = true;
    for (size_t i = 0; i < count; i++) {
        const FittedComponent *prior = &problem->priors[i];
        FittedComponent *fitted = &problem->components[i];
        fitted->freedom = prior->freedom + fmax(freedoms[i], 0);
        double sd = sqrt((prior->freedom * prior->sd * prior->sd + squares[i]) / fitted->freedom);
        are_settled &= fabs(sd / fitted->sd - 1) <= problem->form->scales.component_tolerance;
        fitted->sd = sd;
    }
    return are_settled;
}

/* Steps until the fitted times move by less than the tolerance. Returns the steps, or the most
 * if the equations had no solution. */
static int descend(Descent *descent, bool estimates, double tolerance)
{
    Problem *problem = descent->problem;
    int most = (int)problem->form->scales.most_steps;
    int steps = 0;
    bool is_settled = false;
    for (linearise(descent); steps < most && (!is_settled || descent->change > tolerance);
         steps++) {
        if (!solver_solve(problem->solver)) {
            descent->change = INFINITY;
            return most;
        }
        if (estimates)
            solver_find_variances(problem->solver);
        is_settled = !estimates || estimate_components(descent);
        advance(descent);
        if (descent->is_robust || !descent->is_marginal)
            weigh_tails(problem);
        linearise(descent);
    }
    return steps;
}

static Convergence solve(Problem *problem, bool estimates)
{
    const Scales *scales = &problem->form->scales;
    g_autofree double *fitted = g_new0(double, problem->equations->len + 1);
    Descent descent = {problem, .has_misfit = !estimates,
                       .noise = form_component(problem->form, NOISE_COMPONENT), .fitted = fitted};
    for (guint i = 0; i < problem->unknowns->len; i++) {
        start_at_prior(unknown_at(problem, i));
        descent.is_marginal |= unknown_at(problem, i)->is_linear;
    }
    if (!problem->solver)
        open_solver(problem);
    int steps =
        descend(&descent, false, descent.is_marginal ? scales->first_noise : scales->tolerance);
    descent.is_robust = true;
    steps += descend(&descent, estimates, scales->tolerance);
    return (Convergence){1, !(descent.change <= scales->tolerance), steps, descent.change};
}

Convergence problem_solve(Problem *problem)
{
    return solve(problem, false);
}

Convergence problem_estimate(Problem *problem)
{
    Convergence convergence = solve(problem, true);
    if (!problem->has_misfit || !isfinite(convergence.worst_change))
        return convergence;
    convergence_add(&convergence, solve(problem, false));
    if (isfinite(convergence.worst_change))
        solver_find_variances(problem->solver);
    return convergence;
}
