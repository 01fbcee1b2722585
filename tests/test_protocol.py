"""Pauses, the thermal guard and the fast protocol, on a clock and sensors that the test drives."""

import itertools
import statistics

import pytest
from campaigns import measured, read_table
from mock_server import ending, healthy, words


def test_the_reference_protocol(bench):
    runs = bench.attach("--track", "prefill-4k")
    track = ["request", *[5, "request"] * 5]
    assert bench.events == [*track, 60, *track]
    assert [(run["warmup"], run["run"]) for run in runs[:6]] == [
        (True, 1),
        *[(False, i) for i in range(1, 6)],
    ]
    assert {(run["sensor"], run["temperature_c"]) for run in runs} == {("no sensor", None)}
    for row in read_table(bench.out / "summary.csv"):
        rates = [run["prefill_tps"] for run in measured(runs) if run["track"] == row["track"]]
        assert (row["n"], float(row["median_tps"])) == ("5", statistics.median(rates))
        assert (float(row["low_tps"]), float(row["high_tps"])) == (min(rates), max(rates))


def test_pauses_between_models_and_engines_are_those_of_the_dry_run(tokcal, bench, tiny, tmp_path):
    campaign = tmp_path / "campaign.yaml"
    campaign.write_text(f"""
        tracks: [prefill-1k, prefill-4k]
        runs: 1
        seed: 1
        threads: 1
        context: 2k
        bandwidth: 50
        engines: [llama-bench, {{name: llama-bench, label: small, ubatch: 128}}]
        models: [{{path: {tiny}, name: a}}, {{path: {tiny}, name: b}}]
    """)
    runs = bench.run(campaign)
    assert bench.events == [120, 60, 120]
    assert "pauses take 5 min" in tokcal("run", campaign, "--dry-run").stdout
    assert sorted(run["n_ubatch"] for run in measured(runs)) == [128, 128, 512, 512]
    assert len(read_table(bench.out / "summary.csv")) == 8


def test_no_request_goes_out_until_the_device_is_cool(bench):
    readings = iter([88, 70])
    bench.heat(90)
    bench.on_sleep = lambda seconds: bench.heat(next(readings))
    [run] = bench.attach("--runs", 1, "--warmup", 0, "--no-pause")
    assert bench.events == [60, 60, "request"]
    assert (run["status"], run["temperature_c"]) == ("ok", 70)


def test_a_run_that_overheats_is_marked_and_repeated(bench):
    def script(request):
        if len(bench.mock.requests) == 1:
            bench.heat(91)
        return healthy(request)

    bench.heat(60)
    bench.on_sleep = lambda seconds: seconds == 60 and bench.heat(60)
    runs = bench.attach("--runs", 1, "--warmup", 0, script=script)
    assert bench.events == ["request", 5, 60, "request"]
    assert [(run["status"], run["run"], run["attempt"]) for run in runs] == [
        ("invalid:thermal", 1, 1),
        ("ok", 1, 2),
    ]


def test_a_device_that_never_cools_does_not_stall_the_campaign(bench):
    bench.heat(95)
    runs = bench.attach("--warmup", 0)
    assert [run["status"] for run in runs] == ["invalid:thermal"] * 3
    assert bench.events.count(60) == 90


def test_a_run_that_swaps_is_invalid(bench):
    def script(request):
        bench.put("proc/vmstat", "nr_free_pages 1\npswpin 100000\npswpout 100000")
        return healthy(request)

    bench.put("proc/vmstat", "nr_free_pages 1\npswpin 0\npswpout 0")
    runs = bench.attach("--runs", 1, "--warmup", 0, script=script)
    assert [run["status"] for run in runs] == ["invalid:swapping", "ok"]


def paced(*ttfts):
    times = itertools.chain([0.01], ttfts)  # the warm-up comes first
    return lambda request: [next(times), *words(10, gap=0), *ending(request, 10)]


def idle(bench):
    bench.put("proc/stat", "cpu  1 0 1 1000 0 0 0 0 0 0")


def test_the_fast_protocol_stops_when_the_interval_is_tight(bench):
    idle(bench)
    runs = bench.attach("--protocol", "fast", script=paced(*[1.5] * 5))
    assert bench.events == ["request", *[1, "request"] * 3]
    assert runs[0]["input_tokens"] == pytest.approx(512, abs=8)


def test_one_stray_run_costs_the_fast_protocol_one_more(bench):
    idle(bench)
    runs = bench.attach("--protocol", "fast", script=paced(1.5, 0.1, 1.5, 1.5, 1.5))
    assert len(measured(runs)) == 4


def test_the_fast_protocol_goes_on_when_it_is_not_and_drift_is_flagged(bench):
    idle(bench)
    runs = bench.attach("--protocol", "fast", script=paced(1 / 2.6, 1 / 2.2, 1 / 1.8, 1 / 1.4, 1))
    assert len(measured(runs)) == 5
    assert "drift -" in read_table(bench.out / "summary.csv")[0]["notes"]


def test_the_fast_protocol_waits_for_the_temperature_but_never_longer(bench):
    readings = itertools.chain(range(78, 58, -2), itertools.repeat(60))
    idle(bench)
    bench.heat(80)
    bench.on_sleep = lambda seconds: bench.heat(next(readings))
    bench.attach("--track", "prefill-4k", "--protocol", "fast", "--runs", 1)
    waits = [len(list(group)) for event, group in itertools.groupby(bench.events) if event == 1]
    assert waits == [5, 5 + 4, 4]
