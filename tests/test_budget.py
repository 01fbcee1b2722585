"""The search under a budget, on a server whose speeds are known."""

import collections
import json

import pytest
from campaigns import has_rows, measured, read_runs, start
from mock_server import Pause, delta, ending


@pytest.fixture
def search(mock, tmp_path):
    """Four requests at once give the highest total, and with six the server nearly stands still."""
    gaps_s = {1: 0.004, 2: 0.006, 3: 0.008, 4: 0.005, 5: 0.014, 6: 0.5}

    def script(request):
        yield 0.04
        count = sum(abs(other.at - request.at) < 0.04 for other in mock.requests)
        for _ in range(request.limit):
            yield delta(content="word ")
            yield Pause(gaps_s[min(count, 6)])
        yield from ending(request, request.limit)

    mock.script = script
    target = ("--engine", "openai", "--url", mock.url, "--track", "gen-20", "--no-pause")
    return ("run", *target, "--warmup", 0, "--seed", 1, "--out", tmp_path / "out", "--resume")


def test_a_search_confirms_the_winner_and_resumes(tokcal, timed, mock, search, tmp_path):
    out, args = tmp_path / "out", (*search, "--parallel", "1,2,4,6", "--budget", 1)
    mock.on_advance = lambda seconds: has_rows(out) and first.kill()
    with start(timed, *args) as first:
        first.communicate()
    assert (first.returncode, len(read_runs(out))) == (-9, 1)
    mock.on_advance = lambda seconds: None
    assert "Fastest: openai parallel=4, confirmed by 3 fresh runs" in timed(*args).stdout
    runs = read_runs(out)
    counts = collections.Counter(run["n_parallel"] for run in measured(runs))
    assert counts[4] >= 4
    assert max(counts[1], counts[2]) <= 2
    assert {run["status"] for run in runs if run["n_parallel"] == 6} <= {"skip:outrun"}
    assert [run["spent_s"] for run in runs] == sorted(run["spent_s"] for run in runs)
    timed(*args)
    assert read_runs(out) == runs
    result = json.loads(tokcal("compare", out, "--json").stdout)
    assert (result["ranking"][0]["sweep"], result["missing"]) == ("parallel=4", [])


def test_a_budget_cuts_a_run_short(timed, mock, search):
    result = timed(*search, "--parallel", "6,7", "--budget", "1s", code=1)
    assert "the budget ended before the first run did" in result.stderr
    assert mock.now - mock.requests[0].at < 2  # of the run's ten seconds
