"""Very fast streams are read in batches. That must never move the time of their last token."""

import itertools

import pytest
from campaigns import measured
from mock_server import delta, ending, event


def paced(request, tokens):
    """10,000 tokens/s, in steps of ten."""
    for step in range(tokens // 10):
        yield from (0.02 + step / 1000, event(delta(content="word ")) * 10)
    yield from ending(request, tokens)


def test_an_ok_run_has_the_servers_rate(mock, attach, tmp_path):
    lengths = itertools.cycle([3000, 3000, 1500])
    mock.script = lambda request: paced(request, next(lengths))
    (tmp_path / "p.yaml").write_text(
        "{name: p, version: 1, tracks: [{id: long, test: tg, input: 64, output: 3000}]}"
    )
    runs = attach("long", options=("--protocol", tmp_path / "p.yaml", "--runs", 6, "--no-pause"))
    assert len(measured(runs)) == 6
    for run in measured(runs):
        tokens = run["output_tokens"]
        assert run["gen_tps"] == pytest.approx((tokens - 1) / (tokens - 10) * 10000)
    assert "the answer ended too early for its end to be timed" in {run["reason"] for run in runs}
