/* An analysis of covariance: each cell has a level of its own in each session, and all share one
 * course over time. A course is a straight line, or a fall that ends. */
#include "fitter/fit/steadiness.h"

#include <glib.h>
#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

/* Of each tail of an interval. */
static const double tail = 0.05;
/* Disturbed runs bend the course, and the course decides which runs look disturbed. */
enum { PASSES = 3 };

typedef struct {
    Replicate *replicate;
    double when; /* from 0 to 1 over its session; 0 throughout if a time is unknown */
    bool is_disturbed;
} Run;

/* Sorted by session, cell and time. A series is one cell's runs in one session. */
typedef struct {
    Run *of;
    size_t count;
} Runs;

/* 1 until `from`, 0 after `until`, and straight between them. */
typedef struct {
    double from, until;
} Course;

static const Course straight = {0, 1};

/* Sums of squares and products about each series' mean, of the course x and the log rate y. */
typedef struct {
    Course course;
    double xx, xy, yy, freedom;
} Sums;

static int compare(double a, double b)
{
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

static int by_series(const void *left, const void *right)
{
    const Replicate *a = ((const Run *)left)->replicate, *b = ((const Run *)right)->replicate;
    int order = compare(a->session, b->session);
    order = order ? order : compare(a->cell, b->cell);
    order = order ? order : compare(a->seconds, b->seconds);
    return order ? order : compare(a->log_tps, b->log_tps);
}

/* Takes the first session, or the first series, off the rest. */
static Runs take(Runs *rest, bool is_series)
{
    Runs part = {rest->of, 1};
    const Replicate *first = rest->of->replicate;
    while (part.count < rest->count && rest->of[part.count].replicate->session == first->session &&
           (!is_series || rest->of[part.count].replicate->cell == first->cell))
        part.count++;
    *rest = (Runs){rest->of + part.count, rest->count - part.count};
    return part;
}

static void place_in_time(Runs session)
{
    double first = INFINITY, last = -INFINITY;
    for (size_t i = 0; i < session.count; i++) {
        double seconds = session.of[i].replicate->seconds;
        if (!isfinite(seconds))
            return;
        first = fmin(first, seconds);
        last = fmax(last, seconds);
    }
    for (size_t i = 0; last > first && i < session.count; i++)
        session.of[i].when = (session.of[i].replicate->seconds - first) / (last - first);
}

static double course_at(Course course, const Run *run)
{
    return CLAMP((course.until - run->when) / (course.until - course.from), 0, 1);
}

static Sums sum_up(Runs runs, Course course)
{
    Sums sums = {.course = course};
    while (runs.count) {
        Runs series = take(&runs, true);
        double count = 0, mean_x = 0, mean_y = 0;
        for (const Run *run = series.of; run < series.of + series.count; run++) {
            if (run->is_disturbed)
                continue;
            /* Welford's update. */
            double x = course_at(course, run) - mean_x, y = run->replicate->warm_log_tps - mean_y;
            double share = count / (count + 1);
            sums.xx += share * x * x;
            sums.xy += share * x * y;
            sums.yy += share * y * y;
            sums.freedom += count++ > 0;
            mean_x += x / count;
            mean_y += y / count;
        }
    }
    return sums;
}

/* By how much the log rate falls along the course. */
static double fall_of(Sums sums)
{
    return sums.xx > 0 ? sums.xy / sums.xx : 0;
}

static double unexplained(Sums sums)
{
    return fmax(sums.yy - fall_of(sums) * sums.xy, 0);
}

/* Repeats that follow each other at once would turn the least difference into a huge drift.
 * Spread evenly over a session, times have a variance of 1/12; a third of that must be reached. */
static bool shows_time(Sums line)
{
    return line.freedom >= 2 && line.xx >= line.freedom / 36;
}

static double level_of(const Run *run, Sums sums)
{
    return run->replicate->warm_log_tps - fall_of(sums) * course_at(sums.course, run);
}

/* How far from its series' middle a run may lie: where one undisturbed run in 500 does, judged by
 * the median step between neighbours, which has 37 % of a mean square's efficiency. */
static double find_limit(Runs runs, Sums sums, double usual_sd, double *scratch)
{
    size_t steps = 0;
    while (runs.count) {
        Runs series = take(&runs, true);
        for (const Run *run = series.of + 1; run < series.of + series.count; run++)
            scratch[steps++] = fabs(level_of(run, sums) - level_of(run - 1, sums));
    }
    if (!steps)
        return INFINITY;
    double step_sd = gsl_stats_median(scratch, 1, steps) / gsl_cdf_ugaussian_Pinv(0.75);
    return fmax(step_sd, G_SQRT2 * usual_sd) * gsl_cdf_tdist_Qinv(0.001, 1 + 0.37 * (double)steps);
}

/* Of two middle runs the faster is believed, since a disturbance slows. */
static void mark_disturbed(Runs runs, Sums sums, double usual_sd, double *scratch)
{
    double limit = find_limit(runs, sums, usual_sd, scratch);
    while (runs.count) {
        Runs series = take(&runs, true);
        for (size_t i = 0; i < series.count; i++)
            scratch[i] = level_of(&series.of[i], sums);
        double middle = gsl_stats_select(scratch, 1, series.count, series.count / 2);
        for (Run *run = series.of; run < series.of + series.count; run++)
            run->is_disturbed = fabs(level_of(run, sums) - middle) > limit;
    }
}

/* Gradual falls and sudden ones, which leave at least the session's last 30 % to show that the
 * rate stays. */
static Sums fit_warming(Runs session)
{
    static const double starts[] = {0, 0.5, 0.99};
    Sums best = {.yy = INFINITY, .course = straight};
    for (int twentieths = 1; twentieths <= 14; twentieths++) {
        for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
            double until = twentieths / 20.0;
            Sums sums = sum_up(session, (Course){starts[i] * until, until});
            if (unexplained(sums) < unexplained(best))
                best = sums;
        }
    }
    return best;
}

/* The fall must be beyond chance for the best of so many courses, stand out of the noise that is
 * left, be worth correcting, and be told from a drift that goes on. */
static bool is_clear_warming(Sums warming, Sums line)
{
    const double chance = 2e-4, least_fall = 0.03, least_gain = 5; /* chi-square's 97.5 % */
    double freedom = warming.freedom - 3, fall = fall_of(warming);
    if (freedom < 1 || !shows_time(line))
        return false;
    double variance = unexplained(warming) / freedom;
    return fall > gsl_cdf_tdist_Qinv(chance, freedom) * sqrt(variance / warming.xx) &&
           fall > fmax(2 * sqrt(variance), least_fall) &&
           unexplained(line) - unexplained(warming) > least_gain * variance;
}

static bool remove_warming(Runs session, double usual_sd, double *scratch)
{
    if (!shows_time(sum_up(session, straight)))
        return false;
    Sums warming = fit_warming(session);
    for (int pass = 1; pass < PASSES; pass++) {
        mark_disturbed(session, warming, usual_sd, scratch);
        warming = fit_warming(session);
    }
    if (!is_clear_warming(warming, sum_up(session, straight)))
        return false;
    for (Run *run = session.of; run < session.of + session.count; run++)
        run->replicate->warm_log_tps = level_of(run, warming);
    return true;
}

static Sums fit_drift(Runs runs, double usual_sd, double *scratch)
{
    Sums line = {.course = straight};
    for (int pass = 0; pass < PASSES; pass++) {
        mark_disturbed(runs, line, usual_sd, scratch);
        line = sum_up(runs, straight);
        if (!shows_time(line))
            line.xx = line.xy = 0;
    }
    return line;
}

typedef struct {
    double sessions, mean;
} Levels;

/* By how much a cell's level varies between sessions, beyond what the noise explains. */
static double variance_between_sessions(Runs runs, double noise)
{
    g_autoptr(GHashTable) cells = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    double squares = 0, freedom = 0, inverse_counts = 0, all_series = 0;
    while (runs.count) {
        Runs series = take(&runs, true);
        double count = 0, sum = 0;
        for (const Run *run = series.of; run < series.of + series.count; run++) {
            count += !run->is_disturbed;
            sum += run->is_disturbed ? 0 : run->replicate->warm_log_tps;
        }
        void *cell = GUINT_TO_POINTER(series.of->replicate->cell);
        Levels *levels = g_hash_table_lookup(cells, cell);
        if (!levels)
            g_hash_table_insert(cells, cell, levels = g_new0(Levels, 1));
        double step = sum / count - levels->mean;
        squares += step * step * levels->sessions / (levels->sessions + 1);
        freedom += levels->sessions++ > 0;
        levels->mean += step / levels->sessions;
        inverse_counts += 1 / count;
        all_series++;
    }
    return freedom ? fmax(squares / freedom - noise * noise * inverse_counts / all_series, 0) : 0;
}

static Steadiness summarise(Sums line, double usual_sd, double usual_freedom)
{
    double freedom = usual_freedom + line.freedom - (line.xx > 0);
    Steadiness result = {usual_sd, NAN, NAN, NAN, NAN, NAN, usual_sd, freedom, false};
    if (!(freedom > 0))
        return result;
    double squares = usual_freedom * usual_sd * usual_sd + unexplained(line);
    result.sd = result.noise = line.freedom ? sqrt(squares / freedom) : usual_sd;
    result.noise_low = sqrt(squares / gsl_cdf_chisq_Qinv(tail, fmax(freedom, 1)));
    result.noise_high = sqrt(squares / gsl_cdf_chisq_Pinv(tail, fmax(freedom, 1)));
    if (!(line.xx > 0))
        return result;
    double error = result.noise / sqrt(line.xx), reach = error * gsl_cdf_tdist_Qinv(tail, freedom);
    result.drift = -fall_of(line);
    result.drift_low = result.drift - reach;
    result.drift_high = result.drift + reach;
    /* A later measurement is as far from the session's mean as its end was: half the drift. */
    double shown = fmax(result.drift * result.drift - error * error, 0);
    result.sd = sqrt(result.noise * result.noise + shown / 4);
    return result;
}

Steadiness steadiness_of(Replicate *replicates, size_t count, double usual_sd, double usual_freedom)
{
    if (!count)
        return summarise((Sums){0}, usual_sd, usual_freedom);
    g_autofree Run *all = g_new0(Run, count);
    g_autofree double *scratch = g_new(double, count);
    for (size_t i = 0; i < count; i++) {
        replicates[i].warm_log_tps = replicates[i].log_tps;
        all[i].replicate = &replicates[i];
    }
    qsort(all, count, sizeof *all, by_series);
    Runs runs = {all, count};
    bool has_warmed = false;
    for (Runs rest = runs; rest.count;) {
        Runs session = take(&rest, false);
        place_in_time(session);
        has_warmed |= remove_warming(session, usual_sd, scratch);
    }
    Steadiness result = summarise(fit_drift(runs, usual_sd, scratch), usual_sd, usual_freedom);
    result.sd = hypot(result.sd, sqrt(variance_between_sessions(runs, result.noise)));
    result.has_warmed = has_warmed;
    return result;
}
