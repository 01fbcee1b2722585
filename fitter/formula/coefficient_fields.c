#include "fitter/formula/coefficient_fields.h"

#include "harness/scenario/shape_fields.h"

#define NUMBER(type, member, ...) NUMBER_FIELD(#member, offsetof(type, member), __VA_ARGS__)
#define TEXT(type, member, ...) TEXT_FIELD(#member, offsetof(type, member), __VA_ARGS__)
#define ROW_TEXT(member, ...) TEXT_FIELD(#member, offsetof(ClassicRow, member), __VA_ARGS__)
#define ROW_FLAG(member, ...) FLAG_FIELD(#member, offsetof(ClassicRow, member), __VA_ARGS__)
#define SCALE(name, meaning) NUMBER(Scales, name, meaning),

static const char *const tests[] = {"tg", "pp", NULL};

const Field classic_row_fields[] = {
    ROW_TEXT(device, "the device's id; null in a backend's row"),
    ROW_TEXT(backend, "what ran the layers"),
    TEXT_FIELD("class", offsetof(ClassicRow, model_class), "dense or moe",
               .choices = shape_classes),
    NUMBER(ClassicRow, factor, "time spent reading, over the time at full bandwidth"),
    NUMBER(ClassicRow, floor_ms, "ms a token for each billion active parameters"),
    NUMBER(ClassicRow, span, "the 90th percentile of the deviations"),
    NUMBER(ClassicRow, points, "cells fitted"),
    NUMBER(ClassicRow, mean_deviation, "the mean of |measured / computed - 1|"),
    NUMBER(ClassicRow, devices, "devices fitted"),
    NUMBER(ClassicRow, models, "models fitted"),
    NUMBER(ClassicRow, min_active_params, "the smallest model fitted", .unit = UNIT_PARAMS),
    NUMBER(ClassicRow, max_active_params, "the largest model fitted", .unit = UNIT_PARAMS),
    ROW_FLAG(unified_only, "only unified-memory devices were fitted"),
    ROW_TEXT(device_name, "the device's full name"),
    ROW_TEXT(device_kind, "its kind"),
    NUMBER(ClassicRow, memory_gb, "its memory"),
    NUMBER(ClassicRow, bandwidth_gbs, "the bandwidth that the factor was fitted against"),
    ROW_TEXT(build, "the engine's build"),
    ROW_FLAG(hobbled, "that build leaves the processor's vector instructions unused"),
    ROW_TEXT(fitted_in, "the version that computed the row"),
    ROW_FLAG(carried_over, "taken unchanged from the base"),
    NUMBER(ClassicRow, factor_weight, "the normal equations' first diagonal entry"),
    NUMBER(ClassicRow, cross_weight, "their entry off the diagonal"),
    NUMBER(ClassicRow, floor_weight, "their second diagonal entry"),
    {0},
};

const Field memory_rule_fields[] = {
    NUMBER(MemoryRules, buffer_gb, "Runtime buffer, GB"),
    NUMBER(MemoryRules, weights_overhead, "Overhead, as a share of the weights", .max = 1),
    NUMBER(MemoryRules, fallback_kv_bytes,
           "KV cache of an unknown shape, bytes per token and billion parameters"),
    NUMBER(MemoryRules, card_reserve_gb, "Kept free on a graphics card, GB"),
    NUMBER(MemoryRules, ram_reserve_gb, "Kept free in RAM, GB"),
    NUMBER(MemoryRules, apple_small_gb, "Apple silicon counts as small up to, GB"),
    NUMBER(MemoryRules, apple_small_share, "Usable share of small Apple silicon", .max = 1),
    NUMBER(MemoryRules, apple_share, "Usable share of larger Apple silicon", .max = 1),
    NUMBER(MemoryRules, unified_share, "Usable share of other unified memory", .max = 1),
    NUMBER(MemoryRules, apple_large_gb, "Apple silicon counts as large from, GB"),
    NUMBER(MemoryRules, apple_large_share, "Usable share of large Apple silicon", .max = 1),
    NUMBER(MemoryRules, apple_largest_gb, "Apple silicon counts as largest from, GB"),
    NUMBER(MemoryRules, apple_largest_share, "Usable share of the largest Apple silicon", .max = 1),
    NUMBER(MemoryRules, ram_reserve_share, "Kept free in RAM at most, as a share", .max = 1),
    NUMBER(MemoryRules, driver_share, "Kept by a GPU's driver, as a share", .max = 1),
    NUMBER(MemoryRules, driver_reserve_gb, "Kept free beside that, GB"),
    NUMBER(MemoryRules, cache_copy_layers, "Layers of a quantised cache that get an f16 copy"),
    NUMBER(MemoryRules, host_matrix_copies, "Copies on the card of the largest matrix in RAM"),
    NUMBER(MemoryRules, projector_buffer_share, "A projector's buffer, as a share of its size"),
    NUMBER(MemoryRules, budget_share, "Share of a card that vLLM takes", .max = 1),
    NUMBER(MemoryRules, budget_overhead_gb, "vLLM's overhead, GB"),
    NUMBER(MemoryRules, budget_overhead_share, "Its further overhead, as a share of the card",
           .max = 1),
    NUMBER(MemoryRules, held_back_gb, "Held back by SGLang, GB"),
    NUMBER(MemoryRules, held_back_share, "Held back beside that, as a share of the card", .max = 1),
    NUMBER(MemoryRules, overhead_doubt, "How far those overheads may be off, as a share", .max = 1),
    {0},
};

const Field verdict_rule_fields[] = {
    NUMBER(VerdictRules, runs_tps, "Does not run if the span's top is under, tokens/s"),
    NUMBER(VerdictRules, runs_well_tps, "Runs well from, tokens/s"),
    NUMBER(VerdictRules, oldest_card_year, "Graphics cards are calibrated from the year"),
    NUMBER(VerdictRules, longest_wait_s, "Runs well up to a first token after, s"),
    NUMBER(VerdictRules, answer_room, "Room for an answer after a prompt, tokens",
           .unit = UNIT_TOKENS, .max = SHAPE_MAX_CONTEXT),
    {0},
};

const Field group_fields[] = {
    TEXT(Group, test, "tg or pp", .choices = tests),
    TEXT(Group, backend, "what ran the layers"),
    FLAG_FIELD("hobbled", offsetof(Group, hobbled), "the build leaves vector instructions unused"),
    TEXT(Group, pool, "the pool's name"),
    TEXT(Group, inputs, "a digest of a machine's points"),
    TEXT(Group, build, "the newest build that was measured"),
    TEXT(Group, build_name, "a hobbled build, with its processor features"),
    NUMBER(Group, points, "cells fitted"),
    NUMBER(Group, models, "models fitted"),
    NUMBER(Group, devices, "devices fitted"),
    NUMBER(Group, moe_points, "cells of MoE models"),
    NUMBER(Group, max_active_params, "the largest model fitted", .unit = UNIT_PARAMS),
    NUMBER(Group, max_context, "the most tokens in the cache"),
    FLAG_FIELD("carried_over", offsetof(Group, carried_over), "taken from the base"),
    NUMBER(Group, form, "the number of its form; 1 if it is missing", .unit = UNIT_COUNT, .min = 1),
    FLAG_FIELD("own", offsetof(Group, own), "it stands for one machine of this kind"),
    FLAG_FIELD("of_others", offsetof(Group, of_others),
               "it stands for a typical machine of its kind"),
    NUMBER(Group, current_build, "the build that a machine is taken to run", .min = 1),
    NUMBER(Group, threads, "the most that a processor was measured with", .unit = UNIT_COUNT),
    TEXT(Group, machine, "whose machine it is"),
    NUMBER(Group, machines, "machines fitted"),
    NUMBER(Group, repeat_sd, "how far the log rates of a machine's fresh starts scatter"),
    NUMBER(Group, against_kind, "the median of its rates over those predicted for its kind"),
    NUMBER(Group, kind_low, "the same of the bottom of its kind's span"),
    NUMBER(Group, kind_high, "the same of the top"),
    TEXT(Group, precision, "its rows of the Cholesky factor of the shared effects' precision"),
    {0},
};

const Field score_fields[] = {
    NUMBER(Score, points, "cells left out and predicted"),
    NUMBER(Score, devices, "their devices"),
    NUMBER(Score, mean_error, "the mean error"),
    NUMBER(Score, median_error, "the median error"),
    NUMBER(Score, coverage, "the share inside a span taken from the other folds", .max = 1),
    NUMBER(Score, classic_mean_error, "the classic formula's mean error"),
    NUMBER(Score, classic_coverage, "the share inside its span", .max = 1),
    NUMBER(Score, span, "the 90 % span, in standard deviations", .max = SPAN_MAX_SDS),
    NUMBER(Score, contributors, "how many, if whole contributors were left out"),
    TEXT(Score, name, "which rows were scored"),
    FLAG_FIELD("given_own", offsetof(Score, given_own), "each machine's other models were fitted"),
    NUMBER(Score, machines, "the machines of the points"),
    NUMBER(Score, mean_low, "the bottom of the mean's 90 % interval"),
    NUMBER(Score, mean_high, "its top"),
    NUMBER(Score, median_low, "the bottom of the median's 90 % interval"),
    NUMBER(Score, median_high, "its top"),
    NUMBER(Score, below, "the share of rates under their span", .max = 1),
    NUMBER(Score, above, "the share over it", .max = 1),
    NUMBER(Score, half_width, "half the median span, as a share of its centre"),
    NUMBER(Score, below_sds, "the span's bottom, in standard deviations", .max = SPAN_MAX_SDS),
    NUMBER(Score, above_sds, "its top", .max = SPAN_MAX_SDS),
    {0},
};

const Field component_fields[] = {
    TEXT(Component, name, "its name in the priors"),
    NUMBER_FIELD("generation", offsetof(Component, start[TEST_GENERATION]),
                 "the standard deviation that its estimate starts from", .min = 1e-4, .max = 20),
    NUMBER_FIELD("prefill", offsetof(Component, start[TEST_PREFILL]), "the same in prefill",
                 .min = 1e-4, .max = 20),
    {0},
};

const Field fitted_component_fields[] = {
    TEXT(FittedComponent, name, "its name in the form"),
    NUMBER(FittedComponent, sd, "its estimated standard deviation", .min = 1e-4, .max = 20),
    NUMBER(FittedComponent, freedom, "the degrees of freedom of that estimate"),
    {0},
};

const Field type_cost_fields[] = {
    TEXT(TypeCost, type, "its name in effects"),
    NUMBER(TypeCost, generation, "its arithmetic in generation, against Q4_K's"),
    NUMBER(TypeCost, prefill, "the same in prefill"),
    TEXT(TypeCost, prefix, "what the tensor types' names start with"),
    NUMBER(TypeCost, cache_bits, "of a value in a KV cache of this type"),
    NUMBER(TypeCost, doubt, "the slope of that name, for a processor's weights of this type",
           .max = 10),
    {0},
};

const Field generation_fields[] = {
    TEXT(Generation, name, "what a device's architecture starts with"),
    NUMBER(Generation, vector, "f32 FLOPS, as a multiple of fp16_tflops"),
    NUMBER(Generation, matrix, "the tensor cores' FLOPS, likewise"),
    NUMBER(Generation, unit_tflops, "of one compute unit"),
    NUMBER(Generation, hbm_matrix,
           "what vLLM and SGLang get beyond matrix from its cards with HBM"),
    NUMBER(Generation, unit_gbs, "what one of a processor's cores can read"),
    NUMBER(Generation, streaming, "how well a processor uses its memory, against others"),
    {0},
};

const Field architecture_fields[] = {
    TEXT(Architecture, name, "what llama.cpp's name starts with"),
    NUMBER(Architecture, first_build, "the first that ran it"),
    {0},
};

const Field scale_fields[] = {SCALES(SCALE){0}};
const Field later_scale_fields[] = {LATER_SCALES(SCALE){0}};
