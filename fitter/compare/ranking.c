#include "fitter/compare/ranking.h"

#include "fitter/compare/drafting.h"
#include "harness/engine/spelling.h"

#define FIGURE_COLUMN(...) {__VA_ARGS__},

static const Column columns[] = {
    {"machine", NULL, CELL_TEXT, 0},
    {"model", NULL, CELL_TEXT, 0},
    {"quant", NULL, CELL_TEXT, 0},
    {"track", NULL, CELL_TEXT, 0},
    {"content", NULL, CELL_TEXT, 0},
    {"engine", "Set-up", CELL_TEXT, 0},
    {"sweep", NULL, CELL_TEXT, 0},
    {"flags", NULL, CELL_TEXT, 0},
    {"tps", "Tokens/s", CELL_NUMBER, 1},
    {"n", "N", CELL_NUMBER, 0},
    {"series", NULL, CELL_NUMBER, 0},
    {"ratio", "Ratio", CELL_NUMBER, 3},
    {"low", "Low", CELL_NUMBER, 3},
    {"high", "High", CELL_NUMBER, 3},
    {"verdict", "Verdict", CELL_TEXT, 0},
    {"speedup", "Speed-up", CELL_NUMBER, 2},
    {"speedup_low", NULL, CELL_NUMBER, 2},
    {"speedup_high", NULL, CELL_NUMBER, 2},
    REPORT_FIGURES(FIGURE_COLUMN) /* and: */
    {"notes", "Notes", CELL_TEXT, 0},
    {0},
};

static const char *const optional_columns[] = {"speedup", REPORT_FIGURES(REPORT_FIGURE_KEY) NULL};

static const char *const verdicts[] = {[PLACE_FASTEST] = "fastest",
                                       [PLACE_TIED] = "no difference shown",
                                       [PLACE_SLOWER] = "slower",
                                       [PLACE_UNJUDGED] = "too few runs"};

static Place *place_at(const GArray *places, guint index)
{
    return &g_array_index(places, Place, index);
}

static guint count_confirming(const Entry *entry)
{
    guint count = 0;
    for (guint i = 0; i < entry->runs->len; i++)
        count += text_is(((const Record *)entry->runs->pdata[i])->stage, STAGE_CONFIRM);
    return count;
}

static int compare_rates(const void *a, const void *b)
{
    double left = ((const Place *)a)->ratio.candidate, right = ((const Place *)b)->ratio.candidate;
    return (left < right) - (left > right);
}

/* One lucky run of a search does not beat a set-up that was confirmed. */
static void put_fastest_first(GArray *places)
{
    g_array_sort(places, compare_rates);
    guint first = 0;
    while (first < places->len &&
           count_confirming(place_at(places, first)->entry) < RATIO_LEAST_RUNS)
        first++;
    if (first == places->len)
        return;
    Place fastest = *place_at(places, first);
    g_array_prepend_val(g_array_remove_index(places, first), fastest);
}

/* Returns how many are not shown to be slower. */
static guint judge(GArray *places, Interval interval)
{
    guint tied = 0;
    for (guint i = 1; i < places->len; i++) {
        Place *place = place_at(places, i);
        place->ratio = comparison_ratio(place_at(places, 0)->entry, place->entry, interval);
        place->standing = !(place->ratio.low <= 1) ? PLACE_UNJUDGED
                          : place->ratio.high < 1  ? PLACE_SLOWER
                                                   : PLACE_TIED;
        tied += place->standing == PLACE_TIED;
    }
    return tied;
}

/* Three starts say little of one set-up's scatter, but those of the others add to it. Set-ups do
 * not all scatter alike, so they count only for so much. */
static Scatter usual_scatter(const GArray *places)
{
    const double most_freedom = 10;
    double squares = 0, freedom = 0, count = 0;
    for (guint i = 0; i < places->len; i++) {
        Scatter own = comparison_scatter(place_at(places, i)->entry);
        squares += own.variance * own.freedom;
        freedom += own.freedom;
        count += own.freedom > 0;
    }
    if (count <= 2)
        return (Scatter){0, 0};
    return (Scatter){squares / freedom, fmin(freedom * (count - 2) / count / 2, most_freedom)};
}

/* The best of many equals leads by luck. So the 5 % chance of calling the true best slower is
 * shared among the close ones (Bonferroni, on one side). */
static void rank(GArray *places)
{
    put_fastest_first(places);
    Place *fastest = place_at(places, 0);
    fastest->ratio = (Ratio){fastest->ratio.candidate, fastest->ratio.candidate, 1, NAN, NAN};
    Interval interval = {RATIO_INTERVAL.confidence, usual_scatter(places)};
    guint tied = judge(places, interval);
    interval.confidence = 1 - 2 * (1 - interval.confidence) / (tied + 1);
    if (tied > 1)
        judge(places, interval);
}

static void add_place(GArray *places, const Entry *entry, double rate)
{
    Place place = {entry, {.candidate = rate}, PLACE_FASTEST};
    g_array_append_val(places, place);
}

/* Forced acceptance is ranked apart from real, and from another forced one. The set-ups that do
 * not speculate are in each of these rankings. */
static void add_rankings(GPtrArray *rankings, const GArray *places)
{
    g_autoptr(GPtrArray) kinds = g_ptr_array_new();
    for (guint i = 0; i < places->len; i++) {
        const Record *run = place_at(places, i)->entry->first;
        bool is_new = !drafting_is_off(run);
        for (guint k = 0; k < kinds->len && is_new; k++)
            is_new = !drafting_accept_alike(kinds->pdata[k], run);
        if (is_new)
            g_ptr_array_add(kinds, (void *)run);
    }
    for (guint k = 0; k < MAX(kinds->len, 1); k++) {
        GArray *alike = g_array_new(FALSE, FALSE, sizeof(Place));
        for (guint i = 0; i < places->len; i++) {
            const Record *run = place_at(places, i)->entry->first;
            if (drafting_is_off(run) || drafting_accept_alike(kinds->pdata[k], run))
                g_array_append_vals(alike, place_at(places, i), 1);
        }
        rank(alike);
        g_ptr_array_add(rankings, alike);
    }
}

GPtrArray *ranking_of(const Comparison *comparison)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) by_baseline = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < comparison->pairs->len; i++) {
        const Pair *pair = &g_array_index(comparison->pairs, Pair, i);
        GArray *places = g_hash_table_lookup(by_baseline, pair->baseline);
        if (!places) {
            places = g_array_new(FALSE, FALSE, sizeof(Place));
            g_hash_table_insert(by_baseline, (void *)pair->baseline, places);
            g_ptr_array_add(groups, places);
            add_place(places, pair->baseline, pair->ratio.baseline);
        }
        add_place(places, pair->candidate, pair->ratio.candidate);
    }
    GPtrArray *rankings = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < groups->len; i++)
        add_rankings(rankings, groups->pdata[i]);
    return rankings;
}

/* Against the plain set-up that is like the entry in all else. */
static Ratio speedup_of(const GArray *places, const Entry *entry)
{
    for (guint i = 0; i < places->len && settings_speculate(&entry->first->settings); i++)
        if (drafting_is_baseline(place_at(places, i)->entry->first, entry->first))
            return comparison_ratio(place_at(places, i)->entry, entry, RATIO_INTERVAL);
    return (Ratio){NAN, NAN, NAN, NAN, NAN};
}

static void add_row(Table *table, const Place *place, Ratio speedup)
{
    const Entry *entry = place->entry;
    const Record *run = entry->first;
    g_autofree char *flags = spelling_of_run(run);
    g_autoptr(GString) notes = g_string_new(NULL);
    report_conditions(notes, entry, "");
    const char *texts[] = {run->machine,          run->model, run->quant, run->track,
                           run->settings.content, run->label, run->sweep, flags};
    double numbers[] = {place->ratio.candidate, entry->runs->len, (double)entry->series,
                        place->ratio.ratio,     place->ratio.low, place->ratio.high};
    table_add_texts(table, texts, G_N_ELEMENTS(texts));
    table_add_numbers(table, numbers, G_N_ELEMENTS(numbers));
    table_add_text(table, verdicts[place->standing]);
    table_add_numbers(table, (const double[]){speedup.ratio, speedup.low, speedup.high}, 3);
    for (const char *const *key = report_figure_keys; *key; key++)
        table_add_number(table, report_figure(entry, *key));
    table_add_text(table, notes->len ? notes->str : NULL);
}

static char *describe_fastest(const GArray *places)
{
    guint counts[G_N_ELEMENTS(verdicts)] = {0};
    for (guint i = 0; i < places->len; i++)
        counts[place_at(places, i)->standing]++;
    const Entry *fastest = place_at(places, 0)->entry;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Fastest: %s", side_name(BY_SETUP, fastest->first, NULL));
    if (count_confirming(fastest) >= RATIO_LEAST_RUNS)
        g_string_append_printf(text, ", confirmed by %u fresh runs", count_confirming(fastest));
    else if (fastest->first->stage)
        g_string_append(text,
                        ", but not confirmed: the search was cut short, or had too little time");
    if (places->len > 1 &&
        place_at(places, 1)->ratio.candidate > place_at(places, 0)->ratio.candidate)
        g_string_append_printf(text, "; %s ran faster, but was not confirmed",
                               side_name(BY_SETUP, place_at(places, 1)->entry->first, NULL));
    if (counts[PLACE_TIED])
        g_string_append_printf(text, "; %u cannot be told from it", counts[PLACE_TIED]);
    if (counts[PLACE_UNJUDGED])
        g_string_append_printf(text, "; %u cannot be judged without %d runs on each side",
                               counts[PLACE_UNJUDGED], RATIO_LEAST_RUNS);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

static Section *make_section(const GArray *places)
{
    const Record *fastest = place_at(places, 0)->entry->first;
    GString *title = g_string_new("Set-ups of");
    const char *parts[][2] = {{" ", fastest->model},
                              {" ", fastest->quant},
                              {", ", fastest->track},
                              {", ", fastest->settings.content},
                              {", on ", fastest->machine}};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i][1])
            g_string_append(g_string_append(title, parts[i][0]), parts[i][1]);
    Section *section = g_new(Section, 1);
    *section = (Section){g_string_free(title, FALSE), table_new(columns),
                         g_ptr_array_new_with_free_func(g_free)};
    for (guint i = 0; i < places->len; i++)
        add_row(section->table, place_at(places, i),
                speedup_of(places, place_at(places, i)->entry));
    table_hide_empty(section->table, optional_columns);
    g_ptr_array_add(section->caveats, describe_fastest(places));
    g_autofree char *flags = spelling_of_run(fastest);
    if (flags)
        g_ptr_array_add(section->caveats, g_strconcat("Its flags: ", flags, NULL));
    if (fastest->settings.n_parallel > 1)
        g_ptr_array_add(section->caveats,
                        g_strdup_printf("Its rate is the total of %.0f requests at once.",
                                        fastest->settings.n_parallel));
    for (guint i = 0; i < places->len; i++)
        report_add_meanings(section, place_at(places, i)->entry->first);
    return section;
}

GPtrArray *ranking_sections(const Comparison *comparison)
{
    g_autoptr(GPtrArray) rankings = ranking_of(comparison);
    GPtrArray *sections = g_ptr_array_new_with_free_func((GDestroyNotify)section_free);
    for (guint i = 0; i < rankings->len; i++)
        g_ptr_array_add(sections, make_section(rankings->pdata[i]));
    return sections;
}

bool ranking_has_sweep(const Records *records)
{
    for (guint i = 0; i < records->rows->len; i++)
        if (records_at(records, i)->sweep || records_at(records, i)->stage)
            return true;
    return false;
}
