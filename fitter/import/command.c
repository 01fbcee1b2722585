#include "fitter/import/command.h"

#include "fitter/import/pattern.h"

#include <string.h>

#define OPTION(names) PATTERN("-", "(?:^|\\s)(?:" names ")[ =]+[\"']?([^\\s\"']+)")
#define SWITCH(names) PATTERN("-", "(?:^|\\s)(" names ")(?! +0)(?:\\s|$)")

typedef enum { LAYERS, CPU_MOE, ALL_MOE, OVERRIDES, HOST_CACHE, OPTIONS } Option;

static Pattern patterns[OPTIONS] = {
    [LAYERS] = OPTION("-ngl|--n-gpu-layers|--gpu-layers"),
    [CPU_MOE] = OPTION("-ncmoe|--n-cpu-moe"),
    [ALL_MOE] = SWITCH("-cmoe|--cpu-moe"),
    [OVERRIDES] = PATTERN("-", "(?:^|\\s)(?:-ot|--override-tensor)[ =]+[\"']?([^\\s\"']+)"
                               "(.*\\s(?:-ot|--override-tensor)\\b|)"),
    [HOST_CACHE] = SWITCH("-nkvo|--no-kv-offload"),
};

struct BenchCommand {
    char *values[OPTIONS];
    char *earlier_layers; /* of a command above, whose results have not come yet */
    bool continues, is_used, is_one_of_several;
};

BenchCommand *bench_command_new(void)
{
    return g_new0(BenchCommand, 1);
}

static void forget(BenchCommand *command)
{
    for (Option option = 0; option < OPTIONS; option++)
        g_free(command->values[option]);
    g_free(command->earlier_layers);
    *command = (BenchCommand){0};
}

void bench_command_free(BenchCommand *command)
{
    forget(command);
    g_free(command);
}

void bench_command_end(BenchCommand *command)
{
    if (command->is_used && !command->is_one_of_several)
        forget(command);
}

bool bench_command_begins(const char *line)
{
    static Pattern program = PATTERN(
        "llama-", "llama-(?:server|cli|(?:batched-|sweep-)?bench)(?:\\.exe)?[\"']? +[-\\\\]");
    g_auto(GStrv) parts = pattern_match(&program, line);
    return parts != NULL;
}

void bench_command_add_line(BenchCommand *command, const char *line)
{
    if (bench_command_begins(line)) {
        char *layers = command->is_used ? NULL : g_steal_pointer(&command->values[LAYERS]);
        bool is_one_of_several = command->is_one_of_several && !command->is_used;
        forget(command);
        command->earlier_layers = layers;
        command->is_one_of_several = is_one_of_several;
    } else if (!command->continues) {
        return;
    }
    command->continues = *line && strchr("\\^`", line[strlen(line) - 1]);
    for (Option option = 0; option < OPTIONS; option++) {
        g_auto(GStrv) parts = pattern_match(&patterns[option], line);
        if (!parts)
            continue;
        /* Overrides add up, and a word that is no rule leaves their sum unknown. */
        bool is_repeated = option == OVERRIDES && (command->values[option] || *parts[2]);
        g_free(command->values[option]);
        command->values[option] = g_strdup(is_repeated ? "several" : parts[1]);
    }
    if (!command->continues && command->earlier_layers)
        command->is_one_of_several |=
            g_strcmp0(command->earlier_layers, command->values[LAYERS]) != 0;
}

static bool is_count(const char *text)
{
    return text && !text[strspn(text, "0123456789")];
}

void bench_command_fill(BenchCommand *command, BenchCells *cells)
{
    char *const *values = command->values;
    const char **layers = &cells->setting[SETTING_n_gpu_layers];
    bool means_all = text_is(values[LAYERS], "all") || text_is(values[LAYERS], "-1");
    command->is_used = true;
    if (!*layers && is_count(values[LAYERS]) && !command->is_one_of_several)
        *layers = values[LAYERS];
    else if (!*layers && (command->is_one_of_several || (values[LAYERS] && !means_all)))
        cells->text[BENCH_AUTO_FIT] = "unknown"; /* a list, or "auto" */
    /* llama-bench has a column for each of the others. */
    if (cells->text[BENCH_BACKEND])
        return;
    if (is_count(values[CPU_MOE]))
        cells->setting[SETTING_n_cpu_moe] = values[CPU_MOE];
    if (values[OVERRIDES] || values[ALL_MOE])
        cells->text[BENCH_OVERRIDES] = !values[ALL_MOE]    ? values[OVERRIDES]
                                       : values[OVERRIDES] ? "several"
                                                           : "exps=CPU";
    if (values[HOST_CACHE])
        cells->text[BENCH_CACHE_ON_HOST] = values[HOST_CACHE];
}
