"""What predict says of speculation, and how a fit keeps the step apart from the text."""

import json

import pytest
from tables import as_csv, read_csv

HEAD = ["qwen3.8-27b", "--device", "rtx-3090"]


@pytest.fixture
def ask(tokcal):
    return lambda *args: json.loads(tokcal("predict", *args, "--json").stdout)


def test_a_plain_answer_says_what_a_head_would_bring(tokcal, ask):
    plain = ask(*HEAD)
    drafts = plain["speculative"]
    assert drafts["plain_tps"] == plain["predicted_tps"] and plain["step_ms"] is None
    assert drafts["code"]["speedup"] > drafts["prose"]["speedup"] > 1
    assert drafts["code"]["draft_max"] > drafts["prose"]["draft_max"]
    assert "--spec-type" in drafts["command"] and "--spec-type" not in plain["command"]
    turned_on = ask(*HEAD, "--speculation", "mtp")
    assert turned_on["command"] == drafts["command"] and not turned_on["asterisks"]
    assert turned_on["need_bytes"] - plain["need_bytes"] == pytest.approx(drafts["added_bytes"])
    code = ask(*HEAD, "--speculation", "mtp", "--content", "code")
    assert code["predicted_tps"] == drafts["code"]["predicted_tps"]
    assert "--speculation mtp" in tokcal("predict", *HEAD).stdout
    assert ask("qwen3-8b", "--device", "rtx-3090")["speculative"] is None
    assert ask(*HEAD, "--constants", "2027-01-02.3")["speculative"] is None


def test_a_mac_gains_little(ask):
    drafts = ask("qwen3.8-27b", "--device", "M4 Pro 48GB")["speculative"]
    assert drafts["prose"]["speedup"] < 1.05 and drafts["code"]["speedup"] < 1.3


def test_the_step_does_not_turn_on_the_acceptance(ask):
    options = [*HEAD, "--speculation", "mtp", "--draft-max", 4, "--acceptance"]
    none, half = ask(*options, 0), ask(*options, 0.5)
    assert none["step_ms"] == pytest.approx(half["step_ms"])
    assert half["predicted_tps"] == pytest.approx(3 * none["predicted_tps"])
    assert none["predicted_tps"] < ask(*HEAD)["predicted_tps"]
    assert "--spec-synth-rates" not in half["command"]


def test_each_drafted_token_takes_a_recurrent_state(ask):
    two, three = (ask(*HEAD, "--speculation", "mtp", "--draft-max", n) for n in (2, 3))
    assert three["need_bytes"] - two["need_bytes"] == pytest.approx(ask(*HEAD)["state_bytes"])


def test_a_draft_model(ask):
    question = ["qwen3-32b", "--device", "rtx-5090", "--draft-max", 4, "--draft-model"]
    small, large = ask(*question, "qwen3-0.6b"), ask(*question, "qwen3-4b")
    assert small["speculation"] == "draft" and "-hfd" in small["command"]
    assert small["step_ms"] < large["step_ms"] and small["need_bytes"] < large["need_bytes"]


def test_other_kinds_get_the_plain_figure_with_an_asterisk(ask):
    answer = ask(*HEAD, "--speculation", "ngram")
    assert answer["predicted_tps"] == ask(*HEAD)["predicted_tps"]
    assert "speculation" in answer["asterisks"][0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--speculation", "mtp"], "no MTP head"),
        (["--speculation", "draft"], "needs --draft-model"),
        (["--draft-max", 3], "need --speculation"),
        (["--draft-model", "llama-3.2-1b"], "another vocabulary"),
        (["--draft-model", "qwen3-0.6b", "--engine", "ollama"], "no speculation of the kind"),
    ],
)
def test_what_cannot_speculate_is_refused(tokcal, options, cause):
    assert cause in tokcal("predict", "qwen3-8b", "--device", "3090", *options, code=2).stderr


def test_a_fit_learns_the_step_and_not_the_text(tokcal, tmp_path):
    """A machine whose steps take 1.3 times the usual, measured on text that is hardly accepted."""
    plain = {"device": "rtx-3090", "backend": "cuda", "engine": "llama-server", "machine": ""}
    plain |= {"model": "qwen3.8-27b", "quant": "Q4_K_M", "size_bytes": 17e9, "params": 27.3e9}
    plain |= {"test": "tg", "n_tokens": 256, "depth": 0}
    plain |= {"speculation": "", "draft_max": "", "acceptance": ""}

    def rates(rows):
        answer = tokcal("predict", "--batch", "-", input=as_csv(rows))
        return [float(row["predicted_tps"]) for row in read_csv(answer.stdout)]

    def drafting(acceptance):
        return [
            plain | {"speculation": "mtp", "draft_max": n, "acceptance": acceptance}
            for n in (2, 3, 4)
        ]

    measured, asked = [plain, *drafting(0.1)], [plain, *drafting(0.9)]
    slowness = [1, 1.3, 1.3, 1.3]
    before = rates(asked)
    rows = [
        row | {"machine": "mine", "tps": tps / factor}
        for row, tps, factor in zip(measured, rates(measured), slowness, strict=True)
    ]
    (tmp_path / "mine.csv").write_text(as_csv(rows))
    tokcal("fit", tmp_path / "mine.csv")
    after = rates([row | {"machine": "mine"} for row in asked])
    expected = [tps / factor for tps, factor in zip(before, slowness, strict=True)]
    assert after == pytest.approx(expected, rel=0.06)
