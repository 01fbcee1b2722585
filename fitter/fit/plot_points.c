#include "fitter/fit/plot_points.h"

#include <string.h>

/* For each test. What is left of the limit goes to the classic formula. */
enum { MOST_POOLED = 190, MOST_OWN = 30 };

static double rounded(double tps)
{
    char text[NUMBER_TEXT_SIZE];
    return g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.4g", tps), NULL);
}

void plot_points_add_trials(Constants *constants, const GArray *trials)
{
    for (guint i = 0; i < trials->len; i++) {
        const Trial *trial = &g_array_index(trials, Trial, i);
        HeldOutPoint point = {trial->point->scenario.workload.test,
                              trial->point->scenario.backend,
                              flag_of(trial->kind == LEFT_OUT_MODELS),
                              rounded(trial->point->tps),
                              rounded(trial->tps),
                              rounded(trial->low_tps),
                              rounded(trial->high_tps)};
        if (isfinite(point.high_tps))
            constants_add_held_out(constants, &point);
    }
}

static int compare_samples(const void *first, const void *second)
{
    const HeldOutPoint *a = first;
    const HeldOutPoint *b = second;
    int order = strcmp(b->test, a->test);
    return order ? order : (int)a->own_fit - (int)b->own_fit;
}

/* Thins the items from first up to end, and returns where they end now. */
static guint thin(GArray *items, guint first, guint end, guint most)
{
    size_t size = g_array_get_element_size(items);
    size_t count = end - first;
    if (count <= most)
        return end;
    for (size_t i = 0; i < most; i++)
        memmove(items->data + (first + i) * size, items->data + (first + i * count / most) * size,
                size);
    g_array_remove_range(items, first + most, end - first - most);
    return first + most;
}

void plot_points_finish(Constants *constants, const FitPlan *plan)
{
    const Constants *base = plan->base;
    GArray *points = constants->held_out;
    for (guint i = 0; base && i < MIN(base->held_out->len, CONSTANTS_MAX_PLOT_POINTS); i++) {
        const HeldOutPoint *old = &g_array_index(base->held_out, HeldOutPoint, i);
        if (!g_strv_contains(plan->replaced, old->backend))
            constants_add_held_out(constants, old);
    }
    g_array_sort(points, compare_samples);
    for (guint first = 0, end = 0; first < points->len; first = end) {
        const HeldOutPoint *all = (const HeldOutPoint *)points->data;
        while (end < points->len && !compare_samples(&all[first], &all[end]))
            end++;
        end = thin(points, first, end, all[first].own_fit == FLAG_YES ? MOST_OWN : MOST_POOLED);
    }
    thin(points, 0, points->len, CONSTANTS_MAX_PLOT_POINTS);
}
