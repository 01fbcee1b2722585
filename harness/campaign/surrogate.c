#include "harness/campaign/surrogate.h"

#include <glib.h>
#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gsl_matrix, gsl_matrix_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gsl_vector, gsl_vector_free)

/* Standard deviations, in natural logarithms. A setting may hardly matter, or halve the rate. */
static const double effect_sds[] = {0.02, 0.06, 0.2, 0.6}, usual_effect_sd = 0.2;
static const double level_sd = 1, slope_sd = 0.3; /* by which the predictions as a whole are off */
static const double trend_sd = 0.5; /* a total may stay as it is, or grow as the requests do */
static const double pair_share = 0.4, own_sd = 0.01, neighbour_correlation = 0.6;
static const double usual_noise_sd = 0.03, usual_noise_weight = 2;
enum { MOST_TUNED = 64 }; /* set-ups that the effects' sizes are estimated from */

typedef struct {
    GPtrArray *seen;
    double effect_sds[SURROGATE_FACTORS]; /* 0 for a factor that does not vary */
    double centre, requests, offset, noise_variance;
} Process;

static double covariance(const Process *process, const Belief *a, const Belief *b)
{
    double sum = 0, squares = 0, single = 0;
    for (size_t i = 0; i < SURROGATE_FACTORS; i++) {
        double sd = process->effect_sds[i];
        double part =
            sd > 0 ? sd * pow(neighbour_correlation, fabs(a->levels[i] - b->levels[i])) : 0;
        single += sd * part;
        sum += part;
        squares += part * part;
    }
    return level_sd * level_sd + single + pair_share * pair_share * (sum * sum - squares) / 2 +
           slope_sd * slope_sd * (a->predicted - process->centre) *
               (b->predicted - process->centre) +
           trend_sd * trend_sd * (a->requests - process->requests) *
               (b->requests - process->requests) +
           (a == b ? own_sd * own_sd : 0);
}

/* Fills the Cholesky factor for the first set-ups that were seen, and their residuals divided by
 * it. Returns the logarithm of their marginal likelihood, but for a constant. */
static double condition(const Process *process, gsl_matrix *factor, gsl_vector *residuals)
{
    for (size_t i = 0; i < residuals->size; i++) {
        const Belief *one = process->seen->pdata[i];
        gsl_vector_set(residuals, i, one->sum / one->runs - one->predicted - process->offset);
        for (size_t k = 0; k <= i; k++)
            gsl_matrix_set(factor, i, k,
                           covariance(process, one, process->seen->pdata[k]) +
                               (k == i ? process->noise_variance / one->runs : 0));
    }
    gsl_linalg_cholesky_decomp1(factor);
    gsl_blas_dtrsv(CblasLower, CblasNoTrans, CblasNonUnit, factor, residuals);
    double likelihood = -pow(gsl_blas_dnrm2(residuals), 2) / 2;
    for (size_t i = 0; i < residuals->size; i++)
        likelihood -= log(gsl_matrix_get(factor, i, i));
    return likelihood;
}

/* A log-normal prior keeps a few runs from ruling a setting out. */
static void tune(Process *process)
{
    size_t count = MIN(process->seen->len, MOST_TUNED);
    g_autoptr(gsl_matrix) factor = gsl_matrix_calloc(count, count);
    g_autoptr(gsl_vector) residuals = gsl_vector_alloc(count);
    for (size_t step = 0; step < (size_t)2 * SURROGATE_FACTORS; step++) {
        double *sd = &process->effect_sds[step % SURROGATE_FACTORS];
        double best = -INFINITY, best_sd = *sd;
        for (size_t i = 0; best_sd > 0 && i < G_N_ELEMENTS(effect_sds); i++) {
            *sd = effect_sds[i];
            double score =
                condition(process, factor, residuals) - pow(log(*sd / usual_effect_sd), 2) / 2;
            best_sd = score > best ? *sd : best_sd;
            best = fmax(best, score);
        }
        *sd = best_sd;
    }
}

static Process describe(Belief *beliefs, size_t count)
{
    Process process = {.seen = g_ptr_array_new()};
    double squares = usual_noise_weight * usual_noise_sd * usual_noise_sd;
    double freedom = usual_noise_weight;
    for (Belief *one = beliefs; one < beliefs + count; one++) {
        process.centre += one->predicted / (double)count;
        process.requests += one->requests / (double)count;
        for (size_t i = 0; i < SURROGATE_FACTORS; i++)
            if (one->levels[i] != beliefs->levels[i])
                process.effect_sds[i] = usual_effect_sd;
        if (!one->runs)
            continue;
        g_ptr_array_add(process.seen, one);
        process.offset += one->sum / one->runs - one->predicted;
        squares += one->squares - one->sum * one->sum / one->runs;
        freedom += one->runs - 1;
    }
    process.offset /= MAX(process.seen->len, 1);
    process.noise_variance = squares / freedom;
    return process;
}

void surrogate_fit(Belief *beliefs, size_t count)
{
    Process process = describe(beliefs, count);
    g_autoptr(GPtrArray) seen = process.seen;
    for (Belief *one = beliefs; one < beliefs + count; one++) {
        one->mean = one->predicted + process.offset;
        one->sd = level_sd;
    }
    if (!seen->len)
        return;
    tune(&process);
    g_autoptr(gsl_matrix) factor = gsl_matrix_calloc(seen->len, seen->len);
    g_autoptr(gsl_vector) residuals = gsl_vector_alloc(seen->len);
    g_autoptr(gsl_vector) weights = gsl_vector_alloc(seen->len);
    condition(&process, factor, residuals);
    for (Belief *one = beliefs; one < beliefs + count; one++) {
        for (guint i = 0; i < seen->len; i++)
            gsl_vector_set(weights, i, covariance(&process, one, seen->pdata[i]));
        gsl_blas_dtrsv(CblasLower, CblasNoTrans, CblasNonUnit, factor, weights);
        double shift = 0;
        gsl_blas_ddot(weights, residuals, &shift);
        one->mean += shift;
        one->sd =
            sqrt(fmax(covariance(&process, one, one) - pow(gsl_blas_dnrm2(weights), 2), 1e-12));
    }
}
