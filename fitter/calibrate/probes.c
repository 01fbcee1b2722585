#include "fitter/calibrate/probes.h"

#include "harness/base/builtin.h"
#include "harness/base/csv.h"
#include "harness/catalogue/resolve.h"

/* In a prefill, llama.cpp runs most of the last layer for one token only. */
enum { LEAST_LAYERS = 2, MOST_LAYERS = 64 };
/* A MoE reads little of its file, and writing it takes time. */
enum { MOST_UNITS = 8 };

static const char *const ranks[] = {
    [RANK_NEEDED] = "needed", [RANK_COMMON] = "common", [RANK_EXTRA] = "extra", NULL};

#define AT(member) offsetof(Probe, member)

static const Field probe_fields[] = {
    TEXT_FIELD("model", AT(model), "its name in the results"),
    TEXT_FIELD("preset", AT(preset), "whose widths it has"),
    TEXT_FIELD("quant", AT(quant), "its quantisation"),
    NUMBER_FIELD("vocab", AT(vocab), "its vocabulary", .unit = UNIT_TOKENS),
    NUMBER_FIELD("experts", AT(experts), "of each layer"),
    NUMBER_FIELD("size", AT(size), "in units"),
    NUMBER_FIELD("layers", AT(layers), "instead of size"),
    TEXT_FIELD("prompts", AT(prompts), "their tokens"),
    NUMBER_FIELD("generated", AT(generated), "tokens", .unit = UNIT_TOKENS),
    NUMBER_FIELD("depth", AT(depth), "tokens before them", .unit = UNIT_TOKENS),
    TEXT_FIELD("rank", AT(rank), "how much it is wanted", .choices = ranks),
    TEXT_FIELD("setup", AT(setup), "how it is placed"),
    NUMBER_FIELD("drafts", AT(drafts), "the tokens that its head drafts"),
    {0},
};

GArray *probes_load(GStringChunk *strings, GError **error)
{
    const BuiltinFile *file = builtin_find("configs/probes.csv");
    g_autoptr(TextReader) text = text_open_memory(file->path, file->text, file->length);
    g_autoptr(CsvReader) table =
        csv_reader_new(text, probe_fields, (const char *[]){"model", "preset", NULL}, error);
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(Probe));
    for (Probe probe; table && csv_reader_next(table, &probe, error);) {
        fields_keep(probe_fields, &probe, strings);
        g_array_append_val(probes, probe);
    }
    return *error ? NULL : g_steal_pointer(&probes);
}

Probe probe_whole(const char *preset)
{
    return (Probe){preset, preset, "Q4_K_M",           NAN,  NAN, NAN, NAN, "128",
                   16,     NAN,    ranks[RANK_NEEDED], NULL, NAN};
}

Rank probe_rank(const Probe *probe)
{
    Rank rank = RANK_NEEDED;
    while (rank < RANK_EXTRA && !text_is(probe->rank, ranks[rank]))
        rank++;
    return rank;
}

static double read_bytes(const Synth *synth)
{
    const Shape *shape = &synth->shape;
    double unread = shape->tied_embeddings == FLAG_YES ? 0 : shape->vocab * shape->hidden;
    return synth->file_bytes * (shape->active_params - unread) / shape->params;
}

Synth *probe_plan(const Probe *probe, ProbeScale scale, GError **error)
{
    g_autoptr(Model) source = model_open(probe->preset, error);
    SynthOptions options = {probe->quant,   known(probe->size) ? LEAST_LAYERS : probe->layers,
                            probe->vocab,   NAN,
                            probe->experts, flag_of(known(probe->drafts))};
    g_autoptr(Synth) synth = source ? synth_plan(source, &options, error) : NULL;
    while (synth && read_bytes(synth) < probe->size * scale.unit_bytes &&
           options.layers < MOST_LAYERS) {
        options.layers++;
        g_autoptr(Synth) larger = synth_plan(source, &options, error);
        if (larger && larger->file_bytes > fmin(scale.room_bytes, MOST_UNITS * scale.unit_bytes))
            break;
        synth_free(synth);
        synth = g_steal_pointer(&larger);
    }
    return g_steal_pointer(&synth);
}

/* A batch of a few tokens is wanted as it is. Others grow to a full micro-batch, and long ones
 * fourfold, which every preset's context holds. */
static double paced_prompt(double tokens, double pace)
{
    const double few = 8, least = 16, micro_batch = 512;
    return tokens <= few
               ? tokens
               : CLAMP(tokens * pace, least, tokens > micro_batch ? 4 * tokens : micro_batch);
}

GArray *probe_tracks(const Probe *probe, ProbeScale scale)
{
    const double least_generated = 4, most_generated = 128;
    /* Only a probe that was sized for the device is as quick as the pilot promises. */
    if (!known(probe->size))
        scale.generation_pace = scale.prefill_pace = 1;
    GArray *tracks = g_array_new(FALSE, FALSE, sizeof(Track));
    g_auto(GStrv) prompts = g_strsplit(probe->prompts ? probe->prompts : "", " ", -1);
    for (char **prompt = prompts; *prompt; prompt++) {
        double tokens = paced_prompt(g_ascii_strtod(*prompt, NULL), scale.prefill_pace);
        if (tracks->len && tokens == g_array_index(tracks, Track, tracks->len - 1).input)
            continue;
        g_autofree char *id = g_strdup_printf("pp%.0f", tokens);
        g_array_append_vals(tracks, &(Track){g_intern_string(id), "pp", tokens, 0, NAN}, 1);
    }
    if (known(probe->generated)) {
        double tokens =
            CLAMP(probe->generated * scale.generation_pace, least_generated, most_generated);
        /* A server needs a prompt, and drafts need enough steps. */
        tokens = known(probe->drafts) ? fmax(tokens, probe->generated) : tokens;
        double depth = known(probe->drafts)  ? probe->depth
                       : known(probe->depth) ? probe->depth * fmin(scale.prefill_pace, 4)
                                             : 0;
        g_autofree char *id = g_strdup_printf("tg%.0f@%.0f", tokens, depth);
        g_array_append_vals(tracks, &(Track){g_intern_string(id), "tg", depth, tokens, NAN}, 1);
    }
    return tracks;
}
