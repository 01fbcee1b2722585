/* A matrix as a short text: its values as whole multiples of a step, in 32 bits with the lowest
 * byte first, deflated by zlib and then in Base64. As JSON numbers they would slow every start. */
#pragma once

#include <glib.h>

/* Far below what changes a prediction or a span by a thousandth. */
#define SETTLED_STEP 1e-5
#define PRECISION_STEP 1e-2

/* values is of float. Free with g_free. */
char *packing_text(const GArray *values, double step);
/* Of float. NULL if the text is damaged, or holds more than most values. */
GArray *packing_values(const char *text, double step, size_t most);
