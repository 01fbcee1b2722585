/* What speculation changes in a comparison. The text decides how many drafts are accepted, so a
 * rate is like another only on the same text, or with the same forced acceptance. */
#pragma once

#include "fitter/compare/rules.h"

/* Whether the run is known not to speculate. */
bool drafting_is_off(const Record *run);
/* Whether the run is of the side that the axis measures speed-ups against. */
bool drafting_is_plain_side(Axis axis, const Record *run);
/* Whether plain is what run would be without speculation. */
bool drafting_is_baseline(const Record *plain, const Record *run);
/* Whether both had their acceptance from the text, or both had it forced to one value. */
bool drafting_accept_alike(const Record *a, const Record *b);
