/* What may differ between two cells that are compared, and what may not. */
#pragma once

#include "harness/record/record.h"

/* BY_SETUP lets all settings differ at once, but the text. BY_SETTING plus a SettingId is that
 * setting. */
typedef enum {
    BY_DEVICE,
    BY_ENGINE,
    BY_BACKEND,
    BY_BUILD,
    BY_QUANT,
    BY_ARGS,
    BY_SETUP,
    BY_CACHE_TYPE,
    BY_SETTING,
    AXIS_COUNT = BY_SETTING + SETTING_COUNT
} Axis;

#define BY(column) ((Axis)(BY_SETTING + SETTING_##column))

/* In the order of Axis; ends with NULL. */
extern const char *const axis_names[];

/* The settings that differ along an axis. */
SettingSet axis_settings(Axis axis);

/* A run's settings, with those that its record leaves out because they go without saying. */
Settings rules_settings(const Record *run);

/* Whether two runs are of one model on what the axis keeps fixed, so that somebody would take
 * them for a comparison. */
bool rules_are_counterparts(Axis axis, const Record *a, const Record *b);

/* Whether the engines read the model from different weight formats. */
bool rules_are_packages(Axis axis, const Record *a, const Record *b);

/* Counts what differs and must not. If text is given, adds "n_threads (2 against 4), ...". */
guint rules_confounders(Axis axis, const Record *a, const Record *b, GString *text);

/* Adds the settings that differ as the runs' own arguments ask, in the same words. */
void rules_set_by_arguments(const Record *a, const Record *b, GString *text);

/* The Fields in which these Records, all of them, agree exactly if they may be compared at all. */
GPtrArray *rules_exact_fields(Axis axis, const GPtrArray *runs);

/* Adds the names of what must agree and cannot be checked, since an engine does not report it. */
void rules_unchecked(Axis axis, const Record *a, const Record *b, GString *text);
