#include "fitter/store/prune.h"

#include "fitter/store/store.h"

#include <glib/gstdio.h>

static bool check_newest(const char *folder, GError **error)
{
    g_auto(Revision) revision = {0};
    if (!revision_open(&revision, folder, NULL, false, error))
        return fail_at(error, "nothing was removed: ");
    g_autofree char *loss = store_evidence_loss(revision.parent);
    return !loss || fail(error, ERROR_INPUT, "nothing was removed: %s", loss);
}

static bool remove_file(Table *removed, const char *folder, const char *version, const char *file,
                        bool is_dry_run, GError **error)
{
    g_autofree char *path = g_build_filename(folder, file, NULL);
    GStatBuf status;
    if (g_lstat(path, &status))
        return true;
    table_add_texts(removed, (const char *[]){version, file}, 2);
    table_add_number(removed, (double)status.st_size);
    return is_dry_run || !g_unlink(path) || fail_errno(error, path, "remove");
}

/* Adds the name of the base file that the version rests on, if it has one. False if its evidence
 * is damaged, and so cannot tell. */
static bool add_base(GHashTable *bases, const char *folder, const char *version)
{
    g_autoptr(GError) damage = NULL;
    g_autoptr(cJSON) heading = recipe_stored_heading(folder, version, &damage);
    if (json_text(heading, "base_file"))
        g_hash_table_add(bases, g_path_get_basename(json_text(heading, "base_file")));
    return !damage;
}

static bool remove_versions(Table *removed, const char *folder, char **versions, guint count,
                            bool is_dry_run, GError **error)
{
    g_autoptr(GHashTable) bases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool knows_bases = true;
    for (char **kept = versions + count; *kept; kept++)
        knows_bases &= add_base(bases, folder, *kept);
    for (guint i = 0; i < count; i++) {
        g_autoptr(cJSON) heading = recipe_stored_heading(folder, versions[i], NULL);
        const char *base = json_text(heading, "base_file");
        /* The constants go first, so that a kill leaves no version without its rows. */
        g_autofree char *constants = store_path("", versions[i]);
        g_autofree char *evidence = store_evidence_path("", versions[i]);
        if (!remove_file(removed, folder, versions[i], constants, is_dry_run, error) ||
            !remove_file(removed, folder, versions[i], evidence, is_dry_run, error))
            return false;
        g_autofree char *file = base ? store_base_path("", base) : NULL;
        if (file && knows_bases && g_hash_table_add(bases, g_path_get_basename(file)) &&
            g_str_has_prefix(base, "base-") &&
            !remove_file(removed, folder, versions[i], file, is_dry_run, error))
            return false;
    }
    return true;
}

Table *prune_folder(const char *folder, guint keep, bool is_dry_run, GError **error)
{
    static const Column columns[] = {{"version", "Version", CELL_TEXT, 0},
                                     {"file", "File", CELL_TEXT, 0},
                                     {"bytes", "Bytes", CELL_NUMBER, 0},
                                     {0}};
    bool writes = !is_dry_run && g_file_test(folder, G_FILE_TEST_IS_DIR);
    g_autoptr(StoreLock) lock = writes ? store_lock(folder, error) : NULL;
    g_auto(GStrv) versions = lock || !writes ? store_versions(folder, error) : NULL;
    if (!versions)
        return NULL;
    guint count = MAX(g_strv_length(versions), keep) - keep;
    g_autoptr(Table) removed = table_new(columns);
    if (count && (!check_newest(folder, error) ||
                  !remove_versions(removed, folder, versions, count, is_dry_run, error)))
        return NULL;
    return g_steal_pointer(&removed);
}
