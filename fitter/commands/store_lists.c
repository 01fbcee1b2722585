#include "fitter/commands/store_lists.h"

#include "fitter/commands/commands.h"
#include "fitter/commands/store_notes.h"
#include "fitter/evidence/lookup.h"
#include "fitter/import/names.h"
#include "fitter/publish/movements.h"

static void print(const StoreOptions *options, const Table *table, const char *if_empty)
{
    g_autoptr(cJSON) json = options->json == FLAG_YES ? table_to_json(table) : NULL;
    if (json)
        cli_print_json(json);
    else if (table_rows(table))
        table_print(table);
    else
        cli_print("%s", if_empty);
}

/* What a list shows of a version. A file may be megabytes long, so its first lines will do. */
static cJSON *describe(const char *folder, const char *name, bool in_full, GError **error)
{
    cJSON *head = folder && !in_full ? store_read_head(folder, name) : NULL;
    if (head) {
        json_add_text(head, "stated_digest", json_text(head, "digest"));
        return head;
    }
    g_autoptr(Constants) version =
        folder ? store_read(name, folder, error) : builtin_constants(name, NULL);
    if (!version)
        return NULL;
    head = cJSON_CreateObject();
    json_add_text(head, "parent", version->parent);
    json_add_text(head, "digest", version->digest);
    json_add_text(head, "stated_digest", version->stated_digest);
    return head;
}

static void add_version(Table *table, const char *folder, const char *name, const char *in_force,
                        bool is_newest)
{
    g_autoptr(GError) damage = NULL;
    g_autoptr(cJSON) version = describe(folder, name, is_newest, &damage);
    g_autoptr(cJSON) heading = version ? recipe_stored_heading(folder, name, &damage) : NULL;
    if (text_compare(json_text(heading, "digest"), json_text(version, "stated_digest")))
        g_clear_pointer(&heading, cJSON_Delete);
    const char *base = json_text(heading, "built_in");
    const char *note = damage                    ? "damaged"
                       : text_is(name, in_force) ? "in force"
                       : !folder                 ? "built in"
                       : !heading                ? "kept without its rows"
                                                 : NULL;
    if (heading && !base)
        base = json_text(heading, "base_file") ? "a file" : "none";
    g_autofree char *digest = g_strndup(json_text(version, "digest"), 8);
    table_add_texts(table, (const char *[]){name, digest, json_text(version, "parent"), base}, 4);
    table_add_number(table, json_number(heading, "rows"));
    table_add_text(table, note);
    if (damage)
        cli_note("%s", damage->message);
}

bool store_list_versions(const StoreOptions *options, G_GNUC_UNUSED char **arguments,
                         GError **error)
{
    static const Column columns[] = {{"version", "Version", CELL_TEXT, 0},
                                     {"digest", "Digest", CELL_TEXT, 0},
                                     {"parent", "Follows", CELL_TEXT, 0},
                                     {"base", "Base", CELL_TEXT, 0},
                                     {"rows", "Rows", CELL_NUMBER, 0},
                                     {"note", "Note", CELL_TEXT, 0},
                                     {0}};
    g_autofree char *folder = options->folder ? g_strdup(options->folder) : store_folder();
    g_autoptr(Constants) in_force = store_load_noting(NULL, folder, NULL);
    g_auto(GStrv) stored = store_versions(folder, error);
    g_auto(GStrv) built_in = builtin_versions();
    if (!stored)
        return false;
    g_autoptr(Table) table = table_new(columns);
    for (char **name = built_in; *name; name++)
        add_version(table, NULL, *name, *stored ? "" : builtin_newest(), false);
    for (char **name = stored; *name; name++)
        add_version(table, folder, *name, in_force ? in_force->version : "", !name[1]);
    print(options, table, "");
    return true;
}

typedef struct {
    const char *input, *machine, *device; /* the first row's */
    double rows, fitted, held_back;
    bool has_other_machines, has_other_devices;
} Tally;

bool store_list_sources(const StoreOptions *options, G_GNUC_UNUSED char **arguments, GError **error)
{
    static const Column columns[] = {{"input", "Input", CELL_TEXT, 0},
                                     {"machine", "Machine", CELL_TEXT, 0},
                                     {"device", "Device", CELL_TEXT, 0},
                                     {"rows", "Rows", CELL_NUMBER, 0},
                                     {"fitted", "Fitted", CELL_NUMBER, 0},
                                     {"held_back", "Held back", CELL_NUMBER, 0},
                                     {0}};
    g_autoptr(Constants) version = store_load_noting(options->constants, options->folder, error);
    g_autoptr(Evidence) evidence = version ? movements_evidence(NULL, version, error) : NULL;
    if (!evidence)
        return false;
    g_autoptr(GHashTable) by_input = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) tallies = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < evidence->rows->len; i++) {
        const Row *row = evidence_row(evidence, i);
        Tally *tally = g_hash_table_lookup(by_input, row->input);
        if (!tally) {
            tally = g_memdup2(&(Tally){.input = row->input,
                                       .machine = row_machine(row),
                                       .device = row_device(row)},
                              sizeof *tally);
            g_hash_table_insert(by_input, (char *)row->input, tally);
            g_ptr_array_add(tallies, tally);
        }
        tally->rows++;
        tally->fitted += text_is(row->status, ROW_FITTED);
        tally->held_back += text_is(row->status, ROW_HELD_BACK);
        tally->has_other_machines |= !text_is(row_machine(row), tally->machine);
        tally->has_other_devices |= row_device(row) != tally->device;
    }
    g_autoptr(Table) table = table_new(columns);
    for (guint i = 0; i < tallies->len; i++) {
        const Tally *tally = tallies->pdata[i];
        table_add_text(table, tally->input);
        table_add_text(table, tally->has_other_machines ? "several" : tally->machine);
        table_add_text(table, tally->has_other_devices ? "several" : tally->device);
        table_add_numbers(table, (const double[]){tally->rows, tally->fitted, tally->held_back}, 3);
    }
    print(options, table, "This version has no rows of yours.");
    return true;
}

/* The rows of the base cannot be listed, but it says how many there are. */
static void note_counts(const Constants *version, const char *device, const char *backend)
{
    for (guint i = 0; (device || backend) && i < version->groups->len; i++) {
        const Group *group = &g_array_index(version->groups, Group, i);
        if (group->backend && !text_compare(group->device.id, device) &&
            (!backend || text_is(group->backend, backend)))
            cli_note("With the base's, %s on %s%s%s rests on %.0f points.", test_words(group->test),
                     group->backend, device ? " " : "", device ? device : "", group->points);
    }
}

bool store_list_rows(const StoreOptions *options, char **arguments, GError **error)
{
    g_auto(Catalogues) catalogues = {0};
    g_autoptr(Constants) version = store_load_noting(options->constants, options->folder, error);
    g_autoptr(Evidence) evidence = version ? movements_evidence(NULL, version, error) : NULL;
    if (!evidence || !catalogues_load(&catalogues, NULL, NULL, error))
        return false;
    g_autoptr(GPtrArray) named = *arguments ? lookup_rows(evidence, *arguments, NULL, error) : NULL;
    if (*arguments && !named)
        return false;
    const Device *listed = options->device ? catalogues_device(&catalogues, options->device) : NULL;
    const char *device = listed ? listed->id : options->device;
    const char *backend = options->backend ? backend_name(options->backend) : NULL;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (guint i = 0; i < (named ? named->len : evidence->rows->len); i++) {
        Row *row = named ? named->pdata[i] : evidence_row(evidence, i);
        if ((!device || text_is(row_device(row), device)) &&
            (!backend || text_is(row_backend(row), backend)) &&
            (!options->machine || text_is(row_machine(row), options->machine)))
            g_ptr_array_add(rows, row);
    }
    g_autoptr(Table) table = movements_row_table(rows, version);
    print(options, table, "This version has no such rows of yours.");
    for (guint i = 0; options->json != FLAG_YES && i < rows->len; i++) {
        const Row *row = rows->pdata[i];
        if (row->reason)
            cli_print("%s:%.0f: %s", row->input, row->line, row->reason);
    }
    note_counts(version, device, backend);
    return true;
}
