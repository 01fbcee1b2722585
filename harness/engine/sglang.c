/* SGLang. */
#include "harness/engine/torch_server.h"

static bool launch(Engine *engine, GError **error)
{
    if (!engine_make_scratch(engine, error))
        return false;
    g_autoptr(GPtrArray) command = engine_command(engine);
    command_add(command, "serve", "--model-path", engine->model_path,
                engine->keeps_prompts ? NULL : "--disable-radix-cache", NULL);
    command_add(command, "--enable-cache-report", "--sampling-defaults", "openai", NULL);
    /* The workers meet through a file, since PyTorch's own store listens on every interface. */
    char **env = environment_set(engine_environment("HOST_IP$"), "SGLANG_HOST_IP", "127.0.0.1",
                                 "SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE",
                                 engine_printf(engine, "file://%s/store", engine->scratch), NULL);
    return torch_server_launch(engine, command, env, "SGLANG_", error);
}

static bool inspect(Engine *engine, GError **error)
{
    g_autoptr(cJSON) info = engine_call(engine, "/server_info", NULL, error);
    if (!info || !openai_choose_model(engine, error))
        return false;
    Record *facts = &engine->facts;
    facts->engine_version = engine_keep(engine, json_text(info, "version"));
    engine_adopt_model(engine, json_text(info, "model_path"));
    torch_server_set_device(engine, json_text(info, "device"),
                            json_number(info, "tp_size") * json_number(info, "pp_size"));
    if (json_number(info, "cpu_offload_gb") > 0 || json_number(info, "offload_group_size") > 0)
        facts->full_offload = FLAG_NO;
    /* It starts even if its cache is smaller than the context. */
    facts->context = fmin(facts->context, json_number(info, "max_total_num_tokens"));
    return torch_server_check_context(engine, error) &&
           engine_expect("the stream interval", 1, json_number(info, "stream_interval"), error) &&
           torch_server_set_modes(engine, json_is_true(info, "disable_radix_cache"),
                                  json_text(info, "speculative_algorithm"), error);
}

const EngineOps sglang_ops = {
    .name = "sglang",
    .program = "sglang",
    .install = "pip install sglang",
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
