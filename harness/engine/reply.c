#include "harness/engine/reply.h"

#include <string.h>

enum { LONGEST_MESSAGE = 2000 };

void reply_init(Reply *reply)
{
    *reply = (Reply){.pieces = g_array_new(FALSE, FALSE, sizeof(Piece)),
                     .input_tokens = NAN,
                     .output_tokens = NAN,
                     .cached_tokens = NAN,
                     .prompt_s = NAN,
                     .generation_s = NAN,
                     .drafts = DRAFTS_UNKNOWN};
}

void reply_clear(Reply *reply)
{
    g_array_unref(reply->pieces);
    g_clear_error(&reply->error);
}

void reply_add_piece(Reply *reply, const char *text)
{
    Piece piece = {reply->now_s, MAX(strlen(text), 1)};
    g_array_append_val(reply->pieces, piece);
    reply->empty_pieces += !*text;
}

void reply_take_count(double *count, const cJSON *object, const char *key)
{
    double value = json_number(object, key);
    if (value >= 0 && value < 1e9 && value == floor(value))
        *count = value;
}

void reply_fault(Reply *reply, Fault code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!reply->error)
        reply->error = g_error_new_valist(FAULT, (int)code, format, arguments);
    va_end(arguments);
}

static const char *find_message(const cJSON *json)
{
    static const char *const keys[] = {"error", "message", "detail"};
    const char *message = cJSON_GetStringValue(json);
    for (size_t i = 0; json && !message && i < G_N_ELEMENTS(keys); i++)
        message = find_message(json_get(json, keys[i]));
    return message;
}

bool reply_server_error(const char *body, long http_status, GError **error)
{
    /* As llama.cpp, Ollama, vLLM, SGLang, TGI, TensorRT-LLM, LMDeploy, LM Studio, TabbyAPI and the
     * hosted services word it. */
    static const char too_long[] =
        "context[ _](size|length|window|limit|overflow)|(overflows?|exceeds?) (the )?(\\w+'?s? "
        ")?context"
        "|max(imum)?[ _](model|allowed|input|prompt|sequence|seq|num|number of|total)[ "
        "_](len|tokens)"
        "|(prompt|input)( is)? too long|too many (input |prompt )tokens|session_len"
        "|`inputs` (tokens \\+|must have less)|reduce the (length|prompt)"
        "|n_keep|(>=?|exceeds?|than) n_ctx|cannot truncate|context (is )?(full|exceeded)|out of "
        "context"
        "|max_position_embeddings|(exceeds?|over|than) (the )?(model'?s? )?(max(imum)?|input)[ "
        "_]length"
        "|(prompt|input|sequence|request)( length)?( \\(?\\d+[ \\w]*\\)?)? (is )?(longer|greater) "
        "than"
        "|(sequence|message|conversation)s?( is| are)? too long|prompt exceeds the";
    g_autoptr(cJSON) json = json_parse(body, "", 1, NULL);
    const char *message = find_message(json) ? find_message(json) : body;
    g_autofree char *start = g_utf8_make_valid(body, (gssize)strnlen(body, LONGEST_MESSAGE));
    g_autofree char *shown = g_utf8_make_valid(message, (gssize)strnlen(message, LONGEST_MESSAGE));
    bool is_rate_limit = http_status == 429; /* which speaks of too many tokens too */
    Fault code = !is_rate_limit && g_regex_match_simple(too_long, start, G_REGEX_CASELESS, 0)
                     ? FAULT_CONTEXT
                     : FAULT_FAILED;
    if (!http_status)
        return fault(error, code, "the server reported: %s", g_strstrip(shown));
    return fault(error, code, "HTTP %ld: %s%s", http_status, g_strstrip(shown),
                 http_status == 401 ? " (an API key goes in TOKCAL_API_KEY)" : "");
}
