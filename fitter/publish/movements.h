/* What a version changed for its users: its new rows, and the predictions that moved. The fit's
 * report, store diff and the site all show these tables. */
#pragma once

#include "fitter/constants/constants.h"
#include "fitter/evidence/evidence.h"
#include "harness/base/table.h"

/* A table shows the rows that matter most, and total says how many there are. */
typedef struct {
    Table *table;
    size_t total;
    double median_error; /* of new rows that were predicted; unknown elsewhere */
} Excerpt;

void excerpt_clear(Excerpt *excerpt);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Excerpt, excerpt_clear)

/* The rows of after as given ones, then those that only before (which may be NULL) has. */
Evidence *movements_evidence(const Constants *before, const Constants *after, GError **error);

/* Each row that is given and not kept, against what before (which may be NULL) predicted for it. */
Excerpt movements_new_rows(const Evidence *evidence, const Constants *before);
/* The given rows that are held back. */
Excerpt movements_held_back(const Evidence *evidence);
/* The rows that are kept and not given. */
Excerpt movements_removed_rows(const Evidence *evidence);
/* Of the usual models on the usual devices, and on those that either version fitted by itself. */
Excerpt movements_predictions(const Constants *before, const Constants *after);

/* All of the above, in full. before may be NULL. */
cJSON *movements_to_json(const Evidence *evidence, const Constants *before, const Constants *after);

/* Of any rows, with their machines and what the constants (which may be NULL) predict for each. */
Table *movements_row_table(const GPtrArray *rows, const Constants *constants);
