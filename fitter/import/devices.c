#include "fitter/import/devices.h"

#include "fitter/import/names.h"
#include "fitter/import/pattern.h"
#include "harness/catalogue/device_choice.h"
#include "harness/catalogue/device_recognise.h"

#include <string.h>

enum { MOST_REMEMBERED = 1024 };

struct BenchDevices {
    const Sink *sink;
    const Listing *listing;
    Gpus own; /* of the result in hand */
    GString *ids, *names;
    GHashTable *recognised; /* to an id; device_recognise reads the whole catalogue */
    GString *key;
};

BenchDevices *bench_devices_new(const Sink *sink, const Listing *listing)
{
    BenchDevices *devices = g_new0(BenchDevices, 1);
    devices->sink = sink;
    devices->recognised = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    devices->key = g_string_new(NULL);
    devices->listing = listing;
    devices->ids = g_string_new(NULL);
    devices->names = g_string_new(NULL);
    return devices;
}

void bench_devices_free(BenchDevices *devices)
{
    g_string_free(devices->ids, TRUE);
    g_string_free(devices->names, TRUE);
    g_hash_table_unref(devices->recognised);
    g_string_free(devices->key, TRUE);
    g_free(devices);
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

/* The GPUs that the settings ask for, by their numbers, in the order that they hold layers. */
typedef struct {
    size_t at[MOST_GPUS];
    size_t count; /* 0 if no setting chooses */
} Chosen;

static Chosen chosen_by_settings(const BenchCells *cells)
{
    const char *named = cells->text[BENCH_DEVICES];
    const char *main_gpu = cells->text[BENCH_MAIN_GPU];
    double shares[MOST_GPUS];
    size_t n_shares =
        (size_t)settings_read_split(cells->text[BENCH_TENSOR_SPLIT], shares, MOST_GPUS);
    g_auto(GStrv) ids = named ? g_strsplit(named, "/", MOST_GPUS) : NULL;
    size_t count = ids ? g_strv_length(ids) : n_shares;
    size_t main = main_gpu ? g_ascii_strtoull(main_gpu, NULL, 10) % MOST_GPUS : 0;
    bool is_alone = text_is(cells->setting[SETTING_split_mode], "none");
    if (is_alone && !ids)
        return (Chosen){{main}, 1};
    Chosen chosen = {0};
    for (size_t i = 0; i < count; i++)
        if (is_alone ? i == main : !n_shares || (i < n_shares && shares[i] > 0))
            chosen.at[chosen.count++] =
                ids ? g_ascii_strtoull(ids[i] + strcspn(ids[i], "0123456789"), NULL, 10) : i;
    return chosen;
}

/* Keeps the GPUs that held layers. llama.cpp passes over integrated ones if there is a card, and
 * numbers the rest anew for every setting but --device. */
static void narrow(BenchDevices *devices, Gpus *gpus, const BenchCells *cells)
{
    bool has_card = false;
    for (size_t i = 0; gpus->count > 1 && i < gpus->count; i++) {
        const char *id = recognise(devices, &gpus->at[i], false);
        const Device *device = catalogues_device(devices->sink->catalogues, id);
        gpus->at[i].integrated |= device && !g_strcmp0(device->kind, "unified");
        has_card |= !gpus->at[i].integrated;
    }
    size_t kept = 0;
    for (size_t i = 0; i < gpus->count; i++)
        if (!has_card || !gpus->at[i].integrated || cells->text[BENCH_DEVICES])
            gpus->at[kept++] = gpus->at[i];
    gpus->count = kept;
    Chosen chosen = chosen_by_settings(cells);
    if (!chosen.count)
        return;
    g_autofree Gpu *all = g_memdup2(gpus->at, kept * sizeof *all);
    gpus->count = 0;
    for (size_t i = 0; i < chosen.count; i++)
        if (chosen.at[i] < kept)
            gpus->at[gpus->count++] = all[chosen.at[i]];
}

/* llama-bench's own columns tell more, as its start-up lines need not stand beside their row. */
static const Gpus *loaded_on(const BenchDevices *devices, const BenchCells *cells)
{
    const Gpus *used = &devices->listing->used;
    return used->count && !cells->text[BENCH_BACKEND] ? used : NULL;
}

/* For the tools that do not print their backend. */
static const char *unstated_backend(const BenchDevices *devices, const BenchCells *cells,
                                    const char *engine)
{
    const Sink *sink = devices->sink;
    const Gpus *gpus =
        loaded_on(devices, cells) ? &devices->listing->used : &devices->listing->found;
    const Device *given = sink->device ? catalogues_device(sink->catalogues, sink->device) : NULL;
    const char *const *backends = engine_traits(engine)->backends;
    if (sink->facts.backend || gpus->count)
        return sink->facts.backend ? sink->facts.backend : gpus->at->backend;
    if (given)
        return text_is(given->kind, "cpu") ? "cpu" : text_is(given->kind, "apple") ? "metal" : NULL;
    return backends && !backends[1] ? *backends : NULL;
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
    const char *label = named ? gpu_id_backend(named) : cells->text[BENCH_BACKEND];
    const char *name = label ? label : unstated_backend(devices, cells, engine);
    const char *backend = name ? backend_name(name) : NULL;
    if (!backend || !g_strcmp0(backend, devices->listing->without_devices))
        return backend ? "cpu" : NULL;
    /* Early ROCm builds call themselves CUDA. */
    const char *gpus = cells->text[BENCH_GPUS];
    return g_str_equal(backend, "cuda") && gpus && gpu_is_amd(gpus) ? "rocm" : backend;
}

/* A card that was offered and got no layer does not count. */
static void take_loaded(Gpus *own, const Gpus *used)
{
    bool has_sizes = false;
    for (size_t i = 0; i < used->count; i++)
        has_sizes |= used->at[i].weights_mib > 0;
    for (size_t i = 0; i < used->count; i++)
        if (!has_sizes || used->at[i].weights_mib > 0)
            own->at[own->count++] = used->at[i];
}

/* Returns whether the GPUs are from the list of an earlier run. */
static bool find_gpus(BenchDevices *devices, const BenchCells *cells, const char *backend)
{
    Gpus *own = &devices->own;
    const Gpus *found = &devices->listing->found;
    const char *cpu = cells->text[BENCH_CPU];
    bool on_cpu = g_str_equal(backend, "cpu");
    own->count = 0;
    if (!on_cpu && cells->text[BENCH_GPUS]) {
        gpus_add_names(own, backend, cells->text[BENCH_GPUS]);
    } else if (!on_cpu && loaded_on(devices, cells)) {
        take_loaded(own, &devices->listing->used);
        return false;
    } else if (cpu && (on_cpu || g_str_equal(backend, "metal"))) {
        gpus_add_names(own, backend, cpu);
        own->at[0] = own->at[own->count - 1]; /* a BLAS library comes first */
        own->count = 1;
    }
    bool has_own = own->count;
    for (size_t i = 0; !has_own && i < found->count; i++)
        if (g_str_equal(found->at[i].backend, backend))
            own->at[own->count++] = found->at[i];
    if (!on_cpu)
        narrow(devices, own, cells);
    return !has_own && own->count && devices->listing->stale;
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

/* Whether cards of two backends shared the work, or the columns do not tell whose did. */
static bool mixes_backends(const BenchDevices *devices, const BenchCells *cells, bool are_unlike)
{
    const char *named = cells->text[BENCH_DEVICES];
    const char *label = cells->text[BENCH_BACKEND];
    const Gpus *gpus = loaded_on(devices, cells) ? &devices->own : &devices->listing->found;
    for (size_t i = 1; !label && i < gpus->count; i++)
        if (!g_str_equal(gpus->at[i].backend, gpus->at->backend) && !devices->sink->facts.backend)
            return true;
    for (const char *next = named ? strchr(named, '/') : NULL; next; next = strchr(next + 1, '/'))
        if (!g_str_equal(gpu_id_backend(next + 1), gpu_id_backend(named)))
            return true;
    /* gpu_info has the second backend's GPUs after the first's, and does not say where they start.
     */
    return has_two_gpu_backends(label) &&
           (!named || (are_unlike && cells->text[BENCH_GPUS] &&
                       !g_str_equal(gpu_id_backend(named), backend_name(label))));
}

/* Builds of 2024 write "CUDA+RPC" when they use a server. In later ones, "CUDA,RPC" may only list
 * what was built; but a remote device is named by its address, and takes a share of a split. */
static bool is_remote(const BenchDevices *devices, const BenchCells *cells)
{
    static Pattern address = PATTERN(":", "(?:^|, )(?:RPC\\[)?[\\w.-]+:\\d{2,5}\\]?(?:,|$)");
    const char *const *text = cells->text;
    if (text[BENCH_DEVICES])
        return strstr(text[BENCH_DEVICES], "RPC");
    const Gpus *found = &devices->listing->found;
    const Gpus *gpus = loaded_on(devices, cells) ? &devices->listing->used : found;
    for (size_t i = 0; !text[BENCH_BACKEND] && i < gpus->count; i++)
        if (g_str_equal(gpus->at[i].backend, "rpc"))
            return true;
    if (text[BENCH_SERVERS] || !text[BENCH_BACKEND] || !strstr(text[BENCH_BACKEND], "RPC"))
        return text[BENCH_SERVERS];
    g_auto(GStrv) parts = text[BENCH_GPUS] ? pattern_match(&address, text[BENCH_GPUS]) : NULL;
    double shares[MOST_GPUS];
    return parts || strstr(text[BENCH_BACKEND], "+RPC") ||
           (!text[BENCH_GPUS] && (size_t)settings_read_split(text[BENCH_TENSOR_SPLIT], shares,
                                                             MOST_GPUS) > found->count);
}

/* The length of an id without what tells only a variant: "-8gb", "-30c", "-ddr5-4800". */
static size_t stem_length(const char *id)
{
    static Pattern stem = PATTERN("", "^(.+?)(?:-\\d+(?:gb|c)|-variant|-(?:lp)?ddr.*)*$");
    g_auto(GStrv) parts = pattern_match(&stem, id);
    return strlen(parts ? parts[1] : id);
}

/* Whether the given one is another of the catalogue's devices than the one that the log names. An
 * id of the user's own, or one that says more of the same chip, is no conflict. */
static bool is_another(const Sink *sink, const Device *given, const char *named_id)
{
    const Device *named = catalogues_device(sink->catalogues, named_id);
    if (!given || !named || !given->vendor)
        return false;
    size_t length = stem_length(named->id);
    bool names_its_host = text_is(given->kind, "unified");
    return strncmp(given->id, named->id, length) != 0 ||
           (stem_length(given->id) != length && !names_its_host);
}

/* One card's name never stands for unlike cards. */
static bool conflicts(BenchDevices *devices, bool on_cpu, bool are_unlike)
{
    const Sink *sink = devices->sink;
    const Gpus *own = &devices->own;
    const Device *given = catalogues_device(sink->catalogues, sink->device);
    const DeviceChoice *rig = given ? NULL : catalogues_rig(sink->catalogues, sink->device);
    if (rig && rig->count > 1 && rig->count != (double)own->count)
        return true;
    if (are_unlike && (given || (rig && !rig->cards)))
        return true;
    for (size_t i = 0; i < own->count; i++)
        if (is_another(sink,
                       !rig         ? given
                       : rig->cards ? &rig->cards[i]
                                    : &rig->device,
                       recognise(devices, &own->at[i], on_cpu)))
            return true;
    return false;
}

/* Writes the ids and the names of the GPUs, each once if they are alike. Returns whether they
 * differ. */
static bool spell_gpus(BenchDevices *devices, const Gpus *gpus, bool on_cpu)
{
    g_string_assign(devices->ids, recognise(devices, gpus->at, on_cpu));
    g_string_assign(devices->names, gpus->at->name);
    size_t first = devices->ids->len;
    bool are_unlike = false;
    for (size_t i = 1; i < gpus->count; i++) {
        const char *id = recognise(devices, &gpus->at[i], on_cpu);
        are_unlike |= strlen(id) != first || strncmp(id, devices->ids->str, first) != 0;
        g_string_append_printf(devices->ids, " + %s", id);
        g_string_append_printf(devices->names, " + %s", gpus->at[i].name);
    }
    if (!are_unlike) {
        g_string_truncate(devices->ids, first);
        g_string_assign(devices->names, gpus->at->name);
    }
    return are_unlike;
}

/* Where the split was the engine's choice, the weights on each card show it. */
static const char *split_by_weights(const Gpus *gpus)
{
    g_autoptr(GString) split = g_string_new(NULL);
    for (size_t i = 0; i < gpus->count; i++)
        g_string_append_printf(split, "%s%.0f", i ? "," : "", ceil(gpus->at[i].weights_mib));
    return setting_spell_split(split->str, false);
}

static const char *name_device(BenchDevices *devices, const BenchCells *cells, bool is_stale,
                               Observation *row)
{
    const Gpus *own = &devices->own;
    bool on_cpu = scenario_is_on_cpu(&row->scenario);
    /* llama.cpp has no name for most ARM processors, and they are not all one device. */
    bool is_unnamed = text_is(own->at->name, "CPU");
    bool are_unlike = spell_gpus(devices, own, on_cpu);
    bool is_given = row->scenario.device.id;
    row->device_raw = devices->names->str;
    row->driver = vulkan_driver(own->at->name);
    if (are_unlike && !cells->text[BENCH_OVERRIDES])
        row->scenario.settings.tensor_split = split_by_weights(own);
    if (is_given)
        return !is_unnamed && !is_stale && conflicts(devices, on_cpu, are_unlike)
                   ? "device_conflict"
                   : NULL;
    row->scenario.device.id = is_unnamed ? NULL : devices->ids->str;
    /* Such a tool's options, which may have chosen among the cards, are not in its log. */
    if (own->count > 1 && !cells->text[BENCH_BACKEND] && !loaded_on(devices, cells) && are_unlike)
        return "cards_unclear";
    return is_unnamed ? "device_unnamed" : is_stale ? "device_assumed" : NULL;
}

static bool lists_unlike_gpus(BenchDevices *devices, const BenchCells *cells, const char *backend)
{
    if (!cells->text[BENCH_GPUS] || !has_two_gpu_backends(cells->text[BENCH_BACKEND]))
        return false;
    devices->own.count = 0;
    gpus_add_names(&devices->own, backend, cells->text[BENCH_GPUS]);
    return spell_gpus(devices, &devices->own, false);
}

double bench_devices_loaded_bytes(const BenchDevices *devices)
{
    double mib = 0;
    for (size_t i = 0; i < devices->own.count; i++)
        mib += devices->own.at[i].weights_mib;
    return mib > 0 ? mib * MIB : NAN;
}

const char *bench_devices_choose(BenchDevices *devices, const BenchCells *cells, Observation *row)
{
    const Gpus *own = &devices->own;
    bool has_remote = is_remote(devices, cells);
    const char *backend = choose_backend(devices, cells, row->scenario.engine);
    bool on_cpu = text_is(backend, "cpu");
    devices->own.count = 0;
    row->scenario.device.id = devices->sink->device;
    row->scenario.backend = has_remote && on_cpu ? NULL : backend;
    /* What the log has of this machine's devices is not all that the model ran on. */
    if (has_remote || !backend)
        return has_remote ? "remote_device" : NULL;
    bool lists_unlike = lists_unlike_gpus(devices, cells, backend);
    bool is_stale = find_gpus(devices, cells, backend);
    size_t count = own->count ? own->count : chosen_by_settings(cells).count;
    if (on_cpu || count)
        row->scenario.settings.n_gpus = on_cpu ? 0 : (double)count;
    const char *doubt = own->count ? name_device(devices, cells, is_stale, row) : NULL;
    if (count > 1 && cells->text[BENCH_TENSOR_SPLIT])
        row->scenario.settings.tensor_split =
            setting_spell_split(cells->text[BENCH_TENSOR_SPLIT], true);
    return !on_cpu && mixes_backends(devices, cells, lists_unlike) ? "backend_unclear" : doubt;
}
