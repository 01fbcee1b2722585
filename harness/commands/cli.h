/* Turns arguments into a command's options, and its result into an exit code. */
#pragma once

#include "harness/base/field.h"

typedef struct {
    const char *name;
    const char *summary;
    const char *arguments; /* for --help: "INPUT..." */
    const char *example;
    int min_arguments, max_arguments; /* a max of -1 means any number */
    const Field *options;             /* the field min_devices is --min-devices */
    size_t options_size;
    /* Options that were not given are unknown. arguments ends with NULL. */
    bool (*run)(void *options, char **arguments, GError **error);
} Command;

/* The code of an error of this domain is the exit code. */
#define CLI_EXIT (g_quark_from_static_string("tokcal-exit"))

/* commands ends with NULL. Returns 0, 1 on an error, 2 on wrong usage, 130 if interrupted. */
int cli_main(const Command *const *commands, int argc, char **argv);

/* A line on standard error, or on standard output, made safe for a terminal. */
void cli_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
void cli_print(const char *format, ...) G_GNUC_PRINTF(1, 2);
void cli_print_json(const cJSON *json);
