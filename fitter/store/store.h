/* The constants that are in force, and the making of a next version. Versions are only ever added:
 * the evidence is written first, and the constants' file then puts it in force. */
#pragma once

#include "fitter/constants/builtin.h"
#include "fitter/store/folder.h"
#include "fitter/store/recipe.h"

/* As store_read. With no choice, a version that rests on older built-in constants is first moved
 * onto the newest; if the folder cannot be written to, it is moved each time. It stays as it is if
 * its evidence is damaged. */
Constants *store_load(const char *choice, const char *folder, GError **error);
/* Of the newest version as store_load gave it: fails with the damage that kept it from moving. */
bool store_check_moved(const Constants *version, GError **error);
/* What to tell the user if a stored version has lost its evidence; else NULL. Free with g_free. */
char *store_evidence_loss(const Constants *version);

/* Copies a version into a folder, with its evidence if it has any. */
bool store_save(const Constants *constants, const char *folder, GError **error);

/* A next version while it is made. Start from {0}. */
typedef struct {
    char *folder;
    StoreLock *lock;   /* NULL if nothing is to be written */
    Constants *parent; /* NULL if it starts from nothing */
    Recipe recipe;
    Evidence *evidence;
    bool only_adds; /* to the evidence of the folder's newest version */
    bool is_new;    /* revision_commit made a version, and did not find it there */
} Revision;

void revision_clear(Revision *revision);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Revision, revision_clear)

/* Each takes the folder (NULL for the user's store), and adds a version's rows to the evidence. */

/* base is a choice of store_read, or "none". */
bool revision_open(Revision *revision, const char *folder, const char *base, bool writes,
                   GError **error);
/* To go back to a version: one that is damaged will do, if its evidence is whole. */
bool revision_open_earlier(Revision *revision, const char *folder, const char *version,
                           GError **error);

/* Named as the next version. outcome may be NULL. */
Constants *revision_fit(Revision *revision, FitOutcome *outcome, GError **error);
/* Stores the evidence, and the constants unless they are there already. Returns those in force. */
Constants *revision_commit(Revision *revision, const Constants *fitted, GError **error);
