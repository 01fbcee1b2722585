/* Runs of points, and what a group says of those that it was fitted to. */
#pragma once

#include "fitter/evidence/points.h"

/* Points of one test that stand side by side, in their order. */
typedef struct {
    Point *const *items;
    size_t count;
} PointRun;

static inline PointRun point_run(const GPtrArray *points)
{
    return (PointRun){(Point *const *)points->pdata, points->len};
}

/* What the points of a run have in common. Each includes those before it. */
typedef enum { SAME_BACKEND, SAME_DEVICE, SAME_MACHINE, SAME_MODEL, SAME_FILE } Likeness;

/* Takes the first points off rest that are so alike, and is false if none are left. */
bool point_run_take(PointRun *rest, Likeness likeness, PointRun *run);
size_t point_run_count(PointRun points, Likeness likeness);

static inline Test point_test(const Point *point)
{
    return scenario_generates(&point->scenario) ? TEST_GENERATION : TEST_PREFILL;
}

/* Adds the points to the group's counts and ranges, which may be unknown so far. */
void coverage_add(Group *group, PointRun points, const Form *form);
/* A short name for the points, and for what they join (which may be NULL). */
const char *coverage_digest(PointRun points, const char *joined, GStringChunk *strings);
