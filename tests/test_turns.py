"""New tokens after a cached prefix: on real engines, and on servers that reuse the wrong amount."""

import json
from os.path import commonprefix

import pytest
from campaigns import ONCE, PATIENT, measured, read_runs, run_track
from mock_server import ending, words

OPENING = 8  # of the mock's template; the rest closes the message


class Cache:
    """Keeps every prompt, as a radix tree does, and reads 1,000 tokens a second."""

    def __init__(self, mock, reuse=lambda tokens: tokens):
        self.prompts, self.read, self.reuse = [], 0, reuse
        mock.script = mock.probe_script = self.script

    def script(self, request):
        shared = [len(commonprefix([text, request.text])) for text in self.prompts]  # noqa: RUF071
        cached = OPENING + max(shared, default=0) // 4
        self.prompts.append(request.text)
        cached = self.reuse(cached) if request.limit > 1 else cached
        read = request.tokens - (cached or 0)
        self.read += read
        yield from words(request.limit, start=read / 1000)
        yield from ending(request, request.limit, prompt_tokens_details={"cached_tokens": cached})


@pytest.mark.parametrize("block", [1, 16])
def test_only_the_new_tokens_are_timed_and_the_prefix_is_read_once(mock, attach, block):
    cache = Cache(mock, lambda tokens: tokens // block * block)
    runs = attach("prefill-256@8k", options=("--runs", 3, "--no-pause"))
    assert [run["status"] for run in runs] == ["ok"] * 4
    for run in runs:
        assert (run["test"], run["n_tokens"], run["depth"]) == ("pp", 256, run["cached_tokens"])
        assert run["depth"] == pytest.approx(8192, rel=0.01)
        assert 256 <= run["input_tokens"] - run["cached_tokens"] <= 256 + 7 + block
        assert run["prefill_tps"] == run["total_prefill_tps"] == pytest.approx(1000)
    assert cache.read < 2 * 8192


@pytest.mark.parametrize(
    ("reuse", "status"),
    [
        (lambda tokens: 0, "invalid:cache_miss"),
        (lambda tokens: tokens - 64, "invalid:cache_miss"),
        (lambda tokens: tokens + 8, "invalid:cache_hit"),
        (lambda tokens: tokens + 255, "invalid:cache_hit"),
        (lambda tokens: None, "invalid:uncounted"),
    ],
)
def test_a_server_that_reuses_another_amount_is_invalid(mock, attach, reuse, status):
    Cache(mock, reuse)
    assert {run["status"] for run in attach("prefill-256@2k", code=1)} == {status}


def test_the_prefix_counts_towards_the_context(mock, attach):
    mock.card = {"max_model_len": 2048}
    [run] = attach("prefill-256@2k", code=1)
    assert (run["status"], mock.probes) == ("skip:ctx_exceeded", [])


@pytest.mark.parametrize("engine", ["llama-server", "ollama"])
def test_real_servers_reuse_each_requests_prefix(tokcal, tiny, tmp_path, engine):
    args = ("--engine", engine, "--model", tiny, "--threads", 1, "--parallel", 2, *PATIENT)
    run = run_track(tokcal, tmp_path / "out", "prefill-256@1k", *args)[-1]
    slack = 0 if engine == "llama-server" else 24
    assert (run["status"], run["n_batch"]) == ("ok", 512)
    assert run["cached_tokens"] == pytest.approx(1024, abs=slack)
    assert run["input_tokens"] - run["cached_tokens"] == pytest.approx(256, abs=slack / 8)
    assert run["load_s"] > 0 and run["peak_memory_bytes"] > tiny.stat().st_size


def test_a_turn_is_what_predict_predicts_and_is_fitted(tokcal, tiny, tmp_path):
    out = tmp_path / "out"
    args = ("--engine", "llama-bench", "--model", tiny, "--threads", 1, *PATIENT, *ONCE)
    tokcal("run", *args, "--track", "prefill-256@1k", "--bandwidth", 50, "--out", out)
    [run] = measured(read_runs(out))
    assert "-p 256 -n 0 -r 1 -d 1024" in next((out / "logs").iterdir()).read_text()
    assert (run["test"], run["n_tokens"], run["depth"]) == ("pp", 256, 1024)
    assert run["prefill_tps"] == pytest.approx(256 / run["ttft_ms"] * 1000)
    assert run["load_s"] > 0 and run["peak_memory_bytes"] > tiny.stat().st_size

    def predicted():
        args = ("--model", tiny, "--threads", 1, "--context", "2k", "--bandwidth", 50)
        asked = ("--device", "this", "--prompt", 1280, "--cached", "1k", "--json")
        answer = json.loads(tokcal("predict", *args, *asked).stdout)
        asked = ("--engine", "llama-server", "--track", "prefill-256@1k", "--dry-run")
        planned = tokcal("run", *args, *asked).stdout.splitlines()[1].split()[6]
        assert float(planned) == pytest.approx(answer["prefill_tps"], rel=0.01)
        return answer["prefill_tps"]

    before = predicted()
    calm = run | {"other_load": 0, "stalled_s": 0, "prefill_tps": 0.7 * before}
    (tmp_path / "calm.jsonl").write_text(json.dumps(calm) + "\n")
    assert "1 fitted" in tokcal("fit", tmp_path / "calm.jsonl").stdout
    assert 0.65 * before < predicted() < 0.95 * before
