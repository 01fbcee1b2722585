#include "fitter/evidence/row.h"

#include "fitter/import/rig.h"
#include "harness/base/csv.h"
#include "harness/base/private.h"
#include "harness/record/cards.h"

#include <string.h>
#include <zlib.h>

#define NOTE(member) offsetof(Row, member)

enum { LONGEST_TEXT = 8192, COMMIT_DIGITS = 7 };

static const Field note_fields[] = {
    NUMBER_FIELD("line", NOTE(line), "in its input", .unit = UNIT_COUNT, .max = G_MAXUINT32),
    TEXT_FIELD("input", NOTE(input), "the file that it came from"),
    TEXT_FIELD("path_digest", NOTE(path_digest), "of that file's path"),
    TEXT_FIELD("status", NOTE(status), "fitted, held back or left out"),
    TEXT_FIELD("reason", NOTE(reason), "why it was not fitted"),
    FLAG_FIELD("insist", NOTE(insist), "fitted even if it is doubtful"),
    FLAG_FIELD("classic_only", NOTE(classic_only), "given to that formula alone"),
    {0},
};

/* Each key starts with these, in this order. */
static const char *const leading[ROW_KEYS] = {
    [KEY_DEVICE] = "backend device hobbled",
    [KEY_MODEL] = "model quant class",
    [KEY_WORK] = "test n_tokens depth",
    [KEY_BUILD] = "engine build build_commit cpu_features driver host_cpu host_cores",
    [KEY_SPECS] = "size_bytes synthetic ram_bandwidth_gbs cards",
    [KEY_RATE] = "tps tps_stddev run date"};
static const char *const of_origin[] = {"machine",    "source",     "source_url", "source_license",
                                        "provenance", "device_raw", "model_raw",  "model_file",
                                        "flag",       "pick",       NULL};

static bool has_offset(const GArray *fields, size_t offset)
{
    for (guint i = 0; i < fields->len; i++)
        if (g_array_index(fields, Field, i).offset == offset)
            return true;
    return false;
}

/* Whatever was read once must be read again, so numbers have no unit and no limits. */
static void add_column(GArray *fields, Field field)
{
    field.unit = UNIT_NONE;
    field.min = -INFINITY;
    field.max = 0;
    if (!has_offset(fields, field.offset))
        g_array_append_val(fields, field);
}

const Field *row_fields(void)
{
    static GArray *fields;
    if (fields)
        return (const Field *)fields->data;
    fields = g_array_new(TRUE, FALSE, sizeof(Field));
    g_array_append_vals(fields, note_fields, G_N_ELEMENTS(note_fields) - 1);
    for (const Field *field = observation_fields; field->name; field++)
        add_column(fields, *field);
    for (const Field *field = device_fields; field->name; field++) {
        g_autofree char *name = g_strconcat("device_", field->name, NULL);
        Field spec = *field;
        spec.name = g_intern_string(name);
        spec.offset += offsetof(Observation, scenario.device);
        if (!g_strv_contains(device_unkept_fields, field->name))
            add_column(fields, spec);
    }
    add_column(fields, (Field)TEXT_FIELD("cards", offsetof(Observation, cards), "their specs"));
    return (const Field *)fields->data;
}

/* A column that is added to observations later keeps cells apart, like a setting. */
static RowKey key_of(const Field *field)
{
    return field->offset - offsetof(Observation, scenario.device) < sizeof(Device) ||
                   field->offset - offsetof(Observation, scenario.shape) < sizeof(Shape)
               ? KEY_SPECS
               : KEY_WORK;
}

const Field *row_key_fields(RowKey key)
{
    static GArray *keys[ROW_KEYS];
    if (keys[key])
        return (const Field *)keys[key]->data;
    for (RowKey each = 0; each < ROW_KEYS; each++) {
        keys[each] = g_array_new(TRUE, FALSE, sizeof(Field));
        g_auto(GStrv) names = g_strsplit(leading[each], " ", -1);
        for (char **name = names; *name; name++)
            g_array_append_vals(keys[each], fields_find(row_fields(), *name), 1);
    }
    for (const Field *field = row_fields(); field->name; field++) {
        bool has_place =
            field->offset >= sizeof(Observation) || g_strv_contains(of_origin, field->name);
        for (RowKey each = 0; each < ROW_KEYS; each++)
            has_place |= has_offset(keys[each], field->offset);
        if (!has_place)
            g_array_append_vals(keys[key_of(field)], field, 1);
    }
    return (const Field *)keys[key]->data;
}

int row_compare(const Row *a, const Row *b, RowKey first, RowKey last)
{
    int order = 0;
    for (RowKey key = first; key <= last && !order; key++)
        for (const Field *field = row_key_fields(key); field->name && !order; field++)
            order = field_compare(field, a, b);
    return order;
}

static guint hash_measurement(const void *row)
{
    uLong hash = 0;
    for (RowKey key = 0; key < ROW_KEYS; key++) {
        for (const Field *field = row_key_fields(key); field->name; field++) {
            if (!field_is_known(field, row))
                continue;
            /* Equal texts are one pointer, and adding 0 turns -0 into 0. */
            double value = field->type == FIELD_NUMBER ? FIELD_AT(double, field, row) + 0
                           : field->type == FIELD_FLAG
                               ? FIELD_AT(Flag, field, row)
                               : g_direct_hash(FIELD_AT(const char *, field, row));
            hash = crc32(hash, (const Bytef *)&value, sizeof value);
        }
    }
    return (guint)hash;
}

static gboolean same_measurement(const void *a, const void *b)
{
    return !row_compare(a, b, KEY_DEVICE, KEY_RATE);
}

GHashTable *row_set_new(void)
{
    return g_hash_table_new(hash_measurement, same_measurement);
}

void row_leave_out(Row *row, const char *reason)
{
    if (row->status)
        return;
    row->status = reason == row->doubt ? ROW_HELD_BACK : ROW_LEFT_OUT;
    row->reason = reason;
}

static bool is_plain(const char *text)
{
    size_t length = 0;
    while (text[length] >= ' ' && text[length] < '\x7f' && text[length] != '/')
        length++;
    return !text[length] && length && length < LONGEST_TEXT && *text != ' ' &&
           text[length - 1] != ' ';
}

/* As a table's cell would give it back. */
static const char *clean_text(const char *text, GStringChunk *strings)
{
    g_autofree char *clean = NULL;
    if (!is_plain(text)) {
        g_autofree char *public = private_scrub_address(text);
        g_autofree char *cut = g_strndup(public, MIN(strlen(public), LONGEST_TEXT));
        g_autofree char *scrubbed = private_scrub(cut, NULL);
        g_auto(GStrv) words = g_strsplit(g_strdelimit(scrubbed, "\t\r\n", ' '), "\u00a0", -1);
        text = clean = g_strstrip(g_strjoinv(" ", words));
    }
    return csv_means_unknown(text) ? NULL : g_string_chunk_insert_const(strings, text);
}

static void set_case(const char **text, char *(*convert)(const char *text, gssize length),
                     gssize most, GStringChunk *strings)
{
    g_autofree char *converted =
        *text ? convert(*text, (gssize)strnlen(*text, (size_t)most)) : NULL;
    *text = converted ? g_string_chunk_insert_const(strings, converted) : NULL;
}

static void normalise_build(Observation *row, GStringChunk *strings)
{
    char digits[NUMBER_TEXT_SIZE];
    double number = observation_build_number(row);
    row->build =
        known(number) ? g_string_chunk_insert_const(strings, number_format(number, digits)) : NULL;
    if (row->build)
        row->build_commit = NULL;
    set_case(&row->build_commit, g_ascii_strdown, COMMIT_DIGITS, strings);
    if (!text_is(row->scenario.backend, "cpu"))
        row->cpu_features = NULL;
    if (row->scenario.hobbled != FLAG_YES)
        row->scenario.hobbled = FLAG_NO;
    /* A table that names the project and none of its programs means the usual benchmark. */
    if (!row->scenario.engine || text_is(row->scenario.engine, engine_traits(NULL)->title))
        row->scenario.engine = "llama-bench";
}

void row_normalise(Row *row, GStringChunk *strings)
{
    Observation *it = &row->observation;
    normalise_build(it, strings);
    observation_settle_split(it);
    it->scenario.host.memory_gb = NAN; /* a row says where the model lay, not where it could */
    for (const char *const *name = device_unkept_fields; *name; name++)
        FIELD_AT(const char *, fields_find(device_fields, *name), &it->scenario.device) = NULL;
    row->insist = row->insist == FLAG_YES ? FLAG_YES : FLAG_UNKNOWN;
    row->classic_only = row->classic_only == FLAG_YES ? FLAG_YES : FLAG_UNKNOWN;
    it->scenario.workload.depth = known_or(it->scenario.workload.depth, 0);
    it->scenario.shape.model_class = shape_class(&it->scenario.shape);
    const char **lower[] = {&it->scenario.device.id, &it->scenario.host.id, &it->scenario.model,
                            &it->scenario.engine, &it->driver};
    for (size_t i = 0; i < G_N_ELEMENTS(lower); i++)
        set_case(lower[i], g_ascii_strdown, LONGEST_TEXT, strings);
    for (const Field *field = setting_columns; field->name; field++)
        if (field->type == FIELD_TEXT)
            set_case(&FIELD_AT(const char *, field, &it->scenario.settings), g_ascii_strdown,
                     LONGEST_TEXT, strings);
    set_case(&it->scenario.quant, g_ascii_strup, LONGEST_TEXT, strings);
    for (const Field *field = row_fields(); field->name; field++)
        if (field->type == FIELD_TEXT && FIELD_AT(const char *, field, row))
            FIELD_AT(const char *, field, row) =
                clean_text(FIELD_AT(const char *, field, row), strings);
}
