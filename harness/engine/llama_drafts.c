#include "harness/engine/llama_drafts.h"

#include "harness/engine/llama_build.h"
#include "harness/engine/openai_api.h"

#include <string.h>

bool llama_drafts_add_flags(Engine *engine, GPtrArray *command, const char *help, GError **error)
{
    Scenario told = engine_told(engine);
    for (const EngineFlag *flag = llama_flags.rows; flag->name; flag++) {
        char buffer[FLAG_VALUE_SIZE];
        bool is_ours = flag->source < SETTING_COUNT ? SETTINGS_OF_SPECULATION & 1U << flag->source
                                                    : flag->source == FROM_ACCEPTED_BY_PLACE;
        const char *value = is_ours ? engine_flag_value(flag, &told, buffer) : NULL;
        if (!value)
            continue;
        if (g_str_has_prefix(flag->name, "--") && !llama_build_has_flag(help, flag->name))
            return fault(error, FAULT_LOAD, "this build of llama.cpp has no %s; take a newer one",
                         flag->name);
        const char *kinds = flag->source == SETTING_speculation
                                ? engine_match(engine, help, "^--spec-type +(\\S+)")
                                : NULL;
        if (kinds &&
            !engine_match(engine, kinds,
                          engine_printf(engine, "(?:^|[,|[])(\\Q%s\\E)(?:$|[],|])", value)))
            return fault(error, FAULT_LOAD,
                         "this build of llama.cpp has no speculation %s; it has %s", value, kinds);
        command_add(command, flag->name, engine_keep(engine, value), NULL);
    }
    return true;
}

char *llama_drafts_cut_log(const char *log, bool keeps_head)
{
    const char *end = g_strrstr(log, "loading draft model");
    if (!end && !keeps_head)
        end = g_strrstr(log, "creating MTP draft context");
    return end ? g_strndup(log, (size_t)(end - log)) : g_strdup(log);
}

/* Several kinds may take turns: "ngram+mtp". */
static void set_kinds(Engine *engine, const char *list, double draft_max, const char *draft_model)
{
    g_auto(GStrv) types = g_strsplit(list, ",", -1);
    g_autoptr(GString) kinds = g_string_new(NULL);
    for (char **type = types; *type; type++) {
        if (!**type || g_str_equal(*type, SPECULATION_NONE))
            continue;
        g_string_append_printf(kinds, "%s%s", kinds->len ? "+" : "",
                               engine_flags_kind(&llama_flags, *type));
        engine->remembers_answers |=
            g_str_equal(*type, "ngram-mod") || g_str_equal(*type, "ngram-cache");
    }
    speculation_set(engine, &llama_flags, kinds->len ? kinds->str : NULL,
                    strchr(kinds->str, '+') ? NAN : draft_max, draft_model);
}

void llama_drafts_read_log(Engine *engine, const char *log)
{
    g_autoptr(GRegex) regex =
        g_regex_new("adding speculative implementation '([\\w-]+)'", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) parts = g_regex_split(regex, log, 0);
    g_autoptr(GString) types = g_string_new(NULL);
    const char *details = "";
    for (char **part = parts; part[0] && part[1]; part += 2) {
        if (!strstr(types->str, engine_printf(engine, "%s,", part[1])))
            g_string_append_printf(types, "%s,", part[1]);
        details = part[2];
    }
    double length = engine_match_number(engine, details,
                                        "\\A.*\\n.*\\b(?:n_max|size_m|size_value|n_draft)=(\\d+)");
    /* Ollama logs the command, and its server may be too quiet for the lines above. */
    const char *told = engine_match(engine, log, " --spec-type ([\\w,-]+)");
    if (!types->len && told) {
        g_string_assign(types, told);
        length = engine_match_number(engine, log, " --spec-draft-n-max (\\d+)");
    }
    set_kinds(engine, strstr(log, "failed to initialize speculative") ? "" : types->str, length,
              engine_match(engine, log, "loading draft model '(.*)'"));
    if (settings_speculate(&engine->facts.settings))
        engine->facts.settings.draft_p_min =
            engine_match_number(engine, details, "\\A.*\\n.*\\bp_min=([\\d.]+)");
    speculation_set_forced(
        engine,
        engine_match_number(engine, log, "synthetic acceptance: .*mean length = ([\\d.]+)"));
}

static const char *types_in(const cJSON *slots)
{
    const cJSON *slot = NULL;
    cJSON_ArrayForEach (slot, slots) {
        const char *types = json_text(json_get(slot, "params"), "speculative.types");
        if (types && !g_str_equal(types, SPECULATION_NONE))
            return types;
    }
    return NULL;
}

void llama_drafts_ask(Engine *engine)
{
    g_autoptr(cJSON) slots = engine_call(engine, "/slots", NULL, NULL);
    const cJSON *speculates = json_get(cJSON_GetArrayItem(slots, 0), "speculative");
    if (!cJSON_IsBool(speculates))
        return;
    if (cJSON_IsFalse(speculates)) {
        speculation_set(engine, &llama_flags, NULL, NAN, NULL);
        return;
    }
    /* A slot names the kinds only once it has had a task. */
    if (!types_in(slots)) {
        cJSON_Delete(openai_wake_model(engine, NULL));
        cJSON_Delete(slots);
        slots = engine_call(engine, "/slots", NULL, NULL);
    }
    set_kinds(engine, types_in(slots) ? types_in(slots) : SPECULATION_UNNAMED, NAN, NULL);
}
