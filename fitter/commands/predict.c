#include "fitter/commands/commands.h"
#include "fitter/commands/setup_options.h"
#include "fitter/commands/store_notes.h"
#include "fitter/language/language.h"
#include "fitter/predict/batch.h"
#include "fitter/predict/report.h"
#include "fitter/predict/survey.h"
#include "harness/commands/manual.h"

typedef struct {
    Setup setup;
    double min_speed;
    Flag explain, json;
    /* What follows goes with a table too. */
    const char *batch;
    Sources sources;
} Options;

#define AT(member) offsetof(Options, member)
#define SETUP_AT(member) AT(setup.member)
#define SOURCES_AT(member) AT(sources.member)

static const Field option_fields[] = {
    TEXT_FIELD("model", AT(setup.subject.model),
               "the same as MODEL: a name, an Ollama tag, a Hugging Face id or a file"),
    TEXT_FIELD("device", AT(setup.target.device),
               "such as \"RTX 3060\", \"2x 3090\", \"M4 Pro 48GB\", \"DDR5-6000 64GB\" or "
               "\"" TARGET_THIS_MACHINE "\""),
    TEXT_FIELD("machine", AT(setup.target.machine),
               "a machine that you have fitted, in place of a typical one of its kind",
               .placeholder = "NAME"),
    SETUP_USUAL_FIELDS,
    NUMBER_FIELD("min_speed", AT(min_speed), "list only what reaches so many tokens/s", .max = 1e9),
    FLAG_FIELD("explain", AT(explain), "show where the time goes, and on what evidence"),
    FLAG_FIELD("json", AT(json), "print JSON"),
    SETUP_FURTHER_FIELDS,
    TEXT_FIELD("projector", AT(setup.subject.projector),
               "the file that lets a model see images (mmproj), or its size",
               .placeholder = "FILE"),
    NUMBER_FIELD("params", AT(setup.subject.params), "the model's parameters, such as 8B",
                 .unit = UNIT_PARAMS, .min = 1e5, .max = 1e14),
    NUMBER_FIELD("active_params", AT(setup.subject.active_params),
                 "those that a mixture of experts uses for a token", .unit = UNIT_PARAMS,
                 .min = 1e5),
    NUMBER_FIELD("size", AT(setup.subject.size_gb), "the size of the model's file", .unit = UNIT_GB,
                 .placeholder = "GB"),
    TEXT_FIELD("kind", AT(setup.target.kind), "discrete, laptop, unified, apple or cpu",
               .choices = device_kinds),
    NUMBER_FIELD("memory", AT(setup.target.memory_gb),
                 "the device's memory, as its maker states it", .unit = UNIT_GB, .max = 1e5,
                 .placeholder = "GB"),
    NUMBER_FIELD("bandwidth", AT(setup.target.bandwidth_gbs), "how fast that memory is read",
                 .unit = UNIT_BANDWIDTH, .min = 0.1, .max = 1e6, .placeholder = "GB/S"),
    TEXT_FIELD("batch", AT(batch), "predict each row of a table (\"-\" is standard input)",
               .placeholder = "CSV"),
    SETUP_SOURCE_FIELDS,
    {0},
};

static bool predict_table(const Options *options, Batch *batch, GError **error)
{
    for (const Field *field = option_fields; field->offset < AT(batch); field++) {
        g_autofree char *name = manual_option_name(field);
        if (field_is_known(field, options))
            return fail(error, ERROR_USAGE, "--%s does not go with --batch", name);
    }
    g_autoptr(TextReader) table = text_open(options->batch, error);
    if (!table || !batch_write(batch, table, stdout, error))
        return false;
    g_autofree char *label = constants_label(batch->constants);
    cli_note("Constants %s, %s formula.", label, formula_names[batch->formula]);
    if (batch->unanswered)
        cli_note("%zu of %zu rows have no prediction; prediction_note says why.", batch->unanswered,
                 batch->rows);
    return true;
}

/* Frees the lines. */
static void print_lines(GPtrArray *lines)
{
    for (guint i = 0; i < lines->len; i++)
        cli_print("%s", (const char *)lines->pdata[i]);
    g_ptr_array_unref(lines);
}

static bool predict_one(const Options *options, const Question *question,
                        const ModelCatalogue *catalogue, GError **error)
{
    if (known(options->min_speed))
        return fail(error, ERROR_USAGE,
                    "--min-speed is for lists; leave out the model or the device");
    g_autoptr(Advice) advice = advice_new(question, catalogue);
    if (!advice->answer.has_figures) {
        g_autofree char *reason = reason_english(&advice->answer.prediction.reason);
        return fail(
            error, ERROR_INPUT, "%s%s",
            known(question->target->device.bandwidth_gbs) ? "" : "give --bandwidth: ", reason);
    }
    if (options->json == FLAG_YES) {
        g_autoptr(cJSON) json = report_json(question, advice);
        cli_print_json(json);
        return true;
    }
    print_lines(report_lines(question, advice, options->explain == FLAG_YES));
    if (table_rows(advice->machines)) {
        cli_print("%s", "");
        cli_print(
            "That is a typical machine of its kind. --machine NAME answers for one of yours:");
        table_print(advice->machines);
    }
    if (advice->alternatives) {
        cli_print("%s", "");
        table_print(advice->alternatives);
    }
    return true;
}

static bool predict_many(const Options *options, const Question *question,
                         const Catalogues *catalogues, GError **error)
{
    const Target *target = question->target;
    if (target && !known(target->device.memory_gb + target->device.bandwidth_gbs))
        return fail(error, ERROR_USAGE, "the device's %s is unknown; give --%s",
                    known(target->device.memory_gb) ? "bandwidth" : "memory",
                    known(target->device.memory_gb) ? "bandwidth" : "memory");
    if (target && options->setup.subject.quant && !quant_find(options->setup.subject.quant, error))
        return false;
    if (!target && options->setup.target.host_cpu)
        return fail(error, ERROR_USAGE, "--host-cpu needs --device; a list takes --ram-bandwidth");
    if (!target && options->setup.target.backend &&
        !target_backend(options->setup.target.backend, question->constants, error))
        return false;
    const char *what = target ? "models" : "devices";
    Survey survey = {.min_tps = options->min_speed};
    if (target)
        survey_models(&survey, question, &options->setup.subject, catalogues->models);
    else
        survey_devices(&survey, question, &options->setup.target, catalogues->devices);
    g_autoptr(Table) table = survey.table;
    if (options->json == FLAG_YES) {
        g_autoptr(cJSON) json = report_heading_json(question);
        cJSON_AddItemToObject(json, what, table_to_json(table));
        cli_print_json(json);
    } else {
        print_lines(report_heading(question));
        cli_print("%s", "");
        table_print(table);
    }
    cli_note("%zu %s are listed, %zu do not qualify, and %zu lack a figure to tell.",
             table_rows(table), what, survey.not_running, survey.not_known);
    return true;
}

static bool predict(const Options *options, Question question, const Catalogues *catalogues,
                    GError **error)
{
    const SubjectOptions *model = &options->setup.subject;
    const TargetOptions *device = &options->setup.target;
    bool has_model = model->model || known(model->params) || known(model->active_params) ||
                     known(model->size_gb) || model->projector;
    bool has_device = device->device || device->machine || known(device->bandwidth_gbs) ||
                      known(device->memory_gb);
    if (!has_model && !has_device)
        return fail(error, ERROR_USAGE, "give --model (or MODEL), --device or both, or --batch");
    g_autoptr(Subject) subject = has_model ? subject_open(model, catalogues->models, error) : NULL;
    if (has_model && !subject)
        return false;
    g_autoptr(Target) target =
        has_device ? target_open(device, catalogues->devices, question.constants, error) : NULL;
    if (has_device && !target)
        return false;
    question.subject = subject;
    question.target = target;
    if (!setup_check(&question, error))
        return false;
    return subject && target ? predict_one(options, &question, catalogues->models, error)
                             : predict_many(options, &question, catalogues, error);
}

static bool run(void *data, char **arguments, GError **error)
{
    Options *options = data;
    g_autofree char *model = *arguments ? g_strjoinv(" ", arguments) : NULL;
    if (model && options->setup.subject.model)
        return fail(error, ERROR_USAGE,
                    "unexpected argument \"%s\"; put a name with spaces in quotes", *arguments);
    if (model)
        options->setup.subject.model = model;
    g_auto(Catalogues) catalogues = {0};
    g_autoptr(Constants) constants = store_load_noting(options->sources.constants, NULL, error);
    Formula formula = FORMULA_CLASSIC;
    if (!constants || !formula_choose(constants, options->sources.formula, &formula, error) ||
        !catalogues_load(&catalogues, options->sources.devices, options->sources.models, error))
        return false;
    if (options->batch)
        return predict_table(options, &(Batch){constants, formula, &catalogues, 0, 0}, error);
    Question question = {.constants = constants, .formula = formula};
    return setup_take(&options->setup, &question, error) &&
           predict(options, question, &catalogues, error);
}

const Command predict_command = {
    .name = "predict",
    .summary = "Say whether a model runs on a device, how fast, and with which command",
    .arguments = "[MODEL]",
    .example = "tokcal predict qwen3:8b --device \"RTX 3060\" --context 16k",
    .max_arguments = -1,
    .options = option_fields,
    .options_size = sizeof(Options),
    .run = run,
};
