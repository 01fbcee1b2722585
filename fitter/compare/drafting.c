#include "fitter/compare/drafting.h"

bool drafting_is_off(const Record *run)
{
    return text_is(run->settings.speculation, SPECULATION_NONE);
}

bool drafting_is_plain_side(Axis axis, const Record *run)
{
    return (axis == BY(speculation) || axis == BY(draft_max)) && drafting_is_off(run);
}

bool drafting_is_baseline(const Record *plain, const Record *run)
{
    return drafting_is_off(plain) && text_is(plain->track, run->track) &&
           rules_are_counterparts(BY(speculation), plain, run) &&
           !rules_confounders(BY(speculation), plain, run, NULL);
}

bool drafting_accept_alike(const Record *a, const Record *b)
{
    return (a->acceptance_forced == FLAG_YES) == (b->acceptance_forced == FLAG_YES) &&
           known_or(a->settings.acceptance, -1) == known_or(b->settings.acceptance, -1);
}
