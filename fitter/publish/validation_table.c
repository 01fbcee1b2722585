#include "fitter/publish/validation_table.h"

#include "fitter/formula/cases.h"

static const Column columns[] = {
    {"test", "Test", CELL_TEXT, 0},
    {"left_out", "Left out", CELL_TEXT, 0},
    {"group", "Of", CELL_TEXT, 0},
    {"points", "Points", CELL_NUMBER, 0},
    {"machines", "Machines", CELL_NUMBER, 0},
    {"contributors", NULL, CELL_NUMBER, 0},
    {"mean_error", "Mean", CELL_PERCENT, 1},
    {"mean_low", "from", CELL_PERCENT, 0},
    {"mean_high", "to", CELL_PERCENT, 0},
    {"median_error", "Median", CELL_PERCENT, 1},
    {"median_low", "from", CELL_PERCENT, 0},
    {"median_high", "to", CELL_PERCENT, 0},
    {"below", "Under span", CELL_PERCENT, 0},
    {"coverage", "In span", CELL_PERCENT, 0},
    {"above", "Over span", CELL_PERCENT, 0},
    {"half_width", "Span (±)", CELL_PERCENT, 0},
    {"classic_mean_error", NULL, CELL_PERCENT, 1},
    {"classic_coverage", NULL, CELL_PERCENT, 0},
    {"note", NULL, CELL_TEXT, 0},
    {0},
};

static void add_score(Table *table, const Group *group, const Score *score, LeftOutKind kind)
{
    if (!known(score->points))
        return;
    g_autofree char *name =
        g_strjoin(" ", group->backend ? group->backend : "all backends", group->device.id, NULL);
    table_add_text(table, test_words(group->test));
    table_add_text(table, kind == LEFT_OUT_MODELS      ? "models"
                          : known(score->contributors) ? "contributors"
                                                       : "devices");
    table_add_text(table, score->name ? score->name : name);
    const double figures[] = {score->points,          known_or(score->machines, score->devices),
                              score->contributors,    score->mean_error,
                              score->mean_low,        score->mean_high,
                              score->median_error,    score->median_low,
                              score->median_high,     score->below,
                              score->coverage,        score->above,
                              score->half_width,      score->classic_mean_error,
                              score->classic_coverage};
    table_add_numbers(table, figures, G_N_ELEMENTS(figures));
    table_add_text(table, group->hobbled == FLAG_YES ? HOBBLED_NOTE : NULL);
}

Table *validation_table(const GArray *groups, bool by_backend)
{
    Table *table = table_new(columns);
    for (LeftOutKind kind = LEFT_OUT_KINDS; kind-- > 0;) {
        for (guint i = 0; i < groups->len; i++) {
            const Group *group = &g_array_index(groups, Group, i);
            for (size_t j = 0; j < group->n_cases; j++)
                if ((group->cases[j].given_own == FLAG_YES) == (kind == LEFT_OUT_MODELS))
                    add_score(table, group, &group->cases[j], kind);
            if (by_backend || !group->backend)
                add_score(table, group, &group->held_out[kind], kind);
        }
    }
    return table;
}

const Score *validation_headline(const Group *pool)
{
    const Score *score = case_score(pool, CASE_ONE_GPU, LEFT_OUT_DEVICES);
    return score ? score : group_score(pool);
}

static const char *judge(const Group *machine)
{
    return machine->hobbled == FLAG_YES                 ? HOBBLED_NOTE
           : machine->against_kind < machine->kind_low  ? "slower than its kind's span"
           : machine->against_kind > machine->kind_high ? "faster than its kind's span"
           : known(machine->against_kind)               ? "within its kind's span"
                                                        : "nothing to compare it with";
}

Table *machine_table(const GPtrArray *groups)
{
    static const Column machine_columns[] = {
        {"machine", "Machine", CELL_TEXT, 0}, {"device", "Device", CELL_TEXT, 0},
        {"backend", "Backend", CELL_TEXT, 0}, {"test", "Test", CELL_TEXT, 0},
        {"points", "Points", CELL_NUMBER, 0}, {"against_kind", "Against its kind", CELL_PERCENT, 0},
        {"kind_low", NULL, CELL_PERCENT, 0},  {"kind_high", NULL, CELL_PERCENT, 0},
        {"note", "Note", CELL_TEXT, 0},       {0},
    };
    Table *table = table_new(machine_columns);
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = groups->pdata[i];
        if (!group->machine)
            continue;
        const char *names[] = {group->machine, group->device.id, group->backend,
                               test_words(group->test)};
        const double figures[] = {group->points, group->against_kind - 1, group->kind_low - 1,
                                  group->kind_high - 1};
        table_add_texts(table, names, G_N_ELEMENTS(names));
        table_add_numbers(table, figures, G_N_ELEMENTS(figures));
        table_add_text(table, judge(group));
    }
    return table;
}
