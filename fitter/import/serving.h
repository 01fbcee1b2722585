/* The summary of vllm bench serve and of SGLang's bench_serving, as it is printed and as it is
 * saved. */
#pragma once

#include "fitter/import/cells.h"

typedef struct Serving Serving;

Serving *serving_new(const BenchListener *listener);
void serving_free(Serving *serving);

/* Whether the line was part of a summary. */
bool serving_add_line(Serving *serving, const char *line, size_t number);
/* Reports a summary that was begun and never closed. */
void serving_end(Serving *serving);

/* Whether the object is such a summary. */
bool serving_add_object(const BenchListener *listener, const cJSON *json, size_t line);
