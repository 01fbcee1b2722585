"""tokcal compare, on records with known rates and on real runs."""

import gzip
import itertools
import random
import shutil

import numpy as np
import pytest
from campaigns import read_runs, read_table
from compared import NEW, RATES, cell
from scipy import stats

OLLAMA = {"engine": "ollama", "engine_version": "0.24.0", "build": None, "build_commit": None}
MAC = {"machine": "mac", "device": "m5-max", "backend": "metal", "os": "macOS", "n_threads": 12}
VULKAN = {"backend": "vulkan", "driver": "Mesa", "engine_args": "--device Vulkan0"}
SIDES = {"build": NEW, "engine": OLLAMA, "device": MAC, "backend": VULKAN}


@pytest.mark.parametrize("by", SIDES)
def test_each_comparison_agrees_with_scipy(folder, compare, by):
    other = (78, 83, 80, 79)
    ignored = cell(9, warmup=True) + cell(9, status="invalid:cache_hit")
    result = compare(folder(cell(), ignored), folder(cell(rates=other, **SIDES[by])), "--by", by)
    [row] = result["comparisons"]
    # A fresh start adds a run's variance to that of the mean.
    logs = map(np.log, (other, RATES))
    spread = (x.mean() + (x - x.mean()) * np.sqrt(len(x) + 1) for x in logs)
    welch = stats.ttest_ind(*spread, equal_var=False).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(np.exp(welch))
    assert (row["ratio"], row["baseline_n"], row["candidate_n"]) == (0.795, 5, 4)
    assert row["verdict"] == "slower"
    assert result["failures"][0]["status"] == "invalid:cache_hit"


@pytest.mark.parametrize(
    ("runs", "verdict"),
    [
        (cell(1.2, **NEW), "faster"),
        (cell(1.003, **NEW), "no difference shown"),
        (cell(2, RATES[:2], **NEW), "too few runs"),
        (cell(0.9, **NEW) + cell(0.99, **NEW), "no difference shown"),  # the campaigns disagree
    ],
)
def test_verdicts(tokcal, folder, runs, verdict):
    text = tokcal("compare", folder(cell()), folder(runs), "--by", "build").stdout
    assert text.startswith("b9300-bbb against b9222-aaa: comparison of builds on box")
    assert f"  {verdict}" in text.splitlines()[2]


@pytest.mark.parametrize(
    ("by", "changes", "named"),
    [
        ("device", NEW, "engine_version (b9222-aaa against b9300-bbb)"),
        ("device", {"model_sha256": "cd" * 32}, "model_sha256"),
        ("device", {"model_format": "mlx"}, "model_format"),
        ("device", {"quant": "Q8_0", "model_sha256": "cd" * 32}, "quant"),
        ("device", {"flash_attn": False, "context": 8192}, "8192), flash_attn"),
        ("device", {"full_offload": False}, "full_offload"),
        ("device", OLLAMA, "engine ("),
        ("engine", {"machine": "other"}, "machine"),
        ("engine", {"machine": None}, "machine"),
        ("engine", {"backend": "vulkan"}, "backend"),
        ("engine", {"engine": "llama-bench", **NEW}, "build_commit"),
        ("engine", {"engine": "llama-server", "label": "new", **NEW}, "engine_version"),
        ("backend", NEW, "engine_version"),
        ("backend", {"engine_args": "--no-mmap"}, "engine_args (none against --no-mmap)"),
        ("build", {"n_threads": 4}, "n_threads"),
        ("build", {"protocol_hash": "2222"}, "protocol_hash"),
        ("build", {"os": "Debian 13"}, "os"),
    ],
)
def test_a_confounded_comparison_is_refused(tokcal, folder, by, changes, named):
    other = folder(cell(0.5, **{**SIDES[by], **changes}))
    result = tokcal("compare", folder(cell()), other, "--by", by, code=1)
    assert named in result.stderr
    assert "Ratio" not in result.stdout


def test_one_confounded_side_fails_and_the_others_show(folder, compare):
    odd = folder(cell(machine="odd", **NEW))
    result = compare(folder(cell()), folder(cell(**MAC)), odd, "--by", "device", code=1)
    assert [row["candidate"] for row in result["comparisons"]] == ["mac"]
    assert [(row["side"], row["status"]) for row in result["not_compared"]] == [
        ("odd", "confounded")
    ]


def test_what_engines_leave_open_is_said_and_not_refused(folder, compare):
    bench = cell(engine="llama-bench", context=None, output_count_source="engine")
    ollama = cell(**OLLAMA, n_batch=None, context=4000, n_threads=6, model="qwen:8b")
    rows = compare(folder(cell(), bench, ollama), "--by", "engine", "--baseline", "LLAMA-SERVER")
    caveats = {row["candidate"]: " ".join(row["caveats"]) for row in rows["comparisons"]}
    assert "not checked: context." in caveats["llama-bench"]
    assert "times itself" in caveats["llama-bench"]
    assert "not checked: n_batch." in caveats["ollama"]
    assert "6 against 8 threads" in caveats["ollama"]


def test_conditions_are_noted(folder, compare):
    busy = cell(0.5, other_load=1.5, on_battery=True, **NEW)
    [row] = compare(folder(cell(hit_rate=0.4)), folder(busy), "--by", "build")["comparisons"]
    assert row["notes"] == "other load; on battery; baseline: stopped early"
    assert row["caveats"][0].startswith("Other programs were busy")


def test_weight_formats_make_a_comparison_of_packages(tokcal, folder):
    mlx = {"engine": "mlx", "model_format": "mlx", "quant": "4bit", "model_sha256": "cd" * 32}
    other = cell(1.3, **{**OLLAMA, **mlx, "model": "Qwen3-8B-4bit"})
    text = tokcal("compare", folder(cell()), folder(other), "--by", "engine").stdout
    assert "mlx against llama-server: comparison of packages" in text
    assert "4bit against Q4_K_M" in text


def test_cells_pair_with_their_like(folder, compare):
    big = {"quant": "Q8_0", "model_sha256": "cd" * 32}
    box = folder(cell(), cell(0.5, **big), cell(0.9, **OLLAMA), cell(engine="vllm"))
    mac = folder(cell(2, **MAC), cell(1.5, **MAC, **big), cell(3.6, **MAC, **OLLAMA))
    result = compare(box, mac, "--by", "device")
    ratios = {(row["engine"], row["quant"]): row["ratio"] for row in result["comparisons"]}
    assert ratios == pytest.approx(
        {("llama-server", "Q4_K_M"): 2, ("llama-server", "Q8_0"): 3, ("ollama", "Q4_K_M"): 4}
    )
    assert [row["engine"] for row in result["not_compared"]] == ["vllm"]


def test_one_file_under_two_names_pairs_by_name(folder, compare):
    old = folder(cell(model="a"), cell(2, model="b"))
    new = folder(cell(model="a", **NEW), cell(2, model="b", **NEW))
    assert [row["ratio"] for row in compare(old, new, "--by", "build")["comparisons"]] == [1, 1]


def test_the_baseline(tokcal, folder, compare):
    shuffled = folder(cell(2, cell=2, **NEW), cell(cell=1))
    assert compare(shuffled, "--by", "build")["comparisons"][0]["ratio"] == 2
    assert compare(shuffled, "--by=build", "--baseline=b9300")["comparisons"][0]["ratio"] == 0.5
    wrong = tokcal("compare", shuffled, "--by", "build", "--baseline", "b1", code=1)
    assert "b9222-aaa" in wrong.stderr
    assert "one device, box" in tokcal("compare", shuffled, "--by", "device", code=1).stderr
    assert "missing --by" in tokcal("compare", shuffled, code=2).stderr


@pytest.mark.parametrize(
    ("new", "code", "complaint"),
    [
        (cell(0.98, **NEW), 0, None),
        (cell(1.5, **NEW), 0, None),
        (cell(0.9, **NEW), 1, "slower by more than 5 % in 1 of 2"),
        (cell(1, RATES[:2], **NEW), 3, "cannot rule out"),
        (cell(status="failed", **NEW), 4, "cannot rule out"),
    ],
)
def test_the_check_for_slowdowns(tokcal, folder, new, code, complaint):
    long = {"track": "gen-2048", "n_tokens": 2048}
    folders = folder(cell(), cell(**long)), folder(new, cell(**long, **NEW))
    result = tokcal("compare", *folders, "--by=build", "--fail-slower=5%", code=code)
    assert complaint in result.stderr if complaint else not result.stderr


def test_consolidation_keeps_each_run_once(tokcal, folder, compare, tmp_path):
    names = ["Box", "box", "../up", "a/b", "a_b", "=cmd()", "runs", None]
    first = folder(*(cell(machine=name) for name in names), cell(warmup=True))
    second = folder(cell(machine="box")[:2], cell(machine="box", status="failed"))
    packed = tmp_path / "copy.jsonl.gz"
    packed.write_bytes(gzip.compress((first / "runs.jsonl").read_bytes()))
    files = compare(first, second, packed, first, "--out", tmp_path / "a")["files"]
    assert {row["machine"]: row["runs"] for row in files} == {**dict.fromkeys(names, 5), "box": 15}
    tokcal("compare", second, first, "--out", tmp_path / "b")
    written = list((tmp_path / "a").iterdir())
    assert len({path.name.lower() for path in written} - {"runs.csv"}) == len(names)
    assert sum(len(read_table(path)) for path in written) == 50
    assert all(path.read_bytes() == (tmp_path / "b" / path.name).read_bytes() for path in written)
    (tmp_path / "b/Box.csv").write_text("mine\n")
    assert "not replaced" in tokcal("compare", first, "--out", tmp_path / "b", code=1).stderr
    assert (tmp_path / "b/Box.csv").read_text() == "mine\n"


def test_shards_merge_and_gaps_are_named(tokcal, timed, compare, mock, tmp_path):
    fleet = tmp_path / "fleet"
    tracks = ["--track=gen-512", "--track=prefill-1k", "--track=prefill-4k"]
    flags = ["--engine=openai", "--url", mock.url, "--runs=2", "--no-pause", "--machine=m", *tracks]
    for shard in 1, 2, 3:
        timed("run", *flags, "--shard", f"{shard}/3", "--out", fleet / str(shard))
    assert compare(fleet, fleet / "2", "--out", tmp_path)["missing"] == []
    nonces = [run["nonce"] for shard in "123" for run in read_runs(fleet / shard)]
    assert sorted(row["nonce"] for row in read_table(tmp_path / "m.csv")) == sorted(nonces)

    shutil.rmtree(fleet / "2")
    runs = fleet / "3/runs.jsonl"
    runs.write_text(runs.read_text()[:-100])
    assert tokcal("compare", fleet, "--out", tmp_path).stderr.splitlines() == [
        f"Incomplete: {fleet}/3: 1 of 1 cells are not finished",
        "Incomplete: campaign: shard 2/3 is missing",
    ]


def test_real_engines_of_one_campaign_compare(tokcal, compare, tiny, tmp_path):
    engines = ["--engine=llama-server", "--engine=llama-bench", "--threads=1", "--context=2000"]
    flags = ["--track=prefill-1k", "--runs=3", "--warmup=0", "--no-pause"]
    tokcal("run", *engines, "--model", tiny, *flags, "--out", tmp_path / "out")
    result = compare(tmp_path / "out", "--by", "engine")
    [row] = result["comparisons"]
    assert (row["baseline"], row["candidate"]) == ("llama-server", "llama-bench")
    assert row["low"] < row["ratio"] < row["high"]
    assert result["missing"] == []


Q8 = {"quant": "Q8_0", "model_sha256": "cd" * 32, "size_bytes": 9e9, "model": "qwen-q8"}
ON_CPU = {"n_gpus": 0, "backend": "cpu", "device": "cpu-x", "n_gpu_layers": None}
USUAL = {"type_k": "f16", "type_v": "f16", "n_gpu_layers": -1, "n_cpu_moe": 0}


def swept(factor, rates=RATES, threads=8, ubatch=512, **changes):
    sweep = f"threads={threads} ubatch={ubatch}"
    names = {"sweep": sweep, "label": f"llama-server {sweep}"}
    runs = cell(factor, rates, n_threads=threads, n_ubatch=ubatch, **names, **changes)
    return [{**run, "start": run["run"]} for run in runs]


@pytest.mark.parametrize(
    ("by", "changes", "name"),
    [
        ("threads", {"n_threads": 4}, "threads=4"),
        ("flash_attn", {"flash_attn": False}, "flash_attn=off"),
        ("cache_type", {"type_k": "q8_0", "type_v": "q8_0"}, "cache_type=q8_0"),
        ("type_v", {"type_v": "q8_0"}, "type_v=q8_0"),
        ("cpu_moe", {"n_cpu_moe": 9, "full_offload": False}, "cpu_moe=9"),
        ("gpu_layers", ON_CPU, "gpu_layers=0"),
        ("parallel", {"n_parallel": 4, "total_gen_tps": 50}, "parallel=4"),
        ("quant", Q8, "Q8_0"),
    ],
)
def test_one_thing_may_differ_and_no_other(tokcal, folder, compare, by, changes, name):
    base, other = folder(cell(**USUAL)), folder(cell(0.5, **USUAL | changes))
    [row] = compare(base, other, "--by", by)["comparisons"]
    assert (row["candidate"], row["ratio"], row["verdict"]) == (name, 0.5, "slower")
    value = name.rpartition("=")[2]
    assert compare(base, other, "--by", by, "--baseline", value)["comparisons"][0]["ratio"] == 2
    confounded = folder(cell(0.5, **USUAL | changes, n_batch=64))
    assert (
        "n_batch (512 against 64)" in tokcal("compare", base, confounded, "--by", by, code=1).stderr
    )
    tokcal("compare", base, folder(cell(**USUAL | changes | NEW)), "--by", "build", code=1)


def test_two_models_are_not_two_quantisations(tokcal, folder):
    other = folder(cell(**Q8 | {"model": "qwen", "n_layers": 40}))
    tokcal("compare", folder(cell()), other, "--by", "quant", code=1)


def test_a_setting_that_is_not_reported_is_no_side(folder, compare):
    runs = folder(cell(), cell(n_threads=None, label="quiet"), cell(2, n_threads=16))
    result = compare(runs, "--by", "threads")
    assert [row["candidate"] for row in result["comparisons"]] == ["threads=16"]
    assert result["not_compared"][0]["reason"] == "its threads is not reported"


def test_a_sweep_with_a_gap_is_paired_and_ranked(folder, compare):
    cells = [swept(1, threads=4), swept(2), swept(1.995, ubatch=256), swept(1.5, ubatch=128)]
    result = compare(
        folder(*cells, swept(0.5, threads=4, ubatch=128)), "--by", "threads", "--baseline=4"
    )
    ratios = {row["with"]: row["ratio"] for row in result["comparisons"]}
    assert ratios == {"ubatch=512": 2, "ubatch=128": 3}
    assert [row["status"] for row in result["not_compared"]] == ["no counterpart"]
    verdicts = [row["verdict"] for row in result["ranking"]]
    assert verdicts == ["fastest", "no difference shown", "slower", "slower", "slower"]
    assert result["ranking"][0]["flags"] == "-c 4096 -np 1 -sm none -fa on -b 512 -ub 512 -t 8"


def test_a_searchs_finalists_are_ranked_by_their_confirming_runs(folder, compare):
    """The machine was faster during the search, which ran the slower set-up more often."""
    cells = []
    for threads, searched, confirmed in [(2, [140], [111, 110, 112]), (3, [125] * 4, [97, 94, 95])]:
        stages = ["search"] * len(searched) + ["confirm"] * len(confirmed)
        runs = swept(1, searched + confirmed, threads)
        cells.append([run | {"stage": stage} for run, stage in zip(runs, stages, strict=True)])
    ranking = compare(folder(*cells))["ranking"]
    assert [(row["tps"], row["verdict"]) for row in ranking] == [(111, "fastest"), (95, "slower")]


def test_a_ranking_keeps_builds_apart(folder, compare):
    old, new = (
        folder(swept(1), swept(2, threads=9)),
        folder(swept(5, **NEW), swept(4, threads=9, **NEW)),
    )
    fastest = [row["tps"] for row in compare(old, new)["ranking"] if row["verdict"] == "fastest"]
    assert sorted(fastest) == [200, 500]


def test_three_starts_of_many_set_ups_show_the_clear_losers(folder, compare):
    dice = random.Random(1)
    cells = [
        swept(0.7 if threads > 20 else 1, [dice.lognormvariate(4, 0.05) for _ in range(3)], threads)
        for threads in range(1, 31)
    ]
    assert [row["verdict"] for row in compare(folder(*cells))["ranking"]][20:] == ["slower"] * 10


def test_the_true_best_is_seldom_called_slower(folder, compare):
    """Of thirty equal set-ups, the luckiest leads, and any other may be the true best."""
    dice = random.Random(1)
    cells = [
        swept(1, [dice.lognormvariate(4, 0.03) for _ in range(5)], threads, track=f"t{track}")
        for track, threads in itertools.product(range(40), range(1, 31))
    ]
    verdicts = [row["verdict"] for row in compare(folder(*cells))["ranking"]]
    assert len(verdicts) == 1200
    assert verdicts.count("slower") <= 0.05 * 1200
