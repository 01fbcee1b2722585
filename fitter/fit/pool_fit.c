#include "fitter/fit/pool_fit.h"

#include "fitter/constants/packing.h"

#define BACKEND_KEY " backend="

enum { LONGEST_BACKEND = 64 };

/* The effects of the pool or of one kind. */
typedef struct {
    Group group; /* without this fit's points and effects */
    PointRun points;
    int block;           /* the pool's effects of one backend have another, between these two */
    GHashTable *by_name; /* of Unknown */
} Family;

struct PoolFit {
    PointRun points;
    const FitPlan *plan;
    Coefficients base;
    const Group *before;
    Problem *problem;
    Family pool;
    GArray *kinds;
    GHashTable *backend_blocks;
};

/* Where the effects of the point that is being added go. */
typedef struct {
    PoolFit *fit;
    Family *kind;
    int machine_block, shape_block;
    GHashTable *own; /* the machine's, from name to Unknown */
} Finder;

/* A rate of unlike cards is no one kind's, and only its machine's own fit takes it. */
static bool counts(const PoolFit *fit, const bool *left_out, size_t point)
{
    return !fit->points.items[point]->scenario.cards && !(left_out && left_out[point]);
}

static void leave_out(PoolFit *fit, const bool *left_out)
{
    for (size_t i = 0; i < fit->points.count; i++)
        g_array_index(fit->problem->equations, Equation, i).is_left_out = !counts(fit, left_out, i);
}

/* Backends never meet in a row, and most of a pool's effects are one backend's. */
static int backend_block(PoolFit *fit, const char *backend)
{
    char *name = g_ascii_strdown(backend, (gssize)MIN(strcspn(backend, " "), LONGEST_BACKEND));
    int block = GPOINTER_TO_INT(g_hash_table_lookup(fit->backend_blocks, name));
    block = block ? block : problem_add_block(fit->problem, SOLVER_ROOT);
    g_hash_table_insert(fit->backend_blocks, name, GINT_TO_POINTER(block));
    return block;
}

static Unknown *add_unknown(PoolFit *fit, GHashTable *by_name, Unknown unknown)
{
    const char *backend = strstr(unknown.name, BACKEND_KEY);
    if (unknown.block == SOLVER_ROOT && backend)
        unknown.block = backend_block(fit, backend + strlen(BACKEND_KEY));
    Unknown *added = problem_add_unknown(fit->problem, unknown);
    g_hash_table_insert(by_name, (char *)added->name, added);
    return added;
}

static Effect *find_unknown(void *data, const char *name, Level level, const Prior *prior)
{
    Finder *finder = data;
    PoolFit *fit = finder->fit;
    Test test = fit->problem->test;
    Family *family = level == LEVEL_POOL ? &fit->pool : level == LEVEL_DEVICE ? finder->kind : NULL;
    GHashTable *by_name = family ? family->by_name : finder->own;
    Unknown *unknown = g_hash_table_lookup(by_name, name);
    if (unknown)
        return &unknown->effect;
    /* A base's shared effects have their priors in its covariance, so their components stay. */
    bool is_estimated = !fit->before || level > LEVEL_DEVICE;
    bool is_held = level == LEVEL_POOL && g_hash_table_size(by_name) >= POOL_MAX_EFFECTS;
    Unknown fresh = {.name = name,
                     .block = family                 ? family->block
                              : level == LEVEL_SHAPE ? finder->shape_block
                                                     : finder->machine_block,
                     .sd = is_held ? 0 : prior_sd(fit->problem->form, prior, test, fit->before),
                     .component = is_estimated ? prior->component[test] : NO_COMPONENT,
                     .is_heavy = level > LEVEL_DEVICE,
                     .is_linear = level > LEVEL_DEVICE};
    return &add_unknown(fit, is_held ? finder->own : by_name, fresh)->effect;
}

static void add_machine(Finder *finder, PointRun points)
{
    PoolFit *fit = finder->fit;
    Problem *problem = fit->problem;
    g_autoptr(GHashTable) own = g_hash_table_new(g_str_hash, g_str_equal);
    finder->own = own;
    g_autoptr(GHashTable) blocks = g_hash_table_new(g_str_hash, g_str_equal);
    finder->machine_block = problem_add_block(problem, finder->kind->block);
    Group device = finder->kind->group;
    device.threads = points.items[0]->all_threads;
    /* What the terms get wrong on a machine does not average out over its points, so hundreds of
     * them must not bend the effects of all others. */
    double misfit = problem->test == TEST_GENERATION ? problem->form->scales.misfit_sd : 0;
    double misfit_variance = misfit * misfit * (double)points.count;
    for (PointRun file; point_run_take(&points, SAME_FILE, &file);) {
        for (size_t i = 0; i < file.count; i++) {
            Work work;
            work_init_measured(&work, problem->form, &fit->plan->rules->memory,
                               &file.items[i]->scenario, &device);
            finder->shape_block =
                problem_shape_block(problem, blocks, finder->machine_block, &work);
            problem_add_point(problem, file.items[i], sum_new(&work, find_unknown, finder),
                              file.count, misfit_variance);
        }
    }
}

/* Appends the group's effects to unknowns, which then has the columns of its packed rows. */
static bool add_base_rows(PoolFit *fit, const Family *family, GPtrArray *unknowns)
{
    const Group *group = &family->group;
    for (size_t i = 0; i < group->n_effects; i++) {
        const NamedEffect *known_effect = &group->effects[i];
        g_ptr_array_add(unknowns, add_unknown(fit, family->by_name,
                                              (Unknown){.name = known_effect->name,
                                                        .block = family->block,
                                                        .mean = known_effect->effect.value,
                                                        .sd = 1,
                                                        .component = NO_COMPONENT,
                                                        .has_base_rows = true}));
    }
    size_t size = group->n_effects * unknowns->len;
    g_autoptr(GArray) rows =
        group->precision ? packing_values(group->precision, PRECISION_STEP, size) : NULL;
    bool is_whole = rows ? rows->len == size : !size;
    for (size_t i = 0; is_whole && i < size; i += unknowns->len)
        is_whole = problem_add_base_row(fit->problem, (Unknown *const *)unknowns->pdata,
                                        &g_array_index(rows, float, i), unknowns->len);
    return is_whole;
}

static Family *add_kind(PoolFit *fit, const Group *group)
{
    Family kind = {*group,
                   {0},
                   problem_add_block(fit->problem, backend_block(fit, group->backend)),
                   g_hash_table_new(g_str_hash, g_str_equal)};
    g_array_append_val(fit->kinds, kind);
    return &g_array_index(fit->kinds, Family, fit->kinds->len - 1);
}

/* places gets each kind's index, from 1, by its group. */
static bool add_base(PoolFit *fit, GHashTable *places)
{
    g_autoptr(GPtrArray) unknowns = g_ptr_array_new();
    const Group *pool = fit->before;
    if (!pool->precision || pool->n_effects > POOL_MAX_EFFECTS ||
        !add_base_rows(fit, &fit->pool, unknowns))
        return false;
    for (const Group *group = fit->base.groups; group < fit->base.groups + fit->base.n_groups;
         group++) {
        if (!group->device.id || group->machine || !text_is(group->pool, pool->pool) ||
            !text_is(group->test, pool->test) || !fit_plan_base(fit->plan, group->backend))
            continue;
        g_ptr_array_set_size(unknowns, (int)pool->n_effects);
        if (!add_base_rows(fit, add_kind(fit, group), unknowns))
            return false;
        g_hash_table_insert(places, (Group *)group, GUINT_TO_POINTER(fit->kinds->len));
    }
    return true;
}

static Family *find_kind(PoolFit *fit, GHashTable *places, const Scenario *scenario)
{
    const Group *before = coefficients_device(&fit->base, scenario->workload.test,
                                              scenario->backend, scenario->device.id, false);
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, before));
    if (place)
        return &g_array_index(fit->kinds, Family, place - 1);
    Group group = group_new(scenario->workload.test, scenario->backend);
    group.device = scenario->device;
    group.of_others = FLAG_YES;
    return add_kind(fit, &group);
}

static void add_points(PoolFit *fit, GHashTable *places)
{
    Finder finder = {.fit = fit};
    for (PointRun rest = fit->points, device; point_run_take(&rest, SAME_DEVICE, &device);) {
        finder.kind = find_kind(fit, places, &device.items[0]->scenario);
        finder.kind->points = device;
        for (PointRun machine; point_run_take(&device, SAME_MACHINE, &machine);)
            add_machine(&finder, machine);
    }
}

static void clear_family(void *family)
{
    g_hash_table_unref(((Family *)family)->by_name);
}

PoolFit *pool_fit_new(PointRun points, const FitPlan *plan, const Group *before)
{
    g_autoptr(PoolFit) fit = g_new(PoolFit, 1);
    *fit = (PoolFit){points, plan, constants_coefficients(before ? plan->base : NULL),
                     .before = before};
    const Form *form = before ? coefficients_form(&fit->base, before) : plan->form;
    fit->problem = problem_new(form, point_test(*points.items), before);
    fit->pool =
        (Family){before ? *before : group_new(points.items[0]->scenario.workload.test, NULL),
                 points, SOLVER_ROOT, g_hash_table_new(g_str_hash, g_str_equal)};
    fit->pool.group.pool =
        coverage_digest(points, before ? before->pool : NULL, fit->problem->strings);
    fit->kinds = g_array_new(FALSE, FALSE, sizeof(Family));
    g_array_set_clear_func(fit->kinds, clear_family);
    fit->backend_blocks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    if (before && !add_base(fit, places))
        return NULL;
    add_points(fit, places);
    leave_out(fit, NULL);
    return g_steal_pointer(&fit);
}

void pool_fit_free(PoolFit *fit)
{
    clear_family(&fit->pool);
    g_array_unref(fit->kinds);
    g_hash_table_unref(fit->backend_blocks);
    problem_free(fit->problem);
    g_free(fit);
}

/* Where the points that count go. */
typedef struct {
    Constants *constants;
    const bool *left_out; /* NULL in the fit to all */
    /* For each column: its place in a packed row, and its diagonal entry of the precision. */
    guint *places;
    double *precisions;
} Output;

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(const Unknown *const *)a)->name, (*(const Unknown *const *)b)->name);
}

/* Of Unknown, by name. They take the places from first on. */
static GPtrArray *place_unknowns(const Output *output, const Family *family, guint first)
{
    GPtrArray *unknowns = g_ptr_array_new();
    GHashTableIter all;
    g_hash_table_iter_init(&all, family->by_name);
    for (void *unknown; g_hash_table_iter_next(&all, NULL, &unknown);)
        g_ptr_array_add(unknowns, unknown);
    g_ptr_array_sort(unknowns, compare_names);
    for (guint i = 0; i < unknowns->len; i++)
        output->places[((const Unknown *)unknowns->pdata[i])->column] = first + i;
    return unknowns;
}

/* Adds their rows of the factor to the precisions. In the fit to all, returns those rows packed. */
static char *take_factor(Solver *solver, const Output *output, const GPtrArray *unknowns,
                         guint width)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, TRUE, sizeof(float));
    g_array_set_size(rows, output->left_out ? 0 : unknowns->len * width);
    for (guint i = 0; i < unknowns->len; i++) {
        SolverRow row = solver_factor_row(solver, ((const Unknown *)unknowns->pdata[i])->column);
        for (int j = 0; j < row.count; j++) {
            output->precisions[row.columns[j]] += row.slopes[j] * row.slopes[j];
            if (rows->len)
                g_array_index(rows, float, i *width + output->places[row.columns[j]]) =
                    (float)row.slopes[j];
        }
    }
    return rows->len ? packing_text(rows, PRECISION_STEP) : NULL;
}

/* Unless none of its points counts, and it is not the base's. */
static void put(const PoolFit *fit, const Output *output, Group group, PointRun points)
{
    const Form *form = fit->problem->form;
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (size_t i = 0; i < points.count; i++)
        if (counts(fit, output->left_out, (size_t)(points.items - fit->points.items) + i))
            g_ptr_array_add(kept, points.items[i]);
    if (points.count && !kept->len)
        return;
    if (points.count && !output->left_out)
        coverage_add(&group, point_run(kept), form);
    group.carried_over = points.count ? FLAG_UNKNOWN : FLAG_YES;
    group.pool = fit->pool.group.pool;
    constants_put_group(output->constants, &group, form);
}

static void put_family(const PoolFit *fit, const Output *output, const Family *family, Group group)
{
    const Problem *problem = fit->problem;
    guint first = family == &fit->pool ? 0 : g_hash_table_size(fit->pool.by_name);
    g_autoptr(GPtrArray) unknowns = place_unknowns(output, family, first);
    g_autofree char *precision =
        take_factor(problem->solver, output, unknowns, first + unknowns->len);
    g_autofree NamedEffect *effects = g_new(NamedEffect, unknowns->len + 1);
    for (guint i = 0; i < unknowns->len; i++) {
        const Unknown *unknown = unknowns->pdata[i];
        double variance = g_array_index(problem->columns, SolverColumn, unknown->column).variance;
        effects[i] = (NamedEffect){unknown->name,
                                   effect_rounded(unknown->value, sqrt(variance),
                                                  1 / sqrt(output->precisions[unknown->column]))};
    }
    group.precision = precision;
    group.effects = effects;
    group.n_effects = unknowns->len;
    put(fit, output, group, family->points);
}

static void put_all(const PoolFit *fit, Constants *constants, const bool *left_out)
{
    const Problem *problem = fit->problem;
    g_autofree double *precisions = g_new0(double, problem->columns->len + 1);
    g_autofree guint *places = g_new0(guint, problem->columns->len + 1);
    Output output = {constants, left_out, places, precisions};
    g_ptr_array_unref(place_unknowns(&output, &fit->pool, 0));
    for (guint i = 0; i < fit->kinds->len; i++) {
        const Family *kind = &g_array_index(fit->kinds, Family, i);
        put_family(fit, &output, kind, kind->group);
    }
    /* After the kinds, whose rows touch its columns too. */
    Group pool = fit->pool.group;
    pool.n_components = problem->form->n_components;
    g_autofree FittedComponent *components = pool.components =
        g_memdup2(problem->components, pool.n_components * sizeof *components);
    for (size_t i = 0; i < pool.n_components; i++) {
        components[i].sd = effect_rounded(0, components[i].sd, 0).sd;
        components[i].freedom = round(10 * components[i].freedom) / 10;
    }
    put_family(fit, &output, &fit->pool, pool);
    for (PointRun rest = fit->points, own; point_run_take(&rest, SAME_BACKEND, &own);) {
        const char *name = own.items[0]->scenario.backend;
        const Group *before = coefficients_backend(&fit->base, pool.test, name);
        put(fit, &output, before ? *before : group_new(pool.test, name), own);
    }
}

Convergence pool_fit_all(PoolFit *fit, Constants *constants)
{
    Convergence convergence = problem_estimate(fit->problem);
    if (!isfinite(convergence.worst_change))
        return convergence;
    put_all(fit, constants, NULL);
    /* The backends with no new points, and the base's machines. */
    for (guint i = 0; fit->before && i < constants->groups->len; i++) {
        Group *group = &g_array_index(constants->groups, Group, i);
        if (group->backend && text_is(group->pool, fit->before->pool))
            group->pool = g_string_chunk_insert_const(constants->strings, fit->pool.group.pool);
    }
    return convergence;
}

Convergence pool_fit_without(PoolFit *fit, const bool *left_out, Constants *constants)
{
    leave_out(fit, left_out);
    Convergence convergence = problem_solve(fit->problem);
    if (isfinite(convergence.worst_change))
        put_all(fit, constants, left_out);
    return convergence;
}
