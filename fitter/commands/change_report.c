#include "fitter/commands/change_report.h"

#include "fitter/publish/movements.h"
#include "harness/base/escape.h"

void report_line(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    escape_terminal(out, text);
    g_string_append_c(out, '\n');
}

static void add_excerpt(GString *out, const Excerpt *excerpt, const char *rest)
{
    table_write(excerpt->table, TABLE_TERMINAL, out);
    if (table_rows(excerpt->table) < excerpt->total)
        report_line(out, "... and %zu %s.", excerpt->total - table_rows(excerpt->table), rest);
}

void change_report_rows(GString *out, const Evidence *evidence, const Constants *before,
                        const char *folder)
{
    g_auto(Excerpt) rows = movements_new_rows(evidence, before);
    if (!rows.total)
        report_line(out, "No row is new.");
    else if (!known(rows.median_error))
        report_line(out, "New rows: %zu. There was no prediction for them.", rows.total);
    else
        report_line(out,
                    "New rows: %zu, which %s predicted with a median error of %.0f %% (tokens/s)",
                    rows.total, before->version, 100 * rows.median_error);
    if (known(rows.median_error))
        add_excerpt(out, &rows, "more");

    g_auto(Excerpt) held = movements_held_back(evidence);
    if (!held.total)
        return;
    report_line(g_string_append_c(out, '\n'), "Held back, and not fitted: %zu", held.total);
    add_excerpt(out, &held, "more");
    g_autofree char *forget = store_command_line("forget", table_text(held.table, 0, 0), folder);
    report_line(out, "If they are right, fit them again with --insist. If not: %s", forget);
}

void change_report_removed(GString *out, const Evidence *evidence)
{
    g_auto(Excerpt) rows = movements_removed_rows(evidence);
    if (!rows.total)
        return;
    report_line(out->len ? g_string_append_c(out, '\n') : out, "Rows that are gone: %zu",
                rows.total);
    add_excerpt(out, &rows, "more");
}

void change_report_predictions(GString *out, const Constants *before, const Constants *after)
{
    if (!before)
        return;
    g_auto(Excerpt) moves = movements_predictions(before, after);
    if (out->len)
        g_string_append_c(out, '\n');
    if (!moves.total) {
        report_line(out, "No verdict on the usual models changed, and no speed by 2 %% or more.");
        return;
    }
    report_line(out, "Predictions for the usual models that moved: %zu (tokens/s)", moves.total);
    add_excerpt(out, &moves, "that moved less");
}

void change_report_version(GString *out, const Revision *revision, const Constants *in_force)
{
    g_autofree char *label = constants_label(in_force);
    g_autofree char *path = store_path(revision->folder, in_force->version);
    g_string_append_c(out, '\n');
    if (!revision->is_new)
        report_line(out, "No constant changed; %s stays in force: %s", label, path);
    else if (revision->parent)
        report_line(out, "New version %s, from %s: %s", label, revision->parent->version, path);
    else
        report_line(out, "New version %s: %s", label, path);
}
