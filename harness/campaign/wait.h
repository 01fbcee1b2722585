/* The waits between runs: pauses, the thermal guard, and the wait for other work to end. */
#pragma once

#include "harness/campaign/campaign.h"

/* The clock and the sensors that a campaign runs on. Tests hand in their own. */
typedef struct {
    const char *root; /* "/", or a folder laid out like it */
    bool (*sleep)(double seconds, GError **error);
} Surroundings;

extern const Surroundings real_surroundings;

typedef struct {
    const Protocol *protocol;
    const Surroundings *surroundings;
    Monitor *monitor; /* NULL if the engine runs on another machine */
} Waiter;

/* Waits this long or, if the protocol lets the machine settle, at most this long. */
bool wait_pause(const Waiter *waiter, double seconds, GError **error);

/* The longest wait for other work to end. */
double wait_longest(const Campaign *campaign);
/* Waits for least_s without swapping and with at most limit cores of other work, but no longer
 * than most_s. *load and *is_calm are of the last second. */
bool wait_for_calm(const Surroundings *surroundings, double limit, double least_s, double most_s,
                   double *load, bool *is_calm, GError **error);

/* Whether to cool down once more after so many times. After the last the run starts all the same,
 * but a device that still slows itself down is given as long as other work is. */
bool wait_needs_cooling(const Campaign *campaign, const MachineState *state, int done,
                        bool was_too_hot);
