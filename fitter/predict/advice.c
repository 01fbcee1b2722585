#include "fitter/predict/advice.h"

#include "fitter/language/language.h"
#include "fitter/predict/measured.h"

static void add_command(Advice *advice, const Subject *subject)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    ModelAddress weights = subject_weights(subject, advice->answer.scenario.engine, strings);
    if (answer_command(&advice->answer, &weights, &advice->command, &advice->server))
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
    add_command(advice, question->subject);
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
