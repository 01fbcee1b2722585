#include "fitter/predict/drafts_report.h"

#define add_line(lines, ...) g_ptr_array_add(lines, g_strdup_printf(__VA_ARGS__))

GPtrArray *drafts_lines(const Advice *advice)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    const Drafts *drafts = &advice->drafts;
    if (!advice->has_drafts)
        return lines;
    const Settings *settings = &drafts->answer.scenario.settings;
    const Prediction *prediction = &drafts->answer.prediction;
    double added_gb = drafts->added_bytes / GB;
    if (settings_speculate(&advice->answer.scenario.settings))
        add_line(lines, "%s with drafts of %.0f takes %.2f GB more; without it, %.1f tokens/s",
                 settings->speculation, settings->draft_max, added_gb, drafts->plain_tps);
    else if (!known(prediction->generation.rate.tps))
        add_line(lines, "this model's MTP head would take %.2f GB more, which do not fit",
                 added_gb);
    else
        add_line(lines, "--speculation mtp turns this model's head on, and takes %.2f GB more",
                 added_gb);
    for (const DraftedText *text = drafts->texts; text < drafts->texts + DRAFTED_TEXTS; text++)
        if (known(text->rate.tps))
            add_line(lines, "%s: %.1f tokens/s (%.1f to %.1f), %.2f times, with drafts of %.0f",
                     text->content, text->rate.tps, text->rate.low_tps, text->rate.high_tps,
                     text->speedup, text->draft_max);
    return lines;
}

cJSON *drafts_json(const Advice *advice)
{
    const Drafts *drafts = &advice->drafts;
    if (!advice->has_drafts)
        return cJSON_CreateNull();
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "speculation", drafts->answer.scenario.settings.speculation);
    json_add_number(json, "draft_max", drafts->answer.scenario.settings.draft_max);
    json_add_text(json, "verdict", verdict_name(drafts->answer.prediction.verdict));
    json_add_number(json, "added_bytes", round(drafts->added_bytes));
    json_add_number(json, "plain_tps", drafts->plain_tps);
    for (const DraftedText *text = drafts->texts; text < drafts->texts + DRAFTED_TEXTS; text++) {
        cJSON *own = cJSON_AddObjectToObject(json, text->content);
        json_add_number(own, "draft_max", text->draft_max);
        json_add_number(own, "predicted_tps", text->rate.tps);
        json_add_number(own, "low_tps", text->rate.low_tps);
        json_add_number(own, "high_tps", text->rate.high_tps);
        json_add_number(own, "speedup", text->speedup);
    }
    return json;
}
