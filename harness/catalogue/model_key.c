#include "harness/catalogue/model_key.h"

#include "harness/names/words.h"

#include <string.h>

enum { MAX_WORDS = 32 };

typedef enum { WORD_LETTERS, WORD_NUMBER, WORD_SIZE, WORD_ACTIVE } WordKind;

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
} Words;

/* They say nothing of which model it is. */
static const char *const idle_words[] = {
    "instruct",  "instruction", "it",        "chat",      "gguf",    "hf",         "pt",
    "mlx",       "imatrix",     "model",     "latest",    "meta",    "google",     "nvidia",
    "microsoft", "openai",      "ibm",       "mistralai", "alibaba", "unsloth",    "bartowski",
    "the",       "dense",       "quantized", "quant",     "params",  "parameters", "at",
    "in",        "ggml",        "bin",       NULL};
/* They name other weights of the same shape. */
static const char *const tuning_words[] = {
    "base",    "thinking", "think",        "reasoning", "plus", "abliterated", "uncensored",
    "heretic", "qat",      "derestricted", "preview",   "mtp",  "text",        "i",
    "dwq",     "distill",  "distilled",    "exp",       NULL};
static const char *const reshaping_words[] = {
    "reap",     "ream",       "pruned",   "eagle",     "dflash", "dspark",   "draft",  "assistant",
    "lora",     "moe",        "x",        "embedding", "embed",  "reranker", "mmproj", "vision",
    "omni",     "tts",        "asr",      "layer",     "layers", "minitron", "tiny",   "random",
    "upscaled", "speculator", "nemotron", "bitnet",    NULL};
/* Formats whose size tokcal cannot work out. */
static const char *const format_words[] = {"bpw",  "exl", "bnb",       "nf",     "int",  "hqq",
                                           "aqlm", "oq",  "autoround", "coreml", "onnx", NULL};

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

static bool read_words(const char *name, Words *words)
{
    Words all;
    if (!split(name, &all))
        return false;
    words->count = 0;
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
        } else if (g_strv_contains(idle_words, word.text) ||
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

static ModelKey key_of(const Word *words, size_t count)
{
    ModelKey key = {.size = NAN, .active = NAN};
    bool is_whole = true;
    for (const Word *word = words; word < words + count; word++) {
        if (word->kind == WORD_LETTERS) {
            is_whole &= g_strlcat(key.letters, word->text, sizeof key.letters) < sizeof key.letters;
        } else if (word->kind == WORD_NUMBER) {
            g_strlcat(key.numbers, word->text, sizeof key.numbers);
            is_whole &= g_strlcat(key.numbers, " ", sizeof key.numbers) < sizeof key.numbers;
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
    return key_of(words.at, read_words(name, &words) ? words.count : 0);
}

bool model_key_same_family(const ModelKey *a, const ModelKey *b)
{
    return *a->letters == *b->letters && g_str_equal(a->letters, b->letters) &&
           g_str_equal(a->numbers, b->numbers);
}

/* "2507" or "0528". */
static bool is_date(const Word *word)
{
    return word->kind == WORD_NUMBER && strspn(word->text, G_CSET_DIGITS) == 4 && !word->text[4];
}

/* Whether the words around [first, last) leave its shape alone. Without a size inside, only known
 * words do: "Phi-4-multimodal" is no Phi-4. */
static bool is_base(const Words *words, size_t first, size_t last, const ModelKey *key)
{
    for (size_t i = 0; i < words->count; i++) {
        const Word *word = &words->at[i];
        if (i >= first && i < last)
            continue;
        bool is_tuning = g_strv_contains(tuning_words, word->text) || is_date(word) ||
                         (i > 0 && is_word(words, i - 1, "i") && is_word(words, i, "1"));
        if (word->kind == WORD_SIZE || word->kind == WORD_ACTIVE ||
            g_strv_contains(reshaping_words, word->text) ||
            g_strv_contains(format_words, word->text) || (!known(key->size) && !is_tuning))
            return false;
    }
    return true;
}

GArray *model_key_read_bases(const char *name)
{
    GArray *keys = g_array_new(FALSE, FALSE, sizeof(ModelKey));
    Words words;
    if (!read_words(name, &words))
        return keys;
    /* First with all words, then without those that may stand inside a name. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t length = words.count; length > 0; length--) {
            for (size_t first = 0; first + length <= words.count; first++) {
                ModelKey key = key_of(words.at + first, length);
                if (words.at[first].kind == WORD_LETTERS &&
                    is_base(&words, first, first + length, &key))
                    g_array_append_val(keys, key);
            }
        }
        size_t kept = 0;
        for (size_t i = 0; i < words.count; i++)
            if (!g_strv_contains(tuning_words, words.at[i].text))
                words.at[kept++] = words.at[i];
        words.count = kept;
    }
    return keys;
}
