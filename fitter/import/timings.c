#include "fitter/import/timings.h"

#include "fitter/import/pattern.h"
#include "harness/scenario/engine_traits.h"

#include <string.h>

/* With fewer, a request's fixed costs are most of its time. */
enum { FEWEST_PROMPT_TOKENS = 32, FEWEST_GENERATED_TOKENS = 8 };

typedef struct {
    double prompt, prompt_tps, generated, tps;
    size_t prompt_line, line;
    const char *flag;
    bool may_be_cached;
    double cached, prompt_seconds, seconds; /* Ollama's; 0 where it does not say */
    bool tells_cached;
} Request;

struct Timings {
    const BenchListener *listener;
    Request request;
    int running;     /* llama-server's requests */
    bool overlapped; /* since it was last idle */
    bool is_first;   /* so nothing can be in its prompt cache */
    size_t answers;  /* Ollama's */
    double mlx_prompt, mlx_generated, mlx_sequences;
    bool has_trials;
};

static const Request no_request = {NAN, NAN, NAN, NAN, .flag = NULL};

Timings *timings_new(const BenchListener *listener)
{
    Timings timings = {listener, no_request, .mlx_prompt = NAN};
    return g_memdup2(&timings, sizeof timings);
}

void timings_free(Timings *timings)
{
    g_free(timings);
}

static void send_request(Timings *timings, const char *engine, double cached, double sequences)
{
    const BenchListener *listener = timings->listener;
    Request request = timings->request;
    timings->request = no_request;
    ToolRate rate = {engine,
                     "pp",
                     request.prompt,
                     cached,
                     request.prompt_tps,
                     NAN,
                     sequences,
                     .flag = request.flag,
                     .follows_startup = engine_traits(engine)->is_llama_cpp};
    if (request.may_be_cached)
        rate.flag = "prompt_cache";
    else if (!request.flag && rate.n_tokens < FEWEST_PROMPT_TOKENS)
        rate.flag = "few_tokens";
    if (request.prompt_line)
        listener->rate(listener->data, &rate, NULL, request.prompt_line);
    rate.test = "tg";
    rate.n_tokens = request.generated;
    rate.depth = cached + known_or(request.prompt, 0);
    rate.tps = request.tps;
    rate.flag = request.flag;
    if (!request.flag && !request.prompt_line)
        rate.flag = "depth_unclear";
    else if (!request.flag && rate.n_tokens < FEWEST_GENERATED_TOKENS)
        rate.flag = "few_tokens";
    if (request.line)
        listener->rate(listener->data, &rate, NULL, request.line);
}

/* context is what the slot held at the end, which is all but the last token. */
static void end_server_request(Timings *timings, double context)
{
    Request *request = &timings->request;
    double cached = context + 1 - request->prompt - request->generated;
    if (timings->overlapped)
        request->flag = "overlapping";
    else if (!request->flag && !(cached >= 0) && !timings->is_first)
        request->flag = "depth_unclear";
    send_request(timings, "llama-server", fmax(cached, 0), 1);
}

void timings_end(Timings *timings)
{
    if (known(timings->request.tps))
        end_server_request(timings, NAN);
    timings->request = no_request;
}

bool timings_is_busy(const Timings *timings)
{
    return timings->running;
}

void timings_overlap(Timings *timings)
{
    timings->overlapped |= timings->running > 0;
}

static bool read_server_time(Timings *timings, const char *line, size_t number)
{
    static Pattern time =
        PATTERN("eval time", "(prompt )?eval time = +([\\d.,]+) ms / +(\\d+) (tokens|runs)");
    g_auto(GStrv) parts = pattern_match(&time, line);
    if (!parts)
        return false;
    Request *request = &timings->request;
    double seconds = printed_number(parts[2]) / 1000;
    double tokens = printed_number(parts[3]);
    if (*parts[1] || request->line)
        timings_end(timings);
    if (*parts[1]) {
        timings->is_first = strstr(line, "| task 0 |") != NULL;
        *request = (Request){tokens, tokens / seconds, NAN, NAN, .prompt_line = number};
        return true;
    }
    /* The first token comes from the prefill. Most builds count it in the rate that they print. */
    request->generated = tokens;
    request->tps = (g_str_equal(parts[4], "runs") ? tokens : tokens - 1) / seconds;
    request->line = number;
    return true;
}

static bool read_server_line(Timings *timings, const char *line, size_t number)
{
    static Pattern release =
        PATTERN("stop processing", "stop processing: n_(?:tokens|past) = (\\d+)");
    double context = NAN;
    if (pattern_number(&release, line, &context)) {
        end_server_request(timings, context);
        timings->running = MAX(timings->running - 1, 0);
        timings->overlapped &= timings->running > 0;
    } else if (strstr(line, "| processing task")) {
        timings_end(timings);
        timings->overlapped |= ++timings->running > 1;
    } else {
        return read_server_time(timings, line, number);
    }
    return true;
}

/* As Go prints it: "1m2.5s", "127.992ms". 0 if it is none. */
static double read_duration(const char *text)
{
    static const struct {
        const char *unit;
        double seconds;
    } units[] = {{"ms", 1e-3}, {"\u00b5s", 1e-6}, {"h", 3600}, {"m", 60}, {"s", 1}};
    double seconds = 0;
    while (*text) {
        char *end = NULL;
        double value = g_ascii_strtod(text, &end);
        size_t i = 0;
        while (i < G_N_ELEMENTS(units) && !g_str_has_prefix(end, units[i].unit))
            i++;
        if (i == G_N_ELEMENTS(units))
            return 0;
        seconds += value * units[i].seconds;
        text = end + strlen(units[i].unit);
    }
    return seconds;
}

static bool contradicts(double tps, double tokens, double seconds)
{
    const double most_share = 0.05, rounding_tps = 0.005;
    return seconds > 0 && fabs(tokens / seconds - tps) > most_share * tps + rounding_tps;
}

static void end_ollama_answer(Timings *timings)
{
    Request *request = &timings->request;
    /* The count includes what came from the prompt cache, and the time does not. Only recent
     * versions say how much that was. */
    request->may_be_cached = timings->answers++ && !request->tells_cached;
    request->prompt -= request->cached;
    if (contradicts(request->prompt_tps, request->prompt, request->prompt_seconds) ||
        contradicts(request->tps, request->generated, request->seconds))
        request->flag = "contradicts_totals";
    send_request(timings, "ollama", request->cached, 1);
}

static bool read_ollama_line(Timings *timings, const char *line, size_t number)
{
    static Pattern figure = PATTERN("eval ", "(prompt )?eval (?|(count|cached|rate): +([\\d.,]+) "
                                             "token(?:\\(s\\)|s/s)|(duration): +(\\S+))");
    g_auto(GStrv) parts = pattern_match(&figure, line);
    if (!parts)
        return false;
    Request *request = &timings->request;
    bool is_prompt = *parts[1];
    bool is_rate = g_str_equal(parts[2], "rate");
    double value = printed_number(parts[3]);
    if (g_str_equal(parts[2], "duration")) {
        *(is_prompt ? &request->prompt_seconds : &request->seconds) = read_duration(parts[3]);
    } else if (g_str_equal(parts[2], "cached")) {
        request->cached = value;
        request->tells_cached = true;
    } else if (is_prompt && !is_rate) {
        timings_end(timings);
        request->prompt = value;
    } else if (is_prompt) {
        request->prompt_tps = value;
        request->prompt_line = number;
    } else if (!is_rate) {
        request->generated = value;
    } else {
        request->tps = value;
        request->line = number;
        end_ollama_answer(timings);
    }
    return true;
}

/* What mlx_lm.generate and mlx_vlm print below an answer. */
static bool read_mlx_answer(Timings *timings, const char *line, size_t number)
{
    static Pattern figures =
        PATTERN("tokens-per-sec", "(Prompt|Generation): (\\d+) tokens, ([\\d.,]+) tokens-per-sec");
    g_auto(GStrv) parts = pattern_match(&figures, line);
    if (!parts)
        return false;
    double tokens = printed_number(parts[2]);
    double tps = printed_number(parts[3]);
    if (*parts[1] == 'P') {
        timings_end(timings);
        timings->request = (Request){tokens, tps, NAN, NAN, .prompt_line = number};
        return true;
    }
    timings->request.generated = tokens;
    timings->request.tps = tps;
    timings->request.line = number;
    send_request(timings, "mlx", 0, 1);
    return true;
}

static bool read_mlx_line(Timings *timings, const char *line, size_t number)
{
    static Pattern plan = PATTERN(
        "Timing with", "prompt_tokens=(\\d+), generation_tokens=(\\d+), batch_size=(\\d+)\\.");
    static Pattern trial =
        PATTERN("prompt_tps=", "(Trial|Averages).*prompt_tps=([\\d.]+), generation_tps=([\\d.]+),");
    g_auto(GStrv) counts = pattern_match(&plan, line);
    g_auto(GStrv) rates = pattern_match(&trial, line);
    if (counts) {
        timings->mlx_prompt = printed_number(counts[1]);
        timings->mlx_generated = printed_number(counts[2]);
        timings->mlx_sequences = printed_number(counts[3]);
        timings->has_trials = false;
    } else if (rates && !known(timings->mlx_prompt)) {
        timings->listener->broken(timings->listener->data,
                                  "no line \"Timing with\" above it gives the lengths", number);
    } else if (rates && (*rates[1] == 'T' || !timings->has_trials)) {
        timings_end(timings);
        timings->has_trials = true;
        timings->request = (Request){timings->mlx_prompt,
                                     printed_number(rates[2]),
                                     timings->mlx_generated,
                                     printed_number(rates[3]),
                                     number,
                                     .line = number};
        send_request(timings, "mlx", 0, timings->mlx_sequences);
    }
    return counts || rates;
}

bool timings_add_line(Timings *timings, const char *line, size_t number)
{
    return read_server_line(timings, line, number) || read_ollama_line(timings, line, number) ||
           read_mlx_line(timings, line, number) || read_mlx_answer(timings, line, number);
}
