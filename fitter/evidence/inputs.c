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
    g_autofree char *records = records_path(path);
    g_autofree char *whole = g_canonicalize_filename(records, NULL);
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

static void rename_input(Evidence *evidence, Input input, guint64 number)
{
    const char *old = input.rows->input;
    g_autofree char *text =
        g_strdup_printf("%.*s~%" G_GUINT64_FORMAT, (int)name_length(old), old, number);
    const char *name = evidence_keep(evidence, text);
    for (Row *row = input.rows; row < input.rows + input.count; row++) {
        row->input = name;
        if (number > 1 && row->machine_is_default && row_machine(row) == old)
            row->observation.scenario.machine = name;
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
        if (like && row->machine_is_default) {
            row->observation.scenario.machine = row_machine(like);
            row->machine_is_default = false;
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
static void join(Evidence *evidence, Input input, GArray *namesakes, GArray *changes)
{
    g_autoptr(GHashTable) measurements = namesakes->len ? measurements_of(input) : NULL;
    const char *path = input.rows->path_digest;
    guint first_change = changes->len;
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
        if (missing || has_place) {
            g_array_append_vals(changes, &(ChangedInput){other.rows->input, NULL, missing},
                                missing > 0);
            continue;
        }
        take_place(input, other);
        g_array_remove_index(namesakes, i);
        has_place = true;
    }
    if (last_number && !has_place)
        rename_input(evidence, input, last_number + 1);
    for (guint i = first_change; i < changes->len; i++)
        g_array_index(changes, ChangedInput, i).later = input.rows->input;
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

static bool is_superseded(const Row *row, G_GNUC_UNUSED void *data)
{
    return !row->input;
}

GArray *inputs_merge(Evidence *evidence)
{
    evidence_mark_kept(evidence);
    sort_by_input(evidence);
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(ChangedInput));
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    for (guint first = 0, end = 0; first < evidence->rows->len; first = end) {
        Row *row = evidence_row(evidence, first);
        while (end < evidence->rows->len && evidence_row(evidence, end)->input == row->input &&
               evidence_row(evidence, end)->reading == row->reading)
            end++;
        g_autofree char *name = g_ascii_strdown(row->input, (gssize)name_length(row->input));
        GArray *namesakes = g_hash_table_lookup(by_name, name);
        if (!namesakes)
            g_hash_table_insert(by_name, g_steal_pointer(&name),
                                namesakes = g_array_new(FALSE, FALSE, sizeof(Input)));
        Input input = {row, end - first};
        if (row->is_given)
            join(evidence, input, namesakes, changes);
        else
            g_array_append_val(namesakes, input);
    }
    evidence_remove(evidence, is_superseded, NULL);
    return changes;
}
