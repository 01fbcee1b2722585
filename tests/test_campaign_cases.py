"""Streams, refusals, searches and defaults that once gave a wrong figure or status."""

import itertools
import json

import pytest
from campaigns import ONCE, PATIENT, measured, read_runs, run_track
from mock_server import Pause, Refusal, delta, ending, healthy, words


def in_turn(scripts):
    scripts = iter(scripts)
    return lambda request: next(scripts, healthy)(request)


def tokens(count, text="word ", gap=0.005, **fields):
    for _ in range(count):
        yield {**delta(content=text), **fields}
        yield Pause(gap)


def notice(count, gap, then=0, key="reasoning_content"):
    for _ in range(count):
        yield delta(**{key: "loading"})
        yield Pause(gap)
    yield Pause(then)


def play(*parts, count, reason="length"):
    return lambda request: [0.001, *itertools.chain(*parts), *ending(request, count, reason)]


def first_attempts(attach, mock, track, scripts):
    """Each script is one run's first attempt, and a healthy one is its second."""
    mock.script = in_turn(step for script in scripts for step in (script, healthy))
    runs = attach(track, options=("--runs", len(scripts), "--warmup", 0, "--no-pause"))
    return [run["status"] for run in runs if run["attempt"] == 1]


def test_a_count_under_the_chunks_is_inconsistent(mock, attach):
    scripts = [
        play(tokens(512), count=435),
        play(tokens(512, "ab"), count=342),
        play(tokens(512), count=490),
        play(tokens(400), count=340, reason="stop"),
    ]
    assert first_attempts(attach, mock, "gen-512", scripts) == ["invalid:inconsistent"] * 4


def test_text_that_is_not_the_models_is_never_timed(mock, attach):
    scripts = [
        play(notice(25, 0.048), tokens(128), count=128),
        play(notice(25, 0.005, key="content"), tokens(128, "a "), count=128),
        play(notice(2, 0.001, then=0.2), tokens(128), count=128),
        play(tokens(128), [Pause(0.2)], notice(1, 0, key="content"), count=128),
        play(notice(25, 0.048), tokens(64, "two words ", id="a"), count=128),
    ]
    statuses = first_attempts(attach, mock, "gen-128", scripts)
    assert statuses == [*["invalid:inconsistent"] * 4, "invalid:reloaded"]
    scripts = [play(notice(3, 0.001, then=1), tokens(10), count=10)]
    assert first_attempts(attach, mock, "prefill-1k", scripts) == ["invalid:inconsistent"]


def test_tokens_that_come_in_parts_keep_their_rate(mock, attach):
    halves = [delta(content="work"), delta(content="shop "), Pause(0.005)] * 128
    mock.script = in_turn([play(halves, count=128), play(tokens(512, "a", 0.00125), count=128)])
    runs = attach("gen-128", options=("--runs", 2, "--warmup", 0, "--no-pause"))
    assert [run["gen_tps"] for run in measured(runs)] == pytest.approx([200, 200], rel=0.01)
    assert len(runs) == 2


TOO_LONG = [
    "Cannot truncate prompt with n_keep (4100) >= n_ctx (3072)",
    "The number of tokens to keep from the initial prompt is greater than the context length",
    "Trying to keep the first 4100 tokens when context the overflows. However, the model is "
    "loaded with context length of only 3072 tokens",
    "The input (4100 tokens) is longer than the KV cache",
    "Request prompt exceeds the KV memory budget: input_len=4100.",
    "Prompt sequence length is greater than 3072",
    "input_ids size (4100) + current sequence length (0) exceeds max length (3072)",
]


def test_other_words_for_a_prompt_that_is_too_long(mock, attach):
    messages = [*TOO_LONG, "temperature is greater than 2"]
    refusals = [Refusal(400, {"error": message}) for message in messages]
    mock.script = lambda request: [refusals[min(len(mock.requests), len(refusals)) - 1]]
    runs = attach(*(f"prefill-{100 + i}" for i in range(len(messages))), code=1)
    assert [run["status"] for run in runs] == ["skip:ctx_exceeded"] * 7 + ["failed"] * 3


@pytest.fixture
def search(timed, mock, tmp_path):
    """The total rate rises with every doubling of the requests."""

    def script(request):
        yield 0.2
        count = sum(abs(other.at - request.at) < 0.2 for other in mock.requests[-64:])
        yield from words(request.limit, start=0.2, gap=0.1 * (1 + count / 40))
        yield from ending(request, request.limit)

    mock.script = script
    args = ("run", "--engine", "openai", "--url", mock.url, "--track", "gen-8", "--no-pause")
    args += ("--warmup", 0, "--parallel", "1,2,4,8,16,32,64", "--seed", 1)
    return lambda budget: timed(*args, "--budget", budget, "--out", tmp_path / "out").stdout


def test_a_search_goes_on_while_it_has_time(search, tmp_path):
    printed = search(0.3)
    assert "Fastest: openai parallel=64" in printed
    tried = {run["n_parallel"] for run in read_runs(tmp_path / "out")}
    for count in 1, 2, 4, 8, 16, 32, 64:
        assert (count in tried) != (f"parallel={count} (gen-8)" in printed)


def test_a_search_names_what_it_did_not_try(tokcal, search, tmp_path):
    printed = search("5s")
    untried = {1, 2, 4, 8, 16, 32, 64} - {run["n_parallel"] for run in read_runs(tmp_path / "out")}
    [missing] = json.loads(tokcal("compare", tmp_path / "out", "--json").stdout)["missing"]
    assert untried and "Not tried within the budget" in printed
    for count in untried:
        assert f"parallel={count} (gen-8)" in printed and f"parallel={count} (gen-8)" in missing


@pytest.mark.parametrize(
    ("context", "batch"), [((), 512), pytest.param(("--context", 256), 256, marks=pytest.mark.slow)]
)
def test_ollama_serves_two_short_requests(tokcal, tiny, tmp_path, context, batch):
    args = ("--engine", "ollama", "--model", tiny, "--threads", 1, "--parallel", 2, *PATIENT)
    run = run_track(tokcal, tmp_path / "out", "gen-64", *args, *context)[-1]
    assert (run["status"], run["n_parallel"], run["n_batch"]) == ("ok", 2, batch)


def test_set_ups_on_a_short_track_differ_only_as_asked(tokcal, tiny, tmp_path):
    args = ("--engine", "llama-server", "--model", tiny, "--threads", 1, *PATIENT)
    runs = measured(run_track(tokcal, tmp_path / "out", "gen-64", *args, "--parallel", "1,2,4"))
    assert sorted(run["n_parallel"] for run in runs) == [1, 2, 4]
    assert {(run["context"], run["n_batch"], run["n_ubatch"]) for run in runs} == {(512, 512, 512)}


def test_our_own_protocols_start_afresh_and_older_campaigns_resume(tokcal, tiny, tmp_path):
    out = tmp_path / "out"
    args = ("run", "--engine", "llama-bench", "--model", tiny, "--track", "prefill-128")
    args += ("--threads", 1, "--no-pause", "--bandwidth", 50)
    for protocol, is_fresh in ("fast", True), ("quick", True), ("reference", False):
        plan = tokcal(*args, "--protocol", protocol, "--dry-run").stdout
        assert ("in 3 fresh starts" in plan) == is_fresh
    args += ("--protocol", "quick", "--out", out)
    tokcal(*args, code=None)
    assert all(run["start"] == run["run"] for run in measured(read_runs(out)))
    assert "starts" not in (out / "protocol.resolved.yaml").read_text()
    assert "in 3 fresh starts" in tokcal(*args, "--resume", code=None).stderr
    stored = out / "campaign.resolved.yaml"
    stored.write_text(stored.read_text().replace("starts: 3\n", ""))
    for resume in args, ("run", "--out", out):
        said = tokcal(*resume, "--resume", code=None).stderr
        assert "Resuming" in said and "fresh starts" not in said and "changed" not in said


def test_several_engines_get_equal_threads(tokcal, tiny, tmp_path):
    out = tmp_path / "out"
    args = (
        "--engine",
        "llama-bench",
        "--engine",
        "llama-server",
        "--backend",
        "cpu",
        "--model",
        tiny,
    )
    args += ("--track", "prefill-128", "--context", 512, "--bandwidth", 50, *PATIENT, *ONCE)
    tokcal("run", *args, "--out", out)
    runs = measured(read_runs(out))
    assert len(runs) == 2 and runs[0]["n_threads"] == runs[1]["n_threads"]
    assert f" -t {runs[0]['n_threads']} " in next(out.glob("logs/llama-bench*")).read_text()
    assert "equal_threads: true" in (out / "campaign.resolved.yaml").read_text()
