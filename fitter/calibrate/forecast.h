/* What new constants say of whole models on the machine that was just calibrated. */
#pragma once

#include "fitter/calibrate/probe_campaign.h"
#include "fitter/constants/constants.h"
#include "harness/base/table.h"

typedef struct {
    const Constants *constants;
    const Record *like; /* a run on this machine, for its name, device, engine and settings */
    ProbeScale scale;
} Forecast;

/* The largest whole model that fits and should be measured twice within the time, or else the
 * smallest of all. */
Probe forecast_choose_check(const Forecast *forecast, double seconds);

/* The rates of the campaign's one probe beside the predicted ones. *has_missed tells whether one
 * lies outside its span. */
Table *forecast_check_table(const Forecast *forecast, const ProbeCampaign *check, bool *has_missed);

/* Well-known models that fit the device's memory. */
Table *forecast_table(const Forecast *forecast);
