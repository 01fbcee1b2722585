/* What llama.cpp's programs say of the model and the settings as they start. The rates of
 * llama-server and llama-batched-bench come with nothing else. */
#pragma once

#include "fitter/import/cells.h"

typedef struct Startup Startup;

Startup *startup_new(void);
void startup_free(Startup *startup);

/* Whether another model is being loaded, which makes all before it void. */
bool startup_begins(const char *line);
void startup_add_line(Startup *startup, const char *line);
/* Whether the server was started with a draft of any kind, or has been seen to use one. */
bool startup_speculates(const Startup *startup);
void startup_forget(Startup *startup);
/* The texts last until the next line. */
void startup_fill(Startup *startup, BenchCells *cells);
