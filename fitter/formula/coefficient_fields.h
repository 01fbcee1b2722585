/* The keys of the coefficients in a constants file. A new one goes at the end of its table. */
#pragma once

#include "fitter/formula/coefficients.h"
#include "harness/scenario/field_table.h"

extern const Field classic_row_fields[], memory_rule_fields[], verdict_rule_fields[],
    group_fields[], score_fields[], scale_fields[], type_cost_fields[], generation_fields[],
    architecture_fields[], component_fields[], fitted_component_fields[];
/* Those of scale_fields that forms 1 and 2 do not state. */
extern const Field later_scale_fields[];
