#include "harness/engine/speculation.h"

static const char *file_name(Engine *engine, const char *path)
{
    g_autofree char *name = path ? g_path_get_basename(path) : NULL;
    return engine_keep(engine, name);
}

void speculation_set(Engine *engine, const EngineFlags *flags, const char *kind, double draft_max,
                     const char *draft_model)
{
    Settings *facts = &engine->facts.settings;
    g_autofree char *lower = g_ascii_strdown(kind ? kind : SPECULATION_NONE, -1);
    facts->speculation = engine_keep(engine, engine_flags_kind(flags, lower));
    if (!settings_speculate(facts))
        return;
    facts->draft_max = draft_max >= 1 ? draft_max : NAN;
    facts->draft_model = file_name(engine, draft_model);
}

void speculation_set_forced(Engine *engine, double step_tokens)
{
    const double places = 1e4;
    Settings *facts = &engine->facts.settings;
    if (!settings_speculate(facts))
        return;
    engine->facts.acceptance_forced = flag_of(step_tokens >= 1);
    if (step_tokens >= 1)
        facts->acceptance = round(places * (step_tokens - 1) / facts->draft_max) / places;
}

bool speculation_check_model(const Engine *engine, GError **error)
{
    const Settings *asked = &engine->asked;
    if (text_is(asked->speculation, SPECULATION_MTP) && !asked->draft_model && engine->model &&
        engine->model->shape.n_mtp_layers == 0)
        return fault(error, FAULT_LOAD, "the model has no MTP head; %s",
                     engine->model->synthetic
                         ? "write it with synth --mtp on"
                         : "take a file that keeps it, or give the head as draft_model");
    return true;
}

/* Logs round their figures. */
static bool settle(const char *name, double asked, double *fact, double rounding, GError **error)
{
    if (fabs(asked - *fact) > rounding)
        return fault(error, FAULT_SETTINGS, "%s is %g, not %g as asked", name, *fact, asked);
    *fact = known_or(asked, *fact);
    return true;
}

bool speculation_check(Engine *engine, GError **error)
{
    const Settings *asked = &engine->asked;
    Settings *facts = &engine->facts.settings;
    if (settings_speculate(asked) && text_is(facts->speculation, SPECULATION_UNNAMED))
        facts->speculation = asked->speculation;
    if (settings_speculate(asked) && !facts->speculation)
        return fault(error, FAULT_SETTINGS, "the server does not tell whether it speculates");
    if (asked->speculation && facts->speculation &&
        !text_is(asked->speculation, facts->speculation))
        return fault(error, FAULT_SETTINGS, "speculation is %s, not %s as asked",
                     facts->speculation, asked->speculation);
    if (!settings_speculate(facts))
        return true;
    if (known(asked->acceptance) && engine->facts.acceptance_forced != FLAG_YES)
        return fault(error, FAULT_SETTINGS, "the engine does not force the acceptance");
    const char *draft = file_name(engine, asked->draft_model);
    if (draft && facts->draft_model && !g_str_equal(draft, facts->draft_model))
        return fault(error, FAULT_SETTINGS, "draft_model is %s, not %s as asked",
                     facts->draft_model, draft);
    facts->draft_model = draft ? draft : facts->draft_model;
    return settle("draft_max", asked->draft_max, &facts->draft_max, 0, error) &&
           settle("draft_p_min", asked->draft_p_min, &facts->draft_p_min, 0.0051, error) &&
           settle("acceptance", asked->acceptance, &facts->acceptance, 0.001, error);
}

Drafts speculation_begin(Engine *engine)
{
    const EngineOps *ops = engine->setup->ops;
    return ops->count_drafts && settings_speculate(&engine->facts.settings)
               ? ops->count_drafts(engine)
               : DRAFTS_UNKNOWN;
}

/* A step gives one token more than it accepts. Where a model drafts in full at every step, the
 * drafts tell the steps as well; llama.cpp's counts disagree when it replays a recurrent state. */
static double count_steps(const Settings *settings, Drafts drafts, double tokens, double requests)
{
    const double most_ratio = 1.1, last_steps = 2; /* whose drafts the answer's end cuts short */
    double steps = fmax(tokens - drafts.accepted, drafts.steps);
    bool drafts_in_full = (text_is(settings->speculation, SPECULATION_MTP) ||
                           text_is(settings->speculation, SPECULATION_DRAFT)) &&
                          !(settings->draft_p_min > 0);
    double most = most_ratio * drafts.tokens / settings->draft_max +
                  (last_steps + settings->draft_max / 2) * requests;
    return steps < 1 || (drafts_in_full && steps > most) ? NAN : steps;
}

bool speculation_record(Engine *engine, Drafts before, const Reply *replies, size_t count,
                        Record *record, GError **error)
{
    Drafts drafts = {0};
    double tokens = 0;
    for (const Reply *reply = replies; reply < replies + count; reply++) {
        drafts =
            (Drafts){drafts.tokens + reply->drafts.tokens, drafts.accepted + reply->drafts.accepted,
                     drafts.steps + reply->drafts.steps};
        tokens += reply->output_tokens - 1;
    }
    if (!settings_speculate(&record->settings))
        return !(drafts.tokens > 0) ||
               fault(error, FAULT_SETTINGS,
                     "speculative decoding is on, and the server does not tell of it");
    if (known(before.tokens)) {
        Drafts now = speculation_begin(engine);
        drafts = (Drafts){now.tokens - before.tokens, now.accepted - before.accepted,
                          now.steps - before.steps};
    }
    if (drafts.accepted > drafts.tokens || drafts.accepted < 0)
        return fault(error, FAULT_INCONSISTENT, "the server accepted %.0f of %.0f drafted tokens",
                     drafts.accepted, drafts.tokens);
    record->draft_tokens = drafts.tokens;
    record->draft_accepted = drafts.accepted;
    record->step_ms = 1000 / record->gen_tps * tokens /
                      count_steps(&record->settings, drafts, tokens, (double)count);
    return true;
}
