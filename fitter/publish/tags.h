/* The numbers beside the dots of a path. */
#pragma once

#include "fitter/publish/axes.h"

/* Each goes to the nearest place that is inside the frame and clear of all dots and other tags. One
 * that finds none is left out; its neighbours on the path tell it. */
void tags_add(GString *out, const Plot *plot, const Scale *x, const Scale *y);
