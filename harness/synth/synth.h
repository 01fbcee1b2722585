/* Writes a random-weight GGUF in the shape of another model. It takes an engine as long as the
 * real one, and generates ASCII words without ever ending its text.
 *
 *     g_autoptr(Model) source = model_open("qwen3-8b", error);
 *     g_autoptr(Synth) synth = synth_plan(source, &(SynthOptions){"Q4_0", .layers = 4}, error);
 *     if (synth && synth->file_bytes < room) synth_write(synth, path, error);
 */
#pragma once

#include "harness/model/model.h"

/* NULL, 0 or NAN keeps the source's. */
typedef struct {
    const char *quant; /* by default a GGUF's own types, else Q4_K_M */
    double layers, vocab, context;
    double experts; /* of each layer; no fewer than a token uses */
    Flag mtp; /* a head for multi-token prediction; by default the source's, unless layers is given
               */
} SynthOptions;

typedef struct {
    Gguf *header;
    Shape shape;
    const char *quant; /* NULL for a mix that has no name */
    double file_bytes; /* exactly what synth_write will write */
} Synth;

/* Touches no file, and does not keep source. */
Synth *synth_plan(const Model *source, const SynthOptions *options, GError **error);
void synth_free(Synth *synth);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Synth, synth_free)

/* Refuses a path that exists and a disk that lacks the room. The file appears whole or not at
 * all, after a failure and after Ctrl-C too. */
bool synth_write(const Synth *synth, const char *path, GError **error);
