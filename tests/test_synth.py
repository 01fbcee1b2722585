"""tokcal synth, on real engines."""

import json
import os
import resource
import signal
import subprocess
import time

import gguf
import numpy as np
import pytest
from campaigns import briefly
from served import serve
from shapes import write_config


def types(path):
    return {tensor.name: tensor.tensor_type for tensor in gguf.GGUFReader(path).tensors}


@pytest.mark.parametrize("kind", ["dense", "moe"])
@pytest.mark.parametrize("quant", ["F16", "Q8_0", "Q4_0", "Q4_K_M"])
def test_both_engines_generate_from_it(tokcal, tmp_path, kind, quant):
    path = tmp_path / "m.gguf"
    tokcal("synth", write_config(tmp_path, kind), "--quant", quant, "--out", path)
    with serve(path, 1024) as server:
        _, reply = server.request("/completion", {"prompt": "Tell me", "n_predict": 100, "seed": 1})
    assert (reply["tokens_predicted"], reply["stop_type"]) == (100, "limit")
    assert reply["content"].isascii()
    assert len(set(reply["content"].split())) > 10

    argv = ["llama-bench", "-m", path, "-p", "0", "-n", "4", "-r", "1", "-t", "1", "-o", "json"]
    (row,) = json.loads(subprocess.run(argv, check=True, capture_output=True).stdout)
    found = json.loads(tokcal("inspect", path, "--json").stdout)
    assert (row["model_size"], row["model_n_params"]) == (found["weights_bytes"], found["params"])
    assert (found["quant"], found["synthetic"]) == (quant, True)


@pytest.mark.parametrize(
    ("kind", "quant"), [("dense", "Q4_K_M"), ("tied", "Q3_K_M"), ("moe", "Q4_0"), ("tied", "IQ3_M")]
)
def test_tensors_have_the_types_that_llama_quantize_gives(tokcal, tmp_path, kind, quant):
    config = write_config(tmp_path, kind, num_hidden_layers=9, vocab_size=512)
    wide, theirs, ours = (tmp_path / f"{name}.gguf" for name in ("wide", "theirs", "ours"))
    tokcal("synth", config, "--quant", "F16", "--out", wide)
    tokcal("synth", wide, "--quant", quant, "--out", ours)
    subprocess.run(["llama-quantize", wide, theirs, quant, "1"], check=True, capture_output=True)
    assert types(ours) == types(theirs)


@pytest.mark.parametrize(
    "quant", ["BF16", "Q5_1", "Q5_K_M", "Q2_K", "IQ4_XS", "IQ3_S", "IQ2_XXS", "MXFP4"]
)
def test_weights_are_ordinary_numbers(tokcal, tmp_path, quant):
    """Infinities and subnormal numbers would run at another speed than trained weights."""
    path = tmp_path / "m.gguf"
    config = write_config(tmp_path, "moe", num_hidden_layers=1, num_experts=2, vocab_size=512)
    tokcal("synth", config, "--quant", quant, "--out", path)
    for tensor in gguf.GGUFReader(path).tensors:
        if ".ffn_" in tensor.name and "norm" not in tensor.name:
            values = gguf.dequantize(tensor.data, tensor.tensor_type)
            assert np.std(values) == pytest.approx(256**-0.5, rel=0.5), tensor.name
            assert abs(np.mean(values)) < 0.2 * np.std(values), tensor.name


def test_a_gguf_as_the_source_gives_the_same_tensors(tokcal, tiny, tmp_path):
    tokcal("synth", tiny, "--out", tmp_path / "same.gguf")
    assert types(tmp_path / "same.gguf") == types(tiny)
    tokcal("synth", tiny, "--layers", 3, "--out", tmp_path / "deeper.gguf")
    assert "blk.2.ffn_up.weight" in types(tmp_path / "deeper.gguf")


def test_an_existing_file_is_kept(tokcal, tmp_path):
    path = tmp_path / "m.gguf"
    path.write_text("mine")
    assert "exists" in tokcal("synth", "tiny", "--out", path, code=1).stderr
    assert path.read_text() == "mine"


def test_the_free_space_is_checked_first(tokcal, tmp_path):
    config = write_config(tmp_path, hidden_size=2**20, intermediate_size=2**23)
    result = tokcal("synth", config, "--out", tmp_path / "m.gguf", code=1, preexec_fn=briefly)
    assert "free" in result.stderr
    assert os.listdir(tmp_path) == [config.name]


def test_a_failed_write_leaves_nothing(tokcal, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    result = tokcal("synth", "tiny", "--out", tmp_path / "m.gguf", code=1, preexec_fn=limit)
    assert "cannot write" in result.stderr
    assert os.listdir(tmp_path) == []


def test_ctrl_c_leaves_nothing(tokcal, tmp_path):
    argv = [tokcal.path, "synth", "llama-2-7b", "--layers", "8", "--out", tmp_path / "m.gguf"]
    with subprocess.Popen(argv, env=tokcal.env) as child:
        while child.poll() is None and not any(f.stat().st_size for f in tmp_path.iterdir()):
            time.sleep(0.005)
        child.send_signal(signal.SIGINT)
    assert child.returncode == 130
    assert os.listdir(tmp_path) == []


def test_a_source_that_scales_its_logits_down_still_gives_words(tokcal, tiny, tmp_path):
    source = gguf.GGUFWriter(tmp_path / "granite.gguf", "granite")
    reader = gguf.GGUFReader(tiny)
    for name, field in reader.fields.items():
        if name.startswith("llama."):
            source.add_key_value(name.replace("llama", "granite"), field.contents(), field.types[0])
    source.add_logit_scale(100)
    for tensor in reader.tensors:
        source.add_tensor(tensor.name, tensor.data)
    source.write_header_to_file()
    source.write_kv_data_to_file()
    source.write_tensors_to_file()
    source.close()
    tokcal("synth", tmp_path / "granite.gguf", "--out", tmp_path / "m.gguf")
    with serve(tmp_path / "m.gguf", 1024) as server:
        question = {"prompt": "Tell me", "n_predict": 200, "top_k": 0, "min_p": 0, "seed": 1}
        status, reply = server.request("/completion", question)
    assert status == 200
    assert reply["content"].replace(" ", "").isalpha()


def test_llama_cpp_loads_a_phi_3(tokcal, tmp_path):
    """It looks for tokens by the model's name."""
    cut = ("--layers", 1, "--vocab", "2k", "--quant", "Q4_0")
    tokcal("synth", "phi-3-mini", *cut, "--out", tmp_path / "m.gguf")
    with serve(tmp_path / "m.gguf", 256) as server:
        assert server.request("/completion", {"prompt": "a", "n_predict": 2})[0] == 200
