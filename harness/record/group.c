#include "harness/record/group.h"

const char *const group_cell_fields[] = {GROUP_PLANNED_FIELDS,
                                         "backend",
                                         "device",
                                         "driver",
                                         "model_sha256",
                                         "model_file",
                                         "protocol_hash",
                                         "prompts_hash",
                                         "engine_version",
                                         "cpu_features",
                                         "context",
                                         "engine_args",
                                         "full_offload",
                                         "acceptance_forced",
                                         SETTINGS(SETTING_NAME) NULL};

static GPtrArray *find_fields(const char *const *names)
{
    GPtrArray *fields = g_ptr_array_new();
    for (; *names; names++)
        g_ptr_array_add(fields, (void *)fields_find(record_fields, *names));
    return fields;
}

static int compare_rows(const void *a, const void *b, void *data)
{
    const GPtrArray *fields = data;
    int order = 0;
    for (guint i = 0; !order && i < fields->len; i++)
        order = field_compare(fields->pdata[i], *(Record *const *)a, *(Record *const *)b);
    return order;
}

int group_compare(const Record *a, const Record *b, const char *const *names)
{
    g_autoptr(GPtrArray) fields = find_fields(names);
    return compare_rows(&a, &b, fields);
}

guint group_hash(const Record *record, const GPtrArray *fields)
{
    guint64 hash = 0;
    for (guint i = 0; i < fields->len; i++)
        hash = records_hash_field(hash, fields->pdata[i], record);
    return (guint)hash;
}

/* A group, by its first record. */
typedef struct {
    const Record *record;
    GPtrArray *fields;
} Key;

static guint hash_key(const void *key)
{
    return group_hash(((const Key *)key)->record, ((const Key *)key)->fields);
}

static gboolean keys_are_equal(const void *first, const void *second)
{
    const Key *a = first, *b = second;
    return !compare_rows(&a->record, &b->record, a->fields);
}

static int compare_groups(const void *a, const void *b, void *fields)
{
    return compare_rows((*(GPtrArray *const *)a)->pdata, (*(GPtrArray *const *)b)->pdata, fields);
}

GPtrArray *group_records(const Records *records, const char *const *names,
                         bool (*accept)(const Record *record))
{
    g_autoptr(GPtrArray) fields = find_fields(names);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(hash_key, keys_are_equal, g_free, NULL);
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < records->rows->len; i++) {
        Key key = {records_at(records, i), fields};
        if (!accept(key.record))
            continue;
        GPtrArray *group = g_hash_table_lookup(by_key, &key);
        if (!group) {
            g_ptr_array_add(groups, group = g_ptr_array_new());
            g_hash_table_insert(by_key, g_memdup2(&key, sizeof key), group);
        }
        g_ptr_array_add(group, (void *)key.record);
    }
    g_ptr_array_sort_with_data(groups, compare_groups, fields);
    return groups;
}

Median group_median(const GPtrArray *runs, const char *name)
{
    const Field *field = name ? fields_find(record_fields, name) : NULL;
    g_autofree double *values = g_new(double, runs->len);
    size_t count = 0;
    for (guint i = 0; i < runs->len; i++) {
        const Record *run = runs->pdata[i];
        values[count] = field ? FIELD_AT(double, field, run) : record_rate(run);
        count += record_is_ok(run) && known(values[count]);
    }
    return median_of(values, count);
}

double group_acceptance(const GPtrArray *runs)
{
    double drafted = 0, accepted = 0;
    for (guint i = 0; i < runs->len; i++) {
        const Record *run = runs->pdata[i];
        if (record_is_ok(run) && known(run->draft_tokens + run->draft_accepted)) {
            drafted += run->draft_tokens;
            accepted += run->draft_accepted;
        }
    }
    return drafted > 0 ? accepted / drafted : NAN;
}

bool group_was_disturbed(const GPtrArray *runs)
{
    guint disturbed = 0;
    for (guint i = 0; i < runs->len; i++)
        disturbed += record_was_disturbed(runs->pdata[i]);
    return 2 * disturbed >= runs->len;
}
