"""Speculation in tokcal compare: speed-ups on the same text, and acceptance that was forced."""

import pytest
from compared import NEW, cell, draft_sweep, drafted


def test_speed_ups_are_against_the_plain_run_on_the_same_text(folder, compare):
    runs = folder(*reversed(draft_sweep()))
    for by in ["speculation", "draft_max"]:
        result = compare(runs, "--by", by)
        ratios = sorted((row["content"], round(row["ratio"], 6)) for row in result["comparisons"])
        code, prose = [1.4, 1.6, 1.8], [0.8, 1.1, 1.2]
        assert ratios == [("code", x) for x in code] + [("prose", x) for x in prose]
        assert {row["baseline"] for row in result["comparisons"]} == {"speculation=none"}
        assert result["not_compared"] == []


def test_draft_lengths_are_ranked_for_each_text(folder, compare):
    ranking = compare(folder(*draft_sweep()))["ranking"]
    best = {row["content"]: row for row in ranking if row["verdict"] == "fastest"}
    assert "draft_max=4" in best["code"]["sweep"] and "draft_max=1" in best["prose"]["sweep"]
    assert (best["code"]["speedup"], best["prose"]["speedup"]) == pytest.approx((1.8, 1.2))
    assert (best["code"]["measured_acceptance"], best["code"]["step_ms"]) == (0.8, 20)


@pytest.mark.parametrize(
    ("by", "old", "new", "named"),
    [
        ("speculation", drafted(1, 0, "code"), drafted(2, 3, "prose"), "content (prose"),
        ("speculation", drafted(1, 0, None), drafted(2, 3, "code"), "against none)"),
        ("build", drafted(1, 3), drafted(2, 3, forced=0.7, **NEW), "acceptance"),
        ("build", drafted(1, 3), drafted(2, 3, acceptance_forced=True, **NEW), "acceptance_forced"),
        ("build", drafted(1, 0), drafted(2, 3, **NEW), "speculation (mtp against none)"),
    ],
)
def test_unlike_acceptance_is_not_compared(tokcal, folder, by, old, new, named):
    assert named in tokcal("compare", folder(old), folder(new), "--by", by, code=1).stderr


def test_forced_acceptance_is_said_and_ranked_apart(folder, compare):
    forced = [drafted(3, 2, forced=0.9), drafted(2, 2, forced=0.5)]
    runs = folder(*forced, drafted(1.5, 2), drafted(1, 0))
    ranking = compare(runs)["ranking"]
    assert [row["tps"] for row in ranking] == [150, 100, 200, 100, 300, 100]
    rows = compare(runs, "--by=speculation")["comparisons"]
    assert {row["ratio"]: row["notes"] for row in rows} == {
        3: "forced acceptance",
        2: "forced acceptance",
        1.5: None,
    }


def test_a_turn_is_not_compared_with_a_cold_prefill(folder, compare):
    cold = {"test": "pp", "n_tokens": 256, "track": "prefill-256", "depth": 0, "prefill_tps": 900}
    turn = cold | {"track": "prefill-256@32k", "depth": 32768, "prefill_tps": 300}
    result = compare(folder(cell(**cold), cell(**turn)), folder(cell(**turn, **NEW)), "--by=build")
    [row] = result["comparisons"]
    assert row["ratio"] == 1 and "new tokens after the cached" in " ".join(row["caveats"])
