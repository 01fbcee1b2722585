/* A folder of versions: VERSION.json for each, and evidence/VERSION.csv for what it rests on. */
#pragma once

#include "fitter/constants/constants.h"

/* $XDG_DATA_HOME/tokcal/constants. Free with g_free, like every path here. */
char *store_folder(void);
char *store_path(const char *folder, const char *version);
char *store_evidence_path(const char *folder, const char *version);
/* Of the copy of a base that is not built in. */
char *store_base_path(const char *folder, const char *name);

/* A stored version may have the name of a later built-in one. Before a name, these say which. */
#define STORE_OWN "own:"
#define STORE_BUILT_IN "built-in:"

/* Oldest first, and none if there is no such folder. Free with g_strfreev. */
char **store_versions(const char *folder, GError **error);
/* Today's next version, later than all in folder, the built-in ones and parent (or NULL). */
char *store_next_version(const char *folder, const char *parent);

/* The version that is stored, as it is. choice is a file, a folder (its newest version) or a
 * version's name, which is looked for in folder, in the user's store and then among the built-in
 * ones. With no choice: the newest in folder, else the newest built-in one. A NULL folder is the
 * user's store. */
Constants *store_read(const char *choice, const char *folder, GError **error);

/* The version that this one follows, or NULL. Of two with its name, the one with its digest. */
Constants *store_read_parent(const Constants *version, const char *folder, GError **error);
/* Whether the choice (which may be NULL) is a bare name that both a stored version and a different
 * built-in one have. */
bool store_name_clashes(const char *choice, const char *folder);
/* The keys at the start of a stored version's file, without reading the rest. NULL if the file is
 * not laid out as tokcal writes it, or is cut short. */
cJSON *store_read_head(const char *folder, const char *version);

/* "tokcal store ACTION NAME", with the folder unless it is the user's store, ready for a shell. */
char *store_command_line(const char *action, const char *name, const char *folder);
/* The command that goes back to this version, or to the one before it. */
char *store_use_line(const char *folder, const char *version, bool of_earlier);

/* Adds to the error how to get past the damage to this version. */
void store_advise(const char *folder, const char *version, bool evidence_is_damaged,
                  GError **error);

/* Creates the folder, and waits until no other fit holds it. */
typedef struct StoreLock StoreLock;
StoreLock *store_lock(const char *folder, GError **error);
void store_unlock(StoreLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoreLock, store_unlock)
