"""The printed command starts llama-server, and its buffers are those of the answer."""

import json
import os
import re
import shutil

import pytest
from conftest import Tokcal
from devices import remote_devices, software_vulkan
from served import serve_command

pytestmark = pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server")

SHAPES = {
    "dense": ["qwen3-1.7b", "--layers", 6, "--vocab", "16k"],
    "moe": ["qwen3-30b-a3b", "--layers", 3, "--vocab", "16k", "--quant", "Q2_K"],
}
PROCESSOR = ["--device", "DDR4-3200 32GB"]
# Of which the constants keep about 1.25 GB free.
CARD = ["--backend", "vulkan", "--bandwidth", 500, "--ram", 32, "--memory"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, shape in SHAPES.items():
        Tokcal(folder)("synth", *shape, "--out", folder / f"{name}.gguf")
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    ("model", "options", "flag"),
    [
        ("dense", PROCESSOR, "-dev"),
        pytest.param("moe", PROCESSOR, "-dev", marks=pytest.mark.slow),
        ("dense", [*PROCESSOR, "--cache-type", "q8_0", "--parallel", 2], "-ctk"),
        pytest.param("dense", [*CARD, 8], "999", marks=pytest.mark.slow),
        pytest.param("moe", [*CARD, 8, "--cache-type", "q4_0"], "-ctv", marks=pytest.mark.slow),
        ("dense", [*CARD, 1.45], "-ngl"),
        ("moe", [*CARD, 1.7], "-ncmoe"),
    ],
)
def test_the_command_runs(tokcal, models, tmp_path, model, options, flag):
    question = ["predict", models / f"{model}.gguf", "--context", "8k", *options, "--json"]
    answer = json.loads(tokcal(*question).stdout)
    on_card = "vulkan" in options
    assert flag in answer["command"]
    assert bool(answer["ram_share"]) == (on_card and options[-1] in (1.45, 1.7))
    # A mapped file is logged whole, whatever of it the card holds.
    command = [*answer["command"], "-lv", 4, "--load-mode", "none"]
    if on_card:
        with remote_devices(1) as remote, serve_command([*command, "--rpc", remote]) as served:
            assert "RPC0" in served.log()
    # The software renderer allocates as a card does, but then compiles shaders for minutes.
    vulkan = (os.environ | software_vulkan(tmp_path), "reserve took") if on_card else ()
    with serve_command(command, *vulkan) as served:
        sizes = re.findall(r"(\S+) +\w+ buffer size = +([\d.]+) MiB", served.log())
    total = sum(float(size) for _, size in sizes) * 2**20
    card = sum(float(size) for place, size in sizes if place == "Vulkan0") * 2**20
    assert answer["need_bytes"] == pytest.approx(total, rel=0.03)
    if on_card:
        assert answer["device_need_bytes"] == pytest.approx(card, rel=0.03)
