/* How much of a model each of several cards takes, as the proportions of llama.cpp's -ts. */
#pragma once

#include "harness/scenario/holding.h"

enum { SPLIT_TEXT_SIZE = 8 * ALLOCATION_MAX_GPUS };

/* Reads "24,12" or "24/12". False if the text is NULL, is all zeros or has too many numbers. */
bool split_parse(const char *text, int cards, double split[ALLOCATION_MAX_GPUS]);
const char *split_text(const double *split, int cards, char text[SPLIT_TEXT_SIZE]);

/* In proportion to the usable memory; equal if any is unknown. */
void split_by_memory(const Holdings *holdings, double split[ALLOCATION_MAX_GPUS]);

/* The numbers of layers that leave the tightest card most to spare. What the cards hold beside
 * their layers is taken from the present allocation, and counts only if counts_rest. */
void split_evenly(const AllocationRequest *request, const Allocation *present,
                  const Holdings *holdings, bool counts_rest, double split[ALLOCATION_MAX_GPUS]);
