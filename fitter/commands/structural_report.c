#include "fitter/commands/structural_report.h"

#include "fitter/commands/change_report.h"
#include "fitter/publish/validation_table.h"

enum { MOST_MACHINE_LINES = 200 };

static double distance(const Group *machine)
{
    return known_or(fabs(log(machine->against_kind)), 0);
}

static int furthest_first(const void *a, const void *b)
{
    double lead = distance(*(const Group *const *)b) - distance(*(const Group *const *)a);
    return (lead > 0) - (lead < 0);
}

void structural_report_machines(GString *out, const Evidence *evidence, const Constants *fitted)
{
    g_autoptr(GHashTable) given = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < evidence->rows->len; i++)
        if (evidence_row(evidence, i)->is_given)
            g_hash_table_add(given, (char *)row_machine(evidence_row(evidence, i)));
    g_autoptr(GPtrArray) machines = g_ptr_array_new();
    for (guint i = 0; i < fitted->groups->len; i++) {
        Group *group = &g_array_index(fitted->groups, Group, i);
        if (group->machine && g_hash_table_contains(given, group->machine))
            g_ptr_array_add(machines, group);
    }
    guint count = machines->len;
    if (!count)
        return;
    g_ptr_array_sort(machines, furthest_first);
    g_ptr_array_set_size(machines, (int)MIN(count, MOST_MACHINE_LINES));
    g_autoptr(Table) table = machine_table(machines);
    report_line(g_string_append_c(out, '\n'),
                "Each machine's rates against a typical one of its kind, by a fit without them");
    table_write(table, TABLE_TERMINAL, out);
    if (count > machines->len)
        report_line(out, "... and %u that are nearer to their kind.", count - machines->len);
    report_line(out,
                "A device's name answers for a typical machine, and predict --machine NAME for "
                "one of these.");
}

static const char *judge(const Score *change)
{
    return !known(change->mean_low)                           ? "too few contributors to tell"
           : change->mean_high < 0 && change->median_low <= 0 ? "better"
           : change->median_high < 0 && change->mean_low <= 0 ? "better"
           : change->mean_low > 0 && change->median_high >= 0 ? "worse"
           : change->median_low > 0 && change->mean_high >= 0 ? "worse"
                                                              : "no difference is shown";
}

static void add_comparisons(GString *out, const GArray *comparisons)
{
    static const Column columns[] = {{"test", "Test", CELL_TEXT, 0},
                                     {"group", "Of", CELL_TEXT, 0},
                                     {"machines", "Machines", CELL_NUMBER, 0},
                                     {"mean_error", "Mean", CELL_PERCENT, 1},
                                     {"mean_change", "Change", CELL_PERCENT, 1},
                                     {"mean_low", "from", CELL_PERCENT, 1},
                                     {"mean_high", "to", CELL_PERCENT, 1},
                                     {"median_error", "Median", CELL_PERCENT, 1},
                                     {"median_change", "Change", CELL_PERCENT, 1},
                                     {"median_low", "from", CELL_PERCENT, 1},
                                     {"median_high", "to", CELL_PERCENT, 1},
                                     {"verdict", "This form is", CELL_TEXT, 0},
                                     {0}};
    g_autoptr(Table) table = table_new(columns);
    for (guint i = 0; i < comparisons->len; i++) {
        const Comparison *it = &g_array_index(comparisons, Comparison, i);
        const Score *change = &it->change;
        const double figures[] = {
            it->rival.machines,   it->rival.mean_error, change->mean_error,
            change->mean_low,     change->mean_high,    it->rival.median_error,
            change->median_error, change->median_low,   change->median_high};
        table_add_text(table, test_words(it->test));
        table_add_text(table, change->name                    ? change->name
                              : change->given_own == FLAG_YES ? "a machine's other models"
                                                              : "all points");
        table_add_numbers(table, figures, G_N_ELEMENTS(figures));
        table_add_text(table, judge(change));
    }
    g_string_append_c(out, '\n');
    if (!comparisons->len) {
        report_line(out, "The forms cannot be compared: that needs rows of two devices or more.");
        return;
    }
    report_line(out,
                "The built-in form's errors, and how this form changes them on the same folds, "
                "with 90 %% intervals");
    table_write(table, TABLE_TERMINAL, out);
}

void structural_report_fit(GString *out, const StructuralOutcome *outcome, const Constants *fitted)
{
    const Convergence *convergence = &outcome->convergence;
    if (outcome->has_new_pool) {
        g_autoptr(Table) table = validation_table(fitted->groups, false);
        report_line(g_string_append_c(out, '\n'),
                    "Structural formula: errors on what was left out of the fit, each machine "
                    "counting once, with 90 %% intervals");
        table_write(table, TABLE_TERMINAL, out);
    }
    if (outcome->comparisons)
        add_comparisons(out, outcome->comparisons);
    if (outcome->has_held_pool)
        report_line(g_string_append_c(out, '\n'),
                    "The base has an older form, or its covariance is damaged, so the rows moved "
                    "their own machines and no typical one.");
    if (convergence->unconverged)
        report_line(g_string_append_c(out, '\n'),
                    "The solver did not converge in %d of %d fits: its last step still moved the "
                    "rates by %.1f %%. Look for rows that contradict each other.",
                    convergence->unconverged, convergence->solutions,
                    100 * convergence->worst_change);
    else if (convergence->solutions)
        report_line(g_string_append_c(out, '\n'), "The solver converged, in at most %d steps.",
                    convergence->most_steps);
}
