#include "fitter/evidence/table.h"

#include "harness/base/csv.h"
#include "harness/base/escape.h"
#include "harness/base/file.h"

#include <string.h>

#define MARK "# tokcal evidence "

enum { EVIDENCE_SCHEMA = 2, WRITE_BYTES = 1 << 16 };

static const char *const required[] = {"line", "input", "device", "tps", NULL};

static bool is_heading(const char *line)
{
    return line && g_str_has_prefix(line + strspn(line, "\"' \t"), MARK);
}

bool evidence_file_is(TextReader *text)
{
    return is_heading(text_peek_line(text));
}

static cJSON *restore_value(const char *text)
{
    enum { LONGEST_NUMBER = 15 }; /* a digest may have only digits */
    cJSON *value = *text != '[' && strlen(text) <= LONGEST_NUMBER
                       ? cJSON_ParseWithOpts(text, NULL, true)
                       : NULL;
    if (value || *text != '[')
        return value ? value : cJSON_CreateString(text);
    value = cJSON_CreateArray();
    g_auto(GStrv) items = g_strsplit_set(text, "[],;\t|", -1);
    for (char **item = items; *item; item++)
        if (*g_strstrip(*item))
            cJSON_AddItemToArray(value, cJSON_CreateString(*item));
    return value;
}

/* A spreadsheet cuts the line into cells at its commas, drops or doubles the quotes in them, joins
 * them with its own separator and pads the end. The keys and values are still there. */
static cJSON *restore_heading(const char *line)
{
    g_autoptr(GString) bare = g_string_new(line);
    g_string_replace(bare, "\"", "", 0);
    g_autoptr(GRegex) pair = g_regex_new("(\\w+):(\\[[^]]*]|[^,;\t|}]*)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    cJSON *heading = cJSON_CreateObject();
    for (g_regex_match(pair, bare->str, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        cJSON_AddItemToObject(heading, parts[1], restore_value(g_strstrip(parts[2])));
    }
    return heading;
}

cJSON *evidence_file_heading(TextReader *text, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const char *line = text_next_line(text, NULL, &cause);
    while (line && !is_heading(line) && text_line_number(text) < CSV_MAX_TITLE_LINES)
        line = text_next_line(text, NULL, &cause);
    const char *json = is_heading(line) ? strstr(line, MARK) + strlen(MARK) : NULL;
    g_autoptr(cJSON) heading = json ? json_parse(json, text_name(text), 1, NULL) : NULL;
    if (json && !heading)
        heading = restore_heading(json);
    if (json_number(heading, "schema") >= 1 && json_number(heading, "schema") <= EVIDENCE_SCHEMA)
        return g_steal_pointer(&heading);
    if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    else
        g_set_error(error, TOKCAL_ERROR, ERROR_INPUT, "%s:1: %s", text_name(text),
                    json_number(heading, "schema") > EVIDENCE_SCHEMA
                        ? "the evidence is from a newer tokcal"
                        : "not the first line of an evidence file");
    return NULL;
}

static bool is_run(const char *input)
{
    g_autofree char *file = g_path_get_basename(input);
    return g_str_has_prefix(file, "runs.jsonl") || g_str_has_prefix(file, "runs.csv");
}

bool evidence_file_read(TextReader *text, const cJSON *heading, Evidence *evidence, bool as_given,
                        GError **error)
{
    g_autoptr(CsvReader) reader = csv_reader_new(text, row_fields(), required, error);
    if (!reader)
        return false;
    guint before = evidence->rows->len;
    GError *problem = NULL;
    Row row = {.is_given = as_given, .is_kept = !as_given};
    observation_init(&row.observation);
    while (!problem && csv_reader_next(reader, &row, &problem)) {
        /* Schema 1 has no machines. A run's was its device, and so is a new run's. */
        Scenario *scenario = &row.observation.scenario;
        if (!scenario->machine && row.input && is_run(row.input))
            scenario->machine = scenario->device.id;
        evidence_add(evidence, &row, &problem);
    }
    if (problem) {
        g_propagate_error(error, problem);
        return false;
    }
    guint count = evidence->rows->len - before;
    return !heading || count == json_number(heading, "rows") ||
           fail(error, ERROR_INPUT, "%s: has %u rows, and was written with %g", text_name(text),
                count, json_number(heading, "rows"));
}

/* Those that say something of a row. */
static GArray *used_columns(const Evidence *evidence)
{
    Row any;
    fields_init(row_fields(), &any);
    for (guint i = 0; i < evidence->rows->len; i++)
        fields_overlay(row_fields(), &any, evidence_row(evidence, i));
    GArray *columns = g_array_new(TRUE, FALSE, sizeof(Field));
    for (const Field *field = row_fields(); field->name; field++)
        if (field_is_known(field, &any) || g_strv_contains(required, field->name))
            g_array_append_vals(columns, field, 1);
    return columns;
}

bool evidence_file_write(const Evidence *evidence, cJSON *heading, const char *path, GError **error)
{
    json_add_number(heading, "rows", evidence->rows->len);
    json_add_number(heading, "schema", EVIDENCE_SCHEMA);
    g_autofree char *first = json_print(heading, false);
    g_autoptr(GArray) columns = used_columns(evidence);
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, MARK "%s\n", first);
    csv_append_header(out, (const Field *)columns->data);
    g_autoptr(FileDraft) draft = file_draft_new(path, error);
    for (guint i = 0; draft && i < evidence->rows->len; i++) {
        csv_append_row(out, (const Field *)columns->data, evidence_row(evidence, i));
        if (out->len >= WRITE_BYTES && !file_draft_add(draft, out, error))
            return false;
    }
    return draft && file_draft_add(draft, out, error) && file_draft_finish(draft, error);
}
