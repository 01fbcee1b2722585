"""tokcal inspect, against worked cases, the gguf package and llama.cpp's own log."""

import collections
import json
import random
import struct
import subprocess

import gguf
import pytest
from campaigns import briefly
from served import serve
from shapes import BASE, KINDS, write_config, write_header

MIB = 2**20


@pytest.fixture
def inspect(tokcal):
    return lambda *args: json.loads(tokcal("inspect", *args, "--json").stdout)


def heads(count, size):
    return {
        "attention.head_count_kv": count,
        "attention.key_length": size,
        "attention.value_length": size,
    }


def test_sliding_windows_keep_the_window_and_a_micro_batch(inspect, tmp_path):
    keys = {"block_count": 34, "attention.sliding_window": 1024, **heads(4, 256)}
    found = inspect(write_header(tmp_path / "m.gguf", "gemma3", keys), "--context", "128k")
    assert found["kv_bytes"] == (2560 + 174) * MIB
    assert (found["n_attention_layers"], found["n_swa_layers"]) == (5, 29)


def test_latent_attention_caches_one_vector(inspect, tmp_path):
    keys = {"block_count": 61, "attention.kv_lora_rank": 512, "rope.dimension_count": 64}
    found = inspect(write_header(tmp_path / "m.gguf", "deepseek2", keys), "--context", 163840)
    assert found["kv_bytes"] == 70272 * 163840


def test_hybrid_layers_have_a_fixed_state(inspect, tmp_path):
    keys = {"block_count": 40, "full_attention_interval": 4, **heads(2, 256)}
    keys |= {"ssm.inner_size": 4096, "ssm.state_size": 128, "ssm.group_count": 16}
    path = write_header(tmp_path / "m.gguf", "qwen35moe", keys)
    long, short = inspect(path, "--context", "256k"), inspect(path, "--context", "1k")
    assert long["kv_bytes"] == 5 * 2**30
    assert long["state_bytes"] == short["state_bytes"] == 30 * 4 * (3 * 8192 + 128 * 4096)


def test_heads_for_each_layer(inspect, tmp_path):
    keys = {"block_count": 4, **heads([1, 2, 0, 5], 64)}
    found = inspect(write_header(tmp_path / "m.gguf", "deci", keys), "--context", 1024)
    assert found["kv_bytes"] == 8 * 64 * 2 * 2 * 1024


def test_a_moe_has_the_same_active_parameters_in_every_command(tokcal, inspect, tmp_path):
    keys = {"block_count": 1, "expert_count": 128, "expert_used_count": 8, **heads(4, 128)}
    tensors = [
        ("token_embd.weight", (120_000, 10_000)),
        ("blk.0.ffn_up_exps.weight", (128, 22_500, 10_000)),
    ]
    path = write_header(tmp_path / "m.gguf", "qwen3moe", keys, tensors)
    found = inspect(path)
    assert (found["params"], found["active_params"]) == (30e9, 3e9)
    predicted = json.loads(tokcal("predict", "--model", path, "--device", "h200", "--json").stdout)
    assert predicted["active_params"] == 3e9
    assert predicted["weights_bytes"] == pytest.approx(60e9)
    planned = json.loads(tokcal("memory", path, "--bits", 8, "--context", 0, "--json").stdout)
    assert planned["weights_gib"] == 30e9 / 2**30


@pytest.mark.parametrize("options", [[], ["--no-tensor-first-split"]])
def test_shards_count_as_the_whole_file(tokcal, inspect, tiny, tmp_path, options):
    most = 4 if options else 3
    split = ["llama-gguf-split", "--split-max-tensors", str(most), *options, tiny, tmp_path / "m"]
    subprocess.run(split, check=True, capture_output=True)
    shards = sorted(tmp_path.glob("m-*.gguf"))
    assert len(shards) == 4
    whole = inspect(tiny)
    for shard in shards[0], shards[2]:
        found = inspect(shard)
        for key in "params", "weights_bytes", "kv_bytes", "tensor_types":
            assert found[key] == whole[key]
        assert found["file_bytes"] == sum(path.stat().st_size for path in shards)
    shards[1].unlink()
    assert f"{shards[1]}: shard 2 of 4 is missing" in tokcal("inspect", shards[0], code=1).stderr


def test_every_tensor_type_has_the_size_that_the_gguf_package_gives(inspect, tmp_path):
    # Q8_1 holds activations and is in no file; the package still has its old size.
    kinds = [kind for kind in gguf.GGMLQuantizationType if kind.name != "Q8_1"]
    tensors = [(f"t{kind.value}", (32, 256), kind) for kind in kinds]
    found = inspect(write_header(tmp_path / "m.gguf", "llama", {}, tensors))
    sizes = {kind.name: gguf.GGML_QUANT_SIZES[kind] for kind in kinds}
    assert {row["type"]: row["bytes"] for row in found["tensor_types"]} == {
        name: 32 * 256 // block * size for name, (block, size) in sizes.items()
    }


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_the_gguf_package_and_with_llama_cpp(tokcal, inspect, tmp_path, kind):
    config, path = write_config(tmp_path, kind), tmp_path / "m.gguf"
    tokcal("synth", config, "--quant", "Q4_K_M", "--vocab", 512, "--out", path)
    found = inspect(path, "--context", 5000)

    tensors = gguf.GGUFReader(path).tensors
    by_type = collections.Counter()
    for tensor in tensors:
        by_type[tensor.tensor_type.name] += tensor.n_bytes
    assert found["params"] == sum(tensor.n_elements for tensor in tensors)
    assert found["weights_bytes"] == by_type.total()
    assert {row["type"]: row["bytes"] for row in found["tensor_types"]} == by_type

    with serve(path, 5000) as server:
        assert found["kv_bytes"] == pytest.approx(server.buffer_bytes("KV"), rel=0.01)
        assert found["state_bytes"] == pytest.approx(server.buffer_bytes("RS"), abs=MIB / 200)
        _, reply = server.request("/completion", {"prompt": "Hello", "n_predict": 8})
        assert reply["tokens_predicted"] == 8
    assert inspect(config, "--context", 5000)["kv_bytes"] == found["kv_bytes"]


@pytest.mark.parametrize(
    ("preset", "vocab", "context"),
    [("smollm2-135m", 49152, 4096), ("smollm2-135m", 512, 65536), ("llama-3.2-1b", 512, 2048)],
)
def test_memory_is_what_llama_cpp_allocates(tokcal, inspect, tmp_path, preset, vocab, context):
    """With a large vocabulary, a long context, and a wide feed-forward network."""
    path = tmp_path / "m.gguf"
    tokcal("synth", preset, "--quant", "Q4_0", "--layers", 3, "--vocab", vocab, "--out", path)
    found = inspect(path, "--context", context)
    with serve(path, context) as server:
        logged = sum(map(server.buffer_bytes, ["model", "KV", "output", "compute"]))
    ours = found["weights_bytes"] + found["kv_bytes"] + found["buffers_bytes"]
    assert ours == pytest.approx(logged, rel=0.03)


def test_a_projector_is_told_from_a_model(tokcal, inspect, tmp_path):
    path = write_header(tmp_path / "mmproj.gguf", "clip", {}, [("v.patch.weight", (1000, 1024))])
    found = inspect(path)
    assert (found["projector"], found["weights_bytes"], found["kv_bytes"]) == (True, 2048000, None)
    assert "a projector" in tokcal("inspect", path).stdout


def test_text_for_people(tokcal):
    text = tokcal("inspect", "qwen3.5-35b-a3b").stdout
    assert "5120.00 MiB" in text
    assert "256 in a layer, 8 used for a token" in text


def start(tensors, keys):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys)


def text(word):
    return struct.pack("<Q", len(word)) + word


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "offset 0: not a GGUF file: it is empty"),
        (b"<!DOCTYPE html>", "not a GGUF file"),
        (b"GGUF" + struct.pack("<I", 1), "version 1 is not 2 or 3"),
        (b"GGUF" + struct.pack(">I", 3), "big-endian"),
        (start(2**60, 0), "1152921504606846976 tensors are above the limit"),
        (start(0, 2**60), "keys are above the limit"),
        (start(0, 1) + struct.pack("<Q", 2**60), "bytes is above the limit"),
        (start(0, 1) + text(b"k") + struct.pack("<IIQ", 9, 8, 2**60), "k: the file is truncated"),
        (start(0, 1) + text(b"k") + struct.pack("<IIQ", 9, 9, 1), "arrays are nested"),
        (start(0, 2) + 2 * (text(b"k") + struct.pack("<II", 4, 1)), "given twice"),
        (start(1, 0) + text(b"t") + struct.pack("<IQIQ", 1, 2**62, 0, 0), "more values than"),
        (start(1, 0) + text(b"t") + struct.pack("<IQIQ", 1, 32, 999, 0), "unknown tensor type"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_header_is_refused_with_its_place(tokcal, tmp_path, content, cause):
    path = tmp_path / "m.gguf"
    path.write_bytes(content)
    message = tokcal("inspect", path, code=1, preexec_fn=briefly).stderr
    assert f"{path}: offset " in message
    assert cause in message


def test_a_file_cut_anywhere_is_refused(tokcal, tiny, tmp_path):
    content, path = tiny.read_bytes(), tmp_path / "m.gguf"
    for length in [*random.Random(1).sample(range(4, 20000), 6), len(content) - 1]:
        path.write_bytes(content[:length])
        assert "truncated" in tokcal("inspect", path, code=1).stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n"a": }', ":2:"),
        ("[" * 100 + "]" * 100, "deep"),
        ("{}", "num_hidden_layers is missing"),
        (json.dumps({**BASE, "num_hidden_layers": 5000}), "layers are above the limit"),
        (json.dumps({**BASE, "hidden_size": "wide"}), "hidden_size is not a whole number"),
        (json.dumps({**BASE, "num_attention_heads": 0}), "num_attention_heads is 0"),
        (" " * 17 * MIB, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_config_is_refused(tokcal, tmp_path, content, cause):
    path = tmp_path / "config.json"
    path.write_text(content)
    message = tokcal("inspect", path, code=1, preexec_fn=briefly).stderr
    assert str(path) in message
    assert cause in message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows(inspect, tmp_path, encoding):
    path = write_config(tmp_path)
    expected = inspect(path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), encoding, newline="\r\n")
    assert inspect(path) == expected
