#include "fitter/compare/report.h"

#include "fitter/compare/gate.h"
#include "harness/record/group.h"
#include "harness/scenario/engine_traits.h"

static const double least_length_share = 0.9;

#define FIGURE_COLUMNS(key, title, type, decimals)                                                 \
    {"candidate_" key, title, type, decimals}, {"baseline_" key, "was", type, decimals},
#define FIGURE_KEYS(key, ...) "candidate_" key, "baseline_" key,

static const Column pair_columns[] = {
    {"comparison", NULL, CELL_TEXT, 0},
    {"baseline", NULL, CELL_TEXT, 0},
    {"candidate", NULL, CELL_TEXT, 0},
    {"machine", NULL, CELL_TEXT, 0},
    {"engine", NULL, CELL_TEXT, 0},
    {"model", "Model", CELL_TEXT, 0},
    {"quant", "Quant", CELL_TEXT, 0},
    {"track", "Track", CELL_TEXT, 0},
    {"with", "With", CELL_TEXT, 0},
    {"content", NULL, CELL_TEXT, 0},
    {"baseline_tps", "Baseline", CELL_NUMBER, 1},
    {"baseline_n", "N", CELL_NUMBER, 0},
    {"candidate_tps", "Tokens/s", CELL_NUMBER, 1},
    {"candidate_n", "N", CELL_NUMBER, 0},
    {"ratio", "Ratio", CELL_NUMBER, 3},
    {"low", "Low", CELL_NUMBER, 3},
    {"high", "High", CELL_NUMBER, 3},
    {"baseline_series", NULL, CELL_NUMBER, 0},
    {"candidate_series", NULL, CELL_NUMBER, 0},
    {"verdict", "Verdict", CELL_TEXT, 0},
    {"gate", "Gate", CELL_TEXT, 0},
    REPORT_FIGURES(FIGURE_COLUMNS) /* and: */
    {"notes", "Notes", CELL_TEXT, 0},
    {0},
};

static const char *const optional_columns[] = {"with", "gate", REPORT_FIGURES(FIGURE_KEYS) NULL};

const char *const report_figure_keys[] = {REPORT_FIGURES(REPORT_FIGURE_KEY) NULL};

static const char *or_unknown(const char *text)
{
    return text ? text : "unknown";
}

static const char *verdict_of(Ratio ratio)
{
    if (!known(ratio.low))
        return "too few runs";
    return ratio.low > 1 ? "faster" : ratio.high < 1 ? "slower" : "no difference shown";
}

static const char *kind_of(Axis axis, const Record *a, const Record *b)
{
    static const char *const kinds[] = {"hardware",      "engines",   "backends", "builds",
                                        "quantisations", "arguments", "settings"};
    return rules_are_packages(axis, a, b) ? "packages" : kinds[MIN(axis, BY_SETUP)];
}

static void note_if(GString *notes, bool applies, const char *whose, const char *what)
{
    if (applies)
        g_string_append_printf(notes, "%s%s%s", notes->len ? "; " : "", whose, what);
}

double report_figure(const Entry *entry, const char *key)
{
    return g_str_equal(key, "measured_acceptance") ? group_acceptance(entry->runs)
                                                   : group_median(entry->runs, key).median;
}

void report_conditions(GString *notes, const Entry *entry, const char *whose)
{
    guint on_battery = 0, throttled = 0;
    for (guint i = 0; i < entry->runs->len; i++) {
        const Record *run = entry->runs->pdata[i];
        on_battery += run->state.on_battery == FLAG_YES;
        throttled += run->state.throttled == FLAG_YES;
    }
    note_if(notes, entry->first->acceptance_forced == FLAG_YES, whose, "forced acceptance");
    note_if(notes, group_was_disturbed(entry->runs), whose, "other load");
    note_if(notes, on_battery, whose, "on battery");
    note_if(notes, throttled, whose, "throttled");
    note_if(notes, fabs(group_median(entry->runs, NULL).drift) > 0, whose, "drift");
    note_if(notes,
            !text_is(entry->first->test, "pp") &&
                group_median(entry->runs, "hit_rate").median < least_length_share,
            whose, "stopped early");
}

static void add_row(Table *table, Axis axis, const Pair *pair, double percent)
{
    const Record *a = pair->baseline->first, *b = pair->candidate->first;
    g_autofree char *quants =
        axis == BY_QUANT || rules_are_packages(axis, a, b)
            ? g_strdup_printf("%s against %s", or_unknown(b->quant), or_unknown(a->quant))
            : g_strdup(a->quant ? a->quant : b->quant);
    g_autofree char *with = side_setting(axis, b, a);
    const char *texts[] = {kind_of(axis, a, b),
                           side_name(axis, a, b),
                           side_name(axis, b, a),
                           b->machine,
                           b->label,
                           a->model,
                           quants,
                           a->track,
                           with,
                           b->settings.content};
    double numbers[] = {pair->ratio.baseline,
                        pair->baseline->runs->len,
                        pair->ratio.candidate,
                        pair->candidate->runs->len,
                        pair->ratio.ratio,
                        pair->ratio.low,
                        pair->ratio.high,
                        (double)pair->baseline->series,
                        (double)pair->candidate->series};
    table_add_texts(table, texts, G_N_ELEMENTS(texts));
    table_add_numbers(table, numbers, G_N_ELEMENTS(numbers));
    g_autoptr(GString) notes = g_string_new(NULL);
    report_conditions(notes, pair->candidate, "");
    report_conditions(notes, pair->baseline, "baseline: ");
    table_add_text(table, verdict_of(pair->ratio));
    table_add_text(table, known(percent) ? gate_names[gate_of_ratio(pair->ratio, percent)] : NULL);
    for (const char *const *key = report_figure_keys; *key; key++) {
        table_add_number(table, report_figure(pair->candidate, *key));
        table_add_number(table, report_figure(pair->baseline, *key));
    }
    table_add_text(table, notes->len ? notes->str : NULL);
}

G_GNUC_PRINTF(2, 3) static void add_caveat(Section *section, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(section->caveats, text, g_str_equal, NULL))
        g_ptr_array_add(section->caveats, g_steal_pointer(&text));
}

void report_add_meanings(Section *section, const Record *run)
{
    if (run->acceptance_forced == FLAG_YES)
        add_caveat(section, "Acceptance was forced, so the rate holds only for a text whose drafts "
                            "are accepted as often.");
    else if (settings_speculate(&run->settings) &&
             (run->synthetic == FLAG_YES || !run->settings.content))
        add_caveat(section, "Acceptance with %s says nothing of that in real use.",
                   run->synthetic == FLAG_YES ? "random weights" : "filler text");
    if (side_is_turn(run))
        add_caveat(section, "The rate of %s is that of the new tokens after the cached ones.",
                   run->track);
}

static void add_side_caveats(Section *section, Axis axis, const Record *run, const Record *other)
{
    const char *name = side_name(axis, run, other);
    if (run->hobbled == FLAG_YES)
        add_caveat(section, "%s leaves the processor's vector instructions unused.", name);
    if (axis != BY_ENGINE || !g_strcmp0(run->engine, other->engine))
        return;
    if (run->engine_args)
        add_caveat(section, "%s ran with the arguments %s.", name, run->engine_args);
    if (!g_strcmp0(run->output_count_source, "engine"))
        add_caveat(section, "%s times itself, with no sampling and no HTTP.", name);
    if (engine_traits(run->engine)->allocates_late && !g_strcmp0(run->test, "pp"))
        add_caveat(section, "%s's prefill time can include allocating its whole context.",
                   engine_traits(run->engine)->title);
}

static void add_caveats(Section *section, Axis axis, const Pair *pair)
{
    const Record *a = pair->baseline->first, *b = pair->candidate->first;
    if (group_was_disturbed(pair->baseline->runs) || group_was_disturbed(pair->candidate->runs))
        add_caveat(section, "Other programs were busy, which can be the whole difference. Measure "
                            "again on an idle machine.");
    if (rules_are_packages(axis, a, b))
        add_caveat(section, "The weight formats differ (%s against %s), not only the engines.",
                   b->model_format, a->model_format);
    if (axis == BY_ENGINE && fabs(a->settings.n_threads - b->settings.n_threads) > 0)
        add_caveat(section, "The engines drive the GPU with %.0f against %.0f threads.",
                   b->settings.n_threads, a->settings.n_threads);
    g_autoptr(GString) settings = g_string_new(NULL);
    if (axis == BY_ARGS)
        rules_set_by_arguments(b, a, settings);
    if (settings->len)
        add_caveat(section, "The arguments change %s.", settings->str);
    report_add_meanings(section, b);
    report_add_meanings(section, a);
    add_side_caveats(section, axis, b, a);
    add_side_caveats(section, axis, a, b);
    g_autoptr(GString) unchecked = g_string_new(NULL);
    rules_unchecked(axis, a, b, unchecked);
    if (unchecked->len)
        add_caveat(section, "Not reported, so not checked: %s.", unchecked->str);
    if (!known(pair->ratio.low))
        add_caveat(section, "A verdict needs %d runs on each side.", RATIO_LEAST_RUNS);
    else if (pair->baseline->series == 1 || pair->candidate->series == 1)
        add_caveat(section, "With one start on a side, the interval assumes that a fresh start "
                            "moves the speed as much as its runs scatter. --starts 3 measures it.");
    if (a->settings.n_parallel > 1 || b->settings.n_parallel > 1)
        add_caveat(section, "The rate of several requests at once is their total.");
}

/* Adds ", value", or ", b's against a's". */
static void add_setup(GString *title, const char *a, const char *b)
{
    if (a && b && !g_str_equal(a, b))
        g_string_append_printf(title, ", %s against %s", b, a);
    else if (a || b)
        g_string_append_printf(title, ", %s", a ? a : b);
}

static char *title_of(Axis axis, const Pair *pair)
{
    const Record *a = pair->baseline->first, *b = pair->candidate->first;
    GString *title = g_string_new(NULL);
    g_string_printf(title, "%s against %s: comparison of %s", side_name(axis, b, a),
                    side_name(axis, a, b), kind_of(axis, a, b));
    if (axis != BY_DEVICE && a->machine)
        g_string_append_printf(title, " on %s", a->machine);
    if (axis != BY_ENGINE)
        add_setup(title, pair->baseline->label, pair->candidate->label);
    if (axis != BY_BACKEND)
        add_setup(title, a->backend, b->backend);
    return g_string_free(title, FALSE);
}

void section_free(Section *section)
{
    g_free(section->title);
    table_free(section->table);
    g_ptr_array_unref(section->caveats);
    g_free(section);
}

GPtrArray *report_sections(const Comparison *comparison, double percent)
{
    GPtrArray *sections = g_ptr_array_new_with_free_func((GDestroyNotify)section_free);
    Section *section = NULL;
    for (guint i = 0; i < comparison->pairs->len; i++) {
        const Pair *pair = &g_array_index(comparison->pairs, Pair, i);
        g_autofree char *title = title_of(comparison->axis, pair);
        if (!section || !g_str_equal(section->title, title)) {
            section = g_new(Section, 1);
            *section = (Section){g_steal_pointer(&title), table_new(pair_columns),
                                 g_ptr_array_new_with_free_func(g_free)};
            g_ptr_array_add(sections, section);
        }
        add_row(section->table, comparison->axis, pair, percent);
        add_caveats(section, comparison->axis, pair);
    }
    for (guint i = 0; i < sections->len; i++)
        table_hide_empty(((Section *)sections->pdata[i])->table, optional_columns);
    return sections;
}

static char *reason_of(Axis axis, const Unpaired *unpaired)
{
    if (unpaired->entry->side == NO_SIDE)
        return g_strdup_printf("its %s is not reported", axis_names[axis]);
    if (!unpaired->nearest)
        return g_strdup_printf("no other %s has a valid run of this track", axis_names[axis]);
    const Record *run = unpaired->entry->first, *other = unpaired->nearest->first;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s also differs in ", side_name(axis, other, run));
    if (!rules_confounders(axis, other, run, text))
        g_string_printf(text, "the baseline has no valid run of it");
    return g_string_free(text, FALSE);
}

Table *report_unpaired(const Comparison *comparison)
{
    static const Column columns[] = {{"side", "Side", CELL_TEXT, 0},
                                     {"machine", "Machine", CELL_TEXT, 0},
                                     {"engine", "Engine", CELL_TEXT, 0},
                                     {"model", "Model", CELL_TEXT, 0},
                                     {"quant", "Quant", CELL_TEXT, 0},
                                     {"track", "Track", CELL_TEXT, 0},
                                     {"status", "Status", CELL_TEXT, 0},
                                     {"reason", "Reason", CELL_TEXT, 0},
                                     {0}};
    Table *table = table_new(columns);
    for (guint i = 0; i < comparison->unpaired->len; i++) {
        const Unpaired *unpaired = &g_array_index(comparison->unpaired, Unpaired, i);
        const Record *run = unpaired->entry->first;
        g_autofree char *reason = reason_of(comparison->axis, unpaired);
        const char *texts[] = {side_name(comparison->axis, run, NULL),
                               run->machine,
                               run->label,
                               run->model,
                               run->quant,
                               run->track,
                               unpaired->is_refused ? "confounded" : "no counterpart",
                               reason};
        table_add_texts(table, texts, G_N_ELEMENTS(texts));
    }
    return table;
}

char *report_refusal(Axis axis, const Unpaired *unpaired)
{
    const Record *run = unpaired->entry->first;
    g_autofree char *reason = reason_of(axis, unpaired);
    return g_strdup_printf("%s on %s, %s: %s", side_name(axis, run, NULL), or_unknown(run->model),
                           run->track, reason);
}
