#include "fitter/import/reference_rig.h"

#include "fitter/import/pattern.h"
#include "harness/engine/fault.h"
#include "harness/record/cards.h"

#include <string.h>

/* The rig that an id such as "linux-5950x-3090x2" spells. Every word that is read must fit; only
 * leading ones, which are often a host's name, may be passed over. */
static const DeviceChoice *find_rig(const Catalogues *catalogues, const char *id)
{
    enum { MOST_WORDS = 8 };
    g_auto(GStrv) words = g_strsplit_set(id, "-_ ", MOST_WORDS);
    const DeviceChoice *rig = catalogues_rig(catalogues, id);
    for (char **first = words; !rig && *first; first++) {
        g_autofree char *whole = g_strjoinv(" ", first);
        rig = catalogues_rig(catalogues, whole);
        for (size_t length = strlen(whole), at = 0; !rig && at < length; at++) {
            g_autofree char *parts =
                whole[at] == ' ' ? g_strdup_printf("%.*s +%s", (int)at, whole, whole + at) : NULL;
            rig = parts ? catalogues_rig(catalogues, parts) : NULL;
        }
        /* A word with a digit may be a device that no catalogue has. */
        if (strpbrk(*first, "0123456789"))
            break;
    }
    /* A processor's name does not say that there was no card beside it. */
    return rig && rig->listed && !text_is(rig->device.kind, "cpu") ? rig : NULL;
}

void reference_read_device(const Sink *sink, const char *hardware, Record *record)
{
    const DeviceChoice *rig = find_rig(sink->catalogues, hardware);
    const char *named = rig ? rig->id : NULL;
    if (sink->device)
        rig = catalogues_rig(sink->catalogues, sink->device);
    /* A variant's id starts with its chip's. */
    if (named && rig && !g_str_has_prefix(rig->id, named) && record_is_ok(record)) {
        record->status = fault_status(FAULT_SETTINGS);
        record->reason = "hardware_id names another device than --device";
    }
    record->machine = record->campaign = hardware;
    record->device.id = sink->device ? sink->device : hardware;
    if (rig) {
        record->device = rig->device;
        record->device.id = rig->id;
        record->cards = rig->cards ? cards_spell(rig->cards, (size_t)rig->count) : NULL;
        record->settings.n_gpus = text_is(rig->device.kind, "cpu") ? 0 : rig->count;
        record->host = rig->host;
    }
    record->device.bandwidth_gbs = known_or(sink->bandwidth_gbs, record->device.bandwidth_gbs);
}

static char *backend_key(const Record *record)
{
    return g_strjoin("\n", record->machine, record->engine, NULL);
}

void reference_note_backend(GHashTable *backends, const char *message, const Record *record)
{
    static const char *const signs[][2] = {
        {"radv/", "vulkan"}, {"Vulkan", "vulkan"}, {"ROCm", "rocm"}, {"CUDA0", "cuda"}};
    for (size_t i = 0; message && i < G_N_ELEMENTS(signs); i++)
        if (strstr(message, signs[i][0]))
            g_hash_table_insert(backends, backend_key(record), (char *)signs[i][1]);
}

static const char *usual_backend(const Record *record)
{
    static Pattern mac = PATTERN("", "(?i)(?:^|[-_ ])(?:i?mac(?:book)?|apple)(?:$|[-_ ])");
    g_auto(GStrv) is_mac = record->device.kind ? NULL : pattern_match(&mac, record->machine);
    const char *const *possible = engine_traits(record->engine)->backends;
    if (possible && !possible[1])
        return *possible;
    if (text_is(record->device.kind, "cpu"))
        return "cpu";
    if (text_is(record->device.vendor, "nvidia"))
        return "cuda";
    return is_mac || text_is(record->device.vendor, "apple") ? "metal" : NULL;
}

void reference_settle_backend(const Sink *sink, GHashTable *backends, Record *record)
{
    g_autofree char *key = backend_key(record);
    const char *named = g_hash_table_lookup(backends, key);
    const char *given = sink->facts.backend;
    record->backend = named ? named : given ? given : usual_backend(record);
    g_autofree char *device =
        known(record->device.bandwidth_gbs)
            ? g_strdup_printf("hardware \"%s\" is %s", record->machine, record->device.id)
            : g_strdup_printf("hardware \"%s\" names no device, so its rates are not checked "
                              "against one; give --device",
                              record->machine);
    g_autofree char *backend =
        g_strdup_printf("no backend is named for %s; give --backend", record->engine);
    sink->note(sink->data, device);
    if (!record->backend)
        sink->note(sink->data, backend);
}
