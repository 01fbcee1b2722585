/* Time, and being told to stop. */
#pragma once

#include "harness/base/error.h"

#include <poll.h>

/* Seconds on a clock that never steps. */
double clock_now(void);
/* Seconds since the wall clock showed this; negative if it has been set back since. */
double clock_age_s(gint64 wall_us);
/* As poll, for whole milliseconds. Without descriptors it only lets the time pass. */
int clock_poll(struct pollfd *descriptors, size_t count, double seconds);

/* Where time comes from. A test puts its own in the system's place, before any thread starts, so
 * that its figures do not depend on the machine's load. NULL puts the system's back. */
typedef struct {
    double (*now)(void);
    gint64 (*wall_us)(void);
    int (*poll)(struct pollfd *descriptors, nfds_t count, int ms);
} Clock;
void clock_replace(const Clock *clock);

/* From now on Ctrl-C, SIGTERM and SIGHUP ask for an orderly stop instead of ending the process. */
void clock_catch_interrupts(void);
/* Until it is moved again, a time on clock_now from which a stop counts as asked for. */
void clock_stop_at(double time_s);
/* False, with ERROR_INTERRUPTED, once a stop has been asked for. */
bool clock_may_continue(GError **error);
/* Ends early, as clock_may_continue, if a stop is asked for. */
bool clock_sleep(double seconds, GError **error);
