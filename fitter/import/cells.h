/* One llama-bench result as texts, sorted by what they mean, whatever format they came in. */
#pragma once

#include "harness/record/setting_fields.h"

typedef enum {
    BENCH_OTHER, /* a setting, which only keeps cells apart */
    BENCH_IGNORED,
    BENCH_BACKEND_SWITCH, /* early builds have a column for each backend */
    BENCH_MODEL,
    BENCH_FILE,
    BENCH_SIZE,
    BENCH_PARAMS,
    BENCH_BACKEND,
    BENCH_TEST,
    BENCH_RATE,
    BENCH_STDDEV,
    BENCH_MEAN_NS,
    BENCH_PROMPT,
    BENCH_GENERATED,
    BENCH_DEPTH,
    BENCH_TIME,
    BENCH_BUILD,
    BENCH_COMMIT,
    BENCH_CPU,
    BENCH_GPUS,
    BENCH_SETTING, /* one of the table of settings */
    /* These are settings too, and are there only if they are not the default. */
    BENCH_DEVICES,
    BENCH_MAIN_GPU,
    BENCH_TENSOR_SPLIT,
    BENCH_CACHE_ON_HOST,
    BENCH_OVERRIDES,
    BENCH_SERVERS,
    BENCH_SHARED_PROMPT,
    BENCH_SEPARATE_SEQUENCES,
    BENCH_AUTO_FIT,
    BENCH_UNNAMED, /* a cell under no header */
    BENCH_MEANINGS,
} BenchMeaning;

typedef struct {
    const char *text[BENCH_MEANINGS]; /* borrowed; NULL where the result does not tell */
    const char *setting[SETTING_COUNT];
    GPtrArray *settings;       /* all others, as "name=value" */
    const char *strange_title; /* the first that llama-bench does not have */
} BenchCells;

/* Of a column's title or a JSON key, long or short, in any letter case. */
BenchMeaning bench_meaning(const char *title);

/* Start from {0}. Borrows value. */
void bench_cells_add(BenchCells *cells, const char *title, const char *value);
/* Borrows the texts that from has. */
void bench_cells_overlay(BenchCells *cells, const BenchCells *from);
void bench_cells_clear(BenchCells *cells);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BenchCells, bench_cells_clear)

typedef struct {
    double prompt, generated, depth;
} BenchTest;

/* "pp512", "tg 128", "pp64+tg16 @ d128". False if the text is no test. */
bool bench_test_parse(const char *text, BenchTest *test);

/* A rate of another tool than llama-bench. depth is each request's, and tps their total. */
typedef struct {
    const char *engine, *test;
    double n_tokens, depth, tps, tps_stddev, n_parallel;
    const char *flag;      /* why it is doubtful, or NULL */
    bool is_of_any_server; /* the tool is a client, so --engine may name another */
    bool follows_startup;  /* llama.cpp's start-up lines above are about it */
} ToolRate;

/* Of a client that does not say which server it measured. */
#define ENGINE_UNNAMED "openai"

/* Where the readers of the formats send what they find. */
typedef struct {
    void (*result)(void *data, const BenchCells *cells, size_t line);
    /* cells holds what else the tool tells, or is NULL. */
    void (*rate)(void *data, const ToolRate *rate, const BenchCells *cells, size_t line);
    void (*broken)(void *data, const char *reason, size_t line);
    void (*header)(void *data);
    void *data;
} BenchListener;
