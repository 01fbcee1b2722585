#include "fitter/predict/advice.h"

#include "fitter/language/language.h"
#include "fitter/predict/measured.h"

/* Sets the path or the repository that the command gives for it. */
static void locate_draft(Answer *answer, const Subject *draft, ModelAddress *weights,
                         GStringChunk *strings)
{
    const char *engine = answer->scenario.engine;
    ModelAddress own = subject_weights(draft, engine, strings);
    const char **name = &answer->scenario.settings.draft_model;
    if (!own.path && own.repo && own.tag && engine_traits(engine)->is_llama_cpp) {
        g_autofree char *labelled = g_strjoin(":", own.repo, own.tag, NULL);
        weights->draft_repo = g_string_chunk_insert(strings, labelled);
    }
    *name = own.path ? own.path : own.repo && !engine_takes_gguf(engine) ? own.repo : "DRAFT-MODEL";
}

static void add_command(Advice *advice, const Question *question)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    Answer answer = advice->answer;
    ModelAddress weights = subject_weights(question->subject, answer.scenario.engine, strings);
    if (question->draft)
        locate_draft(&answer, question->draft, &weights, strings);
    if (advice->has_drafts)
        answer_command(settings_speculate(&answer.scenario.settings) ? &answer
                                                                     : &advice->drafts.answer,
                       &weights, &advice->drafts_command, &advice->drafts_server);
    if (answer_command(&answer, &weights, &advice->command, &advice->server))
        advice->stand_in_note = reason_english(&REASON(
            "no_download",
            {.text = command_stand_in(&advice->answer.scenario, (char[STAND_IN_SIZE]){0})}));
}

static Table *ask_machines(const Question *question)
{
    static const Column columns[] = {{"machine", "Your machine", CELL_TEXT, 0},
                                     {"predicted_tps", "Tokens/s", CELL_NUMBER, 1},
                                     {"low_tps", "Low", CELL_NUMBER, 1},
                                     {"high_tps", "High", CELL_NUMBER, 1},
                                     {"prefill_tps", "Prefill", CELL_NUMBER, 0},
                                     {"verdict", "Verdict", CELL_TEXT, 0},
                                     {0}};
    Table *table = table_new(columns);
    Target target = *question->target;
    if (target.rig.machine || !target.rig.device.id || question->formula != FORMULA_STRUCTURAL)
        return table;
    g_autoptr(GPtrArray) machines =
        measured_machines(question->constants, target_id(&target), target.rig.backend);
    Question own = *question;
    own.target = &target;
    for (guint i = 0; i < machines->len; i++) {
        const Group *machine = machines->pdata[i];
        Prediction prediction;
        target.rig.machine = machine->machine;
        target.rig.device.bandwidth_gbs =
            known_or(machine->device.bandwidth_gbs, question->target->rig.device.bandwidth_gbs);
        question_answer(&own, &prediction);
        Rate rate = prediction.generation.rate;
        if (!known(rate.tps))
            continue;
        const double figures[] = {rate.tps, rate.low_tps, rate.high_tps,
                                  prediction.prefill.rate.tps};
        table_add_text(table, machine->machine);
        table_add_numbers(table, figures, G_N_ELEMENTS(figures));
        table_add_text(table, verdict_name(prediction.verdict));
    }
    return table;
}

Advice *advice_new(const Question *question, const ModelCatalogue *catalogue)
{
    Advice *advice = g_new0(Advice, 1);
    question_ask(question, &advice->answer);
    advice->notes = question_notes(question, &advice->answer);
    advice->machines = ask_machines(question);
    if (!advice->answer.has_figures)
        return advice;
    if (advice->answer.prediction.verdict == VERDICT_DOES_NOT_RUN)
        advice->nearest = alternatives_nearest(question, catalogue);
    Coefficients coefficients;
    Advisor advisor = question_advisor(question, &coefficients);
    Scenario scenario = question_scenario(question);
    advice->has_drafts = drafts_make(&advice->drafts, &advisor, &scenario);
    add_command(advice, question);
    advice->alternatives = alternatives_table(question);
    return advice;
}

void advice_free(Advice *advice)
{
    g_clear_pointer(&advice->alternatives, table_free);
    g_clear_pointer(&advice->nearest, nearest_free);
    table_free(advice->machines);
    g_ptr_array_unref(advice->notes);
    g_free(advice->stand_in_note);
    g_free(advice);
}
