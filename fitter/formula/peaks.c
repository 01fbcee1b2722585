#include "fitter/formula/peaks.h"

#include "fitter/formula/retired.h"

#include <string.h>

#define TERA 1e12
#define PROCESSOR_PREFIX "cpu "

static Generation find_generation(const Form *form, const Device *device, const char *tier)
{
    const Scales *scales = &form->scales;
    bool is_cpu = text_is(tier, "cpu");
    const char *prefix = is_cpu ? PROCESSOR_PREFIX : "";
    for (const Generation *it = form->generations; it < form->generations + form->n_generations;
         it++)
        if ((text_starts(it->name, prefix) &&
             text_starts(device->architecture, it->name + strlen(prefix))) ||
            (is_cpu && retired_names_processor(it, device)))
            return *it;
    if (is_cpu)
        return (Generation){NULL, 1, 1, scales->core_tflops, NAN, NAN, NAN};
    return text_starts(tier, "apple")
               ? (Generation){NULL, 1, 1, scales->apple_core_tflops, NAN, NAN, NAN}
               : (Generation){NULL, scales->card_vector, scales->card_matrix, NAN, NAN, NAN, NAN};
}

double peaks_cores(const Form *form, const Device *device)
{
    double own =
        text_is(device->kind, "cpu") && device->compute_units > 0 ? device->compute_units : NAN;
    return known(own) || form_is_retired(form) || !(device->cpu_cores > 0) ? own
                                                                           : device->cpu_cores;
}

double peaks_fast_cores(const Form *form, const Device *device, double threads, double all)
{
    double slow = form_is_retired(form) ? 0 : known_or(device->efficiency_cores, 0);
    double fast = fmin(threads, slow < all ? all - slow : all);
    return known(threads) ? fast + form->scales.slow_core_share * (threads - fast) : NAN;
}

static const char *find_tier(const Device *device, const char *backend)
{
    if (text_is(backend, "cpu"))
        return "cpu";
    if (device->kind ? !text_is(device->kind, "apple") : !text_is(backend, "metal"))
        return device->kind ? device->kind : "discrete";
    /* An Ultra is two chips, which take longer to keep in step. */
    const char *id = device->id ? device->id : "";
    return strstr(id, "ultra") ? "apple-ultra" : strstr(id, "max") ? "apple-max" : "apple";
}

Peaks peaks_of(const Form *form, const Device *device, const char *backend)
{
    const Scales *scales = &form->scales;
    const char *tier = find_tier(device, backend);
    Generation generation = find_generation(form, device, tier);
    bool is_cpu = text_is(tier, "cpu");
    Peaks peaks = {.generation = generation.name,
                   .tier = tier,
                   .is_cpu = is_cpu,
                   .has_hbm = text_starts(device->memory_type, "HBM"),
                   .bandwidth_guessed = !(device->bandwidth_gbs > 0)};
    double usual_gbs = is_cpu                     ? scales->usual_cpu_gbs
                       : text_is(tier, "unified") ? scales->usual_unified_gbs
                                                  : scales->usual_card_gbs;
    double gbs = peaks.bandwidth_guessed ? usual_gbs : device->bandwidth_gbs;

    /* Most Pascal cards have a token f16 unit, which llama.cpp does not use. */
    bool on_gpu_with_figure = device->fp16_tflops > 1 && !is_cpu;
    double cores = peaks_cores(form, device);
    double units = is_cpu ? peaks_fast_cores(form, device, cores, cores) : device->compute_units;
    double vector = on_gpu_with_figure ? device->fp16_tflops * generation.vector
                                       : units * generation.unit_tflops;
    peaks.compute_guessed = !(vector > 0);
    if (peaks.compute_guessed)
        vector = is_cpu ? fmin(gbs / scales->cpu_gbs_per_tflops, scales->most_guessed_cpu_tflops)
                        : gbs / scales->card_gbs_per_tflops;
    double matrix = vector / generation.vector * generation.matrix;
    /* A core has only so many reads in flight, so a bus that is sized for a GPU outruns them. */
    double cores_gbs = known_or(generation.unit_gbs, scales->core_gbs) *
                       fmax(vector / generation.unit_tflops, scales->least_cores);
    peaks.core_bytes = generation.unit_gbs * GB;
    peaks.bytes = gbs * GB;
    peaks.streamed = (is_cpu ? fmin(gbs, cores_gbs) * known_or(generation.streaming, 1) : gbs) * GB;
    peaks.vector = (!is_cpu && device->fp32_tflops > 0 ? device->fp32_tflops : vector) * TERA;
    peaks.matrix = (!is_cpu && device->matrix_tflops > 0 ? device->matrix_tflops : matrix) * TERA;
    /* GeForce cards sum in 32 bits at half the rate, and llama.cpp mostly sums in 16. */
    bool is_geforce = text_starts(device->name, "GeForce") && generation.matrix > 1;
    peaks.full_matrix =
        peaks.matrix * (is_geforce ? 0.5 : 1) *
        (peaks.has_hbm && !(device->matrix_tflops > 0) ? known_or(generation.hbm_matrix, 1) : 1);
    return peaks;
}
