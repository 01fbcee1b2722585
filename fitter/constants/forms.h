/* A form of the structural formula, in a constants file and in configs/forms. */
#pragma once

#include "fitter/formula/coefficient_fields.h"
#include "harness/base/field.h"

enum { FORM_MAX_ITEMS = 4096 };

/* An array of Form that owns their tables. */
GArray *forms_new(void);
/* Copies the form, unless one of its number is there. */
void forms_add(GArray *forms, const Form *form, GStringChunk *strings);
bool forms_add_json(GArray *forms, const cJSON *json, GStringChunk *strings, GError **error);
/* A user's own form. Returns an array that holds it alone. */
GArray *forms_read(const char *path, GStringChunk *strings, GError **error);
/* Form 1 is for the files of tokcal 0.1.0, which carry none. */
void forms_add_builtin(GArray *forms, int number, GStringChunk *strings);
/* The number of the newest built-in form, which a fit from nothing takes. */
int forms_newest(void);

cJSON *form_to_json(const Form *form);
