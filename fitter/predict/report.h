/* Predictions as text and JSON. */
#pragma once

#include "fitter/predict/advice.h"

/* Lines for people, without their ends. Free with g_ptr_array_unref. */
GPtrArray *report_lines(const Question *question, const Advice *advice, bool explain);
cJSON *report_json(const Question *question, const Advice *advice);
/* Each card by itself, or the one memory. */
cJSON *report_devices_json(const Scenario *scenario, const Placement *placement);

/* What all rows of a list have in common. The question's subject or its target is NULL. */
GPtrArray *report_heading(const Question *question);
cJSON *report_heading_json(const Question *question);
