/* The time of a generated token. Requests at once and drafted tokens share a step, and so its fixed
 * costs. */
#include "fitter/formula/parts.h"
#include "fitter/formula/retired.h"

/* What a byte and an operation cost on the device, in seconds. */
typedef struct {
    double byte, flop;
} Costs;

/* A GPU multiplies a few tokens with the kernels of one, and more as padded tiles. */
static void add_batch(Work *work, const Weights *weights, const TypeCost *cost, double params)
{
    const Scales *scales = &work->form->scales;
    double tokens = work_batched(work);
    bool are_experts = weights->place == PLACE_EXPERTS;
    if (work->peaks.is_cpu) {
        double used = are_experts ? work->model.expert_share : 1;
        parts_add(work, TERM_BATCH_VECTOR, cost->type,
                  used * params * (tokens - 1) * scales->cpu_request_flops * cost->prefill /
                      work->peaks.vector);
    } else if (tokens > work->most_vector_requests) {
        double tile = are_experts ? scales->expert_tile *
                                        parts_experts_chosen(work, tokens, scales->request_spread)
                                  : fmax(tokens, scales->layer_tile);
        parts_add(work, TERM_BATCH_MATRIX, cost->type,
                  params * tile * scales->tile_flops / work->peaks.matrix);
    } else {
        bool is_metal = text_is(work->scenario.backend, "metal") &&
                        engine_traits(work->scenario.engine)->runtime == RUNTIME_GGML;
        double flops = are_experts ? work->model.expert_share * scales->weight_flops
                                   : scales->request_flops + is_metal * scales->metal_request_flops;
        parts_add(work, TERM_BATCH_VECTOR, cost->type,
                  params * (tokens - 1) * flops * cost->generation / work->peaks.vector);
    }
}

static void add_weights(Work *work, Costs costs)
{
    const Scales *scales = &work->form->scales;
    const Network *model = &work->model;
    double params = 0;
    for (int i = 0; i < model->n_weights; i++) {
        const Weights *weights = &model->weights[i];
        const TypeCost *cost = form_type_cost(work->form, tensor_type(weights->type)->name);
        bool are_experts = weights->place == PLACE_EXPERTS;
        double here = (1 - parts_in_ram(work, weights->place)) / work->speedup;
        double used = here * (are_experts ? model->expert_share : 1);
        double read =
            here *
            (are_experts ? parts_experts_chosen(work, work->tokens, scales->request_spread) : 1);
        parts_add(work, TERM_READ + weights->place, cost->type,
                  read * weights->bytes * scales->read_overhead * costs.byte);
        parts_add(work, TERM_MATH + weights->place, cost->type,
                  used * weights->params * scales->weight_flops * cost->generation * costs.flop);
        if (work_batched(work) > 1)
            add_batch(work, weights, cost, here * weights->params);
        params += used * weights->params;
        work->least_bytes += read * weights->bytes;
    }
    parts_add_rows(work, params);
}

static void add_starts(Work *work, Costs costs)
{
    const Scales *scales = &work->form->scales;
    const Network *model = &work->model;
    const Shape *shape = &model->shape;
    double blocks = model->blocks * (1 - work->in_ram.layers);
    /* A GPU's memory idles while each kernel fills and drains, as long as some megabytes take. */
    double idle = work->peaks.is_cpu ? 0 : MEGA * costs.byte;
    parts_add(work, TERM_LAYER, NULL, blocks * scales->layer_us * MICRO);
    parts_add(work, TERM_RAMP, NULL, blocks * scales->ramp_mb * idle);
    parts_add(work, TERM_BARRIER, NULL, blocks * work->cores * scales->barrier_us * MICRO);
    parts_add(work, TERM_ROUTING, NULL,
              model->moe_layers * (scales->routing_us * MICRO +
                                   shape->n_experts_used * scales->expert_idle_mb * idle));
    parts_add(work, TERM_RECURRENT, NULL, model->recurrent_layers * scales->recurrent_us * MICRO);
    double state = known_or(shape->state_bytes,
                            model->recurrent_layers * shape->hidden * scales->usual_state_bytes);
    parts_add(work, TERM_STATE, NULL,
              work_batched(work) * state * scales->state_passes * costs.byte / work->speedup);
    /* Each step ends by handing a logit for every word to the host. */
    parts_add(work, TERM_TOKEN, NULL, (scales->step_us + scales->logit_us * shape->vocab) * MICRO);
    if (work_batched(work) > 1)
        parts_add(work, TERM_BATCH_LAYER, NULL,
                  ((model->blocks + model->moe_layers) * scales->batch_layer_us +
                   (work->requests - 1) * shape->vocab * scales->request_logit_us) *
                      MICRO);
}

static void add_context(Work *work, Costs costs)
{
    const Scales *scales = &work->form->scales;
    const Workload *workload = &work->scenario.workload;
    double tokens = known_or(workload->depth, 0) + known_or(workload->n_tokens, 128) / 2;
    double f16_bytes = work->requests * shape_kv_read_bytes(&work->model.shape, tokens);
    double bytes = f16_bytes * work->cache_bits / 16;
    double here = (1 - work->in_ram.cache) / work->speedup;
    double attention =
        here * work->tokens * 4 * work->model.attention_dim * parts_attended(work, 0) * costs.flop;
    bool unpacks = work->unpacks_cache && !work->peaks.is_cpu;
    /* A processor multiplies quantised keys as integers, which is quicker than converting f16. */
    double quicker =
        work->unpacks_cache && work->peaks.is_cpu ? scales->cpu_quantised_attention : 1;
    parts_add(work, TERM_CACHE, NULL,
              here * (quicker < 1 ? quicker * f16_bytes : bytes) * costs.byte);
    /* A processor weighs each earlier token for each head by itself, whatever the head's size. */
    double pairs = work->peaks.is_cpu ? scales->cpu_pair_cost / work->model.shape.head_dim : 0;
    parts_add(work, TERM_ATTENTION, NULL, quicker * (scales->attention_cost + pairs) * attention);
    if (work->scenario.settings.flash_attn == FLAG_NO)
        parts_add(work, TERM_SCORES, NULL, scales->scores_cost * attention);
    if (unpacks)
        parts_add(work, TERM_CACHE_UNPACK, NULL,
                  here * f16_bytes *
                      (scales->cache_unpack_bytes * costs.byte +
                       scales->cache_unpack_flops * costs.flop));
    parts_add(work, TERM_HOST_CACHE, NULL,
              work->in_ram.cache * bytes * scales->host_cache_cost / work->host.bytes);
    work->least_bytes += here * bytes;
}

static void add_handovers(Work *work)
{
    const Scales *scales = &work->form->scales;
    const Network *model = &work->model;
    const InRam *in_ram = &work->in_ram;
    double others = work->cards - 1;
    parts_add(work, TERM_HANDOVER, NULL,
              (fmax(in_ram->experts - in_ram->layers, 0) * model->moe_layers * scales->handover_us +
               in_ram->layers * model->blocks * scales->host_layer_us) *
                  MICRO);
    /* Split by tensors, the cards sum their results after each attention and each network. */
    if (work->splits_tensors)
        parts_add(work, TERM_REDUCE, NULL,
                  2 * model->blocks *
                      (scales->reduce_us * MICRO * sqrt(others) +
                       work->tokens * 4 * model->shape.hidden * others / (scales->link_gbs * GB)));
    else
        parts_add(work, TERM_CARDS, NULL, others * scales->card_us * MICRO);
}

/* An engine that chooses by itself was seen to lose far more time than its layers in RAM explain.
 */
static void add_spilling(Work *work)
{
    for (Part *part = work->parts; part < work->parts + work->n_parts; part++)
        if (term_names[part->term].sets & OF_HOST)
            part->seconds *= 1 + work->form->scales.spill_extra;
}

void generation_add_parts(Work *work)
{
    const Scales *scales = &work->form->scales;
    /* The faster the memory, the less of it one token's small kernels can keep busy. A processor
     * multiplies in 8-bit integers, several times as fast as in floats. */
    Costs costs = {1 / work->peaks.streamed + 1 / (scales->fastest_read_gbs * GB),
                   (work->peaks.is_cpu ? scales->cpu_flop_share : 1) / work->peaks.vector};
    add_weights(work, costs);
    add_starts(work, costs);
    retired_add_parts(work, costs.byte);
    add_context(work, costs);
    add_handovers(work);
    for (int i = 0; i < work->n_parts; i++)
        work->parts[i].seconds /= work->requests;
    work->least_bytes /= work->requests;
    parts_add_host(work, work->requests);
    if (engine_traits(work->scenario.engine)->spill == SPILL_BY_ITSELF)
        add_spilling(work);
}
