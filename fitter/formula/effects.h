/* An effect multiplies some terms by exp(value x slope) for the scenarios that share some keys,
 * such as a backend and a tensor type. Its prior is 0, so thin evidence leaves a device with its
 * group. A form's priors say which effects there are: "maths*build_lag backend type" has the
 * effect "maths*build_lag backend=cuda type=q4_k", and one for every other such pair. */
#pragma once

#include "fitter/formula/terms.h"

/* Fills in the prior's target, slope and keys. False if its name has a word that is not known. */
bool prior_parse(Prior *prior);

/* Whether it tells engines apart. */
bool form_has_engines(const Form *form);

typedef enum {
    LEVEL_POOL,    /* of all rows, a backend, a type, a generation or an architecture */
    LEVEL_DEVICE,  /* of one kind of device; its name means something only in that group */
    LEVEL_MACHINE, /* of one person's device */
    LEVEL_SHAPE,   /* of one model's shape on that machine */
} Level;

/* Returns the effect of this name, which must outlast the sum. */
typedef Effect *(*EffectFinder)(void *data, const char *name, Level level, const Prior *prior);

/* What a device's group, or else its pool, has fitted. The groups and the result may be NULL. */
const Effect *effects_find(const Form *form, const char *name, Level level, const Group *pool,
                           const Group *device);

/* One effect as it acts on one sum. */
typedef struct {
    Effect *effect;
    double slope;
    const uint16_t *parts; /* the indices of those that it multiplies */
    int n_parts;
} Factor;

/* A work's parts with the effects on them: all that its time depends on. */
typedef struct {
    Part *parts;
    Factor *factors;
    int n_parts, n_factors;
    size_t n_settled; /* of the work's group */
} Sum;

enum { SHAPE_NAME_SIZE = 128 };
/* Equal shapes get equal speeds, whatever the models are called. */
void shape_name(const Work *work, char name[SHAPE_NAME_SIZE]);

/* How many factors a work's sum can have. */
size_t sum_most_factors(const Work *work);
/* Free it with free. */
Sum *sum_new(const Work *work, EffectFinder find, void *data);

/* The seconds of a token. shares gets each part's share of them. */
double sum_seconds(const Sum *sum, double shares[WORK_MAX_PARTS]);
/* How much the log of the time grows with the effect's value. */
double factor_leverage(const Factor *factor, const double *shares);
/* The standard deviation of the log of the time, by the covariance of the effects. */
double sum_sd(const Sum *sum, const double *shares);
/* The same of one term's time; unknown if the sum has none of it. */
double sum_term_sd(const Sum *sum, const double *shares, Term term);

/* Whether the work's engine was measured in a pool, or on the machine that a device's group is of.
 */
bool effects_know_engine(const Work *work, const Group *group, bool of_machine);
