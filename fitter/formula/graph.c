/* The time of a token in vLLM and SGLang. One captured graph of kernels serves all of a step's
 * tokens, on tensor cores, so generation and prefill have the same terms. */
#include "fitter/formula/parts.h"

static void add_weights(Work *work, double tokens, double byte, double flop)
{
    const Network *model = &work->model;
    for (int i = 0; i < model->n_weights; i++) {
        const Weights *weights = &model->weights[i];
        const char *type = form_type_cost(work->form, tensor_type(weights->type)->name)->type;
        bool are_experts = weights->place == PLACE_EXPERTS;
        double read = are_experts ? parts_experts_chosen(work, tokens, 1) : 1;
        double used = are_experts                                          ? model->expert_share
                      : weights->place == PLACE_OUTPUT && !work->generates ? 0
                                                                           : 1;
        parts_add(work, TERM_READ + weights->place, type, read * weights->bytes * byte);
        parts_add(work, TERM_GRAPH_MATH, type,
                  tokens * used * weights->params * work->form->scales.graph_flops * flop);
        work->least_bytes += read * weights->bytes / work->speedup;
        work->least_flops += 2 * used * weights->params / work->cards;
    }
}

/* A card holds whole heads, so more cards than key heads keep copies. */
static void add_context(Work *work, double tokens, double byte, double flop)
{
    const Scales *scales = &work->form->scales;
    const Network *model = &work->model;
    const Shape *shape = &model->shape;
    const Workload *workload = &work->scenario.workload;
    double position = known_or(workload->depth, 0) + known_or(workload->n_tokens, 128) / 2;
    double copies = work->splits_tensors ? fmax(work->cards / shape->n_kv_heads, 1) : 1;
    double readers = work->generates ? work->requests : 1;
    double bytes = readers * copies * shape_kv_read_bytes(shape, position) * work->cache_bits / 16;
    double state = known_or(shape->state_bytes,
                            model->recurrent_layers * shape->hidden * scales->usual_state_bytes);
    parts_add(work, TERM_GRAPH_CACHE, NULL, bytes * byte);
    parts_add(work, TERM_GRAPH_ATTENTION, NULL,
              tokens * 4 * model->attention_dim * parts_attended(work, 0) *
                  scales->graph_attention_cost * flop);
    parts_add(work, TERM_GRAPH_STATE, NULL,
              tokens * byte *
                  (work->generates
                       ? state * scales->graph_state_passes
                       : model->recurrent_layers * shape->hidden * scales->graph_recurrent_bytes));
    work->least_bytes += bytes / work->speedup;
}

/* Split by tensors, the cards sum their results after each attention and each network. Cards with
 * HBM are taken to have a link of their own, and others the bus. */
static void add_cards(Work *work, double tokens)
{
    const Scales *scales = &work->form->scales;
    const Network *model = &work->model;
    double link = GB * (work->peaks.has_hbm ? scales->own_link_gbs : scales->link_gbs);
    double sent = tokens * 2 * model->shape.hidden / link;
    double others = work->cards - 1;
    if (!work->splits_tensors) {
        parts_add(work, TERM_GRAPH_LINK, NULL, others * (scales->card_us * MICRO + sent));
        return;
    }
    double sums = 2 * model->blocks;
    parts_add(work, TERM_GRAPH_REDUCE, NULL,
              sums * log2(work->cards) *
                  (work->peaks.has_hbm ? scales->own_link_us : scales->bus_link_us) * MICRO);
    parts_add(work, TERM_GRAPH_LINK, NULL, sums * 2 * sent * others / work->cards);
}

void graph_add_parts(Work *work)
{
    const Scales *scales = &work->form->scales;
    const Network *model = &work->model;
    double tokens = work->generates ? work->tokens : work->batch;
    double timed = work->generates ? work->requests : tokens;
    double byte = 1 / work->peaks.bytes / work->speedup;
    double flop = 1 / work->peaks.full_matrix / work->speedup;
    add_weights(work, tokens, byte, flop);
    add_context(work, tokens, byte, flop);
    add_cards(work, tokens);
    parts_add(work, TERM_GRAPH_LAYER, NULL, model->blocks * scales->graph_layer_us * MICRO);
    parts_add(work, TERM_GRAPH_ROUTING, NULL, model->moe_layers * scales->graph_routing_us * MICRO);
    double prompts = tokens / work->prompt / work->requests;
    parts_add(work, TERM_GRAPH_STEP, NULL,
              (work->generates ? scales->graph_step_us : prompts * scales->graph_prompt_us) *
                  MICRO);
    parts_add(work, TERM_GRAPH_REQUEST, NULL,
              tokens * model->blocks *
                  (work->generates ? scales->graph_request_us * MICRO
                                   : model->shape.hidden * scales->activation_bytes * byte));
    for (int i = 0; i < work->n_parts; i++)
        work->parts[i].seconds /= timed;
    work->least_bytes /= timed;
}
