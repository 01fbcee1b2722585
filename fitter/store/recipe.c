#include "fitter/store/recipe.h"

#include "fitter/constants/builtin.h"
#include "fitter/constants/file.h"
#include "fitter/evidence/table.h"
#include "fitter/store/folder.h"
#include "fitter/store/overlay.h"
#include "harness/base/file.h"

enum { DEFAULT_MIN_DEVICES = 3 };

Recipe recipe_new(void)
{
    return (Recipe){.min_devices = DEFAULT_MIN_DEVICES,
                    .replaced = g_ptr_array_new_null_terminated(1, NULL, TRUE),
                    .strings = g_string_chunk_new(4096)};
}

void recipe_clear(Recipe *recipe)
{
    g_clear_pointer(&recipe->file, constants_free);
    g_clear_pointer(&recipe->replaced, g_ptr_array_unref);
    g_clear_pointer(&recipe->forms, g_array_unref);
    g_clear_pointer(&recipe->strings, g_string_chunk_free);
}

cJSON *recipe_stored_heading(const char *folder, const char *version, GError **error)
{
    g_autofree char *path = folder ? store_evidence_path(folder, version) : NULL;
    if (!path || !g_file_test(path, G_FILE_TEST_EXISTS))
        return NULL;
    g_autoptr(TextReader) text = text_open(path, error);
    cJSON *heading = text ? evidence_file_heading(text, error) : NULL;
    if (!heading)
        store_advise(folder, version, true, error);
    return heading;
}

cJSON *recipe_heading(const Constants *version, GError **error)
{
    g_autoptr(cJSON) heading = recipe_stored_heading(version->folder, version->version, error);
    /* Another file may have been copied over the one that the evidence is for. */
    return text_is(json_text(heading, "digest"),
                   version->stated_digest ? version->stated_digest : "")
               ? g_steal_pointer(&heading)
               : NULL;
}

bool recipe_exists(const Constants *version)
{
    g_autoptr(cJSON) heading = recipe_heading(version, NULL);
    return heading;
}

static bool take_heading(Recipe *recipe, const cJSON *heading, const char *folder, GError **error)
{
    const char *built_in = json_text(heading, "built_in");
    recipe->built_in = built_in && version_is_valid(built_in) ? g_intern_string(built_in) : NULL;
    recipe->follows = recipe->built_in && json_is_true(heading, "follows");
    recipe->min_devices = CLAMP(known_or(json_number(heading, "min_devices"), 1), 1, 1e6);
    const cJSON *backend = NULL;
    cJSON_ArrayForEach (backend, json_get(heading, "replaced"))
        if (cJSON_IsString(backend))
            g_ptr_array_add(recipe->replaced, (char *)g_intern_string(backend->valuestring));
    const cJSON *form = json_get(heading, "form");
    if (form && !forms_add_json(recipe->forms = forms_new(), form, recipe->strings, error))
        return fail_at(error, "the form in its first line: ");
    g_autofree char *path = json_text(heading, "base_file")
                                ? store_base_path(folder, json_text(heading, "base_file"))
                                : NULL;
    return !path || (recipe->file = constants_read(path, error));
}

bool recipe_read(Recipe *recipe, Evidence *evidence, bool as_given, const char *folder,
                 const char *version, GError **error)
{
    g_autofree char *path = store_evidence_path(folder, version);
    g_autoptr(TextReader) text = text_open(path, error);
    g_autoptr(cJSON) heading = text ? evidence_file_heading(text, error) : NULL;
    if (heading && (!recipe || take_heading(recipe, heading, folder, error)) &&
        evidence_file_read(text, heading, evidence, as_given, error))
        return true;
    store_advise(folder, version, true, error);
    return false;
}

static bool is_built_in(const Constants *version)
{
    if (!version->folder || !builtin_has(version->version))
        return !version->folder;
    g_autoptr(Constants) built_in = builtin_constants(version->version, NULL);
    return g_str_equal(built_in->digest, version->digest);
}

bool recipe_is_lost(const Constants *version)
{
    /* Only the first release, which kept no evidence, wrote neither of these. */
    return version->folder && (version->parent_digest || version->held_rows->len) &&
           !recipe_exists(version) && !is_built_in(version);
}

bool recipe_of(Recipe *recipe, Evidence *evidence, const Constants *version, bool is_chosen,
               GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(cJSON) heading = recipe_heading(version, &cause);
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (heading)
        return recipe_read(recipe, evidence, false, version->folder, version->version, error);
    bool is_ours = is_built_in(version);
    recipe->built_in = g_intern_string(is_ours ? version->version : overlay_ancestor(version));
    recipe->follows = recipe->built_in &&
                      (!is_chosen || (is_ours && text_is(version->version, builtin_newest())));
    recipe->file = is_ours ? NULL : constants_copy(version);
    return true;
}

static bool is_behind(const char *built_in)
{
    return built_in && version_is_valid(built_in) &&
           version_compare(built_in, builtin_newest()) < 0;
}

bool recipe_is_outdated(const Constants *version)
{
    g_autoptr(cJSON) heading = recipe_heading(version, NULL);
    if (heading)
        return json_is_true(heading, "follows") && is_behind(json_text(heading, "built_in"));
    return version->folder && is_behind(overlay_ancestor(version)) && !recipe_is_lost(version);
}

bool recipe_write(const Recipe *recipe, const Evidence *evidence, const Constants *version,
                  const char *folder, GError **error)
{
    g_autofree char *path = store_evidence_path(folder, version->version);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *name =
        recipe->file ? g_strdup_printf("base-%.12s.json", recipe->file->digest) : NULL;
    g_autofree char *base = name ? store_base_path(folder, name) : NULL;
    if (!file_make_folder(parent, error) || (base && !constants_write(recipe->file, base, error)))
        return false;
    g_autoptr(cJSON) heading = cJSON_CreateObject();
    json_add_text(heading, "built_in", recipe->built_in);
    cJSON_AddBoolToObject(heading, "follows", recipe->follows);
    json_add_text(heading, "base_file", name);
    json_add_number(heading, "min_devices", recipe->min_devices);
    cJSON *replaced = cJSON_AddArrayToObject(heading, "replaced");
    for (guint i = 0; i < recipe->replaced->len; i++)
        cJSON_AddItemToArray(replaced, cJSON_CreateString(recipe->replaced->pdata[i]));
    if (recipe->forms)
        cJSON_AddItemToObject(heading, "form", form_to_json((const Form *)recipe->forms->data));
    json_add_text(heading, "digest", version->stated_digest);
    return evidence_file_write(evidence, heading, path, error);
}

Constants *recipe_fit(Recipe *recipe, Evidence *evidence, FitOutcome *outcome, GError **error)
{
    if (recipe->follows && is_behind(recipe->built_in))
        recipe->built_in = builtin_newest();
    const Constants *file = recipe->file;
    bool is_overlaid = file && recipe->follows && is_behind(overlay_ancestor(file));
    /* From nothing, it still gives the thresholds. */
    g_autoptr(Constants) built_in =
        file && !is_overlaid ? NULL : builtin_constants(recipe->built_in, error);
    if (!built_in && (!file || is_overlaid))
        return NULL;
    if (recipe->is_release && built_in && !builtin_take_next_rules(built_in, error))
        return NULL;
    g_autoptr(Constants) overlaid = is_overlaid ? overlay_new(built_in, file) : NULL;
    const Constants *rules = overlaid ? overlaid : file ? file : built_in;
    FitPlan plan = {.base = file || recipe->built_in ? rules : NULL,
                    .rules = rules,
                    .replaced = (const char *const *)recipe->replaced->pdata,
                    .min_devices = (size_t)recipe->min_devices,
                    .form = recipe->forms ? (const Form *)recipe->forms->data : NULL,
                    .drops_machines = recipe->is_release};
    g_autoptr(GArray) present = forms_new();
    if (recipe->compares_forms) {
        forms_add_builtin(present, forms_newest(), recipe->strings);
        plan.rival = (const Form *)present->data;
    }
    return refit(evidence, plan, outcome);
}
