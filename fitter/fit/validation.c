#include "fitter/fit/validation.h"

#include "fitter/formula/speed.h"

#include <stdlib.h>
#include <string.h>

enum { FOLDS = 5, NO_FOLD = -1 };

static const char *name_of(const Problem *problem, const Point *point, LeftOutKind kind)
{
    if (kind == LEFT_OUT_MODELS)
        return point->scenario.model;
    return problem_is_by_contributor(problem) && point_publisher(point) ? point->contributor
                                                                        : point->scenario.device.id;
}

/* The alphabet would deal a family's members into different folds every time. */
static int compare_shuffled(const void *first, const void *second)
{
    const char *a = *(const char *const *)first;
    const char *b = *(const char *const *)second;
    guint left = g_str_hash(a) * 0x9e3779b1U;
    guint right = g_str_hash(b) * 0x9e3779b1U;
    return left == right ? strcmp(a, b) : left < right ? -1 : 1;
}

/* From each model or device to its fold. */
static GHashTable *deal_folds(const Problem *problem, const Point *const *points, size_t count,
                              LeftOutKind kind)
{
    GHashTable *folds = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(folds, (char *)name_of(problem, points[i], kind));
    guint n_names = 0;
    g_autofree void **names = g_hash_table_get_keys_as_array(folds, &n_names);
    qsort(names, n_names, sizeof *names, compare_shuffled);
    for (guint i = 0; i < n_names; i++)
        g_hash_table_insert(folds, names[i], GUINT_TO_POINTER(i % FOLDS));
    return folds;
}

/* Marks those of the left-out points that can be tried, and returns whether there are any. */
static bool choose_trials(const Point *const *points, size_t count, LeftOutKind kind,
                          const bool *left_out, bool *is_tried)
{
    bool any_tried = false;
    bool any_kept = false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        bool device_is_kept = false;
        for (; end < count && point_same_device(points[first], points[end]); end++)
            device_is_kept |= !left_out[end];
        for (size_t i = first; i < end; i++)
            any_tried |= is_tried[i] = left_out[i] && (device_is_kept || kind == LEFT_OUT_DEVICES);
        any_kept |= device_is_kept;
    }
    return any_tried && any_kept;
}

typedef struct {
    double value, weight;
} Weighted;

static int compare_values(const void *a, const void *b)
{
    double left = ((const Weighted *)a)->value;
    double right = ((const Weighted *)b)->value;
    return (left > right) - (left < right);
}

static double quantile(GArray *items, double level)
{
    g_array_sort(items, compare_values);
    const Weighted *item = (const Weighted *)items->data;
    double rest = 0;
    for (guint i = 0; i < items->len; i++)
        rest += level * item[i].weight;
    guint index = 0;
    for (; index + 1 < items->len && rest > item[index].weight; index++)
        rest -= item[index].weight;
    return items->len ? item[index].value : NAN;
}

/* Where the trials of the device that begins at first end. */
static guint device_end(const GArray *trials, guint first)
{
    const Trial *all = (const Trial *)trials->data;
    guint end = first;
    while (end < trials->len && point_same_device(all[first].point, all[end].point))
        end++;
    return end;
}

static bool is_of(const Trial *trial, const char *backend)
{
    return !backend || g_str_equal(trial->point->scenario.backend, backend);
}

static double in_sds(const Trial *trial)
{
    return fabs(log(trial->tps / trial->point->tps)) / trial->sd;
}

/* Of one backend's trials, or all if it is NULL. A case is a model on a device. */
static double own_span(const GArray *trials, const char *backend, int without_fold, double *cases)
{
    const Trial *all = (const Trial *)trials->data;
    g_autoptr(GArray) errors = g_array_new(FALSE, FALSE, sizeof(Weighted));
    *cases = 0;
    for (guint first = 0, end = 0; first < trials->len; first = end) {
        end = device_end(trials, first);
        for (guint i = first; i < end && is_of(&all[i], backend); i++) {
            if (all[i].fold == without_fold)
                continue;
            /* Between each row counting once and each device counting once. */
            Weighted error = {in_sds(&all[i]), 1 / sqrt(end - first)};
            g_array_append_val(errors, error);
            *cases +=
                i == first || all[i].point->scenario.model != all[i - 1].point->scenario.model;
        }
    }
    /* Few cases seldom show the worst, so the level rises as in conformal prediction, and a handful
     * cannot make a span narrower than the priors do. */
    double level = 0.9 * (1 + 1 / *cases);
    /* Scoreboards, with one common file on many cards, are easier than what strangers ask. */
    if (trials->len && all->is_by_contributor)
        level += 0.02;
    double span = quantile(errors, fmin(level, 1));
    /* On one machine, the worst trials are of probes that alone measure a type or a depth. */
    if (trials->len && all->is_of_one_machine && *cases >= 9)
        span = fmax(SPANS_PER_MEDIAN * quantile(errors, 0.5), 1.645);
    return known(span) ? CLAMP(span, *cases < 9 ? 1.645 : 0.1, 1000) : NAN;
}

/* A backend's span is pulled towards that of all backends. */
static double span_without(const GArray *trials, const char *backend, int fold)
{
    const double pull_in_cases = 15;
    double cases = 0;
    double of_all = own_span(trials, NULL, fold, &cases);
    double own = own_span(trials, backend, fold, &cases);
    return known(own) ? own * pow(of_all / own, pull_in_cases / (pull_in_cases + cases)) : of_all;
}

double validation_span(const GArray *trials, const char *backend)
{
    return ceil(span_without(trials, backend, NO_FOLD) * 1e3) / 1e3;
}

static void check_spans(GArray *trials, int fold)
{
    const char *backend = NULL;
    double span = NAN;
    for (guint i = 0; i < trials->len; i++) {
        Trial *trial = &g_array_index(trials, Trial, i);
        if (trial->fold != fold)
            continue;
        if (trial->point->scenario.backend != backend)
            span = span_without(trials, backend = trial->point->scenario.backend, fold);
        trial->span = span;
        trial->is_inside = in_sds(trial) <= span;
    }
}

static int compare_places(const void *a, const void *b)
{
    return ((const Trial *)a)->point < ((const Trial *)b)->point ? -1 : 1;
}

GArray *validation_run(Problem *problem, PointRun run, LeftOutKind kind, Convergence *convergence)
{
    const Point *const *points = run.items;
    size_t count = run.count;
    GArray *trials = g_array_new(FALSE, FALSE, sizeof(Trial));
    g_autoptr(GHashTable) folds = deal_folds(problem, points, count, kind);
    g_autofree bool *left_out = g_new(bool, count);
    g_autofree bool *is_tried = g_new(bool, count);
    for (int fold = 0; fold < FOLDS; fold++) {
        for (size_t i = 0; i < count; i++)
            left_out[i] =
                GPOINTER_TO_INT(g_hash_table_lookup(folds, name_of(problem, points[i], kind))) ==
                fold;
        if (!choose_trials(points, count, kind, left_out, is_tried))
            continue;
        problem_solve(problem, left_out, convergence);
        for (size_t i = 0; i < count; i++) {
            if (!is_tried[i])
                continue;
            Trial trial = {.point = points[i]};
            trial.tps = problem_predict(problem, i, &trial.sd);
            trial.fold = fold;
            trial.is_of_one_machine = problem_is_of_one_machine(problem);
            trial.is_by_contributor =
                kind == LEFT_OUT_DEVICES && problem_is_by_contributor(problem);
            g_array_append_val(trials, trial);
        }
    }
    g_array_sort(trials, compare_places);
    for (int fold = 0; fold < FOLDS; fold++)
        check_spans(trials, fold);
    return trials;
}

static double rounded(double share)
{
    return round(share * 1e4) / 1e4;
}

void validation_score(const GArray *trials, const char *backend, Score *score)
{
    const Trial *all = (const Trial *)trials->data;
    g_autoptr(GArray) errors = g_array_new(FALSE, FALSE, sizeof(Weighted));
    g_autoptr(GHashTable) contributors = g_hash_table_new(NULL, NULL);
    Score sum = {0};
    for (guint first = 0, end = 0; first < trials->len; first = end) {
        end = device_end(trials, first);
        if (!is_of(&all[first], backend))
            continue;
        sum.devices++;
        for (const Trial *trial = all + first; trial < all + end; trial++) {
            Weighted error = {fabs(trial->tps / trial->point->tps - 1), 1.0 / (end - first)};
            g_array_append_val(errors, error);
            sum.mean_error += error.value * error.weight;
            if (trial->is_by_contributor && point_publisher(trial->point))
                g_hash_table_add(contributors, (char *)trial->point->contributor);
            sum.coverage += trial->is_inside;
        }
    }
    if (errors->len)
        *score = (Score){.points = errors->len,
                         .devices = sum.devices,
                         .mean_error = rounded(sum.mean_error / sum.devices),
                         .median_error = rounded(quantile(errors, 0.5)),
                         .coverage = rounded(sum.coverage / errors->len),
                         .classic_mean_error = NAN,
                         .classic_coverage = NAN,
                         .contributors = g_hash_table_size(contributors)
                                             ? (double)g_hash_table_size(contributors)
                                             : NAN,
                         .span = score->span};
}
