/* A version of the constants as JSON. Files of every released schema and form are read. */
#pragma once

#include "fitter/constants/constants.h"

/* name stands in errors. Refuses a newer schema, and a file that lacks a constant. */
Constants *constants_from_json(const cJSON *json, const char *name, GError **error);
/* The same for a file that nobody can have edited, whose digest is taken as it is stated. */
Constants *constants_from_builtin(const cJSON *json, const char *name, GError **error);
/* For printing only. */
cJSON *constants_to_json(const Constants *constants);

Constants *constants_copy(const Constants *constants);
Constants *constants_read(const char *path, GError **error);
bool constants_write(const Constants *constants, const char *path, GError **error);

/* Sorts the rows, drops the pools and forms that nothing uses, and sets the digest. Call it after
 * the last change. */
void constants_seal(Constants *constants);
/* Takes the objects "memory" and "verdict". */
bool constants_read_rules(Constants *constants, const cJSON *json, GError **error);
