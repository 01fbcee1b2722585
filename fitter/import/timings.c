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
    } else if (strstr(line, "draft acceptance")) {
        timings->request.flag = "speculative";
    } else {
        return read_server_time(timings, line, number);
    }
    return true;
}

static bool read_ollama_line(Timings *timings, const char *line, size_t number)
{
    static Pattern figure =
        PATTERN("eval ", "(prompt )?eval (count|rate): +([\\d.,]+) token(?:\\(s\\)|s/s)");
    g_auto(GStrv) parts = pattern_match(&figure, line);
    if (!parts)
        return false;
    Request *request = &timings->request;
    bool is_rate = g_str_equal(parts[2], "rate");
    double value = printed_number(parts[3]);
    if (*parts[1] && !is_rate) {
        timings_end(timings);
        request->prompt = value;
    } else if (*parts[1]) {
        request->prompt_tps = value;
        request->prompt_line = number;
    } else if (!is_rate) {
        request->generated = value;
    } else {
        request->tps = value;
        request->line = number;
        /* A later turn's count includes what came from the prompt cache, and its time does not. */
        request->may_be_cached = timings->answers++;
        send_request(timings, "ollama", 0, 1);
    }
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
           read_mlx_line(timings, line, number);
}
