/* A run's settings as its engine's own user would write them. */
#pragma once

#include "harness/engine/engine.h"

/* "-t 2 -ub 512 -np 4 -c 4096", with the campaign's extra arguments; NULL if there is nothing to
 * say. Free with g_free. */
char *spelling_of_run(const Record *run);
