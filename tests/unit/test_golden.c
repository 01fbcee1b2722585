/* The golden predictions reach every number of the released forms, so tests/test_golden.py fails if
 * one of them is changed, or the term that it scales. */
#include "fitter/constants/builtin.h"
#include "fitter/formula/coefficient_fields.h"
#include "fitter/formula/speed.h"
#include "fitter/import/observation.h"
#include "harness/base/csv.h"

#define RELEASED "tests/fixtures/released/"

#define SCALE_NAME(name, meaning) #name,

typedef struct {
    const char *constants, *rows, *devices;
    const char *const *elsewhere; /* scales that these rows cannot show */
    bool reaches_later;           /* also the formula's scales that it takes from form 3 */
} Release;

static GArray *read_scenarios(const char *path, const Catalogues *catalogues, GStringChunk *strings)
{
    GArray *scenarios = g_array_new(FALSE, FALSE, sizeof(Scenario));
    g_autoptr(TextReader) text = text_open(path, NULL);
    g_autoptr(CsvReader) reader =
        csv_reader_new(text, observation_fields, (const char *[]){"device", NULL}, NULL);
    Observation row;
    for (observation_init(&row); csv_reader_next(reader, &row, NULL); observation_init(&row)) {
        fields_keep(observation_fields, &row, strings);
        observation_complete(&row, catalogues);
        Scenario scenario = observation_scenario(&row);
        g_array_append_val(scenarios, scenario);
    }
    return scenarios;
}

static Rate rate_of(const Coefficients *coefficients, const Scenario *scenario)
{
    Estimate estimate;
    speed_estimate(coefficients, FORMULA_STRUCTURAL, scenario, &estimate);
    return estimate.rate;
}

static void test_every_scale_shows(const void *data)
{
    static const char *const of_the_formula[] = {RANGE_SCALES(SCALE_NAME) GUESS_SCALES(SCALE_NAME)
                                                     NULL};
    const Release *release = data;
    g_auto(Catalogues) catalogues = {0};
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    g_ptr_array_add(devices, (char *)release->devices);
    g_assert_true(catalogues_load(&catalogues, devices, NULL, NULL));
    g_autoptr(Constants) constants = builtin_constants(release->constants, NULL);
    g_autoptr(GArray) scenarios = read_scenarios(release->rows, &catalogues, constants->strings);
    Coefficients coefficients = constants_coefficients(constants);
    g_autofree Rate *rates = g_new(Rate, scenarios->len);
    for (guint i = 0; i < scenarios->len; i++)
        rates[i] = rate_of(&coefficients, &g_array_index(scenarios, Scenario, i));
    for (const Field *field = scale_fields; field->name; field++) {
        double *scale = &FIELD_AT(double, field, &g_array_index(constants->forms, Form, 0).scales);
        double released = *scale;
        bool is_wanted = !fields_find(later_scale_fields, field->name) ||
                         (release->reaches_later && g_strv_contains(of_the_formula, field->name));
        bool shows = !released || !is_wanted || g_strv_contains(release->elsewhere, field->name);
        *scale = released * 1.2;
        for (guint i = 0; !shows && i < scenarios->len; i++) {
            Rate rate = rate_of(&coefficients, &g_array_index(scenarios, Scenario, i));
            shows = fabs(rate.high_tps / rates[i].high_tps - 1) > 1e-3;
        }
        *scale = released;
        if (shows)
            continue;
        g_test_message("no golden prediction depends on %s", field->name);
        g_test_fail();
    }
}

int main(int argc, char **argv)
{
    /* These act on offloading, on constants with no validation or on a calibrated prefill's span,
     * which golden.jsonl and the other files' rows reach. */
    static const char *const beyond_first[] = {
        "copied_from_batch", "bus_gbs", "slow_bus_gbs", "fast_bus_gbs", "assumed_span",
        "small_sd",          NULL};
    /* The first two are as above, the next three set no rate in a table, and the others are limits
     * that no row meets. */
    static const char *const beyond_second[] = {"assumed_span",
                                                "small_sd",
                                                "cpu_request_flops",
                                                "measured_gbs_ratio",
                                                "lean_build",
                                                "most_cores",
                                                "least_head_dim",
                                                "most_reach",
                                                "measured_excess",
                                                "most_expert_share",
                                                "least_own_output_bits",
                                                "most_dynamic_ratio",
                                                NULL};
    static const Release first = {"2027-01-02.1", RELEASED "golden.csv", RELEASED "devices.csv",
                                  beyond_first, false};
    static const Release second = {"2027-01-02.3", RELEASED "a9c0e6f/golden.csv.gz",
                                   RELEASED "a9c0e6f/devices.csv", beyond_second, true};
    g_test_init(&argc, &argv, NULL);
    g_test_set_nonfatal_assertions();
    g_test_add_data_func("/golden/every-scale-of-form-1-shows", &first, test_every_scale_shows);
    g_test_add_data_func("/golden/every-scale-of-form-2-shows", &second, test_every_scale_shows);
    return g_test_run();
}
