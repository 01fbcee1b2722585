/* The cells of the campaigns, and words for what tells them apart. */
#pragma once

#include "fitter/compare/sides.h"
#include "fitter/language/language.h"
#include "harness/record/group.h"

typedef struct {
    const Record *run; /* the first valid one */
    const GPtrArray *runs;
    guint setup; /* from 0; alike for one machine, engine and settings, whatever they ran */
} Result;

typedef struct {
    GArray *all;     /* of Result: one for each cell with a rate */
    GPtrArray *lost; /* of Records: one for each cell without */
    guint disturbed; /* of all, by other load */
    GPtrArray *cells;
} Results;

Results results_new(const Records *records);
void results_clear(Results *results);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Results, results_clear)

/* Of GPtrArrays of Result: those that the function takes, if there is one, and that differ only in
 * the record's fields that are named in varying, separated by spaces. */
GPtrArray *results_series(const Results *results, bool (*takes)(const Record *run),
                          const char *varying);

/* The Result that holds this run, or NULL. */
const Result *results_find(const Results *results, const Record *run);

/* The run's label without what a sweep gave it along the axis. Free with g_free. */
char *results_label_without(Axis axis, const Record *run);

/* Names for these runs from the fewest fields that tell them apart, and what they all share. */
typedef struct {
    GPtrArray *names;
    char *shared;
} Labels;

/* The fields in ignored are in neither. */
Labels labels_new(Language *language, const GPtrArray *runs, const char *ignored);
void labels_clear(Labels *labels);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Labels, labels_clear)

/* "threads=2 ubatch=512": every known setting, then the arguments; or NULL. Free with g_free. */
char *results_settings(const Settings *settings, const char *arguments);
