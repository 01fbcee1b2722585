/* The structural fit, on rows that are generated from known effects and variance components. */
#include "fitter/constants/builtin.h"
#include "fitter/fit/refit.h"
#include "fitter/formula/effects.h"
#include "fitter/formula/speed.h"

#include <gsl/gsl_randist.h>

static const char *const types[] = {"Q4_0", "Q4_K_M", "Q8_0", "F16"};
static const double type_bits[] = {4.64, 4.89, 8.5, 16};

/* Each device that is fitted has so many machines. Those with a higher number are strangers. */
enum { DEVICES = 60, MACHINES = 3, FILES_OF_MACHINE = 4, DEPTHS = 3, STRANGERS = 1000 };

/* True components, as multiples of their starts, so that a fit which kept the starts would fail. */
static const struct {
    const char *name;
    double multiple;
} moved_components[] = {{"machine total", 2}, {"shape total", 2}};

typedef struct {
    Catalogues catalogues;
    Constants *built_in;
    Form form;
    GPtrArray *devices, *models;
    gsl_rng *random;
    GHashTable *truth; /* from whose it is, and its name, to an Effect */
    Test test;
    const char *device, *machine; /* of the row that is being made */
    double spread; /* of the effects that are not broad, in their true standard deviations */
} World;

static Device *make_device(gsl_rng *random, int number)
{
    static const char *const generations[] = {"Pascal", "Turing", "Ampere", "Ada", "Blackwell"};
    g_autofree char *id = g_strdup_printf("card-%d", number);
    Device *device = g_new(Device, 1);
    fields_init(device_fields, device);
    device->id = g_intern_string(id);
    device->vendor = "nvidia";
    device->kind = "discrete";
    device->architecture = generations[number % 5];
    device->year = 2016 + 2 * (number % 5);
    device->bandwidth_gbs = round(200 * exp(2 * gsl_rng_uniform(random)));
    /* Only cards that differ widely in this ratio can tell reading from arithmetic. */
    device->fp16_tflops = round(device->bandwidth_gbs / 8 / exp(2.5 * gsl_rng_uniform(random)));
    return device;
}

static void world_init(World *world, const void *spread)
{
    *world = (World){.built_in = builtin_constants(NULL, NULL),
                     .devices = g_ptr_array_new_with_free_func(g_free),
                     .models = g_ptr_array_new(),
                     .random = gsl_rng_alloc(gsl_rng_mt19937),
                     .truth = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                     .spread = *(const double *)spread};
    g_assert_true(catalogues_load(&world->catalogues, NULL, NULL, NULL));
    Coefficients newest = constants_coefficients(world->built_in);
    world->form = *coefficients_form(&newest, NULL);
    world->form.scales.folds = 5; /* for speed */
    /* The world's effects may pass a physical limit, where a span would end. */
    world->form.scales.most_bandwidth_share = world->form.scales.most_peaks = 100;
    /* Those that the first release had measured, so that a growing catalogue deals no other rows.
     */
    g_autoptr(Constants) released = builtin_constants("2027-01-02.1", NULL);
    Coefficients measured = constants_coefficients(released);
    const Group *pool = coefficients_pool_for(&measured, "tg", "cuda");
    for (int i = 0; i < DEVICES; i++)
        g_ptr_array_add(world->devices, make_device(world->random, i));
    const GPtrArray *models = model_catalogue_list(world->catalogues.models);
    for (guint i = 0; i < models->len; i++) {
        const CatalogueModel *model = models->pdata[i];
        g_autofree char *effect = g_strconcat("all model=", model->id, NULL);
        if (group_effect(pool, effect) &&
            known(shape_kv_read_bytes(&model->shape, 1) + model->shape.vocab))
            g_ptr_array_add(world->models, (void *)model);
    }
}

static void world_clear(World *world, const void *spread)
{
    (void)spread;
    catalogues_clear(&world->catalogues);
    constants_free(world->built_in);
    g_ptr_array_unref(world->devices);
    g_ptr_array_unref(world->models);
    gsl_rng_free(world->random);
    g_hash_table_unref(world->truth);
}

/* Of all rows, a backend or a tensor type. */
static bool is_broad(const char *name, Level level)
{
    return level == LEVEL_POOL &&
           g_regex_match_simple("^\\w+( backend=\\S+)?( type=\\S+)?$", name, 0, 0);
}

static double true_sd(const World *world, int component, double start)
{
    for (size_t i = 0; i < G_N_ELEMENTS(moved_components); i++)
        if (component == form_component(&world->form, moved_components[i].name))
            return start * moved_components[i].multiple;
    return start;
}

/* With the form's heavy tail, but short of rates that no machine has. */
static double draw_heavy(const World *world, double freedom)
{
    return fmax(fmin(gsl_ran_tdist(world->random, freedom), 6), -6);
}

static Effect *true_effect(void *data, const char *name, Level level, const Prior *prior)
{
    World *world = data;
    const char *owner = level > LEVEL_DEVICE ? world->machine : world->device;
    g_autofree char *key = g_strconcat(level == LEVEL_POOL ? "" : owner, " ", name, NULL);
    Effect *effect = g_hash_table_lookup(world->truth, key);
    if (effect)
        return effect;
    effect = g_new0(Effect, 1);
    effect->value = level > LEVEL_DEVICE ? draw_heavy(world, world->form.scales.effect_freedom)
                                         : gsl_ran_ugaussian(world->random);
    effect->value *= true_sd(world, prior->component[world->test], prior->sd[world->test]) *
                     (is_broad(name, level) ? 1 : world->spread);
    g_hash_table_insert(world->truth, g_steal_pointer(&key), effect);
    return effect;
}

static void term_seconds(const World *world, const Observation *row, EffectFinder find, void *data,
                         double seconds[TERMS])
{
    Coefficients coefficients = constants_coefficients(world->built_in);
    Scenario scenario = observation_scenario(row);
    Work work;
    work_init_measured(&work, &world->form, &coefficients.memory, &scenario, NULL);
    double shares[WORK_MAX_PARTS];
    Sum *sum = sum_new(&work, find, data);
    double total = sum_seconds(sum, shares);
    for (int i = 0; i < work.n_parts; i++)
        seconds[work.parts[i].term] += total * shares[i];
    free(sum);
}

static Rate predict(const Constants *constants, const Observation *row)
{
    Coefficients coefficients = constants_coefficients(constants);
    Scenario scenario = observation_scenario(row);
    Estimate estimate;
    g_assert_true(speed_of_measured(&coefficients, FORMULA_STRUCTURAL, &scenario, &estimate));
    return estimate.rate;
}

/* Every fourth device, and every fourth model, is never fitted. */
static guint pick(World *world, const GPtrArray *items, bool is_new)
{
    gsl_rng *random = world->random;
    return (guint)(4 * gsl_rng_uniform_int(random, items->len / 4) +
                   (is_new ? 0 : 1 + gsl_rng_uniform_int(random, 3)));
}

/* A file of a model, as a machine has it. */
typedef struct {
    const CatalogueModel *model;
    size_t type;
} File;

static File pick_file(World *world, bool is_new)
{
    const CatalogueModel *model = world->models->pdata[pick(world, world->models, is_new)];
    return (File){model, gsl_rng_uniform_int(world->random, G_N_ELEMENTS(types))};
}

static Observation measure(World *world, const char *test, guint device, gulong machine, File file,
                           gulong depth_step)
{
    const CatalogueModel *model = file.model;
    size_t type = file.type;
    g_autofree char *name = g_strdup_printf("machine-%u-%lu", device, machine);
    Observation row;
    observation_init(&row);
    row.scenario.device = *(const Device *)world->devices->pdata[device];
    row.scenario.machine = world->machine =
        g_string_chunk_insert_const(world->built_in->strings, name);
    row.scenario.backend = "cuda";
    row.scenario.model = model->id;
    row.scenario.shape = model->shape;
    row.scenario.quant = types[type];
    row.scenario.sizes.tensors = row.scenario.shape.params * type_bits[type] / 8;
    row.scenario.workload.test = test;
    row.scenario.workload.n_tokens = 512;
    row.scenario.workload.depth = 16384.0 * (double)depth_step;
    world->device = row.scenario.device.id;
    world->test = text_is(test, "tg") ? TEST_GENERATION : TEST_PREFILL;
    double seconds[TERMS] = {0};
    term_seconds(world, &row, true_effect, world, seconds);
    double total = 0;
    for (Term term = 0; term < TERMS; term++)
        total += seconds[term];
    row.tps = exp(gsl_ran_gaussian(world->random, 0.02)) / total;
    return row;
}

/* A row of a machine that was fitted, on a new model; or a stranger's, whose device may be new. */
static Observation make_row(World *world, const char *test, bool is_stranger)
{
    gsl_rng *random = world->random;
    guint device = pick(world, world->devices, is_stranger && gsl_rng_uniform(random) < 0.25);
    gulong machine = is_stranger ? MACHINES + gsl_rng_uniform_int(random, STRANGERS)
                                 : gsl_rng_uniform_int(random, MACHINES);
    File file = pick_file(world, !is_stranger);
    Observation row =
        measure(world, test, device, machine, file, gsl_rng_uniform_int(random, DEPTHS));
    row.scenario.machine = is_stranger ? NULL : row.scenario.machine;
    return row;
}

/* Of a new world. One row in bad_every is three times too slow. */
static Constants *fit_world(World *world, const char *test, int bad_every)
{
    g_hash_table_remove_all(world->truth);
    g_autoptr(Evidence) evidence = evidence_new();
    int line = 0;
    for (guint device = 0; device < DEVICES; device++) {
        for (gulong i = 0; device % 4 && i < (gulong)MACHINES * FILES_OF_MACHINE; i++) {
            File file = pick_file(world, false);
            /* With one row a file, a shape's effect could not be told from noise. */
            for (gulong depth = 0; depth < DEPTHS; depth++) {
                Row row = {measure(world, test, device, i % MACHINES, file, depth), .line = ++line,
                           .insist = FLAG_YES};
                row.observation.tps /= line % bad_every ? 1 : 3;
                evidence_add(evidence, &row, NULL);
            }
        }
    }
    g_auto(FitOutcome) outcome = {0};
    FitPlan plan = {.rules = world->built_in,
                    .form = &world->form,
                    .replaced = (const char *[]){NULL},
                    .min_devices = 3};
    Constants *constants = refit(evidence, plan, &outcome);
    g_assert_cmpint(outcome.structural.convergence.solutions, >, 1);
    g_assert_cmpint(outcome.structural.convergence.unconverged, ==, 0);
    return constants;
}

static Effect *pool_effect(void *pool, const char *name, Level level, const Prior *prior)
{
    static Effect none;
    (void)prior;
    Effect *effect = (Effect *)group_effect(pool, name);
    return effect && level < LEVEL_DEVICE ? effect : &none;
}

/* Effects that act on the same rows can be told apart only by their priors. What they add up to,
 * each term's time, must come back. Returns the share of the time that is put to a wrong term. */
static double recover(World *world)
{
    g_autoptr(Constants) constants = fit_world(world, "tg", 25);
    Coefficients coefficients = constants_coefficients(constants);
    const Group *pool = coefficients_pool_for(&coefficients, "tg", "cuda");
    double truth[TERMS] = {0};
    double fitted[TERMS] = {0};
    double error = 0;
    double total = 0;
    for (int i = 0; i < 300; i++) {
        Observation row = make_row(world, "tg", true);
        term_seconds(world, &row, true_effect, world, truth);
        term_seconds(world, &row, pool_effect, (void *)pool, fitted);
        Rate rate = predict(constants, &row);
        error += fabs(rate.tps / row.tps - 1) / 300;
        total += 1 / row.tps;
    }
    g_test_message("mean error %.3f", error);
    g_assert_cmpfloat(error, <, 0.035); /* the noise alone gives 0.016 */
    double misplaced = 0;
    for (Term term = 0; term < TERMS; term++)
        misplaced += fabs(fitted[term] - truth[term]) / total / 2;
    g_test_message("misplaced %.3f", misplaced);
    return misplaced;
}

static void test_recovery(World *world, const void *spread)
{
    (void)spread;
    for (int i = 0; i < 2; i++)
        g_assert_cmpfloat(recover(world), <, 0.1);
}

/* Adds the log of each moved component's estimate against the truth. */
static void add_components(const World *world, const Constants *constants, const char *test,
                           double *log_ratios)
{
    Coefficients coefficients = constants_coefficients(constants);
    const Group *pool = coefficients_pool_for(&coefficients, test, "cuda");
    for (size_t i = 0; i < G_N_ELEMENTS(moved_components); i++) {
        int component = form_component(&world->form, moved_components[i].name);
        g_assert_cmpint(component, !=, NO_COMPONENT);
        double start = world->form.components[component].start[world->test];
        double ratio = component_sd(&world->form, component, world->test, pool) /
                       true_sd(world, component, start);
        g_test_message("%s, %s: %.2f of the truth", test, moved_components[i].name, ratio);
        log_ratios[i] += log(ratio);
    }
}

/* A span's ends rest on 135 machines a world, so the share beyond each is uncertain by about 0.015.
 */
static void test_components_and_spans(World *world, const void *spread)
{
    (void)spread;
    enum { WORLDS = 2, ROWS = 500 };
    static const char *const tests[] = {"tg", "pp"};
    for (size_t test = 0; test < G_N_ELEMENTS(tests); test++) {
        double below[2] = {0};
        double above[2] = {0};
        double log_ratios[G_N_ELEMENTS(moved_components)] = {0};
        for (int round = 0; round < WORLDS; round++) {
            g_autoptr(Constants) constants = fit_world(world, tests[test], G_MAXINT);
            add_components(world, constants, tests[test], log_ratios);
            for (int i = 0; i < 2 * ROWS; i++) {
                Observation row = make_row(world, tests[test], i % 2);
                Rate rate = predict(constants, &row);
                below[i % 2] += (row.tps < rate.low_tps) / (double)(WORLDS * ROWS);
                above[i % 2] += (row.tps > rate.high_tps) / (double)(WORLDS * ROWS);
            }
        }
        /* Nearer to the truth than to the start. One world's estimate scatters too much for that.
         */
        for (size_t i = 0; i < G_N_ELEMENTS(log_ratios); i++)
            if (!(fabs(log_ratios[i] / WORLDS) < log(2) / 2))
                g_test_fail();
        for (int is_stranger = 0; is_stranger <= 1; is_stranger++) {
            g_test_message("%s, %s: %.3f below and %.3f above", tests[test],
                           is_stranger ? "strangers" : "measured machines", below[is_stranger],
                           above[is_stranger]);
            if (fmax(fabs(below[is_stranger] - 0.05), fabs(above[is_stranger] - 0.05)) > 0.04 ||
                fabs(below[is_stranger] + above[is_stranger] - 0.09) > 0.06)
                g_test_fail();
        }
    }
}

/* Whatever is blank, the time is finite, and grows with the context. */
static void test_blanks(World *world, const void *spread)
{
    (void)spread;
    const Constants *constants = world->built_in;
    for (int i = 0; i < 1000; i++) {
        Observation row = make_row(world, i % 2 ? "tg" : "pp", true);
        for (const Field *field = shape_fields; field->name; field++)
            if (field->offset != offsetof(Shape, params) && gsl_rng_uniform(world->random) < 0.3)
                fields_init((const Field[]){*field, {0}}, &row.scenario.shape);
        for (const Field *field = device_fields; field->name; field++)
            if (gsl_rng_uniform(world->random) < 0.3)
                fields_init((const Field[]){*field, {0}}, &row.scenario.device);
        Rate rate = predict(constants, &row);
        row.scenario.workload.depth += 100000;
        Rate deeper = predict(constants, &row);
        g_assert_true(0 < rate.low_tps && rate.low_tps < rate.tps && rate.tps <= rate.high_tps);
        g_assert_cmpfloat(deeper.tps, <=, rate.tps);
    }
}

int main(int argc, char **argv)
{
    static const double only_broad = 0, as_priors = 1;
    g_test_init(&argc, &argv, NULL);
    g_test_add("/structural/recovery", World, &only_broad, world_init, test_recovery, world_clear);
    g_test_add("/structural/components-and-spans", World, &as_priors, world_init,
               test_components_and_spans, world_clear);
    g_test_add("/structural/blanks", World, &only_broad, world_init, test_blanks, world_clear);
    return g_test_run();
}
