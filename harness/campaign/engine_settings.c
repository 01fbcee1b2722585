#include "harness/campaign/engine_settings.h"

#include "harness/campaign/drafting.h"

static const char *const cache_types[] = {"f32",  "f16",  "bf16", "q8_0",   "q5_1",
                                          "q5_0", "q4_1", "q4_0", "iq4_nl", NULL};
static const char *const split_modes[] = {"layer", "tensor", "row", NULL};
static const char *const *const choices[SETTING_COUNT] = {[SETTING_type_k] = cache_types,
                                                          [SETTING_type_v] = cache_types,
                                                          [SETTING_split_mode] = split_modes,
                                                          [SETTING_content] = settings_contents};

/* A protocol sets these for all engines, and those that lack them keep their own. */
static const SettingSet optional =
    SETTING_BIT(n_threads) | SETTING_BIT(n_batch) | SETTING_BIT(n_ubatch) | SETTING_BIT(flash_attn);

static SettingSet bits_of(size_t key)
{
    return key == SWEEP_CACHE_TYPE ? SETTING_BIT(type_k) | SETTING_BIT(type_v) : 1U << key;
}

static SettingSet given_settings(const Settings *settings, const char *cache_type,
                                 const Sweep *lists)
{
    SettingSet set = 0;
    for (size_t key = 0; key < SWEEP_KEYS; key++)
        if (lists->values[key] ||
            (key == SWEEP_CACHE_TYPE ? cache_type != NULL
                                     : field_is_known(&setting_keys[key], settings)))
            set |= bits_of(key);
    return set;
}

/* Of an attached server, only what we send is ours to choose. Its speculation can be checked. */
static SettingSet taken_settings(const EngineSetup *entry)
{
    const EngineOps *ops = entry->ops;
    SettingSet sent = ops->bench_start ? 0 : SETTING_BIT(n_parallel) | SETTING_BIT(content);
    if (entry->url)
        return sent | ops->by_request | SETTING_BIT(speculation);
    return sent | (ops->settings ? ops->settings() : 0);
}

/* A key has a value or a list, whichever was given last. The lists stay borrowed. */
static void overlay(Settings *settings, Sweep *lists, const Settings *from, const char *cache_type,
                    const Sweep *from_lists)
{
    if (cache_type || from_lists->values[SWEEP_CACHE_TYPE]) {
        settings->type_k = settings->type_v = cache_type;
        lists->values[SETTING_type_k] = lists->values[SETTING_type_v] = NULL;
        lists->values[SWEEP_CACHE_TYPE] = from_lists->values[SWEEP_CACHE_TYPE];
    }
    for (size_t key = 0; key < SETTING_COUNT; key++) {
        if (from_lists->values[key] || field_is_known(&setting_keys[key], from)) {
            sweep_choose(settings, key, NULL);
            lists->values[key] = from_lists->values[key];
        }
    }
    fields_overlay(setting_keys, settings, from);
    if ((settings->type_k || lists->values[SETTING_type_k]) &&
        (settings->type_v || lists->values[SETTING_type_v]))
        lists->values[SWEEP_CACHE_TYPE] = NULL;
}

/* llama.cpp cuts a micro-batch to the batch. Where only one of them is swept, the protocol's value
 * of the other gives way, and by the same for every set-up. */
static void make_room(Settings *settings, const Sweep *lists, SettingSet given)
{
    const GPtrArray *batches = lists->values[SETTING_n_batch];
    const GPtrArray *micro = lists->values[SETTING_n_ubatch];
    for (guint i = 0; micro && !(given & SETTING_BIT(n_batch)) && i < micro->len; i++)
        settings->n_batch = fmax(settings->n_batch, g_ascii_strtod(micro->pdata[i], NULL));
    for (guint i = 0; batches && !(given & SETTING_BIT(n_ubatch)) && i < batches->len; i++)
        settings->n_ubatch = fmin(settings->n_ubatch, g_ascii_strtod(batches->pdata[i], NULL));
}

static bool check_choices(Settings *settings, GError **error)
{
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        Field key = setting_keys[id];
        key.choices = choices[id];
        if (key.choices && field_is_known(&key, settings) &&
            !field_parse(&key, settings, FIELD_AT(const char *, &key, settings), MARK_TYPED, NULL,
                         error))
            return fail_at(error, "%s: ", key.name);
    }
    return true;
}

static bool refuse(const EngineSetup *entry, SettingSet refused, GError **error)
{
    if (entry->url)
        return fail(error, ERROR_INPUT, "a server that is attached to keeps its own settings");
    return fail(error, ERROR_INPUT, "%s has no setting %s", entry->name,
                setting_keys[g_bit_nth_lsf(refused, -1)].name);
}

bool engine_settings_resolve(Campaign *campaign, EngineSetup *entry, GError **error)
{
    const CampaignSettings *common = &campaign->settings;
    SettingSet taken = taken_settings(entry);
    SettingSet own = given_settings(&entry->settings, entry->cache_type, &entry->lists);
    if (entry->url && own & ~taken)
        return refuse(entry, own, error);
    Settings settings = campaign->protocol.settings, unknown = settings_unknown();
    Sweep lists = {0};
    overlay(&settings, &lists, &common->engine, common->cache_type, &common->lists);
    overlay(&settings, &lists, &entry->settings, entry->cache_type, &entry->lists);
    bool may_speculate = settings_speculate(&settings) || lists.values[SETTING_speculation];
    if (!may_speculate && !settings.speculation && own & SETTINGS_OF_DRAFTING)
        return drafting_refuse_idle(own, error);
    SettingSet wanted = given_settings(&settings, NULL, &lists) &
                        (SETTING_BIT(content) | (may_speculate ? SETTINGS_OF_DRAFTING : 0));
    if (wanted & ~taken)
        return refuse(entry, wanted & ~taken, error);
    for (size_t key = 0; key < SWEEP_KEYS; key++) {
        if (bits_of(key) & SETTINGS_OF_DRAFTING && !may_speculate) {
            sweep_choose(&settings, key, NULL);
            lists.values[key] = NULL;
        }
        if (bits_of(key) & taken)
            continue;
        if (entry->url)
            sweep_choose(&settings, key, NULL);
        if (entry->url || (bits_of(key) & optional && !entry->lists.values[key]))
            lists.values[key] = NULL;
    }
    if (!check_choices(&settings, error))
        return false;
    SettingSet refused = ~taken & ((settings_unusual(&settings) & ~optional) |
                                   given_settings(&unknown, NULL, &lists));
    if (refused)
        return refuse(entry, refused, error);
    make_room(&settings, &lists,
              own | given_settings(&common->engine, common->cache_type, &common->lists));
    for (size_t key = 0; key < SWEEP_KEYS; key++)
        if (lists.values[key])
            g_ptr_array_ref(lists.values[key]);
    fields_clear(sweep_fields, &entry->lists);
    entry->lists = lists;
    entry->settings = settings;
    return true;
}

bool engine_settings_add_setups(Campaign *campaign, EngineSetup *entry, GError **error)
{
    if (sweep_is_empty(&entry->lists)) {
        g_ptr_array_add(campaign->setups, entry);
        drafting_drop_idle(entry);
        return drafting_complete(entry, taken_settings(entry), error);
    }
    guint first = campaign->swept->len, before = campaign->setups->len;
    if (!sweep_expand(entry, campaign->swept, campaign->strings, error))
        return false;
    for (guint i = first; i < campaign->swept->len; i++) {
        EngineSetup *setup = campaign->swept->pdata[i];
        if (!check_choices(&setup->settings, error) ||
            !drafting_complete(setup, taken_settings(entry), error))
            return false;
        if (!(taken_settings(entry) & SETTING_BIT(n_ubatch)) ||
            !(setup->settings.n_ubatch > setup->settings.n_batch))
            g_ptr_array_add(campaign->setups, setup);
    }
    return campaign->setups->len > before ||
           fail(error, ERROR_INPUT, "in every set-up, ubatch is larger than batch");
}

bool engine_settings_check_common(const Campaign *campaign, GError **error)
{
    const CampaignSettings *common = &campaign->settings;
    SettingSet given = given_settings(&common->engine, NULL, &common->lists);
    for (guint i = 0; i < campaign->setups->len; i++)
        if (((const EngineSetup *)campaign->setups->pdata[i])->settings.speculation)
            return true;
    return !(given & SETTINGS_OF_DRAFTING) || drafting_refuse_idle(given, error);
}
