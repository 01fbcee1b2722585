/* Frees the disk of a folder's old versions. No later version needs an earlier one's files. */
#pragma once

#include "harness/base/table.h"

/* Removes all versions but the newest keep, with their evidence and the bases that only they rest
 * on. Returns a table of the files, with their sizes in the column PRUNE_BYTES. It refuses while
 * the newest version is damaged or has lost its rows, which an older one may still have. */
enum { PRUNE_BYTES = 2 };
Table *prune_folder(const char *folder, guint keep, bool is_dry_run, GError **error);
