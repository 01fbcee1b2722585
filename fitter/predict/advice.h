/* An answer with what to do about it. */
#pragma once

#include "fitter/advice/drafts.h"
#include "fitter/predict/alternatives.h"

typedef struct {
    Answer answer;
    CommandLine command, server; /* empty where it does not run */
    Table *alternatives;         /* may be NULL */
    Nearest *nearest;            /* where it does not run; may be NULL */
    char *stand_in_note;         /* where the command names no real file */
    bool has_drafts;
    Drafts drafts;
    CommandLine drafts_command, drafts_server;
    GPtrArray *notes;
    Table *machines; /* the user's machines of the kind that was asked for, with their figures */
} Advice;

Advice *advice_new(const Question *question, const ModelCatalogue *catalogue);
void advice_free(Advice *advice);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Advice, advice_free)
