/* What vLLM and SGLang share: PyTorch underneath, and the OpenAI protocol with token ids. */
#pragma once

#include "harness/engine/openai_api.h"

extern const char *const torch_server_formats[];
SettingSet torch_server_settings(void);

/* Adds the address and the model's name to command, starts it, and waits until it is healthy.
 * Variables that start with prefix tune the engine, so they pass, and go into engine_args.
 * Takes env over. */
bool torch_server_launch(Engine *engine, GPtrArray *command, char **env, const char *prefix,
                         GError **error);

/* Sets the facts for one of PyTorch's device types, which may be NULL. */
void torch_server_set_device(Engine *engine, const char *type, double gpus);
/* Whether a launched server has the context that was asked for. */
bool torch_server_check_context(const Engine *engine, GError **error);
/* Sets what the engine can do from what the server says of itself. */
void torch_server_set_cache(Engine *engine, bool cache_is_off);

bool torch_server_tokenize(Engine *engine, const char *text, GArray *ids, GError **error);
cJSON *torch_server_request(const Engine *engine, const Request *request);
