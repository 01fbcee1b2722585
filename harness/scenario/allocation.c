/* The rules are those of llama.cpp's load_tensors. The counts of activations in the compute buffers
 * are read from its logs. */
#include "harness/scenario/allocation.h"

#include "harness/scenario/buffers.h"
#include "harness/scenario/mix.h"

enum { HOST = -1, FLOAT_BYTES = 4, MASK_BYTES = 2, PIPELINE_COPIES = 4, PIPELINE_GAPS = 2 };

double cache_type_bits(const char *type)
{
    if (!type)
        return 16;
    if (text_starts(type, "fp8"))
        return 8;
    for (uint32_t id = 0; id < TYPE_COUNT; id++)
        if (tensor_type(id) && text_is(type, tensor_type(id)->name))
            return tensor_type_bits(id);
    return NAN;
}

double cache_bits(const Settings *settings)
{
    return (known_or(cache_type_bits(settings->type_k), 16) +
            known_or(cache_type_bits(settings->type_v), 16)) /
           2;
}

/* The file's bytes in each place: by its tensor types, else in proportion to the parameters. */
static void find_places(const AllocationRequest *request, double bytes[PLACES])
{
    const Shape *shape = request->shape;
    Mixture mixture;
    double sum = 0;
    bool has_mixture = shape->weight_mix && mixture_parse(shape->weight_mix, &mixture);
    for (Place place = 0; place < PLACES; place++) {
        bytes[place] = 0;
        for (uint32_t type = 0; has_mixture && type < TYPE_COUNT; type++)
            if (mixture.params[place][type] > 0)
                bytes[place] += mixture.params[place][type] * tensor_type_bits(type) / 8;
        sum += bytes[place];
    }
    if (fabs(sum / request->tensor_bytes - 1) < 0.02)
        return;
    double each = request->tensor_bytes / shape->params;
    double words = fmin(known_or(shape->vocab * shape->hidden, 0), shape->params / 3);
    double idle = fmax(shape->params - shape->active_params, 0);
    bool is_moe = text_is(shape->model_class, "moe") || shape->n_experts > 1;
    /* Quantisations keep the output layer at six bits or more. */
    bytes[PLACE_OUTPUT] = words * fmin(fmax(each, tensor_type_bits(TYPE_Q6_K) / 8), 2 * each);
    bytes[PLACE_UNREAD] =
        each * ((shape->tied_embeddings == FLAG_YES ? 0 : words) + (is_moe ? 0 : idle));
    double rest = fmax(request->tensor_bytes - bytes[PLACE_OUTPUT] - bytes[PLACE_UNREAD], 0);
    double unused = 1 - known_or(shape->n_experts_used / shape->n_experts, 0.05);
    bytes[PLACE_EXPERTS] = is_moe && unused > 0 ? fmin(each * idle / unused, 0.99 * rest) : 0;
    bytes[PLACE_LAYERS] = rest - bytes[PLACE_EXPERTS];
}

/* Hybrid and windowed models end each group of layers with one that attends to all. */
static bool attends_to_all(int layer, int layers, int attending)
{
    int period = layers / attending;
    if (period < 2)
        return (layer + 1) * attending / layers > layer * attending / layers;
    return (layer + 1) % period == 0 && layer < period * attending;
}

typedef struct {
    const AllocationRequest *request;
    int layers, first_on_gpu;
    int output; /* its number: the draft layers come between the others and it */
    double batch, sequences;
    double cells, window_cells;       /* of one sequence's caches */
    double largest_host_matrix;       /* in bytes */
    double cache_copy;                /* likewise */
    double ends[ALLOCATION_MAX_GPUS]; /* of each card's share, from 0 to 1 */
    Allocated *gpu_layers;            /* is filled in, if it is there */
    bool is_tensor_split, is_pipelined;
    /* By device, the host first: whether it runs a whole micro-batch through these. */
    bool has_layers[1 + ALLOCATION_MAX_GPUS], has_feed_forward[1 + ALLOCATION_MAX_GPUS];
} Layout;

/* The output counts as one more layer, and the last n_gpu_layers go to the GPUs in order. */
static int device_of(const Layout *layout, const Allocation *allocation, int layer)
{
    if (layer < layout->first_on_gpu)
        return HOST;
    int on_gpus = layout->output + 1 - layout->first_on_gpu;
    double place = (double)(layer - layout->first_on_gpu) / on_gpus;
    int device = 0;
    while (!layout->is_tensor_split && device + 1 < allocation->n_gpus &&
           layout->ends[device] <= place)
        device++;
    return device;
}

static void set_ends(Layout *layout, int gpus)
{
    const double *split = layout->request->split;
    double sum = 0;
    for (int i = 0; i < gpus; i++)
        layout->ends[i] = sum += split ? split[i] : 1;
    for (int i = 0; i < gpus; i++)
        layout->ends[i] /= sum;
}

/* Of each tensor of a layer that lies on this device. */
static double part_on(const Layout *layout, int device, int gpu)
{
    if (!layout->is_tensor_split)
        return gpu == device;
    return layout->ends[gpu] - (gpu ? layout->ends[gpu - 1] : 0);
}

static void add(const Layout *layout, Allocation *allocation, int device, Allocated bytes)
{
    int count = device != HOST && layout->is_tensor_split ? allocation->n_gpus : 1;
    for (int i = 0; i < count; i++) {
        Allocated *sum = device == HOST ? &allocation->host : &allocation->gpus[device + i];
        double part = count > 1 ? part_on(layout, device, i) : 1;
        sum->weights += bytes.weights * part;
        sum->kv += bytes.kv * part;
        sum->state += bytes.state * part;
    }
}

static void count_layer(const Layout *layout, Allocation *allocation, int layer, Allocated bytes)
{
    int device = device_of(layout, allocation, layer);
    if (device == HOST)
        return;
    allocation->gpu_layers[device]++;
    bytes.total = bytes.weights + bytes.kv + bytes.state;
    if (layout->gpu_layers)
        layout->gpu_layers[layer - layout->first_on_gpu] = bytes;
    for (int gpu = 0; layer < layout->layers && gpu < allocation->n_gpus; gpu++)
        allocation->gpu_shares[gpu] +=
            part_on(layout, device, gpu) / (layout->layers - layout->first_on_gpu);
}

/* The share of the keys and values that is quantised. */
static double quantised_share(const Settings *settings)
{
    return ((cache_type_bits(settings->type_k) < 16) + (cache_type_bits(settings->type_v) < 16)) /
           2.0;
}

/* Sets what each layer keeps: as the file says, else by the usual pattern. */
static void find_keepers(const Layout *layout, double attending, unsigned char *keeps)
{
    const LayerSize *sizes = layout->request->layers;
    unsigned any = 0;
    for (int layer = 0; sizes && layer < layout->layers; layer++)
        any |= keeps[layer] = (unsigned char)sizes[layer].keeps;
    bool is_mixed = attending >= 1 && floor(attending) < layout->layers;
    for (int layer = 0; !any && layer < layout->layers; layer++)
        keeps[layer] = !is_mixed ? 0
                       : attends_to_all(layer, layout->layers, (int)attending)
                           ? KEEPS_ALL
                           : KEEPS_WINDOW | KEEPS_STATE;
}

/* Those that keep a kind share its bytes. If none is known to, all do. */
static double share_of(unsigned kind, unsigned keeps, int keepers, int layers)
{
    return !keepers ? 1.0 / layers : keeps & kind ? 1.0 / keepers : 0;
}

static void place_layers(Layout *layout, const double bytes[PLACES], Allocation *allocation)
{
    const AllocationRequest *request = layout->request;
    const Shape *shape = request->shape;
    int layers = layout->layers;
    double attending = fmin(
        known_or(shape->n_attention_layers, layers - known_or(shape->n_swa_layers, 0)), layers);
    double scale = layout->sequences * cache_bits(request->settings) / 16;
    Shape whole = *shape;
    whole.n_swa_layers = whole.swa_token_bytes = 0;
    whole.n_attention_layers = attending;
    double full =
        scale * layout->cells * known_or(shape_kv_read_bytes(&whole, 1), request->kv_token_bytes);
    double windowed = scale * layout->window_cells *
                      fmax(shape_kv_read_bytes(shape, 1) - shape_kv_read_bytes(&whole, 1), 0);
    double state = layout->sequences * known_or(shape->state_bytes, 0);
    unsigned char keeps[ALLOCATION_MAX_LAYERS] = {0};
    int keepers[KEEPS_STATE + 1] = {0};
    find_keepers(layout, attending, keeps);
    for (int layer = 0; layer < layers; layer++)
        for (unsigned kind = KEEPS_ALL; kind <= KEEPS_STATE; kind *= 2)
            keepers[kind] += (keeps[layer] & kind) != 0;
    double to_copy = request->cache_copy_layers * quantised_share(request->settings) * 16 /
                     cache_bits(request->settings);
    double expert_bytes = fmax(bytes[PLACE_EXPERTS], 1);
    for (int layer = 0; layer < layers; layer++) {
        LayerSize size = request->layers
                             ? request->layers[layer]
                             : (LayerSize){(bytes[PLACE_LAYERS] + bytes[PLACE_EXPERTS]) / layers,
                                           .expert_bytes = bytes[PLACE_EXPERTS] / layers};
        Allocated own = {.weights = size.bytes - size.expert_bytes};
        own.kv = full * share_of(KEEPS_ALL, keeps[layer], keepers[KEEPS_ALL], layers) +
                 windowed * share_of(KEEPS_WINDOW, keeps[layer], keepers[KEEPS_WINDOW], layers);
        own.state = state * share_of(KEEPS_STATE, keeps[layer], keepers[KEEPS_STATE], layers);
        int device = device_of(layout, allocation, layer);
        int experts = size.expert_bytes > 0 && layer < request->settings->n_cpu_moe ? HOST : device;
        add(layout, allocation, device, own);
        add(layout, allocation, experts, (Allocated){.weights = size.expert_bytes});
        layout->has_layers[1 + device] = true;
        own.weights += experts == HOST ? 0 : size.expert_bytes;
        count_layer(layout, allocation, layer, own);
        layout->cache_copy = fmax(layout->cache_copy, own.kv * to_copy);
        /* Only a batch's last token goes through the last feed-forward network. */
        layout->has_feed_forward[1 + experts] |= layer + 1 < layers;
        if (experts != HOST)
            continue;
        allocation->host_experts += size.expert_bytes / expert_bytes;
        layout->largest_host_matrix =
            fmax(layout->largest_host_matrix,
                 (size.expert_bytes > 0 ? size.expert_bytes : size.bytes) / 3);
    }
    allocation->host_layers =
        (double)(layout->first_on_gpu < layers ? layout->first_on_gpu : layers) / layers;
    allocation->host_experts = fmin(allocation->host_experts, 1);
    allocation->host_cache = full + windowed > 0 ? allocation->host.kv / (full + windowed) : 0;
}

static void place_ends(const Layout *layout, const double bytes[PLACES], Allocation *allocation)
{
    int output = device_of(layout, allocation, layout->output);
    bool is_tied = layout->request->shape->tied_embeddings == FLAG_YES;
    allocation->host_has_output = output == HOST;
    allocation->host.weights += bytes[PLACE_UNREAD];
    add(layout, allocation, output, (Allocated){.weights = bytes[PLACE_OUTPUT]});
    for (int draft = layout->layers; draft < layout->output; draft++)
        count_layer(layout, allocation, draft, (Allocated){0});
    count_layer(layout, allocation, layout->output, (Allocated){.weights = bytes[PLACE_OUTPUT]});
    if (!is_tied || output == HOST)
        return;
    /* The input embedding stays in RAM, so each GPU that needs a tied one gets a whole copy. */
    allocation->host.weights += bytes[PLACE_OUTPUT];
    if (layout->is_tensor_split)
        add(layout, allocation, output,
            (Allocated){.weights = bytes[PLACE_OUTPUT] * (allocation->n_gpus - 1)});
}

/* What a token of a micro-batch holds. The steps of a pass share a buffer, so the largest decides.
 */
static double step_bytes(const Layout *layout, int device, bool has_layers, bool has_feed_forward)
{
    const Shape *shape = layout->request->shape;
    double row = FLOAT_BYTES * shape->hidden;
    double step = fmax(4 * row, has_layers * 4 * FLOAT_BYTES * shape->n_heads * shape->head_dim);
    if (has_feed_forward) {
        double rows = device == HOST ? 5 : layout->first_on_gpu ? 2 : 4;
        step = fmax(step, FLOAT_BYTES * buffers_feed_forward_values(shape) + rows * row);
        step = fmax(step, (2 * shape->n_experts_used + 5) * row);
    }
    if (has_layers && layout->request->settings->flash_attn == FLAG_NO)
        step = fmax(step, FLOAT_BYTES * shape->n_heads * layout->cells + 5 * row);
    return step;
}

static double compute_bytes(const Layout *layout, const Allocation *allocation, int device,
                            bool as_fitted)
{
    const AllocationRequest *request = layout->request;
    const Shape *shape = request->shape;
    double row = FLOAT_BYTES * shape->hidden;
    double mask = (request->settings->flash_attn == FLAG_NO ? FLOAT_BYTES : MASK_BYTES) *
                  ((shape->n_attention_layers == 0 ? 0 : layout->cells) + layout->window_cells);
    /* The first GPU then takes over the host's part of a prefill, one matrix at a time. */
    bool copies = request->copies_weights && layout->largest_host_matrix > 0 && allocation->n_gpus;
    bool takes_over = copies && device == 0;
    bool computes = !(copies && device == HOST);
    int place = device != HOST && layout->is_tensor_split ? 1 : 1 + device;
    double step =
        mask + step_bytes(layout, device, takes_over || (computes && layout->has_layers[place]),
                          takes_over || (computes && layout->has_feed_forward[place]));
    bool has_output = place == 1 + device_of(layout, allocation, layout->output);
    if (has_output && request->keeps_logits)
        step = fmax(step, FLOAT_BYTES * shape->vocab + 2 * row);
    if (has_output && as_fitted)
        step = fmax(step, FLOAT_BYTES * shape->vocab + 4 * row + mask);
    if (layout->is_pipelined)
        step += (PIPELINE_COPIES - 1) * mask + (device == HOST ? 6 : device ? 3 : 12) * row;
    /* The estimate has more copies of what a card is handed, and gaps between them. */
    if (layout->is_pipelined && request->bounds_pipeline && device != HOST)
        step += (PIPELINE_GAPS + (device ? PIPELINE_COPIES : 0)) * row;
    double output = device == HOST ? FLOAT_BYTES * shape->vocab * layout->sequences : 0;
    double copy = takes_over || (computes && layout->has_layers[place]) ? layout->cache_copy : 0;
    return step * layout->batch + output + copy +
           takes_over * layout->largest_host_matrix * fmax(request->host_matrix_copies, 1);
}

static void lay_out(const AllocationRequest *request, Allocation *allocation, Allocated *gpu_layers)
{
    const Settings *settings = request->settings;
    const Shape *shape = request->shape;
    double layers = fmin(fmax(floor(shape->n_layers), 1), ALLOCATION_MAX_LAYERS);
    double gpus = fmin(fmax(known_or(settings->n_gpus, 1), 0), ALLOCATION_MAX_GPUS);
    double output = fmin(layers + fmax(request->draft_layers, 0), ALLOCATION_MAX_LAYERS);
    double on_gpus = gpus < 1                      ? 0
                     : settings->n_gpu_layers >= 0 ? fmin(settings->n_gpu_layers, output + 1)
                                                   : output + 1;
    double batch =
        fmax(fmin(known_or(settings->n_ubatch, SHAPE_MICRO_BATCH), settings->n_batch), 1);
    Layout layout = {request,
                     (int)layers,
                     (int)(output + 1 - on_gpus),
                     (int)output,
                     .sequences = fmax(settings->n_parallel, 1),
                     .cells = buffers_padded(request->context),
                     .gpu_layers = gpu_layers,
                     .is_tensor_split = gpus > 1 && (text_is(settings->split_mode, "tensor") ||
                                                     text_is(settings->split_mode, "row"))};
    layout.batch = fmin(batch, layout.cells * layout.sequences);
    if (shape->n_swa_layers > 0)
        layout.window_cells = fmin(buffers_padded(shape->swa_window + batch), layout.cells);
    *allocation = (Allocation){.n_gpus = (int)gpus};
    set_ends(&layout, allocation->n_gpus);

    double bytes[PLACES];
    find_places(request, bytes);
    place_layers(&layout, bytes, allocation);
    place_ends(&layout, bytes, allocation);
    layout.is_pipelined = gpus > 1 && !layout.is_tensor_split && !(layout.largest_host_matrix > 0);
    for (int device = HOST; device < allocation->n_gpus; device++) {
        Allocated *sum = device == HOST ? &allocation->host : &allocation->gpus[device];
        sum->buffers = known(shape->hidden + shape->vocab)
                           ? compute_bytes(&layout, allocation, device, false)
                           : NAN;
        if (device != HOST)
            allocation->headroom[device] =
                known_or(compute_bytes(&layout, allocation, device, true) - sum->buffers, 0);
        sum->total = sum->weights + sum->kv + sum->state + known_or(sum->buffers, 0);
    }
}

void allocation_of(const AllocationRequest *request, Allocation *allocation)
{
    lay_out(request, allocation, NULL);
}

int allocation_layers(const AllocationRequest *request, Allocated layers[ALLOCATION_MAX_LAYERS + 1])
{
    Allocation allocation;
    int count = 0;
    lay_out(request, &allocation, layers);
    for (int gpu = 0; gpu < allocation.n_gpus; gpu++)
        count += allocation.gpu_layers[gpu];
    return count;
}

Allocated allocation_fullest(const Allocation *allocation)
{
    Allocated fullest = {0};
    for (int i = 0; i < allocation->n_gpus; i++)
        if (allocation->gpus[i].total > fullest.total)
            fullest = allocation->gpus[i];
    return fullest;
}

Allocated allocation_sum(const Allocation *allocation)
{
    Allocated sum = allocation->host;
    for (const Allocated *gpu = allocation->gpus; gpu < allocation->gpus + allocation->n_gpus;
         gpu++)
        sum = (Allocated){sum.weights + gpu->weights, sum.kv + gpu->kv, sum.state + gpu->state,
                          sum.buffers + gpu->buffers, sum.total + gpu->total};
    return sum;
}
