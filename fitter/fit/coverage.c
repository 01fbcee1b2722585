#include "fitter/fit/coverage.h"

#include "fitter/formula/network.h"

static bool take_run(PointRun *rest, PointRun *run, bool of_backend)
{
    *run = (PointRun){rest->items, 0};
    while (run->count < rest->count &&
           (of_backend
                ? rest->items[run->count]->scenario.backend == rest->items[0]->scenario.backend
                : point_same_device(rest->items[run->count], rest->items[0])))
        run->count++;
    if (run->count)
        *rest = (PointRun){rest->items + run->count, rest->count - run->count};
    return run->count;
}

bool point_run_device(PointRun *rest, PointRun *device)
{
    return take_run(rest, device, false);
}

bool point_run_backend(PointRun *rest, PointRun *backend)
{
    return take_run(rest, backend, true);
}

static int most_points_first(const void *first, const void *second)
{
    const PointRun *a = first;
    const PointRun *b = second;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    /* A spread of the devices, and not the first in the alphabet. */
    guint left = g_str_hash(a->items[0]->scenario.device.id) * 0x9e3779b1U;
    guint right = g_str_hash(b->items[0]->scenario.device.id) * 0x9e3779b1U;
    return (left > right) - (left < right);
}

/* Each device keeps all its points up to a common limit. */
static void thin(GPtrArray *points)
{
    g_autoptr(GArray) devices = g_array_new(FALSE, FALSE, sizeof(PointRun));
    for (PointRun rest = point_run(points), device; point_run_device(&rest, &device);)
        g_array_append_val(devices, device);
    g_array_sort(devices, most_points_first);
    g_autofree bool *is_kept = g_new0(bool, points->len + 1);
    size_t budget = STRUCTURAL_MAX_POINTS;
    for (guint left = MIN(devices->len, STRUCTURAL_MAX_DEVICES); left > 0; left--) {
        const PointRun *run = &g_array_index(devices, PointRun, left - 1);
        size_t kept = MIN(run->count, budget / left);
        for (size_t i = 0; i < kept; i++)
            is_kept[(size_t)(run->items - point_run(points).items) + i * run->count / kept] = true;
        budget -= kept;
    }
    guint count = 0;
    for (guint i = 0; i < points->len; i++) {
        Point *point = points->pdata[i];
        if (is_kept[i])
            points->pdata[count++] = point;
        else
            point->unused = "beyond the limit of 8,000 cells for a test, or of 2,000 devices";
    }
    g_ptr_array_set_size(points, (int)count);
}

/* This fit knows no machines, so a device's points of one file stand together. */
static int by_file(const void *a, const void *b)
{
    return row_compare(*(*(Point *const *)a)->rows, *(*(Point *const *)b)->rows, KEY_DEVICE,
                       KEY_RATE);
}

GPtrArray *coverage_choose(GArray *points, bool generates)
{
    GPtrArray *chosen = g_ptr_array_new();
    for (guint i = 0; i < points->len; i++) {
        Point *point = &g_array_index(points, Point, i);
        if (scenario_generates(&point->scenario) == generates)
            g_ptr_array_add(chosen, point);
    }
    g_ptr_array_sort(chosen, by_file);
    thin(chosen);
    return chosen;
}

void coverage_add(Group *group, PointRun points, const Form *form)
{
    g_autoptr(GHashTable) models = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) devices = g_hash_table_new(NULL, NULL);
    group->moe_points = known_or(group->moe_points, 0);
    for (size_t i = 0; i < points.count; i++) {
        Scenario scenario = points.items[i]->scenario;
        const Workload *workload = &scenario.workload;
        Network model = network_of(&form->scales, &scenario);
        g_hash_table_add(models, (char *)scenario.model);
        g_hash_table_add(devices, (char *)scenario.device.id);
        group->moe_points += model.moe_layers > 0;
        group->max_active_params = fmax(group->max_active_params, round(model.shape.active_params));
        group->max_context =
            fmax(group->max_context, workload->depth + known_or(workload->n_tokens, 0));
    }
    /* A base does not say which models and devices it had, so these are the least there can be. */
    group->points = known_or(group->points, 0) + (double)points.count;
    group->models = fmax(group->models, g_hash_table_size(models));
    group->devices = group->device.id ? NAN : fmax(group->devices, g_hash_table_size(devices));
}

size_t coverage_contributors(PointRun points)
{
    g_autoptr(GHashTable) contributors = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < points.count; i++)
        if (point_publisher(points.items[i]))
            g_hash_table_add(contributors, (char *)points.items[i]->contributor);
    return g_hash_table_size(contributors);
}
