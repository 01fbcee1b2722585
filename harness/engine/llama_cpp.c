#include "harness/engine/llama_cpp.h"

#include "harness/engine/llama_build.h"
#include "harness/engine/llama_drafts.h"
#include "harness/engine/llama_placement.h"
#include "harness/host/clock.h"

#include <string.h>

enum { LEAST_REAL_BUILD = 1000 };

const char *const llama_cpp_formats[] = {"gguf", NULL};

/* llama-bench's results name the settings as our records do. Where neither they nor the log tell a
 * setting, it is taken to be as its flag said. */
static const struct {
    SettingId id;
    const char *long_flags; /* as a pattern */
    const char *logged;     /* a pattern for its value in the log, or NULL */
} flags[] = {
    {SETTING_type_k, "cache-type-k", "MiB.*, K \\((\\w+)\\):"},
    {SETTING_type_v, "cache-type-v", "MiB.*, V \\((\\w+)\\):"},
    {SETTING_n_gpu_layers, "(?:n-)?gpu-layers", NULL},
    {SETTING_n_cpu_moe, "n-cpu-moe", NULL},
    {SETTING_split_mode, "split-mode", NULL},
    {SETTING_tensor_split, "tensor-split", NULL},
    {SETTING_n_batch, "batch-size", ": n_batch += (\\d+)"},
    {SETTING_n_ubatch, "ubatch-size", ": n_ubatch += (\\d+)"},
    {SETTING_n_threads, "threads", "system_info: n_threads = (\\d+)"},
    {SETTING_flash_attn, "flash-attn",
     "(?:: flash_attn += |Flash Attention (?:was auto, set to )?)(1|0|enabled|disabled)"},
};

SettingSet llama_cpp_settings(void)
{
    SettingSet set = SETTING_BIT(n_gpus); /* by the choice of devices */
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        set |= 1U << flags[i].id;
    return set;
}

static const char *flag_name(int source)
{
    return engine_flags_find(&llama_flags, source)->name;
}

/* The word after this source's flag in the extra arguments, or NULL. */
static const char *given_value(Engine *engine, int source)
{
    const char *args = engine->facts.engine_args;
    const char *long_flags = "device";
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        long_flags = (int)flags[i].id == source ? flags[i].long_flags : long_flags;
    return args ? engine_match(engine, args,
                               engine_printf(engine, "(?:^| )(?:%s|--%s)[ =](\\S+)",
                                             flag_name(source), long_flags))
                : NULL;
}

/* As llama-server's builds spell it: "on", or a bare flag. llama-bench's take "on" or 1, and those
 * that expect a number take "on" for off without a word. */
static void add_switch(GPtrArray *command, const char *flag, Flag wanted, const char *help)
{
    bool is_on = wanted == FLAG_YES;
    g_autofree char *words = g_strdup_printf("^ *%s, +\\S+ [[<]on", flag);
    g_autofree char *digits = g_strdup_printf("^ *%s, +\\S+ <0", flag);
    if (!help || g_regex_match_simple(words, help, G_REGEX_MULTILINE, 0))
        command_add(command, flag, is_on ? "on" : "off", NULL);
    else if (g_regex_match_simple(digits, help, G_REGEX_MULTILINE, 0))
        command_add(command, flag, is_on ? "1" : "0", NULL);
    else if (is_on)
        command_add(command, flag, NULL);
}

static bool keeps_off_gpus(Engine *engine)
{
    return text_is(engine->setup->backend, "cpu") || engine->asked.n_gpu_layers == 0 ||
           text_is(given_value(engine, SETTING_n_gpu_layers), "0");
}

/* llama-bench takes commas for a sweep, and all programs take slashes. */
static const char *with_slashes(const char *split)
{
    g_autofree char *copy = g_strdup(split);
    return copy ? g_intern_string(g_strdelimit(copy, ",", '/')) : NULL;
}

void llama_cpp_add_settings(Engine *engine, GPtrArray *command, Settings told, const char *help)
{
    if (!given_value(engine, SETTING_n_threads))
        engine_limit_threads(engine);
    told.n_threads = engine->asked.n_threads;
    told.tensor_split = with_slashes(told.tensor_split);
    Scenario scenario = engine_flags_scenario(NULL, &told, NULL, NAN);
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        const EngineFlag *flag = engine_flags_find(&llama_flags, (int)flags[i].id);
        char buffer[FLAG_VALUE_SIZE];
        const char *value = engine_flag_value(flag, &scenario, buffer);
        /* llama-bench adds up repeated flags into a sweep. */
        if (!value || given_value(engine, flag->source))
            continue;
        if (flags[i].id == SETTING_flash_attn)
            add_switch(command, flag->name, told.flash_attn, help);
        else
            command_add(command, flag->name, engine_keep(engine, value), NULL);
    }
}

void llama_cpp_add_slots(Engine *engine, GPtrArray *command, double context)
{
    double slots = engine_setup_requests(engine->setup);
    command_add_number(engine, command, flag_name(SETTING_n_parallel), slots);
    command_add_number(engine, command, flag_name(FROM_ALL_CONTEXTS), slots * context);
}

GPtrArray *llama_cpp_command(Engine *engine, const char *help)
{
    Settings told = engine->asked;
    told.type_k = told.type_k ? told.type_k : "f16";
    told.type_v = told.type_v ? told.type_v : "f16";
    told.n_gpu_layers = keeps_off_gpus(engine) ? 0 : told.n_gpu_layers > 0 ? told.n_gpu_layers : -1;
    GPtrArray *command = engine_command(engine);
    command_add(command, "-m", engine->model_path, NULL);
    llama_cpp_add_settings(engine, command, told, help);
    return command;
}

bool llama_cpp_spawn(Engine *engine, GPtrArray *command, const char *help, const char *separator,
                     GError **error)
{
    command_add_arguments(engine, command); /* first, as --rpc adds devices */
    bool may_choose = llama_build_has_flag(help, "--device") && !given_value(engine, FROM_BACKEND);
    /* With no layers on it, a GPU would still do the prefill. */
    if (may_choose && keeps_off_gpus(engine)) {
        command_add(command, flag_name(FROM_BACKEND), "none", NULL);
    } else if (may_choose && (engine->setup->backend || known(engine->asked.n_gpus)) &&
               engine->gpus->len) {
        const char *ids = g_array_index(engine->gpus, EngineGpu, 0).id;
        for (guint i = 1; i < engine->gpus->len; i++)
            ids = engine_printf(engine, "%s%s%s", ids, separator,
                                g_array_index(engine->gpus, EngineGpu, i).id);
        command_add(command, flag_name(FROM_BACKEND), ids, NULL);
    } else if (engine->asked.n_gpus == 1 && !engine->asked.split_mode &&
               !given_value(engine, SETTING_split_mode)) {
        command_add(command, flag_name(SETTING_split_mode), "none", NULL);
    }
    g_auto(GStrv) env = llama_build_environment("LLAMA_");
    return engine_spawn(engine, command, env, error);
}

/* A thread of its own writes the log, and may fall behind the one that answers. The wait is
 * bounded, since extra arguments can silence the log. */
const char *llama_cpp_await_log(Engine *engine)
{
    const double longest_s = 5, step_s = 0.01;
    double end_s = clock_now() + longest_s;
    while (!strstr(child_output(engine->child), "model loaded") && clock_now() < end_s &&
           !child_wait(engine->child, step_s))
        continue;
    return child_output(engine->child);
}

void llama_cpp_read_system(Engine *engine, const char *log)
{
    g_autofree char *features = llama_build_features(log);
    if (features)
        engine->facts.cpu_features = engine_keep(engine, features);
}

static void set_fact(Engine *engine, SettingId id, const char *text)
{
    const char *value = text_is(text, "enabled") ? "1" : text_is(text, "disabled") ? "0" : text;
    if (value)
        field_parse(&setting_columns[id], &engine->facts.settings, value, MARK_TYPED,
                    engine->strings, NULL);
}

void llama_cpp_read_load(Engine *engine, const char *whole_log)
{
    g_autofree char *log = llama_drafts_cut_log(whole_log, false);
    g_autofree char *with_head = llama_drafts_cut_log(whole_log, true);
    llama_drafts_read_log(engine, whole_log);
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        char buffer[NUMBER_TEXT_SIZE];
        const char *given = given_value(engine, (int)flags[i].id);
        if (flags[i].logged)
            set_fact(engine, flags[i].id, engine_match(engine, log, flags[i].logged));
        else
            set_fact(engine, flags[i].id,
                     given ? given
                           : field_format(&setting_columns[flags[i].id], &engine->asked, buffer));
    }
    const char *args = engine->facts.engine_args;
    if (args && engine->model && engine_match(engine, args, "(?:^| )(-cmoe|--cpu-moe)\\b"))
        engine->facts.settings.n_cpu_moe = engine->model->shape.n_layers;
    llama_placement_read(engine, with_head);
}

void llama_cpp_read_result(Engine *engine, const cJSON *result)
{
    /* The buffers tell these better: the result repeats what was asked. */
    const SettingSet placed = SETTING_BIT(n_gpu_layers) | SETTING_BIT(n_cpu_moe) |
                              SETTING_BIT(split_mode) | SETTING_BIT(tensor_split);
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        const cJSON *item = json_get(result, setting_name(flags[i].id));
        bool is_settled = setting_columns[flags[i].id].type == FIELD_FLAG &&
                          field_is_known(&setting_columns[flags[i].id], &engine->facts.settings);
        if (!item || is_settled || placed & 1U << flags[i].id)
            continue;
        g_autofree char *text = json_print(item, false);
        set_fact(engine, flags[i].id, cJSON_IsString(item) ? item->valuestring : text);
    }
}

void llama_cpp_set_build(Engine *engine, double number, const char *commit)
{
    if (!known(number) || !commit)
        return;
    engine->facts.engine_version = engine_printf(engine, "b%.0f-%s", number, commit);
    engine->facts.build_commit = engine_keep(engine, commit);
    engine->facts.build = number >= LEAST_REAL_BUILD ? number : NAN;
}

/* What was asked for, as the facts would state it. */
static Settings expected_settings(const Engine *engine)
{
    const Settings *facts = &engine->facts.settings;
    Settings expected = engine->asked;
    /* llama.cpp shrinks a batch to the context, which changes nothing that is measured. */
    double own = known_or(engine->facts.context, engine->context);
    double all = own * engine_setup_requests(engine->setup);
    double least = engine->setup->ops->batches_each_request ? own : all;
    if (facts->n_batch == all || facts->n_batch == least)
        expected.n_batch = NAN;
    if (facts->n_ubatch == all || facts->n_ubatch == least)
        expected.n_ubatch = NAN;
    if (engine->model && expected.n_gpu_layers > engine->model->shape.n_layers)
        expected.n_gpu_layers = -1;
    /* If all was to lie on one GPU or none and does not, it is the placement that is at fault. */
    if (expected.n_gpu_layers <= 0)
        expected.n_gpu_layers = NAN;
    expected.tensor_split = setting_spell_split(expected.tensor_split, true);
    if (facts->n_gpus == 0 && (expected.n_gpus == 1 || text_is(engine->setup->backend, "cpu")))
        expected.n_gpus = NAN;
    return expected;
}

bool llama_cpp_check(Engine *engine, GError **error)
{
    const char *config =
        engine_match(engine, child_output(engine->child), "using config file: (.*)");
    if (config)
        return fault(error, FAULT_SETTINGS, "llama.cpp applied %s; move it away to measure",
                     config);
    Settings expected = expected_settings(engine);
    const Settings *facts = &engine->facts.settings;
    if (facts->n_gpus == 0 && !text_is(engine->setup->backend, "cpu") &&
        (expected.n_gpu_layers > 0 || expected.n_cpu_moe > 0))
        return fault(error, FAULT_SETTINGS,
                     "the model was to lie partly on a GPU, and the engine uses none");
    for (const Field *key = setting_keys; key->name; key++) {
        char got[NUMBER_TEXT_SIZE], asked[NUMBER_TEXT_SIZE];
        if (!(SETTINGS_OF_SPECULATION & 1U << (key - setting_keys)) &&
            field_is_known(key, &expected) && field_is_known(key, facts) &&
            field_compare(key, &expected, facts))
            return fault(error, FAULT_SETTINGS, "%s is %s, not %s as asked", key->name,
                         field_format(key, facts, got), field_format(key, &expected, asked));
    }
    return true;
}

void llama_cpp_add_cache(const Engine *engine, const Request *request, cJSON *body)
{
    cJSON_AddBoolToObject(body, "cache_prompt", request->cache_slot > 0);
    /* Ours takes its slots in turn, whatever they hold. */
    if (request->cache_slot && engine->child)
        json_add_number(body, "id_slot", request->cache_slot - 1);
}

void llama_cpp_read_timings(const cJSON *timings, Reply *reply)
{
    double processed = NAN;
    reply_take_count(&processed, timings, "prompt_n");
    if (!known(processed))
        return;
    /* Builds without cache_n show a cache hit only as fewer tokens processed than were sent. */
    if (reply->input_tokens > processed)
        reply->cached_tokens = reply->input_tokens - processed;
    reply_take_count(&reply->cached_tokens, timings, "cache_n");
    reply->input_tokens = processed + known_or(reply->cached_tokens, 0);
    reply_take_count(&reply->output_tokens, timings, "predicted_n");
    reply->prompt_s = json_number(timings, "prompt_ms") / 1000;
    reply->generation_s = json_number(timings, "predicted_ms") / 1000;
    reply->drafts = (Drafts){0, 0, NAN}; /* it leaves the keys out if nothing was drafted */
    reply_take_count(&reply->drafts.tokens, timings, "draft_n");
    reply_take_count(&reply->drafts.accepted, timings, "draft_n_accepted");
}
