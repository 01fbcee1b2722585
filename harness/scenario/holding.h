/* What each memory of a rig must hold, and whether it can, as far as the need is known. */
#pragma once

#include "harness/scenario/allocation.h"

/* The parts of a need that may be guessed. The last is what llama-fit-params and older servers add.
 * A card's reserve covers it, so it moves no verdict; but a choice of placement leaves room for it.
 */
typedef enum {
    GUESS_SIZE,
    GUESS_CACHE,
    GUESS_OVERHEAD,
    GUESS_HEADROOM,
    GUESSES,
    NO_GUESS = GUESSES
} Guess;

typedef struct {
    double need_bytes, usable_bytes; /* unknown memory holds anything */
    double parts[GUESSES];           /* of the need */
} Holding;

typedef struct {
    Holding devices[ALLOCATION_MAX_GPUS]; /* each card, or the one memory */
    int n_devices;
    Holding host;                        /* beside cards */
    double less[GUESSES], more[GUESSES]; /* how far each part may be off, as a share of it */
} Holdings;

bool holdings_fit(const Holdings *holdings);
/* A device's need if the weights are as large as they may be, with its headroom. */
double holdings_padded_need(const Holdings *holdings, int device);
/* Whether every device can hold that. */
bool holdings_have_room(const Holdings *holdings);
/* The device that has least to spare. */
int holdings_tightest(const Holdings *holdings);
/* The largest of the guesses on which it turns whether all fits; else NO_GUESS. */
Guess holdings_deciding_guess(const Holdings *holdings);
