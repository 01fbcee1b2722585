/* Reading runs.jsonl, and holding its records. */
#pragma once

#include "harness/base/text.h"
#include "harness/record/record.h"

#define RUNS_JSONL "runs.jsonl"

/* The record and its texts last for the call. Returning false stops the reading. */
typedef bool (*RecordVisitor)(const Record *record, size_t line, void *data, GError **error);

/* Streams the records. A last line that a crash cut short is no record, and is passed over. */
bool records_visit(TextReader *reader, RecordVisitor visit, void *data, GError **error);

/* The records file of a run folder, gzipped or not; any other path as it is. Free with g_free. */
char *records_path(const char *path);

typedef struct {
    GArray *rows; /* of Record */
    GStringChunk *strings;
    GHashTable *seen; /* those added with records_add_once */
} Records;

Records *records_new(void);
void records_free(Records *records);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Records, records_free)

/* Copies the record with its texts. The result lasts until the next one is added. */
const Record *records_add(Records *records, const Record *record);
/* As records_add, but a campaign that is given twice, or copied, does not double its runs. */
void records_add_once(Records *records, const Record *record);
/* Adds the records of a run folder or a JSONL file. */
bool records_read(Records *records, const char *path, GError **error);

/* Adds a field to a hash, which is alike for equal values among the records of one Records. */
guint64 records_hash_field(guint64 hash, const Field *field, const Record *record);

static inline const Record *records_at(const Records *records, size_t index)
{
    return &g_array_index(records->rows, Record, index);
}
