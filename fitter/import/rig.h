/* What a row ran on: its device or its cards, its host, and the split among the cards. */
#pragma once

#include "fitter/import/observation.h"

/* The part of observation_complete that concerns the hardware. */
void observation_complete_rig(Observation *observation, const Catalogues *catalogues);

/* Where a part of the model may lie in system RAM, takes the cores and the bandwidth that the row
 * leaves unknown from its processor's entry. */
void observation_complete_host(Observation *observation, const Catalogues *catalogues);

/* Spells the split one way. Tables of earlier releases have it among the other settings. */
void observation_settle_split(Observation *observation);

/* Why the row's cards cannot be told, or NULL. */
const char *observation_rig_fault(const Observation *observation);
