#include "harness/names/words.h"

#include <string.h>

#define DIGITS "0123456789"

bool word_is_in(const char *word, const char *list)
{
    size_t length = strlen(word);
    for (const char *at = list; length && (at = strstr(at + 1, word));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

bool words_have(const NameWords *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (*words->at[i].text == *word && !strcmp(words->at[i].text, word))
            return true;
    return false;
}

bool words_have_any(const NameWords *words, const char *list)
{
    for (size_t i = 0; i < words->count; i++)
        if (word_is_in(words->at[i].text, list))
            return true;
    return false;
}

double word_number(const char *text)
{
    double number = ascii_is_digit(*text) ? 0 : NAN;
    double scale = 1;
    for (; ascii_is_digit(*text); text++)
        number = 10 * number + (*text - '0');
    for (text += *text == '.'; ascii_is_digit(*text); text++) {
        number = 10 * number + (*text - '0');
        scale *= 10;
    }
    return number / scale;
}

static bool add(NameWords *words, const char *text, size_t length, char gap)
{
    if (words->count == WORDS_MAX || length >= WORD_TEXT_SIZE)
        return false;
    NameWord word = {.gap = gap};
    for (size_t i = 0; i < length; i++)
        word.text[i] = (char)(text[i] == '_' || text[i] == ',' ? '.' : ascii_lower(text[i]));
    words->at[words->count++] = word;
    return true;
}

bool words_add(NameWords *words, const char *text, char gap)
{
    return add(words, text, strlen(text), gap);
}

bool words_replace(NameWords *words, const char *word, const char *replacement)
{
    size_t count = words->count;
    bool is_there = words_have(words, word);
    words->count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *kept = strcmp(words->at[i].text, word) ? words->at[i].text : replacement;
        if (*kept)
            words_add(words, kept, words->at[i].gap);
    }
    return is_there;
}

static size_t number_length(const char *text, const char *marks)
{
    size_t length = strspn(text, DIGITS);
    /* NVIDIA writes "Llama-3_3", and some keyboards "0,6b". */
    bool has_mark =
        text[length] == '.' ||
        (marks && length == 1 && text[1] && strchr(marks, text[1]) && ascii_is_digit(text[2]) &&
         !ascii_is_digit(text[3]) && (text[1] == ',' || !ascii_is_letter(text[3])));
    if (has_mark && ascii_is_digit(text[length + 1]))
        length += 1 + strspn(text + length + 1, DIGITS);
    return length;
}

static size_t letters_length(const char *text, const char *versioned)
{
    char word[WORD_TEXT_SIZE] = "";
    size_t length = 0;
    for (; ascii_is_letter(text[length]); length++)
        if (length + 1 < sizeof word)
            word[length] = ascii_lower(text[length]);
    if (!versioned || !ascii_is_digit(text[length]) || !word_is_in(word, versioned))
        return length;
    return length + 1 + (text[length + 1] && strchr("xXeE", text[length + 1]));
}

/* The stronger of a gap and a further character in it. */
static char widen(char gap, char character)
{
    static const char order[] = " /,+";
    char mark = (char)(character == '&' ? '+' : strchr(";|\n", character) ? ',' : character);
    const char *place = strchr(order, mark);
    if (!place)
        place = order;
    return (char)(gap && strchr(order, gap) > place ? gap : *place);
}

static const Sign *find_sign(const char *text, const Sign *signs)
{
    for (; signs && signs->text; signs++)
        if (*text == *signs->text && text_starts(text, signs->text))
            return signs;
    return NULL;
}

bool words_split(const char *name, const Spelling *spelling, NameWords *words)
{
    static const Sign usual[] = {{"×", "x"}, {"®", ""},      {"™", ""},      {"–", ""},
                                 {"—", ""},  {"‑", ""},      {"‐", ""},      {"“", ""},
                                 {"”", ""},  {"\u00a0", ""}, {"\u202f", ""}, {0}};
    bool fits = true;
    char gap = ' ';
    words->count = 0;
    for (size_t length = 0; *name; name += length) {
        size_t before = words->count;
        const Sign *sign = find_sign(name, spelling->signs);
        sign = sign ? sign : find_sign(name, usual);
        length = sign                    ? strlen(sign->text)
                 : ascii_is_digit(*name) ? number_length(name, spelling->decimal_marks)
                                         : letters_length(name, spelling->versioned);
        if (sign)
            fits &= !*sign->word || words_add(words, sign->word, gap);
        else if (length)
            fits &= add(words, name, length, gap);
        else if ((unsigned char)*name >= 0x80 && !words_have(words, "?"))
            fits &= words_add(words, "?", gap);
        gap = (char)(words->count > before ? '\0' : widen(gap, *name));
        length += !length;
    }
    return fits;
}
