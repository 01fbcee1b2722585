#include "fitter/import/objects.h"

#include "fitter/import/serving.h"
#include "fitter/import/tool_tables.h"

#include <string.h>

typedef struct {
    size_t start, line;
} Opening;

struct BenchObjects {
    const BenchListener *listener;
    GString *text; /* the open objects, with null for each closed one within them */
    Opening open[JSON_MAX_DEPTH];
    size_t depth;
};

BenchObjects *bench_objects_new(const BenchListener *listener)
{
    BenchObjects objects = {.listener = listener, .text = g_string_new(NULL)};
    return g_memdup2(&objects, sizeof objects);
}

void bench_objects_free(BenchObjects *objects)
{
    g_string_free(objects->text, TRUE);
    g_free(objects);
}

static bool has_rate(const char *text)
{
    return strstr(text, "\"avg_ts\"") || strstr(text, "\"speed_tg\"") ||
           strstr(text, "\"output_throughput\"");
}

static bool is_result(const char *text)
{
    return strstr(text, "\"build_commit\"") || strstr(text, "\"model_type\"") || has_rate(text);
}

static void drop_open(BenchObjects *objects, const char *reason)
{
    while (objects->depth) {
        const Opening *last = &objects->open[--objects->depth];
        if (is_result(objects->text->str + last->start))
            objects->listener->broken(objects->listener->data, reason, last->line);
        g_string_truncate(objects->text, last->start);
    }
}

void bench_objects_end(BenchObjects *objects)
{
    drop_open(objects, "the JSON object is cut short");
}

static void send_object(const BenchListener *listener, const char *text, size_t line)
{
    g_autoptr(GError) error = NULL;
    /* Python writes a request rate without a limit so. */
    g_autoptr(GString) strict = g_string_new(text);
    g_string_replace(strict, "\": Infinity", "\": null", 0);
    g_autoptr(cJSON) json = json_parse(strict->str, "JSON", line, &error);
    if (!json) {
        listener->broken(listener->data, error->message, line);
        return;
    }
    if (tool_tables_add_object(listener, json, line) || serving_add_object(listener, json, line))
        return;
    g_autoptr(GStringChunk) numbers = g_string_chunk_new(512);
    g_auto(BenchCells) cells = {0};
    for (const cJSON *item = json->child; item; item = item->next) {
        char digits[NUMBER_TEXT_SIZE];
        if (cJSON_IsString(item))
            bench_cells_add(&cells, item->string, item->valuestring);
        else if (cJSON_IsBool(item))
            bench_cells_add(&cells, item->string, cJSON_IsTrue(item) ? "1" : "0");
        else if (cJSON_IsNumber(item))
            bench_cells_add(
                &cells, item->string,
                g_string_chunk_insert(numbers, number_format(item->valuedouble, digits)));
    }
    listener->result(listener->data, &cells, line);
}

static void open_object(BenchObjects *objects, size_t line)
{
    const GString *text = objects->text;
    size_t end = text->len;
    while (end && g_ascii_isspace(text->str[end - 1]))
        end--;
    if (objects->depth == JSON_MAX_DEPTH || (end && !strchr(":[,", text->str[end - 1])))
        bench_objects_end(objects);
    objects->open[objects->depth++] = (Opening){text->len, line};
    g_string_append_c(objects->text, '{');
}

static void close_object(BenchObjects *objects)
{
    const Opening *last = &objects->open[--objects->depth];
    const char *text = g_string_append_c(objects->text, '}')->str + last->start;
    if (has_rate(text))
        send_object(objects->listener, text, last->line);
    g_string_append(g_string_truncate(objects->text, last->start), objects->depth ? "null" : "");
}

static const char *find_opening(const char *text)
{
    for (; (text = strchr(text, '{')); text++) {
        char next = text[1 + strspn(text + 1, " \t")];
        if (!next || next == '"')
            return text;
    }
    return NULL;
}

/* Past the string that starts at text. */
static const char *skip_string(const char *text)
{
    for (text++; *text && *text != '"'; text++)
        text += *text == '\\' && text[1];
    return text + (*text == '"');
}

/* Takes a brace, or all up to the next one. */
static const char *take_piece(BenchObjects *objects, const char *at, size_t number)
{
    if (*at == '{')
        open_object(objects, number);
    if (*at == '}')
        close_object(objects);
    if (*at == '{' || *at == '}')
        return at + 1;
    const char *end = at;
    while (*(end += strcspn(end, "{}\"")) == '"')
        end = skip_string(end);
    g_string_append_len(objects->text, at, end - at);
    if (objects->text->len > BENCH_OBJECT_MAX_BYTES)
        drop_open(objects, "the JSON object is larger than the limit of 1 MiB");
    return end;
}

bool bench_objects_add_line(BenchObjects *objects, const char *line, size_t number)
{
    const char *at = line + strspn(line, " \t");
    /* Any other line is a message that fell among an object's lines. */
    bool continues =
        objects->depth && (strchr("\"{}]", *at) || !at[strspn(at, "0123456789.,e+-[]{ ")]);
    if (!continues && !(at = find_opening(at)))
        return false;
    while (at && *at) {
        at = take_piece(objects, at, number);
        if (!objects->depth)
            at = find_opening(at);
    }
    if (objects->depth)
        g_string_append_c(objects->text, '\n');
    return true;
}
