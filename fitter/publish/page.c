#include "fitter/publish/page.h"

#include "fitter/publish/html.h"
#include "fitter/publish/plot.h"
#include "harness/base/builtin.h"
#include "harness/base/escape.h"

static void file_free(void *data)
{
    SiteFile *file = data;
    g_free(file->name);
    g_string_free(file->text, TRUE);
    g_free(file);
}

Page *page_new(const Constants *constants, const char *language, bool with_json)
{
    Page page = {.constants = constants,
                 .language = language_new(language),
                 .html = g_string_new(NULL),
                 .menu = g_string_new(NULL),
                 .script = g_string_new(builtin_find("configs/site/site.js")->text),
                 .style = g_string_new(builtin_find("configs/site/site.css")->text),
                 .data = g_string_new(NULL),
                 .files = g_ptr_array_new_with_free_func(file_free),
                 .with_json = with_json};
    return g_memdup2(&page, sizeof page);
}

void page_free(Page *page)
{
    language_free(page->language);
    g_string_free(page->html, TRUE);
    g_string_free(page->menu, TRUE);
    g_string_free(page->script, TRUE);
    g_string_free(page->style, TRUE);
    g_string_free(page->data, TRUE);
    g_ptr_array_unref(page->files);
    cJSON_Delete(page->json);
    g_free(page);
}

void page_add_file(Page *page, const char *name, GString *text)
{
    g_ptr_array_add(page->files, g_memdup2(&(SiteFile){g_strdup(name), text}, sizeof(SiteFile)));
}

void page_add_json_file(Page *page, const char *name, cJSON *json)
{
    g_autofree char *text = json_print(json, true);
    cJSON_Delete(json);
    page_add_file(page, name, g_string_append_c(g_string_new(text), '\n'));
}

static void add_markdown(Page *page, const char *start, const char *text)
{
    escape_markdown(g_string_append(page->markdown, start), text);
    g_string_append_c(page->markdown, '\n');
}

static void end_document(Page *page)
{
    if (!page->json)
        return;
    g_autofree char *name = g_strconcat(page->stem, ".json", NULL);
    page_add_json_file(page, name, g_steal_pointer(&page->json));
}

void page_document(Page *page, const char *stem, const char *title)
{
    const Constants *constants = page->constants;
    g_autofree char *name = g_strconcat(stem, ".md", NULL);
    g_autofree char *label = constants_label(constants);
    end_document(page);
    page->stem = stem;
    page_add_file(page, name, page->markdown = g_string_new(NULL));
    add_markdown(page, "# ", title);
    add_markdown(page, "\n", SAY_WITH(page->language, "site.version", label));
    if (!page->with_json)
        return;
    page->json = cJSON_CreateObject();
    json_add_text(page->json, "version", constants->version);
    json_add_text(page->json, "parent", constants->parent);
    json_add_text(page->json, "digest", constants->digest);
    cJSON_AddBoolToObject(page->json, "edited", constants->edited);
}

void page_html_section(Page *page, const char *id, const char *title, const char *menu_title)
{
    g_autofree char *link = g_strdup_printf("a href=\"#%s\"", id);
    g_string_append_printf(page->html, "%s<section id=\"%s\">\n",
                           page->menu->len ? "</section>\n" : "", id);
    html_element(page->html, "h2", title);
    html_element(page->menu, link, menu_title);
}

void page_section(Page *page, const char *id, const char *title, const char *menu_title)
{
    page_html_section(page, id, title, menu_title);
    add_markdown(page, "\n## ", title);
}

void page_heading(Page *page, const char *title)
{
    html_element(page->html, "h3", title);
    add_markdown(page, "\n### ", title);
}

void page_paragraph(Page *page, const char *text)
{
    html_element(page->html, "p", text);
    g_string_append_c(page->html, '\n');
    add_markdown(page, "\n", text);
}

void page_list(Page *page, const GPtrArray *items)
{
    g_string_append(page->html, "<ul>\n");
    for (guint i = 0; i < items->len; i++) {
        html_element(page->html, "li", items->pdata[i]);
        add_markdown(page, i ? "- " : "\n- ", items->pdata[i]);
    }
    g_string_append(page->html, "</ul>\n");
}

void page_formula(Page *page, const char *lines)
{
    g_auto(GStrv) split = g_strsplit(lines, "\n", -1);
    g_string_append(page->html, "<div class=\"formula\">");
    for (char **line = split; *line; line++)
        html_element(page->html, "p", *line);
    g_string_append(page->html, "</div>\n");
    g_string_append_printf(page->markdown, "\n```text\n%s\n```\n", lines);
}

static const char *show_cell(Language *language, const Table *table, size_t row, size_t index,
                             bool is_phrase)
{
    const Column *column = &table_columns(table)[index];
    const char *text = table_text(table, row, index);
    if (text)
        return is_phrase ? language_translate(language, text) : text;
    if (column->type == CELL_BYTES)
        return language_number(language, table_number(table, row, index) / GB, column->decimals);
    if (column->decimals < 0)
        return language_figure(language, table_number(table, row, index));
    return (column->type == CELL_PERCENT ? language_percent : language_number)(
        language, table_number(table, row, index), column->decimals);
}

/* The table as people see it, without the columns that are empty throughout. */
static Table *show_table(Language *language, const Table *table, const char *phrases,
                         GArray *columns)
{
    g_auto(GStrv) phrase_keys = g_strsplit(phrases, " ", -1);
    g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 0; table_columns(table)[i].key; i++) {
        Column column = table_columns(table)[i];
        bool is_filled = false;
        for (size_t row = 0; column.title && !is_filled && row < table_rows(table); row++)
            is_filled = table_text(table, row, i) || known(table_number(table, row, i));
        if (!is_filled)
            continue;
        column.title = language_translate(language, column.title);
        g_array_append_val(columns, column);
        g_array_append_val(indices, i);
    }
    Table *shown = table_new((const Column *)columns->data);
    for (size_t row = 0; row < table_rows(table); row++)
        for (guint i = 0; i < indices->len; i++)
            table_add_text(shown,
                           show_cell(language, table, row, g_array_index(indices, size_t, i),
                                     g_strv_contains((const char *const *)phrase_keys,
                                                     g_array_index(columns, Column, i).key)));
    return shown;
}

static void add_downloads(Page *page, const char *csv_name)
{
    g_string_append_printf(
        page->html, "<p class=\"files\"><a href=\"%s\">CSV</a> <a href=\"%s.md\">Markdown</a>",
        csv_name, page->stem);
    if (page->json)
        g_string_append_printf(page->html, " <a href=\"%s.json\">JSON</a>", page->stem);
    g_string_append(page->html, "</p>\n");
}

void page_table(Page *page, const char *key, const char *title, Table *table, const char *phrases)
{
    g_autoptr(Table) taken = table;
    g_autofree char *csv_name = g_strconcat(page->stem, "-", key, ".csv", NULL);
    GString *csv = g_string_new(NULL);
    table_write(taken, TABLE_CSV, csv);
    page_add_file(page, csv_name, csv);
    if (page->json)
        cJSON_AddItemToObject(page->json, key, table_to_json(taken));
    if (!table_rows(taken))
        return;
    g_autoptr(GArray) columns = g_array_new(TRUE, TRUE, sizeof(Column));
    g_autoptr(Table) shown = show_table(page->language, taken, phrases, columns);
    g_string_append_printf(page->html, "<div class=\"table\" id=\"%s-%s\"><header>", page->stem,
                           key);
    page_heading(page, title);
    add_downloads(page, csv_name);
    html_table(g_string_append(page->html, "</header>\n"), title, shown);
    g_string_append(page->html, "</div>\n");
    table_write(shown, TABLE_MARKDOWN, g_string_append_c(page->markdown, '\n'));
}

void page_figure(Page *page, GString *svg, Figure figure)
{
    g_autoptr(GString) taken = svg;
    if (!taken)
        return;
    g_autofree char *file = g_strconcat(figure.name, ".svg", NULL);
    page_add_file(page, file, plot_standalone(taken, figure.title, figure.footnote));
    html_element(g_string_append(page->html, "<figure>"), "h3", figure.title);
    g_string_append(g_string_append(page->html, taken->str), "<figcaption>");
    if (figure.footnote)
        html_element(page->html, "p", figure.footnote);
    html_text(page->html, figure.caption);
    g_string_append_printf(page->html, " <a href=\"%s\">SVG</a></figcaption></figure>", file);
}

/* The page may load nothing, and run no script but its own. */
static void add_policy(GString *out, const GString *script)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)script->str, (gssize)script->len);
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *hash = g_base64_encode(digest, size);
    g_string_append_printf(out,
                           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
                           "'none'; img-src data:; style-src 'unsafe-inline'; script-src "
                           "'sha256-%s' 'wasm-unsafe-eval'\">\n",
                           hash);
}

static void add_language_link(GString *menu, const PageFrame *frame)
{
    g_autoptr(Language) other = language_new(frame->other_language);
    g_autofree char *link =
        g_strdup_printf("a class=\"language\" href=\"%s\" lang=\"%s\" hreflang=\"%s\"",
                        frame->other_address, frame->other_language, frame->other_language);
    html_element(menu, link, SAY(other, "language.name"));
}

void page_finish(Page *page, const PageFrame *frame)
{
    Language *language = page->language;
    GString *out = g_string_sized_new(page->html->len + (1 << 16));
    end_document(page);
    if (frame->other_language)
        add_language_link(page->menu, frame);
    g_string_append_printf(out,
                           "<!DOCTYPE html>\n<html lang=\"%s\">\n<head>\n<meta charset=\"utf-8\">\n"
                           "%s\">\n<meta name=\"viewport\" content=\"width=device-width, "
                           "initial-scale=1\">\n<link rel=\"icon\" href=\"data:,\">\n",
                           language_code(language), PAGE_MARK);
    add_policy(out, page->script);
    html_element(out, "title", frame->title);
    g_string_append_printf(out, "\n<style>\n%s%s</style>\n</head>\n",
                           builtin_find("configs/site/plot.css")->text, page->style->str);
    g_string_append_printf(out,
                           "<body data-filter=\"%s\" data-count=\"%s\" data-decimal=\"%s\">\n"
                           "<header>%s</header>\n<nav><div>%s</div></nav>\n<main>\n",
                           SAY(language, "table.filter"),
                           SAY_WITH(language, "table.count", "$1", "$2"),
                           SAY(language, "number.decimal"), frame->header, page->menu->str);
    g_string_append_len(out, page->html->str, (gssize)page->html->len);
    g_string_append(out, "</section>\n</main>\n<footer>");
    if (frame->footer)
        html_element(out, "p", frame->footer);
    html_element(out, "p", SAY(language, "site.footer"));
    g_string_append_printf(out, "</footer>\n%s<script>%s</script>\n</body>\n</html>\n",
                           page->data->str, page->script->str);
    page_add_file(page, PAGE_FILE, out);
}
