#include "fitter/predict/setup.h"

#include "fitter/advice/checks.h"
#include "fitter/language/language.h"
#include "harness/scenario/buffers.h"

static bool choose(const char **text, const char *what, const char *const *choices, GError **error)
{
    for (const char *const *choice = choices; *text && *choice; choice++) {
        if (text_is(*text, *choice)) {
            *text = *choice;
            return true;
        }
    }
    return !*text || fail_unknown(error, what, *text, choices);
}

static bool passes(Reason reason, GError **error)
{
    return !reason.code || reason_fail(&reason, error);
}

/* Spells them as the engine does. */
static bool take_settings(const Setup *setup, Scenario *asked, GError **error)
{
    const EngineTraits *engine = engine_traits(asked->engine);
    Settings *settings = &asked->settings;
    *settings = setup->settings;
    if (setup->cache_type && (settings->type_k || settings->type_v))
        return fail(error, ERROR_USAGE, "give --cache-type, or --type-k and --type-v");
    if (setup->cache_type)
        settings->type_k = settings->type_v = setup->cache_type;
    if (isinf(settings->n_parallel) && !(setup->min_tps > 0))
        return fail(error, ERROR_USAGE, "--parallel max needs predict's --min-speed");
    if (!settings->speculation && settings->draft_model)
        settings->speculation = SPECULATION_DRAFT;
    if (!settings_speculate(settings) && (settings->draft_model || known(settings->draft_max) ||
                                          known(settings->acceptance) || settings->draft_p_min > 0))
        return fail(error, ERROR_USAGE, "a draft's settings need --speculation mtp or draft");
    if (text_is(settings->speculation, SPECULATION_DRAFT) && !settings->draft_model)
        return fail(error, ERROR_USAGE, "--speculation draft needs --draft-model");
    /* An acceptance holds for one length only. */
    if (settings_speculate(settings) && !known(settings->draft_max))
        settings->draft_max = known(settings->acceptance) ? DRAFT_USUAL : DRAFT_BEST;
    return choose(&settings->content, "content", settings_contents, error) &&
           choose(&settings->type_k, "cache type", engine->cache_types, error) &&
           choose(&settings->type_v, "cache type", engine->cache_types, error) &&
           choose(&settings->split_mode, "split mode", engine_traits(NULL)->split_modes, error);
}

static bool take_turn(const Setup *setup, Question *question, GError **error)
{
    if (setup->use_case && known(setup->context))
        return fail(error, ERROR_USAGE, "give --context or --use-case, not both");
    const UseCase *use_case = constants_use_case(question->constants, setup->use_case, error);
    if (!use_case)
        return false;
    Workload *turn = &question->asked.workload;
    *turn = (Workload){.n_tokens = known_or(setup->output, 0),
                       .context = known_or(setup->context, use_case->context),
                       .cached = known_or(setup->cached, 0)};
    if (turn->cached > 0 && !(turn->cached < setup->prompt))
        return fail(error, ERROR_USAGE, "--cached is a part of --prompt, and must be less than it");
    turn->depth = known_or(setup->prompt, usual_prompt(turn->context));
    double room = fmax(turn->n_tokens, question->constants->verdict.answer_room);
    double whole = room > 0 ? buffers_padded(turn->depth + room) : turn->depth;
    question->may_shorten = !known(setup->context) && !setup->use_case && whole > turn->context &&
                            (known(setup->prompt) || turn->n_tokens);
    if (question->may_shorten)
        turn->context = whole;
    else if (!known(setup->context))
        question->use_case = use_case->name;
    if (turn->depth + turn->n_tokens > turn->context)
        return fail(error, ERROR_USAGE, "%s longer than the context of %.0f tokens",
                    turn->depth > turn->context ? "--prompt is" : "the prompt and --output are",
                    turn->context);
    return true;
}

Setup setup_unknown(void)
{
    return (Setup){.subject = {.params = NAN, .active_params = NAN, .size_gb = NAN},
                   .target = {.memory_gb = NAN,
                              .bandwidth_gbs = NAN,
                              .ram_gb = NAN,
                              .ram_bandwidth_gbs = NAN,
                              .host_cores = NAN},
                   .context = NAN,
                   .prompt = NAN,
                   .cached = NAN,
                   .output = NAN,
                   .min_tps = NAN,
                   .settings = settings_unknown()};
}

bool setup_take(const Setup *setup, Question *question, GError **error)
{
    question->asked = rig_unknown();
    question->asked.engine = setup->subject.engine;
    question->min_tps = setup->min_tps;
    return take_settings(setup, &question->asked, error) && take_turn(setup, question, error);
}

static bool check_count(const Target *target, double asked, GError **error)
{
    double cards = target->rig.settings.n_gpus;
    bool may_be_fewer = target->detected && !target->rig.cards;
    return !(cards > 1 && (may_be_fewer ? asked > cards : fabs(asked - cards) > 0)) ||
           fail(error, ERROR_USAGE, "the device has %g cards, and --gpus says %g", cards, asked);
}

bool setup_check(const Question *question, GError **error)
{
    const Subject *subject = question->subject;
    const Target *target = question->target;
    Scenario scenario = question_scenario(question);
    if (isinf(scenario.settings.n_parallel))
        scenario.settings.n_parallel = 1;
    return passes(check_settings(&scenario), error) &&
           (!subject || passes(check_model(&scenario, subject->format), error)) &&
           (!target || (check_count(target, question->asked.settings.n_gpus, error) &&
                        passes(check_rig(&scenario), error))) &&
           (!subject || !target || passes(check_whole(&scenario), error));
}
