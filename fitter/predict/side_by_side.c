#include "fitter/predict/side_by_side.h"

#include "fitter/language/language.h"

Table *side_by_side_new(void)
{
    static const Column columns[] = {{"device", "Device", CELL_TEXT, 0},
                                     {"backend", "Backend", CELL_TEXT, 0},
                                     {"need_gb", "Needs GB", CELL_NUMBER, 1},
                                     {"usable_gb", "Usable GB", CELL_NUMBER, 1},
                                     {"ram_share", "In RAM", CELL_PERCENT, 0},
                                     {"n_parallel", "Requests", CELL_NUMBER, 0},
                                     {"request_tps", "Tokens/s each", CELL_NUMBER, 1},
                                     {"low_tps", "Low", CELL_NUMBER, 1},
                                     {"high_tps", "High", CELL_NUMBER, 1},
                                     {"ttft_s", "First token s", CELL_NUMBER, 1},
                                     {"total_s", "Turn s", CELL_NUMBER, 1},
                                     {"verdict", "Verdict", CELL_TEXT, 0},
                                     {"asterisks", "* Not calibrated", CELL_TEXT, 0},
                                     {0}};
    return table_new(columns);
}

void side_by_side_add(Table *table, const char *name, const Answer *answer)
{
    const Prediction *prediction = &answer->prediction;
    const Placement *placement = &prediction->placement;
    double requests = answer->scenario.settings.n_parallel;
    bool offloads = placement->ram_share > 0;
    const double figures[] = {(offloads ? placement->need.total : placement->device_bytes) / GB,
                              placement->usable_bytes / GB,
                              offloads ? placement->ram_share : NAN,
                              known_or(answer->max_parallel, requests > 1 ? requests : NAN),
                              prediction->request.tps,
                              prediction->request.low_tps,
                              prediction->request.high_tps,
                              prediction_wait(prediction),
                              answer_turn(answer).seconds};
    g_autofree char *asterisks = reasons_english(&prediction->asterisks);
    table_add_texts(table, (const char *[]){name, answer->scenario.backend}, 2);
    table_add_numbers(table, figures, G_N_ELEMENTS(figures));
    table_add_text(table, verdict_name(prediction->verdict));
    table_add_text(table, *asterisks ? asterisks : NULL);
}
