/* What a result ran on: from the devices that llama.cpp lists as it starts, or from the result's
 * own columns, narrowed by the settings that choose among them. */
#pragma once

#include "fitter/import/cells.h"
#include "fitter/import/listing.h"
#include "fitter/import/sink.h"

typedef struct BenchDevices BenchDevices;

BenchDevices *bench_devices_new(const Sink *sink, const Listing *listing);
void bench_devices_free(BenchDevices *devices);

/* Sets the backend, device.id, device_raw, driver, n_gpus and tensor_split; texts last until the
 * next call. Returns why the choice is doubtful, as a flag, or NULL. */
const char *bench_devices_choose(BenchDevices *devices, const BenchCells *cells, Observation *row);
/* The weights on the GPUs that were last chosen; NAN if the log does not say. */
double bench_devices_loaded_bytes(const BenchDevices *devices);
