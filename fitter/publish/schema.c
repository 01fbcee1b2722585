#include "fitter/publish/schema.h"

#include "fitter/constants/constants.h"
#include "harness/record/record.h"

/* Stands for the names of all fields. */
#define ALL NULL

static cJSON *of_type(const char *type)
{
    cJSON *schema = cJSON_CreateObject();
    json_add_text(schema, "type", type);
    return schema;
}

static cJSON *of_field(const Field *field, bool is_required)
{
    static const char *const types[] = {[FIELD_TEXT] = "string",
                                        [FIELD_NUMBER] = "number",
                                        [FIELD_FLAG] = "boolean",
                                        [FIELD_LIST] = "array"};
    cJSON *schema = cJSON_CreateObject();
    json_add_text(schema, "description", field->help);
    cJSON_AddItemToObject(
        schema, "type",
        is_required ? cJSON_CreateString(types[field->type])
                    : cJSON_CreateStringArray((const char *[]){types[field->type], "null"}, 2));
    if (field->type == FIELD_NUMBER)
        json_add_number(schema, "minimum", field->min);
    if (field->max)
        json_add_number(schema, "maximum", field->max);
    if (!field->choices)
        return schema;
    cJSON *choices = cJSON_AddArrayToObject(schema, "enum");
    for (const char *const *choice = field->choices; *choice; choice++)
        cJSON_AddItemToArray(choices, cJSON_CreateString(*choice));
    if (!is_required)
        cJSON_AddItemToArray(choices, cJSON_CreateNull());
    return schema;
}

static void add_property(cJSON *object, const char *name, cJSON *schema, bool is_required)
{
    cJSON_AddItemToObject(cJSON_GetObjectItem(object, "properties"), name, schema);
    if (is_required)
        cJSON_AddItemToArray(cJSON_GetObjectItem(object, "required"), cJSON_CreateString(name));
}

/* required holds names separated by spaces. Other keys are allowed, as the readers allow them. */
static cJSON *of_fields(const Field *fields, const char *required)
{
    g_auto(GStrv) names = required ? g_strsplit(required, " ", -1) : NULL;
    cJSON *schema = of_type("object");
    cJSON_AddArrayToObject(schema, "required");
    cJSON_AddObjectToObject(schema, "properties");
    for (const Field *field = fields; field->name; field++) {
        bool is_required = !names || g_strv_contains((const char *const *)names, field->name);
        add_property(schema, field->name, of_field(field, is_required), is_required);
    }
    return schema;
}

static cJSON *list_of(cJSON *item)
{
    cJSON *schema = of_type("array");
    cJSON_AddItemToObject(schema, "items", item);
    return schema;
}

static cJSON *map_of(cJSON *value, const char *description)
{
    cJSON *schema = of_type("object");
    json_add_text(schema, "description", description);
    cJSON_AddItemToObject(schema, "additionalProperties", value);
    return schema;
}

static cJSON *version_number(const char *help, double newest)
{
    return of_field(&(Field)NUMBER_FIELD("", 0, help, .min = 1, .max = newest), true);
}

static cJSON *with_title(cJSON *schema, const char *title)
{
    json_add_text(schema, "title", title);
    json_add_text(schema, "$schema", "https://json-schema.org/draft/2020-12/schema");
    return schema;
}

cJSON *schema_of_record(void)
{
    return with_title(of_fields(record_fields, "schema track status"), "A tokcal run record");
}

static cJSON *of_tuples(cJSON *item, double most, const char *description)
{
    cJSON *tuple = list_of(item);
    json_add_number(tuple, "minItems", 2);
    json_add_number(tuple, "maxItems", most);
    return map_of(tuple, description);
}

static cJSON *of_form(void)
{
    cJSON *form = of_fields((const Field[]){{0}}, ALL);
    add_property(form, "form", version_number("its number", forms_newest()), true);
    add_property(form, "scales", of_fields(scale_fields, ""), true);
    add_property(form, "types", list_of(of_fields(type_cost_fields, "type generation prefill")),
                 true);
    add_property(form, "generations", list_of(of_fields(generation_fields, "name vector matrix")),
                 false);
    add_property(form, "architectures", list_of(of_fields(architecture_fields, "name first_build")),
                 false);
    add_property(form, "terms", list_of(of_type("string")), false);
    add_property(form, "components", list_of(of_fields(component_fields, ALL)), false);
    add_property(form, "priors",
                 of_tuples(cJSON_Parse("{\"type\": [\"string\", \"number\"]}"), 2,
                           "from a kind of effect to its variance component or its standard "
                           "deviation, in [generation, prefill]"),
                 true);
    return form;
}

static cJSON *of_structural(void)
{
    cJSON *group = of_fields(group_fields, "test");
    add_property(group, "device", of_fields(device_fields, "device"), false);
    for (int kind = 0; kind < LEFT_OUT_KINDS; kind++)
        add_property(group, score_keys[kind], of_fields(score_fields, ""), false);
    add_property(group, "components", list_of(of_fields(fitted_component_fields, ALL)), false);
    add_property(group, "cases", list_of(of_fields(score_fields, "name")), false);
    add_property(group, "effects",
                 of_tuples(of_type("number"), 3,
                           "from an effect's name to [value, standard deviation], and what it adds "
                           "to a span if that differs"),
                 false);
    add_property(group, "settled", of_type("string"), false);
    cJSON *schema = of_fields((const Field[]){{0}}, ALL);
    add_property(schema, "form", version_number("the newest form in the file", forms_newest()),
                 true);
    add_property(schema, "forms", list_of(of_form()), false);
    add_property(schema, "groups", list_of(group), true);
    return schema;
}

cJSON *schema_of_constants(void)
{
    cJSON *schema = of_fields(constants_fields, "version");
    cJSON *classes =
        map_of(of_fields(classic_row_fields, "factor floor_ms span"), "by class: dense or moe");
    cJSON *device_row =
        of_fields(classic_row_fields, "device backend class factor floor_ms span bandwidth_gbs");
    add_property(schema, "schema", version_number("the version of this format", CONSTANTS_SCHEMA),
                 true);
    add_property(schema, "classic", map_of(classes, "by backend"), true);
    add_property(schema, "classic_devices", list_of(device_row), false);
    add_property(schema, "memory", of_fields(memory_rule_fields, "buffer_gb"), true);
    add_property(schema, "verdict",
                 of_fields(verdict_rule_fields, "runs_tps runs_well_tps oldest_card_year"), true);
    add_property(schema, "use_cases", list_of(of_fields(use_case_fields, ALL)), true);
    add_property(schema, "structural", of_structural(), false);
    add_property(schema, "sources", list_of(of_fields(source_fields, "name")), false);
    add_property(schema, "plot", list_of(of_fields(plot_fields, ALL)), false);
    add_property(schema, "held_out", list_of(of_fields(held_out_fields, ALL)), false);
    add_property(schema, "held_rows", list_of(of_fields(held_rows_fields, ALL)), false);
    return with_title(schema, "One version of tokcal's constants");
}
