#include "harness/names/driver_name.h"

#include "harness/names/device_words.h"

#include <stdio.h>
#include <string.h>

/* What follows an opening bracket. */
static bool is_drivers(const char *text)
{
    char inside[LONGEST_DEVICE_NAME];
    NameWords words;
    (void)snprintf(inside, sizeof inside, "%.*s", (int)strcspn(text, ")"), text);
    words_split(inside, &(Spelling){0}, &words);
    return words.count &&
           (word_is_in(words.at->text, DRIVER_WORDS) || text_starts(inside, "0x") ||
            text_starts(inside, "AMD open-source") || text_starts(inside, "AMD proprietary") ||
            words_have(&words, "driver") || words_have(&words, "mesa") ||
            text_is(inside, "MoltenVK") || words_have(&words, "llvm"));
}

/* lspci names the chip before the product: "GA102 [GeForce RTX 3090]", "Navi 31 [Radeon ...]". */
static bool ends_with_chip(const char *text, size_t length)
{
    char before[LONGEST_DEVICE_NAME];
    NameWords words;
    (void)snprintf(before, sizeof before, "%.*s", (int)length, text);
    words_split(before, &(Spelling){0}, &words);
    size_t last = words.count;
    while (last && !words.at[last - 1].gap)
        last--;
    if (last > 1 && text_is(words.at[last - 2].text, "navi"))
        return true;
    if (!last || last == words.count)
        return false;
    const char *letters = words.at[last - 1].text;
    size_t digits = strlen(words.at[last].text);
    return (strlen(letters) == 2 && digits == 3 && !text_is(letters, "rx")) ||
           word_is_in(letters, " dg gt g ");
}

/* How much of a driver's addition starts here. */
static size_t added_length(const char *text, const char *at)
{
    if (*at == '(' && strchr(at, ')') && is_drivers(at + 1))
        return strcspn(at, ")") + 1;
    if (text_starts(at, "/PCIe/SSE2"))
        return strlen("/PCIe/SSE2");
    return at > text && at[-1] == ' ' && text_starts(at, "gfx") ? strcspn(at, " ,") : 0;
}

DeviceName device_read_without_driver(const char *text)
{
    char bare[LONGEST_DEVICE_NAME + 1];
    if (strlen(text) > LONGEST_DEVICE_NAME)
        return device_name_read(text);
    (void)snprintf(bare, sizeof bare, "%s", text);
    for (char *at = bare; *at; at++) {
        if (*at == '[' && ends_with_chip(bare, (size_t)(at - bare)))
            memset(bare, ' ', (size_t)(at - bare));
        memset(at, ' ', added_length(bare, at));
    }
    DeviceName name = device_name_read(bare);
    /* "AMD Radeon Graphics (RADV GFX1151)" has no other name than the driver's. */
    for (size_t i = 0; i < name.words.count; i++)
        if (!word_is_in(name.words.at[i].text, BRAND_WORDS))
            return name;
    name = device_name_read(text);
    words_replace(&name.words, "radv", "");
    return name;
}
