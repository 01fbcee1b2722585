#include "harness/scenario/engine_traits.h"

#include "harness/scenario/engine_flags.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#define GGUF_WEIGHTS                                                                               \
    .format = QUANT_GGUF, .quants = LIST("Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "Q3_K_M", "Q2_K"),    \
    .usual_quant = "Q4_K_M"
#define LLAMA_CPP_SETTINGS                                                                         \
    GGUF_WEIGHTS,                                                                                  \
        .cache_types =                                                                             \
            LIST("f16", "q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "iq4_nl", "bf16", "f32"),          \
        .split_modes = LIST("layer", "tensor", "row"), .spill = SPILL_AS_TOLD,                     \
        .most_requests = 256
#define LLAMA_CPP                                                                                  \
    .title = "llama.cpp", .runtime = RUNTIME_GGML, .is_llama_cpp = true, LLAMA_CPP_SETTINGS
#define TORCH_SERVER                                                                               \
    .runtime = RUNTIME_TORCH, .is_server = true, .format = QUANT_SAFETENSORS,                      \
    .quants = LIST("BF16", "FP8", "AWQ"), .usual_quant = "BF16",                                   \
    .backends = LIST("cuda", "rocm", "sycl", "cpu"), .cache_types = LIST("f16", "bf16", "fp8"),    \
    .has_one_cache_type = true, .split_modes = LIST("tensor", "layer"), .most_requests = 1024

enum { LLAMA_SERVER, LLAMA_CPP_TOOL, OTHER };

static const EngineTraits engines[] = {
    [LLAMA_SERVER] = {"llama-server", LLAMA_CPP, .flags = &llama_flags, .is_server = true},
    [LLAMA_CPP_TOOL] = {"llama.cpp", LLAMA_CPP},
    [OTHER] = {"another engine", "this engine", LLAMA_CPP_SETTINGS},
    {"llama-bench", LLAMA_CPP, .flags = &llama_flags, .keeps_logits = true},
    {"llama-batched-bench", LLAMA_CPP},
    /* A client of any server, and a fork's tool. */
    {"llama-benchy", "this engine", LLAMA_CPP_SETTINGS},
    {"llama-sweep-bench", "this engine", LLAMA_CPP_SETTINGS},
    {"ollama", "Ollama", RUNTIME_GGML, .is_server = true, GGUF_WEIGHTS, .flags = &ollama_flags,
     .backends = LIST("cuda", "rocm", "metal", "vulkan", "cpu"),
     .cache_types = LIST("f16", "q8_0", "q4_0"), .has_one_cache_type = true,
     .split_modes = LIST("layer"), .speculations = LIST("mtp"), .spill = SPILL_BY_ITSELF,
     .allocates_late = true, .takes_tags = true, .most_requests = 256,
     .serial_architectures =
         LIST("qwen35", "qwen3vl", "qwen3next", "lfm2", "nemotron_h", "mllama")},
    {"lemonade", "Lemonade", RUNTIME_GGML, .is_server = true, LLAMA_CPP_SETTINGS,
     .flags = &lemonade_flags, .backends = LIST("vulkan", "rocm", "cuda", "metal", "cpu")},
    {"mlx", "MLX", RUNTIME_MLX, .is_server = true, .format = QUANT_MLX, .flags = &mlx_flags,
     .quants = LIST("MLX-8bit", "MLX-6bit", "MLX-4bit", "MLX-3bit"), .usual_quant = "MLX-4bit",
     .backends = LIST("metal"), .cache_types = LIST("f16", "bf16"), .has_one_cache_type = true,
     .split_modes = LIST("layer"), .speculations = LIST("draft"), .most_requests = 32},
    {"vllm", "vLLM", TORCH_SERVER, .budget = BUDGET_SHARE_OF_TOTAL, .flags = &vllm_flags,
     .too_old = LIST("Maxwell", "Pascal")},
    {"sglang", "SGLang", TORCH_SERVER, .budget = BUDGET_HOLDS_BACK, .flags = &sglang_flags,
     .too_old = LIST("Maxwell", "Pascal", "Volta")},
};

const char *const engine_names[] = {
    "llama-server",        "ollama", "mlx", "vllm", "sglang", "lemonade", "llama-bench",
    "llama-batched-bench", NULL};

const EngineTraits *engine_traits(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(engines); i++)
        if (text_is(name, engines[i].name))
            return &engines[i];
    return &engines[!name ? LLAMA_SERVER : text_starts(name, "llama-") ? LLAMA_CPP_TOOL : OTHER];
}

const EngineTraits *engine_traits_for_format(QuantFormat format)
{
    const EngineTraits *engine = engines;
    while (engine->format != format)
        engine++;
    return engine;
}
