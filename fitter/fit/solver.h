/* Weighted least squares whose unknowns come in nested blocks: the x that minimises
 *
 *     sum over rows of weight (target - slopes . x)^2 + sum over columns of weight (target - x)^2
 *
 * A row touches one block and its ancestors. The normal equations are then solved by a Cholesky
 * factorisation of each block, from the leaves to the root, so the time grows in line with the
 * blocks (the multifrontal method; Liu 1992). Variances are by the recurrence of Takahashi, Fagan
 * and Chin (1973). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { SOLVER_ROOT = 0 };

typedef struct {
    int *columns; /* each at most once */
    double *slopes;
    int count;
    double target, weight; /* a weight of 0 leaves the row out */
} SolverRow;

typedef struct {
    int block;
    double target, weight;
    double solution, variance; /* the results */
} SolverColumn;

typedef struct Solver Solver;

/* parents has each block's, which comes before it; the root's is ignored. Columns are sorted by
 * falling block. Borrows the rows and columns: all but their places may change between solutions.
 */
Solver *solver_new(const int *parents, size_t n_blocks, SolverColumn *columns, size_t n_columns,
                   const SolverRow *rows, size_t n_rows);
void solver_free(Solver *solver);

/* Sets each column's solution. False if the equations are singular or not finite. */
bool solver_solve(Solver *solver);
/* After a solution: sets each column's variance. */
void solver_find_variances(Solver *solver);
/* After a solution: the column's row of the upper Cholesky factor, which touches only its block and
 * the ancestors. The result lasts until the next call. */
SolverRow solver_factor_row(Solver *solver, int column);
