#include "fitter/constants/builtin.h"

#include "fitter/constants/file.h"
#include "harness/base/builtin.h"

#include <stdlib.h>

#define FOLDER "configs/constants/"

static const BuiltinFile *find(const char *version)
{
    g_autofree char *path = g_strconcat(FOLDER, version, ".json", NULL);
    return builtin_find(path);
}

char **builtin_versions(void)
{
    char **versions = builtin_names(FOLDER, ".json");
    qsort(versions, g_strv_length(versions), sizeof *versions, version_compare_pointers);
    return versions;
}

bool builtin_has(const char *version)
{
    return version && find(version);
}

const char *builtin_newest(void)
{
    g_auto(GStrv) versions = builtin_versions();
    return g_intern_string(versions[g_strv_length(versions) - 1]);
}

Constants *builtin_constants(const char *version, GError **error)
{
    const BuiltinFile *file = find(version ? version : builtin_newest());
    if (!file) {
        g_set_error(error, TOKCAL_ERROR, ERROR_INPUT,
                    "the constants %s are built into a newer tokcal, and not into this one",
                    version);
        return NULL;
    }
    g_autoptr(cJSON) json = cJSON_Parse(file->text);
    return constants_from_builtin(json, file->path, error);
}

bool builtin_take_next_rules(Constants *constants, GError **error)
{
    const BuiltinFile *file = builtin_find("configs/rules.json");
    g_autoptr(cJSON) json = cJSON_Parse(file->text);
    return constants_read_rules(constants, json, error) || fail_at(error, "%s: ", file->path);
}
