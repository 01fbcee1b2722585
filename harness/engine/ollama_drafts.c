/* After modelOptions in Ollama 0.33's server/routes.go, and appendDraftArgs in llm/llama_server.go.
 */
#include "harness/engine/ollama_drafts.h"

enum { FIRST_MINOR_VERSION = 30, ATTACHED_DRAFT_LENGTH = 4 };

static bool has_head(Engine *engine, const cJSON *shown)
{
    const cJSON *info = json_get(shown, "model_info");
    const char *family = json_text(info, "general.architecture");
    const cJSON *tensor = NULL;
    cJSON_ArrayForEach (tensor, json_get(shown, "tensors")) {
        const char *name = json_text(tensor, "name");
        if (text_starts(name, "mtp.") || text_starts(name, "draft."))
            return true;
    }
    return family &&
           json_number(info, engine_printf(engine, "%s.nextn_predict_layers", family)) > 0;
}

void ollama_drafts_read(Engine *engine, const cJSON *shown)
{
    const char *version = engine->facts.engine_version, *modelfile = json_text(shown, "modelfile");
    const char *parameters = json_text(shown, "parameters");
    double minor = engine_match_number(engine, version ? version : "", "^0\\.(\\d+)");
    bool has_draft = modelfile && engine_match(engine, modelfile, "^(DRAFT) ");
    const char *kind = has_draft                 ? SPECULATION_UNNAMED
                       : has_head(engine, shown) ? SPECULATION_MTP
                                                 : NULL;
    /* Its MLX runner drafts whenever it can, and chooses the length itself. */
    if (text_is(json_text(json_get(shown, "details"), "format"), "safetensors")) {
        engine->asked.draft_max = NAN;
        speculation_set(engine, &ollama_flags, kind, NAN, NULL);
        return;
    }
    double length = known_or(
        engine_match_number(engine, parameters ? parameters : "", "^draft_num_predict +(-?\\d+)"),
        has_draft ? ATTACHED_DRAFT_LENGTH : 0);
    if (engine->asked.speculation)
        length = settings_speculate(&engine->asked) ? engine->asked.draft_max : 0;
    bool is_too_old = minor > 0 && minor < FIRST_MINOR_VERSION; /* a build from source is 0.0.0 */
    speculation_set(engine, &ollama_flags, length > 0 && !is_too_old ? kind : NULL, length, NULL);
}
