#include "harness/campaign/protocol.h"

#include "harness/base/builtin.h"
#include "harness/base/config.h"

#include <string.h>

#define REFERENCE "reference"
#define AT(member) offsetof(Protocol, member)
#define SETTINGS_AT AT(settings)
#define COUNT(member, ...) NUMBER_FIELD(#member, AT(member), __VA_ARGS__, .unit = UNIT_COUNT)
#define TOKENS(member, ...)                                                                        \
    NUMBER_FIELD(#member, AT(member), __VA_ARGS__, .unit = UNIT_TOKENS, .max = MOST_TOKENS)
#define TIME(member, ...) NUMBER_FIELD(#member, AT(member), __VA_ARGS__, .unit = UNIT_SECONDS)

enum { MOST_TOKENS = 1 << 22 };

const Field protocol_fields[] = {
    TEXT_FIELD("name", AT(name), "the protocol's name"),
    TEXT_FIELD("version", AT(version), "its version"),
    COUNT(warmup, "warm-ups before a track's runs", .max = PROTOCOL_MAX_RUNS),
    TOKENS(warmup_input, "a warm-up's prompt has at most this many tokens", .min = 64),
    TOKENS(warmup_output, "a warm-up generates at most this many tokens", .min = 2),
    COUNT(runs, "measured runs of a track", .min = 1, .max = PROTOCOL_MAX_RUNS),
    COUNT(starts, "the campaign's default for the fresh starts that they are spread over", .min = 1,
          .max = PROTOCOL_MAX_RUNS),
    COUNT(min_runs, "a track ends once this many runs, and three quarters of all, are tight",
          .min = 3),
    NUMBER_FIELD("tight", AT(tight_percent), "tight means this near the median",
                 .unit = UNIT_PERCENT),
    COUNT(retries, "repeats of a run that was not ok", .max = 100),
    TIME(pause_run, "between runs"),
    TIME(pause_track, "between tracks"),
    TIME(pause_model, "between models"),
    TIME(pause_engine, "between engines"),
    TIME(settle, "a pause ends early once the machine has been calm for this long", .min = 0.5),
    NUMBER_FIELD("thermal_limit", AT(thermal_limit_c), "in °C; no run starts above it"),
    TIME(cooldown, "the wait before the temperature is read again"),
    COUNT(max_cooldowns, "after this many, the run starts all the same", .max = 10000),
    SETTING_KEYS /* for the engines that take them */
        NUMBER_FIELD("temperature", AT(temperature), "of the sampling"),
    TOKENS(min_output, "a generation that stops early is ok from this many tokens", .min = 2),
    TIME(timeout, "silence for this long means a hung engine", .min = 0.1),
    TIME(timeout_per_token, "added for each token, until the first one comes"),
    {0},
};

static const char *const tests[] = {"tg", "pp", NULL};
static const Field track_fields[] = {
    TEXT_FIELD("id", offsetof(Track, id), "the track's name"),
    TEXT_FIELD("test", offsetof(Track, test), "what is timed", .choices = tests),
    NUMBER_FIELD("input", offsetof(Track, input), "prompt tokens", .unit = UNIT_TOKENS,
                 .min = TRACK_LEAST_INPUT, .max = MOST_TOKENS),
    NUMBER_FIELD("output", offsetof(Track, output), "tokens to generate", .unit = UNIT_TOKENS,
                 .min = 2, .max = MOST_TOKENS),
    NUMBER_FIELD("cached", offsetof(Track, cached), "tokens in the cache before a prefill's input",
                 .unit = UNIT_TOKENS, .min = 2 * TRACK_LEAST_INPUT, .max = MOST_TOKENS),
    {0},
};

static bool read_tracks(Protocol *protocol, Config *config, GError **error)
{
    g_autoptr(GPtrArray) items = config_items(config, config_root(config), "tracks");
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (items->len)
        g_array_set_size(protocol->tracks, 0);
    for (guint i = 0; i < items->len; i++) {
        const char *place = config_place(config, items->pdata[i]);
        Track track;
        fields_init(track_fields, &track);
        if (!config_fill(config, items->pdata[i], track_fields, &track, NULL, error))
            return false;
        if (!track.id || !track.test || !known(track.input + track.output))
            return fail(error, ERROR_INPUT, "%s: a track needs id, test, input and output", place);
        if (track_is_turn(&track) && !track_is_prefill(&track))
            return fail(error, ERROR_INPUT, "%s: only a pp track has cached tokens", place);
        if (!g_hash_table_add(ids, g_ascii_strdown(track.id, -1)))
            return fail(error, ERROR_INPUT, "%s: the track %s is given twice", place, track.id);
        g_array_append_val(protocol->tracks, track);
    }
    return true;
}

bool protocol_is_file(const char *name_or_path)
{
    return strpbrk(name_or_path, "/.");
}

static TextReader *open_protocol(const char *name_or_path, GError **error)
{
    if (protocol_is_file(name_or_path))
        return text_open(name_or_path, error);
    g_autofree char *name = g_ascii_strdown(name_or_path, -1);
    g_autofree char *path = g_strconcat("protocols/", name, ".yaml", NULL);
    const BuiltinFile *file = builtin_find(path);
    if (file)
        return text_open_memory(file->path, file->text, file->length);
    g_auto(GStrv) names = builtin_names("protocols/", ".yaml");
    error_set_unknown(error, "protocol", name_or_path, (const char *const *)names);
    return NULL;
}

static bool overlay(Protocol *protocol, const char *name_or_path, GStringChunk *strings,
                    GError **error)
{
    g_autoptr(TextReader) reader = open_protocol(name_or_path, error);
    g_autoptr(Config) config = reader ? config_read(reader, strings, error) : NULL;
    protocol->name = protocol->version = NULL; /* or a user's file would pass for the reference */
    if (!config || !config_fill(config, config_root(config), protocol_fields, protocol,
                                (const char *[]){"tracks", NULL}, error))
        return false;
    const char *place = config_place(config, config_root(config));
    if (!protocol->name || !protocol->version)
        return fail(error, ERROR_INPUT, "%s: a protocol needs a name and a version", place);
    if (known(protocol->min_runs) != known(protocol->tight_percent))
        return fail(error, ERROR_INPUT, "%s: min_runs and tight go together", place);
    return read_tracks(protocol, config, error);
}

bool protocol_load(Protocol *protocol, const char *name_or_path, GStringChunk *strings,
                   GError **error)
{
    fields_init(protocol_fields, protocol);
    protocol->tracks = g_array_new(FALSE, FALSE, sizeof(Track));
    return overlay(protocol, REFERENCE, strings, error) &&
           overlay(protocol, name_or_path ? name_or_path : REFERENCE, strings, error);
}

void protocol_clear(Protocol *protocol)
{
    g_clear_pointer(&protocol->tracks, g_array_unref);
}

const Track *protocol_track(const Protocol *protocol, const char *id, GError **error)
{
    g_autofree const char **ids = g_new0(const char *, protocol->tracks->len + 1);
    for (guint i = 0; i < protocol->tracks->len; i++) {
        const Track *track = &g_array_index(protocol->tracks, Track, i);
        if (!g_ascii_strcasecmp(track->id, id))
            return track;
        ids[i] = track->id;
    }
    if (error)
        error_set_unknown(error, "track", id, ids);
    return NULL;
}

char *protocol_to_yaml(const Protocol *protocol)
{
    GString *out = g_string_new(NULL);
    config_append(out, protocol_fields, protocol, false);
    g_string_append(out, "tracks:\n");
    for (guint i = 0; i < protocol->tracks->len; i++)
        config_append(out, track_fields, &g_array_index(protocol->tracks, Track, i), true);
    return g_string_free(out, FALSE);
}

static void append_size(GString *id, const char *before, double tokens)
{
    bool is_round = fmod(tokens, 1024) == 0;
    g_string_append_printf(id, is_round ? "%s%.0fk" : "%s%.0f", before,
                           is_round ? tokens / 1024 : tokens);
}

static const char *name_track(const Track *track, const Protocol *protocol, GStringChunk *strings)
{
    for (guint i = 0; i < protocol->tracks->len; i++) {
        const Track *listed = &g_array_index(protocol->tracks, Track, i);
        if (g_str_equal(listed->test, track->test) && listed->input == track->input &&
            listed->output == track->output && track_prompt(listed) == track_prompt(track))
            return listed->id;
    }
    g_autoptr(GString) id = g_string_new(NULL);
    if (!track_is_prefill(track))
        g_string_printf(id, "gen-%.0f", track->output);
    if (track_is_prefill(track) || track->input > TRACK_LEAST_INPUT)
        append_size(id, track_is_prefill(track) ? "prefill-" : "@", track->input);
    if (track_is_turn(track))
        append_size(id, "@", track->cached);
    return g_string_chunk_insert_const(strings, id->str);
}

bool track_from_name(Track *track, const char *name, const Protocol *protocol,
                     GStringChunk *strings, GError **error)
{
    enum { PREFILL_OUTPUT = 10 };
    g_auto(GStrv) parts = g_regex_split_simple("^(gen|prefill)-(\\d[^@]*)(?:@(\\S+))?$", name,
                                               G_REGEX_CASELESS | G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 4) {
        g_autoptr(GError) cause = NULL;
        protocol_track(protocol, name, &cause);
        return fail(error, ERROR_INPUT, "%s (or gen-N or prefill-N, with @DEPTH or without)",
                    cause ? cause->message : name);
    }
    bool is_prefill = g_ascii_tolower(*name) == 'p';
    *track = (Track){NULL, tests[is_prefill], TRACK_LEAST_INPUT, PREFILL_OUTPUT, NAN};
    const Field *input = fields_find(track_fields, "input");
    if (!field_parse(is_prefill ? input : fields_find(track_fields, "output"), track, parts[2],
                     MARK_TYPED, NULL, error) ||
        !field_parse(is_prefill ? fields_find(track_fields, "cached") : input, track,
                     g_str_equal(parts[3], "0") ? "" : parts[3], MARK_TYPED, NULL, error))
        return fail_at(error, "%s: ", name);
    track->id = name_track(track, protocol, strings);
    const Track *listed = protocol_track(protocol, track->id, NULL);
    return !listed || listed->id == track->id ||
           fail(error, ERROR_INPUT, "%s: the protocol has another track called %s", name,
                track->id);
}

bool track_is_prefill(const Track *track)
{
    return g_str_equal(track->test, "pp");
}

bool track_is_turn(const Track *track)
{
    return known(track->cached);
}

double track_prompt(const Track *track)
{
    return known_or(track->cached, 0) + track->input;
}

double track_depth(const Track *track)
{
    return track_is_prefill(track) ? known_or(track->cached, 0) : track->input;
}

double track_tokens(const Track *track)
{
    return track_is_prefill(track) ? track->input : track->output;
}
