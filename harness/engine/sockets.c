#include "harness/engine/sockets.h"

#include "harness/host/clock.h"

#include <math.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>

static int watch(G_GNUC_UNUSED CURL *curl, curl_socket_t fd, int what, void *data,
                 G_GNUC_UNUSED void *assigned)
{
    const Sockets *sockets = data;
    GArray *watched = sockets->watched;
    if (sockets->stamps && what != CURL_POLL_REMOVE)
        setsockopt(fd, SOL_SOCKET, SO_TIMESTAMP, &(int){1}, sizeof(int));
    struct pollfd entry = {
        fd, (short)((what & CURL_POLL_IN ? POLLIN : 0) | (what & CURL_POLL_OUT ? POLLOUT : 0)), 0};
    for (guint i = 0; i < watched->len; i++)
        if (g_array_index(watched, struct pollfd, i).fd == fd)
            g_array_remove_index(watched, i);
    if (what != CURL_POLL_REMOVE)
        g_array_append_val(watched, entry);
    return 0;
}

static int set_timer(G_GNUC_UNUSED CURLM *multi, long ms, void *data)
{
    ((Sockets *)data)->due_s = ms < 0 ? INFINITY : clock_now() + (double)ms / 1000;
    return 0;
}

void sockets_init(Sockets *sockets, bool stamps)
{
    *sockets = (Sockets){curl_multi_init(),
                         g_array_new(FALSE, FALSE, sizeof(struct pollfd)),
                         g_array_new(FALSE, FALSE, sizeof(struct pollfd)),
                         INFINITY,
                         stamps,
                         NAN};
    curl_multi_setopt(sockets->multi, CURLMOPT_PIPELINING, (long)CURLPIPE_NOTHING);
    curl_multi_setopt(sockets->multi, CURLMOPT_SOCKETFUNCTION, watch);
    curl_multi_setopt(sockets->multi, CURLMOPT_SOCKETDATA, sockets);
    curl_multi_setopt(sockets->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(sockets->multi, CURLMOPT_TIMERDATA, sockets);
}

void sockets_clear(Sockets *sockets)
{
    curl_multi_cleanup(sockets->multi);
    g_array_unref(sockets->watched);
    g_array_unref(sockets->ready);
}

/* A batch's tokens come together, and are read one after the other. Linux knows when a socket's
 * last bytes came, though by the wall clock, which may have been set since. */
static double arrival_s(int fd)
{
    const double oldest_s = 0.5;
    char bytes[4096];
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(struct timeval))];
    } control;
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, sizeof bytes},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t length = recvmsg(fd, &message, MSG_PEEK | MSG_DONTWAIT);
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (length <= 0 || length == sizeof bytes || !header || header->cmsg_type != SCM_TIMESTAMP)
        return NAN;
    struct timeval stamp;
    memcpy(&stamp, CMSG_DATA(header), sizeof stamp);
    double age_s = clock_age_s(G_USEC_PER_SEC * stamp.tv_sec + stamp.tv_usec);
    return age_s >= 0 && age_s < oldest_s ? clock_now() - age_s : NAN;
}

void sockets_step(Sockets *sockets, double until_s, bool is_timed)
{
    GArray *watched = sockets->watched, *ready = sockets->ready;
    double wait_s = fmin(until_s, sockets->due_s) - clock_now();
    int events = clock_poll((struct pollfd *)watched->data, watched->len, wait_s), running = 0;
    /* Copied first, since handling one changes the list. */
    g_array_set_size(ready, 0);
    for (guint i = 0; events > 0 && i < watched->len; i++)
        if (g_array_index(watched, struct pollfd, i).revents)
            g_array_append_val(ready, g_array_index(watched, struct pollfd, i));
    for (guint i = 0; i < ready->len; i++) {
        struct pollfd entry = g_array_index(ready, struct pollfd, i);
        sockets->arrived_s =
            is_timed && sockets->stamps && entry.revents & POLLIN ? arrival_s(entry.fd) : NAN;
        curl_multi_socket_action(sockets->multi, entry.fd,
                                 (entry.revents & ~POLLOUT ? CURL_CSELECT_IN : 0) |
                                     (entry.revents & POLLOUT ? CURL_CSELECT_OUT : 0),
                                 &running);
    }
    sockets->arrived_s = NAN;
    if (clock_now() >= sockets->due_s) {
        curl_multi_socket_action(sockets->multi, CURL_SOCKET_TIMEOUT, 0, &running);
        long ms = -1; /* libcurl tells of its timer only when that has changed */
        curl_multi_timeout(sockets->multi, &ms);
        set_timer(sockets->multi, ms, sockets);
    }
}
