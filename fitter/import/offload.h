/* Whether a model lay wholly on its cards, as far as a log and the cards' memory tell. */
#pragma once

#include "fitter/import/cells.h"
#include "fitter/import/observation.h"

/* Of all the cards of a completed row. NAN for a processor, for unified memory, and where a card's
 * memory is unknown. */
double offload_card_bytes(const Observation *row);

/* Whether the weights and the cache of a completed row leave so little of the cards that an engine
 * which chooses for itself may have put a part into system RAM. */
bool offload_is_tight(const Observation *row);

/* Sets full_offload of a run on GPUs, and n_cpu_moe where overrides amount to it. complete is the
 * row after observation_complete, and loaded_bytes what the log says lies on the GPUs, or NAN.
 * Returns the flag for what stays in doubt, or NULL. */
const char *offload_read(const BenchCells *cells, const Observation *complete, double loaded_bytes,
                         Observation *row);
