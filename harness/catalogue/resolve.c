#include "harness/catalogue/resolve.h"

#include "harness/catalogue/model_editions.h"
#include "harness/catalogue/model_name.h"
#include "harness/hub/downloads.h"
#include "harness/hub/fetch.h"
#include "harness/model/quant.h"

#include <string.h>

enum { LONGEST_NAME = 4096 };

static HubRequest request_for(const ModelName *name, const char *quant)
{
    return (HubRequest){name->repo, name->revision, name->file, name->quant ? name->quant : quant};
}

static void add_note(Model *model, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void add_note(Model *model, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *all = g_strjoin(" ", text, model->note, NULL);
    model->note = model_keep(model, all);
}

/* The row that Ollama would load for the name. */
static const CatalogueModel *find_tagged(const ModelCatalogue *catalogue, const ModelName *name)
{
    if (!name->ollama || name->repo)
        return NULL;
    g_autofree char *tag =
        g_strconcat(name->ollama, strchr(name->ollama, ':') ? "" : ":latest", NULL);
    const CatalogueModel *row = model_catalogue_exact_row(catalogue, tag);
    const char *id = row ? NULL : editions_model_of_tag(tag);
    return id ? model_catalogue_exact_row(catalogue, id) : row;
}

/* Only as Ollama writes it does a name without a size mean Ollama's usual one. */
static const CatalogueModel *find_row(const ModelCatalogue *catalogue, const ModelName *name,
                                      bool *is_tag)
{
    const CatalogueModel *row =
        name->repo ? model_catalogue_exact_row(catalogue, name->repo) : NULL;
    *is_tag = name->is_for_ollama || (name->ollama && strchr(name->ollama, ':'));
    if (!row && *is_tag)
        row = find_tagged(catalogue, name);
    if (row)
        return row;
    row = model_catalogue_row(catalogue, name->words);
    /* bartowski's names start with the model's owner: "Qwen_Qwen3-8B". */
    const char *owned = strchr(name->words, '_');
    const CatalogueModel *own = !row && owned ? model_catalogue_row(catalogue, owned + 1) : NULL;
    size_t owner = owned ? (size_t)(owned - name->words) : 0;
    if (own && own->repo && !g_ascii_strncasecmp(own->repo, name->words, owner))
        row = own;
    *is_tag = !row;
    return row ? row : find_tagged(catalogue, name);
}

/* The name's own repository goes before the catalogue's. */
static void take_source(Model *model, const ModelName *name)
{
    HubRequest request = request_for(name, NULL);
    const Quant *quant = name->quant ? quant_find_in(name->quant, name->format, NULL) : NULL;
    if (!model->format && !model->is_quantised && !model->named_edition) {
        model->named_quant = model_keep(model, quant ? quant->name : name->quant);
        model->named_format = name->format;
    }
    if (name->repo && (hub_wants_gguf(&request) || text_is(model->format, "gguf"))) {
        model->source.gguf_repo = model_keep(model, name->repo);
        model->source.file = name->file ? model_keep(model, name->file) : model->source.file;
        model->source.ollama_tag = NULL;
    } else if (name->repo && !text_is(model->source.gguf_repo, name->repo)) {
        g_autofree char *label = quant_in_text(name->repo, NULL);
        model->source.repo = model_keep(model, name->repo);
        model->source.repo_has_quant = label != NULL;
    }
}

static Model *open_download(const ModelName *name, const char *quant, bool *is_there,
                            GError **error)
{
    HubRequest request = request_for(name, quant);
    g_autofree char *in_cache = name->repo ? downloads_find_repo(&request) : NULL;
    g_autofree char *blob = !in_cache && name->ollama ? downloads_find_ollama(name->ollama) : NULL;
    *is_there = in_cache || blob;
    if (!*is_there)
        return NULL;
    /* A download may have stopped after config.json, which is enough here. */
    g_autofree char *config = in_cache ? g_build_filename(in_cache, "config.json", NULL) : NULL;
    bool is_folder = in_cache && g_file_test(in_cache, G_FILE_TEST_IS_DIR);
    Model *model = model_describe(blob ? blob : in_cache, is_folder ? NULL : error);
    if (!model && is_folder)
        model = model_describe(config, error);
    if (model && (is_folder || blob))
        model->name = model_keep(model, blob ? name->ollama : strchr(name->repo, '/') + 1);
    if (model)
        take_source(model, name);
    if (model && blob)
        model->source.ollama_tag = model_keep(model, name->ollama);
    g_autofree char *path = model && blob ? downloads_find_ollama_projector(name->ollama) : NULL;
    g_autoptr(Model) projector = path ? model_describe(path, NULL) : NULL;
    if (projector)
        model->projector_bytes = projector->file_bytes;
    return model;
}

static Model *open_row(const ModelCatalogue *catalogue, const CatalogueModel *row,
                       const ModelName *name, bool is_tag, GError **error)
{
    Model *model = model_catalogue_open(catalogue, row, error);
    if (!model)
        return NULL;
    is_tag &= !name->repo;
    model->named_edition = is_tag ? editions_find_tag(model, name->ollama) : NULL;
    if (is_tag && !model->named_edition) /* a user's alias */
        model->source.ollama_tag = model_keep(model, name->ollama);
    take_source(model, name);
    ModelKey key = model_key_read(name->words);
    if (is_tag && !known(key.size))
        add_note(model, "As for Ollama, %s means %s.", name->ollama, row->id);
    return model;
}

static Model *open_fine_tune(const ModelCatalogue *catalogue, const CatalogueModel *row,
                             const ModelBase *base, const ModelName *name, GError **error)
{
    Model *model = model_catalogue_open(catalogue, row, error);
    if (!model)
        return NULL;
    bool has_tag = name->ollama && !name->repo && strchr(name->ollama, ':');
    model->source = (ModelSource){0};
    g_clear_pointer(&model->editions, g_array_unref);
    take_source(model, name);
    model->source.ollama_tag = has_tag ? model_keep(model, name->ollama) : NULL;
    /* A shorter one may be the context that somebody ran it with. */
    model->native_ctx_guessed = !(base->context >= model->shape.native_ctx);
    if (base->context)
        add_note(model, "The name's %.0f tokens are taken as %s.", base->context,
                 model->native_ctx_guessed
                     ? "no limit of the model's; give --context to ask for them"
                     : "its longest context");
    if (!model->native_ctx_guessed)
        model->shape.native_ctx = base->context;
    if (*base->unknown)
        add_note(model, "\"%s\" is taken as the name of a fine-tune.", base->unknown);
    add_note(model, "By its name alone, this is taken to have the shape of %s.", row->id);
    return model;
}

static Model *open_on_hub(const ModelCatalogue *catalogue, const ModelName *name, const char *quant,
                          GError **error)
{
    HubRequest request = request_for(name, quant);
    HubStatus status = HUB_OK;
    g_autoptr(GError) cause = NULL;
    Model *model = hub_read_model(&request, &status, &cause);
    if (model) {
        take_source(model, name);
        return model;
    }
    ModelBase base;
    const CatalogueModel *row =
        status == HUB_UNAVAILABLE ? model_catalogue_base_row(catalogue, name->words, &base) : NULL;
    if (!row)
        g_propagate_error(error, g_steal_pointer(&cause));
    else if ((model = open_fine_tune(catalogue, row, &base, name, error)))
        add_note(model, "%s.", cause->message);
    return model;
}

/* For a name that is not wholly one of the catalogue's. NULL without an error if none fits. */
static Model *open_likeness(const ModelCatalogue *catalogue, const ModelName *name, GError **error)
{
    bool has_longer = false;
    const CatalogueModel *row = model_catalogue_nearest_row(catalogue, name->words, &has_longer);
    Model *model = row ? open_row(catalogue, row, name, false, error) : NULL;
    if (model) {
        model->native_ctx_guessed |= has_longer;
        add_note(model, "The name is not whole; the plainest and newest model that fits is %s.",
                 row->id);
    }
    if (row)
        return model;
    ModelBase base;
    row = model_catalogue_base_row(catalogue, name->words, &base);
    /* In Ollama's own library, what follows the colon says how a model is stored. */
    g_autofree char *tags =
        name->ollama && strchr(name->ollama, ':') ? editions_list_family(name->ollama) : NULL;
    if (tags && (!row || *base.unknown)) {
        g_set_error(error, TOKCAL_ERROR, ERROR_INPUT,
                    "unknown model \"%s\"; the tags that are known include %s", name->ollama, tags);
        return NULL;
    }
    return row ? open_fine_tune(catalogue, row, &base, name, error) : NULL;
}

/* Whether a name that is no file was meant as one. */
static bool is_lost_path(const char *text, const ModelName *name)
{
    g_autofree char *folder = g_path_get_dirname(text);
    if (name->is_address)
        return false;
    if (!name->repo)
        return model_is_path(text);
    return g_file_test(folder, G_FILE_TEST_IS_DIR) || g_str_has_suffix(text, ".json") ||
           (g_str_has_suffix(text, ".gguf") && !name->file);
}

static bool is_listed_id(const ModelCatalogue *catalogue, const char *text)
{
    const CatalogueModel *row = model_catalogue_exact_row(catalogue, text);
    return row && text_is(row->id, text);
}

static bool check_name(const char *text, GError **error)
{
    if (strlen(text) > LONGEST_NAME)
        return fail(error, ERROR_INPUT, "a model's name is longer than the limit of %d",
                    LONGEST_NAME);
    return g_utf8_validate(text, -1, NULL) ||
           fail(error, ERROR_INPUT, "a model's name is not UTF-8");
}

static Model *open_name(const ModelCatalogue *catalogue, const char *text, const char *quant,
                        GError **error)
{
    g_autoptr(ModelName) name = model_name_read(text);
    bool is_path = is_lost_path(text, name);
    bool is_file = !name->is_address && !name->file && g_str_has_suffix(text, ".gguf");
    if (is_path && (is_file ? strchr(text, '/') != NULL : !name->repo))
        return model_describe(text, error);
    bool is_tag = false;
    const CatalogueModel *row = name->revision ? NULL : find_row(catalogue, name, &is_tag);
    bool is_there = false;
    Model *model = open_download(name, quant, &is_there, error);
    if (is_there)
        return model;
    if (row) {
        model = open_row(catalogue, row, name, is_tag, error);
        if (model && is_file)
            add_note(model, "There is no file %s; this is the catalogue's %s.", text, row->id);
        return model;
    }
    if (name->repo && !is_path)
        return open_on_hub(catalogue, name, quant, error);
    g_autoptr(GError) cause = NULL;
    model = name->repo ? NULL : open_likeness(catalogue, name, &cause);
    if (model && is_file)
        add_note(model, "There is no file %s.", text);
    if (cause)
        g_propagate_error(error, g_error_copy(cause));
    if (model || cause)
        return model;
    if (is_path)
        return model_describe(text, error);
    for (size_t end = strlen(name->words); end && strchr(" -_.", name->words[end - 1]); end--)
        name->words[end - 1] = '\0'; /* where the quantisation stood */
    model_catalogue_refuse(catalogue, g_strchug(name->words), error);
    return NULL;
}

Model *model_resolve(const ModelCatalogue *catalogue, const char *name, const char *quant,
                     GError **error)
{
    /* An id wins over a file or folder called so, which "./" still reaches. */
    if (is_listed_id(catalogue, name)) {
        Model *model = model_catalogue_open(catalogue, model_catalogue_row(catalogue, name), error);
        if (model && !model->source.repo && hub_is_repo_id(name))
            model->source.repo = model_keep(model, name);
        return model;
    }
    if (g_file_test(name, G_FILE_TEST_EXISTS))
        return model_describe(name, error);
    return check_name(name, error) ? open_name(catalogue, name, quant, error) : NULL;
}

const CatalogueModel *model_resolve_quantised(const ModelCatalogue *catalogue, const char *text,
                                              const char **quant)
{
    g_autoptr(ModelName) name = check_name(text, NULL) ? model_name_read(text) : NULL;
    if (!name || !name->quant)
        return NULL;
    const Quant *found = quant_find_in(name->quant, name->format, NULL);
    *quant = g_intern_string(found ? found->name : name->quant);
    return find_row(catalogue, name, &(bool){false});
}

Model *model_open(const char *name, GError **error)
{
    g_autoptr(ModelCatalogue) catalogue = model_catalogue_load(NULL, error);
    return catalogue ? model_resolve(catalogue, name, NULL, error) : NULL;
}

/* Any download of this very model: a GGUF, else Ollama's, else safetensors. */
static char *locate_row(const ModelCatalogue *catalogue, const CatalogueModel *row,
                        const char *quant)
{
    g_autoptr(GPtrArray) repos = downloads_list_repos();
    g_autofree char *folder = NULL;
    for (guint i = 0; i < repos->len; i++) {
        g_autoptr(ModelName) cached = model_name_read(repos->pdata[i]);
        HubRequest request = {.repo = repos->pdata[i], .quant = quant};
        g_autofree char *path = model_catalogue_row(catalogue, cached->words) == row
                                    ? downloads_find_repo(&request)
                                    : NULL;
        if (path && !g_file_test(path, G_FILE_TEST_IS_DIR))
            return g_steal_pointer(&path);
        if (!folder && !g_strcmp0(quant, cached->quant))
            folder = g_steal_pointer(&path);
    }
    g_auto(GStrv) aliases = g_strsplit(row->aliases ? row->aliases : "", "|", -1);
    for (char **alias = aliases; *alias; alias++) {
        g_autofree char *blob = strchr(*alias, ':') ? downloads_find_ollama(*alias) : NULL;
        g_autoptr(Model) model = blob && quant ? model_read(blob, NULL) : NULL;
        if (blob && (!quant || (model && model->quant &&
                                quant_find(model->quant, NULL) == quant_find(quant, NULL))))
            return g_steal_pointer(&blob);
    }
    return g_steal_pointer(&folder);
}

char *model_locate(const char *text, GError **error)
{
    if (g_file_test(text, G_FILE_TEST_EXISTS))
        return g_strdup(text);
    g_autoptr(ModelCatalogue) catalogue =
        check_name(text, error) ? model_catalogue_load(NULL, error) : NULL;
    if (!catalogue)
        return NULL;
    g_autoptr(ModelName) name = model_name_read(text);
    HubRequest request = request_for(name, NULL);
    char *path = name->repo ? downloads_find_repo(&request) : NULL;
    if (!path && name->ollama)
        path = downloads_find_ollama(name->ollama);
    /* A repository or a file that was named is not replaced by another of the same model. */
    const CatalogueModel *row =
        name->repo || model_is_path(text) ? NULL : find_row(catalogue, name, &(bool){false});
    if (!path && row)
        path = locate_row(catalogue, row, name->quant);
    if (!path)
        g_set_error(error, TOKCAL_ERROR, ERROR_INPUT,
                    "%s: no such file, and not in the Hugging Face cache or Ollama's store", text);
    return path;
}
