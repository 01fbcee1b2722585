#include "fitter/predict/question.h"

#include "fitter/language/language.h"
#include "harness/model/cache.h"

Advisor question_advisor(const Question *question, Coefficients *coefficients)
{
    *coefficients = constants_coefficients(question->constants);
    return (Advisor){coefficients, question->formula, question->min_tps, question->skips_prefill};
}

Scenario question_scenario(const Question *question)
{
    const Subject *subject = question->subject;
    Scenario scenario = question->asked;
    Workload *turn = &scenario.workload;
    if (question->target)
        rig_apply(&question->target->rig, &scenario);
    const Subject *draft = question->draft;
    if (draft)
        scenario.draft = (Draft){draft->sizes.tensors, draft->shape.n_layers,
                                 shape_kv_read_bytes(&draft->shape, 1)};
    if (!subject)
        return scenario;
    scenario.model = subject->name;
    scenario.quant = subject->quant;
    scenario.shape = subject->shape;
    scenario.sizes = subject->sizes;
    scenario.native_ctx_guessed = subject->native_ctx_guessed;
    if (!scenario.engine && subject->format != QUANT_GGUF)
        scenario.engine = engine_traits_for_format(subject->format)->name;
    if (question->may_shorten && subject->shape.native_ctx >= turn->depth + turn->n_tokens)
        turn->context = fmin(turn->context, subject->shape.native_ctx);
    return scenario;
}

void question_ask(const Question *question, Answer *answer)
{
    Coefficients coefficients;
    Advisor advisor = question_advisor(question, &coefficients);
    Scenario scenario = question_scenario(question);
    answer_make(answer, &advisor, &scenario);
}

bool question_answer(const Question *question, Prediction *prediction)
{
    Answer answer;
    question_ask(question, &answer);
    *prediction = answer.prediction;
    return answer.has_figures;
}

char *answer_in_ram(const Answer *answer)
{
    const Settings *settings = &answer->scenario.settings;
    double layers = answer->scenario.shape.n_layers;
    double counted = layers + fmax(answer->scenario.sizes.draft_layers, 0) + 1; /* by -ngl */
    double share = answer->prediction.placement.ram_share;
    double whole = settings->n_gpu_layers >= 0 ? fmin(counted - settings->n_gpu_layers, layers) : 0;
    if (!known(settings->n_gpu_layers)) /* the engine may have chosen */
        whole = round(layers * answer->prediction.placement.allocation.host_layers);
    double experts = fmin(known_or(settings->n_cpu_moe, 0), layers);
    if (!(share > 0))
        return NULL;
    if (whole > 0 && experts > whole)
        return g_strdup_printf("%.0f layers, and the experts of %.0f", whole, experts);
    if (whole > 0 || experts > 0)
        return g_strdup_printf("%s%.0f of %.0f layers", whole > 0 ? "" : "the experts of ",
                               whole > 0 ? whole : experts, layers);
    return g_strdup_printf("%.0f %%", 100 * share);
}

#define add_note(notes, ...) g_ptr_array_add(notes, g_strdup_printf(__VA_ARGS__))

static void add_model_notes(GPtrArray *notes, const Subject *subject)
{
    const Model *model = subject->model;
    const char *unclear = model ? gguf_text(model->header, CACHE_UNCLEAR_KEY) : NULL;
    if (model && model->note)
        add_note(notes, "%s", model->note);
    if (model && model->listed_id && !model->note && !g_str_equal(model->listed_id, model->name))
        add_note(notes, "%s has the shape of %s", model->name, model->listed_id);
    if (subject->edition && model && model->source.gguf_repo && !subject->edition->is_tag &&
        subject->format == QUANT_GGUF && !text_is(subject->edition->name, model->source.gguf_repo))
        add_note(notes, "%s was not seen to have %s, so the file is that of %s",
                 model->source.gguf_repo, subject->quant, subject->edition->name);
    if (unclear)
        add_note(notes, "the config's \"%s\" is not understood", unclear);
    if (subject->size_estimated)
        g_ptr_array_add(notes, reason_english(&REASON("size_estimated", {.text = subject->quant})));
    if (model && model->estimated_params == subject->shape.params)
        add_note(notes, "the parameters are estimated, as the model type is unknown");
}

GPtrArray *question_notes(const Question *question, const Answer *answer)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    Reasons reasons = {.count = 0};
    if (answer) {
        Coefficients coefficients;
        Advisor advisor = question_advisor(question, &coefficients);
        Scenario scenario = question_scenario(question);
        answer_notes(answer, &advisor, &scenario, &reasons);
    }
    for (int i = 0; i < reasons.count; i++)
        g_ptr_array_add(notes, reason_english(&reasons.items[i]));
    if (question->subject)
        add_model_notes(notes, question->subject);
    if (question->target && question->target->note)
        add_note(notes, "%s", question->target->note);
    return notes;
}
