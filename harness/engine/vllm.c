/* vLLM. */
#include "harness/engine/http.h"
#include "harness/engine/torch_server.h"
#include "harness/host/clock.h"

#include <string.h>

enum { METRICS_S = 30 };

static bool launch(Engine *engine, GError **error)
{
    g_autoptr(GPtrArray) command = engine_command(engine);
    /* A model's generation_config.json could cap the output, or add samplers. */
    command_add(command, "serve", engine->model_path,
                engine->keeps_prompts ? "--enable-prefix-caching" : "--no-enable-prefix-caching",
                "--enable-prompt-tokens-details", "--generation-config", "vllm", NULL);
    char **env = environment_set(engine_environment("VLLM_API_KEY$"), "VLLM_NO_USAGE_STATS", "1",
                                 "VLLM_HOST_IP", "127.0.0.1", NULL);
    return torch_server_launch(engine, command, env, "VLLM_", error);
}

/* From the line "Initializing a V1 LLM engine (v0.32.0) with config: model=...". */
static void read_log(Engine *engine)
{
    const char *log = child_output(engine->child);
    double gpus = engine_match_number(engine, log, ", tensor_parallel_size=(\\d+)") *
                  engine_match_number(engine, log, ", pipeline_parallel_size=(\\d+)");
    torch_server_set_device(engine, engine_match(engine, log, ", device_config=(\\w+)"), gpus);
    if (engine_match(engine, log, "non-default args: .*'(cpu_offload_gb|offload_group_size)': "))
        engine->facts.full_offload = FLAG_NO;
}

/* The metrics are the only place where a running server tells its settings. */
static bool read_metrics(Engine *engine, GError **error)
{
    g_auto(HttpCall) call = {.url = engine_printf(engine, "%s/metrics", engine->url),
                             .api_key = engine->api_key,
                             .deadline_s = clock_now() + METRICS_S};
    if (!http_call(&call, error))
        return false;
    const char *caching = engine_match(engine, call.body->str, "enable_prefix_caching=\"(\\w+)\"");
    bool cache_is_off =
        caching ? g_str_equal(caching, "False") : engine->child && !engine->keeps_prompts;
    return torch_server_set_modes(engine, cache_is_off,
                                  strstr(call.body->str, "vllm:spec_decode_num_drafts"), error);
}

static bool inspect(Engine *engine, GError **error)
{
    g_autoptr(cJSON) version = engine_call(engine, "/version", NULL, error);
    if (!version || !openai_choose_model(engine, error))
        return false;
    engine->facts.engine_version = engine_keep(engine, json_text(version, "version"));
    if (engine->child)
        read_log(engine);
    return torch_server_check_context(engine, error) && read_metrics(engine, error);
}

const EngineOps vllm_ops = {
    .name = "vllm",
    .program = "vllm",
    .install = "pip install vllm; for a processor, see docs/engines.md in tokcal's manual",
    .formats = torch_server_formats,
    .can = CAN_DO_ALL,
    .settings = torch_server_settings,
    .launch = launch,
    .inspect = inspect,
    .tokenize = torch_server_tokenize,
    .generate_path = OPENAI_COMPLETIONS,
    .request = torch_server_request,
    .read_event = openai_read_event,
};
