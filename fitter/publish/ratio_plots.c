/* compare's ratios, with their intervals. */
#include "fitter/compare/comparison.h"
#include "fitter/publish/campaign_plots.h"

static void show(Exhibit *exhibit, const Result *result)
{
    if (!g_ptr_array_find(exhibit->shown, result, NULL))
        g_ptr_array_add(exhibit->shown, (Result *)result);
}

static void add_plot(Page *page, const Results *results, const Comparison *comparison,
                     const Pair *pairs, guint count, guint index)
{
    Language *language = page->language;
    Axis axis = comparison->axis;
    const char *baseline = side_name(axis, pairs->baseline->first, pairs->candidate->first);
    const char *candidate = side_name(axis, pairs->candidate->first, pairs->baseline->first);
    const char *title = pairs->candidate->side == pairs[count - 1].candidate->side
                            ? SAY_WITH(language, "campaign.ratio", candidate, baseline)
                            : SAY_WITH(language, "campaign.ratios", baseline);
    g_autofree char *kind = g_strconcat("ratios-", axis_names[axis], NULL);
    g_auto(Exhibit) exhibit = exhibit_new(kind, index, "campaign.intervals");
    exhibit.ignored = "n_tokens";
    exhibit.alike = (const char *[]){"model", "track", NULL};
    exhibit.is_of_rates = true;
    g_auto(Plot) plot = plot_new(language, title, SAY(language, "axis.ratio"), NULL);
    for (guint i = 0; i < count; i++) {
        const Result *head = results_find(results, pairs[i].candidate->first),
                     *base = results_find(results, pairs[i].baseline->first);
        if (!head || !base)
            continue;
        Ratio ratio = pairs[i].ratio;
        plot_add(plot_add_series(&plot, ""), (Dot){0, ratio.ratio, ratio.low, ratio.high, NAN});
        g_ptr_array_add(exhibit.heads, (Result *)head);
        show(&exhibit, head);
        show(&exhibit, base);
    }
    /* One that does not report what is compared, such as a plain run's draft, is not missed. */
    for (guint i = 0; i < comparison->unpaired->len; i++) {
        const Entry *entry = g_array_index(comparison->unpaired, Unpaired, i).entry;
        if (entry->side != NO_SIDE)
            g_ptr_array_add(exhibit.alone, (Record *)entry->first);
    }
    if (exhibit.heads->len)
        exhibit_add(page, results, &exhibit, &plot, plot_intervals);
}

/* A plot for each baseline: where the first did not run a model, another stands in. */
static bool add_comparison(Page *page, const Results *results, const Comparison *comparison)
{
    const Pair *pairs = (const Pair *)comparison->pairs->data;
    guint count = comparison->pairs->len;
    bool is_whole = true;
    for (guint first = 0, end = 0, index = 0; first < count; first = end, index++) {
        while (end < count && pairs[end].baseline->side == pairs[first].baseline->side)
            end++;
        is_whole &= index < MOST_PLOTS && end - first <= MOST_INTERVALS;
        if (index < MOST_PLOTS)
            add_plot(page, results, comparison, pairs + first, MIN(end - first, MOST_INTERVALS),
                     index);
    }
    return is_whole;
}

bool ratio_plots_add(Page *page, const Results *results, const Records *records)
{
    g_autoptr(GPtrArray) comparisons = comparisons_of(&(Inputs){.records = (Records *)records});
    bool is_whole = true;
    for (guint i = 0; i < comparisons->len; i++)
        is_whole &= add_comparison(page, results, comparisons->pdata[i]);
    return is_whole;
}
