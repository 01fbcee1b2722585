#include "fitter/evidence/evidence.h"

#include <string.h>

Evidence *evidence_new(void)
{
    Evidence evidence = {g_array_new(FALSE, FALSE, sizeof(Row)), g_string_chunk_new(1 << 16), 0};
    return g_memdup2(&evidence, sizeof evidence);
}

void evidence_free(Evidence *evidence)
{
    g_array_unref(evidence->rows);
    g_string_chunk_free(evidence->strings);
    g_free(evidence);
}

const char *evidence_keep(Evidence *evidence, const char *text)
{
    return text ? g_string_chunk_insert_const(evidence->strings, text) : NULL;
}

bool evidence_add(Evidence *evidence, const Row *row, GError **error)
{
    if (evidence->rows->len >= EVIDENCE_MAX_ROWS)
        return fail(error, ERROR_INPUT, "more rows than the limit of %d", EVIDENCE_MAX_ROWS);
    g_array_append_vals(evidence->rows, row, 1);
    Row *kept = evidence_row(evidence, evidence->rows->len - 1);
    row_normalise(kept, evidence->strings);
    Observation *it = &kept->observation;
    kept->line = known_or(kept->line, 0);
    if (!kept->input)
        kept->input = evidence_keep(evidence, "input");
    if (!it->scenario.machine)
        it->scenario.machine = it->source ? it->source : kept->input;
    return true;
}

GPtrArray *evidence_rows(const Evidence *evidence, const char *status)
{
    GPtrArray *rows = g_ptr_array_new();
    for (guint i = 0; i < evidence->rows->len; i++)
        if (!status || text_is(evidence_row(evidence, i)->status, status))
            g_ptr_array_add(rows, evidence_row(evidence, i));
    return rows;
}

guint evidence_remove(Evidence *evidence, bool (*takes)(const Row *row, void *data), void *data)
{
    guint kept = 0;
    guint before = evidence->rows->len;
    for (guint i = 0; i < before; i++)
        if (!takes(evidence_row(evidence, i), data))
            *evidence_row(evidence, kept++) = *evidence_row(evidence, i);
    g_array_set_size(evidence->rows, kept);
    return before - kept;
}

void evidence_spell_machines(Evidence *evidence)
{
    g_autoptr(GHashTable) spellings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    /* The first pass finds each name's least spelling, and the second hands it to all. */
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < evidence->rows->len; i++) {
            const char **machine = &evidence_row(evidence, i)->observation.scenario.machine;
            char *lower = g_ascii_strdown(*machine, -1);
            const char *other = g_hash_table_lookup(spellings, lower);
            if (other && strcmp(other, *machine) < 0)
                *machine = other;
            g_hash_table_insert(spellings, lower, (char *)*machine);
        }
    }
}

void evidence_mark_kept(Evidence *evidence)
{
    g_autoptr(GHashTable) kept = row_set_new();
    for (guint i = 0; i < evidence->rows->len; i++)
        if (!evidence_row(evidence, i)->is_given)
            g_hash_table_add(kept, evidence_row(evidence, i));
    for (guint i = 0; g_hash_table_size(kept) && i < evidence->rows->len; i++) {
        Row *row = evidence_row(evidence, i);
        row->is_kept = !row->is_given || g_hash_table_contains(kept, row);
    }
}

static bool is_repeated(const Row *row, G_GNUC_UNUSED void *data)
{
    return !row->is_given && row->is_copy;
}

guint evidence_remove_repeated(Evidence *evidence)
{
    g_autoptr(GHashTable) given = row_set_new();
    for (guint i = 0; i < evidence->rows->len; i++)
        if (evidence_row(evidence, i)->is_given)
            g_hash_table_add(given, evidence_row(evidence, i));
    for (guint i = 0; i < evidence->rows->len; i++) {
        Row *row = evidence_row(evidence, i);
        row->is_copy = !row->is_given && g_hash_table_contains(given, row);
    }
    return evidence_remove(evidence, is_repeated, NULL);
}
