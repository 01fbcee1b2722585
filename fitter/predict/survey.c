#include "fitter/predict/survey.h"

#include "fitter/advice/listing.h"
#include "fitter/language/language.h"
#include "fitter/predict/measured.h"
#include "fitter/predict/setup.h"

typedef struct {
    Listing listing; /* first, for listing_compare */
    const char *name, *variant;
    double size;
} Entry;

#define RESULT_COLUMNS                                                                             \
    {"n_gpus", NULL, CELL_NUMBER, 0}, {"ram_gb", NULL, CELL_NUMBER, 0},                            \
        {"n_parallel", "Requests", CELL_NUMBER, 0}, {"need_gb", "Needs GB", CELL_NUMBER, 1},       \
        {"ram_share", "In RAM", CELL_PERCENT, 0}, {"predicted_tps", "Tokens/s", CELL_NUMBER, 1},   \
        {"low_tps", "Low", CELL_NUMBER, 1}, {"high_tps", "High", CELL_NUMBER, 1},                  \
        {"verdict", "Verdict", CELL_TEXT, 0}, {"reason", NULL, CELL_TEXT, 0},                      \
    {                                                                                              \
        "asterisk", "* Not calibrated", CELL_TEXT, 0                                               \
    }

static const Column device_columns[] = {{"device", "Device", CELL_TEXT, 0},
                                        {"backend", "Backend", CELL_TEXT, 0},
                                        {"memory_gb", "Memory GB", CELL_NUMBER, 0},
                                        RESULT_COLUMNS,
                                        {0}};
static const Column model_columns[] = {{"model", "Model", CELL_TEXT, 0},
                                       {"quant", "Quantisation", CELL_TEXT, 0},
                                       {"params_b", "Parameters B", CELL_NUMBER, 1},
                                       RESULT_COLUMNS,
                                       {0}};

static void count_left_out(Survey *survey, Verdict verdict)
{
    *(verdict == VERDICT_UNKNOWN ? &survey->not_known : &survey->not_running) += 1;
}

static Table *tabulate(GArray *entries, const Column *columns)
{
    Table *table = table_new(columns);
    g_array_sort(entries, listing_compare);
    for (guint i = 0; i < entries->len; i++) {
        const Entry *entry = &g_array_index(entries, Entry, i);
        const Listing *listing = &entry->listing;
        g_autofree char *reason = reason_english(&listing->reason);
        g_autofree char *asterisk =
            listing->asterisk.code ? reason_english(&listing->asterisk) : NULL;
        double figures[] = {entry->size,         listing->n_gpus,          listing->ram_gb,
                            listing->n_parallel, listing->need_bytes / GB, listing->ram_share,
                            listing->rate.tps,   listing->rate.low_tps,    listing->rate.high_tps};
        table_add_texts(table, (const char *[]){entry->name, entry->variant}, 2);
        table_add_numbers(table, figures, G_N_ELEMENTS(figures));
        table_add_texts(table, (const char *[]){verdict_name(listing->verdict), reason, asterisk},
                        3);
    }
    return table;
}

/* As --device takes it. */
static const char *name_rig(const char *id, const Listing *listing, GStringChunk *strings)
{
    g_autoptr(GString) name = g_string_new(NULL);
    if (listing->n_gpus > 1)
        g_string_printf(name, "%gx ", listing->n_gpus);
    g_string_append(name, id);
    if (listing->adds_ram)
        g_string_append_printf(name, " + %gGB RAM", listing->ram_gb);
    return g_string_chunk_insert(strings, name->str);
}

void survey_devices(Survey *survey, const Question *question, const TargetOptions *options,
                    const DeviceCatalogue *catalogue)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    Coefficients coefficients;
    Advisor advisor = question_advisor(question, &coefficients);
    advisor.skips_prefill = true;
    Scenario asked = question_scenario(question);
    asked.backend =
        options->backend ? target_backend(options->backend, question->constants, NULL) : NULL;
    const GPtrArray *devices = device_list(catalogue);
    for (guint i = 0; i < devices->len; i++) {
        Listing listings[MOST_LISTINGS];
        Verdict verdict = VERDICT_UNKNOWN;
        Scenario rig = asked;
        rig.device = *(const Device *)devices->pdata[i];
        measured_complete(&rig.device,
                          measured_find(question->constants, rig.device.id, rig.backend));
        int count = listings_of_device(&advisor, &rig, target_figures(options), listings, &verdict);
        if (!count)
            count_left_out(survey, verdict);
        for (const Listing *listing = listings; listing - listings < count; listing++) {
            Entry entry = {*listing, name_rig(rig.device.id, listing, strings), rig.backend,
                           listing->memory_gb};
            g_array_append_val(entries, entry);
        }
    }
    survey->table = tabulate(entries, device_columns);
}

void survey_models(Survey *survey, const Question *question, const SubjectOptions *options,
                   const ModelCatalogue *catalogue)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    Coefficients coefficients;
    Advisor advisor = question_advisor(question, &coefficients);
    /* The listings borrow from them. */
    g_autoptr(GPtrArray) subjects = g_ptr_array_new_with_free_func((GDestroyNotify)subject_free);
    const GPtrArray *rows = model_catalogue_rows(catalogue);
    for (guint i = 0; i < rows->len; i++) {
        const CatalogueModel *row = rows->pdata[i];
        if (!model_catalogue_lists(catalogue, row))
            continue;
        SubjectOptions one = *options;
        one.model = row->id;
        Question asked = *question;
        Subject *subject = subject_open(&one, catalogue, NULL);
        if (!subject) {
            count_left_out(survey, VERDICT_UNKNOWN);
            continue;
        }
        g_ptr_array_add(subjects, subject);
        asked.subject = subject;
        asked.skips_prefill = true;
        if (!setup_check(&asked, NULL)) {
            count_left_out(survey, VERDICT_DOES_NOT_RUN);
            continue;
        }
        Answer answer;
        Entry entry = {.name = row->id, subject->quant, subject->shape.params / 1e9};
        question_ask(&asked, &answer);
        if (listing_of(&advisor, &answer, &entry.listing))
            g_array_append_val(entries, entry);
        else
            count_left_out(survey, answer.prediction.verdict);
    }
    survey->table = tabulate(entries, model_columns);
}
