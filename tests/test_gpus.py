"""Placement and settings on real llama.cpp: Vulkan on a software renderer, and RPC devices."""

import pytest
from campaigns import ONCE, read_runs, read_table
from conftest import Tokcal
from devices import as_cards, remote_devices, software_vulkan

ENGINES = ["llama-bench", "llama-server"]
BRIEF = "{name: b, version: 1, retries: 20, tracks: [{id: pp, test: pp, input: 64, output: 2}]}"


@pytest.fixture(scope="module")
def servers():
    with remote_devices(2) as addresses:
        yield addresses


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    synth = Tokcal(folder)
    synth("synth", "tiny-moe", "--quant", "F16", "--out", folder / "moe.gguf")
    cut = ("--layers", 2, "--vocab", "2k", "--quant", "Q8_0")
    synth("synth", "qwen3-0.6b", *cut, "--out", folder / "dense.gguf")
    return folder


@pytest.fixture
def measure(tokcal, tmp_path_factory):
    def run(engine, model, *options, code=0, env=None):
        out = run.out = tmp_path_factory.mktemp("out")
        (out / "brief.yaml").write_text(BRIEF)
        args = ("--engine", engine, "--model", model, "--protocol", out / "brief.yaml", *ONCE)
        args += ("--threads", 1, "--context", 256, "--bandwidth", 500, "--out", out)
        tokcal("run", *args, *options, code=code, env=env)
        return read_runs(out)[-1]

    return run


def placed(text):
    return {name: int(size) for name, size in (part.split("=") for part in text.split())}


def remote(servers):
    return "--arg=--rpc", f"--arg={servers}"


def test_vulkan(measure, tiny, tmp_path):
    env = software_vulkan(tmp_path / "shaders")
    light = ("--ubatch", 1, "--flash-attn", "off")  # few shaders to compile
    for engine in ENGINES:
        run = measure(engine, tiny, *light, "--backend", "vulkan", env=env)
        assert (run["backend"], run["n_gpus"], run["full_offload"]) == ("vulkan", 1, True)
        assert (run["n_gpu_layers"], run["n_ubatch"], run["flash_attn"]) == (-1, 1, False)
        assert run["device"].startswith("gpu-llvmpipe") and run["host_cpu"].startswith("cpu-")
        weights = placed(run["weights_placement"])
        assert weights["host"] == pytest.approx(1162 * 64 * 2, rel=0.05)
        assert sum(weights.values()) == pytest.approx(run["size_bytes"], rel=0.01)
        assert placed(run["cache_placement"])["host"] == 0

    for off in ("--backend", "cpu"), ("--gpu-layers", 0), ("--arg=-ngl", "--arg=0"):
        run = measure("llama-bench", tiny, *off, env=env)
        assert (run["backend"], run["n_gpus"], run["host_cpu"]) == ("cpu", 0, None)
        assert "Vulkan0 compute" not in next(measure.out.glob("logs/*")).read_text()


@pytest.mark.parametrize("engine", ENGINES)
def test_offloading_that_was_asked_for(measure, models, servers, engine):
    options = (*remote(servers), "--gpus", 1, "--cpu-moe", 1, "--cache-type", "Q8_0")
    run = measure(engine, models / "moe.gguf", *options)
    assert (run["backend"], run["n_gpus"], run["full_offload"]) == ("rpc", 1, False)
    assert (run["n_cpu_moe"], run["type_k"], run["type_v"]) == (1, "q8_0", "q8_0")
    assert placed(run["weights_placement"])["host"] == 7 << 20
    assert run["ram_bandwidth_gbs"] > 0
    assert "127.0.0.1" not in run["device"] + run["device_name"] + run["weights_placement"]
    assert read_table(measure.out / "summary.csv")[0]["n_cpu_moe"] == "1"


def test_some_layers_on_a_device(measure, models, servers):
    run = measure("llama-bench", models / "dense.gguf", *remote(servers), "--gpu-layers", 2)
    assert (run["n_gpu_layers"], run["full_offload"]) == (2, False)
    cache = placed(run["cache_placement"])
    assert 2 * cache["host"] == sum(cache.values())


@pytest.mark.parametrize("mode", ["layer", "tensor"])
def test_a_split(measure, models, servers, mode):
    options = (*remote(servers), "--gpus", 2, "--split-mode", mode)
    run = measure("llama-bench", models / "dense.gguf", *options)
    assert (run["backend"], run["n_gpus"], run["split_mode"]) == ("rpc", 2, mode)
    assert run["full_offload"]
    assert list(placed(run["weights_placement"])) == ["RPC0", "RPC1", "host"]


@pytest.mark.parametrize(
    ("engine", "words", "reason"),
    [
        ("llama-server", "--n-cpu-ffn 1", "of the weights lie in system RAM"),
        ("llama-bench", "-ot attn_q=CPU", "of the weights lie in system RAM"),
        ("llama-bench", "-nkvo 1", "of the KV cache lie in system RAM"),
        ("llama-bench", "-ngl 2", "outside the device"),
        ("llama-bench", "-fitt 999999", "ran on cpu"),
    ],
)
def test_offloading_that_was_not(measure, models, servers, engine, words, reason):
    options = (*remote(servers), "--backend", "rpc", *(f"--arg={word}" for word in words.split()))
    run = measure(engine, models / "dense.gguf", *options, code=1)
    assert run["status"] == "invalid:offloaded"
    assert reason in run["reason"]


@pytest.mark.parametrize("option", [("--gpus", 2), ("--gpu-layers", 1), ("--cpu-moe", 1)])
def test_a_setting_for_gpus_does_not_hold_without_them(measure, models, option):
    env = {"GGML_VK_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": ""}
    run = measure("llama-bench", models / "moe.gguf", *option, code=1, env=env)
    assert run["status"] == "invalid:settings"


def test_no_users_config_applies(measure, models, servers, tmp_path):
    (tmp_path / ".config/llama.cpp").mkdir(parents=True)
    (tmp_path / ".config/llama.cpp/config.ini").write_text("[*]\nn-cpu-moe = 2\n")
    env = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path / ".config")}
    assert measure("llama-server", models / "moe.gguf", *remote(servers), env=env)["full_offload"]


def test_the_strongest_card_is_the_one_and_unlike_cards_are_neither(
    measure, models, servers, tmp_path
):
    program = as_cards(tmp_path, servers, "NVIDIA GeForce RTX 4060", "NVIDIA GeForce RTX 3090")
    run = measure("llama-bench", models / "dense.gguf", "--program", program, "--gpus", 1)
    assert (run["backend"], run["device"]) == ("cuda", "rtx-3090")
    run = measure("llama-bench", models / "dense.gguf", "--program", program)
    assert (run["device"], run["n_gpus"]) == ("rtx-4060 + rtx-3090", 2)


def test_buffers_beyond_a_cards_free_memory(measure, models, servers, tmp_path):
    names = ["NVIDIA GeForce RTX 3090"] * 2
    program = as_cards(tmp_path, servers, *names, edit="s/- [0-9]* MiB free/- 20 MiB free/")
    options = ("--program", program, "--gpus", 1)
    run = measure("llama-bench", models / "dense.gguf", *options, code=1)
    assert (run["status"], run["full_offload"]) == ("invalid:offloaded", False)
    assert measure("llama-bench", models / "dense.gguf", *options, "--offload")["status"] == "ok"


def test_ollama_takes_a_cache_type(measure, tiny):
    run = measure("ollama", tiny, "--cache-type", "q8_0")
    assert (run["type_k"], run["type_v"]) == ("q8_0", "q8_0")
    run = measure("ollama", tiny, "--cache-type", "q8_0", "--flash-attn", "off", code=1)
    assert run["reason"] == "type_k is f16, not q8_0 as asked"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{name: ollama, cpu_moe: 2}", "ollama has no setting cpu_moe"),
        ("{name: llama-bench, parallel: 4}", "llama-bench has no setting parallel"),
        ("{name: llama-bench, cache_type: q8}", 'type_k: unknown value "q8"'),
        ("{name: llama-bench, split_mode: 'layer,rows'}", "split_mode: unknown value"),
        ("{name: openai, url: '127.0.0.1:1', gpus: 2}", "keeps its own settings"),
    ],
)
def test_a_setting_that_cannot_apply_is_an_error(tokcal, tiny, tmp_path, entry, message):
    (tmp_path / "c.yaml").write_text(f"engines: [{entry}]\nmodels: [{tiny}]")
    errors = tokcal("run", tmp_path / "c.yaml", "--dry-run", code=1).stderr
    assert "c.yaml:1:11" in errors and message in errors
