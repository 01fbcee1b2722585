#include "fitter/calculator/reply.h"

#include "fitter/calculator/browser.h"

void reply_reason(const char *key, const Reason *reason)
{
    if (!reason->code)
        return;
    reply_list(key);
    reply_text(NULL, reason->code);
    for (int i = 0; i < REASON_MAX_ARGUMENTS; i++) {
        if (reason->arguments[i].text)
            reply_text(NULL, reason->arguments[i].text);
        else
            reply_number(NULL, reason->arguments[i].number);
    }
    reply_end();
}

void reply_reasons(const char *key, const Reasons *reasons)
{
    reply_list(key);
    for (int i = 0; i < reasons->count; i++)
        reply_reason(NULL, &reasons->items[i]);
    reply_end();
}

void reply_remark(const char *key, const Remark *remark)
{
    reply_list(key);
    reply_text(NULL, remark->phrase);
    for (int i = 0; i < REMARK_ARGUMENTS && remark->arguments[i]; i++)
        reply_text(NULL, remark->arguments[i]);
    reply_end();
}

void reply_command(const char *key, const CommandLine *command)
{
    reply_list(key);
    for (int i = 0; i < command->count; i++)
        reply_text(NULL, command_word(command, i));
    reply_end();
}

void reply_rate(Rate rate)
{
    reply_number("predicted_tps", rate.tps);
    reply_number("low_tps", rate.low_tps);
    reply_number("high_tps", rate.high_tps);
}

void reply_answer(const Answer *answer)
{
    const Scenario *scenario = &answer->scenario;
    const Prediction *prediction = &answer->prediction;
    AnswerFigure figures[ANSWER_FIGURES];
    answer_figures(answer, figures);
    for (int i = 0; i < ANSWER_FIGURES; i++)
        reply_number(figures[i].key, figures[i].value);
    const Holdings *holdings = &prediction->placement.holdings;
    reply_list("devices");
    for (int i = 0; i < holdings->n_devices; i++) {
        reply_object(NULL);
        reply_text("device", scenario_card(scenario, i)->id);
        reply_number("need_bytes", round(holdings->devices[i].need_bytes));
        reply_number("usable_bytes", round(holdings->devices[i].usable_bytes));
        reply_end();
    }
    reply_end();
    reply_text("quant", scenario->quant);
    reply_text("backend", scenario->backend);
    reply_number("memory_gb", scenario->cards ? NAN : scenario->device.memory_gb);
    reply_number("bandwidth_gbs", scenario->cards ? NAN : scenario->device.bandwidth_gbs);
    reply_number("prompt_tokens", scenario->workload.depth);
    reply_text("verdict", verdict_name(prediction->verdict));
    reply_reason("reason", &prediction->reason);
    reply_reasons("asterisks", &prediction->asterisks);
}

void reply_drafts(const Drafts *drafts)
{
    reply_object("speculative");
    reply_number("draft_max", drafts->answer.scenario.settings.draft_max);
    reply_number("added_bytes", round(drafts->added_bytes));
    reply_number("plain_tps", drafts->plain_tps);
    for (const DraftedText *text = drafts->texts; text < drafts->texts + DRAFTED_TEXTS; text++) {
        reply_object(text->content);
        reply_number("draft_max", text->draft_max);
        reply_rate(text->rate);
        reply_number("speedup", text->speedup);
        reply_end();
    }
    reply_end();
}

void reply_listing(const Listing *listing)
{
    reply_number("memory_gb", listing->memory_gb);
    reply_number("n_gpus", listing->n_gpus);
    reply_number("ram_gb", listing->ram_gb);
    reply_number("need_gb", listing->need_bytes / GB);
    reply_rate(listing->rate);
    reply_text("verdict", verdict_name(listing->verdict));
    reply_reason("reason", &listing->reason);
    reply_reason("asterisk", &listing->asterisk);
}

void reply_plan(const Plan *plan, double context)
{
    PlanBytes bytes = plan_bytes(plan, context);
    reply_number("bits", plan->bits);
    reply_text("rule", plan_rule(plan));
    reply_number("projector_gib", bytes.projector / GIB);
    reply_number("weights_gib", bytes.weights / GIB);
    reply_number("kv_gib", bytes.kv / GIB);
    reply_number("state_gib", bytes.state / GIB);
    reply_number("overhead_gib", bytes.overhead / GIB);
    reply_number("total_gib", bytes.total / GIB);
    reply_list("fit");
    for (const double *gib = plan_memory_gib; *gib; gib++) {
        reply_object(NULL);
        reply_number("memory_gib", *gib);
        reply_number("spare_gib", plan_spare(plan, context, *gib) / GIB);
        reply_number("longest_context", plan_longest_context(plan, *gib));
        reply_end();
    }
    reply_end();
}
