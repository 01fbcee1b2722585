/* An engine's settings: its own, else the campaign's, else the protocol's. */
#pragma once

#include "harness/campaign/campaign.h"

/* Fills in and checks an entry's settings and lists. */
bool engine_settings_resolve(Campaign *campaign, EngineSetup *entry, GError **error);

/* Adds the entry to the campaign's set-ups, or else those of its sweep. */
bool engine_settings_add_setups(Campaign *campaign, EngineSetup *entry, GError **error);
/* Once all set-ups are there: refuses a draft's settings if no engine has a speculation. */
bool engine_settings_check_common(const Campaign *campaign, GError **error);
