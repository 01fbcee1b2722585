#include "fitter/predict/subject.h"

#include "fitter/advice/sizing.h"
#include "fitter/language/language.h"
#include "fitter/predict/edition.h"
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
    subject->native_ctx_guessed = model->native_ctx_guessed;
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
    sizes->draft_layers =
        known_or(gguf_count(model->header, ".block_count") - subject->shape.n_layers, 0);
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
    sizes->doubt = quant_doubt(quant, shape);
}

static bool loads_projector(const Subject *subject)
{
    const Model *model = subject->model;
    const EngineTraits *engine = engine_traits(subject->engine);
    if (!engine->is_server)
        return false;
    if (subject->format == QUANT_SAFETENSORS) /* a folder's size already holds it */
        return !subject->is_own_file || !(model->tensor_bytes > 0);
    if (subject->format == QUANT_MLX) /* mlx_lm leaves it out */
        return subject->edition && subject->edition->is_tag;
    return model->listed_id || (subject->is_own_file && engine->takes_tags);
}

static void take_own_projector(Subject *subject)
{
    double own = !subject->model || !loads_projector(subject) ? 0
                 : subject->edition                           ? subject->sizes.projector
                                                              : subject->model->projector_bytes;
    subject->sizes.projector = known_or(subject->given_projector, own);
}

static void take_quant(Subject *subject, const Quant *quant)
{
    Model *model = subject->model;
    subject->quant = quant->name;
    subject->format = quant->format;
    if (model && model->header->tensors->len && !subject->is_resized && !quant->is_sized_by_bits &&
        quant_apply(quant, model->header, NULL)) {
        take_tensors(subject);
        subject->sizes.doubt = quant_doubt(quant, &subject->shape);
    } else {
        estimate_size(subject, quant);
    }
    subject->edition = model && !subject->is_resized ? edition_choose(subject, quant) : NULL;
    if (subject->edition)
        edition_take(subject);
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

const Quant *subject_usual_quant(const Subject *subject, const char *engine)
{
    const EngineTraits *traits = engine_traits(engine);
    const Model *model = subject->model;
    const Edition *tag = model ? edition_usual_tag(model, engine) : NULL;
    const Quant *published =
        model && model->precision ? quant_find_in(model->precision, traits->format, NULL) : NULL;
    if (tag)
        return tag->quant;
    if (published && published->format == traits->format && traits->format != QUANT_MLX)
        return published;
    bool is_mxfp4 = text_is(subject->shape.architecture, "gpt-oss") && traits->format != QUANT_MLX;
    const Quant *usual =
        quant_find_in(is_mxfp4 ? "MXFP4" : traits->usual_quant, traits->format, NULL);
    return model && !subject->is_resized ? edition_offered_quant(model, usual, false) : usual;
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
    QuantFormat format = options->engine ? engine_traits(options->engine)->format
                         : named         ? model->named_format
                                         : QUANT_GGUF;
    bool is_own = has_own_size(model) && (!wanted || quant_is_same(wanted, model->quant));
    if (named && options->quant && !quant_is_same(named, options->quant) &&
        quant_find_in(named, format, NULL) != quant_find_in(options->quant, format, NULL))
        return fail(error, ERROR_USAGE, "the model's name says %s, and --quant %s", named,
                    options->quant);
    const Edition *tag = model && !wanted ? edition_usual_tag(model, options->engine) : NULL;
    if (tag && options->engine && tag->quant->format != format)
        return fail(error, ERROR_USAGE,
                    "%s runs on MLX inside Ollama, which tokcal does not predict; "
                    "--engine mlx is nearest",
                    options->model);
    if (is_own && !take_own_size(subject, known(options->size_gb) ? NULL : error) &&
        !known(options->size_gb))
        return false;
    if (!is_own && (wanted || !known(options->size_gb))) {
        const Quant *quant = wanted ? quant_find_in(wanted, format, error)
                                    : subject_usual_quant(subject, options->engine);
        if (!quant)
            return false;
        take_quant(subject, wanted && model ? edition_offered_quant(model, quant, true) : quant);
    }
    if (known(options->size_gb)) {
        sizing_take_bytes(&subject->shape, &subject->sizes, options->size_gb * GB);
        subject->size_estimated = false;
    }
    take_own_projector(subject);
    Reason failure;
    return sizing_check(&subject->shape, &subject->sizes, &failure) || reason_fail(&failure, error);
}

static bool take_projector(Subject *subject, const char *file_or_size, GError **error)
{
    if (text_is(file_or_size, "none") || !model_is_path(file_or_size)) {
        double size_gb = 0;
        if (!text_is(file_or_size, "none") &&
            !number_parse(file_or_size, UNIT_GB, MARK_TYPED, &size_gb, error))
            return fail_at(error, "--projector is no file, no size and not \"none\": ");
        subject->given_projector = size_gb * GB;
        return size_gb >= 0 || fail(error, ERROR_USAGE, "--projector is negative");
    }
    g_autoptr(Model) projector = model_describe(file_or_size, error);
    if (!projector)
        return false;
    if (!projector->is_projector)
        return fail(error, ERROR_INPUT, "%s: not a projector (mmproj) file", file_or_size);
    subject->given_projector = projector->file_bytes;
    subject->projector_path = file_or_size;
    return true;
}

/* Only llama.cpp's command can leave out a vision that lies among the weights. */
static bool check_vision(const Subject *subject, GError **error)
{
    const Model *model = subject->model;
    bool is_built_in =
        subject->format == QUANT_SAFETENSORS || engine_traits(subject->engine)->takes_tags;
    return subject->given_projector != 0 || !is_built_in || !model || !model->projector_bytes ||
           fail(error, ERROR_USAGE,
                "this engine's command always loads the model's vision; leave out --projector");
}

Subject *subject_open(const SubjectOptions *options, const ModelCatalogue *catalogue,
                      GError **error)
{
    g_autoptr(Subject) subject = g_new0(Subject, 1);
    Reason failure;
    fields_init(shape_fields, &subject->shape);
    subject->engine = options->engine;
    subject->given_projector = NAN;
    subject->is_resized = known(options->params) || known(options->size_gb);
    if ((options->model && !take_model(subject, options, catalogue, error)) ||
        !(sizing_take_params(&subject->shape, options->params, options->active_params, &failure) ||
          reason_fail(&failure, error)) ||
        (options->projector && !take_projector(subject, options->projector, error)) ||
        !take_size(subject, options, error) || !check_vision(subject, error))
        return NULL;
    return g_steal_pointer(&subject);
}

Subject *subject_for_engine(const Subject *subject, const Quant *quant, const char *engine)
{
    Subject *other = g_new(Subject, 1);
    *other = (Subject){.name = subject->name,
                       .shape = subject->shape,
                       .is_resized = subject->is_resized,
                       .native_ctx_guessed = subject->native_ctx_guessed,
                       .engine = engine,
                       .given_projector = subject->given_projector,
                       .projector_path = subject->projector_path,
                       .model = subject->model,
                       .borrows_model = true};
    if (subject->model)
        other->shape.native_ctx = subject->model->shape.native_ctx;
    const Quant *twin =
        engine ? quant_find_in(quant->name, engine_traits(engine)->format, NULL) : NULL;
    take_quant(other, twin ? twin : quant);
    take_own_projector(other);
    return other;
}

Subject *subject_requantise(const Subject *subject, const Quant *quant)
{
    bool implies_engine = !subject->engine && subject->format != QUANT_GGUF;
    return subject_for_engine(subject, quant,
                              implies_engine ? engine_traits_for_format(subject->format)->name
                                             : subject->engine);
}
