/* A scenario, its measured rate and their origin: a row of a table, a record or a line of a log. */
#pragma once

#include "fitter/import/catalogues.h"
#include "harness/record/record.h"
#include "harness/scenario/scenario.h"

/* observation_fields says what each member means. */
typedef struct {
    Scenario scenario; /* as it is stated; observation_scenario adds what follows from that */
    double tps, tps_stddev, run;
    /* Unlike cards, as cards_spell writes them. The device is then the first with the id of all. */
    const char *cards;

    /* What keeps measurements apart, though no formula reads it. */
    const char *driver, *build, *build_commit, *cpu_features;
    double context;
    Flag synthetic;

    /* Its origin. */
    const char *source, *source_url, *source_license, *provenance, *date;
    const char *device_raw, *model_raw, *model_file, *flag;
    Flag pick;
    bool size_is_estimated; /* from the parameters and the quantisation */

    /* Only a run record tells these. */
    bool is_record, bandwidth_is_measured;
    Flag disturbed; /* unknown for a run that was too short to watch */
} Observation;

/* Every column that is read, and those of them that import writes. */
extern const Field observation_fields[], observation_import_fields[];
/* The columns that a table needs. */
extern const char *const observation_required[];

/* Marks everything unknown. */
void observation_init(Observation *observation);
/* Borrows the record's texts. A record that is not measured gives no rate. */
Observation observation_from_record(const Record *record);

/* Fills what the row leaves unknown of its device and shape from the catalogues, gives both
 * their catalogue ids, and spells the backend our way. A table fills only some of the device and
 * the shape, so call observation_init before each row. An unnamed machine stays unnamed. */
void observation_complete(Observation *observation, const Catalogues *catalogues);

/* Of a completed observation. Borrows its texts. */
Scenario observation_scenario(const Observation *observation);

/* llama.cpp's build number; NAN if it is missing or under 1,000, as in packaged builds. */
double observation_build_number(const Observation *observation);
