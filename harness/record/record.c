#include "harness/record/record.h"

#include <string.h>

#define AT(member) offsetof(Record, member)
#define SETTINGS_AT AT(settings)
#define TEXT(member, ...) TEXT_FIELD(#member, AT(member), __VA_ARGS__)
#define NUMBER(member, ...) NUMBER_FIELD(#member, AT(member), __VA_ARGS__)
#define FLAG(member, ...) FLAG_FIELD(#member, AT(member), __VA_ARGS__)
#define STATE(member, ...) NUMBER_FIELD(#member, AT(state.member), __VA_ARGS__)

const Field record_fields[] = {
    NUMBER(schema, "the version of this format"),
    TEXT(time, "when the run ended, in UTC"),
    TEXT(campaign, "the campaign's name"),
    TEXT(machine, "the name given with --machine, else the device"),
    TEXT_FIELD("device", AT(device.id), "what ran the layers, by its id; of unlike cards, a + b"),
    TEXT(engine, "llama-server, llama-bench, ollama and so on"),
    TEXT(label, "the campaign's name for the engine with its settings; by default the engine"),
    TEXT(backend, "cpu, cuda, metal, rocm, vulkan and so on"),
    TEXT(model, "the model's name"),
    TEXT(quant, "its quantisation"),
    TEXT(track, "gen-512, prefill-4k and so on"),
    NUMBER(cell, "the number of this engine, model and track in the campaign, from 1"),
    NUMBER(run, "from 1; warm-ups are counted apart"),
    NUMBER(attempt, "from 1; above 1 for the repeat of a run that was not ok"),
    FLAG(warmup, "a warm-up, left out of every result"),
    TEXT(status, "ok, failed, skip:CAUSE or invalid:CAUSE"),
    TEXT(reason, "why the status is not ok"),
    TEXT(nonce, "each prompt's random start, separated by spaces; null for llama-bench"),

    NUMBER(input_tokens, "prompt tokens, by the engine's count"),
    NUMBER(output_tokens, "generated tokens"),
    NUMBER(ttft_ms, "request sent to first token"),
    NUMBER(prefill_tps, "input tokens / TTFT; after a cached prefix, only the new ones"),
    NUMBER(gen_tps, "tokens after the first / time from the first to the last"),
    NUMBER(hit_rate, "output tokens / requested tokens"),
    NUMBER(cached_tokens, "prompt tokens that the engine says came from a cache"),
    NUMBER(duration_ms, "request sent to last token"),
    TEXT(input_count_source, "tokenizer (exact), server (its own count) or engine (llama-bench)"),
    TEXT(output_count_source, "server (its own count) or engine (llama-bench)"),

    TEXT(test, "tg for a generation track, pp for a prefill track"),
    NUMBER(n_tokens, "tokens asked for: output for tg, new input for pp"),
    NUMBER(depth, "tokens in the cache when the timed part starts"),
    TEXT(protocol, "the protocol's name and version"),
    TEXT(protocol_hash, "SHA-256 of the protocol as it ran, overrides included; 16 digits"),
    TEXT(seed, "the seed of the campaign's order"),
    TEXT(harness_version, "tokcal's version"),

    TEXT(engine_version, "as the engine reports it"),
    NUMBER(build, "llama.cpp's build number; null if it reports one under 1,000"),
    TEXT(build_commit, "llama.cpp's commit"),
    TEXT(cpu_features, "the processor features that the engine's build uses"),
    FLAG(hobbled, "a CPU run by a build that leaves the processor's vector instructions unused"),
    TEXT(engine_limits, "what this engine cannot do, separated by spaces"),
    NUMBER(context, "the context that the engine ran with"),
    SETTING_COLUMNS FLAG(full_offload, "the whole model lay on the device; true for a CPU run"),
    TEXT(weights_placement, "the bytes of weights on each device: CUDA0=4617089843 host=295698432"),
    TEXT(cache_placement, "likewise of the KV cache and a recurrent state"),
    TEXT(engine_args, "arguments that the campaign added to the engine's command"),

    TEXT_FIELD("device_name", AT(device.name), "the device's full name"),
    TEXT_FIELD("device_kind", AT(device.kind), "discrete, laptop, unified, apple or cpu"),
    NUMBER_FIELD("device_year", AT(device.year), "when it came out"),
    NUMBER_FIELD("memory_gb", AT(device.memory_gb), "its memory, as its maker states it"),
    NUMBER_FIELD("bandwidth_gbs", AT(device.bandwidth_gbs), "its memory bandwidth"),
    TEXT_FIELD("bandwidth_source", AT(device.spec_source), "catalogue, measured or given"),
    TEXT(cards, "of unlike cards, the specs of each as a JSON list, in the engine's order"),
    HOST_FIELDS(AT(host)),
    TEXT(driver, "the GPU driver's version"),
    TEXT(os, "the operating system"),

    TEXT(model_file, "the weight file's name, without its folder"),
    TEXT(model_format, "gguf, safetensors or mlx"),
    TEXT(model_sha256, "of the weight files, in order"),
    FLAG(synthetic, "random weights from tokcal synth"),
    NUMBER(size_bytes, "the weights' size, as llama-bench counts it"),
    SHAPE_FIELDS(AT(shape)),

    TEXT_FIELD("sensor", AT(state.sensor), "the temperature's source, or \"no sensor\""),
    STATE(temperature_c, "the highest temperature during the run", .min = -273),
    FLAG_FIELD("overheated", AT(state.overheated), "a sensor reached its device's own limit"),
    FLAG_FIELD("throttled", AT(state.throttled), "the device slowed itself down"),
    STATE(power_w, "mean power"),
    STATE(energy_j, "energy used"),
    NUMBER(energy_per_token_j, "energy / the tokens that the track times"),
    STATE(peak_memory_bytes, "the engine's peak resident memory"),
    STATE(peak_gpu_memory_bytes, "peak GPU memory in use"),
    STATE(swapped_bytes, "swapped in and out on the whole machine"),
    STATE(other_load, "cores kept busy by other work"),
    STATE(load_limit, "how many of them leave this run alone"),
    STATE(stalled_s, "for how long the engine was seen to stand still"),
    NUMBER(other_requests, "of other clients, on an attached server that tells"),
    FLAG_FIELD("on_battery", AT(state.on_battery), "the machine ran on its battery"),

    NUMBER(total_gen_tps, "of all requests together, while all of them generate"),
    NUMBER(total_prefill_tps, "all input tokens / first request sent to the last first token"),
    NUMBER(gen_tps_p10, "of several requests, a tenth are slower than this"),
    NUMBER(gen_tps_p1, "and a hundredth than this"),
    NUMBER(ttft_ms_p90, "a tenth wait longer than this"),
    NUMBER(ttft_ms_p99, "and a hundredth than this"),
    TEXT(request_gen_tps, "each one's rate, separated by spaces"),
    TEXT(request_ttft_ms, "each one's TTFT, in the same order"),

    TEXT(sweep, "what a sweep gave this set-up: threads=2 ubatch=128; the label ends with it"),
    NUMBER(start, "which of the cell's fresh starts the run belongs to, from 1"),
    TEXT(stage, "under a budget, search or confirm"),
    NUMBER(spent_s, "how much of the budget was used when the run ended"),

    NUMBER(draft_tokens, "tokens that were drafted, by the engine's count, of all requests"),
    NUMBER(draft_accepted, "how many of them were accepted"),
    NUMBER(step_ms, "with speculation, the time of one step: drafting and verifying"),
    FLAG(acceptance_forced, "the engine accepted drafts at the set rate, whatever the text"),
    NUMBER(load_s, "from the engine's start until it was ready"),
    TEXT(prompts_hash, "SHA-256 of the user's own prompts; 16 digits"),
    {0},
};

bool record_is_ok(const Record *record)
{
    return !g_strcmp0(record->status, STATUS_OK);
}

bool record_is_measured(const Record *record)
{
    return record_is_ok(record) && record->warmup != FLAG_YES;
}

double record_load_limit(const Record *record)
{
    /* Records of 0.1.0 have no limit. Their threads hint at the cores. */
    const double least_cores = 0.5;
    bool is_on_gpu = record->settings.n_gpus > 0 && record->full_offload == FLAG_YES;
    return known_or(record->state.load_limit,
                    fmax(least_cores, is_on_gpu ? record->settings.n_threads / 8 : 0));
}

bool record_was_disturbed(const Record *record)
{
    return record->state.other_load > record_load_limit(record) || record->state.stalled_s > 0 ||
           record->other_requests > 0;
}

double record_rate(const Record *record)
{
    bool generates = g_strcmp0(record->test, "pp");
    if (record->settings.n_parallel > 1)
        return generates ? record->total_gen_tps : record->total_prefill_tps;
    return generates ? record->gen_tps : record->prefill_tps;
}

const char *record_split_of_weights(const Record *record)
{
    const char *placement = record->weights_placement;
    g_auto(GStrv) places = g_strsplit(placement ? placement : "", " ", -1);
    g_autoptr(GString) split = g_string_new(NULL);
    for (char **place = places; *place && place[1] && strchr(*place, '=');
         place++) /* to the host */
        g_string_append_printf(split, "%s%.0f", split->len ? "," : "",
                               ceil(g_ascii_strtod(strchr(*place, '=') + 1, NULL) / MIB));
    return setting_spell_split(split->str, false);
}

char *record_to_line(const Record *record)
{
    g_autoptr(cJSON) json = cJSON_CreateObject();
    fields_to_json(record_fields, record, json);
    g_autofree char *text = json_print(json, false);
    return g_strconcat(text, "\n", NULL);
}

/* Earlier releases wrote unlike cards as "a+b". */
static void respell_rig(Record *record)
{
    const char *id = record->device.id;
    if (!id || !strchr(id, '+') || strchr(id, ' ') || !text_is(record->device.name, id))
        return;
    g_autoptr(GString) spelt = g_string_new(id);
    if (g_string_replace(spelt, "+", " + ", 0) + 1 == record->settings.n_gpus)
        record->device.id = record->device.name = g_intern_string(spelt->str);
}

bool record_from_json(Record *record, const cJSON *json, GError **error)
{
    if (json_number(json, "schema") > RECORD_SCHEMA)
        return fail(error, ERROR_INPUT, "schema %g is from a newer tokcal; this one reads up to %d",
                    json_number(json, "schema"), RECORD_SCHEMA);
    fields_init(record_fields, record);
    if (!fields_from_json(record_fields, record, json, error))
        return false;
    if (!known(record->schema) || !record->status || !record->track)
        return fail(error, ERROR_INPUT, "not a run record: it needs schema, track and status");
    respell_rig(record);
    return true;
}
