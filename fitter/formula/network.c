#include "fitter/formula/network.h"

#include <string.h>

static double positive_or(double value, double otherwise)
{
    return value > 0 ? value : otherwise;
}

static bool is_family(const Shape *shape, const char *prefix)
{
    return text_starts(shape->architecture, prefix);
}

/* Depth and width grow about as the cube root of the size. */
static void complete_size(Network *network, const Scales *scales, bool is_moe)
{
    Shape *shape = &network->shape;
    double active = known_or(shape->active_params, shape->active_params_nominal);
    double used = shape->n_experts_used / shape->n_experts;
    network->active_guessed = is_moe && !(active > 0);
    if (network->active_guessed)
        active = shape->params *
                 (scales->usual_shared_share + positive_or(used, scales->usual_used_share));
    active = shape->active_params = fmin(positive_or(active, shape->params), shape->params);
    network->expert_share =
        fmin(positive_or(used, 1), scales->most_expert_share * active / shape->params);
    if (!(used > 0))
        network->expert_share = scales->active_expert_share * active / shape->params;

    network->size_guessed = !(shape->n_layers * shape->hidden * shape->vocab > 0);
    double width = scales->anchor_width *
                   pow(active * (is_moe ? scales->moe_width_share : 1) / scales->anchor_params,
                       scales->width_power);
    double depth =
        scales->anchor_layers * cbrt(sqrt(active * shape->params) / scales->anchor_params);
    shape->hidden = positive_or(shape->hidden, 256 * ceil(width / 256));
    shape->n_layers = positive_or(shape->n_layers, ceil(depth));
    shape->vocab = positive_or(
        shape->vocab, fmin(scales->usual_vocab, scales->most_vocab_share * active / shape->hidden));
    shape->n_experts_used = positive_or(shape->n_experts_used, scales->usual_experts_used);
    if (shape->tied_embeddings == FLAG_UNKNOWN)
        shape->tied_embeddings = flag_of(shape->params < scales->tied_below_params);
}

static void complete_layers(Network *network, const Scales *scales, bool is_moe)
{
    Shape *shape = &network->shape;
    /* A Nemotron-H layer is half a block: attention, a state space or a feed-forward network. */
    bool has_halves = is_family(shape, "nemotron_h");
    bool is_hybrid =
        is_family(shape, "qwen35") || is_family(shape, "qwen3_5") || is_family(shape, "qwen3next");
    double usual_share = is_hybrid    ? scales->hybrid_attention
                         : has_halves ? scales->nemotron_attention
                                      : 1;
    network->cache_guessed = !known(shape_kv_read_bytes(shape, 1));
    shape->n_swa_layers = shape->swa_window > 0 ? known_or(shape->n_swa_layers, 0) : 0;
    shape->swa_window = known_or(shape->swa_window, 0);
    shape->n_attention_layers = known_or(
        shape->n_attention_layers, fmax(usual_share * shape->n_layers - shape->n_swa_layers, 0));
    double attending = shape->n_attention_layers + shape->n_swa_layers;
    network->recurrent_layers = fmax(shape->n_layers - attending, 0) / (has_halves ? 2 : 1);
    network->blocks = attending + network->recurrent_layers;
    network->moe_layers = !is_moe ? 0 : has_halves ? network->recurrent_layers : network->blocks;

    /* Latent attention has one key, which is as long as a layer's cache of a token. */
    double latent = shape->kv_token_bytes / 2 / shape->n_attention_layers;
    bool is_latent = isfinite(latent) && latent > 0 && !(shape->n_kv_heads > 1) &&
                     (is_family(shape, "deepseek") || !known(shape->head_dim));
    /* DeepSeek V4 keeps about one token in eight, whatever its heads' size. */
    if (is_family(shape, "deepseek4") && !is_latent) {
        shape->n_kv_heads = 1;
        shape->head_dim = scales->compressed_head_dim;
    }
    shape->head_dim = is_latent ? latent : positive_or(shape->head_dim, scales->usual_head_dim);
    shape->n_heads = positive_or(shape->n_heads, ceil(shape->hidden / scales->usual_head_dim));
    shape->n_kv_heads =
        positive_or(shape->n_kv_heads, fmin(scales->usual_kv_heads, shape->n_heads));
    network->attention_dim = shape->n_heads * shape->head_dim;
}

static void add_weights(Network *network, Place place, TypeId type, double params, double bits)
{
    if (params > 0 && network->n_weights < NETWORK_MAX_WEIGHTS)
        network->weights[network->n_weights++] = (Weights){place, type, params, params * bits / 8};
}

/* False if the shape's mix is of another file, as after --quant or --size. */
static bool take_mixture(Network *network, double size_bytes)
{
    const double tokenizer_bytes = 16 * MIB;
    Mixture mixture;
    if (!network->shape.weight_mix || !mixture_parse(network->shape.weight_mix, &mixture))
        return false;
    double unread_bytes = 0;
    double bytes = 0;
    for (Place place = 0; place < PLACES; place++) {
        for (TypeId type = 0; type < TYPE_COUNT; type++) {
            double params = mixture.params[place][type];
            if (params > 0 && place == PLACE_UNREAD)
                unread_bytes += params * tensor_type_bits(type) / 8;
            else if (params > 0)
                add_weights(network, place, type, params, tensor_type_bits(type));
        }
    }
    for (int i = 0; i < network->n_weights; i++)
        bytes += network->weights[i].bytes;
    double surplus = size_bytes - bytes - unread_bytes;
    return bytes > 0 && surplus > -0.01 * size_bytes &&
           surplus < 0.01 * size_bytes + tokenizer_bytes;
}

/* The type of most tensors: the one that the name holds, else the nearest in bits. */
static TypeId main_type(const Scales *scales, const char *quant, double bits)
{
    static const TypeId ladder[] = {TYPE_F32,  TYPE_F16,  TYPE_Q8_0, TYPE_Q6_K,
                                    TYPE_Q5_K, TYPE_Q4_K, TYPE_Q3_K, TYPE_Q2_K};
    const char *label = text_starts(quant, "UD-") ? quant + strlen("UD-") : quant;
    for (TypeId type = 0; type < TYPE_COUNT; type++)
        if (tensor_type(type) && text_starts(label, tensor_type(type)->name))
            return type;
    /* IQ3_M and its like are mixes with no type of their name. */
    for (TypeId type = 0; text_starts(label, "IQ") && type < TYPE_COUNT; type++)
        if (tensor_type(type) && text_starts(tensor_type(type)->name, "IQ") &&
            tensor_type(type)->name[2] == label[2])
            return type;
    size_t step = 0;
    while (step + 1 < COUNT_OF(ladder) &&
           tensor_type_bits(ladder[step]) > scales->type_tolerance * bits)
        step++;
    return ladder[step];
}

/* What llama-quantize takes where a row is no multiple of a K-quant's block. */
static TypeId fitting_type(TypeId type, double hidden)
{
    if (fmod(hidden, tensor_type(type)->block_values) == 0 || tensor_type(type)->block_values < 256)
        return type;
    switch (type) {
    case TYPE_Q4_K:
        return TYPE_Q5_0;
    case TYPE_Q5_K:
        return TYPE_Q5_1;
    case TYPE_Q6_K:
        return TYPE_Q8_0;
    default:
        return TYPE_IQ4_NL;
    }
}

/* Mixes the main type with a wider one so that the weights have these bits on average. */
static void add_blend(Network *network, const Scales *scales, Place place, TypeId type,
                      double params, double bits)
{
    static const TypeId ladder[] = {TYPE_Q4_K, TYPE_Q6_K, TYPE_Q8_0, TYPE_F16};
    size_t step = 0;
    while (step + 1 < COUNT_OF(ladder) &&
           tensor_type_bits(ladder[step]) < fmax(bits, tensor_type_bits(type) + 1))
        step++;
    TypeId wider = fitting_type(ladder[step], network->shape.hidden);
    double gap = tensor_type_bits(wider) - tensor_type_bits(type);
    double share = gap > 0 ? fmin((bits - tensor_type_bits(type)) / gap, 1) : 0;
    share = share < scales->least_blend ? 0 : share;
    double scale = bits / (tensor_type_bits(type) + share * gap);
    add_weights(network, place, type, params * (1 - share), tensor_type_bits(type) * scale);
    add_weights(network, place, wider, params * share, tensor_type_bits(wider) * scale);
}

/* Quantised safetensors keep their embeddings in 16 bits, and gpt-oss all but its experts. body has
 * the layers' parameters, with the experts'. */
static void guess_safetensors(Network *network, double size_bytes, double body, double experts,
                              double output)
{
    double params = network->shape.params;
    TypeId type = 8 * size_bytes / params < tensor_type_bits(TYPE_Q8_0) - 1 ? TYPE_Q4_0 : TYPE_Q8_0;
    bool are_layers_kept = is_family(&network->shape, "gpt-oss") && experts > 0;
    double quantised = are_layers_kept ? experts : body;
    double bits = (8 * size_bytes - 16 * (params - quantised)) / quantised;
    bits = fmax(bits, floor(tensor_type_bits(type)));
    add_weights(network, PLACE_LAYERS, are_layers_kept ? TYPE_F16 : type, body - experts,
                are_layers_kept ? 16 : bits);
    add_weights(network, PLACE_EXPERTS, type, experts, bits);
    add_weights(network, PLACE_OUTPUT, TYPE_F16, output, 16);
}

static void guess_mixture(Network *network, const Scales *scales, const Scenario *scenario)
{
    const char *quant = scenario->quant;
    double size_bytes = scenario->sizes.tensors;
    const Shape *shape = &network->shape;
    double bits = 8 * size_bytes / shape->params;
    double output =
        fmin(shape->vocab * shape->hidden, scales->most_output_share * shape->active_params);
    /* What is idle in a dense model is a further table of embeddings. */
    double idle = shape->params - shape->active_params;
    bool is_moe = network->moe_layers > 0;
    double input = (shape->tied_embeddings == FLAG_YES ? 0 : output) + (is_moe ? 0 : idle);
    double body = shape->params - input - output;
    double experts = is_moe ? fmin(idle / (1 - network->expert_share), body) : 0;
    TypeId type = main_type(scales, quant, bits);

    if (engine_traits(scenario->engine)->format == QUANT_SAFETENSORS &&
        bits < scales->quantised_below_bits) {
        guess_safetensors(network, size_bytes, body, experts, output);
        return;
    }
    /* gpt-oss was trained with MXFP4 experts, which its quantisations keep. */
    double rest_bits =
        (8 * size_bytes - experts * tensor_type_bits(TYPE_MXFP4)) / (shape->params - experts);
    if (is_family(shape, "gpt-oss") && experts > 0 && rest_bits > 3 && rest_bits < 20) {
        type = main_type(scales, NULL, rest_bits);
        add_weights(network, PLACE_EXPERTS, TYPE_MXFP4, experts, tensor_type_bits(TYPE_MXFP4));
        add_weights(network, PLACE_LAYERS, type, body - experts, rest_bits);
        add_weights(network, PLACE_OUTPUT, type, output, rest_bits);
        return;
    }
    /* MLX and vLLM give every matrix one format, and vLLM keeps the output layer in 16 bits. */
    bool is_mlx = text_starts(quant, "MLX");
    if (is_mlx || text_is(quant, "FP8") || text_is(quant, "NVFP4")) {
        type = bits < 7 ? TYPE_Q4_0 : bits < 12 ? TYPE_Q8_0 : TYPE_F16;
        add_weights(network, PLACE_LAYERS, type, body - experts, bits);
        add_weights(network, PLACE_EXPERTS, type, experts, bits);
        add_weights(network, PLACE_OUTPUT, is_mlx ? type : TYPE_F16, output, is_mlx ? bits : 16);
        return;
    }
    TypeId output_type = fitting_type(
        tensor_type_bits(type) > scales->least_own_output_bits ? type : TYPE_Q6_K, shape->hidden);
    double output_bits =
        fmin(tensor_type_bits(output_type), scales->most_output_bytes * 8 * size_bytes / output);
    add_weights(network, PLACE_OUTPUT, output_type, output, output_bits);
    type = fitting_type(type, shape->hidden);
    bits = (8 * size_bytes - output * output_bits) / (shape->params - output);
    /* Unsloth's dynamic mixes spend their bits on what is not an expert. */
    double dense_bits = bits;
    if (experts > body / 2 && text_starts(quant, "UD-"))
        dense_bits +=
            scales->dynamic_share * fmax(fmin(tensor_type_bits(bits < 8 ? TYPE_Q8_0 : TYPE_F16),
                                              scales->most_dynamic_ratio * bits) -
                                             bits,
                                         0);
    add_blend(network, scales, PLACE_LAYERS, type, body - experts, dense_bits);
    if (experts > 0)
        add_blend(network, scales, PLACE_EXPERTS, type, experts,
                  fmax(bits - (dense_bits - bits) * (body + input - experts) / experts, bits / 2));
}

Network network_of(const Scales *scales, const Scenario *scenario)
{
    Network network = {.shape = scenario->shape};
    bool is_moe = shape_is_moe(&scenario->shape);
    complete_size(&network, scales, is_moe);
    complete_layers(&network, scales, is_moe);
    network.mix_guessed = !take_mixture(&network, scenario->sizes.tensors);
    if (network.mix_guessed) {
        network.n_weights = 0;
        guess_mixture(&network, scales, scenario);
    }
    return network;
}
