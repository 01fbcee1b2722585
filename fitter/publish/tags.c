#include "fitter/publish/tags.h"

#include <string.h>

enum { MARK_SIZE = 9, TAG_HEIGHT = 14, DIGIT_WIDTH = 8, FARTHEST = 12 };

typedef struct {
    double x, y, width, height; /* round its centre */
} Box;

static bool is_clear(const GArray *taken, Box box, const Scale *x, const Scale *y)
{
    for (guint i = 0; i < taken->len; i++) {
        Box other = g_array_index(taken, Box, i);
        if (2 * fabs(box.x - other.x) < box.width + other.width &&
            2 * fabs(box.y - other.y) < box.height + other.height)
            return false;
    }
    return box.x - box.width / 2 >= x->from && box.x + box.width / 2 <= WIDTH &&
           box.y - box.height / 2 >= 0 && box.y + box.height / 2 <= y->from;
}

static void add_tag(GString *out, GArray *taken, Box mark, const char *text, const Scale *x,
                    const Scale *y)
{
    static const double ways[][2] = {{0.8, -0.8}, {1, 0}, {0, -1},    {-0.8, 0.8},
                                     {-1, 0},     {0, 1}, {0.8, 0.8}, {-0.8, -0.8}};
    Box box = {0, 0, DIGIT_WIDTH * (double)strlen(text), TAG_HEIGHT};
    for (int gap = 2; gap <= FARTHEST; gap += 5) {
        for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
            box.x = mark.x + ways[i][0] * ((box.width + mark.width) / 2 + gap);
            box.y = mark.y + ways[i][1] * ((box.height + mark.height) / 2 + gap);
            if (!is_clear(taken, box, x, y))
                continue;
            g_array_append_val(taken, box);
            svg_label(out, "tag halo mid", box.x, box.y + 4, text);
            return;
        }
    }
}

void tags_add(GString *out, const Plot *plot, const Scale *x, const Scale *y)
{
    g_autoptr(GArray) taken = g_array_new(FALSE, FALSE, sizeof(Box));
    for (guint i = 0; i < plot->series->len; i++) {
        const GArray *dots = plot_series_at(plot, i)->dots;
        for (guint j = 0; j < dots->len; j++) {
            Dot dot = g_array_index(dots, Dot, j);
            Box mark = {scale_place(x, dot.x), scale_place(y, dot.y), MARK_SIZE, MARK_SIZE};
            g_array_append_val(taken, mark);
        }
    }
    for (guint i = 0, next = 0; i < plot->series->len; i++) {
        const Series *series = plot_series_at(plot, i);
        g_string_append_printf(out, "<g class=\"s%d\">", series->style);
        for (guint j = 0; j < series->dots->len; j++)
            add_tag(out, taken, g_array_index(taken, Box, next++),
                    language_number(plot->language, g_array_index(series->dots, Dot, j).tag, 0), x,
                    y);
        g_string_append(out, "</g>");
    }
}
