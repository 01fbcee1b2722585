#include "harness/engine/ollama_cache.h"

#include "harness/host/clock.h"

typedef struct {
    double prompt, cached;
} SlotLoad;

/* As its own runners log it at the debug level, and as its llama-server does from 0.30 on. */
static GArray *read_loads(const char *log)
{
    g_autoptr(GRegex) regex =
        g_regex_new("(?|msg=\"loading cache slot\"().* prompt=(\\d+) used=(\\d+)"
                    "|\\| task (\\d+) \\| new prompt.* task\\.n_tokens = (\\d+)"
                    "(?=(?s:.*?)\\| task \\1 \\| (?:cached )?n_tokens = (\\d+)))",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GArray *loads = g_array_new(FALSE, FALSE, sizeof(SlotLoad));
    for (g_regex_match(regex, log, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) groups = g_match_info_fetch_all(match);
        SlotLoad load = {g_ascii_strtod(groups[2], NULL), g_ascii_strtod(groups[3], NULL)};
        g_array_append_val(loads, load);
    }
    return loads;
}

/* A prefix is shorter than its turn, so a log that lags behind does not match. */
static bool match_loads(const char *log, Reply *replies, size_t count)
{
    g_autoptr(GArray) loads = read_loads(log);
    if (loads->len > count)
        g_array_remove_range(loads, 0, loads->len - (guint)count);
    for (Reply *reply = replies; reply < replies + count; reply++) {
        guint at = 0;
        while (at < loads->len && g_array_index(loads, SlotLoad, at).prompt != reply->input_tokens)
            at++;
        reply->cached_tokens = at < loads->len ? g_array_index(loads, SlotLoad, at).cached : NAN;
        if (at == loads->len)
            return false;
        g_array_remove_index(loads, at);
    }
    return true;
}

void ollama_count_cached(Engine *engine, Reply *replies, size_t count)
{
    const double longest_s = 5, step_s = 0.02;
    if (!engine->child || known(replies->cached_tokens))
        return;
    double end_s = clock_now() + longest_s;
    while (!match_loads(child_output(engine->child), replies, count) && clock_now() < end_s &&
           !child_wait(engine->child, step_s))
        continue;
}
