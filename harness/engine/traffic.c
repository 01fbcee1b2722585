#include "harness/engine/traffic.h"

#include "harness/engine/adapter.h"
#include "harness/engine/http.h"
#include "harness/host/clock.h"

#define SLOTS "/slots"
#define METRICS "/metrics"

enum { CALL_S = 30, SETTLE_TRIES = 4 };
static const double settle_s = 0.05;

/* A slot tells only its last task, so each change of that counts as one request. */
static bool read_slots(Traffic *traffic, const char *body)
{
    g_autoptr(cJSON) slots = json_parse(body, "", 1, NULL);
    if (!cJSON_IsArray(slots))
        return false;
    g_array_set_size(traffic->tasks, cJSON_GetArraySize(slots));
    traffic->running = 0;
    double *task = (double *)traffic->tasks->data;
    for (const cJSON *slot = slots->child; slot; slot = slot->next, task++) {
        double id = known_or(json_number(slot, "id_task"), -1);
        traffic->running += json_is_true(slot, "is_processing");
        traffic->started += id != *task;
        *task = id;
    }
    return true;
}

double traffic_sum_metric(const char *body, const char *names)
{
    g_autofree char *pattern = g_strdup_printf("^(?:%s)(?:\\{.*\\})? (\\S+)", names);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    double sum = NAN;
    for (g_regex_match(regex, body, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *value = g_match_info_fetch(match, 1);
        sum = known_or(sum, 0) + g_ascii_strtod(value, NULL);
    }
    return sum;
}

/* SGLang renews its count of running requests too seldom to be of use. */
static bool read_metrics(Traffic *traffic, const char *body)
{
    traffic->running =
        known_or(traffic_sum_metric(body, "vllm:num_requests_(?:running|waiting)"), 0);
    traffic->started =
        traffic_sum_metric(body, "vllm:request_success_total|sglang:num_requests_total") +
        traffic->running;
    return g_regex_match_simple("^(vllm|sglang):", body, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool read_traffic(Engine *engine, const char *path)
{
    g_autofree char *url = g_strconcat(engine->url, path, NULL);
    g_auto(HttpCall) call = {
        .url = url, .api_key = engine->api_key, .deadline_s = clock_now() + CALL_S};
    return http_call(&call, NULL) && call.status == 200 &&
           (g_str_equal(path, SLOTS) ? read_slots : read_metrics)(&engine->traffic, call.body->str);
}

void traffic_find(Engine *engine)
{
    engine->traffic.path = read_traffic(engine, SLOTS)     ? SLOTS
                           : read_traffic(engine, METRICS) ? METRICS
                                                           : NULL;
}

/* A server may send our last token before it notes that the request has ended. */
static void read_settled(Engine *engine)
{
    Traffic *traffic = &engine->traffic;
    for (int i = 0; i < SETTLE_TRIES; i++) {
        if (!traffic->path || !read_traffic(engine, traffic->path))
            traffic->running = NAN;
        if (!(traffic->running > 0) || !clock_sleep(settle_s, NULL))
            return;
    }
}

void traffic_begin(Engine *engine)
{
    read_settled(engine);
}

double traffic_end(Engine *engine)
{
    Traffic *traffic = &engine->traffic;
    double running = traffic->running, started = traffic->started;
    read_settled(engine);
    if (!known(running + traffic->running))
        return NAN;
    return fmax(fmax(running, traffic->running),
                traffic->started - started - engine_setup_requests(engine->setup));
}
