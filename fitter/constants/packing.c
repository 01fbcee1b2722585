#include "fitter/constants/packing.h"

#include <math.h>
#include <zlib.h>

char *packing_text(const GArray *values, double step)
{
    g_autofree gint32 *counts = g_new(gint32, values->len + 1);
    for (guint i = 0; i < values->len; i++) {
        double count =
            fmax(fmin(round(g_array_index(values, float, i) / step), G_MAXINT32), G_MININT32);
        counts[i] = GINT32_TO_LE((gint32)count);
    }
    uLong bytes = values->len * sizeof *counts;
    uLongf length = compressBound(bytes);
    g_autofree Bytef *packed = g_malloc(length);
    if (compress2(packed, &length, (const Bytef *)counts, bytes, Z_BEST_SPEED) != Z_OK)
        g_error("out of memory");
    return g_base64_encode(packed, length);
}

GArray *packing_values(const char *text, double step, size_t most)
{
    gsize length = 0;
    g_autofree guchar *packed = g_base64_decode(text, &length);
    g_autofree gint32 *counts = g_try_new(gint32, most + 1);
    uLongf bytes = most * sizeof *counts;
    if (!counts || uncompress((Bytef *)counts, &bytes, packed, length) != Z_OK)
        return NULL;
    guint count = (guint)(bytes / sizeof *counts);
    GArray *values = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(float)), count);
    for (guint i = 0; i < count; i++)
        g_array_index(values, float, i) = (float)(step * GINT32_FROM_LE(counts[i]));
    return values;
}
