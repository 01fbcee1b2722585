#include "harness/scenario/holding.h"

static const Holding *holding_at(const Holdings *holdings, int index)
{
    return index < holdings->n_devices ? &holdings->devices[index] : &holdings->host;
}

/* With each part changed by sign times its share. */
static bool fit_with(const Holdings *holdings, double sign, const double shares[GUESSES])
{
    for (int i = 0; i <= holdings->n_devices; i++) {
        const Holding *holding = holding_at(holdings, i);
        double need = holding->need_bytes;
        for (Guess guess = 0; guess < GUESS_HEADROOM; guess++)
            need += known_or(sign * shares[guess] * holding->parts[guess], 0);
        if (need > holding->usable_bytes)
            return false;
    }
    return true;
}

bool holdings_fit(const Holdings *holdings)
{
    return fit_with(holdings, 0, holdings->more);
}

double holdings_padded_need(const Holdings *holdings, int device)
{
    const Holding *holding = &holdings->devices[device];
    return holding->need_bytes + holdings->more[GUESS_SIZE] * holding->parts[GUESS_SIZE] +
           holdings->more[GUESS_HEADROOM] * holding->parts[GUESS_HEADROOM];
}

bool holdings_have_room(const Holdings *holdings)
{
    for (int i = 0; i < holdings->n_devices; i++)
        if (holdings_padded_need(holdings, i) > holdings->devices[i].usable_bytes)
            return false;
    return true;
}

int holdings_tightest(const Holdings *holdings)
{
    const Holding *devices = holdings->devices;
    int tightest = 0;
    for (int i = 1; i < holdings->n_devices; i++)
        if (devices[i].usable_bytes - devices[i].need_bytes <
            devices[tightest].usable_bytes - devices[tightest].need_bytes)
            tightest = i;
    return tightest;
}

Guess holdings_deciding_guess(const Holdings *holdings)
{
    bool fits = holdings_fit(holdings);
    const double *shares = fits ? holdings->more : holdings->less;
    if (fit_with(holdings, fits ? 1 : -1, shares) == fits)
        return NO_GUESS;
    Guess largest = 0;
    double bytes[GUESSES] = {0};
    for (Guess guess = 0; guess < GUESS_HEADROOM; guess++) {
        for (int i = 0; i <= holdings->n_devices; i++)
            bytes[guess] += shares[guess] * holding_at(holdings, i)->parts[guess];
        largest = bytes[guess] > bytes[largest] ? guess : largest;
    }
    return largest;
}
