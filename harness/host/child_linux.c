#include "harness/host/child_platform.h"

#include <glib.h>
#include <signal.h>
#include <sys/prctl.h>

const double child_rss_unit = 1024;

char *child_own_path(void)
{
    return g_file_read_link("/proc/self/exe", NULL);
}

/* A second line of defence, for when the guard is killed along with tokcal. */
void child_die_with_parent(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* So that "killall -9 tokcal" leaves the guard to do its work. */
void child_name_guard(void)
{
    prctl(PR_SET_NAME, "engine-guard");
}
