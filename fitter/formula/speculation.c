#include "fitter/formula/speculation.h"

#include "fitter/formula/parts.h"
#include "fitter/formula/retired.h"
#include "harness/scenario/drafting.h"

bool speculation_is_modelled(const Form *form, const Settings *settings)
{
    return drafting_is_modelled(settings) && !form_is_retired(form) &&
           !(form->unnamed_terms >> TERM_DRAFT & 1);
}

/* A gate ends most drafts early, so the acceptance no longer tells what a step yields. */
static bool is_gated(const Settings *settings)
{
    return settings->draft_p_min > 0;
}

double speculation_drafted(const Form *form, const Settings *settings)
{
    double length = speculation_is_modelled(form, settings) ? drafting_length(settings) : 0;
    return is_gated(settings) ? fmin(length, form->scales.gated_draft) : length;
}

static bool knows_acceptance(const Settings *settings)
{
    return known(settings->acceptance) && !is_gated(settings);
}

/* Each token is accepted with the same chance, if all before it were. */
static double yield_of(const Form *form, const Settings *settings, double misses)
{
    const Scales *scales = &form->scales;
    double chance = text_is(settings->content, "code")    ? scales->code_chance
                    : text_is(settings->content, "prose") ? scales->prose_chance
                                                          : scales->mixed_chance;
    chance = pow(chance, misses * (drafting_has_head(settings) ? 1 : scales->draft_misses));
    return (1 - pow(chance, speculation_drafted(form, settings) + 1)) / (1 - chance);
}

double speculation_step_tokens(const Form *form, const Settings *settings)
{
    double drafted = speculation_drafted(form, settings);
    if (!drafted)
        return 1;
    return knows_acceptance(settings) ? 1 + drafted * settings->acceptance
                                      : yield_of(form, settings, 1);
}

double speculation_doubt(const Form *form, const Settings *settings)
{
    const double nudge = 1.1;
    if (!speculation_drafted(form, settings) || knows_acceptance(settings))
        return 0;
    return log(yield_of(form, settings, 1 / nudge) / yield_of(form, settings, nudge)) /
           (2 * log(nudge));
}

/* A drafted token's work of each kind, as a share of the model's own for one token. */
typedef struct {
    double weights, output, layers, cache;
} Shares;

static Shares shares_of(const Work *work)
{
    const Network *model = &work->model;
    const Shape *shape = &model->shape;
    if (drafting_has_head(&work->scenario.settings))
        return (Shares){1 / shape->n_layers, 1, 1 / shape->n_layers,
                        1 / fmax(shape->n_attention_layers, 1)};
    Draft draft = drafting_model(&work->scenario);
    double read = 0;
    for (const Weights *it = model->weights; it < model->weights + model->n_weights; it++)
        read += it->bytes * (it->place == PLACE_EXPERTS ? model->expert_share : 1);
    double layers = known_or(draft.n_layers / shape->n_layers, 1);
    return (Shares){draft.bytes / read, draft.bytes / read, layers,
                    known_or(draft.kv_token_bytes / shape_kv_read_bytes(shape, 1), layers)};
}

/* What the drafter adds to a term, as a multiple of it. It makes a pass for each drafted token, and
 * one more, without logits, over the batch that was verified. */
static double added_to(const Shares *shares, Term term, double drafted)
{
    switch (term) {
    case TERM_OUTPUT_READ:
    case TERM_OUTPUT_MATH:
        return drafted * shares->output;
    case TERM_READ:
    case TERM_EXPERT_READ:
    case TERM_MATH:
    case TERM_EXPERT_MATH:
    case TERM_ROWS:
        return (drafted + 1) * shares->weights;
    case TERM_LAYER:
    case TERM_RAMP:
    case TERM_BARRIER:
    case TERM_GRAPH_LAYER:
        return (drafted + 1) * shares->layers;
    case TERM_CACHE:
    case TERM_GRAPH_CACHE:
        return (drafted + 1) * shares->cache;
    case TERM_BATCH_VECTOR:
        return shares->weights;
    case TERM_BATCH_LAYER:
        return shares->layers;
    default:
        return 0;
    }
}

/* The drafter runs on the same kernels, so its time joins the model's terms and takes their
 * effects. */
void speculation_add_parts(Work *work)
{
    const Scales *scales = &work->form->scales;
    if (!speculation_is_modelled(work->form, &work->scenario.settings))
        return;
    Shares shares = shares_of(work);
    double drafted = speculation_drafted(work->form, &work->scenario.settings);
    double yield = speculation_step_tokens(work->form, &work->scenario.settings);
    for (Part *part = work->parts; part < work->parts + work->n_parts; part++)
        part->seconds *= work->generates ? (1 + added_to(&shares, part->term, drafted)) / yield
                                         : 1 + shares.weights + scales->drafter_prefill;
    if (!work->generates)
        return;
    parts_add(work, TERM_DRAFT, NULL, drafted * scales->draft_us * MICRO / work->requests / yield);
    double flops = text_is(work->scenario.device.vendor, "apple") ? scales->apple_verify_flops
                                                                  : scales->verify_flops;
    if (!work->peaks.is_cpu)
        parts_add(work, TERM_VERIFY, NULL,
                  drafted * work->model.shape.active_params * flops / work->peaks.vector /
                      work->speedup / yield);
    work->least_bytes /= yield;
}
