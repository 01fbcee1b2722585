#include "fitter/commands/log_notes.h"

#include "harness/catalogue/device_choice.h"
#include "harness/commands/cli.h"

#include <string.h>

enum { MOST_NOTES = 100 };

struct LogNotes {
    const char *name;
    GHashTable *said;
};

void log_notes_check_device(const Sink *sink)
{
    g_autoptr(GError) unknown = NULL;
    if (sink->device && !known(sink->bandwidth_gbs) &&
        !(strpbrk(sink->device, " +") && catalogues_rig(sink->catalogues, sink->device)) &&
        !device_find(sink->catalogues->devices, sink->device, &unknown))
        cli_note("--device: %s (a fit needs its bandwidth, from --bandwidth or --devices)",
                 unknown->message);
}

LogNotes *log_notes_new(const char *name)
{
    LogNotes notes = {name, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return g_memdup2(&notes, sizeof notes);
}

void log_notes_free(LogNotes *notes)
{
    g_hash_table_unref(notes->said);
    g_free(notes);
}

void log_notes_add(LogNotes *notes, const char *text)
{
    guint count = g_hash_table_size(notes->said);
    if (count > MOST_NOTES || g_hash_table_contains(notes->said, text))
        return;
    g_hash_table_add(notes->said, g_strdup(text));
    cli_note("%s: %s", notes->name, count < MOST_NOTES ? text : "further notes are not shown");
}
