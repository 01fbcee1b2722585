/* Fills in what a record says of its campaign, machine, engine and model. */
#pragma once

#include "harness/campaign/plan.h"
#include "harness/record/records.h"

#define BANDWIDTH_MEASURED "measured"

typedef struct {
    Campaign *campaign;
    double ram_gbs; /* NAN until a run needs it, and while other work disturbs its measuring */
} MetadataSource;

bool cell_is_local(const PlanCell *cell);

/* A record with no figures yet. engine is NULL if it never started. Texts borrow from the
 * arguments. The first call for an engine that reads system RAM measures that for a second, so no
 * engine may be at work. */
Record metadata_record(MetadataSource *source, const PlanCell *cell, Engine *engine);
/* Takes the RAM's bandwidth from earlier runs, if there are any and they have it. */
void metadata_recall(MetadataSource *source, const Records *records);
/* Removes the keys and paths that servers echo in their errors and names. engine may be NULL. */
void metadata_scrub(MetadataSource *source, const Engine *engine, Record *record);

/* What the campaign calls its device. It has no id if it names none, and no kind if no catalogue
 * knows it. */
Device metadata_named_device(const Campaign *campaign);
