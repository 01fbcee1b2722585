"""What must hold of any speed, on seeded questions about every device of the catalogue."""

import itertools
import json
import random
import re

import pytest
from conftest import Tokcal
from tables import as_csv, read_csv


class Questions:
    def __init__(self, tokcal):
        self.tokcal = tokcal
        self.devices = json.loads(tokcal("devices", "--json").stdout)
        self.models = json.loads(tokcal("models", "--json").stdout)
        self.cards = [d for d in self.devices if d["kind"] in {"discrete", "laptop"}]
        self.random = random.Random()

    def about(self, device, least=0.0, most=0.7):
        """A question whose model takes between these shares of the device's memory."""
        memory, choose = device["memory_gb"] or 64, self.random.choice
        models = [m for m in self.models if least < 0.6 * m["params_b"] / memory < most]
        test, tokens = choose([("tg", 128), ("pp", 512), ("pp", 2048)])
        return {
            "device": device["device"],
            "backend": "",
            "model": choose(models or self.models)["model"],
            "quant": choose(["Q4_K_M", "Q8_0", "Q3_K_M"]),
            "engine": choose(["", "", "ollama"]),
            "test": test,
            "n_tokens": tokens,
            "depth": choose([0, 4096]),
        }

    def rates(self, groups):
        """Of each group of rows. What does not run has 0."""
        table = as_csv([row for group in groups for row in group])
        answers = iter(read_csv(self.tokcal("predict", "--batch", "-", input=table).stdout))
        return [[float(next(answers)["predicted_tps"] or 0) for _ in group] for group in groups]

    def check_rising(self, ladders):
        rates = self.rates(ladders)
        for ladder, steps in zip(ladders, rates, strict=True):
            assert all(b >= a * (1 - 1e-6) for a, b in itertools.pairwise(steps)), (ladder, steps)
        assert sum(steps[-1] > steps[0] for steps in rates) > len(rates) / 2


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    return Questions(Tokcal(tmp_path_factory.mktemp("home")))


@pytest.fixture
def ask(catalogue):
    catalogue.random.seed(1)
    return catalogue


def ladder(row, column, values):
    return [row | {column: value} for value in values]


def test_more_bandwidth_is_never_slower(ask):
    ladders = []
    for device in (d for d in ask.devices if d["bandwidth_gbs"]):
        steps = [share * device["bandwidth_gbs"] for share in (0.5, 1, 1.01, 2)]
        ladders.append(ladder(ask.about(device), "bandwidth_gbs", steps))
    ask.check_rising(ladders)


def test_nor_is_it_in_a_single_question(tokcal):
    question = ("predict", "qwen3-0.6b", "--device", "cpu-raspberry-pi-5", "--json", "--bandwidth")
    rates = [json.loads(tokcal(*question, gbs).stdout)["predicted_tps"] for gbs in (17, 17.1, 17.2)]
    assert rates[0] < rates[1] < rates[2] < 1.02 * rates[0]


def test_faster_ram_beside_a_card_is_never_slower(ask):
    answer = {"ram_gb": 512, "test": "tg", "n_tokens": 128}
    rows = [ask.about(card, 1, 5) | answer for card in ask.cards[::2]]
    ask.check_rising([ladder(r, "ram_bandwidth_gbs", (20, 50, 90, 400)) for r in rows])


def test_more_channels_are_never_slower(ask):
    names = ["{ram} 384GB, {n} channels", "rtx-3090 + 384GB {ram}, {n} channels"]
    ladders = []
    for name, ram, _ in itertools.product(names, ["DDR4-3200", "DDR5-6400"], range(10)):
        row = ask.about({"device": "", "memory_gb": 24}, 1 if "+" in name else 0, 4)
        steps = [name.format(ram=ram, n=n) for n in (1, 2, 4, 6, 8, 12, 16, 24)]
        ladders.append(ladder(row, "device", steps))
    ask.check_rising(ladders)


def test_more_memory_is_never_slower(ask):
    ladders = []
    for card in ask.cards:
        row = ask.about(card, 0.8, 3) | {"ram_gb": 512}
        ladders.append(ladder(row, "memory_gb", [s * card["memory_gb"] for s in (0.5, 1, 1.5, 6)]))
    ask.check_rising(ladders)
    rows = [ask.about(card, 2, 8) for card in ask.cards[::4]]
    ask.check_rising([ladder(row, "ram_gb", (4, 32, 1024)) for row in rows])
    rows = [ask.about(d, 0.5, 2) for d in ask.devices[::3] if d["kind"] in {"cpu", "unified"}]
    ask.check_rising([ladder(row, "memory_gb", (4, 32, 1024)) for row in rows])


def test_a_chip_lies_between_its_variants(ask):
    groups = []
    for chip in ask.devices:
        ids = [d["device"] for d in ask.devices if d["device"].startswith(chip["device"])]
        variants = [name for name in ids if re.fullmatch(r"-\d+c", name[len(chip["device"]) :])]
        if chip["kind"] != "apple" or not variants:
            continue
        rows = [ask.about(chip, 0, 0.3) for _ in range(5)]
        rows += [rows[0] | {"model": "gpt-oss-20b", "quant": "MXFP4", "memory_gb": 200}]
        groups += [ladder(row, "device", [chip["device"], *variants]) for row in rows]
    assert len(groups) > 60
    for group, (chip, *variants) in zip(groups, ask.rates(groups), strict=True):
        assert min(variants) * (1 - 1e-6) <= chip <= max(variants) * (1 + 1e-6), group
        assert chip or group[0]["model"] != "gpt-oss-20b"
