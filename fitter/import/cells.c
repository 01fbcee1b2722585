/* The names and defaults are those of llama.cpp's tools/llama-bench, from 2023 on. */
#include "fitter/import/cells.h"

#include <string.h>

typedef struct {
    const char *names; /* separated by spaces; settings are written under the first */
    BenchMeaning meaning;
    const char *usual; /* a setting's default */
} Title;

static const Title titles[] = {
    {"model model_type", BENCH_MODEL, NULL},
    {"model_filename filename file", BENCH_FILE, NULL},
    {"size model_size", BENCH_SIZE, NULL},
    {"params model_n_params", BENCH_PARAMS, NULL},
    {"backend backends", BENCH_BACKEND, NULL},
    {"cuda metal vulkan sycl opencl kompute", BENCH_BACKEND_SWITCH, NULL},
    {"test", BENCH_TEST, NULL},
    {"t/s avg_ts tok/s tokens/s", BENCH_RATE, NULL},
    {"stddev_ts stddev ±", BENCH_STDDEV, NULL},
    {"avg_ns", BENCH_MEAN_NS, NULL},
    {"n_prompt", BENCH_PROMPT, NULL},
    {"n_gen", BENCH_GENERATED, NULL},
    {"n_depth", BENCH_DEPTH, NULL},
    {"test_time date", BENCH_TIME, NULL},
    {"build_number build", BENCH_BUILD, NULL},
    {"build_commit commit", BENCH_COMMIT, NULL},
    {"cpu_info cpu", BENCH_CPU, NULL},
    {"gpu_info gpu device hardware chip", BENCH_GPUS, NULL},
    /* A setting's own column needs no entry, but for its short name. */
    {"n_gpu_layers ngl", BENCH_SETTING, NULL},
    {"n_threads threads", BENCH_SETTING, NULL},
    {"flash_attn fa", BENCH_SETTING, NULL},
    {"split_mode sm", BENCH_SETTING, NULL},
    {"n_cpu_moe ncmoe", BENCH_SETTING, NULL},
    {"devices dev", BENCH_DEVICES, "auto"},
    {"main_gpu mg", BENCH_MAIN_GPU, "0"},
    {"tensor_split ts", BENCH_TENSOR_SPLIT, "0"},
    {"no_kv_offload nkvo", BENCH_CACHE_ON_HOST, "0"},
    {"tensor_buft_overrides ot", BENCH_OVERRIDES, "none"},
    {"rpc_servers", BENCH_SERVERS, ""},
    {"is_pp_shared", BENCH_SHARED_PROMPT, "0"},
    {"is_tg_separate", BENCH_SEPARATE_SEQUENCES, "0"},
    {"fit_target fitt", BENCH_AUTO_FIT, "0"},
    {"fit_min_ctx fitc", BENCH_AUTO_FIT, "0"},
    {"unnamed", BENCH_UNNAMED, ""},
    {"cpu_mask", BENCH_OTHER, "0x0"},
    {"cpu_strict", BENCH_OTHER, "0"},
    {"poll", BENCH_OTHER, "50"},
    {"use_mmap mmap", BENCH_OTHER, "1"},
    {"use_direct_io dio", BENCH_OTHER, "0"},
    {"load_mode lm", BENCH_OTHER, "auto"},
    {"lazy_mode", BENCH_OTHER, "auto"},
    {"embeddings embd", BENCH_OTHER, "0"},
    {"no_op_offload nopo", BENCH_OTHER, "0"},
    {"no_host noh", BENCH_OTHER, "0"},
    {"repack rpk", BENCH_OTHER, "1"},
    {"f16_kv", BENCH_OTHER, "1"},
    {"mul_mat_q mmq", BENCH_OTHER, "1"},
    {"defrag_thold", BENCH_OTHER, "-1"},
    {"stddev_ns samples_ns samples_ts gpu_blas blas rpc note notes comment comments remark remarks",
     BENCH_IGNORED, NULL},
};

enum { LONGEST_TITLE = 64 };

static void *index_titles(G_GNUC_UNUSED void *data)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++) {
        g_autofree char **names = g_strsplit(titles[i].names, " ", -1);
        for (char **name = names; *name; name++)
            g_hash_table_insert(index, *name, (void *)&titles[i]);
    }
    return index;
}

static const Title *find_title(const char *title, char folded[LONGEST_TITLE])
{
    static GOnce index = G_ONCE_INIT;
    size_t length = 0;
    for (; title[length] && length + 1 < LONGEST_TITLE; length++)
        folded[length] =
            (char)(title[length] == ' ' || title[length] == '-' ? '_'
                                                                : g_ascii_tolower(title[length]));
    /* Not in the middle of a character. */
    while (length && (title[length] & 0xc0) == 0x80)
        length--;
    folded[length] = '\0';
    return g_hash_table_lookup(g_once(&index, index_titles, NULL), folded);
}

/* Its row in the table of settings, or NULL. */
static const Field *find_setting(const Title *found, const char *folded)
{
    if (found && found->meaning != BENCH_SETTING)
        return NULL;
    g_autofree char *column = found ? g_strndup(found->names, strcspn(found->names, " ")) : NULL;
    return fields_find(setting_columns, column ? column : folded);
}

BenchMeaning bench_meaning(const char *title)
{
    char folded[LONGEST_TITLE];
    const Title *found = find_title(title, folded);
    return found ? found->meaning : find_setting(NULL, folded) ? BENCH_SETTING : BENCH_OTHER;
}

/* Spreadsheets and JSON respell 0 and 1. */
static const char *respell(const char *value, char buffer[NUMBER_TEXT_SIZE])
{
    double number = NAN;
    if (!g_ascii_strcasecmp(value, "true") || !g_ascii_strcasecmp(value, "false"))
        return g_ascii_tolower(*value) == 't' ? "1" : "0";
    if (strpbrk(value, ".,E") && number_parse(value, UNIT_NONE, MARK_TYPED, &number, NULL))
        return number_format(number, buffer);
    return value;
}

void bench_cells_add(BenchCells *cells, const char *title, const char *value)
{
    char folded[LONGEST_TITLE];
    char number[NUMBER_TEXT_SIZE];
    const Title *found = find_title(title, folded);
    if (!*title || !*value)
        return;
    const Field *column = find_setting(found, folded);
    if (column) {
        cells->setting[column - setting_columns] = value;
        return;
    }
    if (found && found->meaning == BENCH_BACKEND_SWITCH) {
        if (g_str_equal(respell(value, number), "1"))
            cells->text[BENCH_BACKEND] = g_intern_string(folded);
        else if (!cells->text[BENCH_BACKEND])
            cells->text[BENCH_BACKEND] = "cpu";
        return;
    }
    const char *setting = !found || found->usual ? respell(value, number) : NULL;
    if (found && setting && !g_ascii_strcasecmp(setting, found->usual))
        return;
    if (found)
        cells->text[found->meaning] = value;
    else if (!cells->strange_title)
        cells->strange_title = title;
    if (!setting || (found && found->meaning == BENCH_TENSOR_SPLIT))
        return;
    const char *name = found ? found->names : folded;
    if (!cells->settings)
        cells->settings = g_ptr_array_new_null_terminated(8, g_free, TRUE);
    g_ptr_array_add(cells->settings,
                    g_strdup_printf("%.*s=%s", (int)strcspn(name, " "), name, setting));
}

void bench_cells_overlay(BenchCells *cells, const BenchCells *from)
{
    for (size_t i = 0; i < BENCH_MEANINGS; i++)
        cells->text[i] = from->text[i] ? from->text[i] : cells->text[i];
    for (size_t i = 0; i < SETTING_COUNT; i++)
        cells->setting[i] = from->setting[i] ? from->setting[i] : cells->setting[i];
}

void bench_cells_clear(BenchCells *cells)
{
    g_clear_pointer(&cells->settings, g_ptr_array_unref);
}

/* Moves past a word and its number, if the text starts with them. */
static bool take_count(const char **text, const char *word, double *count)
{
    enum { MOST_DIGITS = 9 };
    const char *at = *text + strspn(*text, " +@");
    if (g_ascii_strncasecmp(at, word, strlen(word)) != 0)
        return false;
    at += strlen(word);
    at += *at == ' ';
    size_t digits = strspn(at, "0123456789");
    if (!digits || digits > MOST_DIGITS)
        return false;
    *count = (double)g_ascii_strtoull(at, NULL, 10);
    *text = at + digits;
    return true;
}

bool bench_test_parse(const char *text, BenchTest *test)
{
    *test = (BenchTest){0};
    /* ik_llama.cpp writes the depth of a generation test as "tg128@pp2048". */
    take_count(&text, "pp", &test->prompt);
    take_count(&text, "tg", &test->generated);
    if (!take_count(&text, "d", &test->depth) && strchr(text, '@'))
        take_count(&text, "pp", &test->depth);
    return !*text && test->prompt + test->generated > 0;
}
