#include "fitter/compare/markdown.h"

#include "harness/base/escape.h"

void markdown_add_verdict(GString *out, const char *verdict, const char *reason)
{
    g_string_append_printf(out, "**%c%s**: ", g_ascii_toupper(*verdict), verdict + 1);
    escape_markdown(out, reason);
    g_string_append(out, ".\n\n");
}

static void add_heading(GString *out, const char *title)
{
    escape_markdown(g_string_append(out, "### "), title);
    g_string_append(out, "\n\n");
}

static void add_items(GString *out, const GPtrArray *texts)
{
    for (guint i = 0; i < texts->len; i++) {
        const char *text = texts->pdata[i];
        /* An entity first keeps "- x" or "1. x" from starting another list. */
        escape_markdown(g_string_append(out, g_ascii_isalpha(*text) ? "- " : "- &#8203;"), text);
        g_string_append(out, i + 1 < texts->len ? "\n" : "\n\n");
    }
}

void markdown_add_table(GString *out, const char *title, const Table *table)
{
    if (!table || !table_rows(table))
        return;
    add_heading(out, title);
    table_write(table, TABLE_MARKDOWN, out);
    g_string_append_c(out, '\n');
}

void markdown_add_list(GString *out, const char *title, const GPtrArray *texts)
{
    if (!texts || !texts->len)
        return;
    add_heading(out, title);
    add_items(out, texts);
}

void markdown_add_sections(GString *out, const GPtrArray *sections)
{
    for (guint i = 0; sections && i < sections->len; i++) {
        const Section *section = sections->pdata[i];
        markdown_add_table(out, section->title, section->table);
        add_items(out, section->caveats);
    }
}

/* Forges find @names, #numbers and addresses in the rendered text, where a backslash is gone. A
 * space of no width parts them. gen-128@4k is neither a name nor an address, and stays. */
char *markdown_finish(const char *parts)
{
    g_autoptr(GRegex) regex =
        g_regex_new("(?<![A-Za-z0-9])@|@(?=[\\w-]+\\.[A-Za-z])|\\\\#(?=\\d)|:(?=//)|\\bwww(?=\\.)",
                    G_REGEX_CASELESS, 0, NULL);
    return g_regex_replace(regex, parts, -1, 0, "\\0&#8203;", 0, NULL);
}
