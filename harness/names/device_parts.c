#include "harness/names/device_parts.h"

#include "harness/names/device_words.h"
#include "harness/names/driver_name.h"
#include "harness/names/remark.h"

#include <string.h>

static bool ends_with(const char *text, const char *end, const char *word)
{
    return (size_t)(end - text) >= strlen(word) && text_starts(end - strlen(word), word);
}

/* The length of the separator that starts here, or 0. */
static size_t separator_length(const char *text, const char *at, char *gap)
{
    static const char *const separators[][2] = {
        {" with ", ","}, {" w/", ","}, {" and ", "+"}, {" plus ", "+"}, {"+", "+"},
        {"&", "+"},      {",", ","},   {";", ","},     {"|", ","},      {"/", "/"}};
    /* "Max+ 395", "Nitro+" and "270K Plus" are in one device's name. */
    if (*at == '+' ? ends_with(text, at, "nitro") ||
                         ((ends_with(text, at, "max") || ends_with(text, at, "max ")) &&
                          floor(word_number(at + 1 + strspn(at + 1, " PROpro")) / 100) == 3)
                   : text_starts(at, " plus ") && ends_with(text, at, "0k"))
        return 0;
    for (size_t i = 0; i < COUNT_OF(separators); i++)
        if (text_starts(at, separators[i][0])) {
            *gap = *separators[i][1];
            return strlen(separators[i][0]);
        }
    return 0;
}

/* Separators in brackets do not count. */
static const char *piece_end(const char *text, const char *at, size_t *length, char *gap)
{
    *length = 0;
    for (int depth = 0; *at; at++) {
        depth += (*at == '(' || *at == '[') - (depth && (*at == ')' || *at == ']'));
        if (!depth && (*length = separator_length(text, at, gap)))
            break;
    }
    return at;
}

static const char *keep_trimmed(const char *start, const char *end)
{
    while (start < end && *start == ' ')
        start++;
    while (end > start && end[-1] == ' ')
        end--;
    return keep_text("%.*s", (int)(end - start), start);
}

/* "Radeon Graphics" and "Laptop" only go on with the name beside them. */
static bool names_model(const DeviceList *list, const char *text, const DeviceName *name)
{
    for (size_t i = 0; i < name->words.count; i++)
        if (ascii_is_digit(*name->words.at[i].text))
            return true;
    return name->words.count &&
           (words_have_any(&name->words, SERVER_WORDS " ryzen ") || device_with_id(list, text) ||
            device_match(list, name, true).count);
}

static bool is_only_ram(const DeviceName *name)
{
    return !name->words.count && !name->is_garbled && !known(name->count) && !known(name->cores) &&
           !name->says_cpu && !name->says_mac && !name->says_desktop && !name->says_modified &&
           !(known(name->memory_gb) && name->size_place == SIZE_OF_CARD);
}

size_t device_parts_split(const DeviceList *list, const char *text, RigPart parts[MOST_PARTS])
{
    size_t count = 0;
    const char *start = text;
    bool has_model = false;
    char gap = ' ';
    for (const char *at = text;;) {
        size_t length = 0;
        char next_gap = ' ';
        const char *end = piece_end(text, at, &length, &next_gap);
        const char *piece = keep_trimmed(at, end);
        DeviceName name = device_read_without_driver(piece);
        bool is_model = names_model(list, piece, &name);
        bool is_ram = is_only_ram(&name);
        /* What is added with a plus is RAM, whatever its size. */
        bool is_new = !count || (is_model && has_model) ||
                      (gap == '+' && (is_ram || parts[count - 1].is_ram)) ||
                      (is_model && parts[count - 1].is_ram && count > 1);
        if (is_new && count == MOST_PARTS)
            return 0;
        if (is_new) {
            parts[count++] = (RigPart){.gap = gap, .is_ram = true};
            start = at;
            has_model = false;
        }
        parts[count - 1].text = keep_trimmed(start, end);
        parts[count - 1].is_ram &= is_ram;
        has_model |= is_model;
        if (!*end)
            return count;
        gap = next_gap;
        at = end + length;
    }
}
