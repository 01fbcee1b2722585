/* The files in which the catalogue's models are published: configs/model_editions.csv. */
#pragma once

#include "harness/model/model.h"

/* Gives the model the editions of the catalogue's row. What an edition does not state is the
 * model's own. */
void editions_attach(Model *model, const char *id);
/* Of the model's editions, the one that Ollama calls so, as "llama3.2:1b" or "llama3.2"; or NULL.
 */
const Edition *editions_find_tag(const Model *model, const char *tag);

/* The id of the row that such a tag holds, or NULL. */
const char *editions_model_of_tag(const char *tag);
/* The short tags of the tag's family, for a message; NULL if the family is unknown. Free with
 * g_free. */
char *editions_list_family(const char *tag);
