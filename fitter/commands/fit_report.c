#include "fitter/commands/fit_report.h"

#include "fitter/commands/change_report.h"
#include "fitter/commands/structural_report.h"
#include "fitter/evidence/inputs.h"
#include "fitter/publish/calibration.h"
#include "fitter/store/store.h"
#include "harness/base/escape.h"
#include "harness/base/file.h"

#include <string.h>
#include <unistd.h>

enum { MOST_LINES = 30, MOST_NOTES = 6, WRITE_BYTES = 1 << 16 };

/* Of Skipped: the inputs' rows that were not kept, and those that no formula took. */
static GArray *list_left_out(const FitReport *report)
{
    Evidence *evidence = report->revision->evidence;
    GArray *rows = g_array_copy(report->skipped);
    for (guint i = 0; i < evidence->rows->len; i++) {
        const Row *row = evidence_row(evidence, i);
        if (!row->is_given || !text_is(row->status, ROW_LEFT_OUT))
            continue;
        Skipped left = {row->input, row->reason, NULL, row->observation.tps, (guint32)row->line};
        if (rows->len < MOST_LINES) {
            g_autofree char *subject = intake_subject(&row->observation);
            left.subject = evidence_keep(evidence, subject);
        }
        g_array_append_val(rows, left);
    }
    return rows;
}

static int compare_places(const void *first, const void *second)
{
    const Skipped *a = first;
    const Skipped *b = second;
    int order = strcmp(a->input, b->input);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static bool save_rows(const GArray *rows, const char *path, GError **error)
{
    g_autoptr(GString) out = g_string_new("input,line,reason\n");
    g_autoptr(FileDraft) draft = file_draft_new(path, error);
    for (guint i = 0; draft && i < rows->len; i++) {
        const Skipped *row = &g_array_index(rows, Skipped, i);
        escape_csv(out, row->input);
        g_string_append_printf(out, ",%u,", row->line);
        escape_csv(out, row->reason);
        if (g_string_append_c(out, '\n')->len >= WRITE_BYTES && !file_draft_add(draft, out, error))
            return false;
    }
    return draft && file_draft_add(draft, out, error) && file_draft_finish(draft, error);
}

static int by_count(const void *a, const void *b, void *counts)
{
    const char *first = *(const char *const *)a;
    const char *second = *(const char *const *)b;
    int order = GPOINTER_TO_INT(g_hash_table_lookup(counts, second)) -
                GPOINTER_TO_INT(g_hash_table_lookup(counts, first));
    return order ? order : strcmp(first, second);
}

static void add_reasons(const GArray *rows, GString *out)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < rows->len; i++) {
        char *reason = (char *)g_array_index(rows, Skipped, i).reason;
        int so_far = GPOINTER_TO_INT(g_hash_table_lookup(counts, reason));
        g_hash_table_insert(counts, reason, GINT_TO_POINTER(so_far + 1));
    }
    guint count = 0;
    g_autofree void **reasons = g_hash_table_get_keys_as_array(counts, &count);
    g_qsort_with_data(reasons, (int)count, sizeof *reasons, by_count, counts);
    for (guint i = 0; i < MIN(count, MOST_LINES); i++)
        report_line(out, "%9d  %s", GPOINTER_TO_INT(g_hash_table_lookup(counts, reasons[i])),
                    (char *)reasons[i]);
    if (count > MOST_LINES)
        report_line(out, "           and %u rarer reasons", count - MOST_LINES);
}

static void add_row(const Skipped *row, GString *out)
{
    g_autoptr(GString) about = g_string_new(row->subject);
    if (known(row->tps))
        g_string_append_printf(about, " at %g tokens/s", row->tps);
    report_line(out, "  %s:%u: %s%s%s", row->input, row->line, about->str, about->len ? ": " : "",
                row->reason);
}

static void add_counts(const FitReport *report, guint left_out, GString *out)
{
    const Evidence *evidence = report->revision->evidence;
    guint fitted = 0;
    guint held = 0;
    guint earlier = 0;
    for (guint i = 0; i < evidence->rows->len; i++) {
        const Row *row = evidence_row(evidence, i);
        earlier += !row->is_given;
        fitted += row->is_given && text_is(row->status, ROW_FITTED);
        held += row->is_given && text_is(row->status, ROW_HELD_BACK);
    }
    g_string_append_printf(out, "\nRows: %u read, %u fitted, %u left out", fitted + held + left_out,
                           fitted, left_out);
    if (held)
        g_string_append_printf(out, ", %u held back", held);
    if (earlier)
        g_string_append_printf(out, "; they join %u from before", earlier);
    g_string_append(out, left_out ? ". Left out:\n" : ".\n");
}

static bool add_left_out(const FitReport *report, GString *out, GError **error)
{
    g_autoptr(GArray) rows = list_left_out(report);
    g_array_sort(rows, compare_places);
    add_counts(report, rows->len, out);
    bool lists_all = rows->len <= MOST_LINES;
    if (!lists_all)
        add_reasons(rows, out);
    for (guint i = 0; lists_all && i < rows->len; i++)
        add_row(&g_array_index(rows, Skipped, i), out);
    g_autofree char *path = g_build_filename(report->revision->folder, "left-out.csv", NULL);
    if (!report->revision->lock)
        return true;
    if (lists_all) {
        unlink(path); /* an earlier fit's list would pass for this one's */
        return true;
    }
    report_line(out, "Each row with its reason: %s", path);
    return save_rows(rows, path, error);
}

static void add_unread(const GPtrArray *unread, GString *out)
{
    if (unread->len)
        report_line(g_string_append_c(out, '\n'), "Files that were passed over: %u", unread->len);
    for (guint i = 0; i < unread->len; i++)
        report_line(out, "  %s", (char *)unread->pdata[i]);
}

static void add_replacements(const Revision *revision, GString *out)
{
    g_autoptr(GArray) changes = inputs_changed(revision->evidence);
    for (guint i = 0; i < changes->len; i++) {
        const ChangedInput *change = &g_array_index(changes, ChangedInput, i);
        g_autofree char *command = store_command_line("forget", change->earlier, revision->folder);
        report_line(g_string_append_c(out, '\n'),
                    "%s looks like a new version of %s, which has %u other row%s. Both count.",
                    change->later, change->earlier, change->dropped,
                    change->dropped == 1 ? "" : "s");
        report_line(out, "To replace the earlier one: %s", command);
    }
}

static void add_change(Table *table, const char *format, double before, double after)
{
    char old_text[NUMBER_TEXT_SIZE];
    char new_text[NUMBER_TEXT_SIZE];
    g_ascii_formatd(old_text, sizeof old_text, format, before);
    g_ascii_formatd(new_text, sizeof new_text, format, after);
    g_autofree char *both = g_strconcat(old_text, " -> ", new_text, NULL);
    table_add_text(table, known(before) ? both : new_text);
}

static void add_constants(const FitReport *report, bool of_devices, GString *out)
{
    static const Column columns[] = {
        {"row", "Classic formula", CELL_TEXT, 0},
        {"factor", "Factor", CELL_NUMBER, 0},
        {"floor", "Floor (ms)", CELL_NUMBER, 0},
        {"span", "Span (±%)", CELL_NUMBER, 0},
        {"points", "Points", CELL_NUMBER, 0},
        {"deviation", "Mean deviation (%)", CELL_NUMBER, 0},
        {"note", "Note", CELL_TEXT, 0},
        {0},
    };
    g_autoptr(Table) table = table_new(columns);
    ClassicRow nothing;
    fields_init(classic_row_fields, &nothing);
    for (guint i = 0; i < report->fitted->rows->len; i++) {
        const ClassicRow *row = &g_array_index(report->fitted->rows, ClassicRow, i);
        const ClassicRow *old = constants_find_row(report->revision->parent, row);
        old = old ? old : &nothing;
        if ((row->device != NULL) != of_devices ||
            (old->factor == row->factor && old->floor_ms == row->floor_ms &&
             old->span == row->span))
            continue;
        g_autofree char *name = g_strjoin(" ", row->backend, row->model_class, row->device, NULL);
        g_autofree char *note = calibration_note(row);
        table_add_text(table, name);
        add_change(table, "%.3f", old->factor, row->factor);
        add_change(table, "%.3f", old->floor_ms, row->floor_ms);
        add_change(table, "%.1f", 100 * old->span, 100 * row->span);
        add_change(table, "%.0f", old->points, known_or(row->points, 0));
        if (known(row->mean_deviation))
            add_change(table, "%.1f", 100 * old->mean_deviation, 100 * row->mean_deviation);
        else
            table_add_text(table, NULL);
        table_add_text(table, note);
    }
    if (table_rows(table))
        table_write(table, TABLE_TERMINAL, g_string_append_c(out, '\n'));
}

static void add_notes(const GArray *notes, bool of_devices, GString *out)
{
    guint count = 0;
    for (int refused = 0; refused <= 1; refused++) {
        for (guint i = 0; i < notes->len; i++) {
            const ClassicNote *note = &g_array_index(notes, ClassicNote, i);
            if ((note->device != NULL) != of_devices || note->refused != refused ||
                count++ >= MOST_NOTES)
                continue;
            g_autofree char *name =
                g_strjoin(" ", note->backend, note->model_class, note->device, NULL);
            report_line(count == 1 ? g_string_append_c(out, '\n') : out, "%s%s: %s",
                        refused ? "No classic row: " : "", name, note->text);
        }
    }
    if (count > MOST_NOTES)
        report_line(out, "... and %u more.", count - MOST_NOTES);
}

bool fit_report_print(const FitReport *report, GError **error)
{
    const Revision *revision = report->revision;
    g_autoptr(GString) out = g_string_new(NULL);
    change_report_rows(out, revision->evidence, revision->parent, revision->folder);
    add_replacements(revision, out);
    structural_report_machines(out, revision->evidence, report->fitted);
    change_report_predictions(out, revision->parent, report->fitted);
    bool saved = add_left_out(report, out, error);
    add_unread(report->unread, out);
    for (int of_devices = 0; of_devices <= 1; of_devices++) {
        add_constants(report, of_devices, out);
        add_notes(report->outcome->notes, of_devices, out);
    }
    structural_report_fit(out, &report->outcome->structural, report->fitted);
    if (report->in_force)
        change_report_version(out, revision, report->in_force);
    else
        report_line(g_string_append_c(out, '\n'), "Nothing was stored.");
    fputs(out->str, report->stream);
    return saved;
}
