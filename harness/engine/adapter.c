#include "harness/engine/adapter.h"

#include "harness/base/file.h"
#include "harness/engine/http.h"
#include "harness/host/clock.h"

#include <string.h>
#include <unistd.h>

/* Some engines compile kernels for minutes, and a model may come over a slow network. */
enum { LOAD_BASE_S = 600, LOAD_BYTES_PER_S = 20000000, CALL_S = 60 };

const char *engine_printf(Engine *engine, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return engine_keep(engine, text);
}

const char *engine_keep(Engine *engine, const char *text)
{
    return text ? g_string_chunk_insert_const(engine->strings, text) : NULL;
}

GPtrArray *engine_command(const Engine *engine)
{
    GPtrArray *command = g_ptr_array_new_null_terminated(32, NULL, TRUE);
    g_ptr_array_add(command, (char *)engine->setup->program_path);
    command_add(command, engine->setup->subcommand, NULL);
    return command;
}

void command_add(GPtrArray *command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    for (char *word; (word = va_arg(arguments, char *));)
        g_ptr_array_add(command, word);
    va_end(arguments);
}

void command_add_number(Engine *engine, GPtrArray *command, const char *flag, double value)
{
    if (known(value))
        command_add(command, flag, engine_printf(engine, "%.0f", value), NULL);
}

Settings engine_settings_taken(const EngineOps *ops, const Settings *settings)
{
    SettingSet set =
        (ops->bench_start ? 0 : SETTING_BIT(n_parallel)) | (ops->settings ? ops->settings() : 0);
    Settings taken = settings_unknown();
#define TAKE(type, column, ...)                                                                    \
    taken.column = set & SETTING_BIT(column) ? settings->column : taken.column;
    SETTINGS(TAKE)
    return taken;
}

Scenario engine_told(const Engine *engine)
{
    const EngineSetup *setup = engine->setup;
    Settings settings = engine_settings_taken(setup->ops, &engine->asked);
    return engine_flags_scenario(setup->ops->name, &settings, setup->backend, engine->context);
}

char **command_add_settings(Engine *engine, const Scenario *told, GPtrArray *command, char **env)
{
    for (const EngineFlag *flag = engine_traits(told->engine)->flags->rows; flag->name; flag++) {
        char buffer[FLAG_VALUE_SIZE];
        const char *value = engine_keep(engine, engine_flag_value(flag, told, buffer));
        if (value && flag->channel == AS_FLAG)
            command_add(command, flag->name, value, NULL);
        else if (value && flag->channel == AS_VARIABLE)
            env = environment_set(env, flag->name, value, NULL);
    }
    return env;
}

char **engine_environment(const char *pattern)
{
    char **env = g_environ_unsetenv(g_get_environ(), API_KEY_VARIABLE);
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_regex_match_simple(pattern, *name, G_REGEX_ANCHORED | G_REGEX_RAW, 0))
            env = g_environ_unsetenv(env, *name);
    return env;
}

char **environment_set(char **env, ...)
{
    va_list arguments;
    va_start(arguments, env);
    for (const char *name; (name = va_arg(arguments, const char *));)
        env = g_environ_setenv(env, name, va_arg(arguments, const char *), TRUE);
    va_end(arguments);
    return env;
}

bool engine_make_scratch(Engine *engine, GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("tokcal-XXXXXX", error);
    engine->scratch = engine_keep(engine, folder);
    return engine->scratch;
}

static const char *make_room(Engine *engine, const char *path, GError **error)
{
    const char *whole = engine_printf(engine, "%s/%s", engine->scratch, path);
    g_autofree char *folder = g_path_get_dirname(whole);
    return file_make_folder(folder, error) ? whole : NULL;
}

bool engine_put_text(Engine *engine, const char *path, const char *text, GError **error)
{
    const char *whole = make_room(engine, path, error);
    return whole && file_replace(whole, text, strlen(text), error);
}

bool engine_put_link(Engine *engine, const char *path, const char *target, GError **error)
{
    const char *whole = make_room(engine, path, error);
    return whole && (symlink(target, whole) == 0 || fail_errno(error, whole, "link"));
}

void command_add_arguments(const Engine *engine, GPtrArray *command)
{
    const GPtrArray *args = engine->setup->args;
    for (guint i = 0; args && i < args->len; i++)
        g_ptr_array_add(command, args->pdata[i]);
}

bool engine_spawn(Engine *engine, GPtrArray *command, char **env, GError **error)
{
    g_clear_pointer(&engine->child, child_stop);
    engine->started_s = clock_now();
    engine->facts.load_s = NAN;
    engine->child = child_start((const char *const *)command->pdata, env, engine->log_path, error);
    return engine->child;
}

void engine_note_ready(Engine *engine)
{
    engine->facts.load_s = round(1000 * (clock_now() - engine->started_s)) / 1000;
}

double engine_load_step_s(const Engine *engine)
{
    return CLAMP((clock_now() - engine->started_s) / 32, 0.01, 0.5);
}

double engine_load_seconds(const Engine *engine)
{
    double bytes = engine->model ? known_or(engine->model->file_bytes, 0) : 0;
    return LOAD_BASE_S + bytes / LOAD_BYTES_PER_S;
}

const char *engine_telling_line(Engine *engine)
{
    /* The most telling first: the last lines of a log are often only about cleaning up. */
    static const char *const patterns[] = {
        "(?i)((?:insufficient memory|out of memory|failed to allocate).*)",
        "(error loading model: .*)",
        "(GGML_ASSERT.*|what\\(\\):.*)",
        "(\\w*(?:Error|Exception): (?!Engine core init).*)",
        "(?i)(\\b(?:error|failed)\\b.*)",
        "^(.*\\S)"};
    const char *log = child_output(engine->child);
    const char *line = NULL;
    for (size_t i = 0; !line && i < G_N_ELEMENTS(patterns); i++)
        line = engine_match(engine, log, patterns[i]);
    return line;
}

bool engine_fault_ended(Engine *engine, Fault code, GError **error)
{
    const char *line = engine_telling_line(engine);
    return fault(error, code, "%s %s%s%s", engine->setup->name, child_ending(engine->child),
                 line ? ": " : "", line ? line : "");
}

bool engine_await(Engine *engine, const char *path, GError **error)
{
    double start = clock_now();
    for (;;) {
        child_output(engine->child); /* so that a long load can be followed in its log */
        if (child_ending(engine->child))
            return engine_fault_ended(engine, FAULT_LOAD, error);
        g_auto(HttpCall) call = {.url = engine_printf(engine, "%s%s", engine->url, path),
                                 .deadline_s = clock_now() + CALL_S};
        if (http_call(&call, NULL) && call.status == 200) {
            engine_note_ready(engine);
            return true;
        }
        double waited = clock_now() - start;
        if (waited > engine_load_seconds(engine))
            return fault(error, FAULT_LOAD, "%s was not ready after %.0f s", engine->setup->name,
                         waited);
        if (!clock_sleep(engine_load_step_s(engine), error))
            return false;
    }
}

static cJSON *call_within(Engine *engine, const char *path, const cJSON *body, double seconds,
                          GError **error)
{
    g_autofree char *json = body ? json_print(body, false) : NULL;
    g_auto(HttpCall) call = {.url = engine_printf(engine, "%s%s", engine->url, path),
                             .json = json,
                             .api_key = engine->api_key,
                             .deadline_s = clock_now() + seconds};
    cJSON *reply = NULL;
    if (http_call(&call, error)) {
        if (call.status != 200)
            reply_server_error(call.body->str, call.status, error);
        else if (!(reply = json_parse(call.body->str, path, 1, NULL)))
            g_set_error(error, FAULT, FAULT_FAILED, "the reply is not JSON");
    }
    if (!reply)
        g_prefix_error(error, "%s: ", path);
    return reply;
}

cJSON *engine_call(Engine *engine, const char *path, const cJSON *body, GError **error)
{
    return call_within(engine, path, body, body ? engine_load_seconds(engine) : CALL_S, error);
}

bool engine_call_tokenizer(Engine *engine, const char *path, const cJSON *body, GArray *ids,
                           GError **error)
{
    g_autoptr(cJSON) reply = call_within(engine, path, body, CALL_S, error);
    if (!reply)
        return false;
    const cJSON *tokens = json_get(reply, "tokens");
    const cJSON *token = NULL;
    cJSON_ArrayForEach (token, tokens) {
        if (!cJSON_IsNumber(token))
            return fault(error, FAULT_FAILED, "%s: a token is not a number", path);
        g_array_append_val(ids, token->valueint);
    }
    return ids->len || fault(error, FAULT_FAILED, "%s: the reply holds no tokens", path);
}

void engine_add_prompt(const Engine *engine, const Request *request, cJSON *body, const char *key)
{
    if (!(engine->can & CAN_TAKE_IDS)) {
        cJSON_AddStringToObject(body, key, request->text);
        return;
    }
    /* A raw node: as cJSON items, 131,072 ids would take 10 MB. */
    g_autoptr(GString) list = g_string_new("[");
    for (guint i = 0; i < request->ids->len; i++)
        g_string_append_printf(list, i ? ",%d" : "%d", g_array_index(request->ids, int, i));
    cJSON_AddRawToObject(body, key, g_string_append_c(list, ']')->str);
}

void engine_adopt_model(Engine *engine, const char *path)
{
    if (engine->model || !path || !g_path_is_absolute(path) || !http_is_loopback(engine->url))
        return;
    engine->model = engine->found_model = model_read(path, NULL);
    if (engine->model)
        engine->model_path = engine_keep(engine, path);
}

bool engine_expect(const char *setting, double asked, double got, GError **error)
{
    if (known(asked) && known(got) && asked != got)
        return fault(error, FAULT_SETTINGS, "%s is %.0f, not %.0f as asked", setting, got, asked);
    return true;
}

void engine_limit_threads(Engine *engine)
{
    const Hardware *hardware = machine_hardware(engine->machine);
    bool computes = engine_is_on_processor(engine) || engine->asked.n_gpu_layers >= 0 ||
                    engine->asked.n_cpu_moe > 0 || engine->setup->offload == FLAG_YES;
    if ((hardware->is_limited || (engine->equal_threads && computes)) &&
        !known(engine->asked.n_threads))
        engine->asked.n_threads = hardware->cores;
}

const char *engine_match(Engine *engine, const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *last = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_free(last);
        last = g_match_info_fetch(match, 1);
    }
    return engine_keep(engine, last);
}

double engine_match_number(Engine *engine, const char *text, const char *pattern)
{
    const char *found = engine_match(engine, text, pattern);
    return found ? g_ascii_strtod(found, NULL) : NAN;
}
