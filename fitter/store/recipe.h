/* All that a version of the constants follows from, beside its rows. It stands in the first line of
 * the version's evidence file. */
#pragma once

#include "fitter/evidence/evidence.h"
#include "fitter/fit/refit.h"

/* With neither a built-in version nor a file, the constants are made from nothing. */
typedef struct {
    const char *built_in; /* never freed */
    bool follows;         /* a newer built-in version takes its place */
    Constants *file;      /* a base that is not built in; what of it is the user's own stays */
    double min_devices;
    GPtrArray *replaced; /* backends; ends with NULL */
    GArray *forms;       /* holds the user's own form; NULL for the newest built-in one */
    GStringChunk *strings;

    /* These are not stored. */
    bool compares_forms; /* the user's with the built-in one */
    bool is_release;     /* it keeps no machines, and gets the next rules */
} Recipe;

Recipe recipe_new(void);
void recipe_clear(Recipe *recipe);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recipe, recipe_clear)

/* The first line of the evidence beside a stored version; NULL if it has none, or with error set.
 */
cJSON *recipe_heading(const Constants *version, GError **error);
/* The same, whichever constants it was written for. */
cJSON *recipe_stored_heading(const char *folder, const char *version, GError **error);
bool recipe_exists(const Constants *version);
/* Whether a stored version was written with evidence that is now gone, or has no first line. */
bool recipe_is_lost(const Constants *version);
/* The recipe and the rows of a version that has an evidence file. recipe may be NULL. */
bool recipe_read(Recipe *recipe, Evidence *evidence, bool as_given, const char *folder,
                 const char *version, GError **error);
/* The same of any version. One with no evidence is its own base. A base that was chosen stays,
 * unless it is the newest built-in one. */
bool recipe_of(Recipe *recipe, Evidence *evidence, const Constants *version, bool is_chosen,
               GError **error);
/* Writes the version's evidence file, and its base if that is not built in. */
bool recipe_write(const Recipe *recipe, const Evidence *evidence, const Constants *version,
                  const char *folder, GError **error);

/* Whether a stored version rests on built-in constants that newer ones should replace. One whose
 * evidence is lost stays as it is, so that the file can be put back. */
bool recipe_is_outdated(const Constants *version);

/* As refit, after moving the recipe onto the newest built-in constants if it follows them. */
Constants *recipe_fit(Recipe *recipe, Evidence *evidence, FitOutcome *outcome, GError **error);
