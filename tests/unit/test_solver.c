/* The solver of nested blocks, against GSL's dense solution of the same normal equations. */
#include "fitter/fit/solver.h"

#include <glib.h>
#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>
#include <gsl/gsl_randist.h>
#include <math.h>

enum { BLOCKS = 14, MOST_IN_BLOCK = 5, MOST_COLUMNS = BLOCKS * MOST_IN_BLOCK, ROWS = 80 };
static const double tolerance = 1e-8;

typedef struct {
    int parents[BLOCKS];
    SolverColumn columns[MOST_COLUMNS];
    size_t n_columns;
    SolverRow rows[ROWS];
    int indices[ROWS][MOST_COLUMNS];
    double slopes[ROWS][MOST_COLUMNS];
} System;

static bool is_within(const System *system, int block, int ancestor)
{
    while (block > ancestor)
        block = system->parents[block];
    return block == ancestor;
}

/* Some blocks get no column, and some rows none. */
static void draw_places(System *system, gsl_rng *random)
{
    for (int block = 1; block < BLOCKS; block++)
        system->parents[block] = (int)gsl_rng_uniform_int(random, (unsigned long)block);
    for (int block = BLOCKS; block-- > 0;)
        for (size_t left = gsl_rng_uniform_int(random, MOST_IN_BLOCK + 1); left; left--)
            system->columns[system->n_columns++].block = block;
    for (size_t i = 0; i < ROWS; i++) {
        SolverRow *row = &system->rows[i];
        *row = (SolverRow){.columns = system->indices[i], .slopes = system->slopes[i]};
        int block = (int)gsl_rng_uniform_int(random, BLOCKS);
        for (size_t j = 0; j < system->n_columns; j++)
            if (is_within(system, block, system->columns[j].block) && gsl_rng_uniform(random) < 0.6)
                row->columns[row->count++] = (int)j;
        if (row->count)
            gsl_ran_shuffle(random, row->columns, (size_t)row->count, sizeof *row->columns);
    }
}

static void draw_numbers(System *system, gsl_rng *random)
{
    for (size_t i = 0; i < system->n_columns; i++) {
        system->columns[i].target = gsl_ran_ugaussian(random);
        system->columns[i].weight = gsl_ran_lognormal(random, 0, 1.5);
    }
    for (SolverRow *row = system->rows; row < system->rows + ROWS; row++) {
        row->target = gsl_ran_ugaussian(random);
        row->weight = gsl_rng_uniform(random) < 0.2 ? 0 : gsl_ran_lognormal(random, 2, 1.5);
        for (int j = 0; j < row->count; j++)
            row->slopes[j] = gsl_ran_ugaussian(random);
    }
}

static void fill_normal_equations(const System *system, gsl_matrix *matrix, gsl_vector *side)
{
    for (size_t i = 0; i < system->n_columns; i++) {
        gsl_matrix_set(matrix, i, i, system->columns[i].weight);
        gsl_vector_set(side, i, system->columns[i].weight * system->columns[i].target);
    }
    for (const SolverRow *row = system->rows; row < system->rows + ROWS; row++) {
        double dense[MOST_COLUMNS] = {0};
        for (int j = 0; j < row->count; j++)
            dense[row->columns[j]] = row->slopes[j];
        gsl_vector_view slopes = gsl_vector_view_array(dense, system->n_columns);
        gsl_blas_dger(row->weight, &slopes.vector, &slopes.vector, matrix);
        gsl_blas_daxpy(row->weight * row->target, &slopes.vector, side);
    }
}

/* lower is the dense factor, so its columns are the upper one's rows. */
static void check_factor(Solver *solver, const gsl_matrix *lower)
{
    for (size_t i = 0; i < lower->size1; i++) {
        SolverRow row = solver_factor_row(solver, (int)i);
        double dense[MOST_COLUMNS] = {0};
        for (int j = 0; j < row.count; j++)
            dense[row.columns[j]] = row.slopes[j];
        for (size_t j = 0; j < lower->size1; j++)
            g_assert_cmpfloat_with_epsilon(dense[j], j < i ? 0 : gsl_matrix_get(lower, j, i),
                                           tolerance);
    }
}

static void check_solution(Solver *solver, const System *system)
{
    size_t count = system->n_columns;
    gsl_matrix *matrix = gsl_matrix_calloc(count, count);
    gsl_vector *solution = gsl_vector_calloc(count);
    fill_normal_equations(system, matrix, solution);
    g_assert_cmpint(gsl_linalg_cholesky_decomp1(matrix), ==, GSL_SUCCESS);
    gsl_linalg_cholesky_svx(matrix, solution);

    g_assert_true(solver_solve(solver));
    check_factor(solver, matrix);
    solver_find_variances(solver);
    check_factor(solver, matrix);
    gsl_linalg_cholesky_invert(matrix);
    for (size_t i = 0; i < count; i++) {
        const SolverColumn *column = &system->columns[i];
        g_assert_cmpfloat_with_epsilon(column->solution, gsl_vector_get(solution, i), tolerance);
        g_assert_cmpfloat_with_epsilon(column->variance, gsl_matrix_get(matrix, i, i), tolerance);
    }
    gsl_matrix_free(matrix);
    gsl_vector_free(solution);
}

static Solver *draw_solver(System *system, gsl_rng *random)
{
    draw_places(system, random);
    draw_numbers(system, random);
    return solver_new(system->parents, BLOCKS, system->columns, system->n_columns, system->rows,
                      ROWS);
}

static void test_against_dense(void)
{
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    for (int round = 0; round < 50; round++) {
        g_autofree System *system = g_new0(System, 1);
        Solver *solver = draw_solver(system, random);
        check_solution(solver, system);
        draw_numbers(system, random);
        check_solution(solver, system);
        solver_free(solver);
    }
    gsl_rng_free(random);
}

static void test_refusals(void)
{
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    g_autofree System *system = g_new0(System, 1);
    Solver *solver = draw_solver(system, random);
    system->columns[0].target = NAN;
    g_assert_false(solver_solve(solver));

    draw_numbers(system, random);
    for (size_t i = 0; i < ROWS; i++)
        system->rows[i].weight = 0;
    system->columns[0].weight = 0;
    g_assert_false(solver_solve(solver));

    draw_numbers(system, random);
    check_solution(solver, system);
    solver_free(solver);
    gsl_rng_free(random);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    gsl_set_error_handler_off();
    g_test_add_func("/solver/against-dense", test_against_dense);
    g_test_add_func("/solver/refusals", test_refusals);
    return g_test_run();
}
