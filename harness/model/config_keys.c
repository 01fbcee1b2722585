#include "harness/model/config_keys.h"

#include <string.h>

enum { MAX_SIZE = 1 << 24 };

static const cJSON *get_spelling(const cJSON *object, const char *name, size_t length)
{
    for (const cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item; item = item->next)
        if (*item->string == *name && !strncmp(item->string, name, length) && !item->string[length])
            return cJSON_IsNull(item) ? NULL : item;
    return NULL;
}

const cJSON *config_get(Config *config, const char *names)
{
    const cJSON *first = NULL;
    for (size_t i = 0; !first && i < G_N_ELEMENTS(config->sources); i++) {
        for (const char *name = names; *name; name += strspn(name, " ")) {
            size_t length = strcspn(name, " ");
            const cJSON *item = get_spelling(config->sources[i], name, length);
            if (item)
                g_hash_table_add(config->read, (cJSON *)item);
            first = first ? first : item;
            name += length;
        }
    }
    return first;
}

double config_item_size(Config *config, const cJSON *item, const char *key)
{
    double size = cJSON_GetNumberValue(item);
    if (size >= 0 && size <= MAX_SIZE && size == floor(size))
        return size;
    if (!config->problem)
        g_set_error(&config->problem, TOKCAL_ERROR, ERROR_INPUT,
                    "%s is not a whole number from 0 to %d", key, MAX_SIZE);
    return NAN;
}

double config_size(Config *config, const char *names)
{
    const cJSON *item = config_get(config, names);
    if (!cJSON_IsArray(item))
        return item ? config_item_size(config, item, item->string) : NAN;
    double largest = NAN;
    for (const cJSON *each = item->child; each; each = each->next) {
        double size = config_item_size(config, each, item->string);
        if (known(largest) && size != largest)
            config_set_unclear(config, item->string);
        largest = fmax(largest, size);
    }
    return largest;
}

double config_real(Config *config, const char *names, double otherwise)
{
    double value = cJSON_GetNumberValue(config_get(config, names));
    return value > 0 && value < G_MAXFLOAT ? value : otherwise;
}

void config_set_unclear(Config *config, const char *key)
{
    if (!config->unclear)
        config->unclear = g_string_chunk_insert(config->gguf->strings, key);
}

double config_count(const Config *config, const char *key)
{
    return gguf_count(config->gguf, key);
}

void config_default(Config *config, const char *key, double value)
{
    if (value <= UINT32_MAX && !gguf_find(config->gguf, key))
        gguf_set_count(config->gguf, key, value);
}

void config_copy_list(Config *config, const char *key, const char *names)
{
    const cJSON *list = config_get(config, names);
    if (!cJSON_IsArray(list))
        return;
    GgufValue *value = gguf_set(config->gguf, key, VALUE_U32, true);
    for (const cJSON *item = list->child; item; item = item->next) {
        double size = config_item_size(config, item, list->string);
        if (known(size))
            gguf_append_number(value, size);
        else
            config_set_unclear(config, list->string);
    }
}
