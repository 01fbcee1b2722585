"""Nothing is lost: interruptions, crashes, full disks, shards and folders in use."""

import json
import resource
import signal

import pytest
from campaigns import FOREVER_S, measured, read_runs, read_table, start, wait_for
from mock_server import HANG, healthy

TRACKS = ["prefill-1k", "prefill-4k", "prefill-16k"]


@pytest.fixture
def campaign(mock, tmp_path):
    path = tmp_path / "night.yaml"
    engines = [{"name": "openai", "url": mock.url}]
    settings = {"tracks": TRACKS, "runs": 3, "no_pause": True, "engines": engines}
    settings["timeout"] = HANG  # so that a test ends a hang, and not tokcal
    path.write_text(json.dumps(settings))
    return path


def keys(runs):
    return [(run["track"], run["run"]) for run in measured(runs)]


def assert_whole(tokcal, campaign, out):
    runs = read_runs(out)
    plan = tokcal("run", campaign, "--dry-run", "--seed", runs[0]["seed"]).stdout
    order = sorted(TRACKS, key=plan.index)
    assert keys(runs) == [(track, run) for track in order for run in (1, 2, 3)]
    assert len({run["nonce"] for run in runs}) == len(runs) == len(read_table(out / "runs.csv"))


def start_and_hang(tokcal, mock, campaign, out):
    mock.script = lambda request: [HANG] if len(mock.requests) == 7 else healthy(request)
    process = start(tokcal, "run", campaign, "--out", out)
    wait_for(lambda: len(mock.requests) == 7)
    return process


@pytest.mark.parametrize(
    ("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_a_stopped_campaign_resumes_in_order(tokcal, mock, campaign, tmp_path, stop, code):
    out = tmp_path / "out"
    process = start_and_hang(tokcal, mock, campaign, out)
    process.send_signal(stop)
    process.communicate(timeout=FOREVER_S)
    assert process.returncode == code
    before = (out / "runs.jsonl").read_text()
    assert len(before.splitlines()) == 6
    tokcal("run", campaign, "--out", out, "--resume")
    assert (out / "runs.jsonl").read_text().startswith(before)
    assert read_runs(out)[6]["warmup"]
    assert_whole(tokcal, campaign, out)


@pytest.mark.parametrize(
    ("damage", "repeats"),
    [
        (lambda line: line[:100], 2),
        (lambda line: line[:100] + b"\0" * 500, 2),
        (lambda line: b"\0" * 100 + line[100:], 2),
        (lambda line: line[:-1], 0),
        (lambda line: line + b"\0" * 9, 0),
    ],
)
def test_a_torn_last_line(tokcal, mock, campaign, tmp_path, damage, repeats):
    out = tmp_path / "out"
    tokcal("run", campaign, "--out", out)
    *lines, last = (out / "runs.jsonl").read_bytes().splitlines(keepends=True)
    (out / "runs.jsonl").write_bytes(b"".join(lines) + damage(last))
    tokcal("run", "--resume", "--out", out)
    assert len(mock.requests) == 12 + repeats
    assert_whole(tokcal, campaign, out)


def test_damage_in_the_middle_is_named_and_left_alone(tokcal, campaign, tmp_path):
    out = tmp_path / "out"
    tokcal("run", campaign, "--out", out)
    damaged = (out / "runs.jsonl").read_text().replace('"run":2', '"run"2', 1)
    (out / "runs.jsonl").write_text(damaged)
    assert "runs.jsonl:3:" in tokcal("run", "--resume", "--out", out, code=1).stderr
    assert (out / "runs.jsonl").read_text() == damaged


def test_a_full_disk(tokcal, campaign, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    out = tmp_path / "out"
    result = tokcal("run", campaign, "--out", out, code=1, preexec_fn=limit)
    assert "runs.jsonl: cannot write" in result.stderr
    assert 0 < len(read_runs(out)) < 12
    tokcal("run", campaign, "--out", out, "--resume")
    assert_whole(tokcal, campaign, out)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (("--runs", 4), "it had runs: 3, and now has runs: 4"),
        (("--context", "8k"), "it had nothing, and now has context: 8192"),
        (("--protocol", "fast"), 'now has protocol: "fast"'),
        (("--seed", "x"), 'now has seed: "x"'),
    ],
)
def test_a_changed_campaign_is_refused(tokcal, campaign, tmp_path, change, named):
    out = tmp_path / "out"
    tokcal("run", campaign, "--out", out)
    assert named in tokcal("run", campaign, "--out", out, "--resume", *change, code=1).stderr
    assert_whole(tokcal, campaign, out)


def test_results_are_never_overwritten(tokcal, campaign, tmp_path):
    out = tmp_path / "out"
    tokcal("run", campaign, "--out", out)
    before = {path: path.read_bytes() for path in out.glob("*.*")}
    assert "--resume" in tokcal("run", campaign, "--out", out, code=1).stderr
    tokcal("run", campaign, "--out", out, "--resume")
    assert {path: path.read_bytes() for path in out.glob("*.*")} == before
    (tmp_path / "summary.csv").write_text("mine")
    tokcal("run", campaign, "--out", tmp_path, "--resume", code=1)
    assert (tmp_path / "summary.csv").read_text() == "mine"


def test_two_runs_cannot_share_a_folder(tokcal, mock, campaign, tmp_path):
    out = tmp_path / "out"
    process = start_and_hang(tokcal, mock, campaign, out)
    result = tokcal("run", campaign, "--out", out, "--resume", code=1)
    process.kill()
    process.communicate()
    assert "another tokcal run is using this folder" in result.stderr


def test_shards_cover_each_cell_once_whatever_their_seeds(tokcal, campaign, tmp_path):
    found = []
    for shard in (1, 2):
        tokcal("run", campaign, "--shard", f"{shard}/2", "--out", tmp_path / str(shard))
        found += keys(read_runs(tmp_path / str(shard)))
    assert sorted(found) == sorted((track, run) for track in TRACKS for run in (1, 2, 3))
    assert "0 cells" in tokcal("run", campaign, "--shard", "4/4", "--out", tmp_path / "4").stderr
