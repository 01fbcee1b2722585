#include "fitter/store/folder.h"

#include "fitter/constants/builtin.h"
#include "fitter/constants/file.h"
#include "harness/base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

struct StoreLock {
    int fd;
};

char *store_folder(void)
{
    return g_build_filename(g_get_user_data_dir(), "tokcal", "constants", NULL);
}

char *store_path(const char *folder, const char *version)
{
    g_autofree char *name = g_strconcat(version, ".json", NULL);
    return g_build_filename(folder, name, NULL);
}

char *store_evidence_path(const char *folder, const char *version)
{
    g_autofree char *name = g_strconcat(version, ".csv", NULL);
    return g_build_filename(folder, "evidence", name, NULL);
}

char *store_base_path(const char *folder, const char *name)
{
    g_autofree char *file = g_path_get_basename(name);
    return g_build_filename(folder, "evidence", file, NULL);
}

char **store_versions(const char *folder, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, &cause);
    if (!entries && cause->code != G_FILE_ERROR_NOENT &&
        (cause->code != G_FILE_ERROR_NOTDIR || g_file_test(folder, G_FILE_TEST_EXISTS))) {
        g_set_error(
            error, TOKCAL_ERROR, ERROR_IO,
            "%s. Make it a folder that you may read, or move it aside; --constants " STORE_BUILT_IN
            "%s "
            "predicts without it",
            cause->message, builtin_newest());
        return NULL;
    }
    GPtrArray *versions = g_ptr_array_new();
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (!g_str_has_suffix(name, ".json"))
            continue;
        g_autofree char *version = g_strndup(name, strlen(name) - strlen(".json"));
        if (version_is_valid(version))
            g_ptr_array_add(versions, g_steal_pointer(&version));
    }
    g_ptr_array_sort(versions, version_compare_pointers);
    g_ptr_array_add(versions, NULL);
    return (char **)g_ptr_array_free(versions, FALSE);
}

static const char *last_of(char **versions)
{
    return versions && *versions ? versions[g_strv_length(versions) - 1] : NULL;
}

static char *quote(const char *word)
{
    bool is_plain = *word != '~';
    for (const char *at = word; *at; at++)
        is_plain &= g_ascii_isalnum(*at) || strchr("/._-+:~", *at);
    return is_plain ? g_strdup(word) : g_shell_quote(word);
}

char *store_command_line(const char *action, const char *name, const char *folder)
{
    g_autofree char *usual = store_folder();
    g_autofree char *what = quote(name);
    g_autofree char *where = quote(folder);
    bool is_usual = g_str_equal(folder, usual);
    return g_strdup_printf("tokcal store %s %s%s%s", action, what, is_usual ? "" : " --folder ",
                           is_usual ? "" : where);
}

char *store_use_line(const char *folder, const char *version, bool of_earlier)
{
    g_auto(GStrv) versions = store_versions(folder, NULL);
    const char *own = of_earlier ? NULL : version;
    for (char **other = versions;
         of_earlier && other && *other && version_compare(*other, version) < 0; other++)
        own = *other;
    const char *name = own ? own : builtin_newest();
    const char *which = own ? STORE_OWN : STORE_BUILT_IN;
    g_autofree char *choice =
        g_strconcat(store_name_clashes(name, folder) ? which : "", name, NULL);
    return store_command_line("use", choice, folder);
}

void store_advise(const char *folder, const char *version, bool evidence_is_damaged, GError **error)
{
    if (!error || !*error)
        return;
    g_autofree char *evidence = store_evidence_path(folder, version);
    bool has_rows = !evidence_is_damaged && g_file_test(evidence, G_FILE_TEST_EXISTS);
    g_autofree char *command = store_use_line(folder, version, !has_rows);
    g_autofree char *cause = (*error)->message;
    (*error)->message = g_strdup_printf(
        "%s. \"%s\" %s%s", cause, command,
        has_rows ? "makes it anew from its evidence" : "goes back to the version before it",
        evidence_is_damaged ? ", and tokcal fit takes the rows that are left" : "");
}

cJSON *store_read_head(const char *folder, const char *version)
{
    static const char ending[] = "\n}\n";
    char head[1024] = "";
    char tail[sizeof ending] = "";
    g_autofree char *path = store_path(folder, version);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    bool is_read = fread(head, sizeof head - 1, 1, file) &&
                   !fseek(file, -(long)strlen(ending), SEEK_END) &&
                   fread(tail, strlen(ending), 1, file);
    fclose(file);
    char *end = strstr(head, ",\n\t\"classic\"");
    if (!is_read || !end || !g_str_equal(tail, ending))
        return NULL;
    memcpy(end, "}", sizeof "}");
    return json_parse(head, path, 1, NULL);
}

static Constants *read_stored(const char *folder, const char *version, GError **error)
{
    g_autofree char *path = store_path(folder, version);
    Constants *constants = constants_read(path, error);
    if (!constants)
        store_advise(folder, version, false, error);
    return constants;
}

/* The folder that holds the version: this one (which may be NULL), the user's store, or none. */
static char *folder_of(const char *version, const char *folder)
{
    g_autofree char *store = store_folder();
    const char *folders[] = {folder ? folder : store, store};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = store_path(folders[i], version);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_strdup(folders[i]);
    }
    return NULL;
}

static bool is_name(const char *choice)
{
    return choice && version_is_valid(choice) && !g_file_test(choice, G_FILE_TEST_IS_REGULAR);
}

bool store_name_clashes(const char *choice, const char *folder)
{
    g_autofree char *holder =
        is_name(choice) && builtin_has(choice) ? folder_of(choice, folder) : NULL;
    if (!holder)
        return false;
    g_autofree char *path = store_path(holder, choice);
    g_autoptr(Constants) own = constants_read(path, NULL);
    g_autoptr(Constants) built_in = builtin_constants(choice, NULL);
    return !own || !g_str_equal(own->digest, built_in->digest);
}

static Constants *read_version(const char *version, const char *folder, bool may_be_own,
                               bool may_be_built_in, GError **error)
{
    g_autofree char *holder =
        may_be_own && version_is_valid(version) ? folder_of(version, folder) : NULL;
    if (holder)
        return read_stored(holder, version, error);
    if (may_be_built_in && builtin_has(version))
        return builtin_constants(version, error);
    g_autofree char *store = store_folder();
    g_auto(GStrv) own = may_be_own ? store_versions(folder ? folder : store, NULL) : NULL;
    g_auto(GStrv) built_in = builtin_versions();
    g_autoptr(GStrvBuilder) others = g_strv_builder_new();
    if (own)
        g_strv_builder_addv(others, (const char **)own);
    if (may_be_built_in)
        g_strv_builder_addv(others, (const char **)built_in);
    g_auto(GStrv) names = g_strv_builder_end(others);
    error_set_unknown(error, "version of the constants", version, (const char *const *)names);
    return NULL;
}

Constants *store_read_parent(const Constants *version, const char *folder, GError **error)
{
    const char *name = version->parent;
    g_autoptr(Constants) built_in = builtin_has(name) ? builtin_constants(name, NULL) : NULL;
    if (built_in && (!version->folder || text_is(version->parent_digest, built_in->digest)))
        return g_steal_pointer(&built_in);
    /* A parent that was pruned must not be stood in for by a built-in version of its name. */
    return read_version(name, version->folder ? version->folder : folder, true,
                        !version->parent_digest, error);
}

Constants *store_read(const char *choice, const char *folder, GError **error)
{
    g_autofree char *store = store_folder();
    if (text_starts(choice, STORE_OWN))
        return read_version(choice + strlen(STORE_OWN), folder, true, false, error);
    if (text_starts(choice, STORE_BUILT_IN))
        return read_version(choice + strlen(STORE_BUILT_IN), folder, false, true, error);
    if (is_name(choice))
        return read_version(choice, folder, true, true, error);
    if (choice && !g_file_test(choice, G_FILE_TEST_IS_DIR))
        return constants_read(choice, error);
    if (choice || !folder)
        folder = choice ? choice : store;
    g_auto(GStrv) versions = store_versions(folder, error);
    if (last_of(versions))
        return read_stored(folder, last_of(versions), error);
    if (versions && choice)
        g_set_error(error, TOKCAL_ERROR, ERROR_INPUT, "%s: the folder holds no constants file",
                    folder);
    return versions && !choice ? builtin_constants(NULL, error) : NULL;
}

char *store_next_version(const char *folder, const char *parent)
{
    g_auto(GStrv) versions = store_versions(folder, NULL);
    const char *newest = builtin_newest();
    const char *others[] = {last_of(versions), parent};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (others[i] && version_compare(others[i], newest) > 0)
            newest = others[i];
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *today = g_date_time_format(now, "%Y-%m-%d.1");
    if (version_compare(today, newest) > 0)
        return g_steal_pointer(&today);
    /* Also when the clock is behind: a new version must sort last. */
    const char *number = strchr(newest, '.') + 1;
    return g_strdup_printf("%.*s%" G_GUINT64_FORMAT, (int)(number - newest), newest,
                           g_ascii_strtoull(number, NULL, 10) + 1);
}

StoreLock *store_lock(const char *folder, GError **error)
{
    if (!file_make_folder(folder, error))
        return NULL;
    StoreLock lock = {open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (lock.fd >= 0 && flock(lock.fd, LOCK_EX) == 0)
        return g_memdup2(&lock, sizeof lock);
    error_set_errno(error, folder, "lock the folder");
    if (lock.fd >= 0)
        close(lock.fd);
    return NULL;
}

void store_unlock(StoreLock *lock)
{
    close(lock->fd);
    g_free(lock);
}
