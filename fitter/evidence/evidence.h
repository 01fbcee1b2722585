/* The rows that constants are fitted to. Equal texts in them are one pointer. */
#pragma once

#include "fitter/evidence/row.h"

enum { EVIDENCE_MAX_ROWS = 500000 };

typedef struct {
    GArray *rows; /* of Row */
    GStringChunk *strings;
    guint readings; /* how many files this command has read into it */
} Evidence;

Evidence *evidence_new(void);
void evidence_free(Evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evidence, evidence_free)

static inline Row *evidence_row(const Evidence *evidence, guint index)
{
    return &g_array_index(evidence->rows, Row, index);
}

static inline const char *row_backend(const Row *row)
{
    return row->observation.scenario.backend;
}

static inline const char *row_device(const Row *row)
{
    return row->observation.scenario.device.id;
}

static inline const char *row_machine(const Row *row)
{
    return row->observation.scenario.machine;
}

/* Copies the row. With no machine, it gets its source, else its input. Fails past the limit. */
bool evidence_add(Evidence *evidence, const Row *row, GError **error);
/* A text that lasts as long as the evidence; NULL for NULL. */
const char *evidence_keep(Evidence *evidence, const char *text);

/* Of Row: those with this status, or all if it is NULL. They last until rows come or go. */
GPtrArray *evidence_rows(const Evidence *evidence, const char *status);
/* Removes the rows that the function takes, and returns how many. */
guint evidence_remove(Evidence *evidence, bool (*takes)(const Row *row, void *data), void *data);

/* Spells machines' names that differ only in ASCII case one way, whatever the rows' order. */
void evidence_spell_machines(Evidence *evidence);
/* Removes each row that is not given if a given one has its measurement, and returns how many. */
guint evidence_remove_repeated(Evidence *evidence);
/* Marks each given row as kept if a row that is not given has its measurement. */
void evidence_mark_kept(Evidence *evidence);
