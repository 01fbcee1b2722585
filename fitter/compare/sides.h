/* Which side of a comparison a run is on, and what that side is called. */
#pragma once

#include "fitter/compare/rules.h"

/* Equal for the runs of one side. by_label is for when the axis alone leaves only one side. NULL if
 * the run does not tell. Free with g_free. */
char *side_key(Axis axis, const Record *run, bool by_label);
bool side_may_be_label(Axis axis);
/* How a user gets a second side; may be empty. */
const char *side_hint(Axis axis);

/* What to call run's side beside other's, which may be NULL. The text lasts. */
const char *side_name(Axis axis, const Record *run, const Record *other);
bool side_is_called(Axis axis, const Record *run, const char *wanted);

/* The label without what a sweep added. The text lasts. */
const char *side_entry_label(const Record *run);
/* What a sweep gave the run besides the axis's settings: "threads=2 ubatch=128", or NULL. Free with
 * g_free. */
char *side_rest_of_sweep(Axis axis, const Record *run);
/* That, and what the run's rate depends on even if it was not swept: the text, and the draft where
 * other has none. */
char *side_setting(Axis axis, const Record *run, const Record *other);

/* Whether the run timed new tokens after a cached prefix. */
bool side_is_turn(const Record *run);
