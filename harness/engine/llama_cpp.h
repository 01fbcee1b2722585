/* What the engines that run llama.cpp share: its flags, and the facts in its log and replies. */
#pragma once

#include "harness/engine/adapter.h"

extern const char *const llama_cpp_formats[];

/* The settings that have a flag. */
SettingSet llama_cpp_settings(void);
/* Adds a flag for each known setting, unless the extra arguments hold it. A NULL help stands for a
 * recent llama-server's. */
void llama_cpp_add_settings(Engine *engine, GPtrArray *command, Settings told, const char *help);

/* Adds a slot for each request, and each one's context unless that is unknown. */
void llama_cpp_add_slots(Engine *engine, GPtrArray *command, double context);

/* The program with the model and the settings. */
GPtrArray *llama_cpp_command(Engine *engine, const char *help);
/* Adds the extra arguments and the choice of devices, which separator joins, and starts it. */
bool llama_cpp_spawn(Engine *engine, GPtrArray *command, const char *help, const char *separator,
                     GError **error);

/* The log of a llama-server that says it is ready, once the lines of its load are all there. */
const char *llama_cpp_await_log(Engine *engine);
/* Facts from the system_info line: the processor features in use, and the threads. */
void llama_cpp_read_system(Engine *engine, const char *log);
/* Facts from the log of a load: the settings, and where the model lies. */
void llama_cpp_read_load(Engine *engine, const char *whole_log);
/* The settings in a result of llama-bench. */
void llama_cpp_read_result(Engine *engine, const cJSON *result);
void llama_cpp_set_build(Engine *engine, double number, const char *commit);
/* Whether the facts are the settings that were asked for. */
bool llama_cpp_check(Engine *engine, GError **error);

/* The counts in a "timings" object, which llama-server adds on every endpoint. It may be NULL. */
void llama_cpp_read_timings(const cJSON *timings, Reply *reply);
/* Turns the prompt cache off for the request, or on for a turn. */
void llama_cpp_add_cache(const Engine *engine, const Request *request, cJSON *body);
