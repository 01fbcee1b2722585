/* Which machines run a model, or which models run on a machine: best verdict and fastest first. */
#pragma once

#include "fitter/predict/question.h"
#include "harness/base/table.h"

typedef struct {
    Table *table;
    size_t not_running; /* those left out by their verdict or their speed */
    size_t not_known;   /* and those for which a figure is missing */
} Survey;

/* The question lacks its target. options holds what all devices share, such as a backend. */
void survey_devices(Survey *survey, const Question *question, const TargetOptions *options,
                    const DeviceCatalogue *catalogue);
/* The question lacks its subject. */
void survey_models(Survey *survey, const Question *question, const SubjectOptions *options,
                   const ModelCatalogue *catalogue);
