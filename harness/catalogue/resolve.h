/* The one way from what a user calls a model to the model. */
#pragma once

#include "harness/catalogue/models.h"

/* For describing a model. In this order: a catalogue's id; a path; a repository or an Ollama tag
 * that is on this machine; any spelling of a catalogue's model; a repository on the Hub; a
 * fine-tune of a catalogue's model. quant (which may be NULL) chooses among a repository's GGUFs.
 */
Model *model_resolve(const ModelCatalogue *catalogue, const char *name, const char *quant,
                     GError **error);
/* For a table, which reads no file and asks no server: the row of a name that also says its
 * quantisation, as "Qwen/Qwen3-32B-FP8" does; or NULL. Sets quant to an interned text. */
const CatalogueModel *model_resolve_quantised(const ModelCatalogue *catalogue, const char *text,
                                              const char **quant);
/* With the built-in catalogue. */
Model *model_open(const char *name, GError **error);

/* For running a model: the path of its weights, by any of the same names, in the Hugging Face cache
 * or Ollama's store. It asks no server. Free with g_free. */
char *model_locate(const char *text, GError **error);
