/* What all plots share: scales with their ticks, marks, the legend and the frame. */
#pragma once

#include "fitter/publish/plot.h"

/* In the SVG's units, which are about a phone's pixels. */
enum { WIDTH = 440, LEFT = 68, RIGHT = WIDTH - 24, TOP = 10, LINE = 18, LETTER = 7 };

typedef struct {
    double min, max;
    double from, to; /* where they are drawn */
    double step;     /* between the ticks of a linear scale; 0 in a logarithmic one */
} Scale;

/* Each is widened to round values. */
Scale scale_logarithmic(double min, double max, double from, double to);
Scale scale_linear(double min, double max, double from, double to);
/* Logarithmic, holds 1, and is hardly widened. */
Scale scale_of_ratios(double min, double max, double from, double to);
double scale_place(const Scale *scale, double value);

/* The extremes of the dots. Those of x are in x and y, and those of y in low and high. */
Dot plot_extent(const Plot *plot);

static inline Series *plot_series_at(const Plot *plot, guint index)
{
    return &g_array_index(plot->series, Series, index);
}

void svg_label(GString *out, const char *css_class, double x, double y, const char *text);
/* Breaks the text at spaces, into lines of at most so many letters. Returns the next line's y. */
double svg_paragraph(GString *out, const char *css_class, double x, double y, glong letters,
                     const char *text);
void svg_line(GString *out, const char *css_class, double x1, double y1, double x2, double y2);
void svg_mark(GString *out, int style, double x, double y);
void svg_tick(GString *out, Language *language, const Scale *x, const Scale *y, bool on_x,
              double value);
void svg_round_ticks(GString *out, Language *language, const Scale *x, const Scale *y, bool on_x);
void svg_ratio_ticks(GString *out, Language *language, const Scale *x, const Scale *y);
/* Free with g_free. */
char *svg_shorten(const char *name);
/* Puts the titles and the legend round what out holds, which ends at bottom. */
GString *svg_finish(GString *out, const Plot *plot, double bottom, bool has_marks);
