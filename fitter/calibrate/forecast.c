#include "fitter/calibrate/forecast.h"

#include "fitter/import/observation.h"

#define WHOLE(name)                                                                                \
    {                                                                                              \
        name, name, "Q4_K_M", NAN, NAN, FORECAST_GENERATION " " FORECAST_PREFILL, FLAG_NO, NULL,   \
            NAN                                                                                    \
    }

static const char *const tracks[] = {FORECAST_GENERATION, FORECAST_PREFILL};

static Rate estimate(const Forecast *forecast, const Probe *probe, const Synth *synth,
                     const char *track_id)
{
    const Track *track = protocol_track(forecast->protocol, track_id, NULL);
    Observation work = observation_from_record(forecast->like);
    work.scenario.model = probe->model;
    work.scenario.quant = probe->quant;
    work.scenario.shape = synth->shape;
    work.scenario.sizes.tensors = gguf_weights_bytes(synth->header);
    work.scenario.workload.test = track->test;
    work.scenario.workload.n_tokens = track_tokens(track);
    work.scenario.workload.depth = track_is_prefill(track) ? 0 : track->input;
    Coefficients coefficients = constants_coefficients(forecast->constants);
    Scenario scenario = observation_scenario(&work);
    Estimate estimate;
    speed_estimate(&coefficients, formula_usual(&coefficients), &scenario, &estimate);
    return estimate.rate;
}

static double check_seconds(const Forecast *forecast, const Probe *probe, const Synth *synth)
{
    const double written_bytes_per_s = 300e6;
    double seconds = synth->file_bytes / written_bytes_per_s;
    for (size_t i = 0; i < G_N_ELEMENTS(tracks); i++) {
        const Track *track = protocol_track(forecast->protocol, tracks[i], NULL);
        seconds += (forecast->protocol->runs + 1) * track_tokens(track) /
                   estimate(forecast, probe, synth, track->id).tps;
    }
    return seconds;
}

const Probe *forecast_choose_check(const Forecast *forecast, double seconds)
{
    static const Probe checks[] = {WHOLE("qwen2.5-7b"), WHOLE("qwen3-4b"), WHOLE("llama-3.2-1b"),
                                   WHOLE("qwen3-0.6b"), WHOLE("smollm2-135m")};
    const Probe *check = checks;
    for (; check < checks + G_N_ELEMENTS(checks) - 1; check++) {
        g_autoptr(Synth) synth = probe_plan(check, forecast->scale, NULL);
        if (synth && synth->file_bytes <= forecast->scale.room_bytes &&
            check_seconds(forecast, check, synth) <= seconds)
            break;
    }
    return check;
}

Table *forecast_check_table(const Forecast *forecast, const Probe *check,
                            const ProbeCampaign *probing)
{
    static const Column columns[] = {
        {"track", "Track", CELL_TEXT, 0},
        {"measured_tps", "Measured", CELL_NUMBER, 1},
        {"predicted_tps", "Predicted", CELL_NUMBER, 1},
        {"low_tps", "Low", CELL_NUMBER, 1},
        {"high_tps", "High", CELL_NUMBER, 1},
        {"error", "Error", CELL_PERCENT, 1},
        {"note", "Note", CELL_TEXT, 0},
        {0},
    };
    Table *table = table_new(columns);
    g_autoptr(Synth) synth = probe_plan(check, forecast->scale, NULL);
    for (size_t i = 0; synth && i < G_N_ELEMENTS(tracks); i++) {
        Rate rate = estimate(forecast, check, synth, tracks[i]);
        double tps = probe_campaign_median(probing, check, tracks[i]);
        double figures[] = {tps, rate.tps, rate.low_tps, rate.high_tps, rate.tps / tps - 1};
        table_add_text(table, tracks[i]);
        table_add_numbers(table, figures, G_N_ELEMENTS(figures));
        table_add_text(table,
                       tps < rate.low_tps || tps > rate.high_tps ? "outside the span" : NULL);
    }
    return table;
}

double forecast_check_error(const Forecast *forecast, const Probe *check,
                            const ProbeCampaign *probing, const char *track)
{
    g_autoptr(Synth) synth = probe_plan(check, forecast->scale, NULL);
    return synth ? estimate(forecast, check, synth, track).tps /
                           probe_campaign_median(probing, check, track) -
                       1
                 : NAN;
}

Table *forecast_table(const Forecast *forecast)
{
    static const Probe models[] = {WHOLE("llama-3.2-3b"), WHOLE("llama-3.1-8b"),
                                   WHOLE("qwen2.5-14b"),  WHOLE("qwen3-30b-a3b"),
                                   WHOLE("qwen3-32b"),    WHOLE("llama-3.1-70b")};
    static const Column columns[] = {
        {"model", "Model", CELL_TEXT, 0},           {"quant", "Quant", CELL_TEXT, 0},
        {"size_gb", "GB", CELL_NUMBER, 1},          {"gen_tps", "Generation", CELL_NUMBER, 1},
        {"low_tps", "Low", CELL_NUMBER, 1},         {"high_tps", "High", CELL_NUMBER, 1},
        {"prefill_tps", "Prefill", CELL_NUMBER, 1}, {0},
    };
    Table *table = table_new(columns);
    for (const Probe *model = models; model < models + G_N_ELEMENTS(models); model++) {
        g_autoptr(Synth) synth = probe_plan(model, forecast->scale, NULL);
        if (!synth || synth->file_bytes > forecast->like->device.memory_gb * GB)
            continue;
        Rate rate = estimate(forecast, model, synth, tracks[0]);
        double figures[] = {synth->file_bytes / GB, rate.tps, rate.low_tps, rate.high_tps,
                            estimate(forecast, model, synth, tracks[1]).tps};
        table_add_text(table, model->model);
        table_add_text(table, model->quant);
        table_add_numbers(table, figures, G_N_ELEMENTS(figures));
    }
    return table;
}
