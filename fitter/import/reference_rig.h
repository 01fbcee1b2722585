/* What a run of llm-bench's ran on. Its file has only a name that the owner chose. */
#pragma once

#include "fitter/import/sink.h"

/* Sets the machine and its devices. A run whose hardware is another than --device is invalid. */
void reference_read_device(const Sink *sink, const char *hardware, Record *record);

/* There is no column for the backend, but an engine's failures name it. backends collects those,
 * under keys that it must free. message may be NULL. */
void reference_note_backend(GHashTable *backends, const char *message, const Record *record);
/* After all rows were noted. The backend stays unknown where the device has several usual ones. */
void reference_settle_backend(const Sink *sink, GHashTable *backends, Record *record);
