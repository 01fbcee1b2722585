#include "fitter/commands/commands.h"
#include "fitter/commands/log_notes.h"
#include "fitter/import/input.h"
#include "harness/base/escape.h"

#include <stdio.h>

typedef struct {
    const char *device;
    double bandwidth;
    GPtrArray *devices, *models;
    LogFacts facts;
} ImportOptions;

static const Field option_fields[] = {
    LOG_OPTIONS(ImportOptions), LOG_FACT_OPTIONS(offsetof(ImportOptions, facts)), {0}};

typedef struct {
    double bandwidth_gbs;
    GString *out;
    const char *name;
    LogNotes *notes;
    size_t all_rates, rates, failures;
} Import;

static bool on_row(void *data, const Observation *observation, G_GNUC_UNUSED size_t line,
                   GError **error)
{
    Import *import = data;
    /* A catalogue's bandwidth is not copied, so that a correction there reaches the row. */
    Observation row = *observation;
    row.scenario.device.bandwidth_gbs = import->bandwidth_gbs;
    if (row.size_is_estimated)
        row.scenario.sizes.tensors = NAN;
    g_string_truncate(import->out, 0);
    if (!import->all_rates++)
        csv_append_header(import->out, observation_import_fields);
    import->rates++;
    csv_append_row(import->out, observation_import_fields, &row);
    return fputs(import->out->str, stdout) >= 0 || fail_errno(error, "standard output", "write");
}

static void on_no_rate(void *data, const char *reason, size_t line)
{
    Import *import = data;
    import->failures++;
    cli_note("%s:%zu: no rate: %s", import->name, line, reason);
}

static void on_note(void *data, const char *text)
{
    log_notes_add(((Import *)data)->notes, text);
}

static bool import_file(Import *import, const Sink *sink, const char *path, GError **error)
{
    g_autoptr(TextReader) text = text_open(path, error);
    if (!text)
        return false;
    g_autoptr(LogNotes) notes = log_notes_new(import->name = text_name(text));
    import->notes = notes;
    import->rates = import->failures = 0;
    if (!input_read_foreign(text, sink, error))
        return false;
    if (import->rates || import->failures)
        cli_note("%s: %zu rate%s", import->name, import->rates, import->rates == 1 ? "" : "s");
    else
        cli_note("%s: no rates: it holds no table, JSON or timings of a tool that import knows",
                 import->name);
    return true;
}

static bool run(void *data, char **arguments, GError **error)
{
    const ImportOptions *options = data;
    g_auto(Catalogues) catalogues = {0};
    if (!catalogues_load(&catalogues, options->devices, options->models, error))
        return false;
    g_autoptr(GString) out = g_string_new(NULL);
    Import import = {.bandwidth_gbs = options->bandwidth, .out = out};
    Sink sink = {&catalogues, options->device, options->bandwidth, on_row, on_no_rate,
                 on_note,     &import,         options->facts};
    log_notes_check_device(&sink);
    for (; *arguments; arguments++)
        if (!import_file(&import, &sink, *arguments, error))
            return false;
    return import.all_rates || fail(error, ERROR_INPUT, "no rate was found");
}

const Command import_command = {
    .name = "import",
    .summary = "Turn the output of llama-bench and other benchmarks into an observation table",
    .arguments = "FILE...",
    .example = "tokcal import bench.log --device rtx-3090 > bench.csv",
    .min_arguments = 1,
    .max_arguments = -1,
    .options = option_fields,
    .options_size = sizeof(ImportOptions),
    .run = run,
};
