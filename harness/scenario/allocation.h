/* The bytes that llama.cpp allocates in system RAM and on each GPU, for given settings. */
#pragma once

#include "harness/scenario/settings.h"
#include "harness/scenario/shape.h"

/* What a layer keeps of a context. */
enum { KEEPS_ALL = 1, KEEPS_WINDOW = 2, KEEPS_STATE = 4 };

typedef struct {
    double bytes, expert_bytes; /* the second is part of the first */
    unsigned keeps;             /* 0 for every layer if that is unknown */
} LayerSize;

typedef struct {
    const Shape *shape;
    const Settings *settings; /* n_gpus of 0 puts all in system RAM */
    double tensor_bytes;
    const LayerSize *layers;  /* one for each layer; NULL takes them as equal */
    double context;           /* of each of the n_parallel requests */
    double kv_token_bytes;    /* stands in where the shape does not tell the cache */
    bool keeps_logits;        /* for a whole micro-batch, as llama-bench and older servers do */
    bool copies_weights;      /* the GPU prefills with the weights in RAM too, as all but RPC do */
    const double *split;      /* each card's proportion, as -ts has it; NULL gives equal shares */
    double cache_copy_layers; /* of a quantised cache, that the backend copies to f16 */
    double
        host_matrix_copies; /* that the first GPU holds of the largest matrix in RAM; at least 1 */
    double draft_layers;    /* as in Sizes */
    bool bounds_pipeline;   /* by llama.cpp's own estimate, which is above what it logs */
} AllocationRequest;

/* The parts add up to total. buffers is NAN, and not counted, if the shape does not tell. */
typedef struct {
    double weights, kv, state, buffers, total;
} Allocated;

enum { ALLOCATION_MAX_GPUS = 64, ALLOCATION_MAX_LAYERS = 4096 };

typedef struct {
    Allocated host, gpus[ALLOCATION_MAX_GPUS];
    int n_gpus;
    /* Of the layers that lie on the GPUs; they add up to 1. */
    double gpu_shares[ALLOCATION_MAX_GPUS];
    int gpu_layers[ALLOCATION_MAX_GPUS]; /* of a split by layers; the output counts as one */
    /* What lies in system RAM, each as a share of its kind. */
    double host_layers, host_experts, host_cache;
    bool host_has_output;
    /* What llama-fit-params counts on each GPU beyond its total: logits for a whole micro-batch. */
    double headroom[ALLOCATION_MAX_GPUS];
} Allocation;

/* The shape needs its parameters and n_layers. */
void allocation_of(const AllocationRequest *request, Allocation *allocation);
/* What each layer that lies on a GPU takes there, and last the output. Gives their number. */
int allocation_layers(const AllocationRequest *request,
                      Allocated layers[ALLOCATION_MAX_LAYERS + 1]);

/* Of the GPU that holds most; all 0 if there is none. */
Allocated allocation_fullest(const Allocation *allocation);
/* Of the host and all GPUs. */
Allocated allocation_sum(const Allocation *allocation);

/* The bits of a value in a KV cache of this type ("q8_0"). NULL is f16; NAN if it is unknown. */
double cache_type_bits(const char *type);
/* The mean of the keys' and the values'. An unknown type counts as f16. */
double cache_bits(const Settings *settings);
