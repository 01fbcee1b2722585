#include "fitter/compare/gate.h"

#include "harness/record/group.h"

const char *const gate_names[] = {"pass", "slower", "inconclusive", "refused"};

static const char *const planned_fields[] = {GROUP_PLANNED_FIELDS, NULL};
static const char *const work_fields[] = {"model", "track", NULL};

GateVerdict gate_of_ratio(Ratio ratio, double percent)
{
    double least = 1 - percent / 100;
    return ratio.high < least ? GATE_SLOWER : ratio.low >= least ? GATE_PASS : GATE_INCONCLUSIVE;
}

static bool has_valid_run(const Inputs *inputs, const GPtrArray *runs, guint source)
{
    for (guint i = 0; i < runs->len; i++)
        if (record_is_measured(runs->pdata[i]) && inputs_source(inputs, runs->pdata[i]) == source)
            return true;
    return false;
}

/* Whether a run of this input would have met a baseline: it repeats one of the baseline's cells, or
 * is of a campaign that holds both sides. */
static bool was_awaited(const Comparison *comparison, const Record *run, guint source)
{
    for (guint i = 0; i < comparison->pairs->len; i++) {
        const Pair *pair = &g_array_index(comparison->pairs, Pair, i);
        bool has_both = pair->baseline->source == source && pair->candidate->source == source;
        if (!group_compare(pair->baseline->first, run, has_both ? work_fields : planned_fields))
            return true;
    }
    return false;
}

static bool is_tried(const Record *run)
{
    return !text_is(run->status, STATUS_OUTRUN);
}

/* A side that only crashed is no side, and another may have paired with its baseline. */
static const Record *find_crash(const Inputs *inputs, const Comparison *comparison)
{
    g_autoptr(GPtrArray) cells = group_records(inputs->records, planned_fields, is_tried);
    for (guint i = 0; i < cells->len; i++) {
        const GPtrArray *runs = cells->pdata[i];
        for (guint k = 0; k < runs->len; k++) {
            const Record *run = runs->pdata[k];
            guint source = inputs_source(inputs, run);
            if (!record_is_ok(run) && !has_valid_run(inputs, runs, source) &&
                was_awaited(comparison, run, source))
                return run;
        }
    }
    return NULL;
}

/* A check that passes because it saw nothing would hide the worst slowdown, a crash. */
static char *find_gap(const Inputs *inputs, const Comparison *comparison)
{
    guint alone = 0;
    for (guint i = 0; i < comparison->unpaired->len; i++) {
        const Entry *entry = g_array_index(comparison->unpaired, Unpaired, i).entry;
        alone += entry->side == 0 || entry->source == 0;
    }
    if (alone)
        return g_strdup_printf("cannot rule out a slowdown: %u cell%s no counterpart", alone,
                               alone == 1 ? " has" : "s have");
    const Record *crash = find_crash(inputs, comparison);
    if (crash)
        return g_strdup_printf("cannot rule out a slowdown: %s has no valid run of %s",
                               crash->label ? crash->label : "a side", crash->track);
    return inputs->missing->len ? g_strdup("cannot rule out a slowdown: results are missing")
                                : NULL;
}

Gate gate_judge(const Inputs *inputs, const Comparison *comparison, double percent,
                const GError *refusal)
{
    guint counts[GATE_REFUSED + 1] = {0}, few = 0, all = comparison ? comparison->pairs->len : 0;
    for (guint i = 0; i < all; i++) {
        Ratio ratio = g_array_index(comparison->pairs, Pair, i).ratio;
        counts[gate_of_ratio(ratio, percent)]++;
        few += !known(ratio.low);
    }
    if (counts[GATE_SLOWER])
        return (Gate){GATE_SLOWER,
                      g_strdup_printf("slower by more than %g %% in %u of %u comparisons", percent,
                                      counts[GATE_SLOWER], all)};
    g_assert(refusal || comparison);
    char *gap = refusal ? g_strdup(refusal->message) : find_gap(inputs, comparison);
    if (gap)
        return (Gate){GATE_REFUSED, gap};
    if (counts[GATE_INCONCLUSIVE])
        return (Gate){
            GATE_INCONCLUSIVE,
            g_strdup_printf("cannot rule out a slowdown of %g %% in %u of %u comparisons: %s",
                            percent, counts[GATE_INCONCLUSIVE], all,
                            few ? "a side has too few runs"
                                : "that is inconclusive, and more --starts narrow the intervals")};
    return (Gate){GATE_PASS,
                  g_strdup_printf("not slower by more than %g %% in %u of %u comparisons", percent,
                                  all, all)};
}
