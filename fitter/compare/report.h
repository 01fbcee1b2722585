/* A comparison as tables and sentences. */
#pragma once

#include "fitter/compare/comparison.h"
#include "harness/base/table.h"

/* The pairs that share their sides and their set-up, and so a heading. */
typedef struct {
    char *title;
    Table *table;
    GPtrArray *caveats; /* of sentences */
} Section;

void section_free(Section *section);

/* Of Sections. percent is the slowdown that a gate allows, or unknown. */
GPtrArray *report_sections(const Comparison *comparison, double percent);

/* What a cell has besides its rate, as X(key, title, type, decimals). */
#define REPORT_FIGURES(X)                                                                          \
    X("measured_acceptance", "Accepted", CELL_PERCENT, 0)                                          \
    X("step_ms", "Step ms", CELL_NUMBER, 1)                                                        \
    X("load_s", "Load s", CELL_NUMBER, 1)                                                          \
    X("peak_memory_bytes", "RAM GB", CELL_BYTES, 2)                                                \
    X("peak_gpu_memory_bytes", "GPU GB", CELL_BYTES, 2)
#define REPORT_FIGURE_KEY(key, ...) key,
/* Ends with NULL. */
extern const char *const report_figure_keys[];
double report_figure(const Entry *entry, const char *key);

/* Adds a caveat where the run's rate is not what a reader would take it for. */
void report_add_meanings(Section *section, const Record *run);

/* Adds what may have moved a cell's figure, other than what is compared, each after whose. */
void report_conditions(GString *notes, const Entry *entry, const char *whose);

Table *report_unpaired(const Comparison *comparison);

/* "a on model, track: b also differs in ...". Free with g_free. */
char *report_refusal(Axis axis, const Unpaired *unpaired);
