/* SGLang. */
#include "harness/engine/speculation.h"
#include "harness/engine/torch_server.h"

static bool launch(Engine *engine, GError **error)
{
    if (!engine_make_scratch(engine, error))
        return false;
    g_autoptr(GPtrArray) command = engine_command(engine);
    command_add(command, "serve", "--model-path", engine->model_path,
                engine->keeps_prompts ? NULL : "--disable-radix-cache", NULL);
    command_add(command, "--enable-cache-report", "--sampling-defaults", "openai", NULL);
    char **env = environment_set(engine_environment("HOST_IP$"), "SGLANG_HOST_IP", "127.0.0.1",
                                 sglang_flags.meeting,
                                 engine_printf(engine, "file://%s/store", engine->scratch), NULL);
    return torch_server_launch(engine, command, env, "SGLANG_", error);
}

/* It calls MTP "EAGLE" once it has started, with the model as its own draft. */
static void read_speculation(Engine *engine, const cJSON *info)
{
    const char *kind = json_text(info, "speculative_algorithm");
    const char *draft = json_text(info, "speculative_draft_model_path");
    if (!g_strcmp0(draft, json_text(info, "model_path")))
        draft = NULL;
    if (text_is(kind, "EAGLE") && (!draft || text_is(engine->asked.speculation, SPECULATION_MTP)))
        kind = SPECULATION_MTP;
    speculation_set(engine, &sglang_flags, kind,
                    json_number(info, "speculative_num_draft_tokens") - 1, draft);
    engine->remembers_answers = text_is(kind, "NGRAM");
    if (!engine->child)
        return;
    /* A variable forces the acceptance, and the server does not tell of it. */
    const char *args = engine->facts.engine_args;
    speculation_set_forced(engine,
                           known_or(1 + engine->asked.acceptance * engine->facts.settings.draft_max,
                                    engine_match_number(engine, args ? args : "",
                                                        "SGLANG_SIMULATE_ACC_LEN=([\\d.]+)")));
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
    torch_server_set_cache(engine, json_is_true(info, "disable_radix_cache"));
    read_speculation(engine, info);
    return torch_server_check_context(engine, error) &&
           engine_expect("the stream interval", 1, json_number(info, "stream_interval"), error);
}

static cJSON *make_request(const Engine *engine, const Request *request)
{
    cJSON *body = torch_server_request(engine, request);
    if (settings_speculate(&engine->facts.settings))
        cJSON_AddTrueToObject(body, "return_spec_tokens_details");
    return body;
}

static void read_event(const cJSON *event, Reply *reply)
{
    const cJSON *details = json_get(json_get(event, "sglext"), "spec_tokens_details");
    reply_take_count(&reply->drafts.tokens, details, "spec_num_proposed_drafts");
    reply_take_count(&reply->drafts.accepted, details, "spec_num_correct_drafts");
    reply_take_count(&reply->drafts.steps, details, "spec_verify_ct");
    openai_read_event(event, reply);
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
    .chat_path = OPENAI_CHAT,
    .request = make_request,
    .read_event = read_event,
};
