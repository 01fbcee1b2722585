"""The commands that predict prints for Ollama, vLLM, SGLang and MLX start the real engines."""

import array
import contextlib
import ipaddress
import json
import os
import shlex
import shutil
import signal
import subprocess
import urllib.request
from pathlib import Path

import pytest
from campaigns import FOREVER_S, listens, reserved_port, wait_for

PROCESSOR = ("--device", "DDR4-3200 32GB")
SECOND = "127.0.0.1:11435"
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(port, path, **body):
    data = json.dumps(body).encode() if body else None
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, headers)
    with OPENER.open(request, timeout=FOREVER_S) as reply:
        return json.load(reply)


def printed(tokcal, *question):
    """The lines that a user would paste into a shell."""
    lines = tokcal("predict", *question).stdout.splitlines()
    labels = ("Start ", "Run ", "Then run ")
    return [line[13:] for line in lines if line.startswith(labels)]


@contextlib.contextmanager
def running(line, port, env, log, path):
    """A shell that runs the line, from the time that the path is answered. Gives its id."""
    with log.open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        child = subprocess.Popen(
            ["sh", "-c", line], env=env, cwd=log.parent, start_new_session=True, **streams
        )

    def answers():
        assert child.poll() is None, log.read_text()[-3000:]
        with contextlib.suppress(OSError):
            return listens(port) and call(port, path)
        return False

    try:
        wait_for(answers)
        yield child.pid
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def listening(session):
    """The addresses on which this session's processes listen."""
    sockets = set()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            for path in process.glob("fd/*") if os.getsid(int(process.name)) == session else ():
                with contextlib.suppress(OSError):
                    sockets.add(os.readlink(path))
    addresses = []
    for table in Path("/proc/net").glob("tcp*"):
        for row in map(str.split, table.read_text().splitlines()[1:]):
            if row[3] == "0A" and f"socket:[{row[9]}]" in sockets:
                words = array.array("I", bytes.fromhex(row[1].split(":")[0]))
                words.byteswap()
                addresses.append(ipaddress.ip_address(words.tobytes()))
    return addresses


@pytest.fixture
def service(tmp_path):
    """As Linux's installer sets it up: its store is not in the user's home. Gives the user's
    environment."""
    if not shutil.which("ollama"):
        pytest.skip("needs ollama")
    with reserved_port() as port:
        env = {key: value for key, value in os.environ.items() if "LLAMA_" not in key}
        env |= {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
        own = env | {"HOME": str(tmp_path / "the service")}
        with running("ollama serve", port, own, tmp_path / "service.log", "/api/version"):
            yield env | {"HOME": str(tmp_path / "user")}


def load_second(lines, env, tmp_path, *prompt):
    """Runs both of Ollama's lines on a free port. Gives what is loaded, and the server's log."""
    log = tmp_path / "second.log"
    with reserved_port() as port:
        start, run = (line.replace(SECOND, f"127.0.0.1:{port}") for line in lines)
        with running(start, port, env, log, "/api/version"):
            # Without a prompt or a terminal, it loads the model and ends.
            subprocess.run(
                ["sh", "-c", shlex.join([*shlex.split(run), *prompt])],
                env=env,
                stdin=subprocess.DEVNULL,
                check=True,
            )
            [loaded] = call(port, "/api/ps")["models"]
    assert not list((tmp_path / "user").rglob("sha256-*")), "the model is stored twice"
    return loaded, log.read_text()


def test_ollama_serves_the_services_tag_with_the_answers_settings(tokcal, service, tiny, tmp_path):
    (tmp_path / "Modelfile").write_text(f"FROM {tiny}\nPARAMETER num_thread 1\n")
    subprocess.run(["ollama", "create", "qwen3:8b"], cwd=tmp_path, env=service, check=True)
    settings = ("--context", "6k", "--parallel", 2, "--cache-type", "q8_0")
    lines = printed(tokcal, "qwen3:8b", "--engine", "ollama", *PROCESSOR, *settings)
    loaded, log = load_second(lines, service, tmp_path)
    assert (loaded["name"], loaded["context_length"]) == ("qwen3:8b", 6144)
    assert all(word in log for word in ["Parallel:2", "FlashAttention:Enabled", "KvCacheType:q8_0"])


def test_ollama_serves_a_file_whatever_its_name(tokcal, service, tiny, tmp_path):
    path = shutil.copy(tiny, tmp_path / "it's $(touch x) 100%s.gguf")
    settings = ("--context", "2k", "--threads", 1, "--ubatch", 256)
    lines = printed(tokcal, path, "--engine", "ollama", *PROCESSOR, *settings)
    loaded, log = load_second(lines, service, tmp_path)
    assert loaded["context_length"] == 2048
    assert all(word in log for word in ["Parallel:1", "NumThreads:1", "BatchSize:256"])
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("question", "lines"),
    [
        (
            "qwen3.5-27b --engine vllm --device '2x L40S' --parallel 8 --cache-type fp8",
            [
                "env GLOO_SOCKET_IFNAME=lo NCCL_SOCKET_IFNAME=lo"
                " vllm serve Qwen/Qwen3.5-27B --host 127.0.0.1 --max-model-len 4096"
                " --max-num-seqs 8 --tensor-parallel-size 2 --kv-cache-dtype fp8"
            ],
        ),
        (
            "qwen3-8b --engine sglang --device 'L40S + RTX 5090' --split-mode layer",
            [
                """sh -c 'exec env SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE="file://$(mktemp)\""""
                """ "$0" "$@"'"""
                " GLOO_SOCKET_IFNAME=lo NCCL_SOCKET_IFNAME=lo"
                " SGLANG_ENABLE_TP_MEMORY_INBALANCE_CHECK=0 sglang serve --model-path"
                " Qwen/Qwen3-8B --host 127.0.0.1 --context-length 4096 --max-running-requests 1"
                " --pipeline-parallel-size 2"
            ],
        ),
        (
            "qwen3-8b --engine lemonade --device 7900xtx --parallel 2 --cache-type q8_0",
            [
                "lemonade pull user.Qwen3-8B-GGUF-Q4_K_M --checkpoint main"
                " unsloth/Qwen3-8B-GGUF:Q4_K_M --recipe llamacpp",
                "lemonade load user.Qwen3-8B-GGUF-Q4_K_M --ctx-size 8192 --llamacpp vulkan"
                " '--llamacpp-args=-np 2 -ngl 999 -ctk q8_0 -ctv q8_0 -fa on'",
            ],
        ),
    ],
    ids=["vllm", "sglang", "lemonade"],
)
def test_what_needs_cards_is_spelt_as_the_engines_sources_have_it(tokcal, question, lines):
    assert printed(tokcal, *shlex.split(question)) == lines


def test_the_projector_is_loaded_only_where_it_is_counted(tokcal):
    question = ("qwen3-vl-8b", "--device", "4090")
    [seeing], [blind] = (
        printed(tokcal, *question),
        printed(tokcal, *question, "--projector", "none"),
    )
    assert "mmproj" not in seeing and "--no-mmproj" in blind


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "options"),
    [
        ("vllm", (*PROCESSOR, "--threads", 1)),
        ("sglang", (*PROCESSOR, "--threads", 1)),
        ("mlx", ("--device", "m4", "--quant", "BF16")),
    ],
)
def test_a_python_server_answers(tokcal, root, tmp_path, engine, options):
    model, programs = root / ".deps/SmolLM2-135M-Instruct", root / ".deps" / engine / "bin"
    if not (model.is_dir() and programs.is_dir()):
        pytest.skip("needs scripts/engines.sh test")
    settings = ("--context", "2k", "--parallel", 2, "--ubatch", 256)
    [line] = printed(tokcal, model, "--engine", engine, *settings, *options)
    env = tokcal.env | {"PATH": f"{programs}:{os.environ['PATH']}", "VLLM_NO_USAGE_STATS": "1"}
    env |= {"HF_HUB_CACHE": str(tmp_path)}
    log = tmp_path / "server.log"
    with (
        reserved_port() as port,
        running(f"{line} --port {port}", port, env, log, "/v1/models") as session,
    ):
        [served] = call(port, "/v1/models")["data"]
        prompt = {"prompt": "The capital of France is", "max_tokens": 4, "temperature": 0}
        reply = call(port, "/v1/completions", model=served["id"], **prompt)
        addresses = listening(session)
    assert addresses and all(address.is_loopback for address in addresses), addresses
    assert "Paris" in reply["choices"][0]["text"]
    assert served.get("max_model_len") == (None if engine == "mlx" else 2048)
