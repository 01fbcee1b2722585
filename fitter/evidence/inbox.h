/* The inputs in a folder of logs, tables, run folders and subfolders. */
#pragma once

#include "harness/base/error.h"

enum { INBOX_MAX_FILES = 10000, INBOX_MAX_DEPTH = 16 };

typedef struct {
    char *path;    /* of a run folder, its records */
    char *name;    /* the path from the folder on: "ann/bench.log" */
    char *problem; /* why it cannot be an input, after its path; else NULL */
} InboxFile;

/* Whether the path is a folder, and not a run's. */
bool inbox_is(const char *path);

/* Of InboxFile, by name. Hidden files are not listed, and nor is anything in a run folder but its
 * records. Fails past the limits. */
GArray *inbox_list(const char *folder, GError **error);
