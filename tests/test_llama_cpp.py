"""Real llama-server and llama-bench on the synthetic test model."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from campaigns import (
    FOREVER_S,
    ONCE,
    PATIENT,
    has_rows,
    measured,
    processes_with,
    read_runs,
    start,
    wait_for,
)
from devices import script
from served import serve_command

# One thread: llama.cpp's threads spin, and crawl when they share cores with other tests.
LIGHT = ("--threads", 1, "--bandwidth", 50)
SERVER = ("--engine", "llama-server", *LIGHT)


@pytest.fixture
def model(tiny, tmp_path):
    """A copy whose path marks the processes of one test."""
    return shutil.copy(tiny, tmp_path / "tiny.gguf")


def server_log(out):
    return "".join(path.read_text() for path in out.glob("logs/llama-server*"))


@pytest.mark.parametrize("engine", ["llama-server", "llama-bench"])
def test_counts_are_exact_and_settings_hold(tokcal, model, tmp_path, engine):
    out = tmp_path / "out"
    tracks = ("--track", "gen-512", "--track", "prefill-1k", "--track", "prefill-4k")
    env = {"HOME": str(tmp_path), "LLAMA_ARG_N_PARALLEL": "2", "LLAMA_API_KEY": "x"}
    args = ("--engine", engine, "--model", model, "--threads", 1, "--runs", 2, "--no-pause")
    tokcal("run", *args, *tracks, *PATIENT, "--out", out, env=env)
    runs = measured(read_runs(out))
    is_server = engine == "llama-server"
    assert sorted((run["input_tokens"], run["output_tokens"]) for run in runs) == sorted(
        [(64, 512), (1024, 10 * is_server), (4096, 10 * is_server)] * 2
    )
    for run in runs:
        assert (run["n_batch"], run["n_ubatch"], run["n_threads"]) == (512, 512, 1)
        assert (run["flash_attn"], run["type_k"], run["full_offload"]) == (True, "f16", True)
        assert run["context"] == (262144 if is_server else None)
        assert (run["nonce"] is not None) == is_server
        assert not run["cached_tokens"]
        assert run["cpu_features"]
        assert run["backend"] != "cpu" or run["bandwidth_source"] == "measured"
    assert not any(str(tmp_path) in path.read_text() for path in out.rglob("*.*"))
    assert not processes_with(model)
    if is_server:
        starts = 2 + (runs[0]["track"] == "gen-512")
        assert server_log(out).count("--host 127.0.0.1") == starts
        offered = subprocess.run([engine, "--help"], capture_output=True, text=True).stdout
        for flag in ("--no-cache-prompt", "--cache-ram 0", "--ctx-checkpoints 0", "--fit off"):
            assert (flag in server_log(out).splitlines()[0]) == (flag.split()[0] in offered)
        if "number of server slots" in offered:
            assert "--kv-unified" not in server_log(out).splitlines()[0]


def test_failures_are_rows_and_the_campaign_goes_on(tokcal, model, tmp_path):
    (tmp_path / "odd.gguf").write_bytes(model.read_bytes().replace(b"llama", b"llamx"))
    campaign = tmp_path / "campaign.yaml"
    campaign.write_text("""
        engines: [llama-server, llama-bench]
        tracks: [prefill-1k, prefill-4k]
        models: [{path: tiny.gguf, context: 2k}, odd.gguf, {path: tiny.gguf, name: third}]
    """)
    result = tokcal("run", campaign, *ONCE, *LIGHT, "--out", tmp_path / "out")
    runs = read_runs(tmp_path / "out")
    assert len(runs) == 12
    for run in runs:
        expected = {"odd": "skip:load_fail", "third": "ok", "tiny": "ok"}[run["model"]]
        if (run["model"], run["track"]) == ("tiny", "prefill-4k"):
            expected = "skip:ctx_exceeded"
        assert run["status"] == expected
        assert run["model"] != "odd" or "unknown model architecture" in run["reason"]
    assert "skip:load_fail" in result.stdout
    assert server_log(tmp_path / "out").count("odd.gguf -ctk") == 1


def test_running_out_of_memory_is_a_row(tokcal, tmp_path):
    model, capped = tmp_path / "long.gguf", tmp_path / "capped"
    tokcal("synth", "tiny", "--layers", 64, "--context", "1M", "--quant", "Q4_0", "--out", model)
    capped.write_text('#!/bin/sh\nulimit -v 8000000\nexec llama-server "$@"\n')  # it needs 16 GiB
    capped.chmod(0o755)
    args = ("--model", model, "--program", capped, "--track", "gen-512", "--out", tmp_path / "out")
    tokcal("run", *SERVER, *args, code=1)
    [run] = read_runs(tmp_path / "out")
    assert (run["status"], run["warmup"]) == ("skip:load_fail", False)
    assert "allocate" in run["reason"] or "memory" in run["reason"]


@pytest.mark.parametrize(
    ("option", "status"),
    [
        (("--arg=-ub", "--arg=128"), "invalid:settings"),
        (("--arg=-c", "--arg=2048"), "invalid:settings"),
        (("--arg=--no-such-flag",), "skip:load_fail"),
        (("--backend", "sycl"), "invalid:offloaded"),
        (("--device", "m1"), "invalid:offloaded"),
    ],
)
def test_settings_that_did_not_hold(tokcal, model, tmp_path, option, status):
    args = ("--model", model, "--track", "prefill-1k", "--out", tmp_path / "out")
    tokcal("run", *SERVER, *args, *ONCE, *option, code=1)
    assert [run["status"] for run in read_runs(tmp_path / "out")] == [status]


def start_long_run(tokcal, model, out, track):
    args = ("--model", model, "--track", track, "--runs", 1, "--no-pause", "--out", out)
    protocol = out.with_suffix(".yaml")
    protocol.write_text("name: short-warm-up\nversion: 1\nwarmup_input: 64\nwarmup_output: 2")
    process = start(tokcal, "run", *SERVER, *args, "--protocol", protocol)
    wait_for(lambda: has_rows(out))
    return process


def servers(model):
    return set(processes_with(model)) & set(processes_with("--port"))


def test_a_crash_between_requests_is_a_row_and_the_server_is_started_again(bench, model):
    def kill_once(seconds):
        if len(bench.events) == 1:
            os.kill(*servers(model), signal.SIGKILL)

    bench.on_sleep = kill_once
    runs = bench.run(*SERVER, "--model", model, "--track", "prefill-1k", "--runs", 1)
    assert [(run["warmup"], run["status"]) for run in runs] == [
        *[(True, "ok"), (False, "failed")],
        *[(True, "ok"), (False, "ok")],
    ]
    assert runs[1]["reason"].startswith("llama-server was killed by signal 9 (Killed)")


def test_a_bench_that_is_killed_is_named(tokcal, model, tmp_path):
    real = shutil.which("llama-bench")
    program = script(tmp_path / "bench", f'[[ $1 != -m ]] || kill -9 $$; exec {real} "$@"')
    args = ("--engine", "llama-bench", "--program", program, "--model", model, *LIGHT, *ONCE)
    tokcal("run", *args, "--track", "prefill-1k", "--out", tmp_path / "out", code=1)
    [run] = read_runs(tmp_path / "out")
    assert run["reason"] == "llama-bench was killed by signal 9 (Killed)"


def test_a_log_that_falls_behind_is_waited_for(tokcal, model, tmp_path):
    late = '[[ $* != *tiny.gguf* ]] || exec &> >(sleep 1; cat)\nexec llama-server "$@"'
    args = ("--program", script(tmp_path / "late", late), "--model", model, *ONCE)
    tokcal("run", *SERVER, *args, "--track", "prefill-1k", "--out", tmp_path / "out")
    [run] = read_runs(tmp_path / "out")
    assert (run["backend"], run["n_batch"], run["type_k"]) == ("cpu", 512, "f16")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_server_outlives_tokcal(tokcal, model, tmp_path, stop):
    process = start_long_run(tokcal, model, tmp_path / "out", "prefill-128k")
    assert servers(model)
    process.send_signal(stop)
    process.communicate(timeout=FOREVER_S)
    wait_for(lambda: not processes_with(model))
    assert [run["warmup"] for run in read_runs(tmp_path / "out")] == [True]


def test_a_changed_model_is_not_resumed(tokcal, model, tmp_path):
    args = ("--model", model, "--track", "prefill-1k", *ONCE, "--out", tmp_path / "out")
    tokcal("run", *SERVER, *args)
    model.write_bytes(model.read_bytes()[:-100] + bytes(100))
    assert "it had sha256" in tokcal("run", *SERVER, *args, "--resume", code=1).stderr


@pytest.fixture
def running_server(model):
    with serve_command(["llama-server", "-m", model, "-c", 2048, "-t", 1]) as served:
        yield f"http://127.0.0.1:{served.port}"


@pytest.mark.parametrize("engine", ["llama-server", "openai"])
def test_a_server_with_its_cache_on_can_be_attached_to(tokcal, running_server, tmp_path, engine):
    tracks = ("--track", "gen-512", "--track", "prefill-1k", "--track", "prefill-4k")
    args = ("--engine", engine, "--url", f"{running_server}/v1", "--runs", 2, "--no-pause")
    tokcal("run", *args, *tracks, *PATIENT, "--out", tmp_path / "out")
    runs = read_runs(tmp_path / "out")
    prefills = [run["input_tokens"] for run in measured(runs) if run["test"] == "pp"]
    assert prefills == pytest.approx([1024] * 2, abs=0 if engine == "llama-server" else 4)
    assert len(measured(runs)) == 4
    assert [run["status"] for run in runs if run["track"] == "prefill-4k"] == ["skip:ctx_exceeded"]
    assert "no_restart" in measured(runs)[0]["engine_limits"]


def test_a_campaign_survives_being_killed_at_random(tokcal, root):
    command = [sys.executable, root / "scripts/kill_campaign.py", "--tokcal", tokcal.path]
    result = subprocess.run([*command, "--kills", "8"], env=tokcal.env, capture_output=True)
    assert result.stdout.startswith(b"8 kills"), result.stderr
