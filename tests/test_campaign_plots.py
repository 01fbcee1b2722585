"""What the plots of a campaign show, and what they own up to."""

import json
import math
import re
from xml.etree import ElementTree

import pytest
from compared import cell, draft_sweep, drafted
from sites import files


@pytest.fixture
def publish(tokcal, folder, tmp_path):
    def plots(*cells, language="en"):
        out = tmp_path / language
        tokcal("publish", folder(*cells), "--campaigns-only", "--lang", language, "--out", out)
        plots.written = files(out)
        names = [name for name in plots.written if name.endswith(".svg")]
        return {name[9:-4]: ElementTree.fromstring(plots.written[name]) for name in names}

    return plots


def of_class(svg, name):
    return [part for part in svg.iter() if name in part.get("class", "").split()]


def text(svg, name):
    return " ".join(part.text for part in of_class(svg, name))


def heights(line):
    return [float(point.split(",")[1]) for point in line.get("points").split()]


def at_once(requests, threads=8, **changes):
    sweep = f"threads={threads} parallel={requests}"
    run = {"sweep": sweep, "label": f"llama-server {sweep}", "n_ubatch": 512, "n_threads": threads}
    factor = (1 + threads / 800) / requests**0.5
    runs = cell(factor, **run | {"n_parallel": requests} | changes)
    return [run | {"total_gen_tps": run["gen_tps"] * requests} for run in runs]


def prefill(tokens, cached=0):
    track = f"prefill-{tokens}" + (f"@{cached}" if cached else "")
    rate = 1e7 / (1e4 + tokens + cached)
    return cell(test="pp", track=track, n_tokens=tokens, depth=cached, prefill_tps=rate)


def test_each_plot_says_that_13_of_16_cells_had_other_load(publish):
    setups = [(requests, threads) for requests in (1, 2, 4, 8) for threads in (1, 2, 4, 8)]
    cells = [at_once(*setup, other_load=2 * (i < 13), load_s=1) for i, setup in enumerate(setups)]
    plots = publish(*cells)
    assert {"concurrency", "rates", "load", "ratios-threads", "ratios-parallel"} <= set(plots)
    for name, svg in plots.items():
        assert "13 of 16 cells had other load" in text(svg, "note"), name
    assert publish.written["index.html"].count("13 of 16 cells had other load") == len(plots)


def test_no_point_of_a_sweep_goes_missing_in_silence(publish):
    clamped = at_once(1, n_ubatch=256, n_batch=256, context=256)
    failed = at_once(8, status="invalid:queued")
    svg = publish(clamped, at_once(2), at_once(4), failed)["concurrency"]
    assert sorted(text(svg, "tag").split()) == ["1", "2", "4"]
    assert "ubatch=256" in text(svg, "name")
    assert re.search(r"valid run: .*parallel=8.*\(invalid:queued\)", text(svg, "note"))


def test_drafts_are_plotted_for_each_text_over_its_plain_rate(publish):
    plots = publish(*draft_sweep())
    assert text(plots["draft"], "name") == "content=code content=prose without speculation"
    code, prose, _legend = (heights(line)[0] for line in of_class(plots["draft"], "baseline"))
    curves = [heights(line) for line in of_class(plots["draft"], "curve")][2:4]
    zero = 290
    assert [(zero - y) / (zero - code) for y in curves[0]] == pytest.approx([1.4, 1.6, 1.8], 0.01)
    assert [(zero - y) / (zero - prose) for y in curves[1]] == pytest.approx([1.2, 1.1, 0.8], 0.01)
    assert len(of_class(plots["step"], "baseline")) == 3
    titles = [text(plots[name], "heading") for name in ["rates", "rates-2"]]
    assert titles == ["Rates on gen-512, code", "Rates on gen-512, prose"]
    assert "ratios-content" not in plots


def test_forced_acceptance_is_in_the_plots_and_the_medians(publish):
    plots = publish(drafted(1, 0), drafted(2, 2, forced=0.75), drafted(1.5, 2))
    for name in ["draft", "rates", "ratios-speculation"]:
        assert "Forced acceptance was set" in text(plots[name], "note"), name
    rows = json.loads(publish.written["results.json"])["medians"]
    figures = {(row["measured_acceptance"], row["step_ms"], row["notes"]) for row in rows}
    assert figures == {(None, None, None), (0.8, 16, None), (0.75, 16, "forced acceptance")}


def test_turns_are_not_on_the_curve_of_cold_prefills(publish):
    turns = [prefill(tokens, cached) for tokens in (256, 1024) for cached in (4096, 32768)]
    plots = publish(prefill(256), prefill(1024), prefill(4096), *turns)
    assert [len(heights(line)) for line in of_class(plots["prefill"], "curve")] == [3]
    assert text(plots["turns"], "name") == "256 new tokens 1024 new tokens"


def test_set_ups_keep_their_colour_and_ratios_are_logarithmic(publish):
    cells = [
        cell(factor, n_threads=threads, load_s=threads, peak_memory_bytes=threads * 1e9)
        for threads, factor in [(2, 1), (1, 0.25), (4, 2), (8, 4)]
    ]
    plots = publish(*cells)
    colours = {
        name: [bar.get("class") for bar in plots[name].findall(".//{*}rect")[1:]]
        for name in ["rates", "load", "memory"]
    }
    assert len(set(colours["rates"])) == 4
    assert colours["rates"][::-1] == colours["load"] == colours["memory"]
    assert "| 8.00 | 8.0 |" in publish.written["results.md"]
    ticks = {float(t.text): float(t.get("x")) for t in of_class(plots["ratios-threads"], "tick")}
    per_doubling = [(x - ticks[1]) / math.log2(ratio) for ratio, x in ticks.items() if ratio != 1]
    assert len(per_doubling) >= 3 and max(per_doubling) - min(per_doubling) < 2


OVERLAPS = """[...document.querySelectorAll("svg")].flatMap((svg) => {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].map((t) => [t, t.getBoundingClientRect()]);
    return texts.filter(([text, a]) =>
        a.left < frame.left - 1 || a.right > frame.right + 1 || a.bottom > frame.bottom + 1 ||
        texts.some(([other, b]) => other !== text &&
            a.left + 1 < b.right && b.left + 1 < a.right &&
            a.top + 4 < b.bottom && b.top + 4 < a.bottom)
    ).map(([text]) => text.textContent);
})"""


@pytest.mark.parametrize("language", ["en", "de"])
def test_no_labels_overlap(publish, browser, tmp_path, language):
    crowd = [at_once(n, threads, other_load=2) for n in (1, 2, 16, 32) for threads in (1, 2, 4)]
    spoilt = at_once(64, status="failed")
    turns = prefill(256, 4096), prefill(256, 32768)
    publish(*crowd, spoilt, *draft_sweep(), drafted(9, 8, forced=1), *turns, language=language)
    page = browser.new_page(offline=True)
    page.goto((tmp_path / language / "index.html").as_uri())
    assert page.evaluate(OVERLAPS) == []
