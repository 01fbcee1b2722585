"""predict --batch: each row gets a single question's answer, or the reason why it has none."""

import json

import pytest
from tables import as_csv, read_csv

TURN = {"backend": "", "quant": "Q4_K_M", "test": "tg", "n_tokens": 200, "depth": 3000}
OPTIONS = {"n_tokens": "output", "depth": "prompt", "n_parallel": "parallel", "ram_gb": "ram"}
OPTIONS |= {"memory_gb": "memory", "host_cpu": "host-cpu", "tensor_split": "tensor-split"}


def row(device="rtx-3090", model="qwen3-8b", **changes):
    return {"device": device, "model": model, "context": 8192} | TURN | changes


@pytest.fixture
def batch(tokcal):
    def run(rows, *options):
        text = tokcal("predict", "--batch", "-", *options, input=as_csv(rows)).stdout
        return json.loads(text) if "--json" in options else read_csv(text)

    return run


def test_a_row_is_a_single_question(tokcal, batch):
    rows = [
        row(),
        row("rtx-5070-ti + rtx-3060", "qwen3-32b"),
        row("2x 3090", "qwen3-32b", tensor_split="3,1"),
        row("3060 + 64GB DDR5-6000", "qwen3-30b-a3b"),
        row("rtx-3060", "qwen3-32b", ram_gb=64, host_cpu="Ryzen 9 7950X", engine="ollama"),
        row("rtx-3060", "qwen3-32b"),
        row("h100-sxm-80gb", engine="vllm", quant="FP8", n_parallel=8),
        row("m4-pro-20c", quant="MLX-4bit", memory_gb=48),
        row("DDR5-6000 64GB"),
        row(model="llama3.2:1b", quant="", engine="ollama"),
        row(model="gemma4:e4b", quant="", engine="ollama"),
        row(model="Qwen3-30B-A3B-Thinking-2507", context=65536, quant="Q3_K_M"),
        row(quant=""),
    ]
    for asked, answer in zip(rows, batch(rows, "--json"), strict=True):
        options = [f"--{OPTIONS.get(k, k)}={v}" for k, v in asked.items() if v and k != "test"]
        single = json.loads(tokcal("predict", *options, "--json").stdout)
        for key in ["predicted_tps", "low_tps", "request_tps", "total_s", "need_bytes"]:
            assert answer[key] == pytest.approx(single[key]), (asked, key)
        for key in ["verdict", "reason", "usable_bytes", "devices"]:
            assert answer[key] == single[key], (asked, key)


def test_verdicts_as_columns(batch):
    rows = [row("3090 + 3060", note="mine"), row(model="llama-3.3-70b"), row(quant="Q9")]
    plain, wide, listed = batch(rows), batch(rows, "--verdicts"), batch(rows, "--json")
    assert [{key: now[key] for key in plain[0]} for now in wide] == plain
    assert [r["verdict"] for r in wide] == ["runs well", "does not run", "unknown"]
    assert [r["verdict"] for r in listed] == [r["verdict"] for r in wide]
    for key in ["need_bytes", "usable_bytes"]:
        assert int(wide[0][key]) == listed[0][key] and not wide[2][key] and not listed[2][key]
        assert wide[0][f"each_{key}"].split() == [str(d[key]) for d in listed[0]["devices"]]
    assert (listed[0]["note"], listed[0]["depth"], listed[1]["note"]) == ("mine", 3000, None)
    assert batch(wide, "--verdicts") == wide and batch(wide) == plain


def test_a_table_with_no_rows_is_an_empty_list(tokcal):
    result = tokcal("predict", "--batch", "-", "--json", input="device,backend,model,test\n")
    assert json.loads(result.stdout) == []


def test_the_note_says_why_a_row_has_no_rate(batch):
    cases = [
        (row(quant="Q9_X"), 'unknown quantisation "Q9_X"'),
        (row(model="my-own", params=8e9, quant=""), "give quant or size_bytes"),
        (row(model="my-own"), 'no catalogue has the model "my-own"'),
        (row("3090 + frobnicator 9"), "frobnicator"),
        (row("3090 + 3060", n_gpus=3), "n_gpus is not the number"),
        (row("3090 + 3060", memory_gb=48), "which of the unlike cards"),
        (row(engine="vllm", quant="IQ2_XXS"), "vLLM does not run weights in IQ2_XXS"),
        (row("2x 3090", split_mode="row"), "row"),
        (row(model="llama-3.3-70b"), "are usable"),
        (row(full_offload=0), "an unknown share"),
    ]
    for answer, (_, cause) in zip(batch([asked for asked, _ in cases]), cases, strict=True):
        assert cause in answer["prediction_note"] and not answer["predicted_tps"], answer


def test_a_refused_row_with_its_own_size_keeps_its_rate(batch):
    asked = row("2x 3090", split_mode="row", size_bytes=5e9)
    refused, measured = batch([asked, asked | {"tps": 90}], "--json")
    assert refused["predicted_tps"] == measured["predicted_tps"] > 0
    assert (refused["verdict"], measured["verdict"]) == ("does not run", "runs well")
    assert refused["reason"] in refused["prediction_note"]


def test_every_public_set_up_is_answered(shared, batch):
    table = shared / "data/third/setups.csv"
    rows = [r for r in read_csv(table.read_text()) if not r["flag"]]
    answers = batch(rows)
    assert len(answers) > 1000
    assert [r["prediction_note"] for r in answers if not r["predicted_tps"]] == []
