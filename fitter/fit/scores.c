#include "fitter/fit/scores.h"

#include "fitter/formula/cases.h"

#include <gsl/gsl_rng.h>
#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics_double.h>

/* Which trials are scored together. */
typedef struct {
    LeftOutKind kind;
    const char *name, *backend; /* NULL for any */
} Choice;

static bool is_chosen(const Trial *trial, Choice choice)
{
    return trial->kind == choice.kind && (!choice.name || trial->case_name == choice.name) &&
           (!choice.backend || text_is(trial->point->scenario.backend, choice.backend));
}

/* A trial with its share of its machine's vote, or of its contributor's. */
typedef struct {
    const Trial *trial;
    double by_machine, by_unit;
    double value;
} Vote;

static Vote *vote_at(const GArray *votes, guint index)
{
    return &g_array_index(votes, Vote, index);
}

static guint count_units(const GArray *trials)
{
    guint count = 0;
    for (guint i = 0; i < trials->len; i++)
        count = MAX(count, g_array_index(trials, Trial, i).unit + 1);
    return count;
}

/* Of the chosen trials, but for one fold's (-1 for none). */
static GArray *gather(const GArray *trials, Choice choice, int without_fold)
{
    GArray *votes = g_array_new(FALSE, FALSE, sizeof(Vote));
    for (guint i = 0; i < trials->len; i++) {
        const Trial *trial = &g_array_index(trials, Trial, i);
        if (is_chosen(trial, choice) && trial->fold != without_fold)
            g_array_append_vals(votes, &(Vote){.trial = trial}, 1);
    }
    g_autofree double *machines = g_new0(double, count_units(trials) + 1);
    for (guint first = 0, end = 0; first < votes->len; first = end) {
        const Trial *trial = vote_at(votes, first)->trial;
        while (end < votes->len &&
               point_same_machine(trial->point, vote_at(votes, end)->trial->point))
            end++;
        machines[trial->unit]++;
        for (guint i = first; i < end; i++)
            vote_at(votes, i)->by_machine = 1.0 / (end - first);
    }
    for (guint i = 0; i < votes->len; i++)
        vote_at(votes, i)->by_unit =
            vote_at(votes, i)->by_machine / machines[vote_at(votes, i)->trial->unit];
    return votes;
}

static int compare_values(const void *a, const void *b)
{
    double left = ((const Vote *)a)->value;
    double right = ((const Vote *)b)->value;
    return (left > right) - (left < right);
}

static void sort_by(GArray *votes, double (*value)(const Trial *trial))
{
    for (guint i = 0; i < votes->len; i++)
        vote_at(votes, i)->value = value(vote_at(votes, i)->trial);
    g_array_sort(votes, compare_values);
}

static double error_of(const Trial *trial)
{
    return fabs(trial->tps / trial->point->tps - 1);
}

static double signed_sds(const Trial *trial)
{
    return log(trial->point->tps / trial->tps) / trial->sd;
}

static double half_width(const Trial *trial)
{
    return (trial->high_tps - trial->low_tps) / 2 / trial->tps;
}

/* Each contributor counts once if draws is NULL. Else each machine counts as often as draws has
 * its contributor. */
static double weight_of(const Vote *vote, const double *draws)
{
    return draws ? vote->by_machine * draws[vote->trial->unit] : vote->by_unit;
}

static double total_weight(const GArray *votes, const double *draws)
{
    double total = 0;
    for (guint i = 0; i < votes->len; i++)
        total += weight_of(vote_at(votes, i), draws);
    return total;
}

/* Of sorted votes, of which there are some. */
static double quantile(const GArray *votes, double level, const double *draws)
{
    double rest = level * total_weight(votes, draws);
    guint index = 0;
    for (; index + 1 < votes->len && rest > weight_of(vote_at(votes, index), draws); index++)
        rest -= weight_of(vote_at(votes, index), draws);
    return vote_at(votes, index)->value;
}

static double mean(const GArray *votes, const double *draws)
{
    double sum = 0;
    for (guint i = 0; i < votes->len; i++)
        sum += weight_of(vote_at(votes, i), draws) * vote_at(votes, i)->value;
    return sum / total_weight(votes, draws);
}

/* In standard deviations. The next user is one more contributor, so each of those counts once: a
 * scoreboard's many machines, all with one common file, would make the span too narrow. A few
 * contributors cannot show the tails, and are pulled towards the usual ends. */
static Span find_ends(const GArray *trials, Choice choice, int without_fold, Span usual,
                      const Scales *scales)
{
    g_autoptr(GArray) votes = gather(trials, choice, without_fold);
    if (!votes->len)
        return usual;
    sort_by(votes, signed_sds);
    double pull = scales->span_freedom / (scales->span_freedom + total_weight(votes, NULL));
    double below = fmin(fmax(-quantile(votes, scales->tail_share, NULL), 0), SPAN_MAX_SDS);
    double above = fmin(fmax(quantile(votes, 1 - scales->tail_share, NULL), 0), SPAN_MAX_SDS);
    return (Span){below + pull * (usual.below - below), above + pull * (usual.above - above)};
}

/* Those of all cases together. */
static Span usual_ends(const GArray *trials, LeftOutKind kind, int without_fold,
                       const Scales *scales)
{
    Span assumed = {scales->assumed_span, scales->assumed_span};
    return find_ends(trials, (Choice){.kind = kind}, without_fold, assumed, scales);
}

static void set_spans(GArray *trials, LeftOutKind kind, int fold, const Scales *scales)
{
    Span usual = usual_ends(trials, kind, fold, scales);
    for (const char *const *name = case_names; *name; name++) {
        Choice choice = {kind, *name, NULL};
        Span ends = find_ends(trials, choice, fold, usual, scales);
        for (guint i = 0; i < trials->len; i++) {
            Trial *trial = &g_array_index(trials, Trial, i);
            if (trial->fold != fold || !is_chosen(trial, choice))
                continue;
            trial->low_tps = trial->tps / exp(ends.below * trial->sd);
            trial->high_tps = trial->tps * exp(ends.above * trial->sd);
        }
    }
}

void scores_set_spans(GArray *trials, const Form *form)
{
    int folds = 0;
    for (guint i = 0; i < trials->len; i++)
        folds = MAX(folds, g_array_index(trials, Trial, i).fold + 1);
    for (int fold = 0; fold < folds; fold++)
        for (LeftOutKind kind = 0; kind < LEFT_OUT_KINDS; kind++)
            set_spans(trials, kind, fold, &form->scales);
}

static double rounded(double share)
{
    return round(share * 1e4) / 1e4 + 0;
}

/* The mean and the median error, for the contributors as they are and then for each resample of
 * them (Efron 1979). The same contributors give the same resamples. */
typedef struct {
    size_t count;
    double *means, *medians;
    guint units;
} Resamples;

static void resamples_clear(Resamples *resamples)
{
    g_free(resamples->means);
    g_free(resamples->medians);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Resamples, resamples_clear)

static Resamples resample(GArray *votes, guint all_units, const Scales *scales)
{
    sort_by(votes, error_of);
    size_t count = 1 + (size_t)scales->resamples;
    g_autofree double *draws = g_new0(double, all_units + 1);
    g_autofree guint *present = g_new(guint, all_units + 1);
    Resamples found = {count, g_new(double, count), g_new(double, count), 0};
    for (guint i = 0; i < votes->len; i++)
        draws[vote_at(votes, i)->trial->unit] = 1;
    for (guint unit = 0; unit < all_units; unit++)
        if (draws[unit])
            present[found.units++] = unit;
    gsl_rng *random = gsl_rng_alloc(gsl_rng_taus2);
    for (size_t i = 0; i < count; i++) {
        found.means[i] = mean(votes, draws);
        found.medians[i] = quantile(votes, 0.5, draws);
        memset(draws, 0, all_units * sizeof *draws);
        for (guint j = 0; j < found.units; j++)
            draws[present[gsl_rng_uniform_int(random, found.units)]]++;
    }
    gsl_rng_free(random);
    return found;
}

/* Sorts the resamples. Fewer than three contributors give no interval. */
static void take_errors(Score *score, Resamples *resamples, const Scales *scales)
{
    double *const figures[] = {resamples->means, resamples->medians};
    double *const places[][3] = {{&score->mean_error, &score->mean_low, &score->mean_high},
                                 {&score->median_error, &score->median_low, &score->median_high}};
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        *places[i][0] = rounded(*figures[i]);
        gsl_sort(figures[i], 1, resamples->count);
        for (int end = 1; resamples->units > 2 && end <= 2; end++)
            *places[i][end] = rounded(gsl_stats_quantile_from_sorted_data(
                figures[i], 1, resamples->count,
                end == 1 ? scales->tail_share : 1 - scales->tail_share));
    }
}

static Score unknown_score(Choice choice)
{
    Score score;
    fields_init(score_fields, &score);
    score.name = choice.name;
    score.given_own = choice.kind == LEFT_OUT_MODELS ? FLAG_YES : FLAG_UNKNOWN;
    return score;
}

static Score score_of(const GArray *trials, Choice choice, const Scales *scales)
{
    Score score = unknown_score(choice);
    g_autoptr(GArray) votes = gather(trials, choice, -1);
    if (!votes->len)
        return score;
    g_auto(Resamples) resamples = resample(votes, count_units(trials), scales);
    take_errors(&score, &resamples, scales);
    double machines = 0;
    double below = 0;
    double above = 0;
    for (guint i = 0; i < votes->len; i++) {
        const Vote *vote = vote_at(votes, i);
        machines += vote->by_machine;
        below += vote->by_unit * (vote->trial->point->tps < vote->trial->low_tps);
        above += vote->by_unit * (vote->trial->point->tps > vote->trial->high_tps);
    }
    score.points = votes->len;
    score.machines = round(machines);
    score.contributors =
        vote_at(votes, 0)->trial->is_by_contributor ? (double)resamples.units : NAN;
    score.below = rounded(below / resamples.units);
    score.above = rounded(above / resamples.units);
    score.coverage = rounded(fmax(1 - score.below - score.above, 0));
    sort_by(votes, half_width);
    score.half_width = rounded(quantile(votes, 0.5, NULL));
    return score;
}

static Score with_ends(Score score, Span ends)
{
    score.below_sds = rounded(ends.below);
    score.above_sds = rounded(ends.above);
    return score;
}

void scores_put(Constants *constants, const Group *pool, const GArray *trials, const Form *form)
{
    const Scales *scales = &form->scales;
    Group scored = *pool;
    g_autoptr(GArray) scores = g_array_new(FALSE, FALSE, sizeof(Score));
    for (LeftOutKind kind = LEFT_OUT_KINDS; kind-- > 0;) {
        Span usual = usual_ends(trials, kind, -1, scales);
        scored.held_out[kind] = with_ends(score_of(trials, (Choice){.kind = kind}, scales), usual);
        for (const char *const *name = case_names; *name; name++) {
            Choice choice = {kind, *name, NULL};
            Score score = with_ends(score_of(trials, choice, scales),
                                    find_ends(trials, choice, -1, usual, scales));
            if (known(score.points))
                g_array_append_val(scores, score);
        }
        for (guint i = 0; i < constants->groups->len; i++) {
            Group *group = &g_array_index(constants->groups, Group, i);
            if (group->backend && !group->device.id && text_is(group->pool, pool->pool))
                group->held_out[kind] =
                    score_of(trials, (Choice){kind, NULL, group->backend}, scales);
        }
    }
    scored.cases = (Score *)scores->data;
    scored.n_cases = scores->len;
    constants_put_group(constants, &scored, form);
}

/* Those of the trials whose point the others have too. Both are sorted. */
static GArray *shared_trials(const GArray *trials, const GArray *others)
{
    g_autoptr(GHashTable) points = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < others->len; i++)
        if (g_array_index(others, Trial, i).kind == LEFT_OUT_DEVICES)
            g_hash_table_add(points, (Point *)g_array_index(others, Trial, i).point);
    GArray *shared = g_array_new(FALSE, FALSE, sizeof(Trial));
    for (guint i = 0; i < trials->len; i++)
        if (g_hash_table_contains(points, g_array_index(trials, Trial, i).point))
            g_array_append_val(shared, g_array_index(trials, Trial, i));
    return shared;
}

static void compare_case(GArray *comparisons, GArray *const trials[2], Choice choice,
                         const Scales *scales)
{
    g_autoptr(GArray) before = gather(trials[0], choice, -1);
    g_autoptr(GArray) after = gather(trials[1], choice, -1);
    if (!before->len || !after->len)
        return;
    g_auto(Resamples) rival = resample(before, count_units(trials[0]), scales);
    g_auto(Resamples) change = resample(after, count_units(trials[1]), scales);
    for (size_t i = 0; i < change.count; i++) {
        change.means[i] -= rival.means[i];
        change.medians[i] -= rival.medians[i];
    }
    Comparison comparison = {vote_at(before, 0)->trial->point->scenario.workload.test,
                             score_of(trials[0], choice, scales),
                             score_of(trials[1], choice, scales), unknown_score(choice)};
    take_errors(&comparison.change, &change, scales);
    g_array_append_val(comparisons, comparison);
}

void scores_compare(GArray *comparisons, const GArray *rival, const GArray *tried, const Form *form)
{
    g_autoptr(GArray) first = shared_trials(rival, tried);
    g_autoptr(GArray) second = shared_trials(tried, rival);
    GArray *const both[] = {first, second};
    compare_case(comparisons, both, (Choice){.kind = LEFT_OUT_DEVICES}, &form->scales);
    for (const char *const *name = case_names; *name; name++)
        compare_case(comparisons, both, (Choice){LEFT_OUT_DEVICES, *name, NULL}, &form->scales);
    compare_case(comparisons, both, (Choice){.kind = LEFT_OUT_MODELS}, &form->scales);
}
