#include "fitter/compare/comparison.h"

#include "fitter/compare/drafting.h"
#include "fitter/import/reference.h"
#include "harness/record/group.h"

enum { MOST_NEIGHBOURS = 1000 };

static bool has_rate(const Record *record)
{
    return record_is_measured(record) && record_rate(record) > 0;
}

static Entry *entry_at(const Comparison *comparison, guint index)
{
    return &g_array_index(comparison->entries, Entry, index);
}

static int order_of(double a, double b)
{
    return (a > b) - (a < b);
}

/* Cells are numbered as the campaign lists them, whatever order they ran in. */
static int compare_as_given(const void *left, const void *right)
{
    const Entry *a = left, *b = right;
    int order = order_of(a->source, b->source);
    return order ? order : order_of(known_or(a->first->cell, 0), known_or(b->first->cell, 0));
}

static int compare_tracks(const Record *a, const Record *b)
{
    int order = -g_strcmp0(a->test, b->test);
    order = order ? order : order_of(known_or(a->n_tokens, 0), known_or(b->n_tokens, 0));
    return order ? order : g_strcmp0(a->track, b->track);
}

static int compare_by_track(const void *left, const void *right)
{
    const Entry *a = left, *b = right;
    int order = compare_tracks(a->first, b->first);
    return order ? order : order_of(a->side, b->side);
}

static int compare_pairs(const void *left, const void *right, void *comparison)
{
    const Pair *a = left, *b = right;
    bool by_engine = ((const Comparison *)comparison)->axis == BY_ENGINE;
    const Record *x = a->candidate->first, *y = b->candidate->first;
    const int orders[] = {order_of(a->baseline->side, b->baseline->side),
                          order_of(a->candidate->side, b->candidate->side),
                          g_strcmp0(x->machine, y->machine),
                          g_strcmp0(a->candidate->label, b->candidate->label),
                          g_strcmp0(a->baseline->label, b->baseline->label),
                          g_strcmp0(x->backend, y->backend),
                          g_strcmp0(a->baseline->first->backend, b->baseline->first->backend),
                          by_engine ? g_strcmp0(x->model_format, y->model_format) : 0,
                          g_strcmp0(x->model, y->model),
                          g_strcmp0(x->quant, y->quant)};
    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

/* Numbers the sides as they appear, after the baseline's. Returns how many there are. */
static guint number_sides(Comparison *comparison, const Entry *baseline, bool by_label)
{
    Axis axis = comparison->axis;
    g_autoptr(GHashTable) sides = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_insert(sides, side_key(axis, baseline->first, by_label), GUINT_TO_POINTER(0));
    for (guint i = 0; i < comparison->entries->len; i++) {
        Entry *entry = entry_at(comparison, i);
        char *key = side_key(axis, entry->first, by_label);
        void *side = GUINT_TO_POINTER(key ? g_hash_table_size(sides) : NO_SIDE);
        if (key && g_hash_table_contains(sides, key))
            side = g_hash_table_lookup(sides, key);
        if (key)
            g_hash_table_insert(sides, key, side);
        entry->side = GPOINTER_TO_UINT(side);
    }
    return g_hash_table_size(sides);
}

static const Entry *find_baseline(const Comparison *comparison, const char *wanted, GError **error)
{
    for (guint i = 0; i < comparison->entries->len && !wanted; i++)
        if (drafting_is_plain_side(comparison->axis, entry_at(comparison, i)->first))
            return entry_at(comparison, i);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(4, NULL, TRUE);
    for (guint i = 0; i < comparison->entries->len; i++) {
        const Entry *entry = entry_at(comparison, i);
        g_autofree char *key = side_key(comparison->axis, entry->first, false);
        if (!key)
            continue;
        if (!wanted || side_is_called(comparison->axis, entry->first, wanted))
            return entry;
        char *name = (char *)side_name(comparison->axis, entry->first, NULL);
        if (g_hash_table_add(seen, name))
            g_ptr_array_add(names, name);
    }
    if (names->len)
        error_set_unknown(error, "baseline", wanted, (const char *const *)names->pdata);
    else
        g_set_error(error, TOKCAL_ERROR, ERROR_INPUT, "no valid run reports its %s",
                    axis_names[comparison->axis]);
    return NULL;
}

static bool find_sides(Comparison *comparison, const char *wanted, GError **error)
{
    Axis axis = comparison->axis;
    if (!comparison->entries->len)
        return fail(error, ERROR_INPUT, "no run is ok, so there is nothing to compare");
    g_array_sort(comparison->entries, compare_as_given);
    const Entry *baseline = find_baseline(comparison, wanted, error);
    if (!baseline)
        return false;
    if (number_sides(comparison, baseline, false) > 1 ||
        (side_may_be_label(axis) && number_sides(comparison, baseline, true) > 1))
        return true;
    return fail(error, ERROR_INPUT, "all valid runs have one %s, %s%s",
                axis == BY_ARGS ? "set of arguments" : axis_names[axis],
                side_name(axis, baseline->first, NULL), side_hint(axis));
}

/* A campaign numbers a cell's runs upwards, so where a number does not rise, another began. */
static bool begins_series(const Entry *entry, guint index)
{
    const Record *run = entry->runs->pdata[index],
                 *last = index ? entry->runs->pdata[index - 1] : NULL;
    return !last || run->run <= last->run || g_strcmp0(run->seed, last->seed) ||
           run->start > last->start;
}

static Sample take_sample(const Entry *entry, double *rates, size_t *counts)
{
    size_t series = 0;
    for (guint i = 0; i < entry->runs->len; i++) {
        if (begins_series(entry, i))
            counts[series++] = 0;
        counts[series - 1]++;
        rates[i] = record_rate(entry->runs->pdata[i]);
    }
    return (Sample){rates, counts, series};
}

Ratio comparison_ratio(const Entry *baseline, const Entry *candidate, Interval interval)
{
    guint before = baseline->runs->len, runs = before + candidate->runs->len;
    g_autofree double *rates = g_new(double, runs);
    g_autofree size_t *counts = g_new(size_t, runs);
    return ratio_of(take_sample(baseline, rates, counts),
                    take_sample(candidate, rates + before, counts + before), interval);
}

Scatter comparison_scatter(const Entry *entry)
{
    g_autofree double *rates = g_new(double, entry->runs->len);
    g_autofree size_t *counts = g_new(size_t, entry->runs->len);
    return ratio_scatter(take_sample(entry, rates, counts));
}

static void add_pair(Comparison *comparison, const Entry *baseline, const Entry *candidate)
{
    Pair pair = {baseline, candidate, comparison_ratio(baseline, candidate, RATIO_INTERVAL)};
    g_array_append_val(comparison->pairs, pair);
}

static const Entry *find_nearest(Axis axis, const Entry *entry, const GPtrArray *others)
{
    const Entry *nearest = NULL;
    guint fewest = G_MAXUINT;
    for (guint i = 0, tried = 0; i < others->len && tried < MOST_NEIGHBOURS && fewest; i++) {
        const Entry *other = others->pdata[i];
        if (other->side == entry->side || other->side == NO_SIDE)
            continue;
        tried++;
        guint count = rules_confounders(axis, entry->first, other->first, NULL);
        if (count < fewest) {
            fewest = count;
            nearest = other;
        }
    }
    return nearest;
}

/* One file may run under two names, and one set-up under two labels. */
static int likeness(const Entry *a, const Entry *b)
{
    return 2 * !g_strcmp0(a->first->model, b->first->model) +
           !g_strcmp0(a->first->label, b->first->label);
}

static void pair_with_likest(Comparison *comparison, Entry *entry, const GPtrArray *baselines,
                             GHashTable *used)
{
    int most = 0;
    for (guint i = 0; i < baselines->len; i++)
        most = MAX(most, likeness(baselines->pdata[i], entry));
    for (guint i = 0; i < baselines->len; i++) {
        if (likeness(baselines->pdata[i], entry) == most) {
            add_pair(comparison, baselines->pdata[i], entry);
            g_hash_table_add(used, baselines->pdata[i]);
        }
    }
}

static bool is_counterpart(Axis axis, const Entry *baseline, const Entry *entry)
{
    return baseline->side != entry->side &&
           rules_are_counterparts(axis, baseline->first, entry->first);
}

/* False if none of these baselines may be compared with the entry. Adds those that it met to used.
 */
static bool pair_entry(Comparison *comparison, Entry *entry, const GPtrArray *baselines,
                       GHashTable *used)
{
    Axis axis = comparison->axis;
    g_autoptr(GPtrArray) sound = g_ptr_array_new();
    for (guint i = 0; i < baselines->len; i++) {
        const Entry *other = baselines->pdata[i];
        if (other->side == entry->side) /* and so are all after it */
            break;
        if (is_counterpart(axis, other, entry) &&
            !rules_confounders(axis, other->first, entry->first, NULL))
            g_ptr_array_add(sound, (void *)other);
    }
    pair_with_likest(comparison, entry, sound, used);
    return sound->len;
}

/* For an entry that could not be paired. A sweep's set-ups differ on purpose, and one whose
 * counterpart failed or was left out is no mistake. */
static bool refuse_entry(Comparison *comparison, const Entry *entry, const GPtrArray *baselines,
                         GHashTable *used)
{
    Axis axis = comparison->axis;
    g_autoptr(GPtrArray) confounded = g_ptr_array_new();
    for (guint i = 0; i < baselines->len && axis != BY_SETUP; i++) {
        const Entry *other = baselines->pdata[i];
        if (other->side == entry->side)
            break;
        bool are_of_one_sweep =
            other->source == entry->source && (other->first->sweep || entry->first->sweep);
        bool differ_by_sweep = other->first->sweep && entry->first->sweep &&
                               !g_str_equal(other->first->sweep, entry->first->sweep);
        if (!(are_of_one_sweep && axis_settings(axis)) && !differ_by_sweep &&
            is_counterpart(axis, other, entry))
            g_ptr_array_add(confounded, (void *)other);
    }
    if (!confounded->len)
        return false;
    Unpaired refused = {entry, find_nearest(axis, entry, confounded), true};
    g_array_append_val(comparison->unpaired, refused);
    g_hash_table_add(used, (void *)refused.nearest);
    return true;
}

/* The baselines so far that agree with the entry wherever that must be exact. */
static GPtrArray *find_alike(GHashTable *alike, const GPtrArray *fields, const Entry *entry)
{
    void *hash = GUINT_TO_POINTER(group_hash(entry->first, fields));
    if (!g_hash_table_contains(alike, hash))
        g_hash_table_insert(alike, hash, g_ptr_array_new());
    return g_hash_table_lookup(alike, hash);
}

/* The entries are sorted by side. Where the baseline's side did not run a model, the next side that
 * did stands in. */
static void pair_track(Comparison *comparison, const GPtrArray *entries)
{
    g_autoptr(GPtrArray) firsts = g_ptr_array_new();
    for (guint i = 0; i < entries->len; i++)
        g_ptr_array_add(firsts, (void *)((const Entry *)entries->pdata[i])->first);
    g_autoptr(GPtrArray) fields = rules_exact_fields(comparison->axis, firsts);
    g_autoptr(GHashTable) alike =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) baselines = g_ptr_array_new();
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < entries->len; i++) {
        Entry *entry = entries->pdata[i];
        GPtrArray *near = find_alike(alike, fields, entry);
        if (entry->side != NO_SIDE && (pair_entry(comparison, entry, near, used) ||
                                       refuse_entry(comparison, entry, baselines, used)))
            continue;
        g_ptr_array_add(baselines, entry);
        g_ptr_array_add(near, entry);
    }
    for (guint i = 0; i < baselines->len; i++) {
        const Entry *entry = baselines->pdata[i];
        if (g_hash_table_contains(used, entry))
            continue;
        Unpaired alone = {entry, find_nearest(comparison->axis, entry, entries), false};
        g_array_append_val(comparison->unpaired, alone);
    }
}

/* A search's finalists are confirmed in turns. Their earlier runs came at other times, and were
 * what chose them, so those would tilt the result. */
static void keep_confirming(GPtrArray *runs)
{
    g_autoptr(GPtrArray) confirming = g_ptr_array_new();
    for (guint i = 0; i < runs->len; i++)
        if (text_is(((const Record *)runs->pdata[i])->stage, STAGE_CONFIRM))
            g_ptr_array_add(confirming, runs->pdata[i]);
    if (confirming->len < RATIO_LEAST_RUNS)
        return;
    g_ptr_array_set_size(runs, 0);
    g_ptr_array_extend(runs, confirming, NULL, NULL);
}

Comparison *comparison_new(const Inputs *inputs, Axis axis, const char *baseline, GError **error)
{
    g_autoptr(Comparison) comparison = g_new(Comparison, 1);
    *comparison = (Comparison){axis, g_array_new(FALSE, FALSE, sizeof(Pair)),
                               g_array_new(FALSE, FALSE, sizeof(Unpaired)),
                               g_array_new(FALSE, FALSE, sizeof(Entry)),
                               group_records(inputs->records, group_cell_fields, has_rate)};
    if (axis == BY_DEVICE || axis == BY_ENGINE)
        reference_keep_meant(comparison->cells,
                             axis == BY_DEVICE ? REFERENCE_HARDWARE : REFERENCE_ENGINES);
    for (guint i = 0; i < comparison->cells->len; i++) {
        GPtrArray *runs = comparison->cells->pdata[i];
        keep_confirming(runs);
        const Record *first = runs->pdata[0];
        Entry entry = {runs, first, side_entry_label(first), inputs_source(inputs, first), 0, 0};
        for (guint k = 0; k < runs->len; k++)
            entry.series += begins_series(&entry, k);
        g_array_append_val(comparison->entries, entry);
    }
    if (!find_sides(comparison, baseline, error))
        return NULL;
    g_array_sort(comparison->entries, compare_by_track);
    g_autoptr(GPtrArray) track = g_ptr_array_new();
    for (guint i = 0, count = comparison->entries->len; i < count; i++) {
        g_ptr_array_add(track, entry_at(comparison, i));
        if (i + 1 < count &&
            !compare_tracks(entry_at(comparison, i)->first, entry_at(comparison, i + 1)->first))
            continue;
        pair_track(comparison, track);
        g_ptr_array_set_size(track, 0);
    }
    g_array_sort_with_data(comparison->pairs, compare_pairs, comparison); /* stable */
    return g_steal_pointer(&comparison);
}

GPtrArray *comparisons_of(const Inputs *inputs)
{
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)comparison_free);
    bool has_cache_type = false, has_kinds = false;
    for (Axis axis = 0; axis < AXIS_COUNT; axis++) {
        /* Rates on two kinds of text are not those of two set-ups. */
        if (axis == BY_SETUP || axis == BY(content) || (has_kinds && axis == BY(draft_max)) ||
            (has_cache_type && axis_settings(axis) & axis_settings(BY_CACHE_TYPE)))
            continue;
        g_autoptr(Comparison) comparison = comparison_new(inputs, axis, NULL, NULL);
        if (!comparison || !comparison->pairs->len)
            continue;
        has_kinds |= axis == BY(speculation);
        has_cache_type |= axis == BY_CACHE_TYPE;
        g_ptr_array_add(all, g_steal_pointer(&comparison));
    }
    return all;
}

void comparison_free(Comparison *comparison)
{
    g_array_unref(comparison->pairs);
    g_array_unref(comparison->unpaired);
    g_array_unref(comparison->entries);
    g_ptr_array_unref(comparison->cells);
    g_free(comparison);
}
