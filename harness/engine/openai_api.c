#include "harness/engine/openai_api.h"

#include "harness/engine/llama_cpp.h"

bool openai_choose_model(Engine *engine, GError **error)
{
    /* With a name given, a server need not have the list. */
    g_autoptr(cJSON) list =
        engine_call(engine, "/v1/models", NULL, engine->served_name ? NULL : error);
    if (!list)
        return engine->served_name;
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(4, NULL, TRUE);
    const cJSON *chosen = NULL;
    const cJSON *entry = NULL;
    cJSON_ArrayForEach (entry, json_get(list, "data")) {
        const char *id = json_text(entry, "id");
        if (id)
            g_ptr_array_add(names, (char *)id);
        if (id && (!engine->served_name || g_str_equal(id, engine->served_name)))
            chosen = entry;
    }
    /* A server with one model often answers to any name, and the record would then lie. */
    if (names->len ? !chosen || (!engine->served_name && names->len > 1) : !engine->served_name) {
        g_autofree char *all = g_strjoinv(", ", (char **)names->pdata);
        return fault(error, FAULT_LOAD, "name one of the server's models with --model; it has: %s",
                     *all ? all : "none");
    }
    if (!chosen)
        return true;
    engine->served_name = engine_keep(engine, json_text(chosen, "id"));
    engine->facts.context = json_number(chosen, "max_model_len");
    engine_adopt_model(engine, json_text(chosen, "root"));
    engine_adopt_model(engine, engine->served_name);
    return true;
}

cJSON *openai_wake_model(Engine *engine, GError **error)
{
    g_autoptr(cJSON) body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "model", engine->served_name);
    cJSON_AddStringToObject(body, "prompt", "Hello");
    json_add_number(body, "max_tokens", 1);
    return engine_call(engine, OPENAI_COMPLETIONS, body, error);
}

cJSON *openai_request(const Engine *engine, const Request *request)
{
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "model", engine->served_name);
    if (request->messages) {
        cJSON_AddItemToObject(body, "messages", cJSON_Duplicate(request->messages, true));
    } else if (g_str_has_suffix(engine->generate_path, "/chat/completions")) {
        cJSON *message = cJSON_CreateObject();
        cJSON_AddStringToObject(message, "role", "user");
        cJSON_AddStringToObject(message, "content", request->text);
        cJSON_AddItemToArray(cJSON_AddArrayToObject(body, "messages"), message);
    } else {
        engine_add_prompt(engine, request, body, "prompt");
    }
    json_add_number(body, "max_tokens", request->max_tokens);
    json_add_number(body, "temperature", request->temperature);
    cJSON_AddTrueToObject(body, "stream");
    cJSON_AddTrueToObject(cJSON_AddObjectToObject(body, "stream_options"), "include_usage");
    if (engine->can & CAN_IGNORE_EOS && !request->may_end)
        cJSON_AddTrueToObject(body, "ignore_eos");
    return body;
}

static void read_choice(const cJSON *choice, Reply *reply)
{
    static const char *const proper_ends[] = {"stop", "length", "eos", "eos_token", NULL};
    const cJSON *delta = json_get(choice, "delta");
    const char *ending = json_text(choice, "finish_reason");
    const char *text = delta ? json_text(delta, "content") : json_text(choice, "text");
    const char *thought = json_text(delta, "reasoning_content");
    if (!thought || !*thought)
        thought = json_text(delta, "reasoning");
    if (thought && *thought) {
        reply->saw_reasoning = true;
        text = thought;
    }
    bool is_end = ending && *ending;
    /* Empty text before the first token is a preamble; after it, a token that prints nothing. */
    if (text && (*text || (reply->pieces->len && !is_end && !reply->finished)))
        reply_add_piece(reply, text);
    reply->withheld |= !delta && json_get(choice, "message");
    reply->finished |= is_end;
    reply->hit_limit |= text_is(ending, "length");
    if (is_end && !g_strv_contains(proper_ends, ending))
        reply_fault(reply, FAULT_FAILED, "the server ended the answer with \"%.80s\"", ending);
}

void openai_read_event(const cJSON *event, Reply *reply)
{
    const cJSON *usage = json_get(event, "usage");
    const cJSON *choice = cJSON_GetArrayItem(json_get(event, "choices"), 0);
    bool is_first = !reply->pieces->len;
    read_choice(choice, reply);
    /* A proxy such as llama-swap streams a notice of its own while it has the model loaded. */
    if (is_first)
        reply->has_nameless = reply->saw_reasoning && !json_get(event, "id");
    else if (reply->has_nameless && json_get(choice, "delta") && json_get(event, "id") &&
             !reply->finished)
        reply_fault(reply, FAULT_RELOADED,
                    "a proxy sent text of its own before the server's answer");
    reply_take_count(&reply->input_tokens, usage, "prompt_tokens");
    reply_take_count(&reply->output_tokens, usage, "completion_tokens");
    reply_take_count(&reply->cached_tokens, json_get(usage, "prompt_tokens_details"),
                     "cached_tokens");
    llama_cpp_read_timings(json_get(event, "timings"), reply);
    if (json_number(json_get(usage, "completion_tokens_details"), "reasoning_tokens") > 0)
        reply->withheld |= !reply->saw_reasoning;
}
