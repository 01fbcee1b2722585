#include "fitter/compare/inputs.h"

#include "fitter/import/runs.h"
#include "harness/campaign/budget.h"
#include "harness/campaign/folder.h"
#include "harness/campaign/prepare.h"

#include <string.h>

/* The shards that were seen of one campaign. */
typedef struct {
    char *name;
    unsigned shards;
    unsigned *machines; /* for each shard, how many ran it */
    GHashTable *seen;   /* "shard machine" */
} Split;

static void split_free(void *data)
{
    Split *split = data;
    g_free(split->name);
    g_free(split->machines);
    g_hash_table_unref(split->seen);
    g_free(split);
}

static void note_shard(GPtrArray *splits, const Campaign *campaign, const char *machine)
{
    Split *split = NULL;
    for (guint i = 0; i < splits->len && !split; i++) {
        Split *other = splits->pdata[i];
        if (other->shards == campaign->shards && g_str_equal(other->name, campaign->settings.name))
            split = other;
    }
    if (!split) {
        split = g_new(Split, 1);
        *split = (Split){g_strdup(campaign->settings.name), campaign->shards,
                         g_new0(unsigned, campaign->shards),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
        g_ptr_array_add(splits, split);
    }
    split->machines[campaign->shard - 1] += g_hash_table_add(
        split->seen, g_strdup_printf("%u %s", campaign->shard, machine ? machine : ""));
}

/* Where several machines each ran the shards, one machine's shard does not stand for another's. */
static void name_absent_shards(const Split *split, GPtrArray *missing)
{
    unsigned most = 0;
    for (unsigned i = 0; i < split->shards; i++)
        most = MAX(most, split->machines[i]);
    for (unsigned i = 0; i < split->shards; i++) {
        if (split->machines[i] == most)
            continue;
        g_autofree char *where =
            most > 1 ? g_strdup_printf(" on %u of %u machines", most - split->machines[i], most)
                     : g_strdup("");
        g_ptr_array_add(missing, g_strdup_printf("%s: shard %u/%u is missing%s", split->name, i + 1,
                                                 split->shards, where));
    }
}

static guint count_unfinished(const Campaign *campaign, const GArray *cells, const Records *records)
{
    g_autoptr(CellStates) states = cell_states_new(cells);
    for (guint i = 0, index = 0; i < records->rows->len; i++) {
        const PlanCell *cell = cell_states_find(states, records_at(records, i), &index);
        if (cell)
            cell_state_advance(&states->of[index], &campaign->protocol, cell,
                               records_at(records, i));
    }
    cell_states_end_if_tight(states, &campaign->protocol);
    guint count = 0;
    for (guint i = 0; i < cells->len; i++)
        count += !states->of[i].is_done;
    return count;
}

/* The plan is made as for a dry run, since the models and programs lie on another machine. */
static void check_folder(const char *folder, const Records *records, GPtrArray *splits,
                         GPtrArray *missing)
{
    g_autofree char *path = g_build_filename(folder, FOLDER_CAMPAIGN, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) elsewhere = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Campaign) campaign = campaign_read(path, &cause);
    g_autofree char *protocol = g_build_filename(folder, FOLDER_PROTOCOL, NULL);
    if (campaign)
        campaign->settings.protocol = protocol;
    g_autoptr(GArray) cells = campaign && campaign_prepare(campaign, elsewhere, &cause)
                                  ? plan_make(campaign, &cause)
                                  : NULL;
    if (campaign && campaign->shards > 1)
        note_shard(splits, campaign,
                   records->rows->len ? records_at(records, 0)->machine
                                      : campaign->settings.machine);
    /* A search leaves cells unfinished on purpose. Its ranking says whether the winner was
     * confirmed. */
    guint left = cells && !known(campaign->settings.budget_min)
                     ? count_unfinished(campaign, cells, records)
                     : 0;
    if (!cells)
        g_ptr_array_add(missing, g_strdup_printf("%s: cannot tell whether it is finished: %s",
                                                 folder, cause->message));
    g_autofree char *untried =
        cells && known(campaign->settings.budget_min) ? budget_untried(cells, records) : NULL;
    if (untried)
        g_ptr_array_add(missing,
                        g_strdup_printf("%s: not tried within the budget: %s", folder, untried));
    if (left)
        g_ptr_array_add(missing, g_strdup_printf("%s: %u of %u cells are not finished", folder,
                                                 left, cells->len));
}

static bool read_one(Inputs *inputs, const char *path, GPtrArray *splits, GError **error)
{
    g_autoptr(Records) own = records_new();
    if (!runs_read(own, path, error))
        return false;
    for (guint i = 0; i < own->rows->len; i++)
        records_add_once(inputs->records, records_at(own, i));
    g_array_append_val(inputs->ends, inputs->records->rows->len);
    bool is_runs_file = g_regex_match_simple("(^|/)runs\\.jsonl(\\.gz)?$", path, G_REGEX_RAW, 0);
    g_autofree char *folder = is_runs_file ? g_path_get_dirname(path) : g_strdup(path);
    check_folder(folder, own, splits, inputs->missing);
    return true;
}

static bool has_runs(const char *path)
{
    g_autofree char *runs = records_path(path);
    return g_file_test(runs, G_FILE_TEST_EXISTS);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The run folders that a path stands for. A machine that failed early leaves a folder with no
 * runs, which is a gap and no error. */
static void expand(const char *path, GPtrArray *found, GPtrArray *missing)
{
    g_autoptr(GDir) folder = has_runs(path) ? NULL : g_dir_open(path, 0, NULL);
    g_autoptr(GPtrArray) children = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_ptr_array_add(children, g_build_filename(path, name, NULL));
    g_ptr_array_sort(children, compare_paths);
    guint before = found->len;
    for (guint i = 0; i < children->len; i++) {
        const char *child = children->pdata[i];
        g_autofree char *lock = g_build_filename(child, FOLDER_LOCK, NULL);
        if (g_file_test(child, G_FILE_TEST_IS_DIR) && has_runs(child))
            g_ptr_array_add(found, g_strdup(child));
        else if (g_file_test(lock, G_FILE_TEST_EXISTS))
            g_ptr_array_add(missing, g_strdup_printf("%s: holds no runs", child));
    }
    g_ptr_array_extend_and_steal(found, runs_reference_files(path));
    g_autofree char *lock = g_build_filename(path, FOLDER_LOCK, NULL);
    if (folder && g_file_test(lock, G_FILE_TEST_EXISTS))
        g_ptr_array_add(missing, g_strdup_printf("%s: holds no runs", path));
    else if (found->len == before)
        g_ptr_array_add(found, g_strdup(path));
}

bool inputs_read(Inputs *inputs, char **paths, GError **error)
{
    *inputs = (Inputs){records_new(), g_array_new(FALSE, FALSE, sizeof(guint)),
                       g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) splits = g_ptr_array_new_with_free_func(split_free);
    for (char **path = paths; *path; path++)
        expand(*path, found, inputs->missing);
    for (guint i = 0; i < found->len; i++)
        if (!read_one(inputs, found->pdata[i], splits, error))
            return false;
    for (guint i = 0; i < splits->len; i++)
        name_absent_shards(splits->pdata[i], inputs->missing);
    return inputs->records->rows->len || fail(error, ERROR_INPUT, "%s: holds no runs", *paths);
}

void inputs_clear(Inputs *inputs)
{
    g_clear_pointer(&inputs->records, records_free);
    g_clear_pointer(&inputs->ends, g_array_unref);
    g_clear_pointer(&inputs->missing, g_ptr_array_unref);
}

guint inputs_source(const Inputs *inputs, const Record *record)
{
    guint low = 0, high = inputs->ends ? inputs->ends->len - 1 : 0;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(inputs->ends, guint, middle) <= record - records_at(inputs->records, 0))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
