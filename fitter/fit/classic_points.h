/* The points of the classic formula. It knows no machines, so a cell holds the rows of all. */
#pragma once

#include "fitter/evidence/points.h"
#include "fitter/formula/classic.h"

typedef struct {
    Point *point;
    const char *model, *quant;
    ClassicWork work;
    const char *last_time; /* of its newest row, if the rows give a time of day */
    bool is_lone;          /* far from its backend's row, and no other machine agrees */
    bool by_device_row;    /* as fitted_tps is */
    double fitted_tps;     /* by the first row of constants that took it */
} ClassicPoint;

typedef struct {
    GArray *cells; /* of Point */
    GArray *all;   /* of ClassicPoint, one for each */
} ClassicPoints;

/* Of the screened rows that the formula takes. It gives the others their reason. */
ClassicPoints classic_points_new(Evidence *evidence, const FitPlan *plan);
void classic_points_clear(ClassicPoints *points);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ClassicPoints, classic_points_clear)
