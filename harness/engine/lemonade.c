/* AMD's Lemonade, which starts a llama-server or another backend and passes requests on. */
#include "harness/base/file.h"
#include "harness/engine/llama_build.h"
#include "harness/engine/llama_cpp.h"
#include "harness/engine/openai_api.h"

#include <string.h>

enum { WEEK_S = 7 * 24 * 3600 };

/* Lemonade takes each folder in its extra_models_dir for a model, and names it after the folder. */
static bool link_model(Engine *engine, GError **error)
{
    if (!engine_make_scratch(engine, error))
        return false;
    g_autofree char *name = g_path_get_basename(engine->scratch);
    engine->served_name = engine_printf(engine, "extra.%s", name);
    for (char **file = engine->model->files; *file; file++) {
        g_autofree char *base = g_path_get_basename(*file);
        const char *suffix = g_str_has_suffix(base, ".gguf") ? "" : ".gguf";
        if (!engine_put_link(engine, engine_printf(engine, "%s/%s%s", name, base, suffix), *file,
                             error))
            return false;
    }
    return true;
}

static bool write_config(Engine *engine, const char *folder, GError **error)
{
    g_autoptr(cJSON) config = cJSON_CreateObject();
    cJSON_AddStringToObject(config, "extra_models_dir", engine->scratch);
    json_add_number(config, "global_timeout", WEEK_S); /* else a prefill is cut at 600 s */
    cJSON_AddFalseToObject(config, "broadcast");
    cJSON_AddFalseToObject(config, "auto_check_model_updates");
    g_autofree char *text = json_print(config, true);
    return file_make_folder(folder, error) &&
           file_replace(engine_printf(engine, "%s/config.json", folder), text, strlen(text), error);
}

/* It keeps the choice of devices to itself. */
static SettingSet list_settings(void)
{
    return llama_cpp_settings() & ~SETTING_BIT(n_gpus);
}

static bool load(Engine *engine, GError **error)
{
    const EngineSetup *setup = engine->setup;
    g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(32, NULL, TRUE);
    command_add(words, "--slot-prompt-similarity 0 --no-context-shift --cache-ram 0",
                "--ctx-checkpoints 0 --fit off --spec-type none -lv 4", NULL);
    llama_cpp_add_slots(engine, words, NAN);
    llama_cpp_add_settings(engine, words, engine->asked, NULL);
    g_autofree char *arguments = g_strjoinv(" ", (char **)words->pdata);

    g_autoptr(cJSON) body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "model_name", engine->served_name);
    cJSON_AddStringToObject(body, "llamacpp_args", arguments);
    if (known(engine->context))
        json_add_number(body, "ctx_size", engine->context * engine_setup_requests(setup));
    if (setup->backend)
        cJSON_AddStringToObject(body, "llamacpp_backend", setup->backend);
    g_autoptr(cJSON) reply = engine_call(engine, "/v1/load", body, error);
    engine_note_ready(engine);
    return reply;
}

static bool launch(Engine *engine, GError **error)
{
    /* Not the user's own Lemonade folder, whose settings would apply; and not the scratch folder,
     * since Lemonade downloads llama.cpp into it. */
    const char *folder = engine_printf(engine, "%s/tokcal/lemonade", g_get_user_cache_dir());
    g_autoptr(GPtrArray) command = engine_command(engine);
    command_add(command, folder, "--host", "127.0.0.1", "--port", engine->port, NULL);
    g_auto(GStrv) env = llama_build_environment("LEMONADE_|LLAMA_");
    command_add_arguments(engine, command);
    return link_model(engine, error) && write_config(engine, folder, error) &&
           engine_spawn(engine, command, env, error) && engine_await(engine, "/live", error) &&
           load(engine, error);
}

/* Our model's entry in a reply of /v1/health, where a name may lack its "extra." or "user.". */
static const cJSON *find_loaded(Engine *engine, const cJSON *health)
{
    const char *bare = engine_match(engine, engine->served_name, "^(?:extra|user)\\.(.*)");
    const cJSON *entry = NULL;
    cJSON_ArrayForEach (entry, json_get(health, "all_models_loaded")) {
        const char *name = json_text(entry, "model_name");
        if (name && (g_str_equal(name, engine->served_name) || !g_strcmp0(name, bare)))
            return entry;
    }
    return NULL;
}

static void read_entry(Engine *engine, const cJSON *entry)
{
    const cJSON *options = json_get(entry, "recipe_options");
    const char *device = json_text(entry, "device");
    const char *backend = json_text(options, "llamacpp_backend");
    if (json_number(options, "ctx_size") > 0)
        engine->facts.context = json_number(options, "ctx_size") /
                                (engine->child ? engine_setup_requests(engine->setup) : 1);
    if (!g_strcmp0(device, "gpu"))
        engine->facts.backend =
            backend ? engine_match(engine, backend, "^(vulkan|rocm|cuda|metal)") : NULL;
    else
        engine->facts.backend = engine_keep(engine, device);
    engine_adopt_model(engine, json_text(entry, "checkpoint"));
    if (g_strcmp0(json_text(entry, "recipe"), "llamacpp"))
        engine->can &= CAN_RESTART;
    else
        engine->can |= CAN_DISABLE_CACHE; /* each request turns it off */
}

/* llama-server's log is part of Lemonade's. */
static bool check_launched(Engine *engine, GError **error)
{
    const char *log = llama_cpp_await_log(engine);
    llama_cpp_read_system(engine, log);
    llama_cpp_read_load(engine, log);
    return engine_expect("the context", engine->context, engine->facts.context, error) &&
           llama_cpp_check(engine, error);
}

/* /v1/tokenize goes to the model that was used last, and the request makes that ours. */
static bool wake_attached(Engine *engine, GError **error)
{
    g_autoptr(cJSON) reply =
        openai_choose_model(engine, error) ? openai_wake_model(engine, error) : NULL;
    return reply;
}

static bool inspect(Engine *engine, GError **error)
{
    if (!engine->child && !wake_attached(engine, error))
        return false;
    g_autoptr(cJSON) health = engine_call(engine, "/v1/health", NULL, error);
    const cJSON *entry = find_loaded(engine, health);
    if (!entry)
        return health && fault(error, FAULT_LOAD, "Lemonade has not loaded the model");
    engine->facts.engine_version = engine_keep(engine, json_text(health, "version"));
    read_entry(engine, entry);
    return !engine->child || check_launched(engine, error);
}

static bool tokenize(Engine *engine, const char *text, GArray *ids, GError **error)
{
    g_autoptr(cJSON) body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "content", text);
    cJSON_AddTrueToObject(body, "add_special");
    return engine_call_tokenizer(engine, "/v1/tokenize", body, ids, error);
}

static cJSON *make_request(const Engine *engine, const Request *request)
{
    cJSON *body = openai_request(engine, request);
    if (engine->can & CAN_DISABLE_CACHE)
        llama_cpp_add_cache(engine, request, body);
    return body;
}

const EngineOps lemonade_ops = {
    .name = "lemonade",
    .program = "lemond",
    .install = "install Lemonade Server from lemonade-server.ai",
    .formats = llama_cpp_formats,
    .can = CAN_DO_ALL & ~CAN_TAKE_IDS,
    .settings = list_settings,
    .launch = launch,
    .inspect = inspect,
    .tokenize = tokenize,
    .generate_path = OPENAI_COMPLETIONS,
    .chat_path = OPENAI_CHAT,
    .request = make_request,
    .read_event = openai_read_event,
};
