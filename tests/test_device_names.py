"""What a device's name says shows in the prediction. tests/unit/test_device_names.c has more."""

import csv
import json
import re

import pytest
from test_publish_language import source


@pytest.fixture
def rates(tokcal):
    def ask(model, devices, backend, test="tg"):
        rows = "".join(f'{model},"{device}",{backend},Q4_K_M,{test}\n' for device in devices)
        table = tokcal("predict", "--batch", "-", input="model,device,backend,quant,test\n" + rows)
        return [float(row["predicted_tps"]) for row in csv.DictReader(table.stdout.splitlines())]

    return ask


@pytest.fixture
def ask(tokcal):
    return lambda model, device, *more: json.loads(
        tokcal("predict", model, "--device", device, *more, "--json").stdout
    )


@pytest.mark.parametrize("name", ["3060 + 32GB", "3060 with 32GB", "RTX 3060 12GB + 32GB"])
def test_a_size_that_the_card_lacks_is_ram(ask, name):
    named, given = ask("qwen3:32b", name), ask("qwen3:32b", "rtx-3060", "--ram", 32)
    assert (named["memory_gb"], named["verdict"]) == (12, given["verdict"])
    assert named["ram_share"] > 0 and named["predicted_tps"] == given["predicted_tps"]


def test_memory_describes_a_modified_card(ask):
    assert ask("qwen3:32b", "3060", "--memory", 32)["ram_share"] == 0


def test_channels_and_the_kind_of_ram_count(ask):
    eight, sixteen = (
        ask("qwen3-235b-a22b", f"DDR5-6400 384GB, {n} channels")["predicted_tps"] for n in [8, 16]
    )
    assert sixteen > 1.2 * eight
    old, bare, usual, new = (
        ask("gpt-oss-120b", f"3090 + 64GB {ram}")["predicted_tps"]
        for ram in ["DDR4-2400", "DDR4", "DDR4-3200", "DDR5"]
    )
    assert old < bare <= usual < new


@pytest.mark.parametrize("test", ["tg", "pp"])
def test_more_channels_are_never_slower(rates, test):
    for ram in ["DDR4-2400", "DDR5-8800"]:
        found = rates("qwen3-8b", [f"{ram}, {n} channels" for n in range(1, 25)], "cpu", test)
        assert found == sorted(found)


def test_the_processor_beside_a_card_counts(ask):
    named = ask("gpt-oss-120b", "Ryzen-7950X + RTX-4080 + 96GB")
    given = ask("gpt-oss-120b", "rtx-4080", "--ram", 96, "--host-cpu", "7950X")
    server = ask("gpt-oss-120b", "EPYC 9654 + RTX-4080 + 96GB")
    assert named["predicted_tps"] == given["predicted_tps"] < server["predicted_tps"]


def test_a_chip_lies_between_its_variants(rates):
    least, chip, most = rates("gpt-oss-20b", ["m1-max-24c", "m1-max", "m1-max-32c"], "metal")
    assert least <= chip <= most


def test_cards_for_servers(ask):
    assert "also a100-sxm-80gb" in " ".join(ask("qwen3-32b", "A100 80GB")["notes"])
    assert ask("qwen3-32b", "RTX PRO 6000 Server Edition")["bandwidth_gbs"] == 1597
    assert ask("qwen3-32b", "H20")["memory_gb"] == 96


def test_the_page_can_translate_all_that_is_said_of_a_name(root):
    code = source(root, "harness/names/*.c", "fitter/calculator/*.c")
    said = re.findall(r'(?:REMARK|REFUSE)\([^"]*("(?:[^"\\]|\\.)*")', code)
    phrases = json.loads((root / "configs/site/phrases.json").read_text())
    assert len(said) > 30
    assert {json.loads(text) for text in said} <= {phrase["en"] for phrase in phrases}
