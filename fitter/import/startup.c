#include "fitter/import/startup.h"

#include "fitter/import/pattern.h"

#include <string.h>

#define INFO(key) PATTERN(key, "(?:print_info|print_meta): " key " += (.+)")
#define VALUE(key) PATTERN(key, "\\b" key " += (-?\\w+)")

enum { ARCHITECTURE, MODEL_TYPE, FILE_TYPE, FITTING, SPECULATION, DRAFT_FILE };

/* The titles are llama-bench's for the same facts. */
static struct {
    const char *title;
    Pattern pattern;
} facts[] = {
    [ARCHITECTURE] = {NULL, INFO("arch")},
    [MODEL_TYPE] = {NULL, INFO("model type")},
    [FILE_TYPE] = {NULL, PATTERN("type", "(?:file type|model ftype) += (.+)")},
    [FITTING] = {NULL, PATTERN("fitting params", "(fitting params) to device memory")},
    [SPECULATION] =
        {NULL,
         PATTERN("",
                 "(--spec-type(?![ =]+none)|(?:^|\\s)(?:-md|-hfd|--model-draft|"
                 "--spec-draft-model|--spec-default)\\b|draft acceptance|adding speculative impl|"
                 "speculative decoding context init|MTP draft context|"
                 "loading draft model)")},
    [DRAFT_FILE] = {NULL, PATTERN("loading draft", "(loading draft model)")},
    {"sm", PATTERN("Meta device", "Meta device for (tensor) parallelism")},
    {"filename", PATTERN("loading model '", "loading model '(.+)'")},
    {"filename", PATTERN("tensors from ", "tensors from (.+) \\(version")},
    {"size", PATTERN("BPW", "size += ([\\d.,]+ [GM]iB) \\(")},
    {"params", INFO("model params")},
    {"build", PATTERN("build", "\\bbuild: (\\d{1,9}) \\(\\w+\\) with")},
    {"build", PATTERN("build", "\\bbuild(?:_info:| info:)? b?(\\d{4,9})[- ]")},
    {"ngl", VALUE("n_gpu_layers")},
    {"ngl", PATTERN("offloaded ", "offloaded (\\d+)/\\d+ layers")},
    {"threads", VALUE("n_threads")},
    {"n_batch", VALUE("n_batch")},
    {"n_ubatch", VALUE("n_ubatch")},
    {"fa", VALUE("flash_attn")},
    {"type_k", PATTERN(" K (", " K \\((\\w+)\\):")},
    {"type_v", PATTERN(" V (", " V \\((\\w+)\\):")},
    {"is_pp_shared", VALUE("is_pp_shared")},
    {"is_tg_separate", VALUE("is_tg_separate")},
    {"ot", PATTERN("overrid", "(buffer type overridden|tensor overrides to CPU)")},
    {"rpc_servers", PATTERN("RPC", "(RPC\\d*)\\S* +model buffer size")},
};

struct Startup {
    char *values[G_N_ELEMENTS(facts)];
    char *label;
};

Startup *startup_new(void)
{
    return g_new0(Startup, 1);
}

void startup_forget(Startup *startup)
{
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        g_clear_pointer(&startup->values[i], g_free);
    g_clear_pointer(&startup->label, g_free);
}

void startup_free(Startup *startup)
{
    startup_forget(startup);
    g_free(startup);
}

bool startup_begins(const char *line)
{
    return strstr(line, "loading model '") || strstr(line, "loaded meta data with") ||
           (strstr(line, "build: ") && strstr(line, ") with "));
}

void startup_add_line(Startup *startup, const char *line)
{
    if (strstr(line, "loading model '"))
        g_clear_pointer(&startup->values[DRAFT_FILE], g_free);
    /* What follows the draft's name describes the draft. */
    for (size_t i = 0; i < G_N_ELEMENTS(facts) && !startup->values[DRAFT_FILE]; i++) {
        g_auto(GStrv) parts = pattern_match(&facts[i].pattern, line);
        if (!parts)
            continue;
        /* A program's comma is a decimal one: it marks no thousands. */
        const char *word =
            g_ascii_isdigit(*g_strstrip(parts[1])) && !text_is(facts[i].title, "filename")
                ? g_strdelimit(parts[1], ",", '.')
                : parts[1];
        g_free(startup->values[i]);
        startup->values[i] = g_strdup(g_str_equal(word, "enabled")    ? "1"
                                      : g_str_equal(word, "disabled") ? "0"
                                                                      : word);
    }
}

bool startup_speculates(const Startup *startup)
{
    return startup->values[SPECULATION];
}

void startup_fill(Startup *startup, BenchCells *cells)
{
    char **values = startup->values;
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        if (facts[i].title && values[i])
            bench_cells_add(cells, facts[i].title, values[i]);
    if (values[FITTING])
        cells->text[BENCH_AUTO_FIT] = values[FITTING];
    if (!values[ARCHITECTURE] || !values[FILE_TYPE])
        return;
    g_free(startup->label);
    startup->label =
        g_strjoin(" ", values[ARCHITECTURE], values[MODEL_TYPE] ? values[MODEL_TYPE] : "?B",
                  values[FILE_TYPE], NULL);
    bench_cells_add(cells, "model", startup->label);
}
