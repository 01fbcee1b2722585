#include "fitter/evidence/points.h"

#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>
#include <string.h>

/* A Markdown table rounds sizes. Files further apart than this are two models under one name. */
static const double size_tolerance = 1.02;
/* Further apart, one processor has other memory modules or channels. */
static const double bandwidth_tolerance = 1.25;

/* A row, with what the other rows of its machine settle. */
typedef struct {
    Row *row;
    const char *machine;
    double bandwidth_gbs, all_threads;
} Member;

static int compare_numbers(double a, double b)
{
    return field_compare(&(Field){.type = FIELD_NUMBER}, &a, &b);
}

static int compare_devices(const void *a, const void *b)
{
    return row_compare(((const Member *)a)->row, ((const Member *)b)->row, KEY_DEVICE, KEY_DEVICE);
}

static int compare_machines(const void *a, const void *b)
{
    int order = compare_devices(a, b);
    return order ? order : text_compare(((const Member *)a)->machine, ((const Member *)b)->machine);
}

static int compare_builds(const void *a, const void *b)
{
    int order = compare_machines(a, b);
    return order ? order
                 : row_compare(((const Member *)a)->row, ((const Member *)b)->row, KEY_BUILD,
                               KEY_BUILD);
}

static int compare_bandwidths(const void *a, const void *b)
{
    return compare_numbers(((const Member *)a)->bandwidth_gbs, ((const Member *)b)->bandwidth_gbs);
}

/* But for the file's size. */
static int compare_cells(const void *first, const void *second)
{
    const Member *a = first;
    const Member *b = second;
    int order = scenario_generates(&b->row->observation.scenario) -
                scenario_generates(&a->row->observation.scenario);
    order = order ? order : compare_machines(a, b);
    order = order ? order : row_compare(a->row, b->row, KEY_MODEL, KEY_BUILD);
    return order ? order : compare_bandwidths(a, b);
}

static int compare_members(const void *a, const void *b)
{
    int order = compare_cells(a, b);
    return order ? order
                 : row_compare(((const Member *)a)->row, ((const Member *)b)->row, KEY_SPECS,
                               KEY_RATE);
}

/* Where the members end that agree with the first. */
static Member *run_end(Member *first, const Member *end, GCompareFunc compare)
{
    Member *next = first + 1;
    while (next < end && !compare(first, next))
        next++;
    return next;
}

/* What one of them knows holds for those that do not. */
static void fill_bandwidths(Member *first, const Member *end, double known_gbs)
{
    for (const Member *member = first; member < end; member++)
        known_gbs = fmax(known_gbs, member->bandwidth_gbs);
    for (Member *member = first; member < end; member++)
        member->bandwidth_gbs = known_or(member->bandwidth_gbs, known_gbs);
}

/* A measured bandwidth differs from day to day, so those that are near each other become their
 * median, in which each value counts once. */
static void join_bandwidths(Member *first, const Member *end)
{
    qsort(first, (size_t)(end - first), sizeof *first, compare_bandwidths);
    g_autofree double *values = g_new(double, end - first);
    while (first < end && known(first->bandwidth_gbs)) {
        size_t count = 0;
        Member *next = first;
        for (; next < end && next->bandwidth_gbs <= bandwidth_tolerance * first->bandwidth_gbs;
             next++)
            if (!count || next->bandwidth_gbs != values[count - 1])
                values[count++] = next->bandwidth_gbs;
        for (; first < next; first++)
            first->bandwidth_gbs = gsl_stats_median_from_sorted_data(values, 1, count);
    }
}

static void settle_device(Member *first, const Member *end, const Coefficients *base)
{
    const Scenario *it = &first->row->observation.scenario;
    const Group *before =
        coefficients_device(base, "tg", it->backend, it->device.id, it->hobbled == FLAG_YES);
    for (Member *own = first, *next; own < end; own = next) {
        next = run_end(own, end, compare_machines);
        double threads = before ? before->threads : NAN;
        for (const Member *member = own; member < next; member++)
            threads = fmax(threads, member->all_threads);
        for (Member *member = own; member < next; member++)
            member->all_threads = threads;
        fill_bandwidths(own, next, before ? before->device.bandwidth_gbs : NAN);
    }
    fill_bandwidths(first, end, NAN);
    for (Member *next; first < end; first = next) {
        next = run_end(first, end, compare_builds);
        join_bandwidths(first, next);
    }
}

/* A rebuild with other features is another build. */
static const char *name_build(Evidence *evidence, const Observation *row)
{
    g_autoptr(GString) label = g_string_new("unknown build");
    if (row->build || row->build_commit)
        g_string_printf(label, row->build ? "b%s" : "commit %s",
                        row->build ? row->build : row->build_commit);
    if (row->cpu_features)
        g_string_append_printf(label, " (%s)", row->cpu_features);
    return evidence_keep(evidence, label->str);
}

static const Row *typical_row(const Point *point)
{
    return point->rows[point->n_rows / 2];
}

/* From its rows. The machine and the bandwidth stay. */
static void describe(Point *point, Evidence *evidence)
{
    g_autofree double *rates = g_new(double, point->n_rows);
    for (guint i = 0; i < point->n_rows; i++)
        rates[i] = point->rows[i]->observation.tps;
    point->tps = gsl_stats_median(rates, 1, point->n_rows);
    const Observation *typical = &typical_row(point)->observation;
    Scenario scenario = observation_scenario(typical);
    scenario.machine = point->scenario.machine;
    if (!scenario.cards)
        scenario.device.bandwidth_gbs = point->scenario.device.bandwidth_gbs;
    point->scenario = scenario;
    point->contributor =
        typical->source_url && typical->source ? typical->source : typical->scenario.machine;
    point->build_name = name_build(evidence, typical);
}

static double size_of(const Member *member)
{
    return member->row->observation.scenario.sizes.tensors;
}

static void add_points(GArray *points, Member *first, const Member *end, Evidence *evidence)
{
    for (Member *next; first < end; first = next) {
        next = first + 1;
        while (next < end && !compare_cells(first, next) &&
               size_of(next) <= size_tolerance * size_of(first))
            next++;
        Point point = {
            .scenario = {.machine = first->machine, .device.bandwidth_gbs = first->bandwidth_gbs},
            .all_threads = first->all_threads,
            .rows = g_new(Row *, next - first)};
        for (; first < next; first++)
            point.rows[point.n_rows++] = first->row;
        describe(&point, evidence);
        g_array_append_val(points, point);
    }
}

static void clear_point(void *point)
{
    g_free(((Point *)point)->rows);
}

GArray *points_new(Evidence *evidence, const char *status, CellKind kind, const Constants *base)
{
    g_autoptr(GPtrArray) rows = evidence_rows(evidence, status);
    g_autofree Member *members = g_new(Member, rows->len + 1);
    const Member *end = members + rows->len;
    for (guint i = 0; i < rows->len; i++) {
        const Scenario *it = &((Row *)rows->pdata[i])->observation.scenario;
        members[i] = (Member){rows->pdata[i], kind == CELLS_BY_MACHINE ? it->machine : NULL,
                              it->device.bandwidth_gbs > 0 ? it->device.bandwidth_gbs : NAN,
                              it->settings.n_threads};
    }
    qsort(members, rows->len, sizeof *members, compare_builds);
    Coefficients coefficients = constants_coefficients(base);
    for (Member *first = members, *next; first < end; first = next) {
        next = run_end(first, end, compare_devices);
        settle_device(first, next, &coefficients);
    }
    qsort(members, rows->len, sizeof *members, compare_members);
    GArray *points = g_array_new(FALSE, FALSE, sizeof(Point));
    g_array_set_clear_func(points, clear_point);
    add_points(points, members, end, evidence);
    return points;
}

static void select_rows(Point *point, Evidence *evidence)
{
    guint before = point->n_rows;
    point->n_rows = 0;
    for (guint i = 0; i < before; i++) {
        Row *row = point->rows[i];
        if (!row)
            continue;
        const char *reason = point->unused  ? point->unused
                             : row->is_copy ? ROW_GIVEN_TWICE
                                            : row->doubt;
        if (reason)
            row_leave_out(row, reason);
        else
            point->rows[point->n_rows++] = row;
    }
    if (point->n_rows && point->n_rows < before)
        describe(point, evidence);
}

void points_select(Evidence *evidence, GArray *points)
{
    guint kept = 0;
    for (guint i = 0; i < points->len; i++) {
        Point point = g_array_index(points, Point, i);
        g_array_index(points, Point, i).rows = NULL;
        select_rows(&point, evidence);
        if (point.n_rows)
            g_array_index(points, Point, kept++) = point;
        else
            clear_point(&point);
    }
    g_array_set_size(points, kept);
}

void points_mark_rows(const GArray *points)
{
    for (guint i = 0; i < points->len; i++) {
        const Point *point = &g_array_index(points, Point, i);
        for (Row **row = point->rows; row < point->rows + point->n_rows; row++) {
            if (point->unused) {
                row_leave_out(*row, point->unused);
            } else {
                (*row)->status = ROW_FITTED;
                (*row)->reason = NULL;
            }
        }
    }
}

bool point_same_device(const Point *a, const Point *b)
{
    const Scenario *one = &a->scenario;
    const Scenario *other = &b->scenario;
    return one->workload.test == other->workload.test && one->backend == other->backend &&
           one->device.id == other->device.id && one->hobbled == other->hobbled;
}

bool point_same_machine(const Point *a, const Point *b)
{
    return point_same_device(a, b) && a->scenario.machine == b->scenario.machine;
}

/* Of what differs from the row before, so a column that is added later does not show while it is
 * empty. */
static void add_changes(GChecksum *sum, const Row *row, const Row *before)
{
    for (RowKey key = 0; key < KEY_RATE; key++) {
        for (const Field *field = row_key_fields(key); field->name; field++) {
            if (before ? !field_compare(field, row, before) : !field_is_known(field, row))
                continue;
            char number[NUMBER_TEXT_SIZE];
            const char *text = field_format(field, row, number);
            g_checksum_update(sum, (const guchar *)field->name, -1);
            g_checksum_update(sum, (const guchar *)(text ? text : ""),
                              text ? (gssize)strlen(text) + 1 : 1);
        }
    }
}

char *points_digest(const Point *const *points, size_t count)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < count; i++) {
        add_changes(sum, typical_row(points[i]), i ? typical_row(points[i - 1]) : NULL);
        g_checksum_update(sum, (const guchar *)&points[i]->tps, sizeof points[i]->tps);
    }
    return g_strdup(g_checksum_get_string(sum));
}
