/* Plots of what the campaigns measured. Each is drawn only where the records vary in what it shows.
 */
#pragma once

#include "fitter/publish/page.h"
#include "fitter/publish/plot.h"
#include "fitter/publish/results.h"

/* Of one kind. The tables have all the rest. */
enum { MOST_PLOTS = 8, MOST_INTERVALS = 24 };

/* Each returns whether every result found room in its plots. */
bool curve_plots_add(Page *page, const Results *results);
bool bar_plots_add(Page *page, const Results *results);
/* Against a baseline, for each thing that the records can be compared by. */
bool ratio_plots_add(Page *page, const Results *results, const Records *records);

/* What a plot of results is made of. */
typedef struct {
    const char *kind, *caption;
    guint index;         /* among the plots of its kind */
    GPtrArray *heads;    /* of Results: the one that names and colours each series */
    GPtrArray *shown;    /* of Results: all that its figures come from */
    const char *ignored; /* the fields that name no series, separated by spaces */
    /* It says which cells have no valid run, of those that takes takes (if it is given) and that
     * agree with one that is shown in the fields of alike. */
    bool (*takes)(const Record *run);
    const char *const *alike;
    GPtrArray *alone; /* of Records that it leaves out for lack of a counterpart */
    bool is_of_rates;
} Exhibit;

Exhibit exhibit_new(const char *kind, guint index, const char *caption);
void exhibit_clear(Exhibit *exhibit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exhibit, exhibit_clear)

/* Names and colours the plot's series, adds what a reader must know, and puts it on the page. */
void exhibit_add(Page *page, const Results *results, const Exhibit *exhibit, Plot *plot,
                 GString *(*draw)(const Plot *plot));
