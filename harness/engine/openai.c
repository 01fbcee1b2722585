/* Any OpenAI-compatible server. What it can do is found out by asking it. */
#include "harness/engine/llama_drafts.h"
#include "harness/engine/openai_api.h"
#include "harness/host/clock.h"

#include <string.h>

/* llama.cpp reads "content", vLLM and SGLang "prompt". */
static bool tokenize(Engine *engine, const char *text, GArray *ids, GError **error)
{
    g_autoptr(cJSON) body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "model", engine->served_name);
    cJSON_AddStringToObject(body, "content", text);
    cJSON_AddStringToObject(body, "prompt", text);
    return engine_call_tokenizer(engine, "/tokenize", body, ids, error);
}

static bool inspect(Engine *engine, GError **error)
{
    if (!openai_choose_model(engine, error))
        return false;
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int));
    if (tokenize(engine, "tokcal", ids, NULL))
        engine->can |= CAN_TOKENIZE;
    llama_drafts_ask(engine);
    return clock_may_continue(error);
}

static bool adapt(Engine *engine, const char *refusal)
{
    if ((engine->can & CAN_IGNORE_EOS) && strstr(refusal, "ignore_eos")) {
        engine->can &= ~(unsigned)CAN_IGNORE_EOS;
        return true;
    }
    /* Base models have no chat template, and some servers no chat endpoint. */
    if (g_str_equal(engine->generate_path, OPENAI_CHAT) &&
        g_regex_match_simple("^HTTP (404|405|501)|chat.template", refusal, G_REGEX_CASELESS, 0)) {
        engine->generate_path = OPENAI_COMPLETIONS;
        return true;
    }
    return false;
}

const EngineOps openai_ops = {
    .name = "openai",
    .can = CAN_IGNORE_EOS,
    .inspect = inspect,
    .tokenize = tokenize,
    .generate_path = OPENAI_CHAT,
    .chat_path = OPENAI_CHAT,
    .request = openai_request,
    .read_event = openai_read_event,
    .adapt = adapt,
};
