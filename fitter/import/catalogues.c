#include "fitter/import/catalogues.h"

bool catalogues_load(Catalogues *catalogues, const GPtrArray *devices, const GPtrArray *models,
                     GError **error)
{
    catalogues->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    catalogues->rigs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    catalogues->devices = device_catalogue_load(devices, error);
    catalogues->models = catalogues->devices ? model_catalogue_load(models, error) : NULL;
    return catalogues->models;
}

void catalogues_clear(Catalogues *catalogues)
{
    g_clear_pointer(&catalogues->devices, device_catalogue_free);
    g_clear_pointer(&catalogues->models, model_catalogue_free);
    g_clear_pointer(&catalogues->by_name, g_hash_table_unref);
    g_clear_pointer(&catalogues->rigs, g_hash_table_unref);
}

static void *remember(GHashTable *table, const char *name, void *found)
{
    enum { MOST_REMEMBERED = 4096 };
    if (g_hash_table_size(table) >= MOST_REMEMBERED)
        g_hash_table_remove_all(table);
    g_hash_table_insert(table, g_strdup(name), found);
    return found;
}

const Device *catalogues_device(const Catalogues *catalogues, const char *name)
{
    void *device = NULL;
    if (g_hash_table_lookup_extended(catalogues->by_name, name, NULL, &device))
        return device;
    return remember(catalogues->by_name, name,
                    (void *)device_find(catalogues->devices, name, NULL));
}

const DeviceChoice *catalogues_rig(const Catalogues *catalogues, const char *name)
{
    void *found = NULL;
    if (g_hash_table_lookup_extended(catalogues->rigs, name, NULL, &found))
        return found;
    DeviceChoice choice;
    bool is_known = device_choose(catalogues->devices, name, NAN, &choice, NULL);
    return remember(catalogues->rigs, name, is_known ? g_memdup2(&choice, sizeof choice) : NULL);
}
