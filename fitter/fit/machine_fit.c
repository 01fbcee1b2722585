#include "fitter/fit/machine_fit.h"

#include "fitter/formula/retired.h"
#include "fitter/formula/speed.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>

typedef struct {
    Problem *problem;
    const Group *pool, *kind, *before; /* each may be NULL */
    GHashTable *by_name, *shape_blocks;
    GPtrArray *kept; /* of Unknown: those that the machine's group holds */
    int shape_block;
} Fit;

static Effect *find_unknown(void *data, const char *name, Level level, const Prior *prior)
{
    Fit *fit = data;
    const Form *form = fit->problem->form;
    /* A retired form cannot tell a machine's copy of a pool's effect from its device's. */
    bool is_kept = level != LEVEL_POOL || !form_is_retired(form);
    Unknown *unknown = is_kept ? g_hash_table_lookup(fit->by_name, name) : NULL;
    if (unknown)
        return &unknown->effect;
    const Effect *earlier = is_kept ? group_effect(fit->before, name) : NULL;
    const Effect *given = earlier ? earlier : effects_find(form, name, level, fit->pool, fit->kind);
    double sd = earlier ? earlier->sd
                : given ? given->free_sd
                        : prior_sd(form, prior, fit->problem->test, fit->pool);
    bool is_held = !is_kept || (level == LEVEL_POOL && sd < form->scales.least_free_sd);
    unknown = problem_add_unknown(
        fit->problem, (Unknown){.name = name,
                                .block = level == LEVEL_SHAPE ? fit->shape_block : SOLVER_ROOT,
                                .mean = given ? given->value : 0,
                                .sd = is_held ? 0 : sd,
                                .component = NO_COMPONENT,
                                .is_heavy = level > LEVEL_DEVICE || form_is_retired(form)});
    if (is_kept) {
        g_hash_table_insert(fit->by_name, (char *)unknown->name, unknown);
        g_ptr_array_add(fit->kept, unknown);
    }
    return &unknown->effect;
}

static void add_points(Fit *fit, PointRun points, const Coefficients *known, const Group *machine)
{
    for (PointRun file; point_run_take(&points, SAME_FILE, &file);) {
        for (size_t i = 0; i < file.count; i++) {
            Work work;
            Point point = *file.items[i];
            point.tps = speed_as_first_cards(known, &point.scenario, point.tps);
            work_init_measured(&work, fit->problem->form, &known->memory, &point.scenario, machine);
            fit->shape_block =
                problem_shape_block(fit->problem, fit->shape_blocks, SOLVER_ROOT, &work);
            problem_add_point(fit->problem, &point, sum_new(&work, find_unknown, fit), file.count,
                              0);
        }
    }
}

/* A prediction is most like the newest build's points. An unknown build is today's. */
static const Point *newest_point(PointRun points)
{
    const Point *newest = *points.items;
    for (size_t i = 0; i < points.count; i++)
        if (known_or(points.items[i]->scenario.build, INFINITY) >
            known_or(newest->scenario.build, INFINITY))
            newest = points.items[i];
    return newest;
}

/* A device's effects hold for the specs that they were fitted with, but the bandwidth and the
 * memory are the machine's own. */
static Group describe(const Fit *fit, PointRun points)
{
    const Point *newest = newest_point(points);
    const Scenario *scenario = &newest->scenario;
    Group group =
        fit->before ? *fit->before : group_new(scenario->workload.test, scenario->backend);
    if (!fit->before) {
        group.device = fit->kind ? fit->kind->device : scenario->device;
        group.device.bandwidth_gbs =
            known_or(scenario->device.bandwidth_gbs, group.device.bandwidth_gbs);
        group.device.memory_gb = known_or(scenario->device.memory_gb, group.device.memory_gb);
    }
    if (scenario->cards)
        group.device.id = group.device.name = scenario->device.id;
    group.machine = scenario->machine;
    group.own = FLAG_YES;
    group.carried_over = FLAG_UNKNOWN;
    group.hobbled = scenario->hobbled == FLAG_YES ? FLAG_YES : FLAG_UNKNOWN;
    group.build_name = group.hobbled == FLAG_YES ? newest->build_name : NULL;
    group.pool = fit->pool ? fit->pool->pool : NULL;
    group.inputs = coverage_digest(points, group.inputs, fit->problem->strings);
    group.threads = scenario_is_on_cpu(scenario) ? fmax(newest->all_threads, group.threads) : NAN;
    group.current_build = scenario->build;
    group.repeat_sd = effect_rounded(0, newest->repeat_sd, 0).sd;
    group.n_settled = 0;
    coverage_add(&group, points, fit->problem->form);
    return group;
}

/* With slopes Z, prior variances D and noise N, the effects' covariance is D - S'S, where S is Z D
 * times the inverse Cholesky factor of Z D Z' + N. Returns S for evenly chosen points: leaving some
 * out only widens a span. sds has each column's prior sd. */
static gsl_matrix *find_settled(const Problem *problem, const double *sds)
{
    size_t points = problem->equations->len;
    size_t count = MIN(points, SETTLED_MAX);
    gsl_matrix *settled = gsl_matrix_calloc(count, problem->columns->len + 1);
    gsl_matrix *scatter = gsl_matrix_calloc(count, count);
    for (size_t i = 0; i < count; i++) {
        const SolverRow *row = problem_row(problem, i * points / count);
        for (int j = 0; row->weight && j < row->count; j++)
            gsl_matrix_set(settled, i, (size_t)row->columns[j],
                           row->slopes[j] * sds[row->columns[j]]);
        gsl_matrix_set(scatter, i, i, row->weight ? 1 / row->weight : 1);
    }
    gsl_blas_dsyrk(CblasLower, CblasNoTrans, 1, settled, 1, scatter);
    if (gsl_linalg_cholesky_decomp1(scatter) == GSL_SUCCESS)
        gsl_blas_dtrsm(CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, 1, scatter, settled);
    else
        gsl_matrix_set_zero(settled);
    gsl_vector_const_view scales = gsl_vector_const_view_array(sds, settled->size2);
    gsl_matrix_scale_columns(settled, &scales.vector);
    gsl_matrix_free(scatter);
    return settled;
}

static Group *put(Constants *constants, const Fit *fit, Group group)
{
    const Problem *problem = fit->problem;
    guint columns = problem->columns->len;
    g_autofree double *sds = g_new0(double, columns + 1);
    for (guint i = 0; i < columns; i++)
        sds[i] = effect_rounded(0, problem_prior_sd(problem, problem->unknowns->pdata[i]), 0).sd;
    gsl_matrix *settled = find_settled(problem, sds);
    size_t rank = group.n_settled = settled->size1;
    /* One more row of zeros serves the effects that these points do not touch. */
    g_autofree float *rows = g_new0(float, (columns + 1) * rank);
    g_autoptr(GArray) effects = g_array_new(FALSE, FALSE, sizeof(NamedEffect));
    for (guint i = 0; i < fit->kept->len; i++) {
        const Unknown *unknown = fit->kept->pdata[i];
        size_t column = unknown->column < 0 ? columns : (size_t)unknown->column;
        double variance = sds[column] * sds[column];
        for (size_t j = 0; j < rank; j++)
            variance -= pow(rows[column * rank + j] = (float)gsl_matrix_get(settled, j, column), 2);
        NamedEffect effect = {unknown->name,
                              effect_rounded(unknown->value, sqrt(fmax(variance, 0)), sds[column])};
        effect.effect.settled = rows + column * rank;
        g_array_append_val(effects, effect);
    }
    for (size_t i = 0; fit->before && i < fit->before->n_effects; i++) {
        NamedEffect effect = fit->before->effects[i];
        effect.effect.free_sd = effect.effect.sd;
        effect.effect.settled = rows + columns * rank;
        if (!g_hash_table_contains(fit->by_name, effect.name))
            g_array_append_val(effects, effect);
    }
    gsl_matrix_free(settled);
    group.effects = (NamedEffect *)effects->data;
    group.n_effects = effects->len;
    return constants_put_group(constants, &group, problem->form);
}

Group *machine_fit(Constants *constants, PointRun points, const Coefficients *known,
                   const Form *form, Convergence *convergence)
{
    const Scenario *scenario = &points.items[0]->scenario;
    const char *test = scenario->workload.test;
    Group like = {test, scenario->backend, .device.id = scenario->device.id,
                  .machine = scenario->machine, .hobbled = scenario->hobbled};
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) shape_blocks = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    Fit fit = {.before = coefficients_group(known, &like),
               .kind =
                   coefficients_device(known, test, like.backend, scenario_card(scenario, 0)->id,
                                       scenario->hobbled == FLAG_YES),
               .by_name = by_name,
               .shape_blocks = shape_blocks,
               .kept = kept};
    const Group *nearest = fit.before ? fit.before : fit.kind;
    if (fit.before && fit.kind && text_compare(fit.kind->pool, fit.before->pool))
        fit.kind = NULL;
    fit.pool = nearest ? coefficients_pool(known, test, nearest->pool)
                       : coefficients_pool_for(known, test, like.backend);
    if (nearest || fit.pool)
        form = coefficients_form(known, nearest ? nearest : fit.pool);
    g_autoptr(Problem) problem = fit.problem =
        problem_new(form, point_test(*points.items), fit.pool);
    Group group = describe(&fit, points);
    add_points(&fit, points, known, &group);
    convergence_add(convergence, problem_solve(problem));
    return put(constants, &fit, group);
}
