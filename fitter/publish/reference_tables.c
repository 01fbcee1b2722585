#include "fitter/publish/reference_tables.h"

#include "fitter/import/reference.h"
#include "fitter/publish/campaign_plots.h"
#include "fitter/publish/plot.h"
#include "harness/model/quant.h"
#include "harness/record/group.h"

enum { MOST_SIDES = 16, MOST_BARS = 40, NAMING_COLUMNS = 4 };

typedef struct {
    const char *protocol, *key, *title, *text; /* the last two are keys of phrases */
    bool is_by_machine;
} Layout;

static const Layout layouts[] = {
    {REFERENCE_HARDWARE, "hardware", "sides.hardware", "sides.hardware_text", true},
    {REFERENCE_ENGINES, "engines", "sides.engines", "sides.engines_text", false},
};

/* A row of the table. */
typedef struct {
    const Record *first;
    const char *quants;
    const Result *of[MOST_SIDES];
} Line;

/* A machine's name comes with its build, since the builds may differ. */
static const char *side_of(const Layout *layout, const Record *run)
{
    if (!layout->is_by_machine)
        return g_intern_string(run->engine);
    g_autofree char *name = known(run->build)
                                ? g_strdup_printf("%s, b%.0f", run->machine, run->build)
                                : g_strjoin(", ", run->machine, run->engine_version, NULL);
    return g_intern_string(name);
}

/* What the sides of a line share besides the track and the model. */
static const char *ground_of(const Layout *layout, const Record *run)
{
    return layout->is_by_machine ? run->engine : run->machine;
}

static double whole_bits(const Record *run)
{
    const Quant *quant = run->quant ? quant_find(run->quant, NULL) : NULL;
    return quant ? floor(quant->bits) : NAN;
}

static int compare_work(const Layout *layout, const Record *a, const Record *b)
{
    int order = -g_strcmp0(a->test, b->test);
    order = order ? order : (a->n_tokens > b->n_tokens) - (a->n_tokens < b->n_tokens);
    order = order ? order : g_strcmp0(a->track, b->track);
    order = order ? order : g_strcmp0(ground_of(layout, a), ground_of(layout, b));
    return order ? order : group_compare(a, b, (const char *[]){"params", "model", NULL});
}

static int compare_results(const void *first, const void *second, void *layout)
{
    const Record *a = (*(const Result *const *)first)->run;
    const Record *b = (*(const Result *const *)second)->run;
    int order = compare_work(layout, a, b);
    return order ? order
                 : group_compare(a, b, (const char *[]){"model_format", "quant", "machine", NULL});
}

/* Weights of another format stand beside those of as many bits. */
static Line *find_line(const Layout *layout, GArray *lines, const Record *run, guint side)
{
    for (guint i = lines->len;
         i-- && !compare_work(layout, g_array_index(lines, Line, i).first, run);) {
        Line *line = &g_array_index(lines, Line, i);
        if (line->of[side])
            continue;
        if (!g_strcmp0(line->first->quant, run->quant))
            return line;
        if (g_strcmp0(line->first->model_format, run->model_format) &&
            whole_bits(line->first) == whole_bits(run)) {
            g_autofree char *both = g_strjoin(" / ", line->quants, run->quant, NULL);
            line->quants = g_intern_string(both);
            return line;
        }
    }
    g_array_append_vals(lines, &(Line){.first = run, .quants = run->quant}, 1);
    return &g_array_index(lines, Line, lines->len - 1);
}

static void add_table(Page *page, const Layout *layout, const GArray *lines, const GPtrArray *sides)
{
    Column columns[NAMING_COLUMNS + MOST_SIDES + 1] = {
        {"track", "Track", CELL_TEXT, 0},
        layout->is_by_machine ? (Column){"engine", "Engine", CELL_TEXT, 0}
                              : (Column){"machine", "Machine", CELL_TEXT, 0},
        {"model", "Model", CELL_TEXT, 0},
        {"quant", "Quant", CELL_TEXT, 0}};
    for (guint i = 0; i < sides->len; i++)
        columns[NAMING_COLUMNS + i] = (Column){sides->pdata[i], sides->pdata[i], CELL_NUMBER, 1};
    Table *table = table_new(columns);
    for (guint i = 0; i < lines->len; i++) {
        const Line *line = &g_array_index(lines, Line, i);
        const char *names[NAMING_COLUMNS] = {line->first->track, ground_of(layout, line->first),
                                             line->first->model, line->quants};
        table_add_texts(table, names, NAMING_COLUMNS);
        for (guint side = 0; side < sides->len; side++)
            table_add_number(table, line->of[side] ? group_median(line->of[side]->runs, NULL).median
                                                   : NAN);
    }
    page_table(page, layout->key, SAY(page->language, "sides.rates"), table, "");
}

static const char *subject_of_plot(const Layout *layout, const Record *run)
{
    return layout->is_by_machine ? run->model : run->machine;
}

/* Plots the lines from first on that share its track and subject, and returns the next. */
static guint add_plot(Page *page, const Layout *layout, const GArray *lines, guint first,
                      const GPtrArray *sides)
{
    Language *language = page->language;
    const Line *all = (const Line *)lines->data;
    const char *track = all[first].first->track;
    const char *subject = subject_of_plot(layout, all[first].first);
    g_autofree char *title = g_strjoin(", ", track, subject, NULL);
    g_auto(Plot) plot = plot_new(language, title, SAY(language, "axis.tokens"), NULL);
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    plot.starts_at_zero = true;
    guint end = first;
    for (; end < lines->len && text_is(all[end].first->track, track) &&
           text_is(subject_of_plot(layout, all[end].first), subject);
         end++) {
        for (guint side = 0; side < sides->len && labels->len < MOST_BARS; side++) {
            const Result *it = all[end].of[side];
            if (!it)
                continue;
            const Record *run = it->run;
            g_ptr_array_add(labels,
                            g_strjoin(", ", layout->is_by_machine ? run->machine : run->model,
                                      run->engine, run->quant, NULL));
            Series *bar = plot_add_series(&plot, labels->pdata[labels->len - 1]);
            bar->style = (int)(side % PLOT_STYLES);
            Median rate = group_median(it->runs, NULL);
            plot_add(bar, (Dot){0, rate.median, rate.low, rate.high, NAN});
        }
    }
    g_autofree char *name = g_strdup_printf("campaign-%s-%u", layout->key, first + 1);
    page_figure(page, plot_intervals(&plot),
                (Figure){name, title, SAY(language, "sides.bars"), NULL});
    return end;
}

static void add_layout(Page *page, const Layout *layout, const GArray *results, bool with_plots)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (guint i = 0; i < results->len; i++)
        if (text_is(g_array_index(results, Result, i).run->protocol, layout->protocol))
            g_ptr_array_add(sorted, &g_array_index(results, Result, i));
    g_ptr_array_sort_with_data(sorted, compare_results, (void *)layout);
    g_autoptr(GPtrArray) sides = g_ptr_array_new();
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Line));
    for (guint i = 0; i < sorted->len; i++) {
        const Result *result = sorted->pdata[i];
        const char *name = side_of(layout, result->run);
        guint side = sides->len;
        if (!g_ptr_array_find(sides, name, &side))
            g_ptr_array_add(sides, (char *)name);
        if (sides->len > MOST_SIDES) /* too wide to read; the medians have them all */
            return;
        find_line(layout, lines, result->run, side)->of[side] = result;
    }
    if (sides->len < 2)
        return;
    page_heading(page, SAY(page->language, layout->title));
    page_paragraph(page, SAY(page->language, layout->text));
    g_string_append(page->html, "<div class=\"figures\">");
    const Line *all = (const Line *)lines->data;
    for (guint first = 0, count = 0; with_plots && first < lines->len && count < MOST_PLOTS &&
                                     text_is(all[first].first->track, all->first->track);
         count++)
        first = add_plot(page, layout, lines, first, sides);
    g_string_append(page->html, "</div>\n");
    add_table(page, layout, lines, sides);
}

void reference_tables_add(Page *page, const Records *records, bool with_plots)
{
    bool has_any = false, has_short_prompts = false;
    for (guint i = 0; i < records->rows->len; i++) {
        has_any |= reference_is_source_of(records_at(records, i));
        has_short_prompts |=
            text_is(records_at(records, i)->input_count_source, REFERENCE_ESTIMATE);
    }
    if (!has_any)
        return;
    page_paragraph(page, SAY(page->language, "sides.source"));
    if (has_short_prompts)
        page_paragraph(page, SAY(page->language, "sides.short_prompts"));
    g_auto(Results) results = results_new(records);
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        add_layout(page, &layouts[i], results.all, with_plots);
    page_heading(page, SAY(page->language, "sides.rest"));
}
