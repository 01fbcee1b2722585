#include "fitter/formula/parts.h"

void parts_add(Work *work, Term term, const char *type, double seconds)
{
    if (seconds > 0 && !(work->form->unnamed_terms >> term & 1))
        work->parts[work->n_parts++] = (Part){term, type, seconds};
}

/* The mean of min(position, window) over positions from start to start + count. */
static double mean_window(double start, double count, double window)
{
    double below = fmin(fmax(window - start, 0), count);
    return count > 0 ? (below * (start + below / 2) + (count - below) * window) / count
                     : fmin(start, window);
}

double parts_attended(const Work *work, double extra_window)
{
    const Shape *shape = &work->model.shape;
    double depth = known_or(work->scenario.workload.depth, 0);
    double count = known_or(work->scenario.workload.n_tokens, 128);
    return shape->n_attention_layers * (depth + count / 2) +
           shape->n_swa_layers * mean_window(depth, count, shape->swa_window + extra_window);
}

double parts_experts_chosen(const Work *work, double tokens, double power)
{
    return 1 - pow(1 - work->model.expert_share, pow(tokens, power));
}

double parts_in_ram(const Work *work, Place place)
{
    const InRam *in_ram = &work->in_ram;
    return place == PLACE_OUTPUT    ? in_ram->output
           : place == PLACE_EXPERTS ? in_ram->experts
                                    : in_ram->layers;
}

void parts_add_rows(Work *work, double params)
{
    if (work->peaks.is_cpu)
        parts_add(work, TERM_ROWS, NULL,
                  params / work->model.shape.hidden * work->form->scales.row_flops /
                      work->peaks.vector);
}

void parts_add_host(Work *work, double tokens)
{
    double each = work->generates ? work->tokens / work->requests : 1; /* with those drafted */
    const Scales *scales = &work->form->scales;
    const Network *model = &work->model;
    double bytes = 0;
    for (int i = 0; i < model->n_weights; i++) {
        const Weights *weights = &model->weights[i];
        const TypeCost *cost = form_type_cost(work->form, tensor_type(weights->type)->name);
        bool are_experts = weights->place == PLACE_EXPERTS;
        double in_ram =
            parts_in_ram(work, weights->place) * (are_experts ? 1 + scales->host_expert_extra : 1);
        bytes +=
            in_ram * weights->bytes *
            (are_experts ? parts_experts_chosen(work, each * tokens, scales->request_spread) : 1);
        parts_add(work, TERM_HOST_MATH, cost->type,
                  each * in_ram * weights->params * (are_experts ? model->expert_share : 1) *
                      scales->host_weight_flops * cost->generation / work->host.flops);
    }
    parts_add(work, TERM_HOST_READ, NULL,
              bytes / tokens * scales->host_read_overhead / work->host.bytes +
                  bytes / tokens * scales->host_gb_ms / 1000 / GB);
}
