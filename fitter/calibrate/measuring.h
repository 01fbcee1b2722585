/* The parts of a calibration: a pilot, the device's probes, its host's, and the check. */
#pragma once

#include "fitter/calibrate/experiment.h"

typedef struct {
    const char *out;
    Machine *machine;
    ProbeBench bench;
    bool insists; /* on what has counted, even if other work or heat does not end */
    Teller tell;

    ProbeScale scale;  /* of the device's probes */
    Findings findings; /* likewise */
    ProbeCampaign device, host, check;
    bool has_host; /* beside a card, and its probes went well */
} Calibration;

void calibration_clear(Calibration *calibration);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Calibration, calibration_clear)

/* Until end_s on clock_now, or until the needed probes are measured. Fails if other work or heat
 * does not end while the device is measured. Texts go into strings. */
bool calibration_measure(Calibration *calibration, double end_s, GStringChunk *strings,
                         GError **error);
/* Measures a whole model, at least once. Only an interruption makes it fail. */
bool calibration_check(Calibration *calibration, const Probe *whole, double end_s, GError **error);

/* The folders whose runs are evidence so far, ending with NULL. Free with g_free. */
const char **calibration_folders(const Calibration *calibration);
