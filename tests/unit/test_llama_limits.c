/* Against what llama-fit-params 0.7.0 did with such models and flags on RPC devices. */
#include "harness/scenario/llama_limits.h"

#include <glib.h>

static const struct {
    const char *architecture;
    double head_dim;
    const char *backend;
    Settings settings;
    const char *code;
} cases[] = {
    {"qwen3", 128, "cuda", {.split_mode = "row"}, "no_row_split"},
    {"qwen3", 128, "cpu", {.split_mode = "row"}, NULL},
    {"qwen3", 128, "cuda", {.split_mode = "tensor", .type_k = "q8_0", .type_v = "q4_0"}, NULL},
    {"qwen3",
     128,
     "cuda",
     {.split_mode = "tensor", .flash_attn = FLAG_NO},
     "tensor_split_needs_flash"},
    {"deepseek2", 576, "cuda", {.split_mode = "tensor"}, "no_tensor_split"},
    {"deepseek2", 576, "cuda", {.type_k = "q8_0"}, "latent_cache_types"},
    {"deepseek2", 576, "cuda", {.type_k = "q8_0", .type_v = "q8_0"}, NULL},
    {"qwen3", 128, "cuda", {.type_v = "q8_0", .flash_attn = FLAG_NO}, "cache_needs_flash"},
    {"qwen3", 128, "cuda", {.type_k = "q8_0", .type_v = "bf16", .flash_attn = FLAG_NO}, NULL},
    {"llama", 80, "cpu", {.type_k = "q8_0"}, "cache_head_size"},
    {"llama", 80, "cpu", {.type_k = "f16"}, NULL},
    {NULL, NAN, "cuda", {.split_mode = "tensor", .type_k = "q8_0"}, NULL},
};

static void test_refusals(void)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Scenario scenario = {
            .shape = {.architecture = cases[i].architecture, .head_dim = cases[i].head_dim},
            .backend = cases[i].backend,
            .settings = cases[i].settings};
        g_assert_cmpstr(llama_refusal(&scenario), ==, cases[i].code);
        scenario.engine = "vllm";
        g_assert_null(llama_refusal(&scenario));
    }
}

static void test_phi_4_with_several_requests(void)
{
    Scenario scenario = {.shape = {.architecture = "phi3", .head_dim = 128, .n_layers = 40},
                         .settings = {.type_k = "q8_0", .type_v = "q8_0", .n_parallel = 2}};
    g_assert_cmpstr(llama_refusal(&scenario), ==, "cache_overflows_graph");
    scenario.settings.type_v = "f16";
    g_assert_null(llama_refusal(&scenario));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/llama_limits/refusals", test_refusals);
    g_test_add_func("/llama_limits/phi-4", test_phi_4_with_several_requests);
    return g_test_run();
}
