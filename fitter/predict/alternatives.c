#include "fitter/predict/alternatives.h"

#include "fitter/advice/listing.h"
#include "fitter/predict/setup.h"
#include "harness/scenario/placing.h"

#include <string.h>

/* The first is the question's own. */
static const char *const cache_types[] = {NULL, "q8_0", "q4_0", "fp8"};

static double bits_of(const Subject *subject)
{
    return 8 * subject->sizes.tensors / subject->shape.params;
}

static int compare_sizes(const void *a, const void *b)
{
    double gap = bits_of(*(Subject *const *)b) - bits_of(*(Subject *const *)a);
    return (gap > 0) - (gap < 0);
}

/* The subject in each other quantisation, the largest first. Those of gpt-oss hardly differ. */
static GPtrArray *other_quants(const Question *question)
{
    const Subject *own = question->subject;
    GPtrArray *subjects = g_ptr_array_new_with_free_func((GDestroyNotify)subject_free);
    const char *const *names = engine_traits(question_scenario(question).engine)->quants;
    for (; own->quant && !text_is(own->shape.architecture, "gpt-oss") && *names; names++)
        if (!text_is(own->quant, *names))
            g_ptr_array_add(subjects, subject_requantise(own, quant_find(*names, NULL)));
    g_ptr_array_sort(subjects, compare_sizes);
    return subjects;
}

/* A question with parts of its own. */
typedef struct {
    Question question;
    Target target;
    Answer answer;
} Way;

/* False if the cache type is no change, or not the engine's to take. */
static bool way_init(Way *way, const Question *question, const Subject *subject,
                     const char *cache_type)
{
    way->question = *question;
    way->target = *question->target;
    way->question.asked.engine = question_scenario(question).engine;
    way->question.subject = subject;
    way->question.target = &way->target;
    if (!cache_type)
        return true;
    Settings *settings = &way->question.asked.settings;
    bool is_smaller = cache_type_bits(cache_type) < cache_bits(settings) &&
                      shape_kv_read_bytes(&subject->shape, 1) > 0;
    settings->type_k = settings->type_v = cache_type;
    return is_smaller && setup_check(&way->question, NULL);
}

static double longest_context(const Way *way)
{
    Coefficients coefficients = constants_coefficients(way->question.constants);
    Scenario scenario = question_scenario(&way->question);
    const Settings *chosen = &way->answer.scenario.settings;
    scenario.settings.split_mode = chosen->split_mode;
    scenario.settings.draft_max = chosen->draft_max;
    if (isinf(scenario.settings.n_parallel))
        scenario.settings.n_parallel = chosen->n_parallel;
    /* Where experts lie in RAM already, more may follow them. */
    if (!known(scenario.settings.n_cpu_moe) && chosen->n_cpu_moe > 0 && answer_runs(&way->answer))
        scenario.settings.n_cpu_moe = scenario.shape.n_layers;
    return placing_longest_context(&scenario, &coefficients.memory, way->question.formula);
}

static void add_row(Table *table, const Question *question, const Subject *subject,
                    const char *cache_type)
{
    Way way;
    if (!way_init(&way, question, subject, cache_type))
        return;
    question_ask(&way.question, &way.answer);
    const Prediction *prediction = &way.answer.prediction;
    const char *keys =
        way.question.asked.settings.type_k ? way.question.asked.settings.type_k : "f16";
    const char *values =
        way.question.asked.settings.type_v ? way.question.asked.settings.type_v : "f16";
    g_autofree char *cache = g_strjoin("/", keys, g_str_equal(keys, values) ? NULL : values, NULL);
    double longest = longest_context(&way);
    table_add_texts(table, (const char *[]){subject->quant, cache}, 2);
    table_add_numbers(
        table,
        (double[]){prediction->placement.need.total / GB,
                   prediction->placement.ram_share > 0 ? prediction->placement.ram_share : NAN,
                   prediction->generation.rate.tps},
        3);
    table_add_text(table, verdict_name(prediction->verdict));
    table_add_number(table, longest > 0 ? longest : NAN);
}

Table *alternatives_table(const Question *question)
{
    static const Column columns[] = {{"quant", "Quantisation", CELL_TEXT, 0},
                                     {"cache_type", "Cache", CELL_TEXT, 0},
                                     {"need_gb", "Needs GB", CELL_NUMBER, 1},
                                     {"ram_share", "In RAM", CELL_PERCENT, 0},
                                     {"predicted_tps", "Tokens/s", CELL_NUMBER, 1},
                                     {"verdict", "Verdict", CELL_TEXT, 0},
                                     {"longest_context", "Longest context", CELL_NUMBER, 0},
                                     {0}};
    const Subject *own = question->subject;
    if (!own->quant)
        return NULL;
    Table *table = table_new(columns);
    g_autoptr(GPtrArray) others = other_quants(question);
    guint next = 0;
    for (; next < others->len && bits_of(others->pdata[next]) > bits_of(own); next++)
        add_row(table, question, others->pdata[next], NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cache_types); i++)
        add_row(table, question, own, cache_types[i]);
    for (; next < others->len; next++)
        add_row(table, question, others->pdata[next], NULL);
    return table;
}

void nearest_free(Nearest *nearest)
{
    g_free(nearest->model);
    g_free(nearest->quant);
    g_free(nearest->cache_type);
    g_free(nearest->change);
    g_free(nearest->options);
    g_free(nearest);
}

/* What a change gives up, by our judgement, in halvings of the context. Quantisation costs little
 * down to four bits, and more with each bit below. */
static double loss_of(const Question *question, const Way *way)
{
    const double for_bits_squared = 40, for_q8_cache = 0.2, for_q4_cache = 1.5, for_ram = 2.5;
    const double for_any_shortening = 0.5;
    double bits = bits_of(way->question.subject);
    double own_bits = bits_of(question->subject);
    double loss = for_bits_squared * (1 / (bits * bits) - 1 / (own_bits * own_bits));
    if (way->question.asked.settings.type_k != question->asked.settings.type_k)
        loss += cache_bits(&way->question.asked.settings) > 8 ? for_q8_cache : for_q4_cache;
    if (way->question.asked.workload.context < question->asked.workload.context)
        loss += fmax(log2(question->asked.workload.context / way->question.asked.workload.context),
                     for_any_shortening);
    return loss +
           (known(way->target.rig.host.memory_gb) && !known(question->target->rig.host.memory_gb)
                ? for_ram
                : 0);
}

G_GNUC_PRINTF(3, 4)
static void add_part(GString *text, const char *separator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(g_string_append(text, text->len ? separator : ""), format, arguments);
    va_end(arguments);
}

static Nearest *describe(const Question *question, const Way *way)
{
    const Subject *subject = way->question.subject;
    GString *change = g_string_new(NULL);
    GString *options = g_string_new(NULL);
    double ram_gb =
        known(question->target->rig.host.memory_gb) ? NAN : way->target.rig.host.memory_gb;
    if (subject->model != question->subject->model) {
        add_part(change, "", "the smaller model %s", subject->name);
        add_part(options, "", "--model %s", subject->name);
    }
    if (g_strcmp0(subject->quant, question->subject->quant)) {
        add_part(change, " in ", "%s", subject->quant);
        add_part(options, " ", "--quant %s", subject->quant);
    }
    if (way->question.asked.settings.type_k != question->asked.settings.type_k) {
        add_part(change, " and ", "a %s cache", way->question.asked.settings.type_k);
        add_part(options, " ", "--cache-type %s", way->question.asked.settings.type_k);
    }
    if (way->question.asked.workload.context != question->asked.workload.context) {
        add_part(change, " and ", "a context of %.0f tokens", way->question.asked.workload.context);
        add_part(options, " ", "--context %.0f", way->question.asked.workload.context);
    }
    if (known(ram_gb)) {
        add_part(change, " and ", "%g GB of system RAM", ram_gb);
        add_part(options, " ", "--ram %g", ram_gb);
    }
    Nearest nearest = {g_strdup(subject->name),
                       g_strdup(subject->quant),
                       g_strdup(way->question.asked.settings.type_k),
                       way->question.asked.workload.context,
                       ram_gb,
                       way->answer.prediction.generation.rate.tps,
                       way->answer.prediction.verdict,
                       g_string_free(change, FALSE),
                       g_string_free(options, FALSE)};
    return g_memdup2(&nearest, sizeof nearest);
}

typedef struct {
    const Question *question;
    Nearest *best;
    double loss;
} Search;

static bool try_way(Search *search, Way *way)
{
    double loss = loss_of(search->question, way);
    if (loss >= search->loss)
        return false;
    question_ask(&way->question, &way->answer);
    /* A verdict gives the benefit of the doubt, which advice must not need. */
    if (!answer_runs(&way->answer) ||
        way->answer.prediction.judged_tps < search->question->constants->verdict.runs_tps)
        return false;
    g_clear_pointer(&search->best, nearest_free);
    search->best = describe(search->question, way);
    search->loss = loss;
    return true;
}

static void set_context(Way *way, double context)
{
    Workload *turn = &way->question.asked.workload;
    turn->context = context;
    turn->depth = fmin(turn->depth, usual_prompt(context));
    turn->n_tokens = fmin(turn->n_tokens, context - turn->depth);
    turn->cached = turn->cached < turn->depth ? turn->cached : 0;
}

static void try_subject(Search *search, const Subject *subject)
{
    const double shortest_useful = 2048;
    const Question *question = search->question;
    for (size_t i = 0; i < G_N_ELEMENTS(cache_types); i++) {
        Way way;
        if (!way_init(&way, question, subject, cache_types[i]))
            continue;
        if (subject->shape.native_ctx < question->asked.workload.context)
            set_context(&way, subject->shape.native_ctx);
        if (try_way(search, &way))
            continue;
        bool may_add_ram = memory_is_on_card(&way.target.rig.device) &&
                           !known(way.target.rig.host.memory_gb) &&
                           engine_traits(way.question.asked.engine)->spill != SPILL_NEVER;
        for (const double *ram = usual_ram_gb; may_add_ram && *ram; ram++) {
            way.target.rig.host.memory_gb = *ram;
            if (try_way(search, &way))
                break;
        }
        way.target = *question->target;
        way.answer.scenario.settings = way.question.asked.settings;
        if (way.answer.scenario.settings.draft_max == DRAFT_BEST)
            way.answer.scenario.settings.draft_max = 1;
        if (isinf(way.answer.scenario.settings.n_parallel))
            way.answer.scenario.settings.n_parallel = 1;
        way.answer.prediction.verdict = VERDICT_DOES_NOT_RUN;
        double longest = 1024 * floor(longest_context(&way) / 1024);
        set_context(&way, longest);
        if (longest >= shortest_useful && longest < question->asked.workload.context)
            try_way(search, &way);
    }
}

typedef struct {
    const CatalogueModel *row;
    bool is_kin;
} Candidate;

static int compare_candidates(const void *first, const void *second)
{
    const Candidate *a = first;
    const Candidate *b = second;
    double gap = b->row->published_params - a->row->published_params;
    return a->is_kin != b->is_kin ? b->is_kin - a->is_kin : (gap > 0) - (gap < 0);
}

/* The largest that runs, of its maker's if there is one. */
static void try_smaller_models(Search *search, const ModelCatalogue *catalogue)
{
    const double least_bytes = 0.5; /* for a parameter */
    const Question *question = search->question;
    const char *name = question->subject->name ? question->subject->name : "";
    size_t stem = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z);
    double room = known_or(question->target->rig.device.memory_gb, 0) *
                      fmax(question_scenario(question).settings.n_gpus, 1) +
                  (memory_is_on_card(&question->target->rig.device)
                       ? known_or(question->target->rig.host.memory_gb, 0)
                       : 0);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    const GPtrArray *rows = model_catalogue_rows(catalogue);
    for (guint i = 0; i < rows->len; i++) {
        const CatalogueModel *row = rows->pdata[i];
        Candidate candidate = {row, stem && !g_ascii_strncasecmp(row->id, name, stem)};
        if (row->published_params < fmin(question->subject->shape.params, room * GIB / least_bytes))
            g_array_append_val(candidates, candidate);
    }
    g_array_sort(candidates, compare_candidates);
    for (guint i = 0; !search->best && i < candidates->len; i++) {
        SubjectOptions options = {g_array_index(candidates, Candidate, i).row->id, .params = NAN,
                                  .active_params = NAN, .size_gb = NAN,
                                  .engine = question_scenario(question).engine};
        g_autoptr(Subject) subject = subject_open(&options, catalogue, NULL);
        Way way;
        if (subject && way_init(&way, question, subject, NULL) && setup_check(&way.question, NULL))
            try_way(search, &way);
    }
}

Nearest *alternatives_nearest(const Question *question, const ModelCatalogue *catalogue)
{
    Search search = {question, NULL, INFINITY};
    g_autoptr(GPtrArray) others = other_quants(question);
    try_subject(&search, question->subject);
    for (guint i = 0; i < others->len; i++)
        if (bits_of(others->pdata[i]) < bits_of(question->subject))
            try_subject(&search, others->pdata[i]);
    if (!search.best)
        try_smaller_models(&search, catalogue);
    return search.best;
}
