/* vLLM. */
#include "harness/engine/http.h"
#include "harness/engine/speculation.h"
#include "harness/engine/torch_server.h"
#include "harness/engine/traffic.h"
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

static char *fetch_metrics(Engine *engine, GError **error)
{
    g_autofree char *url = g_strconcat(engine->url, "/metrics", NULL);
    g_auto(HttpCall) call = {
        .url = url, .api_key = engine->api_key, .deadline_s = clock_now() + METRICS_S};
    return http_call(&call, error) ? g_strdup(call.body->str) : NULL;
}

static Drafts count_drafts(Engine *engine)
{
    g_autofree char *metrics = fetch_metrics(engine, NULL);
    if (!metrics)
        return DRAFTS_UNKNOWN;
    return (Drafts){traffic_sum_metric(metrics, "vllm:spec_decode_num_draft_tokens_total"),
                    traffic_sum_metric(metrics, "vllm:spec_decode_num_accepted_tokens_total"),
                    traffic_sum_metric(metrics, "vllm:spec_decode_num_drafts_total")};
}

/* The metrics have a counter for each place of a draft. Only the log names the kind:
 * "speculative_config=SpeculativeConfig(method='mtp', model='...', num_spec_tokens=2)". */
static void read_speculation(Engine *engine, const char *metrics)
{
    const char *log = engine->child ? child_output(engine->child) : "";
    const char *kind = engine_match(engine, log, "SpeculativeConfig\\(method='(\\w+)'");
    const char *draft =
        engine_match(engine, log, "SpeculativeConfig\\(method='\\w+', model='(.*?)'");
    if (!kind && strstr(metrics, "vllm:spec_decode_num_drafts"))
        kind = SPECULATION_UNNAMED;
    if (!kind && !engine->child && !strstr(metrics, "vllm:"))
        return;
    double length = known_or(
        engine_match_number(engine, log, "SpeculativeConfig\\(.*?num_spec_tokens=(\\d+)"),
        1 + engine_match_number(
                engine, metrics,
                "^vllm:spec_decode_num_accepted_tokens_per_pos_total.*position=\"(\\d+)\""));
    speculation_set(engine, &vllm_flags, kind, length,
                    g_strcmp0(draft, engine->model_path) ? draft : NULL);
    engine->remembers_answers = text_is(kind, "suffix");
    if (engine->child)
        speculation_set_forced(
            engine,
            engine_match_number(engine, log,
                                "non-default args: .*'synthetic_acceptance_length': ([\\d.]+)"));
    if (engine_match(engine, log, "non-default args: .*'rejection_sample_method': '(synthetic)'"))
        engine->facts.acceptance_forced = FLAG_YES;
}

/* The metrics are the only place where a running server tells its settings. */
static bool read_metrics(Engine *engine, GError **error)
{
    g_autofree char *metrics = fetch_metrics(engine, error);
    if (!metrics)
        return false;
    const char *caching = engine_match(engine, metrics, "enable_prefix_caching=\"(\\w+)\"");
    torch_server_set_cache(engine, caching ? g_str_equal(caching, "False")
                                           : engine->child && !engine->keeps_prompts);
    read_speculation(engine, metrics);
    return true;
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
    .chat_path = OPENAI_CHAT,
    .count_drafts = count_drafts,
    .request = torch_server_request,
    .read_event = openai_read_event,
};
