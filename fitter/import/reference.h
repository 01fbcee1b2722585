/* The raw results of llm-bench, the tool whose protocol we follow, as run records. */
#pragma once

#include "fitter/import/sink.h"
#include "harness/record/records.h"

/* Their protocol, by what the campaign was meant to compare. */
#define REFERENCE_ENGINES "llm-bench A"
#define REFERENCE_HARDWARE "llm-bench B"
/* The input_count_source of a prompt whose length was worked out from other figures. */
#define REFERENCE_ESTIMATE "estimate"

bool reference_is_header(const char *line);
bool reference_is_source_of(const Record *record);

/* Reads the whole text first, as a run is judged beside the others. One that cannot be right gets
 * a status "invalid:". Of the sink, only the catalogues, what the user says and note are used. */
bool reference_visit(TextReader *text, const Sink *sink, RecordVisitor visit, void *data,
                     GError **error);

/* Of cells, which are GPtrArrays of Record. If some have this protocol, drops llm-bench's others.
 */
void reference_keep_meant(GPtrArray *cells, const char *protocol);

/* A run's length for a rate's sake: n_tokens, unless its prompt is known to have been shorter. */
double reference_true_tokens(const Record *record);
