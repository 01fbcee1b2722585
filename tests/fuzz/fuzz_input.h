/* What the fuzzers of logs and of tables share: reading the bytes as an input, and fitting them. */
#pragma once

#include "tests/fuzz/fuzz.h"

#include "fitter/constants/builtin.h"
#include "fitter/constants/file.h"
#include "fitter/evidence/selection.h"
#include "fitter/fit/refit.h"
#include "fitter/import/input.h"

static bool on_row(void *evidence, const Observation *row, size_t line, GError **error)
{
    for (const Field *field = observation_fields; field->name; field++) {
        char number[NUMBER_TEXT_SIZE];
        const char *text = field_format(field, row, number);
        g_assert_true(!text || g_utf8_validate(text, -1, NULL));
    }
    g_assert_false(row->tps < 0 || isinf(row->tps));
    g_autoptr(GString) scratch = g_string_new(NULL);
    Row full = {*row, .input = "input", .line = (double)line, .is_given = true};
    return selection_unusable(row, scratch) || evidence_add(evidence, &full, error);
}

static void on_no_rate(G_GNUC_UNUSED void *evidence, const char *reason, G_GNUC_UNUSED size_t line)
{
    g_assert_nonnull(reason);
}

static void on_note(G_GNUC_UNUSED void *evidence, const char *text)
{
    g_assert_nonnull(text);
}

/* Whatever is fitted must open again as the same constants. */
static void check_fit(Evidence *evidence, const Constants *base)
{
    FitPlan plan = {base, base, NULL, (const char *[]){NULL}, .min_devices = 1};
    g_autoptr(Constants) fitted = refit(evidence, plan, NULL);
    refit_name(fitted, "2030-01-01.1");
    g_autoptr(cJSON) json = constants_to_json(fitted);
    g_autofree char *text = json_print(json, false);
    g_autoptr(GError) error = NULL;
    g_autoptr(cJSON) parsed = json_parse(text, "fitted", 1, &error);
    g_autoptr(Constants) again = parsed ? constants_from_json(parsed, "fitted", &error) : NULL;
    g_assert_no_error(error);
    g_assert_true(again && !again->edited);
}

static void fuzz_input(const uint8_t *data, size_t size, bool also_fit)
{
    static Catalogues catalogues;
    static Constants *base;
    if (!base) {
        catalogues_load(&catalogues, NULL, NULL, NULL);
        base = builtin_constants("2026-09-30.1", NULL);
    }
    g_autoptr(Evidence) evidence = evidence_new();
    g_autoptr(TextReader) text = text_open_memory("input", (const char *)data, size);
    g_autoptr(GError) error = NULL;
    Sink sink = {&catalogues, NULL, NAN, on_row, on_no_rate, on_note, .data = evidence};
    bool read = input_read(text, &sink, &error);
    g_assert_true(read == !error);
    if (read && also_fit && evidence->rows->len)
        check_fit(evidence, base);
}
