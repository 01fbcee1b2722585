#include "fitter/commands/publish.h"

#include "fitter/commands/commands.h"
#include "fitter/commands/setup_options.h"
#include "fitter/commands/store_notes.h"
#include "fitter/import/runs.h"
#include "fitter/publish/calibration.h"
#include "fitter/publish/sections.h"
#include "fitter/publish/site.h"
#include "harness/base/file.h"

#include <string.h>

typedef struct {
    const char *out;
    GPtrArray *languages;
    SiteOptions site;
} PublishOptions;

#define AT(member) offsetof(PublishOptions, member)
#define SETUP_AT(member) AT(site.grid.setup.member)
#define SOURCES_AT(member) AT(site.grid.sources.member)

static const Field option_fields[] = {
    TEXT_FIELD("out", AT(out), "where to write", .placeholder = "DIR"),
    LIST_FIELD("lang", AT(languages),
               "en (default) or de; with both, the second goes into a folder",
               .choices = language_codes),
    TEXT_FIELD("title", AT(site.title), "the page's heading", .placeholder = "TEXT"),
    TEXT_FIELD("footer", AT(site.footer), "a line at its end", .placeholder = "TEXT"),
    FLAG_FIELD("campaigns_only", AT(site.campaigns_only),
               "publish the results, and no predictions"),
    LIST_FIELD("model", AT(site.grid.models), "a model to predict for, instead of the usual ones"),
    LIST_FIELD("device", AT(site.grid.devices),
               "a device to predict for, instead of the usual ones"),
    FLAG_FIELD("no_calculator", AT(site.no_calculator), "leave out the calculator"),
    FLAG_FIELD("no_json", AT(site.no_json), "leave out the JSON files and the schemas"),
    SETUP_USUAL_FIELDS,
    SETUP_FURTHER_FIELDS,
    SETUP_SOURCE_FIELDS,
    {0},
};

/* Beside the version, in the store or built in; else NULL. */
static Constants *find_parent(const Constants *constants)
{
    if (!constants->parent || !version_is_valid(constants->parent))
        return NULL;
    return store_read_parent(constants, NULL, NULL);
}

/* Many folders have an index.html of their own. */
static bool check_not_foreign(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, PAGE_FILE, NULL);
    g_autofree char *text = NULL;
    if (g_file_get_contents(path, &text, NULL, NULL) && *text && !strstr(text, PAGE_MARK))
        return fail(error, ERROR_INPUT,
                    "%s: tokcal did not write it; move it, or choose another --out", path);
    return true;
}

static bool write_site(const Site *site, const SiteOptions *options, const char *folder,
                       GError **error)
{
    g_autoptr(GPtrArray) files = site_build(site, options);
    if (!file_make_folder(folder, error))
        return false;
    for (guint i = 0; i < files->len; i++) {
        const SiteFile *file = files->pdata[i];
        g_autofree char *path = g_build_filename(folder, file->name, NULL);
        if (!file_replace(path, file->text->str, file->text->len, error))
            return false;
    }
    return true;
}

static void print_table(const Constants *constants, const char *model_class, const char *title)
{
    g_autoptr(Table) table = calibration_table(constants, model_class);
    if (!table_rows(table))
        return;
    cli_print("%s", "");
    cli_print("%s", title);
    table_print(table);
}

static bool publish(const Constants *constants, const char *const *results,
                    const PublishOptions *options, GError **error)
{
    g_autoptr(Records) records = *results ? records_new() : NULL;
    for (const char *const *path = results; *path; path++)
        if (!runs_read(records, *path, error))
            return false;
    if (records && !records->rows->len)
        return fail(error, ERROR_INPUT, "%s: holds no run records", *results);
    g_autoptr(Constants) parent = find_parent(constants);
    g_auto(Site) site = {constants, parent, .records = records};
    if (!check_not_foreign(options->out, error) || !site_open(&site, &options->site, error))
        return false;
    const GPtrArray *languages = options->languages;
    const char *first = languages ? languages->pdata[0] : NULL;
    const char *last = languages ? languages->pdata[languages->len - 1] : NULL;
    SiteOptions home = options->site;
    home.language = first;
    if (first == last)
        return write_site(&site, &home, options->out, error);
    g_autofree char *folder = g_build_filename(options->out, last, NULL);
    g_autofree char *address = g_strconcat(last, "/" PAGE_FILE, NULL);
    SiteOptions second = home;
    home.other_language = second.language = last;
    home.other_address = address;
    second.other_language = first;
    second.other_address = "../" PAGE_FILE;
    return check_not_foreign(folder, error) && write_site(&site, &home, options->out, error) &&
           write_site(&site, &second, folder, error);
}

bool publish_run(const Constants *constants, const char *const *results, const char *out,
                 GError **error)
{
    return publish(
        constants, results,
        &(PublishOptions){.out = out, .site = {.grid.setup = setup_unknown(), .are_probes = true}},
        error);
}

static bool run(void *data, char **arguments, GError **error)
{
    const PublishOptions *options = data;
    if (!options->out)
        return fail(error, ERROR_USAGE, "missing --out DIR");
    bool predicts = options->site.campaigns_only != FLAG_YES;
    if (!predicts && !*arguments)
        return fail(error, ERROR_USAGE, "--campaigns-only needs RESULTS");
    g_autoptr(Constants) constants =
        store_load_noting(options->site.grid.sources.constants, NULL, error);
    if (!constants || !publish(constants, (const char *const *)arguments, options, error))
        return false;
    g_autofree char *label = constants_label(constants);
    g_autofree char *page = g_build_filename(options->out, PAGE_FILE, NULL);
    if (!predicts) {
        cli_print("Wrote %s, and each of its tables and plots beside it.", page);
        return true;
    }
    if (!calculator_is_built() && options->site.no_calculator != FLAG_YES)
        cli_note("The page has no calculator: this tokcal was built without clang and wasi-libc.");
    cli_print("Constants %s", label);
    print_table(constants, "dense", "Classic formula, dense models");
    print_table(constants, "moe", "Classic formula, MoE models");
    print_table(constants, NULL, "Classic formula, devices with a row of their own");
    cli_print("%s", "");
    cli_print("Wrote %s, and each of its tables and plots beside it.", page);
    return true;
}

const Command publish_command = {
    .name = "publish",
    .summary = "Write the calibration and campaigns' results as a web page, Markdown, CSV and JSON",
    .arguments = "[RESULTS...]",
    .example = "tokcal publish results/my-run --out site --lang de",
    .max_arguments = -1,
    .options = option_fields,
    .options_size = sizeof(PublishOptions),
    .run = run,
};
