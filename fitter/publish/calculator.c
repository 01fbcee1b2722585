/* Puts the calculator on the page: its form, its script, its WebAssembly and its data. */
#include "fitter/publish/html.h"
#include "fitter/publish/sections.h"
#include "harness/base/builtin.h"

#include <string.h>
#include <zlib.h>

#define MODULE "calculator.wasm"

bool calculator_is_built(void)
{
    return builtin_find(MODULE) != NULL;
}

static void add_compressed(GString *out, const char *id, const void *bytes, size_t count)
{
    uLongf size = compressBound(count);
    g_autofree guchar *compressed = g_malloc(size);
    compress(compressed, &size, bytes, count);
    g_autofree char *text = g_base64_encode(compressed, size);
    g_string_append_printf(out, "<script type=\"text/plain\" id=\"%s\">%s</script>\n", id, text);
}

/* Each {key} is a phrase. */
static void add_form(Page *page)
{
    const char *text = builtin_find("configs/site/calculator.html")->text;
    for (const char *slot; (slot = strchr(text, '{')); text = strchr(slot, '}') + 1) {
        g_autofree char *key = g_strndup(slot + 1, strcspn(slot + 1, "}"));
        html_text(g_string_append_len(page->html, text, slot - text), SAY(page->language, key));
    }
    g_string_append(page->html, text);
}

/* The question that the page opens with. */
static cJSON *first_question(const Grid *grid)
{
    const Question *question = &grid->question;
    const Target *target = grid->typical_target;
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "model", grid->typical->name);
    json_add_text(json, "device", target_id(target));
    json_add_number(json, "context", question->asked.workload.context);
    json_add_text(json, "engine", question->asked.engine);
    json_add_text(json, "quant", grid->setup.subject.quant ? grid->typical->quant : NULL);
    json_add_text(json, "cache_type", question->asked.settings.type_k);
    json_add_number(json, "parallel", question->asked.settings.n_parallel);
    json_add_number(json, "gpus", question->asked.settings.n_gpus);
    json_add_number(json, "ram", target->rig.host.memory_gb);
    return json;
}

void section_calculator(Page *page, const Grid *grid, const Bundling *bundling)
{
    const BuiltinFile *module = builtin_find(MODULE);
    const GArray *use_cases = page->constants->use_cases;
    g_autoptr(cJSON) json = cJSON_Duplicate(bundling->choices, true);
    cJSON_AddItemToObject(json, "words", language_to_json(page->language, "calc."));
    cJSON_AddItemToObject(json, "first", first_question(grid));
    cJSON *contexts = cJSON_AddObjectToObject(json, "contexts");
    for (guint i = 0; i < use_cases->len; i++)
        json_add_number(contexts, g_array_index(use_cases, UseCase, i).name,
                        g_array_index(use_cases, UseCase, i).context);
    g_autofree char *text = json_print(json, false);

    page_html_section(page, "calculator", SAY(page->language, "calc.title"),
                      SAY(page->language, "calc.menu"));
    add_form(page);
    /* Last, so that the page shows before they are read. */
    add_compressed(page->data, "calc-module", module->text, module->length);
    add_compressed(page->data, "calc-bundle", bundling->packed->data, bundling->packed->len);
    add_compressed(page->data, "calc-choices", text, strlen(text));
    g_string_append(page->script, builtin_find("configs/site/calculator_view.js")->text);
    g_string_append(page->script, builtin_find("configs/site/calculator.js")->text);
    g_string_append(page->style, builtin_find("configs/site/calculator.css")->text);
}
