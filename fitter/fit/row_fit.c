#include "fitter/fit/row_fit.h"

#include "fitter/fit/nnls.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>

enum {
    BACKEND_POINTS = CLASSIC_TERMS + 1, /* two points fit exactly, and would claim a span of 0 */
    DEVICE_POINTS = 6,
    DEVICE_MODELS = 3,
    DEVICE_QUANTS = 2,
};

static const double least_factor = 0.8;
static const double span_quantile = 0.9;

static const ClassicPoint *point_at(const GPtrArray *points, size_t index)
{
    return points->pdata[index];
}

/* Numbers the distinct texts at an offset in the points, and returns how many there are.
 * numbers may be NULL. */
static size_t number_texts(const GPtrArray *points, size_t offset, guint *numbers)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < points->len; i++) {
        void *text = G_STRUCT_MEMBER(void *, point_at(points, i), offset);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(seen, text));
        if (!number) {
            number = g_hash_table_size(seen) + 1;
            g_hash_table_insert(seen, text, GUINT_TO_POINTER(number));
        }
        if (numbers)
            numbers[i] = number - 1;
    }
    return g_hash_table_size(seen);
}

/* Ten digits, so that the last bits of another machine's arithmetic make no new version. */
static double tidy(double value)
{
    char text[NUMBER_TEXT_SIZE];
    return g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.10g", value), NULL);
}

/* The weight 1 / seconds^2 makes the error relative. */
static void add_point(Nnls *problem, const ClassicRow *row, const ClassicPoint *point, double share)
{
    double terms[CLASSIC_TERMS];
    classic_terms(point->work,
                  known_or(row->bandwidth_gbs, point->point->scenario.device.bandwidth_gbs), terms);
    problem->terms = CLASSIC_TERMS;
    nnls_add_row(problem, terms, 1 / point->point->tps,
                 share * point->point->tps * point->point->tps);
}

static NnlsStatus solve(const Nnls *problem, ClassicRow *row)
{
    double coefficients[CLASSIC_TERMS] = {NAN, NAN};
    NnlsStatus status = nnls_solve(problem, coefficients);
    row->factor = tidy(coefficients[0]);
    row->floor_ms = tidy(coefficients[1]);
    return status;
}

static double deviation(const ClassicRow *row, const ClassicPoint *point)
{
    return fabs(point->point->tps *
                    classic_seconds(row, point->work, point->point->scenario.device.bandwidth_gbs) -
                1);
}

/* The row's points are not at hand. As many deviations of a normal distribution with its span
 * stand in for theirs. */
static void add_deviations_of(const ClassicRow *before, GArray *deviations)
{
    const double most_points = 1e5;
    double sd = before->span / gsl_cdf_ugaussian_Pinv((1 + span_quantile) / 2);
    guint count = (guint)fmin(before->points, most_points);
    for (guint i = 0; i < count; i++) {
        double deviation = sd * gsl_cdf_ugaussian_Pinv(0.5 + 0.5 * (i + 0.9) / (count + 0.9));
        g_array_append_val(deviations, deviation);
    }
}

/* Interpolates between two order statistics, as gsl_stats_quantile_from_sorted_data does. */
static void set_span(ClassicRow *row, const ClassicRow *before, GArray *deviations)
{
    if (before)
        add_deviations_of(before, deviations);
    double *all = (double *)deviations->data;
    double place = span_quantile * (deviations->len - 1);
    double below = gsl_stats_select(all, 1, deviations->len, (size_t)floor(place));
    double above = gsl_stats_select(all, 1, deviations->len, (size_t)ceil(place));
    row->span = tidy(below + (above - below) * (place - floor(place)));
}

/* A file of tokcal 0.1.0 gives only a row's counts, so usual files on usual devices stand in. */
static Nnls usual_weights(const ClassicRow *row)
{
    const double bits[] = {4.5, 8.5}, bandwidths_gbs[] = {200, 800}, points_a_device = 3;
    double devices = known_or(row->devices, ceil(row->points / points_a_device));
    Nnls problem = {.terms = CLASSIC_TERMS};
    for (int i = 0; i < 4; i++) {
        ClassicWork work = {GB * bits[i % 2] / 8, 1e9};
        double gbs = known_or(row->bandwidth_gbs, bandwidths_gbs[i / 2]);
        double terms[CLASSIC_TERMS];
        classic_terms(work, gbs, terms);
        nnls_add_row(&problem, terms, 0, devices / 4 / pow(classic_seconds(row, work, gbs), 2));
    }
    return problem;
}

/* Normal equations whose solution is the row's constants, with the weight of its points. */
static Nnls equations_of(const ClassicRow *row)
{
    if (!row)
        return (Nnls){.terms = CLASSIC_TERMS};
    Nnls problem = {
        CLASSIC_TERMS,
        {{row->factor_weight, row->cross_weight}, {row->cross_weight, row->floor_weight}},
        {0}};
    if (!known(row->factor_weight + row->cross_weight + row->floor_weight))
        problem = usual_weights(row);
    for (int i = 0; i < CLASSIC_TERMS; i++)
        problem.xy[i] = problem.xx[i][0] * row->factor + problem.xx[i][1] * row->floor_ms;
    return problem;
}

/* How many points from first on are of one device. */
static size_t count_on_device(const GPtrArray *points, size_t first)
{
    size_t end = first;
    while (end < points->len && point_at(points, end)->point->scenario.device.id ==
                                    point_at(points, first)->point->scenario.device.id)
        end++;
    return end - first;
}

static void describe(const GPtrArray *points, ClassicRow *row)
{
    fields_init(classic_row_fields, row);
    row->points = points->len;
    row->models = (double)number_texts(points, offsetof(ClassicPoint, model), NULL);
    row->devices = 0;
    row->unified_only = FLAG_YES;
    row->carried_over = FLAG_NO;
    for (size_t i = 0; i < points->len; i += count_on_device(points, i)) {
        const Scenario *scenario = &point_at(points, i)->point->scenario;
        row->backend = scenario->backend;
        row->model_class = scenario->shape.model_class;
        row->devices++;
        if (!text_is(scenario->device.kind, "unified") || text_is(row->backend, "cpu"))
            row->unified_only = FLAG_NO;
    }
    for (size_t i = 0; i < points->len; i++) {
        double active = point_at(points, i)->work.active_params;
        row->min_active_params = fmin(row->min_active_params, active);
        row->max_active_params = fmax(row->max_active_params, active);
    }
}

/* before does not say which models and devices it had, so those are the least there can be. */
static void add_counts(ClassicRow *row, const ClassicRow *before)
{
    double earlier = known_or(before->mean_deviation, row->mean_deviation) * before->points;
    row->mean_deviation =
        tidy((row->mean_deviation * row->points + earlier) / (row->points + before->points));
    row->points += before->points;
    row->models = fmax(row->models, before->models);
    row->devices = fmax(row->devices, before->devices);
    row->min_active_params = fmin(row->min_active_params, before->min_active_params);
    row->max_active_params = fmax(row->max_active_params, before->max_active_params);
    if (before->unified_only != FLAG_YES)
        row->unified_only = FLAG_NO;
}

/* In a backend's row each device weighs 1. In a device's row all points together do, so new ones
 * weigh as much as each of those before. */
static double point_weight(const ClassicRow *before, size_t on_device)
{
    return 1 / (before && before->device ? before->points : (double)on_device);
}

static char *fit(const GPtrArray *points, const ClassicRow *before, ClassicRow *row)
{
    Nnls problem = equations_of(before);
    for (size_t first = 0, count = 0; first < points->len; first += count) {
        count = count_on_device(points, first);
        for (size_t i = first; i < first + count; i++)
            add_point(&problem, row, point_at(points, i), point_weight(before, count));
    }
    if (solve(&problem, row) != NNLS_OK)
        return g_strdup("the points are collinear, so factor and floor cannot be told apart; "
                        "measure other quantisations");
    double scale = before && before->device ? before->points / (before->points + points->len) : 1;
    row->factor_weight = tidy(scale * problem.xx[0][0]);
    row->cross_weight = tidy(scale * problem.xx[0][1]);
    row->floor_weight = tidy(scale * problem.xx[1][1]);
    g_autoptr(GArray) deviations = g_array_new(FALSE, FALSE, sizeof(double));
    for (size_t i = 0; i < points->len; i++)
        g_array_append_vals(deviations, &(double){deviation(row, point_at(points, i))}, 1);
    row->mean_deviation = tidy(gsl_stats_mean((double *)deviations->data, 1, points->len));
    set_span(row, before, deviations);
    if (before)
        add_counts(row, before);
    return NULL;
}

char *row_fit_backend(const GPtrArray *points, const ClassicRow *before, size_t min_devices,
                      ClassicRow *row)
{
    describe(points, row);
    if (row->devices < (double)min_devices)
        return g_strdup_printf("too few devices: %.0f of the %zu needed", row->devices,
                               min_devices);
    if (!before && points->len < BACKEND_POINTS)
        return g_strdup_printf("too few points: %u of the %d needed", points->len, BACKEND_POINTS);
    char *refusal = fit(points, before, row);
    if (refusal || row->factor >= least_factor)
        return refusal;
    return g_strdup_printf("the factor comes out under %g, which no memory delivers", least_factor);
}

static void describe_device(const GPtrArray *points, const ClassicRow *before, ClassicRow *row)
{
    const Scenario *scenario = &point_at(points, 0)->point->scenario;
    row->device = scenario->device.id;
    row->device_name = scenario->device.name;
    row->device_kind = scenario->device.kind;
    row->memory_gb = scenario->device.memory_gb;
    row->build = before ? before->build : point_at(points, 0)->point->build_name;
    row->hobbled = scenario->hobbled;
    g_autofree double *bandwidths = g_new(double, points->len);
    for (size_t i = 0; i < points->len; i++)
        bandwidths[i] = point_at(points, i)->point->scenario.device.bandwidth_gbs;
    row->bandwidth_gbs =
        before ? before->bandwidth_gbs : gsl_stats_median(bandwidths, 1, points->len);
}

/* Each model is predicted from the sums over the models before it and over those after it. */
static void set_held_out_span(const GPtrArray *points, const ClassicRow *joined, ClassicRow *row)
{
    g_autofree guint *models = g_new(guint, points->len);
    size_t count = number_texts(points, offsetof(ClassicPoint, model), models);
    g_autofree Nnls *own = g_new0(Nnls, count);
    g_autofree Nnls *after = g_new0(Nnls, count);
    for (size_t i = 0; i < points->len; i++)
        add_point(&own[models[i]], row, point_at(points, i), point_weight(joined, 1));
    for (size_t model = count - 1; model > 0; model--) {
        after[model - 1] = own[model];
        nnls_add_rows(&after[model - 1], &after[model]);
    }
    Nnls before = equations_of(joined);
    g_autofree double(*fits)[CLASSIC_TERMS] = g_malloc0_n(count, sizeof *fits);
    for (size_t model = 0; model < count; model++) {
        /* A collinear fold still predicts, and its error rightly widens the span. */
        Nnls others = before;
        nnls_add_rows(&others, &after[model]);
        nnls_solve(&others, fits[model]);
        nnls_add_rows(&before, &own[model]);
    }
    g_autoptr(GArray) deviations = g_array_new(FALSE, FALSE, sizeof(double));
    ClassicRow without = *row;
    for (size_t i = 0; i < points->len; i++) {
        without.factor = fits[models[i]][0];
        without.floor_ms = fits[models[i]][1];
        g_array_append_vals(deviations, &(double){deviation(&without, point_at(points, i))}, 1);
    }
    set_span(row, joined, deviations);
}

char *row_fit_device(const GPtrArray *points, const ClassicRow *before, ClassicRow *row)
{
    describe(points, row);
    describe_device(points, before, row);
    size_t quants = number_texts(points, offsetof(ClassicPoint, quant), NULL);
    if (!before &&
        (points->len < DEVICE_POINTS || row->models < DEVICE_MODELS || quants < DEVICE_QUANTS))
        return g_strdup_printf("too few points: it has %u of %d points, %.0f of %d models and %zu "
                               "of %d quantisations",
                               points->len, DEVICE_POINTS, row->models, DEVICE_MODELS, quants,
                               DEVICE_QUANTS);
    char *refusal = fit(points, before, row);
    if (!refusal)
        set_held_out_span(points, before, row);
    return refusal;
}
