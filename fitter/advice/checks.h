/* What an engine cannot do. Each check gives a reason, whose code is NULL if all is well. */
#pragma once

#include "fitter/formula/reason.h"
#include "harness/scenario/scenario.h"

/* Reads only the engine and the settings. */
Reason check_settings(const Scenario *scenario);
/* Reads the model too, whose weights have this format. */
Reason check_model(const Scenario *scenario, QuantFormat format);
/* Reads the settled machine, and no model. */
Reason check_rig(const Scenario *scenario);
/* What turns on both the model and the machine. */
Reason check_whole(const Scenario *scenario);

/* The split mode that was asked for; else the engine's usual one, or by layers where the heads do
 * not divide. */
const char *check_split_mode(const Scenario *scenario);
