/* What the engines' files share. Failures are faults, or an interruption. */
#pragma once

#include "harness/engine/engine.h"
#include "harness/scenario/engine_flags.h"

/* Formats text that lasts as long as the engine. */
const char *engine_printf(Engine *engine, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A copy that lasts as long as the engine; NULL stays NULL. */
const char *engine_keep(Engine *engine, const char *text);

/* A command line that starts with the engine's program. It borrows its texts. */
GPtrArray *engine_command(const Engine *engine);
void command_add(GPtrArray *command, ...) G_GNUC_NULL_TERMINATED;
/* Adds the flag and the value, if the value is known. */
void command_add_number(Engine *engine, GPtrArray *command, const char *flag, double value);

/* Those that a campaign can give such an engine; the others are unknown. */
Settings engine_settings_taken(const EngineOps *ops, const Settings *settings);
/* What the engine is to be told: the settings, the backend and the context that were asked for. */
Scenario engine_told(const Engine *engine);
/* Adds the flags for that to command and the variables to env, which it takes over and returns. */
char **command_add_settings(Engine *engine, const Scenario *told, GPtrArray *command, char **env);

/* Adds the campaign's extra arguments. */
void command_add_arguments(const Engine *engine, GPtrArray *command);

/* Our environment without the API key and without variables whose names start with a match of
 * pattern, since they would change settings unseen. Free with g_strfreev. */
char **engine_environment(const char *pattern);
/* Sets variables from pairs of a name and a value. Takes env over, as g_environ_setenv does. */
char **environment_set(char **env, ...) G_GNUC_NULL_TERMINATED;
/* Makes engine->scratch. */
bool engine_make_scratch(Engine *engine, GError **error);
/* Puts text, or a link to the file at target, at a path under engine->scratch. */
bool engine_put_text(Engine *engine, const char *path, const char *text, GError **error);
bool engine_put_link(Engine *engine, const char *path, const char *target, GError **error);
bool engine_spawn(Engine *engine, GPtrArray *command, char **env, GError **error);
/* Sets the facts' load_s. An engine that loads its model later calls it again. */
void engine_note_ready(Engine *engine);
/* How long to wait between two looks at a load, so that its time errs by a few per cent at most. */
double engine_load_step_s(const Engine *engine);
/* Waits for path to answer 200 while watching the child, and notes that it is ready. */
bool engine_await(Engine *engine, const char *path, GError **error);
/* How long loading the model may take. */
double engine_load_seconds(const Engine *engine);
/* The line of the child's log that best tells what went wrong, or NULL. */
const char *engine_telling_line(Engine *engine);
/* A fault that says how the child ended, with the telling line of its log. Is false. */
bool engine_fault_ended(Engine *engine, Fault code, GError **error);

/* A GET, or a POST of body, which may take as long as a load. Returns a 200 reply's JSON. */
cJSON *engine_call(Engine *engine, const char *path, const cJSON *body, GError **error);
/* Posts body, and appends the reply's "tokens". */
bool engine_call_tokenizer(Engine *engine, const char *path, const cJSON *body, GArray *ids,
                           GError **error);
/* Adds the request's ids or text to body under key. */
void engine_add_prompt(const Engine *engine, const Request *request, cJSON *body, const char *key);

/* For an attached server that names its model's path: reads the shape, if that is on this
 * machine. */
void engine_adopt_model(Engine *engine, const char *path);
/* A FAULT_SETTINGS if both values are known and differ. */
bool engine_expect(const char *setting, double asked, double got, GError **error);

/* Unless threads were asked for, asks for those that an affinity or a cgroup leaves: llama.cpp and
 * Ollama count the whole machine's. With equal_threads, for one a core if the processor computes.
 */
void engine_limit_threads(Engine *engine);

/* The first group of the pattern's last match in text, or NULL. ^ and $ match at each line. */
const char *engine_match(Engine *engine, const char *text, const char *pattern);
double engine_match_number(Engine *engine, const char *text, const char *pattern);
