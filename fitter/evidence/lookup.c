#include "fitter/evidence/lookup.h"

#include "fitter/evidence/inbox.h"
#include "fitter/evidence/inputs.h"

#include <string.h>

enum { MOST_CANDIDATES = 20 };

typedef struct {
    const char *name;
    char *file;        /* its last part */
    GHashTable *paths; /* the digests of what lies at that path */
    bool is_inbox;
} Wanted;

static bool is_run_in(const char *input, const char *folder)
{
    return g_str_has_prefix(input, folder) && g_str_has_prefix(input + strlen(folder), "/runs.");
}

static bool has_name(const Row *row, const Wanted *wanted)
{
    const char *name = wanted->name;
    return g_str_equal(row->input, name) ||
           (g_str_has_prefix(name, row->input) && g_str_equal(name + strlen(row->input), "~1"));
}

static bool has_path(const Row *row, const Wanted *wanted)
{
    return row->path_digest && g_hash_table_contains(wanted->paths, row->path_digest);
}

static bool has_file_name(const Row *row, const Wanted *wanted)
{
    const char *slash = strrchr(row->input, '/');
    return !strchr(wanted->file, '~') &&
           (inputs_share_name(slash ? slash + 1 : row->input, wanted->file) ||
            is_run_in(row->input, wanted->file));
}

static bool has_name_or_path(const Row *row, const Wanted *wanted)
{
    return has_name(row, wanted) || has_path(row, wanted);
}

static bool has_source(const Row *row, const Wanted *wanted)
{
    return !g_strcmp0(row->observation.source, wanted->name);
}

static bool has_machine(const Row *row, const Wanted *wanted)
{
    return text_is(row_machine(row), wanted->name);
}

typedef bool (*Test)(const Row *row, const Wanted *wanted);

static GPtrArray *rows_that(Test test, const Evidence *evidence, const Wanted *wanted)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (guint i = 0; i < evidence->rows->len; i++)
        if (test(evidence_row(evidence, i), wanted))
            g_ptr_array_add(rows, evidence_row(evidence, i));
    return rows->len ? g_steal_pointer(&rows) : NULL;
}

/* Takes the rows, and gives them back if they are one input's and that is sure to be the one. */
static GPtrArray *one_input(GPtrArray *found, bool is_sure, const char *name, GError **error)
{
    g_autoptr(GPtrArray) rows = found;
    g_autoptr(GHashTable) inputs = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = rows->pdata[i];
        if (g_hash_table_add(inputs, (char *)row->input) &&
            g_hash_table_size(inputs) <= MOST_CANDIDATES)
            g_string_append_printf(list, "%s%s%s (%s, first at %g tokens/s)", list->len ? ", " : "",
                                   row->input, strchr(row->input, '~') ? "" : "~1", row_device(row),
                                   row->observation.tps);
    }
    if (is_sure && g_hash_table_size(inputs) == 1)
        return g_steal_pointer(&rows);
    g_set_error(error, TOKCAL_ERROR, ERROR_INPUT, "\"%s\" %s; name one of: %s%s", name,
                is_sure ? "could be several inputs" : "is not a path that was fitted", list->str,
                g_hash_table_size(inputs) > MOST_CANDIDATES ? ", ..." : "");
    return NULL;
}

/* NULL with no error if nothing has that name. */
static GPtrArray *find(const Evidence *evidence, const Wanted *wanted, GError **error)
{
    g_autoptr(GPtrArray) named = rows_that(has_name, evidence, wanted);
    g_autoptr(GPtrArray) placed = rows_that(has_path, evidence, wanted);
    if (named && (!placed || has_path(named->pdata[0], wanted)))
        return one_input(g_steal_pointer(&named), true, wanted->name, error);
    if (placed && !named && wanted->is_inbox)
        return g_steal_pointer(&placed);
    if (placed)
        return one_input(rows_that(has_name_or_path, evidence, wanted), true, wanted->name, error);
    GPtrArray *rows = rows_that(has_file_name, evidence, wanted);
    /* A path that led to no input does not mean one that is known to lie elsewhere. */
    if (rows)
        return one_input(rows,
                         g_str_equal(wanted->file, wanted->name) ||
                             !((const Row *)rows->pdata[0])->path_digest,
                         wanted->name, error);
    rows = rows_that(has_source, evidence, wanted);
    return rows ? rows : rows_that(has_machine, evidence, wanted);
}

static GPtrArray *find_name(const Evidence *evidence, const char *name, GError **error)
{
    g_autofree char *file = g_path_get_basename(name);
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) inbox = inbox_is(name) ? inbox_list(name, NULL) : NULL;
    for (guint i = 0; inbox && i < inbox->len; i++)
        g_hash_table_add(paths, inputs_path_digest(g_array_index(inbox, InboxFile, i).path));
    if (!g_str_equal(name, "-"))
        g_hash_table_add(paths, inputs_path_digest(name));
    return find(evidence, &(Wanted){name, file, paths, inbox}, error);
}

/* Of a name that ends in a line's number. */
static GPtrArray *find_line(const Evidence *evidence, const char *name, GError **error)
{
    const char *colon = strrchr(name, ':');
    guint64 line = 0;
    if (!colon || colon == name ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXUINT32, &line, NULL))
        return NULL;
    g_autofree char *input = g_strndup(name, (size_t)(colon - name));
    g_autoptr(GPtrArray) all = find_name(evidence, input, error);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (guint i = 0; all && i < all->len; i++)
        if (((const Row *)all->pdata[i])->line == (double)line)
            g_ptr_array_add(rows, all->pdata[i]);
    return rows->len ? one_input(g_steal_pointer(&rows), true, name, error) : NULL;
}

GPtrArray *lookup_rows(const Evidence *evidence, const char *name, bool *is_line, GError **error)
{
    GError *problem = NULL;
    GPtrArray *rows = *name ? find_name(evidence, name, &problem) : NULL;
    if (is_line)
        *is_line = !rows;
    if (!rows && !problem)
        rows = find_line(evidence, name, &problem);
    if (problem)
        g_propagate_error(error, problem);
    else if (!rows)
        g_set_error(error, TOKCAL_ERROR, ERROR_INPUT,
                    "the evidence has no input or line \"%s\"; \"tokcal store sources\" and "
                    "\"tokcal store rows\" list them",
                    name);
    return rows;
}
