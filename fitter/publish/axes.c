#include "fitter/publish/axes.h"

#include "fitter/publish/html.h"

enum { LONGEST_NAME = 56, LEADING = 15 };

/* Anything beyond is a fault in the input, and would stretch the axes without end. */
static const double least_value = 1e-3, most_value = 1e7;

/* A span beyond this factor may run off the plot, so that the dots stay apart. */
static const double widest_span = 3;

/* From the dot's centre. */
static const char *const marks[PLOT_STYLES] = {
    "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0",
    "m-2.8-2.8h5.6v5.6h-5.6z",
    "m0-4l3.8 6.6h-7.6z",
    "m0-4l4 4-4 4-4-4z",
    "m0 4l3.8-6.6h-7.6z",
    "m-1.4-4h2.8v2.6h2.6v2.8h-2.6v2.6h-2.8v-2.6h-2.6v-2.8h2.6z",
    "m0-5.4l1.5 3.5 3.7.3-2.8 2.5.8 3.7-3.2-2-3.2 2 .8-3.7-2.8-2.5 3.7-.3z"};

Dot plot_extent(const Plot *plot)
{
    Dot box = {NAN, NAN, NAN, NAN, NAN};
    for (guint i = 0; i < plot->series->len; i++) {
        const GArray *dots = plot_series_at(plot, i)->dots;
        box.high = fmax(box.high, plot_series_at(plot, i)->baseline);
        for (guint j = 0; j < dots->len; j++) {
            Dot dot = g_array_index(dots, Dot, j);
            double low = fmax(known_or(dot.low, dot.y), dot.y / widest_span);
            double high = fmin(known_or(dot.high, dot.y), dot.y * widest_span);
            box = (Dot){fmin(box.x, dot.x), fmax(box.y, dot.x), fmin(box.low, fmin(low, dot.y)),
                        fmax(box.high, fmax(high, dot.y)), NAN};
        }
    }
    return box;
}

/* 0 is 1, 1 is 2, 2 is 5, 3 is 10, and so on both ways. */
static double round_value(int step)
{
    static const double leads[] = {1, 2, 5};
    int lead = (step % 3 + 3) % 3;
    int power = (step - lead) / 3;
    return leads[lead] * pow(10, power);
}

/* The last step whose value is no larger. */
static int step_below(double value)
{
    int step = -9;
    while (round_value(step + 1) <= CLAMP(value, least_value, most_value) * 1.0001)
        step++;
    return step;
}

Scale scale_logarithmic(double min, double max, double from, double to)
{
    return (Scale){round_value(step_below(min)), round_value(step_below(max) + 1), from, to, 0};
}

Scale scale_linear(double min, double max, double from, double to)
{
    const double most_ticks = 6;
    min = CLAMP(min, 0, most_value);
    max = CLAMP(max, min + least_value, most_value + least_value);
    double step = round_value(step_below((max - min) / most_ticks) + 1);
    return (Scale){step * floor(min / step), step * ceil(max / step), from, to, step};
}

Scale scale_of_ratios(double min, double max, double from, double to)
{
    const double near_one = 1.02, margin = 0.04;
    min = CLAMP(min, least_value, 1 / near_one);
    max = CLAMP(max, near_one, most_value);
    double room = pow(max / min, margin);
    return (Scale){min / room, max * room, from, to, 0};
}

double scale_place(const Scale *scale, double value)
{
    value = CLAMP(value, scale->min, scale->max);
    double share = scale->step ? (value - scale->min) / (scale->max - scale->min)
                               : log(value / scale->min) / log(scale->max / scale->min);
    return scale->from + share * (scale->to - scale->from);
}

void svg_label(GString *out, const char *css_class, double x, double y, const char *text)
{
    g_autofree char *start =
        g_strdup_printf("text class=\"%s\" x=\"%.0f\" y=\"%.0f\"", css_class, x, y);
    html_element(out, start, text);
}

void svg_line(GString *out, const char *css_class, double x1, double y1, double x2, double y2)
{
    g_string_append_printf(out, "<path class=\"%s\" d=\"M%.1f %.1fL%.1f %.1f\"/>", css_class, x1,
                           y1, x2, y2);
}

void svg_mark(GString *out, int style, double x, double y)
{
    g_string_append_printf(out, "<path d=\"M%.1f %.1f%s\"/>", x, y, marks[style]);
}

void svg_tick(GString *out, Language *language, const Scale *x, const Scale *y, bool on_x,
              double value)
{
    double step = (on_x ? x : y)->step;
    int decimals = (int)fmax(ceil(-log10(step ? step : value) - 0.01), 0);
    g_autofree char *text = value < 1e6 ? g_strdup(language_number(language, value, decimals))
                                        : g_strdup_printf("%.3g·10⁶", value / 1e6);
    double at = scale_place(on_x ? x : y, value);
    if (on_x) {
        svg_line(out, "grid", at, y->from, at, y->to);
        svg_label(out, "tick mid", at, y->from + 16, text);
    } else {
        svg_line(out, "grid", x->from, at, x->to, at);
        svg_label(out, "tick end", x->from - 6, at + 4, text);
    }
}

void svg_round_ticks(GString *out, Language *language, const Scale *x, const Scale *y, bool on_x)
{
    const Scale *scale = on_x ? x : y;
    for (int i = 0; scale->step && scale->min + (i - 0.5) * scale->step < scale->max; i++)
        svg_tick(out, language, x, y, on_x, scale->min + i * scale->step);
    if (scale->step)
        return;
    int first = step_below(scale->min);
    int last = step_below(scale->max);
    int every = last - first <= 9 ? 1 : 3;
    if (on_x && last - first > 18)
        every = 6;
    for (int step = first; step <= last; step++)
        if (step % every == 0)
            svg_tick(out, language, x, y, on_x, round_value(step));
}

static void add_ratio_tick(GString *out, Language *language, const Scale *x, const Scale *y,
                           double value, double step)
{
    double at = scale_place(x, value);
    svg_line(out, "grid", at, y->from, at, y->to);
    svg_label(out, "tick mid", at, y->from + 16,
              step ? language_number(language, value, (int)fmax(ceil(-log10(step) - 0.01), 0))
                   : language_figure(language, value));
}

/* Outwards from 1: in even steps on a narrow scale, by 2 on a wider one, and by 10 on the rest. */
void svg_ratio_ticks(GString *out, Language *language, const Scale *x, const Scale *y)
{
    const double least_gap = 40;
    double width = x->max / x->min;
    double step = width < 4 ? scale_linear(x->min, x->max, 0, 1).step : 0;
    add_ratio_tick(out, language, x, y, 1, step);
    for (int way = -1; way <= 1; way += 2) {
        double last = 1;
        for (int i = way;; i += way) {
            double value = step ? 1 + i * step : pow(width < 200 ? 2 : 10, i);
            if (value < x->min || value > x->max)
                break;
            if (fabs(scale_place(x, value) - scale_place(x, last)) >= least_gap)
                add_ratio_tick(out, language, x, y, last = value, step);
        }
    }
}

char *svg_shorten(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    if (g_utf8_strlen(valid, -1) <= LONGEST_NAME)
        return g_steal_pointer(&valid);
    *g_utf8_offset_to_pointer(valid, LONGEST_NAME - 1) = '\0';
    return g_strconcat(valid, "…", NULL);
}

double svg_paragraph(GString *out, const char *css_class, double x, double y, glong letters,
                     const char *text)
{
    enum { MOST_LINES = 6 };
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    const char *rest = valid;
    for (int line = 0; *rest && line < MOST_LINES; line++) {
        const char *end = g_utf8_offset_to_pointer(rest, MIN(g_utf8_strlen(rest, -1), letters));
        const char *space = *end ? g_strrstr_len(rest, end - rest + 1, " ") : NULL;
        end = space && space > rest ? space : end;
        g_autofree char *words = g_strndup(rest, (size_t)(end - rest));
        svg_label(out, css_class, x, y, words);
        rest = end + (*end == ' ');
        y += LEADING;
    }
    return y;
}

/* Returns where it ends. */
static double add_legend(GString *out, const Plot *plot, double y, bool has_marks)
{
    double x = 12;
    for (guint i = 0; i < plot->series->len; i++) {
        const Series *series = plot_series_at(plot, i);
        g_autofree char *name = g_utf8_make_valid(series->name, -1);
        double width = 36 + LETTER * (double)g_utf8_strlen(name, -1);
        if (!series->dots->len || !*name)
            continue;
        if (x > 12 && x + width > WIDTH) {
            x = 12;
            y += LINE;
        }
        g_string_append_printf(out,
                               "<g class=\"s%d\" transform=\"translate(%.0f %.0f) scale(1.4)\">",
                               series->style, x, y - 4);
        svg_mark(out, has_marks ? series->style : 1, 0, 0);
        y = svg_paragraph(g_string_append(out, "</g>"), "name", x + 10, y, LONGEST_NAME, name) -
            LEADING;
        x += width;
    }
    if (plot->baseline_name) {
        y += x > 12 ? LINE : 0;
        g_string_append_printf(out,
                               "<polyline class=\"curve baseline s%d\" points=\"4,%.0f 19,%.0f\"/>",
                               PLOT_STYLES - 1, y - 4, y - 4);
        svg_label(out, "name", 22, y, plot->baseline_name);
    }
    return x > 12 || plot->baseline_name ? y + 10 : y - LINE;
}

GString *svg_finish(GString *out, const Plot *plot, double bottom, bool has_marks)
{
    svg_label(out, "mid", (LEFT + RIGHT) / 2.0, bottom + 36, plot->x_title);
    if (plot->y_title) {
        g_string_append(out, "<g transform=\"rotate(-90)\">");
        svg_label(out, "mid", -(TOP + bottom) / 2, 13, plot->y_title);
        g_string_append(out, "</g>");
    }
    double height = add_legend(out, plot, bottom + 62, has_marks);
    g_auto(GStrv) notes = g_strsplit(plot->note ? plot->note : "", "\n", -1);
    for (char **note = notes; *note; note++)
        height = svg_paragraph(out, "note", 12, height + 14, 64, *note) - 10;
    g_autoptr(GString) start = g_string_new(NULL);
    g_string_printf(start, "<svg class=\"plot\" role=\"img\" viewBox=\"0 0 %d %.0f\">", WIDTH,
                    height);
    html_element(start, "title", plot->title);
    return g_string_append(g_string_prepend(out, start->str), "</svg>\n");
}
