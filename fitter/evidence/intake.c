#include "fitter/evidence/intake.h"

#include "fitter/evidence/inputs.h"
#include "fitter/evidence/selection.h"
#include "fitter/evidence/table.h"
#include "fitter/import/input.h"
#include "fitter/import/rig.h"
#include "harness/base/private.h"
#include "harness/record/records.h"

#include <string.h>

/* Past so many, the report names a skipped row by its line alone. */
enum { MOST_SUBJECTS = 30 };

typedef struct {
    const Intake *intake;
    const Catalogues *catalogues;
    const char *name, *path_digest;
    const char *source;     /* of rows that name none */
    const char *run_folder; /* its name within a folder of inputs, or NULL */
    GString *scratch;
    guint calm, disturbed;
    bool started_disturbed;
    GHashTable *unwatched; /* the lines of runs too short to tell what else ran */
} Reading;

char *intake_subject(const Observation *row)
{
    const char *words[] = {row->scenario.device.id, row->scenario.backend, row->scenario.model,
                           row->scenario.quant};
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (words[i])
            g_string_append(text->len ? g_string_append_c(text, ' ') : text, words[i]);
    return g_string_free(text, FALSE);
}

static void skip(const Reading *reading, const Observation *row, const char *reason, size_t line)
{
    const Intake *intake = reading->intake;
    g_autofree char *subject =
        row && intake->skipped->len < MOST_SUBJECTS ? intake_subject(row) : NULL;
    Skipped skipped = {reading->name, evidence_keep(intake->evidence, reason),
                       evidence_keep(intake->evidence, subject), row ? row->tps : NAN,
                       (guint32)line};
    if (intake->skipped->len < EVIDENCE_MAX_ROWS)
        g_array_append_val(intake->skipped, skipped);
}

static void on_no_rate(void *reading, const char *reason, size_t line)
{
    skip(reading, NULL, reason, line);
}

static void on_note(void *reading, const char *text)
{
    const Intake *intake = ((const Reading *)reading)->intake;
    intake->note(intake->data, text);
}

static void name_machine(const Reading *reading, Row *row)
{
    const Observation *it = &row->observation;
    const char **machine = &row->observation.scenario.machine;
    const char *given = reading->intake->machine;
    if (given && (!*machine || it->is_record)) {
        *machine = given;
    } else if (it->is_record && (!*machine || text_is(*machine, it->scenario.device.id))) {
        *machine = reading->run_folder ? reading->run_folder : it->scenario.device.id;
        row->machine_origin = reading->run_folder ? MACHINE_BY_INPUT : MACHINE_BY_DEFAULT;
    } else if (!*machine) {
        /* A log's source is its file's name. */
        bool has_source = it->source && !g_str_equal(it->source, reading->source);
        *machine = has_source ? it->source : reading->name;
        row->machine_origin = has_source ? MACHINE_BY_DEFAULT : MACHINE_BY_INPUT;
    }
}

static bool on_row(void *data, const Observation *observation, size_t line, GError **error)
{
    Reading *reading = data;
    const Intake *intake = reading->intake;
    reading->calm += observation->disturbed == FLAG_NO;
    reading->disturbed += observation->disturbed == FLAG_YES;
    reading->started_disturbed |= reading->disturbed && !reading->calm;
    const char *reason = selection_unusable(observation, reading->scratch);
    if (reason) {
        skip(reading, observation, reason, line);
        return true;
    }
    if (observation->disturbed == FLAG_UNKNOWN && observation->is_record)
        g_hash_table_add(reading->unwatched, GSIZE_TO_POINTER(line));
    Row row = {*observation,
               reading->name,
               reading->path_digest,
               (double)line,
               flag_of(intake->insist),
               flag_of(intake->classic_only),
               .reading = intake->evidence->readings,
               .is_given = true};
    name_machine(reading, &row);
    observation_complete_host(&row.observation, reading->catalogues);
    if (!row.observation.source)
        row.observation.source = reading->source;
    /* RAM is measured before the first run, and reads slowly under the same load. */
    if (reading->started_disturbed && observation->bandwidth_is_measured)
        row.observation.scenario.device.bandwidth_gbs = NAN;
    return evidence_add(intake->evidence, &row, error) ||
           fail_at(error, "%s:%zu: ", reading->name, line);
}

static bool skip_if_unwatched(const Row *row, void *data)
{
    const Reading *reading = data;
    if (row->reading != reading->intake->evidence->readings ||
        !g_hash_table_contains(reading->unwatched, GSIZE_TO_POINTER((size_t)row->line)))
        return false;
    skip(reading, &row->observation, "too short to watch, and most other runs were disturbed",
         (size_t)row->line);
    return true;
}

/* Folders hold the user's name, so only a run's own is kept: "my-run/runs.jsonl". */
static char *input_name(const char *path)
{
    g_autofree char *file = g_path_get_basename(path);
    if (!g_str_has_prefix(file, "runs."))
        return g_steal_pointer(&file);
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    g_autofree char *public = private_scrub(whole, NULL);
    g_autofree char *folder = g_path_get_dirname(public);
    g_autofree char *last = g_path_get_basename(folder);
    return g_strconcat(last, "/", file, NULL);
}

static bool read_kept(const Intake *intake, TextReader *text, GError **error)
{
    guint first = intake->evidence->rows->len;
    text_next_line(text, NULL, NULL);
    if (!evidence_file_read(text, NULL, intake->evidence, true, error))
        return false;
    for (guint i = first; i < intake->evidence->rows->len; i++) {
        Row *row = evidence_row(intake->evidence, i);
        row->insist = intake->insist ? FLAG_YES : row->insist;
        row->reading = intake->evidence->readings;
    }
    return true;
}

/* Records that lie loose in a folder of inputs have no folder of their own to be named after. */
static char *name_run(const char *name)
{
    g_autofree char *file = g_path_get_basename(name);
    return g_str_has_prefix(file, "runs.") ? g_path_get_dirname(name) : g_strdup(name);
}

/* name is NULL for a file that was given by itself. */
static bool read_rows(const Intake *intake, TextReader *text, const char *path, const char *name,
                      Sink reading, GError **error)
{
    g_autofree char *source = input_name(text_name(text));
    g_autofree char *path_digest = inputs_path_digest(path);
    g_autofree char *run_folder = name ? name_run(name) : NULL;
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(GHashTable) unwatched = g_hash_table_new(NULL, NULL);
    bool is_folder_itself = text_is(run_folder, ".");
    Reading state = {intake,
                     reading.catalogues,
                     evidence_keep(intake->evidence, name && !is_folder_itself ? name : source),
                     path_digest,
                     source,
                     is_folder_itself ? NULL : run_folder,
                     scratch,
                     .unwatched = unwatched};
    reading.row = on_row;
    reading.no_rate = on_no_rate;
    reading.note = on_note;
    reading.data = &state;
    guint before = intake->evidence->rows->len + intake->skipped->len;
    if (!input_read(text, &reading, error))
        return false;
    if (state.disturbed > state.calm)
        evidence_remove(intake->evidence, skip_if_unwatched, &state);
    return intake->evidence->rows->len + intake->skipped->len > before ||
           fail(error, ERROR_INPUT,
                "%s: holds no run records, no rows of an observation table and no llama-bench "
                "results",
                text_name(text));
}

bool intake_read(const Intake *intake, const char *path, const char *name, Sink reading,
                 GError **error)
{
    Evidence *evidence = intake->evidence;
    g_autofree char *file = records_path(path);
    g_autoptr(TextReader) text = text_open(file, error);
    if (!text)
        return false;
    evidence->readings++;
    /* A store among the inputs would bring back every row that it has forgotten. */
    if (evidence_file_is(text))
        return name ? fail(error, ERROR_INPUT, "%s: an evidence file is read only if it is named",
                           path)
                    : read_kept(intake, text, error);
    guint rows = evidence->rows->len;
    guint skipped = intake->skipped->len;
    if (read_rows(intake, text, path, name, reading, error))
        return true;
    if (evidence->rows->len < EVIDENCE_MAX_ROWS)
        g_array_set_size(evidence->rows, rows);
    g_array_set_size(intake->skipped, skipped);
    return false;
}
