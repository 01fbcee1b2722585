/* The catalogue of devices. */
#pragma once

#include "harness/base/field.h"
#include "harness/names/device_match.h"
#include "harness/scenario/device_fields.h"

/* What records and tables tell of the processor beside a GPU: a Device at offset base. */
#define HOST_FIELDS(base)                                                                          \
    TEXT_FIELD("host_cpu", (base) + offsetof(Device, id), "the processor beside a GPU"),           \
        NUMBER_FIELD("host_cores", (base) + offsetof(Device, compute_units), "its cores",          \
                     .unit = UNIT_COUNT),                                                          \
        NUMBER_FIELD("ram_bandwidth_gbs", (base) + offsetof(Device, bandwidth_gbs),                \
                     "its RAM's bandwidth", .unit = UNIT_BANDWIDTH, .max = 1e6)

typedef struct DeviceCatalogue DeviceCatalogue;

/* The built-in catalogue, with the CSV files in paths (which may be NULL) laid over it. */
DeviceCatalogue *device_catalogue_load(const GPtrArray *paths, GError **error);
void device_catalogue_free(DeviceCatalogue *catalogue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DeviceCatalogue, device_catalogue_free)

/* By id or alias, ignoring case. NULL if there is none, with suggestions in error (which may be
 * NULL). */
const Device *device_by_id(const DeviceCatalogue *catalogue, const char *id, GError **error);

/* Every Device, sorted by id. */
const GPtrArray *device_list(const DeviceCatalogue *catalogue);
/* The same, for the parser of names. */
DeviceList device_names(const DeviceCatalogue *catalogue);

/* "1002:744c:c8|8086:56a0": the PCI ids of a device of the catalogue, or NULL. */
const char *device_pci_ids(const Device *listed);
