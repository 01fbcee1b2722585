/* What only the released forms 1 and 2 use. Files that carry them keep their figures by it. */
#pragma once

#include "fitter/formula/estimate.h"

/* Its standard deviations are typed, and its spans are as wide below as above. */
static inline bool form_is_retired(const Form *form)
{
    return form->number < 3;
}

/* Form 1 knows one request on one device, and has no terms for system RAM. */
static inline bool form_has_setups(const Form *form)
{
    return form->number > 1;
}

/* Form 1 does not state this scale. */
static inline double retired_gbs_ratio(const Form *form)
{
    return form_has_setups(form) ? form->scales.measured_gbs_ratio : 1.5;
}

/* They name only ARM's cores, and do not mark them as processors. */
static inline bool retired_names_processor(const Generation *generation, const Device *device)
{
    return text_is(device->kind, "cpu") && text_starts(device->architecture, generation->name) &&
           (text_starts(generation->name, "cortex") || text_starts(generation->name, "neoverse"));
}

/* They know llama.cpp's micro-batch only of its own programs and of Ollama. */
static inline bool retired_has_other_batch(const Work *work)
{
    const EngineTraits *engine = engine_traits(work->scenario.engine);
    return form_is_retired(work->form) && !engine->is_llama_cpp && engine->spill != SPILL_BY_ITSELF;
}

/* Where a setting that the form does not know has gone into the work, takes it out again. */
void retired_narrow(Work *work);
/* Those settings. */
SettingSet retired_unmodelled_settings(const Work *work);
/* The terms that the form has scales for. byte_seconds is what reading a byte costs. */
void retired_add_parts(Work *work, double byte_seconds);

typedef struct {
    double build_age, flops_per_byte, own, own_build_age, own_engine;
} RetiredSlopes;

RetiredSlopes retired_slopes(const Work *work);

/* Whether a device has made up for what its pool got wrong. device may be NULL. */
bool retired_outweighs_pool(const Group *device);
/* The nearest that has a span, or NULL. Each group may be NULL. */
const Score *retired_score(const Group *pool, const Group *backend, const Group *device,
                           LeftOutKind kind);
/* The span of a time with this standard deviation, as a factor. All but form may be NULL. */
double retired_span(const Form *form, const Group *pool, const Group *device, const Score *score,
                    double sd);

/* Form 1 copies the weights that lie in RAM to the card for all but short prompts. Returns the
 * seconds that this adds to a token, at the centre and at the span's ends; 0 if it does not. */
Rate retired_copying(const Form *form, const Scenario *scenario, const Placement *placement);
