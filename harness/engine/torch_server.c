#include "harness/engine/torch_server.h"

#include "harness/engine/http.h"

#include <net/if.h>
#include <stdlib.h>

const char *const torch_server_formats[] = {"safetensors", NULL};

SettingSet torch_server_settings(void)
{
    return SETTING_BIT(n_threads) | (SETTINGS_OF_SPECULATION & ~SETTING_BIT(draft_p_min));
}

static int compare_texts(const void *a, const void *b)
{
    return g_strcmp0(*(char *const *)a, *(char *const *)b);
}

/* Only short, plain values are published: keys, URLs and paths are not. */
static void note_variables(Engine *engine, const char *prefix)
{
    static const char plain[] = "^(?!\\w*(KEY|TOKEN|SECRET|PASS|_IP|HOST))\\w+=[\\w.,|-]{1,24}$";
    g_auto(GStrv) env = g_get_environ();
    qsort(env, g_strv_length(env), sizeof *env, compare_texts);
    for (char **entry = env; *entry; entry++) {
        const char *args = engine->facts.engine_args;
        if (g_str_has_prefix(*entry, prefix) && g_regex_match_simple(plain, *entry, G_REGEX_RAW, 0))
            engine->facts.engine_args =
                engine_printf(engine, "%s%s%s", args ? args : "", args ? " " : "", *entry);
    }
}

bool torch_server_launch(Engine *engine, GPtrArray *command, char **env, const char *prefix,
                         GError **error)
{
    note_variables(engine, prefix);
    engine->served_name = "tokcal";
    command_add(command, "--host", "127.0.0.1", "--port", engine->port, "--served-model-name",
                engine->served_name, NULL);
    /* They compile kernels with tools from their own virtual environment. */
    g_autofree char *folder = g_path_get_dirname(engine->setup->program_path);
    const char *path = g_getenv("PATH");
    g_auto(GStrv) whole = environment_set(
        env, "PATH", engine_printf(engine, "%s:%s", folder, path ? path : "/usr/bin:/bin"),
        "PYTHONUNBUFFERED", "1", NULL);
    /* The workers would listen for each other on the network. Loopback is the first interface. */
    char loopback[IF_NAMESIZE];
    if (if_indextoname(1, loopback))
        whole = environment_set(whole, "GLOO_SOCKET_IFNAME", loopback, "NCCL_SOCKET_IFNAME",
                                loopback, NULL);
    if (engine->equal_threads && engine_is_on_processor(engine))
        engine_limit_threads(engine);
    Scenario told = engine_told(engine);
    whole = command_add_settings(engine, &told, command, whole);
    engine->facts.settings.n_threads = engine->asked.n_threads;
    command_add_arguments(engine, command);
    return engine_spawn(engine, command, whole, error) && engine_await(engine, "/health", error);
}

/* PyTorch calls AMD's GPUs "cuda" too, so only the machine can tell. */
static const char *gpu_backend(const Engine *engine)
{
    if (!http_is_loopback(engine->url))
        return NULL;
    g_autoptr(GPtrArray) nvidia = gpus_usable(engine->machine, engine->catalogue, "cuda");
    g_autoptr(GPtrArray) amd = gpus_usable(engine->machine, engine->catalogue, "rocm");
    bool is_nvidia = nvidia->len, is_amd = amd->len;
    if (is_nvidia && is_amd && !g_strcmp0(engine->setup->backend, "rocm"))
        return "rocm";
    return is_nvidia ? "cuda" : is_amd ? "rocm" : NULL;
}

void torch_server_set_device(Engine *engine, const char *type, double gpus)
{
    if (!type)
        return;
    engine->facts.backend =
        g_str_equal(type, "cuda") ? gpu_backend(engine) : engine_keep(engine, type);
    engine->facts.settings.n_gpus = g_str_equal(type, "cpu") ? 0 : gpus;
    engine->facts.full_offload = FLAG_YES;
}

bool torch_server_check_context(const Engine *engine, GError **error)
{
    if (engine->child && engine->facts.context < engine->context)
        return fault(error, FAULT_LOAD,
                     "the server has room for a context of %.0f tokens, not %.0f",
                     engine->facts.context, engine->context);
    return true;
}

void torch_server_set_cache(Engine *engine, bool cache_is_off)
{
    engine->can =
        (engine->can & ~(unsigned)CAN_DISABLE_CACHE) | (cache_is_off ? CAN_DISABLE_CACHE : 0);
}

bool torch_server_tokenize(Engine *engine, const char *text, GArray *ids, GError **error)
{
    g_autoptr(cJSON) body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "model", engine->served_name);
    cJSON_AddStringToObject(body, "prompt", text);
    return engine_call_tokenizer(engine, "/tokenize", body, ids, error);
}

cJSON *torch_server_request(const Engine *engine, const Request *request)
{
    cJSON *body = openai_request(engine, request);
    /* Else a first token that is special comes as empty text, and the TTFT is a step late. */
    cJSON_AddFalseToObject(body, "skip_special_tokens");
    return body;
}
