/* What the name of one device says, word by word. */
#pragma once

#include "harness/names/words.h"

enum { LONGEST_DEVICE_NAME = 512 };

/* Figures that are not said are NAN. */
typedef struct {
    double gb, channels;
    double rate;               /* MT/s */
    char type[WORD_TEXT_SIZE]; /* "ddr5"; empty if it is not said */
} Ram;

typedef enum {
    SIZE_JOINED,  /* "RTX 3060 12GB" */
    SIZE_APART,   /* "RTX 3060 with 12GB" */
    SIZE_OF_CARD, /* "12GB VRAM", "12GB RTX 3060" */
} SizePlace;

typedef struct {
    NameWords words; /* those that name the chip: "rx 7900 xtx" */
    double count, cores;
    double memory_gb, second_gb; /* the sizes that are called neither RAM nor storage */
    SizePlace size_place;        /* of the first */
    Ram ram;
    const char *mac_tiers; /* a list of those that such a Mac has; NULL for any */
    bool says_cpu, says_mac, says_desktop, says_modified;
    bool is_garbled; /* too long, or with a figure said twice */
} DeviceName;

/* Leaves out only words that are known to say nothing of the chip, such as a board's maker. */
DeviceName device_name_read(const char *text);

static inline bool ram_is_described(const Ram *ram)
{
    return *ram->type || known(ram->rate) || known(ram->channels);
}
