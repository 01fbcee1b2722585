/* One table, written for a terminal or as Markdown, CSV or JSON. Text stays text in each. */
#pragma once

#include "harness/base/field.h"

typedef enum {
    CELL_TEXT,
    CELL_NUMBER,
    CELL_PERCENT, /* 0.16 is shown to people as "16 %" */
    CELL_BYTES,   /* shown to people in GB */
} CellType;

/* People see title and rounded numbers. CSV and JSON get key and the exact value. */
typedef struct {
    const char *key;
    const char *title; /* NULL keeps the column to CSV and JSON */
    CellType type;
    int decimals; /* below 0: as many as the value needs, on the site */
} Column;

typedef enum { TABLE_TERMINAL, TABLE_MARKDOWN, TABLE_CSV, TABLE_JSON } TableFormat;

typedef struct Table Table;

/* columns ends with {0}; its texts must outlive the table. */
Table *table_new(const Column *columns);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Cells fill the rows from left to right. NULL and NAN are unknown. */
void table_add_text(Table *table, const char *text);
void table_add_number(Table *table, double value);
void table_add_texts(Table *table, const char *const *texts, size_t count);
void table_add_numbers(Table *table, const double *values, size_t count);

/* Of the columns with these keys, keeps those that are empty throughout to CSV and JSON. keys ends
 * with NULL. */
void table_hide_empty(Table *table, const char *const *keys);

size_t table_rows(const Table *table);
const Column *table_columns(const Table *table);
const char *table_text(const Table *table, size_t row, size_t column);
double table_number(const Table *table, size_t row, size_t column);

void table_write(const Table *table, TableFormat format, GString *out);
/* An array of objects. */
cJSON *table_to_json(const Table *table);
/* As TABLE_TERMINAL, to standard output. */
void table_print(const Table *table);
