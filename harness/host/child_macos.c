#include "harness/host/child_platform.h"

#include <glib.h>
#include <limits.h>
#include <mach-o/dyld.h>
#include <stdlib.h>

const double child_rss_unit = 1;

char *child_own_path(void)
{
    char path[PATH_MAX];
    uint32_t size = sizeof path;
    return _NSGetExecutablePath(path, &size) ? NULL : realpath(path, NULL);
}

/* macOS has neither facility, so the guard alone ends the engine. */
void child_die_with_parent(void)
{
}

void child_name_guard(void)
{
}
