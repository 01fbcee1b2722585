"""The catalogue knows what people really download."""

import csv
import json
import random
import re

import pytest
from hub_server import Hub

GB = 1e9


@pytest.fixture
def ask(tokcal, tmp_path):
    tokcal.env["OLLAMA_MODELS"] = str(tmp_path / "ollama")

    def answer(name, *options, device="h200"):
        return json.loads(tokcal("predict", name, "--device", device, *options, "--json").stdout)

    return answer


@pytest.fixture(scope="module")
def shelves(root):
    return list(csv.DictReader((root / "configs/model_editions.csv").open()))


def whole_gb(answer):
    return (answer["weights_bytes"] + answer["projector_bytes"]) / GB


def after(answer, *flags):
    command = answer["command"]
    return next((command[command.index(flag) + 1] for flag in flags if flag in command), None)


@pytest.mark.parametrize(
    ("tag", "quant", "size_gb", "sees"),
    [
        ("llama3.2:1b", "Q8_0", 1.3, False),
        ("qwen3.5:2b", "Q8_0", 2.7, True),
        ("qwen2.5vl:7b", "Q4_K_M", 6.0, True),
        ("gemma4:e4b", "Q4_K_M", 9.6, True),
        ("gemma3:1b-it-qat", "Q4_0", 1.0, False),
        ("mistral-nemo:12b", "Q4_0", 7.1, False),
        ("smollm2:360m", "F16", 0.7, False),
        ("llava:7b", "Q4_0", 4.7, True),
    ],
)
def test_a_tag_has_its_own_size(ask, tag, quant, size_gb, sees):
    answer = ask(tag, "--engine", "ollama")
    assert (answer["quant"], round(whole_gb(answer), 1)) == (quant, size_gb)
    assert (answer["projector_bytes"] > 0, answer["command"][-1]) == (sees, tag)


def test_a_tag_with_other_options(ask):
    assert round(whole_gb(ask("llama3.2:1b")), 1) == 1.3
    other = ask("llama3.2:1b", "--engine", "ollama", "--quant", "Q4_K_M")
    assert (round(whole_gb(other), 1), other["command"][-1]) == (0.8, "llama3.2:1b-instruct-q4_K_M")
    assert ask("llama3.2:1b", "--engine", "vllm")["quant"] == "BF16"
    assert ask("llama-3.2-1b")["quant"] == "Q4_K_M"
    assert ask("ollama run deepseek-r1")["model"] == "qwen3-8b"
    # Its per-layer embeddings make the difference, and stay in system RAM.
    tag, file = ask("gemma4:e4b"), ask("gemma-4-e4b")
    assert tag["device_need_bytes"] == pytest.approx(file["device_need_bytes"], rel=0.1)


def test_no_word_of_a_tag_is_dropped(tokcal, ask):
    assert round(whole_gb(ask("qwen3.6:35b-a3b-coding-mxfp8", device="m3-ultra"))) == 38
    for tag in ["qwen3.6:35b-a3b-coding-mxfp6", "qwen3:8b-turbo", "gpt-oss:120b-cloud"]:
        assert "unknown model" in tokcal("predict", tag, "--device", "h200", code=1).stderr
    unlisted = ask("llama3.1:8b-text-q3_K_M", "--engine", "ollama")
    assert "By its name alone" in " ".join(unlisted["notes"])


def test_an_installed_tag_has_its_projector(tokcal, ask, tmp_path):
    gguf = pytest.importorskip("gguf")
    store = tmp_path / "ollama"
    manifest = store / "manifests/registry.ollama.ai/library/llava/7b"
    for folder in [manifest.parent, store / "blobs"]:
        folder.mkdir(parents=True)
    tokcal("synth", "tiny", "--out", store / "blobs/sha256-model")
    writer = gguf.GGUFWriter(store / "blobs/sha256-projector", "clip")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    layers = [
        {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{kind}"}
        for kind in ["model", "projector"]
    ]
    manifest.write_text(json.dumps({"layers": layers}))
    size = (store / "blobs/sha256-projector").stat().st_size
    assert size <= ask("llava:7b", "--engine", "ollama")["projector_bytes"] < size + 32


@pytest.mark.parametrize(
    ("name", "quant", "size_gb", "repo"),
    [
        ("deepseek-v3", "FP8", 673, "deepseek-ai/DeepSeek-V3"),
        ("DeepSeek-R1-0528", "FP8", 673, "deepseek-ai/DeepSeek-R1-0528"),
        ("deepseek-v4-flash", "FP8", 158, "deepseek-ai/DeepSeek-V4-Flash"),
        ("kimi-k2.5", "INT4", 595, "moonshotai/Kimi-K2.5"),
        ("minimax-m2.5", "FP8", 230, "MiniMaxAI/MiniMax-M2.5"),
        ("gpt-oss-120b", "MXFP4", 65.3, "openai/gpt-oss-120b"),
        ("Qwen3-VL-8B", "BF16", 17.5, "Qwen/Qwen3-VL-8B-Instruct"),
        ("qwen3-14b AWQ-4bit", "AWQ", 9.98, "Qwen/Qwen3-14B-AWQ"),
        ("qwen3.6-27b FP8-Dynamic", "FP8", 30.87, "Qwen/Qwen3.6-27B-FP8"),
        ("qwen3.5-27b GPTQ-Int4", "GPTQ-Int4", 30.24, "Qwen/Qwen3.5-27B-GPTQ-Int4"),
    ],
)
def test_safetensors_as_they_are_published(ask, name, quant, size_gb, repo):
    answer = ask(name, "--engine", "vllm", device="8x h200")
    assert (answer["quant"], after(answer, "serve")) == (quant, repo)
    assert whole_gb(answer) == pytest.approx(size_gb, rel=0.03)
    assert answer["verdict"] == "runs well"


def test_the_names_of_safetensors_quantisations(tokcal, ask):
    sizes = {"GPTQ-Int4": 19.3, "W4A16": 19.3, "AWQ-4bit": 19.3, "bnb-4bit": 19.3, "4bit": 19.3}
    sizes |= {"int4-AutoRound": 19.3, "NVFP4": 20.7, "INT8": 34.3, "W8A8": 34.3}
    sizes |= {"FP8-Dynamic": 34.3, "GPTQ-Int8": 35.1, "awq_8bit": 35.1}
    table = "model,device,backend,engine,quant,test\n"
    table += "".join(f"qwen3-32b,h200,cuda,sglang,{quant},tg\n" for quant in sizes)
    table += "acme/Qwen3-32B-W8A8,h200,cuda,sglang,,tg\n"
    rows = csv.DictReader(tokcal("predict", "--batch", "-", input=table).stdout.splitlines())
    rates = {row["quant"]: float(row["predicted_tps"]) for row in rows}
    assert rates[""] == rates["W8A8"]
    assert min(rates["W4A16"], rates["AWQ-4bit"]) > max(rates["INT8"], rates["FP8-Dynamic"])
    for quant, size_gb in sizes.items():
        given = ask("qwen3-32b", "--quant", quant, "--engine", "sglang")
        assert whole_gb(given) == pytest.approx(size_gb, rel=0.01), quant
    for repo in ["RedHatAI/Qwen3-32B-quantized.w8a8", "acme/Qwen3-32B-4bit-GPTQ"]:
        assert after(ask(repo), "serve") == repo
    assert whole_gb(ask("acme/Qwen3-32B-BF16-INT4")) == pytest.approx(19.3, rel=0.01)
    for name in ["Qwen3-32B-AWQ-FP8", "Qwen3-32B-Q4_K_M-Q8_0", "Qwen3-32B-Q4_K_P"]:
        assert "unknown quantisation" in tokcal("predict", name, "--device", "h200", code=1).stderr


def test_a_vision_model_keeps_its_vision(tokcal, ask):
    sizes = {
        "Qwen3-VL-8B": 1.16,
        "gemma-3-12b": 0.85,
        "Mistral Small 3.2": 0.88,
        "qwen3.5-9b": 0.92,
    }
    for name, size_gb in sizes.items():
        answer = ask(name)
        assert answer["projector_bytes"] == pytest.approx(size_gb * GB)
        assert "--no-mmproj" not in answer["command"]
    blind = ask("qwen3.5-9b", "--projector", "none")
    assert "--no-mmproj" in blind["command"]
    assert answer["need_bytes"] - blind["need_bytes"] >= answer["projector_bytes"] - 1
    assert ask("gemma-3-12b-it-abliterated")["projector_bytes"] > 0
    for text_only in [["gemma-3-1b"], ["medgemma-27b"], ["gemma-3-12b", "--engine", "llama-bench"]]:
        assert ask(*text_only)["projector_bytes"] == 0
    for engine in ["ollama", "vllm"]:
        options = ["--device", "h200", "--engine", engine, "--projector", "none"]
        assert "always loads" in tokcal("predict", "gemma3:12b", *options, code=2).stderr


def test_a_config_has_its_vision_tower(ask, tmp_path):
    text = {"model_type": "qwen3", "num_hidden_layers": 36, "hidden_size": 4096}
    text |= {"intermediate_size": 12288, "num_attention_heads": 32, "vocab_size": 151936}
    tower = {"depth": 27, "hidden_size": 1152, "intermediate_size": 4304}
    path = tmp_path / "config.json"
    path.write_text(json.dumps({"text_config": text, "vision_config": tower}))
    assert 0.8 < ask(path, "--engine", "vllm")["projector_bytes"] / GB < 1.2


def test_a_variant_has_its_own_context(ask):
    for name in ["Qwen3-30B-A3B-Thinking-2507", "qwen3:4b", "qwen3:30b", "Qwen3-8B-128K"]:
        assert ask(name, "--context", "64k")["verdict"] in ["runs well", "limited"], name
    for name in ["Qwen3-30B-A3B", "qwen3:30b-a3b-q4_K_M"]:
        assert ask(name, "--context", "64k")["verdict"] == "does not run", name
    assert ask("Qwen3-30B-A3B-Nightingale", "--context", "64k")["verdict"] == "unknown"


def test_only_a_guessed_size_leaves_the_verdict_open(ask):
    listed = ask("MiniMax-M2.7-UD-Q3_K_S", device="Strix Halo 128GB")
    assert (round(whole_gb(listed)), listed["verdict"]) == (94, "runs well")
    near = ["--quant", "UD-Q5_K_XL"]
    assert ask("qwen3-32b", *near, device="RTX 5090")["verdict"] == "runs well"
    assert ask("qwen3-32b", "--quant", "UD-Q6_K_XL", device="RTX 4090")["verdict"] == "does not run"
    assert ask("qwen3-32b-uncensored", *near, device="RTX 4090")["verdict"] == "unknown"


def test_compressed_and_windowed_caches(ask):
    # Every layer's window; then keys and an indexer for each 4 tokens, or keys for each 128.
    values = 43 * 512 * 768 + 32768 * (21 * (512 + 128) / 4 + 20 * 512 / 128)
    answer = ask("deepseek-v4-flash", "--context", "32k", device="M3 Ultra 512GB")
    assert answer["kv_bytes"] == pytest.approx(2 * values, rel=0.01)
    assert answer["predicted_tps"] > 10
    values = 2 * 4 * 128 * (8 * 32768 + 24 * (2048 + 512))
    assert ask("trinity-mini", "--context", "32k")["kv_bytes"] == 2 * values


def test_a_printed_repository_has_its_label(ask):
    printed = {
        "mixtral-8x7b": None,
        "step-3.5-flash": "ggml-org/Step-3.5-Flash-GGUF:Q4_K",
        "step-3.5-flash UD-Q4_K_XL": None,
        "gemma-4-31b": "unsloth/gemma-4-31B-it-GGUF:Q4_K_M",
        "qwen3.6-35b-a3b": "bartowski/Qwen_Qwen3.6-35B-A3B-GGUF:Q4_K_M",
        "unsloth/Qwen3.6-35B-A3B-GGUF": "unsloth/Qwen3.6-35B-A3B-GGUF:UD-Q4_K_M",
        "granite3.1-dense:8b": "bartowski/granite-3.1-8b-instruct-GGUF:Q4_K_M",
        "acme/Qwen3-8B-GGUF:Q5_1": "acme/Qwen3-8B-GGUF:Q5_1",
    }
    assert {name: after(ask(name, device="2x h200"), "-hf") for name in printed} == printed
    assert ask("unsloth/Kimi-K2.5-GGUF:Q3_K_XL")["quant"] == "UD-Q3_K_XL"
    assert "not seen to have Q4_0" in str(ask("unsloth/Qwen3.6-35B-A3B-GGUF:Q4_0")["notes"])
    assert "mlx-community" not in str(ask("qwen3-8b", "--quant", "MLX-2bit", device="m3-ultra"))


def test_every_edition_can_be_read(tokcal, shelves, root):
    models = {row["model"]: row for row in csv.DictReader((root / "configs/models.csv").open())}
    assert {shelf["model"] for shelf in shelves} <= set(models)
    quants, tags = set(), {}
    for shelf in shelves:
        for file in shelf["files"].split():
            label, _, rest = file.partition("=")
            is_tag = shelf["kind"].startswith("ollama")
            quants.add(rest.partition("=")[2] or (label.split("-")[-1] if is_tag else label))
            if is_tag:
                assert tags.setdefault(f"{shelf['name']}:{label}", shelf["model"]) == shelf["model"]
    table = "model,device,backend,quant,test\n"
    table += "".join(f"qwen3-8b,h200,cuda,{quant},tg\n" for quant in quants)
    rows = csv.DictReader(tokcal("predict", "--batch", "-", input=table).stdout.splitlines())
    assert [row["quant"] for row in rows if "unknown quant" in row["prediction_note"]] == []
    aliases = {a: id for id, row in models.items() for a in row["aliases"].split("|") if ":" in a}
    assert {alias: tags.get(alias) for alias in aliases} == aliases


def test_a_users_model_is_not_asked_of_the_hub(tokcal, ask, tmp_path):
    path = tmp_path / "models.csv"
    path.write_text(
        "model,base,aliases,repo\n"
        "myorg/secret-ft,qwen3-8b,myorg/nickname,\n"
        "house,llama-3.1-8b,house:latest,myorg/x1\n"
    )
    hub = Hub(tmp_path / "hub")
    tokcal.env |= {"HF_ENDPOINT": hub.url + "/", "HF_HUB_OFFLINE": "0", "no_proxy": "127.0.0.1"}
    names = ["myorg/secret-ft", "MyOrg/Secret-FT:Q8_0", "hf.co/myorg/nickname", "myorg/x1"]
    try:
        answers = [ask(name, "--models", path) for name in names]
    finally:
        hub.close()
    assert [answer["model"] for answer in answers] == [*3 * ["qwen3-8b"], "llama-3.1-8b"]
    assert answers[1]["quant"] == "Q8_0"
    assert not hub.requests
    assert ask("house", "--models", path, "--engine", "ollama")["command"][-1] == "house:latest"
    assert ask("house", "--models", path, "--context", "200k")["verdict"] == "unknown"


def test_names_that_leave_something_out(tokcal):
    def row(name):
        return json.loads(tokcal("inspect", name, "--json").stdout)["model"]

    names = {
        "DeepSeek-R1-LLama70B": "deepseek-r1-distill-llama-70b",
        "DeepSeek R1 Qwen 32B": "deepseek-r1-distill-qwen-32b",
        "Gemma 4 26B MoE": "gemma-4-26b-a4b",
        "Gemma 4 31B dense": "gemma-4-31b",
        "Mistral 123b": "mistral-large-123b",
        "Qwen3 80B": "qwen3-next-80b-a3b",
        "llama3.2-vision": "llama-3.2-11b-vision",
    }
    assert {name: row(name) for name in names} == names
    for name in ["Gemma 4 31B MoE", "Gemma 4 26B dense", "Qwen3 8B vision", "DeepSeek 7B"]:
        assert "unknown model" in tokcal("inspect", name, code=1).stderr


def test_every_word_of_a_name_is_used_or_refused(tokcal, root):
    """A further word changes the answer, or a note names it."""
    generator = random.Random(17)
    rows = list(csv.DictReader((root / "configs/models.csv").open()))
    known = "q8_0 IQ2_XXS fp8 AWQ 6bit mxfp8 bf16 128k REAP exl3 3.5bpw fp6 w3a16 A9B 77B int5"
    answered = 0
    for row in generator.sample(rows, 40):
        name = generator.choice([row["model"], *filter(None, row["aliases"].split("|"))])
        made_up = "".join(generator.choices("bcfgjkwxz", k=5))
        word = generator.choice([made_up, generator.choice(known.split())])
        parts = re.split("(?=[-:])", name)
        parts.insert(generator.randint(1, len(parts)), f"-{word}")
        result = tokcal("memory", "".join(parts), "--json", code=None)
        assert result.returncode in [0, 1, 2]
        if result.returncode == 0:
            answered += 1
            plain = tokcal("memory", name, "--json")
            is_named = word in result.stderr or (word == "128k" and "131072" in result.stderr)
            assert is_named or (word != made_up and result.stdout != plain.stdout), parts
    assert answered >= 10
