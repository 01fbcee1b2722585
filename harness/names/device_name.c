#include "harness/names/device_name.h"

#include "harness/names/device_words.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const NameWords *all;
    size_t at;
    DeviceName *name;
} Reader;

static const char *peek(const Reader *reader, size_t ahead)
{
    return reader->at + ahead < reader->all->count ? reader->all->at[reader->at + ahead].text : "";
}

static char gap_at(const Reader *reader, size_t ahead)
{
    return (char)(*peek(reader, ahead) ? reader->all->at[reader->at + ahead].gap : ',');
}

static bool follows(const Reader *reader, const char *list)
{
    return reader->at && word_is_in(reader->all->at[reader->at - 1].text, list);
}

/* Whether a word goes on with the one before it, with no comma or the like between. */
static bool goes_on(const Reader *reader, size_t ahead)
{
    return !gap_at(reader, ahead) || gap_at(reader, ahead) == ' ';
}

static bool sees(const Reader *reader, size_t ahead, const char *list)
{
    return word_is_in(peek(reader, ahead), list);
}

static double number_at(const Reader *reader, size_t ahead)
{
    static const char *const counts[] = {"one",  "two", "three", "four",
                                         "five", "six", "seven", "eight"};
    static const char *const folds[] = {"single", "dual", "triple", "quad", "", "hexa", "", "octa"};
    const char *word = peek(reader, ahead);
    if (ascii_is_digit(*word))
        return word_number(word);
    for (size_t i = 0; *word && i < COUNT_OF(counts); i++)
        if (text_is(word, counts[i]) || text_is(word, folds[i]))
            return (double)i + 1;
    return NAN;
}

static void set_once(const Reader *reader, double *figure, double value)
{
    reader->name->is_garbled |= known(*figure) && *figure != value;
    *figure = value;
}

static bool is_ram_type(const char *word)
{
    return text_starts(word, "ddr") || text_starts(word, "lpddr");
}

/* Each of these returns how many words it took. */
static size_t take_ram(const Reader *reader)
{
    DeviceName *name = reader->name;
    double number = number_at(reader, 0);
    if (is_ram_type(peek(reader, 0))) {
        name->is_garbled |= *name->ram.type && !text_is(name->ram.type, peek(reader, 0));
        (void)snprintf(name->ram.type, sizeof name->ram.type, "%s", peek(reader, 0));
        if (!(number_at(reader, 1) >= 800) || sees(reader, 2, " gb x "))
            return 1;
        set_once(reader, &name->ram.rate, number_at(reader, 1));
        return 2 + sees(reader, 2, " mhz mt mts ") +
               (sees(reader, 2, " mt ") && sees(reader, 3, " s "));
    }
    if (number >= 800 && sees(reader, 1, " mhz mt mts ")) {
        set_once(reader, &name->ram.rate, number);
        return 2 + sees(reader, 2, " s ");
    }
    if (number >= 1 && sees(reader, 1, " channel channels ch ")) {
        set_once(reader, &name->ram.channels, number);
        return 2;
    }
    if (number >= 8 && number <= 512 && gap_at(reader, 0) && fmod(number, 8) == 0 &&
        sees(reader, 1, " ram ") && !known(number_at(reader, 2))) {
        set_once(reader, &name->ram.gb, number);
        return 2;
    }
    /* A processor's clock, and a memory module's latency. */
    if (number < 10 && sees(reader, 1, " ghz "))
        return 2;
    return sees(reader, 0, " cl ") && known(number_at(reader, 1)) ? 2 : 0;
}

static void note_size(const Reader *reader, double gb, SizePlace place)
{
    DeviceName *name = reader->name;
    if (!known(name->memory_gb) || place == SIZE_OF_CARD) {
        if (known(name->memory_gb) && name->memory_gb != gb)
            set_once(reader, &name->second_gb, name->memory_gb);
        name->memory_gb = gb;
        name->size_place = place;
    } else if (gb < 256 || !known(name->second_gb)) { /* a large third is storage */
        set_once(reader, &name->second_gb, gb);
    }
}

static size_t take_size(const Reader *reader)
{
    DeviceName *name = reader->name;
    size_t sticks = sees(reader, 1, " x ") && sees(reader, 3, " gb g ") ? 2 : 0; /* "2x32GB" */
    double size = number_at(reader, sticks) * (sticks ? number_at(reader, 0) : 1);
    if (!known(size) || !sees(reader, sticks + 1, SIZE_UNITS) ||
        (sticks && number_at(reader, 0) > 32) ||  /* "7950X 64GB" */
        (sees(reader, 1, " g ") && size > 512) || /* a Ryzen 5600G */
        (sees(reader, 1, " t ") && size > 16))    /* an Arc 140T */
        return 0;
    size_t taken = sticks + 2 + sees(reader, sticks + 2, " of ");
    size *= sees(reader, sticks + 1, " tb t ")     ? 1024
            : sees(reader, sticks + 1, " mib mb ") ? 1 / 1024.0
                                                   : 1;
    bool is_labelled = goes_on(reader, taken);
    if (is_labelled && sees(reader, taken, STORAGE_WORDS))
        return taken + 1 + sees(reader, taken + 1, STORAGE_WORDS);
    bool is_of_card = (is_labelled && sees(reader, taken, " vram " CARD_MEMORY_WORDS)) ||
                      (follows(reader, " vram ") && !known(name->memory_gb));
    bool is_ram =
        !is_of_card &&
        ((is_labelled &&
          (sees(reader, taken, " ram system dram ") || is_ram_type(peek(reader, taken)))) ||
         (!known(name->ram.gb) && (ram_is_described(&name->ram) || follows(reader, " ram "))));
    /* In "2x 24GB 3090" and "3090 (2x24GB)" it is cards that are counted. */
    if (sticks && !is_ram && size != name->ram.gb) {
        bool is_apart = !goes_on(reader, 0) || follows(reader, " with w ");
        if (is_of_card || (name->words.count ? !is_apart : *peek(reader, taken))) {
            set_once(reader, &name->count, number_at(reader, 0));
            return 2;
        }
        is_ram = true;
    }
    if (is_ram)
        set_once(reader, &name->ram.gb, size);
    else if (!sticks)
        note_size(reader, size,
                  is_of_card || (!name->words.count && *peek(reader, taken) && is_labelled)
                      ? SIZE_OF_CARD
                  : goes_on(reader, 0) && !follows(reader, " with w and plus ") ? SIZE_JOINED
                                                                                : SIZE_APART);
    return taken;
}

static size_t take_cores(const Reader *reader)
{
    double number = number_at(reader, 0);
    if (number < 1000 && sees(reader, 1, " thread threads "))
        return 2;
    /* "16C/32T" */
    if (sees(reader, 1, " c ") && number_at(reader, 2) >= number && sees(reader, 3, " t ")) {
        set_once(reader, &reader->name->cores, number);
        return 4;
    }
    if (!(number < 1000) || !sees(reader, 1, " core cores c gpu cpu "))
        return 0;
    /* "M4 GPU" and "Core Ultra 7 CPU" count nothing. */
    if (sees(reader, 1, " gpu cpu ") && (number < 7 || !sees(reader, 2, " core cores ")))
        return 0;
    bool is_other = sees(reader, 1, " cpu ") || sees(reader, 2, " cpu neural ");
    if (!is_other)
        set_once(reader, &reader->name->cores, number);
    return 2 + sees(reader, 2, " gpu cpu core cores ") + (sees(reader, 2, " neural ") ? 2 : 0);
}

static size_t take_count(const Reader *reader)
{
    double number = number_at(reader, 0);
    bool is_first = reader->at == 0 || !reader->name->words.count;
    bool is_word = !ascii_is_digit(*peek(reader, 0));
    size_t article = sees(reader, 0, " a ");
    if (is_first && sees(reader, article, " pair ")) {
        set_once(reader, &reader->name->count, 2);
        return article + 1;
    }
    if (is_first && number <= 64 &&
        (is_word ||
         (gap_at(reader, 1) == ' ' && number <= 16 && number_at(reader, 1) >= 1000 &&
          !follows(reader, " r ")) ||
         sees(reader, 1, COUNTED_WORDS))) {
        set_once(reader, &reader->name->count, number);
        return 1 + sees(reader, 1, " x ");
    }
    /* "8 A100" */
    if (is_first && number <= 16 && gap_at(reader, 1) == ' ' &&
        sees(reader, 1, " a b h l p t v mi ") && !gap_at(reader, 2)) {
        set_once(reader, &reader->name->count, number);
        return 1;
    }
    /* "RTX 3090 (2x)", "P40, 2 cards" */
    if (number <= 16 && gap_at(reader, 0) && sees(reader, 1, " x cards gpus ") &&
        !*peek(reader, 2)) {
        set_once(reader, &reader->name->count, number);
        return 2;
    }
    if (sees(reader, 0, " x ") && number_at(reader, 1) <= 16 &&
        (gap_at(reader, 0) || !gap_at(reader, 1)) && /* not "7950X 16" */
        (is_first || !*peek(reader, 2) || (gap_at(reader, 2) && !sees(reader, 2, SIZE_UNITS))) &&
        !follows(reader, " snapdragon evo ultra pcie ")) {
        set_once(reader, &reader->name->count, number_at(reader, 1));
        return 2;
    }
    return 0;
}

static size_t take_product(const Reader *reader)
{
    static const char *const tiers[][2] = {MAC_TIERS};
    DeviceName *name = reader->name;
    size_t mac =
        sees(reader, 0, " mac ") && sees(reader, 1, " book ") ? 2 : sees(reader, 0, MAC_WORDS);
    if (mac) {
        mac += sees(reader, 0, " mac macbook ipad ") && sees(reader, mac, " pro air mini studio ");
        name->says_mac = true;
        for (size_t i = 0; i < COUNT_OF(tiers); i++)
            if (text_is(peek(reader, mac - 1), tiers[i][0]))
                name->mac_tiers = tiers[i][1];
        return mac;
    }
    double number = number_at(reader, 0);
    bool is_apple = name->says_mac || words_have(reader->all, "macbook");
    if (number >= 11 && number <= 27 && sees(reader, 1, " inch in "))
        return 2;
    if (is_apple && !sees(reader, 1, " gb g core cores c ") &&
        ((number >= 2020 && number <= 2035) || sees(reader, 0, " 13 14 15 16 late early ")))
        return 1;
    if (sees(reader, 1, " th ") && sees(reader, 2, " gen "))
        return 3;
    bool is_idle_pair = (sees(reader, 0, " asus ") && sees(reader, 1, " dual strix prime ")) ||
                        (sees(reader, 0, " rog ") && sees(reader, 1, " strix ")) ||
                        (sees(reader, 0, " gaming ventus ") && sees(reader, 1, " x ")) ||
                        (sees(reader, 0, " tensor ") && sees(reader, 1, " core "));
    return is_idle_pair ? 2 : 0;
}

/* "T4 T4" and "3090 3090" are no name of one device. */
static bool is_repeated(const NameWords *words, const char *word)
{
    for (size_t i = 0; ascii_is_digit(*word) && i < words->count; i++)
        if (text_is(words->at[i].text, word) &&
            (word_number(word) >= 100 ||
             (i && text_is(words->at[i - 1].text, words->at[words->count - 1].text))))
            return true;
    return false;
}

static size_t take_word(const Reader *reader)
{
    DeviceName *name = reader->name;
    const char *word = peek(reader, 0);
    bool is_max_q = sees(reader, 0, " max ") && sees(reader, 1, " q ");
    name->says_cpu |= sees(reader, 0, " cpu processor ");
    name->says_desktop |= sees(reader, 0, " desktop ");
    name->says_modified |= sees(reader, 0, MODIFIED_WORDS);
    /* The letters of a model stay: "W7900", "4214R", "270K Plus". */
    bool is_model = (strlen(word) == 1 && !gap_at(reader, 0)) ||
                    (strlen(word) == 1 && strlen(peek(reader, 1)) == 4 &&
                     number_at(reader, 1) > 0 && !gap_at(reader, 1)) ||
                    (sees(reader, 0, " plus ") && follows(reader, " k kf hx "));
    if (is_max_q)
        word = "maxq";
    else if (sees(reader, 0, " mobile notebook "))
        word = "laptop";
    else if (text_starts(word, "sxm"))
        word = "sxm";
    else if (text_starts(word, "ftw") ||
             sees(reader, 0, " cpu processor desktop " MODIFIED_WORDS) ||
             (sees(reader, 0, IDLE_WORDS) && !is_model))
        return 1;
    name->is_garbled |= is_repeated(&name->words, word);
    words_add(&name->words, word, gap_at(reader, 0));
    return 1 + is_max_q;
}

/* The number of "M4 core" or "A10 GB" belongs to the name. */
static bool ends_model(const Reader *reader)
{
    const NameWords *words = &reader->name->words;
    return follows(reader, " m a l t p v h i ") && ascii_is_digit(*peek(reader, 0)) &&
           words->count &&
           text_is(words->at[words->count - 1].text, reader->all->at[reader->at - 1].text) &&
           (reader->at < 2 || !ascii_is_digit(*reader->all->at[reader->at - 2].text) ||
            !gap_at(reader, 0));
}

/* The x of "4xL4" and "24Gx2" is a word of its own. */
static bool free_times(const NameWords *joined, NameWords *words)
{
    bool fits = true;
    words->count = 0;
    for (size_t i = 0; i < joined->count; i++) {
        const NameWord *word = &joined->at[i];
        double before = i ? word_number(word[-1].text) : NAN;
        if (before <= 64 && word[-1].gap && !word->gap && *word->text == 'x' && word->text[1] &&
            !word_is_in(word->text, " xt xtx "))
            fits &= words_add(words, "x", 0) && words_add(words, word->text + 1, 0);
        else if (before <= 512 && word_is_in(word->text, " gx gbx "))
            fits &= words_add(words, "gb", word->gap) && words_add(words, "x", ' ');
        else
            fits &= words_add(words, word->text, word->gap);
    }
    return fits;
}

DeviceName device_name_read(const char *text)
{
    static size_t (*const takers[])(const Reader *) = {take_ram,   take_size,  take_product,
                                                       take_cores, take_count, take_word};
    static const Sign signs[] = {{"\"", "inch"}, {"”", "inch"}, {"″", "inch"}, {"*", "x"}, {0}};
    static const Spelling spelling = {.versioned = VERSIONED_WORDS, .signs = signs};
    DeviceName name = {
        .count = NAN, .cores = NAN, .memory_gb = NAN, .second_gb = NAN, .ram = {NAN, NAN, NAN, ""}};
    NameWords joined, all;
    name.is_garbled = !words_split(text, &spelling, &joined);
    name.is_garbled |= !free_times(&joined, &all);
    for (Reader reader = {&all, 0, &name}; reader.at < all.count;) {
        size_t taken = 0;
        for (size_t i = ends_model(&reader) ? COUNT_OF(takers) - 1 : 0; !taken; i++)
            taken = takers[i](&reader);
        reader.at += taken;
    }
    return name;
}
