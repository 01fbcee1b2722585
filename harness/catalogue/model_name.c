#include "harness/catalogue/model_name.h"

#include "harness/hub/client.h"
#include "harness/model/quant.h"

#include <string.h>

void model_name_free(ModelName *name)
{
    g_free(name->repo);
    g_free(name->revision);
    g_free(name->file);
    g_free(name->ollama);
    g_free(name->quant);
    g_free(name->words);
    g_free(name);
}

/* Passes over one of the prefixes, if the text starts with it. */
static bool skip(const char **text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (text_starts(*text, *prefixes)) {
            *text += strlen(*prefixes);
            return true;
        }
    }
    return false;
}

#define SKIP(text, ...) skip(text, (const char *[]){__VA_ARGS__, NULL})

static void take_file(ModelName *name, const char *escaped)
{
    g_autofree char *path = g_uri_unescape_string(escaped, NULL);
    if (path && g_str_has_suffix(path, ".gguf") && !strstr(path, "../"))
        name->file = g_steal_pointer(&path);
    else if (path && !strchr(path, '/') && quant_find(path, NULL)) /* a quantisation's folder */
        name->quant = g_steal_pointer(&path);
}

/* owner/name[:tag], owner/name/FILE, or owner/name/(tree|blob|resolve|raw)/REVISION[/FILE]. */
static bool read_repo(ModelName *name, const char *text)
{
    g_autofree char *path = g_strndup(text, strcspn(text, "?#"));
    g_auto(GStrv) parts = g_strsplit(path, "/", 3);
    if (g_strv_length(parts) < 2)
        return false;
    char *tag = strchr(parts[1], ':');
    if (tag)
        *tag++ = '\0';
    g_autofree char *repo = g_strjoin("/", parts[0], parts[1], NULL);
    const char *rest = parts[2] ? parts[2] : "";
    bool has_revision = SKIP(&rest, "tree/", "blob/", "resolve/", "raw/");
    if (!hub_is_repo_id(repo) || (*rest && !name->is_address))
        return false;
    name->repo = g_steal_pointer(&repo);
    if (has_revision) {
        size_t length = strcspn(rest, "/");
        name->revision = g_uri_unescape_segment(rest, rest + length, NULL);
        if (text_is(name->revision, "main") || (name->revision && strstr(name->revision, "..")))
            g_clear_pointer(&name->revision, g_free);
        rest += length + (rest[length] == '/');
    }
    const char *shown = strstr(text, "show_file_info=");
    g_autofree char *file = g_strdup(shown ? strchr(shown, '=') + 1 : tag ? tag : rest);
    file[strcspn(file, "&#")] = '\0';
    take_file(name, file);
    if (tag && *tag && !name->file && !name->quant && !text_is(tag, "latest"))
        name->quant = g_strdup(tag);
    name->words = g_strdup(parts[1]);
    return true;
}

/* "huihui_ai/qwen3-abliterated:8b": after a repository on the Hub, no size would stand. */
static bool is_users_tag(const char *text)
{
    return g_regex_match_simple("^[\\w-]+/[\\w.-]+:e?[\\d.x]+[bm](-[\\w.-]+)?(?<!\\.gguf)$", text,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Takes the quantisation out of the words. */
static void take_quant(ModelName *name)
{
    g_autofree char *lower = g_ascii_strdown(name->repo ? name->repo : name->words, -1);
    g_autofree char *words = g_steal_pointer(&name->words);
    g_autofree char *found = quant_in_text(words, &name->words);
    g_autofree char *in_file = name->file ? quant_in_text(name->file, NULL) : NULL;
    if (!name->quant)
        name->quant = g_strdup(in_file ? in_file : found);
    if (!name->quant && !name->repo && strstr(lower, "mlx"))
        name->quant = g_strdup("4bit");
    /* Training was aware of this one, and only a repository may hold others. */
    if (!name->quant && !name->repo && g_regex_match_simple("\\bqat\\b", lower, G_REGEX_RAW, 0))
        name->quant = g_strdup("Q4_0");
    /* "4bit" and "NVFP4" are of several formats, and the other words or the repository say which.
     */
    bool is_on_hub_alone = name->repo && !name->file && !strstr(lower, "gguf") && found;
    const Quant *quant = name->quant ? quant_find(name->quant, NULL) : NULL;
    name->format = strstr(lower, "mlx")                           ? QUANT_MLX
                   : is_on_hub_alone && quant && quant->bits < 16 ? QUANT_SAFETENSORS
                                                                  : QUANT_GGUF;
}

ModelName *model_name_read(const char *text)
{
    ModelName *name = g_new0(ModelName, 1);
    g_autofree char *trimmed = g_strstrip(g_strdelimit(g_strdup(text), "`\"'", ' '));
    g_autofree char *endpoint = hub_endpoint();
    g_autofree char *mirror = g_strconcat(endpoint, "/", NULL);
    const char *at = trimmed;
    name->is_for_ollama = SKIP(&at, "ollama run ", "ollama pull ");
    SKIP(&at, "-hf ");
    name->is_address = SKIP(&at, mirror, "hf://");
    SKIP(&at, "https://", "http://");
    SKIP(&at, "www.");
    const char *with_host = at;
    name->is_address |= SKIP(&at, "huggingface.co/", "hf.co/");
    bool is_ollama = SKIP(&at, "ollama.com/", "registry.ollama.ai/", "ollama/");
    is_ollama |= SKIP(&at, "library/");
    name->is_for_ollama |= is_ollama;
    is_ollama |= !name->is_address && is_users_tag(at);
    if (is_ollama || !read_repo(name, at)) {
        name->words = g_strdup(is_ollama && strchr(at, '/') ? strrchr(at, '/') + 1 : at);
        name->ollama = strchr(at, ' ') ? NULL : g_strdup(at);
        name->is_address |= is_ollama;
    } else if (!name->file && !name->revision) {
        name->ollama = g_strdup(name->is_address ? with_host : at);
    }
    g_autoptr(GRegex) ending =
        g_regex_new("(-\\d{5}-of-\\d{5})?\\.gguf$", G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autofree char *words = name->words;
    name->words = g_regex_replace_literal(ending, words, -1, 0, "", 0, NULL);
    take_quant(name);
    return name;
}
