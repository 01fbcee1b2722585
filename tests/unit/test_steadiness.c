#include "fitter/fit/steadiness.h"

#include <glib.h>
#include <gsl/gsl_randist.h>
#include <math.h>

enum { TRIALS = 400, CELLS = 12, ROUNDS = 4, COUNT = CELLS * ROUNDS };
static const double usual_sd = 0.03, usual_freedom = 2;
static gsl_rng *dice;

typedef struct {
    double noise, drift;
    double warming;   /* the log rate that is lost, with a time constant of 15 % of the session */
    double disturbed; /* the share of runs at half their speed */
    bool is_in_order; /* a cell's repeats follow each other */
} Machine;

/* A cell's log rate is its number, when the machine is warm and before it drifts. */
static Steadiness measure(Machine machine, Replicate *replicates)
{
    unsigned order[CELLS];
    for (unsigned i = 0; i < CELLS; i++)
        order[i] = i;
    for (unsigned i = 0; i < COUNT; i++) {
        if (i % CELLS == 0)
            gsl_ran_shuffle(dice, order, CELLS, sizeof *order);
        unsigned cell = machine.is_in_order ? i / ROUNDS : order[i % CELLS];
        double when = i / (COUNT - 1.0);
        double log_tps = cell + gsl_ran_gaussian(dice, machine.noise) + machine.drift * when +
                         machine.warming * exp(-when / 0.15) -
                         G_LN2 * (gsl_rng_uniform(dice) < machine.disturbed);
        replicates[i] = (Replicate){cell, 7, 1000 + 60 * when, log_tps, NAN};
    }
    return steadiness_of(replicates, COUNT, usual_sd, usual_freedom);
}

typedef struct {
    double noise, sd, most_sd, noise_held, drift_held, warmed, warm_bias;
} Means;

static Means simulate(Machine machine)
{
    gsl_rng_set(dice, 1);
    Means means = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        Replicate replicates[COUNT];
        Steadiness found = measure(machine, replicates);
        means.noise += found.noise / TRIALS;
        means.sd += found.sd / TRIALS;
        means.most_sd = fmax(means.most_sd, found.sd);
        means.noise_held +=
            (found.noise_low <= machine.noise && machine.noise <= found.noise_high) * 1.0 / TRIALS;
        means.drift_held +=
            (found.drift_low <= machine.drift && machine.drift <= found.drift_high) * 1.0 / TRIALS;
        means.warmed += found.has_warmed * 1.0 / TRIALS;
        for (const Replicate *one = replicates; one < replicates + COUNT; one++) {
            g_assert_true(found.has_warmed || one->warm_log_tps == one->log_tps);
            means.warm_bias += (one->warm_log_tps - one->cell) / COUNT / TRIALS;
        }
    }
    g_test_message("noise %.3f, sd %.3f to %.3f, held %.2f and %.2f, warmed %.3f, bias %.3f",
                   means.noise, means.sd, means.most_sd, means.noise_held, means.drift_held,
                   means.warmed, means.warm_bias);
    return means;
}

static void test_steady(void)
{
    Means means = simulate((Machine){.noise = 0.1});
    g_assert_cmpfloat_with_epsilon(means.noise, 0.1, 0.006);
    g_assert_cmpfloat_with_epsilon(means.sd, 0.1, 0.006);
    g_assert_cmpfloat_with_epsilon(means.noise_held, 0.9, 0.05);
    g_assert_cmpfloat_with_epsilon(means.drift_held, 0.9, 0.05);
    g_assert_cmpfloat(means.warmed, <, 0.01);
}

static void test_drift_widens_the_span(void)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        Means means = simulate((Machine){.noise = 0.03, .drift = 0.2 * sign});
        g_assert_cmpfloat_with_epsilon(means.noise, 0.03, 0.003);
        g_assert_cmpfloat_with_epsilon(means.sd, hypot(0.03, 0.1), 0.01);
        g_assert_cmpfloat_with_epsilon(means.drift_held, 0.9, 0.05);
        g_assert_cmpfloat(means.warmed, <, 0.02);
    }
}

static void test_disturbed_runs(void)
{
    Means means = simulate((Machine){.noise = 0.03, .disturbed = 0.06});
    g_assert_cmpfloat_with_epsilon(means.noise, 0.03, 0.005);
    g_assert_cmpfloat(means.warmed, <, 0.01);
}

static void test_warming(void)
{
    Means means = simulate((Machine){.noise = 0.03, .warming = 0.3});
    g_assert_cmpfloat(means.warmed, >, 0.95);
    g_assert_cmpfloat(means.sd, <, 0.04);
    g_assert_cmpfloat(means.warm_bias, <, 0.015); /* the plain mean's is 0.048 */
    means = simulate((Machine){.noise = 0.03, .warming = 0.3, .disturbed = 0.04});
    g_assert_cmpfloat(means.warmed, >, 0.8);
}

static void test_repeats_at_once_show_no_drift(void)
{
    Means means = simulate((Machine){.noise = 0.03, .drift = 0.2, .is_in_order = true});
    g_assert_cmpfloat(means.most_sd, <, 0.05);
    g_assert_cmpfloat(means.drift_held + means.warmed, ==, 0);
}

static void test_sessions_that_differ(void)
{
    Replicate replicates[2 * COUNT];
    measure((Machine){.noise = 0.03}, replicates);
    measure((Machine){.noise = 0.03}, replicates + COUNT);
    for (Replicate *one = replicates; one < replicates + COUNT; one++) {
        one->session++;
        one->log_tps += 0.2;
    }
    Steadiness found = steadiness_of(replicates, G_N_ELEMENTS(replicates), usual_sd, usual_freedom);
    g_assert_cmpfloat_with_epsilon(found.noise, 0.03, 0.01);
    g_assert_cmpfloat_with_epsilon(found.sd, 0.2 / G_SQRT2, 0.02);
}

static void test_any_order(void)
{
    Replicate replicates[COUNT];
    Steadiness first = measure((Machine){0.03, 0, 0.3, 0.04, false}, replicates);
    gsl_ran_shuffle(dice, replicates, COUNT, sizeof *replicates);
    Steadiness again = steadiness_of(replicates, COUNT, usual_sd, usual_freedom);
    g_assert_true(first.sd == again.sd && first.drift == again.drift);
}

static void test_little_to_go_on(void)
{
    Steadiness none = steadiness_of(NULL, 0, usual_sd, usual_freedom);
    g_assert_true(none.sd == usual_sd && none.noise_low < usual_sd && isnan(none.drift));
    g_assert_true(isnan(steadiness_of(NULL, 0, usual_sd, 0).noise_high));

    Replicate single[] = {{1, 1, 0, 3, NAN}, {2, 1, 9, 4, NAN}};
    g_assert_true(steadiness_of(single, 2, usual_sd, usual_freedom).sd == usual_sd);
    g_assert_true(single[1].warm_log_tps == 4);

    Replicate timeless[] = {{1, 1, NAN, 2.9, NAN}, {1, 1, 5, 3, NAN}, {1, 1, NAN, 3.1, NAN}};
    Steadiness found = steadiness_of(timeless, 3, usual_sd, 0);
    g_assert_cmpfloat_with_epsilon(found.sd, 0.1, 1e-12);
    g_assert_true(found.freedom == 2 && isnan(found.drift));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    dice = gsl_rng_alloc(gsl_rng_mt19937);
    g_test_add_func("/steady", test_steady);
    g_test_add_func("/drift", test_drift_widens_the_span);
    g_test_add_func("/disturbed", test_disturbed_runs);
    g_test_add_func("/warming", test_warming);
    g_test_add_func("/at-once", test_repeats_at_once_show_no_drift);
    g_test_add_func("/sessions", test_sessions_that_differ);
    g_test_add_func("/order", test_any_order);
    g_test_add_func("/little", test_little_to_go_on);
    int status = g_test_run();
    gsl_rng_free(dice);
    return status;
}
