#include "fitter/fit/structural_fit.h"

#include "fitter/evidence/selection.h"
#include "fitter/fit/coverage.h"
#include "fitter/fit/plot_points.h"
#include "fitter/formula/effects.h"

enum { NAME_DIGITS = 12 };

typedef struct {
    Constants *constants;
    Coefficients base;
    const FitPlan *plan;
    const char *test;
    Convergence *convergence;
} Fit;

/* after may be NULL. */
static const char *keep_digest(const Fit *fit, const char *after, PointRun points)
{
    g_autofree char *own = points_digest(points.items, points.count);
    g_autofree char *both = g_strconcat(own, after, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    return g_string_chunk_insert_len(fit->constants->strings, digest, NAME_DIGITS);
}

static void put(const Fit *fit, Group group, const Form *form)
{
    group.form = form->number;
    forms_add(fit->constants->forms, form, fit->constants->strings);
    groups_put(fit->constants->groups, &group, fit->constants->strings);
}

static void put_fitted(const Fit *fit, Group group, const Form *form, const Problem *problem,
                       int device)
{
    g_autoptr(GArray) effects = problem_effects(problem, device);
    group.effects = (NamedEffect *)effects->data;
    group.n_effects = effects->len;
    group.carried_over = FLAG_UNKNOWN;
    put(fit, group, form);
}

/* A prediction is most like the newest build's points. An unknown build is today's. */
static const Point *newest_point(PointRun points)
{
    const Point *newest = points.items[0];
    for (size_t i = 0; i < points.count; i++)
        if (known_or(points.items[i]->scenario.build, INFINITY) >
            known_or(newest->scenario.build, INFINITY))
            newest = points.items[i];
    return newest;
}

/* The base's group of the points' device, unless its backend is replaced. */
static const Group *find_before(const Fit *fit, PointRun points)
{
    const Scenario *platform = &points.items[0]->scenario;
    return g_strv_contains(fit->plan->replaced, platform->backend)
               ? NULL
               : coefficients_device(&fit->base, fit->test, platform->backend, platform->device.id,
                                     platform->hobbled == FLAG_YES);
}

/* Whether a machine is taken to run still the build that it was measured with. An old log tells of
 * the past, and not of today's speed. So do a few rows that are not quite new, unless the user
 * insists on them. */
static bool is_still_run(PointRun points, const Form *form, double build)
{
    const double recent_build = 6000, new_build = 9000, few_models = 2;
    Group all = group_new(NULL, NULL);
    coverage_add(&all, points, form);
    bool is_meant = all.models > few_models;
    for (size_t i = 0; i < points.count; i++)
        is_meant |= points.items[i]->rows[0]->insist == FLAG_YES;
    return build >= (is_meant ? recent_build : new_build);
}

/* With what the base knows of the device, as the priors. */
static Group describe_device(const Fit *fit, PointRun points, const Form *form, bool is_own)
{
    const Point *newest = newest_point(points);
    const Group *before = find_before(fit, points);
    Group fresh = selection_group(newest, before ? &fit->base : &(Coefficients){0});
    Group group = before ? *before : fresh;
    group.threads = fresh.threads;
    group.build_name = newest->scenario.hobbled == FLAG_YES ? newest->build_name : NULL;
    coverage_add(&group, points, form);
    if (!is_own)
        return group;
    group.own = FLAG_YES;
    group.of_others = FLAG_UNKNOWN;
    group.inputs = keep_digest(fit, before ? before->inputs : NULL, points);
    if (is_still_run(points, form, newest->scenario.build) && !group.build)
        group.current_build = fmax(group.current_build, newest->scenario.build);
    return group;
}

static GArray *describe_devices(const Fit *fit, PointRun points, const Form *form, bool are_own)
{
    GArray *devices = g_array_new(FALSE, FALSE, sizeof(Group));
    for (PointRun device; point_run_device(&points, &device);) {
        Group group = describe_device(fit, device, form, are_own);
        g_array_append_val(devices, group);
    }
    return devices;
}

/* With fewer, leaving one out says little, and the rows are more likely all the user's. */
static bool has_contributors(PointRun points, const Form *form)
{
    enum { ENOUGH_CONTRIBUTORS = 5 };
    return form_has_machines(form) && coverage_contributors(points) >= ENOUGH_CONTRIBUTORS;
}

static Problem *open_problem(const Fit *fit, PointRun points, const Form *form, const Group *pool,
                             const Group *devices, bool is_joint)
{
    return problem_new(&(ProblemSetup){points.items, points.count, form, &fit->plan->rules->memory,
                                       pool, devices, is_joint,
                                       is_joint && !pool && has_contributors(points, form)});
}

/* With no trials, the span is the one that the base has for this backend. */
static void take_validation(const Fit *fit, const GArray *trials, LeftOutKind kind, Group *group,
                            const char *backend)
{
    const Group *old = coefficients_backend(&fit->base, fit->test, backend);
    Score *score = &group->held_out[kind];
    score->span =
        known_or(validation_span(trials, group->backend), old ? old->held_out[kind].span : NAN);
    validation_score(trials, group->backend, score);
}

/* Of the base's devices, only those that were fitted by themselves outlast their backend. */
static void drop_backend(const Fit *fit, const char *backend)
{
    GArray *groups = fit->constants->groups;
    for (guint i = groups->len; i-- > 0;) {
        const Group *group = &g_array_index(groups, Group, i);
        if (text_is(group->test, fit->test) && text_is(group->backend, backend) && !group->inputs)
            g_array_remove_index(groups, i);
    }
}

typedef struct {
    const Fit *fit;
    PointRun points;
    const Group *devices;
    Convergence convergence;
} ModelTrials;

/* On a problem of its own, as solving changes one. */
static void *try_left_out_models(void *data)
{
    ModelTrials *job = data;
    const Fit *fit = job->fit;
    g_autoptr(Problem) problem =
        open_problem(fit, job->points, fit->plan->form, NULL, job->devices, true);
    return validation_run(problem, job->points, LEFT_OUT_MODELS, &job->convergence);
}

static void fit_new_pool(const Fit *fit, PointRun points)
{
    const Form *form = fit->plan->form;
    g_autoptr(GArray) devices = describe_devices(fit, points, form, false);
    /* The two validations take nearly all of a large fit's time, so they run side by side. */
    ModelTrials job = {fit, points, (Group *)devices->data, {0}};
    GThread *thread = g_thread_new("validation", try_left_out_models, &job);
    g_autoptr(Problem) problem =
        open_problem(fit, points, form, NULL, (Group *)devices->data, true);
    Group pool = group_new(fit->test, NULL);
    pool.pool = keep_digest(fit, NULL, points);
    coverage_add(&pool, points, form);
    GArray *trials[LEFT_OUT_KINDS];
    trials[LEFT_OUT_DEVICES] = validation_run(problem, points, LEFT_OUT_DEVICES, fit->convergence);
    problem_solve(problem, NULL, fit->convergence);
    trials[LEFT_OUT_MODELS] = g_thread_join(thread);
    convergence_add(fit->convergence, job.convergence);
    for (LeftOutKind kind = 0; kind < LEFT_OUT_KINDS; kind++)
        take_validation(fit, trials[kind], kind, &pool, points.items[0]->scenario.backend);
    plot_points_add_trials(fit->constants, trials[LEFT_OUT_DEVICES], false);
    for (PointRun rest = points, own; point_run_backend(&rest, &own);) {
        Group backend = group_new(fit->test, own.items[0]->scenario.backend);
        backend.pool = pool.pool;
        coverage_add(&backend, own, form);
        for (LeftOutKind kind = 0; kind < LEFT_OUT_KINDS; kind++)
            take_validation(fit, trials[kind], kind, &backend, backend.backend);
        drop_backend(fit, backend.backend);
        put(fit, backend, form);
    }
    for (LeftOutKind kind = 0; kind < LEFT_OUT_KINDS; kind++)
        g_array_unref(trials[kind]);

    put_fitted(fit, pool, form, problem, PROBLEM_POOL);
    PointRun own;
    for (guint i = 0; point_run_device(&points, &own); i++) {
        Group device = g_array_index(devices, Group, i);
        device.of_others = problem_is_by_contributor(problem) ? FLAG_YES : FLAG_UNKNOWN;
        for (size_t j = 0; j < own.count; j++)
            device.of_others = point_publisher(own.items[j]) ? device.of_others : FLAG_UNKNOWN;
        device.pool = pool.pool;
        put_fitted(fit, device, form, problem, (int)i);
    }
}

/* The pool stands in for its points with each effect's value and standard deviation. Its errors
 * and spans stay, as its points cannot be left out again. */
static void join_pool(const Fit *fit, const Group *before, PointRun points)
{
    const Form *form = coefficients_form(&fit->base, before);
    g_autoptr(GArray) devices = describe_devices(fit, points, form, true);
    g_autoptr(Problem) problem =
        open_problem(fit, points, form, before, (Group *)devices->data, true);
    problem_solve(problem, NULL, fit->convergence);
    Group pool = *before;
    pool.pool = keep_digest(fit, before->pool, points);
    coverage_add(&pool, points, form);
    put_fitted(fit, pool, form, problem, PROBLEM_POOL);

    GArray *groups = fit->constants->groups;
    for (guint i = 0; i < groups->len; i++) {
        Group *group = &g_array_index(groups, Group, i);
        if (group->backend && !group->inputs && text_is(group->pool, before->pool))
            group->pool = pool.pool;
    }
    for (PointRun own; point_run_backend(&points, &own);) {
        const char *name = own.items[0]->scenario.backend;
        const Group *old = coefficients_backend(&fit->base, fit->test, name);
        Group backend = old ? *old : group_new(fit->test, name);
        backend.pool = pool.pool;
        backend.carried_over = FLAG_UNKNOWN;
        coverage_add(&backend, own, form);
        put(fit, backend, form);
    }
}

static void fit_own_device(const Fit *fit, PointRun points)
{
    Coefficients now = constants_coefficients(fit->constants);
    const Group *before = find_before(fit, points);
    const Group *carried = before ? coefficients_group(&now, before) : NULL;
    const Group *pool =
        carried ? coefficients_pool(&now, fit->test, carried->pool)
                : coefficients_pool_for(&now, fit->test, points.items[0]->scenario.backend);
    /* A copy, as the array of forms may grow. */
    Form form =
        carried || pool ? *coefficients_form(&now, carried ? carried : pool) : *fit->plan->form;
    Group device = describe_device(fit, points, &form, true);
    device.pool = pool ? pool->pool : NULL;
    g_autoptr(Problem) problem = open_problem(fit, points, &form, pool, &device, false);

    /* Models that the base has seen on this very machine cannot be left out again. */
    Score *score = &device.held_out[LEFT_OUT_MODELS];
    if (!known(score->span)) {
        g_autoptr(GArray) trials =
            validation_run(problem, points, LEFT_OUT_MODELS, fit->convergence);
        score->span = validation_span(trials, NULL);
        validation_score(trials, NULL, score);
        plot_points_add_trials(fit->constants, trials, true);
    }
    problem_solve(problem, NULL, fit->convergence);
    put_fitted(fit, device, &form, problem, 0);
}

static void add_run(GPtrArray *list, PointRun points)
{
    for (size_t i = 0; i < points.count; i++)
        g_ptr_array_add(list, (Point *)points.items[i]);
}

/* Whether the device says something of its backend. One that the base has fitted by itself stays
 * on the pool that it was fitted with. */
static bool tells_of_backend(const Fit *fit, PointRun device)
{
    const Group *before = find_before(fit, device);
    return device.items[0]->scenario.hobbled != FLAG_YES && !(before && before->inputs);
}

static bool has_enough_devices(const Fit *fit, PointRun backend)
{
    size_t devices = 0;
    for (PointRun device; point_run_device(&backend, &device);)
        devices += tells_of_backend(fit, device);
    return devices >= fit->plan->min_devices;
}

static void fit_test(const Fit *fit, PointRun points)
{
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    /* For each of the base's groups that is a pool, the points that join it. */
    g_autoptr(GPtrArray) joining =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < fit->base.n_groups; i++)
        g_ptr_array_add(joining, g_ptr_array_new());
    for (PointRun backend; point_run_backend(&points, &backend);) {
        const char *name = backend.items[0]->scenario.backend;
        const Group *pool = g_strv_contains(fit->plan->replaced, name)
                                ? NULL
                                : coefficients_pool_for(&fit->base, fit->test, name);
        bool is_covered = has_enough_devices(fit, backend);
        for (PointRun device; point_run_device(&backend, &device);) {
            bool is_pooled = is_covered && tells_of_backend(fit, device);
            add_run(is_pooled && !pool ? fresh : own, device);
            if (is_pooled && pool)
                add_run(joining->pdata[pool - fit->base.groups], device);
        }
    }
    if (fresh->len)
        fit_new_pool(fit, point_run(fresh));
    for (guint i = 0; i < joining->len; i++)
        if (point_run(joining->pdata[i]).count)
            join_pool(fit, &fit->base.groups[i], point_run(joining->pdata[i]));
    for (PointRun rest = point_run(own), device; point_run_device(&rest, &device);)
        fit_own_device(fit, device);
}

Convergence structural_fit(Constants *constants, GArray *points, const FitPlan *plan)
{
    Convergence convergence = {0};
    Fit fit = {constants, constants_coefficients(plan->base), plan, NULL, &convergence};
    for (size_t i = 0; i < fit.base.n_groups; i++) {
        Group carried = fit.base.groups[i];
        carried.carried_over = FLAG_YES;
        constants_put_group(constants, &carried, &fit.base);
    }
    for (int generates = 1; generates >= 0; generates--) {
        g_autoptr(GPtrArray) chosen = coverage_choose(points, generates);
        fit.test = generates ? "tg" : "pp";
        fit_test(&fit, point_run(chosen));
    }
    plot_points_finish(constants, plan);
    /* A fit that adds nothing to a file of tokcal 0.1.0 is that file. */
    constants->implies_form = plan->base && plan->base->implies_form && !convergence.solutions;
    return convergence;
}
