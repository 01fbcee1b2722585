/* The keys of a config.json, under their many spellings, and which of them have been read. */
#pragma once

#include "harness/base/json.h"
#include "harness/model/gguf.h"

typedef struct {
    const cJSON *sources[3]; /* the language model's keys, the outer ones, the defaults */
    GHashTable *read;        /* the set of items that config_get has given */
    Gguf *gguf;
    GError *problem;     /* the first bad value */
    const char *unclear; /* the first key that bears on the layers and is not understood */
} Config;

/* names holds a key's spellings, separated by spaces. A null counts as absent. */
const cJSON *config_get(Config *config, const char *names);
/* NAN if absent. A list must hold one size throughout; if not, its key is unclear. */
double config_size(Config *config, const char *names);
double config_real(Config *config, const char *names, double otherwise);
/* An item's value as a size; a bad one is NAN and the config's problem, under this key. */
double config_item_size(Config *config, const cJSON *item, const char *key);
void config_set_unclear(Config *config, const char *key);

/* Of the header that is being made. */
double config_count(const Config *config, const char *key);
/* Sets a key of the header to a list of sizes, if the config has it. */
void config_copy_list(Config *config, const char *key, const char *names);
/* Sets a key of the header, unless it is set or the value unknown. */
void config_default(Config *config, const char *key, double value);
