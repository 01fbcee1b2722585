/* What the settings of speculation mean for a campaign's set-ups. */
#pragma once

#include "harness/campaign/campaign.h"

/* Gives the kind our name, and makes unknown what it has no use for. The set-up still has its
 * entry's lists. */
void drafting_drop_idle(EngineSetup *setup);
/* Then checks the kind, and gives a draft the usual length if the engine takes one. */
bool drafting_complete(EngineSetup *setup, SettingSet taken, GError **error);
/* For a draft's settings among those given, where nothing speculates. Is false. */
bool drafting_refuse_idle(SettingSet given, GError **error);

/* Checks the draft models' files, and chooses each set-up's prompts. missing is as for
 * campaign_prepare. */
bool drafting_prepare(Campaign *campaign, GPtrArray *missing, GError **error);
