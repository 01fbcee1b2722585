/* The command line of one of llama.cpp's programs, where it was saved above the output. It tells
 * what the output does not: llama-bench has no column ngl on a Mac. */
#pragma once

#include "fitter/import/cells.h"

typedef struct BenchCommand BenchCommand;

BenchCommand *bench_command_new(void);
void bench_command_free(BenchCommand *command);

/* Whether the line starts a command. */
bool bench_command_begins(const char *line);
void bench_command_add_line(BenchCommand *command, const char *line);
/* Forgets the command if it has had its results, since other output follows. */
void bench_command_end(BenchCommand *command);
/* Adds what the cells leave open. The texts last until the next line. */
void bench_command_fill(BenchCommand *command, BenchCells *cells);
