#include "fitter/store/overlay.h"

#include "fitter/constants/builtin.h"
#include "fitter/constants/file.h"
#include "fitter/constants/items.h"

/* A user of tokcal 0.1.0 may have given a version the name of any later built-in one. */
#define LAST_OF_FIRST_RELEASE "2027-01-02.1"

static const char *newer_ancestor(const Constants *constants, const char *newest, const char *name)
{
    bool is_built_in = builtin_has(name) && (constants->parent_digest ||
                                             version_compare(name, LAST_OF_FIRST_RELEASE) <= 0);
    return is_built_in && (!newest || version_compare(name, newest) > 0) ? name : newest;
}

const char *overlay_ancestor(const Constants *constants)
{
    const char *newest = newer_ancestor(constants, NULL, constants->parent);
    for (guint i = 0; i < constants->rows->len; i++)
        newest = newer_ancestor(constants, newest,
                                g_array_index(constants->rows, ClassicRow, i).fitted_in);
    return newest;
}

static GPtrArray *load_built_in(void)
{
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)constants_free);
    g_auto(GStrv) versions = builtin_versions();
    for (char **version = versions; *version; version++)
        g_ptr_array_add(all, builtin_constants(*version, NULL));
    return all;
}

static bool row_is_built_in(const ClassicRow *row, const GPtrArray *built_in)
{
    for (guint i = 0; i < built_in->len; i++) {
        const ClassicRow *other = constants_find_row(built_in->pdata[i], row);
        if (other && other->factor == row->factor && other->floor_ms == row->floor_ms)
            return true;
    }
    return false;
}

static bool group_is_built_in(const Group *group, const GPtrArray *built_in)
{
    for (guint i = 0; i < built_in->len; i++) {
        const Group *other = constants_find_group(built_in->pdata[i], group);
        bool is_same =
            other && other->points == group->points && other->n_effects == group->n_effects;
        for (size_t j = 0; is_same && j < group->n_effects; j++)
            is_same = other->effects[j].effect.value == group->effects[j].effect.value;
        if (is_same)
            return true;
    }
    return false;
}

static void add_rows(Constants *constants, const Constants *newest, const Constants *own,
                     const GPtrArray *built_in)
{
    for (guint i = 0; i < own->rows->len; i++) {
        const ClassicRow *row = &g_array_index(own->rows, ClassicRow, i);
        if ((row->device || !constants_find_row(newest, row)) && !row_is_built_in(row, built_in))
            constants_add_row(constants, row);
    }
    Coefficients so_far = {.n_rows = constants->rows->len};
    for (guint i = 0; i < newest->rows->len; i++) {
        const ClassicRow *row = &g_array_index(newest->rows, ClassicRow, i);
        so_far.rows = (const ClassicRow *)constants->rows->data;
        if (!coefficients_row(&so_far, row))
            constants_add_row(constants, row);
    }
}

static void add_groups(Constants *constants, const Constants *newest, const Constants *own,
                       const GPtrArray *built_in)
{
    Coefficients from = constants_coefficients(newest);
    for (size_t i = 0; i < from.n_groups; i++)
        constants_put_group(constants, &from.groups[i], coefficients_form(&from, &from.groups[i]));
    from = constants_coefficients(own);
    for (size_t i = 0; i < from.n_groups; i++) {
        const Group *group = &from.groups[i];
        if (!group->backend || (!group->device.id && constants_find_group(newest, group)) ||
            group_is_built_in(group, built_in))
            continue;
        /* Its effects hold only on top of the pool that they were fitted with. */
        const Group *pool = coefficients_pool(&from, group->test, group->pool);
        if (pool && !constants_find_group(constants, pool))
            constants_put_group(constants, pool, coefficients_form(&from, pool));
        /* Such a file does not say whose machine it was, so it gets the name that a calibration
         * gives it. */
        Group machine = *group;
        machine.machine = group->machine ? group->machine : group->device.id;
        constants_put_group(constants, &machine, coefficients_form(&from, group));
    }
}

static void add_history(Constants *constants, const Constants *from, bool own_only)
{
    for (guint i = 0; i < from->sources->len; i++)
        constants_add_source(constants, &g_array_index(from->sources, Source, i));
    for (guint i = 0; i < from->held_out->len; i++)
        if (!own_only || g_array_index(from->held_out, HeldOutPoint, i).own_fit == FLAG_YES)
            constants_add_held_out(constants, &g_array_index(from->held_out, HeldOutPoint, i));
    for (guint i = 0; !own_only && i < from->plot->len; i++)
        constants_add_plot_point(constants, &g_array_index(from->plot, PlotPoint, i));
    for (guint i = 0; !own_only && i < from->held_rows->len; i++)
        constants_add_held_rows(constants, &g_array_index(from->held_rows, HeldRows, i));
}

Constants *overlay_new(const Constants *built_in, const Constants *own)
{
    g_autoptr(GPtrArray) all = load_built_in();
    Constants *constants = constants_new_like(built_in);
    constants->version = g_string_chunk_insert(constants->strings, built_in->version);
    add_rows(constants, built_in, own, all);
    add_groups(constants, built_in, own, all);
    add_history(constants, built_in, false);
    add_history(constants, own, true);
    overlay_rules(constants, own);
    constants_seal(constants);
    return constants;
}

static bool same_use_cases(const Constants *a, const Constants *b)
{
    bool same = a->use_cases->len == b->use_cases->len;
    for (guint i = 0; same && i < a->use_cases->len; i++) {
        const UseCase *first = &g_array_index(a->use_cases, UseCase, i);
        const UseCase *second = &g_array_index(b->use_cases, UseCase, i);
        same = text_is(first->name, second->name) && first->context == second->context;
    }
    return same;
}

/* The rules lie at this offset in Constants. built_in is loaded when it is first needed. */
static bool take_rules(Constants *constants, const Constants *own, const Field *fields,
                       size_t offset, GPtrArray **built_in)
{
    bool any = false;
    for (const Field *rule = fields; rule->name; rule++) {
        Field field = *rule;
        field.offset += offset;
        bool is_own = field_is_known(&field, own) && field_compare(&field, own, constants);
        if (is_own && !*built_in)
            *built_in = load_built_in();
        for (guint i = 0; is_own && i < (*built_in)->len; i++)
            is_own = field_compare(&field, own, (*built_in)->pdata[i]);
        if (is_own)
            fields_overlay((const Field[]){field, {0}}, constants, own);
        any |= is_own;
    }
    return any;
}

bool overlay_rules(Constants *constants, const Constants *own)
{
    g_autoptr(GPtrArray) built_in = NULL;
    bool any =
        take_rules(constants, own, memory_rule_fields, offsetof(Constants, memory), &built_in);
    any |= take_rules(constants, own, verdict_rule_fields, offsetof(Constants, verdict), &built_in);
    bool is_own = !same_use_cases(own, constants);
    if (is_own && !built_in)
        built_in = load_built_in();
    for (guint i = 0; is_own && i < built_in->len; i++)
        is_own = !same_use_cases(own, built_in->pdata[i]);
    if (!is_own)
        return any;
    g_array_set_size(constants->use_cases, 0);
    for (guint i = 0; i < own->use_cases->len; i++)
        items_add(constants->use_cases, use_case_fields, &g_array_index(own->use_cases, UseCase, i),
                  constants->strings);
    return true;
}
