#include "fitter/formula/unlike.h"

typedef struct {
    LikeCards like;
    const Coefficients *coefficients;
    Formula formula;
    const Placement *placement;
} Question;

static int count_cards(const Scenario *scenario)
{
    return (int)fmin(fmax(scenario->settings.n_gpus, 1), ALLOCATION_MAX_GPUS);
}

/* llama.cpp deals the layers by memory, and so does this where they were not allocated. */
static double share_of(const Scenario *scenario, const Placement *placement, int card)
{
    int count = count_cards(scenario);
    if (placement->allocation.n_gpus == count && known(placement->allocation.gpu_shares[card]))
        return placement->allocation.gpu_shares[card];
    double memory_gb = 0;
    for (int i = 0; i < count; i++)
        memory_gb += scenario->cards[i].memory_gb;
    return known_or(scenario->cards[card].memory_gb / memory_gb, 1.0 / count);
}

static bool estimate_card(const Question *question, const Scenario *scenario, int card,
                          Estimate *estimate)
{
    Scenario alike = *scenario;
    Placement placement = *question->placement;
    alike.device = placement.shares[0].device = scenario->cards[card];
    return question->like(question->coefficients, question->formula, &alike, &placement, estimate);
}

/* Adds weight times the card's time to the times in sum. */
static void add_card(Estimate *sum, const Estimate *card, double weight)
{
    Breakdown *all = sum->devices;
    const Breakdown *own = card->devices;
    sum->rate.tps += weight / card->rate.tps;
    sum->rate.low_tps += weight / card->rate.low_tps;
    sum->rate.high_tps += weight / card->rate.high_tps;
    double share = weight / card->rate.tps / sum->rate.tps;
    if (!(share > 0))
        return;
    all->seconds += weight * own->seconds;
    all->sd += share * (own->sd - all->sd);
    for (Term term = 0; term < TERMS; term++) {
        if (!all->term_shares[term])
            all->term_spans[term] = own->term_spans[term];
        all->term_shares[term] += share * (own->term_shares[term] - all->term_shares[term]);
    }
    for (int i = 0; i < card->asterisks.count; i++)
        reasons_add(&sum->asterisks, card->asterisks.items[i]);
}

/* Each card takes its time for its share. As far as they work at once, the slowest sets the pace.
 */
static bool add_cards(const Question *question, const Scenario *scenario, Estimate *estimate)
{
    if (!estimate_card(question, scenario, 0, estimate))
        return false;
    int count = count_cards(scenario);
    double in_turn = count / (count + fmax(estimate->devices->overlap, 1) - 1);
    Estimate card = *estimate;
    Estimate slowest = card;
    double slowest_share = 0;
    estimate->rate = (Rate){0};
    estimate->devices->seconds = 0;
    for (int i = 0; i < count; i++) {
        double share = share_of(scenario, question->placement, i);
        if (i && !estimate_card(question, scenario, i, &card)) {
            *estimate = card;
            return false;
        }
        add_card(estimate, &card, share * in_turn);
        if (share / card.rate.tps > slowest_share / slowest.rate.tps) {
            slowest = card;
            slowest_share = share;
        }
    }
    add_card(estimate, &slowest, slowest_share * count * (1 - in_turn));
    Rate seconds = estimate->rate;
    estimate->rate = (Rate){1 / seconds.tps, 1 / seconds.low_tps, 1 / seconds.high_tps};
    return true;
}

double unlike_slowness(LikeCards like, const Coefficients *coefficients, const Scenario *scenario,
                       const Placement *placement)
{
    Question question = {like, coefficients, FORMULA_STRUCTURAL, placement};
    Scenario typical = *scenario;
    typical.machine = NULL;
    Estimate first;
    Estimate all;
    return estimate_card(&question, &typical, 0, &first) && add_cards(&question, &typical, &all)
               ? first.rate.tps / all.rate.tps
               : NAN;
}

bool unlike_estimate(LikeCards like, const Coefficients *coefficients, Formula formula,
                     const Scenario *scenario, const Placement *placement, Estimate *estimate)
{
    Question question = {like, coefficients, formula, placement};
    if (!estimate_card(&question, scenario, 0, estimate))
        return false;
    /* A machine's unlike cards were fitted as so many of the first, which took a pool. */
    const Group *own = estimate->devices->device;
    bool is_measured = own && text_compare(own->device.id, scenario->cards->id) != 0;
    double slowness = !is_measured ? NAN
                      : own->pool  ? unlike_slowness(like, coefficients, scenario, placement)
                                   : 1;
    if (!known(slowness))
        return add_cards(&question, scenario, estimate);
    Rate first = estimate->rate;
    estimate->rate =
        (Rate){first.tps / slowness, first.low_tps / slowness, first.high_tps / slowness};
    estimate->devices->seconds *= slowness;
    return true;
}
