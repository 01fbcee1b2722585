#include "fitter/fit/validation.h"

#include "fitter/fit/machine_fit.h"
#include "fitter/formula/cases.h"
#include "fitter/formula/speed.h"

#include <string.h>

typedef struct {
    const char *name;
    size_t points;
    guint number; /* by falling size */
} Member;

typedef struct {
    PointRun points;
    const FitPlan *plan;
    guint *units; /* each point's */
    guint n_units;
    bool is_by_contributor;
    int fold;
    GArray *trials;
    Convergence *convergence;
} Validation;

Rate validation_predict(const Coefficients *coefficients, const Point *point, bool as_machine,
                        double *sd)
{
    Scenario scenario = point->scenario;
    Workload *workload = &scenario.workload;
    scenario.machine = as_machine ? scenario.machine : NULL;
    workload->n_tokens = known_or(workload->n_tokens, scenario_generates(&scenario) ? 128 : 512);
    Estimate estimate = {.rate = {NAN, NAN, NAN}};
    if (coefficients->n_groups)
        speed_of_measured(coefficients, FORMULA_STRUCTURAL, &scenario, &estimate);
    if (sd)
        *sd = estimate.devices->sd;
    return estimate.rate;
}

static int largest_first(const void *first, const void *second)
{
    const Member *a = *(const Member *const *)first;
    const Member *b = *(const Member *const *)second;
    return a->points != b->points ? (a->points < b->points ? 1 : -1) : strcmp(a->name, b->name);
}

/* Numbers them by size, so that dealing them in turn gives folds that are alike. A machine is one
 * contributor's, whatever sources its rows name. */
static void number_units(Validation *validation)
{
    PointRun points = validation->points;
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) of_point = g_ptr_array_new();
    for (PointRun machine; point_run_take(&points, SAME_MACHINE, &machine);) {
        const Point *first = *machine.items;
        const char *name =
            validation->is_by_contributor ? first->contributor : first->scenario.device.id;
        Member *unit = g_hash_table_lookup(by_name, name);
        if (!unit) {
            g_ptr_array_add(all, unit = g_memdup2(&(Member){.name = name}, sizeof *unit));
            g_hash_table_insert(by_name, (char *)name, unit);
        }
        unit->points += machine.count;
        for (size_t i = 0; i < machine.count; i++)
            g_ptr_array_add(of_point, unit);
    }
    g_ptr_array_sort(all, largest_first);
    for (guint i = 0; i < all->len; i++)
        ((Member *)all->pdata[i])->number = i;
    for (guint i = 0; i < of_point->len; i++)
        validation->units[i] = ((const Member *)of_point->pdata[i])->number;
    validation->n_units = all->len;
}

static void try_points(const Validation *validation, const Coefficients *fitted, PointRun points,
                       LeftOutKind kind)
{
    guint unit = validation->units[points.items - validation->points.items];
    for (size_t i = 0; i < points.count; i++) {
        const Scenario *scenario = &points.items[i]->scenario;
        Placement placement = placement_of_measured(scenario, &fitted->memory, FORMULA_STRUCTURAL);
        Trial trial = {points.items[i],  kind, case_of(scenario, &placement),
                       validation->fold, unit, .is_by_contributor = validation->is_by_contributor};
        trial.tps = validation_predict(fitted, trial.point, kind == LEFT_OUT_MODELS, &trial.sd).tps;
        if (known(trial.tps))
            g_array_append_val(validation->trials, trial);
    }
}

/* As its owner would: fits every other model, and asks for the rest. */
static void try_own_models(const Validation *validation, Constants *fold, PointRun machine)
{
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    size_t models = 0;
    for (PointRun rest = machine, model; point_run_take(&rest, SAME_MODEL, &model); models++)
        for (size_t i = 0; models % 2 == 0 && i < model.count; i++)
            g_ptr_array_add(given, model.items[i]);
    if (models < 2)
        return;
    Coefficients fitted = constants_coefficients(fold);
    g_autoptr(Constants) own = constants_new_like(fold);
    const Group *group = machine_fit(own, point_run(given), &fitted, validation->plan->form,
                                     validation->convergence);
    constants_put_group(fold, group, (const Form *)own->forms->data);
    fitted = constants_coefficients(fold);
    models = 0;
    for (PointRun model; point_run_take(&machine, SAME_MODEL, &model); models++)
        if (models % 2)
            try_points(validation, &fitted, model, LEFT_OUT_MODELS);
}

static void try_fold(const Validation *validation, PoolFit *fit, guint folds)
{
    PointRun all = validation->points;
    g_autofree bool *left_out = g_new(bool, all.count);
    for (size_t i = 0; i < all.count; i++)
        left_out[i] = (int)(validation->units[i] % folds) == validation->fold;
    g_autoptr(Constants) fold = constants_new_like(validation->plan->rules);
    convergence_add(validation->convergence, pool_fit_without(fit, left_out, fold));
    for (PointRun rest = all, machine; point_run_take(&rest, SAME_MACHINE, &machine);) {
        if (!fold->groups->len || !left_out[machine.items - all.items])
            continue;
        Coefficients fitted = constants_coefficients(fold);
        try_points(validation, &fitted, machine, LEFT_OUT_DEVICES);
        try_own_models(validation, fold, machine);
    }
}

static int compare_trials(const void *first, const void *second)
{
    const Trial *a = first;
    const Trial *b = second;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind
                              : (a->point > b->point) - (a->point < b->point);
}

GArray *validation_run(PoolFit *fit, PointRun points, const FitPlan *plan, const Form *dealing,
                       Convergence *convergence)
{
    g_autofree guint *units = g_new0(guint, points.count);
    Validation validation = {points,
                             plan,
                             units,
                             .is_by_contributor = true,
                             .trials = g_array_new(FALSE, FALSE, sizeof(Trial)),
                             .convergence = convergence};
    number_units(&validation);
    if (validation.n_units < dealing->scales.least_contributors) {
        validation.is_by_contributor = false;
        number_units(&validation);
    }
    guint folds = MIN((guint)dealing->scales.folds, validation.n_units);
    for (; folds > 1 && validation.fold < (int)folds; validation.fold++)
        try_fold(&validation, fit, folds);
    g_array_sort(validation.trials, compare_trials);
    return validation.trials;
}
