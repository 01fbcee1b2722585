"""vLLM, SGLang, MLX and Lemonade, against stand-ins. test_real_engines.py runs the real ones."""

import copy
import json
import struct

import pytest
import stand_in
from campaigns import processes_with, run_track

MODELS = {"data": [{"id": "tokcal", "root": "tokcal", "max_model_len": 2048}]}
CACHE_METRIC = 'vllm:cache_config_info{block_size="128",enable_prefix_caching="%s"} 1.0\n'
SPECS = {
    "vllm": {
        "log": "Initializing a V1 LLM engine (v0.32.0) with config: model='m', "
        "tensor_parallel_size=1, pipeline_parallel_size=1, device_config=cpu, seed=0",
        "replies": {
            "/health": "",
            "/version": {"version": "0.32.0"},
            "/v1/models": MODELS,
            "/metrics": CACHE_METRIC % False,
        },
    },
    "sglang": {
        "replies": {
            "/health": "",
            "/v1/models": MODELS,
            "/server_info": {
                **{"version": "0.5.23", "device": "cpu", "tp_size": 1, "pp_size": 1},
                **{"max_total_num_tokens": 9000, "stream_interval": 1, "cpu_offload_gb": 0},
                **{"disable_radix_cache": True, "speculative_algorithm": None},
            },
        }
    },
    "mlx": {
        "replies": {
            "/v1/models": {"data": [{"id": "org/model-4bit"}]},
            "/v1/completions": {
                "system_fingerprint": "0.32.2-0.32.5-macOS-26.1-arm64-arm-64bit-applegpu_g17s"
            },
        }
    },
    "lemonade": {
        "replies": {
            "/live": {"status": "ok"},
            "/v1/models": {"data": [{"id": "Qwen3-0.6B-GGUF"}]},
            "/v1/completions": {},
            "/v1/health": {
                "version": "11.7.0",
                "all_models_loaded": [
                    {"model_name": "kokoro-v1", "recipe": "kokoro", "device": "cpu"},
                    {
                        **{"model_name": "Qwen3-0.6B-GGUF", "recipe": "llamacpp", "device": "gpu"},
                        "recipe_options": {"ctx_size": 4096, "llamacpp_backend": "rocm-stable"},
                    },
                ],
            },
        }
    },
}


def spec_of(engine, path=None, reply=None):
    """The engine's usual replies, with one of them changed."""
    spec = copy.deepcopy(SPECS[engine])
    if isinstance(reply, dict):
        spec["replies"][path] |= reply
    elif path:
        spec["replies"][path] = reply
    return spec


@pytest.fixture
def weights(root, tmp_path):
    folder = tmp_path / "tiny"
    folder.mkdir()
    config = json.loads((root / "tests/fixtures/configs/tiny.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 2048}))
    header = b'{"w":{"dtype":"F16","shape":[4],"data_offsets":[0,8]}}'
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + bytes(8))
    return folder


@pytest.fixture
def launch(tokcal, weights, tmp_path):
    def run(engine, spec, *args, **options):
        target = ("--engine", engine, "--program", stand_in.install(spec, tmp_path))
        out = tmp_path / "out"
        return run_track(tokcal, out, "prefill-1k", *target, "--model", weights, *args, **options)[
            -1
        ]

    return run


@pytest.fixture
def join(tokcal, tmp_path):
    def run(engine, spec, track="prefill-1k", code=0):
        with stand_in.serving(spec, tmp_path) as url:
            target = ("--engine", engine, "--url", url)
            return run_track(tokcal, tmp_path / "out", track, *target, code=code)[-1]

    return run


@pytest.mark.parametrize(
    ("engine", "flags", "version", "limits"),
    [
        ("vllm", ["--no-enable-prefix-caching", "--max-model-len 2048"], "0.32.0", None),
        ("sglang", ["--disable-radix-cache", "--context-length 2048"], "0.5.23", None),
        (
            "mlx",
            ["--prompt-cache-size 0"],
            "0.32.2 (MLX 0.32.5)",
            "stops_at_eos no_tokenizer text_prompts",
        ),
    ],
)
def test_launch_is_on_loopback_with_caches_off(launch, tmp_path, engine, flags, version, limits):
    run = launch(engine, spec_of(engine), env={"TOKCAL_API_KEY": "k"})
    start, *_, request = stand_in.seen(tmp_path)
    assert all(flag in start["argv"] for flag in ["--host 127.0.0.1", *flags])
    assert "TOKCAL_API_KEY" not in start["env"]
    assert (run["engine_version"], run["engine_limits"], run["context"]) == (version, limits, 2048)
    assert run["backend"] == ("metal" if engine == "mlx" else "cpu")
    if engine != "mlx":
        assert (len(request["prompt"]), request["ignore_eos"]) == (1024, True)
        assert start["env"]["GLOO_SOCKET_IFNAME"].startswith("lo")
    assert not processes_with(tmp_path / "engine")


def test_tuning_variables_are_recorded_and_secrets_are_not(launch, tmp_path):
    env = {"VLLM_CPU_KVCACHE_SPACE": "4", "VLLM_API_KEY": "hush", "VLLM_X": "https://u:hush@h"}
    run = launch("vllm", spec_of("vllm"), "--arg=--enforce-eager", env=env)
    assert run["engine_args"] == "--enforce-eager VLLM_CPU_KVCACHE_SPACE=4"
    assert "VLLM_API_KEY" not in stand_in.seen(tmp_path)[0]["env"]


@pytest.mark.parametrize(
    ("engine", "path", "reply", "status", "reason"),
    [
        ("sglang", "/server_info", {"stream_interval": 8}, "invalid:settings", "stream interval"),
        ("sglang", "/server_info", {"max_total_num_tokens": 1500}, "skip:load_fail", "1500 tokens"),
        ("sglang", "/server_info", {"cpu_offload_gb": 4}, "invalid:offloaded", "outside"),
    ],
)
def test_a_server_that_runs_otherwise_is_not_believed(launch, engine, path, reply, status, reason):
    run = launch(engine, spec_of(engine, path, reply), code=1)
    assert run["status"] == status
    assert reason in run["reason"]


def test_a_failed_load_gives_the_root_cause(launch):
    log = "ValueError: 8 GiB KV cache is needed\nRuntimeError: Engine core initialization failed."
    run = launch("vllm", {"log": log, "exit": 1}, code=1)
    assert (run["status"], run["reason"]) == (
        "skip:load_fail",
        "vllm exited with status 1: ValueError: 8 GiB KV cache is needed",
    )


KILLED, EXITED = "was killed by signal 9 (Killed)", "exited with status 7"


@pytest.mark.parametrize(
    ("engine", "dies", "status", "ending"),
    [
        ("vllm", "/health", "skip:load_fail", KILLED),
        ("vllm", "/v1/models", "skip:load_fail", KILLED),
        ("vllm", "/tokenize", "failed", KILLED),
        ("vllm", "/tokenize", "failed", EXITED),
        ("sglang", "/server_info", "skip:load_fail", EXITED),
        ("sglang", '"max_tokens": 10', "failed", KILLED),
        ("mlx", "/v1/completions", "skip:load_fail", KILLED),
        ("mlx", '"stream": true', "failed", KILLED),
    ],
)
def test_a_server_that_dies_is_named(launch, tmp_path, engine, dies, status, ending):
    (tmp_path / "once.yaml").write_text("{name: once, version: 1, retries: 0}")
    spec = spec_of(engine) | {"dies": dies, "slowly": ending == EXITED}
    run = launch(engine, spec, "--protocol", tmp_path / "once.yaml", code=1)
    assert run["status"] == status
    assert run["reason"] == f"{engine} {ending}: error: the device is lost"


def test_a_lemonade_that_dies_is_named(tokcal, tiny, tmp_path):
    program = stand_in.install(spec_of("lemonade") | {"dies": "/v1/load"}, tmp_path)
    args = ("--engine", "lemonade", "--program", program, "--model", tiny)
    [run] = run_track(tokcal, tmp_path / "out", "prefill-1k", *args, code=1)
    assert run["reason"] == f"lemonade {KILLED}: error: the device is lost"


def test_mlx_stays_up_after_a_failed_load(launch):
    spec = spec_of("mlx", "/v1/completions", [404, {"error": "generation thread died"}])
    run = launch("mlx", spec | {"log": "ValueError: Model type llamx not supported."}, code=1)
    assert run["status"] == "skip:load_fail"
    assert run["reason"].endswith("Model type llamx not supported.")


@pytest.mark.parametrize(
    ("engine", "path", "reply", "limits"),
    [
        ("vllm", None, None, "no_restart"),
        ("vllm", "/metrics", CACHE_METRIC % True, "no_restart cache_on"),
        ("vllm", "/metrics", [404, "Not Found"], "no_restart cache_on"),
        ("sglang", "/server_info", {"disable_radix_cache": False}, "no_restart cache_on"),
        ("mlx", None, None, "no_restart cache_on stops_at_eos no_tokenizer text_prompts"),
    ],
)
def test_an_attached_server_states_its_limits(join, engine, path, reply, limits):
    assert join(engine, spec_of(engine, path, reply))["engine_limits"] == limits


def test_attached_lemonade_keeps_its_load(join, tmp_path):
    run = join("lemonade", spec_of("lemonade"))
    assert (run["model"], run["backend"], run["context"]) == ("Qwen3-0.6B-GGUF", "rocm", 4096)
    assert (run["input_tokens"], run["engine_limits"]) == (1024, "no_restart text_prompts")
    requests = stand_in.seen(tmp_path)
    assert "/v1/load" not in {request["path"] for request in requests}
    assert requests[-1]["cache_prompt"] is False


def test_lemonade_on_an_npu_has_no_llama_cpp(join, tmp_path):
    loaded = [{"model_name": "Qwen3-0.6B-GGUF", "recipe": "flm", "device": "npu"}]
    run = join("lemonade", spec_of("lemonade", "/v1/health", {"all_models_loaded": loaded}))
    assert run["backend"] == "npu"
    assert "/v1/tokenize" not in {request["path"] for request in stand_in.seen(tmp_path)}


def test_launched_lemonade_hands_llama_server_the_protocol(tokcal, tiny, tmp_path):
    program = stand_in.install(spec_of("lemonade"), tmp_path, "stand_in_lemonade")
    args = ("--engine", "lemonade", "--program", program, "--model", tiny, "--threads", 1)
    [run] = run_track(tokcal, tmp_path / "out", "prefill-1k", *args, "--context", 2048)
    assert (run["n_batch"], run["flash_attn"], run["context"]) == (512, True, 2048)
    assert (run["cached_tokens"], run["backend"], run["engine_version"]) == (0, "cpu", "11.7.0")
    assert abs(run["input_tokens"] - 1024) <= 8
    config = json.loads((tmp_path / "cache/tokcal/lemonade/config.json").read_text())
    assert config["global_timeout"] > 86400
    assert not processes_with(config["extra_models_dir"])
