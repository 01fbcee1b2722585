/* llama.cpp's server, through its own /completion endpoint, which takes token ids in every build.
 */
#include "harness/engine/llama_build.h"
#include "harness/engine/llama_cpp.h"
#include "harness/engine/llama_drafts.h"

#include <string.h>

static SettingSet list_settings(void)
{
    return llama_cpp_settings() | SETTINGS_OF_SPECULATION;
}

static bool launch(Engine *engine, GError **error)
{
    /* An unknown flag ends the server, so each is given only to a build that lists it. */
    static const char *const optional[][2] = {
        {"--no-context-shift", NULL},
        {"--no-cache-prompt", NULL},
        {"--cache-ram", "0"},       /* else the last prompt is copied inside the next TTFT */
        {"--ctx-checkpoints", "0"}, /* else the last batch is split */
        {"--fit", "off"},           /* else the context shrinks or layers move to the CPU */
    };
    const char *help = llama_build_help(engine->setup, error);
    const char *banner = help ? llama_build_banner(engine->setup, error) : NULL;
    if (!banner || !llama_build_choose_gpus(engine, error))
        return false;

    g_autoptr(GPtrArray) command = llama_cpp_command(engine, help);
    command_add(command, "--host", "127.0.0.1", "--port", engine->port, "--slot-prompt-similarity",
                "0", NULL);
    double slots = engine_setup_requests(engine->setup);
    llama_cpp_add_slots(engine, command, known_or(engine->context, 0));
    for (size_t i = 0; i < G_N_ELEMENTS(optional); i++)
        if (llama_build_has_flag(help, optional[i][0]))
            command_add(command, optional[i][0], optional[i][1], NULL);
    /* Builds with no "auto" for -np may turn 1 into four slots without this flag. In the others it
     * slows generation at depth. */
    if (slots == 1 && llama_build_has_flag(help, "--kv-unified") &&
        !strstr(help, "number of server slots"))
        command_add(command, "--kv-unified", NULL);
    /* Builds that print this hint log the load only at level 4. In the others, with the same
     * --help, level 4 logs every token and slows the server. */
    if (strstr(banner, "adjust with the `-lv N`"))
        command_add(command, "-lv", "4", NULL);
    return llama_drafts_add_flags(engine, command, help, error) &&
           llama_cpp_spawn(engine, command, help, ",", error) &&
           engine_await(engine, "/health", error);
}

static bool check_launched(Engine *engine, const cJSON *props, GError **error)
{
    /* Older builds share a port that another llama-server holds. */
    if (g_strcmp0(json_text(props, "model_path"), engine->model_path))
        return fault(error, FAULT_SETTINGS, "the server on our port has another model");
    const char *log = llama_cpp_await_log(engine);
    llama_cpp_read_system(engine, log);
    llama_cpp_read_load(engine, log);
    /* Other builds word their logs differently. */
    if (!settings_speculate(&engine->facts.settings) &&
        (engine->facts.engine_args || settings_speculate(&engine->asked)))
        llama_drafts_ask(engine);
    /* llama.cpp rounds the context up, and may cap it at the model's. */
    double least = fmin(engine->context, engine->model->shape.native_ctx);
    return engine_expect("the context", least, fmin(engine->facts.context, least), error) &&
           engine_expect("the number of slots", engine_setup_requests(engine->setup),
                         json_number(props, "total_slots"), error) &&
           llama_cpp_check(engine, error);
}

static bool inspect(Engine *engine, GError **error)
{
    g_autoptr(cJSON) props = engine_call(engine, "/props", NULL, error);
    if (!props)
        return false;
    const char *build = json_text(props, "build_info");
    if (build)
        llama_cpp_set_build(engine, engine_match_number(engine, build, "^b(\\d+)-"),
                            engine_match(engine, build, "^b\\d+-(\\w+)"));
    engine->facts.context = json_number(json_get(props, "default_generation_settings"), "n_ctx");
    if (engine->child)
        return check_launched(engine, props, error);

    const char *path = json_text(props, "model_path");
    if (!(engine->facts.context > 0) || !path)
        return fault(error, FAULT_LOAD,
                     "the server has no model of its own; for a router, use "
                     "the engine openai");
    engine_adopt_model(engine, path);
    llama_drafts_ask(engine);
    g_autofree char *file = g_path_get_basename(path);
    engine->facts.model_file = engine_keep(engine, file);
    engine->can |= CAN_DISABLE_CACHE; /* each request turns it off */
    return true;
}

static bool tokenize(Engine *engine, const char *text, GArray *ids, GError **error)
{
    g_autoptr(cJSON) body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "content", text);
    cJSON_AddTrueToObject(body, "add_special");
    return engine_call_tokenizer(engine, "/tokenize", body, ids, error);
}

static char *render(Engine *engine, const cJSON *messages, GError **error)
{
    g_autoptr(cJSON) body = cJSON_CreateObject();
    cJSON_AddItemToObject(body, "messages", cJSON_Duplicate(messages, true));
    g_autoptr(cJSON) reply = engine_call(engine, "/apply-template", body, error);
    if (reply && !json_text(reply, "prompt"))
        g_set_error(error, FAULT, FAULT_FAILED, "the server's chat template gave no prompt");
    return g_strdup(json_text(reply, "prompt"));
}

static cJSON *make_request(const Engine *engine, const Request *request)
{
    /* Without this list the final event echoes the whole prompt. */
    static const char *const wanted[] = {"stop", "timings", "truncated", "stop_type"};
    cJSON *body = cJSON_CreateObject();
    engine_add_prompt(engine, request, body, "prompt");
    json_add_number(body, "n_predict", request->max_tokens);
    json_add_number(body, "temperature", request->temperature);
    cJSON_AddTrueToObject(body, "stream");
    cJSON_AddBoolToObject(body, "ignore_eos", !request->may_end);
    llama_cpp_add_cache(engine, request, body);
    cJSON_AddItemToObject(body, "response_fields",
                          cJSON_CreateStringArray(wanted, G_N_ELEMENTS(wanted)));
    return body;
}

static void read_event(const cJSON *event, Reply *reply)
{
    const char *text = json_text(event, "content");
    if (text && (*text || cJSON_GetArraySize(json_get(event, "tokens"))))
        reply_add_piece(reply, text);
    if (!json_is_true(event, "stop"))
        return;
    reply->finished = reply->closed = true;
    llama_cpp_read_timings(json_get(event, "timings"), reply);
}

const EngineOps llama_server_ops = {
    .name = "llama-server",
    .program = "llama-server",
    .install = LLAMA_CPP_INSTALL,
    .formats = llama_cpp_formats,
    .can = CAN_DO_ALL,
    .settings = list_settings,
    .find = llama_build_find,
    .launch = launch,
    .inspect = inspect,
    .tokenize = tokenize,
    .render = render,
    .generate_path = "/completion",
    .request = make_request,
    .read_event = read_event,
};
