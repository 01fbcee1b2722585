"""What servers and proxies do to a stream. Times are exact, on the mock's clock."""

import itertools
import json

import pytest
from campaigns import ONCE, read_table
from mock_server import (
    DONE,
    HANG,
    RESET,
    Mock,
    Pause,
    Refusal,
    delta,
    ending,
    event,
    healthy,
    words,
)

IMPATIENT = (*ONCE, "--timeout", "0.5")


def statuses(runs):
    return {run["status"] for run in runs}


def test_role_and_empty_text_do_not_stop_the_clock(mock, attach):
    def script(request):
        yield from (0.005, delta(role="assistant", content=None), 0.01, delta(content=""))
        yield from words(10, start=0.5)
        yield from ending(request, 10)

    mock.script, mock.tokenizer = script, True
    [run] = attach("prefill-1k")
    assert run["input_tokens"] == 1024
    assert run["ttft_ms"] == pytest.approx(500)
    assert run["prefill_tps"] == pytest.approx(1024 / run["ttft_ms"] * 1000)
    assert run["gen_tps"] is None


@pytest.mark.parametrize("key", ["reasoning", "reasoning_content"])
def test_reasoning_counts(mock, attach, key):
    def script(request):
        for i in range(51):
            yield 0.1 + 0.02 * i
            yield delta(**{key if i < 40 else "content": "word "})
        yield from ending(request, 51)

    mock.script = script
    run = attach("gen-512", code=1)[-1]
    assert run["status"] == "invalid:short_output"
    assert run["ttft_ms"] == pytest.approx(100)
    assert run["gen_tps"] == pytest.approx(50)


def test_chunks_are_not_tokens(mock, attach):
    def script(request):
        yield from (delta(content=text) for text in ["Hel", "lo", " world"])
        yield from ending(request, 2)

    mock.script = script
    [run] = attach("prefill-1k")
    assert (run["output_tokens"], run["output_count_source"]) == (2, "server")


def test_a_server_that_does_not_count_gives_no_figure(mock, attach):
    def script(request):
        yield from words(request.limit)
        yield DONE

    mock.script = mock.probe_script = script
    runs = attach("gen-512", "prefill-1k", code=1)
    assert [run["status"] for run in runs] == ["invalid:uncounted"] * 2


def test_a_read_may_end_inside_a_character(mock, attach):
    first = event(delta(content="中"))
    cuts = itertools.count(first.index(b"\xe4") - 1)

    def script(request):
        cut = next(cuts)
        yield from (first[:cut], 0.02, first[cut:])
        yield from ending(request, 1)

    mock.script = script
    runs = attach("prefill-1k", options=("--runs", 6, "--warmup", 0, "--no-pause"))
    assert [(run["status"], run["output_tokens"]) for run in runs] == [("ok", 1)] * 6


def test_comments_are_not_events(mock, attach):
    def script(request):
        yield from (0.1, b":\n\n", 0.2, b": keep-alive\n\n", b"event: ping\ndata: {}\n\n")
        yield from words(10, start=0.6)
        yield from ending(request, 10)

    mock.script = script
    [run] = attach("prefill-1k")
    assert run["status"] == "ok"
    assert run["ttft_ms"] == pytest.approx(600)


TOO_LONG = "This model's maximum context length is 512 tokens"
BROKEN = {
    "error after tokens": (
        [*[delta(content="a")] * 5, {"error": {"message": "boom"}}, DONE],
        "boom",
    ),
    "error as text": ([{"error": "boom"}], "boom"),
    "error event": ([b"event: error\ndata: boom\n\n"], "boom"),
    "no final event": ([delta(content="a")], "without its final event"),
    "killed mid-stream": ([delta(content="a"), RESET], "connection failed"),
    "killed before headers": ([RESET], "connection failed"),
    "cut inside an event": ([b'data: {"choices":[{"del'], "not whole JSON"),
    "a proxy's page": ([b"<html>Bad gateway</html>\n"], "Bad gateway"),
    "aborted": ([{"choices": [{"delta": {}, "finish_reason": "abort"}]}, DONE], "abort"),
    "malformed request": ([Refusal(500, {"error": {"message": "parse error"}})], "parse error"),
    "gateway": ([Refusal(502, "<html>nginx</html>")], "HTTP 502"),
    "compressed": ([b"\x1f\x8b\x08\x00\x00\n"], "not text"),
    "endless event": ([b"data: " + b"x" * (9 << 20)], "limit of 8 MiB"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_stream_fails_with_its_cause(mock, attach, case):
    steps, cause = BROKEN[case]
    mock.script = lambda request: steps
    runs = attach("prefill-1k", code=1)
    assert [(run["status"], run["attempt"]) for run in runs] == [("failed", i) for i in (1, 2, 3)]
    assert cause in runs[0]["reason"]
    assert runs[0]["prefill_tps"] is None


def test_an_endless_reply_is_refused(mock, attach):
    mock.script = lambda request: (
        itertools.repeat(b":" + b"x" * 65536 + b"\n")
        if len(mock.requests) == 1
        else healthy(request)
    )
    first, second = attach("prefill-1k")
    assert "limit of 64 MiB" in first["reason"]
    assert (second["status"], second["run"], second["attempt"]) == ("ok", 1, 2)


@pytest.mark.parametrize(
    "step",
    [
        {"error": {"message": TOO_LONG}},
        Refusal(400, {"object": "error", "message": TOO_LONG}),
        b"error: " + json.dumps({"message": TOO_LONG}).encode() + b"\n\n",
    ],
)
def test_a_context_error_is_a_skip_and_is_not_repeated(mock, attach, step):
    mock.script = lambda request: [step]
    [run] = attach("prefill-1k", code=1, options=("--no-pause",))
    assert (run["status"], run["warmup"]) == ("skip:ctx_exceeded", False)
    assert TOO_LONG in run["reason"]


def test_proxies_and_redirects_see_no_connection(mock, attach):
    with Mock() as other:
        env = dict.fromkeys(["http_proxy", "HTTP_PROXY", "ALL_PROXY", "all_proxy"], other.url)
        assert statuses(attach("prefill-1k", env={**env, "no_proxy": "", "NO_PROXY": ""})) == {"ok"}
        mock.script = lambda request: [Refusal(307, "", {"Location": other.url})]
        assert statuses(attach("prefill-1k", code=1)) == {"failed"}
        assert other.seen == []


def test_the_time_allowed_grows_with_the_prompt(mock, attach):
    def script(request):
        yield from words(10, start=3)
        yield from ending(request, 10)

    mock.script = script
    runs = {run["track"]: run for run in attach("prefill-1k", "prefill-128k", options=IMPATIENT)}
    assert runs["prefill-128k"]["status"] == "ok"
    assert runs["prefill-1k"]["status"] == "failed"
    assert "no first token" in runs["prefill-1k"]["reason"]


def test_keep_alives_do_not_hide_a_hang(mock, attach):
    def script(request):
        yield from words(3)
        for tick in range(600):
            yield from (0.1 * tick, b": ping\n\n")
        yield HANG

    mock.script = lambda request: script(request) if request.limit > 10 else healthy(request)
    runs = {run["track"]: run for run in attach("gen-512", "prefill-1k", options=IMPATIENT)}
    assert "stalled" in runs["gen-512"]["reason"]
    assert runs["prefill-1k"]["status"] == "ok"


def held_back(request):
    yield from (0.3, event(delta(content="word ")) * 512)


def in_blocks(request):
    for block in range(8):
        yield from (0.1 * (block + 1), event(delta(content="word ")) * 64)


def merged_start(request):
    yield from (0.2, delta(content="word " * 200))
    yield from words(312)


def hidden_reasoning(request):
    yield from words(20, start=0.3, gap=0.01)


@pytest.mark.parametrize("body", [held_back, in_blocks, merged_start, hidden_reasoning])
def test_a_stream_that_was_not_live_is_invalid(mock, attach, body):
    mock.script = lambda request: itertools.chain(body(request), ending(request, 512))
    assert statuses(attach("gen-512", code=1)) == {"invalid:buffered"}
    assert read_table(attach.out / "summary.csv")[0]["median_tps"] == ""


def test_a_reply_that_ignores_stream_gives_no_figure(mock, attach):
    def script(request):
        choice = {"message": {"content": "word " * request.limit}, "finish_reason": "length"}
        usage = {"prompt_tokens": request.tokens, "completion_tokens": request.limit}
        yield json.dumps({"choices": [choice], "usage": usage}, indent=1).encode()

    mock.script = script
    assert statuses(attach("gen-512", "prefill-1k", code=1)) == {"invalid:buffered", "failed"}


def test_a_prefill_may_come_in_one_read(mock, attach):
    mock.script = lambda request: [0.05, event(delta(content="a")) * 10, *ending(request, 10)]
    assert statuses(attach("prefill-1k")) == {"ok"}


def test_a_late_ending_does_not_slow_the_rate(mock, attach):
    def script(request):
        yield from words(512)
        yield Pause(2)
        yield from ending(request, 512)
        yield HANG

    mock.script = script
    [run] = attach("gen-512")
    assert run["gen_tps"] == pytest.approx(1000)
