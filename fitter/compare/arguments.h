/* What the arguments that a campaign added to an engine's command are about. */
#pragma once

#include "harness/record/record.h"

/* Without those that pick llama.cpp's device; full_offload tells what they did. args may be NULL.
 * Free with g_free. */
char *arguments_without_placement(const char *args);

/* The settings that the run's arguments can have changed. Those of the work, such as the text and
 * the requests at once, are never among them. */
SettingSet arguments_settings(const Record *run);
