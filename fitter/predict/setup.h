/* What the user says of how a model is run, and whether the engine can take it. */
#pragma once

#include "fitter/predict/question.h"

typedef struct {
    SubjectOptions subject;
    TargetOptions target;
    const char *use_case, *cache_type;
    double context, prompt, cached, output, min_tps;
    Settings settings;
} Setup;

/* Where the figures come from. Each may be NULL. */
typedef struct {
    const char *formula, *constants;
    GPtrArray *devices, *models; /* paths of further catalogues */
} Sources;

Setup setup_unknown(void);
/* Gives a question that has its constants the engine, the settings and the turn. */
bool setup_take(const Setup *setup, Question *question, GError **error);

/* The question's subject or target may be NULL. */
bool setup_check(const Question *question, GError **error);
