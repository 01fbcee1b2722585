#include "fitter/fit/coverage.h"

#include "fitter/formula/network.h"

enum { DIGEST_DIGITS = 12 };

static bool are_alike(const Point *a, const Point *b, Likeness likeness)
{
    if (likeness == SAME_BACKEND)
        return a->scenario.backend == b->scenario.backend;
    if (likeness == SAME_DEVICE)
        return point_same_device(a, b);
    return point_same_machine(a, b) &&
           (likeness < SAME_MODEL || a->scenario.model == b->scenario.model) &&
           (likeness < SAME_FILE || a->scenario.quant == b->scenario.quant);
}

bool point_run_take(PointRun *rest, Likeness likeness, PointRun *run)
{
    *run = (PointRun){rest->items, 0};
    while (run->count < rest->count && are_alike(rest->items[run->count], *rest->items, likeness))
        run->count++;
    if (run->count)
        *rest = (PointRun){rest->items + run->count, rest->count - run->count};
    return run->count;
}

size_t point_run_count(PointRun points, Likeness likeness)
{
    size_t count = 0;
    for (PointRun run; point_run_take(&points, likeness, &run);)
        count++;
    return count;
}

void coverage_add(Group *group, PointRun points, const Form *form)
{
    g_autoptr(GHashTable) models = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) devices = g_hash_table_new(NULL, NULL);
    group->moe_points = known_or(group->moe_points, 0);
    for (size_t i = 0; i < points.count; i++) {
        const Scenario *scenario = &points.items[i]->scenario;
        const Workload *workload = &scenario->workload;
        Network model = network_of(&form->scales, scenario);
        g_hash_table_add(models, (char *)scenario->model);
        g_hash_table_add(devices, (char *)scenario->device.id);
        group->moe_points += model.moe_layers > 0;
        group->max_active_params = fmax(group->max_active_params, round(model.shape.active_params));
        group->max_context =
            fmax(group->max_context, workload->depth + known_or(workload->n_tokens, 0));
    }
    group->points = known_or(group->points, 0) + (double)points.count;
    if (!group->machine)
        group->machines =
            known_or(group->machines, 0) + (double)point_run_count(points, SAME_MACHINE);
    /* A base does not say which models and devices it had, so these are the least there can be. */
    group->models = fmax(group->models, g_hash_table_size(models));
    group->devices = group->device.id ? NAN : fmax(group->devices, g_hash_table_size(devices));
}

const char *coverage_digest(PointRun points, const char *joined, GStringChunk *strings)
{
    g_autofree char *own = points_digest((const Point *const *)points.items, points.count);
    g_autofree char *both = g_strconcat(own, joined, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    return g_string_chunk_insert_len(strings, digest, DIGEST_DIGITS);
}
