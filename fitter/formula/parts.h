/* What the terms of generation and of prefill share. */
#pragma once

#include "fitter/formula/terms.h"

#define MICRO 1e-6
#define MEGA 1e6

/* A part of no time is left out, and so is one of a term that the form does not name. */
void parts_add(Work *work, Term term, const char *type, double seconds);

/* The earlier tokens that a token attends to, summed over the layers and averaged over the test. */
double parts_attended(const Work *work, double extra_window);
/* The share of the experts that so many tokens choose between them. Tokens tend to choose alike,
 * which a power under 1 expresses. */
double parts_experts_chosen(const Work *work, double tokens, double power);
/* The share of a place's weights that lies in system RAM beside a GPU. */
double parts_in_ram(const Work *work, Place place);

/* A processor finishes one row of a matrix before the next, which costs narrow models more. */
void parts_add_rows(Work *work, double params);
/* Reading and multiplying the weights that lie in RAM, for each of a step's tokens. */
void parts_add_host(Work *work, double tokens);

void generation_add_parts(Work *work);
void prefill_add_parts(Work *work);
void graph_add_parts(Work *work);
