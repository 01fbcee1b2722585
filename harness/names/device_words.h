/* The lists of words in devices' names. */
#pragma once

/* They say nothing of the chip: software, fillers, and boards' makers with their series. */
#define IDLE_WORDS                                                                                 \
    " cuda rocm hip metal linux archlinux ubuntu windows macos "                                   \
    " r tm gpu gpus graphics graphic video card cards generation gen edition series design chip "  \
    "silicon soc apu with w and of an the my on plus single used new memory unified shared "       \
    "integrated onboard corporation inc accelerator tensor developer kit box mini pc "             \
    "total each only system ram dram vram ecc dimm rdimm udimm sodimm "                            \
    "asus msi gigabyte evga zotac sapphire xfx powercolor asrock pny palit gainward inno galax "   \
    "colorful sparkle gaming oc fe founders founder tuf rog ventus trio suprim ftw windforce "     \
    "eagle aorus nitro pulse hellhound lhr limited reference gmktec beelink minisforum framework "

/* A name may leave these out. */
#define BRAND_WORDS                                                                                \
    " nvidia geforce tesla rtx gtx amd radeon rx instinct intel arc apple blackwell jetson ryzen " \
    "epyc xeon threadripper core bronze silver platinum gold aws "
/* It may leave these out if no device has the name without them. */
#define VARIANT_WORDS " pcie sxm nvl quadro pro ai ada laptop data center "

/* A number before one of these counts cards. */
#define COUNTED_WORDS " x nvidia amd intel rtx gtx rx tesla quadro geforce radeon arc "
#define MODIFIED_WORDS " modded modified mod "

#define PROCESSOR_WORDS " ryzen core i e celeron pentium xeon epyc threadripper "
#define SERVER_WORDS " xeon e epyc threadripper "
/* The further words in the name of a processor that no catalogue lists. */
#define SERIES_WORDS " amd intel ultra pro ai max hx bronze silver gold platinum g v z x laptop "
/* The letters after a laptop processor's number. */
#define LAPTOP_SUFFIXES " h hs hx hk u v "

#define MAC_WORDS " mac macbook ipad imac mbp mba air macmini macbookpro macbookair macstudio "
/* The tiers of the chips in each Mac, with "m" for the plain one. */
#define MAC_TIERS                                                                                  \
    {"studio", " max ultra "}, {"macstudio", " max ultra "}, {"mini", " m pro "},                  \
        {"macmini", " m pro "}, {"air", " m "}, {"macbookair", " m "}, {"mba", " m "},             \
    {                                                                                              \
        "imac", " m "                                                                              \
    }
#define VERSIONED_WORDS " lpddr gddr ddr hbm sxm ftw "
#define CARD_MEMORY_WORDS " gddr5 gddr5x gddr6 gddr6x gddr7 hbm2 hbm2e hbm3 hbm3e "
#define SIZE_UNITS " gb g gib gig gigs go tb t mib mb "
#define STORAGE_WORDS " ssd storage nvme hdd disk "

/* Further sizes in GB, in which a card of the catalogue is sold under the same name. */
#define OTHER_SIZES                                                                                \
    " arc-a770:8 gtx-1060:3 rtx-3080-laptop:16 rx-470:8 rx-480:4 rx-5500-xt:8 rx-570:8 "           \
    "rx-580:4 rx-580-2048sp:8 rx-6500-xt:8 tesla-m40:12 "
/* Those in which workshops sell it. */
#define MODIFIED_SIZES                                                                             \
    " p102-100:10 p104-100:8 rtx-2080-ti:22 rtx-3080:20 rtx-4090:48 rtx-4090-d:48 "

/* What drivers put in brackets starts so. */
#define DRIVER_WORDS " radv nvk radeonsi rev dg bmg uuid gfx navi adl arl lnl mtl ptl rpl tgl rkl "
