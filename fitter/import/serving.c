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
    FIRST_MS,
    TOKEN_MS,
    FIGURES
} Figure;

static const struct {
    const char *label, *key;
} names[FIGURES] = {
    [REQUESTS] = {"Successful requests:", "completed"},
    [LIMIT] = {"Maximum request concurrency:", "max_concurrency"},
    [PACE] = {"Request rate configured (RPS):", "request_rate"},
    [INPUT] = {"Total input tokens:", "total_input_tokens"},
    [OUTPUT] = {"Total generated tokens:", "total_output_tokens"},
    [THROUGHPUT] = {"Output token throughput (tok/s):", "output_throughput"},
    [FIRST_MS] = {"Median TTFT (ms):", "median_ttft_ms"},
    [TOKEN_MS] = {"Median TPOT (ms):", "median_tpot_ms"},
};

struct Serving {
    const BenchListener *listener;
    size_t line; /* of the open summary's title, or 0 */
    double figures[FIGURES];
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

static void send_summary(const BenchListener *listener, const double figures[FIGURES],
                         const BenchCells *cells, size_t line)
{
    double prompt = round(figures[INPUT] / figures[REQUESTS]);
    double limit = fmin(figures[LIMIT], figures[REQUESTS]);
    ToolRate rate = {"vllm",
                     "pp",
                     prompt,
                     0,
                     1000 * prompt / figures[FIRST_MS],
                     NAN,
                     1,
                     .is_of_any_server = true};
    /* With several requests, a first token also waits for the others' prompts. */
    if (limit == 1)
        listener->rate(listener->data, &rate, cells, line);
    rate.test = "tg";
    rate.n_tokens = round(figures[OUTPUT] / figures[REQUESTS]);
    rate.depth = prompt;
    rate.n_parallel = limit;
    rate.tps = 1000 * limit / figures[TOKEN_MS];
    if (limit != 1 && (isfinite(figures[PACE]) || !known(figures[LIMIT]))) {
        /* Requests come and go. By Little's law, this many were generating on average. */
        rate.tps = figures[THROUGHPUT];
        rate.n_parallel = fmax(round(rate.tps * figures[TOKEN_MS] / 1000), 1);
        rate.flag = "varying_load";
    }
    listener->rate(listener->data, &rate, cells, line);
}

void serving_end(Serving *serving)
{
    if (serving->line)
        serving->listener->broken(serving->listener->data, "the summary is cut short",
                                  serving->line);
    serving->line = 0;
}

bool serving_add_line(Serving *serving, const char *line, size_t number)
{
    if (strstr(line, "Serving Benchmark Result")) {
        serving_end(serving);
        serving->line = number;
        for (Figure figure = 0; figure < FIGURES; figure++)
            serving->figures[figure] = NAN;
        return true;
    }
    if (!serving->line)
        return false;
    /* The line after the last figure shows that the figure is whole. */
    if (known(serving->figures[TOKEN_MS])) {
        send_summary(serving->listener, serving->figures, NULL, serving->line);
        serving->line = 0;
        return false;
    }
    for (Figure figure = 0; figure < FIGURES; figure++) {
        const char *label = strstr(line, names[figure].label);
        if (label) {
            serving->figures[figure] = printed_number(label + strlen(names[figure].label));
            return true;
        }
    }
    return false;
}

bool serving_add_object(const BenchListener *listener, const cJSON *json, size_t line)
{
    double figures[FIGURES];
    for (Figure figure = 0; figure < FIGURES; figure++)
        figures[figure] = cJSON_GetNumberValue(cJSON_GetObjectItem(json, names[figure].key));
    if (!known(figures[THROUGHPUT] + figures[OUTPUT]))
        return false;
    const char *model = cJSON_GetStringValue(cJSON_GetObjectItem(json, "model_id"));
    g_auto(BenchCells) cells = {0};
    bench_cells_add(&cells, "filename", model ? model : "");
    send_summary(listener, figures, &cells, line);
    return true;
}
