/* What every command says of the constants that it takes. */
#pragma once

#include "fitter/store/store.h"

/* As store_load. It notes a name that two versions have, and evidence that is lost or damaged. */
Constants *store_load_noting(const char *choice, const char *folder, GError **error);
