#include "fitter/import/overrides.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { LONGEST_RULES = 2048, MOST_LAYERS = 512 };

/* All rules as one expression, or NULL if one sends tensors elsewhere than to the processor. */
static GRegex *compile(const char *rules)
{
    g_auto(GStrv) list = g_strsplit_set(rules, ";,", -1);
    g_autoptr(GString) any = g_string_new(NULL);
    for (char **rule = list; *rule; rule++) {
        if (!g_str_has_suffix(g_strstrip(*rule), "=CPU"))
            return NULL;
        g_string_append_printf(any, "%s(?:%.*s)", any->len ? "|" : "",
                               (int)(strlen(*rule) - strlen("=CPU")), *rule);
    }
    /* The limit keeps a pattern that backtracks from stalling the import. */
    g_string_prepend(any, "(*LIMIT_MATCH=10000)");
    return g_regex_new(any->str, G_REGEX_RAW, 0, NULL);
}

/* NAN if the search gave up. */
static double count_moved(const GRegex *regex, int layer, const char *const *tensors)
{
    double count = 0;
    for (; *tensors; tensors++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *name = g_strdup_printf("blk.%d.%s.weight", layer, *tensors);
        count += g_regex_match_full(regex, name, -1, 0, 0, NULL, &error);
        if (error)
            return NAN;
    }
    return count;
}

double overrides_cpu_moe(const char *rules, double n_layers, bool any_layers)
{
    static const char *const experts[] = {"ffn_up_exps", "ffn_gate_exps", "ffn_down_exps", NULL};
    static const char *const others[] = {
        "attn_q",      "attn_k",       "attn_v",         "attn_qkv",
        "attn_output", "ssm_out",      "ffn_up",         "ffn_gate",
        "ffn_down",    "ffn_up_shexp", "ffn_gate_shexp", "ffn_down_shexp",
        "ffn_norm",    "attn_norm",    "ffn_gate_inp",   NULL};
    bool is_readable = n_layers <= MOST_LAYERS && strlen(rules) <= LONGEST_RULES;
    g_autoptr(GRegex) regex = is_readable ? compile(rules) : NULL;
    if (!regex || g_regex_match(regex, "output.weight", 0, NULL))
        return NAN;
    int layers = 0;
    for (int layer = 0; layer < n_layers; layer++) {
        double moved = count_moved(regex, layer, experts);
        bool is_whole = moved == G_N_ELEMENTS(experts) - 1 && (any_layers || layers == layer);
        if (count_moved(regex, layer, others) != 0 || (moved != 0 && !is_whole))
            return NAN;
        layers += is_whole;
    }
    return layers;
}
