#include "fitter/commands/fit.h"

#include "fitter/commands/commands.h"
#include "fitter/commands/fit_report.h"
#include "fitter/commands/log_notes.h"
#include "fitter/commands/store_notes.h"
#include "fitter/constants/file.h"
#include "fitter/evidence/inbox.h"
#include "fitter/evidence/inputs.h"
#include "fitter/formula/speed.h"
#include "fitter/import/names.h"
#include "harness/base/csv.h"

#define AT(member) offsetof(FitOptions, member)

static const Field option_fields[] = {
    TEXT_FIELD("out", AT(out), "Where to write (default: the user's store)", .placeholder = "DIR"),
    TEXT_FIELD("base", AT(base),
               "Start from a file, a version, or none (default: the newest in DIR, else the "
               "built-in one)",
               .placeholder = "FILE"),
    LIST_FIELD("replace", AT(replace), "Fit this backend from the inputs alone",
               .placeholder = "BACKEND"),
    TEXT_FIELD("machine", AT(machine),
               "The machine that the inputs were measured on (default: each input is one)",
               .placeholder = "NAME"),
    FLAG_FIELD("insist", AT(insist), "Fit the inputs' rows even if they look wrong"),
    FLAG_FIELD("dry_run", AT(dry_run), "Print the report, and store nothing"),
    TEXT_FIELD("formula", AT(formula),
               "classic gives the rows to that formula alone (default: both)",
               .choices = formula_names),
    NUMBER_FIELD("min_devices", AT(min_devices),
                 "Devices needed to change what a backend's other devices get (default: 3)",
                 .unit = UNIT_COUNT, .min = 1, .max = 1e6),
    LOG_OPTIONS(FitOptions),
    LOG_FACT_OPTIONS(AT(facts)),
    FLAG_FIELD("json", AT(json), "Print the constants, and the report on standard error"),
    {0},
};

static void on_note(void *notes, const char *text)
{
    log_notes_add(notes, text);
}

/* What the inputs of one command are read with, and what is found beside their rows. */
typedef struct {
    Intake intake;
    Sink sink;
    GPtrArray *unread; /* a message for each file in a folder that gave nothing */
} Inputs;

static bool read_file(Inputs *inputs, const char *path, const char *name, GError **error)
{
    g_autoptr(LogNotes) notes = log_notes_new(g_str_equal(path, "-") ? "standard input" : path);
    inputs->intake.data = notes;
    return intake_read(&inputs->intake, path, name, inputs->sink, error);
}

static bool read_inbox(Inputs *inputs, const char *folder, GError **error)
{
    g_autoptr(GArray) files = inbox_list(folder, error);
    if (!files)
        return false;
    guint before = inputs->unread->len;
    for (guint i = 0; i < files->len; i++) {
        const InboxFile *file = &g_array_index(files, InboxFile, i);
        g_autoptr(GError) cause = NULL;
        if (!file->problem && read_file(inputs, file->path, file->name, &cause))
            continue;
        if (cause && inputs->intake.evidence->rows->len >= EVIDENCE_MAX_ROWS) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        g_ptr_array_add(inputs->unread, g_strdup(cause ? cause->message : file->problem));
    }
    return inputs->unread->len - before < files->len ||
           fail(error, ERROR_INPUT,
                "%s: the folder holds no log, table or run that can be read%s%s", folder,
                files->len ? ". " : "", files->len ? (char *)inputs->unread->pdata[before] : "");
}

static bool read_inputs(const FitOptions *options, const char *const *paths, Evidence *evidence,
                        const FitReport *report, GError **error)
{
    if (options->machine && csv_means_unknown(options->machine))
        return fail(error, ERROR_USAGE, "--machine \"%s\": a table would take that for no name",
                    options->machine);
    g_auto(Catalogues) catalogues = {0};
    if (!catalogues_load(&catalogues, options->devices, options->models, error))
        return false;
    Inputs inputs = {{evidence, report->skipped, options->insist == FLAG_YES,
                      text_is(options->formula, formula_names[FORMULA_CLASSIC]), on_note,
                      .machine = options->machine},
                     {&catalogues, options->device, options->bandwidth, .facts = options->facts},
                     report->unread};
    log_notes_check_device(&inputs.sink);
    for (; *paths; paths++)
        if (inbox_is(*paths) ? !read_inbox(&inputs, *paths, error)
                             : !read_file(&inputs, *paths, NULL, error))
            return false;
    return true;
}

static bool is_superseded(const Row *row, void *backend)
{
    return !row->is_given && g_str_equal(row_backend(row), backend);
}

static bool replace_backend(Revision *revision, const char *label, GError **error)
{
    Evidence *evidence = revision->evidence;
    GPtrArray *replaced = revision->recipe.replaced;
    char *backend = (char *)backend_name(label);
    bool is_given = false;
    for (guint i = 0; i < evidence->rows->len; i++)
        is_given |= evidence_row(evidence, i)->is_given &&
                    g_str_equal(row_backend(evidence_row(evidence, i)), backend);
    if (!is_given)
        return fail(error, ERROR_USAGE, "--replace %s: the inputs have no rows of that backend",
                    label);
    if (evidence_remove(evidence, is_superseded, backend))
        revision->only_adds = false;
    if (!g_strv_contains((const char *const *)replaced->pdata, backend))
        g_ptr_array_add(replaced, backend);
    return true;
}

static bool gather(Revision *revision, const FitOptions *options, const char *const *inputs,
                   const FitReport *report, GError **error)
{
    /* A damaged base shows before a long read, and an outdated one is moved first. */
    bool starts_empty = text_is(options->base, "none");
    g_autoptr(Constants) base =
        starts_empty ? NULL : store_load_noting(options->base, options->out, error);
    revision->evidence = evidence_new();
    if ((!base && !starts_empty) ||
        !read_inputs(options, inputs, revision->evidence, report, error) ||
        !revision_open(revision, options->out, options->base, options->dry_run != FLAG_YES, error))
        return false;
    inputs_merge(revision->evidence);
    revision->recipe.min_devices = known_or(options->min_devices, revision->recipe.min_devices);
    for (guint i = 0; options->replace && i < options->replace->len; i++)
        if (!replace_backend(revision, options->replace->pdata[i], error))
            return false;
    return true;
}

Constants *fit_run(const FitOptions *options, const char *const *inputs, GError **error)
{
    g_auto(Revision) revision = {0};
    g_auto(FitOutcome) outcome = {0};
    g_autoptr(GArray) skipped = g_array_new(FALSE, FALSE, sizeof(Skipped));
    g_autoptr(GPtrArray) unread = g_ptr_array_new_with_free_func(g_free);
    FILE *terminal = options->json == FLAG_YES ? stderr : stdout;
    FitReport report = {&revision, skipped, unread, .outcome = &outcome,
                        .stream = options->report ? options->report : terminal};
    if (!gather(&revision, options, inputs, &report, error))
        return NULL;
    g_autoptr(Constants) fitted = revision_fit(&revision, &outcome, error);
    if (!fitted)
        return NULL;
    bool is_empty = fitted->rows->len + fitted->groups->len == 0;
    bool writes = revision.lock && !is_empty;
    g_autoptr(Constants) in_force = writes ? revision_commit(&revision, fitted, error) : NULL;
    if (writes && !in_force)
        return NULL;
    report.fitted = fitted;
    report.in_force = in_force;
    if (!fit_report_print(&report, error))
        return NULL;
    if (is_empty) {
        g_set_error(error, TOKCAL_ERROR, ERROR_INPUT,
                    "no group could be fitted, and there is no base to carry over");
        return NULL;
    }
    Constants *result = in_force ? g_steal_pointer(&in_force) : g_steal_pointer(&fitted);
    if (options->json == FLAG_YES) {
        g_autoptr(cJSON) json = constants_to_json(result);
        cli_print_json(json);
    }
    return result;
}

static bool run(void *options, char **arguments, GError **error)
{
    g_autoptr(Constants) constants = fit_run(options, (const char *const *)arguments, error);
    return constants;
}

const Command fit_command = {
    .name = "fit",
    .summary = "Add runs, tables, logs or folders of them to the evidence, and refit the constants",
    .arguments = "INPUT...",
    .example = "tokcal fit results/my-run bench.log --out constants",
    .min_arguments = 1,
    .max_arguments = -1,
    .options = option_fields,
    .options_size = sizeof(FitOptions),
    .run = run,
};
