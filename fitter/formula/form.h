/* One version of the structural formula: its terms, scales, tables and kinds of effect. Each
 * constants file carries the forms that it was fitted with; configs/forms has the released ones. */
#pragma once

#include "fitter/formula/scales.h"
#include "harness/scenario/value.h"

#include <stdint.h>

/* The arithmetic of a weight, against Q4_K's: plain blocks are cheap, and code books are dear. */
typedef struct {
    const char *prefix; /* of the tensor types that it covers; NULL in the last, for all others */
    const char *type;   /* its name in effects */
    double generation, prefill;
    double doubt;      /* the slope "doubt": how far processors differ in it; unknown is 0 */
    double cache_bits; /* of a value in a KV cache of this type */
} TypeCost;

/* A family of GPUs, or with "cpu " before its name of processors. The f32 figure is for one
 * instruction a cycle: Ampere's second pipe is shared with integers, and RDNA 3's second issue is
 * seldom filled. */
typedef struct {
    const char *name;      /* what the catalogue's architecture starts with */
    double vector, matrix; /* as multiples of fp16_tflops */
    double unit_tflops;    /* of one compute unit, where fp16_tflops says nothing */
    double hbm_matrix;     /* what vLLM and SGLang get beyond matrix from its cards with HBM */
    double unit_gbs;       /* what one of a processor's cores can read; unknown is the usual */
    double streaming;      /* how well they use their memory, against others; unknown is 1 */
} Generation;

/* An architecture's kernels are slow when it is new. */
typedef struct {
    const char *name; /* what llama.cpp's name starts with */
    double first_build;
} Architecture;

typedef enum { TEST_GENERATION, TEST_PREFILL, TESTS } Test;

/* The name of the component that is a point's own scatter. */
#define NOISE_COMPONENT "noise"

/* A variance component: a standard deviation that many effects share, and that a fit estimates. */
typedef struct {
    const char *name;
    double start[TESTS];
} Component;

enum { NO_COMPONENT = -1 };

/* A kind of effect, named as "reads*build_lag backend type": see effects.h. */
typedef struct {
    const char *name;
    int component[TESTS]; /* an index, or NO_COMPONENT where the form types the number */
    double sd[TESTS];     /* that number, or the component's start; 0 for no such effect */
    int target, slope;    /* what prior_parse reads from the name */
    unsigned keys;
} Prior;

typedef struct {
    double number;          /* rises with each release that changes any of the rest */
    uint64_t unnamed_terms; /* a bit for each Term that it leaves out */
    Scales scales;
    TypeCost *types;
    Generation *generations;
    Architecture *architectures;
    Component *components;
    Prior *priors;
    size_t n_types, n_generations, n_architectures, n_components, n_priors;
} Form;

/* By a tensor type's name, in any case. */
const TypeCost *form_type_cost(const Form *form, const char *name);
/* Its index, or NO_COMPONENT. */
int form_component(const Form *form, const char *name);
