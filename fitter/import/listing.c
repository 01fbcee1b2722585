#include "fitter/import/listing.h"

#include "fitter/import/names.h"
#include "fitter/import/pattern.h"
#include "harness/scenario/value.h"

#include <string.h>

enum { LONGEST_LINE = 1024 };

#define GPU_ID "((?:CUDA|ROCm|MUSA|Vulkan|SYCL|MTL|Metal|RPC)\\d*(?:\\[\\S+\\])?)"

/* What each backend prints as it starts. */
static struct {
    const char *backend; /* NULL: CUDA, ROCm and MUSA share their lines */
    Pattern pattern;     /* the index and the name */
} banners[] = {
    {NULL, PATTERN("Device ", "Device (\\d+): ([^,]+), (?:compute|gfx)")},
    {"vulkan", PATTERN("| uma:", "(?:ggml_vulkan: |Vulkan)(\\d+)(?: =|:) ([^|]+) \\| uma:")},
    {"metal", PATTERN("ggml_metal", "(?:GPU name|picking default device): +()(?:MTL\\d \\()?"
                                    "(Apple [^)]+|AMD [^)]+)")},
    {"sycl", PATTERN(":gpu:", "\\| *(\\d+)\\| *\\[\\w+:gpu:\\d+\\]\\| *([^|]+)")},
    {"opencl", PATTERN("ggml_opencl", "device: '()([^']+)")},
};

bool gpu_is_amd(const char *text)
{
    return strstr(text, "AMD") || strstr(text, "Radeon") || strstr(text, "gfx");
}

const char *gpu_id_backend(const char *id)
{
    g_autofree char *label = g_strndup(id, strcspn(id, "0123456789[/"));
    return text_is(label, "rpc") ? "rpc" : backend_name(label);
}

static int id_number(const char *id)
{
    return (int)(g_ascii_strtoull(id + strcspn(id, "0123456789["), NULL, 10) % MOST_GPUS);
}

static Gpu *find_gpu(Gpus *gpus, const char *id)
{
    for (size_t i = 0; i < gpus->count; i++)
        if (gpus->at[i].number == id_number(id) && text_is(gpus->at[i].backend, gpu_id_backend(id)))
            return &gpus->at[i];
    return NULL;
}

static Gpu *add_gpu(Gpus *gpus, const char *backend, const char *name)
{
    static const char *const integrated[] = {"UHD Graphics", "Iris", "Processor", "llvmpipe"};
    Gpu *gpu = &gpus->at[MIN(gpus->count, MOST_GPUS - 1)];
    gpus->count = (size_t)(gpu - gpus->at) + 1;
    *gpu = (Gpu){.backend = backend, .number = -1, .memory_gb = NAN};
    const char *end = NULL;
    g_utf8_validate_len(name, strnlen(name, LONGEST_GPU_NAME - 1), &end);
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

static Gpu *add_found(Listing *listing, const char *backend, int number, const char *name)
{
    if (listing->stale || !number)
        forget_backend(&listing->found, listing->stale ? NULL : backend);
    if (listing->stale || listing->has_rates)
        listing->used.count = 0;
    listing->stale = false;
    listing->without_devices = NULL;
    Gpu *gpu = add_gpu(&listing->found, backend, name);
    gpu->number = number;
    return gpu;
}

static void add_banner(Listing *listing, const char *backend, char **parts, const char *line)
{
    if (!backend)
        backend = gpu_is_amd(line) ? "rocm" : strstr(line, "MTT ") ? "musa" : "cuda";
    /* ROCm calls many devices "AMD Radeon Graphics", and only the chip tells them apart. */
    const char *chip = g_str_has_suffix(parts[2], "Radeon Graphics") ? strstr(line, "gfx") : NULL;
    g_autofree char *name =
        chip ? g_strdup_printf("%s (%.*s)", parts[2], (int)strcspn(chip, " :,"), chip) : NULL;
    Gpu *gpu = add_found(listing, backend, id_number(parts[1]), name ? name : parts[2]);
    gpu->integrated |= strstr(line, "uma: 1") != NULL;
    const char *memory = strstr(line, "VRAM: ");
    if (memory)
        gpu->memory_gb = (double)g_ascii_strtoull(memory + strlen("VRAM: "), NULL, 10) / 1024;
}

/* A banner above, which names the same GPU, tells more of it. */
static Gpu *find_same(Listing *listing, const char *id, const char *name)
{
    Gpu *gpu = listing->stale ? NULL : find_gpu(&listing->found, id);
    return gpu && g_str_has_prefix(gpu->name, name) ? gpu : NULL;
}

/* llama-server's "device_info", and --list-devices. */
static bool read_info(Listing *listing, const char *line)
{
    static Pattern info =
        PATTERN(" MiB free)", "(?:^|- )" GPU_ID " *: (.+) \\((\\d+) MiB, \\d+ MiB f");
    g_auto(GStrv) parts = pattern_match(&info, line);
    if (!parts || (!listing->has_rates && find_same(listing, parts[1], parts[2])))
        return parts != NULL;
    Gpu *gpu = add_found(listing, gpu_id_backend(parts[1]), id_number(parts[1]), parts[2]);
    /* A chip's figure is its share of the RAM, and no size that it is sold with. */
    if (text_is(gpu->backend, "cuda"))
        gpu->memory_gb = printed_number(parts[3]) / 1024;
    return true;
}

/* The second form is that of a split by tensors. */
static bool read_used(Listing *listing, const char *line)
{
    static Pattern whole = PATTERN("using device ", "using device " GPU_ID " \\((.*?)\\)"
                                                    "(?: \\([\\w:. ]+\\))? - \\d+ MiB free");
    static Pattern part = PATTERN(": - device ", ": - device \\d+: " GPU_ID " \\((.*)\\)");
    g_auto(GStrv) parts = pattern_match(strstr(line, whole.hint) ? &whole : &part, line);
    if (!parts)
        return false;
    Gpus *used = &listing->used;
    if (listing->has_rates || find_gpu(used, parts[1]))
        used->count = 0;
    listing->has_rates = false;
    Gpu *gpu = add_gpu(used, gpu_id_backend(parts[1]), parts[2]);
    const Gpu *found = find_same(listing, parts[1], parts[2]);
    gpu->number = id_number(parts[1]);
    if (found)
        *gpu = *found;
    return true;
}

bool listing_may_take(const char *line)
{
    return strstr(line, "ggml_") || strstr(line, "Device ") || strstr(line, ":gpu:") ||
           strstr(line, "| uma:") || strstr(line, " MiB free)");
}

bool listing_add_line(Listing *listing, const char *line)
{
    /* The table still names the GPU's backend, though the processor did the work. */
    static const char *const absences[][2] = {{"failed to initialize CUDA", "cuda"},
                                              {"failed to initialize ROCm", "rocm"},
                                              {"ggml_vulkan: No devices found", "vulkan"}};
    if (strnlen(line, LONGEST_LINE) == LONGEST_LINE)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(absences); i++)
        if (strstr(line, absences[i][0]))
            return (listing->without_devices = absences[i][1]);
    for (size_t i = 0; i < G_N_ELEMENTS(banners); i++) {
        g_auto(GStrv) parts = pattern_match(&banners[i].pattern, line);
        if (parts) {
            add_banner(listing, banners[i].backend, parts, line);
            return true;
        }
    }
    return read_info(listing, line);
}

void listing_add_message(Listing *listing, const char *line)
{
    static Pattern buffer = PATTERN("model buffer", GPU_ID " +model buffer size = +([\\d.,]+) MiB");
    g_auto(GStrv) parts = read_used(listing, line) ? NULL : pattern_match(&buffer, line);
    Gpu *gpu = parts ? find_gpu(&listing->used, parts[1]) : NULL;
    if (gpu)
        gpu->weights_mib += known_or(printed_number(parts[2]), 0);
}

void listing_end_run(Listing *listing)
{
    listing->stale = true;
    listing->without_devices = NULL;
    listing->used.count = 0;
}

/* gpu_info and cpu_info join names with ", ", and early builds with "/". */
void gpus_add_names(Gpus *gpus, const char *backend, const char *list)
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
