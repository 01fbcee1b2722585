#include "harness/scenario/drafting.h"

#include "harness/scenario/buffers.h"

bool drafting_is_modelled(const Settings *settings)
{
    return drafting_has_head(settings) || text_is(settings->speculation, SPECULATION_DRAFT);
}

double drafting_length(const Settings *settings)
{
    return drafting_is_modelled(settings) ? known_or(settings->draft_max, DRAFT_USUAL) : 0;
}

double drafting_states(const Settings *settings)
{
    return drafting_has_head(settings) ? 1 + drafting_length(settings) : 1;
}

Draft drafting_model(const Scenario *scenario)
{
    /* As a 0.6 B model at eight bits drafts for one of 14 B at four. */
    const double usual_size = 0.07, usual_layers = 0.7;
    const Draft *draft = &scenario->draft;
    return (Draft){draft->bytes > 0 ? draft->bytes : usual_size * scenario->sizes.tensors,
                   draft->n_layers > 0 ? draft->n_layers : usual_layers * scenario->shape.n_layers,
                   draft->kv_token_bytes > 0
                       ? draft->kv_token_bytes
                       : usual_layers * shape_kv_read_bytes(&scenario->shape, 1)};
}

/* One layer that attends to all, and a projection of two hidden states into one. */
static Draft head_of(const Scenario *scenario)
{
    const Shape *shape = &scenario->shape;
    double layers = fmax(shape->n_mtp_layers, 1);
    double words = shape->vocab * shape->hidden * (shape->tied_embeddings == FLAG_YES ? 1 : 2);
    double params = (shape->params - words) / shape->n_layers + 2 * shape->hidden * shape->hidden;
    double attending = fmax(known_or(shape->n_attention_layers, shape->n_layers), 1);
    double kv =
        known_or(shape->kv_token_bytes / attending, 4 * shape->n_kv_heads * shape->head_dim);
    return (Draft){layers * params * scenario->sizes.tensors / shape->params, layers, layers * kv};
}

Need drafting_need(const Scenario *scenario, const Need *plain)
{
    const Settings *settings = &scenario->settings;
    const Workload *workload = &scenario->workload;
    if (!drafting_is_modelled(settings))
        return (Need){0};
    Draft draft = drafting_has_head(settings) ? head_of(scenario) : drafting_model(scenario);
    double cells =
        buffers_padded(known_or(workload->context, workload->depth + workload->n_tokens));
    bool is_in_file = drafting_has_head(settings) && scenario->sizes.draft_layers > 0;
    /* It has a context of its own, with an f16 cache and a second compute buffer. */
    Need more = {.weights = is_in_file ? 0 : known_or(draft.bytes, 0),
                 .kv = known_or(draft.kv_token_bytes * cells, 0) * fmax(settings->n_parallel, 1),
                 .buffers = plain->buffers / fmax(settings->n_gpus, 1)};
    more.total = more.weights + more.kv + more.buffers;
    return more;
}
