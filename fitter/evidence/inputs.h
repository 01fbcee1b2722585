/* Tells the inputs of an evidence apart, and knows one that comes again. Each input holds all its
 * rows, so a measurement stays for as long as any input has it. */
#pragma once

#include "fitter/evidence/evidence.h"

/* An earlier input that has come again, but without some of its rows, which still count. */
typedef struct {
    const char *earlier, *later; /* their names */
    guint dropped;
} ChangedInput;

/* Stands for a path, which may hold the user's name. The file need not exist, and a run folder has
 * the digest of its records. NULL for "-". Free with g_free. */
char *inputs_path_digest(const char *path);

/* Whether two names are alike but for ASCII case and a number such as "~2". */
bool inputs_share_name(const char *a, const char *b);

/* Joins the given rows to the kept ones. A file that comes again with all that it had takes its own
 * place. Any other input whose name is taken becomes "name~2", and so on; if it has another path,
 * it is another machine, and the first becomes "name~1". */
void inputs_merge(Evidence *evidence);

/* Of ChangedInput, after the merge: the kept inputs that a given one has the path of, or at least
 * half the measurements. */
GArray *inputs_changed(const Evidence *evidence);
