"""Devices for real llama.cpp on a machine without a GPU."""

import contextlib
import functools
import shutil
import subprocess
from pathlib import Path

import pytest
from campaigns import listens, reserved_port, wait_for


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)
    return path


def software_vulkan(cache):
    """The environment in which Mesa's software renderer is a GPU."""
    root = Path(shutil.which("llama-bench")).resolve().parent.parent / "root"
    drivers = list(root.glob("usr/share/vulkan/icd.d/lvp_icd*.json"))
    if not drivers:
        pytest.skip("needs the llama.cpp of scripts/install_llama.sh")
    return {
        "VK_DRIVER_FILES": str(drivers[0]),
        "GGML_VK_VISIBLE_DEVICES": "0",
        "GALLIVM_PERF": "nopt",  # or its shaders take a minute to compile
        "MESA_SHADER_CACHE_DIR": str(cache),
    }


@contextlib.contextmanager
def remote_devices(count):
    """Starts RPC servers on loopback, and gives the value for --rpc."""
    if not shutil.which("ggml-rpc-server"):
        pytest.skip("needs the llama.cpp of scripts/install_llama.sh")
    addresses = []
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            port = stack.enter_context(reserved_port())
            command = ["ggml-rpc-server", "-H", "127.0.0.1", "-p", str(port), "-t", "1"]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            stack.callback(stack.enter_context(subprocess.Popen(command, **quiet)).kill)
            wait_for(functools.partial(listens, port))
            addresses.append(f"127.0.0.1:{port}")
        yield ",".join(addresses)


def as_cards(folder, servers, *names, edit=""):
    """A llama-bench that calls its remote devices CUDA cards of these names."""
    rules = edit
    for i, (server, name) in enumerate(zip(servers.split(","), names, strict=True)):
        rules += rf";s/RPC0\[{server}\]/CUDA{i}/g;s/{server}/{name}/g"
    rules += ";s/RPC/CUDA/g"
    real = shutil.which("llama-bench")
    run = f'set -o pipefail\n{real} --rpc {servers} "${{@//CUDA/RPC}}" 2>&1 | sed -u "{rules}"'
    return script(folder / "llama-bench", run)
