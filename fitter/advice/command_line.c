#include "fitter/advice/command_line.h"

#include "harness/scenario/engine_flags.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The service has 11434. */
#define SECOND_OLLAMA "OLLAMA_HOST=" LOOPBACK ":11435"
#define OWN_MODEL "tokcal"

/* A question, and what is written for it. */
typedef struct {
    Scenario told;
    const EngineFlags *flags;
    const ModelAddress *weights;
    const char *stand_in;
    CommandLine *command, *first;
} Writing;

/* Starts a word, or goes on with the last one. */
__attribute__((format(printf, 3, 4))) static void put(CommandLine *command, bool is_new,
                                                      const char *format, ...)
{
    size_t start = command->used - (!is_new && command->used);
    size_t room = COMMAND_MAX_BYTES - start;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(command->text + start, room, format, arguments);
    va_end(arguments);
    command->is_cut |=
        length < 0 || (size_t)length + 1 >= room || command->count == COMMAND_MAX_WORDS;
    if (command->is_cut)
        return;
    if (is_new)
        command->starts[command->count++] = start;
    command->used = start + (size_t)length + 1;
}

#define ADD(command, ...) put(command, true, __VA_ARGS__)
#define APPEND(command, ...) put(command, false, __VA_ARGS__)

/* Either may be NULL. */
static void add_words(CommandLine *command, const char *first, const char *second)
{
    if (first)
        ADD(command, "%s", first);
    if (second)
        ADD(command, "%s", second);
}

static void add_path(CommandLine *command, const char *flag, const char *path)
{
    add_words(command, flag, NULL);
    ADD(command, "%s%s", *path == '-' ? "./" : "", path);
}

/* Variables come after "env", which the first of them adds. */
static void add_settings(CommandLine *command, const Writing *writing, Channel channel)
{
    for (const EngineFlag *flag = writing->flags->rows; flag->name; flag++) {
        char buffer[FLAG_VALUE_SIZE];
        const char *value = engine_flag_value(flag, &writing->told, buffer);
        if (!value || flag->channel != channel)
            continue;
        if (channel == AS_FLAG) {
            add_words(command, flag->name, value);
            continue;
        }
        if (!command->count)
            ADD(command, "env");
        ADD(command, "%s=%s", flag->name, value);
    }
}

/* The scenario's settings, less those that mean nothing there, and with those that the figure
 * assumes and the engine may not. */
static Settings settings_to_tell(const Scenario *scenario, const EngineTraits *engine)
{
    const EngineFlags *flags = engine->flags->within ? engine->flags->within : engine->flags;
    Settings told = scenario->settings;
    bool is_on_cpu = scenario_is_on_cpu(scenario);
    told.n_parallel = fmax(told.n_parallel, 1);
    told.acceptance = NAN; /* forcing it would garble the answers */
    if (!(told.n_gpu_layers >= 0))
        told.n_gpu_layers = engine->spill == SPILL_AS_TOLD ? -1 : NAN;
    if (is_on_cpu)
        told.n_gpu_layers = told.n_cpu_moe = NAN;
    if (is_on_cpu || !(told.n_gpus > 1)) {
        told.n_gpus = NAN;
        told.split_mode = told.tensor_split = NULL;
    }
    /* Where one number stands for both, the smaller one is what the figure goes by. */
    if (!engine_flags_find(flags, SETTING_n_batch) || !engine_flags_find(flags, SETTING_n_ubatch))
        told.n_batch = told.n_ubatch = fmin(told.n_batch, told.n_ubatch);
    /* A service's variables may be the user's too. */
    bool inherits = flags->start == START_BESIDE_SERVICE;
    if (!told.flash_attn && (inherits || cache_type_bits(told.type_v) < 16))
        told.flash_attn = FLAG_YES;
    if (!told.type_k && inherits)
        told.type_k = *engine->cache_types;
    return told;
}

const char *command_stand_in(const Scenario *scenario, char text[STAND_IN_SIZE])
{
    const char *quant = scenario->quant;
    snprintf(text, STAND_IN_SIZE, "MODEL%s%s%s", quant ? "-" : "", quant ? quant : "",
             scenario_is_llama_cpp(scenario) ? ".gguf" : "");
    return text;
}

/* llama.cpp's -hf, which also fetches a repository's projector. */
static void add_hub_gguf(CommandLine *command, const Writing *writing)
{
    const ModelAddress *weights = writing->weights;
    add_words(command, "-hf", weights->repo);
    if (weights->file)
        add_words(command, "-hff", weights->file);
    else if (weights->tag)
        APPEND(command, ":%s", weights->tag);
    if (!(writing->told.sizes.projector > 0))
        ADD(command, "--no-mmproj");
}

static bool start_with_model(const Writing *writing)
{
    const EngineFlags *flags = writing->flags;
    const ModelAddress *weights = writing->weights;
    CommandLine *command = writing->command;
    const char *model = weights->path ? weights->path : weights->repo;
    bool is_gguf = engine_takes_gguf(writing->told.engine);
    if (flags->meeting) {
        add_words(command, "sh", "-c");
        ADD(command, "exec env %s=\"file://$(mktemp)\" \"$0\" \"$@\"", flags->meeting);
    }
    /* Else PyTorch's workers listen at the address of the machine's name. */
    if (engine_traits(writing->told.engine)->runtime == RUNTIME_TORCH) {
        add_words(command, command->count ? NULL : "env", NULL);
        add_words(command, "GLOO_SOCKET_IFNAME=lo", "NCCL_SOCKET_IFNAME=lo");
    }
    add_settings(command, writing, AS_VARIABLE);
    add_words(command, flags->program, flags->subcommand);
    if (is_gguf && model && !weights->path)
        add_hub_gguf(command, writing);
    else
        add_path(command, flags->model, model ? model : writing->stand_in);
    if (is_gguf && (weights->projector || (!model && writing->told.sizes.projector > 0)))
        add_path(command, "--mmproj",
                 weights->projector ? weights->projector : "mmproj-MODEL.gguf");
    if (is_gguf && weights->draft_repo)
        add_words(command, "-hfd", weights->draft_repo);
    if (flags->host)
        add_words(command, flags->host, LOOPBACK);
    add_settings(command, writing, AS_FLAG);
    return !model;
}

/* A Modelfile has no way to quote these. */
static bool suits_modelfile(const char *path)
{
    return !path || !strpbrk(path, "\"\r\n");
}

/* Writes a Modelfile's lines, if a script is given. Returns whether a variable cannot say it all.
 */
static bool append_options(CommandLine *script, const Writing *writing)
{
    bool is_needed = false;
    for (const EngineFlag *flag = writing->flags->rows; flag->name; flag++) {
        char buffer[FLAG_VALUE_SIZE];
        const char *value = engine_flag_value(flag, &writing->told, buffer);
        if (!value || flag->channel != AS_OPTION)
            continue;
        is_needed |= flag->source != FROM_CONTEXT;
        if (script)
            APPEND(script, "PARAMETER %s %s\\n", flag->name, value);
    }
    return is_needed;
}

static void add_ollama_model(CommandLine *command, const Writing *writing)
{
    const ModelAddress *weights = writing->weights;
    if (weights->ollama_tag)
        ADD(command, "%s", weights->ollama_tag);
    else if (weights->repo && weights->tag)
        ADD(command, "hf.co/%s:%s", weights->repo, weights->tag);
    else
        ADD(command, "%s", writing->stand_in);
}

/* Only a server's variables set Ollama's cache and its requests, and a usual install has a service
 * running already. So a second server reads that service's store, wherever it is. The service
 * downloads, since the user may not write there. Names reach the script as its arguments. */
static bool start_beside_service(const Writing *writing)
{
    const ModelAddress *weights = writing->weights;
    CommandLine *server = writing->first;
    bool has_name = weights->ollama_tag || (weights->repo && weights->tag);
    bool imports = !weights->ollama_tag && weights->path && suits_modelfile(weights->path) &&
                   suits_modelfile(weights->projector);
    bool has_projector = imports && weights->projector;
    bool creates = imports || append_options(NULL, writing);
    const char *name = creates ? OWN_MODEL : "\"$0\"";
    add_words(server, "sh", "-c");
    if (creates) {
        const char *from = imports ? "FROM \\\"%s\\\"\\n" : "FROM %s\\n";
        ADD(server, "printf \"%s%s", from, has_projector ? from : "");
        append_options(server, writing);
        APPEND(server, "\" %s%s | ollama create " OWN_MODEL " -f /dev/stdin || exit;%s",
               imports ? "\"$(realpath \"$0\")\"" : "\"$0\"",
               has_projector ? " \"$(realpath \"$1\")\"" : "", has_projector ? " shift;" : "");
    } else {
        ADD(server, "ollama show \"$0\" >/dev/null 2>&1 || ollama pull \"$0\";");
    }
    APPEND(server,
           " exec env OLLAMA_MODELS=\"$(ollama show --modelfile %s"
           " | sed -n \"s|^FROM \\(.*\\)/blobs/.*|\\1|p\" | head -1)\" \"$@\"",
           name);
    if (imports)
        add_path(server, NULL, weights->path);
    else
        add_ollama_model(server, writing);
    if (has_projector)
        add_path(server, NULL, weights->projector);
    /* Pruning would delete what the service is still downloading. */
    add_words(server, SECOND_OLLAMA, "OLLAMA_NOPRUNE=1");
    add_settings(server, writing, AS_VARIABLE);
    add_words(server, writing->flags->program, writing->flags->subcommand);

    add_words(writing->command, "env", SECOND_OLLAMA);
    add_words(writing->command, writing->flags->program, "run");
    if (creates)
        ADD(writing->command, OWN_MODEL);
    else
        add_ollama_model(writing->command, writing);
    return !has_name && !imports;
}

/* Lemonade names a download after its repository, and a file in its extra folder after the file.
 * Returns whether the model has an address. */
static bool add_lemonade_model(const Writing *writing)
{
    const ModelAddress *weights = writing->weights;
    const char *program = writing->flags->program;
    CommandLine *first = writing->first, *command = writing->command;
    const char *slash = weights->path ? strrchr(weights->path, '/') : NULL;
    const char *ending = slash ? strrchr(slash, '.') : NULL;
    if (ending && text_is(ending, ".gguf") && *weights->path == '/' && !weights->projector) {
        add_words(first, program, NULL);
        add_words(first, "config", "set");
        ADD(first, "extra_models_dir=%.*s/", (int)(slash - weights->path), weights->path);
        ADD(command, "extra.%.*s", (int)(ending - slash - 1), slash + 1);
        return true;
    }
    slash = weights->repo ? strchr(weights->repo, '/') : NULL;
    if (!slash || !weights->tag) {
        ADD(command, "%s", writing->stand_in);
        return false;
    }
    add_words(first, program, "pull");
    ADD(command, "user.%s-%s", slash + 1, weights->tag);
    /* Left to itself, it takes the repository's projector too. */
    if (writing->told.sizes.projector > 0) {
        ADD(first, "%s:%s", weights->repo, weights->tag);
        return true;
    }
    ADD(first, "user.%s-%s", slash + 1, weights->tag);
    add_words(first, "--checkpoint", "main");
    ADD(first, "%s:%s", weights->repo, weights->file ? weights->file : weights->tag);
    add_words(first, "--recipe", "llamacpp");
    return true;
}

static bool start_in_service(const Writing *writing)
{
    const EngineFlags *flags = writing->flags;
    CommandLine *command = writing->command;
    add_words(command, flags->program, flags->subcommand);
    bool has_address = add_lemonade_model(writing);
    add_settings(command, writing, AS_FLAG);
    ADD(command, "--llamacpp-args=");
    const char *space = "";
    for (const EngineFlag *flag = flags->within->rows; flag->name; flag++) {
        char buffer[FLAG_VALUE_SIZE];
        const char *value = engine_flag_value(flag, &writing->told, buffer);
        if (!value || engine_flags_find(flags, flag->source)) /* it refuses those */
            continue;
        APPEND(command, "%s%s %s", space, flag->name, value);
        space = " ";
    }
    return !has_address;
}

bool command_line_make(const Scenario *scenario, const ModelAddress *weights, CommandLine *command,
                       CommandLine *server)
{
    static bool (*const starts[])(const Writing *) = {[START_WITH_MODEL] = start_with_model,
                                                      [START_BESIDE_SERVICE] = start_beside_service,
                                                      [START_IN_SERVICE] = start_in_service};
    const EngineTraits *engine = engine_traits(scenario->engine);
    *command = *server = (CommandLine){0};
    /* Engines read a context of 0 as the model's own. */
    if (!engine->is_server || !engine->flags || !(scenario->workload.context > 0))
        return false;
    char stand_in[STAND_IN_SIZE];
    Writing writing = {*scenario, engine->flags, weights, command_stand_in(scenario, stand_in),
                       command,   server};
    writing.told.settings = settings_to_tell(scenario, engine);
    if (weights->draft_repo)
        writing.told.settings.draft_model = NULL;
    bool stands_in = starts[engine->flags->start](&writing);
    if (command->is_cut || server->is_cut)
        command->count = server->count = 0;
    return stands_in && command->count;
}
