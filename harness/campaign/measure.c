#include "harness/campaign/measure.h"

#include "harness/campaign/figures.h"
#include "harness/campaign/verify.h"
#include "harness/engine/adapter.h"
#include "harness/engine/speculation.h"
#include "harness/engine/traffic.h"
#include "harness/host/clock.h"
#include "harness/record/median.h"

/* Unknown for the user's prompts, which differ in length. */
static double earlier_ttft_ms(const Measure *measure)
{
    bool varies = measure->engine->setup->chats && !track_is_prefill(measure->cell->track);
    return varies ? NAN : measure->state->longest_ttft_ms;
}

/* A processor's time grows with the model, and with the square of the prompt. Once the track has
 * been seen to work, a hang shows much sooner; but a turn's wait says nothing of its prefix's. */
static double allowance_s(const Measure *measure, double tokens)
{
    enum { SLOWEST_REPEAT = 10, ATTENTION_TOKENS = 16384 };
    const Engine *engine = measure->engine;
    const Protocol *protocol = measure->protocol;
    bool is_on_gpu = engine->facts.full_offload == FLAG_YES && engine->facts.settings.n_gpus > 0;
    double seconds = tokens * engine_setup_requests(engine->setup) * protocol->timeout_per_token;
    if (!is_on_gpu && engine->model)
        seconds *=
            fmax(engine->model->shape.active_params / 1e9, 1) * (1 + tokens / ATTENTION_TOKENS);
    double seen_ms = track_is_turn(measure->cell->track) ? NAN : earlier_ttft_ms(measure);
    return protocol->timeout + fmin(seconds, SLOWEST_REPEAT * seen_ms / 1000);
}

/* Tokens come at an even pace once all prompts are read, so one long gap is the engine standing
 * still. A step's tokens come together. */
static double stream_stall_s(const GArray *pieces, double from_s, double step_tokens)
{
    const double least_s = 0.25, least_share = 0.03, surely_s = 2, usual_gaps = 10;
    const Piece *piece = (const Piece *)pieces->data;
    guint count = pieces->len;
    for (; count && piece->at_s < from_s; count--)
        piece++;
    if (count < 3)
        return 0;
    double longest_s = 0, span_s = piece[count - 1].at_s - piece[0].at_s;
    for (guint i = 1; i < count; i++)
        longest_s = fmax(longest_s, piece[i].at_s - piece[i - 1].at_s);
    double usual_s = step_tokens * (span_s - longest_s) / (count - 2);
    bool counts = longest_s > surely_s || (longest_s > least_s && longest_s > least_share * span_s);
    return counts && longest_s > usual_gaps * usual_s ? longest_s : 0;
}

/* The part of a wait for the first token that the prompt does not explain: by the server's own
 * clock, or by the track's earlier runs. */
static double prefill_stall_s(const Measure *measure, const Record *record, const Reply *reply)
{
    const double least_queue_s = 0.25, least_queue_share = 0.2, slowest_repeat = 1.5, least_s = 1;
    double ttft_s = record->ttft_ms / 1000, before_s = earlier_ttft_ms(measure) / 1000;
    double queued_s = ttft_s - reply->prompt_s - known_or(reply->load_s, 0);
    bool waits_for_none = !measure->engine->child && record->settings.n_parallel == 1;
    if (waits_for_none && queued_s > least_queue_s && queued_s > least_queue_share * ttft_s)
        return queued_s;
    return ttft_s > slowest_repeat * before_s + least_s ? ttft_s - before_s : 0;
}

/* The requests that are sent at once. */
typedef struct {
    size_t count;
    Prompt *prompts;
    Request *requests;
    Reply *replies;
    Timeouts timeouts;
} Load;

static void load_clear(Load *load)
{
    for (size_t i = 0; i < load->count; i++) {
        prompt_clear(&load->prompts[i]);
        reply_clear(&load->replies[i]);
    }
    g_free(load->prompts);
    g_free(load->requests);
    g_free(load->replies);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Load, load_clear)

static bool load_make(Load *load, const Measure *measure, Sizer *sizer, const Track *track,
                      bool is_real, GError **error)
{
    size_t count = (size_t)engine_setup_requests(measure->engine->setup);
    /* The output counts too: a proxy that holds it back is to be named, not timed out. */
    *load = (Load){
        count,
        g_new0(Prompt, count),
        g_new(Request, count),
        g_new(Reply, count),
        {allowance_s(measure, track_prompt(track) + track->output), measure->protocol->timeout}};
    for (size_t i = 0; i < count; i++)
        reply_init(&load->replies[i]);
    bool is_turn = track_is_turn(track);
    if (is_turn && !turns_prepare(measure->turns, measure->engine, track, load->timeouts,
                                  load->prompts, count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Prompt *prompt = &load->prompts[i];
        /* A run has the same prompts in every set-up. */
        size_t number = (size_t)(measure->state->run - 1) * count + i;
        if (is_real ? !prompt_make_real(prompt, sizer, number, load->timeouts, error)
                    : !is_turn && !prompt_make(prompt, sizer, track->input, load->timeouts, error))
            return false;
        load->requests[i] = (Request){prompt->text->str,
                                      prompt->ids,
                                      track->output,
                                      measure->protocol->temperature,
                                      is_turn ? (unsigned)i + 1 : 0,
                                      prompt->messages,
                                      prompt->may_end};
        if (is_real) /* it may be far longer than the track's input */
            load->timeouts.first_token_s =
                fmax(load->timeouts.first_token_s,
                     allowance_s(measure, prompt->expected_tokens + track->output));
        load->replies[i].follows_prefix = is_turn;
        if (prompt->least_tokens == prompt->most_tokens)
            load->replies[i].input_tokens = is_real ? prompt->least_tokens : track_prompt(track);
    }
    return true;
}

static bool load_send(Load *load, Engine *engine, GError **error)
{
    return engine_generate(engine, load->requests, load->count, load->timeouts, load->replies,
                           error);
}

/* Engines read long prompts in turn even where they serve several requests, so a prefill cannot
 * show a queue. Short prompts with longer answers can. */
static bool check_concurrent(const Measure *measure, GError **error)
{
    double requests = engine_setup_requests(measure->engine->setup);
    Track track = {"", "tg", TRACK_LEAST_INPUT, 32 + floor(requests / 4), NAN};
    track.output = fmin(track.output, measure->engine->facts.context - 1.5 * track.input);
    track.output = fmax(track.output, 8);
    Sizer sizer = {.engine = measure->engine, .track = &track};
    g_auto(Load) load = {0};
    return load_make(&load, measure, &sizer, &track, false, error) &&
           load_send(&load, measure->engine, error) &&
           verify_concurrent(load.replies, load.count, error);
}

static const char *join_nonces(Engine *engine, const Load *load)
{
    g_autoptr(GString) nonces = g_string_new(NULL);
    for (size_t i = 0; i < load->count; i++)
        g_string_append_printf(nonces, i ? " %s" : "%s", load->prompts[i].nonce);
    return engine_keep(engine, nonces->str);
}

static void add_stalls(const Measure *measure, const Load *load, Record *record)
{
    double from_s = figures_overlap(load->replies, load->count).from_s;
    double step_tokens = known_or(record->step_ms * record->gen_tps / 1000,
                                  1 + known_or(record->settings.draft_max, 0));
    double stalled_s = prefill_stall_s(measure, record, load->replies);
    for (size_t i = 0; i < load->count && !track_is_prefill(measure->cell->track); i++)
        stalled_s = fmax(stalled_s, stream_stall_s(load->replies[i].pieces, from_s, step_tokens));
    record->state.stalled_s = fmax(record->state.stalled_s, stalled_s);
}

static bool verify_load(const Measure *measure, const Load *load, const Record *record,
                        GError **error)
{
    const EngineOps *ops = measure->engine->setup->ops;
    const Reply *soonest = load->replies; /* a load of the model would have held up all */
    Record one = *record;
    for (size_t i = 0; i < load->count; i++) {
        const Reply *reply = &load->replies[i];
        figures_of_reply(&one, reply, load->requests[i].max_tokens);
        if (!verify_reply(&one, reply, &load->prompts[i], measure->protocol, error))
            return load->count > 1 && fail_at(error, "request %zu of %zu: ", i + 1, load->count);
        soonest = reply->load_s < soonest->load_s ? reply : soonest;
    }
    return (load->count == 1 || track_is_prefill(measure->cell->track) ||
            verify_concurrent(load->replies, load->count, error)) &&
           (!ops->recheck || ops->recheck(measure->engine, soonest, error));
}

static bool measure_load(const Measure *measure, Sizer *sizer, Record *record, GError **error)
{
    const Protocol *protocol = measure->protocol;
    Engine *engine = measure->engine;
    Track track = *measure->cell->track;
    if (record->warmup == FLAG_YES) {
        track.input = fmin(track.input, track_is_turn(&track) ? NAN : protocol->warmup_input);
        track.output = fmin(track.output, protocol->warmup_output);
        record->n_tokens = track_tokens(&track);
    }
    bool is_first = !sizer->is_ready && !measure->turns->stems;
    if (is_first && track_is_prefill(&track) && engine_setup_requests(engine->setup) > 1 &&
        !check_concurrent(measure, error))
        return false;
    g_auto(Load) load = {0};
    /* A warm-up on a real prompt could teach the engine that prompt's answer. */
    bool is_real = record->warmup != FLAG_YES && prompt_is_real(engine, &track);
    if (!load_make(&load, measure, sizer, &track, is_real, error))
        return false;
    record->nonce = join_nonces(engine, &load);
    record->engine_limits = engine_limits(engine); /* sizing may have shown more of them */

    Watch watch = measure->watch;
    Drafts drafts = speculation_begin(engine);
    traffic_begin(engine);
    watch_begin(&watch);
    bool is_answered = load_send(&load, engine, error);
    watch_end(&watch, &record->state);
    if (!is_answered)
        return false;

    record->other_requests = traffic_end(engine);
    if (track_is_turn(&track) && engine->setup->ops->count_cached)
        engine->setup->ops->count_cached(engine, load.replies, load.count);
    figures_of_run(record, engine, load.replies, load.count, track.output);
    bool drafts_agree = speculation_record(engine, drafts, load.replies, load.count, record, error);
    add_stalls(measure, &load, record);
    record->input_count_source = known(record->input_tokens) ? load.prompts->count_source : NULL;
    sizer_learn(sizer, load.prompts, load.replies->input_tokens);
    return drafts_agree && verify_load(measure, &load, record, error);
}

bool measure_request(const Measure *measure, Sizer *sizer, Record *record, GError **error)
{
    GError *problem = NULL;
    if (measure_load(measure, sizer, record, &problem))
        return true;
    engine_explain(measure->engine, &problem);
    g_propagate_error(error, problem);
    return false;
}

static void add_test(Bench *bench, const Measure *measure, const Track *track)
{
    bench->timeout_s =
        fmax(bench->timeout_s, allowance_s(measure, track_prompt(track) + track->output * 10));
    bench->depth = track_depth(track);
    if (track_is_prefill(track)) {
        bench->prompt_tokens[bench->prompts++] = track->input;
    } else {
        bench->gen_tokens = track->output;
    }
}

static Bench plan_alone(const Measure *measure, guint *warmups)
{
    const Protocol *protocol = measure->protocol;
    /* Repeats are all alike, so where a warm-up is to be short, the engine's own serves. */
    bool is_short = known(protocol->warmup_input) || known(protocol->warmup_output);
    *warmups = is_short ? 0 : (guint)protocol->warmup;
    Bench bench = {.repeats = (int)(*warmups + measure->runs),
                   .is_warmed_up = track_is_prefill(measure->cell->track) && *warmups};
    add_test(&bench, measure, measure->cell->track);
    return bench;
}

/* The engine's own warm-up runs each prompt twice, which a GPU needs to load its kernels. A
 * processor only has to start its threads and touch the weights, and a few tokens do that. A test
 * at a depth would have to fill the cache once more for them. */
static Bench plan_together(const Measure *measure)
{
    static const Track brief_warmup = {"", "pp", 2, 0, NAN};
    Bench bench = {.repeats = 1,
                   .is_warmed_up = track_is_prefill(measure->cell->track) &&
                                   engine_is_on_processor(measure->engine)};
    if (bench.is_warmed_up)
        add_test(&bench, measure, &brief_warmup);
    for (guint i = 0; i < measure->together; i++)
        add_test(&bench, measure, measure->cell[i].track);
    return bench;
}

bool measure_bench(const Measure *measure, Timings *timings, GError **error)
{
    const EngineOps *ops = measure->engine->setup->ops;
    Bench bench =
        measure->together ? plan_together(measure) : plan_alone(measure, &timings->warmups);
    double start_s = clock_now();
    if (!ops->bench_start(measure->engine, &bench, error))
        return false;
    Watch watch = measure->watch;
    watch_begin(&watch);
    bool is_collected = ops->bench_collect(measure->engine, &bench, timings->seconds, error);
    watch_end(&watch, &timings->state);
    timings->watched_s = clock_now() - start_s;
    /* They would include loading the model. */
    timings->state.energy_j = timings->state.power_w = NAN;
    if (is_collected && measure->together && bench.is_warmed_up)
        g_array_remove_index(timings->seconds, 0);
    return is_collected;
}

void measure_add_sample(const Track *track, const double *samples, guint count, guint index,
                        Record *record)
{
    const double slowest_repeat = 1.5, least_stall_s = 0.1;
    double seconds = samples[index];
    double usual_s = median_of(samples, count).median;
    if (seconds > slowest_repeat * usual_s + least_stall_s)
        record->state.stalled_s = fmax(record->state.stalled_s, seconds - usual_s);
    bool is_prefill = track_is_prefill(track);
    record->input_tokens = track_prompt(track);
    record->cached_tokens = track->cached;
    record->output_tokens = is_prefill ? 0 : track->output;
    record->depth = track_depth(track);
    record->input_count_source = record->output_count_source = "engine";
    record->duration_ms = 1000 * seconds;
    if (is_prefill) {
        record->ttft_ms = record->duration_ms;
        record->total_prefill_tps = record->prefill_tps = track->input / seconds;
    } else {
        /* It times a step for every token. */
        record->total_gen_tps = record->gen_tps = track->output / seconds;
        record->hit_rate = 1;
    }
}
