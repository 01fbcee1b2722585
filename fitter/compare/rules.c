#include "fitter/compare/rules.h"

#include "fitter/compare/arguments.h"
#include "fitter/compare/drafting.h"

#define SETTING_AXIS(kind, column, key, ...) key,

const char *const axis_names[] = {"device", "engine",     "backend",
                                  "build",  "quant",      "args",
                                  "setup",  "cache_type", SETTINGS(SETTING_AXIS) NULL};

SettingSet axis_settings(Axis axis)
{
    if (axis == BY_SETUP)
        return ((1U << SETTING_COUNT) - 1) & ~SETTING_BIT(content);
    if (axis == BY_CACHE_TYPE)
        return SETTING_BIT(type_k) | SETTING_BIT(type_v);
    return axis >= BY_SETTING ? 1U << (axis - BY_SETTING) : 0;
}

Settings rules_settings(const Record *run)
{
    Settings settings = run->settings;
    settings.n_parallel = known_or(settings.n_parallel, 1); /* as in all runs of 0.1.0 */
    if (settings.n_gpus == 0)
        settings.n_gpu_layers = 0;
    if (drafting_is_off(run)) {
        settings.draft_max = settings.draft_p_min = settings.acceptance = NAN;
        settings.draft_model = NULL;
    }
    return settings;
}

/* The cases in which a field may differ. */
enum {
    DEVICES = 1 << BY_DEVICE,
    ENGINES = 1 << BY_ENGINE, /* not two set-ups of one engine */
    BACKENDS = 1 << BY_BACKEND,
    BUILDS = 1 << BY_BUILD,
    QUANTS = 1 << BY_QUANT,
    ARGUMENTS = 1 << BY_ARGS,
    ONE_ENGINE = 1 << 6,
    GPU_ENGINES = 1 << 7, /* each picks its own threads, which hardly count there */
    ONE_FILE = 1 << 8,
    PLACEMENTS = 1 << 9,   /* settings that move weights into system RAM */
    OFF_THE_GPU = 1 << 10, /* and one side has none left on a GPU */
    PACKAGES = 1 << 11,
    ONE_PLAIN = 1 << 12, /* a side drafts nothing, so the draft's settings say nothing of it */
    SPEED_UP = 1 << 13,  /* and the axis takes it as a side */
    KINDS = 1 << 14,     /* of speculation */
    SETUPS = 1 << 15,    /* their ranking parts forced acceptance from real */
};

typedef struct {
    const char *name;
    unsigned free_in;
    bool must_be_known; /* even where neither side reports it */
    bool (*agree)(Axis axis, const Record *a, const Record *b); /* if not simply when equal */
} Rule;

static double padded(double context)
{
    return ceil(context / SHAPE_CACHE_PADDING);
}

static bool contexts_agree(G_GNUC_UNUSED Axis axis, const Record *a, const Record *b)
{
    return padded(a->context) == padded(b->context);
}

/* llama.cpp shrinks a batch to the context. */
static bool cut_alike(double left, double right, const Record *a, const Record *b)
{
    double context = fmin(a->context, b->context);
    return fmin(left, context) == fmin(right, context);
}

static bool batches_agree(G_GNUC_UNUSED Axis axis, const Record *a, const Record *b)
{
    return cut_alike(a->settings.n_batch, b->settings.n_batch, a, b);
}

static bool micro_batches_agree(G_GNUC_UNUSED Axis axis, const Record *a, const Record *b)
{
    return cut_alike(a->settings.n_ubatch, b->settings.n_ubatch, a, b);
}

static bool requests_agree(G_GNUC_UNUSED Axis axis, const Record *a, const Record *b)
{
    return rules_settings(a).n_parallel == rules_settings(b).n_parallel;
}

static bool quants_agree(G_GNUC_UNUSED Axis axis, const Record *a, const Record *b)
{
    return !g_ascii_strcasecmp(a->quant, b->quant);
}

static bool names_agree(const char *a, const char *b)
{
    return a && b && !g_ascii_strcasecmp(a, b);
}

/* Formats count a tied output layer differently, so the parameters are left out. */
static bool shapes_agree(const Shape *a, const Shape *b)
{
    return a->n_layers == b->n_layers && a->hidden == b->hidden && a->vocab == b->vocab &&
           a->n_heads == b->n_heads && a->n_kv_heads == b->n_kv_heads &&
           known_or(a->n_experts, 0) == known_or(b->n_experts, 0);
}

/* A name comes from a file or a server, so one model has several. */
static bool models_agree(Axis axis, const Record *a, const Record *b)
{
    if (axis == BY_QUANT &&
        known(a->shape.n_layers + b->shape.n_layers + a->shape.hidden + b->shape.hidden))
        return shapes_agree(&a->shape, &b->shape);
    bool by_shape = rules_are_packages(axis, a, b) || !a->model_sha256 || !b->model_sha256;
    return names_agree(a->model_sha256, b->model_sha256) || names_agree(a->model, b->model) ||
           (by_shape && shapes_agree(&a->shape, &b->shape));
}

static bool arguments_agree(Axis axis, const Record *a, const Record *b)
{
    if ((axis != BY_DEVICE && axis != BY_BACKEND) || a->full_offload != FLAG_YES ||
        b->full_offload != FLAG_YES)
        return false;
    g_autofree char *left = arguments_without_placement(a->engine_args);
    g_autofree char *right = arguments_without_placement(b->engine_args);
    return g_str_equal(left, right);
}

static bool has_card(const Device *rig, const Device *card)
{
    g_auto(GStrv) ids = device_is_rig(rig) && card->id ? g_strsplit(rig->id, " + ", -1) : NULL;
    return ids && g_strv_contains((const char *const *)ids, card->id);
}

/* Of unlike cards, the settings that choose the GPUs choose the device too. */
static bool devices_agree(Axis axis, const Record *a, const Record *b)
{
    return axis_settings(axis) & SETTING_BIT(n_gpus) && a->settings.n_gpus != b->settings.n_gpus &&
           (has_card(&a->device, &b->device) || has_card(&b->device, &a->device) ||
            (device_is_rig(&a->device) && device_is_rig(&b->device)));
}

static bool forcings_agree(G_GNUC_UNUSED Axis axis, const Record *a, const Record *b)
{
    return (a->acceptance_forced == FLAG_YES) == (b->acceptance_forced == FLAG_YES);
}

/* A setting must agree, unless it is here. */
static const Rule setting_exceptions[] = {
    {"n_gpus", DEVICES | BACKENDS | OFF_THE_GPU, false, NULL},
    {"tensor_split", DEVICES, false, NULL},
    {"n_threads", DEVICES | GPU_ENGINES, false, NULL},
    {"n_batch", 0, false, batches_agree},
    {"n_ubatch", 0, false, micro_batches_agree},
    {"n_parallel", 0, false, requests_agree},
    {"speculation", SPEED_UP, false, NULL},
    {"draft_max", ONE_PLAIN, false, NULL},
    {"draft_model", ONE_PLAIN | KINDS, false, NULL},
    {"draft_p_min", ONE_PLAIN, false, NULL},
    {"acceptance", ONE_PLAIN, false, NULL},
};

#define SETTING_RULE(kind, column, ...) {#column, 0, false, NULL},

static const Rule plain_rules[] = {
    {"machine", DEVICES, true, NULL},
    {"os", DEVICES, false, NULL},
    {"device", DEVICES | BACKENDS | OFF_THE_GPU, false, devices_agree},
    {"backend", DEVICES | BACKENDS | OFF_THE_GPU, true, NULL},
    {"driver", DEVICES | BACKENDS | OFF_THE_GPU, false, NULL},
    {"engine", ENGINES, true, NULL},
    {"engine_version", ENGINES | BUILDS, true, NULL},
    {"build_commit", ONE_ENGINE, false, NULL}, /* llama-server against llama-bench */
    {"cpu_features", DEVICES | ENGINES | BACKENDS | BUILDS, false, NULL},
    {"model", ONE_FILE, true, models_agree},
    {"quant", QUANTS | PACKAGES | ONE_FILE, false, quants_agree},
    {"model_format", PACKAGES, false, NULL},
    {"model_sha256", QUANTS | PACKAGES, true, NULL},
    {"size_bytes", QUANTS | PACKAGES | ONE_FILE, false, NULL},
    {"protocol_hash", 0, true, NULL},
    {"prompts_hash", 0, false, NULL},
    {"context", 0, false, contexts_agree},
    SETTINGS(SETTING_RULE) /* and what no setting covers: */
    {"full_offload", PLACEMENTS, false, NULL},
    {"acceptance_forced", ONE_PLAIN | SETUPS, false, forcings_agree},
    {"engine_args", ENGINES | ARGUMENTS, false, arguments_agree},
};

enum { RULE_COUNT = G_N_ELEMENTS(plain_rules) };

/* Looked up once: a large comparison asks millions of times. */
static const Rule *rule_at(size_t index, const Field **field)
{
    static const Field *fields[RULE_COUNT];
    static const Rule *rules[RULE_COUNT];
    if (!rules[index]) {
        rules[index] = &plain_rules[index];
        fields[index] = fields_find(record_fields, rules[index]->name);
        for (size_t i = 0; i < G_N_ELEMENTS(setting_exceptions); i++)
            if (g_str_equal(setting_exceptions[i].name, rules[index]->name))
                rules[index] = &setting_exceptions[i];
    }
    *field = fields[index];
    return rules[index];
}

/* A run has no split on one GPU, and no layers to place on none. */
static bool is_void(const Field *field, const Record *run)
{
    size_t offset = field->offset - offsetof(Record, settings);
    if (offset == offsetof(Settings, split_mode) || offset == offsetof(Settings, tensor_split))
        return !(run->settings.n_gpus > 1);
    return run->settings.n_gpus == 0 &&
           (offset == offsetof(Settings, n_gpu_layers) || offset == offsetof(Settings, n_cpu_moe));
}

static bool is_all_on_gpu(const Record *run)
{
    return run->settings.n_gpus > 0 && run->full_offload == FLAG_YES;
}

static unsigned axis_cases(Axis axis)
{
    SettingSet set = axis == BY_ARGS ? SETTINGS_OF_OFFLOADING : axis_settings(axis);
    return (axis <= BY_ARGS ? 1U << axis : 0) | (set & SETTINGS_OF_OFFLOADING ? PLACEMENTS : 0) |
           (set & SETTING_BIT(n_gpu_layers) ? OFF_THE_GPU : 0) |
           (set & SETTING_BIT(speculation) ? KINDS : 0) | (axis == BY_SETUP ? SETUPS : 0);
}

static bool is_free(const Rule *rule, const Field *field, SettingSet set, unsigned cases)
{
    for (SettingId id = 0; set; set >>= 1, id++)
        if (set & 1 && field->offset == offsetof(Record, settings) + setting_columns[id].offset)
            return true;
    return rule->free_in & cases;
}

static unsigned cases_of(Axis axis, const Record *a, const Record *b)
{
    unsigned cases = axis_cases(axis) & ~(unsigned)ENGINES;
    if ((a->settings.n_gpus == 0) == (b->settings.n_gpus == 0))
        cases &= ~(unsigned)OFF_THE_GPU;
    if (!g_strcmp0(a->engine, b->engine))
        cases |= ONE_ENGINE;
    else if (axis == BY_ENGINE)
        cases |= ENGINES | (is_all_on_gpu(a) && is_all_on_gpu(b) ? GPU_ENGINES : 0);
    if (rules_are_packages(axis, a, b))
        cases |= PACKAGES;
    if (names_agree(a->model_sha256, b->model_sha256))
        cases |= ONE_FILE;
    if (drafting_is_off(a) || drafting_is_off(b))
        cases |= ONE_PLAIN;
    if (drafting_is_plain_side(axis, a) || drafting_is_plain_side(axis, b))
        cases |= SPEED_UP;
    return cases;
}

static SettingSet free_settings(Axis axis, const Record *a, const Record *b)
{
    return axis == BY_ARGS ? arguments_settings(a) | arguments_settings(b) : axis_settings(axis);
}

/* No content is the protocol's own filler, and no acceptance is the text's own. */
static bool is_none_if_unknown(const Field *field)
{
    return field->offset == offsetof(Record, engine_args) ||
           field->offset == offsetof(Record, settings.content) ||
           field->offset == offsetof(Record, prompts_hash) ||
           field->offset == offsetof(Record, settings.acceptance) ||
           field->offset == offsetof(Record, acceptance_forced);
}

/* Having no arguments or no split is a fact. So is having no name here: it marks another host's
 * server. Records without a number of requests are from when there was only ever one. */
static bool is_reported(const Field *field, const Record *run)
{
    return field_is_known(field, run) || is_none_if_unknown(field) ||
           field->offset == offsetof(Record, machine) ||
           field->offset == offsetof(Record, settings.tensor_split) ||
           field->offset == offsetof(Record, settings.n_parallel);
}

static void append_value(GString *text, const Field *field, const Record *run)
{
    enum { HASH_DIGITS = 12 };
    char buffer[NUMBER_TEXT_SIZE];
    const char *value = field_format(field, run, buffer);
    if (field->offset == offsetof(Record, protocol_hash) && run->protocol)
        g_string_append_printf(text, "%s ", run->protocol);
    if (field->offset == offsetof(Record, model_sha256))
        g_string_append_printf(text, "%.*s", HASH_DIGITS, value);
    else
        g_string_append(text, value ? value : "none");
}

static void append_difference(GString *text, const Field *field, const Record *a, const Record *b)
{
    g_string_append_printf(text, "%s (", field->name);
    append_value(text, field, a);
    append_value(g_string_append(text, " against "), field, b);
    g_string_append_c(text, ')');
}

bool rules_are_packages(Axis axis, const Record *a, const Record *b)
{
    return axis == BY_ENGINE && a->model_format && b->model_format &&
           !g_str_equal(a->model_format, b->model_format);
}

bool rules_are_counterparts(Axis axis, const Record *a, const Record *b)
{
    if ((axis != BY_DEVICE && g_strcmp0(a->machine, b->machine)) ||
        (axis != BY_ENGINE && g_strcmp0(a->engine, b->engine)))
        return false;
    bool may_be_one_quant = axis == BY_QUANT || !a->quant || !b->quant ||
                            names_agree(a->quant, b->quant) ||
                            names_agree(a->model_sha256, b->model_sha256);
    return (may_be_one_quant || rules_are_packages(axis, a, b)) &&
           (!a->model || !b->model || models_agree(axis, a, b));
}

guint rules_confounders(Axis axis, const Record *a, const Record *b, GString *text)
{
    unsigned cases = cases_of(axis, a, b);
    SettingSet set = free_settings(axis, a, b);
    guint count = 0;
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const Field *field = NULL;
        const Rule *rule = rule_at(i, &field);
        if (!field_compare(field, a, b) || is_free(rule, field, set, cases) ||
            !is_reported(field, a) || !is_reported(field, b) ||
            (rule->agree && rule->agree(axis, a, b)))
            continue;
        if (text)
            append_difference(g_string_append(text, count ? ", " : ""), field, a, b);
        count++;
    }
    return count;
}

void rules_set_by_arguments(const Record *a, const Record *b, GString *text)
{
    SettingSet set = free_settings(BY_ARGS, a, b);
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        const Field *field = fields_find(record_fields, setting_name(id));
        if (set & 1U << id && is_reported(field, a) && is_reported(field, b) &&
            field_compare(field, a, b))
            append_difference(g_string_append(text, text->len ? ", " : ""), field, a, b);
    }
}

static bool all_know(const GPtrArray *runs, const Field *field)
{
    for (guint i = 0; i < runs->len; i++)
        if (!field_is_known(field, runs->pdata[i]))
            return false;
    return true;
}

GPtrArray *rules_exact_fields(Axis axis, const GPtrArray *runs)
{
    unsigned cases =
        axis_cases(axis) | ONE_ENGINE | ONE_FILE | (axis == BY_ENGINE ? GPU_ENGINES : 0);
    SettingSet set = axis_settings(axis);
    double least_context = INFINITY, most_batch = 0;
    for (guint i = 0; i < runs->len; i++) {
        const Record *run = runs->pdata[i];
        if (axis == BY_ENGINE &&
            g_strcmp0(run->model_format, ((const Record *)runs->pdata[0])->model_format))
            cases |= PACKAGES;
        cases |= (drafting_is_off(run) ? ONE_PLAIN : 0) |
                 (drafting_is_plain_side(axis, run) ? SPEED_UP : 0);
        set |= free_settings(axis, run, run);
        least_context = fmin(least_context, run->context);
        most_batch = fmax(most_batch, fmax(run->settings.n_batch, run->settings.n_ubatch));
    }
    GPtrArray *fields = g_ptr_array_new();
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const Field *field = NULL;
        const Rule *rule = rule_at(i, &field);
        bool is_batch = rule->agree == batches_agree || rule->agree == micro_batches_agree;
        bool is_exact = !rule->agree || rule->agree == requests_agree ||
                        (is_batch && most_batch <= least_context);
        if (is_exact && !is_free(rule, field, set, cases) && all_know(runs, field))
            g_ptr_array_add(fields, (void *)field);
    }
    const Field *layers = fields_find(record_fields, "n_layers");
    const Field *hidden = fields_find(record_fields, "hidden");
    if (axis == BY_QUANT && all_know(runs, layers) && all_know(runs, hidden)) {
        g_ptr_array_add(fields, (void *)layers);
        g_ptr_array_add(fields, (void *)hidden);
    }
    return fields;
}

void rules_unchecked(Axis axis, const Record *a, const Record *b, GString *text)
{
    /* Only llama.cpp's own programs have a commit. */
    unsigned cases = cases_of(axis, a, b) | ONE_ENGINE;
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const Field *field = NULL;
        const Rule *rule = rule_at(i, &field);
        bool has_a = field_is_known(field, a), has_b = field_is_known(field, b);
        if (!is_free(rule, field, axis_settings(axis), cases) && !is_none_if_unknown(field) &&
            field->offset != offsetof(Record, settings.n_parallel) && !is_void(field, a) &&
            !is_void(field, b) && (has_a != has_b || (!has_a && rule->must_be_known)))
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", rule->name);
    }
}
