/* Time stands still while tokcal works. When it would wait, it tells the mock until when, and the
 * mock moves the time on to whichever of the two has something to do first. */
#include "tests/support/mock_clock.h"

#include "harness/host/clock.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static int mock = -1;
static _Atomic double now_s; /* the monitor's thread reads it too */

static void ask(double until_s, double descriptors)
{
    double question[] = {until_s, descriptors}, answer = 0;
    if (write(mock, question, sizeof question) != sizeof question ||
        recv(mock, &answer, sizeof answer, MSG_WAITALL) != sizeof answer)
        g_error("the mock does not tell the time");
    now_s = answer;
}

static double now(void)
{
    return now_s;
}

/* Before all that the kernel stamps, so that its stamps are not used. */
static gint64 wall_us(void)
{
    return 0;
}

static int wait_for(struct pollfd *descriptors, nfds_t count, int ms)
{
    double until_s = now_s + ms / 1000.0;
    int events = poll(descriptors, count, 0);
    while (!events && now_s < until_s) {
        ask(until_s, (double)count);
        events = poll(descriptors, count, 0);
    }
    return events;
}

void mock_clock_follow(void)
{
    static const Clock clock = {now, wall_us, wait_for};
    const char *port = g_getenv("MOCK_CLOCK");
    if (!port)
        return;
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((guint16)g_ascii_strtoull(port, NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    mock = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(mock, (struct sockaddr *)&address, sizeof address) != 0)
        g_error("no mock listens on port %s", port);
    ask(0, 0);
    clock_replace(&clock);
}
