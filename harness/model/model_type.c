#include "harness/model/model_type.h"

#include <string.h>

#define TIED "{\"tie_word_embeddings\":true"
#define GEMMA TIED ",\"head_dim\":256,"
#define GEMMA_4 GEMMA "\"global_head_dim\":512,\"sliding_window_pattern\":6}"
#define NORMED (LAYOUT_POST_NORMS | LAYOUT_QK_NORM)
#define QWEN_HYBRID (LAYOUT_QK_NORM | LAYOUT_GATED_QUERY | LAYOUT_POST_NORM_NAME)
#define MAMBA ",\"expand\":2,\"state_size\":16,\"conv_kernel\":4}"
#define EXACT(name, architecture, ...)                                                             \
    {                                                                                              \
        name, architecture, TENSORS_EXACT, __VA_ARGS__                                             \
    }
#define SIZED(name, architecture, ...)                                                             \
    {                                                                                              \
        name, architecture, TENSORS_SIZED, __VA_ARGS__                                             \
    }

static const ModelType types[] = {
    EXACT("llama", "llama", 0, NULL),
    EXACT("mistral", "llama", 0, NULL),
    EXACT("mixtral", "llama", 0, NULL),
    EXACT("ministral3", "mistral3", 0, NULL),
    EXACT("smollm3", "smollm3", 0, TIED "}"),
    EXACT("qwen2", "qwen2", LAYOUT_QKV_BIAS, NULL),
    EXACT("qwen2_5_vl", "qwen2", LAYOUT_QKV_BIAS, NULL),
    EXACT("qwen2_moe", "qwen2moe", LAYOUT_QKV_BIAS | LAYOUT_SHARED_GATE, NULL),
    EXACT("qwen3", "qwen3", LAYOUT_QK_NORM, NULL),
    EXACT("qwen3_vl", "qwen3", LAYOUT_QK_NORM, NULL),
    EXACT("qwen3_moe", "qwen3moe", LAYOUT_QK_NORM, NULL),
    EXACT("qwen3_vl_moe", "qwen3moe", LAYOUT_QK_NORM, NULL),
    EXACT("qwen3_next", "qwen3next", QWEN_HYBRID | LAYOUT_SHARED_GATE | LAYOUT_FUSED_DELTA, NULL),
    EXACT("qwen3_5", "qwen35", QWEN_HYBRID | LAYOUT_DRAFT_LAYERS, NULL),
    EXACT("qwen3_5_moe", "qwen35moe", QWEN_HYBRID | LAYOUT_SHARED_GATE, NULL),
    EXACT("gemma", "gemma", 0, GEMMA "\"vocab_size\":256000}"),
    EXACT("gemma2", "gemma2", LAYOUT_POST_NORMS, GEMMA "\"vocab_size\":256000}"),
    EXACT("gemma3", "gemma3", NORMED,
          GEMMA "\"vocab_size\":262208,\"num_attention_heads\":8,\"num_key_value_heads\":4,"
                "\"sliding_window\":4096,\"max_position_embeddings\":131072}"),
    EXACT("phi3", "phi3", LAYOUT_FUSED, NULL),
    EXACT("gpt_oss", "gpt-oss", LAYOUT_QKV_BIAS | LAYOUT_SINKS | LAYOUT_POST_NORM_NAME, NULL),
    EXACT("deepseek_v2", "deepseek2", 0, NULL),
    EXACT("deepseek_v3", "deepseek2", 0, NULL),
    EXACT("kimi_k2", "deepseek2", 0, NULL),
    EXACT("glm4_moe_lite", "deepseek2", 0, NULL),

    SIZED("afmoe", "afmoe", NORMED | LAYOUT_ATTENTION_GATE, NULL),
    SIZED("apertus", "apertus", LAYOUT_QK_NORM | LAYOUT_UNGATED, NULL),
    SIZED("arcee", "arcee", LAYOUT_UNGATED, NULL),
    SIZED("bailing_moe", "bailingmoe2", LAYOUT_QK_NORM, NULL),
    SIZED("cohere", "command-r", 0, TIED "}"),
    SIZED("cohere2", "cohere2", 0, TIED "}"),
    SIZED("cohere2_moe", "cohere2moe", 0, TIED "}"),
    SIZED("deepseek_v32", "deepseek32", 0, NULL),
    SIZED("deepseek_v4", "deepseek4", LAYOUT_LOW_RANK_OUTPUT, NULL),
    SIZED("dots1", "dots1", LAYOUT_QK_NORM, NULL),
    SIZED("ernie4_5", "ernie4_5", 0, TIED "}"),
    SIZED("ernie4_5_moe", "ernie4_5-moe", 0, TIED "}"),
    SIZED("exaone", "exaone", 0, NULL),
    SIZED("exaone4", "exaone4", LAYOUT_QK_NORM, NULL),
    SIZED("exaone_moe", "exaone-moe", LAYOUT_QK_NORM, NULL),
    SIZED("falcon_h1", "falcon-h1", LAYOUT_MAMBA_2 | LAYOUT_STATE_IN_ALL, NULL),
    SIZED("falcon_mamba", "mamba", LAYOUT_MAMBA | LAYOUT_STATE_ALONE, TIED MAMBA),
    SIZED("gemma3n", "gemma3n", NORMED | LAYOUT_ALTUP,
          GEMMA "\"hidden_size_per_layer_input\":256,\"sliding_window\":512}"),
    SIZED("gemma4", "gemma4", NORMED | LAYOUT_DENSE_BESIDE_EXPERTS, GEMMA_4),
    SIZED("gemma4_unified", "gemma4", NORMED | LAYOUT_DENSE_BESIDE_EXPERTS, GEMMA_4),
    SIZED("glm", "chatglm", LAYOUT_QKV_BIAS, NULL),
    SIZED("glm4", "glm4", LAYOUT_POST_NORMS, NULL),
    SIZED("glm4v", "glm4", LAYOUT_POST_NORMS, NULL),
    SIZED("glm4_moe", "glm4moe", LAYOUT_QKV_BIAS | LAYOUT_DRAFT_LAYERS, NULL),
    SIZED("glm4v_moe", "glm4moe", LAYOUT_QKV_BIAS, NULL),
    SIZED("glm_moe_dsa", "glm-dsa", 0, NULL),
    SIZED("granite", "granite", 0, NULL),
    SIZED("granitemoe", "granitemoe", 0, NULL),
    SIZED("granitemoehybrid", "granitehybrid", LAYOUT_MAMBA_2, NULL),
    SIZED("hunyuan_v1_dense", "hunyuan-dense", LAYOUT_QK_NORM, NULL),
    SIZED("hunyuan_v1_moe", "hunyuan-moe", LAYOUT_QK_NORM, NULL),
    SIZED("internlm2", "internlm2", 0, NULL),
    SIZED("jamba", "jamba", LAYOUT_MAMBA, NULL),
    SIZED("kimi_linear", "kimi-linear", 0, NULL),
    SIZED("laguna", "laguna", LAYOUT_QK_NORM, NULL),
    SIZED("lfm2", "lfm2", LAYOUT_QK_NORM, TIED ",\"block_auto_adjust_ff_dim\":true}"),
    SIZED("lfm2_moe", "lfm2moe", LAYOUT_QK_NORM, TIED "}"),
    SIZED("llama4", "llama4", 0, "{\"n_shared_experts\":1}"),
    SIZED("mamba", "mamba", LAYOUT_MAMBA | LAYOUT_STATE_ALONE, TIED MAMBA),
    SIZED("mamba2", "mamba2", LAYOUT_MAMBA_2 | LAYOUT_STATE_ALONE, NULL),
    SIZED("mimo", "qwen2", LAYOUT_QKV_BIAS, NULL),
    SIZED("mimo_v2", "mimo2", 0, NULL),
    SIZED("mimo_v2_flash", "mimo2", 0, NULL),
    SIZED("minimax_m2", "minimax-m2", 0, NULL),
    SIZED("minimax_m3", "minimax-m3", 0, NULL),
    SIZED("ministral", "llama", 0, NULL),
    SIZED("mistral4", "mistral4", 0, NULL),
    SIZED("mllama", "mllama", 0, NULL),
    SIZED("mllama_text_model", "mllama", 0, NULL),
    SIZED("muse_glimmer", "muse-glimmer", LAYOUT_POST_NORMS | LAYOUT_ATTENTION_GATE, NULL),
    SIZED("nemotron", "nemotron", LAYOUT_UNGATED, NULL),
    SIZED("nemotron-nas", "deci", 0, NULL),
    SIZED("nemotron_h", "nemotron_h", LAYOUT_MAMBA_2 | LAYOUT_UNGATED | LAYOUT_HALF_LAYERS, NULL),
    SIZED("olmo2", "olmo2", 0, NULL),
    SIZED("olmo3", "olmo2", 0, NULL),
    SIZED("olmoe", "olmoe", 0, NULL),
    SIZED("phi", "phi2", LAYOUT_UNGATED, NULL),
    SIZED("phimoe", "phimoe", 0, NULL),
    SIZED("qwen2_vl", "qwen2", LAYOUT_QKV_BIAS, NULL),
    SIZED("seed_oss", "seed_oss", LAYOUT_QKV_BIAS, NULL),
    SIZED("solar_open", "glm4moe", 0, NULL),
    SIZED("starcoder2", "starcoder2", LAYOUT_UNGATED, TIED "}"),
    SIZED("step3p5", "step35", LAYOUT_QK_NORM, NULL),
    SIZED("step3p7", "step35", LAYOUT_QK_NORM, NULL),
};

const ModelType *model_type_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (!g_str_has_prefix(name, types[i].name))
            continue;
        const char *rest = name + strlen(types[i].name);
        if (!*rest || g_str_equal(rest, "_text"))
            return &types[i];
    }
    return NULL;
}

char *model_type_list_exact(void)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (types[i].tensors == TENSORS_EXACT)
            g_string_append_printf(list, "%s%s", i ? ", " : "", types[i].name);
    return g_string_free(list, FALSE);
}
