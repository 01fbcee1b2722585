/* Quantisations by the names that people and repositories give them. */
#include "harness/model/quant.h"

#include <string.h>

/* A name may stand for one quantisation in each format. */
static const char *const short_names[][2] = {
    {"Q2", "Q2_K"},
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
    {"2bit", "MLX-2bit"},
    {"3bit", "MLX-3bit"},
    {"4bit", "MLX-4bit"},
    {"5bit", "MLX-5bit"},
    {"6bit", "MLX-6bit"},
    {"8bit", "MLX-8bit"},
    {"4bit", "INT4"},
    {"8bit", "INT8"},
    {"Q3_K", "Q3_K_M"},
    {"Q4_K", "Q4_K_M"},
    {"Q5_K", "Q5_K_M"},
    {"MXFP4", "MXFP4_MOE"},
    {"MXFP4_MOE", "MXFP4"},
    {"FP4", "NVFP4"},
    {"Q2_K_XL", "UD-Q2_K_XL"},
    {"Q4_K_XL", "UD-Q4_K_XL"},
    {"Q5_K_XL", "UD-Q5_K_XL"},
    {"Q6_K_XL", "UD-Q6_K_XL"},
    {"Q8_K_XL", "UD-Q8_K_XL"},
    {"FP16", "F16"},
    {"FP32", "F32"},
    {"float16", "F16"},
    {"bfloat16", "BF16"},
    {"MLX", "MLX-4bit"},
};

/* Names of several words, which come in any order: a method, and what may be said beside it. */
#define FOUR "4-?bits?|int4|w4a16|w4|g128|128g"
#define EIGHT "8-?bits?|int8|w8a16|w8|g128|128g"
static const struct {
    const char *method, *beside, *name;
} compounds[] = {
    {"awq", FOUR "|marlin", "AWQ"},
    {"awq", EIGHT, "AWQ-8bit"},
    {"gptq", FOUR "|marlin", "GPTQ-Int4"},
    {"gptq", EIGHT "|w8a8", "GPTQ-Int8"},
    {"bnb|bitsandbytes|nf4", "4-?bits?|int4|fp4", "BNB-4bit"},
    {"bnb|bitsandbytes", EIGHT, "BNB-8bit"},
    {"w4a16", FOUR "|auto-?round", "W4A16"},
    {"w8a16", EIGHT "|auto-?round", "W8A16"},
    {"int4|auto-?round", FOUR "|gptq|awq", "INT4"},
    {"fp8", "dynamic|static|block|e4m3|w8a8|w8a16|8-?bits?", "FP8"},
    {"w8a8", "int8|8-?bits?|dynamic", "W8A8"},
    {"int8", EIGHT "|auto-?round", "INT8"},
    {"nvfp4(?:a16)?", "fp4|w4a4|w4a16|4-?bits?", "NVFP4"},
    {"mxfp4", "q4|q8|4-?bits?", "MXFP4"},
    {"mxfp8", "8-?bits?", "MXFP8"},
};

static bool same_name(const char *name, const char *typed)
{
    for (;; name++, typed++) {
        name += *name == '_' || *name == '-';
        typed += *typed == '_' || *typed == '-' || *typed == ' ';
        if (!*name || ascii_lower(*name) != ascii_lower(*typed))
            return !*name && !*typed;
    }
}

/* The one in this format, else the first. */
static const Quant *choose(const char *name, QuantFormat format, const Quant *found)
{
    for (const Quant *quant = quant_table; quant->name; quant++)
        if (same_name(quant->name, name) &&
            (!found || (found->format != format && quant->format == format)))
            found = quant;
    return found;
}

static const char *read_compound(const char *name)
{
    for (size_t i = 0; strlen(name) < 64 && i < G_N_ELEMENTS(compounds); i++) {
        g_autofree char *pattern =
            g_strdup_printf("^(?=.*(?:%s))(?:(?:%s|%s)[-_. ]?)+$", compounds[i].method,
                            compounds[i].method, compounds[i].beside);
        if (g_regex_match_simple(pattern, name, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return compounds[i].name;
    }
    return NULL;
}

const Quant *quant_find_in(const char *name, QuantFormat format, GError **error)
{
    const Quant *found = choose(name, format, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(short_names); i++)
        if (same_name(short_names[i][0], name))
            found = choose(short_names[i][1], format, found);
    const char *whole = found ? NULL : read_compound(name);
    if (whole)
        return quant_find_in(whole, format, error);
    if (!found && error) {
        g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
        for (const Quant *quant = quant_table; quant->name; quant++)
            if (choose(quant->name, QUANT_GGUF, NULL) == quant)
                g_ptr_array_add(names, (char *)quant->name);
        error_set_unknown(error, "quantisation", name, (const char *const *)names->pdata);
    }
    return found;
}

const Quant *quant_find(const char *name, GError **error)
{
    return quant_find_in(name, QUANT_GGUF, error);
}

bool quant_is_same(const char *a, const char *b)
{
    const Quant *quant = a && b ? quant_find(a, NULL) : NULL;
    return text_is(a, b ? b : "") || (quant && quant == quant_find(b, NULL));
}

/* It also takes labels that the table lacks, such as IQ4_KSS, so that they are refused. */
static const char label_pattern[] =
    "(?<![a-z0-9])(?:(?:UD[-_ ])?[IT]?Q[1-8](?:[-_ ]?(?:X{0,2}[SL]|[KM]|NL)|_[0-9]|_[A-Z]\\d?)*|"
    "(?<half>BF16|FP?(?:16|32)|B?FLOAT16)|FP8(?:[-_ ](?:dynamic|static|block|e4m3))?|FP4|NF4|"
    "[MN][XV]FP[48](?:_MOE|A16)?|[1-8][- ]?bits?|INT[2-8]|W[2-8]A(?:4|8|16|FP8)|AWQ|GPTQ|BNB|"
    "auto-?round)(?![a-z0-9])";

char *quant_in_text(const char *text, char **rest)
{
    g_autoptr(GRegex) pattern = g_regex_new(label_pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *labels = NULL;
    g_autofree char *unquantised = NULL;
    if (rest)
        *rest = g_regex_replace_literal(pattern, text, -1, 0, "", 0, NULL);
    for (g_regex_match(pattern, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *label = g_match_info_fetch(match, 0);
        g_autofree char *half = g_match_info_fetch_named(match, "half");
        char **all = half && *half ? &unquantised : &labels;
        g_autofree char *before = *all;
        *all = before && !quant_is_same(before, label) ? g_strjoin("-", before, label, NULL)
                                                       : g_steal_pointer(&label);
    }
    /* Beside another label, "BF16" says what was quantised. */
    return labels ? g_steal_pointer(&labels) : g_steal_pointer(&unquantised);
}
