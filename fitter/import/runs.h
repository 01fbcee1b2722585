/* Run records for compare and publish: ours, or llm-bench's results. */
#pragma once

#include "harness/record/records.h"

/* Of paths: the files of llm-bench's results that lie in a folder, sorted. None for any other path.
 */
GPtrArray *runs_reference_files(const char *folder);

/* Adds the records of a run folder, a JSONL file, such a file or a folder of them, each once. */
bool runs_read(Records *records, const char *path, GError **error);
