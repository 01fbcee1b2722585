#include "fitter/advice/command_line.h"

#include <stdarg.h>
#include <stdio.h>

/* Older builds do not take "all". */
enum { ALL_LAYERS = 999 };

__attribute__((format(printf, 2, 3))) static void add(CommandLine *command, const char *format, ...)
{
    size_t room = COMMAND_MAX_BYTES - command->used;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(command->text + command->used, room, format, arguments);
    va_end(arguments);
    command->is_cut |=
        length < 0 || (size_t)length + 1 >= room || command->count == COMMAND_MAX_WORDS;
    if (command->is_cut)
        return;
    command->starts[command->count++] = command->used;
    command->used += (size_t)length + 1;
}

static void add_text(CommandLine *command, const char *flag, const char *text)
{
    if (!text)
        return;
    add(command, "%s", flag);
    add(command, "%s", text);
}

static void add_number(CommandLine *command, const char *flag, double number)
{
    if (!known(number))
        return;
    add(command, "%s", flag);
    add(command, "%.0f", number);
}

static bool is_quantised(const char *cache_type)
{
    return cache_type_bits(cache_type) < 16;
}

static void add_placement(CommandLine *command, const Scenario *scenario)
{
    const Settings *settings = &scenario->settings;
    if (scenario_is_on_cpu(scenario)) {
        add_text(command, "-dev", "none"); /* with -ngl 0, a GPU would still prefill */
        return;
    }
    add_number(command, "-ngl", settings->n_gpu_layers >= 0 ? settings->n_gpu_layers : ALL_LAYERS);
    add_number(command, "-ncmoe", settings->n_cpu_moe > 0 ? settings->n_cpu_moe : NAN);
    add_text(command, "-sm", settings->n_gpus > 1 ? settings->split_mode : NULL);
    add_text(command, "-ts", settings->tensor_split);
}

const char *command_stand_in(const Scenario *scenario, char text[STAND_IN_SIZE])
{
    const char *quant = scenario->quant;
    snprintf(text, STAND_IN_SIZE, "MODEL%s%s%s", quant ? "-" : "", quant ? quant : "",
             scenario_is_llama_cpp(scenario) ? ".gguf" : "");
    return text;
}

static bool make_llama_server(const Scenario *scenario, const ModelAddress *weights,
                              CommandLine *command)
{
    const Settings *settings = &scenario->settings;
    double requests = fmax(settings->n_parallel, 1);
    bool is_on_hub = !weights->path && weights->repo;
    bool has_tag = weights->tag && !weights->file;
    add(command, "llama-server");
    if (is_on_hub) {
        add(command, "-hf");
        add(command, "%s%s%s", weights->repo, has_tag ? ":" : "", has_tag ? weights->tag : "");
        add_text(command, "-hff", weights->file);
    } else {
        add_text(command, "-m",
                 weights->path ? weights->path
                               : command_stand_in(scenario, (char[STAND_IN_SIZE]){0}));
    }
    add_text(command, "--mmproj", weights->projector);
    /* -hf would load a projector that the answer has not counted. */
    if (is_on_hub && !scenario->sizes.projector)
        add(command, "--no-mmproj");
    /* The context is shared among the slots, of which there are four unless it is told. */
    add_number(command, "-c", requests * scenario->workload.context);
    add_number(command, "-np", requests);
    add_placement(command, scenario);
    add_text(command, "-ctk", settings->type_k);
    add_text(command, "-ctv", settings->type_v);
    if (settings->flash_attn || is_quantised(settings->type_v))
        add_text(command, "-fa", settings->flash_attn == FLAG_NO ? "off" : "on");
    add_number(command, "-b", settings->n_batch);
    add_number(command, "-ub", settings->n_ubatch);
    add_number(command, "-t", settings->n_threads);
    return !weights->path && !weights->repo;
}

static bool make_ollama(const Scenario *scenario, const ModelAddress *weights, CommandLine *command,
                        CommandLine *server)
{
    const Settings *settings = &scenario->settings;
    bool is_on_hub = !weights->ollama_tag && weights->repo && weights->tag;
    add(server, "env");
    add(server, "OLLAMA_CONTEXT_LENGTH=%.0f", scenario->workload.context);
    if (settings->n_parallel > 1)
        add(server, "OLLAMA_NUM_PARALLEL=%.0f", settings->n_parallel);
    if (settings->flash_attn || is_quantised(settings->type_k))
        add(server, "OLLAMA_FLASH_ATTENTION=%d", settings->flash_attn != FLAG_NO);
    if (settings->type_k)
        add(server, "OLLAMA_KV_CACHE_TYPE=%s", settings->type_k);
    add_text(server, "ollama", "serve");
    add_text(command, "ollama", "run");
    if (is_on_hub)
        add(command, "hf.co/%s:%s", weights->repo, weights->tag);
    else
        add(command, "%s",
            weights->ollama_tag ? weights->ollama_tag
                                : command_stand_in(scenario, (char[STAND_IN_SIZE]){0}));
    return !weights->ollama_tag && !is_on_hub;
}

static bool make_python_server(const Scenario *scenario, const ModelAddress *weights,
                               CommandLine *command)
{
    const Settings *settings = &scenario->settings;
    const char *model = weights->path   ? weights->path
                        : weights->repo ? weights->repo
                                        : command_stand_in(scenario, (char[STAND_IN_SIZE]){0});
    if (text_is(scenario->engine, "mlx")) {
        add(command, "mlx_lm.server");
        add_text(command, "--model", model);
    } else {
        add(command, "vllm");
        add_text(command, "serve", model);
        add_text(command, "--host", "127.0.0.1");
        add_number(command, "--max-model-len", scenario->workload.context);
        add_number(command, "--max-num-seqs", settings->n_parallel);
        add_number(command,
                   scenario_splits_tensors(scenario) ? "--tensor-parallel-size"
                                                     : "--pipeline-parallel-size",
                   settings->n_gpus > 1 ? settings->n_gpus : NAN);
        add_text(command, "--kv-cache-dtype", is_quantised(settings->type_k) ? "fp8" : NULL);
    }
    return !weights->path && !weights->repo;
}

bool command_line_make(const Scenario *scenario, const ModelAddress *weights, CommandLine *command,
                       CommandLine *server)
{
    const char *engine = scenario->engine;
    bool stands_in = false;
    *command = *server = (CommandLine){0};
    if (!(scenario->workload.context > 0)) /* engines read 0 as the model's own */
        return false;
    if (!engine || text_is(engine, "llama-server"))
        stands_in = make_llama_server(scenario, weights, command);
    else if (text_is(engine, "ollama"))
        stands_in = make_ollama(scenario, weights, command, server);
    else if (!engine_takes_gguf(engine))
        stands_in = make_python_server(scenario, weights, command);
    if (command->is_cut)
        command->count = server->count = 0;
    return stands_in && command->count;
}
