/* Sorts records into groups that agree in some fields. */
#pragma once

#include "harness/record/median.h"
#include "harness/record/records.h"

/* A run that failed knows few settings, so it is placed by these alone. */
#define GROUP_PLANNED_FIELDS                                                                       \
    "machine", "model", "quant", "test", "n_tokens", "track", "engine", "label"

/* The fields in which the runs of one cell agree: machine, engine, build, model, track, protocol
 * and every setting. Ends with NULL. */
extern const char *const group_cell_fields[];

/* The groups, as GPtrArrays of the records in their order, sorted by the fields' values. Takes
 * the records that accept takes. names are those of record_fields, and end with NULL. */
GPtrArray *group_records(const Records *records, const char *const *names,
                         bool (*accept)(const Record *record));

/* Of some Fields of a record that a Records holds. */
guint group_hash(const Record *record, const GPtrArray *fields);

/* Orders two records by the named fields. An unknown value comes first. */
int group_compare(const Record *a, const Record *b, const char *const *names);

/* Of a number of the record, among the runs that are ok and have it. NULL names record_rate. */
Median group_median(const GPtrArray *runs, const char *name);
/* All accepted over all drafted tokens; unknown if nothing was drafted. */
double group_acceptance(const GPtrArray *runs);
/* Whether at least half of the runs were, so that their median can have moved. */
bool group_was_disturbed(const GPtrArray *runs);
