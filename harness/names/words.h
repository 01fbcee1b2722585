/* Splits a name of a model or a device into words. */
#pragma once

#include "harness/scenario/value.h"

enum { WORDS_MAX = 64, WORD_TEXT_SIZE = 24 };

typedef struct {
    char text[WORD_TEXT_SIZE]; /* in lower case; "?" for one in another script */
    /* What stands before it: one of "+,/" where the name falls into parts ('&' reads as '+', and
     * ';' and '|' as ','), ' ' for any other separator, and 0 for none. */
    char gap;
} NameWord;

typedef struct {
    NameWord at[WORDS_MAX];
    size_t count;
} NameWords;

typedef struct {
    const char *text, *word; /* the word is empty for a separator */
} Sign;

/* How one kind of name is written. Each may be NULL. */
typedef struct {
    const char *decimal_marks; /* beside '.', between two single digits: "3_3" */
    const char *versioned;     /* a list of the words that keep their digit: "ddr5" */
    const Sign *signs;         /* those that stand for a word; ends with {0} */
} Spelling;

/* Letters and digits are words apart: "RX7900XTX" is "rx 7900 xtx". False if a word or the name is
 * too long. */
bool words_split(const char *name, const Spelling *spelling, NameWords *words);

/* False if there is no room. */
bool words_add(NameWords *words, const char *text, char gap);
bool words_have(const NameWords *words, const char *word);
/* Replaces each such word; an empty replacement removes it. False if there is none. */
bool words_replace(NameWords *words, const char *word, const char *replacement);

/* A list is a text with a space around each of its words. */
bool word_is_in(const char *word, const char *list);
bool words_have_any(const NameWords *words, const char *list);

static inline bool ascii_is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static inline bool ascii_is_letter(char letter)
{
    return ascii_lower(letter) >= 'a' && ascii_lower(letter) <= 'z';
}

/* The number that a text starts with, whatever the locale; else NAN. */
double word_number(const char *text);
