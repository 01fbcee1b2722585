/* A device's name as a driver or lspci gives it. */
#pragma once

#include "harness/names/device_name.h"

/* Reads it without what they add, such as "(RADV NAVI31)". */
DeviceName device_read_without_driver(const char *text);
