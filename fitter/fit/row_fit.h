/* One row of the classic formula from its points, by non-negative least squares on relative error.
 */
#pragma once

#include "fitter/fit/classic_points.h"

/* Each fills in the row, or returns why it cannot, to be freed with g_free. points is of
 * ClassicPoint, alike in backend and class, sorted by device. before is the row that they join, or
 * NULL: it stands in for its own points, with their weight. */

/* Every device weighs the same, and the span is that of the fit's own deviations. */
char *row_fit_backend(const GPtrArray *points, const ClassicRow *before, size_t min_devices,
                      ClassicRow *row);
/* For one device's points. The span comes from leaving out one model at a time. */
char *row_fit_device(const GPtrArray *points, const ClassicRow *before, ClassicRow *row);
