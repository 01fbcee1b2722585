"""Models and devices by the names that people use."""

import csv
import json
import random

import pytest

MODELS = {
    "gpt-oss:120b": "gpt-oss-120b",
    "deepseek-r1:14b": "qwen2.5-14b",
    "deepseek-r1:8b": "qwen3-8b",
    "DeepSeek R1": "deepseek-v3",
    "Qwen/Qwen3-8B": "qwen3-8b",
    "llama-3.1-8b-instruct": "llama-3.1-8b",
    "Llama 3.3 70B": "llama-3.1-70b",
    "llama3.2": "llama-3.2-3b",
    "ollama run gemma3:27b-it-qat": "gemma-3-27b",
    "https://ollama.com/library/qwen3-coder:30b": "qwen3-30b-a3b",
    "https://huggingface.co/google/gemma-3-12b-it/tree/main": "gemma-3-12b",
    "GLM-4.5-Air 106B-A12B": "glm-4.5-air",
    "Phi-4 14B": "phi-4",
    "Gemma 4 E4B": "gemma-4-e4b",
    "gemma 2b": "gemma-2b",
    "gemma2:2b": "gemma-2-2b",
    "ibm-granite_granite-4.1-3b-Q4_K_M.gguf": "granite-4.1-3b",
    "llama2-13b-tiefighter.Q4_K_M.gguf": "llama-2-13b",
    "Llama 70B": "llama-3.1-70b",
    "nous-hermes-13b.ggmlv3.q4_0.bin": "llama-2-13b",
    "Mistral 7B": "mistral-7b-v0.3",
    "Dolphin3.0-Llama3.1-8B": "llama-3.1-8b",
}
QUANTS = {
    "unsloth/Qwen3-30B-A3B-GGUF:UD-Q4_K_XL": "UD-Q4_K_XL",
    "llama3.1:8b-instruct-q8_0": "Q8_0",
    "qwen3 14b q4km": "Q4_K_M",
    "Meta-Llama-3.1-8B-Instruct-IQ4_XS.gguf": "IQ4_XS",
    "mlx-community/Qwen3-8B-6bit": "MLX-6bit",
    "gemma4:31b-mlx": "NVFP4",
    "Qwen/Qwen3-32B-FP8": "FP8",
    "nvidia/Qwen3-32B-FP4": "NVFP4",
    "gemma3:27b-it-qat": "Q4_0",
}
DEVICES = {
    "M4 Max 128GB": ("m4-max-40c", 128),
    "Strix Halo 64GB": ("radeon-8060s", 64),
    "RTX 4090 (Mobile)": ("rtx-4090-laptop", 16),
    "NVIDIA GeForce RTX 2060 with Max-Q Design": ("rtx-2060-max-q", 6),
    "Ryzen AI Max+ 395": ("radeon-8060s", 128),
    "RTX 4060 Ti": ("rtx-4060-ti", 8),
    "RTX 5060 Ti": ("rtx-5060-ti-8gb", 8),
    "RTX 5060 Ti 16 GB": ("rtx-5060-ti", 16),
    "rtx-5060-ti + 32GB RAM": ("rtx-5060-ti", 16),
    "Arc A770 Mobile": ("arc-a770m", 16),
    "6 GB NVIDIA RTX 3060": ("rtx-3060-laptop", 6),
    "AMD Ryzen 7 7840U w/ Radeon 780M Graphics": ("radeon-780m-7940hs", 64),
    "M2 Air with 16GB Ram": ("m2-10c", 16),
    "GMKtec EVO-X2 64GB": ("radeon-8060s", 64),
    "4090": ("rtx-4090", 24),
    "RTX 4090 48GB": ("rtx-4090", 48),
    "7900 XTX": ("rx-7900-xtx", 24),
    "Mac mini M4": ("m4-10c", 16),
    "M1 MacBook Pro": ("m1-8c", 8),
    'MacBook Pro 14" M3 Pro 36GB/512GB': ("m3-pro-18c", 36),
    "NVIDIA A100-SXM4-80GB": ("a100-sxm-80gb", 80),
    "AMD Radeon Graphics (RADV GFX1151)": ("radeon-8060s", 128),
    "ASUS Dual GeForce RTX™ 4070 SUPER OC Edition 12GB GDDR6X": ("rtx-4070-super", 12),
    "MacBook M5 32G 2T": ("m5-10c", 32),
    "metal-m4-pro-48gb-macos": ("m4-pro-20c", 48),
    "M2 Max CPU 64GB": ("cpu-m2-max", 64),
}


@pytest.fixture
def ask(tokcal):
    return lambda *args: json.loads(tokcal("predict", *args, "--json").stdout)


def test_models(ask):
    assert {name: ask(name, "--device", "h200")["model"] for name in MODELS} == MODELS
    devices = {name: "m3-ultra" if "mlx" in name else "h200" for name in QUANTS}
    assert {name: ask(name, "--device", devices[name])["quant"] for name in QUANTS} == QUANTS


@pytest.mark.parametrize(
    ("name", "offer"),
    [
        ("Llama 3.2", "llama-3.2-1b, llama-3.2-3b"),
        ("Qwen3 9B", "qwen3.5-9b, qwen3-0.6b"),
        ("Gemma 27B", "gemma-2-27b, gemma-3-27b"),
        ("Qwen3-Coder-30B-A3B-REAP", "unknown model"),
        ("Llama2-70B-2.5bpw-exl2", "unknown model"),
        ("Qwen3-30B-A6B", "unknown model"),
        ("Phi-4-multimodal", "unknown model"),
        ("Llama-3.2-3B-Vision", "unknown model"),
        ("nowhere/qwen3-8b.gguf", "cannot open"),
    ],
)
def test_another_model_is_not_taken_for_a_known_one(tokcal, name, offer):
    assert offer in tokcal("inspect", name, code=1).stderr


def test_every_command_takes_the_same_names(tokcal, ask, tmp_path):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct-GGUF:Q8_0"
    tokcal("synth", name, "--out", tmp_path / "m.gguf")
    written = json.loads(tokcal("inspect", tmp_path / "m.gguf", "--json").stdout)
    assert json.loads(tokcal("inspect", name, "--json").stdout)["params"] == written["params"]
    assert ask(name, "--device", "3060")["weights_bytes"] == written["weights_bytes"]
    planned = json.loads(tokcal("memory", name, "--json").stdout)
    assert planned["weights_gib"] * 2**30 == pytest.approx(written["weights_bytes"])


def test_each_entry_has_its_published_parameters(tokcal):
    rows = json.loads(tokcal("models", "--json").stdout)
    own = [row for row in rows if not row["base"]]
    assert len(own) > 150
    # A checkpoint may hold layers for drafting, which the largest models' counts include.
    wrong = [r for r in own if r["params"] != pytest.approx(r["published_params"], rel=0.02)]
    assert wrong == []
    assert {row["base"] for row in rows} - {None} <= {row["model"] for row in own}


def test_each_name_in_the_catalogue_finds_its_row(tokcal, root):
    rows = list(csv.DictReader((root / "configs/models.csv").open()))
    names = {
        name: row["model"]
        for row in rows
        for name in [row["model"], row["repo"].partition("/")[2], *row["aliases"].split("|")]
        if name
    }
    table = "model,device,backend,quant,test\n"
    table += "".join(f"{name},h200,cuda,Q2_K,tg\n" for pair in names.items() for name in pair)
    answers = csv.DictReader(tokcal("predict", "--batch", "-", input=table).stdout.splitlines())
    # A fine-tune's row may have its own vocabulary, so it need not equal its base.
    figures = {row["model"]: (row["predicted_tps"], row["prediction_note"]) for row in answers}
    assert [name for name, own in names.items() if figures[name] != figures[own]] == []


def test_devices(ask):
    answers = {name: ask("qwen3-4b", "--device", name) for name in DEVICES}
    assert {name: (a["device"], a["memory_gb"]) for name, a in answers.items()} == DEVICES
    assert "rtx-4060-ti-16gb" in " ".join(answers["RTX 4060 Ti"]["notes"])
    assert "rtx-5060-ti (16 GB)" in " ".join(answers["RTX 5060 Ti"]["notes"])


def test_counts_and_ram(ask):
    pairs = ["2x RTX 3090", "2x rtx-3090", "2xRTX-3090", "3090 x2", "dual 3090s", "a pair of 3090s"]
    for name in [*pairs, "2\u00d73090 48GB"]:
        answer = ask("qwen3-4b", "--device", name)
        assert (answer["device"], answer["n_gpus"], answer["memory_gb"]) == ("rtx-3090", 2, 24)
    rates = {"DDR5-6000": 96, "EPYC 7702, 8 channels of DDR4-3200": 204.8, "7950X DDR5-6400": 102.4}
    assert {name: ask("qwen3-4b", "--device", name)["bandwidth_gbs"] for name in rates} == rates
    named = ask("qwen3-32b", "--device", "RTX 3060 12GB with 2x32GB DDR5-6000")
    given = ask("qwen3-32b", "--device", "rtx-3060", "--ram", 64, "--ram-bandwidth", 96)
    assert named["predicted_tps"] == given["predicted_tps"] > 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("H100", "h100-pcie-80gb, h100-sxm-80gb, h100-nvl"),
        ("A100", "a100-pcie-40gb, a100-sxm-40gb"),
        ("RTX 3090 banana", 'without "banana"'),
        ("RTX 4090 笔记本", "unknown device"),
        ("RTX 3090 Laptop", "unknown device"),
        ("Mac mini M4 256GB", "not sold with 256 GB"),
        ("M4 Max 64-core GPU", "m4-max-32c"),
        ("2x M4 Max", "only cards"),
        ("i7-2600K", "DDR5-6000"),
        ("EPYC 7B13 DDR4-3200", "how many channels"),
    ],
)
def test_every_word_is_used_or_refused(tokcal, name, cause):
    assert cause in tokcal("predict", "qwen3-4b", "--device", name, code=1).stderr


def test_any_words_get_an_answer_or_a_refusal(tokcal):
    generator = random.Random(12)
    words = " ".join([*MODELS, *QUANTS, *DEVICES, "x 0 1e9 / : ( 9" + "9" * 40]).split()
    for _ in range(25):
        for command in ["models", "devices"]:
            tokcal(command, "--", *generator.sample(words, generator.randint(1, 6)))


def test_the_catalogues_are_searched(tokcal):
    def found(command, *words):
        return [row[command[:-1]] for row in json.loads(tokcal(command, *words, "--json").stdout)]

    assert found("models", "Qwen3", "coder", "30") == ["qwen3-coder-30b-a3b"]
    assert "llama-3.3-70b" in found("models", "meta-llama/Llama-3.3-70B-Instruct")
    assert found("devices", "3090") == ["rtx-3090", "rtx-3090-ti"]
    assert found("devices", "Strix Halo 64GB") == ["radeon-8060s"]
    assert found("models", "nonesuch") == found("devices", "nonesuch") == []


def test_a_log_of_a_max_q_card_is_not_the_desktop_card(tokcal, root):
    rows = tokcal("import", root / "tests/fixtures/refit/max-q.log").stdout.splitlines()
    assert {row["device"] for row in csv.DictReader(rows)} == {"rtx-2060-max-q"}
