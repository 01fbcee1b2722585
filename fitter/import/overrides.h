/* What llama.cpp's --override-tensor does to a model. */
#pragma once

#include <stdbool.h>

/* How many layers have their experts in system RAM under rules such as "blk\.1[0-9]\..*exps=CPU".
 * NAN if the rules do anything else, or n_layers is unknown. Unless any_layers is set, they must
 * be the first layers, as with --n-cpu-moe. */
double overrides_cpu_moe(const char *rules, double n_layers, bool any_layers);
