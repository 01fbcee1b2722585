"""Sweeps, tracks named on the spot, fresh starts in turns, and what a dry run predicts."""

import itertools
import json
import re

import pytest
from campaigns import PATIENT, has_rows, measured, read_runs, start, wait_for


@pytest.fixture
def plan(tokcal, tmp_path):
    """The rows of a dry run, each as its columns. The model need not be there."""

    def run(text, *options, code=0):
        (tmp_path / "c.yaml").write_text("models: [m.gguf]\ntracks: gen-512\n" + text)
        run.result = tokcal("run", tmp_path / "c.yaml", "--dry-run", *options, code=code)
        return sorted(re.split(r"  +", line)[2:] for line in run.result.stdout.splitlines()[1:-1])

    return run


def labels(rows):
    return [row[0] for row in rows]


def test_lists_make_each_combination(plan):
    wanted = [
        f"llama-server threads={threads} flash_attn={attention} cache_type={cache}"
        for threads, attention, cache in itertools.product("12", ("off", "on"), ("f16", "q8_0"))
    ]
    entry = "threads: [1, 2], Flash-Attn: [yes, false], cache_type: [F16, q8_0]"
    assert labels(plan(f"engines: [{{name: llama-server, {entry}}}]")) == wanted
    flags = ("--threads", "1, 2", "--flash-attn", "on", "--flash-attn", "off")
    assert labels(plan("engines: llama-server\ncache_type: f16,q8_0", *flags)) == wanted


@pytest.mark.parametrize(
    ("text", "options", "wanted"),
    [
        ("threads: [1, 2]\nengines: llama-bench", ("--threads", 4), ["llama-bench"]),
        ("threads: [1, 2]\nengines: [{name: llama-bench, threads: 3}]", (), ["llama-bench"]),
        ("cache_type: [f16, q8_0]\nengines: [{name: ollama, cache_type: f16}]", (), ["ollama"]),
        ("ubatch: [64, 128]\nengines: ollama", (), ["ollama"]),  # which has no such setting
        (
            "engines: [{name: llama-bench, label: b, batch: [64, 1k], ubatch: [64, 128]}]",
            (),
            ["b batch=1024 ubatch=128", "b batch=1024 ubatch=64", "b batch=64 ubatch=64"],
        ),
        (
            "threads: [1, 2]\nengines: [llama-bench, {name: openai, url: '127.0.0.1:1'}]",
            (),
            ["llama-bench threads=1", "llama-bench threads=2", "openai"],
        ),
    ],
)
def test_the_nearest_value_or_list_holds(plan, text, options, wanted):
    assert labels(plan(text, *options)) == wanted


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("engines: llama-server\nthreads: [1, 0]", (), "c.yaml:4:14: threads: 0 is below"),
        ("engines: llama-server\nthreads: [1, [2]]", (), "4:14: threads: expected a value"),
        ("engines: llama-server\nbatch: [1k, 1024]", (), "1024 is given twice"),
        ("engines: llama-server\ncache_type: [f16, q9]", (), 'unknown value "q9"'),
        ("engines: llama-bench\nparallel: [1, 2]", (), "llama-bench has no setting parallel"),
        ("engines: [{name: ollama, ubatch: [1, 2]}]", (), "ollama has no setting ubatch"),
        ("engines: [{name: openai, url: '127.0.0.1:1', threads: [1, 2]}]", (), "keeps its own"),
        ("engines: llama-server\nbatch: 8\nubatch: [16, 32]", (), "ubatch is larger than batch"),
        ("engines: llama-server", ("--batch", "8,192"), "may be one number or two"),
        ("engines: llama-server", ("--threads", "1,"), "a value is empty"),
        ("engines: llama-server", ("--starts", 6), "each start needs a run"),
        ("engines: llama-server", ("--budget", 1), "only one set-up"),
        ("engines: llama-server", ("--track", "gen-1"), "gen-1: 1 is below"),
        ("engines: llama-server", ("--track", "gen-8@lots"), "not a number of tokens"),
        ("engines: llama-server", ("--track", "prefill-1k@9"), "prefill-1k@9: "),
        (f"engines: ollama\nthreads: {[*range(1, 41)]}\nbatch: {[*range(1, 41)]}", (), "1600 set"),
    ],
)
def test_mistakes_are_named(plan, text, options, message):
    plan(text, *options, code=2 if options[:1] in [("--batch",), ("--threads",)] else 1)
    assert message in plan.result.stderr


def test_a_track_has_one_name_and_leaves_the_protocol_alone(plan, attach):
    names = ["GEN-2k", "prefill-1024", "gen-128@32768", "gen-128@32K", "gen-9@0", "prefill-2k"]
    rows = plan("engines: llama-bench", *(f"--track={name}" for name in names))
    assert [row[2] for row in rows] == [
        "gen-128@32k",
        "gen-2048",
        "gen-9",
        "prefill-1k",
        "prefill-2k",
    ]
    [named], [listed] = attach("gen-20@2k"), attach("prefill-1k")
    assert (named["output_tokens"], named["depth"]) == (20, pytest.approx(2048, rel=0.01))
    assert named["protocol_hash"] == listed["protocol_hash"]


def test_a_dry_run_predicts_the_time_and_what_will_not_fit(tokcal, tiny):
    def dry_run(*options):
        engine = ("--engine", "llama-server", "--model", tiny, "--device", "rtx-3090", "--no-pause")
        return tokcal("run", *engine, "--dry-run", "--seed", 1, *options).stdout

    def minutes(runs):
        text = dry_run("--track", "gen-8192", "--runs", runs, "--warmup", 0)
        return int(re.search(r"about (\d+) h", text)[1]), float(text.splitlines()[1].split()[6])

    hours, rate = minutes(10000)
    assert hours == pytest.approx(10000 * 8192 / rate / 3600, abs=1)
    rows = dry_run("--track", "gen-128", "--context", "128k", "--parallel", "1,4096").splitlines()
    assert ["parallel=4096" in row for row in rows if "will not fit" in row] == [True]


def test_a_sweep_takes_turns_survives_a_kill_and_is_compared(tokcal, tiny, tmp_path):
    out = tmp_path / "out"
    args = ("run", "--engine", "llama-server", "--model", tiny, "--track", "gen-256", "--no-pause")
    args += ("--threads", 1, "--ubatch", "16,1k", "--runs", 4, "--warmup", 0, "--bandwidth", 50)
    args += PATIENT
    with start(tokcal, *args, "--out", out) as first:
        wait_for(lambda: has_rows(out))
        first.kill()
    assert "Its flags: " in tokcal("run", "--resume", "--out", out).stdout
    runs = measured(read_runs(out))
    a, b = runs[0]["n_ubatch"], runs[-1]["n_ubatch"]
    assert {a, b} == {16, 1024}
    turns = [(a, 1), (a, 1), (b, 1), (b, 1), (b, 2), (a, 2), (a, 3), (b, 3)]
    assert [(run["n_ubatch"], run["start"]) for run in runs] == turns
    log = (out / "logs" / "llama-server_ubatch_16-tiny-F16.log").read_text()
    assert log.count(" -b 1024 -ub 16 ") >= 3
    result = json.loads(tokcal("compare", out, "--by", "ubatch", "--json").stdout)
    [row] = result["comparisons"]
    assert (row["baseline"], row["baseline_series"], result["missing"]) == ("ubatch=16", 3, [])
    assert (
        "changed campaign" in tokcal(*args, "--starts", 2, "--out", out, "--resume", code=1).stderr
    )
