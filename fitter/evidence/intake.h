/* Reads what a user gives to a fit: its measurements become evidence, and the rest is named. */
#pragma once

#include "fitter/evidence/evidence.h"
#include "fitter/import/sink.h"

/* A row or a run that is no measurement of anything, and is not kept. */
typedef struct {
    const char *input, *reason;
    const char *subject; /* "rtx-3090 cuda llama-2-7b Q4_0"; may be NULL */
    double tps;
    guint32 line;
} Skipped;

typedef struct {
    Evidence *evidence;
    GArray *skipped; /* of Skipped, whose texts are the evidence's */
    bool insist, classic_only;
    /* Gets what was recognised in a log and what was not. */
    void (*note)(void *data, const char *text);
    void *data;
    const char *machine; /* of all rows but those of a table that names theirs; may be NULL */
} Intake;

/* A run folder or a file. name is its name within a folder of inputs, or NULL. Of reading, only the
 * catalogues and what the user says of logs count. After a fault none of the file's rows stay,
 * unless the evidence is full. */
bool intake_read(const Intake *intake, const char *path, const char *name, Sink reading,
                 GError **error);

/* Names the row's device, backend, model and quantisation. Free with g_free. */
char *intake_subject(const Observation *row);
