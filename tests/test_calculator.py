"""The page's calculator, in headless Chromium."""

import csv
import json
import math
import random
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from conftest import ROOT, Tokcal
from sites import HOSTILE, one_machine
from stores import REFIT
from tables import PUBLISHED, as_csv

QUANTS = {
    "": ["", "", "Q8_0", "Q6_K", "Q4_0", "IQ4_XS", "Q2_K", "UD-Q4_K_XL", "IQ1_M", "BF16"],
    "ollama": ["", "Q8_0"],
    "mlx": ["", "MLX-8bit"],
    "vllm": ["", "FP8", "AWQ"],
}
CACHES = {"": ["", "", "q8_0", "q4_0"], "ollama": ["", "q8_0"], "mlx": [""], "vllm": ["", "fp8"]}
# Follows an address, and gives the reply with what the page then says.
ASK = """addresses => addresses.map(address => {
    let reply;
    const section = document.getElementById("calculator");
    section.addEventListener("answered", event => reply = event.detail, {once: true});
    history.replaceState(null, "", "#" + address);
    dispatchEvent(new Event("hashchange"));
    return JSON.stringify({...reply, status: section.querySelector(".status").textContent,
        marks: [...section.querySelectorAll(".asterisks li")].map(item => item.textContent)});
})"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calculator")
    Tokcal(folder)("publish", "--lang", "en", "--lang", "de", "--out", folder / "site")
    return folder / "site"


@pytest.fixture
def visit(browser):
    """The page must ask for nothing else, and log nothing."""
    events = []

    def open_page(folder, address="", **options):
        page = browser.new_page(offline=True, **options)
        page.on("request", lambda r: "index.html" in r.url or events.append(r.url))
        for name in ["console", "pageerror", "dialog"]:
            page.on(name, lambda event: events.append(str(event)))
        page.goto(f"{(folder / 'index.html').as_uri()}#{address}")
        if options.get("java_script_enabled", True):
            page.wait_for_selector(".status:not(:empty)")
        return page

    yield open_page
    assert events == []


def catalogue(name):
    with (ROOT / f"configs/{name}.csv").open() as file:
        return [row for row in csv.DictReader(file) if not row.get("for_tests")]


def draw_questions(seed, count):
    rng = random.Random(seed)
    models, devices = catalogue("models"), catalogue("devices")
    # Processors are many, and much alike.
    devices = [row for row in devices if row["kind"] != "cpu" or row["memory_gb"]]
    for _ in range(count):
        ask = rng.choices(["answer", "models", "devices", "plan"], [88, 2, 2, 8])[0]
        engine = rng.choices(list(QUANTS), [14, 2, 2, 2])[0] if ask != "plan" else ""
        question = {"ask": ask, "engine": engine, "quant": rng.choice(QUANTS[engine])}
        question["context"] = rng.choice([1, 2048, 4096, 8192, 32768, rng.randrange(1, 70000)])
        question["parallel"] = rng.choice([""] * 6 + [4, 32])
        if ask != "models" and rng.random() < 0.85:
            question["model"] = rng.choice(models)["model"]
        elif ask != "models":
            question["params"] = rng.choice([0.5, 7, 14.5, 30, 120])
            question |= (
                rng.choice([{}, {"active_params": 3}, {"size": 9.5}]) if ask != "plan" else {}
            )
        if ask == "plan":
            question |= {"kv_bits": rng.choice(["", 8]), "overhead": rng.choice(["", 0, 25])}
            if "params" in question:
                question |= {"layers": 48, "kv_heads": 8, "head_dim": 128, "quant": "Q6_K"}
        else:
            question["cache_type"] = rng.choice(CACHES[engine])
            question["ram"] = rng.choice(["", 64, 32, 128])
            question["ram_bandwidth"] = rng.choice([""] * 5 + [89.6])
        if ask in {"answer", "models"}:
            question |= draw_machine(rng, devices, engine)
        yield {key: value for key, value in question.items() if value != ""}


def draw_machine(rng, devices, engine):
    if rng.random() < 0.12:
        kind = rng.choice(["discrete", "laptop", "unified", "apple", "cpu"])
        return {
            "kind": kind,
            "memory": rng.choice([8, 24, 96]),
            "bandwidth": rng.randrange(40, 999),
        }
    device = rng.choice([d for d in devices if engine != "mlx" or d["kind"] == "apple"])
    is_card = device["kind"] == "discrete"
    return {
        "device": device["device"],
        "memory": rng.choice(["", *device["memory_options"].split()]),
        "gpus": rng.choice(["", "", "", 2, 4]) if is_card or rng.random() < 0.05 else "",
        "backend": rng.choice([""] * 8 + ["vulkan", "cpu"]),
    }


def command_line(tokcal, question, *more):
    words = ["memory" if question["ask"] == "plan" else "predict", "--json", *more]
    for key, value in question.items():
        if key == "model":
            words.append(value)
        elif key != "ask":
            words += [f"--{key.replace('_', '-')}", f"{value}{'B' * key.endswith('params')}"]
    result = tokcal(*words, code=None)
    assert result.returncode in {0, 1, 2}, result.stderr
    return None if result.returncode else json.loads(result.stdout)


def assert_same(page, line):
    """Every figure and name that both have."""
    shared = page.keys() & line.keys() - {"reason", "asterisk", "asterisks", "notes", "fit"}
    assert len(shared) >= 3
    for key in shared - {"command_note"}:
        if isinstance(line[key], dict):
            assert_same(page[key], line[key])
        elif isinstance(line[key], int | float):
            assert math.isclose(page[key], line[key], rel_tol=1e-9, abs_tol=1e-9), key
        else:
            assert (page[key] or None) == line[key], key


def assert_agree(question, page, line):
    assert ("refusal" in page) == (line is None), page["status"]
    if line is None:
        return
    if question["ask"] in {"models", "devices"}:
        assert len(page["rows"]) == len(line[question["ask"]])
        for ours, theirs in zip(page["rows"], line[question["ask"]], strict=True):
            assert_same({k: v for k, v in ours.items() if k != "memory_gb" or k in theirs}, theirs)
        return
    assert_same(page, line)
    assert bool(page.get("speculative")) == bool(line.get("speculative"))
    for ours, theirs in zip(page.get("fit", []), line.get("fit", []), strict=True):
        assert_same(ours, theirs)
    if question["ask"] == "answer":
        assert len(page["marks"]) == len(line["asterisks"]) or not line["predicted_tps"]
        # The page groups thousands, and names no options.
        said = re.sub(r"(?<=\d),(?=\d)", "", page["status"]).lower()
        assert said.startswith(f"{line['verdict']}: {line['reason'].split('; ')[0]}".lower())


def compare(page, tokcal, questions, *more):
    replies = page.evaluate(ASK, [urlencode(question) for question in questions])
    with ThreadPoolExecutor(2) as pool:
        lines = list(pool.map(lambda question: command_line(tokcal, question, *more), questions))
    faults = []
    for question, reply, line in zip(questions, replies, lines, strict=True):
        try:
            assert_agree(question, json.loads(reply), line)
        except (AssertionError, TypeError) as fault:
            faults.append(f"{urlencode(question)}: {str(fault).splitlines()[0][:200]}")
    assert not faults, "\n".join(faults)
    return lines


def test_500_questions_get_the_command_lines_answers(visit, site, plain):
    lines = compare(visit(site), plain, list(draw_questions(1, 500)))
    assert sum(bool(line and line.get("predicted_tps")) for line in lines) > 150
    assert sum(bool(line and line.get("ram_share") and line.get("command")) for line in lines) > 15
    assert 0 < lines.count(None) < 100


def test_it_takes_the_command_lines_names(visit, site, plain):
    names = ["3060 + 32GB", "RTX 5080 + RTX 3090", "2x 3090 + 64GB DDR4", "M3 Ultra 512", "m1-max"]
    names += ["7950X + 4080, 64GB DDR5-6000", "DDR5-6400 384GB, 16 channels", "M2 Max CPU", "H100"]
    names += ["i7-13700K 64GB DDR4", "RTX 4090 48GB", "3090 banana"]
    question = {"ask": "answer", "model": "qwen3-32b", "context": 4096}
    lines = compare(visit(site), plain, [question | {"device": name} for name in names])
    assert lines.count(None) == 2
    german = visit(site / "de", urlencode(question | {"device": "3060 with 32GB"}))
    assert "32 GB gelten als Arbeitsspeicher" in german.locator(".calc .result").text_content()


def test_it_gives_speculation_as_the_command_line_does(visit, site, plain):
    question = {"ask": "answer", "model": "qwen3.8-27b", "device": "rtx-3090", "context": 8192}
    changes = [{}, {"speculation": "mtp"}, {"speculation": "mtp", "draft_max": 2}]
    page = visit(site, urlencode(question))
    assert "tokens/s in code" in page.locator(".calc .result").text_content()
    lines = compare(page, plain, [question | change for change in changes])
    assert all(line["speculative"] for line in lines)


def test_the_page_follows_the_constants_that_it_is_given(visit, plain, tmp_path):
    plain("publish", "--constants", PUBLISHED, "--out", tmp_path / "site")
    questions = [question for question in draw_questions(2, 40) if question["ask"] == "answer"]
    compare(visit(tmp_path / "site"), plain, questions, "--constants", PUBLISHED)


def test_it_knows_a_calibrated_machine_and_further_catalogues(visit, plain, tmp_path):
    (tmp_path / "rows.csv").write_text(as_csv(one_machine()))
    plain("fit", tmp_path / "rows.csv", REFIT / "slow-4090.log")
    card = {"device": "my-card", "name": HOSTILE.replace("\x1b", ""), "kind": "discrete"}
    (tmp_path / "cards.csv").write_text(as_csv([card | {"memory_gb": 20, "bandwidth_gbs": 500}]))
    more = ["--devices", tmp_path / "cards.csv"]
    plain("publish", *more, "--out", tmp_path / "site")
    page = visit(tmp_path / "site")
    question = {"ask": "answer", "model": "qwen3-4b", "context": 4096}
    devices = ["my-box", "rtx-4090", "my-card"]
    lines = compare(page, plain, [question | {"device": device} for device in devices], *more)
    assert all(line["predicted_tps"] > 1 for line in lines)
    assert [line["machine"] for line in lines] == ["rows.csv", None, None]
    assert [machine["machine"] for machine in lines[1]["machines"]] == ["slow-4090.log"]
    assert card["name"] in page.locator(".status").text_content()


def test_by_keyboard_from_a_rough_name_to_an_address_to_share(visit, site, plain):
    page = visit(site)
    page.get_by_label("Model", exact=True).focus()
    for text, key in [("Qwen3 32B", "Tab"), ("RTX 409", "Tab")]:
        page.keyboard.press("Control+A")
        page.keyboard.type(text)
        page.keyboard.press(key)
    assert "Did you mean" in page.locator(".status").text_content()
    page.get_by_role("button", name="GeForce RTX 4090", exact=True).press("Enter")
    line = command_line(plain, {"ask": "answer", "model": "qwen3-32b", "device": "rtx-4090"})
    shown = page.locator(".calc .result").text_content()
    assert f"{line['predicted_tps']:.1f}" in shown and " ".join(line["command"]) in shown

    page.wait_for_url(re.compile("device=rtx-4090"))
    assert visit(site, page.url.split("#")[1]).locator(".calc .result").text_content() == shown
    page.get_by_role("link", name="Deutsch").click()
    german = f"{line['predicted_tps']:.1f}".replace(".", ",")
    page.locator(".calc dd", has_text=german).wait_for()
    assert page.locator(".status b").text_content() == "Läuft gut"


def test_a_lists_row_leads_to_the_same_speed(visit, site):
    page = visit(site, "ask=devices&model=gpt-oss-120b&context=8192")
    page.get_by_role("button", name="Show all").click()
    rows = page.locator(".calc tbody tr")
    picked = [rows.first, *(rows.filter(has_text=text).first for text in ["\u00d7", "RAM", "M4"])]
    links = [
        (row.locator("a").get_attribute("href"), row.locator("b").inner_text()) for row in picked
    ]
    for address, speed in links:
        page.evaluate(ASK, [address[1:]])
        assert page.locator(".calc dd").first.inner_text().split()[0].rstrip("*") == speed.rstrip(
            "*"
        )


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("model=<img src=x onerror=alert(1)>&device=m4-pro-20c", "No model is called “<img src=x"),
        (
            "model=phi-4&device=m4-pro-20c&context=-5",
            "Context (tokens): give a whole number from 1 to",
        ),
        ("model=phi-4&device=m4-pro-20c&gpus=1e9", "Cards: give a whole number from 1 to 256"),
        ("model=phi-4&device=m4-pro-20c&gpus=2", "Only graphics cards"),
        ("model=phi-4&device=m4-pro-20c&quant=no&engine=no&backend=no", "Q4_K_M"),
        ("device=m4-pro-20c", "Name a model"),
        ("model=phi-4&device=GeForce RTX 40", "Did you mean"),
        ("model=phi-4&device=H100", "These differ in speed"),
        ("model=phi-4&device=2x 3090&gpus=3", "two numbers of cards"),
        ("model=phi-4", "Name a device"),
        ("params=8&size=4000&device=m4-pro-20c", "4000 bits for each"),
    ],
)
def test_what_cannot_be_answered_is_said(visit, site, address, words):
    page = visit(site, f"ask=answer&{address}" + "&context=4096" * ("context" not in address))
    assert words in page.locator(".status").text_content()


@pytest.mark.parametrize("language", ["", "de"])
def test_on_a_phone_nothing_sticks_out(visit, site, language):
    page = visit(site / language, viewport={"width": 360, "height": 740})
    for radio in page.locator(".tabs label").all():
        radio.click()
        assert page.locator(".calc .details > *").count() > 1
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_page_is_small_and_keeps_its_tables_without_javascript(visit, site):
    assert (site / "index.html").stat().st_size < 1.5e6
    page = visit(site, java_script_enabled=False)
    assert page.locator("#overview tbody tr:visible").count() > 10
    assert page.locator("input:visible").count() == 0
