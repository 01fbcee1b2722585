#include "fitter/publish/campaign_plots.h"

#include "fitter/import/reference.h"
#include "fitter/publish/plot.h"
#include "harness/record/group.h"

enum { MOST_CURVES = PLOT_STYLES - 1 };

/* An engine's context, and with it its batch, follows from the test. */
#define WITH_THE_TEST "track context n_batch protocol_hash label"

typedef struct {
    const char *name;
    const char *title, *x_title, *y_title, *caption; /* keys of phrases */
    bool (*takes)(const Result *result);
    const char *varying; /* along a curve */
    Dot (*dot)(const Result *result);
    GString *(*draw)(const Plot *plot);
} CurveKind;

static bool is_prefill(const Result *result)
{
    return text_is(result->run->test, "pp");
}

static bool is_generation(const Result *result)
{
    return !is_prefill(result);
}

static Dot dot_at(double x, Median y)
{
    return (Dot){x, y.median, y.low, y.high, x};
}

static Dot by_length(const Result *result)
{
    return dot_at(reference_true_tokens(result->run), result->rate);
}

/* A logarithmic axis has no 0, and a short answer's own tokens are in the context too. */
static Dot by_depth(const Result *result)
{
    return dot_at(known_or(result->run->depth, 0) + result->run->n_tokens / 2, result->rate);
}

static Dot by_requests(const Result *result)
{
    double total = known_or(result->total.median, result->rate.median);
    return (Dot){result->rate.median, total, NAN, NAN,
                 known_or(result->run->settings.n_parallel, 1)};
}

static const CurveKind curve_kinds[] = {
    {"prefill", "campaign.prefill", "axis.prompt", "axis.prefill", "campaign.curves", is_prefill,
     "n_tokens " WITH_THE_TEST, by_length, plot_lines},
    {"depth", "campaign.depth", "axis.depth", "axis.rate", "campaign.curves", is_generation,
     "n_tokens depth " WITH_THE_TEST, by_depth, plot_lines},
    {"concurrency", "campaign.requests", "axis.each", "axis.total", "campaign.paths", is_generation,
     "n_parallel context n_batch label", by_requests, plot_paths},
};

static int compare_tags(const void *a, const void *b)
{
    return (((const Dot *)a)->tag > ((const Dot *)b)->tag) -
           (((const Dot *)a)->tag < ((const Dot *)b)->tag);
}

static bool is_a_curve(const GPtrArray *series, const CurveKind *kind)
{
    bool varies = false;
    for (guint i = 0; i < series->len; i++) {
        Dot dot = kind->dot(series->pdata[i]);
        if (!known(dot.x + dot.tag))
            return false;
        varies |= dot.tag != kind->dot(series->pdata[0]).tag;
    }
    return varies;
}

/* "campaign-depth", then "campaign-depth-2". Free with g_free. */
static char *file_name(const char *kind, guint index)
{
    return g_strdup_printf(index ? "campaign-%s-%u" : "campaign-%s", kind, index + 1);
}

/* How many of the rest go into the next plot, so that all are about as full. */
static guint next_count(guint rest, guint most)
{
    guint plots = (rest + most - 1) / most;
    return (rest + plots - 1) / plots;
}

static void add_curves(Page *page, const CurveKind *kind, GPtrArray *const *series, guint count,
                       guint index)
{
    Language *language = page->language;
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(runs, (Record *)((const Result *)series[i]->pdata[0])->run);
    g_auto(Labels) labels = labels_new(language, runs, kind->varying);
    g_auto(Plot) plot = plot_new(language, SAY(language, kind->title), SAY(language, kind->x_title),
                                 SAY(language, kind->y_title));
    plot.starts_at_zero = true;
    for (guint i = 0; i < count; i++) {
        Series *curve = plot_add_series(&plot, labels.names->pdata[i]);
        for (guint j = 0; j < series[i]->len; j++)
            plot_add(curve, kind->dot(series[i]->pdata[j]));
        g_array_sort(curve->dots, compare_tags);
    }
    g_autofree char *name = file_name(kind->name, index);
    page_figure(page, kind->draw(&plot),
                (Figure){name, plot.title, SAY(language, kind->caption), labels.shared});
}

static bool add_curve_kind(Page *page, const GArray *results, const CurveKind *kind)
{
    g_autoptr(GPtrArray) all = results_series(results, kind->takes, kind->varying);
    g_autoptr(GPtrArray) curves = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (is_a_curve(all->pdata[i], kind))
            g_ptr_array_add(curves, all->pdata[i]);
    guint done = 0;
    for (guint index = 0; done < curves->len && index < MOST_PLOTS; index++) {
        guint count = next_count(curves->len - done, MOST_CURVES);
        add_curves(page, kind, (GPtrArray **)curves->pdata + done, count, index);
        done += count;
    }
    return done == curves->len;
}

typedef struct {
    const char *name;
    const char *title, *x_title, *caption; /* keys of phrases */
    Median (*value)(const Result *result);
    int order; /* 1 if the least comes first, else -1 */
} BarKind;

/* Requests at once are compared by their total. */
static Median rate_of(const Result *result)
{
    return known(result->total.median) ? result->total : result->rate;
}

static Median energy_of(const Result *result)
{
    return result->energy;
}

static const BarKind bar_kinds[] = {
    {"rates", "campaign.rates", "axis.tokens", "campaign.bars", rate_of, -1},
    {"energy", "campaign.energy", "axis.energy", "campaign.joules", energy_of, 1},
};

/* By track, and then the best first. */
static int compare_bars(const void *first, const void *second, void *data)
{
    const BarKind *kind = data;
    const Result *a = *(const Result *const *)first;
    const Result *b = *(const Result *const *)second;
    int order = group_compare(b->run, a->run, (const char *[]){"test", NULL});
    order =
        order ? order : group_compare(a->run, b->run, (const char *[]){"n_tokens", "track", NULL});
    double lead = kind->value(a).median - kind->value(b).median;
    return order ? order : kind->order * ((lead > 0) - (lead < 0));
}

static void add_bars(Page *page, const BarKind *kind, Result *const *results, guint count,
                     guint index)
{
    Language *language = page->language;
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    g_auto(Plot) plot = plot_new(language, SAY_WITH(language, kind->title, results[0]->run->track),
                                 SAY(language, kind->x_title), NULL);
    plot.starts_at_zero = true;
    for (guint i = 0; i < count; i++) {
        g_ptr_array_add(runs, (Record *)results[i]->run);
        plot_add(plot_series(&plot, ""), dot_at(i, kind->value(results[i])));
    }
    g_auto(Labels) labels = labels_new(language, runs, "track");
    g_autofree char *name = file_name(kind->name, index);
    page_figure(page, plot_intervals(&plot, labels.names),
                (Figure){name, plot.title, SAY(language, kind->caption), labels.shared});
}

static bool add_bar_kind(Page *page, const GArray *results, const BarKind *kind)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (guint i = 0; i < results->len; i++)
        if (kind->value(&g_array_index(results, Result, i)).median > 0)
            g_ptr_array_add(sorted, &g_array_index(results, Result, i));
    g_ptr_array_sort_with_data(sorted, compare_bars, (void *)kind);
    Result *const *all = (Result *const *)sorted->pdata;
    bool is_whole = true;
    for (guint first = 0, end = 0, index = 0; first < sorted->len; first = end) {
        while (end < sorted->len && g_str_equal(all[end]->run->track, all[first]->run->track))
            end++;
        /* One rate by itself is a number, not a plot. */
        if (end - first == 1 && kind->value == rate_of)
            continue;
        is_whole &= index < MOST_PLOTS && end - first <= MOST_INTERVALS;
        if (index < MOST_PLOTS)
            add_bars(page, kind, all + first, MIN(end - first, MOST_INTERVALS), index++);
    }
    return is_whole;
}

bool campaign_plots_add(Page *page, const GArray *results)
{
    bool is_whole = true;
    for (size_t i = 0; i < G_N_ELEMENTS(curve_kinds); i++)
        is_whole &= add_curve_kind(page, results, &curve_kinds[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(bar_kinds); i++)
        is_whole &= add_bar_kind(page, results, &bar_kinds[i]);
    return is_whole;
}
