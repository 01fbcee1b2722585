#include "harness/host/child.h"

#include "harness/base/private.h"
#include "harness/host/child_platform.h"
#include "harness/host/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEPT_OUTPUT_BYTES = 8 << 20, STOP_GRACE_S = 3, MOST_DESCRIPTORS = 1024 };

struct Child {
    GPid pid;
    GPid guard;   /* leads the process group, and kills it when the lifeline closes */
    int lifeline; /* a pipe's end that only we hold, so it closes however we end */
    int spool;    /* a nameless file: a full pipe would stall the engine, and the raw output holds
                   * paths that must not reach the results */
    off_t spool_read;
    FILE *log;
    GString *partial_line, *output;
    char *ending;
    bool succeeded;
    struct rusage usage;
};

G_GNUC_NORETURN static void guard(int lifeline)
{
    static const int ignored[] = {SIGINT, SIGTERM, SIGHUP};
    if (setpgid(0, 0) != 0)
        _exit(1);
    child_name_guard();
    for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
        signal(ignored[i], SIG_IGN);
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        if (fd != lifeline)
            close(fd);
    char byte = 0;
    while (read(lifeline, &byte, 1) < 0 && errno == EINTR)
        continue;
    kill(0, SIGKILL);
    _exit(1);
}

/* The guard comes first, so there is no moment at which the engine runs unguarded. */
static bool start_guard(Child *child, GError **error)
{
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return false;
    child->guard = fork();
    if (child->guard == 0)
        guard(ends[0]);
    child->lifeline = ends[1];
    close(ends[0]);
    if (child->guard < 0)
        return fail_errno(error, "tokcal", "start a process");
    setpgid(child->guard, child->guard);
    return true;
}

static void join_group(void *data)
{
    const Child *child = data;
    if (setpgid(0, child->guard) != 0)
        _exit(127);
    child_die_with_parent();
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
}

static bool open_output(Child *child, const char *log_path, GError **error)
{
    g_autofree char *spool_path = NULL;
    child->spool = g_file_open_tmp("tokcal-XXXXXX", &spool_path, error);
    if (child->spool < 0)
        return false;
    unlink(spool_path);
    fcntl(child->spool, F_SETFD, FD_CLOEXEC);
    fcntl(child->spool, F_SETFL, O_APPEND);
    if (log_path && !(child->log = fopen(log_path, "ae")))
        return fail_errno(error, log_path, "write");
    return true;
}

static void log_command(Child *child, const char *const *argv)
{
    g_autofree char *program = g_path_get_basename(argv[0]);
    g_autofree char *arguments = g_strjoinv(" ", (char **)argv + 1);
    g_autofree char *scrubbed = private_scrub(arguments, NULL);
    fprintf(child->log, "$ %s %s\n", program, scrubbed);
    fflush(child->log);
}

Child *child_start(const char *const *argv, char **env, const char *log_path, GError **error)
{
    g_autoptr(Child) child = g_new0(Child, 1);
    child->lifeline = child->spool = -1;
    child->partial_line = g_string_new(NULL);
    child->output = g_string_new(NULL);
    if (!start_guard(child, error) || !open_output(child, log_path, error))
        return NULL;
    if (child->log)
        log_command(child, argv);
    g_autoptr(GError) cause = NULL;
    if (g_spawn_async_with_fds(NULL, (char **)argv, env, G_SPAWN_DO_NOT_REAP_CHILD, join_group,
                               child, &child->pid, -1, child->spool, child->spool, &cause))
        return g_steal_pointer(&child);
    g_set_error_literal(error, TOKCAL_ERROR, ERROR_ENGINE, cause->message);
    return NULL;
}

GPid child_group(const Child *child)
{
    return child->guard;
}

const char *child_ending(Child *child)
{
    int status = 0;
    if (child->ending || wait4(child->pid, &status, WNOHANG, &child->usage) != child->pid)
        return child->ending;
    child->succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0;
    child->ending = WIFEXITED(status)
                        ? g_strdup_printf("exited with status %d", WEXITSTATUS(status))
                        : g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(status),
                                          g_strsignal(WTERMSIG(status)));
    return child->ending;
}

bool child_succeeded(Child *child)
{
    return child_ending(child) && child->succeeded;
}

double child_peak_bytes(Child *child)
{
    return child_ending(child) && child->usage.ru_maxrss > 0
               ? (double)child->usage.ru_maxrss * child_rss_unit
               : NAN;
}

bool child_wait(Child *child, double seconds)
{
    /* Short naps first, for quick programs; long ones later, to leave a measurement alone. */
    double start = clock_now();
    while (!child_ending(child) && clock_now() - start < seconds)
        g_usleep((gulong)(1e6 * CLAMP((clock_now() - start) / 4, 0.002, 0.1)));
    return child->ending;
}

static void keep_lines(Child *child, size_t length)
{
    g_autofree char *lines = g_utf8_make_valid(child->partial_line->str, (gssize)length);
    g_string_erase(child->partial_line, 0, (gssize)length);
    if (child->output->len > KEPT_OUTPUT_BYTES)
        g_string_erase(child->output, 0, KEPT_OUTPUT_BYTES / 2);
    g_string_append(child->output, lines);
    if (!child->log)
        return;
    g_autofree char *scrubbed = private_scrub(lines, NULL);
    fputs(scrubbed, child->log);
    fflush(child->log);
}

const char *child_output(Child *child)
{
    GString *partial = child->partial_line;
    bool has_ended = child_ending(child);
    char block[1 << 14];
    for (ssize_t got; (got = pread(child->spool, block, sizeof block, child->spool_read)) > 0;) {
        child->spool_read += got;
        g_string_append_len(partial, block, got);
        size_t rest = 0;
        while (rest < (size_t)got && block[(size_t)got - 1 - rest] != '\n')
            rest++;
        if (rest < (size_t)got || partial->len > KEPT_OUTPUT_BYTES)
            keep_lines(child, partial->len - rest);
    }
    if (has_ended && partial->len)
        keep_lines(child, partial->len);
    return child->output->str;
}

static void reap(GPid pid)
{
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}

void child_stop(Child *child)
{
    if (child->pid > 0 && !child_ending(child)) {
        kill(-child->guard, SIGTERM);
        child_wait(child, STOP_GRACE_S);
    }
    if (child->guard > 0) {
        kill(-child->guard, SIGKILL);
        reap(child->guard);
    }
    if (child->pid > 0) {
        if (!child_ending(child))
            kill(child->pid, SIGKILL); /* it may have left the group */
        child_wait(child, G_MAXDOUBLE);
        child_output(child);
    }
    if (child->log)
        fclose(child->log);
    if (child->lifeline >= 0)
        close(child->lifeline);
    if (child->spool >= 0)
        close(child->spool);
    g_string_free(child->partial_line, TRUE);
    g_string_free(child->output, TRUE);
    g_free(child->ending);
    g_free(child);
}

char *child_capture(const char *const *argv, char **env, double timeout_s, GError **error)
{
    g_autoptr(Child) child = child_start(argv, env, NULL, error);
    double deadline = clock_now() + timeout_s;
    while (child && !child_wait(child, 0.25)) {
        if (!clock_may_continue(error))
            return NULL;
        if (clock_now() > deadline) {
            g_set_error(error, TOKCAL_ERROR, ERROR_ENGINE, "%s did not end within %.0f s", argv[0],
                        timeout_s);
            return NULL;
        }
    }
    return child ? g_strdup(child_output(child)) : NULL;
}

static void add_program(GPtrArray *paths, const char *folder, const char *name)
{
    g_autofree char *joined = g_build_filename(folder, name, NULL);
    g_autofree char *path = g_canonicalize_filename(joined, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) && !g_file_test(path, G_FILE_TEST_IS_DIR) &&
        !g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
        g_ptr_array_add(paths, g_steal_pointer(&path));
}

static void add_installed(GPtrArray *paths, const char *parent, const char *const *names)
{
    g_autoptr(GDir) folder = g_dir_open(parent, 0, NULL);
    for (const char *entry; folder && (entry = g_dir_read_name(folder));) {
        g_autofree char *bin = g_build_filename(parent, entry, "bin", NULL);
        for (const char *const *name = names; *name; name++)
            add_program(paths, bin, *name);
    }
}

GPtrArray *child_find_programs(const char *const *names)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (strchr(*names, '/')) {
        add_program(paths, "", *names);
        return paths;
    }
    g_auto(GStrv) folders =
        g_strsplit(g_getenv("PATH") ? g_getenv("PATH") : "/bin:/usr/bin", ":", -1);
    for (char **folder = folders; *folder; folder++)
        for (const char *const *name = names; *name; name++)
            add_program(paths, *folder, *name);
    g_autofree char *self = child_own_path();
    g_autofree char *deps = self ? g_canonicalize_filename("../../.deps", self) : NULL;
    g_autofree char *engines = g_build_filename(g_get_user_data_dir(), "tokcal/engines", NULL);
    if (deps)
        add_installed(paths, deps, names);
    add_installed(paths, engines, names);
    return paths;
}
