#include "harness/engine/engine.h"

#include "harness/base/file.h"
#include "harness/engine/adapter.h"
#include "harness/engine/http.h"
#include "harness/engine/speculation.h"
#include "harness/engine/stream.h"
#include "harness/engine/traffic.h"
#include "harness/host/clock.h"

/* Only a variable meant for tokcal: OPENAI_API_KEY must not go to any server by default. */
static const char *find_api_key(const EngineSetup *setup)
{
    const char *key = g_getenv(setup->api_key_env ? setup->api_key_env : API_KEY_VARIABLE);
    return setup->url && key && *key ? key : NULL;
}

bool engine_check_address(const EngineSetup *setup, GError **error)
{
    const char *key = find_api_key(setup);
    if (setup->api_key_env && !key)
        return fail(error, ERROR_INPUT, "the variable that api_key_env names is not set");
    for (const char *at = key; at && *at; at++)
        if (!g_ascii_isgraph(*at))
            return fail(error, ERROR_INPUT, "the API key holds a space or a line end");
    g_autofree char *url = g_strconcat(setup->url, "/v1/models", NULL);
    g_auto(HttpCall) call = {.url = url, .api_key = key, .deadline_s = clock_now() + 30};
    g_autoptr(GError) cause = NULL;
    if (!http_call(&call, &cause))
        return clock_may_continue(error) &&
               fail(error, ERROR_ENGINE, "no server at %s: %s", setup->url, cause->message);
    if (call.status == 401 || call.status == 403)
        return fail(error, ERROR_ENGINE, "%s answers HTTP %ld: %s", setup->url, call.status,
                    key ? "it refuses the API key" : "put its API key in " API_KEY_VARIABLE);
    return true;
}

void engine_find_program(EngineSetup *setup, Machine *machine, GStringChunk *strings)
{
    if (setup->ops->find) {
        setup->ops->find(setup, machine, strings);
        return;
    }
    g_autoptr(GPtrArray) paths = child_find_programs(
        (const char *[]){setup->program ? setup->program : setup->ops->program, NULL});
    setup->program_path = paths->len ? g_string_chunk_insert(strings, paths->pdata[0]) : NULL;
}

void engine_set_model(Engine *engine, const char *path, const Model *model, double context,
                      const char *log_path)
{
    engine->model_path = path;
    engine->model = model;
    engine->context = context;
    engine->log_path = engine_keep(engine, log_path);
}

double engine_setup_requests(const EngineSetup *setup)
{
    return known_or(setup->settings.n_parallel, 1);
}

Engine *engine_new(const EngineSetup *setup, Machine *machine, const DeviceCatalogue *catalogue)
{
    Engine *engine = g_new(Engine, 1);
    *engine = (Engine){.setup = setup,
                       .machine = machine,
                       .catalogue = catalogue,
                       .asked = setup->settings,
                       .context = NAN,
                       .url = setup->url,
                       .api_key = find_api_key(setup),
                       .served_name = setup->model,
                       .generate_path = setup->ops->generate_path,
                       .can = setup->ops->can,
                       .gpus = g_array_new(FALSE, FALSE, sizeof(EngineGpu)),
                       .traffic = {.tasks = g_array_new(FALSE, TRUE, sizeof(double))},
                       .strings = g_string_chunk_new(1024)};
    if (setup->url)
        engine->can &= ~(unsigned)(CAN_RESTART | CAN_DISABLE_CACHE);
    fields_init(record_fields, &engine->facts);
    engine->facts.settings.n_parallel = engine_setup_requests(setup);
    g_autoptr(GString) args = g_string_new(NULL);
    for (guint i = 0; setup->args && i < setup->args->len; i++)
        g_string_append_printf(args, "%s%s", i ? " " : "", (const char *)setup->args->pdata[i]);
    engine->facts.engine_args = args->len ? engine_keep(engine, args->str) : NULL;
    return engine;
}

void engine_free(Engine *engine)
{
    g_clear_pointer(&engine->child, child_stop);
    if (engine->scratch)
        file_remove_tree(engine->scratch);
    g_clear_pointer(&engine->found_model, model_free);
    g_array_unref(engine->gpus);
    g_array_unref(engine->traffic.tasks);
    g_string_chunk_free(engine->strings);
    g_free(engine);
}

static bool launch(Engine *engine, GError **error)
{
    int port = speculation_check_model(engine, error) ? http_free_port(error) : 0;
    if (!port)
        return false;
    engine->port = engine_printf(engine, "%d", port);
    engine->url = engine_printf(engine, "http://127.0.0.1:%d", port);
    return engine->setup->ops->launch(engine, error);
}

static bool is_listening(Engine *engine)
{
    enum { CALL_S = 5 };
    g_auto(HttpCall) call = {.url = engine->url, .deadline_s = clock_now() + CALL_S};
    g_autoptr(GError) cause = NULL;
    return http_call(&call, &cause) || !g_error_matches(cause, FAULT, FAULT_FAILED);
}

void engine_explain(Engine *engine, GError **problem)
{
    /* A process closes its sockets before its end can be seen, and one that lets go of a model may
     * take seconds over that. One that still listens may be about to give up. */
    const double ending_s = 20, giving_up_s = 0.5;
    if (!engine->child || !is_fault(*problem))
        return;
    Fault code = (*problem)->code == FAULT_LOAD ? FAULT_LOAD : FAULT_FAILED;
    if ((Fault)(*problem)->code == code && !child_wait(engine->child, giving_up_s) &&
        !is_listening(engine)) {
        double end_s = clock_now() + ending_s;
        while (clock_now() < end_s && clock_may_continue(NULL) &&
               !child_wait(engine->child, giving_up_s))
            continue;
    }
    if (!child_ending(engine->child))
        return;
    g_clear_error(problem);
    engine_fault_ended(engine, code, problem);
}

bool engine_start(Engine *engine, GError **error)
{
    const EngineOps *ops = engine->setup->ops;
    bool is_ours = !engine->setup->url;
    GError *problem = NULL;
    if ((!is_ours || !ops->launch || launch(engine, &problem)) && ops->inspect(engine, &problem) &&
        speculation_check(engine, &problem)) {
        if (!is_ours)
            traffic_find(engine);
        return true;
    }
    engine_explain(engine, &problem);
    if (is_ours && (g_error_matches(problem, FAULT, FAULT_FAILED) ||
                    g_error_matches(problem, FAULT, FAULT_TIMEOUT) ||
                    g_error_matches(problem, TOKCAL_ERROR, ERROR_ENGINE))) {
        problem->domain = FAULT;
        problem->code = FAULT_LOAD;
    }
    g_propagate_error(error, problem);
    return false;
}

typedef struct {
    Stream *stream;
    Reply *reply;
    char *json;
    double streams; /* that run at once */
    double next_token_s, most_pieces;
    double expected_pieces; /* NAN unless the engine can be relied on to send as many */
} Generation;

/* Waking up for a token costs more than reading it, and only the ends of an answer are timed. So
 * the middle of a very fast one, or of very many, is read in batches, and its last stretch as it
 * comes. */
static const double fast_gap_s = 0.0005, rest_s = 0.003, watched_s = 0.012;
enum { WATCHED_PIECES = 8 };

static bool may_rest(const Generation *generation, double now_s)
{
    const GArray *pieces = generation->reply->pieces;
    double elapsed_s = now_s - g_array_index(pieces, Piece, 0).at_s;
    double gap_s = elapsed_s / pieces->len;
    double left = generation->expected_pieces - pieces->len;
    return elapsed_s > watched_s && gap_s < fast_gap_s * generation->streams &&
           left > WATCHED_PIECES && left * gap_s > watched_s + elapsed_s / 50;
}

static bool check_end_was_heard(const HttpCall *call, const Reply *reply, GError **error)
{
    const GArray *pieces = reply->pieces;
    if (call->rested_until_s > 0 &&
        g_array_index(pieces, Piece, pieces->len - 1).at_s < call->rested_until_s + rest_s)
        return fault(error, FAULT_BUFFERED, "the answer ended too early for its end to be timed");
    return true;
}

/* Only tokens move the deadline: a hung server can still send keep-alive comments. */
static bool take_bytes(HttpCall *call, const char *bytes, size_t length, double now_s)
{
    Generation *generation = call->data;
    Reply *reply = generation->reply;
    guint before = reply->pieces->len;
    bool is_open = stream_feed(generation->stream, bytes, length, now_s);
    if (reply->pieces->len > before) {
        call->deadline_s = now_s + generation->next_token_s;
        call->rest_s = may_rest(generation, now_s) ? rest_s : 0;
    }
    if (reply->pieces->len > generation->most_pieces)
        reply_fault(reply, FAULT_LONG_OUTPUT, "the server ignores the limit on output tokens");
    return is_open && !reply->error;
}

static bool fail_generation(GError *problem, const Reply *reply, Timeouts timeouts, GError **error)
{
    g_autoptr(GError) cause = problem;
    if (g_error_matches(cause, FAULT, FAULT_TIMEOUT) && reply->pieces->len)
        return fault(error, FAULT_TIMEOUT, "timed out: the stream stalled for %.0f s",
                     timeouts.next_token_s);
    if (g_error_matches(cause, FAULT, FAULT_TIMEOUT))
        return fault(error, FAULT_TIMEOUT, "timed out: no first token within %.0f s",
                     timeouts.first_token_s);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static HttpCall prepare_call(Engine *engine, const Request *request, Timeouts timeouts,
                             Generation *generation)
{
    const EngineOps *ops = engine->setup->ops;
    g_autoptr(cJSON) body = ops->request(engine, request);
    generation->json = json_print(body, false);
    generation->stream = stream_new(ops->read_event, generation->reply);
    generation->next_token_s = timeouts.next_token_s;
    generation->most_pieces = 8 * request->max_tokens + 1024; /* some split a token */
    generation->expected_pieces =
        engine->fills_answers && !request->may_end ? request->max_tokens : NAN;
    return (HttpCall){.url =
                          engine_printf(engine, "%s%s", engine->url,
                                        request->messages ? ops->chat_path : engine->generate_path),
                      .json = generation->json,
                      .api_key = engine->api_key,
                      .deadline_s = clock_now() + timeouts.first_token_s,
                      .sink = take_bytes,
                      .data = generation};
}

static bool finish_call(const HttpCall *call, GError **error)
{
    const Generation *generation = call->data;
    if (call->status != 200)
        return reply_server_error(call->body->str, call->status, error);
    stream_end(generation->stream);
    if (!generation->reply->error)
        return check_end_was_heard(call, generation->reply, error);
    g_propagate_error(error, g_steal_pointer(&generation->reply->error));
    return false;
}

bool engine_generate(Engine *engine, const Request *requests, size_t count, Timeouts timeouts,
                     Reply *replies, GError **error)
{
    g_autofree Generation *generations = g_new(Generation, count);
    g_autofree HttpCall *calls = g_new(HttpCall, count);
    for (size_t i = 0; i < count; i++) {
        generations[i] = (Generation){.reply = &replies[i], .streams = (double)count};
        calls[i] = prepare_call(engine, &requests[i], timeouts, &generations[i]);
    }
    GError *problem = NULL;
    http_call_all(calls, count, &problem);
    const Reply *shortest = replies;
    for (size_t i = 0; i < count; i++) {
        replies[i].sent_s = calls[i].sent_s;
        if (!problem)
            finish_call(&calls[i], &problem);
        shortest = replies[i].pieces->len < shortest->pieces->len ? &replies[i] : shortest;
        http_call_clear(&calls[i]);
        stream_free(generations[i].stream);
        g_free(generations[i].json);
    }
    if (requests->max_tokens > 1)
        engine->fills_answers = !problem && (engine->can & CAN_IGNORE_EOS) &&
                                shortest->pieces->len >= requests->max_tokens;
    if (engine->child)
        child_output(engine->child);
    return !problem || fail_generation(problem, shortest, timeouts, error);
}

GPtrArray *engine_machine_gpus(const Engine *engine)
{
    const char *backend = engine->facts.backend ? engine->facts.backend : engine->setup->backend;
    if (!engine->gpus->len)
        return gpus_usable(engine->machine, engine->catalogue, backend);
    GPtrArray *gpus = g_ptr_array_new();
    for (guint i = 0; i < engine->gpus->len; i++) {
        const Gpu *gpu =
            gpus_match(engine->machine, &g_array_index(engine->gpus, EngineGpu, i).report);
        if (gpu)
            g_ptr_array_add(gpus, (void *)gpu);
    }
    return gpus;
}

bool engine_is_on_processor(const Engine *engine)
{
    const char *backend = engine->facts.backend ? engine->facts.backend : engine->setup->backend;
    return backend ? g_str_equal(backend, "cpu")
                   : !engine->gpus->len && !machine_hardware(engine->machine)->gpus->len;
}

const char *engine_limits(Engine *engine)
{
    /* In the order of Capability's bits. */
    static const char *const names[] = {"no_restart", "cache_on", "stops_at_eos", "no_tokenizer",
                                        "text_prompts"};
    g_autoptr(GString) limits = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (!(engine->can & 1U << i))
            g_string_append_printf(limits, "%s%s", limits->len ? " " : "", names[i]);
    return limits->len ? engine_keep(engine, limits->str) : NULL;
}
