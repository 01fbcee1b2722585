#include "fitter/publish/campaign_plots.h"

#include "fitter/publish/axes.h"

enum { MOST_NAMED = 3 };

Exhibit exhibit_new(const char *kind, guint index, const char *caption)
{
    return (Exhibit){
        kind, caption, index, g_ptr_array_new(), g_ptr_array_new(), "", .alone = g_ptr_array_new()};
}

void exhibit_clear(Exhibit *exhibit)
{
    g_ptr_array_unref(exhibit->heads);
    g_ptr_array_unref(exhibit->shown);
    g_ptr_array_unref(exhibit->alone);
}

static const Result *result_at(const GPtrArray *results, guint index)
{
    return results->pdata[index];
}

/* A set-up has one colour throughout the page, while the colours last. Rows are named one by one
 * and may share a colour, but curves have only the legend. */
static void colour(Plot *plot, const GPtrArray *heads, bool are_rows)
{
    g_autoptr(GPtrArray) setups = g_ptr_array_new();
    g_autofree guint *places = g_new(guint, heads->len);
    bool are_few = true;
    for (guint i = 0; i < heads->len; i++) {
        void *setup = GUINT_TO_POINTER(result_at(heads, i)->setup);
        are_few &= result_at(heads, i)->setup < PLOT_STYLES;
        if (g_ptr_array_find(setups, setup, &places[i]))
            continue;
        places[i] = setups->len;
        g_ptr_array_add(setups, setup);
    }
    for (guint i = 0; i < heads->len && (are_rows || setups->len == heads->len); i++)
        plot_series_at(plot, i)->style =
            (int)(are_few ? result_at(heads, i)->setup : places[i] % PLOT_STYLES);
}

static bool is_missed(const Exhibit *exhibit, const Record *run)
{
    for (guint i = 0; i < exhibit->shown->len && (!exhibit->takes || exhibit->takes(run)); i++)
        if (!group_compare(result_at(exhibit->shown, i)->run, run, exhibit->alike))
            return true;
    return false;
}

static void add_note(GString *notes, const char *text)
{
    g_string_append(g_string_append(notes, notes->len ? "\n" : ""), text);
}

static void note_missed(GString *notes, Language *language, const char *key, const Exhibit *exhibit,
                        const GPtrArray *runs)
{
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0;
    for (guint i = 0; i < runs->len; i++) {
        const Record *run = runs->pdata[i];
        if (!is_missed(exhibit, run) || ++count > MOST_NAMED)
            continue;
        g_string_append_printf(names, "%s%s, %s, %s", names->len ? "; " : "",
                               run->label ? run->label : "?", run->model ? run->model : "?",
                               run->track);
        if (!record_is_ok(run))
            g_string_append_printf(names, " (%s)", run->status);
    }
    g_strdelimit(names->str, "\n", ' ');
    const char *more = language_number(language, (double)count - MOST_NAMED, 0);
    if (count)
        add_note(notes,
                 SAY_WITH(language, key,
                          count > MOST_NAMED ? SAY_WITH(language, "note.more", names->str, more)
                                             : names->str));
}

static char *make_notes(Language *language, const Results *results, const Exhibit *exhibit)
{
    GString *notes = g_string_new(NULL);
    guint disturbed = 0;
    bool has_forced = false, has_turn = false;
    for (guint i = 0; i < exhibit->shown->len; i++) {
        const Result *result = result_at(exhibit->shown, i);
        disturbed += group_was_disturbed(result->runs);
        has_forced |= result->run->acceptance_forced == FLAG_YES;
        has_turn |= side_is_turn(result->run);
    }
    if (results->disturbed)
        add_note(notes,
                 SAY_WITH(language, "note.load", language_number(language, results->disturbed, 0),
                          language_number(language, results->all->len, 0),
                          language_number(language, disturbed, 0),
                          language_number(language, exhibit->shown->len, 0)));
    if (has_forced && exhibit->is_of_rates)
        add_note(notes, SAY(language, "note.forced"));
    if (has_turn && exhibit->is_of_rates)
        add_note(notes, SAY(language, "note.turn"));
    note_missed(notes, language, "note.lost", exhibit, results->lost);
    note_missed(notes, language, "note.alone", exhibit, exhibit->alone);
    return g_string_free(notes, FALSE);
}

void exhibit_add(Page *page, const Results *results, const Exhibit *exhibit, Plot *plot,
                 GString *(*draw)(const Plot *plot))
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    for (guint i = 0; i < exhibit->heads->len; i++)
        g_ptr_array_add(runs, (Record *)result_at(exhibit->heads, i)->run);
    g_auto(Labels) labels = labels_new(page->language, runs, exhibit->ignored);
    for (guint i = 0; i < runs->len; i++)
        plot_series_at(plot, i)->name = labels.names->pdata[i];
    colour(plot, exhibit->heads, draw == plot_intervals);
    g_autofree char *notes = make_notes(page->language, results, exhibit);
    plot->note = notes;
    g_autofree char *name = g_strdup_printf(exhibit->index ? "campaign-%s-%u" : "campaign-%s",
                                            exhibit->kind, exhibit->index + 1);
    page_figure(page, draw(plot),
                (Figure){name, plot->title, SAY(page->language, exhibit->caption), labels.shared});
    plot->note = NULL;
}
