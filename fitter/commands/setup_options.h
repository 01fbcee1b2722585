/* The options that predict and publish share, as rows of a field table. Before using them, define
 * SETUP_AT(member) and SOURCES_AT(member) as the offsets of a Setup's and a Sources' members. */
#pragma once

#include "fitter/predict/setup.h"
#include "harness/record/setting_fields.h"

#define SETTINGS_AT SETUP_AT(settings)

#define SETUP_USUAL_FIELDS                                                                         \
    NUMBER_FIELD("ram", SETUP_AT(target.ram_gb),                                                   \
                 "system RAM, for what does not fit a graphics card", .unit = UNIT_GB, .max = 1e5, \
                 .placeholder = "GB"),                                                             \
        TEXT_FIELD("quant", SETUP_AT(subject.quant),                                               \
                   "how far the model is compressed: Q8_0, Q6_K, ... (default: a file's own, "     \
                   "else Q4_K_M)"),                                                                \
        NUMBER_FIELD("context", SETUP_AT(context),                                                 \
                     "how much text it must hold, in tokens, such as 16k", .unit = UNIT_TOKENS,    \
                     .max = SHAPE_MAX_CONTEXT),                                                    \
        TEXT_FIELD("use_case", SETUP_AT(use_case),                                                 \
                   "or a use that sets it: trying-out (default), chat, coding, ..."),              \
        TEXT_FIELD("engine", SETUP_AT(subject.engine),                                             \
                   "what runs it: llama-server (default), ollama, mlx, vllm, sglang or lemonade",  \
                   .choices = engine_names)

#define SETUP_FURTHER_FIELDS                                                                       \
    NUMBER_FIELD("prompt", SETUP_AT(prompt),                                                       \
                 "tokens before the answer (default: half the context)", .unit = UNIT_TOKENS,      \
                 .max = SHAPE_MAX_CONTEXT),                                                        \
        TEXT_FIELD("cache_type", SETUP_AT(cache_type),                                             \
                   "how far the context's cache is compressed: f16 (default), q8_0, q4_0",         \
                   .placeholder = "TYPE"),                                                         \
        SETTING_QUESTIONS TEXT_FIELD("backend", SETUP_AT(target.backend),                          \
                                     "cuda, metal, cpu, ... (default: the device's usual one)"),   \
        NUMBER_FIELD("ram_bandwidth", SETUP_AT(target.ram_bandwidth_gbs),                          \
                     "how fast system RAM is read", .unit = UNIT_BANDWIDTH, .min = 0.1,            \
                     .max = 1e6, .placeholder = "GB/S"),                                           \
        TEXT_FIELD("host_cpu", SETUP_AT(target.host_cpu), "the processor beside a graphics card"), \
        NUMBER_FIELD("host_cores", SETUP_AT(target.host_cores), "its cores", .unit = UNIT_COUNT,   \
                     .min = 1, .max = 4096)

#define SETUP_SOURCE_FIELDS                                                                        \
    TEXT_FIELD("formula", SOURCES_AT(formula),                                                     \
               "classic or structural (default, if the constants have it)",                        \
               .choices = formula_names),                                                          \
        TEXT_FIELD("constants", SOURCES_AT(constants),                                             \
                   "the fitted figures to use: a file or a version (default: the newest)",         \
                   .placeholder = "FILE"),                                                         \
        LIST_FIELD("devices", SOURCES_AT(devices), "a CSV file of more devices",                   \
                   .placeholder = "CSV"),                                                          \
        LIST_FIELD("models", SOURCES_AT(models), "a CSV file of more models",                      \
                   .placeholder = "CSV")
