#include "harness/campaign/plan.h"

#include "harness/campaign/chats.h"
#include "harness/campaign/prepare.h"

typedef struct {
    PlanCell cell;
    guint64 ranks[3]; /* of its engine, its model and itself */
} Ranked;

/* A hash, not a generator: the order must be the same on every platform and in every shard. */
static guint64 rank(const Campaign *campaign, const char *level, unsigned first_cell)
{
    g_autofree char *key = g_strdup_printf("%s %s %u", campaign->settings.seed, level, first_cell);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    hash[16] = '\0';
    return g_ascii_strtoull(hash, NULL, 16);
}

static int compare_ranks(const void *a, const void *b)
{
    const Ranked *left = a, *right = b;
    for (size_t i = 0; i < G_N_ELEMENTS(left->ranks); i++)
        if (left->ranks[i] != right->ranks[i])
            return left->ranks[i] < right->ranks[i] ? -1 : 1;
    return 0;
}

static bool is_wanted(const Track *track, const GPtrArray *ids)
{
    for (guint i = 0; ids && i < ids->len; i++)
        if (!g_ascii_strcasecmp(ids->pdata[i], track->id))
            return true;
    return !ids;
}

static bool loads_several(const Campaign *campaign)
{
    for (guint i = 0; i < campaign->setups->len; i++)
        if (engine_setup_requests(campaign->setups->pdata[i]) > 1)
            return true;
    return false;
}

/* The most tokens that a real prompt may be expected to have; 0 if all are filler. */
static double real_prompt_tokens(const Campaign *campaign)
{
    const double template_tokens = 256, least_bytes_per_token = 2;
    double bytes = NAN;
    for (guint i = 0; i < campaign->setups->len; i++)
        if (((const EngineSetup *)campaign->setups->pdata[i])->settings.content)
            bytes = 0;
    for (const cJSON *chat = campaign->chats ? campaign->chats->child : NULL; chat;
         chat = chat->next)
        bytes = fmax(bytes, chat_bytes(chat));
    return known_or(template_tokens + bytes / least_bytes_per_token, 0);
}

/* Engines cut a batch to the context, and the set-ups would then differ in more than was asked. */
static double batch_context(const Campaign *campaign)
{
    double least = SHAPE_CACHE_PADDING;
    for (guint i = 0; i < campaign->setups->len && !campaign->cuts_batch; i++) {
        const EngineSetup *setup = campaign->setups->pdata[i];
        double sharing = setup->ops->batches_each_request ? 1 : engine_setup_requests(setup);
        if (setup->ops->settings && setup->ops->settings() & SETTING_BIT(n_batch) &&
            !setup->ops->bench_start)
            least = fmax(least, setup->settings.n_batch / sharing);
    }
    return least;
}

bool plan_cut_batch(const Campaign *campaign, const Records *records)
{
    double least = batch_context(campaign);
    for (guint i = 0; i < records->rows->len; i++)
        if (records_at(records, i)->context < least && records_at(records, i)->model_sha256)
            return true;
    return false;
}

/* A model's own context for each of many requests would rarely fit. Every set-up gets the same, so
 * that they can be compared. Prompts that are sent as text come out a little long. */
static double needed_context(const Ranked *cells, guint count, double least, double most,
                             double real_tokens)
{
    double needed = least;
    for (guint i = 0; i < count; i++) {
        const Track *track = cells[i].cell.track;
        if (real_tokens > 0 && !track_is_prefill(track) && cell_fits(&cells[i].cell, most, NULL))
            needed = fmax(needed, real_tokens + track->output);
        if (cell_fits(&cells[i].cell, most, NULL))
            needed =
                fmax(needed, 1.02 * track_prompt(track) + track->output + TRACK_LEAST_INPUT / 2.0);
    }
    return SHAPE_CACHE_PADDING * ceil(needed / SHAPE_CACHE_PADDING);
}

static void add_tracks(const Campaign *campaign, const EngineSetup *engine, guint64 engine_rank,
                       const ModelSetup *model, GArray *all)
{
    const GPtrArray *ids = model && model->tracks ? model->tracks : campaign->settings.tracks;
    const GArray *listed = campaign->protocol.tracks;
    double given = known_or(model ? model->context : NAN, campaign->settings.context);
    double context = fmin(given, model && model->model ? model->model->shape.native_ctx : NAN);
    double starts = known(campaign->settings.budget_min) ? NAN : campaign_starts(campaign);
    guint first = all->len, count = listed->len + (ids ? campaign->named->len : 0);
    guint64 model_rank = rank(campaign, "model", all->len);
    for (guint i = 0; i < count && all->len <= PLAN_MAX_CELLS; i++) {
        const Track *track = i < listed->len ? &g_array_index(listed, Track, i)
                                             : campaign->named->pdata[i - listed->len];
        if (!is_wanted(track, ids))
            continue;
        Ranked ranked = {{all->len + 1, engine, model, track, context, starts},
                         {engine_rank, model_rank, rank(campaign, "track", all->len)}};
        g_array_append_val(all, ranked);
    }
    if (!model || known(given) || first == all->len || !loads_several(campaign))
        return;
    Ranked *own = &g_array_index(all, Ranked, first);
    double needed = needed_context(own, all->len - first, batch_context(campaign), context,
                                   real_prompt_tokens(campaign));
    /* A track that is too long is to be told so by the model's limit, and not by ours. */
    for (guint i = 0; i < all->len - first; i++)
        own[i].cell.context =
            cell_fits(&own[i].cell, context, NULL) ? fmin(context, needed) : context;
}

GArray *plan_make(const Campaign *campaign, GError **error)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Ranked));
    for (guint i = 0; i < campaign->setups->len; i++) {
        const EngineSetup *engine = campaign->setups->pdata[i];
        guint64 engine_rank = rank(campaign, "engine", all->len);
        if (engine->url)
            add_tracks(campaign, engine, engine_rank, NULL, all);
        for (guint k = 0; k < campaign->models->len && all->len <= PLAN_MAX_CELLS; k++)
            if (campaign_engine_runs(engine, campaign->models->pdata[k]))
                add_tracks(campaign, engine, engine_rank, campaign->models->pdata[k], all);
    }
    if (all->len > PLAN_MAX_CELLS) {
        g_set_error(error, TOKCAL_ERROR, ERROR_INPUT,
                    "the campaign has more than the limit of %d cells", PLAN_MAX_CELLS);
        return NULL;
    }
    g_array_sort(all, compare_ranks);
    GArray *cells = g_array_new(FALSE, FALSE, sizeof(PlanCell));
    for (guint i = 0; i < all->len; i++) {
        PlanCell cell = g_array_index(all, Ranked, i).cell;
        if ((cell.number - 1) % campaign->shards == campaign->shard - 1)
            g_array_append_val(cells, cell);
    }
    return cells;
}

static bool is_bench(const PlanCell *cell)
{
    return cell->engine->ops->bench_start;
}

bool cell_fits(const PlanCell *cell, double context, GError **error)
{
    const Track *track = cell->track;
    double needed =
        track_prompt(track) + (is_bench(cell) && track_is_prefill(track) ? 0 : track->output);
    if (needed > context)
        return fault(error, FAULT_CONTEXT, "the track needs %.0f tokens and the context is %.0f",
                     needed, context);
    return true;
}

bool cell_shares_engine(const PlanCell *cell, const PlanCell *other)
{
    return other && cell->engine == other->engine && cell->model == other->model &&
           track_is_turn(cell->track) == track_is_turn(other->track);
}

double plan_pause(const Protocol *protocol, const PlanCell *previous, const PlanCell *cell)
{
    if (!previous)
        return 0;
    if (previous->engine != cell->engine)
        return protocol->pause_engine;
    if (previous->model != cell->model)
        return protocol->pause_model;
    return previous == cell ? protocol->pause_run : protocol->pause_track;
}

double plan_pauses(const Protocol *protocol, const GArray *cells, const double *shares)
{
    double seconds = 0;
    const PlanCell *previous = NULL;
    for (guint i = 0; i < cells->len; i++) {
        const PlanCell *cell = &g_array_index(cells, PlanCell, i);
        if (!cell_fits(cell, cell->context, NULL))
            continue;
        double starts = known_or(cell->starts, 1);
        double gaps = is_bench(cell) ? 0 : starts * (protocol->warmup - 1) + protocol->runs;
        seconds += (shares ? shares[i] : 1) *
                   (starts * plan_pause(protocol, previous, cell) + gaps * protocol->pause_run);
        previous = cell;
    }
    return seconds;
}

double plan_last_run(const Protocol *protocol, const PlanCell *cell, double start)
{
    /* The runs that may not be needed all belong to the last start. */
    double spread =
        fmin(fmax(known_or(protocol->min_runs, protocol->runs), cell->starts), protocol->runs);
    return start < cell->starts ? ceil(start * spread / cell->starts) : protocol->runs;
}

static double request_seconds(const PlanCell *cell, const CellForecast *forecast, double input,
                              double output)
{
    bool generates = !is_bench(cell) || !track_is_prefill(cell->track);
    return engine_setup_requests(cell->engine) *
           (input / forecast->prefill_tps + (generates ? output / forecast->gen_tps : 0));
}

double plan_work_seconds(const Protocol *protocol, const PlanCell *previous, const PlanCell *cell,
                         const CellForecast *forecast)
{
    const double launch_s = 0.5, load_bytes_per_s = GB; /* llama.cpp, from a fast disk */
    const Track *track = cell->track;
    bool loads = cell->model && cell->model->model &&
                 (is_bench(cell) || track_is_prefill(track) || !cell_shares_engine(cell, previous));
    double load_s = loads ? launch_s + cell->model->model->file_bytes / load_bytes_per_s : 0;
    double warmup_s = request_seconds(cell, forecast, fmin(track->input, protocol->warmup_input),
                                      fmin(track->output, protocol->warmup_output));
    double prefix_s = request_seconds(cell, forecast, known_or(track->cached, 0), 0);
    return known_or(cell->starts, 1) * (load_s + prefix_s + protocol->warmup * warmup_s) +
           (known(cell->starts) ? protocol->runs : 1) *
               request_seconds(cell, forecast, track->input, track->output);
}
