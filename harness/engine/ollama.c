/* Ollama, through /api/generate: its OpenAI endpoint ignores the options, the context too. */
#include "harness/engine/llama_build.h"
#include "harness/engine/llama_cpp.h"
#include "harness/engine/llama_placement.h"
#include "harness/engine/ollama_cache.h"
#include "harness/engine/ollama_drafts.h"
#include "harness/engine/openai_api.h"
#include "harness/host/clock.h"

#include <string.h>

#define GENERATE "/api/generate"
#define DRAFTING (SETTING_BIT(speculation) | SETTING_BIT(draft_max))
#define OWN_NAME "tokcal"
/* Ollama takes a blob's name on trust, so the weights are not hashed a second time. */
#define WEIGHTS_DIGEST "0000000000000000000000000000000000000000000000000000000000000000"

enum { UNLOAD_S = 60 };
/* Even a model of 2 MB takes longer to load. */
static const double least_load_s = 0.02;

static cJSON *make_layer(Engine *engine, const char *type, const char *digest, double bytes)
{
    cJSON *layer = cJSON_CreateObject();
    cJSON_AddStringToObject(layer, "mediaType", type);
    cJSON_AddStringToObject(layer, "digest", engine_printf(engine, "sha256:%s", digest));
    json_add_number(layer, "size", bytes);
    return layer;
}

/* A store of one model that links to the weights. "ollama create" would copy them, and through
 * a link it would change the user's file's date. */
static bool write_store(Engine *engine, GError **error)
{
    g_autoptr(cJSON) config = cJSON_CreateObject();
    cJSON_AddStringToObject(config, "model_format", "gguf");
    json_add_text(config, "model_family", engine->model->shape.architecture);
    g_autofree char *config_text = json_print(config, false);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, config_text, -1);

    g_autoptr(cJSON) manifest = cJSON_CreateObject();
    json_add_number(manifest, "schemaVersion", 2);
    cJSON_AddItemToObject(manifest, "config",
                          make_layer(engine, "application/vnd.docker.container.image.v1+json",
                                     digest, (double)strlen(config_text)));
    cJSON_AddItemToArray(cJSON_AddArrayToObject(manifest, "layers"),
                         make_layer(engine, "application/vnd.ollama.image.model", WEIGHTS_DIGEST,
                                    engine->model->file_bytes));
    g_autofree char *manifest_text = json_print(manifest, false);
    return engine_make_scratch(engine, error) &&
           engine_put_link(engine, "blobs/sha256-" WEIGHTS_DIGEST, engine->model_path, error) &&
           engine_put_text(engine, engine_printf(engine, "blobs/sha256-%s", digest), config_text,
                           error) &&
           engine_put_text(engine, "manifests/registry.ollama.ai/library/" OWN_NAME "/latest",
                           manifest_text, error);
}

static SettingSet list_settings(void)
{
    return SETTING_BIT(n_threads) | SETTING_BIT(n_batch) | SETTING_BIT(flash_attn) |
           SETTING_BIT(type_k) | SETTING_BIT(type_v) | SETTING_BIT(n_gpu_layers) |
           SETTING_BIT(n_gpus) | DRAFTING;
}

static Scenario to_tell(const Engine *engine)
{
    Scenario told = engine_told(engine);
    told.settings.n_parallel = engine_setup_requests(engine->setup);
    if (scenario_is_on_cpu(&told) || told.settings.n_gpu_layers == 0) {
        told.backend = "cpu";
        told.settings.n_gpu_layers = 0;
    }
    return told;
}

static bool launch(Engine *engine, GError **error)
{
    if (engine->model->files[1])
        return fault(error, FAULT_LOAD,
                     "Ollama loads no split GGUF; join it with llama-gguf-split --merge");
    if (!write_store(engine, error))
        return false;
    engine->served_name = OWN_NAME;
    /* HOME too: it would write a key there, and read the user's settings. */
    g_auto(GStrv) env = environment_set(
        llama_build_environment("O?LLAMA_"), "OLLAMA_HOST", engine->url, "OLLAMA_MODELS",
        engine->scratch, "HOME", engine->scratch, "OLLAMA_NO_CLOUD", "1", "OLLAMA_NOPRUNE", "1",
        "OLLAMA_KEEP_ALIVE", "-1", "OLLAMA_LOAD_TIMEOUT", "-1", "OLLAMA_MAX_QUEUE", "4096", NULL);
    /* From 0.30 on it runs a llama-server, which inherits these. Else the last prompt's cache is
     * copied inside the next TTFT, and the last batch is split. */
    env = environment_set(env, "LLAMA_ARG_CACHE_RAM", "0", "LLAMA_ARG_CTX_CHECKPOINTS", "0", NULL);
    if (engine->keeps_prompts) /* for ollama_count_cached */
        env = environment_set(env, "OLLAMA_DEBUG", "1", NULL);
    if (engine->setup->backend) /* unless it is the one that the settings name */
        env = environment_set(env, "OLLAMA_VULKAN", "0", NULL);
    engine_limit_threads(engine);
    g_autoptr(GPtrArray) command = engine_command(engine);
    command_add(command, "serve", NULL);
    Scenario told = to_tell(engine);
    env = command_add_settings(engine, &told, command, env);
    command_add_arguments(engine, command);
    return engine_spawn(engine, command, env, error) && engine_await(engine, "/api/version", error);
}

static cJSON *name_model(const Engine *engine)
{
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "model", engine->served_name);
    return body;
}

static void add_option(cJSON *options, const char *key, double value)
{
    if (known(value))
        json_add_number(options, key, value);
}

/* The same in every request, since Ollama reloads the model when one of them changes. */
static cJSON *add_load_options(const Engine *engine, cJSON *body)
{
    cJSON_AddFalseToObject(body, "truncate"); /* else a long prompt is cut without a word */
    cJSON_AddFalseToObject(body, "shift");
    cJSON *options = cJSON_AddObjectToObject(body, "options");
    Scenario told = to_tell(engine);
    for (const EngineFlag *flag = ollama_flags.rows; flag->name; flag++) {
        char buffer[FLAG_VALUE_SIZE];
        const char *value = engine_flag_value(flag, &told, buffer);
        if (value && flag->channel == AS_OPTION)
            cJSON_AddRawToObject(options, flag->name, value);
    }
    return options;
}

/* Our model's entry in a reply of /api/ps, or NULL. */
static const cJSON *find_loaded(Engine *engine, const cJSON *list)
{
    const char *tagged = engine_printf(engine, "%s:latest", engine->served_name);
    const cJSON *entry = NULL;
    cJSON_ArrayForEach (entry, json_get(list, "models")) {
        const char *name = json_text(entry, "name");
        if (name &&
            (!g_ascii_strcasecmp(name, engine->served_name) || !g_ascii_strcasecmp(name, tagged)))
            return entry;
    }
    return NULL;
}

static bool describe_attached(Engine *engine, GError **error)
{
    if (!engine->served_name && !openai_choose_model(engine, error))
        return false;
    g_autoptr(cJSON) body = name_model(engine);
    g_autoptr(cJSON) shown = engine_call(engine, "/api/show", body, error);
    if (!shown)
        return false;
    if (json_text(shown, "remote_host"))
        return fault(error, FAULT_LOAD, "%s runs in Ollama's cloud", engine->served_name);
    const cJSON *info = json_get(shown, "model_info");
    const char *family = json_text(info, "general.architecture");
    const char *modelfile = json_text(shown, "modelfile");
    if (family)
        engine->context = fmin(
            engine->context, json_number(info, engine_printf(engine, "%s.context_length", family)));
    engine->facts.quant =
        engine_keep(engine, json_text(json_get(shown, "details"), "quantization_level"));
    if (modelfile)
        engine_adopt_model(engine, engine_match(engine, modelfile, "(?s)\\A.*?^FROM (\\N+)"));
    if (engine->found_model) /* whose file is named by its hash */
        engine->found_model->name = engine->served_name;
    ollama_drafts_read(engine, shown);
    return true;
}

/* Ends the model's process, which is as cold as a restart. The reply comes before it is gone. */
static bool unload(Engine *engine, GError **error)
{
    g_autoptr(cJSON) body = name_model(engine);
    json_add_number(body, "keep_alive", 0);
    g_autoptr(cJSON) reply = engine_call(engine, GENERATE, body, error);
    for (double start = clock_now(); reply && clock_now() - start < UNLOAD_S;) {
        g_autoptr(cJSON) list = engine_call(engine, "/api/ps", NULL, error);
        if (!list || !find_loaded(engine, list))
            return list;
        if (!clock_sleep(0.05, error))
            return false;
    }
    return reply && fault(error, FAULT_LOAD, "the model did not unload; is someone else using it?");
}

/* A request with no prompt only loads. The quickest of those that follow times what every request
 * waits anyway: a slow one would hide a reload. */
static bool load(Engine *engine, GError **error)
{
    g_autoptr(cJSON) body = name_model(engine);
    add_load_options(engine, body);
    engine->idle_load_s = INFINITY;
    if (!engine->child)
        engine->started_s = clock_now();
    for (int i = 0; i < 4; i++) {
        double start = clock_now();
        g_autoptr(GError) cause = NULL;
        g_autoptr(cJSON) reply = engine_call(engine, GENERATE, body, &cause);
        if (!reply)
            return clock_may_continue(error) && fault(error, FAULT_LOAD, "%s", cause->message);
        if (!i)
            engine_note_ready(engine);
        engine->idle_load_s = fmin(engine->idle_load_s, clock_now() - start);
    }
    return true;
}

static double read_size(const char *number, const char *unit)
{
    const char *units = "BKMGT";
    return round(g_ascii_strtod(number, NULL) * pow(1024, (double)(strchr(units, *unit) - units)));
}

/* From the line `msg="inference compute" library=CUDA name=CUDA0 description="..." pci_id=...`. */
static EngineGpu describe_gpu(Engine *engine, const char *log, const char *id)
{
    const char *line = engine_match(
        engine, log, engine_printf(engine, "msg=\"inference compute\"(.* name=%s .*)", id));
    line = line ? line : "";
    const char *library = engine_match(engine, line, " library=(\\w+)");
    g_autofree char *backend = g_ascii_strdown(library ? library : id, -1);
    return (EngineGpu){
        .id = engine_keep(engine, id),
        .free_bytes = NAN,
        .report = {.backend = engine_keep(engine, backend),
                   .name = engine_match(engine, line, " description=(?|\"(.*?)\"|(\\S+))"),
                   .pci = engine_match(engine, line, " pci_id=([\\w:.]+)"),
                   .architecture = engine_match(engine, line, " compute=(gfx\\w+)"),
                   .memory_bytes = NAN}};
}

/* Its own runner logs lines such as `msg="model weights" device=CUDA0 size="4.3 GiB"`. */
static void read_own_buffers(Engine *engine, const char *log)
{
    g_autoptr(GRegex) regex = g_regex_new("^(?!.* level=DEBUG ).*msg=\"(model weights|kv cache)\" "
                                          "device=(\\w+) size=\"([\\d.]+) ([BKMGT])",
                                          G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    EngineGpu host = {.id = "host"};
    g_array_set_size(engine->gpus, 0);
    if (!g_regex_match(regex, log, 0, &match))
        return;
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_auto(GStrv) groups = g_match_info_fetch_all(match);
        EngineGpu *place = g_str_equal(groups[2], "CPU") ? &host : NULL;
        for (guint i = 0; !place; i++) {
            if (i == engine->gpus->len)
                g_array_append_vals(engine->gpus,
                                    (EngineGpu[]){describe_gpu(engine, log, groups[2])}, 1);
            if (g_str_equal(g_array_index(engine->gpus, EngineGpu, i).id, groups[2]))
                place = &g_array_index(engine->gpus, EngineGpu, i);
        }
        *(*groups[1] == 'm' ? &place->weights_bytes : &place->cache_bytes) =
            read_size(groups[3], groups[4]);
    }
    llama_placement_record(engine, &host);
    double offloaded = engine_match_number(engine, log, "offloaded (\\d+)/\\d+ layers");
    if (engine->gpus->len && known(offloaded))
        engine->facts.settings.n_gpu_layers =
            offloaded < engine_match_number(engine, log, "offloaded \\d+/(\\d+) layers") ? offloaded
                                                                                         : -1;
}

/* Up to 0.24 it logs what it asks of its runner. Where llama.cpp runs the model, its lines follow.
 */
static bool read_log(Engine *engine, GError **error)
{
    const char *log = child_output(engine->child);
    Record *facts = &engine->facts;
    Settings *settings = &facts->settings;
    /* It serves some architectures one request at a time, whatever it is told. */
    settings->n_parallel =
        known_or(engine_match_number(engine, log, " Parallel:(\\d+)"), settings->n_parallel);
    settings->n_threads = engine_match_number(engine, log, " NumThreads:([1-9]\\d*)");
    const char *type = engine_match(engine, log, " KvCacheType:(\\w*)");
    settings->type_k = settings->type_v = type && !*type ? "f16" : type;
    const char *attention = engine_match(engine, log, " FlashAttention:(Enabled|Disabled)");
    if (attention)
        settings->flash_attn = flag_of(*attention == 'E');
    const char *system = engine_match(engine, log, "msg=system.*?((?: CPU\\.0\\.\\w+=1)+)");
    g_autoptr(GRegex) wrapping = g_regex_new("^ |CPU\\.0\\.|=1", 0, 0, NULL);
    g_autofree char *features =
        system ? g_regex_replace_literal(wrapping, system, -1, 0, "", 0, NULL) : NULL;
    facts->cpu_features = engine_keep(engine, features);
    llama_cpp_read_system(engine, log);
    llama_cpp_read_load(engine, log);
    /* Each request's: the llama.cpp in its runner logs that of all slots. */
    settings->n_batch =
        known_or(engine_match_number(engine, log, " BatchSize:(\\d+)"), settings->n_batch);
    if (!facts->backend)
        read_own_buffers(engine, log);
    return llama_cpp_check(engine, error);
}

/* Ollama cuts the context, and moves layers to the processor, without an error. */
static bool read_placement(Engine *engine, GError **error)
{
    g_autoptr(cJSON) list = engine_call(engine, "/api/ps", NULL, error);
    const cJSON *entry = find_loaded(engine, list);
    if (!entry)
        return list && fault(error, FAULT_RELOADED, "Ollama does not keep the model loaded");
    Record *facts = &engine->facts;
    double on_gpu = json_number(entry, "size_vram");
    facts->context = json_number(entry, "context_length");
    bool is_whole = on_gpu == 0 || on_gpu >= json_number(entry, "size");
    facts->full_offload =
        flag_of(is_whole && !engine->misplaced && !(facts->settings.n_gpu_layers > 0));
    if (on_gpu == 0) {
        facts->backend = "cpu";
        facts->settings.n_gpus = 0;
        g_array_set_size(engine->gpus, 0);
    }
    return engine_expect("the context", engine->context, fmin(facts->context, engine->context),
                         error);
}

static bool inspect(Engine *engine, GError **error)
{
    g_autoptr(cJSON) version = engine_call(engine, "/api/version", NULL, error);
    if (!version)
        return false;
    engine->facts.engine_version = engine_keep(engine, json_text(version, "version"));
    engine->can |= CAN_RESTART;
    bool is_ready = engine->child ? load(engine, error) && read_log(engine, error)
                                  : describe_attached(engine, error) && unload(engine, error) &&
                                        load(engine, error);
    return is_ready && read_placement(engine, error);
}

static bool recheck(Engine *engine, const Reply *reply, GError **error)
{
    Flag was_whole = engine->facts.full_offload;
    const char *backend = engine->facts.backend;
    if (!read_placement(engine, error))
        return false;
    if (reply->load_s >
        2 * engine->idle_load_s * engine_setup_requests(engine->setup) + least_load_s)
        return fault(error, FAULT_RELOADED, "%.0f ms of the TTFT went into waiting for the model",
                     1000 * reply->load_s);
    if (engine->facts.full_offload != was_whole || g_strcmp0(engine->facts.backend, backend))
        return fault(error, FAULT_RELOADED, "the model has moved since it was loaded");
    return true;
}

static cJSON *make_request(const Engine *engine, const Request *request)
{
    cJSON *body = name_model(engine);
    cJSON *options = add_load_options(engine, body);
    add_option(options, "num_predict", request->max_tokens);
    add_option(options, "temperature", request->temperature);
    if (request->messages) {
        cJSON_AddItemToObject(body, "messages", cJSON_Duplicate(request->messages, true));
        return body;
    }
    engine_add_prompt(engine, request, body, "prompt");
    cJSON_AddTrueToObject(body, "raw"); /* a template would come before the nonce, and be cached */
    cJSON_AddArrayToObject(options, "stop"); /* instead of the model's own stop strings */
    return body;
}

static void read_event(const cJSON *event, Reply *reply)
{
    const cJSON *message = json_get(event, "message");
    const char *text = message ? json_text(message, "content") : json_text(event, "response");
    const char *ending = json_text(event, "done_reason");
    if (!text || !*text)
        text = json_text(message ? message : event, "thinking");
    /* The end-of-text token is counted, so its time must be too. */
    if ((text && *text) || !g_strcmp0(ending, "stop"))
        reply_add_piece(reply, text ? text : "");
    if (!json_is_true(event, "done"))
        return;
    reply->finished = reply->closed = true;
    reply->hit_limit = text_is(ending, "length");
    reply_take_count(&reply->input_tokens, event, "prompt_eval_count");
    reply_take_count(&reply->cached_tokens, event, "prompt_eval_cached_count");
    reply_take_count(&reply->output_tokens, event, "eval_count");
    reply->load_s = json_number(event, "load_duration") / 1e9;
    reply->prompt_s = json_number(event, "prompt_eval_duration") / 1e9;
    if (g_strcmp0(ending, "stop") && g_strcmp0(ending, "length"))
        reply_fault(reply, FAULT_FAILED, "the server ended the answer with \"%.80s\"",
                    ending ? ending : "");
}

const EngineOps ollama_ops = {
    .name = "ollama",
    .program = "ollama",
    .install = "install it from ollama.com or conda-forge",
    .formats = llama_cpp_formats,
    .can = CAN_RESTART,
    .batches_each_request = true,
    .settings = list_settings,
    .by_request = DRAFTING,
    .launch = launch,
    .inspect = inspect,
    .generate_path = GENERATE,
    .chat_path = "/api/chat",
    .request = make_request,
    .read_event = read_event,
    .count_cached = ollama_count_cached,
    .recheck = recheck,
};
