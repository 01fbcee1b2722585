#include "fitter/predict/batch.h"

#include "fitter/formula/retired.h"
#include "fitter/import/rig.h"
#include "fitter/language/language.h"
#include "fitter/predict/measured.h"
#include "fitter/predict/question.h"
#include "harness/base/csv.h"
#include "harness/base/escape.h"

static const char *const added[] = {"predicted_tps", "low_tps", "high_tps", "prediction_note",
                                    NULL};

/* The columns to pass on: all but those of an earlier prediction. */
static GArray *write_header(const CsvReader *reader, GString *line)
{
    GArray *columns = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 0; i < csv_reader_columns(reader); i++) {
        const Field *field = csv_reader_field(reader, i);
        const char *title = field ? field->name : csv_reader_title(reader, i);
        if (g_strv_contains(added, title))
            continue;
        g_array_append_val(columns, i);
        escape_csv(line, unescape_csv(title));
        g_string_append_c(line, ',');
    }
    for (const char *const *title = added; *title; title++)
        g_string_append_printf(line, "%s%c", *title, title[1] ? ',' : '\n');
    return columns;
}

static void append_cell(GString *line, const CsvReader *reader, size_t column,
                        const Observation *row)
{
    const char *cell = unescape_csv(csv_reader_cell(reader, column));
    const Field *field = csv_reader_field(reader, column);
    char number[NUMBER_TEXT_SIZE];
    char *end = (char *)cell;
    bool is_number = field && field->type == FIELD_NUMBER && field_is_known(field, row);
    double plain = is_number || *cell == '-' ? g_ascii_strtod(cell, &end) : NAN;
    /* Among commas, "1.024" or "3,5" from a table with decimal commas would mean something else. */
    if (is_number && (*end || plain != FIELD_AT(double, field, row)))
        g_string_append(line, field_format(field, row, number));
    else if (isfinite(plain) && !*end)
        g_string_append(line, cell); /* a negative number is no formula */
    else
        escape_csv(line, cell);
    g_string_append_c(line, ',');
}

/* Tables copied from articles often leave out what was llama-bench's default. */
static void assume_defaults(Observation *row, GString *note)
{
    if (known(row->scenario.workload.n_tokens + row->scenario.workload.depth))
        return;
    row->scenario.workload.n_tokens = known_or(
        row->scenario.workload.n_tokens, g_strcmp0(row->scenario.workload.test, "pp") ? 128 : 512);
    row->scenario.workload.depth = known_or(row->scenario.workload.depth, 0);
    g_string_printf(note, "taken as %.0f tokens at depth %.0f", row->scenario.workload.n_tokens,
                    row->scenario.workload.depth);
}

static void free_subject(void *subject)
{
    if (subject)
        subject_free(subject);
}

/* A row that names a catalogue's model and no size gets the tensors that a question would. */
static void take_tensors(const Batch *batch, GHashTable *subjects, const Observation *row,
                         Scenario *scenario)
{
    const CatalogueModel *listed =
        row->size_is_estimated && row->scenario.model
            ? model_catalogue_find(batch->catalogues->models, row->scenario.model, NULL)
            : NULL;
    if (!listed || !(fabs(listed->shape.params / row->scenario.shape.params - 1) < 0.01) ||
        listed->shape.n_layers != row->scenario.shape.n_layers)
        return;
    const Quant *quant =
        quant_find_in(row->scenario.quant, engine_traits(scenario->engine)->format, NULL);
    g_autofree char *key = g_strjoin(" ", listed->id, quant->name, scenario->engine, NULL);
    if (!g_hash_table_contains(subjects, key)) {
        SubjectOptions options = {listed->id,           quant->name,    .params = NAN,
                                  .active_params = NAN, .size_gb = NAN, .engine = scenario->engine};
        g_hash_table_insert(subjects, g_strdup(key),
                            subject_open(&options, batch->catalogues->models, NULL));
    }
    const Subject *subject = g_hash_table_lookup(subjects, key);
    if (!subject)
        return;
    scenario->sizes = subject->sizes;
    scenario->shape.weight_mix = subject->shape.weight_mix;
}

/* As for a single question. An unknown name stays, and gets a typical machine with an asterisk. */
static const char *find_machine(const Batch *batch, const Scenario *scenario)
{
    const char *id = scenario->device.id;
    if (!scenario->machine)
        return id && !catalogues_device(batch->catalogues, id)
                   ? measured_only_machine(batch->constants, id, scenario->backend)
                   : NULL;
    const char *name = measured_machine_name(batch->constants, scenario->machine, NULL);
    return name ? name : scenario->machine;
}

static void append_prediction(Batch *batch, GHashTable *subjects, Observation *row, GString *line)
{
    g_autoptr(GString) note = g_string_new(NULL);
    observation_complete(row, batch->catalogues);
    assume_defaults(row, note);
    batch->rows++;
    Coefficients coefficients = constants_coefficients(batch->constants);
    /* Released constants keep the figures that they gave for such a row. */
    if (coefficients.n_forms && !form_is_retired(coefficients_form(&coefficients, NULL)))
        observation_complete_host(row, batch->catalogues);
    Scenario scenario = observation_scenario(row);
    Estimate estimate;
    take_tensors(batch, subjects, row, &scenario);
    scenario.machine = find_machine(batch, &scenario);
    rig_assume_host(&scenario, &coefficients, batch->formula);
    if (speed_estimate(&coefficients, batch->formula, &scenario, &estimate)) {
        g_autofree char *asterisks = reasons_english(&estimate.asterisks);
        g_string_append(g_string_append(note, note->len && *asterisks ? "; " : ""), asterisks);
        g_string_append_printf(line, "%.7g,%.7g,%.7g,", estimate.rate.tps, estimate.rate.low_tps,
                               estimate.rate.high_tps);
        escape_csv(line, note->str);
    } else {
        g_autofree char *cause = reason_english(&estimate.failure);
        batch->unanswered++;
        escape_csv(g_string_append(line, ",,,"), cause);
    }
    g_string_append_c(line, '\n');
}

bool batch_write(Batch *batch, TextReader *table, FILE *out, GError **error)
{
    static const char *const required[] = {"device", "backend", "model", "test", NULL};
    g_autoptr(CsvReader) reader = csv_reader_new(table, observation_fields, required, error);
    if (!reader)
        return false;
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GArray) columns = write_header(reader, line);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GHashTable) subjects =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_subject);
    Observation blank;
    observation_init(&blank);
    while (fputs(line->str, out) != EOF) {
        Observation row = blank;
        if (!csv_reader_next(reader, &row, &cause))
            break;
        g_string_truncate(line, 0);
        for (guint i = 0; i < columns->len; i++)
            append_cell(line, reader, g_array_index(columns, size_t, i), &row);
        append_prediction(batch, subjects, &row, line);
    }
    if (!cause)
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}
