#include "fitter/commands/commands.h"
#include "fitter/commands/sections.h"
#include "fitter/compare/consolidate.h"
#include "fitter/compare/gate.h"
#include "fitter/compare/markdown.h"
#include "fitter/compare/ranking.h"
#include "harness/record/summary.h"

#include <stdio.h>

typedef struct {
    const char *by, *baseline, *out;
    double fail_slower_percent;
    Flag json, markdown;
} Options;

#define AT(member) offsetof(Options, member)

static const Field option_fields[] = {
    TEXT_FIELD(
        "by", AT(by),
        "the one thing that differs: device, engine, backend, build, quant, args or a setting; "
        "setup ranks all settings (default for a sweep)",
        .choices = axis_names, .placeholder = "WHAT"),
    TEXT_FIELD(
        "baseline", AT(baseline),
        "the machine, engine, backend, build or value to compare with (default: the first given)"),
    NUMBER_FIELD("fail_slower", AT(fail_slower_percent),
                 "exit with 1 if anything is slower by more than this, 3 if that is inconclusive, "
                 "and 4 if it cannot be compared",
                 .unit = UNIT_PERCENT, .max = 99, .placeholder = "PERCENT"),
    TEXT_FIELD("out", AT(out), "write all runs into this folder, as one CSV for each machine",
               .placeholder = "DIR"),
    FLAG_FIELD("json", AT(json), "print JSON"),
    FLAG_FIELD("markdown", AT(markdown), "print Markdown, as for a pull request"),
    {0},
};

/* What was asked for; the rest is NULL. */
typedef struct {
    Inputs inputs;
    Table *files, *unpaired, *failures;
    Comparison *comparison, *setups;
    GPtrArray *sections, *rankings;
    Gate gate; /* has a reason if it was asked for */
} Result;

static void result_clear(Result *result)
{
    g_clear_pointer(&result->sections, g_ptr_array_unref);
    g_clear_pointer(&result->rankings, g_ptr_array_unref);
    g_clear_pointer(&result->setups, comparison_free);
    g_clear_pointer(&result->comparison, comparison_free);
    g_clear_pointer(&result->files, table_free);
    g_clear_pointer(&result->unpaired, table_free);
    g_clear_pointer(&result->failures, table_free);
    g_free(result->gate.reason);
    inputs_clear(&result->inputs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Result, result_clear)

static const char legend[] =
    "Ratio is the median in tokens/s over the baseline's. Low and High are its 95 % interval.";
static const char unpaired_title[] = "Not compared", failures_title[] = "Runs that do not count",
                  files_title[] = "Consolidated";

static void print_text(const Result *result)
{
    bool is_first = true;
    sections_print(result->sections, &is_first);
    if (!is_first) {
        cli_print("%s", "");
        cli_print("%s", legend);
    }
    sections_print(result->rankings, &is_first);
    sections_print_table(unpaired_title, result->unpaired, &is_first);
    sections_print_table(failures_title, result->failures, &is_first);
    sections_print_table(files_title, result->files, &is_first);
    if (result->gate.reason && result->gate.verdict == GATE_PASS) {
        cli_print("%s", "");
        cli_print("Pass: %s.", result->gate.reason);
    }
}

/* A reader of the pull request sees neither the exit code nor standard error. */
static void print_markdown(const Result *result, const GError *cause)
{
    g_autoptr(GString) out = g_string_new(NULL);
    if (result->gate.reason)
        markdown_add_verdict(out, gate_names[result->gate.verdict], result->gate.reason);
    else if (cause)
        markdown_add_verdict(out, gate_names[GATE_REFUSED], cause->message);
    markdown_add_sections(out, result->sections);
    if (result->sections && result->sections->len)
        g_string_append_printf(out, "%s\n\n", legend);
    markdown_add_sections(out, result->rankings);
    markdown_add_table(out, unpaired_title, result->unpaired);
    markdown_add_table(out, failures_title, result->failures);
    markdown_add_list(out, "Incomplete", result->inputs.missing);
    markdown_add_table(out, files_title, result->files);
    g_autofree char *text = markdown_finish(out->str);
    fputs(text, stdout);
}

static cJSON *texts_to_json(const GPtrArray *texts)
{
    cJSON *list = cJSON_CreateArray();
    for (guint i = 0; i < texts->len; i++) {
        g_autofree char *valid = g_utf8_make_valid(texts->pdata[i], -1);
        cJSON_AddItemToArray(list, cJSON_CreateString(valid));
    }
    return list;
}

static void add_table(cJSON *json, const char *key, const Table *table)
{
    cJSON_AddItemToObject(json, key, table ? table_to_json(table) : cJSON_CreateArray());
}

static void add_sections(cJSON *json, const char *key, const GPtrArray *sections)
{
    cJSON *all = cJSON_AddArrayToObject(json, key);
    for (guint i = 0; sections && i < sections->len; i++) {
        const Section *section = sections->pdata[i];
        g_autoptr(cJSON) rows = table_to_json(section->table);
        while (rows->child) {
            cJSON *row = cJSON_DetachItemViaPointer(rows, rows->child);
            cJSON_AddItemToObject(row, "caveats", texts_to_json(section->caveats));
            cJSON_AddItemToArray(all, row);
        }
    }
}

static void print_json(const Result *result, const Options *options)
{
    g_autoptr(cJSON) json = cJSON_CreateObject();
    json_add_number(json, "schema", 1);
    json_add_text(json, "by", options->by);
    if (result->gate.reason) {
        cJSON *gate = cJSON_AddObjectToObject(json, "gate");
        json_add_text(gate, "verdict", gate_names[result->gate.verdict]);
        json_add_text(gate, "reason", result->gate.reason);
        json_add_number(gate, "percent", options->fail_slower_percent);
    }
    add_sections(json, "comparisons", result->sections);
    add_sections(json, "ranking", result->rankings);
    add_table(json, "not_compared", result->unpaired);
    add_table(json, "failures", result->failures);
    cJSON_AddItemToObject(json, "missing", texts_to_json(result->inputs.missing));
    add_table(json, "files", result->files);
    cli_print_json(json);
}

static void print_result(const Result *result, const Options *options, const GError *cause)
{
    if (options->json)
        print_json(result, options);
    else if (options->markdown)
        print_markdown(result, cause);
    else
        print_text(result);
    for (guint i = 0; i < result->inputs.missing->len; i++)
        cli_note("Incomplete: %s", (const char *)result->inputs.missing->pdata[i]);
}

static bool check_unconfounded(const Comparison *comparison, GError **error)
{
    const Unpaired *worst = NULL;
    for (guint i = 0; i < comparison->unpaired->len && !(worst && worst->is_refused); i++) {
        const Unpaired *unpaired = &g_array_index(comparison->unpaired, Unpaired, i);
        if (!worst || unpaired->is_refused || (unpaired->nearest && !worst->nearest))
            worst = unpaired;
    }
    if (!worst || (comparison->pairs->len && !worst->is_refused))
        return true;
    g_autofree char *refusal = report_refusal(comparison->axis, worst);
    return fail(error, ERROR_INPUT, "refused to compare %s", refusal);
}

static bool compare(Result *result, const Options *options, GError **error)
{
    Axis axis = BY_DEVICE;
    while (!g_str_equal(axis_names[axis], options->by))
        axis++;
    result->failures = summary_failures(result->inputs.records);
    result->comparison = comparison_new(&result->inputs, axis, options->baseline, error);
    if (!result->comparison && table_rows(result->failures))
        return fail_at(error, "some runs do not count: ");
    if (!result->comparison)
        return false;
    if (axis != BY_SETUP)
        result->sections = report_sections(result->comparison, options->fail_slower_percent);
    if (axis > BY_SETUP && ranking_has_sweep(result->inputs.records))
        result->setups = comparison_new(&result->inputs, BY_SETUP, NULL, NULL);
    if (axis == BY_SETUP || result->setups)
        result->rankings = ranking_sections(result->setups ? result->setups : result->comparison);
    result->unpaired = report_unpaired(result->comparison);
    return check_unconfounded(result->comparison, error);
}

/* Fills as much of the result as it can. */
static bool find_result(Result *result, Options *options, char **paths, GError **error)
{
    bool needs_sides = options->baseline || known(options->fail_slower_percent);
    if (needs_sides && text_is(options->by, axis_names[BY_SETUP]))
        return fail(error, ERROR_USAGE, "a ranking has the fastest set-up as its baseline");
    if (options->json && options->markdown)
        return fail(error, ERROR_USAGE, "give --json or --markdown, not both");
    if (!inputs_read(&result->inputs, paths, error))
        return false;
    if (!options->by && !options->out && !needs_sides && ranking_has_sweep(result->inputs.records))
        options->by = axis_names[BY_SETUP];
    if (!options->by && (!options->out || needs_sides))
        return fail(error, ERROR_USAGE,
                    "missing --by device, engine, backend, build, quant, args or a setting");
    if (options->out && !(result->files = consolidate(result->inputs.records, options->out, error)))
        return false;
    return !options->by || compare(result, options, error);
}

static bool run(void *data, char **arguments, GError **error)
{
    static const int exit_codes[] = {
        [GATE_SLOWER] = 1, [GATE_INCONCLUSIVE] = 3, [GATE_REFUSED] = 4};
    Options *options = data;
    g_auto(Result) result = {0};
    g_autoptr(GError) cause = NULL;
    bool is_found = find_result(&result, options, arguments, &cause);
    bool is_misused = g_error_matches(cause, TOKCAL_ERROR, ERROR_USAGE);
    double percent = options->fail_slower_percent;
    if (known(percent) && !is_misused)
        result.gate = gate_judge(&result.inputs, result.comparison, percent, cause);
    if (is_found || result.failures || result.gate.reason)
        print_result(&result, options, cause);
    if (result.gate.verdict != GATE_PASS)
        g_set_error_literal(error, CLI_EXIT, exit_codes[result.gate.verdict], result.gate.reason);
    else if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    return is_found && result.gate.verdict == GATE_PASS;
}

const Command compare_command = {
    .name = "compare",
    .summary = "Compare devices, engines, builds or settings, and merge results by machine",
    .arguments = "DIR...",
    .example = "tokcal compare results/old results/new --by build --fail-slower 5",
    .min_arguments = 1,
    .max_arguments = -1,
    .options = option_fields,
    .options_size = sizeof(Options),
    .run = run,
};
