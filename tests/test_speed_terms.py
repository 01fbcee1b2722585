"""What the terms for unlike cards, vLLM, Ollama's spilling and processors must give."""

import pytest
from tables import as_csv, read_csv

ROW = {"device": "", "backend": "cuda", "model": "llama-3.1-8b", "quant": "Q4_K_M", "engine": ""}
ROW |= {"test": "tg", "n_tokens": 128, "depth": 0}
VLLM = {"device": "h100-sxm-80gb", "engine": "vllm", "quant": "BF16"}


@pytest.fixture
def rates(tokcal):
    def ask(*changes, **common):
        table = as_csv([ROW | common | change for change in changes])
        answers = read_csv(tokcal("predict", "--batch", "-", input=table).stdout)
        return [float(row["predicted_tps"]) for row in answers]

    return ask


def test_by_layers_each_card_takes_its_time_for_its_share(rates):
    fast, slow, mixed, swapped = rates(
        {"device": "rtx-5090"},
        {"device": "tesla-v100-sxm-32gb"},
        {"device": "rtx-5090 + tesla-v100-sxm-32gb"},
        {"device": "tesla-v100-sxm-32gb + rtx-5090"},
        n_gpus=2,
    )
    assert fast > 1.4 * slow
    assert [mixed, swapped] == pytest.approx([2 / (1 / fast + 1 / slow)] * 2, rel=0.03)


def test_by_tensors_the_slowest_card_sets_the_pace(rates):
    slow, mixed = rates(
        {"device": "rtx-3090"}, {"device": "rtx-4090 + rtx-3090"}, n_gpus=2, split_mode="tensor"
    )
    assert mixed == pytest.approx(slow, rel=0.01)


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
def test_one_step_serves_all_requests(rates, engine):
    one, many = rates({"n_parallel": 1}, {"n_parallel": 32}, **VLLM | {"engine": engine})
    assert 20 * one < many < 32 * one


def test_vllms_prefill_stays_under_the_data_sheets_rate(rates):
    tflops = {"rtx-4090": 165, "h100-sxm-80gb": 989, "b200": 2250}
    found = rates(*(VLLM | {"device": name} for name in tflops), test="pp", n_tokens=4096)
    for tps, peak in zip(found, tflops.values(), strict=True):
        assert 0.3 * peak < tps * 2 * 7e9 / 1e12 < peak


def test_ollama_beyond_the_card_is_far_slower_than_offloaded_experts(rates):
    common = {"device": "rtx-5060-ti", "model": "qwen3.6-35b-a3b", "ram_gb": 64}
    told, by_itself = rates({}, {"engine": "ollama"}, **common)
    assert told / 5 < by_itself < told / 1.7


def test_a_processor_without_rows_is_predicted_from_its_cores(rates):
    names = ["cpu-ryzen-7-2700", "cpu-ryzen-7-5800x", "cpu-ryzen-7-9700x"]
    first, third, fifth = rates(*({"device": n} for n in names), backend="cpu", test="pp")
    assert 1.3 * first < third < fifth / 1.3


def test_apples_processors_differ_by_their_cores(rates):
    fewer, more = rates(
        {"device": "m4-pro-16c"}, {"device": "m4-pro-20c"}, backend="cpu", test="pp"
    )
    assert 1.1 * fewer < more < 1.4 * fewer


def test_eight_requests_gain_less_on_metal_than_on_cuda(rates):
    devices = [{"device": "m4-pro-20c", "backend": "metal"}, {"device": "rtx-3090"}]
    mac, macs, card, cards = rates(*(d | {"n_parallel": n} for d in devices for n in (1, 8)))
    assert 1 < macs / mac < cards / card / 1.3
