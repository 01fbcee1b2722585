#include "fitter/predict/subject.h"

#include "fitter/advice/sizing.h"
#include "fitter/language/language.h"
#include "harness/catalogue/resolve.h"

#include <string.h>

void subject_free(Subject *subject)
{
    if (!subject->borrows_model)
        g_clear_pointer(&subject->model, model_free);
    g_free(subject->layers);
    g_free(subject);
}

static bool take_model(Subject *subject, const SubjectOptions *options,
                       const ModelCatalogue *catalogue, GError **error)
{
    Model *model = subject->model = model_resolve(catalogue, options->model, options->quant, error);
    if (!model)
        return false;
    if (model->is_projector)
        return fail(error, ERROR_INPUT, "%s is a projector; give it as --projector beside a model",
                    options->model);
    subject->name = model->listed_id ? model->listed_id : model->name;
    subject->shape = model->shape;
    subject->shape.params = known_or(model->shape.params, model->estimated_params);
    subject->shape.active_params =
        known_or(model->shape.active_params, model->estimated_active_params);
    const CatalogueModel *listed = model->synthetic || model->listed_id
                                       ? NULL
                                       : model_catalogue_find(catalogue, model->name, NULL);
    if (listed && model_could_be(listed, subject->shape.params)) {
        subject->name = listed->id;
        subject->shape.active_params_nominal = listed->shape.active_params_nominal;
    }
    return true;
}

/* From the header's tensors, with the types that they have now. */
static void take_tensors(Subject *subject)
{
    const Model *model = subject->model;
    Sizes *sizes = &subject->sizes;
    subject->shape.weight_mix = model_header_mix(model->header, &subject->shape);
    sizes->file = sizes->tensors = gguf_weights_bytes(model->header);
    sizes->embedding = model_embedding_bytes(model);
    sizes->layers = subject->layers = model_layer_sizes(model->header, &subject->shape);
}

static void estimate_size(Subject *subject, const Quant *quant)
{
    const Shape *shape = &subject->shape;
    Sizes *sizes = &subject->sizes;
    sizes->file = sizes->tensors = quant_estimate_bytes(quant, shape);
    /* What is idle in a dense model is a table of embeddings. */
    double tables = (shape->tied_embeddings == FLAG_NO ? shape->vocab * shape->hidden : 0) +
                    (shape_is_moe(shape) ? 0 : shape->params - shape->active_params);
    bool is_known = quant->format == QUANT_GGUF && !subject->is_resized && tables < shape->params;
    sizes->embedding = is_known ? tables * quant->bits / 8 : 0;
    subject->shape.weight_mix = NULL;
    subject->size_estimated = true;
}

static void take_quant(Subject *subject, const Quant *quant)
{
    Model *model = subject->model;
    subject->quant = quant->name;
    subject->format = quant->format;
    if (model && model->header->tensors->len && !subject->is_resized && !quant->is_sized_by_bits &&
        quant_apply(quant, model->header, NULL))
        take_tensors(subject);
    else
        estimate_size(subject, quant);
}

static bool take_own_size(Subject *subject, GError **error)
{
    const Model *model = subject->model;
    subject->quant = model->quant;
    subject->is_own_file = true;
    if (!model->is_quantised) {
        take_tensors(subject);
        subject->sizes.file = model->file_bytes;
        return true;
    }
    subject->format = text_starts(model->quant, "MLX") ? QUANT_MLX : QUANT_SAFETENSORS;
    if (model->tensor_bytes > 0)
        subject->sizes = (Sizes){.file = model->file_bytes, .tensors = model->tensor_bytes};
    else if (known(model->stated_bits))
        estimate_size(subject, &(Quant){.bits = model->stated_bits, .format = subject->format});
    return subject->sizes.tensors > 0 ||
           fail(error, ERROR_USAGE, "the size of its %s weights is unknown; give --size or --quant",
                model->quant);
}

const char *subject_usual_quant(const Shape *shape, const char *engine)
{
    if (text_is(engine, "mlx"))
        return "MLX-4bit";
    if (text_is(shape->architecture, "gpt-oss"))
        return "MXFP4_MOE";
    return text_is(engine, "vllm") ? "BF16" : "Q4_K_M";
}

static bool is_same_quant(const char *a, const char *b)
{
    const Quant *quant = a && b ? quant_find(a, NULL) : NULL;
    return text_is(a, b ? b : "") || (quant && quant == quant_find(b, NULL));
}

/* Whether it has weights of its own that llama.cpp's usual quantisation would not replace. gpt-oss
 * is published in MXFP4, which llama.cpp takes as it is. */
static bool has_own_size(const Model *model)
{
    if (model && model->is_quantised)
        return !text_is(model->shape.architecture, "gpt-oss") || !text_is(model->quant, "MXFP4");
    return model && text_is(model->format, "gguf") && model->tensor_bytes > 0;
}

/* A file's own size, unless another quantisation is asked for. */
static bool take_size(Subject *subject, const SubjectOptions *options, GError **error)
{
    const Model *model = subject->model;
    const char *named = model ? model->named_quant : NULL;
    const char *wanted = options->quant ? options->quant : named;
    g_autofree char *for_mlx =
        wanted && text_is(options->engine, "mlx") ? g_strconcat("MLX-", wanted, NULL) : NULL;
    bool is_own = has_own_size(model) && (!wanted || is_same_quant(wanted, model->quant));
    if (named && options->quant && !is_same_quant(named, options->quant))
        return fail(error, ERROR_USAGE, "the model's name says %s, and --quant %s", named,
                    options->quant);
    if (for_mlx && quant_find(for_mlx, NULL))
        wanted = for_mlx;
    if (is_own && !take_own_size(subject, known(options->size_gb) ? NULL : error) &&
        !known(options->size_gb))
        return false;
    if (!is_own && (wanted || !known(options->size_gb))) {
        const Quant *quant = quant_find(
            wanted ? wanted : subject_usual_quant(&subject->shape, options->engine), error);
        if (!quant)
            return false;
        take_quant(subject, quant);
    }
    if (known(options->size_gb)) {
        sizing_take_bytes(&subject->shape, &subject->sizes, options->size_gb * GB);
        subject->size_estimated = false;
    }
    Reason failure;
    return sizing_check(&subject->shape, &subject->sizes, &failure) || reason_fail(&failure, error);
}

static bool take_projector(Subject *subject, const char *file_or_size, GError **error)
{
    Sizes *sizes = &subject->sizes;
    if (!model_is_path(file_or_size)) {
        if (!number_parse(file_or_size, UNIT_GB, MARK_TYPED, &sizes->projector, error))
            return fail_at(error, "--projector is no file, and no size: ");
        sizes->projector *= GB;
        return sizes->projector >= 0 || fail(error, ERROR_USAGE, "--projector is negative");
    }
    g_autoptr(Model) projector = model_describe(file_or_size, error);
    if (!projector)
        return false;
    if (!projector->is_projector)
        return fail(error, ERROR_INPUT, "%s: not a projector (mmproj) file", file_or_size);
    sizes->projector = projector->file_bytes;
    subject->projector_path = file_or_size;
    return true;
}

Subject *subject_open(const SubjectOptions *options, const ModelCatalogue *catalogue,
                      GError **error)
{
    g_autoptr(Subject) subject = g_new0(Subject, 1);
    Reason failure;
    fields_init(shape_fields, &subject->shape);
    subject->is_resized = known(options->params) || known(options->size_gb);
    if ((options->model && !take_model(subject, options, catalogue, error)) ||
        !(sizing_take_params(&subject->shape, options->params, options->active_params, &failure) ||
          reason_fail(&failure, error)) ||
        !take_size(subject, options, error) ||
        (options->projector && !take_projector(subject, options->projector, error)))
        return NULL;
    return g_steal_pointer(&subject);
}

Subject *subject_requantise(const Subject *subject, const Quant *quant)
{
    Subject *other = g_new(Subject, 1);
    *other = (Subject){.name = subject->name,
                       .shape = subject->shape,
                       .sizes = {.projector = subject->sizes.projector},
                       .is_resized = subject->is_resized,
                       .projector_path = subject->projector_path,
                       .model = subject->model,
                       .borrows_model = true};
    take_quant(other, quant);
    return other;
}

G_GNUC_PRINTF(2, 3) static const char *keep(GStringChunk *strings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(strings, text);
}

static void find_gguf(const Subject *subject, const ModelSource *source, ModelAddress *weights,
                      GStringChunk *strings)
{
    bool is_usual = !g_strcmp0(subject->quant, subject_usual_quant(&subject->shape, NULL));
    const char *only = source->gguf_repo ? strchr(source->gguf_repo, ':') : NULL;
    weights->ollama_tag =
        subject->is_own_file || (is_usual && !subject->model->format) ? source->ollama_tag : NULL;
    weights->file =
        subject->is_own_file || is_same_quant(subject->model->named_quant, subject->quant)
            ? source->file
            : NULL;
    weights->tag = only ? only + 1 : subject->quant;
    /* "owner/name:MXFP4" has that quantisation alone. */
    if (source->gguf_repo && (!only || is_same_quant(only + 1, subject->quant)))
        weights->repo =
            keep(strings, "%.*s", (int)strcspn(source->gguf_repo, ":"), source->gguf_repo);
}

ModelAddress subject_weights(const Subject *subject, const char *engine, GStringChunk *strings)
{
    const Model *model = subject->model;
    const char *quant = subject->quant;
    bool takes_gguf = engine_takes_gguf(engine);
    ModelAddress weights = {.projector = subject->projector_path};
    if (!model || subject->is_resized)
        return weights;
    const ModelSource *source = &model->source;
    bool is_as_published = !takes_gguf && (subject->is_own_file || text_is(quant, "BF16") ||
                                           text_is(quant, "MXFP4_MOE") ||
                                           (model->named_quant && source->repo_has_quant &&
                                            is_same_quant(model->named_quant, quant)));
    if (takes_gguf ? subject->is_own_file : is_as_published && !text_is(model->format, "gguf"))
        weights.path = source->path;
    if (takes_gguf)
        find_gguf(subject, source, &weights, strings);
    else if (is_as_published)
        weights.repo = source->repo;
    else if (subject->format == QUANT_MLX && source->mlx_repo)
        weights.repo = keep(strings, "%s%s", source->mlx_repo, quant + strlen("MLX"));
    return weights;
}
