"""Real Ollama on the synthetic test model, and a stand-in for what needs a GPU or bad luck."""

import json
import os
import shutil
import signal
import subprocess
import urllib.request

import pytest
import stand_in
from campaigns import (
    ONCE,
    PATIENT,
    listens,
    measured,
    processes_with,
    read_runs,
    reserved_port,
    run_track,
    start,
    wait_for,
)

OLLAMA = ("--engine", "ollama", "--threads", 1, *PATIENT)
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture
def scratch(tmp_path):
    """Holds Ollama's store, and so marks its runners' command lines."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    return folder


def call(url, path, **body):
    with OPENER.open(url + path, json.dumps(body).encode() if body else None) as reply:
        return json.load(reply)


@pytest.fixture(scope="module")
def port():
    with reserved_port() as number:
        yield number


@pytest.fixture(scope="module")
def server(tiny, port, tmp_path_factory):
    """A user's own Ollama, with two models."""
    home = tmp_path_factory.mktemp("ollama")
    url = f"http://127.0.0.1:{port}"
    env = {**os.environ, "HOME": str(home), "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    env["OLLAMA_MODELS"] = str(home / "models")
    quiet = {"env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen(["ollama", "serve"], start_new_session=True, **quiet)
    try:
        wait_for(lambda: listens(port))
        (home / "Modelfile").write_text(f"FROM {tiny}\nPARAMETER num_thread 1\n")
        for name in ("tiny", "other"):
            subprocess.run(["ollama", "create", name], cwd=home, check=True, **quiet)
        yield url
    finally:
        os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def test_a_long_prompt_is_whole_and_nothing_is_left(tokcal, tiny, tmp_path, scratch):
    before = tiny.stat()
    env = {"TMPDIR": str(scratch), "HOME": str(tmp_path), "OLLAMA_KV_CACHE_TYPE": "q4_0"}
    tracks = ("--track", "gen-512", "--track", "prefill-4k", "--context", "8k", "--bandwidth", 50)
    tokcal("run", *OLLAMA, "--model", tiny, *tracks, *ONCE, "--out", tmp_path / "out", env=env)
    runs = {run["track"]: run for run in measured(read_runs(tmp_path / "out"))}
    assert runs["gen-512"]["output_tokens"] == 512
    assert runs["prefill-4k"]["input_tokens"] == pytest.approx(4096, rel=0.01)
    for run in runs.values():
        assert (run["context"], run["n_batch"], run["n_threads"]) == (8192, 512, 1)
        assert (run["type_k"], run["flash_attn"], run["cached_tokens"]) == ("f16", True, None)
        assert run["engine_limits"] == "cache_on stops_at_eos no_tokenizer text_prompts"
    assert tiny.stat().st_mtime_ns == before.st_mtime_ns
    assert not list(scratch.iterdir())
    assert not (tmp_path / ".ollama").exists()
    assert not processes_with(scratch)


def test_requests_at_once(tokcal, tiny, tmp_path):
    engine = (*OLLAMA, "--model", tiny, "--parallel", 4)
    run = run_track(tokcal, tmp_path / "out", "gen-256", *engine)[-1]
    assert (run["status"], run["n_parallel"], run["context"]) == ("ok", 4, 512)
    assert len(run["request_gen_tps"].split()) == 4 and run["total_gen_tps"] > 0


def test_a_model_that_does_not_load(tokcal, tiny, tmp_path):
    odd = tmp_path / "odd.gguf"
    odd.write_bytes(tiny.read_bytes().replace(b"llama", b"llamx"))
    [run] = run_track(tokcal, tmp_path / "out", "gen-512", *OLLAMA, "--model", odd, code=1)
    assert run["status"] == "skip:load_fail"
    assert "unable to load model" in run["reason"]


def test_killing_tokcal_orphans_no_runner(tokcal, tiny, tmp_path, scratch):
    args = ("--model", tiny, "--track", "gen-512", "--context", "4k", "--bandwidth", 50)
    env = {"TMPDIR": str(scratch)}
    with start(tokcal, "run", *OLLAMA, *args, "--out", tmp_path / "out", env=env) as child:
        try:
            wait_for(lambda: processes_with(scratch))
        finally:
            child.kill()
    wait_for(lambda: not processes_with(scratch, "environ"))


def test_attached_context_is_the_models_own_beside_another_model(tokcal, server, tmp_path):
    call(server, "/api/generate", model="other", options={"num_ctx": 512})
    args = ("--engine", "ollama", "--url", server, "--model", "tiny", "--context", "1M")
    run = run_track(tokcal, tmp_path / "out", "prefill-1k", *args, *PATIENT)[-1]
    assert (run["model"], run["quant"], run["context"]) == ("tiny", "F16", 262144)
    assert run["params"] == 951744


@pytest.mark.parametrize(
    ("model", "reason"), [((), "tiny:latest"), (("--model", "nosuch"), "'nosuch' not found")]
)
def test_attached_needs_a_model_that_it_has(tokcal, server, tmp_path, model, reason):
    args = ("--engine", "ollama", "--url", server, *model)
    assert reason in run_track(tokcal, tmp_path / "out", "gen-512", *args, code=1)[-1]["reason"]


def test_a_reload_inside_a_request_is_no_ttft(bench, server):
    def reload_once(seconds):
        if len(measured(read_runs(bench.out))) == 1 and read_runs(bench.out)[-1]["run"] == 1:
            call(server, "/api/generate", model="tiny", options={"num_ctx": 512})

    bench.on_sleep = reload_once
    args = ("--engine", "ollama", "--url", server, "--model", "tiny", "--context", "2k")
    runs = bench.run(*args, *PATIENT, "--track", "prefill-1k", "--runs", 2, "--warmup", 0)
    statuses = [run["status"] for run in runs if run["run"] == 2]
    assert (statuses[0], statuses[-1]) == ("invalid:reloaded", "ok")


GPU_LOG = """\
msg="inference compute" id=GPU-1 library=CUDA compute=8.6 name=CUDA0 \
description="NVIDIA GeForce RTX 3090" driver=13.0
msg="inference compute" id=GPU-2 library=CUDA compute=8.6 name=CUDA1 \
description="NVIDIA GeForce RTX 3090" driver=13.0
msg="model weights" device=CUDA0 size="9.1 GiB"
msg="model weights" device=CUDA1 size="8.2 GiB"
msg="model weights" device=CPU size="417.3 MiB"
"""


@pytest.fixture
def stood_in(tokcal, tiny, tmp_path):
    def run(spec, loaded=None, replies=None, code=1, options=()):
        entry = {"name": "tokcal:latest", "size": 900, "size_vram": 900, "context_length": 2048}
        usual = {"/api/version": {"version": "0.24.0"}, "/api/generate": {"done": True}}
        usual["/api/ps"] = {"models": [entry | (loaded or {})]}
        spec = {"log": GPU_LOG, "replies": usual | (replies or {}), **spec}
        args = ("--program", stand_in.install(spec, tmp_path), "--model", tiny, "--context", 2048)
        (tmp_path / "once.yaml").write_text("{name: once, version: 1, retries: 0}")
        args += ("--protocol", tmp_path / "once.yaml") if code else PATIENT
        args += ("--engine", "ollama", "--threads", 1, *options)
        return run_track(tokcal, tmp_path / "out", "gen-512", *args, code=code)[-1]

    return run


def test_gpus_are_read_from_the_log(stood_in, tmp_path):
    run = stood_in({"most_tokens": 400}, code=0)
    assert (run["backend"], run["device"], run["n_gpus"]) == ("cuda", "rtx-3090", 2)
    assert run["weights_placement"].startswith("CUDA0=9771050598 CUDA1=")
    assert run["hit_rate"] == 400 / 512
    _, *requests = stand_in.seen(tmp_path)
    assert {(r["truncate"], r["shift"], r["options"]["num_ctx"]) for r in requests} == {
        (False, False, 2048)
    }
    prompts = [request["prompt"][:37] for request in requests if "prompt" in request]
    assert len(set(prompts)) == len(prompts) > 1


LLAMA_SERVER_LOG = """\
system_info: n_threads = 1 (n_threads_batch = 1) / 16 | CPU : AVX = 1 | AVX2 = 1 |
using device Vulkan0 (Radeon 8060S Graphics (RADV GFX1151)) (0000:c5:00.0) - 85000 MiB free
load_tensors: offloaded 2/2 layers to GPU
load_tensors:   CPU_Mapped model buffer size =     0.14 MiB
load_tensors:      Vulkan0 model buffer size =     1.67 MiB
"""


def test_an_ollama_that_runs_llama_server(stood_in, tmp_path):
    run = stood_in({"log": LLAMA_SERVER_LOG}, code=0, options=("--backend", "vulkan"))
    assert (run["backend"], run["device"]) == ("vulkan", "radeon-8060s")
    assert (run["cpu_features"], run["n_threads"]) == ("AVX AVX2", 1)
    env = stand_in.seen(tmp_path)[0]["env"]
    assert (env["LLAMA_ARG_CACHE_RAM"], env["OLLAMA_IGPU_ENABLE"]) == ("0", "1")
    assert (env["OLLAMA_VULKAN"], env["OLLAMA_LLM_LIBRARY"]) == ("1", "vulkan")


@pytest.mark.parametrize(
    ("spec", "loaded", "status", "reason"),
    [
        ({}, {"size_vram": 600}, "invalid:offloaded", "outside the device"),
        ({}, {"context_length": 1024}, "invalid:settings", "context is 1024"),
        ({"most_tokens": 13}, None, "invalid:short_output", "13 of 512"),
        ({"most_tokens": 31, "end": None}, None, "failed", "without its final event"),
        ({"most_tokens": 3, "end": {"error": "unexpected EOF"}}, None, "failed", "unexpected EOF"),
        (
            {"most_tokens": 0, "end": {"error": "the input length exceeds the context length"}},
            None,
            "skip:ctx_exceeded",
            "exceeds",
        ),
        ({"exit": 1, "log": "Error: bind: address already in use"}, None, "skip:load_fail", "use"),
    ],
)
def test_faults_get_their_status(stood_in, spec, loaded, status, reason):
    run = stood_in(spec, loaded)
    assert run["status"] == status
    assert reason in run["reason"]


@pytest.mark.parametrize(
    ("dies", "status"), [("/api/ps", "skip:load_fail"), ('"raw": true', "failed")]
)
def test_a_server_that_dies_is_named(stood_in, dies, status):
    run = stood_in({"dies": dies})
    assert run["status"] == status
    assert run["reason"] == "ollama was killed by signal 9 (Killed): error: the device is lost"


@pytest.mark.parametrize(
    "message",
    [
        "model requires more system memory (64.0 GiB) than is available (22.7 GiB)",
        "failed to initialize the context: failed to allocate buffer for kv cache",
    ],
)
def test_too_little_memory_is_a_failed_load(stood_in, message):
    run = stood_in({}, replies={"/api/generate": [500, {"error": message}]})
    assert run["status"] == "skip:load_fail"
    assert message in run["reason"]


def test_a_split_model_is_refused_with_its_remedy(tokcal, tiny, tmp_path):
    split = [shutil.which("llama-gguf-split"), "--split-max-tensors", "6", tiny, tmp_path / "m"]
    subprocess.run(split, check=True, capture_output=True)
    args = ("--model", min(tmp_path.glob("m-*.gguf")))
    [run] = run_track(tokcal, tmp_path / "out", "gen-512", *OLLAMA, *args, code=1)
    assert "llama-gguf-split --merge" in run["reason"]
