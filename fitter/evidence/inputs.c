#include "fitter/evidence/inputs.h"

#include "harness/record/records.h"

#include <stdlib.h>
#include <string.h>

enum { DIGEST_DIGITS = 12 };

/* Rows that stand side by side in the evidence. */
typedef struct {
    Row *rows;
    guint count;
} Input;

char *inputs_path_digest(const char *path)
{
    if (g_str_equal(path, "-"))
        return NULL;
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    if (g_str_has_suffix(whole, "/" RUNS_JSONL) || g_str_has_suffix(whole, "/" RUNS_JSONL ".gz"))
        *strrchr(whole, '/') = '\0';
    /* Only the folder's links are followed, so that a file which is gone keeps its digest. */
    g_autofree char *folder = g_path_get_dirname(whole);
    g_autofree char *file = g_path_get_basename(whole);
    g_autofree char *real = realpath(folder, NULL);
    g_autofree char *place = g_build_filename(real ? real : folder, file, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, place, -1);
    /* The letter keeps a spreadsheet from taking it for a number. */
    return g_strdup_printf("p%.*s", DIGEST_DIGITS, digest);
}

/* Without its "~2". */
static size_t name_length(const char *input)
{
    const char *mark = strrchr(input, '~');
    return mark && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")] ? (size_t)(mark - input)
                                                                        : strlen(input);
}

bool inputs_share_name(const char *a, const char *b)
{
    return name_length(a) == name_length(b) && !g_ascii_strncasecmp(a, b, name_length(a));
}

static guint64 number_of(const char *input)
{
    const char *mark = input + name_length(input);
    return *mark ? MIN(g_ascii_strtoull(mark + 1, NULL, 10), G_MAXUINT32) : 1;
}

static const char *with_number(Evidence *evidence, const char *name, guint64 number)
{
    g_autofree char *text =
        g_strdup_printf("%.*s~%" G_GUINT64_FORMAT, (int)name_length(name), name, number);
    return evidence_keep(evidence, text);
}

static void rename_input(Evidence *evidence, Input input, guint64 number)
{
    const char *name = with_number(evidence, input.rows->input, number);
    for (Row *row = input.rows; row < input.rows + input.count; row++) {
        row->input = name;
        if (number > 1 && row->machine_origin == MACHINE_BY_INPUT)
            row->observation.scenario.machine = with_number(evidence, row_machine(row), number);
    }
}

static GHashTable *measurements_of(Input input)
{
    GHashTable *set = row_set_new();
    for (guint i = 0; i < input.count; i++)
        g_hash_table_add(set, &input.rows[i]);
    return set;
}

static guint count_missing(Input input, GHashTable *measurements)
{
    guint missing = 0;
    for (guint i = 0; i < input.count; i++)
        missing += !g_hash_table_contains(measurements, &input.rows[i]);
    return missing;
}

/* What the user said of a file holds when it comes again. */
static void inherit(Input input, Input earlier)
{
    g_autoptr(GHashTable) measurements = measurements_of(earlier);
    g_autoptr(GHashTable) by_source = g_hash_table_new(NULL, NULL);
    for (Row *row = earlier.rows; row < earlier.rows + earlier.count; row++)
        g_hash_table_insert(by_source, (char *)row->observation.source, row);
    for (Row *row = input.rows; row < input.rows + input.count; row++) {
        const Row *same = g_hash_table_lookup(measurements, row);
        const Row *like = same && same->observation.source == row->observation.source
                              ? same
                              : g_hash_table_lookup(by_source, row->observation.source);
        if (like && row->machine_origin != MACHINE_NAMED) {
            row->observation.scenario.machine = row_machine(like);
            row->machine_origin = MACHINE_NAMED;
        }
        if (same && same->insist == FLAG_YES)
            row->insist = FLAG_YES;
        if (same && same->classic_only != FLAG_YES)
            row->classic_only = FLAG_UNKNOWN;
    }
}

static void take_place(Input input, Input earlier)
{
    for (Row *row = input.rows; row < input.rows + input.count; row++) {
        row->input = earlier.rows->input;
        row->path_digest = row->path_digest ? row->path_digest : earlier.rows->path_digest;
    }
    for (guint i = 0; i < earlier.count; i++)
        earlier.rows[i].input = NULL;
}

/* namesakes is of Input: those before it that share its name, and then itself too. */
static void join(Evidence *evidence, Input input, GArray *namesakes)
{
    g_autoptr(GHashTable) measurements = namesakes->len ? measurements_of(input) : NULL;
    const char *path = input.rows->path_digest;
    guint64 last_number = 0;
    bool has_place = false;
    for (guint i = namesakes->len; i-- > 0;) {
        Input other = g_array_index(namesakes, Input, i);
        const char *its_path = other.rows->path_digest;
        last_number = MAX(last_number, number_of(other.rows->input));
        if (path && its_path && path != its_path) {
            if (!other.rows->input[name_length(other.rows->input)])
                rename_input(evidence, other, 1);
            continue;
        }
        /* Where a path is unknown, a shared measurement shows that it is the same file. */
        guint missing = count_missing(other, measurements);
        if (!(path && its_path) && missing == other.count)
            continue;
        inherit(input, other);
        if (missing || has_place)
            continue;
        take_place(input, other);
        g_array_remove_index(namesakes, i);
        has_place = true;
    }
    if (last_number && !has_place)
        rename_input(evidence, input, last_number + 1);
    g_array_append_val(namesakes, input);
}

static int compare_inputs(const void *first, const void *second, void *places)
{
    const Row *a = first;
    const Row *b = second;
    if (a->reading != b->reading)
        return a->reading < b->reading ? -1 : 1;
    return GPOINTER_TO_INT(g_hash_table_lookup(places, a->input)) -
           GPOINTER_TO_INT(g_hash_table_lookup(places, b->input));
}

/* The kept inputs come first. A spreadsheet may have sorted their rows apart. */
static void sort_by_input(Evidence *evidence)
{
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < evidence->rows->len; i++)
        g_hash_table_insert(places, (char *)evidence_row(evidence, i)->input, GUINT_TO_POINTER(i));
    g_array_sort_with_data(evidence->rows, compare_inputs, places); /* stable */
}

/* A file keeps the name that it first had, whether it comes alone or in a folder. */
static void name_by_path(Evidence *evidence)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < evidence->rows->len; i++) {
        Row *row = evidence_row(evidence, i);
        const char *name = g_hash_table_lookup(names, row->path_digest);
        if (name && !inputs_share_name(name, row->input))
            row->input = name;
        else if (!name && row->path_digest)
            g_hash_table_insert(names, (char *)row->path_digest, (char *)row->input);
    }
}

/* The rows from first on that one file gave under one name. */
static Input input_at(const Evidence *evidence, guint first)
{
    Input input = {evidence_row(evidence, first), 1};
    while (first + input.count < evidence->rows->len &&
           input.rows[input.count].input == input.rows->input &&
           input.rows[input.count].reading == input.rows->reading)
        input.count++;
    return input;
}

static bool is_superseded(const Row *row, G_GNUC_UNUSED void *data)
{
    return !row->input;
}

void inputs_merge(Evidence *evidence)
{
    evidence_mark_kept(evidence);
    sort_by_input(evidence);
    name_by_path(evidence);
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    for (guint first = 0, end = 0; first < evidence->rows->len; first = end) {
        Input input = input_at(evidence, first);
        const Row *row = input.rows;
        end = first + input.count;
        g_autofree char *name = g_ascii_strdown(row->input, (gssize)name_length(row->input));
        GArray *namesakes = g_hash_table_lookup(by_name, name);
        if (!namesakes)
            g_hash_table_insert(by_name, g_steal_pointer(&name),
                                namesakes = g_array_new(FALSE, FALSE, sizeof(Input)));
        if (row->is_given)
            join(evidence, input, namesakes);
        else
            g_array_append_val(namesakes, input);
    }
    evidence_remove(evidence, is_superseded, NULL);
}

GArray *inputs_changed(const Evidence *evidence)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(ChangedInput));
    if (!evidence->rows->len || evidence_row(evidence, 0)->is_given)
        return changes;
    g_autoptr(GHashTable) given = row_set_new();
    g_autoptr(GHashTable) by_path = g_hash_table_new(NULL, NULL);
    for (Row *row = evidence_row(evidence, 0); row < evidence_row(evidence, evidence->rows->len);
         row++) {
        if (row->is_given)
            g_hash_table_add(given, row);
        if (row->is_given && row->path_digest)
            g_hash_table_insert(by_path, (char *)row->path_digest, row);
    }
    for (guint first = 0;
         first < evidence->rows->len && !evidence_row(evidence, first)->is_given;) {
        Input input = input_at(evidence, first);
        guint dropped = count_missing(input, given);
        const Row *later = g_hash_table_lookup(by_path, input.rows->path_digest);
        for (guint i = 0; !later && 2 * dropped <= input.count; i++)
            later = g_hash_table_lookup(given, &input.rows[i]);
        if (later && dropped)
            g_array_append_vals(changes, &(ChangedInput){input.rows->input, later->input, dropped},
                                1);
        first += input.count;
    }
    return changes;
}
