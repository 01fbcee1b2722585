/* The models and devices whose speeds the site shows. */
#pragma once

#include "fitter/import/observation.h"
#include "fitter/predict/setup.h"

enum { GRID_MAX_MODELS = 100, GRID_MAX_DEVICES = 300 };

/* As the user gave them; a list that is NULL means the usual ones. */
typedef struct {
    GPtrArray *models, *devices;
    Setup setup; /* what all cells share */
    Sources sources;
} GridOptions;

typedef struct {
    Setup setup;
    Question question; /* lacks its subject and target */
    GPtrArray *subjects, *targets;
    guint own;              /* so many targets, at the start, are single machines */
    const Subject *typical; /* the model that devices are compared by */
    const Target *typical_target;
    Catalogues catalogues;
} Grid;

/* Borrows from its arguments. Clear it even if it fails. Of the usual models and devices, those
 * that cannot take the set-up are left out. */
bool grid_open(Grid *grid, const Constants *constants, const GridOptions *options, GError **error);
/* Each machine that the constants know. */
void grid_add_own_devices(Grid *grid, const Constants *constants);
void grid_clear(Grid *grid);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Grid, grid_clear)

/* A device's full name, or else its id. */
const char *grid_device_name(const Device *device);
