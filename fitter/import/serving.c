#include "fitter/import/serving.h"

#include "fitter/import/pattern.h"

#include <string.h>

typedef enum {
    REQUESTS,
    LIMIT,
    PACE,
    INPUT,
    OUTPUT,
    THROUGHPUT,
    PEAK,
    DRAFTED,
    FIRST_MS,
    TOKEN_MS,
    FIGURES
} Figure;

/* vLLM's first, and SGLang's where it differs. */
static const struct {
    Figure figure;
    const char *label, *key;
} names[] = {
    {REQUESTS, "Successful requests:", "completed"},
    {LIMIT, "Maximum request concurrency:", "max_concurrency"},
    {LIMIT, "Max request concurrency:", NULL},
    {PACE, "Request rate configured (RPS):", "request_rate"},
    {PACE, "Traffic request rate:", NULL},
    {INPUT, "Total input tokens:", "total_input_tokens"},
    {OUTPUT, "Total generated tokens:", "total_output_tokens"},
    {THROUGHPUT, "Output token throughput (tok/s):", "output_throughput"},
    {PEAK, "Peak output token throughput (tok/s):", "max_output_tokens_per_s"},
    {DRAFTED, "Acceptance length:", "spec_decode_acceptance_length"},
    {DRAFTED, "Accept length:", "accept_length"},
    {FIRST_MS, "Median TTFT (ms):", "median_ttft_ms"},
    {TOKEN_MS, "Median TPOT (ms):", "median_tpot_ms"},
};

struct Serving {
    const BenchListener *listener;
    size_t line; /* of the open summary's title, or 0 */
    double figures[FIGURES];
    const char *engine;
    bool is_whole;
};

Serving *serving_new(const BenchListener *listener)
{
    Serving serving = {.listener = listener};
    return g_memdup2(&serving, sizeof serving);
}

void serving_free(Serving *serving)
{
    g_free(serving);
}

/* Of a client's "backend", which is a server or only the kind of its API. */
static const char *engine_of(const char *backend, const char *otherwise)
{
    if (text_starts(backend, "sglang"))
        return "sglang";
    return text_starts(backend, "vllm") ? "vllm" : otherwise;
}

/* The client's limit times one request's rate holds only if all those requests were generating.
 * A server that has no room for them lets them wait. */
static bool agrees_with_totals(const double figures[FIGURES], const ToolRate *rate)
{
    const double margin = 1.15; /* between a median, and counts by the second */
    double mean = figures[THROUGHPUT];
    /* The mean also counts the tokens that came from prefills. */
    if (mean * (rate->n_tokens - 1) / rate->n_tokens > margin * rate->tps)
        return false;
    /* A shorter answer need not fill one of the seconds that the peak is counted in. */
    if (figures[PEAK] > 0 && rate->n_tokens * figures[TOKEN_MS] >= 2000)
        return rate->tps <= margin * figures[PEAK] + rate->n_parallel;
    /* Prefills lower the mean as a queue does, so it only shows a large gap or a long wait. */
    double most_ratio = figures[FIRST_MS] > 1000 ? 4.0 / 3 : 2;
    return rate->n_parallel == 1 || !(rate->tps > most_ratio * mean);
}

static void send_summary(const BenchListener *listener, const char *engine,
                         const double figures[FIGURES], const BenchCells *cells, size_t line)
{
    double prompt = round(figures[INPUT] / figures[REQUESTS]);
    double limit = fmin(figures[LIMIT], figures[REQUESTS]);
    ToolRate rate = {engine,
                     "pp",
                     prompt,
                     0,
                     1000 * prompt / figures[FIRST_MS],
                     NAN,
                     1,
                     .flag = figures[DRAFTED] > 0 ? "speculative" : NULL,
                     .is_of_any_server = true};
    /* With several requests, a first token also waits for the others' prompts. */
    if (limit == 1)
        listener->rate(listener->data, &rate, cells, line);
    rate.test = "tg";
    rate.n_tokens = round(figures[OUTPUT] / figures[REQUESTS]);
    rate.depth = prompt;
    rate.n_parallel = limit;
    rate.tps = 1000 * limit / figures[TOKEN_MS];
    bool varies = limit != 1 && (isfinite(figures[PACE]) || !known(figures[LIMIT]));
    if (varies || (!rate.flag && !agrees_with_totals(figures, &rate))) {
        /* By Little's law, this many were generating on average. */
        rate.tps = figures[THROUGHPUT];
        rate.n_parallel = fmax(round(rate.tps * figures[TOKEN_MS] / 1000), 1);
        rate.flag = rate.flag ? rate.flag : varies ? "varying_load" : "contradicts_totals";
    }
    listener->rate(listener->data, &rate, cells, line);
}

void serving_end(Serving *serving)
{
    if (serving->line && serving->is_whole)
        send_summary(serving->listener, serving->engine, serving->figures, NULL, serving->line);
    else if (serving->line)
        serving->listener->broken(serving->listener->data, "the summary is cut short",
                                  serving->line);
    serving->line = 0;
}

bool serving_add_line(Serving *serving, const char *line, size_t number)
{
    if (strstr(line, "Serving Benchmark Result")) {
        serving_end(serving);
        serving->line = number;
        serving->engine = "vllm";
        serving->is_whole = false;
        for (Figure figure = 0; figure < FIGURES; figure++)
            serving->figures[figure] = NAN;
        return true;
    }
    if (!serving->line)
        return false;
    /* The line after the last figure shows that the figure is whole. */
    serving->is_whole = known(serving->figures[TOKEN_MS]);
    if (serving->is_whole &&
        (strstr(line, "=====") || !(strstr(line, "--") || strstr(line, ":")))) {
        serving_end(serving);
        return false;
    }
    const char *backend = strstr(line, "Backend:");
    if (backend) {
        backend += strlen("Backend:");
        serving->engine = engine_of(backend + strspn(backend, " \t"), ENGINE_UNNAMED);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *label = strstr(line, names[i].label);
        if (label) {
            serving->figures[names[i].figure] = printed_number(label + strlen(names[i].label));
            return true;
        }
    }
    return backend;
}

bool serving_add_object(const BenchListener *listener, const cJSON *json, size_t line)
{
    double figures[FIGURES];
    for (Figure figure = 0; figure < FIGURES; figure++)
        figures[figure] = NAN;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i].key)
            figures[names[i].figure] =
                known_or(json_number(json, names[i].key), figures[names[i].figure]);
    if (!known(figures[THROUGHPUT] + figures[OUTPUT]))
        return false;
    const char *model = cJSON_GetStringValue(cJSON_GetObjectItem(json, "model_id"));
    g_auto(BenchCells) cells = {0};
    bench_cells_add(&cells, "filename", model ? model : "");
    const char *backend = cJSON_GetStringValue(cJSON_GetObjectItem(json, "backend"));
    send_summary(listener, engine_of(backend, "vllm"), figures, &cells, line);
    return true;
}
