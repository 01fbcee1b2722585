/* From the name of one device to its entry in a catalogue. */
#pragma once

#include "harness/names/device_match.h"
#include "harness/names/remark.h"

/* One of the devices that a rig's name holds. */
typedef struct {
    const char *text;
    DeviceName name;
    Matches matches; /* none for a processor that no catalogue lists */
    bool is_id;      /* the first match is meant */
} DevicePart;

/* Whether a list of device_words.h has the card with this size. */
bool device_size_is_in(const Device *card, double gb, const char *list);

/* False if the text is no device, with the cause in remarks. */
bool device_part_read(const DeviceList *list, const char *text, DevicePart *part, Remarks *remarks);

/* Of a card that is in a laptop, the laptop's variant if it has one. */
void device_part_prefer_laptop(const DeviceList *list, DevicePart *part, Remarks *remarks);

/* Chooses among the matches by the name's figures. A card's size is memory_gb where the name gives
 * none that it is sold in, and so is any other device's where the name gives none at all. */
const Device *device_pick(const DevicePart *part, const Ram *ram, double memory_gb,
                          Remarks *remarks);
