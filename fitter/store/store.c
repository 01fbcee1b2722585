#include "fitter/store/store.h"

#include "fitter/constants/file.h"
#include "fitter/store/overlay.h"
#include "harness/base/file.h"

#include <string.h>

void revision_clear(Revision *revision)
{
    g_clear_pointer(&revision->folder, g_free);
    g_clear_pointer(&revision->lock, store_unlock);
    g_clear_pointer(&revision->parent, constants_free);
    g_clear_pointer(&revision->evidence, evidence_free);
    recipe_clear(&revision->recipe);
}

static bool begin(Revision *revision, const char *folder, bool writes, GError **error)
{
    revision->folder = folder ? g_strdup(folder) : store_folder();
    revision->recipe = recipe_new();
    if (!revision->evidence)
        revision->evidence = evidence_new();
    return !writes || (revision->lock = store_lock(revision->folder, error));
}

bool revision_open(Revision *revision, const char *folder, const char *base, bool writes,
                   GError **error)
{
    if (!begin(revision, folder, writes, error))
        return false;
    revision->only_adds = !base;
    if (text_is(base, "none"))
        return true;
    revision->parent = store_read(base, revision->folder, error);
    return revision->parent &&
           recipe_of(&revision->recipe, revision->evidence, revision->parent, base, error);
}

bool revision_open_earlier(Revision *revision, const char *folder, const char *version,
                           GError **error)
{
    if (!begin(revision, folder, true, error))
        return false;
    if (store_name_clashes(version, revision->folder))
        return fail(error, ERROR_USAGE,
                    "%s is the name of a stored version and of a built-in one; say " STORE_OWN
                    "%s or " STORE_BUILT_IN "%s",
                    version, version, version);
    revision->parent = store_read(NULL, revision->folder, NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(Constants) earlier = store_read(version, revision->folder, &cause);
    if (earlier)
        return recipe_of(&revision->recipe, revision->evidence, earlier, !earlier->folder, error);
    version += text_starts(version, STORE_OWN) ? strlen(STORE_OWN) : 0;
    g_autofree char *path = store_evidence_path(revision->folder, version);
    if (version_is_valid(version) && g_file_test(path, G_FILE_TEST_EXISTS))
        return recipe_read(&revision->recipe, revision->evidence, false, revision->folder, version,
                           error);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

Constants *revision_fit(Revision *revision, FitOutcome *outcome, GError **error)
{
    const Constants *parent = revision->parent;
    Constants *fitted = recipe_fit(&revision->recipe, revision->evidence, outcome, error);
    if (!fitted)
        return NULL;
    g_autofree char *version =
        store_next_version(revision->folder, parent ? parent->version : NULL);
    refit_name(fitted, version);
    if (!parent)
        return fitted;
    fitted->parent = g_string_chunk_insert(fitted->strings, parent->version);
    fitted->parent_digest = g_string_chunk_insert(fitted->strings, parent->digest);
    if (parent->folder && overlay_rules(fitted, parent))
        constants_seal(fitted);
    return fitted;
}

/* Whether the version can take this evidence in place of its own, and lose nothing. */
static bool can_stay(const Revision *revision, const Constants *present, const Constants *fitted)
{
    if (!present || present->edited || !g_str_equal(present->digest, fitted->digest))
        return false;
    g_autoptr(GError) damage = NULL;
    g_autoptr(cJSON) heading = recipe_heading(present, &damage);
    return !damage && (revision->only_adds || !heading ||
                       (json_number(heading, "rows") == revision->evidence->rows->len &&
                        !g_strcmp0(present->inputs_digest, fitted->inputs_digest)));
}

/* The built-in version that the fit has left as it was, if it would be the folder's newest. */
static Constants *unchanged_built_in(const Revision *revision, const Constants *fitted)
{
    const char *name = revision->recipe.built_in;
    g_auto(GStrv) versions = store_versions(revision->folder, NULL);
    if (!builtin_has(name) || !versions ||
        (*versions && version_compare(versions[g_strv_length(versions) - 1], name) >= 0))
        return NULL;
    g_autoptr(Constants) built_in = builtin_constants(name, NULL);
    return g_str_equal(built_in->digest, fitted->digest) ? g_steal_pointer(&built_in) : NULL;
}

Constants *revision_commit(Revision *revision, const Constants *fitted, GError **error)
{
    const char *folder = revision->folder;
    /* A damaged newest file is no obstacle to a version that does not rest on it. */
    g_autoptr(Constants) present = store_read(NULL, folder, NULL);
    if (present && present->folder && can_stay(revision, present, fitted))
        return recipe_write(&revision->recipe, revision->evidence, present, folder, error)
                   ? g_steal_pointer(&present)
                   : NULL;
    g_autoptr(Constants) built_in = unchanged_built_in(revision, fitted);
    const Constants *chosen = built_in ? built_in : fitted;
    g_autofree char *path = store_path(folder, chosen->version);
    revision->is_new = !built_in;
    return recipe_write(&revision->recipe, revision->evidence, chosen, folder, error) &&
                   constants_write(chosen, path, error)
               ? constants_read(path, error)
               : NULL;
}

static Constants *move_onto_newest(const char *folder)
{
    g_auto(Revision) revision = {0};
    bool writes = revision_open(&revision, folder, NULL, true, NULL);
    if (!writes)
        revision_clear(&revision);
    if (!writes && !revision_open(&revision, folder, NULL, false, NULL))
        return NULL;
    g_autoptr(Constants) moved = revision_fit(&revision, NULL, NULL);
    Constants *stored = moved && writes ? revision_commit(&revision, moved, NULL) : NULL;
    return stored ? stored : g_steal_pointer(&moved);
}

Constants *store_load(const char *choice, const char *folder, GError **error)
{
    g_autoptr(Constants) constants = store_read(choice, folder, error);
    Constants *moved =
        constants && !choice && recipe_is_outdated(constants) ? move_onto_newest(folder) : NULL;
    return moved ? moved : g_steal_pointer(&constants);
}

bool store_check_moved(const Constants *version, GError **error)
{
    g_auto(Revision) revision = {0};
    return !recipe_is_outdated(version) ||
           revision_open(&revision, version->folder, NULL, false, error);
}

char *store_evidence_loss(const Constants *version)
{
    if (!recipe_is_lost(version))
        return NULL;
    g_autoptr(GError) damage = NULL;
    cJSON_Delete(recipe_heading(version, &damage));
    if (damage)
        return g_strdup(damage->message);
    g_autofree char *path = store_evidence_path(version->folder, version->version);
    g_autofree char *back = store_use_line(version->folder, version->version, true);
    g_autofree char *on = store_use_line(version->folder, version->version, false);
    return g_strdup_printf(
        "%s: the evidence of %s is %s. The version keeps its figures, but its rows cannot be "
        "listed, forgotten or refitted. Put the file back; or \"%s\" goes back to the version "
        "before it, and \"%s\" goes on without the rows",
        path, version->version,
        g_file_test(path, G_FILE_TEST_EXISTS) ? "lost, as this file is another's" : "missing", back,
        on);
}

bool store_save(const Constants *constants, const char *folder, GError **error)
{
    g_autofree char *path = store_path(folder, constants->version);
    g_auto(Recipe) recipe = recipe_new();
    g_autoptr(Evidence) evidence = evidence_new();
    if (recipe_exists(constants) &&
        (!recipe_read(&recipe, evidence, false, constants->folder, constants->version, error) ||
         !recipe_write(&recipe, evidence, constants, folder, error)))
        return false;
    return constants_write(constants, path, error);
}
