/* What child.c needs from each operating system. */
#pragma once

/* The path of the running program, or NULL. Free with g_free. */
char *child_own_path(void);

/* The unit of ru_maxrss, in bytes. */
extern const double child_rss_unit;

/* Both run between fork and exec, and so may only make system calls. */
void child_die_with_parent(void);
void child_name_guard(void);
