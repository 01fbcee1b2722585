/* The entries of the lists of machines and of models. */
#pragma once

#include "fitter/advice/answer.h"

/* What a list shows of an answer. */
typedef struct {
    double memory_gb, n_gpus;
    double n_parallel;        /* unknown unless there are several requests */
    double ram_gb, ram_share; /* unknown unless something lies in RAM */
    bool adds_ram;            /* which the question did not have */
    double need_bytes;
    Rate rate;
    Verdict verdict;
    Reason reason, asterisk;
} Listing;

/* False if it does not run, or not at the advisor's least rate. */
bool listing_of(const Advisor *advisor, const Answer *answer, Listing *listing);
/* For qsort: the best verdict first, then the fastest. */
int listing_compare(const void *first, const void *second);

/* Sizes of RAM to try beside a card; ends with 0. */
extern const double usual_ram_gb[];

enum { MOST_LISTINGS = 3 };

/* The ways in which a catalogue's device runs the model, and how many they are: in the least of its
 * sizes that gets its best verdict; and for a card that cannot hold it, with the least RAM and in
 * the fewest of two and four that do. Settles the scenario's backend, and sets the verdict
 * of the device alone. figures holds what all
 * devices share. -1 where the device is not of the kind, backend or engine asked for. */
int listings_of_device(const Advisor *advisor, Scenario *scenario, RigFigures figures,
                       Listing listings[MOST_LISTINGS], Verdict *verdict);
