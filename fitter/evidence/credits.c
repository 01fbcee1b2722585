#include "fitter/evidence/credits.h"

#include <string.h>

/* The folder that two addresses share. */
static const char *common_url(Evidence *evidence, const char *a, const char *b)
{
    if (!a || !b || g_str_has_prefix(b, a))
        return a ? a : b;
    size_t length = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        if (a[i] == '/')
            length = i + 1;
    if (length <= strlen("https://"))
        return strcmp(a, b) < 0 ? a : b;
    g_autofree char *folder = g_strndup(a, length);
    return evidence_keep(evidence, folder);
}

static void credit(GTree *sources, Evidence *evidence, Source given)
{
    Source *source = g_tree_lookup(sources, given.name);
    if (!source) {
        g_tree_insert(sources, (char *)given.name, source = g_new0(Source, 1));
        source->name = given.name;
    }
    if (given.url && g_str_has_prefix(given.url, "http"))
        source->url = common_url(evidence, source->url, given.url);
    if (g_strcmp0(given.license, source->license) > 0)
        source->license = given.license;
}

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return strcmp(a, b);
}

static gboolean add_source(G_GNUC_UNUSED void *name, void *source, void *constants)
{
    constants_add_source(constants, source);
    return FALSE;
}

static int compare_urls(const void *a, const void *b)
{
    return g_strcmp0((*(const Row *const *)a)->observation.source_url,
                     (*(const Row *const *)b)->observation.source_url);
}

void credits_add(Constants *constants, Evidence *evidence, const Constants *base)
{
    g_autoptr(GPtrArray) rows = evidence_rows(evidence, ROW_FITTED);
    g_ptr_array_sort(rows, compare_urls);
    g_autoptr(GTree) sources = g_tree_new_full(compare_names, NULL, NULL, g_free);
    for (guint i = 0; i < rows->len; i++) {
        const Observation *row = &((const Row *)rows->pdata[i])->observation;
        if (row->source)
            credit(sources, evidence, (Source){row->source, row->source_url, row->source_license});
    }
    for (guint i = 0; base && i < base->sources->len; i++)
        credit(sources, evidence, g_array_index(base->sources, Source, i));
    g_tree_foreach(sources, add_source, constants);
}
