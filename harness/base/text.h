/* Reads a text file, gzipped or not and in any encoding, as UTF-8 lines. */
#pragma once

#include "harness/base/error.h"

enum { TEXT_LINE_MAX_BYTES = 16 << 20 };

/* Stands within a line for a run of NUL bytes, which a crash left in place of data. */
#define TEXT_HOLE "\u2400"

typedef struct TextReader TextReader;

/* The path "-" is standard input. */
TextReader *text_open(const char *path, GError **error);
/* For text already in memory, which must outlive the reader. name stands in errors. */
TextReader *text_open_memory(const char *name, const char *bytes, size_t length);
void text_close(TextReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextReader, text_close)

/* The next line without its LF, CRLF or CR. It may be edited, and lasts until the next call.
 * Returns NULL at the end, and with error set on a bad file. length may be NULL. */
char *text_next_line(TextReader *reader, size_t *length, GError **error);
/* Makes the next call return the last line again, for readers that look before they choose. */
void text_unread_line(TextReader *reader);

/* The next line, which stays unread. NULL at the end, and on a bad file, whose error the next call
 * then gives. */
const char *text_peek_line(TextReader *reader);

const char *text_name(const TextReader *reader);
/* Of the last line returned, from 1. */
size_t text_line_number(const TextReader *reader);
/* False if the file stopped in the middle of the last line returned. */
bool text_line_ended(const TextReader *reader);

/* All remaining lines, joined by LF; refuses more than max_bytes. Free with g_free. */
char *text_read_all(TextReader *reader, size_t max_bytes, GError **error);
