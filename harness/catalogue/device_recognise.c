#include "harness/catalogue/device_recognise.h"

#include "harness/names/driver_name.h"

#include <string.h>

/* Negative if the figures rule the device out; higher where they confirm it. */
static int score(const Device *device, double memory_gb, double cores)
{
    bool is_apple = text_is(device->vendor, "apple");
    if (device_has_own_memory(device) && known(memory_gb + device->memory_gb))
        return device_has_memory(device, memory_gb) ? 3 : -1;
    if ((is_apple || text_is(device->kind, "cpu")) && known(cores + device->compute_units))
        return cores == device->compute_units ? 3 : -1;
    /* A driver's "Apple M2 Max" is the GPU, and its "Ryzen AI Max+ 395" the processor. */
    return text_is(device->kind, "cpu") ? (is_apple || text_is(device->vendor, "nvidia") ? 0 : 2)
                                        : 1;
}

static const Device *choose(const Matches *devices, double memory_gb, double cores)
{
    const Device *best = NULL;
    int best_score = -1;
    bool tied = false;
    for (size_t i = 0; i < devices->count; i++) {
        const Device *device = devices->at[i];
        int points = score(device, memory_gb, cores);
        if (points > best_score) {
            best = device;
            best_score = points;
            tied = false;
        } else if (best && points == best_score && !g_str_has_prefix(device->id, best->id)) {
            /* A plain id sorts before its variants. Twins under two ids are no doubt either. */
            tied |= device->bandwidth_gbs != best->bandwidth_gbs;
        }
    }
    return tied ? NULL : best;
}

/* A processor's name goes on with its GPU or its clock. */
static char *cut_extras(const char *name)
{
    char *text = g_ascii_strdown(name, (gssize)strnlen(name, 256));
    for (char *at = text; *at; at++)
        if (g_str_has_prefix(at, " w/") || *at == '@' ||
            (g_str_has_prefix(at, " with ") && !g_str_has_prefix(at, " with max-q")))
            at[0] = at[1] = '\0';
    return text;
}

const Device *device_recognise(const DeviceCatalogue *catalogue, const char *name, double memory_gb,
                               double compute_units)
{
    g_autofree char *text = cut_extras(name);
    DeviceName read = device_read_without_driver(text);
    if (read.count > 1)
        return NULL;
    DeviceList list = device_names(catalogue);
    Matches devices = device_match(&list, &read, false);
    return choose(&devices, known_or(read.memory_gb, memory_gb),
                  known_or(compute_units, read.cores));
}

const Device *device_by_pci(const DeviceCatalogue *catalogue, unsigned vendor, unsigned device,
                            unsigned revision, double memory_gb)
{
    g_autofree char *any_revision = g_strdup_printf("|%04x:%04x|", vendor, device);
    g_autofree char *this_revision = g_strdup_printf("|%04x:%04x:%02x|", vendor, device, revision);
    Matches found = {.count = 0};
    const GPtrArray *devices = device_list(catalogue);
    for (guint i = 0; i < devices->len && found.count < MOST_MATCHES; i++) {
        const char *ids = device_pci_ids(devices->pdata[i]);
        g_autofree char *list = ids ? g_strconcat("|", ids, "|", NULL) : NULL;
        if (list && (strstr(list, any_revision) || strstr(list, this_revision)))
            found.at[found.count++] = devices->pdata[i];
    }
    return choose(&found, memory_gb, NAN);
}

/* The rest makes ids, which stored constants are keyed by, so its words stay as they are. */
typedef struct {
    char words[128]; /* joined by '-' */
} Name;

static bool is_filler(const char *word)
{
    static const char *const fillers[] = {
        "nvidia",   "geforce", "tesla",     "amd",        "radeon",  "instinct", "intel", "apple",
        "graphics", "gpu",     "processor", "generation", "edition", "cpu",      "r",     "with",
        "design",   "tm",      "radv",      "hbm2",       "hbm2e",   "hbm3",     NULL};
    return g_strv_contains(fillers, word);
}

/* How many words "16 GB", "16GB", "40-core" or "13th Gen" is; else 0. */
static int figure_words(char **word)
{
    char *unit = NULL;
    g_ascii_strtoull(*word, &unit, 10);
    const char *next = word[1] ? word[1] : "";
    if (unit == *word)
        return 0;
    if (g_str_equal(*unit ? unit : next, "gb"))
        return *unit ? 1 : 2;
    return (!*unit && g_str_equal(next, "core")) || g_str_equal(next, "gen") ? 2 : 0;
}

static Name read_words(const char *text, bool with_brackets)
{
    Name name = {{0}};
    g_autofree char *lower = g_ascii_strdown(text, (gssize)strnlen(text, 256));
    int depth = 0;
    for (char *at = lower; *at; at++) {
        depth += (*at == '(' || *at == '[') - (depth && (*at == ')' || *at == ']'));
        if (g_str_has_prefix(at, " w/") ||
            (g_str_has_prefix(at, " with ") && !g_str_has_prefix(at, " with max-q")) || *at == '@')
            memset(at, ' ', strlen(at));
        if (!g_ascii_isalnum(*at) || (depth && !with_brackets))
            *at = ' ';
    }
    g_auto(GStrv) words = g_strsplit(lower, " ", -1);
    for (char **word = words; *word;) {
        int taken = figure_words(word);
        if (!taken && **word && !is_filler(*word)) {
            g_strlcat(name.words, *name.words ? "-" : "", sizeof name.words);
            g_strlcat(name.words, g_str_equal(*word, "mobile") ? "laptop" : *word,
                      sizeof name.words);
        }
        word += MAX(taken, 1);
    }
    return name;
}

/* Brackets hold the driver's name, and count only where nothing else is said, as in "AMD Radeon
 * Graphics (RADV GFX1151)". */
static Name read_name(const char *text)
{
    Name bare = read_words(text, false);
    return *bare.words ? bare : read_words(text, true);
}

char *device_make_id(const char *name, bool is_processor)
{
    Name read = read_name(name);
    return g_strconcat(is_processor ? "cpu-" : "", *read.words ? read.words : "unnamed", NULL);
}
