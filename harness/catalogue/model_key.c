#include "harness/catalogue/model_key.h"

#include "harness/base/builtin.h"
#include "harness/names/words.h"

#include <string.h>

enum { MAX_WORDS = 32 };

typedef enum { WORD_LETTERS, WORD_NUMBER, WORD_SIZE, WORD_ACTIVE, WORD_CONTEXT } WordKind;

typedef struct {
    WordKind kind;
    char text[24];
    double size;
    bool is_effective;
    bool is_joined; /* no separator stands before it */
} Word;

typedef struct {
    Word at[MAX_WORDS];
    size_t count;
    bool says_moe, says_dense, says_vision;
} Words;

/* The line of configs/model_words.csv that starts with the role ends with its words. */
static bool has_role(const char *word, const char *role)
{
    const char *line = builtin_find("configs/model_words.csv")->text;
    while (!g_str_has_prefix(line, role))
        line = strchr(line, '\n') + 1;
    size_t length = strlen(word);
    const char *end = strchr(line, '\n');
    for (const char *at = g_strrstr_len(line, end - line, ","); at < end;
         at += 1 + strcspn(at + 1, " \n"))
        if (length && !strncmp(at + 1, word, length) && strchr(" \n", at[1 + length]))
            return true;
    return false;
}

static bool split(const char *name, Words *words)
{
    NameWords all;
    if (!words_split(name, &(Spelling){.decimal_marks = "_,"}, &all) || all.count > MAX_WORDS)
        return false;
    words->count = all.count;
    for (size_t i = 0; i < all.count; i++) {
        words->at[i] = (Word){.kind = ascii_is_digit(*all.at[i].text) ? WORD_NUMBER : WORD_LETTERS,
                              .is_joined = !all.at[i].gap};
        g_strlcpy(words->at[i].text, all.at[i].text, sizeof words->at->text);
    }
    return true;
}

static bool is_word(const Words *words, size_t index, const char *text)
{
    return index < words->count && g_str_equal(words->at[index].text, text);
}

/* The factor of "b" after a number. Only billions are written apart. */
static double unit_after(const Words *words, size_t index)
{
    if (index + 1 >= words->count || words->at[index].kind != WORD_NUMBER)
        return NAN;
    bool is_joined = words->at[index + 1].is_joined;
    if (is_word(words, index + 1, "b") || is_word(words, index + 1, "billion"))
        return 1e9;
    if (is_joined && is_word(words, index + 1, "m") && !is_word(words, index, "1")) /* a context */
        return 1e6;
    return is_joined && is_word(words, index + 1, "t") ? 1e12 : NAN;
}

/* The tokens of "128k" or "1M" at this word, or 0. */
static double context_at(const Words *words, size_t index)
{
    if (words->at[index].kind != WORD_NUMBER || index + 1 >= words->count ||
        !words->at[index + 1].is_joined)
        return 0;
    if (is_word(words, index + 1, "k"))
        return round(word_number(words->at[index].text) * 1024);
    return is_word(words, index, "1") && is_word(words, index + 1, "m") ? 1 << 20 : 0;
}

/* Such a word is true of the model or not, wherever it stands. */
static bool take_claim(Words *words, const char *text)
{
    bool *claim = g_str_equal(text, "moe")      ? &words->says_moe
                  : g_str_equal(text, "dense")  ? &words->says_dense
                  : g_str_equal(text, "vision") ? &words->says_vision
                                                : NULL;
    if (claim)
        *claim = true;
    return claim;
}

static bool read_words(const char *name, Words *words)
{
    Words all;
    *words = (Words){.count = 0};
    if (!split(name, &all))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        Word word = all.at[i];
        bool before_number = i + 1 < all.count && all.at[i + 1].kind == WORD_NUMBER;
        bool is_prefix = (is_word(&all, i, "a") || is_word(&all, i, "e")) && before_number &&
                         all.at[i + 1].is_joined && known(unit_after(&all, i + 1));
        size_t number = i + is_prefix;
        double unit = unit_after(&all, number);
        if (known(unit)) {
            word = (Word){.kind = is_prefix && is_word(&all, i, "a") ? WORD_ACTIVE : WORD_SIZE,
                          .size = round(g_ascii_strtod(all.at[number].text, NULL) * unit),
                          .is_effective = is_prefix && is_word(&all, i, "e")};
            i = number + 1;
        } else if (context_at(&all, i)) {
            word = (Word){.kind = WORD_CONTEXT, .size = context_at(&all, i)};
            i++;
        } else if (has_role(word.text, "idle") || take_claim(words, word.text) ||
                   (is_word(&all, i, "v") && before_number && all.at[i + 1].is_joined)) {
            continue;
        } else if ((is_word(&all, i, "ai") && is_word(&all, i + 1, "21")) ||
                   (is_word(&all, i, "ggmlv") && before_number)) {
            i++;
            continue;
        } else if (g_str_has_suffix(word.text, ".0")) {
            word.text[strlen(word.text) - 2] = '\0';
        }
        words->at[words->count++] = word;
    }
    return true;
}

static bool append_word(char *list, size_t size, const char *word)
{
    g_strlcat(list, word, size);
    return g_strlcat(list, " ", size) < size;
}

static ModelKey key_of(const Words *words, size_t first, size_t last)
{
    ModelKey key = {.words = " ",
                    .numbers = " ",
                    .size = NAN,
                    .active = NAN,
                    .says_moe = words->says_moe,
                    .says_dense = words->says_dense,
                    .says_vision = words->says_vision};
    bool is_whole = true;
    for (const Word *word = words->at + first; word < words->at + last; word++) {
        if (word->kind == WORD_LETTERS) {
            is_whole &= g_strlcat(key.letters, word->text, sizeof key.letters) < sizeof key.letters;
            is_whole &= append_word(key.words, sizeof key.words, word->text);
        } else if (word->kind == WORD_NUMBER) {
            is_whole &= append_word(key.numbers, sizeof key.numbers, word->text);
        } else if (word->kind == WORD_CONTEXT) {
            is_whole &= !key.context;
            key.context = word->size;
        } else {
            double *size = word->kind == WORD_SIZE ? &key.size : &key.active;
            is_whole &= !known(*size) || *size == word->size;
            *size = word->size;
            key.is_effective |= word->is_effective;
        }
    }
    if (!is_whole)
        *key.letters = '\0';
    return key;
}

ModelKey model_key_read(const char *name)
{
    Words words;
    bool is_read = read_words(name, &words);
    return key_of(&words, 0, is_read ? words.count : 0);
}

bool model_key_same_family(const ModelKey *a, const ModelKey *b)
{
    return *a->letters == *b->letters && g_str_equal(a->letters, b->letters) &&
           g_str_equal(a->numbers, b->numbers) && a->context == b->context;
}

static bool holds_all(const char *list, const char *some)
{
    g_auto(GStrv) words = g_strsplit(some, " ", -1);
    for (char **word = words; *word; word++)
        if (**word && !word_is_in(*word, list))
            return false;
    return true;
}

int model_key_words_left_out(const ModelKey *part, const ModelKey *whole)
{
    if (!*part->letters || part->context != whole->context ||
        !holds_all(whole->numbers, part->numbers))
        return -1;
    if (g_str_equal(part->letters, whole->letters))
        return 0;
    if (!holds_all(whole->words, part->words))
        return -1;
    int count = 0;
    g_auto(GStrv) words = g_strsplit(whole->words, " ", -1);
    for (char **word = words; *word; word++) {
        if (!**word || word_is_in(*word, part->words))
            continue;
        if (has_role(*word, "reshaping"))
            return -1;
        count++;
    }
    return count;
}

/* "2507" or "0528". */
static bool is_date(const Word *word)
{
    return word->kind == WORD_NUMBER && strspn(word->text, G_CSET_DIGITS) == 4 && !word->text[4];
}

/* Whether the words around [first, last) leave its shape alone. Without a size inside, only known
 * words do: "Phi-4-multimodal" is no Phi-4. */
static bool read_base(const Words *words, size_t first, size_t last, ModelBase *base)
{
    *base = (ModelBase){.key = key_of(words, first, last), .length = last - first};
    for (size_t i = 0; i < words->count; i++) {
        const Word *word = &words->at[i];
        if (i >= first && i < last)
            continue;
        if (word->kind == WORD_CONTEXT && !base->context) {
            base->context = word->size;
        } else if ((word->kind != WORD_LETTERS && word->kind != WORD_NUMBER) ||
                   has_role(word->text, "reshaping") || has_role(word->text, "format")) {
            return false;
        } else if (!has_role(word->text, "tuning") && !is_date(word) &&
                   !(i > 0 && is_word(words, i - 1, "i") && is_word(words, i, "1"))) {
            if (!known(base->key.size) ||
                !append_word(base->unknown, sizeof base->unknown, word->text))
                return false;
        }
    }
    g_strchomp(base->unknown);
    return true;
}

static int compare_lengths(const void *a, const void *b)
{
    return (int)((const ModelBase *)b)->length - (int)((const ModelBase *)a)->length;
}

GArray *model_key_read_bases(const char *name)
{
    GArray *bases = g_array_new(FALSE, FALSE, sizeof(ModelBase));
    Words words;
    if (!read_words(name, &words))
        return bases;
    /* First with all words, then without those that may stand inside a name. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t first = 0; first < words.count; first++) {
            for (size_t last = first + 1; last <= words.count; last++) {
                ModelBase base;
                if (words.at[first].kind == WORD_LETTERS && read_base(&words, first, last, &base))
                    g_array_append_val(bases, base);
            }
        }
        size_t kept = 0;
        for (size_t i = 0; i < words.count; i++)
            if (!has_role(words.at[i].text, "tuning"))
                words.at[kept++] = words.at[i];
        words.count = kept;
    }
    g_array_sort(bases, compare_lengths);
    return bases;
}
