/* Fits effects to the log of measured times, by Gauss-Newton steps. Noise is Student-t, and so are
 * the effects that are marked heavy: each step weighs them by the last one's outcome. Between
 * steps, variance components can be estimated by MacKay's (1992) form of restricted maximum
 * likelihood. */
#pragma once

#include "fitter/evidence/points.h"
#include "fitter/fit/solver.h"
#include "fitter/formula/effects.h"

/* Of one solution, or of all that were added up. */
typedef struct {
    int solutions, unconverged;
    int most_steps;
    double worst_change; /* of the fitted times in a last step, as the root mean square of logs */
} Convergence;

void convergence_add(Convergence *total, Convergence more);

typedef struct {
    Effect effect; /* first, so that a sum's factor leads here */
    const char *name;
    int block;
    double mean, sd; /* its prior; an sd of 0 holds it at the mean */
    int component;   /* whose sd it has and tells of, or NO_COMPONENT */
    bool is_heavy;
    /* It acts only to first order around 0. The most probable values of all effects together are
     * biased, since a term with many narrow effects explains any row cheaply and so grows beyond
     * its share. This is marginal quasi-likelihood (Breslow and Clayton 1993). */
    bool is_linear;
    bool has_base_rows; /* they stand in for its prior */

    /* The problem sets these. */
    double value;
    double weight; /* by which a heavy tail divides its prior's variance */
    int column;    /* -1 if it is held */
} Unknown;

typedef struct {
    Sum *sum;
    double log_seconds;
    double repeat_variance; /* of its median */
    double misfit_variance; /* weighs it less, but not while the components are estimated */
    double sweep;           /* what the variance of its noise is multiplied by */
    bool is_left_out;
} Equation;

/* The members are for reading, but for an equation's is_left_out. */
typedef struct {
    const Form *form;
    Test test;
    FittedComponent *components; /* one for each of the form's */
    GArray *parents;             /* of each block */
    GPtrArray *unknowns;
    GArray *equations;
    bool has_misfit; /* any of them */
    /* From the first solution on. Each column has the unknown of its index, and each equation the
     * row of its. */
    Solver *solver;
    GArray *rows, *columns;
    GPtrArray *base_rows;
    FittedComponent *priors; /* of the components */
    GStringChunk *strings;
} Problem;

/* The components start from the pool's estimates; pool may be NULL. */
Problem *problem_new(const Form *form, Test test, const Group *pool);
void problem_free(Problem *problem);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Problem, problem_free)

/* All of these come before the first solution. */
int problem_add_block(Problem *problem, int parent);
/* The block of the work's shape under a machine's. blocks remembers that machine's, by name. */
int problem_shape_block(Problem *problem, GHashTable *blocks, int machine, const Work *work);
Unknown *problem_add_unknown(Problem *problem, Unknown unknown);
/* Takes the sum, whose effects are this problem's unknowns. */
void problem_add_point(Problem *problem, const Point *point, Sum *sum, size_t points_of_its_file,
                       double misfit_variance);
/* Adds (slopes . (values - means))^2 to what is minimised. False if the unknowns with a slope are
 * not of one block and its ancestors. */
bool problem_add_base_row(Problem *problem, Unknown *const *unknowns, const float *slopes,
                          size_t count);

/* Each starts from the priors. Going on from a last solution would remember the equations that
 * have been left out since, and flatter the validation. */
Convergence problem_solve(Problem *problem);
/* Also estimates the components, and finds each column's variance. */
Convergence problem_estimate(Problem *problem);

static inline const SolverRow *problem_row(const Problem *problem, size_t equation)
{
    return &g_array_index(problem->rows, SolverRow, equation);
}

/* To the digits that a file keeps. */
Effect effect_rounded(double value, double sd, double free_sd);

/* Of its prior, with what a heavy tail has added. */
double problem_prior_sd(const Problem *problem, const Unknown *unknown);
