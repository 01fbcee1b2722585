"""Where a model only just fits, llama-server takes the printed flags and overfills no card."""

import pytest
from conftest import Tokcal
from devices import remote_devices
from narrow_fits import MIB, Asker, allocated
from shapes import write_config

SAMPLE = [1, 4, 6, 8, 13, 15, 19, 22]


@pytest.fixture(scope="module")
def servers():
    with remote_devices(4) as addresses:
        yield addresses


@pytest.fixture(scope="module")
def asker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sparse")
    yield Asker(Tokcal(folder), folder)
    for path in folder.glob("*.gguf"):
        path.unlink()


def check(answer, path, servers):
    for used, card in zip(allocated(answer, path, servers), answer["devices"], strict=True):
        assert used <= card["usable_bytes"], answer["command"]


@pytest.mark.parametrize(
    "number", [pytest.param(n, marks=() if n in SAMPLE else pytest.mark.slow) for n in range(200)]
)
def test_no_card_is_overfilled(servers, asker, number):
    _, path, answer = asker.draw(number)
    check(answer, path, servers)


@pytest.mark.parametrize("more", [[], pytest.param(["--gpu-layers", 40], marks=pytest.mark.slow)])
def test_a_layer_for_drafting_counts_in_the_split(servers, asker, more):
    path = asker.file("qwen3.8-27b", "Q4_K_M")
    words = [path, "--device", "RTX 3090 + RTX 3060 12GB", "--ram", 64, *more]
    answer = asker.answer(words, "32k")
    needs = [card["need_bytes"] for card in answer["devices"]]
    # A layer is 2.5 % of the second card's share or more. The first has room for the host's work.
    assert allocated(answer, path, servers)[1] == pytest.approx(needs[1], rel=0.01)


def test_each_layers_cache_lies_where_the_file_says(servers, asker):
    kinds = ["full_attention"] * 2 + ["linear_attention"] * 6
    config = write_config(asker.folder, "hybrid", num_hidden_layers=8, layer_types=kinds)
    path = asker.file(str(config), "Q8_0")
    answer = asker.answer([path, "--device", "2x RTX 3090", "--parallel", 16], "32k")
    # The first card has both caches, of 256 MiB each.
    first = allocated(answer, path, servers)[0]
    assert first == pytest.approx(answer["devices"][0]["need_bytes"], abs=32 * MIB)
