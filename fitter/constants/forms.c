#include "fitter/constants/forms.h"

#include "fitter/constants/items.h"
#include "fitter/formula/effects.h"
#include "fitter/formula/retired.h"
#include "harness/base/builtin.h"

enum { FIRST_WHOLE_FORM = 3, MOST_FORM_BYTES = 1 << 20, MOST_FOLDS = 100, MOST_REPEATS = 10000 };

static const Field prior_fields[] = {TEXT_FIELD("name", offsetof(Prior, name), "its name"), {0}};

static const BuiltinFile *find_builtin(int number)
{
    g_autofree char *path = g_strdup_printf("configs/forms/%d.json", number);
    return builtin_find(path);
}

static void clear_form(void *data)
{
    Form *form = data;
    g_free(form->types);
    g_free(form->generations);
    g_free(form->architectures);
    g_free(form->components);
    g_free(form->priors);
}

GArray *forms_new(void)
{
    GArray *forms = g_array_new(FALSE, FALSE, sizeof(Form));
    g_array_set_clear_func(forms, clear_form);
    return forms;
}

void forms_add(GArray *forms, const Form *form, GStringChunk *strings)
{
    guint place = 0;
    while (place < forms->len && g_array_index(forms, Form, place).number < form->number)
        place++;
    if (place < forms->len && g_array_index(forms, Form, place).number == form->number)
        return;
    Form copy = *form;
    copy.types =
        items_copy(form->types, form->n_types, sizeof(TypeCost), type_cost_fields, strings);
    copy.generations = items_copy(form->generations, form->n_generations, sizeof(Generation),
                                  generation_fields, strings);
    copy.architectures = items_copy(form->architectures, form->n_architectures,
                                    sizeof(Architecture), architecture_fields, strings);
    copy.components = items_copy(form->components, form->n_components, sizeof(Component),
                                 component_fields, strings);
    copy.priors = items_copy(form->priors, form->n_priors, sizeof(Prior), prior_fields, strings);
    g_array_insert_val(forms, place, copy);
}

static bool read_scales(Form *form, const cJSON *json, GError **error)
{
    for (const cJSON *item = json && cJSON_IsObject(json) ? json->child : NULL; item;
         item = item->next)
        if (!fields_find(scale_fields, item->string))
            return fail(error, ERROR_INPUT, "\"%.100s\" is unknown to this tokcal", item->string);
    if (form_is_retired(form)) {
        g_autoptr(cJSON) whole = cJSON_Parse(find_builtin(FIRST_WHOLE_FORM)->text);
        fields_from_json(later_scale_fields, &form->scales, json_get(whole, "scales"), NULL);
    }
    if (!fields_from_json(scale_fields, &form->scales, json, error))
        return false;
    /* The formula divides by some of these, and the fit loops over others. */
    const Scales *scales = &form->scales;
    for (const Field *field = later_scale_fields; field->name; field++)
        if (!(FIELD_AT(double, field, scales) > 0))
            return fail(error, ERROR_INPUT, "%s must be above 0", field->name);
    return (scales->folds >= 2 && scales->folds <= MOST_FOLDS && scales->tail_share < 0.5 &&
            fmax(scales->most_steps, scales->resamples) <= MOST_REPEATS) ||
           fail(error, ERROR_INPUT,
                "folds must be from 2 to %d, tail_share under 0.5, and most_steps and resamples at "
                "most %d",
                MOST_FOLDS, MOST_REPEATS);
}

static bool read_terms(Form *form, const cJSON *json, GError **error)
{
    const char *names[TERMS + 1] = {NULL};
    for (Term term = 0; term < TERMS; term++)
        names[term] = term_names[term].name;
    if (!json || !cJSON_IsArray(json))
        return form_is_retired(form) || fail(error, ERROR_INPUT, "expected a list of names");
    form->unnamed_terms = ~(uint64_t)0;
    for (const cJSON *item = json->child; item; item = item->next) {
        const char *name = cJSON_IsString(item) ? item->valuestring : "";
        Term term = 0;
        while (term < TERMS && !g_str_equal(name, names[term]))
            term++;
        if (term == TERMS)
            return fail_unknown(error, "term", name, names);
        form->unnamed_terms &= ~((uint64_t)1 << term);
    }
    return true;
}

/* A component's name, or a number. */
static bool read_spread(Prior *prior, Test test, const Form *form, const cJSON *json)
{
    const char *name = cJSON_GetStringValue(json);
    int component = prior->component[test] = name ? form_component(form, name) : NO_COMPONENT;
    prior->sd[test] = component == NO_COMPONENT ? cJSON_GetNumberValue(json)
                                                : form->components[component].start[test];
    return prior->sd[test] >= 0 && prior->sd[test] <= LARGEST_EFFECT;
}

static bool read_priors(Form *form, const cJSON *json, GError **error)
{
    if (!json || !cJSON_IsObject(json))
        return fail(error, ERROR_INPUT, "\"priors\" is missing");
    form->priors = g_new(Prior, cJSON_GetArraySize(json) + 1);
    for (const cJSON *item = json->child; item; item = item->next) {
        Prior *prior = &form->priors[form->n_priors++];
        prior->name = item->string;
        for (Test test = 0; test < TESTS; test++)
            if (!read_spread(prior, test, form, cJSON_GetArrayItem(item, (int)test)))
                return fail(error, ERROR_INPUT,
                            "priors: \"%.100s\": expected two of the form's components, or numbers "
                            "from 0 to %d",
                            item->string, LARGEST_EFFECT);
        if (!prior_parse(prior))
            return fail(error, ERROR_INPUT, "priors: \"%.100s\" is unknown to this tokcal",
                        item->string);
    }
    return true;
}

bool forms_add_json(GArray *forms, const cJSON *json, GStringChunk *strings, GError **error)
{
    Form form = {.number = json_number(json, "form")};
    if (!(form.number >= 1 && form.number <= forms_newest()))
        return fail(error, ERROR_INPUT, "form %g is not one that this tokcal reads, 1 to %d",
                    form.number, forms_newest());
    bool is_read =
        (read_scales(&form, json_get(json, "scales"), error) || fail_at(error, "scales: ")) &&
        (read_terms(&form, json_get(json, "terms"), error) || fail_at(error, "terms: ")) &&
        ITEMS_READ(&form, types, type_cost_fields, 3, json, strings, error) &&
        ITEMS_READ(&form, generations, generation_fields, 3, json, strings, error) &&
        ITEMS_READ(&form, architectures, architecture_fields, 2, json, strings, error) &&
        ITEMS_READ(&form, components, component_fields, 3, json, strings, error) &&
        read_priors(&form, json_get(json, "priors"), error);
    size_t most = MAX(MAX(MAX(form.n_types, form.n_architectures), form.n_components),
                      MAX(form.n_generations, form.n_priors));
    if (is_read && (!form.n_types || most > FORM_MAX_ITEMS))
        is_read = fail(error, ERROR_INPUT, "needs types, and at most %d items in each table",
                       FORM_MAX_ITEMS);
    if (is_read)
        forms_add(forms, &form, strings);
    clear_form(&form);
    return is_read;
}

GArray *forms_read(const char *path, GStringChunk *strings, GError **error)
{
    g_autoptr(GArray) forms = forms_new();
    g_autoptr(cJSON) json = json_read_file(path, MOST_FORM_BYTES, error);
    if (!json)
        return NULL;
    /* The number tells which code reads a form, so the next one is tried under the newest's. */
    if (json_number(json, "form") > forms_newest())
        cJSON_SetNumberValue(cJSON_GetObjectItem(json, "form"), forms_newest());
    if (!forms_add_json(forms, json, strings, error)) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    if (!form_is_retired((const Form *)forms->data))
        return g_steal_pointer(&forms);
    g_set_error(error, TOKCAL_ERROR, ERROR_INPUT,
                "%s: forms 1 and 2 can no longer be fitted; start from a copy of form %d", path,
                forms_newest());
    return NULL;
}

int forms_newest(void)
{
    int number = 1;
    while (find_builtin(number + 1))
        number++;
    return number;
}

void forms_add_builtin(GArray *forms, int number, GStringChunk *strings)
{
    const BuiltinFile *file = find_builtin(number);
    g_autoptr(GError) error = NULL;
    g_autoptr(cJSON) json = json_parse(file->text, file->path, 1, &error);
    if (!json || !forms_add_json(forms, json, strings, &error))
        g_error("%s: %s", file->path, error->message);
}

static cJSON *spread_to_json(const Form *form, const Prior *prior, Test test)
{
    return prior->component[test] == NO_COMPONENT
               ? json_new_number(prior->sd[test])
               : cJSON_CreateString(form->components[prior->component[test]].name);
}

cJSON *form_to_json(const Form *form)
{
    cJSON *json = cJSON_CreateObject();
    json_add_number(json, "form", form->number);
    cJSON *terms = form_is_retired(form) ? NULL : cJSON_AddArrayToObject(json, "terms");
    for (Term term = 0; terms && term < TERMS; term++)
        if (!(form->unnamed_terms >> term & 1))
            cJSON_AddItemToArray(terms, cJSON_CreateString(term_names[term].name));
    /* A scale that a later tokcal adds must not change the digest. */
    cJSON *scales = cJSON_AddObjectToObject(json, "scales");
    for (const Field *field = scale_fields; field->name; field++)
        if (FIELD_AT(double, field, &form->scales) &&
            !(form_is_retired(form) && fields_find(later_scale_fields, field->name)))
            json_add_number(scales, field->name, FIELD_AT(double, field, &form->scales));
    ITEMS_WRITE(json, form, types, type_cost_fields);
    ITEMS_WRITE(json, form, generations, generation_fields);
    ITEMS_WRITE(json, form, architectures, architecture_fields);
    ITEMS_WRITE(json, form, components, component_fields);
    cJSON *priors = cJSON_AddObjectToObject(json, "priors");
    for (const Prior *prior = form->priors; prior < form->priors + form->n_priors; prior++) {
        cJSON *pair = cJSON_AddArrayToObject(priors, prior->name);
        for (Test test = 0; test < TESTS; test++)
            cJSON_AddItemToArray(pair, spread_to_json(form, prior, test));
    }
    return json;
}
