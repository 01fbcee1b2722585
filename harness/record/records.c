#include "harness/record/records.h"

#include <string.h>

bool records_visit(TextReader *reader, RecordVisitor visit, void *data, GError **error)
{
    GError *problem = NULL;
    for (char *line; (line = text_next_line(reader, NULL, &problem));) {
        size_t number = text_line_number(reader);
        if (!*g_strstrip(line))
            continue;
        bool may_be_torn = !text_line_ended(reader) && *line == '{';
        g_autoptr(cJSON) json =
            json_parse(line, text_name(reader), number, may_be_torn ? NULL : error);
        if (!json)
            return may_be_torn;
        Record record;
        if (!record_from_json(&record, json, error))
            return fail_at(error, "%s:%zu: ", text_name(reader), number);
        if (!visit(&record, number, data, error))
            return false;
    }
    if (problem)
        g_propagate_error(error, problem);
    return !problem;
}

char *records_path(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return g_strdup(path);
    g_autofree char *plain = g_build_filename(path, RUNS_JSONL, NULL);
    g_autofree char *gzipped = g_strconcat(plain, ".gz", NULL);
    bool only_gzipped =
        !g_file_test(plain, G_FILE_TEST_EXISTS) && g_file_test(gzipped, G_FILE_TEST_EXISTS);
    return g_strdup(only_gzipped ? gzipped : plain);
}

/* A record, by its index: the rows move as they grow. */
typedef struct {
    const GArray *rows;
    guint index, hash;
} Place;

/* Kept texts are stored once, so their addresses stand for them. */
guint64 records_hash_field(guint64 hash, const Field *field, const Record *record)
{
    guint64 bits = 0;
    if (field->type == FIELD_TEXT)
        bits = (guintptr)FIELD_AT(const char *, field, record);
    else if (field->type == FIELD_FLAG)
        bits = FIELD_AT(Flag, field, record);
    else if (fabs(FIELD_AT(double, field, record)) > 0)
        memcpy(&bits, &FIELD_AT(double, field, record), sizeof bits);
    hash = (hash ^ bits) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static guint hash_record(const Record *record)
{
    guint64 hash = 0;
    for (const Field *field = record_fields; field->name; field++)
        hash = records_hash_field(hash, field, record);
    return (guint)hash;
}

static guint hash_place(const void *place)
{
    return ((const Place *)place)->hash;
}

static gboolean hold_the_same(const void *first, const void *second)
{
    const Place *a = first;
    const Place *b = second;
    for (const Field *field = record_fields; field->name; field++)
        if (field_compare(field, &g_array_index(a->rows, Record, a->index),
                          &g_array_index(b->rows, Record, b->index)))
            return FALSE;
    return TRUE;
}

Records *records_new(void)
{
    Records *records = g_new(Records, 1);
    records->rows = g_array_new(FALSE, FALSE, sizeof(Record));
    records->strings = g_string_chunk_new(4096);
    records->seen = g_hash_table_new_full(hash_place, hold_the_same, g_free, NULL);
    return records;
}

void records_free(Records *records)
{
    g_array_unref(records->rows);
    g_string_chunk_free(records->strings);
    g_hash_table_unref(records->seen);
    g_free(records);
}

const Record *records_add(Records *records, const Record *record)
{
    Record kept = *record;
    fields_keep(record_fields, &kept, records->strings);
    g_array_append_val(records->rows, kept);
    return records_at(records, records->rows->len - 1);
}

void records_add_once(Records *records, const Record *record)
{
    GArray *rows = records->rows;
    Place place = {rows, rows->len, hash_record(records_add(records, record))};
    if (g_hash_table_contains(records->seen, &place))
        g_array_set_size(rows, place.index);
    else
        g_hash_table_add(records->seen, g_memdup2(&place, sizeof place));
}

static bool add_visited(const Record *record, G_GNUC_UNUSED size_t line, void *records,
                        G_GNUC_UNUSED GError **error)
{
    records_add(records, record);
    return true;
}

bool records_read(Records *records, const char *path, GError **error)
{
    g_autofree char *file = records_path(path);
    g_autoptr(TextReader) reader = text_open(file, error);
    return reader && records_visit(reader, add_visited, records, error);
}
