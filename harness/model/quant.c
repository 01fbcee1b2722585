/* The mixing rules are those of llama.cpp's src/llama-quant.cpp. */
#include "harness/model/quant.h"

#include "harness/model/cache.h"

#include <string.h>

#define NO_FILE_TYPE UINT32_MAX
#define OWN(name, bits, format)                                                                    \
    {                                                                                              \
        name, bits, NO_FILE_TYPE, TYPE_COUNT, format, false                                        \
    }
#define MIX(name, bits) OWN(name, bits, QUANT_GGUF)
#define MLX(bits) OWN("MLX-" #bits "bit", (bits) + 0.5, QUANT_MLX)
#define FILE_TYPE(name, bits, file_type, type)                                                     \
    {                                                                                              \
        name, bits, file_type, type, QUANT_GGUF, false                                             \
    }
#define NARROW_TYPE(name, bits, file_type, type)                                                   \
    {                                                                                              \
        name, bits, file_type, type, QUANT_GGUF, true                                              \
    }

/* Bits of mixed types are Llama 3.1 8B's, from llama.cpp's tools/quantize/README.md or, where
 * that has none, from the rules below. The newest types have their block's. */
static const Quant quants[] = {
    FILE_TYPE("F32", 32, 0, TYPE_F32),
    FILE_TYPE("F16", 16, 1, TYPE_F16),
    FILE_TYPE("BF16", 16, 32, TYPE_BF16),
    FILE_TYPE("Q8_0", 8.5, 7, TYPE_Q8_0),
    FILE_TYPE("Q6_K", 6.56, 18, TYPE_Q6_K),
    FILE_TYPE("Q5_1", 6.04, 9, TYPE_Q5_1),
    FILE_TYPE("Q5_K_M", 5.70, 17, TYPE_Q5_K),
    FILE_TYPE("Q5_K_S", 5.57, 16, TYPE_Q5_K),
    FILE_TYPE("Q5_0", 5.57, 8, TYPE_Q5_0),
    FILE_TYPE("Q4_1", 5.10, 3, TYPE_Q4_1),
    FILE_TYPE("Q4_K_M", 4.89, 15, TYPE_Q4_K),
    FILE_TYPE("Q4_K_S", 4.67, 14, TYPE_Q4_K),
    FILE_TYPE("Q4_0", 4.64, 2, TYPE_Q4_0),
    FILE_TYPE("IQ4_NL", 4.68, 25, TYPE_IQ4_NL),
    FILE_TYPE("IQ4_XS", 4.46, 30, TYPE_IQ4_XS),
    FILE_TYPE("MXFP4_MOE", 4.25, 38, TYPE_MXFP4),
    FILE_TYPE("Q3_K_L", 4.30, 13, TYPE_Q3_K),
    FILE_TYPE("Q3_K_M", 4.00, 12, TYPE_Q3_K),
    FILE_TYPE("Q3_K_S", 3.64, 11, TYPE_Q3_K),
    FILE_TYPE("Q2_K", 3.16, 10, TYPE_Q2_K),
    FILE_TYPE("Q2_K_S", 2.97, 21, TYPE_COUNT),
    NARROW_TYPE("IQ3_M", 3.76, 27, TYPE_IQ3_S),
    NARROW_TYPE("IQ3_S", 3.66, 26, TYPE_IQ3_S),
    FILE_TYPE("IQ3_XS", 3.50, 22, TYPE_COUNT),
    FILE_TYPE("IQ3_XXS", 3.25, 23, TYPE_COUNT),
    FILE_TYPE("IQ2_M", 2.93, 29, TYPE_COUNT),
    FILE_TYPE("IQ2_S", 2.74, 28, TYPE_COUNT),
    FILE_TYPE("IQ2_XS", 2.59, 20, TYPE_COUNT),
    NARROW_TYPE("IQ2_XXS", 2.38, 19, TYPE_IQ2_XXS),
    FILE_TYPE("IQ1_M", 2.15, 31, TYPE_COUNT),
    FILE_TYPE("IQ1_S", 2.00, 24, TYPE_COUNT),
    FILE_TYPE("TQ2_0", 2.06, 37, TYPE_COUNT),
    FILE_TYPE("TQ1_0", 1.69, 36, TYPE_COUNT),
    FILE_TYPE("NVFP4", 4.5, 39, TYPE_COUNT),
    FILE_TYPE("Q2_0", 2.25, 41, TYPE_COUNT),
    FILE_TYPE("Q1_0", 1.13, 40, TYPE_COUNT),
    FILE_TYPE("F8_E4M3", 8, 42, TYPE_COUNT),
    /* bartowski's and unsloth's mixes: the median of published files where three or more models
     * were seen, else the bits of the nearest file type. */
    MIX("Q2_K_L", 3.16),
    MIX("Q3_K_XL", 4.30),
    MIX("Q4_K_L", 5.10),
    MIX("Q5_K_L", 6.04),
    MIX("Q6_K_L", 6.56),
    MIX("UD-TQ1_0", 2.00),
    MIX("UD-IQ1_S", 2.00),
    MIX("UD-IQ1_M", 2.15),
    MIX("UD-IQ2_XXS", 2.63),
    MIX("UD-IQ2_M", 2.93),
    MIX("UD-Q2_K_XL", 3.16),
    MIX("UD-IQ3_XXS", 3.25),
    MIX("UD-IQ3_S", 3.66),
    MIX("UD-Q3_K_S", 3.64),
    MIX("UD-Q3_K_M", 4.00),
    MIX("UD-Q3_K_XL", 4.00),
    MIX("UD-IQ4_XS", 4.09),
    MIX("UD-IQ4_NL", 4.68),
    MIX("UD-IQ4_NL_XL", 4.68),
    MIX("UD-Q4_K_S", 4.67),
    MIX("UD-Q4_K_M", 5.25),
    MIX("UD-Q4_K_L", 5.10),
    MIX("UD-Q4_K_XL", 4.98),
    MIX("UD-Q5_K_S", 5.57),
    MIX("UD-Q5_K_M", 5.70),
    MIX("UD-Q5_K_XL", 6.17),
    MIX("UD-Q6_K", 6.56),
    MIX("UD-Q6_K_XL", 7.35),
    MIX("UD-Q8_K_XL", 9.48),
    /* With a scale and a bias for each 64 weights, or for each 128. */
    MLX(2),
    MLX(3),
    MLX(4),
    MLX(5),
    MLX(6),
    MLX(8),
    OWN("FP8", 8, QUANT_SAFETENSORS),
    OWN("AWQ", 4.16, QUANT_SAFETENSORS),
    OWN("GPTQ", 4.16, QUANT_SAFETENSORS),
};

static const char *const short_names[][2] = {{"Q2", "Q2_K"},
                                             {"Q3", "Q3_K_M"},
                                             {"Q4", "Q4_K_M"},
                                             {"Q5", "Q5_K_M"},
                                             {"Q6", "Q6_K"},
                                             {"Q8", "Q8_0"},
                                             {"2bit", "Q2_K"},
                                             {"3bit", "Q3_K_M"},
                                             {"4bit", "Q4_K_M"},
                                             {"5bit", "Q5_K_M"},
                                             {"6bit", "Q6_K"},
                                             {"8bit", "Q8_0"},
                                             {"Q3_K", "Q3_K_M"},
                                             {"Q4_K", "Q4_K_M"},
                                             {"Q5_K", "Q5_K_M"},
                                             {"MXFP4", "MXFP4_MOE"},
                                             {"FP4", "NVFP4"},
                                             {"Q2_K_XL", "UD-Q2_K_XL"},
                                             {"Q4_K_XL", "UD-Q4_K_XL"},
                                             {"Q5_K_XL", "UD-Q5_K_XL"},
                                             {"Q6_K_XL", "UD-Q6_K_XL"},
                                             {"Q8_K_XL", "UD-Q8_K_XL"},
                                             {"FP16", "F16"},
                                             {"FP32", "F32"}};

static bool same_name(const char *name, const char *typed)
{
    for (;; name++, typed++) {
        name += *name == '_' || *name == '-';
        typed += *typed == '_' || *typed == '-' || *typed == ' ';
        if (!*name || ascii_lower(*name) != ascii_lower(*typed))
            return !*name && !*typed;
    }
}

const Quant *quant_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(quants) + 1] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(short_names); i++)
        if (same_name(short_names[i][0], name))
            name = short_names[i][1];
    for (size_t i = 0; i < G_N_ELEMENTS(quants); i++) {
        if (same_name(quants[i].name, name))
            return &quants[i];
        names[i] = quants[i].name;
    }
    if (error)
        error_set_unknown(error, "quantisation", name, names);
    return NULL;
}

char *quant_in_text(const char *text, char **rest)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("(?<![a-z0-9])(?:(?:UD[-_ ])?[IT]?Q[1-8](?:[-_ "
                    "]?(?:X{0,2}[SL]|[KM]|NL)|_[0-9])*|BF16|FP?(?:16|32)|"
                    "FP[48]|[MN][XV]FP4(?:_MOE)?|[2-8][- ]?bit|AWQ|GPTQ)(?![a-z0-9])",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (rest)
        *rest = g_regex_replace_literal(pattern, text, -1, 0, "", 0, NULL);
    return g_regex_match(pattern, text, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
}

bool quant_is_file_type(const Quant *quant)
{
    return quant->file_type != NO_FILE_TYPE;
}

/* It was trained so, and no quantisation of it changes them. */
static bool has_mxfp4_experts(const char *architecture)
{
    return text_is(architecture, "gpt-oss");
}

double quant_estimate_bytes(const Quant *quant, const Shape *shape)
{
    double embeddings = shape->vocab * shape->hidden * (shape->tied_embeddings == FLAG_YES ? 1 : 2);
    double wide = quant->format == QUANT_SAFETENSORS ? known_or(embeddings, 0) : 0;
    double experts =
        (shape->params - shape->active_params) / (1 - shape->n_experts_used / shape->n_experts);
    if (!has_mxfp4_experts(shape->architecture) || !(experts > 0 && experts < shape->params))
        experts = 0;
    wide = fmin(wide, shape->params - experts);
    return (16 * wide + 4.25 * experts + quant->bits * (shape->params - wide - experts)) / 8;
}

const Quant *quant_of_file_type(double file_type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(quants); i++)
        if (quants[i].file_type == file_type && quant_is_file_type(&quants[i]))
            return &quants[i];
    return NULL;
}

typedef struct {
    const Quant *quant;
    int n_layers;
    int n_value_tensors, value_tensors_seen;
    bool tied, has_experts, eight_experts, shares_heads_by_four, is_70b;
} Mix;

static bool is(const Mix *mix, const char *name)
{
    return g_str_equal(mix->quant->name, name);
}

static bool is_iq4(const Mix *mix)
{
    return g_str_has_prefix(mix->quant->name, "IQ4");
}

/* The first and last eighth, and every third in between. */
static bool is_favoured(int index, int count)
{
    return index < count / 8 || index >= 7 * count / 8 || (index - count / 8) % 3 == 2;
}

static bool gets_more_bits(const Mix *mix, int index, int count)
{
    return (is(mix, "Q4_K_M") || is(mix, "Q5_K_M")) && is_favoured(index, count);
}

static TypeId value_type(Mix *mix)
{
    int index = mix->value_tensors_seen++;
    TypeId type = mix->quant->type;
    if (mix->eight_experts)
        return TYPE_Q8_0;
    if (gets_more_bits(mix, index, mix->n_value_tensors))
        return TYPE_Q6_K;
    if (is(mix, "Q3_K_L") || (is(mix, "Q3_K_M") && index < 2) || (is(mix, "Q4_K_S") && index < 4) ||
        (is_iq4(mix) && mix->shares_heads_by_four))
        return TYPE_Q5_K;
    if (is(mix, "Q2_K"))
        type = mix->shares_heads_by_four ? TYPE_Q4_K : TYPE_Q3_K;
    if (is(mix, "Q3_K_M") || is(mix, "IQ3_M") || (is(mix, "IQ3_S") && mix->shares_heads_by_four))
        type = TYPE_Q4_K;
    return mix->is_70b && (type == TYPE_Q3_K || type == TYPE_Q4_K) ? TYPE_Q5_K : type;
}

/* The types of the attention output and of ffn_down rise alike in the narrowest mixes. */
static TypeId projection_type(const Mix *mix)
{
    if (is(mix, "Q2_K"))
        return TYPE_Q3_K;
    if (is(mix, "Q3_K_M"))
        return TYPE_Q4_K;
    return is(mix, "Q3_K_L") ? TYPE_Q5_K : mix->quant->type;
}

static TypeId attention_output_type(const Mix *mix)
{
    TypeId type = mix->quant->type;
    if (!mix->eight_experts)
        return is(mix, "IQ3_M") ? TYPE_Q4_K : projection_type(mix);
    bool narrow = type == TYPE_Q2_K || type == TYPE_Q3_K || type == TYPE_Q4_K ||
                  type == TYPE_IQ3_S || is_iq4(mix);
    return narrow && !is(mix, "Q3_K_L") ? TYPE_Q5_K : type;
}

static TypeId down_type(const Mix *mix, int layer)
{
    if (gets_more_bits(mix, layer, mix->n_layers))
        return TYPE_Q6_K;
    if ((is(mix, "Q3_K_M") && layer < mix->n_layers / 16) ||
        ((is(mix, "Q4_K_S") || is_iq4(mix)) && layer < mix->n_layers / 8))
        return TYPE_Q5_K;
    if (is(mix, "IQ3_M") &&
        (layer < mix->n_layers / 8 || (mix->eight_experts && is_favoured(layer, mix->n_layers))))
        return TYPE_Q4_K;
    return projection_type(mix);
}

static bool holds_values(const GgufTensor *tensor)
{
    return g_str_has_suffix(tensor->name, "attn_v.weight") ||
           g_str_has_suffix(tensor->name, "attn_qkv.weight") ||
           g_str_has_suffix(tensor->name, "attn_kv_b.weight");
}

static TypeId two_bit_type(const Mix *mix, const GgufTensor *tensor)
{
    const char *name = tensor->name;
    if (g_str_has_suffix(name, "token_embd.weight") ||
        (strstr(name, "ffn_down") && gguf_tensor_layer(tensor) < mix->n_layers / 8))
        return TYPE_Q2_K;
    if (holds_values(tensor))
        return mix->shares_heads_by_four || mix->has_experts ? TYPE_Q4_K : TYPE_Q2_K;
    if (mix->eight_experts && g_str_has_suffix(name, "attn_k.weight"))
        return TYPE_Q4_K;
    if (mix->eight_experts && g_str_has_suffix(name, "attn_output.weight"))
        return TYPE_Q5_K;
    return mix->quant->type;
}

static TypeId mixed_type(Mix *mix, const GgufTensor *tensor)
{
    const char *name = tensor->name;
    TypeId type = mix->quant->type;
    if (type == TYPE_MXFP4)
        return tensor->dims[2] > 1 ? type : TYPE_Q8_0;
    if (g_str_equal(name, "output.weight") ||
        (mix->tied && g_str_has_suffix(name, "token_embd.weight")))
        return type == TYPE_Q8_0 ? type : type == TYPE_IQ2_XXS ? TYPE_Q5_K : TYPE_Q6_K;
    if (type == TYPE_IQ2_XXS)
        return two_bit_type(mix, tensor);
    if (holds_values(tensor))
        return value_type(mix);
    if (g_str_has_suffix(name, "attn_k.weight") && mix->eight_experts)
        return TYPE_Q8_0;
    if (g_str_has_suffix(name, "attn_output.weight"))
        return attention_output_type(mix);
    return strstr(name, "ffn_down") ? down_type(mix, gguf_tensor_layer(tensor)) : type;
}

/* A row must be whole blocks. Types with blocks of 256 give way to a wider one with 32. */
static TypeId fitting_type(TypeId type, uint64_t row)
{
    static const TypeId fallbacks[TYPE_COUNT] = {
        [TYPE_Q2_K] = TYPE_Q4_0,    [TYPE_Q3_K] = TYPE_Q4_0,     [TYPE_Q4_K] = TYPE_Q5_0,
        [TYPE_Q5_K] = TYPE_Q5_1,    [TYPE_Q6_K] = TYPE_Q8_0,     [TYPE_IQ4_XS] = TYPE_IQ4_NL,
        [TYPE_IQ3_S] = TYPE_IQ4_NL, [TYPE_IQ2_XXS] = TYPE_IQ4_NL};
    if (row % tensor_type(type)->block_values == 0)
        return type;
    return row % 32 ? TYPE_F16 : fallbacks[type];
}

static bool holds_any(const char *name, const char *const *parts)
{
    while (*parts && !strstr(name, *parts))
        parts++;
    return *parts;
}

static bool is_quantisable(const GgufTensor *tensor)
{
    static const char *const kept[] = {
        "_norm.weight",         "ffn_gate_inp.weight", "altup",       "laurel",
        "per_layer_model_proj", "position_embd",       "token_types", "ssm_conv1d",
        "shortconv.conv",       "attn_rel_b",          NULL};
    static const char *const kept_time_mixes[] = {"time_mix_first",
                                                  "time_mix_lerp",
                                                  "time_mix_decay_w",
                                                  "0.weight",
                                                  "1.weight",
                                                  "2.weight",
                                                  NULL};
    if (gguf_tensor_values(tensor) <= (double)tensor->dims[0] || holds_any(tensor->name, kept) ||
        (strstr(tensor->name, "time_mix_") && holds_any(tensor->name, kept_time_mixes)))
        return false;
    return g_str_has_suffix(tensor->name, "weight");
}

static bool fail_no_mix(GError **error, const Quant *quant)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(quants); i++)
        if (quants[i].type != TYPE_COUNT)
            g_string_append_printf(names, "%s%s", i ? ", " : "", quants[i].name);
    return fail(error, ERROR_INPUT, "%s cannot be written; choose from %s", quant->name,
                names->str);
}

bool quant_apply(const Quant *quant, Gguf *gguf, GError **error)
{
    if (quant->type == TYPE_COUNT)
        return fail_no_mix(error, quant);
    double heads = gguf_layer_count(gguf, ".attention.head_count", 0);
    double kv_heads = gguf_layer_count(gguf, ".attention.head_count_kv", 0);
    Mix mix = {.quant = quant,
               .n_layers = (int)known_or(gguf_count(gguf, ".block_count"), 0),
               .tied = !gguf_find_tensor(gguf, "output.weight"),
               .has_experts = gguf_count(gguf, ".expert_count") >= 4,
               .eight_experts = gguf_count(gguf, ".expert_count") == 8,
               .shares_heads_by_four = kv_heads > 0 && heads >= 4 * kv_heads,
               .is_70b = cache_trunk_layers(gguf) == 80 && kv_heads < heads};
    for (size_t i = 0; i < gguf->tensors->len; i++)
        mix.n_value_tensors += holds_values(gguf_tensor(gguf, i));
    bool keeps_experts = has_mxfp4_experts(gguf_architecture(gguf));
    bool is_float = tensor_type(quant->type)->block_values == 1;
    for (size_t i = 0; i < gguf->tensors->len; i++) {
        GgufTensor *tensor = gguf_tensor(gguf, i);
        if (!is_quantisable(tensor))
            tensor->type = TYPE_F32;
        else if (keeps_experts && tensor->dims[2] > 1 && tensor->dims[0] % 32 == 0)
            tensor->type = TYPE_MXFP4;
        else if (is_float)
            tensor->type = quant->type;
        else
            tensor->type = fitting_type(mixed_type(&mix, tensor), tensor->dims[0]);
    }
    gguf_set_count(gguf, "general.file_type", quant->file_type);
    return true;
}
