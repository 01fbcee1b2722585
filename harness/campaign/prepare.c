#include "harness/campaign/prepare.h"

#include "harness/base/private.h"
#include "harness/campaign/chats.h"
#include "harness/campaign/drafting.h"
#include "harness/campaign/engine_settings.h"
#include "harness/campaign/metadata.h"
#include "harness/catalogue/device_choice.h"
#include "harness/engine/http.h"
#include "harness/host/clock.h"

#include <stdio.h>
#include <string.h>

enum { HASH_DIGITS = 16, MOST_SHARDS = 100000 };

/* Adds the tracks that the protocol lacks to the campaign's, and gives each one spelling. */
static bool check_tracks(Campaign *campaign, GPtrArray *ids, const char *place, GError **error)
{
    for (guint i = 0; ids && i < ids->len; i++) {
        Track track;
        if (protocol_track(&campaign->protocol, ids->pdata[i], NULL))
            continue;
        if (!track_from_name(&track, ids->pdata[i], &campaign->protocol, campaign->strings, error))
            return fail_at(
                error, "%s: ", place ? place : campaign_place(campaign, ids->pdata[i], "--track"));
        ids->pdata[i] = (char *)track.id;
        bool is_new = !protocol_track(&campaign->protocol, track.id, NULL);
        for (guint k = 0; is_new && k < campaign->named->len; k++)
            is_new = ((const Track *)campaign->named->pdata[k])->id != track.id;
        if (is_new)
            g_ptr_array_add(campaign->named, g_memdup2(&track, sizeof track));
    }
    return true;
}

static void override_protocol(Protocol *protocol, const CampaignSettings *settings)
{
    if (known(settings->runs)) {
        protocol->runs = settings->runs;
        protocol->min_runs = protocol->tight_percent = NAN;
    }
    protocol->warmup = known_or(settings->warmup, protocol->warmup);
    if (known(settings->timeout)) {
        protocol->timeout_per_token *= settings->timeout / protocol->timeout;
        protocol->timeout = settings->timeout;
    }
    if (settings->no_pause == FLAG_YES)
        protocol->pause_run = protocol->pause_track = protocol->pause_model =
            protocol->pause_engine = 0;
}

static const char *short_hash(Campaign *campaign, const char *text)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_string_chunk_insert_len(campaign->strings, hash, HASH_DIGITS);
}

static bool prepare_prompts(Campaign *campaign, GError **error)
{
    if (!campaign->settings.prompts)
        return true;
    g_autoptr(TextReader) reader = text_open(campaign->settings.prompts, error);
    campaign->chats = reader ? chats_read(reader, error) : NULL;
    if (!campaign->chats)
        return false;
    g_autofree char *text = json_print(campaign->chats, false);
    campaign->prompts_hash = short_hash(campaign, text);
    return true;
}

static bool prepare_protocol(Campaign *campaign, double *starts, GError **error)
{
    CampaignSettings *settings = &campaign->settings;
    if (!settings->protocol && known(settings->budget_min))
        settings->protocol = "fast"; /* the reference's pauses would take all of it */
    if (settings->protocol && protocol_is_file(settings->protocol))
        settings->protocol = campaign_take(campaign, private_expand(settings->protocol, NULL));
    if (!protocol_load(&campaign->protocol, settings->protocol, campaign->strings, error))
        return fail_at(error, "%s: ", campaign_place(campaign, "protocol", "--protocol"));
    if (!settings->protocol)
        settings->protocol = campaign->protocol.name;
    override_protocol(&campaign->protocol, settings);
    /* They become the campaign's: results compare whatever their starts, so no hash has them. */
    *starts = campaign->protocol.starts;
    campaign->protocol.starts = NAN;

    /* Time-outs change no figure, so results that differ only in them stay comparable. */
    Protocol hashed = campaign->protocol;
    hashed.timeout = hashed.timeout_per_token = NAN;
    g_autofree char *yaml = protocol_to_yaml(&hashed);
    /* The user's prompts do, so runs on other prompts are neither pooled nor compared. */
    g_autofree char *whole = g_strconcat(yaml, campaign->prompts_hash, NULL);
    campaign->protocol_hash = short_hash(campaign, whole);
    return check_tracks(campaign, settings->tracks, NULL, error);
}

static bool prepare_order(Campaign *campaign, GError **error)
{
    CampaignSettings *settings = &campaign->settings;
    if (!settings->seed)
        settings->seed = campaign_take(campaign, g_strdup_printf("%u", g_random_int()));
    g_auto(GStrv) parts = g_strsplit(settings->shard ? settings->shard : "1/1", "/", 2);
    guint64 shard = 0, shards = 0;
    if (!parts[1] ||
        !g_ascii_string_to_unsigned(g_strstrip(parts[1]), 10, 1, MOST_SHARDS, &shards, NULL) ||
        !g_ascii_string_to_unsigned(g_strstrip(parts[0]), 10, 1, shards, &shard, NULL)) {
        const char *place = campaign_place(campaign, "shard", NULL);
        return fail(error, place ? ERROR_INPUT : ERROR_USAGE,
                    "%s: expected I/N with I from 1 to N, such as 2/3", place ? place : "--shard");
    }
    campaign->shard = (unsigned)shard;
    campaign->shards = (unsigned)shards;
    return true;
}

static bool prepare_device(Campaign *campaign, GError **error)
{
    const CampaignSettings *settings = &campaign->settings;
    campaign->devices = device_catalogue_load(NULL, error);
    if (!campaign->devices || !settings->device || known(settings->bandwidth_gbs))
        return campaign->devices;
    g_autoptr(GError) cause = NULL;
    return metadata_named_device(campaign).kind ||
           device_find(campaign->devices, settings->device, &cause) ||
           fail(error, ERROR_INPUT, "%s: %s (a device of your own needs its bandwidth too)",
                campaign_place(campaign, "device", "--device"), cause->message);
}

static bool prepare_attached(Campaign *campaign, EngineSetup *setup, GError **error)
{
    if (setup->ops->bench_start)
        return fail(error, ERROR_INPUT, "%s is no server, so it has no URL", setup->name);
    if (setup->program || setup->args)
        return fail(error, ERROR_INPUT, "a server that is attached to keeps its own settings");
    if (!engine_settings_resolve(campaign, setup, error))
        return false;
    setup->url = campaign_take(campaign, http_base_url(setup->url, error));
    return setup->url;
}

static bool prepare_arguments(Campaign *campaign, GPtrArray *args, GError **error)
{
    for (guint i = 0; args && i < args->len; i++) {
        const char *word = args->pdata[i];
        if (g_regex_match_simple("^--(ho(st?)?|port?|api[-_]?key|hf[-_]token|config)\\b|^-hft$",
                                 word, 0, 0))
            return fail(error, ERROR_INPUT,
                        "%.*s is refused: engines listen on loopback, and arguments are published",
                        (int)strcspn(word, "= "), word);
        if (g_str_has_prefix(word, "~/"))
            args->pdata[i] = (char *)campaign_take(campaign, private_expand(word, NULL));
    }
    return true;
}

static bool prepare_launched(Campaign *campaign, EngineSetup *setup, GPtrArray *missing,
                             GError **error)
{
    if (!setup->ops->program)
        return fail(error, ERROR_INPUT, "%s needs the URL of a running server", setup->name);
    if (setup->model || setup->api_key_env)
        return fail(error, ERROR_INPUT,
                    "model and api_key_env go with url; list model files under \"models\"");
    if (!engine_settings_resolve(campaign, setup, error))
        return false;
    if (setup->program && strchr(setup->program, '/'))
        setup->program = campaign_take(campaign, private_expand(setup->program, NULL));
    const char *program = setup->program ? setup->program : setup->ops->program;
    engine_find_program(setup, campaign->machine, campaign->strings);
    if (!setup->program_path && !missing)
        return fail(error, ERROR_ENGINE, "%s was not found; %s", program, setup->ops->install);
    if (!setup->program_path)
        g_ptr_array_add(missing, g_strdup_printf("the program %s", program));
    return prepare_arguments(campaign, setup->args, error);
}

static bool prepare_engine(Campaign *campaign, guint index, GPtrArray *missing, GError **error)
{
    EngineSetup *setup = campaign->engines->pdata[index];
    if (!(setup->ops = engine_find(setup->name, error)))
        return false;
    setup->name = setup->ops->name;
    setup->label = setup->label ? setup->label : setup->name;
    if (setup->backend)
        setup->backend = campaign_take(campaign, g_ascii_strdown(setup->backend, -1));
    for (guint i = 0; i < index; i++)
        if (!g_ascii_strcasecmp(((EngineSetup *)campaign->engines->pdata[i])->label, setup->label))
            return fail(error, ERROR_INPUT, "%s is given twice; give each its own label",
                        setup->label);
    return (setup->url ? prepare_attached(campaign, setup, error)
                       : prepare_launched(campaign, setup, missing, error)) &&
           engine_settings_add_setups(campaign, setup, error);
}

static bool lists(const GPtrArray *names, const char *name)
{
    for (guint i = 0; i < names->len; i++)
        if (!g_ascii_strcasecmp(names->pdata[i], name))
            return true;
    return false;
}

static bool loads(const EngineSetup *engine, const ModelSetup *model)
{
    const char *const *formats = engine->ops->formats;
    if (engine->url)
        return false;
    if (model->model)
        return model->model->format && g_strv_contains(formats, model->model->format);
    /* A dry run has only the path to go by. */
    return g_str_has_suffix(model->path, ".gguf") ? g_strv_contains(formats, "gguf")
                                                  : formats[1] || !g_str_equal(*formats, "gguf");
}

bool campaign_engine_runs(const EngineSetup *engine, const ModelSetup *model)
{
    const char *label = engine->sweep ? engine->entry_label : engine->label;
    return loads(engine, model) && (!model->engines || lists(model->engines, label));
}

static bool check_engines(const Campaign *campaign, const ModelSetup *setup, GError **error)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    for (guint i = 0; i < campaign->engines->len; i++) {
        const EngineSetup *engine = campaign->engines->pdata[i];
        if (loads(engine, setup))
            g_ptr_array_add(labels, (char *)engine->label);
    }
    for (guint i = 0; setup->engines && i < setup->engines->len; i++)
        if (!lists(labels, setup->engines->pdata[i]))
            return fail(error, ERROR_INPUT, "\"%s\" is no engine of this campaign that loads %s",
                        (const char *)setup->engines->pdata[i], setup->path);
    return labels->len ||
           fail(error, ERROR_INPUT, "no engine that this campaign starts loads %s (%s)",
                setup->path,
                setup->model && setup->model->format ? setup->model->format : "no weights");
}

static bool read_model(Campaign *campaign, ModelSetup *setup, GPtrArray *missing, GError **error)
{
    const char *located = campaign_take(campaign, campaign_locate_model(setup->path));
    if (located && !setup->name) /* its file may be named by a hash */
        setup->name = setup->path;
    setup->path = located ? located : campaign_take(campaign, private_expand(setup->path, NULL));
    if (missing && !g_file_test(setup->path, G_FILE_TEST_EXISTS)) {
        g_ptr_array_add(missing, g_strdup_printf("the model %s", setup->path));
        setup->name =
            setup->name ? setup->name : campaign_take(campaign, g_path_get_basename(setup->path));
        return true;
    }
    if (!(setup->model = model_read(setup->path, error)))
        return false;
    setup->name = setup->name ? setup->name : setup->model->name;
    setup->quant = setup->quant ? setup->quant : setup->model->quant;
    return true;
}

static bool prepare_model(Campaign *campaign, guint index, GPtrArray *missing, GError **error)
{
    ModelSetup *setup = campaign->models->pdata[index];
    if (!read_model(campaign, setup, missing, error) || !check_engines(campaign, setup, error))
        return false;
    for (guint i = 0; i < index; i++) {
        const ModelSetup *other = campaign->models->pdata[i];
        if (g_strcmp0(other->name, setup->name) || g_strcmp0(other->quant, setup->quant))
            continue;
        for (guint k = 0; k < campaign->engines->len; k++)
            if (campaign_engine_runs(campaign->engines->pdata[k], setup) &&
                campaign_engine_runs(campaign->engines->pdata[k], other))
                return fail(error, ERROR_INPUT, "two models are called %s; give each its own name",
                            setup->name);
    }
    return true;
}

static bool has_work(const Campaign *campaign, const EngineSetup *engine)
{
    for (guint i = 0; i < campaign->models->len; i++)
        if (campaign_engine_runs(engine, campaign->models->pdata[i]))
            return true;
    return engine->url;
}

/* Only an engine that we start has fresh starts, or threads of our choosing. */
static void add_fair_defaults(Campaign *campaign, double starts)
{
    CampaignSettings *settings = &campaign->settings;
    const EngineOps *launched = NULL;
    for (guint i = 0; i < campaign->engines->len; i++) {
        const EngineSetup *setup = campaign->engines->pdata[i];
        if (setup->url)
            continue;
        if (launched && launched != setup->ops && !settings->equal_threads)
            settings->equal_threads = FLAG_YES;
        launched = setup->ops;
    }
    if (launched && known(starts) && !known(settings->budget_min))
        settings->starts = known_or(settings->starts, fmin(starts, campaign->protocol.runs));
}

static bool check_schedule(const Campaign *campaign, GError **error)
{
    const CampaignSettings *settings = &campaign->settings;
    const char *budget = campaign_place(campaign, "budget", "--budget");
    if (settings->starts > campaign->protocol.runs)
        return fail(error, ERROR_INPUT, "%s: each start needs a run, and runs is %.0f",
                    campaign_place(campaign, "starts", "--starts"), campaign->protocol.runs);
    if (!known(settings->budget_min))
        return true;
    if (campaign->setups->len < 2)
        return fail(error, ERROR_INPUT,
                    "%s: there is only one set-up to choose from; give a setting several values",
                    budget);
    for (guint i = 0; i < campaign->engines->len; i++) {
        const Sweep *lists = &((const EngineSetup *)campaign->engines->pdata[i])->lists;
        if (lists->values[SETTING_content] || lists->values[SETTING_acceptance])
            return fail(
                error, ERROR_INPUT,
                "%s: a search would pick the easiest text; give content and acceptance one value",
                budget);
    }
    return campaign->shards == 1 ||
           fail(error, ERROR_INPUT, "%s: a search cannot be split into shards", budget);
}

bool campaign_prepare(Campaign *campaign, GPtrArray *missing, GError **error)
{
    double starts = NAN;
    campaign_anchor_files(campaign, NULL);
    if (!prepare_prompts(campaign, error) || !prepare_protocol(campaign, &starts, error) ||
        !prepare_order(campaign, error) || !prepare_device(campaign, error))
        return false;
    for (guint i = 0; i < campaign->engines->len; i++)
        if (!prepare_engine(campaign, i, missing, error))
            return fail_at(error, "%s: ", ((EngineSetup *)campaign->engines->pdata[i])->place);
    if (!engine_settings_check_common(campaign, error) ||
        !drafting_prepare(campaign, missing, error))
        return false;
    for (guint i = 0; i < campaign->models->len; i++) {
        const ModelSetup *setup = campaign->models->pdata[i];
        if (!prepare_model(campaign, i, missing, error))
            return fail_at(error, "%s: ", setup->place);
        if (!check_tracks(campaign, setup->tracks, setup->place, error))
            return false;
    }
    for (guint i = 0; i < campaign->engines->len; i++) {
        const EngineSetup *setup = campaign->engines->pdata[i];
        if (!has_work(campaign, setup))
            return fail(error, ERROR_INPUT, "%s: %s has no model that it loads", setup->place,
                        setup->label);
    }
    if (!campaign->is_resumed)
        add_fair_defaults(campaign, starts);
    return check_schedule(campaign, error);
}

bool campaign_check_servers(const Campaign *campaign, GError **error)
{
    for (guint i = 0; i < campaign->engines->len; i++) {
        const EngineSetup *setup = campaign->engines->pdata[i];
        if (setup->url && !engine_check_address(setup, error))
            return fail_at(error, "%s: ", setup->place);
    }
    return true;
}

static bool hash_file(GChecksum *sum, const char *path, GError **error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail_errno(error, path, "read");
    guchar block[1 << 16];
    for (size_t got; clock_may_continue(NULL) && (got = fread(block, 1, sizeof block, file));)
        g_checksum_update(sum, block, (gssize)got);
    bool is_read = !ferror(file) || fail_errno(error, path, "read");
    fclose(file);
    return is_read && clock_may_continue(error);
}

bool campaign_hash_model(Campaign *campaign, ModelSetup *setup, GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (char **file = setup->model->files; *file; file++)
        if (!hash_file(sum, *file, error))
            return false;
    const char *hash = g_checksum_get_string(sum);
    if (setup->sha256 && g_ascii_strcasecmp(setup->sha256, hash))
        return fail(error, ERROR_INPUT, "%s: %s has the sha256 %s, not the one stated",
                    setup->place, setup->path, hash);
    setup->sha256 = g_string_chunk_insert(campaign->strings, hash);
    return true;
}
