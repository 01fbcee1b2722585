#include "fitter/calibrate/probe_campaign.h"

#include "harness/campaign/prepare.h"
#include "harness/host/clock.h"
#include "harness/record/median.h"
#include "harness/scenario/engine_traits.h"

#include <unistd.h>

#define ENGINE "llama-bench"

/* About half of the layers that configs/probes.csv gives those probes. */
enum { GPU_LAYERS = 4, HOST_EXPERT_LAYERS = 2 };

struct ProbeState {
    const EngineSetup *engine;
    GArray *tracks, *cells;
    double starts;

    ProbeState *owner; /* the first probe of its model, in which the members below are set */
    ModelSetup *model;
    Synth *synth;
    bool is_written;
};

static const Probe *probe_at(const ProbeCampaign *probing, guint index)
{
    return &g_array_index(probing->probes, Probe, index);
}

static const char *label_of(const Probe *probe)
{
    if (!known(probe->drafts))
        return probe->setup ? probe->setup : ENGINE;
    g_autofree char *label = g_strdup_printf("drafts-%.0f", probe->drafts);
    return g_intern_string(label);
}

/* llama.cpp would spread every probe over all cards. */
static const EngineSetup *add_engine(Campaign *campaign, const Probe *probe,
                                     const Preflight *engine)
{
    const char *label = label_of(probe);
    for (guint i = 0; i < campaign->engines->len; i++)
        if (g_str_equal(((const EngineSetup *)campaign->engines->pdata[i])->label, label))
            return campaign->engines->pdata[i];
    EngineSetup *setup = campaign_add_engine(campaign, "llama.cpp");
    setup->name = ENGINE;
    setup->label = label;
    setup->program = engine->program;
    setup->backend = engine->backend;
    if (engine->gpus)
        setup->settings.n_gpus = g_str_equal(label, SETUP_SPLIT) ? engine->gpus : 1;
    if (g_str_equal(label, SETUP_LAYERS))
        setup->settings.n_gpu_layers = GPU_LAYERS;
    if (g_str_equal(label, SETUP_EXPERTS))
        setup->settings.n_cpu_moe = HOST_EXPERT_LAYERS;
    if (known(probe->drafts)) {
        setup->name = *engine_names;
        setup->program = engine->server;
    }
    /* A step takes as long whatever is accepted. With all accepted, their number is exact. */
    if (probe->drafts > 0) {
        setup->settings.speculation = SPECULATION_MTP;
        setup->settings.draft_max = probe->drafts;
        setup->settings.acceptance = 1;
    }
    return setup;
}

static void add_probe(ProbeCampaign *probing, guint index)
{
    Campaign *campaign = probing->campaign;
    const Probe *probe = probe_at(probing, index);
    ProbeState *state = &probing->states[index];
    guint first = 0;
    while (!g_str_equal(probe_at(probing, first)->model, probe->model) ||
           !g_str_equal(probe_at(probing, first)->quant, probe->quant))
        first++;
    state->engine = add_engine(campaign, probe, &probing->bench.engine);
    state->owner = &probing->states[first];
    if (first < index) {
        g_ptr_array_add(state->owner->model->engines, (char *)label_of(probe));
        return;
    }
    ModelSetup *model = state->model = campaign_add_model(campaign, probe->model);
    model->path = campaign_take(campaign, g_strdup_printf("%s/probe-%u.gguf", probing->out, index));
    model->name = probe->model;
    model->quant = probe->quant;
    model->engines = g_ptr_array_new();
    g_ptr_array_add(model->engines, (char *)label_of(probe));
}

bool probe_campaign_open(ProbeCampaign *probing, char *out, GArray *probes, const ProbeBench *bench,
                         GError **error)
{
    Campaign *campaign = campaign_new();
    *probing =
        (ProbeCampaign){out, probes, *bench, campaign, .states = g_new0(ProbeState, probes->len)};
    campaign->settings.name = campaign->settings.protocol = "calibration";
    campaign->machine = machine_detect_at(bench->surroundings->root);
    campaign_override(campaign, &bench->settings);
    for (guint i = 0; i < probes->len; i++)
        add_probe(probing, i);
    g_autoptr(GPtrArray) unwritten = g_ptr_array_new_with_free_func(g_free);
    return campaign_prepare(campaign, unwritten, error) &&
           (probing->folder = folder_open(out, false, error)) &&
           folder_begin(probing->folder, campaign, error);
}

void probe_campaign_remove_model(ProbeCampaign *probing, guint index)
{
    ProbeState *file = probing->states[index].owner;
    if (!file->is_written)
        return;
    unlink(file->model->path);
    file->is_written = false;
    probing->written_bytes -= file->synth->file_bytes;
}

bool probe_campaign_finish(ProbeCampaign *probing, GError **error)
{
    for (guint i = 0; probing->out && i < probing->probes->len; i++)
        probe_campaign_remove_model(probing, i);
    return !probing->folder || folder_write_tables(probing->folder, true, error);
}

void probe_campaign_clear(ProbeCampaign *probing)
{
    if (!probing->out)
        return;
    for (guint i = 0; i < probing->probes->len; i++) {
        ProbeState *state = &probing->states[i];
        probe_campaign_remove_model(probing, i);
        g_clear_pointer(&state->tracks, g_array_unref);
        g_clear_pointer(&state->cells, g_array_unref);
        g_clear_pointer(&state->synth, synth_free);
    }
    g_clear_pointer(&probing->folder, folder_close);
    campaign_free(probing->campaign);
    g_array_unref(probing->probes);
    g_free(probing->states);
    g_clear_pointer(&probing->out, g_free);
}

const Synth *probe_campaign_plan(ProbeCampaign *probing, guint index, ProbeScale scale,
                                 GError **error)
{
    ProbeState *state = &probing->states[index], *file = state->owner;
    if (!state->cells) {
        state->tracks = probe_tracks(probe_at(probing, index), scale);
        state->cells = g_array_new(FALSE, FALSE, sizeof(PlanCell));
        for (guint i = 0; i < state->tracks->len; i++) {
            PlanCell cell = {++probing->cells,
                             state->engine,
                             file->model,
                             &g_array_index(state->tracks, Track, i),
                             NAN,
                             NAN};
            g_array_append_val(state->cells, cell);
        }
    }
    if (!file->synth)
        file->synth = probe_plan(probe_at(probing, index), scale, error);
    return file->synth;
}

static bool write_model(ProbeCampaign *probing, ProbeState *file, GError **error)
{
    ModelSetup *setup = file->model;
    if (!synth_write(file->synth, setup->path, error))
        return false;
    file->is_written = true;
    probing->written_bytes += file->synth->file_bytes;
    return setup->model || (setup->model = model_read(setup->path, error));
}

bool probe_campaign_start(ProbeCampaign *probing, guint index, ProbeScale scale, Observer observe,
                          void *data, double *took_s, GError **error)
{
    ProbeState *state = &probing->states[index];
    double begun_s = clock_now();
    if (!state->owner->is_written && !write_model(probing, state->owner, error))
        return false;
    bool stays = probing->written_bytes <= scale.kept_bytes;
    begun_s = stays ? clock_now() : begun_s;
    RunnerOptions options = {
        probing->campaign, state->cells, probing->folder, probing->bench.surroundings,
        observe,           data,         .begun_s = NAN,  .earlier = probing->bench.earlier};
    bool has_run = runner_start_once(&options, ++state->starts, error);
    if (!stays)
        probe_campaign_remove_model(probing, index);
    *took_s = clock_now() - begun_s;
    return has_run;
}

const Record *probe_campaign_latest(const ProbeCampaign *probing)
{
    const Records *records = probing->folder ? folder_records(probing->folder) : NULL;
    for (guint i = records ? records->rows->len : 0; i > 0; i--)
        if (record_is_measured(records_at(records, i - 1)) &&
            g_str_equal(records_at(records, i - 1)->label, ENGINE))
            return records_at(records, i - 1);
    return NULL;
}

double probe_campaign_median(const ProbeCampaign *probing, guint index, const char *test)
{
    const Records *records = folder_records(probing->folder);
    const Probe *probe = probe_at(probing, index);
    g_autoptr(GArray) rates = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < records->rows->len; i++) {
        const Record *record = records_at(records, i);
        double rate = record_rate(record);
        if (record_is_measured(record) && g_str_equal(record->model, probe->model) &&
            g_str_equal(record->quant, probe->quant) && g_str_equal(record->test, test))
            g_array_append_val(rates, rate);
    }
    return median_of((const double *)rates->data, rates->len).median;
}
