#include "harness/engine/llama_placement.h"

#include "harness/engine/adapter.h"

#include <string.h>

#define RPC "rpc"

/* An array of each match's groups, from the whole match on. */
static GPtrArray *find_all(const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *found = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(found, g_match_info_fetch_all(match));
    return found;
}

static double mib_bytes(const char *text)
{
    return round(g_ascii_strtod(text, NULL) * MIB);
}

static EngineGpu *gpu_at(const GArray *gpus, guint index)
{
    return &g_array_index(gpus, EngineGpu, index);
}

/* The GPU with this id, added if it is new. The result lasts until the next call. */
static EngineGpu *add_gpu(GArray *gpus, const char *id, const char *name, GStringChunk *strings)
{
    guint index = 0, twins = 0;
    for (; index < gpus->len && !g_str_equal(gpu_at(gpus, index)->id, id); index++)
        twins += !g_strcmp0(gpu_at(gpus, index)->report.name, name);
    if (index == gpus->len) {
        g_autofree char *backend =
            g_ascii_strdown(id, (gssize)strspn(id, G_CSET_A_2_Z G_CSET_a_2_z));
        EngineGpu gpu = {.id = g_string_chunk_insert(strings, id),
                         .free_bytes = NAN,
                         .report = {g_str_equal(backend, "mtl")
                                        ? "metal"
                                        : g_string_chunk_insert(strings, backend),
                                    .memory_bytes = NAN, .twins_before = twins}};
        g_array_append_val(gpus, gpu);
    }
    if (name && *name)
        gpu_at(gpus, index)->report.name = g_string_chunk_insert(strings, name);
    return gpu_at(gpus, index);
}

/* ROCm calls a recent Radeon "AMD Radeon Graphics", and says more in "Device 0: ..., gfx1151". */
static void read_architectures(GArray *gpus, const char *log, GStringChunk *strings)
{
    g_autoptr(GPtrArray) lines = find_all(log, "Device (\\d+): .*, (gfx\\w+)");
    for (guint i = 0; i < lines->len; i++) {
        char **groups = lines->pdata[i];
        g_autofree char *id = g_strconcat("ROCm", groups[1], NULL);
        for (guint k = 0; k < gpus->len; k++)
            if (g_str_equal(gpu_at(gpus, k)->id, id))
                gpu_at(gpus, k)->report.architecture = g_string_chunk_insert(strings, groups[2]);
    }
}

GArray *llama_placement_list(const char *list, GStringChunk *strings)
{
    GArray *gpus = g_array_new(FALSE, FALSE, sizeof(EngineGpu));
    g_autoptr(GPtrArray) lines =
        find_all(list, "^ +(?!BLAS|CPU|ZenDNN)(\\S+): (.*) \\((\\d+) MiB, \\d+ MiB free\\)");
    for (guint i = 0; i < lines->len; i++) {
        char **groups = lines->pdata[i];
        add_gpu(gpus, groups[1], groups[2], strings)->report.memory_bytes = mib_bytes(groups[3]);
    }
    read_architectures(gpus, list, strings);
    return gpus;
}

/* Takes from the GPUs that were listed what tells twins apart. Lines read "using
 * device CUDA0 (NVIDIA GeForce RTX 3090) (0000:01:00.0) - 23000 MiB free"; for a split of tensors,
 * one such line stands for several of the form "- device 0: CUDA0 (NVIDIA GeForce RTX 3090)". */
static GArray *read_used(Engine *engine, const char *log)
{
    GArray *gpus = g_array_new(FALSE, FALSE, sizeof(EngineGpu));
    g_autoptr(GPtrArray) parts = find_all(log, ": - device \\d+: (\\S+)(?: \\((.*)\\))?");
    g_autoptr(GPtrArray) lines =
        find_all(log, "using device (\\S+) \\((.*?)\\)(?: \\(([\\w:. ]+)\\))? - (\\d+) MiB free");
    for (guint i = 0; i < parts->len; i++)
        add_gpu(gpus, ((char **)parts->pdata[i])[1], ((char **)parts->pdata[i])[2],
                engine->strings);
    for (guint i = 0; i < lines->len; i++) {
        char **groups = lines->pdata[i];
        if (g_str_has_prefix(groups[1], "Meta(")) {
            for (guint k = 0; k < gpus->len; k++)
                gpu_at(gpus, k)->free_bytes = mib_bytes(groups[4]) / gpus->len;
            continue;
        }
        EngineGpu *gpu = add_gpu(gpus, groups[1], groups[2], engine->strings);
        gpu->report.pci = strchr(groups[3], ':') ? engine_keep(engine, groups[3]) : NULL;
        gpu->free_bytes = mib_bytes(groups[4]);
    }
    read_architectures(gpus, log, engine->strings);
    for (guint i = 0; i < gpus->len; i++)
        for (guint k = 0; k < engine->gpus->len; k++) {
            GpuReport *report = &gpu_at(gpus, i)->report, listed = gpu_at(engine->gpus, k)->report;
            if (!g_str_equal(gpu_at(gpus, i)->id, gpu_at(engine->gpus, k)->id))
                continue;
            report->name = report->name ? report->name : listed.name;
            report->memory_bytes = listed.memory_bytes;
            report->twins_before = listed.twins_before;
        }
    return gpus;
}

/* A remote buffer is named for its server and its number there: "RPC0[127.0.0.1:50052]". */
static bool holds_buffer(const EngineGpu *gpu, const char *buffer)
{
    const char *server = strchr(buffer, '[');
    if (server && gpu->report.name && g_str_equal(gpu->report.backend, RPC))
        return g_str_equal(buffer, gpu->id) || (g_str_has_prefix(server + 1, gpu->report.name) &&
                                                server[1 + strlen(gpu->report.name)] == ']');
    return g_str_has_prefix(buffer, "Meta(") || /* whose size is each GPU's */
           (g_str_has_prefix(buffer, gpu->id) && !g_ascii_isdigit(buffer[strlen(gpu->id)]));
}

static void add_buffer(EngineGpu *place, const char *kind, double bytes)
{
    if (g_str_equal(kind, "model"))
        place->weights_bytes += bytes;
    else if (g_str_equal(kind, "compute")) /* logged again whenever it is reserved anew */
        place->compute_bytes = fmax(place->compute_bytes, bytes);
    else
        place->cache_bytes += bytes;
}

static EngineGpu read_buffers(Engine *engine, GArray *gpus, const char *load)
{
    EngineGpu host = {.id = "host"};
    g_autoptr(GPtrArray) lines =
        find_all(load, "(\\S+) +(model|KV|RS|compute) buffer size = +([\\d.]+) MiB");
    for (guint i = 0; i < lines->len; i++) {
        char **groups = lines->pdata[i];
        double bytes = mib_bytes(groups[3]);
        bool is_placed =
            g_regex_match_simple("^(CPU|AMX|BLAS|ZenDNN)|_Host$", groups[1], G_REGEX_RAW, 0);
        if (is_placed)
            add_buffer(&host, groups[2], bytes);
        for (guint k = 0; k < gpus->len && (!is_placed || g_str_has_prefix(groups[1], "Meta("));
             k++) {
            if (!holds_buffer(gpu_at(gpus, k), groups[1]))
                continue;
            add_buffer(gpu_at(gpus, k), groups[2], bytes);
            is_placed = true;
        }
        groups[1][strcspn(groups[1], "_")] = '\0';
        if (!is_placed)
            add_buffer(add_gpu(gpus, groups[1], NULL, engine->strings), groups[2], bytes);
    }
    return host;
}

/* Leaves those that hold weights or, if none does, those that compute all the same. */
static void drop_idle(GArray *gpus, bool has_layers)
{
    bool any_holds = false;
    for (guint i = 0; i < gpus->len; i++)
        any_holds |= gpu_at(gpus, i)->weights_bytes > 0;
    for (guint i = gpus->len; i-- > 0;) {
        const EngineGpu *gpu = gpu_at(gpus, i);
        if (any_holds ? gpu->weights_bytes + gpu->cache_bytes == 0
                      : !has_layers && gpu->compute_bytes == 0)
            g_array_remove_index(gpus, i);
    }
}

/* The bytes of the weights by where the settings put them. */
typedef struct {
    double host, experts; /* the latter are those that n_cpu_moe adds to the former */
    double gpus;
} Weights;

static Weights plan_weights(const Model *model, double host_layers, double moe_layers,
                            bool output_is_on_gpu)
{
    Weights plan = {0};
    bool is_tied = !gguf_find_tensor(model->header, "output.weight");
    for (guint i = 0; i < model->header->tensors->len; i++) {
        const GgufTensor *tensor = gguf_tensor(model->header, i);
        double bytes = gguf_tensor_bytes(tensor);
        int layer = gguf_tensor_layer(tensor);
        bool is_expert = layer >= 0 && layer < moe_layers && strstr(tensor->name, "exps");
        bool is_on_gpu = layer < 0 ? output_is_on_gpu && g_str_has_prefix(tensor->name, "output")
                                   : layer >= host_layers && !is_expert;
        *(is_on_gpu ? &plan.gpus : &plan.host) += bytes;
        plan.experts += is_expert ? bytes : 0;
        if (is_tied &&
            g_str_equal(tensor->name, "token_embd.weight")) /* a copy is the output layer */
            *(output_is_on_gpu ? &plan.gpus : &plan.host) += bytes;
    }
    return plan;
}

/* A mapped buffer spans all of the file between its tensors, and unused tensors are not loaded. So
 * weights have strayed only if the host has too many and the GPUs too few. */
static void check_weights(Engine *engine, const EngineGpu *host, double host_layers,
                          bool output_is_on_gpu)
{
    Record *facts = &engine->facts;
    Weights plan =
        plan_weights(engine->model, host_layers, facts->settings.n_cpu_moe, output_is_on_gpu);
    double on_gpus = 0, rounding = 0.05 * MIB + 0.002 * (plan.host + plan.gpus);
    for (guint i = 0; i < engine->gpus->len; i++)
        on_gpus += gpu_at(engine->gpus, i)->weights_bytes;
    double strayed = fmin(host->weights_bytes - plan.host, plan.gpus - on_gpus);
    if (strayed > rounding)
        engine->misplaced =
            engine_printf(engine, "%.1f MB of the weights lie in system RAM", strayed / 1e6);
    if (host->weights_bytes < plan.experts - rounding)
        facts->settings.n_cpu_moe = 0;
    else if (plan.experts > 0)
        facts->full_offload = FLAG_NO;
}

/* Drivers put what a card cannot hold into system RAM without a word. */
static void check_room(Engine *engine, const EngineGpu *gpu)
{
    const double most_share = 1.02;
    const Gpu *found = gpus_match(engine->machine, &gpu->report);
    bool shares_ram = (found && found->integrated) || g_str_equal(gpu->report.backend, "metal");
    double bytes = gpu->weights_bytes + gpu->cache_bytes + gpu->compute_bytes;
    if (!shares_ram && gpu->free_bytes > 0 && bytes > most_share * gpu->free_bytes)
        engine->misplaced = engine_printf(
            engine, "%s has %.1f GB of buffers and had %.1f GB free, so some lie in system RAM",
            gpu->id, bytes / GB, gpu->free_bytes / GB);
}

void llama_placement_record(Engine *engine, const EngineGpu *host)
{
    Record *facts = &engine->facts;
    g_autoptr(GString) weights = g_string_new(NULL);
    g_autoptr(GString) cache = g_string_new(NULL);
    facts->backend = engine->gpus->len ? gpu_at(engine->gpus, 0)->report.backend : "cpu";
    facts->settings.n_gpus = engine->gpus->len;
    for (guint i = 0; i <= engine->gpus->len; i++) {
        const EngineGpu *place = i < engine->gpus->len ? gpu_at(engine->gpus, i) : host;
        /* So that remote devices never pass for this machine's. */
        if (text_is(place->report.backend, RPC))
            facts->backend = RPC;
        int length =
            (int)strcspn(place->id, "["); /* an older build's id holds the server's address */
        g_string_append_printf(weights, "%s%.*s=%.0f", i ? " " : "", length, place->id,
                               place->weights_bytes);
        g_string_append_printf(cache, "%s%.*s=%.0f", i ? " " : "", length, place->id,
                               place->cache_bytes);
    }
    facts->weights_placement = engine_keep(engine, weights->str);
    facts->cache_placement = engine_keep(engine, cache->str);
}

/* llama.cpp passes over the shares of GPUs that it lacks, and a small share may get no layer. The
 * weights then tell what the split was. */
static void settle_split(Engine *engine)
{
    const char **split = &engine->facts.settings.tensor_split;
    double shares[SPLIT_MOST_SHARES];
    if (*split && settings_read_split(*split, shares, SPLIT_MOST_SHARES) != (int)engine->gpus->len)
        *split = record_split_of_weights(&engine->facts);
}

void llama_placement_read(Engine *engine, const char *log)
{
    Settings *settings = &engine->facts.settings;
    settings->tensor_split = setting_spell_split(settings->tensor_split, true);
    /* Automatic fitting loads the model for a trial first. */
    const char *load = g_strrstr(log, "loading model tensors");
    load = load ? load : log;
    if (!strstr(load, "model buffer size")) {
        settings->n_gpu_layers = settings->n_cpu_moe = NAN;
        settings->split_mode = NULL;
        return;
    }
    double offloaded = engine_match_number(engine, load, "offloaded (\\d+)/\\d+ layers");
    double layers = engine_match_number(engine, load, "offloaded \\d+/(\\d+) layers");
    GArray *gpus = read_used(engine, log);
    EngineGpu host = read_buffers(engine, gpus, load);
    drop_idle(gpus, offloaded > 0);
    g_array_unref(engine->gpus);
    engine->gpus = gpus;
    engine->misplaced = NULL;
    llama_placement_record(engine, &host);

    bool is_partial = gpus->len && offloaded < layers;
    engine->facts.full_offload = flag_of(!is_partial);
    settings->n_gpu_layers = !gpus->len ? NAN : is_partial ? offloaded : -1;
    settings->n_cpu_moe = gpus->len ? known_or(settings->n_cpu_moe, 0) : NAN;
    settle_split(engine);
    if (gpus->len < 2)
        settings->split_mode = NULL;
    else if (strstr(load, "Meta("))
        settings->split_mode = "tensor";
    else
        settings->split_mode = strstr(load, "_Split ") ? "row" : "layer";
    if (!gpus->len)
        return;

    /* Older builds move the output layer last, and newer ones first. */
    bool output_is_on_gpu = !is_partial || strstr(load, "offloading output layer");
    if (engine->model)
        check_weights(engine, &host, is_partial ? layers - 1 - offloaded + output_is_on_gpu : 0,
                      output_is_on_gpu);
    if (!is_partial && host.cache_bytes > 0)
        engine->misplaced = engine_printf(engine, "%.1f MB of the KV cache lie in system RAM",
                                          host.cache_bytes / 1e6);
    for (guint i = 0; i < gpus->len; i++)
        check_room(engine, gpu_at(gpus, i));
    if (engine->misplaced)
        engine->facts.full_offload = FLAG_NO;
}
