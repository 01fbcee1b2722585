/* A campaign on synthetic models, which are on the disk only while it is open. */
#pragma once

#include "fitter/calibrate/preflight.h"
#include "fitter/calibrate/probes.h"
#include "harness/campaign/runner.h"

/* What a campaign of probes runs on. All must outlive it. */
typedef struct {
    Preflight engine;
    CampaignSettings settings; /* those that are known */
    const Surroundings *surroundings;
    const Records *earlier; /* as in RunnerOptions */
} ProbeBench;

typedef struct ProbeState ProbeState;

typedef struct {
    char *out; /* NULL until it is opened */
    GArray *probes;
    ProbeBench bench;
    Campaign *campaign;
    Folder *folder;
    ProbeState *states; /* one for each probe */
    unsigned cells;     /* so far */
    double written_bytes;
} ProbeCampaign;

/* Starts a campaign of these probes in a new folder. Takes out and probes over. */
bool probe_campaign_open(ProbeCampaign *probing, char *out, GArray *probes, const ProbeBench *bench,
                         GError **error);
/* Removes the models and writes the folder's tables. The records stay at hand. */
bool probe_campaign_finish(ProbeCampaign *probing, GError **error);
void probe_campaign_clear(ProbeCampaign *probing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProbeCampaign, probe_campaign_clear)

/* A probe's model, as the scale of the first call sizes it. */
const Synth *probe_campaign_plan(ProbeCampaign *probing, guint index, ProbeScale scale,
                                 GError **error);
/* One fresh start of a probe that was planned. Adds at least one record. The model is written if it
 * is not there, and stays if the scale has room for that. *took_s leaves out the writing of one
 * that stays. */
bool probe_campaign_start(ProbeCampaign *probing, guint index, ProbeScale scale, Observer observe,
                          void *data, double *took_s, GError **error);
void probe_campaign_remove_model(ProbeCampaign *probing, guint index);

/* The latest run that counts of a model that lay whole on the device, or NULL. It lasts until the
 * next start. */
const Record *probe_campaign_latest(const ProbeCampaign *probing);
/* Of the counting runs of one probe's generation or prefill; NAN if there are none. */
double probe_campaign_median(const ProbeCampaign *probing, guint index, const char *test);
