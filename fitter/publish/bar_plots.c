/* One figure of each set-up: its rate, its energy, its time to load or its memory. */
#include "fitter/publish/campaign_plots.h"

#include <string.h>

#define OF_THE_WORK "test n_tokens track content context protocol_hash prompts_hash n_batch label"

typedef struct {
    const char *name;
    const char *title, *x_title, *caption; /* keys of phrases */
    const char *field; /* NULL for the rate, which of several requests is their total */
    double unit;
    bool is_by_track; /* else a set-up's greatest stands for all its tracks */
    guint least;      /* bars that make a plot */
} BarKind;

static const BarKind bar_kinds[] = {
    {"rates", "campaign.rates", "axis.tokens", "campaign.bars", NULL, 1, true, 2},
    {"energy", "campaign.energy", "axis.energy", "campaign.joules", "energy_per_token_j", 1, true,
     1},
    {"load", "campaign.load", "axis.seconds", "campaign.loading", "load_s", 1, false, 2},
    {"memory", "campaign.memory", "axis.gigabytes", "campaign.resident", "peak_memory_bytes", GB,
     false, 2},
    {"gpu-memory", "campaign.gpu_memory", "axis.gigabytes", "campaign.in_use",
     "peak_gpu_memory_bytes", GB, false, 2},
};

typedef struct {
    const Result *result;
    Dot dot;
} Bar;

/* Generation first. Rates on two kinds of text do not share a plot. */
static int compare_plots(const Bar *a, const Bar *b, const BarKind *kind)
{
    if (!kind->is_by_track)
        return 0;
    const Record *x = a->result->run, *y = b->result->run;
    int order = group_compare(y, x, (const char *[]){"test", NULL});
    order = order ? order : group_compare(x, y, (const char *[]){"n_tokens", NULL});
    /* A longer name is a greater depth, mostly: @4k comes before @32k. */
    order = order ? order
                  : (strlen(x->track) > strlen(y->track)) - (strlen(x->track) < strlen(y->track));
    return order ? order
                 : group_compare(x, y, (const char *[]){"track", "content", "prompts_hash", NULL});
}

/* The best first. */
static int compare_bars(const void *first, const void *second, void *data)
{
    const BarKind *kind = data;
    const Bar *a = first, *b = second;
    int order = compare_plots(a, b, kind);
    return order ? order : (kind->field ? 1 : -1) * ((a->dot.y > b->dot.y) - (a->dot.y < b->dot.y));
}

static GArray *make_bars(const Results *results, const BarKind *kind)
{
    g_autoptr(GPtrArray) all = results_series(results, NULL, kind->is_by_track ? "" : OF_THE_WORK);
    GArray *bars = g_array_new(FALSE, FALSE, sizeof(Bar));
    for (guint i = 0; i < all->len; i++) {
        const GPtrArray *series = all->pdata[i];
        for (guint k = 0, first = bars->len; k < series->len; k++) {
            const Result *result = series->pdata[k];
            Median value = group_median(result->runs, kind->field);
            Bar bar = {result,
                       {0, value.median / kind->unit, value.low / kind->unit,
                        value.high / kind->unit, NAN}};
            guint at = first;
            while (at < bars->len && g_array_index(bars, Bar, at).result->setup != result->setup)
                at++;
            if (at == bars->len && bar.dot.y > 0)
                g_array_append_val(bars, bar);
            else if (at < bars->len && bar.dot.y > g_array_index(bars, Bar, at).dot.y)
                g_array_index(bars, Bar, at) = bar;
        }
    }
    g_array_sort_with_data(bars, compare_bars, (void *)kind);
    return bars;
}

static void add_plot(Page *page, const Results *results, const BarKind *kind, const Bar *bars,
                     guint count, guint index)
{
    Language *language = page->language;
    g_auto(Exhibit) exhibit = exhibit_new(kind->name, index, kind->caption);
    exhibit.ignored = kind->is_by_track ? "track n_tokens" : "track n_tokens content";
    exhibit.alike = (const char *[]){kind->is_by_track ? "track" : NULL, NULL};
    exhibit.is_of_rates = kind->is_by_track;
    const Record *run = bars->result->run;
    g_autofree char *work = g_strjoin(", ", run->track, run->settings.content, NULL);
    g_auto(Plot) plot = plot_new(language, SAY_WITH(language, kind->title, work),
                                 SAY(language, kind->x_title), NULL);
    plot.starts_at_zero = true;
    for (guint i = 0; i < count; i++) {
        plot_add(plot_add_series(&plot, ""), bars[i].dot);
        g_ptr_array_add(exhibit.heads, (Result *)bars[i].result);
        g_ptr_array_add(exhibit.shown, (Result *)bars[i].result);
    }
    exhibit_add(page, results, &exhibit, &plot, plot_intervals);
}

static bool add_kind(Page *page, const Results *results, const BarKind *kind)
{
    g_autoptr(GArray) sorted = make_bars(results, kind);
    const Bar *bars = (const Bar *)sorted->data;
    bool is_whole = true;
    for (guint first = 0, end = 0, index = 0; first < sorted->len; first = end) {
        while (end < sorted->len && !compare_plots(&bars[end], &bars[first], kind))
            end++;
        if (end - first < kind->least)
            continue;
        is_whole &= index < MOST_PLOTS && end - first <= MOST_INTERVALS;
        if (index < MOST_PLOTS)
            add_plot(page, results, kind, bars + first, MIN(end - first, MOST_INTERVALS), index++);
    }
    return is_whole;
}

bool bar_plots_add(Page *page, const Results *results)
{
    bool is_whole = true;
    for (size_t i = 0; i < G_N_ELEMENTS(bar_kinds); i++)
        is_whole &= add_kind(page, results, &bar_kinds[i]);
    return is_whole;
}
