/* Which points the structural formula takes, and what its groups say of them. */
#pragma once

#include "fitter/evidence/points.h"

/* For each test. More would slow the fit and teach it nothing, so they are thinned evenly. */
enum { STRUCTURAL_MAX_POINTS = 8000, STRUCTURAL_MAX_DEVICES = 2000 };

/* Points that stand side by side. */
typedef struct {
    const Point *const *items;
    size_t count;
} PointRun;

/* Those of one test that the formula takes. It says so in any that are past the limits. */
GPtrArray *coverage_choose(GArray *points, bool generates);

/* The contributor of a published point; NULL for the user's own. */
static inline const char *point_publisher(const Point *point)
{
    return point->rows[0]->observation.source_url ? point->contributor : NULL;
}

static inline PointRun point_run(const GPtrArray *points)
{
    return (PointRun){(const Point *const *)points->pdata, points->len};
}

/* Each takes the first device's or backend's points off rest, and is false if none are left. */
bool point_run_device(PointRun *rest, PointRun *device);
bool point_run_backend(PointRun *rest, PointRun *backend);

/* Adds the points to the group's counts and ranges, which may be unknown so far. */
void coverage_add(Group *group, PointRun points, const Form *form);

size_t coverage_contributors(PointRun points);
