/* A comparison as a comment on a pull request. Each part ends with an empty line. */
#pragma once

#include "fitter/compare/report.h"

void markdown_add_verdict(GString *out, const char *verdict, const char *reason);
/* These add nothing for what is NULL or empty. */
void markdown_add_table(GString *out, const char *title, const Table *table);
void markdown_add_list(GString *out, const char *title, const GPtrArray *texts);
void markdown_add_sections(GString *out, const GPtrArray *sections);

/* The parts with nothing left that a forge would take for a mention or a link. Free with g_free. */
char *markdown_finish(const char *parts);
