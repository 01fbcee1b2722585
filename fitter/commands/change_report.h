/* What a version changed, for a terminal. */
#pragma once

#include "fitter/store/store.h"

/* Appends a line that is safe for a terminal. */
void report_line(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The new rows against what before predicted, and those held back. before may be NULL. */
void change_report_rows(GString *out, const Evidence *evidence, const Constants *before,
                        const char *folder);
void change_report_removed(GString *out, const Evidence *evidence);
void change_report_predictions(GString *out, const Constants *before, const Constants *after);
/* Which version is in force after a revision, and where. */
void change_report_version(GString *out, const Revision *revision, const Constants *in_force);
