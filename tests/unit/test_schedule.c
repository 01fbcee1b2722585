/* Calibrations of simulated machines, with the real list of probes. */
#include "fitter/calibrate/probes.h"

#include <gsl/gsl_randist.h>

enum { MOST_PROBES = 64, TRIALS = 300 };
static const double start_s = 0.6, write_s = 0.4, wait_s = 1, patience_s = 30;
static Rank ranks[MOST_PROBES];
static guint probes, common_probes;

typedef struct {
    double noise, drift_per_s;
    double warming;                 /* the log rate that is lost, with a time constant of 8 s */
    double lost_share;              /* of the starts, to other work that comes and goes */
    double busy_from_s, busy_for_s; /* every start is lost */
    guint throttling_probe;         /* 0 for none */
} Simulated;

typedef struct {
    Ending ending;
    double ended_s;
    unsigned starts[MOST_PROBES], measured, longest_without_anchor;
    double mean[MOST_PROBES]; /* of the log rates, whose truth is 0 */
    guint opening[4];         /* the first probe of each round */
    Steadiness steadiness;
} Result;

static bool is_lost(Simulated machine, guint probe, double now_s, gsl_rng *dice)
{
    return gsl_rng_uniform(dice) < machine.lost_share ||
           (probe && probe == machine.throttling_probe) ||
           (now_s >= machine.busy_from_s && now_s < machine.busy_from_s + machine.busy_for_s);
}

static Result calibrate(Simulated machine, double budget_s, gsl_rng *dice)
{
    Limits limits = {budget_s, patience_s, G_MAXUINT};
    g_autoptr(Schedule) schedule =
        schedule_new(ranks, probes, limits, 0, (guint32)gsl_rng_get(dice));
    Result result = {0};
    double now_s = 0;
    unsigned since_anchor = 0, round = 0;
    for (Turn turn; !(result.ending = schedule_next(schedule, now_s, &turn));) {
        if (turn.round > round && turn.round < G_N_ELEMENTS(result.opening))
            result.opening[round = turn.round] = turn.probe;
        since_anchor = turn.probe ? since_anchor + 1 : 0;
        result.longest_without_anchor = MAX(result.longest_without_anchor, since_anchor);
        now_s += start_s + (result.starts[turn.probe] ? 0 : write_s);
        if (is_lost(machine, turn.probe, now_s, dice)) {
            schedule_note(schedule, START_LOST, start_s);
            now_s += wait_s;
            continue;
        }
        double log_tps = gsl_ran_gaussian(dice, machine.noise) + machine.drift_per_s * now_s +
                         machine.warming * exp(-now_s / 8);
        for (int generates = 0; generates < 2; generates++)
            schedule_add_rate(schedule, generates, turn.probe, now_s, exp(log_tps));
        schedule_note(schedule, START_COUNTS, start_s);
        result.measured += !result.starts[turn.probe]++;
        result.mean[turn.probe] += (log_tps - result.mean[turn.probe]) / result.starts[turn.probe];
    }
    result.ended_s = now_s;
    result.steadiness = schedule_steadiness(schedule, true);
    return result;
}

static gsl_rng *dice_of_test(void)
{
    gsl_rng *dice = gsl_rng_alloc(gsl_rng_mt19937);
    g_test_queue_destroy((GDestroyNotify)gsl_rng_free, dice);
    return dice;
}

static void test_a_noisy_machine_is_not_refused(void)
{
    gsl_rng *dice = dice_of_test();
    double refused = 0, held = 0, asked = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        Result result = calibrate((Simulated){.noise = 0.1, .lost_share = 0.1}, 50, dice);
        refused += result.ending == ENDING_REFUSED;
        Steadiness found = result.steadiness;
        for (guint i = 0; i < probes; i++) {
            if (!result.starts[i])
                continue;
            double reach = 1.645 * hypot(found.sd, found.noise / sqrt(result.starts[i]));
            held += fabs(gsl_ran_gaussian(dice, 0.1) - result.mean[i]) < reach;
            asked++;
        }
    }
    g_test_message("refused %.3f, held %.3f", refused / TRIALS, held / asked);
    g_assert_cmpfloat(refused / TRIALS, <, 0.02);
    g_assert_cmpfloat_with_epsilon(held / asked, 0.9, 0.05);
}

static void test_rounds(void)
{
    gsl_rng *dice = dice_of_test();
    guint openings = 0;
    for (int trial = 0; trial < 10; trial++) {
        Result result = calibrate((Simulated){.noise = 0.05}, 50, dice);
        g_assert_cmpuint(result.measured, ==, common_probes);
        for (guint i = 0; i < common_probes; i++)
            g_assert_cmpuint(result.starts[i], >=, 2);
        g_assert_cmpuint(result.longest_without_anchor, <=, 8);
        g_assert_cmpfloat_with_epsilon(result.ended_s, 49.5, 0.51);
        openings |= 1U << result.opening[2];
    }
    g_assert_cmpint(__builtin_popcount(openings), >, 3);
}

static void test_no_time(void)
{
    Result result = calibrate((Simulated){.noise = 0.05}, -1, dice_of_test());
    for (guint i = 0; i < probes; i++)
        g_assert_cmpuint(result.starts[i], ==, i ? ranks[i] == RANK_NEEDED : 2);
}

static void test_it_ends_when_more_would_not_help(void)
{
    gsl_rng *dice = dice_of_test();
    Result calm = calibrate((Simulated){.noise = 0.01}, 600, dice);
    Result noisy = calibrate((Simulated){.noise = 0.1}, 600, dice);
    Result slowing = calibrate((Simulated){.noise = 0.01, .drift_per_s = -0.002}, 300, dice);
    g_assert_true(calm.ending == ENDING_SETTLED && calm.ended_s < 120 && calm.measured == probes);
    g_assert_cmpfloat(noisy.ended_s, >, 2 * calm.ended_s);
    g_assert_true(slowing.ending == ENDING_TIME && slowing.steadiness.drift_high < -0.5);
}

static void test_warming(void)
{
    Result result = calibrate((Simulated){.noise = 0.02, .warming = 0.3}, 105, dice_of_test());
    g_assert_true(result.ending != ENDING_REFUSED && result.steadiness.has_warmed);
    g_assert_cmpfloat(result.steadiness.sd, <, 0.03);
}

static void test_only_lasting_trouble_refuses(void)
{
    gsl_rng *dice = dice_of_test();
    Result passing = calibrate((Simulated){.busy_from_s = 5, .busy_for_s = 25}, 105, dice);
    g_assert_true(passing.ending != ENDING_REFUSED && passing.measured >= common_probes);

    Result lasting = calibrate((Simulated){.busy_from_s = 5, .busy_for_s = INFINITY}, 105, dice);
    g_assert_true(lasting.ending == ENDING_REFUSED && lasting.ended_s < 40);

    /* As a probe with layers in system RAM does, where the processor throttles beside a card. */
    Result one = calibrate((Simulated){.noise = 0.02, .throttling_probe = 3}, 50, dice);
    g_assert_true(one.ending != ENDING_REFUSED && one.measured == common_probes - 1);
}

static void test_every_common_type_is_probed(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GStringChunk) strings = g_string_chunk_new(64);
    g_autoptr(GArray) list = probes_load(strings, &error);
    g_autoptr(GString) mixes = g_string_new(NULL);
    for (const Probe *probe = (Probe *)list->data; probe < (Probe *)list->data + list->len;
         probe++) {
        ProbeScale scale = {160 * MIB, INFINITY, INFINITY, 64, 64};
        g_autoptr(Synth) synth = probe_plan(probe, scale, &error);
        g_assert_no_error(error);
        g_assert_cmpfloat(synth->file_bytes, >, 3 * 32 * MIB);
        g_autoptr(GArray) tracks = probe_tracks(probe, scale);
        for (const Track *track = (Track *)tracks->data;
             track < (Track *)tracks->data + tracks->len; track++)
            g_assert_cmpfloat(track->input + track->output, <=, synth->shape.native_ctx);
        g_assert_true(!known(probe->depth) || tracks->len == 1);
        if (probe_rank(probe) != RANK_EXTRA && probe->prompts && known(probe->generated))
            g_string_append_printf(mixes, " %s", synth->shape.weight_mix);
    }
    g_auto(GStrv) types = g_strsplit(
        "layers:F16 layers:BF16 layers:Q8_0 layers:Q4_0 layers:Q5_0 layers:Q2_K layers:Q3_K "
        "layers:Q4_K layers:Q5_K layers:Q6_K layers:IQ4_XS layers:IQ4_NL layers:IQ3_S "
        "layers:IQ2_XXS experts:Q4_K experts:MXFP4",
        " ", -1);
    for (char **type = types; *type; type++)
        g_assert_nonnull(strstr(mixes->str, *type));
}

/* Those of a processor, from the anchor on. */
static void load_ranks(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GStringChunk) strings = g_string_chunk_new(64);
    g_autoptr(GArray) list = probes_load(strings, &error);
    g_assert_no_error(error);
    for (guint i = 1; i < list->len && probes < MOST_PROBES; i++) {
        const Probe *probe = &g_array_index(list, Probe, i);
        if (probe->setup)
            continue;
        ranks[probes++] = probe_rank(probe);
        common_probes += probe_rank(probe) != RANK_EXTRA;
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    load_ranks();
    g_test_add_func("/noisy", test_a_noisy_machine_is_not_refused);
    g_test_add_func("/rounds", test_rounds);
    g_test_add_func("/no-time", test_no_time);
    g_test_add_func("/early-end", test_it_ends_when_more_would_not_help);
    g_test_add_func("/warming", test_warming);
    g_test_add_func("/trouble", test_only_lasting_trouble_refuses);
    g_test_add_func("/types", test_every_common_type_is_probed);
    return g_test_run();
}
