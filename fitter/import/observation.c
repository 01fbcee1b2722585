#include "fitter/import/observation.h"

#include "fitter/import/names.h"
#include "fitter/import/rig.h"
#include "harness/catalogue/resolve.h"
#include "harness/model/quant.h"
#include "harness/record/cards.h"

#define AT(member) offsetof(Observation, member)
#define IN(member) AT(scenario.member)
#define SETTINGS_AT IN(settings)
#define TEXT(member, ...) TEXT_FIELD(#member, AT(member), __VA_ARGS__)
#define NUMBER(member, ...) NUMBER_FIELD(#member, AT(member), __VA_ARGS__)
#define FLAG(member, ...) FLAG_FIELD(#member, AT(member), __VA_ARGS__)

static const char *const tests[] = {"tg", "pp", "pp+tg", NULL};

#define IMPORT_FIELDS                                                                              \
    TEXT_FIELD("device", IN(device.id), "the device's id"),                                        \
        TEXT_FIELD("backend", IN(backend), "cpu, cuda, metal, rocm, vulkan and so on"),            \
        TEXT_FIELD("model", IN(model), "the model's id or name"),                                  \
        TEXT_FIELD("quant", IN(quant), "its quantisation"),                                        \
        NUMBER_FIELD("size_bytes", IN(sizes.tensors), "the weights' size", .unit = UNIT_BYTES),    \
        SHAPE_NUMBER(IN(shape), params, "all parameters", .unit = UNIT_PARAMS),                    \
        TEXT_FIELD("test", IN(workload.test), "tg, pp, or pp+tg for both in one rate",             \
                   .choices = tests),                                                              \
        NUMBER_FIELD("n_tokens", IN(workload.n_tokens), "tokens timed", .unit = UNIT_TOKENS),      \
        NUMBER_FIELD("depth", IN(workload.depth), "tokens in the cache at the start",              \
                     .unit = UNIT_TOKENS),                                                         \
        NUMBER(tps, "tokens a second"), NUMBER(tps_stddev, "its standard deviation"),              \
        TEXT_FIELD("class", IN(shape.model_class), "dense or moe", .choices = shape_classes),      \
        SHAPE_NUMBER(IN(shape), active_params, "less idle experts", .unit = UNIT_PARAMS),          \
        SHAPE_NUMBER(IN(shape), active_params_nominal, "as advertised", .unit = UNIT_PARAMS),      \
        NUMBER_FIELD("bandwidth_gbs", IN(device.bandwidth_gbs), "overrides the catalogue",         \
                     .unit = UNIT_BANDWIDTH, .max = 1e6),                                          \
        SETTING_COLUMNS TEXT_FIELD("settings", IN(other_settings),                                 \
                                   "other settings that are not the default"),                     \
        HOST_FIELDS(IN(host)),                                                                     \
        FLAG_FIELD("full_offload", IN(full_offload), "the whole model lay on the device"),         \
        TEXT_FIELD("engine", IN(engine), "llama-bench if unknown"),                                \
        TEXT(driver, "the GPU's driver"), TEXT(build, "llama.cpp's build number"),                 \
        TEXT(build_commit, "llama.cpp's commit"), TEXT(date, "when it was measured"),              \
        FLAG_FIELD("hobbled", IN(hobbled),                                                         \
                   "the build leaves the processor's vector instructions unused"),                 \
        TEXT(flag, "why the row is doubtful"), TEXT(device_raw, "the device as the log names it"), \
        TEXT(model_raw, "the model as the log names it"),                                          \
        TEXT(model_file, "the weight file's name"), TEXT(source, "who or what measured it"),       \
        TEXT(provenance, "log, table, transcribed, or llm-bench with its mode")

const Field observation_import_fields[] = {IMPORT_FIELDS, {0}};

const Field observation_fields[] = {
    IMPORT_FIELDS,
    TEXT_FIELD("machine", IN(machine), "whose machine"),
    FLAG(pick, "0 leaves the row out"),
    NUMBER(context, "a server's context", .unit = UNIT_TOKENS),
    TEXT(cpu_features, "the processor features that the build uses"),
    FLAG(synthetic, "random weights from tokcal synth"),
    NUMBER(run, "tells repeats with the same rate apart"),
    TEXT(source_url, "where it was published"),
    TEXT(source_license, "under which licence"),
    TEXT_FIELD("architecture", IN(shape.architecture), "the model's, as llama.cpp names it"),
    SHAPE_LAYER_FIELDS(IN(shape)),
    NUMBER_FIELD("draft_size_bytes", IN(draft.bytes), "the draft model's", .unit = UNIT_BYTES),
    NUMBER_FIELD("draft_n_layers", IN(draft.n_layers), "its layers", .unit = UNIT_COUNT),
    NUMBER_FIELD("draft_kv_token_bytes", IN(draft.kv_token_bytes), "its f16 cache for a token",
                 .unit = UNIT_BYTES),
    {0},
};

const char *const observation_required[] = {"tps",    "device", "backend",  "model", "size_bytes",
                                            "params", "test",   "n_tokens", "depth", NULL};

void observation_init(Observation *observation)
{
    *observation = (Observation){0};
    fields_init(observation_fields, observation);
    fields_init(device_fields, &observation->scenario.device);
    fields_init(device_fields, &observation->scenario.host);
    fields_init(shape_fields, &observation->scenario.shape);
}

Observation observation_from_record(const Record *record)
{
    Observation observation;
    observation_init(&observation);
    observation.source = record->campaign;
    observation.date = record->time;
    observation.scenario.machine = record->machine;
    observation.scenario.device.id = record->device.id;
    observation.scenario.device.name = record->device.name;
    observation.scenario.device.kind = record->device.kind;
    observation.scenario.device.year = record->device.year;
    observation.scenario.device.memory_gb = record->device.memory_gb;
    observation.scenario.device.bandwidth_gbs = record->device.bandwidth_gbs;
    observation.cards = record->cards;
    observation.scenario.backend = record->backend;
    observation.driver = record->driver;
    observation.scenario.engine = record->engine;
    char number[NUMBER_TEXT_SIZE];
    if (known(record->build))
        observation.build = g_intern_string(number_format(record->build, number));
    observation.build_commit = record->build_commit;
    observation.cpu_features = record->cpu_features;
    observation.scenario.hobbled = record->hobbled;
    observation.scenario.model = record->model;
    observation.scenario.quant = record->quant;
    observation.scenario.sizes.tensors = record->size_bytes;
    observation.scenario.shape = record->shape;
    observation.synthetic = record->synthetic;
    observation.scenario.full_offload = record->full_offload;
    observation.context = record->context;
    observation.scenario.settings = record->settings;
    if (record->cards && !record->settings.tensor_split && record->full_offload == FLAG_YES)
        observation.scenario.settings.tensor_split = record_split_of_weights(record);
    if (record->draft_tokens > 0)
        observation.scenario.settings.acceptance = record->draft_accepted / record->draft_tokens;
    observation.scenario.host.id = record->host.id;
    observation.scenario.host.compute_units = record->host.compute_units;
    observation.scenario.host.bandwidth_gbs = record->host.bandwidth_gbs;
    observation.scenario.other_settings = record->engine_args;
    observation.scenario.workload.test = record->test;
    observation.scenario.workload.n_tokens = record->n_tokens;
    observation.scenario.workload.depth = record->depth;
    observation.tps = record_is_measured(record) ? record_rate(record) : NAN;
    observation.run = record->run;
    observation.is_record = true;
    observation.bandwidth_is_measured = text_is(record->device.spec_source, "measured");
    if (known(record->state.other_load))
        observation.disturbed = flag_of(record_was_disturbed(record));
    return observation;
}

static void complete_shape(Observation *observation, const ModelCatalogue *catalogue)
{
    const Shape *own = &observation->scenario.shape;
    const CatalogueModel *listed =
        observation->scenario.model
            ? model_catalogue_find(catalogue, observation->scenario.model, NULL)
            : NULL;
    if (!listed || observation->synthetic == FLAG_YES || !model_could_be(listed, own->params))
        return;
    Shape shape = listed->shape;
    /* A dense model's active parameters are all that this very file has. */
    if (known(own->params) && shape.active_params == shape.params)
        shape.active_params = own->params;
    double active = shape.active_params;
    fields_overlay(shape_fields, &shape, own);
    /* A table that calls all parameters active does not know of per-layer embeddings. */
    if (own->active_params == own->params && active < own->params)
        shape.active_params = active;
    observation->scenario.shape = shape;
    observation->scenario.model = listed->id;
}

static void complete_size(Observation *observation)
{
    bool is_needed = !known(observation->scenario.sizes.tensors) && observation->scenario.quant;
    QuantFormat format = engine_traits(observation->scenario.engine)->format;
    const Quant *quant =
        is_needed ? quant_find_in(observation->scenario.quant, format, NULL) : NULL;
    observation->size_is_estimated = quant != NULL;
    if (quant)
        observation->scenario.sizes.tensors =
            round(quant_estimate_bytes(quant, &observation->scenario.shape));
}

static void complete_draft(Scenario *scenario, const ModelCatalogue *catalogue)
{
    const char *name = scenario->settings.draft_model;
    const char *label = NULL;
    const CatalogueModel *row = name ? model_resolve_quantised(catalogue, name, &label) : NULL;
    const Quant *quant = row ? quant_find(label, NULL) : NULL;
    Draft *draft = &scenario->draft;
    if (quant)
        *draft = (Draft){known_or(draft->bytes, round(quant_estimate_bytes(quant, &row->shape))),
                         known_or(draft->n_layers, row->shape.n_layers),
                         known_or(draft->kv_token_bytes, shape_kv_read_bytes(&row->shape, 1))};
}

void observation_complete(Observation *observation, const Catalogues *catalogues)
{
    observation_complete_rig(observation, catalogues);
    complete_shape(observation, catalogues->models);
    complete_size(observation);
    complete_draft(&observation->scenario, catalogues->models);
    /* In a log, RPC is a helper beside the backend. In a record, it is what ran the layers. */
    if (observation->scenario.backend &&
        !(observation->is_record && text_is(observation->scenario.backend, "rpc")))
        observation->scenario.backend = backend_name(observation->scenario.backend);
}

/* A row does not say which of a device's sizes it ran on. */
static double largest_memory_gb(const Device *device)
{
    double largest = device->memory_gb;
    char *end = NULL;
    for (const char *size = device->memory_options; size; size = end > size ? end : NULL)
        largest = fmax(largest, g_ascii_strtod(size, &end));
    return largest;
}

Scenario observation_scenario(const Observation *observation)
{
    Scenario scenario = observation->scenario;
    Workload *workload = &scenario.workload;
    size_t count = 0;
    const Device *cards = cards_read(observation->cards, &count);
    if (cards) {
        scenario.cards = cards;
        scenario.settings.n_gpus = (double)count;
        scenario.device.bandwidth_gbs = cards->bandwidth_gbs;
    }
    workload->context = known_or(workload->depth, 0) + known_or(workload->n_tokens, 0);
    scenario.sizes.file = scenario.sizes.tensors;
    scenario.build = observation_build_number(observation);
    device_set_memory(&scenario.device, largest_memory_gb(&scenario.device));
    return scenario;
}

double observation_build_number(const Observation *observation)
{
    const char *text = observation->build;
    double number = NAN;
    if (!text)
        return NAN;
    text += g_ascii_tolower(*text) == 'b';
    if (!number_parse(text, UNIT_COUNT, MARK_POINT, &number, NULL) || number < 1000)
        number_parse(text, UNIT_COUNT, MARK_COMMA, &number, NULL);
    return number >= 1000 ? number : NAN;
}
