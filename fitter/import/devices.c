#include "fitter/import/devices.h"

#include "fitter/import/names.h"
#include "fitter/import/pattern.h"
#include "harness/catalogue/device_choice.h"
#include "harness/catalogue/device_recognise.h"

#include <string.h>

enum { MOST_GPUS = 64, LONGEST_NAME = 160, LONGEST_LINE = 1024, MOST_REMEMBERED = 1024 };

typedef struct {
    char name[LONGEST_NAME];
    const char *backend;
    double memory_gb;
    bool integrated;
} Gpu;

typedef struct {
    Gpu at[MOST_GPUS];
    size_t count;
} Gpus;

static const struct {
    const char *hint;    /* spares most lines the pattern */
    const char *backend; /* NULL: CUDA, ROCm and MUSA share their lines */
    const char *pattern; /* the index and the name */
} listings[] = {
    {"Device ", NULL, "Device (\\d+): ([^,]+), (?:compute|gfx)"},
    {"| uma:", "vulkan", "(?:ggml_vulkan: |Vulkan)(\\d+)(?: =|:) ([^|]+) \\| uma:"},
    {"ggml_metal", "metal",
     "(?:GPU name|picking default device): +()(?:MTL\\d \\()?(Apple [^)]+|AMD [^)]+)"},
    {":gpu:", "sycl", "\\| *(\\d+)\\| *\\[\\w+:gpu:\\d+\\]\\| *([^|]+)"},
    {"ggml_opencl", "opencl", "device: '()([^']+)"},
};

struct BenchDevices {
    const Sink *sink;
    GRegex *patterns[G_N_ELEMENTS(listings)];
    Gpus listed, own;
    const char *without_devices; /* the backend that found none */
    bool stale;
    GHashTable *recognised; /* to an id; device_recognise reads the whole catalogue */
    GString *key;
};

BenchDevices *bench_devices_new(const Sink *sink)
{
    BenchDevices *devices = g_new0(BenchDevices, 1);
    devices->sink = sink;
    devices->recognised = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    devices->key = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(listings); i++)
        devices->patterns[i] = g_regex_new(listings[i].pattern, G_REGEX_RAW, 0, NULL);
    return devices;
}

void bench_devices_free(BenchDevices *devices)
{
    for (size_t i = 0; i < G_N_ELEMENTS(listings); i++)
        g_regex_unref(devices->patterns[i]);
    g_hash_table_unref(devices->recognised);
    g_string_free(devices->key, TRUE);
    g_free(devices);
}

void bench_devices_end_run(BenchDevices *devices)
{
    devices->stale = true;
    devices->without_devices = NULL;
}

static bool is_amd(const char *text)
{
    return strstr(text, "AMD") || strstr(text, "Radeon") || strstr(text, "gfx");
}

static Gpu *add_gpu(Gpus *gpus, const char *backend, const char *name)
{
    static const char *const integrated[] = {"UHD Graphics", "Iris", "Processor", "llvmpipe"};
    Gpu *gpu = &gpus->at[MIN(gpus->count, MOST_GPUS - 1)];
    gpus->count = (size_t)(gpu - gpus->at) + 1;
    *gpu = (Gpu){.backend = backend, .memory_gb = NAN};
    const char *end = NULL;
    g_utf8_validate_len(name, strnlen(name, LONGEST_NAME - 1), &end);
    memcpy(gpu->name, name, (size_t)(end - name));
    g_strstrip(gpu->name);
    for (size_t i = 0; i < G_N_ELEMENTS(integrated); i++)
        gpu->integrated |= strstr(name, integrated[i]) != NULL;
    return gpu;
}

static void forget_backend(Gpus *gpus, const char *backend)
{
    size_t kept = 0;
    for (size_t i = 0; i < gpus->count; i++)
        if (backend && !g_str_equal(gpus->at[i].backend, backend))
            gpus->at[kept++] = gpus->at[i];
    gpus->count = kept;
}

static void add_listed(BenchDevices *devices, const char *backend, char **parts, const char *line)
{
    if (!backend)
        backend = is_amd(line) ? "rocm" : strstr(line, "MTT ") ? "musa" : "cuda";
    if (devices->stale || !g_ascii_strtoull(parts[1], NULL, 10))
        forget_backend(&devices->listed, devices->stale ? NULL : backend);
    devices->stale = false;
    devices->without_devices = NULL;
    /* ROCm calls many devices "AMD Radeon Graphics", and only the chip tells them apart. */
    const char *chip = g_str_has_suffix(parts[2], "Radeon Graphics") ? strstr(line, "gfx") : NULL;
    g_autofree char *name =
        chip ? g_strdup_printf("%s (%.*s)", parts[2], (int)strcspn(chip, " :,"), chip) : NULL;
    Gpu *gpu = add_gpu(&devices->listed, backend, name ? name : parts[2]);
    gpu->integrated |= strstr(line, "uma: 1") != NULL;
    const char *memory = strstr(line, "VRAM: ");
    if (memory)
        gpu->memory_gb = (double)g_ascii_strtoull(memory + strlen("VRAM: "), NULL, 10) / 1024;
}

bool bench_devices_may_list(const char *line)
{
    return strstr(line, "ggml_") || strstr(line, "Device ") || strstr(line, ":gpu:") ||
           strstr(line, "| uma:");
}

bool bench_devices_add_line(BenchDevices *devices, const char *line)
{
    /* The table still names the GPU's backend, though the processor did the work. */
    static const char *const absences[][2] = {{"failed to initialize CUDA", "cuda"},
                                              {"failed to initialize ROCm", "rocm"},
                                              {"ggml_vulkan: No devices found", "vulkan"}};
    if (strnlen(line, LONGEST_LINE) == LONGEST_LINE)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(absences); i++)
        if (strstr(line, absences[i][0]))
            return (devices->without_devices = absences[i][1]);
    for (size_t i = 0; i < G_N_ELEMENTS(listings); i++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!strstr(line, listings[i].hint) ||
            !g_regex_match(devices->patterns[i], line, 0, &match))
            continue;
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        add_listed(devices, listings[i].backend, parts, line);
        return true;
    }
    return false;
}

/* gpu_info and cpu_info join names with ", ", and early builds with "/". */
static void add_names(Gpus *gpus, const char *backend, const char *list)
{
    g_autofree char *names = g_strdup(list);
    int depth = 0;
    char *name = names;
    for (char *at = names; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        bool slash = *at == '/' && at[1] != ' ' && !g_ascii_isdigit(at[1]) &&
                     !g_str_has_prefix(at, "/MI") && !g_str_has_prefix(at, "/RX");
        if (depth || (*at != ',' && !slash))
            continue;
        *at = '\0';
        add_gpu(gpus, backend, name);
        name = at + 1;
    }
    add_gpu(gpus, backend, name);
}

static char *find_id(const Sink *sink, const Gpu *gpu, bool is_processor)
{
    const DeviceCatalogue *catalogue = sink->catalogues->devices;
    g_autofree char *made = device_make_id(gpu->name, is_processor);
    const Device *same_id = device_find(catalogue, made, NULL);
    const Device *device = device_recognise(catalogue, gpu->name, gpu->memory_gb, NAN);
    if (is_processor && (!device || g_strcmp0(device->kind, "cpu") != 0))
        device = same_id;
    if (device)
        return g_strdup(device->id);
    /* A card that differs from the catalogue's must not get its figures by way of the id. */
    return same_id ? g_strconcat(made, "-variant", NULL) : g_steal_pointer(&made);
}

static const char *recognise(BenchDevices *devices, const Gpu *gpu, bool is_processor)
{
    g_string_printf(devices->key, "%d %.0f %s", is_processor, gpu->memory_gb, gpu->name);
    char *id = g_hash_table_lookup(devices->recognised, devices->key->str);
    if (id)
        return id;
    if (g_hash_table_size(devices->recognised) >= MOST_REMEMBERED)
        g_hash_table_remove_all(devices->recognised);
    id = find_id(devices->sink, gpu, is_processor);
    g_hash_table_insert(devices->recognised, g_strdup(devices->key->str), id);
    return id;
}

/* Bit i is set if the GPU with index i was asked for; all are if no setting chooses. */
static guint64 chosen_by_settings(const BenchCells *cells)
{
    const char *named = cells->text[BENCH_DEVICES];
    const char *shares = cells->text[BENCH_TENSOR_SPLIT];
    const char *mode = cells->setting[SETTING_split_mode];
    const char *main_gpu = cells->text[BENCH_MAIN_GPU];
    guint64 chosen = 0;
    g_auto(GStrv) parts =
        named || shares ? g_strsplit(named ? named : shares, "/", MOST_GPUS) : NULL;
    for (size_t i = 0; parts && parts[i]; i++) {
        const char *digits = parts[i] + strcspn(parts[i], "0123456789");
        if (named)
            chosen |= 1ULL << g_ascii_strtoull(digits, NULL, 10) % MOST_GPUS;
        else if (strpbrk(digits, "123456789"))
            chosen |= 1ULL << i;
    }
    if (!named && mode && !g_ascii_strcasecmp(mode, "none"))
        return 1ULL << (main_gpu ? g_ascii_strtoull(main_gpu, NULL, 10) % MOST_GPUS : 0);
    return chosen ? chosen : G_MAXUINT64;
}

/* Keeps the GPUs that held layers. llama.cpp passes over integrated ones if there is a card, and
 * numbers the rest anew for every setting but --device. */
static void narrow(BenchDevices *devices, Gpus *gpus, const BenchCells *cells)
{
    bool has_card = false;
    for (size_t i = 0; gpus->count > 1 && i < gpus->count; i++) {
        const char *id = recognise(devices, &gpus->at[i], false);
        const Device *device = device_find(devices->sink->catalogues->devices, id, NULL);
        gpus->at[i].integrated |= device && !g_strcmp0(device->kind, "unified");
        has_card |= !gpus->at[i].integrated;
    }
    guint64 chosen = chosen_by_settings(cells);
    size_t kept = 0;
    for (size_t i = 0, index = 0; i < gpus->count; i++) {
        if (has_card && gpus->at[i].integrated && !cells->text[BENCH_DEVICES])
            continue;
        if (chosen >> index++ & 1)
            gpus->at[kept++] = gpus->at[i];
    }
    gpus->count = kept;
}

/* For the tools that do not print their backend. */
static const char *unstated_backend(const BenchDevices *devices, const char *engine)
{
    const Sink *sink = devices->sink;
    const Device *given = sink->device ? catalogues_device(sink->catalogues, sink->device) : NULL;
    if (sink->facts.backend || devices->listed.count)
        return sink->facts.backend ? sink->facts.backend : devices->listed.at->backend;
    if (given && text_is(given->kind, "cpu"))
        return "cpu";
    return (given ? text_is(given->kind, "apple") : text_is(engine, "mlx")) ? "metal" : NULL;
}

static const char *choose_backend(const BenchDevices *devices, const BenchCells *cells,
                                  const char *engine)
{
    const char *named = cells->text[BENCH_DEVICES];
    const char *layers = cells->setting[SETTING_n_gpu_layers];
    if ((layers && g_ascii_isdigit(*layers) && !strpbrk(layers, "123456789")) ||
        (named && !g_ascii_strcasecmp(named, "none")))
        return "cpu";
    if (text_starts(named, "RPC"))
        return NULL;
    g_autofree char *label = named ? g_strndup(named, strcspn(named, "0123456789"))
                                   : g_strdup(cells->text[BENCH_BACKEND]);
    const char *name = label ? label : unstated_backend(devices, engine);
    const char *backend = name ? backend_name(name) : NULL;
    if (!backend || !g_strcmp0(backend, devices->without_devices))
        return backend ? "cpu" : NULL;
    /* Early ROCm builds call themselves CUDA. */
    const char *gpus = cells->text[BENCH_GPUS];
    return g_str_equal(backend, "cuda") && gpus && is_amd(gpus) ? "rocm" : backend;
}

/* Returns whether the GPUs are from the list of an earlier run. */
static bool find_gpus(BenchDevices *devices, const BenchCells *cells, const char *backend)
{
    Gpus *own = &devices->own;
    const char *cpu = cells->text[BENCH_CPU];
    bool on_cpu = g_str_equal(backend, "cpu");
    own->count = 0;
    if (!on_cpu && cells->text[BENCH_GPUS]) {
        add_names(own, backend, cells->text[BENCH_GPUS]);
    } else if (cpu && (on_cpu || g_str_equal(backend, "metal"))) {
        add_names(own, backend, cpu);
        own->at[0] = own->at[own->count - 1]; /* a BLAS library comes first */
        own->count = 1;
    }
    bool has_own = own->count;
    for (size_t i = 0; !has_own && i < devices->listed.count; i++)
        if (g_str_equal(devices->listed.at[i].backend, backend))
            own->at[own->count++] = devices->listed.at[i];
    if (!on_cpu)
        narrow(devices, own, cells);
    return !has_own && own->count && devices->stale;
}

static const char *vulkan_driver(const char *name)
{
    if (strstr(name, "RADV"))
        return "radv";
    return strstr(name, "AMD open-source driver") ? "amdvlk" : NULL;
}

static bool has_two_gpu_backends(const char *label)
{
    const char *rest = label ? strchr(label, ',') : NULL;
    if (!rest)
        return false;
    const char *second = backend_name(rest);
    return !g_str_equal(second, "cpu") && !g_str_equal(second, backend_name(label));
}

/* Builds of 2024 write "CUDA+RPC" when they use a server. "CUDA,RPC" only lists what was built. */
static bool is_remote(const BenchCells *cells)
{
    const char *const *text = cells->text;
    return text[BENCH_SERVERS] || (text[BENCH_DEVICES] && strstr(text[BENCH_DEVICES], "RPC")) ||
           (text[BENCH_BACKEND] && strstr(text[BENCH_BACKEND], "+RPC"));
}

/* The length of an id without what tells only a variant: "-8gb", "-30c", "-ddr5-4800". */
static size_t stem_length(const char *id)
{
    static Pattern stem = PATTERN("", "^(.+?)(?:-\\d+(?:gb|c)|-variant|-(?:lp)?ddr.*)*$");
    g_auto(GStrv) parts = pattern_match(&stem, id);
    return strlen(parts ? parts[1] : id);
}

/* Whether --device is another of the catalogue's devices than the one that the log names. An id of
 * the user's own, or one that says more of the same chip, is no conflict. */
static bool conflicts(const Sink *sink, const char *named_id)
{
    const Device *given = catalogues_device(sink->catalogues, sink->device);
    const Device *named = catalogues_device(sink->catalogues, named_id);
    if (!given || !named || !given->vendor)
        return false;
    size_t length = stem_length(named->id);
    bool names_its_host = text_is(given->kind, "unified");
    return strncmp(given->id, named->id, length) != 0 ||
           (stem_length(given->id) != length && !names_its_host);
}

static const char *name_device(BenchDevices *devices, bool on_cpu, bool is_stale, Observation *row)
{
    const Gpu *first = devices->own.at;
    /* llama.cpp has no name for most ARM processors, and they are not all one device. */
    bool is_unnamed = text_is(first->name, "CPU");
    const char *id = is_unnamed ? NULL : recognise(devices, first, on_cpu);
    row->device_raw = first->name;
    row->driver = vulkan_driver(first->name);
    if (row->scenario.device.id)
        return id && !is_stale && conflicts(devices->sink, id) ? "device_conflict" : NULL;
    row->scenario.device.id = id;
    return is_unnamed ? "device_unnamed" : is_stale ? "device_assumed" : NULL;
}

const char *bench_devices_choose(BenchDevices *devices, const BenchCells *cells, Observation *row)
{
    const Gpus *own = &devices->own;
    row->scenario.device.id = devices->sink->device;
    if (!(row->scenario.backend = choose_backend(devices, cells, row->scenario.engine)))
        return is_remote(cells) ? "remote_device" : NULL;
    bool on_cpu = g_str_equal(row->scenario.backend, "cpu");
    bool is_stale = find_gpus(devices, cells, row->scenario.backend);
    guint64 chosen = chosen_by_settings(cells);
    if (on_cpu || own->count)
        row->scenario.settings.n_gpus = on_cpu ? 0 : (double)own->count;
    else if (chosen != G_MAXUINT64)
        row->scenario.settings.n_gpus = __builtin_popcountll(chosen);
    const char *doubt = own->count ? name_device(devices, on_cpu, is_stale, row) : NULL;
    if (is_remote(cells)) {
        row->scenario.settings.n_gpus = NAN;
        return "remote_device";
    }
    if (!on_cpu && !cells->text[BENCH_DEVICES] && has_two_gpu_backends(cells->text[BENCH_BACKEND]))
        return "backend_unclear";
    return doubt;
}
