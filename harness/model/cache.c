/* Follows llama.cpp: src/llama-hparams.cpp, create_memory in src/llama-model.cpp, and each
 * architecture's load_arch_hparams in src/models/ for what a header leaves implicit. */
#include "harness/model/cache.h"

#include <string.h>

enum { CACHE_VALUE_BYTES = 2, STATE_VALUE_BYTES = 4 };

typedef struct {
    const char *name;
    double window;           /* if the header has none */
    double swa_period;       /* one layer in so many attends to everything; 1: all do */
    double attention_period; /* one layer in so many attends; the others are recurrent */
    double cached_layers;    /* later layers reuse these layers' cache */
    double only_with_layers; /* the window applies to this size of the model alone */
    bool window_is_fixed;    /* the header can only turn it off */
    bool global_first;       /* the period starts, not ends, with the whole-context layer */
    bool state_in_all;       /* attention layers hold recurrent state too */
    bool no_attention;
    bool no_cache;
    bool compresses; /* beside its window, a layer keeps one key for every so many tokens */
    bool unmodelled; /* indexed or looped caches, which the plain sums would get wrong */
} Architecture;

static const Architecture architectures[] = {
    {"afmoe", .swa_period = 4},
    {"arwkv7", .no_attention = true},
    {"cohere2", .swa_period = 4},
    {"cohere2moe", .swa_period = 4, .global_first = true},
    {"deepseek4", .compresses = true},
    {"deepseek41", .unmodelled = true},
    {"dots3note", .unmodelled = true},
    {"dream", .no_cache = true},
    {"exaone-moe", .window = 128, .swa_period = 4},
    {"exaone4", .window = 4096, .swa_period = 4, .only_with_layers = 64},
    {"falcon-h1", .state_in_all = true},
    {"gemma2", .window = 4096, .swa_period = 2},
    {"gemma3", .swa_period = 6},
    {"gemma3n", .swa_period = 5, .cached_layers = 20},
    {"gpt-oss", .swa_period = 2},
    {"laguna", .swa_period = 4, .global_first = true},
    {"lfm2", .swa_period = INFINITY},
    {"limite", .swa_period = 4},
    {"llada", .no_cache = true},
    {"llada-moe", .no_cache = true},
    {"llama", .swa_period = 1},
    {"llama4", .window = 8192, .swa_period = 4, .window_is_fixed = true},
    {"mamba", .no_attention = true},
    {"mamba2", .no_attention = true},
    {"mellum", .swa_period = 4},
    {"minimax-01", .attention_period = 8},
    {"minimax-m3", .unmodelled = true},
    {"muse-glimmer", .swa_period = 4},
    {"nanbeige", .unmodelled = true},
    {"olmo2", .swa_period = 4},
    {"phi3", .swa_period = 1},
    {"plamo3", .swa_period = 8},
    {"qwen2", .swa_period = 1},
    {"qwen3", .swa_period = 1},
    {"qwen35", .attention_period = 4},
    {"qwen35moe", .attention_period = 4},
    {"qwen3moe", .swa_period = 1},
    {"qwen3next", .attention_period = 4},
    {"qwen4exp", .unmodelled = true},
    {"ricursive", .swa_period = 5},
    {"rwkv6", .no_attention = true},
    {"rwkv6qwen2", .no_attention = true},
    {"rwkv7", .no_attention = true},
    {"smallthinker", .swa_period = 4, .global_first = true},
    {0},
};

/* The last row, with no peculiarity, stands for every other architecture. */
static const Architecture *find_architecture(const Gguf *gguf)
{
    const char *name = gguf_architecture(gguf);
    const Architecture *row = architectures;
    while (row->name && g_strcmp0(row->name, name))
        row++;
    return row;
}

static double count_or(const Gguf *gguf, const char *key, double otherwise)
{
    return known_or(gguf_count(gguf, key), otherwise);
}

double cache_trunk_layers(const Gguf *gguf)
{
    double layers = gguf_count(gguf, ".block_count");
    double drafting = count_or(gguf, ".nextn_predict_layers", 0);
    return drafting < layers ? layers - drafting : layers;
}

static double kv_heads(const Gguf *gguf, size_t layer)
{
    const char *key = ".attention.head_count_kv";
    return gguf_layer_count(gguf, gguf_find(gguf, key) ? key : ".attention.head_count", layer);
}

/* Such a layer of Llama 3.2 Vision reads the image, and keeps nothing of the text. */
static bool attends_to_image(const Gguf *gguf, size_t layer)
{
    const char *key = ".attention.cross_attention_layers";
    const GgufValue *list = gguf_find(gguf, key);
    for (size_t i = 0; list && i < MIN(list->count, GGUF_MAX_LAYERS); i++)
        if (gguf_layer_count(gguf, key, i) == (double)layer)
            return true;
    return false;
}

static bool layer_attends(const Gguf *gguf, const Architecture *architecture, size_t layer)
{
    double recurrent = gguf_layer_count(gguf, ".attention.recurrent_layers", layer);
    double period = count_or(gguf, ".full_attention_interval", architecture->attention_period);
    if (architecture->no_attention || kv_heads(gguf, layer) == 0)
        return false;
    if (known(recurrent))
        return !recurrent;
    return !period || (layer + 1) % (size_t)period == 0;
}

/* A layer of Nemotron-H is one of attention, Mamba or feed-forward. */
static bool only_feeds_forward(const Gguf *gguf, size_t layer)
{
    return text_starts(gguf_architecture(gguf), "nemotron_h") &&
           gguf_layer_count(gguf, ".feed_forward_length", layer) > 0;
}

/* 0 if there is none. */
static double window_tokens(const Gguf *gguf, const Architecture *architecture)
{
    double window = count_or(gguf, ".attention.sliding_window", architecture->window);
    if (architecture->swa_period == 1 ||
        (architecture->only_with_layers &&
         architecture->only_with_layers != cache_trunk_layers(gguf)))
        return 0;
    return window && architecture->window_is_fixed ? architecture->window : window;
}

static bool layer_slides(const Gguf *gguf, const Architecture *architecture, size_t layer)
{
    const char *key = ".attention.sliding_window_pattern";
    const GgufValue *pattern = gguf_find(gguf, key);
    if (pattern && pattern->is_array)
        return gguf_layer_count(gguf, key, layer) > 0;
    double period = count_or(gguf, key, architecture->swa_period ? architecture->swa_period : 1);
    return !period || fmod((double)layer, period) != (architecture->global_first ? 0 : period - 1);
}

static double head_size(const Gguf *gguf, const char *key)
{
    double heads = gguf_layer_count(gguf, ".attention.head_count", 0);
    if (!(heads > 0))
        heads = gguf_count(gguf, ".attention.head_count");
    return count_or(gguf, key,
                    heads > 0 ? floor(gguf_count(gguf, ".embedding_length") / heads) : NAN);
}

/* What latent attention caches for a token and layer, or NAN. Files converted before llama.cpp
 * had it carry a head's own key length, and are cached head by head. */
static double latent_values(const Gguf *gguf)
{
    double latent =
        gguf_count(gguf, ".attention.kv_lora_rank") + gguf_count(gguf, ".rope.dimension_count");
    double key = count_or(gguf, ".attention.key_length", latent);
    if (gguf_count(gguf, ".attention.key_length_mla") > 0)
        return known_or(latent, key);
    return key == latent ? latent : NAN;
}

static double layer_cache_values(const Gguf *gguf, size_t layer, bool slides)
{
    double latent = latent_values(gguf);
    if (known(latent)) {
        /* Sparse attention also keeps a key for its indexer. */
        bool indexes = gguf_layer_count(gguf, ".attention.indexer.types", layer) != 0;
        return latent + (indexes ? count_or(gguf, ".attention.indexer.key_length", 0) : 0);
    }
    double key = head_size(gguf, ".attention.key_length");
    double value = known_or(head_size(gguf, ".attention.value_length"), key);
    if (slides) {
        key = count_or(gguf, ".attention.key_length_swa", key);
        value = count_or(gguf, ".attention.value_length_swa", value);
    }
    return kv_heads(gguf, layer) * (key + value);
}

/* NAN if the header has no key of a recurrent layer. */
static double layer_state_values(const Gguf *gguf)
{
    double hidden = gguf_count(gguf, ".embedding_length");
    double history = fmax(count_or(gguf, ".ssm.conv_kernel", 4) - 1, 0);
    double rwkv_head = gguf_count(gguf, ".wkv.head_size");
    double short_convolution = gguf_count(gguf, ".shortconv.l_cache");
    double delta_head = gguf_count(gguf, ".kda.head_dim");
    if (rwkv_head > 0)
        return hidden * (count_or(gguf, ".token_shift_count", 2) + rwkv_head);
    if (short_convolution > 0)
        return hidden * (short_convolution - 1);
    if (delta_head > 0)
        return gguf_count(gguf, ".attention.head_count") * delta_head * (3 * history + delta_head);
    double inner = gguf_count(gguf, ".ssm.inner_size");
    double state = gguf_count(gguf, ".ssm.state_size");
    return history * (inner + 2 * count_or(gguf, ".ssm.group_count", 0) * state) + state * inner;
}

/* The others read the cache of one of these. */
static double cached_layers(const Gguf *gguf, const Architecture *architecture)
{
    if (architecture->no_cache || gguf_count(gguf, ".attention.causal") == 0)
        return 0;
    return architecture->cached_layers
               ? architecture->cached_layers
               : cache_trunk_layers(gguf) - count_or(gguf, ".attention.shared_kv_layers", 0);
}

static bool layer_has_state(const Gguf *gguf, const Architecture *architecture, size_t layer)
{
    return architecture->state_in_all ||
           (!layer_attends(gguf, architecture, layer) && !only_feeds_forward(gguf, layer));
}

unsigned cache_layer_keeps(const Gguf *gguf, size_t layer)
{
    const Architecture *architecture = find_architecture(gguf);
    if (architecture->unmodelled || gguf_find(gguf, CACHE_UNCLEAR_KEY))
        return 0;
    unsigned state = layer_has_state(gguf, architecture, layer) ? KEEPS_STATE : 0;
    if (!layer_attends(gguf, architecture, layer) ||
        (double)layer >= cached_layers(gguf, architecture))
        return state;
    bool slides = window_tokens(gguf, architecture) && layer_slides(gguf, architecture, layer);
    return state | (slides ? KEEPS_WINDOW : KEEPS_ALL);
}

static void add_layers(const Gguf *gguf, const Architecture *architecture, Shape *shape)
{
    double window = window_tokens(gguf, architecture);
    double cached = cached_layers(gguf, architecture);
    double state_bytes = STATE_VALUE_BYTES * layer_state_values(gguf);
    /* Deci's layers without attention hold nothing in its place. */
    if (!g_strcmp0(gguf_architecture(gguf), "deci"))
        state_bytes = 0;

    shape->n_attention_layers = shape->n_swa_layers = 0;
    shape->kv_token_bytes = shape->swa_token_bytes = shape->state_bytes = 0;
    for (size_t layer = 0; layer < (size_t)shape->n_layers; layer++) {
        if (attends_to_image(gguf, layer))
            continue;
        if (layer_has_state(gguf, architecture, layer))
            shape->state_bytes += state_bytes;
        if (!layer_attends(gguf, architecture, layer))
            continue;
        bool slides = window && layer_slides(gguf, architecture, layer);
        double values = (double)layer < cached ? layer_cache_values(gguf, layer, slides) : 0;
        *(slides ? &shape->n_swa_layers : &shape->n_attention_layers) += 1;
        *(slides ? &shape->swa_token_bytes : &shape->kv_token_bytes) += CACHE_VALUE_BYTES * values;
    }
    if (shape->n_swa_layers)
        shape->swa_window = window;
}

/* As llama-kv-cache-dsv4.cpp: keys serve as values, and the layers that compress least also keep
 * an indexer's key. The compressors' own state, of about 12 MB, is left out. */
static void add_compressed_layers(const Gguf *gguf, Shape *shape)
{
    const double indexed_ratio = 4;
    double key = gguf_count(gguf, ".attention.key_length");
    double window = gguf_count(gguf, ".attention.sliding_window");
    double whole_layers = 0;
    double values = 0;
    for (size_t layer = 0; layer < (size_t)shape->n_layers; layer++) {
        double ratio = gguf_layer_count(gguf, ".attention.compress_ratios", layer);
        double index =
            ratio == indexed_ratio ? gguf_count(gguf, ".attention.indexer.key_length") : 0;
        whole_layers += ratio == 0 ? 0 : 1 / ratio;
        values += ratio == 0 ? 0 : (key + index) / ratio;
    }
    if (!known(values + key + window))
        return;
    /* Together they attend as much as so many layers would that see every token. */
    shape->n_attention_layers = ceil(whole_layers);
    shape->n_swa_layers = shape->n_layers - shape->n_attention_layers;
    shape->swa_window = window;
    shape->kv_token_bytes = ceil(CACHE_VALUE_BYTES * values);
    shape->swa_token_bytes = CACHE_VALUE_BYTES * key * shape->n_layers;
    shape->state_bytes = 0;
}

void cache_describe(const Gguf *gguf, Shape *shape)
{
    const Architecture *architecture = find_architecture(gguf);
    shape->n_layers = cache_trunk_layers(gguf);
    shape->n_mtp_layers = gguf_count(gguf, ".block_count") - shape->n_layers;
    if (!(shape->n_layers > 0) || architecture->unmodelled || gguf_find(gguf, CACHE_UNCLEAR_KEY))
        return;
    if (architecture->compresses)
        add_compressed_layers(gguf, shape);
    else
        add_layers(gguf, architecture, shape);
    /* With a size missing, the heads of some layers must not pass for those of all. */
    if (architecture->no_attention || !known(shape->kv_token_bytes + shape->swa_token_bytes))
        return;
    shape->n_kv_heads =
        count_or(gguf, ".attention.head_count_kv", gguf_count(gguf, ".attention.head_count"));
    shape->head_dim = known_or(latent_values(gguf), head_size(gguf, ".attention.key_length"));
}
