/* The command that runs a scenario. C11 and libm only. */
#pragma once

#include "harness/scenario/scenario.h"

/* Where the weights are, in the scenario's quantisation. Each may be NULL. */
typedef struct {
    const char *path;
    const char *repo; /* on the Hub, in the engine's format */
    const char *tag,
        *file; /* of a repository of GGUFs: the quantisation's label, or the very file */
    const char *ollama_tag;
    const char *projector;  /* its path */
    const char *draft_repo; /* of a draft model's GGUFs, with the label after a colon */
} ModelAddress;

enum { COMMAND_MAX_WORDS = 48, COMMAND_MAX_BYTES = 16384 };

typedef struct {
    int count; /* 0 where there is no command */
    size_t starts[COMMAND_MAX_WORDS], used;
    char text[COMMAND_MAX_BYTES];
    bool is_cut;
} CommandLine;

static inline const char *command_word(const CommandLine *command, int index)
{
    return command->text + command->starts[index];
}

enum { STAND_IN_SIZE = 64 };
/* What a command has in place of weights with no address: "MODEL-Q4_K_M.gguf". */
const char *command_stand_in(const Scenario *scenario, char text[STAND_IN_SIZE]);

/* For any engine that is a server. Where two commands are needed, server is the one that comes
 * first: Ollama's own server, or Lemonade's download. Returns whether the stand-in had to be
 * written. */
bool command_line_make(const Scenario *scenario, const ModelAddress *weights, CommandLine *command,
                       CommandLine *server);
