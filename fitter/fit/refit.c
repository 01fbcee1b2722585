#include "fitter/fit/refit.h"

#include "fitter/constants/builtin.h"
#include "fitter/constants/file.h"
#include "fitter/evidence/credits.h"
#include "fitter/evidence/held_rows.h"
#include "fitter/evidence/screening.h"
#include "fitter/evidence/selection.h"

void fit_outcome_clear(FitOutcome *outcome)
{
    g_clear_pointer(&outcome->notes, g_array_unref);
    g_clear_pointer(&outcome->structural.comparisons, g_array_unref);
}

GArray *refit_points(Evidence *evidence, const FitPlan *plan)
{
    evidence_spell_machines(evidence);
    GArray *points = points_new(evidence, NULL, CELLS_BY_MACHINE, plan->base);
    selection_structural(evidence, points, plan);
    screening_apply(evidence, points, plan);
    for (guint i = 0; i < points->len; i++) {
        Point *point = &g_array_index(points, Point, i);
        for (guint j = 0; j < point->n_rows; j++)
            if (point->rows[j]->classic_only == FLAG_YES)
                point->rows[j] = NULL;
    }
    held_rows_leave_out(points, FORMULA_STRUCTURAL, plan);
    points_select(evidence, points);
    return points;
}

static StructuralOutcome fit_structural(Constants *constants, Evidence *evidence,
                                        const FitPlan *plan)
{
    g_autoptr(GArray) points = refit_points(evidence, plan);
    StructuralOutcome outcome = structural_fit(constants, points, plan);
    held_rows_add(constants, points, FORMULA_STRUCTURAL, plan);
    points_mark_rows(points);
    return outcome;
}

static const char *digest_inputs(Evidence *evidence, GStringChunk *strings)
{
    g_autoptr(GArray) points = points_new(evidence, ROW_FITTED, CELLS_ACROSS_MACHINES, NULL);
    g_autofree const Point **all = g_new(const Point *, points->len + 1);
    for (guint i = 0; i < points->len; i++)
        all[i] = &g_array_index(points, Point, i);
    g_autofree char *digest = points_digest(all, points->len);
    return g_string_chunk_insert(strings, digest);
}

Constants *refit(Evidence *evidence, FitPlan plan, FitOutcome *outcome)
{
    Constants *constants = constants_new_like(plan.rules);
    g_autoptr(GArray) newest = forms_new();
    forms_add_builtin(newest, forms_newest(), constants->strings);
    plan.form = plan.form ? plan.form : (const Form *)newest->data;
    g_auto(FitOutcome) found = {.structural = fit_structural(constants, evidence, &plan)};
    found.notes = classic_fit(constants, evidence, &plan);
    credits_add(constants, evidence, plan.base);
    constants->inputs_digest = digest_inputs(evidence, constants->strings);
    constants_seal(constants);
    if (outcome) {
        *outcome = found;
        found = (FitOutcome){0};
    }
    return constants;
}

void refit_name(Constants *constants, const char *version)
{
    constants->version = g_string_chunk_insert(constants->strings, version);
    for (guint i = 0; i < constants->rows->len; i++) {
        ClassicRow *row = &g_array_index(constants->rows, ClassicRow, i);
        if (row->carried_over != FLAG_YES)
            row->fitted_in = constants->version;
    }
}
