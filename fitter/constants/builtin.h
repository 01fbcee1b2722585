/* The versions of the constants that are compiled in. Every released one stays. */
#pragma once

#include "fitter/constants/constants.h"

/* Oldest first. Free with g_strfreev. */
char **builtin_versions(void);
bool builtin_has(const char *version);
/* The newest if version is NULL. */
Constants *builtin_constants(const char *version, GError **error);
/* The newest version's name. It is never freed. */
const char *builtin_newest(void);
/* Gives them the rules of configs/rules.json, which a release gets. */
bool builtin_take_next_rules(Constants *constants, GError **error);
