#include "fitter/fit/classic_fit.h"

#include "fitter/evidence/held_rows.h"
#include "fitter/fit/row_fit.h"

#include <string.h>

typedef struct {
    const FitPlan *plan;
    Coefficients base;
    Evidence *evidence;
    GArray *rows, *notes;
} Fit;

static ClassicPoint *point_at(const GPtrArray *points, guint index)
{
    return points->pdata[index];
}

static const char *backend_of(const ClassicPoint *point)
{
    return point->point->scenario.backend;
}

static const char *class_of(const ClassicPoint *point)
{
    return point->point->scenario.shape.model_class;
}

static const char *device_of(const ClassicPoint *point)
{
    return point->point->scenario.device.id;
}

static const char *hobbling_of(const ClassicPoint *point)
{
    return point->point->scenario.hobbled == FLAG_YES ? "hobbled" : "full";
}

static const char *build_of(const ClassicPoint *point)
{
    return point->point->build_name;
}

typedef const char *(*Key)(const ClassicPoint *point);

static int compare_keys(const void *a, const void *b, void *key)
{
    return strcmp((*(Key *)key)(*(ClassicPoint *const *)a),
                  (*(Key *)key)(*(ClassicPoint *const *)b));
}

/* Into groups that agree in the key, each in the order that it had. */
static GPtrArray *split(GPtrArray *points, Key key)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_copy(points, NULL, NULL);
    g_ptr_array_sort_with_data(sorted, compare_keys, &key);
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < sorted->len; i++) {
        if (!i || compare_keys(&sorted->pdata[i - 1], &sorted->pdata[i], &key))
            g_ptr_array_add(groups, g_ptr_array_new());
        g_ptr_array_add(groups->pdata[groups->len - 1], sorted->pdata[i]);
    }
    return groups;
}

static void mark_unused(ClassicPoint *point, const char *reason)
{
    if (!known(point->fitted_tps))
        point->point->unused = reason;
}

/* Takes text. */
static void note(const Fit *fit, const ClassicPoint *point, bool on_device, bool refused,
                 char *text)
{
    ClassicNote item = {backend_of(point), class_of(point), on_device ? device_of(point) : NULL,
                        refused, evidence_keep(fit->evidence, text)};
    g_array_append_val(fit->notes, item);
    g_free(text);
}

static void accept_row(const Fit *fit, const GPtrArray *points, const ClassicRow *row)
{
    g_array_append_vals(fit->rows, row, 1);
    for (guint i = 0; i < points->len; i++) {
        ClassicPoint *point = point_at(points, i);
        if (known(point->fitted_tps))
            continue;
        point->fitted_tps =
            1 / classic_seconds(row, point->work, point->point->scenario.device.bandwidth_gbs);
        point->by_device_row = row->device;
        point->point->unused = NULL;
    }
}

/* The base's row that these points join. One whose constants are only assumed has no weight. */
static const ClassicRow *find_before(const Fit *fit, const ClassicPoint *point, bool of_device)
{
    ClassicRow like = {.backend = backend_of(point),
                       .model_class = point->point->scenario.shape.model_class,
                       .device = of_device ? device_of(point) : NULL,
                       .hobbled = of_device ? point->point->scenario.hobbled : FLAG_UNKNOWN};
    const ClassicRow *row = coefficients_row(&fit->base, &like);
    return row && row->points > 0 && fit_plan_base(fit->plan, like.backend) ? row : NULL;
}

/* Why a point says nothing of its backend, or NULL. */
static const char *unlike_backend(const ClassicPoint *point, const VerdictRules *rules)
{
    const Device *device = &point->point->scenario.device;
    if (point->point->scenario.hobbled == FLAG_YES)
        return "a build that leaves vector instructions unused, with no row for its device";
    if (text_is(device->kind, "laptop"))
        return "laptop graphics, with no row for its device";
    if (text_is(device->kind, "discrete") && device->year < rules->oldest_card_year)
        return "an old graphics card, with no row for its device";
    if (point->is_lone)
        return "far from its backend's row on one machine alone, with no row for its device";
    return NULL;
}

static void fit_backend(const Fit *fit, const GPtrArray *group)
{
    g_autoptr(GPtrArray) usable = g_ptr_array_new();
    for (guint i = 0; i < group->len; i++) {
        ClassicPoint *point = point_at(group, i);
        const char *unlike = unlike_backend(point, &fit->plan->rules->verdict);
        mark_unused(point, unlike ? unlike : "neither its backend nor its device could be fitted");
        if (!unlike)
            g_ptr_array_add(usable, point);
    }
    ClassicRow row;
    char *refusal = row_fit_backend(usable, find_before(fit, point_at(group, 0), false),
                                    fit->plan->min_devices, &row);
    if (!refusal) {
        accept_row(fit, usable, &row);
        return;
    }
    if (usable->len < group->len) {
        g_autofree char *cause = refusal;
        refusal = g_strconcat(
            cause,
            " (laptop graphics, old cards, hobbled builds and far-off machines do not count)",
            NULL);
    }
    note(fit, point_at(group, 0), false, true, refusal);
}

static const char *last_time(const GPtrArray *build)
{
    const char *last = NULL;
    for (guint i = 0; i < build->len; i++)
        if (g_strcmp0(point_at(build, i)->last_time, last) > 0)
            last = point_at(build, i)->last_time;
    return last;
}

static bool is_newer(const GPtrArray *build, const GPtrArray *than)
{
    double lead =
        point_at(build, 0)->point->scenario.build - point_at(than, 0)->point->scenario.build;
    if (lead > 0 || lead < 0)
        return lead > 0;
    int order = g_strcmp0(last_time(build), last_time(than));
    return order ? order > 0 : known(point_at(build, 0)->point->scenario.build);
}

static const GPtrArray *newest_build(const GPtrArray *builds)
{
    const GPtrArray *newest = builds->pdata[0];
    for (guint i = 1; i < builds->len; i++)
        if (is_newer(builds->pdata[i], newest))
            newest = builds->pdata[i];
    return newest;
}

static char *name_builds(const GPtrArray *builds)
{
    enum { MOST_NAMED = 4 };
    GString *names = g_string_new(NULL);
    g_string_printf(names, "%u builds: ", builds->len);
    for (guint i = 0; i < MIN(builds->len, MOST_NAMED); i++)
        g_string_append_printf(names, i ? ", %s" : "%s", build_of(point_at(builds->pdata[i], 0)));
    return g_string_free(g_string_append(names, builds->len > MOST_NAMED ? ", ..." : ""), FALSE);
}

static bool any_unused(const GPtrArray *points)
{
    for (guint i = 0; i < points->len; i++)
        if (point_at(points, i)->point->unused)
            return true;
    return false;
}

static void accept_one_build(const Fit *fit, const GPtrArray *all, const GPtrArray *build,
                             const ClassicRow *row)
{
    accept_row(fit, build, row);
    if (build->len == all->len)
        return;
    for (guint i = 0; i < all->len; i++)
        mark_unused(point_at(all, i),
                    "another build than the one that its device's row is fitted to");
    note(fit, point_at(all, 0), true, false,
         g_strdup_printf("fitted to %s alone, without the %u points of other builds", row->build,
                         all->len - build->len));
}

/* The points are all hobbled, or none is. Builds differ by up to a third, so where they make a new
 * row, the newest one stands alone if it has points enough. */
static void fit_device(const Fit *fit, GPtrArray *points)
{
    const ClassicRow *before = find_before(fit, point_at(points, 0), true);
    g_autoptr(GPtrArray) builds = split(points, build_of);
    const GPtrArray *newest = before ? points : newest_build(builds);
    ClassicRow row;
    g_autofree char *too_few = row_fit_device(newest, before, &row);
    if (!too_few) {
        accept_one_build(fit, points, newest, &row);
        return;
    }
    g_autofree char *refusal = row_fit_device(points, before, &row);
    if (refusal) {
        /* Most public devices have a row or two, and serve their backend's fit with them. */
        if (any_unused(points))
            note(fit, point_at(points, 0), true, true, g_steal_pointer(&refusal));
        return;
    }
    g_autofree char *names = name_builds(builds);
    row.build = g_intern_string(names);
    accept_row(fit, points, &row);
}

static void fit_group(const Fit *fit, GPtrArray *group)
{
    fit_backend(fit, group);
    g_autoptr(GPtrArray) devices = split(group, device_of);
    for (guint i = 0; i < devices->len; i++) {
        g_autoptr(GPtrArray) kinds = split(devices->pdata[i], hobbling_of);
        for (guint j = 0; j < kinds->len; j++)
            fit_device(fit, kinds->pdata[j]);
    }
}

static bool is_server(const ClassicPoint *point)
{
    return scenario_is_llama_server(&point->point->scenario);
}

/* All that llama-bench and llama-server can have in common. */
static char *name_test(const ClassicPoint *point)
{
    const Scenario *it = &point->point->scenario;
    return g_strdup_printf("%p %p %d %p %p %p %p %g %g %g", (void *)it->backend,
                           (void *)it->device.id, it->hobbled, (void *)build_of(point),
                           (void *)it->model, (void *)it->quant, (void *)class_of(point),
                           it->workload.n_tokens, it->workload.depth, it->settings.n_threads);
}

/* The formula has no term for a server, so llama-bench's point comes before a server's. */
static GPtrArray *choose_points(ClassicPoint *points, size_t count)
{
    GPtrArray *chosen = g_ptr_array_new();
    g_autoptr(GHashTable) benched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < count; i++)
        if (!is_server(&points[i]))
            g_hash_table_add(benched, name_test(&points[i]));
    for (size_t i = 0; i < count; i++) {
        g_autofree char *test = is_server(&points[i]) ? name_test(&points[i]) : NULL;
        if (test && g_hash_table_contains(benched, test))
            mark_unused(&points[i], "llama-bench measured the same cell");
        else
            g_ptr_array_add(chosen, &points[i]);
    }
    return chosen;
}

static void add_rows(Constants *constants, const Fit *fit)
{
    g_array_sort(fit->rows, classic_row_compare);
    guint fitted = fit->rows->len;
    for (size_t i = 0; i < fit->base.n_rows; i++) {
        ClassicRow row = fit->base.rows[i];
        row.carried_over = FLAG_YES;
        Coefficients so_far = {.rows = (const ClassicRow *)fit->rows->data, .n_rows = fitted};
        if (!coefficients_row(&so_far, &row))
            g_array_append_val(fit->rows, row);
    }
    g_array_sort(fit->rows, classic_row_compare);
    for (guint i = 0; i < fit->rows->len; i++)
        constants_add_row(constants, &g_array_index(fit->rows, ClassicRow, i));
}

/* An even sample of the fitted points and the base's, in the room that the file has left. */
static void add_plot(Constants *constants, const GPtrArray *points, const FitPlan *plan)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(PlotPoint));
    for (guint i = 0; i < points->len; i++) {
        const ClassicPoint *point = point_at(points, i);
        PlotPoint shown = {backend_of(point), class_of(point), flag_of(point->by_device_row),
                           point->point->tps, round(1e3 * point->fitted_tps) / 1e3};
        if (!point->point->unused)
            g_array_append_val(all, shown);
    }
    for (guint i = 0; plan->base && i < plan->base->plot->len; i++) {
        const PlotPoint *old = &g_array_index(plan->base->plot, PlotPoint, i);
        if (fit_plan_base(plan, old->backend))
            g_array_append_vals(all, old, 1);
    }
    guint taken = MIN(constants->held_out->len, CONSTANTS_MAX_PLOT_POINTS);
    size_t count = MIN(all->len, CONSTANTS_MAX_PLOT_POINTS - taken);
    for (size_t i = 0; i < count; i++)
        constants_add_plot_point(constants, &g_array_index(all, PlotPoint, i * all->len / count));
}

GArray *classic_fit(Constants *constants, Evidence *evidence, const FitPlan *plan)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(ClassicRow));
    Fit fit = {plan, constants_coefficients(plan->base), evidence, rows,
               g_array_new(FALSE, FALSE, sizeof(ClassicNote))};
    g_auto(ClassicPoints) points = classic_points_new(evidence, plan);
    g_autoptr(GPtrArray) chosen = choose_points((ClassicPoint *)points.all->data, points.all->len);
    g_autoptr(GPtrArray) backends = split(chosen, backend_of);
    for (guint i = 0; i < backends->len; i++) {
        g_autoptr(GPtrArray) groups = split(backends->pdata[i], class_of);
        for (guint j = 0; j < groups->len; j++)
            fit_group(&fit, groups->pdata[j]);
    }
    add_rows(constants, &fit);
    add_plot(constants, chosen, plan);
    held_rows_add(constants, points.cells, FORMULA_CLASSIC, plan);
    points_mark_rows(points.cells);
    return fit.notes;
}
