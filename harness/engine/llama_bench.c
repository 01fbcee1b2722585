/* llama.cpp's own benchmark: no prompt text, no sampling, and its clock instead of ours. */
#include "harness/engine/llama_build.h"
#include "harness/engine/llama_cpp.h"
#include "harness/host/clock.h"

#include <string.h>

static bool inspect(Engine *engine, GError **error)
{
    const char *banner = llama_build_banner(engine->setup, error);
    if (banner)
        llama_cpp_read_system(engine, banner);
    return banner && llama_build_choose_gpus(engine, error);
}

static bool start(Engine *engine, const Bench *bench, GError **error)
{
    const char *help = llama_build_help(engine->setup, error);
    if (!help)
        return false;
    if (strchr(engine->model_path, ','))
        return fault(error, FAULT_LOAD, "llama-bench takes a comma in a path for a list of models");
    g_autoptr(GPtrArray) command = llama_cpp_command(engine, help);
    const char *prompts = engine_printf(engine, "%.0f", bench->prompt_tokens[0]);
    for (int i = 1; i < bench->prompts; i++)
        prompts = engine_printf(engine, "%s,%.0f", prompts, bench->prompt_tokens[i]);
    command_add(command, "-p", prompts, NULL);
    command_add_number(engine, command, "-n", bench->gen_tokens);
    command_add_number(engine, command, "-r", bench->repeats);
    if (bench->depth)
        command_add_number(engine, command, "-d", bench->depth);
    if (bench->is_warmed_up && llama_build_has_flag(help, "--no-warmup"))
        command_add(command, "--no-warmup", NULL);
    command_add(command, "-o", "jsonl", "--verbose", "--progress", NULL);
    return llama_cpp_spawn(engine, command, help, "/", error);
}

/* --progress prints a line for each repeat, so a log that stops growing means a hang. */
static bool await_end(Engine *engine, const Bench *bench, GError **error)
{
    double heard_s = clock_now();
    size_t heard_bytes = 0;
    for (bool is_loading = true;;) {
        bool has_ended = child_wait(engine->child, is_loading ? engine_load_step_s(engine) : 0.5);
        const char *log = child_output(engine->child);
        if (is_loading && engine_match(engine, log, "(benchmark \\S+ .* run)")) {
            engine_note_ready(engine);
            is_loading = false;
        }
        if (has_ended)
            return child_succeeded(engine->child) ||
                   engine_fault_ended(engine, is_loading ? FAULT_LOAD : FAULT_FAILED, error);
        if (!clock_may_continue(error))
            return false;
        if (strlen(log) != heard_bytes) {
            heard_bytes = strlen(log);
            heard_s = clock_now();
        }
        if (clock_now() - heard_s >
            bench->timeout_s + (is_loading ? engine_load_seconds(engine) : 0))
            return fault(error, FAULT_TIMEOUT, "timed out: llama-bench was silent for %.0f s",
                         clock_now() - heard_s);
    }
}

static bool read_result(Engine *engine, const Bench *bench, int test, const cJSON *result,
                        GError **error)
{
    bool is_prompt = test < bench->prompts;
    llama_cpp_set_build(engine, json_number(result, "build_number"),
                        json_text(result, "build_commit"));
    llama_cpp_read_result(engine, result);
    return engine_expect("n_prompt", is_prompt ? bench->prompt_tokens[test] : 0,
                         json_number(result, "n_prompt"), error) &&
           engine_expect("n_gen", is_prompt ? 0 : bench->gen_tokens, json_number(result, "n_gen"),
                         error) &&
           engine_expect("n_depth", bench->depth, json_number(result, "n_depth"), error) &&
           engine_expect("the number of samples", bench->repeats,
                         cJSON_GetArraySize(json_get(result, "samples_ns")), error) &&
           llama_cpp_check(engine, error);
}

static bool read_samples(const cJSON *result, GArray *seconds, GError **error)
{
    const cJSON *sample = NULL;
    cJSON_ArrayForEach (sample, json_get(result, "samples_ns")) {
        double elapsed = cJSON_GetNumberValue(sample) * 1e-9;
        if (!(elapsed > 0))
            return fault(error, FAULT_FAILED, "llama-bench printed a sample that is not a time");
        g_array_append_val(seconds, elapsed);
    }
    return true;
}

/* Each test has a context of its own, so the first one's cache is not the others'. */
static void read_load(Engine *engine, const char *log)
{
    const char *second = strstr(log, "benchmark 2/");
    g_autofree char *first = g_strndup(log, second ? (size_t)(second - log) : strlen(log));
    llama_cpp_read_load(engine, first);
    if (second)
        engine->facts.cache_placement = NULL;
}

static bool collect(Engine *engine, const Bench *bench, GArray *seconds, GError **error)
{
    if (!await_end(engine, bench, error))
        return false;
    const char *log = child_output(engine->child), *rest = log;
    int tests = bench->prompts + (bench->gen_tokens > 0);
    if (engine_match_number(engine, log, "benchmark \\d+/(\\d+)") > tests)
        return fault(error, FAULT_SETTINGS, "the extra arguments make llama-bench run a sweep");
    read_load(engine, log);
    for (int test = 0; test < tests; test++) {
        rest = strstr(rest, "{\"build_commit\"");
        g_autofree char *line = rest ? g_strndup(rest, strcspn(rest, "\n")) : NULL;
        const char *object = line ? engine_match(engine, line, "(.*\\})") : NULL;
        g_autoptr(cJSON) result = object ? json_parse(object, "", 1, NULL) : NULL;
        if (!result)
            return fault(error, FAULT_FAILED, "llama-bench printed no result");
        if (!read_result(engine, bench, test, result, error) ||
            !read_samples(result, seconds, error))
            return false;
        rest += strlen(line);
    }
    return true;
}

const EngineOps llama_bench_ops = {
    .name = "llama-bench",
    .program = "llama-bench",
    .install = LLAMA_CPP_INSTALL,
    .formats = llama_cpp_formats,
    .can = CAN_DO_ALL,
    .settings = llama_cpp_settings,
    .find = llama_build_find,
    .inspect = inspect,
    .bench_start = start,
    .bench_collect = collect,
};
