#include "harness/synth/synth.h"

#include "harness/model/cache.h"
#include "harness/model/layout.h"
#include "harness/model/model_type.h"
#include "harness/model/quant.h"
#include "harness/synth/noise.h"
#include "harness/synth/vocabulary.h"
#include "harness/synth/weights.h"

#include <string.h>

#define DEFAULT_QUANT "Q4_K_M"

enum { DEFAULT_CONTEXT = 8192 };

/* How the new model's layers are taken from the source's. */
typedef struct {
    size_t wanted, in_source;
    size_t leading; /* dense layers before a MoE's others, which are not repeated */
    size_t heads;   /* for multi-token prediction, after the wanted ones */
    size_t head_source;
    bool makes_head; /* from a plain layer, since the source lists no tensors of one */
} Layers;

static size_t source_layer(const Layers *layers, size_t layer)
{
    if (layer >= layers->wanted)
        return layers->head_source + layer - layers->wanted;
    if (layer < layers->in_source)
        return layer;
    return layers->leading + (layer - layers->leading) % (layers->in_source - layers->leading);
}

static void copy_value(Gguf *header, const GgufValue *value, const Layers *layers,
                       double block_count)
{
    GgufValue *copy = gguf_set(header, value->key, value->type, value->is_array);
    size_t size = gguf_value_size(value->type);
    if (!value->is_array || !size || (double)value->count != block_count ||
        g_str_has_suffix(value->key, ".dimension_sections")) {
        copy->count = value->count;
        g_string_append_len(copy->bytes, value->bytes->str, (gssize)value->bytes->len);
        return;
    }
    for (; copy->count < layers->wanted + layers->heads; copy->count++)
        g_string_append_len(copy->bytes,
                            value->bytes->str + source_layer(layers, copy->count) * size,
                            (gssize)size);
}

/* The architecture's keys alone: the source's name, licence and tokenizer are not this model's. */
static void copy_keys(Gguf *header, const Gguf *source, const Layers *layers)
{
    g_autofree char *prefix = g_strconcat(gguf_architecture(source), ".", NULL);
    gguf_set_text(header, "general.architecture", gguf_architecture(source));
    for (size_t i = 0; i < source->values->len; i++) {
        const GgufValue *value = source->values->pdata[i];
        if (g_str_has_prefix(value->key, prefix))
            copy_value(header, value, layers, gguf_count(source, ".block_count"));
    }
    gguf_set_count(header, ".block_count", (double)(layers->wanted + layers->heads));
    if (layers->heads || gguf_find(header, ".nextn_predict_layers"))
        gguf_set_count(header, ".nextn_predict_layers", (double)layers->heads);
}

static int by_layer(const void *a, const void *b)
{
    return gguf_tensor_layer(a) - gguf_tensor_layer(b);
}

static void add_to_layer(Gguf *header, GgufTensor tensor, size_t layer)
{
    g_autofree char *name =
        g_strdup_printf("blk.%zu%s", layer, strchr(tensor.name + strlen("blk."), '.'));
    tensor.name = name;
    gguf_add_tensor(header, tensor);
}

static bool copy_tensors(Gguf *header, const Gguf *source, const Layers *layers, uint64_t vocab,
                         GError **error)
{
    for (size_t i = 0; i < source->tensors->len; i++) {
        GgufTensor tensor = *gguf_tensor(source, i);
        int layer = gguf_tensor_layer(&tensor);
        if (!gguf_tensor_values(&tensor))
            return fail(error, ERROR_INPUT, "the tensor %s is empty", tensor.name);
        if (weights_are_by_token(&tensor))
            tensor.dims[1] = vocab;
        if (g_str_equal(tensor.name, "output.bias"))
            tensor.dims[0] = vocab;
        if (layer < 0)
            gguf_add_tensor(header, tensor);
        else if ((size_t)layer >= layers->head_source &&
                 (size_t)layer < layers->head_source + layers->heads)
            add_to_layer(header, tensor, layers->wanted + (size_t)layer - layers->head_source);
        if (layer < 0 || (size_t)layer >= layers->in_source)
            continue;
        size_t step =
            (size_t)layer < layers->leading ? layers->wanted : layers->in_source - layers->leading;
        for (size_t copy = (size_t)layer; copy < layers->wanted; copy += step)
            add_to_layer(header, tensor, copy);
        if (header->tensors->len > GGUF_MAX_TENSORS)
            return fail(error, ERROR_INPUT, "more tensors than the limit of %d", GGUF_MAX_TENSORS);
    }
    if (layers->makes_head)
        layout_add_draft_inputs(header, (unsigned)layers->wanted);
    g_array_sort(header->tensors, by_layer); /* stable; a mix counts its tensors in this order */
    return true;
}

static void set_experts(Gguf *header, double experts)
{
    gguf_set_count(header, ".expert_count", experts);
    for (size_t i = 0; i < header->tensors->len; i++) {
        GgufTensor *tensor = gguf_tensor(header, i);
        size_t last = g_str_has_suffix(tensor->name, "bias") ? 0 : 1;
        if (strstr(tensor->name, "_exps."))
            tensor->dims[last + 1] = (uint64_t)experts;
        else if (strstr(tensor->name, "ffn_gate_inp.") || strstr(tensor->name, "exp_probs_b."))
            tensor->dims[last] = (uint64_t)experts;
    }
}

static bool check_source(const Model *source, GError **error)
{
    bool is_gguf = !g_strcmp0(source->format, "gguf");
    if (!is_gguf && (source->tensors != TENSORS_EXACT || !source->header->tensors->len)) {
        g_autofree char *types = model_type_list_exact();
        return fail(error, ERROR_INPUT,
                    "cannot list its tensors: the config.json needs hidden_size, "
                    "intermediate_size, num_attention_heads, vocab_size and one of the model types "
                    "%s. For another type, give a GGUF of the model",
                    types);
    }
    if (!(source->shape.n_layers > 0) || !source->shape.architecture ||
        !gguf_find_tensor(source->header, "token_embd.weight"))
        return fail(error, ERROR_INPUT, "not a language model: it has no layers or no embedding");
    if (source->shape.n_experts > 0 && !(source->shape.n_experts_used > 0))
        return fail(error, ERROR_INPUT, "it does not say how many experts a token uses");
    return true;
}

static bool choose_layers(const Gguf *source, double wanted, Layers *layers, GError **error)
{
    double in_source = cache_trunk_layers(source);
    double leading = known_or(gguf_count(source, ".leading_dense_block_count"), 0);
    if (wanted > GGUF_MAX_LAYERS)
        return fail(error, ERROR_INPUT, "more layers than the limit of %d", GGUF_MAX_LAYERS);
    if (wanted > 0 && wanted != in_source &&
        (gguf_count(source, ".embedding_length_per_layer_input") > 0 ||
         gguf_count(source, ".attention.shared_kv_layers") > 0))
        return fail(error, ERROR_INPUT,
                    "its layers share tensors or caches, so their number cannot be changed");
    *layers = (Layers){.wanted = (size_t)(wanted > 0 ? wanted : in_source),
                       .in_source = (size_t)in_source,
                       .leading = leading < in_source ? (size_t)leading : 0};
    return true;
}

/* A head is a layer that attends, with a few more tensors. */
static bool choose_head(const Model *source, const SynthOptions *options, Layers *layers,
                        GError **error)
{
    static const char *const makeable[] = {"qwen35", "qwen35moe", "qwen3next", "deepseek2", NULL};
    const Gguf *header = source->header;
    bool is_wanted = options->mtp ? options->mtp == FLAG_YES
                                  : source->shape.n_mtp_layers > 0 && !(options->layers > 0);
    if (!is_wanted)
        return true;
    layers->head_source = layers->in_source;
    layers->heads = (size_t)gguf_count(header, ".block_count") - layers->in_source;
    if (layers->heads)
        return true;
    for (size_t i = 0; texts_have(makeable, source->shape.architecture) && i < header->tensors->len;
         i++) {
        const GgufTensor *tensor = gguf_tensor(header, i);
        if (gguf_tensor_layer(tensor) < 0 || !g_str_has_suffix(tensor->name, ".attn_output.weight"))
            continue;
        size_t layer = (size_t)gguf_tensor_layer(tensor);
        layers->head_source = layers->heads ? MAX(layers->head_source, layer) : layer;
        layers->heads = 1;
    }
    layers->makes_head = layers->heads;
    return layers->heads || !options->mtp ||
           fail(error, ERROR_INPUT,
                "cannot add an MTP head to this %s model; take one such as qwen3.5-0.8b, or a GGUF "
                "that has a head",
                source->shape.architecture);
}

static bool choose_types(Synth *synth, const Model *source, const char *name, GError **error)
{
    Gguf *header = synth->header;
    if (!name && g_strcmp0(source->format, "gguf"))
        name = source->named_quant;
    if (!name && g_strcmp0(source->format, "gguf"))
        name = DEFAULT_QUANT;
    const Quant *quant = name ? quant_find(name, error)
                              : quant_of_file_type(gguf_count(source->header, "general.file_type"));
    if (name && !(quant && quant_apply(quant, header, error)))
        return false;
    if (quant) {
        synth->quant = quant->name;
        gguf_set_count(header, "general.file_type", quant->file_type);
    }
    for (size_t i = 0; i < header->tensors->len; i++) {
        GgufTensor *tensor = gguf_tensor(header, i);
        if (weights_are_constant(tensor))
            tensor->type = TYPE_F32;
        if (!noise_supports(tensor->type))
            return fail(error, ERROR_INPUT, "%s is %s, which cannot be written; choose a --quant",
                        tensor->name, tensor_type(tensor->type)->name);
    }
    return true;
}

static bool build_header(Synth *synth, const Model *source, const SynthOptions *options,
                         GError **error)
{
    Gguf *header = synth->header;
    Layers layers;
    if (!check_source(source, error) ||
        !choose_layers(source->header, options->layers, &layers, error) ||
        !choose_head(source, options, &layers, error))
        return false;
    double vocab = options->vocab > 0 ? options->vocab : source->shape.vocab;
    if (vocab < VOCABULARY_MIN || vocab > VOCABULARY_MAX)
        return fail(error, ERROR_INPUT, "a vocabulary of %.0f is outside %d to %d; set --vocab",
                    vocab, VOCABULARY_MIN, VOCABULARY_MAX);
    double context = options->context > 0 ? options->context : source->shape.native_ctx;

    copy_keys(header, source->header, &layers);
    gguf_set_count(header, ".context_length", context > 0 ? context : DEFAULT_CONTEXT);
    gguf_set_count(header, ".vocab_size", vocab);
    /* Scaled down, the logits would let bytes and the end of text through. */
    if (gguf_find(header, ".logit_scale"))
        gguf_set_number(header, ".logit_scale", VALUE_F32, 1);
    g_autofree char *name = g_strconcat("synthetic ", source->name, NULL);
    gguf_set_text(header, "general.name", name);
    gguf_set_count(header, "general.quantization_version", 2);
    gguf_set_number(header, MODEL_SYNTHETIC_KEY, VALUE_BOOL, 1);
    if (!copy_tensors(header, source->header, &layers, (uint64_t)vocab, error))
        return false;
    if (options->experts > 0)
        set_experts(header, options->experts);
    if (!choose_types(synth, source, options->quant, error))
        return false;
    vocabulary_add(header, (size_t)vocab);
    return true;
}

Synth *synth_plan(const Model *source, const SynthOptions *options, GError **error)
{
    g_autoptr(Synth) synth = g_new0(Synth, 1);
    synth->header = gguf_new();
    if (!build_header(synth, source, options, error)) {
        g_prefix_error(error, "%s: ", source->name);
        return NULL;
    }
    synth->shape = model_header_shape(synth->header);
    g_autoptr(GString) start = gguf_serialise(synth->header);
    synth->file_bytes = (double)start->len;
    for (size_t i = 0; i < synth->header->tensors->len; i++)
        synth->file_bytes +=
            gguf_pad(gguf_tensor_bytes(gguf_tensor(synth->header, i)), GGUF_ALIGNMENT);
    return g_steal_pointer(&synth);
}

void synth_free(Synth *synth)
{
    gguf_free(synth->header);
    g_free(synth);
}
