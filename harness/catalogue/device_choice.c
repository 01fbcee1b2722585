#include "harness/catalogue/device_choice.h"

#include <string.h>

bool device_choose(const DeviceCatalogue *catalogue, const char *text, double memory_gb,
                   DeviceChoice *choice, GError **error)
{
    DeviceList list = device_names(catalogue);
    /* A user's file may have given an alias to another row. */
    const Device *exact = strchr(text, ' ') ? NULL : device_by_id(catalogue, text, NULL);
    if (device_rig_read(&list, exact ? exact->id : text, memory_gb, choice))
        return true;
    const Remark *refusal = &choice->remarks.refusal;
    if (!text_starts(refusal->phrase, "unknown") && strlen(text) <= LONGEST_DEVICE_NAME)
        return fail(error, ERROR_INPUT, "device \"%s\": %s", text, remark_english(refusal));
    /* With nothing else to say, the nearest ids are offered. */
    if (text_starts(refusal->phrase, "unknown") && !refusal->arguments[1] &&
        !device_by_id(catalogue, *refusal->arguments, error))
        return false;
    return fail(error, ERROR_INPUT, "%s", remark_english(refusal));
}

const Device *device_find(const DeviceCatalogue *catalogue, const char *text, GError **error)
{
    const Device *exact = strchr(text, ' ') ? NULL : device_by_id(catalogue, text, NULL);
    DeviceChoice choice;
    if (exact || !device_choose(catalogue, text, NAN, &choice, error))
        return exact;
    const Device *listed = choice.listed;
    if (listed && choice.count == 1 && (!choice.on_processor || text_is(listed->kind, "cpu")) &&
        !(fabs(listed->bandwidth_gbs - choice.device.bandwidth_gbs) > 0) &&
        (!device_has_own_memory(listed) || listed->memory_gb == choice.device.memory_gb))
        return listed;
    g_set_error(error, TOKCAL_ERROR, ERROR_INPUT,
                "device \"%s\": one device of the catalogue is needed here, as it is listed", text);
    return NULL;
}
