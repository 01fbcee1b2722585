#include "fitter/commands/change_report.h"
#include "fitter/commands/commands.h"
#include "fitter/commands/store_lists.h"
#include "fitter/commands/store_notes.h"
#include "fitter/evidence/lookup.h"
#include "fitter/publish/movements.h"
#include "fitter/store/prune.h"

#include <stdio.h>

#define AT(member) offsetof(StoreOptions, member)

enum { KEPT_VERSIONS = 5 };

static const Field option_fields[] = {
    TEXT_FIELD("folder", AT(folder),
               "A folder that tokcal fit wrote to (default: the user's store)",
               .placeholder = "DIR"),
    TEXT_FIELD("constants", AT(constants), "sources, rows: of this version (default: the newest)",
               .placeholder = "VERSION"),
    TEXT_FIELD("device", AT(device), "rows: only this device's", .placeholder = "ID"),
    TEXT_FIELD("backend", AT(backend), "rows: only this backend's"),
    TEXT_FIELD("machine", AT(machine), "rows: only this machine's", .placeholder = "NAME"),
    NUMBER_FIELD("keep", AT(keep), "prune: how many of the newest versions stay (default: 5)",
                 .unit = UNIT_COUNT, .min = 1, .max = 1e6),
    FLAG_FIELD("dry_run", AT(dry_run), "prune: say what would be removed, and remove nothing"),
    FLAG_FIELD("json", AT(json), "Print JSON"),
    {0},
};

static bool print_json_diff(const Constants *before, const Constants *after, GError **error)
{
    g_autoptr(Evidence) evidence = movements_evidence(before, after, error);
    if (!evidence)
        return false;
    g_autoptr(cJSON) json = movements_to_json(evidence, before, after);
    cli_print_json(json);
    return true;
}

static bool commit(const StoreOptions *options, Revision *revision, GString *out, GError **error)
{
    g_autoptr(Constants) fitted = revision_fit(revision, NULL, error);
    if (!fitted)
        return false;
    if (fitted->rows->len + fitted->groups->len == 0)
        return fail(error, ERROR_INPUT,
                    "no constant would be left; \"tokcal store use " STORE_BUILT_IN
                    "%s\" goes back to the built-in ones",
                    builtin_newest());
    revision->only_adds = false;
    g_autoptr(Constants) in_force = revision_commit(revision, fitted, error);
    if (!in_force)
        return false;
    change_report_predictions(out, revision->parent, in_force);
    change_report_version(out, revision, in_force);
    fputs(out->str, options->json == FLAG_YES ? stderr : stdout);
    /* The version before may be the damaged one that was just left. */
    return options->json != FLAG_YES || print_json_diff(revision->parent, in_force, NULL) ||
           print_json_diff(NULL, in_force, error);
}

/* Marks the rows that the name means as not given. A line goes with its copies in other inputs,
 * which would otherwise take its place. */
static bool mark_forgotten(Evidence *evidence, const char *name, GError **error)
{
    bool is_line = false;
    g_autoptr(GPtrArray) rows = lookup_rows(evidence, name, &is_line, error);
    if (!rows)
        return false;
    g_autoptr(GHashTable) lines = row_set_new();
    for (guint i = 0; i < rows->len; i++) {
        Row *row = rows->pdata[i];
        row->is_given = false;
        if (is_line)
            g_hash_table_add(lines, row);
    }
    for (guint i = 0; i < evidence->rows->len; i++)
        evidence_row(evidence, i)->is_given &=
            !g_hash_table_contains(lines, evidence_row(evidence, i));
    return true;
}

static bool is_forgotten(const Row *row, G_GNUC_UNUSED void *data)
{
    return !row->is_given;
}

static bool forget(const StoreOptions *options, char **names, GError **error)
{
    g_auto(Revision) revision = {0};
    if (!revision_open(&revision, options->folder, NULL, true, error))
        return false;
    g_autofree char *loss = store_evidence_loss(revision.parent);
    if (loss)
        return fail(error, ERROR_INPUT, "%s", loss);
    Evidence *evidence = revision.evidence;
    for (guint i = 0; i < evidence->rows->len; i++)
        evidence_row(evidence, i)->is_given = true;
    for (; *names; names++)
        if (!mark_forgotten(evidence, *names, error))
            return false;
    g_autoptr(GString) out = g_string_new(NULL);
    guint staying = evidence_remove_repeated(evidence);
    if (staying)
        report_line(out, "Rows that stay, as another input holds them: %u", staying);
    change_report_removed(out, evidence);
    evidence_remove(evidence, is_forgotten, NULL);
    return commit(options, &revision, out, error);
}

static bool use(const StoreOptions *options, char **version, GError **error)
{
    g_auto(Revision) revision = {0};
    g_autoptr(GString) out = g_string_new(NULL);
    report_line(out, "Going back to what %s rests on.", *version);
    return revision_open_earlier(&revision, options->folder, *version, error) &&
           commit(options, &revision, out, error);
}

static bool diff(const StoreOptions *options, char **versions, GError **error)
{
    g_autofree char *folder = options->folder ? g_strdup(options->folder) : store_folder();
    g_autoptr(Constants) after = store_load_noting(*versions ? versions[1] : NULL, folder, error);
    if (!after)
        return false;
    if (!*versions && !after->parent)
        return fail(error, ERROR_USAGE, "%s follows no other version; name one to compare it with",
                    after->version);
    g_autoptr(Constants) before = *versions ? store_load_noting(*versions, folder, error)
                                            : store_read_parent(after, folder, error);
    if (before && options->json == FLAG_YES)
        return print_json_diff(before, after, error);
    g_autoptr(Evidence) evidence = before ? movements_evidence(before, after, error) : NULL;
    if (!evidence)
        return false;
    g_autofree char *first = constants_label(before);
    g_autofree char *second = constants_label(after);
    g_autoptr(GString) out = g_string_new(NULL);
    report_line(out, "From %s to %s", first, second);
    change_report_rows(g_string_append_c(out, '\n'), evidence, before, folder);
    change_report_removed(out, evidence);
    change_report_predictions(out, before, after);
    fputs(out->str, stdout);
    return true;
}

static bool prune(const StoreOptions *options, G_GNUC_UNUSED char **arguments, GError **error)
{
    g_autofree char *folder = options->folder ? g_strdup(options->folder) : store_folder();
    guint keep = (guint)known_or(options->keep, KEPT_VERSIONS);
    g_autoptr(Table) removed = prune_folder(folder, keep, options->dry_run == FLAG_YES, error);
    if (!removed)
        return false;
    g_autoptr(cJSON) json = options->json == FLAG_YES ? table_to_json(removed) : NULL;
    double bytes = 0;
    for (size_t i = 0; i < table_rows(removed); i++)
        bytes += table_number(removed, i, PRUNE_BYTES);
    if (json) {
        cli_print_json(json);
    } else if (table_rows(removed)) {
        table_print(removed);
        cli_print("%s %zu files, %.1f MB. Versions that stay: %u.",
                  options->dry_run == FLAG_YES ? "Would remove" : "Removed", table_rows(removed),
                  bytes / 1e6, keep);
    } else {
        cli_print("Nothing to remove: the folder has no more versions than the %u to keep.", keep);
    }
    return true;
}

static bool run(void *options, char **arguments, GError **error)
{
    static const struct {
        const char *name, *usage;
        guint least, most;
        bool (*run)(const StoreOptions *options, char **arguments, GError **error);
    } actions[] = {{"list", "", 0, 0, store_list_versions},
                   {"sources", "", 0, 0, store_list_sources},
                   {"rows", " [INPUT[:LINE]]", 0, 1, store_list_rows},
                   {"forget", " INPUT[:LINE]...", 1, G_MAXUINT, forget},
                   {"diff", " [OLD [NEW]]", 0, 2, diff},
                   {"use", " VERSION", 1, 1, use},
                   {"prune", "", 0, 0, prune}};
    const char *names[G_N_ELEMENTS(actions) + 1] = {NULL};
    const char *name = *arguments ? *arguments++ : actions->name;
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        guint count = g_strv_length(arguments);
        names[i] = actions[i].name;
        if (!g_str_equal(name, actions[i].name))
            continue;
        /* Whoever gives it expects that nothing changes. */
        if (((const StoreOptions *)options)->dry_run == FLAG_YES && actions[i].run != prune)
            return fail(error, ERROR_USAGE, "--dry-run is only for tokcal store prune");
        return count >= actions[i].least && count <= actions[i].most
                   ? actions[i].run(options, arguments, error)
                   : fail(error, ERROR_USAGE, "expected: tokcal store %s%s", name,
                          actions[i].usage);
    }
    error_set_unknown(error, "action", name, names);
    if (error)
        (*error)->code = ERROR_USAGE;
    return false;
}

const Command store_command = {
    .name = "store",
    .summary = "List your versions and their evidence, forget rows, compare, go back or prune",
    .arguments = "[list | sources | rows [INPUT] | forget INPUT[:LINE]... | diff [OLD [NEW]] | use "
                 "VERSION | prune]",
    .example = "tokcal store rows --device rtx-3090",
    .max_arguments = -1,
    .options = option_fields,
    .options_size = sizeof(StoreOptions),
    .run = run,
};
