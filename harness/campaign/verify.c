#include "harness/campaign/verify.h"

#include "harness/campaign/figures.h"
#include "harness/campaign/metadata.h"
#include "harness/host/load.h"
#include "harness/scenario/possible.h"

/* Tokens that came with the first one were generated before the clock started. */
static const double most_burst_share = 0.02, most_burst_s = 0.02;
/* No engine streams one answer this fast; and above the lower rate, a long wait is suspect. */
static const double most_stream_tps = 50000, suspect_stream_tps = 2000, suspect_wait_ratio = 5;

static const Piece *piece_at(const Reply *reply, guint index)
{
    return &g_array_index(reply->pieces, Piece, index);
}

static double text_bytes(const Reply *reply, guint pieces)
{
    double bytes = 0;
    for (guint i = 0; i < pieces; i++)
        bytes += (double)piece_at(reply, i)->bytes;
    return bytes;
}

/* The share of the answer that came together with its first token. */
static double burst_share(const Reply *reply, double span_s)
{
    enum { LONG_TOKEN_BYTES = 16 };
    guint count = reply->pieces->len;
    guint burst = 1;
    while (burst < count &&
           piece_at(reply, burst)->at_s - piece_at(reply, burst - 1)->at_s < span_s / count / 4)
        burst++;
    return fmax((burst - 1.0) / count,
                (text_bytes(reply, burst) - LONG_TOKEN_BYTES) / text_bytes(reply, count));
}

static bool verify_live(const Record *record, const Reply *reply, GError **error)
{
    double span_s = (record->duration_ms - record->ttft_ms) / 1000;
    if (reply->withheld || text_bytes(reply, reply->pieces->len) < record->output_tokens / 2)
        return fault(error, FAULT_BUFFERED, "the server generated tokens that it did not stream");
    if (!(record->gen_tps <= most_stream_tps) ||
        (record->gen_tps > suspect_stream_tps &&
         record->ttft_ms / 1000 > suspect_wait_ratio * span_s))
        return fault(error, FAULT_BUFFERED, "all %.0f tokens came within %.1f ms, after %.0f ms",
                     record->output_tokens, span_s * 1000, record->ttft_ms);
    double share = burst_share(reply, span_s);
    if (share > most_burst_share && (share * span_s > most_burst_s || share > 0.25))
        return fault(error, FAULT_BUFFERED, "%.0f %% of the answer came with its first token",
                     100 * share);
    return true;
}

static bool verify_generation(const Record *record, const Reply *reply, const Protocol *protocol,
                              GError **error)
{
    if (!known(record->output_tokens))
        return fault(error, FAULT_UNCOUNTED, "the server does not count the tokens that it sends");
    if (record->output_tokens < fmin(protocol->min_output, record->n_tokens))
        return fault(error, FAULT_SHORT_OUTPUT, "stopped after %.0f of %.0f tokens",
                     record->output_tokens, record->n_tokens);
    /* Some servers count the end-of-text token too. */
    if (record->output_tokens > record->n_tokens + 1)
        return fault(error, FAULT_LONG_OUTPUT, "%.0f tokens came where %.0f were asked for",
                     record->output_tokens, record->n_tokens);
    return verify_live(record, reply, error);
}

/* The first chunk can hold no more tokens than the others leave, nor more than its share of text.
 */
static bool verify_first_chunk(const Record *record, const Reply *reply, GError **error)
{
    const double most_tokens = 2.5, most_late_share = 0.03;
    guint count = reply->pieces->len;
    double tokens = fmin(record->output_tokens - count + 1,
                         record->output_tokens * text_bytes(reply, 1) / text_bytes(reply, count));
    bool was_prompt = record->ttft_ms / 1000 < (1 + most_late_share) * reply->prompt_s;
    if (tokens > most_tokens && !was_prompt)
        return fault(error, FAULT_INCONSISTENT,
                     "the first chunk holds %.0f tokens, so it came after the first token", tokens);
    return true;
}

/* The parts of one token come together. */
static double count_arrivals(const Reply *reply)
{
    guint count = reply->pieces->len, arrivals = 1;
    double usual_s = (piece_at(reply, count - 1)->at_s - piece_at(reply, 0)->at_s) / count;
    for (guint i = 1; i < count; i++)
        arrivals += piece_at(reply, i)->at_s - piece_at(reply, i - 1)->at_s > usual_s / 4;
    return (double)arrivals - reply->empty_pieces;
}

/* By how much so many gaps at one end took longer than twice the pace of the others allows. */
static double end_excess_s(const Reply *reply, guint gaps, bool is_start)
{
    guint last = reply->pieces->len - 1;
    double first_s = piece_at(reply, 0)->at_s, last_s = piece_at(reply, last)->at_s;
    double end_s = is_start ? piece_at(reply, gaps)->at_s - first_s
                            : last_s - piece_at(reply, last - gaps)->at_s;
    return end_s - 2 * gaps * (last_s - first_s - end_s) / MAX(last - gaps, 1);
}

/* More chunks than tokens are parts of tokens, or else the count is short or some text is not the
 * model's. Only the first leaves the figures right. */
static bool verify_chunks(const Record *record, const Reply *reply, GError **error)
{
    const double most_share = 0.02, least_s = 0.01, few = 8;
    /* Some servers send a token letter by letter, but none sends several words for one. */
    const double least_letters = 1.5, most_letter_bytes = 3, most_bytes_per_token = 12;
    double tokens = record->output_tokens, chunks = reply->pieces->len;
    if (!(chunks > tokens && tokens > 0))
        return true;
    bool is_prefill = text_is(record->test, "pp");
    double bytes = text_bytes(reply, reply->pieces->len), texts = chunks - reply->empty_pieces;
    double most = (1 + most_share) * tokens + (is_prefill ? few : 1);
    bool is_spelt = texts >= least_letters * tokens && bytes <= most_letter_bytes * chunks &&
                    bytes <= most_bytes_per_token * tokens;
    bool is_whole = reply->hit_limit || texts == record->n_tokens;
    bool is_short = !is_prefill && is_whole && tokens < record->n_tokens && texts > most;
    bool is_wordy = texts > most + few && bytes > most_bytes_per_token * tokens;
    if (is_short || is_wordy || (count_arrivals(reply) > most && !is_spelt))
        return fault(error, FAULT_INCONSISTENT,
                     "%.0f chunks of %.0f bytes came, and the server counts %.0f tokens", chunks,
                     bytes, tokens);
    double timed_s = (is_prefill ? record->ttft_ms : record->duration_ms - record->ttft_ms) / 1000;
    /* Beside other requests, an answer's start waits for their prompts. */
    double before = record->settings.n_parallel > 1 ? 0 : fmax(texts - tokens, 0);
    double after = is_prefill ? 0 : chunks - tokens;
    double excess_s =
        fmax(end_excess_s(reply, (guint)before, true), end_excess_s(reply, (guint)after, false));
    if (excess_s > fmax(most_share * timed_s, least_s))
        return fault(error, FAULT_INCONSISTENT,
                     "%.0f chunks more than tokens came, and stand %.0f ms apart from the answer",
                     chunks - tokens, 1000 * excess_s);
    return true;
}

/* Whether the server's own clock agrees with when the answer came. */
static bool verify_clock(const Record *record, const Reply *reply, GError **error)
{
    const double most_ratio = 1.25, slack_s = 0.1;
    double ttft_s = record->ttft_ms / 1000, span_s = record->duration_ms / 1000 - ttft_s;
    if (reply->prompt_s > most_ratio * ttft_s + slack_s)
        return fault(error, FAULT_INCONSISTENT,
                     "a token came after %.0f ms of a prefill that took %.0f by the server's clock",
                     1000 * ttft_s, 1000 * reply->prompt_s);
    if (known(record->gen_tps) && fmax(span_s, reply->generation_s) >
                                      most_ratio * fmin(span_s, reply->generation_s) + slack_s)
        return fault(error, FAULT_INCONSISTENT,
                     "the answer took %.0f ms to come, and %.0f by the server's clock",
                     1000 * span_s, 1000 * reply->generation_s);
    return true;
}

static bool verify_cache(const Record *record, const Prompt *prompt, GError **error)
{
    double cached = record->cached_tokens, prefix = prompt->prefix_tokens;
    if (!prefix)
        return !(cached > prompt->shared_tokens) ||
               fault(error, FAULT_CACHE_HIT, "%.0f of %.0f prompt tokens came from a cache", cached,
                     record->input_tokens);
    if (!known(cached))
        return fault(error, FAULT_UNCOUNTED,
                     "the server does not say how many tokens came from its cache");
    if (cached <= prefix && cached >= prefix - prompt->closing_tokens)
        return true;
    return fault(error, cached > prefix ? FAULT_CACHE_HIT : FAULT_CACHE_MISS,
                 "%.0f tokens came from the cache, and the prefix has %.0f%s", cached, prefix,
                 cached < prefix && cached > prefix / 2
                     ? "; if the cache keeps whole blocks, choose a depth that it can hold"
                     : "");
}

bool verify_reply(const Record *record, const Reply *reply, const Prompt *prompt,
                  const Protocol *protocol, GError **error)
{
    bool is_prefill = g_str_equal(record->test, "pp");
    if (!known(record->input_tokens))
        return fault(error, FAULT_UNCOUNTED, "the server does not count the prompt's tokens");
    if (!verify_cache(record, prompt, error))
        return false;
    if (record->input_tokens < prompt->least_tokens || record->input_tokens > prompt->most_tokens)
        return fault(error, FAULT_PROMPT_LENGTH,
                     "the server counted %.0f prompt tokens where %.0f to %.0f were sent",
                     record->input_tokens, ceil(prompt->least_tokens), floor(prompt->most_tokens));
    if (reply->withheld && is_prefill)
        return fault(error, FAULT_FAILED, "the server did not stream its first token");
    if (!reply->pieces->len && !reply->withheld)
        return fault(error, FAULT_SHORT_OUTPUT, "the answer is empty");
    return (is_prefill ? verify_first_chunk(record, reply, error)
                       : verify_generation(record, reply, protocol, error)) &&
           verify_chunks(record, reply, error) && verify_clock(record, reply, error);
}

/* An answer that was queued begins as another ends, so a few pieces in common prove nothing. */
static size_t count_together(const Reply *replies, size_t count, const Reply *first)
{
    const double enough_pieces = 8;
    size_t together = 0;
    for (const Reply *reply = replies; reply < replies + count; reply++)
        together += figures_pieces_by(reply, piece_at(first, first->pieces->len - 1)->at_s) >=
                    fmax(fmin(enough_pieces, first->pieces->len / 2.0), 1);
    return together;
}

bool verify_concurrent(const Reply *replies, size_t count, GError **error)
{
    const Reply *first = replies; /* to end */
    for (const Reply *reply = replies; reply < replies + count; reply++) {
        if (!reply->pieces->len)
            return fault(error, FAULT_SHORT_OUTPUT, "an answer is empty");
        if (figures_overlap(reply, 1).to_s < figures_overlap(first, 1).to_s)
            first = reply;
    }
    size_t together = count_together(replies, count, first);
    return together == count ||
           fault(error, FAULT_QUEUED,
                 "only %zu of %zu requests were generating when the first ended: the server has "
                 "too few slots, or the answer is too short for so many prompts",
                 together, count);
}

static bool verify_place(const Record *record, const Campaign *campaign, const Engine *engine,
                         GError **error)
{
    const EngineSetup *setup = engine->setup;
    const char *asked = setup->backend;
    Device named = metadata_named_device(campaign);
    if (asked && g_strcmp0(asked, record->backend))
        return fault(error, FAULT_OFFLOADED, "the model ran on %s, not on %s", record->backend,
                     asked);
    if (named.kind && g_strcmp0(named.id, record->device.id))
        return fault(error, FAULT_OFFLOADED, "the model ran on %s, not on %s", record->device.id,
                     named.id);
    bool is_as_asked = !engine->misplaced &&
                       ((setup->settings.n_gpu_layers > 0 && record->settings.n_gpu_layers > 0) ||
                        (setup->settings.n_cpu_moe > 0 && !(record->settings.n_gpu_layers >= 0)));
    if (record->full_offload == FLAG_NO && setup->offload != FLAG_YES && !is_as_asked)
        return fault(error, FAULT_OFFLOADED, "%s; \"offload\" allows that",
                     engine->misplaced ? engine->misplaced
                                       : "part of the model lies outside the device");
    return true;
}

/* Many devices are built to run above the protocol's limit. It counts only for a sensor that tells
 * neither a limit of its own nor whether the device slows down. */
static bool verify_heat(const MachineState *state, const Protocol *protocol, GError **error)
{
    if (state->overheated == FLAG_YES)
        return fault(error, FAULT_THERMAL, "the device reached its own limit, at %.0f °C",
                     state->temperature_c);
    if (!state->overheated && !state->throttled && state->temperature_c > protocol->thermal_limit_c)
        return fault(error, FAULT_THERMAL, "the device reached %.0f °C; the limit is %.0f °C",
                     state->temperature_c, protocol->thermal_limit_c);
    if (state->throttled == FLAG_YES)
        return fault(error, FAULT_THROTTLED, "the device slowed itself down");
    return true;
}

static bool verify_undisturbed(const Record *record, double watched_s, bool allows_load,
                               GError **error)
{
    const MachineState *state = &record->state;
    if (load_is_swapping(state->swapped_bytes, watched_s))
        return fault(error, FAULT_SWAPPING, "the machine swapped %.0f MB",
                     state->swapped_bytes / 1e6);
    if (allows_load)
        return true;
    if (record->other_requests > 0)
        return fault(error, FAULT_SHARED_SERVER,
                     "the server worked on %.0f other request%s meanwhile", record->other_requests,
                     record->other_requests == 1 ? "" : "s");
    if (state->other_load > record_load_limit(record))
        return fault(error, FAULT_OTHER_LOAD,
                     "other work kept %.2f cores busy, where %.2f leave this run alone",
                     state->other_load, record_load_limit(record));
    if (state->stalled_s > 0)
        return fault(error, FAULT_STALLED,
                     "the engine stood still, or kept the request waiting, for %.1f s",
                     state->stalled_s);
    return true;
}

static bool verify_possible(const Record *record, GError **error)
{
    double gpus = fmax(record->settings.n_gpus, 1);
    double most_drafted = settings_speculate(&record->settings)
                              ? known_or(record->settings.draft_max, DRAFT_LONGEST)
                              : 0;
    double steps_per_s = known_or(1000 / record->step_ms, record->gen_tps / (1 + most_drafted));
    if (generation_is_impossible(&record->shape, record->size_bytes, steps_per_s,
                                 record->device.bandwidth_gbs * gpus))
        return fault(error, FAULT_IMPOSSIBLE,
                     "%.0f tokens/s would read the weights faster than %.0f GB/s allows",
                     record->gen_tps, record->device.bandwidth_gbs);
    if (prefill_is_impossible(&record->shape, record->total_prefill_tps / gpus))
        return fault(error, FAULT_IMPOSSIBLE, "no device prefills this model at %.0f tokens/s",
                     record->total_prefill_tps);
    return true;
}

bool verify_conditions(const Record *record, const Campaign *campaign, const Engine *engine,
                       double watched_s, GError **error)
{
    return verify_place(record, campaign, engine, error) &&
           verify_heat(&record->state, &campaign->protocol, error) &&
           verify_undisturbed(record, watched_s, campaign_allows_load(campaign), error) &&
           verify_possible(record, error);
}
