#include "fitter/evidence/selection.h"

#include "fitter/formula/effects.h"
#include "fitter/import/rig.h"

static const char *incomplete(const Observation *row)
{
    if (!row->scenario.workload.test)
        return "no test is named";
    if (!(row->tps >= 1e-6))
        return "no rate";
    if (!row->scenario.device.id)
        return "no device is named (for a log, give --device)";
    if (!row->scenario.backend || !row->scenario.model)
        return row->scenario.model ? "no backend is named" : "no model is named";
    if (!(row->scenario.sizes.tensors > 0 && row->scenario.shape.params > 0))
        return "no size or no parameter count";
    double bits = row->scenario.sizes.tensors * 8 / row->scenario.shape.params;
    if (bits < 0.5 || bits > 64 || row->scenario.shape.params > 1e15)
        return "size_bytes and params cannot both be right; are they in bytes and parameters?";
    if (shape_active_params(&row->scenario.shape) < row->scenario.shape.params / 1000)
        return "the active parameters are too few to be right; are they in billions?";
    if (text_is(row->scenario.backend, "cpu") && (text_is(row->scenario.device.kind, "discrete") ||
                                                  text_is(row->scenario.device.kind, "laptop")))
        return "a CPU run under a graphics card's id";
    return NULL;
}

const char *selection_unusable(const Observation *row, GString *scratch)
{
    if (row->pick == FLAG_NO)
        return "pick is 0";
    if (row->flag && !text_is(row->flag, FLAG_DEVICE_CONFLICT))
        return g_string_append(g_string_assign(scratch, "flagged "), row->flag)->str;
    if (row->disturbed == FLAG_YES)
        return "other work disturbed the run";
    if (text_is(row->scenario.backend, "rpc"))
        return "ran on remote devices";
    if (observation_rig_fault(row))
        return observation_rig_fault(row);
    if (text_is(row->scenario.workload.test, "pp+tg"))
        return "prefill and generation in one rate";
    return incomplete(row);
}

const char *selection_lacks_term(const Scenario *scenario, const Work *work, SettingSet unmodelled,
                                 GString *scratch)
{
    if (!scenario_is_llama_cpp(scenario) && !(work && form_has_engines(work->form)))
        return g_string_append(g_string_assign(scratch, "not llama.cpp but "), scenario->engine)
            ->str;
    if (unmodelled & SETTING_BIT(n_gpus))
        return "ran on several GPUs";
    if (scenario->full_offload == FLAG_NO && !scenario_is_on_cpu(scenario) &&
        !(work && work_offloads(work)))
        return "not wholly on the device";
    /* What these cost would be put down to the machine. */
    bool has_draft = text_is(scenario->settings.speculation, SPECULATION_DRAFT);
    if (has_draft && !(scenario->draft.bytes > 0))
        return "the draft model's size is unknown (give draft_size_bytes)";
    if (has_draft && work && work->model.recurrent_layers > 0)
        return "the formula has no term for a draft model beside recurrent layers";
    if (!unmodelled && !scenario_has_other_settings(scenario))
        return NULL;
    const char *name = unmodelled ? setting_name((SettingId)g_bit_nth_lsf(unmodelled, -1))
                                  : scenario->other_settings;
    return g_string_append(g_string_assign(scratch, "the formula has no term for "), name)->str;
}

Group selection_group(const Point *point, const Coefficients *base)
{
    const Scenario *it = &point->scenario;
    const Group *before = coefficients_device(base, it->workload.test, it->backend, it->device.id,
                                              it->hobbled == FLAG_YES);
    Group group = group_new(it->workload.test, it->backend);
    group.device = before ? before->device : point->rows[0]->observation.scenario.device;
    group.device.bandwidth_gbs = (before ? before->device : it->device).bandwidth_gbs;
    group.hobbled = it->hobbled == FLAG_YES ? FLAG_YES : FLAG_UNKNOWN;
    group.threads = scenario_is_on_cpu(it) ? point->all_threads : NAN;
    if (before) {
        group.effects = before->effects;
        group.n_effects = before->n_effects;
    }
    return group;
}

const Form *selection_form(const Point *point, const FitPlan *plan)
{
    Coefficients base = constants_coefficients(fit_plan_base(plan, point->scenario.backend));
    Group device = selection_group(point, &base);
    const Group *before = coefficients_group(&base, &device);
    const Group *like = before ? before : coefficients_pool_for(&base, device.test, device.backend);
    return like ? coefficients_form(&base, like) : plan->form;
}

static const char *lacks_structural_term(const Point *point, const FitPlan *plan, GString *scratch)
{
    Coefficients base = constants_coefficients(plan->base);
    Group device = selection_group(point, &base);
    Work work;
    work_init_measured(&work, selection_form(point, plan), &plan->rules->memory, &point->scenario,
                       &device);
    return selection_lacks_term(&work.scenario, &work, work_unmodelled_settings(&work), scratch);
}

void selection_structural(Evidence *evidence, GArray *points, const FitPlan *plan)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    for (guint i = 0; i < points->len; i++) {
        Point *point = &g_array_index(points, Point, i);
        point->unused = evidence_keep(evidence, lacks_structural_term(point, plan, scratch));
    }
}
