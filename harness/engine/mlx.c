/* mlx-lm's server. It takes text only, stops at end-of-text, and never checks the context. */
#include "harness/engine/openai_api.h"
#include "harness/engine/speculation.h"
#include "harness/host/clock.h"

static SettingSet list_settings(void)
{
    return SETTING_BIT(speculation) | SETTING_BIT(draft_max) | SETTING_BIT(draft_model);
}

static bool launch(Engine *engine, GError **error)
{
    g_autoptr(GPtrArray) command = engine_command(engine);
    /* A prefix and its turn, for each request. */
    double kept = engine->keeps_prompts ? 2 * engine_setup_requests(engine->setup) : 0;
    /* By default any web page may call it, and have it download a model. */
    command_add(command, "--model", engine->model_path, "--host", "127.0.0.1", "--port",
                engine->port, "--prompt-cache-size", engine_printf(engine, "%.0f", kept),
                "--allowed-origins", engine->url, NULL);
    engine->served_name = "default_model";
    g_auto(GStrv) env = environment_set(engine_environment("MLX_"), "HF_HUB_OFFLINE", "1", NULL);
    Scenario told = engine_told(engine);
    env = command_add_settings(engine, &told, command, env);
    command_add_arguments(engine, command);
    /* After a failed load it stays up, and /health answers 503 for ever. */
    return engine_spawn(engine, command, env, error) && engine_await(engine, "/v1/models", error);
}

/* "<mlx-lm's version>-<MLX's version>-<platform>-<the device's architecture>" */
static void read_fingerprint(Engine *engine, const char *fingerprint)
{
    static const char *const backends[][2] = {
        {"-applegpu_\\w+$", "metal"}, {"-sm_\\w+$", "cuda"}, {"-(x86_64|aarch64|arm64)$", "cpu"}};
    Record *facts = &engine->facts;
    const char *server = engine_match(engine, fingerprint, "^(\\d[^-]*)-");
    const char *library = engine_match(engine, fingerprint, "^\\d[^-]*-([^-]+)-");
    if (library)
        facts->engine_version = engine_printf(engine, "%s (MLX %s)", server, library);
    for (size_t i = 0; i < G_N_ELEMENTS(backends); i++) {
        if (!g_regex_match_simple(backends[i][0], fingerprint, G_REGEX_RAW, 0))
            continue;
        facts->backend = backends[i][1];
        facts->settings.n_gpus = !g_str_equal(facts->backend, "cpu");
        facts->full_offload = FLAG_YES;
    }
}

/* It tells nothing of a draft, but it fails to load if it cannot use the one that it is given. */
static void read_command(Engine *engine)
{
    const char *args = engine->facts.engine_args ? engine->facts.engine_args : "";
    const char *draft = engine_match(engine, args, "(?:^| )--dr[\\w-]*[ =](\\S+)");
    draft = draft ? draft : engine->asked.draft_model;
    double length = engine_match_number(engine, args, "(?:^| )--nu[\\w-]*[ =](\\d+)");
    speculation_set(engine, &mlx_flags, draft ? SPECULATION_DRAFT : NULL,
                    known_or(length, known_or(engine->asked.draft_max, DRAFT_USUAL)), draft);
}

static bool inspect(Engine *engine, GError **error)
{
    if (!engine->child && !openai_choose_model(engine, error))
        return false;
    g_autoptr(GError) cause = NULL;
    g_autoptr(cJSON) reply = openai_wake_model(engine, &cause);
    if (!reply) {
        const char *line = engine->child ? engine_telling_line(engine) : NULL;
        return clock_may_continue(error) && fault(error, FAULT_LOAD, "%s%s%s", cause->message,
                                                  line ? ": " : "", line ? line : "");
    }
    if (engine->child)
        engine_note_ready(engine);
    const char *fingerprint = json_text(reply, "system_fingerprint");
    read_fingerprint(engine, fingerprint ? fingerprint : "");
    engine->facts.context =
        fmin(engine->context, engine->model ? engine->model->shape.native_ctx : NAN);
    if (engine->child)
        read_command(engine);
    return true;
}

static void read_event(const cJSON *event, Reply *reply)
{
    const cJSON *choice = cJSON_GetArrayItem(json_get(event, "choices"), 0);
    /* The end-of-text token is counted, so its time must be too. */
    if (!g_strcmp0(json_text(choice, "finish_reason"), "stop"))
        reply_add_piece(reply, "");
    openai_read_event(event, reply);
}

const EngineOps mlx_ops = {
    .name = "mlx",
    .program = "mlx_lm.server",
    .install = "pip install mlx-lm",
    .formats = (const char *const[]){"mlx", "safetensors", NULL},
    .can = CAN_RESTART | CAN_DISABLE_CACHE,
    .settings = list_settings,
    .launch = launch,
    .inspect = inspect,
    .generate_path = OPENAI_COMPLETIONS,
    .chat_path = OPENAI_CHAT,
    .request = openai_request,
    .read_event = read_event,
};
