#include "harness/host/clock.h"

#include <math.h>
#include <signal.h>
#include <time.h>

static volatile sig_atomic_t interrupted;
static double stop_s = INFINITY;

static double system_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static const Clock system_clock = {system_now, g_get_real_time, poll};
static const Clock *source = &system_clock;

void clock_replace(const Clock *clock)
{
    source = clock ? clock : &system_clock;
}

double clock_now(void)
{
    return source->now();
}

double clock_age_s(gint64 wall_us)
{
    return (double)(source->wall_us() - wall_us) / G_USEC_PER_SEC;
}

int clock_poll(struct pollfd *descriptors, size_t count, double seconds)
{
    return source->poll(descriptors, (nfds_t)count, (int)ceil(1000 * fmax(seconds, 0)));
}

static void note_interrupt(G_GNUC_UNUSED int number)
{
    interrupted = 1;
}

void clock_catch_interrupts(void)
{
    struct sigaction action = {.sa_handler = note_interrupt};
    struct sigaction hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) /* as nohup leaves it */
        sigaction(SIGHUP, &action, NULL);
    /* A closed pipe or a file size limit must be an error that we can report. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void clock_stop_at(double time_s)
{
    stop_s = time_s;
}

bool clock_may_continue(GError **error)
{
    return (!interrupted && clock_now() < stop_s) || fail(error, ERROR_INTERRUPTED, "interrupted");
}

bool clock_sleep(double seconds, GError **error)
{
    /* In slices, since the signal may go to another thread. */
    double end = clock_now() + seconds;
    for (double left = seconds; left > 0 && clock_may_continue(NULL);) {
        clock_poll(NULL, 0, MIN(left, 0.25));
        left = end - clock_now();
    }
    return clock_may_continue(error);
}
