/* Prints each point of the tables with its terms and effects as a line of JSON, so that
 * scripts/bench_formula.py can solve the same problem in numpy and scipy. */
#include "fitter/constants/builtin.h"
#include "fitter/evidence/intake.h"
#include "fitter/fit/refit.h"
#include "fitter/formula/effects.h"

#include <stdio.h>
#include <stdlib.h>

static void on_note(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *text)
{
}

static Effect *list_effect(void *effects, const char *name, Level level, double prior_sd)
{
    cJSON *effect = cJSON_CreateObject();
    json_add_text(effect, "name", name);
    json_add_number(effect, "level", level);
    json_add_number(effect, "prior", prior_sd);
    cJSON_AddItemToArray(effects, effect);
    return NULL;
}

static void print_point(const Point *point, const FitPlan *plan)
{
    Row row = *point->rows[point->n_rows / 2];
    row.observation.tps = point->tps;
    g_autoptr(cJSON) json = cJSON_CreateObject();
    fields_to_json(observation_fields, &row.observation, json);
    Scenario scenario = point->scenario;
    Work work;
    work_init_measured(&work, plan->form, &plan->rules->memory, &scenario, NULL);
    cJSON *parts = cJSON_AddArrayToObject(json, "parts");
    for (int i = 0; i < work.n_parts; i++)
        cJSON_AddItemToArray(parts, json_new_number(work.parts[i].seconds));
    cJSON *effects = cJSON_AddArrayToObject(json, "effects");
    Sum *sum = sum_new(&work, list_effect, effects);
    const Factor *factor = sum->factors;
    for (cJSON *effect = effects->child; effect; effect = effect->next, factor++) {
        cJSON *indices = cJSON_AddArrayToObject(effect, "parts");
        for (int i = 0; i < factor->n_parts; i++)
            cJSON_AddItemToArray(indices, json_new_number(factor->parts[i]));
        json_add_number(effect, "slope", factor->slope);
    }
    free(sum);
    g_autofree char *line = json_print(json, false);
    puts(line);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_auto(Catalogues) catalogues = {0};
    g_autoptr(Evidence) evidence = evidence_new();
    g_autoptr(GArray) skipped = g_array_new(FALSE, FALSE, sizeof(Skipped));
    catalogues_load(&catalogues, NULL, NULL, &error);
    for (int i = 1; i < argc && !error; i++)
        intake_read(&(Intake){evidence, skipped, .note = on_note}, argv[i], NULL,
                    (Sink){&catalogues, .bandwidth_gbs = NAN}, &error);
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    g_autoptr(Constants) rules = builtin_constants(NULL, NULL);
    Coefficients coefficients = constants_coefficients(rules);
    FitPlan plan = {NULL, rules, coefficients_form(&coefficients, NULL), (const char *[]){NULL}, 1};
    g_autoptr(GArray) points = refit_points(evidence, &plan);
    for (guint i = 0; i < points->len; i++)
        print_point(&g_array_index(points, Point, i), &plan);
    return 0;
}
