/* The actions of tokcal store that only show things. */
#pragma once

#include "fitter/store/store.h"

typedef struct {
    const char *folder, *constants, *device, *backend, *machine;
    double keep;
    Flag dry_run, json;
} StoreOptions;

bool store_list_versions(const StoreOptions *options, char **arguments, GError **error);
bool store_list_sources(const StoreOptions *options, char **arguments, GError **error);
bool store_list_rows(const StoreOptions *options, char **arguments, GError **error);
