#include "harness/campaign/prompt.h"

#include "harness/base/builtin.h"
#include "harness/campaign/chats.h"

#include <string.h>

enum {
    LABEL_TOKENS = 10, /* BOS, "[run:" byte by byte, and a few letters that two nonces share */
    MOST_SHARED_TOKENS = 64,
    MOST_TEMPLATE_TOKENS = 512,
    NONCE_SPREAD_TOKENS = 16, /* nonces differ in their number of tokens */
    MOST_PROBES = 4,
    MOST_TOKENIZATIONS = 24,
    MOST_CHARS_PER_TOKEN = 16,
};
static const double guessed_tokens_per_char = 1 / 3.8;
static const double tolerance = 0.01;
static const char long_answer[] =
    "\n\nWrite a very long story of twenty chapters.\n\nChapter 1\n\n";

static const BuiltinFile *filler(void)
{
    return builtin_find("protocols/filler.txt");
}

static bool is_exact(const Sizer *sizer)
{
    unsigned needed = CAN_TOKENIZE | CAN_TAKE_IDS;
    return (sizer->engine->can & needed) == needed;
}

/* GLib seeds its shared generator from the system, so no campaign's seed can repeat a nonce. */
static void renew_nonce(Prompt *prompt)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    for (size_t i = 0; i < NONCE_LENGTH; i++)
        prompt->nonce[i] = letters[g_random_int_range(0, sizeof letters - 1)];
}

void prompt_append_filler(GString *text, size_t chars)
{
    const BuiltinFile *file = filler();
    for (size_t done = 0; done < chars; done += file->length)
        g_string_append_len(text, file->text, (gssize)MIN(file->length, chars - done));
}

static void write_text(Prompt *prompt, const Sizer *sizer, double chars)
{
    prompt->filler_chars = (size_t)fmax(0, round(chars));
    g_string_printf(prompt->text, PROMPT_LABEL "%s] ", prompt->nonce);
    prompt_append_filler(prompt->text, prompt->filler_chars);
    /* Even with ignore_eos: some servers accept it and do not obey. */
    if (!track_is_prefill(sizer->track))
        g_string_append(prompt->text, long_answer);
}

static bool tokenize(Prompt *prompt, const Sizer *sizer, double chars, GError **error)
{
    Engine *engine = sizer->engine;
    write_text(prompt, sizer, chars);
    g_array_set_size(prompt->ids, 0);
    return engine->setup->ops->tokenize(engine, prompt->text->str, prompt->ids, error);
}

/* Cutting the ids is exact; cutting the text and tokenizing it again is not. */
static bool cut_ids(Prompt *prompt, Sizer *sizer, double tokens, GError **error)
{
    /* With room to spare, so that the cut falls in the filler. */
    double wanted = 1.05 * tokens + sizeof long_answer;
    for (double chars = wanted / sizer->tokens_per_char;; chars *= 2) {
        if (!tokenize(prompt, sizer, chars, error))
            return false;
        if (prompt->ids->len >= tokens + sizeof long_answer)
            break;
        if (chars > MOST_CHARS_PER_TOKEN * wanted)
            return fault(error, FAULT_PROMPT_LENGTH, "the tokenizer cuts the text at %u tokens",
                         prompt->ids->len);
    }
    sizer->tokens_per_char = (double)prompt->ids->len / (double)prompt->text->len;
    g_array_set_size(prompt->ids, (guint)tokens);
    return true;
}

/* The count hardly ever falls as the text grows, so interpolation between two cuts finds it. */
static bool search_text(Prompt *prompt, Sizer *sizer, double tokens, GError **error)
{
    double short_chars = 0, long_chars = MOST_CHARS_PER_TOKEN * tokens;
    double chars = (tokens - sizer->bare_tokens) / sizer->tokens_per_char;
    for (int i = 0; i < MOST_TOKENIZATIONS; i++) {
        chars = CLAMP(round(chars), short_chars, long_chars);
        if (!tokenize(prompt, sizer, chars, error))
            return false;
        double count = prompt->ids->len + sizer->template_tokens;
        if (count == tokens || (count > tokens && chars == 0))
            break;
        if (count > sizer->bare_tokens + 4 * NONCE_SPREAD_TOKENS && chars > 0)
            sizer->tokens_per_char = (count - sizer->bare_tokens) / chars;
        if (count < tokens)
            short_chars = chars + 1;
        else
            long_chars = chars - 1;
        if (short_chars > long_chars)
            break;
        chars += (tokens - count) / sizer->tokens_per_char;
    }
    return true;
}

/* The server's count of a prompt with this much filler; NAN if it gives none. */
static bool probe(Prompt *prompt, Sizer *sizer, double chars, Timeouts timeouts, double *count,
                  GError **error)
{
    Engine *engine = sizer->engine;
    for (;;) {
        renew_nonce(prompt);
        write_text(prompt, sizer, chars);
        g_auto(Reply) reply;
        reply_init(&reply);
        g_autoptr(GError) cause = NULL;
        Request request = {.text = prompt->text->str, .max_tokens = 1};
        if (engine_generate(engine, &request, 1, timeouts, &reply, &cause)) {
            *count = reply.input_tokens;
            return true;
        }
        const EngineOps *ops = engine->setup->ops;
        if (!is_fault(cause) || !ops->adapt || !ops->adapt(engine, cause->message)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
    }
}

/* The filler repeats, so a probe of one round of it tells the count of any longer prompt. The
 * first has one character for each token, and so fits any context that the track fits. */
static bool probe_filler(Prompt *prompt, Sizer *sizer, Timeouts timeouts, GError **error)
{
    double wanted = sizer->track->input - sizer->bare_tokens;
    double round_chars = (double)filler()->length;
    double chars = wanted;
    for (int i = 0; i < MOST_PROBES && wanted > NONCE_SPREAD_TOKENS; i++) {
        double count = NAN;
        chars = round(fmin(chars, round_chars));
        if (!probe(prompt, sizer, chars, timeouts, &count, error))
            return false;
        double filled = count - sizer->bare_tokens;
        if (!(filled * MOST_CHARS_PER_TOKEN > chars))
            break;
        sizer->tokens_per_char = filled / chars;
        if (fabs(filled - wanted) <= fmax(tolerance * wanted, NONCE_SPREAD_TOKENS) / 4 ||
            (chars == round_chars && filled < wanted))
            break;
        chars = wanted / sizer->tokens_per_char;
    }
    return true;
}

static bool prepare(Prompt *prompt, Sizer *sizer, Timeouts timeouts, GError **error)
{
    sizer->tokens_per_char = guessed_tokens_per_char;
    if (is_exact(sizer))
        return true;
    double count = NAN;
    if (!probe(prompt, sizer, 0, timeouts, &count, error))
        return false;
    sizer->bare_tokens = known_or(count, 0);
    if (!(sizer->engine->can & CAN_TOKENIZE))
        return !known(count) || probe_filler(prompt, sizer, timeouts, error);
    if (!tokenize(prompt, sizer, 0, error))
        return false;
    sizer->template_tokens = known_or(count - prompt->ids->len, 0);
    return true;
}

static void set_bounds(Prompt *prompt, const Sizer *sizer, double tokens)
{
    bool is_prefill = track_is_prefill(sizer->track);
    bool has_tokenizer = sizer->engine->can & CAN_TOKENIZE;
    double slack = is_prefill ? fmax(tolerance * tokens, NONCE_SPREAD_TOKENS / 2.0)
                              : fmax(tolerance * tokens, NONCE_SPREAD_TOKENS);
    /* A template and the nonce can fill a generation's short prompt. Its depth is recorded. */
    double bare = is_prefill ? 0 : fmin(sizer->bare_tokens, MOST_TEMPLATE_TOKENS);
    prompt->least_tokens = is_exact(sizer) ? tokens : tokens - slack;
    prompt->most_tokens = is_exact(sizer) ? tokens : fmax(tokens, bare) + slack;
    double shared = has_tokenizer ? sizer->template_tokens + LABEL_TOKENS : sizer->bare_tokens;
    prompt->shared_tokens = CLAMP(shared, LABEL_TOKENS, MOST_SHARED_TOKENS);
    prompt->count_source = has_tokenizer ? "tokenizer" : "server";
}

static bool begin(Prompt *prompt, Sizer *sizer, Timeouts timeouts, GError **error)
{
    *prompt = (Prompt){.text = g_string_new(NULL), .ids = g_array_new(FALSE, FALSE, sizeof(int))};
    if (!sizer->is_ready && !prepare(prompt, sizer, timeouts, error))
        return false;
    sizer->is_ready = true;
    renew_nonce(prompt);
    return true;
}

bool prompt_make(Prompt *prompt, Sizer *sizer, double tokens, Timeouts timeouts, GError **error)
{
    if (!begin(prompt, sizer, timeouts, error))
        return false;
    set_bounds(prompt, sizer, tokens);
    if (is_exact(sizer))
        return cut_ids(prompt, sizer, tokens, error);
    if (sizer->engine->can & CAN_TOKENIZE)
        return search_text(prompt, sizer, tokens, error);
    write_text(prompt, sizer, (tokens - sizer->bare_tokens) / sizer->tokens_per_char);
    return true;
}

const char *prompt_content(const Engine *engine, const Track *track)
{
    if (track_is_prefill(track))
        return NULL;
    /* An engine may speculate without being asked to. */
    bool needs_text =
        settings_speculate(&engine->facts.settings) && engine->facts.acceptance_forced != FLAG_YES;
    return !engine->asked.content && needs_text && !engine->setup->chats ? CHATS_USUAL_CONTENT
                                                                         : engine->asked.content;
}

bool prompt_is_real(const Engine *engine, const Track *track)
{
    return !track_is_prefill(track) && (engine->setup->chats || prompt_content(engine, track));
}

/* The nonce and the filler go before the first message. */
static bool write_chat(Prompt *prompt, Engine *engine, const cJSON *chat, double filler_chars,
                       GError **error)
{
    const EngineOps *ops = engine->setup->ops;
    g_string_printf(prompt->text, PROMPT_LABEL "%s]\n", prompt->nonce);
    prompt_append_filler(prompt->text, (size_t)filler_chars);
    g_string_append_printf(prompt->text, "%s%s", filler_chars > 0 ? "\n\n" : "",
                           json_text(chat->child, "content"));
    cJSON_Delete(prompt->messages);
    prompt->messages = cJSON_Duplicate(chat, true);
    cJSON_ReplaceItemInObject(prompt->messages->child, "content",
                              cJSON_CreateString(prompt->text->str));
    if (!ops->render)
        return true;
    g_autoptr(cJSON) messages = g_steal_pointer(&prompt->messages);
    g_autofree char *text = ops->render(engine, messages, error);
    g_array_set_size(prompt->ids, 0);
    return text &&
           ops->tokenize(engine, g_string_assign(prompt->text, text)->str, prompt->ids, error);
}

static bool fill_chat(Prompt *prompt, Sizer *sizer, const cJSON *chat, GError **error)
{
    enum { LEAST_FILLER_TOKENS = 64 };
    double tokens = sizer->track->input, chars = 0;
    if (!write_chat(prompt, sizer->engine, chat, 0, error))
        return false;
    double own = prompt->messages ? sizer->bare_tokens + chat_bytes(chat) * guessed_tokens_per_char
                                  : prompt->ids->len;
    double count = own;
    for (int i = 0; i < MOST_PROBES && tokens - own > LEAST_FILLER_TOKENS &&
                    fabs(count - tokens) > tolerance * tokens;
         i++) {
        chars = round((tokens - own) / sizer->tokens_per_char);
        if (!write_chat(prompt, sizer->engine, chat, chars, error))
            return false;
        count = prompt->messages ? tokens : prompt->ids->len;
        if (count > own)
            sizer->tokens_per_char = (count - own) / chars;
    }
    prompt->expected_tokens = count;
    /* Of a chat that the server templates, the count can only show that it was not cut. */
    prompt->least_tokens = prompt->messages ? 0.75 * chars * sizer->tokens_per_char +
                                                  chat_bytes(chat) / MOST_CHARS_PER_TOKEN
                                            : count;
    prompt->most_tokens = prompt->messages ? INFINITY : count;
    return true;
}

bool prompt_make_real(Prompt *prompt, Sizer *sizer, size_t number, Timeouts timeouts,
                      GError **error)
{
    Engine *engine = sizer->engine;
    if (!begin(prompt, sizer, timeouts, error))
        return false;
    g_autoptr(cJSON) builtin =
        engine->setup->chats ? NULL : chats_builtin(prompt_content(engine, sizer->track));
    const cJSON *chats = builtin ? builtin : engine->setup->chats;
    int count = cJSON_GetArraySize(chats), index = (int)(number % (size_t)count);
    /* A nonce hardly changes the answer. The runner restarts such an engine after each run. */
    if (engine->remembers_answers && engine->facts.acceptance_forced != FLAG_YES &&
        (!engine->child || engine_setup_requests(engine->setup) > count))
        return fault(error, FAULT_CACHE_HIT, "the server drafts from its other answers, so %s",
                     engine->child ? "each request needs a prompt of its own"
                                   : "tokcal must start it anew for each run");
    if (!fill_chat(prompt, sizer, cJSON_GetArrayItem(chats, index), error))
        return false;
    prompt->may_end = engine->facts.acceptance_forced != FLAG_YES;
    prompt->shared_tokens = 2 * MOST_SHARED_TOKENS; /* a template may bring its own system prompt */
    prompt->count_source = prompt->messages ? "server" : "tokenizer";
    if (prompt->least_tokens + sizer->track->output > engine->facts.context)
        return fault(error, FAULT_CONTEXT,
                     "prompt %d and its answer need at least %.0f tokens, and the context is %.0f",
                     index + 1, prompt->least_tokens + sizer->track->output, engine->facts.context);
    return true;
}

void prompt_clear(Prompt *prompt)
{
    g_clear_pointer(&prompt->messages, cJSON_Delete);
    if (prompt->text)
        g_string_free(g_steal_pointer(&prompt->text), TRUE);
    g_clear_pointer(&prompt->ids, g_array_unref);
}

void sizer_learn(Sizer *sizer, const Prompt *prompt, double counted_tokens)
{
    double wanted = sizer->track->input;
    double filled = counted_tokens - sizer->bare_tokens;
    /* A count that is far off means a prompt that was cut, and a longer one would not mend that. */
    bool is_near = fabs(counted_tokens - wanted) < wanted / 4;
    if (!(sizer->engine->can & CAN_TOKENIZE) && is_near && filled > 4 * NONCE_SPREAD_TOKENS &&
        prompt->filler_chars)
        sizer->tokens_per_char = filled / (double)prompt->filler_chars;
}
