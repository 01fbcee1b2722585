#include "fitter/import/runs.h"

#include "fitter/import/reference.h"
#include "harness/base/csv.h"

#include <string.h>

/* Moves on to the header, if the text has one. Records of ours start at once. */
static bool find_reference_header(TextReader *text, size_t most_lines)
{
    for (const char *line; (line = text_peek_line(text)) && *line != '{';
         text_next_line(text, NULL, NULL)) {
        if (reference_is_header(line))
            return true;
        if (text_line_number(text) >= most_lines)
            break;
    }
    return false;
}

static bool is_reference_file(const char *path)
{
    g_autoptr(TextReader) text =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? text_open(path, NULL) : NULL;
    return text && find_reference_header(text, CSV_MAX_TITLE_LINES);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *runs_reference_files(const char *folder)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *own = records_path(folder);
    g_autoptr(GDir) entries =
        g_file_test(own, G_FILE_TEST_EXISTS) ? NULL : g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (*name != '.' && is_reference_file(path))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

static bool add_once(const Record *record, G_GNUC_UNUSED size_t line, void *records,
                     G_GNUC_UNUSED GError **error)
{
    records_add_once(records, record);
    return true;
}

/* Its device also points into the catalogue, which is gone after the reading. */
static bool add_fields_once(const Record *record, size_t line, void *records, GError **error)
{
    Record own = {0};
    fields_init(record_fields, &own);
    fields_overlay(record_fields, &own, record);
    return add_once(&own, line, records, error);
}

static void pass_over(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *note)
{
}

static bool read_file(Records *records, const char *path, GError **error)
{
    g_autoptr(TextReader) text = text_open(path, error);
    if (!text)
        return false;
    /* A pipe can be read only once, so its header must come first. */
    if (!is_reference_file(path) && !find_reference_header(text, 1))
        return records_visit(text, add_once, records, error);
    g_auto(Catalogues) catalogues = {0};
    Sink sink = {&catalogues, .bandwidth_gbs = NAN, .note = pass_over};
    return catalogues_load(&catalogues, NULL, NULL, error) &&
           reference_visit(text, &sink, add_fields_once, records, error);
}

bool runs_read(Records *records, const char *path, GError **error)
{
    g_autoptr(GPtrArray) files = runs_reference_files(path);
    if (!files->len)
        g_ptr_array_add(files, records_path(path));
    for (guint i = 0; i < files->len; i++)
        if (!read_file(records, files->pdata[i], error))
            return false;
    return true;
}
