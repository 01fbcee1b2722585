#include "harness/catalogue/model_editions.h"

#include "harness/base/builtin.h"
#include "harness/base/csv.h"

#include <string.h>

/* A repository, or those tags of a family that hold one model. */
typedef struct {
    const char *model, *kind, *name, *source, *files;
    double native_ctx, projector_gb;
} Shelf;

static const Field shelf_fields[] = {
    TEXT_FIELD("model", offsetof(Shelf, model), "its row in models.csv"),
    TEXT_FIELD("kind", offsetof(Shelf, kind), "gguf, mlx, safetensors, ollama or ollama-mlx"),
    TEXT_FIELD("name", offsetof(Shelf, name), "what stands before the label"),
    NUMBER_FIELD("native_ctx", offsetof(Shelf, native_ctx), "where it is not the model's"),
    NUMBER_FIELD("projector_gb", offsetof(Shelf, projector_gb), "where it is not the model's"),
    TEXT_FIELD("source", offsetof(Shelf, source), "only Atomic Chat's lists every file"),
    TEXT_FIELD("files", offsetof(Shelf, files),
               "LABEL[=SIZE[=QUANTISATION]], apart by spaces; GB for Ollama, GiB for the Hub"),
    {0},
};

typedef struct {
    GArray *shelves;
    GStringChunk *strings;
} Shelves;

static void *read_shelves(void *data)
{
    Shelves *all = data;
    const BuiltinFile *file = builtin_find("configs/model_editions.csv");
    g_autoptr(TextReader) text = text_open_memory(file->path, file->text, file->length);
    g_autoptr(CsvReader) reader =
        csv_reader_new(text, shelf_fields, (const char *[]){"model", "files", NULL}, NULL);
    *all = (Shelves){g_array_new(TRUE, FALSE, sizeof(Shelf)), g_string_chunk_new(file->length)};
    for (Shelf shelf; csv_reader_next(reader, &shelf, NULL);) {
        fields_keep(shelf_fields, &shelf, all->strings);
        g_array_append_val(all->shelves, shelf);
    }
    return all->shelves->data;
}

/* Ends with one that has no model. They are read on first use, and kept. */
static const Shelf *all_shelves(void)
{
    static GOnce once = G_ONCE_INIT;
    static Shelves all;
    return g_once(&once, read_shelves, &all);
}

static bool holds_tags(const Shelf *shelf)
{
    return text_starts(shelf->kind, "ollama");
}

static Edition read_edition(Model *model, const Shelf *shelf, const char *file)
{
    g_auto(GStrv) parts = g_strsplit(file, "=", 3);
    const char *size = parts[1];
    const char *ending = holds_tags(shelf) ? strrchr(parts[0], '-') : NULL;
    const char *quant = size && parts[2] ? parts[2] : ending ? ending + 1 : parts[0];
    QuantFormat format = g_str_has_suffix(shelf->kind, "mlx")  ? QUANT_MLX
                         : text_is(shelf->kind, "safetensors") ? QUANT_SAFETENSORS
                                                               : QUANT_GGUF;
    double unit = holds_tags(shelf) ? GB : GIB;
    const char *point = size ? strchr(size, '.') : NULL;
    return (Edition){
        .name = shelf->name,
        .label = model_keep(model, parts[0]),
        .is_tag = holds_tags(shelf),
        .is_listed_whole = text_starts(shelf->source, "atomic"),
        .quant = quant_find_in(quant, format, NULL),
        .bytes = size ? g_ascii_strtod(size, NULL) * unit : NAN,
        .rounding = unit / 2 / pow(10, point ? (double)strlen(point + 1) : 0),
        .projector_bytes = known_or(shelf->projector_gb * GB, model->projector_bytes),
        .native_ctx = shelf->native_ctx,
    };
}

void editions_attach(Model *model, const char *id)
{
    for (const Shelf *shelf = all_shelves(); shelf->model; shelf++) {
        if (!g_str_equal(shelf->model, id))
            continue;
        if (!model->editions)
            model->editions = g_array_new(FALSE, FALSE, sizeof(Edition));
        g_auto(GStrv) files = g_strsplit(shelf->files, " ", -1);
        for (char **file = files; *file; file++) {
            Edition edition = read_edition(model, shelf, *file);
            g_array_append_val(model->editions, edition);
        }
    }
}

static bool is_of_family(const char *tag, const char *family)
{
    size_t length = strcspn(tag, ":");
    return strlen(family) == length && !g_ascii_strncasecmp(tag, family, length);
}

static const char *label_of(const char *tag)
{
    const char *colon = strchr(tag, ':');
    return colon && colon[1] ? colon + 1 : "latest";
}

const Edition *editions_find_tag(const Model *model, const char *tag)
{
    for (guint i = 0; model->editions && i < model->editions->len; i++) {
        const Edition *edition = &g_array_index(model->editions, Edition, i);
        if (edition->is_tag && is_of_family(tag, edition->name) &&
            !g_ascii_strcasecmp(edition->label, label_of(tag)))
            return edition;
    }
    return NULL;
}

const char *editions_model_of_tag(const char *tag)
{
    g_autofree char *wanted = g_strconcat(label_of(tag), "=", NULL);
    for (const Shelf *shelf = all_shelves(); shelf->model; shelf++) {
        if (!holds_tags(shelf) || !is_of_family(tag, shelf->name) || strchr(label_of(tag), '='))
            continue;
        g_auto(GStrv) files = g_strsplit(shelf->files, " ", -1);
        for (char **file = files; *file; file++)
            if (!g_ascii_strncasecmp(*file, wanted, strlen(wanted)))
                return shelf->model;
    }
    return NULL;
}

char *editions_list_family(const char *tag)
{
    GString *list = g_string_new(NULL);
    for (const Shelf *shelf = all_shelves(); shelf->model; shelf++)
        if (holds_tags(shelf) && is_of_family(tag, shelf->name))
            g_string_append_printf(list, "%s%s:%.*s", list->len ? ", " : "", shelf->name,
                                   (int)strcspn(shelf->files, "="), shelf->files);
    return g_string_free(list, !list->len);
}
