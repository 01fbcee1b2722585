#include "harness/campaign/chats.h"

#include "harness/base/builtin.h"
#include "harness/scenario/value.h"

#include <string.h>

#define USER "user"
#define ASSISTANT "assistant"

static bool is_blank(const char *text)
{
    return !text[strspn(text, " \t\r\n")];
}

static void add_message(cJSON *chat, const char *role, const char *text)
{
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "role", role);
    cJSON_AddStringToObject(message, "content", text);
    cJSON_AddItemToArray(chat, message);
}

static const cJSON *first_of(const cJSON *object, const char *const *keys)
{
    for (; *keys; keys++)
        if (json_get(object, *keys) && !cJSON_IsNull(json_get(object, *keys)))
            return json_get(object, *keys);
    return NULL;
}

/* A text, or a list of parts with a text each. NULL for anything else, such as an image. */
static char *join_parts(const cJSON *content)
{
    if (!cJSON_IsArray(content))
        return g_strdup(cJSON_GetStringValue(content));
    g_autoptr(GString) text = g_string_new(NULL);
    for (const cJSON *part = content->child; part; part = part->next) {
        if (!json_text(part, "text"))
            return NULL;
        g_string_append_printf(text, "%s%s", text->len ? "\n" : "", json_text(part, "text"));
    }
    return g_strdup(text->str);
}

/* OpenAI's form, or ShareGPT's. */
static bool read_message(cJSON *chat, const cJSON *message, GError **error)
{
    static const char *const roles[][2] = {{"system", "system"},   {"developer", "system"},
                                           {USER, USER},           {"human", USER},
                                           {ASSISTANT, ASSISTANT}, {"gpt", ASSISTANT}};
    const char *role =
        cJSON_GetStringValue(first_of(message, (const char *[]){"role", "from", NULL}));
    g_autofree char *text =
        join_parts(first_of(message, (const char *[]){"content", "value", NULL}));
    int number = cJSON_GetArraySize(chat) + 1;
    if (!text || cJSON_GetArraySize(json_get(message, "tool_calls")))
        return fail(error, ERROR_INPUT,
                    "message %d needs a content of text alone, without images or tool calls",
                    number);
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++) {
        if (text_is(role, roles[i][0])) {
            add_message(chat, roles[i][1], text);
            return true;
        }
    }
    return fail(error, ERROR_INPUT, "message %d needs the role system, user or assistant", number);
}

/* What follows the user's last message is the answer that the model is to write itself. */
static bool drop_answer(cJSON *chat, GError **error)
{
    for (int last = cJSON_GetArraySize(chat) - 1; last >= 0; last--) {
        const cJSON *message = cJSON_GetArrayItem(chat, last);
        if (text_is(json_text(message, "role"), USER))
            return !is_blank(json_text(message, "content")) ||
                   fail(error, ERROR_INPUT, "the prompt is empty");
        cJSON_DeleteItemFromArray(chat, last);
    }
    return fail(error, ERROR_INPUT, "the chat has no message of the user's");
}

static bool add_chat(cJSON *chats, int *count, const cJSON *item, GError **error)
{
    static const char *const keys[] = {
        "messages", "conversations", "conversation", "turns", "prompt", "text", NULL};
    const cJSON *object = cJSON_IsObject(json_get(item, "body")) ? json_get(item, "body") : item;
    const cJSON *value = cJSON_IsObject(object) ? first_of(object, keys) : object;
    /* Later turns need the model's answers to the earlier ones. */
    if (value && value == json_get(object, "turns") && cJSON_IsString(value->child))
        value = value->child;
    if (++*count > CHATS_MOST)
        return fail(error, ERROR_INPUT, "more than the limit of %d prompts", CHATS_MOST);
    if (!value || !(cJSON_IsString(value) || cJSON_IsArray(value)))
        return fail(error, ERROR_INPUT,
                    "expected \"messages\" with a list, or \"prompt\" with a text");
    cJSON *chat = cJSON_CreateArray();
    cJSON_AddItemToArray(chats, chat);
    if (value != object && json_text(object, "system"))
        add_message(chat, "system", json_text(object, "system"));
    if (cJSON_IsString(value))
        add_message(chat, USER, value->valuestring);
    for (const cJSON *message = value->child; message; message = message->next)
        if (!read_message(chat, message, error))
            return false;
    return drop_answer(chat, error);
}

static bool read_document(cJSON *chats, const cJSON *json, const char *name, GError **error)
{
    int count = 0;
    bool is_list =
        cJSON_IsArray(json) && !first_of(json->child, (const char *[]){"role", "from", NULL});
    for (const cJSON *item = is_list ? json->child : json; item; item = item->next)
        if (!add_chat(chats, &count, item, error))
            return fail_at(error, "%s: prompt %d: ", name, count);
    return true;
}

static bool read_json(cJSON *chats, const char *text, const char *name, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    char **first = lines;
    while (is_blank(*first))
        first++;
    g_autoptr(cJSON) whole = cJSON_ParseWithOpts(text, NULL, true);
    const char *start = *first + strspn(*first, " \t");
    /* A document of several lines starts with a bare bracket. */
    if ((whole && (*start == '[' || strchr(text, '\n'))) || is_blank(start + 1)) {
        g_autoptr(cJSON) json = json_parse(text, name, 1, error);
        return json && read_document(chats, json, name, error);
    }
    int count = 0;
    for (size_t i = 0; lines[i]; i++) {
        if (is_blank(lines[i]))
            continue;
        g_autoptr(cJSON) json = json_parse(lines[i], name, i + 1, error);
        if (!json)
            return false;
        if (!add_chat(chats, &count, json, error))
            return fail_at(error, "%s:%zu: ", name, i + 1);
    }
    return true;
}

static bool read_text(cJSON *chats, const char *text, const char *name, GError **error)
{
    static const char rule[] = "^---[ \t]*$";
    GRegexCompileFlags flags = G_REGEX_MULTILINE | G_REGEX_RAW;
    g_auto(GStrv) parts = g_regex_match_simple(rule, text, flags, 0)
                              ? g_regex_split_simple(rule, text, flags, 0)
                              : g_strsplit(text, "\n", -1);
    int count = 0;
    for (char **part = parts; *part; part++) {
        g_autoptr(cJSON) item = is_blank(*part) ? NULL : cJSON_CreateString(g_strstrip(*part));
        if (item && !add_chat(chats, &count, item, error))
            return fail_at(error, "%s: ", name);
    }
    return true;
}

cJSON *chats_read(TextReader *reader, GError **error)
{
    const char *name = text_name(reader);
    g_autofree char *text = text_read_all(reader, CHATS_MOST_BYTES, error);
    if (!text)
        return NULL;
    bool is_json =
        g_regex_match_simple("\\.(nd)?jsonl?(\\.gz)?$", name, G_REGEX_CASELESS | G_REGEX_RAW, 0) ||
        g_regex_match_simple("\\A\\s*(\\{\\s*\"|\\[\\s*[{[\"])", text, G_REGEX_RAW, 0);
    g_autoptr(cJSON) chats = cJSON_CreateArray();
    if (!is_blank(text) && !(is_json ? read_json : read_text)(chats, text, name, error))
        return NULL;
    if (chats->child)
        return g_steal_pointer(&chats);
    g_set_error(error, TOKCAL_ERROR, ERROR_INPUT, "%s: the file holds no prompt", name);
    return NULL;
}

cJSON *chats_builtin(const char *content)
{
    g_autofree char *path = g_strdup_printf("protocols/prompts-%s.txt", content);
    const BuiltinFile *file = builtin_find(path);
    g_autoptr(TextReader) reader = text_open_memory(path, file->text, file->length);
    return chats_read(reader, NULL);
}

double chat_bytes(const cJSON *chat)
{
    size_t bytes = 0;
    for (const cJSON *message = chat->child; message; message = message->next)
        bytes += strlen(json_text(message, "content"));
    return (double)bytes;
}

size_t chats_unquoted_length(const cJSON *chats, const char *text)
{
    enum { TELLING_BYTES = 24 };
    size_t length = strlen(text);
    for (const cJSON *chat = chats ? chats->child : NULL; chat; chat = chat->next)
        for (const cJSON *message = chat->child; message; message = message->next) {
            const char *content = json_text(message, "content");
            g_autofree char *start =
                g_strndup(content, MIN(strcspn(content, "\n\"\\"), TELLING_BYTES));
            const char *at = strlen(start) >= TELLING_BYTES / 2 ? strstr(text, start) : NULL;
            length = at ? MIN(length, (size_t)(at - text)) : length;
        }
    return length;
}
