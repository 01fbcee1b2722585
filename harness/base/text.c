#include "harness/base/text.h"

#include <string.h>
#include <uchardet.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK_BYTES = 256 << 10, LONGEST_CHARACTER = 4 };

struct TextReader {
    char *name;
    gzFile file;
    const char *memory;
    size_t memory_left;
    GIConv decoder; /* NULL while the bytes are UTF-8 already */
    GString *raw;   /* read, but not yet decoded */
    GString *text;  /* decoded; lines before offset have been returned */
    size_t offset;
    char *line;
    GError *pending; /* that a peek ran into */
    size_t line_length, line_number;
    bool line_ended, repeat, after_cr, at_end, in_hole;
};

TextReader *text_open_memory(const char *name, const char *bytes, size_t length)
{
    TextReader *reader = g_new0(TextReader, 1);
    reader->name = g_strdup(name);
    reader->memory = bytes;
    reader->memory_left = length;
    reader->raw = g_string_new(NULL);
    reader->text = g_string_new(NULL);
    return reader;
}

TextReader *text_open(const char *path, GError **error)
{
    bool is_stdin = g_str_equal(path, "-");
    gzFile file = is_stdin ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    if (!file) {
        error_set_errno(error, path, "read");
        return NULL;
    }
    TextReader *reader = text_open_memory(is_stdin ? "standard input" : path, NULL, 0);
    reader->file = file;
    return reader;
}

void text_close(TextReader *reader)
{
    if (reader->file)
        gzclose(reader->file);
    if (reader->decoder)
        g_iconv_close(reader->decoder);
    g_string_free(reader->raw, TRUE);
    g_string_free(reader->text, TRUE);
    g_clear_error(&reader->pending);
    g_free(reader->name);
    g_free(reader);
}

static bool read_block(TextReader *reader, GError **error)
{
    GString *raw = reader->raw;
    if (!reader->file) {
        size_t length = MIN(reader->memory_left, BLOCK_BYTES);
        g_string_append_len(raw, reader->memory, (gssize)length);
        reader->memory += length;
        reader->memory_left -= length;
        reader->at_end = !reader->memory_left;
        return true;
    }
    size_t kept = raw->len;
    g_string_set_size(raw, kept + BLOCK_BYTES);
    int length = gzread(reader->file, raw->str + kept, BLOCK_BYTES);
    int status = Z_OK;
    gzerror(reader->file, &status);
    g_string_truncate(raw, kept + (size_t)MAX(length, 0));
    reader->at_end = length < BLOCK_BYTES;
    if (status == Z_ERRNO)
        return fail_errno(error, reader->name, "read");
    if (status != Z_OK)
        return fail(error, ERROR_INPUT, "%s: the gzip data is cut short or damaged", reader->name);
    return true;
}

static bool fail_not_text(const TextReader *reader, GError **error)
{
    return fail(error, ERROR_INPUT, "%s: not text, or in an unknown encoding; save it as UTF-8",
                reader->name);
}

static void open_decoder(TextReader *reader)
{
    uchardet_t detector = uchardet_new();
    uchardet_handle_data(detector, reader->raw->str, reader->raw->len);
    uchardet_data_end(detector);
    const char *charset = uchardet_get_charset(detector);
    GIConv decoder = *charset ? g_iconv_open("UTF-8", charset) : (GIConv)-1;
    uchardet_delete(detector);
    reader->decoder = decoder == (GIConv)-1 ? NULL : decoder;
}

/* A crash leaves NUL bytes where data was never written. Within a line they become TEXT_HOLE, so
 * that the halves of two numbers never join. No text in a wider encoding has so long a run after a
 * valid line of UTF-8. */
static void mend_holes(TextReader *reader)
{
    enum { SHORTEST_HOLE = 4 };
    GString *raw = reader->raw;
    const GString *text = reader->text;
    if (!memchr(raw->str, 0, raw->len)) {
        reader->in_hole = false;
        return;
    }
    g_autoptr(GString) mended = g_string_sized_new(raw->len);
    bool has_line = reader->line_number;
    size_t at = 0;
    while (at < raw->len) {
        const char *end = NULL;
        g_utf8_validate_len(raw->str + at, raw->len - at, &end);
        size_t valid = (size_t)(end - raw->str) - at, hole = 0;
        g_string_append_len(mended, raw->str + at, (gssize)valid);
        has_line |= strcspn(raw->str + at, "\r\n") < valid;
        at += valid;
        while (at + hole < raw->len && !raw->str[at + hole])
            hole++;
        bool continues = reader->in_hole && !at && hole;
        reader->in_hole = false;
        if (!continues && (hole < SHORTEST_HOLE || !has_line))
            break;
        const GString *before = mended->len ? mended : text;
        if (!continues && before->len && !strchr("\r\n", before->str[before->len - 1]))
            g_string_append(mended, TEXT_HOLE);
        reader->in_hole = (at += hole) == raw->len;
    }
    g_string_append_len(mended, raw->str + at, (gssize)(raw->len - at));
    g_string_append_len(g_string_truncate(raw, 0), mended->str, (gssize)mended->len);
}

/* Moves raw to text, all but a character that the block's end cut in two. */
static bool decode_block(TextReader *reader, GError **error)
{
    GString *raw = reader->raw;
    if (!reader->decoder) {
        mend_holes(reader);
        const char *end = NULL;
        g_utf8_validate_len(raw->str, raw->len, &end);
        size_t valid = (size_t)(end - raw->str);
        if (raw->len - valid < (reader->at_end ? 1 : LONGEST_CHARACTER)) {
            g_string_append_len(reader->text, raw->str, (gssize)valid);
            g_string_erase(raw, 0, (gssize)valid);
            return true;
        }
        open_decoder(reader);
    }
    size_t used = 0;
    size_t length = 0;
    g_autofree char *decoded = reader->decoder
                                   ? g_convert_with_iconv(raw->str, (gssize)raw->len,
                                                          reader->decoder, &used, &length, NULL)
                                   : NULL;
    /* llama.cpp's logs are UTF-8, but for the tokens that it cuts in the middle of a character. */
    if (!decoded && strlen(raw->str) == raw->len) {
        decoded = g_utf8_make_valid(raw->str, -1);
        length = strlen(decoded);
        used = raw->len;
    }
    if (!decoded || strlen(decoded) != length || (reader->at_end && used < raw->len))
        return fail_not_text(reader, error);
    g_string_append_len(reader->text, decoded, (gssize)length);
    g_string_erase(raw, 0, (gssize)used);
    return true;
}

static char *take_line(TextReader *reader, size_t length)
{
    char *line = reader->text->str + reader->offset;
    reader->line_ended = line[length];
    reader->after_cr = line[length] == '\r';
    reader->offset += length + reader->line_ended;
    reader->line_number++;
    line[length] = '\0';
    /* On any line: files joined with cat keep each part's byte order mark. */
    size_t mark = strncmp(line, "\ufeff", strlen("\ufeff")) ? 0 : strlen("\ufeff");
    reader->line_length = length - mark;
    return reader->line = line + mark;
}

static char *find_line(TextReader *reader, GError **error)
{
    GString *text = reader->text;
    for (size_t length = 0;;) {
        if (reader->after_cr && reader->offset < text->len) {
            reader->offset += text->str[reader->offset] == '\n';
            reader->after_cr = false;
        }
        const char *start = text->str + reader->offset;
        const char *end = strpbrk(start + length, "\r\n");
        length = end ? (size_t)(end - start) : text->len - reader->offset;
        if (length > TEXT_LINE_MAX_BYTES) {
            g_set_error(error, TOKCAL_ERROR, ERROR_INPUT,
                        "%s:%zu: the line is longer than the limit of %d MiB", reader->name,
                        reader->line_number + 1, TEXT_LINE_MAX_BYTES >> 20);
            return NULL;
        }
        if (start[length] || (reader->at_end && length))
            return take_line(reader, length);
        if (reader->at_end)
            return NULL;
        g_string_erase(text, 0, (gssize)reader->offset);
        reader->offset = 0;
        if (!read_block(reader, error) || !decode_block(reader, error))
            return NULL;
    }
}

char *text_next_line(TextReader *reader, size_t *length, GError **error)
{
    if (reader->pending) {
        g_propagate_error(error, g_steal_pointer(&reader->pending));
        return NULL;
    }
    char *line = reader->repeat ? reader->line : find_line(reader, error);
    reader->repeat = false;
    if (length)
        *length = line ? reader->line_length : 0;
    return line;
}

void text_unread_line(TextReader *reader)
{
    reader->repeat = true;
}

const char *text_peek_line(TextReader *reader)
{
    GError *problem = NULL;
    const char *line = text_next_line(reader, NULL, &problem);
    reader->pending = problem;
    reader->repeat = line;
    return line;
}

const char *text_name(const TextReader *reader)
{
    return reader->name;
}

size_t text_line_number(const TextReader *reader)
{
    return reader->line_number;
}

bool text_line_ended(const TextReader *reader)
{
    return reader->line_ended;
}

char *text_read_all(TextReader *reader, size_t max_bytes, GError **error)
{
    g_autoptr(GString) all = g_string_new(NULL);
    GError *problem = NULL;
    const char *line = NULL;
    while (all->len <= max_bytes && (line = text_next_line(reader, NULL, &problem)))
        g_string_append_c(g_string_append(all, line), '\n');
    if (!problem && all->len > max_bytes)
        g_set_error(&problem, TOKCAL_ERROR, ERROR_INPUT, "%s: larger than the limit of %zu KiB",
                    reader->name, max_bytes >> 10);
    if (problem) {
        g_propagate_error(error, problem);
        return NULL;
    }
    return g_string_free(g_steal_pointer(&all), FALSE);
}
