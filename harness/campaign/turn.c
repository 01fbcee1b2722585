#include "harness/campaign/turn.h"

#include "harness/engine/openai_api.h"

#include <string.h>

/* Each run's prefix is a stem and a few random tokens. So the server reads only those again, and
 * yet no cache holds anything that follows the prefix, however many earlier turns it keeps. A model
 * whose state cannot be wound back reads the stem again too. */
enum { TAIL_TOKENS = 8, MOST_PROBES = 6 };
/* What closes a chat's message is read again, and with it up to a block of a paged cache. */
static const double most_closing_tokens = 32, most_closing_share = 0.125;
static const double tolerance = 0.01;

void turns_clear(Turns *turns)
{
    g_clear_pointer(&turns->stems, g_array_unref);
    *turns = (Turns){0};
}

static bool is_exact(const Prompt *prompt)
{
    return prompt->least_tokens == prompt->most_tokens;
}

static const Prompt *stem_at(const Turns *turns, size_t index)
{
    return &g_array_index(turns->stems, Prompt, index);
}

static void clear_stem(void *stem)
{
    prompt_clear(stem);
}

static bool make_stems(Turns *turns, Engine *engine, const Track *track, Timeouts timeouts,
                       size_t count, GError **error)
{
    turns_clear(turns);
    turns->track = (Track){"", track->test, track->cached - TAIL_TOKENS, track->output, NAN};
    turns->sizer = (Sizer){.engine = engine, .track = &turns->track};
    g_autoptr(GArray) stems = g_array_new(FALSE, TRUE, sizeof(Prompt));
    g_array_set_clear_func(g_array_set_size(stems, (guint)count), clear_stem);
    for (size_t i = 0; i < count; i++)
        if (!prompt_make(&g_array_index(stems, Prompt, i), &turns->sizer, turns->track.input,
                         timeouts, error))
            return false;
    turns->stems = g_steal_pointer(&stems);
    return true;
}

static bool count_text(Engine *engine, const char *text, Timeouts timeouts, double *tokens,
                       GError **error)
{
    g_auto(Reply) reply;
    reply_init(&reply);
    if (!engine_generate(engine, &(Request){.text = text, .max_tokens = 1}, 1, timeouts, &reply,
                         error))
        return false;
    *tokens = reply.input_tokens;
    return known(*tokens) ||
           fault(error, FAULT_UNCOUNTED, "the server does not count the prompt's tokens");
}

/* After a bracket, a space starts a new token in every usual tokenizer. Some caches hold the answer
 * to the prefix too, so the text starts as hardly any answer does. */
static void append_new_text(GString *text, size_t chars)
{
    prompt_append_filler(g_string_append(text, " ^ "), chars);
}

/* The new text is the same in every run, so its length can be found after a short prefix. */
static bool size_new_text(Turns *turns, const Track *track, Timeouts timeouts, GError **error)
{
    Engine *engine = turns->sizer.engine;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "[size:%s]", stem_at(turns, 0)->nonce);
    size_t label_chars = text->len;
    double bare = NAN, whole = NAN, nearest = INFINITY, best_chars = 0;
    double chars = track->input / turns->sizer.tokens_per_char;
    if (!count_text(engine, text->str, timeouts, &bare, error))
        return false;
    for (int i = 0; i < MOST_PROBES && nearest > tolerance * track->input / 4; i++) {
        append_new_text(g_string_truncate(text, label_chars), (size_t)ceil(chars));
        if (!count_text(engine, text->str, timeouts, &whole, error))
            return false;
        double miss = fabs(whole - bare - track->input);
        best_chars = miss < nearest ? ceil(chars) : best_chars;
        nearest = fmin(nearest, miss);
        chars *= CLAMP(track->input / fmax(whole - bare, 1), 0.5, 2);
    }
    turns->new_chars = (size_t)best_chars;
    return true;
}

static void make_prefix(Prompt *prompt, const Prompt *stem)
{
    *prompt = *stem;
    prompt->text = g_string_new(stem->text->str);
    prompt->ids = g_array_copy(stem->ids);
    g_string_append_printf(prompt->text, " [%07d]", g_random_int_range(0, 10000000));
    for (int i = 0; i < TAIL_TOKENS && is_exact(stem); i++)
        g_array_append_val(
            prompt->ids, g_array_index(stem->ids, int, g_random_int_range(1, (int)stem->ids->len)));
    prompt->least_tokens += is_exact(stem) ? TAIL_TOKENS : 0;
    prompt->most_tokens += is_exact(stem) ? TAIL_TOKENS : 2 * TAIL_TOKENS;
}

static bool read_prefixes(Engine *engine, Prompt *prompts, size_t count, Timeouts timeouts,
                          GError **error)
{
    g_autofree Request *requests = g_new(Request, count);
    g_autofree Reply *replies = g_new(Reply, count);
    for (size_t i = 0; i < count; i++) {
        requests[i] = (Request){.text = prompts[i].text->str,
                                .ids = prompts[i].ids,
                                .max_tokens = 1,
                                .cache_slot = (unsigned)i + 1};
        reply_init(&replies[i]);
    }
    bool is_read = engine_generate(engine, requests, count, timeouts, replies, error);
    for (size_t i = 0; i < count; i++) {
        prompts[i].prefix_tokens = replies[i].input_tokens;
        reply_clear(&replies[i]);
    }
    for (const Prompt *prompt = prompts; is_read && prompt < prompts + count; prompt++)
        if (!(prompt->prefix_tokens >= prompt->least_tokens &&
              prompt->prefix_tokens <= prompt->most_tokens))
            return fault(error, FAULT_PROMPT_LENGTH,
                         "the server counted %.0f tokens in a prefix of %.0f to %.0f",
                         prompt->prefix_tokens, ceil(prompt->least_tokens),
                         floor(prompt->most_tokens));
    return is_read;
}

static void add_new_tokens(Prompt *prompt, const Turns *turns, const Track *track)
{
    bool takes_ids = is_exact(prompt);
    bool is_chat = text_is(turns->sizer.engine->generate_path, OPENAI_CHAT);
    double slack = takes_ids ? 0 : fmax(tolerance * track->input, 2);
    /* The prompt's first token, which hardly starts an answer, and then filler from its end. */
    guint length = prompt->ids->len, count = takes_ids ? (guint)track->input : 0;
    for (guint i = 0; i < count; i++) {
        int id = g_array_index(prompt->ids, int, i ? length - 1 - (count - i) % (length - 1) : 0);
        g_array_append_val(prompt->ids, id);
    }
    append_new_text(prompt->text, turns->new_chars);
    prompt->least_tokens = prompt->prefix_tokens + track->input - slack;
    prompt->most_tokens = prompt->prefix_tokens + track->input + slack;
    prompt->closing_tokens =
        is_chat ? fmin(most_closing_tokens, most_closing_share * track->input) : 0;
}

bool turns_prepare(Turns *turns, Engine *engine, const Track *track, Timeouts timeouts,
                   Prompt *prompts, size_t count, GError **error)
{
    if (!turns->stems && !make_stems(turns, engine, track, timeouts, count, error))
        return false;
    if (!is_exact(stem_at(turns, 0)) && !turns->new_chars &&
        !size_new_text(turns, track, timeouts, error))
        return false;
    for (size_t i = 0; i < count; i++)
        make_prefix(&prompts[i], stem_at(turns, i));
    if (!read_prefixes(engine, prompts, count, timeouts, error))
        return false;
    for (size_t i = 0; i < count; i++)
        add_new_tokens(&prompts[i], turns, track);
    return true;
}
