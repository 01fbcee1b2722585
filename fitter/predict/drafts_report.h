/* What speculation brings, as text and JSON. */
#pragma once

#include "fitter/predict/advice.h"

/* Sentences, of which the first starts a labelled line. Empty if there is nothing to say. Free with
 * g_ptr_array_unref. */
GPtrArray *drafts_lines(const Advice *advice);
/* Without the command; a JSON null if there is nothing to say. */
cJSON *drafts_json(const Advice *advice);
