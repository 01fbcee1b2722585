#include "fitter/predict/report.h"

#include "fitter/language/language.h"
#include "fitter/predict/drafts_report.h"
#include "fitter/predict/explanation.h"
#include "harness/record/setting_fields.h"

#include <string.h>

G_GNUC_PRINTF(3, 4) static void add(GPtrArray *lines, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(lines, g_strdup_printf("%-13s%s", label, text));
}

static GPtrArray *asterisk_lines(const Prediction *prediction)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < prediction->asterisks.count; i++)
        g_ptr_array_add(lines, reason_english(&prediction->asterisks.items[i]));
    return lines;
}

/* Frees the sentences. */
static void add_each(GPtrArray *lines, const char *label, GPtrArray *sentences)
{
    for (guint i = 0; i < sentences->len; i++)
        add(lines, i ? "" : label, "%s", (const char *)sentences->pdata[i]);
    g_ptr_array_unref(sentences);
}

static void add_subject(GPtrArray *lines, const Subject *subject)
{
    const Shape *shape = &subject->shape;
    g_autoptr(GString) text = g_string_new(NULL);
    if (subject->name)
        g_string_append_printf(text, "%s, ", subject->name);
    if (subject->quant)
        g_string_append_printf(text, "%s, ", subject->quant);
    g_string_append_printf(text, "%.3g B parameters", shape->params / 1e9);
    if (g_str_equal(shape->model_class, "moe"))
        g_string_append_printf(text, ", %.3g B active", shape_active_params(shape) / 1e9);
    add(lines, "Model", "%s", text->str);
}

static void add_target(GPtrArray *lines, const Target *target)
{
    const Scenario *rig = &target->rig;
    g_autoptr(GString) text = g_string_new(NULL);
    if (rig->settings.n_gpus > 1 && !rig->cards)
        g_string_append_printf(text, "%gx ", rig->settings.n_gpus);
    for (int i = 0; i < (rig->cards ? rig->settings.n_gpus : 1); i++) {
        const Device *device = scenario_card(rig, i);
        g_string_append(text, i ? "and " : "");
        if (device->name || device->id)
            g_string_append_printf(text, "%s, ", device->name ? device->name : device->id);
        if (known(device->memory_gb))
            g_string_append_printf(text, "%g GB, ", device->memory_gb);
        if (known(device->bandwidth_gbs))
            g_string_append_printf(text, "%.4g GB/s, ", device->bandwidth_gbs);
    }
    add(lines, "Device", "%sbackend %s", text->str, rig->backend);
    if (target->rig.machine)
        add(lines, "Machine", "%s, by its own measurements", target->rig.machine);
}

GPtrArray *report_heading(const Question *question)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *label = constants_label(question->constants);
    g_autofree char *use_case =
        question->use_case ? g_strdup_printf(" (use case %s)", question->use_case) : g_strdup("");
    if (question->subject)
        add_subject(lines, question->subject);
    if (question->target)
        add_target(lines, question->target);
    Workload turn = question_scenario(question).workload;
    add(lines, "Context", "%.0f tokens%s; speeds are with %.0f in it", turn.context, use_case,
        turn.depth);
    add(lines, "Constants", "%s, %s formula", label, formula_names[question->formula]);
    if (!question->subject || !question->target)
        add_each(lines, "Note", question_notes(question, NULL));
    return lines;
}

static void add_memory(GPtrArray *lines, const Answer *answer)
{
    const Prediction *prediction = &answer->prediction;
    g_autofree char *in_ram = answer_in_ram(answer);
    const Need *need = &prediction->placement.need;
    const char *cards = prediction->placement.holdings.n_devices > 1 ? "cards" : "card";
    g_autoptr(GString) parts = g_string_new(NULL);
    if (need->projector)
        g_string_append_printf(parts, " + projector %.2f", need->projector / GB);
    g_string_append_printf(parts, " + KV cache %.2f", need->kv / GB);
    if (need->state)
        g_string_append_printf(parts, " + recurrent state %.2f", need->state / GB);
    add(lines, "Needs", "%.2f GB = weights %.2f%s + buffers %.2f", need->total / GB,
        need->weights / GB, parts->str, need->buffers / GB);
    if (in_ram && prediction->placement.is_allocated && prediction->placement.fits)
        add(lines, "", "%.2f GB on the %s, and in system RAM %s",
            fmin(prediction->placement.device_bytes, prediction->placement.usable_bytes) / GB,
            cards, in_ram);
    else if (prediction->placement.device_bytes < need->total && !in_ram)
        add(lines, "", "%.2f GB on the %s, as the input embedding stays in system RAM",
            prediction->placement.device_bytes / GB, cards);
    if (known(prediction->placement.usable_bytes + prediction->placement.ram_usable_bytes))
        add(lines, "Usable", "%.2f GB, and %.2f GB of system RAM",
            prediction->placement.usable_bytes / GB, prediction->placement.ram_usable_bytes / GB);
    else if (known(prediction->placement.usable_bytes))
        add(lines, "Usable", "%.2f GB", prediction->placement.usable_bytes / GB);
    const Holdings *holdings = &prediction->placement.holdings;
    for (int i = 0; holdings->n_devices > 1 && i < holdings->n_devices; i++)
        if (known(holdings->devices[i].usable_bytes))
            add(lines, "", "card %d needs %.2f of %.2f GB", i + 1,
                holdings->devices[i].need_bytes / GB, holdings->devices[i].usable_bytes / GB);
}

static void add_speeds(GPtrArray *lines, const Question *question, const Answer *answer)
{
    const Prediction *prediction = &answer->prediction;
    const Workload *turn = &answer->scenario.workload;
    const char *mark = prediction->asterisks.count ? " *" : "";
    double requests = answer->scenario.settings.n_parallel;
    Rate rate = prediction->generation.rate;
    if (answer->max_parallel > 0)
        add(lines, "Serves", "%.0f at once, each at %g tokens/s or more", answer->max_parallel,
            question->min_tps);
    else if (answer->max_parallel == 0)
        add(lines, "Serves", "not even one request at %g tokens/s", question->min_tps);
    if (known(rate.tps))
        add(lines, "Generation", "%.1f tokens/s (%.1f to %.1f)%s%s", rate.tps, rate.low_tps,
            rate.high_tps, requests > 1 ? " for all requests together" : "", mark);
    rate = prediction->request;
    if (known(rate.tps) && requests > 1)
        add(lines, "", "%.1f tokens/s (%.1f to %.1f) for each of %.0f", rate.tps, rate.low_tps,
            rate.high_tps, requests);
    rate = prediction->prefill.rate;
    double tokens = prediction->new_tokens;
    if (known(rate.tps))
        add(lines, "First token", "%.2f s (%.2f to %.2f) for %.0f %stokens, at %.0f tokens/s%s",
            tokens / rate.tps, tokens / rate.high_tps, tokens / rate.low_tps, tokens,
            turn->cached ? "new " : "", rate.tps, mark);
    if (known(rate.tps) && tokens > turn->depth - turn->cached)
        add(lines, "", "that is the last request's wait, if all arrive at once");
    TurnTime whole = answer_turn(answer);
    if (known(whole.seconds))
        add(lines, "Whole turn", "%.1f s (%.1f to %.1f) with an answer of %.0f tokens%s",
            whole.seconds, whole.low, whole.high, turn->n_tokens, mark);
}

/* As a shell reads it. */
static void add_command(GPtrArray *lines, const char *label, const CommandLine *command)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < command->count; i++) {
        const char *word = command_word(command, i);
        bool is_plain =
            *word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./:,=")];
        g_autofree char *quoted = is_plain ? NULL : g_shell_quote(word);
        g_string_append_printf(text, "%s%s", i ? " " : "", quoted ? quoted : word);
    }
    if (command->count)
        add(lines, label, "%s", text->str);
}

static void add_advice(GPtrArray *lines, const Advice *advice)
{
    const Nearest *nearest = advice->nearest;
    if (nearest)
        add(lines, "Nearest", "with %s it runs at %.1f tokens/s (%s)", nearest->change,
            nearest->tps, nearest->options);
    add_command(lines, "Start", &advice->server);
    add_command(lines, advice->server.count ? "Then run" : "Run", &advice->command);
    if (advice->stand_in_note)
        add(lines, "", "%s", advice->stand_in_note);
}

GPtrArray *report_lines(const Question *question, const Advice *advice, bool explain)
{
    const Prediction *prediction = &advice->answer.prediction;
    GPtrArray *lines = report_heading(question);
    g_ptr_array_add(lines, g_strdup(""));
    add_memory(lines, &advice->answer);
    add_speeds(lines, question, &advice->answer);
    g_autofree char *reason = reason_english(&prediction->reason);
    add(lines, "Verdict", "%s: %s", verdict_name(prediction->verdict), reason);
    add_advice(lines, advice);
    add_each(lines, "Speculation", drafts_lines(advice));
    if (prediction->asterisks.count)
        add(lines, "*", "not calibrated against measurements:");
    add_each(lines, "", asterisk_lines(prediction));
    add_each(lines, "Note", g_ptr_array_ref(advice->notes));
    if (explain)
        add_each(lines, "Explanation", explanation_lines(prediction));
    return lines;
}

/* Frees the sentences. */
static void add_list(cJSON *json, const char *key, GPtrArray *sentences)
{
    cJSON *list = cJSON_AddArrayToObject(json, key);
    for (guint i = 0; i < sentences->len; i++)
        cJSON_AddItemToArray(list, cJSON_CreateString(sentences->pdata[i]));
    g_ptr_array_unref(sentences);
}

cJSON *report_heading_json(const Question *question)
{
    cJSON *json = cJSON_CreateObject();
    const Subject *subject = question->subject;
    const Target *target = question->target;
    if (subject) {
        json_add_text(json, "model", subject->name);
        json_add_text(json, "quant", subject->quant);
        json_add_text(json, "class", subject->shape.model_class);
        json_add_number(json, "params", subject->shape.params);
        json_add_number(json, "active_params", shape_active_params(&subject->shape));
    }
    if (target) {
        json_add_text(json, "device", target_id(target));
        json_add_text(json, "backend", target->rig.backend);
        json_add_text(json, "machine", target->rig.machine);
        json_add_number(json, "memory_gb", target->rig.cards ? NAN : target->rig.device.memory_gb);
        json_add_number(json, "bandwidth_gbs",
                        target->rig.cards ? NAN : target->rig.device.bandwidth_gbs);
    }
    Workload turn = question_scenario(question).workload;
    json_add_number(json, "context", turn.context);
    json_add_text(json, "use_case", question->use_case);
    json_add_number(json, "prompt_tokens", turn.depth);
    json_add_number(json, "cached_tokens", turn.cached);
    json_add_number(json, "output_tokens", turn.n_tokens ? turn.n_tokens : NAN);
    json_add_text(json, "formula", formula_names[question->formula]);
    json_add_text(json, "constants", question->constants->version);
    json_add_text(json, "constants_digest", question->constants->digest);
    if (!subject || !target)
        add_list(json, "notes", question_notes(question, NULL));
    return json;
}

static cJSON *command_json(const CommandLine *command)
{
    cJSON *words = command->count ? cJSON_CreateArray() : cJSON_CreateNull();
    for (int i = 0; i < command->count; i++) {
        g_autofree char *word = g_utf8_make_valid(command_word(command, i), -1);
        cJSON_AddItemToArray(words, cJSON_CreateString(word));
    }
    return words;
}

static cJSON *nearest_json(const Nearest *nearest)
{
    if (!nearest)
        return cJSON_CreateNull();
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "model", nearest->model);
    json_add_text(json, "quant", nearest->quant);
    json_add_text(json, "cache_type", nearest->cache_type);
    json_add_number(json, "context", nearest->context);
    json_add_number(json, "ram_gb", nearest->ram_gb);
    json_add_number(json, "predicted_tps", nearest->tps);
    json_add_text(json, "verdict", verdict_name(nearest->verdict));
    json_add_text(json, "options", nearest->options);
    return json;
}

static void add_advice_json(cJSON *json, const Advice *advice)
{
    const Scenario *scenario = &advice->answer.scenario;
    char split[SPLIT_TEXT_SIZE];
    Settings settings = answer_settings(&advice->answer, split);
    json_add_text(json, "engine", scenario->engine ? scenario->engine : *engine_names);
    fields_to_json(setting_columns, &settings, json);
    cJSON_AddItemToObject(json, "command", command_json(&advice->command));
    json_add_text(json, "command_note", advice->stand_in_note);
    cJSON_AddItemToObject(json, "server_command", command_json(&advice->server));
    cJSON *drafts = drafts_json(advice);
    if (advice->has_drafts) {
        cJSON_AddItemToObject(drafts, "command", command_json(&advice->drafts_command));
        cJSON_AddItemToObject(drafts, "server_command", command_json(&advice->drafts_server));
    }
    cJSON_AddItemToObject(json, "speculative", drafts);
    cJSON_AddItemToObject(json, "nearest", nearest_json(advice->nearest));
    cJSON_AddItemToObject(json, "alternatives",
                          advice->alternatives ? table_to_json(advice->alternatives)
                                               : cJSON_CreateArray());
}

cJSON *report_devices_json(const Scenario *scenario, const Placement *placement)
{
    cJSON *list = cJSON_CreateArray();
    for (int i = 0; i < placement->holdings.n_devices; i++) {
        cJSON *device = cJSON_CreateObject();
        json_add_text(device, "device", scenario_card(scenario, i)->id);
        json_add_number(device, "need_bytes", round(placement->holdings.devices[i].need_bytes));
        json_add_number(device, "usable_bytes", round(placement->holdings.devices[i].usable_bytes));
        cJSON_AddItemToArray(list, device);
    }
    return list;
}

cJSON *report_json(const Question *question, const Advice *advice)
{
    const Prediction *prediction = &advice->answer.prediction;
    cJSON *json = report_heading_json(question);
    AnswerFigure figures[ANSWER_FIGURES];
    answer_figures(&advice->answer, figures);
    for (int i = 0; i < ANSWER_FIGURES; i++)
        json_add_number(json, figures[i].key, figures[i].value);
    g_autofree char *reason = reason_english(&prediction->reason);
    json_add_text(json, "verdict", verdict_name(prediction->verdict));
    json_add_text(json, "reason", reason);
    add_list(json, "asterisks", asterisk_lines(prediction));
    add_list(json, "notes", g_ptr_array_ref(advice->notes));
    add_list(json, "explanation", explanation_lines(prediction));
    const Placement *placement = &prediction->placement;
    cJSON *cards = cJSON_AddArrayToObject(json, "gpu_need_bytes");
    for (int i = 0; placement->is_allocated && i < placement->allocation.n_gpus; i++)
        cJSON_AddItemToArray(cards, json_new_number(round(placement->allocation.gpus[i].total)));
    cJSON_AddItemToObject(json, "devices",
                          report_devices_json(&advice->answer.scenario, placement));
    cJSON_AddItemToObject(json, "machines", table_to_json(advice->machines));
    add_advice_json(json, advice);
    return json;
}
