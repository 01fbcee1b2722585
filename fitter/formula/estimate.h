/* What a formula gives for one test. */
#pragma once

#include "fitter/formula/reason.h"
#include "fitter/formula/terms.h"

typedef struct {
    double tps, low_tps, high_tps; /* the centre and the 90 % span */
} Rate;

/* A rate is divided by the first for its span's bottom, and multiplied by the second for its top.
 */
typedef struct {
    double below, above;
} Span;

/* Where one device's time goes if it holds all layers, and on what evidence. */
typedef struct {
    double share; /* how much of that time counts */
    double seconds;

    /* By the classic formula. */
    const ClassicRow *row;
    double read_bytes, active_params, bandwidth_gbs;

    /* By the structural formula. Each pointer may be NULL. */
    double sd;      /* of the log of the time */
    double overlap; /* as the work has it */
    double term_shares[TERMS];
    Span term_spans[TERMS];
    const Group *device, *backend;
    const Score *score; /* that the span is from */
    Peaks peaks;
    bool shape_guessed, mix_guessed;
} Breakdown;

typedef struct {
    Rate rate;
    Reason failure;    /* why there is no rate */
    Reasons asterisks; /* why the figure is not calibrated against measurements */
    Breakdown devices[PLACEMENT_MAX_SHARES];
    int n_devices;
    double copy_seconds, copy_gbs; /* of weights that a prefill takes from RAM to the card */
} Estimate;

/* Sets the failure and is false. */
static inline bool estimate_fail(Estimate *estimate, Reason reason)
{
    estimate->failure = reason;
    return false;
}

/* Adds an asterisk for each of these settings, and for other settings of the scenario, which no
 * formula follows. */
void estimate_mark_settings(Estimate *estimate, const Scenario *scenario, SettingSet unmodelled);
