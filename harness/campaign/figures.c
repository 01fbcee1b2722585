#include "harness/campaign/figures.h"

#include "harness/engine/adapter.h"

#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics.h>

static double time_of(const Reply *reply, guint index)
{
    return index < reply->pieces->len ? g_array_index(reply->pieces, Piece, index).at_s : NAN;
}

static double last_time(const Reply *reply)
{
    return time_of(reply, reply->pieces->len - 1);
}

/* The tokens that the wait for the first token is for. */
static double read_tokens(const Reply *reply)
{
    return reply->input_tokens - (reply->follows_prefix ? reply->cached_tokens : 0);
}

void figures_of_reply(Record *record, const Reply *reply, double max_tokens)
{
    bool is_prefill = g_str_equal(record->test, "pp");
    double first_s = time_of(reply, 0), last_s = last_time(reply);
    record->input_tokens = reply->input_tokens;
    record->cached_tokens = reply->cached_tokens;
    record->output_tokens = reply->output_tokens;
    record->output_count_source = known(reply->output_tokens) ? "server" : NULL;
    record->hit_rate = reply->output_tokens / max_tokens;
    record->depth = !is_prefill             ? reply->input_tokens
                    : reply->follows_prefix ? reply->cached_tokens
                                            : 0;
    record->ttft_ms = 1000 * (first_s - reply->sent_s);
    record->duration_ms = 1000 * (last_s - reply->sent_s);
    record->prefill_tps = read_tokens(reply) / (first_s - reply->sent_s);
    /* A prefill's ten tokens say nothing reliable of the generation rate. */
    record->gen_tps = !is_prefill && last_s > first_s && reply->output_tokens > 1
                          ? (reply->output_tokens - 1) / (last_s - first_s)
                          : NAN;
}

Overlap figures_overlap(const Reply *replies, size_t count)
{
    Overlap overlap = {-INFINITY, INFINITY};
    for (const Reply *reply = replies; reply < replies + count; reply++)
        overlap = (Overlap){fmax(overlap.from_s, known_or(time_of(reply, 0), INFINITY)),
                            fmin(overlap.to_s, last_time(reply))};
    return overlap;
}

double figures_pieces_by(const Reply *reply, double time_s)
{
    guint count = 0;
    while (time_of(reply, count) <= time_s)
        count++;
    double before_s = time_of(reply, count - 1);
    return count + known_or((time_s - before_s) / (time_of(reply, count) - before_s), 0);
}

/* Before and after the overlap, fewer requests run, or prompts are still being read. */
static double total_rate(const Reply *replies, size_t count)
{
    Overlap overlap = figures_overlap(replies, count);
    double tokens = 0;
    for (const Reply *reply = replies; reply < replies + count; reply++)
        tokens +=
            (figures_pieces_by(reply, overlap.to_s) - figures_pieces_by(reply, overlap.from_s)) *
            (reply->output_tokens - 1) / (reply->pieces->len - 1.0);
    return overlap.to_s > overlap.from_s ? tokens / (overlap.to_s - overlap.from_s) : NAN;
}

/* Unknown if any value is. */
static double quantile(const double *values, size_t count, double share)
{
    g_autofree double *sorted = g_memdup2(values, count * sizeof *values);
    if (!known(gsl_stats_mean(values, 1, count)))
        return NAN;
    gsl_sort(sorted, 1, count);
    return gsl_stats_quantile_from_sorted_data(sorted, 1, count, share);
}

static const char *list_of(Engine *engine, const double *values, size_t count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, i ? " %.7g" : "%.7g", values[i]);
    return known(gsl_stats_mean(values, 1, count)) ? engine_keep(engine, text->str) : NULL;
}

static void add_medians(Record *record, Engine *engine, const Reply *replies, size_t count,
                        double max_tokens)
{
    enum { RATE, TTFT };
    Record one = *record;
#define FIGURE(member)                                                                             \
    {                                                                                              \
        &one.member, &record->member                                                               \
    }
    const struct {
        double *each, *median;
    } figures[] = {[RATE] = FIGURE(gen_tps), [TTFT] = FIGURE(ttft_ms),
                   FIGURE(prefill_tps),      FIGURE(input_tokens),
                   FIGURE(output_tokens),    FIGURE(cached_tokens),
                   FIGURE(hit_rate),         FIGURE(depth)};
    g_autofree double *values = g_new(double, G_N_ELEMENTS(figures) * count);
    for (size_t i = 0; i < count; i++) {
        figures_of_reply(&one, &replies[i], max_tokens);
        for (size_t k = 0; k < G_N_ELEMENTS(figures); k++)
            values[k * count + i] = *figures[k].each;
    }
    for (size_t k = 0; k < G_N_ELEMENTS(figures); k++)
        *figures[k].median = quantile(values + k * count, count, 0.5);
    const double *rates = values + RATE * count, *ttfts = values + TTFT * count;
    record->depth = round(record->depth);
    record->gen_tps_p10 = quantile(rates, count, 0.1);
    record->gen_tps_p1 = quantile(rates, count, 0.01);
    record->ttft_ms_p90 = quantile(ttfts, count, 0.9);
    record->ttft_ms_p99 = quantile(ttfts, count, 0.99);
    record->request_gen_tps = list_of(engine, rates, count);
    record->request_ttft_ms = list_of(engine, ttfts, count);
}

void figures_of_run(Record *record, Engine *engine, const Reply *replies, size_t count,
                    double max_tokens)
{
    bool is_prefill = g_str_equal(record->test, "pp");
    figures_of_reply(record, replies, max_tokens);
    if (count > 1)
        add_medians(record, engine, replies, count, max_tokens);
    double sent_s = INFINITY, end_s = NAN, input = 0, output = 0;
    for (const Reply *reply = replies; reply < replies + count; reply++) {
        sent_s = fmin(sent_s, reply->sent_s);
        end_s = fmax(end_s, last_time(reply));
        input += read_tokens(reply);
        output += reply->output_tokens;
    }
    double prefill_s = figures_overlap(replies, count).from_s - sent_s;
    double timed_tokens = is_prefill ? input : output;
    record->duration_ms = 1000 * (end_s - sent_s);
    record->total_prefill_tps = isfinite(prefill_s) ? input / prefill_s : NAN;
    record->total_gen_tps =
        count > 1 && known(record->gen_tps) ? total_rate(replies, count) : record->gen_tps;
    if (timed_tokens > 0)
        record->energy_per_token_j = record->state.energy_j / timed_tokens;
}
