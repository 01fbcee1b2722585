"""Logs that once gave a wrong row which looked right, and others of each kind."""

import json
from pathlib import Path

import pytest
from logs import BANNER, LOG, with_column
from tables import read_csv


def case(name):
    return (Path(__file__).parent / "fixtures/logs" / name).read_text()


def without(text, *words):
    return "".join(s for s in text.splitlines(True) if not any(word in s for word in words))


def marked(mark, text):
    return "".join(mark + line for line in text.splitlines(True))


QUEUED, SGLANG = case("vllm-queued.txt"), case("sglang-one-at-a-time.txt")
SPILLED, VULKAN = case("server-spilled.log"), case("server-device-vulkan.log")
ROUTER, MAC = case("router-two-models.log"), case("cpu-on-mac.log")
OLLAMA, UNLIKE = case("ollama-cached.log"), case("unlike-cards.log")
SMALL = without(SPILLED, "fitting").replace("30B-A3B", "8B")
REQUEST = VULKAN[VULKAN.index("slot launch") :]
DRAFTED = REQUEST.replace("      total", "draft acceptance = 0.5 (  15 accepted / 30 generated)\n")
MOE = LOG.replace("llama 7B Q4_0 | 3.56 GiB | 6.74", "qwen3moe 30B.A3B Q4_0 | 16.18 GiB | 30.53")
RULE = "=" * 50
SUMMARY = {"backend": "sglang-oai", "request_rate": float("inf"), "max_concurrency": 1}
SUMMARY |= {"completed": 10, "total_input_tokens": 6000, "total_output_tokens": 4000}
SUMMARY |= {"output_throughput": 48, "median_ttft_ms": 300, "median_tpot_ms": 20}
ROUTED = ROUTER.splitlines(True)

# The log, the columns, and those columns of each row.
KINDS = {
    "queued": (QUEUED, "tps n_parallel flag", ["400 16 contradicts_totals"]),
    "queued, no peak": (without(QUEUED, "Peak"), "tps flag", ["400 contradicts_totals"]),
    "half queued": (
        QUEUED.replace("400.00", "1400").replace("520.00", "1500"),
        "flag",
        ["contradicts_totals"],
    ),
    "not queued": (QUEUED.replace(" 100\n", " 20\n"), "tps n_parallel flag", ["500 20"]),
    "more than its limit allows": (
        QUEUED.replace(" 100\n", " 4\n"),
        "flag",
        ["contradicts_totals"],
    ),
    "sglang": (SGLANG, "engine test tps flag", ["sglang pp 2000", "sglang tg 50"]),
    "sglang's json": (json.dumps(SUMMARY), "engine tps flag", ["sglang 2000", "sglang 50"]),
    "sglang's client": (SGLANG.replace(" sglang", " vllm"), "engine", ["vllm"] * 2),
    "sglang drafts": (
        SGLANG.replace("Concurrency:", "Accept length: 2.5\nConcurrency:"),
        "flag",
        ["speculative"] * 2,
    ),
    "vllm drafts": (
        QUEUED.replace(RULE, f"---Speculative Decoding---\nAcceptance length: 2.1\n{RULE}"),
        "flag",
        ["speculative"],
    ),
    "ollama's cache": (OLLAMA * 2, "n_tokens depth tps flag", ["50 1000 50", "400 1050 20"] * 2),
    "ollama's times": (without(OLLAMA, "cached"), "flag", ["contradicts_totals"] * 2),
    "mlx": (case("mlx-generate.log"), "engine tps depth", ["mlx 500 0", "mlx 50 400"]),
    "commas": (case("decimal-comma.log"), "tps size_bytes", ["4000 5030480445", "100 5030480445"]),
    "spilled": (SPILLED, "device backend full_offload flag", ["rtx-3060 cuda offload_unclear"] * 2),
    "spilled in silence": (
        without(SPILLED, "fitting"),
        "full_offload flag",
        ["offload_unclear"] * 2,
    ),
    "spilled by the driver": (
        without(SPILLED, "fitting").replace("0.09.", "offloaded 49/49 layers\n"),
        "full_offload flag",
        ["exceeds_vram"] * 2,
    ),
    "all layers, but fitted": (
        SPILLED.replace("3060 (12287", "4000 Ada (20000").replace(
            "0.09.", "offloaded 49/49 layers\n"
        ),
        "flag",
        ["offload_unclear"] * 2,
    ),
    "with room": (SMALL, "full_offload flag", ["true"] * 2),
    "told to spill": (
        "$ llama-server -m m.gguf \\\n  -ngl 99 --n-cpu-moe 24\n" + SPILLED,
        "n_cpu_moe full_offload flag",
        ["24 false"] * 2,
    ),
    "vulkan": (VULKAN, "device backend flag", ["radeon-8060s vulkan"] * 2),
    "few weights on the card": (VULKAN.replace("4455", "1455"), "flag", ["placement_unclear"] * 2),
    "mac's processor": (MAC, "backend", ["cpu"]),
    "mac, in part": (MAC.replace("ngl 0", "ngl 8"), "backend full_offload", ["metal false"]),
    "mac, either": (MAC.replace("ngl 0", "ngl 0,99"), "flag", ["offload_unclear"]),
    "mac, again": (MAC + without(MAC, "llama-bench"), "backend", ["cpu", "metal"]),
    "mac, two commands": ("llama-bench -ngl 99\n" + MAC, "flag", ["offload_unclear"]),
    "router": (
        ROUTER,
        "model tps flag",
        ["qwen3-14b 2500", f"qwen3-14b {200 / 2.8}", "qwen3-8b 5000", "qwen3-8b 125"],
    ),
    "router in the journal": (
        marked("Jan 03 10:00:00 box llama-server[812]: ", ROUTER),
        "model",
        ["qwen3-14b"] * 2 + ["qwen3-8b"] * 2,
    ),
    "router, both at once": (
        "".join([*ROUTED[:8], ROUTED[13], *ROUTED[8:13], *ROUTED[14:]]),
        "flag",
        ["overlapping"] * 4,
    ),
    "router, one drafts": (
        "".join([ROUTED[0], "srv  load:   --spec-type\n", *ROUTED[1:]]),
        "flag",
        ["speculative"] * 2 + [""] * 2,
    ),
    "two containers": (
        marked("a-1  | ", VULKAN[: -len(REQUEST)])
        + marked("b-1  | ", SMALL)
        + marked("a-1  | ", REQUEST),
        "device tps",
        ["radeon-8060s 1000", "radeon-8060s 40", "rtx-3060 500", "rtx-3060 30"],
    ),
    "a later request drafts": (VULKAN + DRAFTED + REQUEST, "flag", ["speculative"] * 6),
    "the next server is plain": (
        "llama-server --spec-type ngram-mod\n"
        + VULKAN
        + "llama-server --spec-type none\n"
        + VULKAN,
        "flag",
        ["speculative"] * 2 + [""] * 2,
    ),
    "a draft's own file": (
        VULKAN.replace(
            "slot launch",
            "loading draft model 'd.gguf'\nloaded meta data with 9 tensors from Qwen3-0.6B.gguf "
            "(version 3)\nslot launch",
        ),
        "model flag",
        ["qwen3-8b speculative"] * 2,
    ),
    "unlike cards": (
        UNLIKE,
        "device model quant n_cpu_moe flag",
        ["rtx-5070-ti + rtx-3060 qwen3.5-27b", "rtx-3060 qwen3-30b-a3b Q4_K_M 20"],
    ),
    "escaped bars": (
        with_column("ot", r"blk\.(1\|2)\.ffn_(up\|down\|gate)_exps=CPU", MOE),
        "n_cpu_moe flag",
        ["2"] * 2,
    ),
    "some experts' tensors": (
        with_column("ot", r"ffn_(up|down)_exps=CPU", MOE),
        "n_cpu_moe flag",
        ["placement_unclear"] * 2,
    ),
    "too large for its label": (LOG.replace("3.56 GiB", "12.55 GiB"), "quant", [""] * 2),
    "too small for its label": (LOG.replace("Q4_0", "Q8_0"), "quant", [""] * 2),
    "gpt-oss keeps its experts": (
        LOG.replace("llama 7B Q4_0 | 3.56 GiB | 6.74", "gpt-oss 20B F16 | 12.83 GiB | 20.91"),
        "quant",
        ["F16"] * 2,
    ),
    "a hole in a rate": (LOG.replace("00.25", "\0" * 5), "tps", ["150.75"]),
    "mesa": (case("mesa-suffix.log"), "device model build", ["arc-a770 phi-4"]),
    "phi-3 itself": (case("mesa-suffix.log").replace("14.66", "13.96"), "model", ["phi-3-medium"]),
}


@pytest.fixture
def rows_of(tokcal, tmp_path):
    """One call reads all logs, since starting takes longer than reading."""

    def run(logs, *options):
        for index, log in enumerate(logs):
            (tmp_path / f"{index}.log").write_text(log)
        names = [f"{index}.log" for index in range(len(logs))]
        rows = read_csv(tokcal("import", *(tmp_path / name for name in names), *options).stdout)
        return [[row for row in rows if row["source"] == name] for name in names]

    return run


def test_each_kind_of_log(rows_of):
    found = rows_of([log for log, _, _ in KINDS.values()])
    shown = {
        name: [" ".join(filter(None, map(row.get, KINDS[name][1].split()))) for row in rows]
        for name, rows in zip(KINDS, found, strict=True)
    }
    assert shown == {name: expected for name, (_, _, expected) in KINDS.items()}


def test_ollama_may_spill_a_model_that_fills_its_card(rows_of):
    for model, flag in [("qwen3-8b", ""), ("qwen3-32b", "offload_unclear")]:
        (rows,) = rows_of([BANNER + OLLAMA], "--model", model, "--quant", "Q5_K_M")
        assert {row["flag"] for row in rows} == {flag}
