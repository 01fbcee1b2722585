/* The timing lines of llama-server, of ollama run --verbose and of mlx_lm. */
#pragma once

#include "fitter/import/cells.h"

typedef struct Timings Timings;

Timings *timings_new(const BenchListener *listener);
void timings_free(Timings *timings);

/* Whether the line was one of them. */
bool timings_add_line(Timings *timings, const char *line, size_t number);
/* Whether llama-server is working on a request. */
bool timings_is_busy(const Timings *timings);
/* Another server is working on the same machine. */
void timings_overlap(Timings *timings);
/* Sends a request that still waits for the line with its context. */
void timings_end(Timings *timings);
