/* From what a name says of RAM to its size and its bandwidth. */
#pragma once

#include "harness/names/device_name.h"
#include "harness/names/remark.h"
#include "harness/scenario/device.h"

/* Adds what another part of the name says. False if the two disagree. */
bool ram_merge(Ram *ram, const Ram *more, Remarks *remarks);

/* Adds a size that is not called RAM, and may be storage. NAN adds nothing. */
bool ram_add_size(Ram *ram, double gb, bool is_server, Remarks *remarks);

/* Gives the RAM to a processor or to a chip with unified memory. What is not said is taken from the
 * device's own name, and else from what is usual. */
bool ram_apply(const Ram *ram, bool is_server, Device *device, Remarks *remarks);
