/* Child processes that cannot outlive tokcal, even when it is killed. */
#pragma once

#include "harness/base/error.h"

typedef struct Child Child;

/* Runs argv, with no shell, in a process group of its own. env NULL is our environment. Its
 * output and errors are appended to log_path (which may be NULL) without the home folder. */
Child *child_start(const char *const *argv, char **env, const char *log_path, GError **error);
/* Asks the group to end, and kills what is left after a few seconds. */
void child_stop(Child *child);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Child, child_stop)

GPid child_group(const Child *child);
/* NULL while it runs; then "exited with status 1" or "was killed by signal 9 (Killed)". */
const char *child_ending(Child *child);
bool child_succeeded(Child *child);
/* The most memory that it ever had resident; NAN while it runs. */
double child_peak_bytes(Child *child);
/* Returns whether it ended within the time. */
bool child_wait(Child *child, double seconds);

/* What it has printed, in whole lines, up to the last 8 MiB. Also brings the log up to date. */
const char *child_output(Child *child);

/* Runs argv to its end and returns what it printed, whatever its exit status. */
char *child_capture(const char *const *argv, char **env, double timeout_s, GError **error);

/* The absolute paths of the programs with these names (which end with NULL): on PATH, then in
 * ../.deps/<any>/bin beside tokcal and in $XDG_DATA_HOME/tokcal/engines/<any>/bin, where the
 * scripts install engines. A name with a slash stands for that file alone. */
GPtrArray *child_find_programs(const char *const *names);
