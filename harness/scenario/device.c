#include "harness/scenario/device.h"

#include <stdio.h>
#include <string.h>

void device_set_memory(Device *device, double memory_gb)
{
    if (!known(memory_gb) || memory_gb == device->memory_gb)
        return;
    /* ECC takes a share of a card, and the system a fixed amount of unified memory. */
    double visible_gb = text_is(device->kind, "unified")
                            ? device->visible_gb + memory_gb - device->memory_gb
                            : device->visible_gb * memory_gb / device->memory_gb;
    device->visible_gb = visible_gb > memory_gb / 2 ? visible_gb : NAN;
    device->gpu_share_gb = NAN; /* it was named for another size */
    device->memory_gb = memory_gb;
}

const char *device_rig_id(const Device *cards, size_t count, char id[RIG_ID_SIZE])
{
    *id = '\0';
    for (size_t i = 0, length = 0; i < count && length < RIG_ID_SIZE; i++)
        length += (size_t)snprintf(id + length, RIG_ID_SIZE - length, "%s%s", i ? " + " : "",
                                   cards[i].id ? cards[i].id : "?");
    return id;
}

bool device_is_rig(const Device *device)
{
    return device->id && strstr(device->id, " + ");
}
