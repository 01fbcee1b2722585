#include "fitter/calibrate/forecast.h"

#include "fitter/formula/speed.h"
#include "fitter/import/observation.h"

typedef struct {
    Probe probe;
    Synth *synth; /* NULL if the preset cannot be written */
    Track prefill, generation;
} Whole;

static void whole_clear(Whole *whole)
{
    g_clear_pointer(&whole->synth, synth_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Whole, whole_clear)

static Whole plan_whole(const Forecast *forecast, const char *preset)
{
    Probe probe = probe_whole(preset);
    g_autoptr(GArray) tracks = probe_tracks(&probe, forecast->scale);
    return (Whole){probe, probe_plan(&probe, forecast->scale, NULL),
                   g_array_index(tracks, Track, 0), g_array_index(tracks, Track, 1)};
}

static Rate estimate(const Forecast *forecast, const Whole *whole, const Track *track)
{
    Observation work = observation_from_record(forecast->like);
    work.scenario.model = whole->probe.model;
    work.scenario.quant = whole->probe.quant;
    work.scenario.shape = whole->synth->shape;
    work.scenario.sizes.tensors = gguf_weights_bytes(whole->synth->header);
    work.scenario.workload.test = track->test;
    work.scenario.workload.n_tokens = track_tokens(track);
    work.scenario.workload.depth = track_depth(track);
    Coefficients coefficients = constants_coefficients(forecast->constants);
    Scenario scenario = observation_scenario(&work);
    Estimate estimate;
    speed_estimate(&coefficients, formula_usual(&coefficients), &scenario, &estimate);
    return estimate.rate;
}

static double check_seconds(const Forecast *forecast, const Whole *whole)
{
    /* A virtual machine's disk, and llama.cpp's repacking of the weights on two cores. */
    const double written_bytes_per_s = 400e6, loaded_bytes_per_s = 700e6, starts = 2;
    double bytes = whole->synth->file_bytes, start_s = bytes / loaded_bytes_per_s;
    start_s += track_tokens(&whole->prefill) / estimate(forecast, whole, &whole->prefill).tps;
    start_s += track_tokens(&whole->generation) / estimate(forecast, whole, &whole->generation).tps;
    return bytes / written_bytes_per_s + starts * start_s;
}

Probe forecast_choose_check(const Forecast *forecast, double seconds)
{
    static const char *const presets[] = {"qwen2.5-7b", "qwen3-4b", "qwen3-1.7b", "qwen3-0.6b",
                                          "smollm2-135m"};
    size_t i = 0;
    for (; i + 1 < G_N_ELEMENTS(presets); i++) {
        g_auto(Whole) whole = plan_whole(forecast, presets[i]);
        if (whole.synth && whole.synth->file_bytes <= forecast->scale.room_bytes &&
            check_seconds(forecast, &whole) <= seconds)
            break;
    }
    return probe_whole(presets[i]);
}

Table *forecast_check_table(const Forecast *forecast, const ProbeCampaign *check, bool *has_missed)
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
    g_auto(Whole) whole = plan_whole(forecast, g_array_index(check->probes, Probe, 0).preset);
    const Track *tracks[] = {&whole.generation, &whole.prefill};
    *has_missed = false;
    for (size_t i = 0; whole.synth && i < G_N_ELEMENTS(tracks); i++) {
        Rate rate = estimate(forecast, &whole, tracks[i]);
        double tps = probe_campaign_median(check, 0, tracks[i]->test);
        double figures[] = {tps, rate.tps, rate.low_tps, rate.high_tps, rate.tps / tps - 1};
        bool is_outside = tps < rate.low_tps || tps > rate.high_tps;
        *has_missed |= is_outside;
        table_add_text(table, tracks[i]->id);
        table_add_numbers(table, figures, G_N_ELEMENTS(figures));
        table_add_text(table, is_outside ? "outside the span" : known(tps) ? "in the span" : NULL);
    }
    return table;
}

Table *forecast_table(const Forecast *forecast)
{
    static const char *const presets[] = {"llama-3.2-3b",  "llama-3.1-8b", "qwen2.5-14b",
                                          "qwen3-30b-a3b", "qwen3-32b",    "llama-3.1-70b"};
    static const Column columns[] = {
        {"model", "Model", CELL_TEXT, 0},           {"quant", "Quant", CELL_TEXT, 0},
        {"size_gb", "GB", CELL_NUMBER, 1},          {"gen_tps", "Generation", CELL_NUMBER, 1},
        {"low_tps", "Low", CELL_NUMBER, 1},         {"high_tps", "High", CELL_NUMBER, 1},
        {"prefill_tps", "Prefill", CELL_NUMBER, 1}, {0},
    };
    Table *table = table_new(columns);
    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        g_auto(Whole) whole = plan_whole(forecast, presets[i]);
        if (!whole.synth || whole.synth->file_bytes > forecast->like->device.memory_gb * GB)
            continue;
        Rate rate = estimate(forecast, &whole, &whole.generation);
        double figures[] = {whole.synth->file_bytes / GB, rate.tps, rate.low_tps, rate.high_tps,
                            estimate(forecast, &whole, &whole.prefill).tps};
        table_add_text(table, whole.probe.model);
        table_add_text(table, whole.probe.quant);
        table_add_numbers(table, figures, G_N_ELEMENTS(figures));
    }
    return table;
}
