/* Puts a campaign's probes through their schedule, on the real clock. */
#pragma once

#include "fitter/calibrate/probe_campaign.h"

/* Is told of the progress, a line at a time. */
typedef void (*Teller)(const char *format, ...) G_GNUC_PRINTF(1, 2);

typedef struct {
    ProbeCampaign *probing;
    guint first, count; /* of its probes; the first is the anchor */
    ProbeScale scale;
    Limits limits;
    Teller tell;
} Experiment;

typedef struct {
    Ending ending;
    unsigned rounds, starts, lost_starts;
    unsigned probes, skipped; /* that were measured; and that were not, besides the extra ones */
    double timed_s;
    Steadiness generation, prefill;
    /* Of the last start that did not count; they last as long as the campaign. */
    const char *lost_status, *lost_reason;
} Findings;

/* A refusal is a finding, and no error. */
bool experiment_run(const Experiment *experiment, Findings *findings, GError **error);
