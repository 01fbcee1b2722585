"""llm-bench's results in import, fit, compare and publish."""

import csv
import io
import json
import random
import statistics
from collections import defaultdict

import pytest
from tables import read_csv

RIG, SPARK, MAC = "linux-5950x-3090x2", "dgx-spark", "macbook-m-series"
RUN = {"timestamp": "2026-04-05T01:00:00", "hardware_id": SPARK, "comparison_mode": "B"}
RUN |= {"backend": "llamacpp", "backend_version": "version: 9000 (0123abcd)", "model": "qwen3-8b"}
RUN |= {"architecture": "dense", "total_params": "8B", "active_params": "8B"}
RUN |= {"quantization": "Q4_K_M", "track_id": "gen-512", "track_type": "generation"}
RUN |= {"input_tokens": 64, "max_tokens": 512, "run_number": 1, "run_status": "ok"}
RUN |= {"ttft_ms": 80.5, "prefill_tps": 900.25, "gen_tps": 40.25, "total_latency_s": -1.0}
RUN |= {"output_tokens": 512, "hit_rate": 1.0, "peak_memory_gb": 1.5, "context_window": 4096}
RUN |= {"prefill_tps_source": "native", "peak_memory_method": "process_rss", "schema_version": 3}
PREFILL = {"track_id": "prefill-4k", "track_type": "prefill", "input_tokens": 4096}
PREFILL |= {"max_tokens": 10, "output_tokens": 10, "prefill_tps": 2000, "ttft_ms": 2050}
ESTIMATED = {"backend": "lemonade", "prefill_tps_source": "ttft_estimate"}
OLLAMA = {"backend": "ollama", "backend_version": "0.20.0", "peak_memory_method": "rss_delta"}
MLX = {"hardware_id": MAC, "backend": "mlx", "peak_memory_method": "metal_peak"}
CRASH = {"run_status": "skip:reload_fail:exited: /home/someone/m.gguf\nno " + "\0" * 50}
CRASH |= {"gen_tps": -1.0, "prefill_tps": 0.0, "output_tokens": 0, "run_number": 0}

# What is wrong with a run that follows sound ones, and how its flag starts.
FAULTS = [
    ({"gen_tps": 120}, "invalid:impossible: the rate would read"),
    ({"hardware_id": RIG, "model": "qwen3.5-122b-a10b", "total_params": "122B"}, "invalid:imp"),
    (PREFILL | ESTIMATED | {"prefill_tps": 400000}, "invalid:impossible: the prefill"),
    ({"backend": "vllm"}, "invalid:settings"),
    (MLX | {"peak_memory_gb": 15.3}, "invalid:settings"),
    ({"peak_memory_gb": 0.05}, "invalid:shared_server"),
    ({"gen_tps": 9}, "invalid:inconsistent: the same engine"),
    ({"total_latency_s": 2.5}, "invalid:inconsistent: the rate is too low"),
    ({"output_tokens": 13}, "invalid:short_output"),
    (PREFILL | {"ttft_ms": 100}, "invalid:cache_hit"),
    (OLLAMA | {"hardware_id": RIG}, "offload_unclear"),
]


def series(tps=40.25, **changes):
    return [changes | {"run_number": n + 1, "gen_tps": tps + n / 4 - 0.5} for n in range(5)]


def write(path, runs):
    text = io.StringIO()
    writer = csv.DictWriter(text, RUN)
    writer.writeheader()
    writer.writerows(RUN | run for run in runs)
    path.write_text(text.getvalue())
    return path


@pytest.fixture
def read(tokcal, tmp_path):
    def run(runs, *options):
        result = tokcal("import", write(tmp_path / "bench.csv", runs), *options)
        run.notes = result.stderr
        return read_csv(result.stdout)

    return run


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "runs").mkdir()
    engines = series(42, comparison_mode="A") + series(21, comparison_mode="A", **OLLAMA)
    write(tmp_path / "runs/spark.csv", [*series(), {"gen_tps": 120}, CRASH, *engines])
    write(tmp_path / "runs/rig.csv", series(120.75, hardware_id=RIG))
    return tmp_path / "runs"


def test_runs_that_cannot_be_right_are_flagged(read):
    sound = [*series(), *[PREFILL] * 5, MLX | {"peak_memory_gb": 4.3}]
    rows = read(sound + [run for run, _ in FAULTS])
    assert {row["flag"] for row in rows[: len(sound)]} == {""}
    assert rows[len(sound) - 1]["quant"] == "MLX-4bit"
    for row, (_, flag) in zip(rows[len(sound) :], FAULTS, strict=True):
        assert row["flag"].startswith(flag)


def test_a_prompt_is_as_long_as_the_engines_time_shows(read):
    timed, estimated = read([PREFILL | {"ttft_ms": 1250}, PREFILL | ESTIMATED])
    assert (timed["n_tokens"], timed["tps"], timed["flag"]) == ("2500", "2000", "")
    assert estimated["flag"].startswith("invalid:prompt_length")


def test_the_hardwares_name_gives_the_device(read):
    names = [RIG, MAC, "ryzen-ai-max-395", "attic-5950x", "rtx-9999-3090"]
    rows = read([{"hardware_id": name} for name in names] + [CRASH])
    assert [f"{row['device']} {row['backend']} {row['n_gpus']}".split() for row in rows] == [
        ["rtx-3090", "cuda", "2"],
        [MAC, "metal"],
        ["radeon-8060s", "1"],
        ["attic-5950x"],
        ["rtx-9999-3090"],
    ]
    assert "7: no rate: skip:load_fail: exited: m.gguf no\n" in read.notes
    mac, spark = read([{"hardware_id": MAC}, {}], "--device", "m5-max-40c")
    assert (mac["device"], mac["flag"]) == ("m5-max-40c", "")
    assert "another device" in spark["flag"]


def test_compare_takes_the_mode_that_was_meant(tokcal, folder):
    for by, ratio in [("device", 1 / 3), ("engine", 0.5)]:
        result = json.loads(tokcal("compare", folder, "--by", by, "--json").stdout)
        assert [row["ratio"] for row in result["comparisons"]] == [pytest.approx(ratio, rel=0.01)]
        assert {row["status"] for row in result["failures"]} == {
            "invalid:impossible",
            "skip:load_fail",
        }


def test_the_page_has_both_comparisons(tokcal, folder, tmp_path):
    tokcal("publish", *sorted(folder.iterdir()), "--campaigns-only", "--out", tmp_path / "site")
    (hardware,) = read_csv((tmp_path / "site/results-hardware.csv").read_text())
    (engines,) = read_csv((tmp_path / "site/results-engines.csv").read_text())
    assert (hardware[f"{SPARK}, b9000"], hardware[f"{RIG}, b9000"]) == ("40.25", "120.75")
    assert (engines["llama-server"], engines["ollama"]) == ("42", "21")
    page = (tmp_path / "site/index.html").read_text()
    assert "bandwidth allows" in page and "someone" not in page


def test_a_fit_leaves_out_what_is_flagged(tokcal, folder):
    report = tokcal("fit", folder / "spark.csv").stdout
    assert "17 read" in report and "2 left out" in report
    assert "flagged invalid:impossible: the rate would read" in report


def test_damage_never_changes_a_rate(tokcal, tmp_path):
    """A file that is cut short or has a hole gives true rates, or an error with its line."""
    rng = random.Random(18)
    runs = [{"gen_tps": round(rng.uniform(30, 45), 2), "run_number": n} for n in range(6)]
    whole = write(tmp_path / "whole.csv", [*runs[:3], CRASH, *runs[3:]]).read_bytes()
    rates = {run["gen_tps"] for run in runs}
    start = whole.index(b"\n") + 1
    in_rate = whole.index(str(runs[0]["gen_tps"]).encode()) + 1
    outcomes = set()
    for at in [start, in_rate, *rng.sample(range(start, len(whole)), 10)]:
        hole = b"\0" * rng.choice([4, 50, 300000])
        rest = whole[at + rng.choice([0, 0, 3, 40]) * (at != start) :]
        (tmp_path / "damaged.csv").write_bytes(whole[:at] + rng.choice([b"", *[hole + rest] * 3]))
        result = tokcal("import", tmp_path / "damaged.csv", code=None)
        assert result.returncode == 0 or "damaged.csv:" in result.stderr
        assert {float(row["tps"]) for row in read_csv(result.stdout)} <= rates
        outcomes.add(result.returncode)
    assert outcomes == {0, 1}


def test_the_published_table_and_the_impossible_runs(tokcal, shared):
    source = shared / "samples/other-tools/llm-bench"
    rows = read_csv(tokcal("import", *source.glob("*.csv")).stdout)
    cells = defaultdict(list)
    for row in rows:
        if (row["provenance"], row["n_tokens"], row["flag"]) == ("llm-bench B", "512", ""):
            cells[row["source"], row["model"], row["quant"]].append(float(row["tps"]))
    lines = (source / "README.md").read_text().splitlines()
    table = [line.strip("| ").split(" | ") for line in lines if line.startswith("| ")][1:]
    assert len(table) == 7
    for name, *figures in table:
        size, quant = name.split()
        for machine, figure in zip([MAC, RIG, SPARK, "ryzen-ai-max-395"], figures, strict=True):
            rates = cells[machine, f"qwen3.5-{size.lower()}", quant]
            if figure == "out of memory":
                assert not rates
            else:
                assert statistics.median(rates) == pytest.approx(float(figure), rel=0.02)
    sound = [row for row in rows if not row["flag"]]
    assert "vllm" not in {row["engine"] for row in sound}
    assert max(float(row["tps"]) for row in sound) < 10000
    ryzen = defaultdict(list)
    for row in sound:
        if (row["device"], row["test"], row["quant"]) == ("radeon-8060s", "tg", "Q4_K_M"):
            ryzen[row["model"]].append(float(row["tps"]))
    assert max(ryzen["qwen3.5-27b"]) < 15 < min(ryzen["qwen3.5-9b"])
