#include "fitter/fit/solver.h"

#include <glib.h>
#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>

typedef struct {
    GArray *children, *rows; /* of their indices */
    /* Its own columns, then the ancestors' that it or its descendants touch, all rising. The
     * targets are one more column after these. */
    GArray *front;
    size_t own;
    /* own rows over the front and the targets: the lower Cholesky factor L of its own columns, and
     * beside it the other columns times the inverse of L. NULL if it has no columns. */
    gsl_matrix *panel;
} Block;

struct Solver {
    Block *blocks;
    size_t n_blocks;
    SolverColumn *columns;
    const SolverRow *rows;
    size_t *places; /* of each column in the front that is being filled */
    double *line;   /* room for a row over all columns and the target */
};

#define INDEX(array, i) g_array_index(array, int, i)

static int compare_indices(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Its own columns are there, and its children's fronts are whole. */
static void find_front(Solver *solver, int index, int *last_seen_by)
{
    Block *block = &solver->blocks[index];
    g_autoptr(GArray) touched = g_array_new(FALSE, FALSE, sizeof(int));
    for (guint i = 0; i < block->rows->len; i++) {
        const SolverRow *row = &solver->rows[INDEX(block->rows, i)];
        g_array_append_vals(touched, row->columns, (guint)row->count);
    }
    for (guint i = 0; i < block->children->len; i++) {
        const GArray *front = solver->blocks[INDEX(block->children, i)].front;
        g_array_append_vals(touched, front->data, front->len);
    }
    for (guint i = 0; i < touched->len; i++) {
        int column = INDEX(touched, i);
        if (solver->columns[column].block < index && last_seen_by[column] != index)
            g_array_append_val(block->front, column);
        last_seen_by[column] = index;
    }
    g_array_sort(block->front, compare_indices);
    block->panel = block->own ? gsl_matrix_alloc(block->own, block->front->len + 1) : NULL;
}

Solver *solver_new(const int *parents, size_t n_blocks, SolverColumn *columns, size_t n_columns,
                   const SolverRow *rows, size_t n_rows)
{
    Solver *solver = g_new(Solver, 1);
    *solver =
        (Solver){g_new(Block, n_blocks),      n_blocks, columns, rows, g_new(size_t, n_columns + 1),
                 g_new(double, n_columns + 1)};
    for (int i = 0; i < (int)n_blocks; i++) {
        solver->blocks[i] =
            (Block){g_array_new(FALSE, FALSE, sizeof(int)), g_array_new(FALSE, FALSE, sizeof(int)),
                    g_array_new(FALSE, FALSE, sizeof(int)), 0, NULL};
        if (i != SOLVER_ROOT)
            g_array_append_val(solver->blocks[parents[i]].children, i);
    }
    for (int i = 0; i < (int)n_columns; i++) {
        g_array_append_val(solver->blocks[columns[i].block].front, i);
        solver->blocks[columns[i].block].own++;
    }
    for (int i = 0; i < (int)n_rows; i++) {
        int deepest = SOLVER_ROOT;
        for (int j = 0; j < rows[i].count; j++)
            deepest = MAX(deepest, columns[rows[i].columns[j]].block);
        g_array_append_val(solver->blocks[deepest].rows, i);
    }
    g_autofree int *last_seen_by = g_new0(int, n_columns + 1);
    for (int i = (int)n_blocks; i-- > 0;)
        find_front(solver, i, last_seen_by);
    return solver;
}

void solver_free(Solver *solver)
{
    for (Block *block = solver->blocks; block < solver->blocks + solver->n_blocks; block++) {
        g_array_unref(block->children);
        g_array_unref(block->rows);
        g_array_unref(block->front);
        gsl_matrix_free(block->panel);
    }
    g_free(solver->blocks);
    g_free(solver->places);
    g_free(solver->line);
    g_free(solver);
}

static void mark_places(Solver *solver, const Block *block)
{
    for (guint i = 0; i < block->front->len; i++)
        solver->places[INDEX(block->front, i)] = i;
}

/* Adds weight x line x line' to the upper triangle, from the line's element first on. */
static void add_square(gsl_matrix *matrix, const double *line, size_t first, double weight)
{
    size_t size = matrix->size1 - first;
    gsl_matrix_view corner = gsl_matrix_submatrix(matrix, first, first, size, size);
    gsl_vector_const_view rest = gsl_vector_const_view_array(line + first, size);
    gsl_blas_dsyr(CblasUpper, weight, &rest.vector, &corner.matrix);
}

/* Returns whether any counts. */
static bool add_rows(Solver *solver, const Block *block, gsl_matrix *normal)
{
    size_t last = block->front->len;
    bool has_any = false;
    mark_places(solver, block);
    for (guint i = 0; i < block->rows->len; i++) {
        const SolverRow *row = &solver->rows[INDEX(block->rows, i)];
        if (!row->weight)
            continue;
        memset(solver->line, 0, last * sizeof *solver->line);
        size_t first = last;
        for (int j = 0; j < row->count; j++) {
            solver->line[solver->places[row->columns[j]]] = row->slopes[j];
            first = MIN(first, solver->places[row->columns[j]]);
        }
        solver->line[last] = row->target;
        add_square(normal, solver->line, first, row->weight);
        has_any = true;
    }
    for (size_t i = 0; i < block->own; i++) {
        const SolverColumn *column = &solver->columns[INDEX(block->front, i)];
        *gsl_matrix_ptr(normal, i, i) += column->weight;
        *gsl_matrix_ptr(normal, i, last) += column->weight * column->target;
    }
    return has_any;
}

/* Where each of the child's columns beyond its own stands in its parent's front, and last the
 * targets. Free with g_free. */
static size_t *places_in(const Block *parent, const Block *child)
{
    size_t *places = g_new(size_t, child->front->len - child->own + 1);
    size_t place = 0;
    for (size_t i = child->own; i < child->front->len; i++) {
        while (INDEX(parent->front, place) != INDEX(child->front, i))
            place++;
        places[i - child->own] = place;
    }
    places[child->front->len - child->own] = parent->front->len;
    return places;
}

static void add_remainder(const Block *parent, gsl_matrix *normal, const Block *child,
                          const gsl_matrix *remainder)
{
    g_autofree size_t *places = places_in(parent, child);
    size_t count = remainder->size1 - child->own;
    for (size_t i = 0; i < count; i++) {
        const double *from = gsl_matrix_const_ptr(remainder, child->own + i, child->own);
        double *to = gsl_matrix_ptr(normal, places[i], 0);
        for (size_t j = i; j < count; j++)
            to[places[j]] += from[j];
    }
}

static bool factorise(Block *block, gsl_matrix *normal, bool has_rows)
{
    size_t own = block->own;
    size_t rest = normal->size1 - own;
    gsl_matrix_view top = gsl_matrix_submatrix(normal, 0, 0, own, normal->size2);
    gsl_matrix_memcpy(block->panel, &top.matrix);
    gsl_matrix_view factor = gsl_matrix_submatrix(block->panel, 0, 0, own, own);
    gsl_matrix_view beside = gsl_matrix_submatrix(block->panel, 0, own, own, rest);
    gsl_matrix_transpose(&factor.matrix);
    if (gsl_linalg_cholesky_decomp1(&factor.matrix) != GSL_SUCCESS)
        return false;
    gsl_blas_dtrsm(CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, 1, &factor.matrix,
                   &beside.matrix);
    for (size_t i = 0; has_rows && i < own; i++)
        add_square(normal, gsl_matrix_const_ptr(block->panel, i, 0), own, -1);
    return true;
}

/* Adds what the block and its descendants say of the ancestors' columns to its parent's normal
 * equations. Sets has_rows if any of their rows counts. */
static bool eliminate(Solver *solver, Block *block, const Block *parent, gsl_matrix *parents_normal,
                      bool *has_rows)
{
    gsl_matrix *normal = gsl_matrix_calloc(block->front->len + 1, block->front->len + 1);
    bool counts = add_rows(solver, block, normal);
    bool is_regular = true;
    for (guint i = 0; is_regular && i < block->children->len; i++)
        is_regular =
            eliminate(solver, &solver->blocks[INDEX(block->children, i)], block, normal, &counts);
    is_regular = is_regular && (!block->own || factorise(block, normal, counts));
    if (is_regular && parent && counts)
        add_remainder(parent, parents_normal, block, normal);
    *has_rows |= counts;
    gsl_matrix_free(normal);
    return is_regular;
}

static bool substitute(Solver *solver, const Block *block)
{
    size_t own = block->own;
    size_t last = block->front->len;
    for (size_t i = 0; i < own; i++) {
        const double *row = gsl_matrix_const_ptr(block->panel, i, 0);
        solver->line[i] = row[last];
        for (size_t j = own; j < last; j++)
            solver->line[i] -= row[j] * solver->columns[INDEX(block->front, j)].solution;
    }
    gsl_matrix_const_view factor = gsl_matrix_const_submatrix(block->panel, 0, 0, own, own);
    gsl_vector_view solution = gsl_vector_view_array(solver->line, own);
    gsl_blas_dtrsv(CblasLower, CblasTrans, CblasNonUnit, &factor.matrix, &solution.vector);
    bool is_finite = true;
    for (size_t i = 0; i < own; i++)
        is_finite &=
            isfinite(solver->columns[INDEX(block->front, i)].solution = solver->line[i]) != 0;
    return is_finite;
}

bool solver_solve(Solver *solver)
{
    bool is_solved = eliminate(solver, solver->blocks, NULL, NULL, &(bool){false});
    for (size_t i = 0; is_solved && i < solver->n_blocks; i++)
        is_solved = !solver->blocks[i].own || substitute(solver, &solver->blocks[i]);
    return is_solved;
}

/* With G the inverse of L' times the panel's rest, the covariance of the block's own columns with
 * the others is -G x theirs, and among themselves it is the inverse of L L' less that times G'. */
static void add_own_covariance(const Block *block, gsl_matrix *covariance)
{
    size_t own = block->own;
    size_t rest = block->front->len - own;
    gsl_matrix_const_view factor = gsl_matrix_const_submatrix(block->panel, 0, 0, own, own);
    gsl_matrix_view among = gsl_matrix_submatrix(covariance, 0, 0, own, own);
    gsl_matrix_memcpy(&among.matrix, &factor.matrix);
    gsl_linalg_cholesky_invert(&among.matrix);
    if (!rest)
        return;
    gsl_matrix_const_view beside = gsl_matrix_const_submatrix(block->panel, 0, own, own, rest);
    gsl_matrix_view others = gsl_matrix_submatrix(covariance, own, own, rest, rest);
    gsl_matrix_view across = gsl_matrix_submatrix(covariance, 0, own, own, rest);
    gsl_matrix_view down = gsl_matrix_submatrix(covariance, own, 0, rest, own);
    gsl_matrix *gain = gsl_matrix_alloc(own, rest);
    gsl_matrix_memcpy(gain, &beside.matrix);
    gsl_blas_dtrsm(CblasLeft, CblasLower, CblasTrans, CblasNonUnit, 1, &factor.matrix, gain);
    gsl_blas_dgemm(CblasNoTrans, CblasNoTrans, -1, gain, &others.matrix, 0, &across.matrix);
    gsl_blas_dgemm(CblasNoTrans, CblasTrans, -1, &across.matrix, gain, 1, &among.matrix);
    gsl_matrix_transpose_memcpy(&down.matrix, &across.matrix);
    gsl_matrix_free(gain);
}

static void spread(Solver *solver, const Block *block, const Block *parent,
                   const gsl_matrix *parents_covariance)
{
    size_t size = block->front->len;
    gsl_matrix *covariance = gsl_matrix_alloc(size + 1, size + 1);
    g_autofree size_t *places = parent ? places_in(parent, block) : NULL;
    for (size_t i = 0; places && i < size - block->own; i++) {
        const double *from = gsl_matrix_const_ptr(parents_covariance, places[i], 0);
        double *to = gsl_matrix_ptr(covariance, block->own + i, block->own);
        for (size_t j = 0; j < size - block->own; j++)
            to[j] = from[places[j]];
    }
    if (block->own)
        add_own_covariance(block, covariance);
    for (size_t i = 0; i < block->own; i++)
        solver->columns[INDEX(block->front, i)].variance = gsl_matrix_get(covariance, i, i);
    for (guint i = 0; i < block->children->len; i++)
        spread(solver, &solver->blocks[INDEX(block->children, i)], block, covariance);
    gsl_matrix_free(covariance);
}

void solver_find_variances(Solver *solver)
{
    spread(solver, solver->blocks, NULL, NULL);
}

SolverRow solver_factor_row(Solver *solver, int column)
{
    const Block *block = &solver->blocks[solver->columns[column].block];
    size_t first = (size_t)(column - INDEX(block->front, 0));
    for (size_t i = first; i < block->front->len; i++)
        solver->line[i] = i < block->own ? gsl_matrix_get(block->panel, i, first)
                                         : gsl_matrix_get(block->panel, first, i);
    return (SolverRow){&INDEX(block->front, first), solver->line + first,
                       (int)(block->front->len - first), 0, 1};
}
