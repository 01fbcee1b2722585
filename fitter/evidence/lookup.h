/* Finds the rows that a user names. */
#pragma once

#include "fitter/evidence/evidence.h"

/* Of Row: those of an input, by its listed name or by its path; of a line of one ("bench.log:12");
 * of the inputs in a folder; of a credited source; or of a machine. NULL if there are none, or if
 * the name could mean several inputs, which error then lists. is_line may be NULL. */
GPtrArray *lookup_rows(const Evidence *evidence, const char *name, bool *is_line, GError **error);
