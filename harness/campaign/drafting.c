#include "harness/campaign/drafting.h"

#include "harness/campaign/chats.h"
#include "harness/scenario/engine_flags.h"
#include "harness/scenario/engine_traits.h"

#include <string.h>

static bool is_swept_with_draft(const EngineSetup *setup)
{
    GPtrArray *kinds = setup->lists.values[SETTING_speculation];
    return kinds && g_ptr_array_find_with_equal_func(kinds, SPECULATION_DRAFT, g_str_equal, NULL);
}

void drafting_drop_idle(EngineSetup *setup)
{
    Settings *settings = &setup->settings;
    const EngineFlags *flags = engine_traits(setup->name)->flags;
    if (flags && settings->speculation)
        settings->speculation = engine_flags_kind(flags, settings->speculation);
    if (!settings_speculate(settings))
        settings->draft_max = settings->acceptance = NAN;
    if (!settings_speculate(settings) || text_starts(settings->speculation, SPECULATION_NGRAM)) {
        settings->draft_model = NULL;
        settings->draft_p_min = NAN;
    }
    /* A head may come in a file of its own, but one file is not both a head and a draft. */
    if (text_is(settings->speculation, SPECULATION_MTP) && is_swept_with_draft(setup))
        settings->draft_model = NULL;
}

static bool check_kind(const EngineSetup *setup, GError **error)
{
    static const char *const switches[] = {"on", "off", "yes", "no", "true", "false", NULL};
    const char *kind = setup->settings.speculation;
    const char *const *offered = engine_traits(setup->ops->name)->speculations;
    if (texts_have(switches, kind) ||
        !g_regex_match_simple("^[a-z][\\w-]{0,39}$", kind, G_REGEX_CASELESS, 0))
        return fail(error, ERROR_INPUT,
                    "speculation: \"%s\" is no kind; give none, mtp, draft, ngram or the engine's "
                    "own name for another",
                    kind);
    if (offered && !texts_have(offered, kind)) {
        g_autofree char *list = g_strjoinv(", ", (char **)offered);
        return fail(error, ERROR_INPUT, "%s cannot be told to speculate by %s, only by %s",
                    setup->name, kind, list);
    }
    return true;
}

bool drafting_complete(EngineSetup *setup, SettingSet taken, GError **error)
{
    Settings *settings = &setup->settings;
    if (!settings_speculate(settings))
        return true;
    if (!(taken & SETTING_BIT(speculation)))
        return fail(error, ERROR_INPUT, "%s has no setting speculation", setup->name);
    if (!check_kind(setup, error))
        return false;
    bool is_draft = text_is(settings->speculation, SPECULATION_DRAFT);
    if (is_draft && !settings->draft_model && taken & SETTING_BIT(draft_model))
        return fail(error, ERROR_INPUT, "speculation by a draft needs a draft_model");
    if (taken & SETTING_BIT(draft_max) &&
        (is_draft || text_is(settings->speculation, SPECULATION_MTP) ||
         known(settings->acceptance)))
        settings->draft_max = known_or(settings->draft_max, DRAFT_USUAL);
    return true;
}

bool drafting_refuse_idle(SettingSet given, GError **error)
{
    return fail(error, ERROR_INPUT, "%s needs a speculation: mtp, draft or ngram",
                setting_keys[g_bit_nth_lsf(given & SETTINGS_OF_DRAFTING, -1)].name);
}

/* Records know a draft by its file's name. */
static bool check_draft(const EngineSetup *entry, const char *path, GHashTable *by_name,
                        GPtrArray *missing, GError **error)
{
    g_autofree char *name = g_path_get_basename(path);
    const char *before = g_hash_table_lookup(by_name, name);
    if (before && !g_str_equal(before, path))
        return fail(error, ERROR_INPUT, "two drafts are called %s; rename one", name);
    g_hash_table_insert(by_name, g_strdup(name), (char *)path);
    if (missing && !g_file_test(path, G_FILE_TEST_EXISTS)) {
        if (!before)
            g_ptr_array_add(missing, g_strdup_printf("the draft %s", path));
        return true;
    }
    g_autoptr(Model) draft = model_read(path, error);
    return draft && (texts_have(entry->ops->formats, draft->format) ||
                     fail(error, ERROR_INPUT, "%s does not load %s", entry->name, path));
}

static bool check_drafts(const Campaign *campaign, GPtrArray *missing, GError **error)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (campaign->protocol.settings.draft_model)
        return fail(error, ERROR_INPUT,
                    "a protocol is published as it is, so give draft_model in the campaign");
    for (guint i = 0; i < campaign->engines->len; i++) {
        const EngineSetup *entry = campaign->engines->pdata[i];
        const GPtrArray *paths = entry->lists.values[SETTING_draft_model];
        for (guint k = 0; k < (paths ? paths->len : entry->settings.draft_model != NULL); k++)
            if (!check_draft(entry, paths ? paths->pdata[k] : entry->settings.draft_model, by_name,
                             missing, error))
                return fail_at(error, "%s: draft_model: ", entry->place);
    }
    return true;
}

bool drafting_prepare(Campaign *campaign, GPtrArray *missing, GError **error)
{
    bool needs_text = false;
    for (guint i = 0; i < campaign->setups->len; i++) {
        const Settings *settings = &((const EngineSetup *)campaign->setups->pdata[i])->settings;
        needs_text |= settings_speculate(settings) && !known(settings->acceptance);
    }
    for (guint i = 0; i < campaign->engines->len && campaign->chats; i++) {
        const EngineSetup *entry = campaign->engines->pdata[i];
        if (entry->ops->bench_start)
            return fail(error, ERROR_INPUT, "%s: %s takes no prompts", entry->place, entry->name);
        if (entry->lists.values[SETTING_content])
            return fail(
                error, ERROR_INPUT,
                "%s: with prompts of your own, content only labels them, and takes one value",
                entry->place);
    }
    /* The plain set-ups too, as they are the baseline. */
    for (guint i = 0; i < campaign->setups->len; i++) {
        EngineSetup *setup = campaign->setups->pdata[i];
        setup->chats = campaign->chats;
        if (needs_text && !setup->chats && !setup->settings.content && !setup->ops->bench_start)
            setup->settings.content = CHATS_USUAL_CONTENT;
    }
    return check_drafts(campaign, missing, error);
}
