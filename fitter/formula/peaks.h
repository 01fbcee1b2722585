/* A device's peak rates, from its specs. Makers count FLOPS in different ways. */
#pragma once

#include "fitter/formula/form.h"
#include "harness/scenario/device.h"

typedef struct {
    double bytes;                  /* a second */
    double streamed;               /* how many of them generation can ask for */
    double core_bytes;             /* what one core can read, where its generation says */
    double vector;                 /* FLOPS in f32, which unpack the weights in generation */
    double matrix;                 /* FLOPS of the fastest unit that prefill can use */
    double full_matrix;            /* the same with the maker's own kernels, which sum in 32 bits */
    const char *generation, *tier; /* "ampere" or NULL; "discrete", "apple-ultra" and so on */
    bool is_cpu, has_hbm;
    bool bandwidth_guessed, compute_guessed;
} Peaks;

/* Of the device's processor; unknown if its specs do not tell. */
double peaks_cores(const Form *form, const Device *device);
/* How many fast cores so many threads are worth, on a processor with all cores in all. */
double peaks_fast_cores(const Form *form, const Device *device, double threads, double all);

Peaks peaks_of(const Form *form, const Device *device, const char *backend);
