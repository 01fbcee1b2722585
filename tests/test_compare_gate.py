"""tokcal compare as a CI job's gate: its exit codes, --by args and --markdown."""

import json
import re

import pytest
from compared import NEW, RATES, cell
from sites import HOSTILE

GATE = ("--by=build", "--fail-slower=5")
LONG = {"track": "gen-2048", "n_tokens": 2048}
NOISY = (86, 70, 103, 75, 92)


@pytest.mark.parametrize(
    ("new", "verdict", "code"),
    [
        (cell(0.99, **NEW), "pass", 0),
        (cell(0.9, **NEW), "slower", 1),
        (cell(0.95, **NEW), "inconclusive", 3),
        (cell(1.02, [r + 15 for r in NOISY], **NEW), "inconclusive", 3),
        (cell(n_threads=4, **NEW), "refused", 4),
        (cell(status="failed", **NEW), "refused", 4),
        (cell(), "refused", 4),
    ],
)
def test_each_verdict_has_its_exit_code(folder, compare, new, verdict, code):
    assert compare(folder(cell()), folder(new), *GATE, code=code)["gate"]["verdict"] == verdict


def test_a_ratio_of_086_with_a_wide_interval_is_inconclusive(tokcal, folder):
    folders = folder(cell()), folder(cell(1, NOISY, **NEW))
    result = tokcal("compare", *folders, *GATE, "--json", code=3)
    [row] = json.loads(result.stdout)["comparisons"]
    assert row["ratio"] == 0.86 and row["low"] < 0.55 and row["high"] > 1.26
    assert row["gate"] == "inconclusive" and "inconclusive" in result.stderr


def test_under_the_gate_only_a_slowdown_exits_with_1(tokcal, folder, tmp_path):
    tokcal("compare", folder(cell()), tmp_path / "absent", *GATE, code=4)
    tokcal("compare", folder(cell()), tmp_path / "absent", "--by=build", code=1)
    tokcal("compare", folder(cell()), "--fail-slower=5", code=2)
    old, new = folder(cell(), cell(**LONG)), folder(cell(0.5, **NEW))
    tokcal("compare", old, new, *GATE, code=1)


def test_a_side_that_only_crashed_does_not_pass(tokcal, folder):
    sides = cell(), cell(label="b", engine_args="--mlock")
    crash = cell(label="c", engine_args="--bad", status="skip:load_fail")
    tokcal("compare", folder(*sides), "--by=args", "--fail-slower=5")
    result = tokcal("compare", folder(*sides, crash), "--by=args", "--fail-slower=5", code=4)
    assert "c has no valid run of gen-512" in result.stderr
    third = folder(cell(status="failed", engine_version="b9400"))
    tokcal("compare", folder(cell()), folder(cell(**NEW)), third, *GATE, code=4)


@pytest.mark.parametrize(
    ("args", "changes"),
    [
        ("-t 4", {"n_threads": 4}),
        ("--flash-attn=off", {"flash_attn": False}),
        ("--batch-size 64", {"n_batch": 64, "n_ubatch": 64}),
        ("--spec-type ngram-mod", {"speculation": "ngram", "draft_max": 64}),
        ("-ot exps=CPU", {"full_offload": False}),
    ],
)
def test_arguments_may_change_the_settings_that_they_name(tokcal, folder, compare, args, changes):
    usual = {"n_ubatch": 512, "speculation": "none"}
    old, new = folder(cell(**usual)), folder(cell(0.5, engine_args=args, **usual | changes))
    [row] = compare(old, new, "--by=args")["comparisons"]
    assert (row["baseline"], row["candidate"], row["ratio"]) == ("no arguments", args, 0.5)
    said = any(caveat.startswith("The arguments change") for caveat in row["caveats"])
    assert said == ("full_offload" not in changes)


@pytest.mark.parametrize("changes", [{"n_threads": 4}, NEW, {"content": "code"}])
def test_what_the_arguments_do_not_name_must_agree(tokcal, folder, changes):
    new = folder(cell(engine_args="--threads-http 2", **changes))
    result = tokcal("compare", folder(cell()), new, "--by=args", code=1)
    assert next(iter(changes)) in result.stderr


def test_markdown_has_the_verdict_and_text_stays_text(tokcal, folder):
    name = HOSTILE + " @everyone #12 https://example.com www.example.com\n# x"
    old = folder(cell(model=name, label=name))
    new = folder(cell(0.5, model=name, label=name, engine_args="- 1 | <b>", hobbled=True))
    text = tokcal("compare", old, new, "--by=args", "--fail-slower=5", "--markdown", code=1).stdout
    assert text.startswith("**Slower**: slower by more than 5 % in 1 of 1 comparisons.\n\n### ")
    live = re.sub(r"\\.", "", text).replace("&#8203;", " ")
    rows = [line for line in live.splitlines() if line.startswith("|")]
    assert len(rows) == 3 and len({row.count("|") for row in rows}) == 1
    assert not re.search(r"[<>\[\]`\x1b]|@\w|://|www\.|^# |^- -|#\d", live, re.MULTILINE)


def test_markdown_says_why_it_refuses(tokcal, folder):
    folders = folder(cell()), folder(cell(n_threads=4, **NEW))
    text = tokcal("compare", *folders, *GATE, "--markdown", code=4).stdout
    assert text.startswith("**Refused**") and "### Not compared" in text


def test_the_time_to_load_and_the_memory_are_compared(tokcal, folder, compare):
    old = folder(cell(load_s=2, peak_memory_bytes=5e9))
    new = folder(cell(1, RATES, load_s=3.5, peak_memory_bytes=6.25e9, **NEW))
    [row] = compare(old, new, "--by=build")["comparisons"]
    assert (row["baseline_load_s"], row["candidate_peak_memory_bytes"]) == (2, 6.25e9)
    titles, line = tokcal("compare", old, new, "--by=build").stdout.splitlines()[1:3]
    assert line.split()[-4:] == ["3.5", "2.0", "6.25", "5.00"] and "GPU" not in titles
