/* An observation with the notes that a store keeps on it: a line of an evidence file. */
#pragma once

#include "fitter/import/observation.h"

#define ROW_FITTED "fitted"
#define ROW_HELD_BACK "held back"
#define ROW_LEFT_OUT "left out"
/* The reason of a copy. */
#define ROW_GIVEN_TWICE "given twice"

/* Where a given row's machine has its name from. */
typedef enum { MACHINE_NAMED, MACHINE_BY_DEFAULT, MACHINE_BY_INPUT } MachineOrigin;

typedef struct {
    Observation observation;
    const char *input;       /* the file's name, or its path within a folder of inputs */
    const char *path_digest; /* tells inputs of one name apart; NULL if the path is unknown */
    double line;
    Flag insist;                 /* fitted even if it is doubtful */
    Flag classic_only;           /* it was given to that formula alone */
    const char *status, *reason; /* by the last fit */

    /* The rest is not stored. */
    MachineOrigin machine_origin;
    guint reading;     /* which of this command's files gave it, from 1 */
    bool is_given;     /* by this command */
    bool is_kept;      /* an earlier one knew the measurement; a row may be both */
    bool is_copy;      /* another row stands for the same measurement */
    const char *doubt; /* why screening holds it back */
} Row;

/* The columns of an evidence file. */
const Field *row_fields(void);

/* The columns that say what was measured, in the order that rows are sorted by. */
typedef enum {
    KEY_DEVICE, /* with its backend and hobbling */
    KEY_MODEL,  /* its name and quantisation */
    KEY_WORK,   /* the test and every setting */
    KEY_BUILD,  /* with the engine, the driver and the host */
    KEY_SPECS,  /* the file's size, then the model's shape and the device's specs */
    KEY_RATE,   /* with what tells repeats apart */
    ROW_KEYS,
} RowKey;

const Field *row_key_fields(RowKey key);
/* By the keys from first to last. Unknown values come first. */
int row_compare(const Row *a, const Row *b, RowKey first, RowKey last);

/* A set of rows of one evidence, in which two are equal if they are one measurement, wherever each
 * was read and whichever machine it is put down to. */
GHashTable *row_set_new(void);

/* Spells the row one way, so that rows which mean the same are equal, also after being stored.
 * Passwords and the home folder are taken out. Texts are then in strings. */
void row_normalise(Row *row, GStringChunk *strings);

/* Sets the status, unless it has one. */
void row_leave_out(Row *row, const char *reason);
