#include "harness/campaign/campaign.h"

#include "harness/base/config.h"
#include "harness/base/private.h"
#include "harness/catalogue/resolve.h"
#include "harness/host/load.h"

#include <string.h>

#define ENGINE(member) #member, offsetof(EngineSetup, member)
#define MODEL(member) #member, offsetof(ModelSetup, member)
#define ROW(kind, ...) kind##_FIELD(__VA_ARGS__)

#define SETTINGS_AT CAMPAIGN_AT(0, engine)
#define COMMON_SETTINGS SETTING_KEYS CACHE_TYPE_FIELD(CAMPAIGN_AT(0, cache_type)),
const Field campaign_fields[] = {CAMPAIGN_FIELDS(0, "tracks", COMMON_SETTINGS), {0}};
#undef SETTINGS_AT

#define SETTINGS_AT offsetof(EngineSetup, settings)
const Field campaign_engine_fields[] = {
    ROW(TEXT, ENGINE(name), "llama-server, llama-bench, ollama and so on"),
    ROW(TEXT, ENGINE(label), "its name in the results, to tell two set-ups of one engine apart"),
    ROW(TEXT, ENGINE(program), "the program to start, if it is not on PATH"),
    ROW(TEXT, ENGINE(url), "a running server to attach to"),
    ROW(TEXT, ENGINE(model), "the model's name on that server"),
    ROW(TEXT, ENGINE(api_key_env), "the variable that holds that server's API key"),
    ROW(TEXT, ENGINE(backend), "the backend that must run the model"),
    ROW(LIST, ENGINE(args), "more arguments for the program"),
    SETTING_KEYS CACHE_TYPE_FIELD(offsetof(EngineSetup, cache_type)),
    ROW(FLAG, ENGINE(offload),
        "more of the model may lie in system RAM than the settings put there"),
    {0},
};

const Field campaign_model_fields[] = {
    ROW(TEXT, MODEL(path),
        "a GGUF, a folder with a config.json, or a downloaded repository or Ollama tag"),
    ROW(TEXT, MODEL(name), "its name in the results"),
    ROW(TEXT, MODEL(quant), "its quantisation, if the files do not tell"),
    ROW(TEXT, MODEL(sha256), "what the weights' hash must be"),
    ROW(NUMBER, MODEL(context), "at most this context", .unit = UNIT_TOKENS, .min = 1,
        .max = SHAPE_MAX_CONTEXT),
    ROW(LIST, MODEL(engines), "the labels of the engines that run it"),
    ROW(LIST, MODEL(tracks), "its own tracks"),
    {0},
};

static void free_engine(void *setup)
{
    fields_clear(campaign_engine_fields, setup);
    fields_clear(sweep_fields, &((EngineSetup *)setup)->lists);
    g_free(setup);
}

static void free_model(void *data)
{
    ModelSetup *setup = data;
    fields_clear(campaign_model_fields, setup);
    g_clear_pointer(&setup->model, model_free);
    g_free(setup);
}

Campaign *campaign_new(void)
{
    Campaign *campaign = g_new0(Campaign, 1);
    fields_init(campaign_fields, &campaign->settings);
    campaign->engines = g_ptr_array_new_with_free_func(free_engine);
    campaign->models = g_ptr_array_new_with_free_func(free_model);
    campaign->setups = g_ptr_array_new();
    campaign->swept = g_ptr_array_new_with_free_func(g_free);
    campaign->named = g_ptr_array_new_with_free_func(g_free);
    campaign->places = g_hash_table_new(g_str_hash, g_str_equal);
    campaign->strings = g_string_chunk_new(1024);
    return campaign;
}

void campaign_free(Campaign *campaign)
{
    fields_clear(campaign_fields, &campaign->settings);
    fields_clear(sweep_fields, &campaign->settings.lists);
    g_ptr_array_unref(campaign->setups);
    g_ptr_array_unref(campaign->swept);
    g_ptr_array_unref(campaign->named);
    g_ptr_array_unref(campaign->engines);
    g_ptr_array_unref(campaign->models);
    g_hash_table_unref(campaign->places);
    cJSON_Delete(campaign->chats);
    protocol_clear(&campaign->protocol);
    g_clear_pointer(&campaign->devices, device_catalogue_free);
    g_clear_pointer(&campaign->machine, machine_free);
    g_string_chunk_free(campaign->strings);
    g_free(campaign);
}

EngineSetup *campaign_add_engine(Campaign *campaign, const char *place)
{
    EngineSetup *setup = g_new0(EngineSetup, 1);
    fields_init(campaign_engine_fields, setup);
    setup->place = place;
    g_ptr_array_add(campaign->engines, setup);
    return setup;
}

ModelSetup *campaign_add_model(Campaign *campaign, const char *place)
{
    ModelSetup *setup = g_new0(ModelSetup, 1);
    fields_init(campaign_model_fields, setup);
    setup->place = place;
    g_ptr_array_add(campaign->models, setup);
    return setup;
}

char *campaign_locate_model(const char *name)
{
    bool is_file = strchr("/~.", *name) || g_str_has_suffix(name, ".gguf") ||
                   g_file_test(name, G_FILE_TEST_EXISTS);
    return is_file ? NULL : model_locate(name, NULL);
}

SettingStore campaign_setting_store(Campaign *campaign)
{
    CampaignSettings *settings = &campaign->settings;
    return (SettingStore){&settings->engine, &settings->cache_type, &settings->lists};
}

double campaign_starts(const Campaign *campaign)
{
    enum { SWEEP_STARTS = 3 }; /* the fewest that show how much a start moves the speed */
    return known_or(campaign->settings.starts,
                    campaign->swept->len ? fmin(SWEEP_STARTS, campaign->protocol.runs) : 1);
}

bool campaign_allows_load(const Campaign *campaign)
{
    return campaign->settings.allow_load ? campaign->settings.allow_load == FLAG_YES
                                         : load_is_allowed();
}

const char *campaign_take(Campaign *campaign, char *text)
{
    g_autofree char *taken = text;
    return taken ? g_string_chunk_insert_const(campaign->strings, taken) : NULL;
}

const char *campaign_place(const Campaign *campaign, const char *word, const char *option)
{
    const char *place = g_hash_table_lookup(campaign->places, word);
    return place ? place : option;
}

static void note_places(Campaign *campaign, Config *config)
{
    for (const Field *field = campaign_fields; field->name; field++) {
        g_autoptr(GPtrArray) items = config_items(config, config_root(config), field->name);
        for (guint i = 0; i < items->len; i++)
            g_hash_table_insert(campaign->places,
                                (char *)(field->type == FIELD_LIST
                                             ? config_text(config, items->pdata[i])
                                             : field->name),
                                (char *)config_place(config, items->pdata[i]));
    }
}

static void anchor(Campaign *campaign, const char **path, const char *folder)
{
    *path = campaign_take(campaign, private_expand(*path, folder));
}

/* A downloaded repository or tag keeps its name unless is_final. */
static void anchor_model(Campaign *campaign, const char **path, const char *folder, bool is_final)
{
    g_autofree char *beside = private_expand(*path, folder);
    char *located = g_file_test(beside, G_FILE_TEST_EXISTS) ? NULL : campaign_locate_model(*path);
    const char *kept = campaign_take(campaign, located ? located : g_steal_pointer(&beside));
    *path = located && !is_final ? *path : kept;
}

static void anchor_drafts(Campaign *campaign, Settings *settings, Sweep *lists, const char *folder)
{
    GPtrArray *paths = lists->values[SETTING_draft_model];
    if (settings->draft_model)
        anchor_model(campaign, &settings->draft_model, folder, true);
    for (guint i = 0; paths && i < paths->len; i++)
        anchor_model(campaign, (const char **)&paths->pdata[i], folder, true);
}

void campaign_anchor_files(Campaign *campaign, const char *folder)
{
    CampaignSettings *common = &campaign->settings;
    if (common->prompts)
        anchor(campaign, &common->prompts, folder);
    anchor_drafts(campaign, &common->engine, &common->lists, folder);
    for (guint i = 0; i < campaign->engines->len; i++) {
        EngineSetup *entry = campaign->engines->pdata[i];
        anchor_drafts(campaign, &entry->settings, &entry->lists, folder);
    }
}

static bool read_lists(Campaign *campaign, Config *config, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) engines = config_items(config, config_root(config), "engines");
    g_autoptr(GPtrArray) models = config_items(config, config_root(config), "models");
    for (guint i = 0; i < engines->len; i++) {
        EngineSetup *setup = campaign_add_engine(campaign, config_place(config, engines->pdata[i]));
        SettingStore store = {&setup->settings, &setup->cache_type, &setup->lists};
        if (!sweep_fill(config, engines->pdata[i], campaign_engine_fields, setup, NULL, store,
                        campaign->strings, error))
            return false;
        if (!setup->name)
            return fail(error, ERROR_INPUT, "%s: an engine needs a name", setup->place);
        if (setup->program && strchr(setup->program, '/'))
            anchor(campaign, &setup->program, folder);
    }
    for (guint i = 0; i < models->len; i++) {
        ModelSetup *setup = campaign_add_model(campaign, config_place(config, models->pdata[i]));
        if (!config_fill(config, models->pdata[i], campaign_model_fields, setup, NULL, error))
            return false;
        if (!setup->path)
            return fail(error, ERROR_INPUT, "%s: a model needs a path", setup->place);
        anchor_model(campaign, &setup->path, folder, false);
    }
    return engines->len || fail(error, ERROR_INPUT, "%s: a campaign needs \"engines\"",
                                config_place(config, config_root(config)));
}

Campaign *campaign_read(const char *path, GError **error)
{
    g_autoptr(Campaign) campaign = campaign_new();
    g_autoptr(TextReader) reader = text_open(path, error);
    g_autoptr(Config) config = reader ? config_read(reader, campaign->strings, error) : NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    CampaignSettings *settings = &campaign->settings;
    if (!config ||
        !sweep_fill(config, config_root(config), campaign_fields, settings,
                    (const char *[]){"engines", "models", NULL}, campaign_setting_store(campaign),
                    campaign->strings, error) ||
        !read_lists(campaign, config, folder, error))
        return NULL;
    note_places(campaign, config);
    campaign_anchor_files(campaign, folder);
    if (settings->protocol && protocol_is_file(settings->protocol))
        anchor(campaign, &settings->protocol, folder);
    if (!settings->name) {
        char *name = g_path_get_basename(path);
        name[strcspn(name + 1, ".") + 1] = '\0';
        settings->name = campaign_take(campaign, name);
    }
    return g_steal_pointer(&campaign);
}

void campaign_override(Campaign *campaign, const CampaignSettings *settings)
{
    if (settings->tracks) {
        fields_clear(campaign_fields, &campaign->settings);
        g_ptr_array_ref(settings->tracks);
    }
    fields_overlay(campaign_fields, &campaign->settings, settings);
    for (const Field *field = campaign_fields; field->name; field++)
        if (field_is_known(field, settings))
            g_hash_table_remove(campaign->places, field->name);
}

char *campaign_to_yaml(const Campaign *campaign)
{
    g_autoptr(GString) out = g_string_new(NULL);
    sweep_append(out, campaign_fields, &campaign->settings, &campaign->settings.lists, false);
    if (campaign->prompts_hash) /* so that a campaign is not resumed with other prompts */
        g_string_append_printf(out, "# the prompts' hash is %s\n", campaign->prompts_hash);
    g_string_append(out, "engines:\n");
    for (guint i = 0; i < campaign->engines->len; i++) {
        const EngineSetup *entry = campaign->engines->pdata[i];
        sweep_append(out, campaign_engine_fields, entry, &entry->lists, true);
    }
    g_string_append(out, campaign->models->len ? "models:\n" : "");
    for (guint i = 0; i < campaign->models->len; i++)
        config_append(out, campaign_model_fields, campaign->models->pdata[i], true);
    return private_scrub(out->str, NULL);
}
