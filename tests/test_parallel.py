"""Several requests at once: known timings and faults on the mock, and then real engines."""

import itertools
import resource
import statistics

import pytest
from campaigns import ONCE, PATIENT, measured, read_runs, run_track
from mock_server import HANG, RESET, Pause, Refusal, delta, ending, healthy, words


def together(count, *options):
    return (*ONCE, "--parallel", count, *options)


def numbers(text):
    return [float(word) for word in text.split()]


def test_each_request_is_timed_and_the_total_is_of_the_overlap(mock, attach):
    """The first to be read is answered alone for a while, and at four times the pace."""
    order = itertools.count()

    def script(request):
        head_start = 20 if next(order) % 4 == 0 else 0
        steps = [0.1 + 0.005 * i for i in range(head_start)]
        for at in steps + [0.3 + 0.02 * i for i in range(request.limit - head_start)]:
            yield at
            yield delta(content="word ")
        yield from ending(request, request.limit)

    mock.script = script
    [run] = measured(attach("gen-48", options=together(4)))
    rates, waits = numbers(run["request_gen_tps"]), numbers(run["request_ttft_ms"])
    assert run["n_parallel"] == 4
    assert sorted(rates) == pytest.approx([50, 50, 50, 47 / 0.74])
    assert sorted(waits) == pytest.approx([100, 300, 300, 300])
    assert run["total_gen_tps"] == pytest.approx(200)
    assert run["gen_tps"] == pytest.approx(statistics.median(rates))
    assert run["gen_tps_p10"] == pytest.approx(
        statistics.quantiles(rates, n=10, method="inclusive")[0]
    )
    assert run["ttft_ms_p90"] == pytest.approx(
        statistics.quantiles(waits, n=10, method="inclusive")[8]
    )
    nonces = run["nonce"].split()
    assert sorted(request.text[5:37] for request in mock.requests[-4:]) == sorted(set(nonces))
    assert f"{run['total_gen_tps']:.1f}" in attach.result.stdout


@pytest.mark.parametrize("track", ["gen-32", "prefill-128"])
def test_a_queue_is_not_passed_off_as_concurrent(mock, attach, track):
    slots = [0, 1]

    def script(request):
        while not slots:
            yield Pause(0.001)
        slot = slots.pop()
        yield from words(request.limit, gap=0.004)
        slots.append(slot)
        yield from ending(request, request.limit)

    mock.script = script
    runs = attach(track, options=together(3, "--protocol", "quick"), code=1)
    assert {run["status"] for run in runs} == {"invalid:queued"}
    assert "only 2 of 3 requests" in runs[0]["reason"]


def cached(request):
    yield from words(request.limit)
    yield from ending(request, request.limit, prompt_tokens_details={"cached_tokens": 60})


@pytest.mark.parametrize(
    ("bad", "status", "reason"),
    [
        (cached, "invalid:cache_hit", " of 3: "),
        (lambda request: [Refusal(429, {"error": "busy"})], "failed", "HTTP 429"),
        (lambda request: [*words(3), RESET], "failed", "connection failed"),
        (lambda request: [*words(3), HANG], "failed", "stalled"),
    ],
)
def test_one_bad_request_spoils_the_run(mock, attach, bad, status, reason):
    order = itertools.count()
    mock.script = lambda request: (bad if next(order) % 3 == 1 else healthy)(request)
    run = attach("gen-32", options=together(3, "--timeout", 0.5), code=1)[0]
    assert run["status"] == status
    assert reason in run["reason"]


def test_more_requests_than_open_files(timed, mock, tmp_path):
    def limit(hard):
        return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, hard))

    args = ("run", "--engine", "openai", "--url", mock.url, "--track", "gen-24", *together(40))
    refused = timed(*args, "--out", tmp_path / "a", preexec_fn=limit(32), code=1)
    assert "ulimit -n" in refused.stderr
    timed(*args, "--out", tmp_path / "b", preexec_fn=limit(256))
    assert len(numbers(read_runs(tmp_path / "b")[-1]["request_gen_tps"])) == 40


def test_llama_server_gets_slots_and_context_for_all(tokcal, tiny, tmp_path):
    engine = ("--engine", "llama-server", "--model", tiny, "--threads", 1, "--parallel", 4)
    tracks = ("gen-256@300", "--track", "prefill-200")
    runs = measured(run_track(tokcal, tmp_path, *tracks, *engine, *PATIENT))
    assert sorted((run["input_tokens"], run["context"]) for run in runs) == [(200, 768), (300, 768)]
    assert " -np 4 -c 3072 " in next((tmp_path / "logs").iterdir()).read_text()
    run = next(run for run in runs if run["test"] == "tg")
    assert len(numbers(run["request_gen_tps"])) == 4 and run["total_gen_tps"] > 0
