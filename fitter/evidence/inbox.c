#include "fitter/evidence/inbox.h"

#include "harness/record/records.h"

#include <string.h>

/* The name of a run folder's records, or NULL if it is none. */
static const char *records_in(const char *folder)
{
    static const char *const names[] = {RUNS_JSONL, RUNS_JSONL ".gz", "runs.csv"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(folder, names[i], NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return names[i];
    }
    return NULL;
}

bool inbox_is(const char *path)
{
    g_autofree char *records = records_path(path);
    return !g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_DIR) &&
           !g_file_test(records, G_FILE_TEST_EXISTS);
}

static void clear_file(void *data)
{
    InboxFile *file = data;
    g_free(file->path);
    g_free(file->name);
    g_free(file->problem);
}

static bool add_file(GArray *files, const char *root, const char *name, const char *problem,
                     GError **error)
{
    if (files->len >= INBOX_MAX_FILES)
        return fail(error, ERROR_INPUT, "%s: more files than the limit of %d; fit it in parts",
                    root, INBOX_MAX_FILES);
    InboxFile file = {g_build_filename(root, name, NULL), g_strdup(name), NULL};
    file.problem = problem ? g_strconcat(file.path, ": ", problem, NULL) : NULL;
    g_array_append_val(files, file);
    return true;
}

/* name is "" for the root. */
static bool add_entry(GArray *files, const char *root, const char *name, int depth, GError **error)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) /* to open a pipe would wait for ever */
        return add_file(files, root, name,
                        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? NULL : "not a plain file",
                        error);
    g_autofree char *records =
        records_in(path) ? g_build_filename(name, records_in(path), NULL) : NULL;
    if (records)
        return add_file(files, root, records, NULL, error);
    if (depth && g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return add_file(files, root, name, "a link to a folder is not followed", error);
    if (depth > INBOX_MAX_DEPTH)
        return fail(error, ERROR_INPUT, "%s: more folders deep than the limit of %d", path,
                    INBOX_MAX_DEPTH);
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    if (!entries)
        return depth ? add_file(files, root, name, "the folder cannot be read", error)
                     : fail_errno(error, path, "read");
    for (const char *entry; (entry = g_dir_read_name(entries));) {
        g_autofree char *inner = g_build_filename(name, entry, NULL);
        if (*entry != '.' && !add_entry(files, root, inner, depth + 1, error))
            return false;
    }
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const InboxFile *)a)->name, ((const InboxFile *)b)->name);
}

GArray *inbox_list(const char *folder, GError **error)
{
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(InboxFile));
    g_array_set_clear_func(files, clear_file);
    if (!add_entry(files, folder, "", 0, error))
        return NULL;
    g_array_sort(files, compare_names);
    return g_steal_pointer(&files);
}
