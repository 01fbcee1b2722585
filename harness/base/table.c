#include "harness/base/table.h"

#include "harness/base/escape.h"

#include <stdio.h>

typedef struct {
    const char *text;
    double number;
} Cell;

struct Table {
    Column *columns;
    size_t n_columns;
    GArray *cells;
    GStringChunk *strings;
};

Table *table_new(const Column *columns)
{
    Table *table = g_new0(Table, 1);
    while (columns[table->n_columns].key)
        table->n_columns++;
    table->columns = g_memdup2(columns, (table->n_columns + 1) * sizeof *columns);
    table->cells = g_array_new(FALSE, FALSE, sizeof(Cell));
    table->strings = g_string_chunk_new(4096);
    return table;
}

void table_free(Table *table)
{
    g_array_unref(table->cells);
    g_string_chunk_free(table->strings);
    g_free(table->columns);
    g_free(table);
}

void table_add_text(Table *table, const char *text)
{
    Cell cell = {text ? g_string_chunk_insert_const(table->strings, text) : NULL, NAN};
    g_array_append_val(table->cells, cell);
}

void table_add_number(Table *table, double value)
{
    Cell cell = {NULL, value};
    g_array_append_val(table->cells, cell);
}

void table_add_texts(Table *table, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_add_text(table, texts[i]);
}

void table_add_numbers(Table *table, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_add_number(table, values[i]);
}

const Column *table_columns(const Table *table)
{
    return table->columns;
}

size_t table_rows(const Table *table)
{
    return table->cells->len / table->n_columns;
}

static const Cell *cell_at(const Table *table, size_t row, size_t column)
{
    return &g_array_index(table->cells, Cell, row * table->n_columns + column);
}

const char *table_text(const Table *table, size_t row, size_t column)
{
    return cell_at(table, row, column)->text;
}

double table_number(const Table *table, size_t row, size_t column)
{
    return cell_at(table, row, column)->number;
}

void table_hide_empty(Table *table, const char *const *keys)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        bool is_kept = !g_strv_contains(keys, table->columns[i].key);
        for (size_t row = 0; !is_kept && row < table_rows(table); row++)
            is_kept = table_text(table, row, i) || isfinite(table_number(table, row, i));
        if (!is_kept)
            table->columns[i].title = NULL;
    }
}

/* What people see at a place in the table, where line 0 is the titles. */
static void show(const Table *table, size_t line, size_t index, bool markdown, GString *out)
{
    const Column *column = &table->columns[index];
    const Cell *cell = line ? cell_at(table, line - 1, index) : &(Cell){column->title, NAN};
    g_string_truncate(out, 0);
    if (cell->text)
        (markdown ? escape_markdown : escape_terminal)(out, cell->text);
    else if (isfinite(cell->number) && column->type == CELL_PERCENT)
        g_string_printf(out, "%.*f %%", column->decimals, 100 * cell->number);
    else if (isfinite(cell->number))
        g_string_printf(out, "%.*f", column->decimals,
                        cell->number / (column->type == CELL_BYTES ? GB : 1));
}

static size_t screen_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(c) ? 0 : 1 + (size_t)g_unichar_iswide(c);
    }
    return width;
}

static void write_terminal(const Table *table, GString *out)
{
    g_autofree size_t *widths = g_new0(size_t, table->n_columns);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t line = 0; line <= table_rows(table); line++) {
        for (size_t i = 0; i < table->n_columns; i++) {
            show(table, line, i, false, text);
            widths[i] = MAX(widths[i], screen_width(text->str));
        }
    }
    for (size_t line = 0; line <= table_rows(table); line++) {
        int gap = 0; /* owed to the next text, so that no line ends in spaces */
        for (size_t i = 0; i < table->n_columns; i++) {
            if (!table->columns[i].title)
                continue;
            show(table, line, i, false, text);
            int spare = (int)(widths[i] - screen_width(text->str));
            int before = table->columns[i].type == CELL_TEXT ? 0 : spare;
            gap += before;
            if (text->len) {
                g_string_append_printf(out, "%*s%s", gap, "", text->str);
                gap = 0;
            }
            gap += spare - before + 2;
        }
        g_string_append_c(out, '\n');
    }
}

static void write_markdown(const Table *table, GString *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) rule = g_string_new(NULL);
    for (const Column *column = table->columns; column->key; column++)
        if (column->title)
            g_string_append(rule, column->type == CELL_TEXT ? "|---" : "|--:");
    for (size_t line = 0; line <= table_rows(table); line++) {
        for (size_t i = 0; i < table->n_columns; i++) {
            show(table, line, i, true, text);
            if (table->columns[i].title)
                g_string_append_printf(out, "| %s ", text->str);
        }
        g_string_append(out, "|\n");
        if (line == 0)
            g_string_append_printf(out, "%s|\n", rule->str);
    }
}

static void write_csv(const Table *table, GString *out)
{
    for (size_t line = 0; line <= table_rows(table); line++) {
        for (size_t i = 0; i < table->n_columns; i++) {
            const Cell *cell =
                line ? cell_at(table, line - 1, i) : &(Cell){table->columns[i].key, NAN};
            char number[NUMBER_TEXT_SIZE];
            if (cell->text)
                escape_csv(out, cell->text);
            else if (isfinite(cell->number))
                g_string_append(out, number_format(cell->number, number));
            g_string_append_c(out, i + 1 < table->n_columns ? ',' : '\n');
        }
    }
}

cJSON *table_to_json(const Table *table)
{
    cJSON *rows = cJSON_CreateArray();
    for (size_t row = 0; row < table_rows(table); row++) {
        cJSON *object = cJSON_CreateObject();
        for (size_t i = 0; i < table->n_columns; i++) {
            const Cell *cell = cell_at(table, row, i);
            if (cell->text)
                json_add_text(object, table->columns[i].key, cell->text);
            else
                json_add_number(object, table->columns[i].key, cell->number);
        }
        cJSON_AddItemToArray(rows, object);
    }
    return rows;
}

static void write_json(const Table *table, GString *out)
{
    g_autoptr(cJSON) rows = table_to_json(table);
    g_autofree char *text = json_print(rows, true);
    g_string_append_c(g_string_append(out, text), '\n');
}

void table_write(const Table *table, TableFormat format, GString *out)
{
    static void (*const writers[])(const Table *, GString *) = {[TABLE_TERMINAL] = write_terminal,
                                                                [TABLE_MARKDOWN] = write_markdown,
                                                                [TABLE_CSV] = write_csv,
                                                                [TABLE_JSON] = write_json};
    writers[format](table, out);
}

void table_print(const Table *table)
{
    g_autoptr(GString) out = g_string_new(NULL);
    write_terminal(table, out);
    fputs(out->str, stdout);
}
