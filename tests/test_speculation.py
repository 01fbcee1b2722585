"""Measuring speculation: on a real llama-server, and on stand-ins for the other engines."""

import json
import re
import shutil

import pytest
import stand_in
from campaigns import ONCE, PATIENT, measured, read_runs, run_track
from conftest import Tokcal
from served import serve
from test_adapters import spec_of, weights  # noqa: F401 (a fixture)

LLAMA = ("--engine", "llama-server", "--threads", 1, "--context", 512, *PATIENT)
KIND = ("speculation", "draft_max", "draft_model", "content")


def told(run, keys=KIND):
    return tuple(run[key] for key in keys)


def server_rates(folder):
    logs = "".join(log.read_text(errors="replace") for log in (folder / "logs").iterdir())
    times = re.findall(r" {2}eval time = +([\d.]+) ms / +(\d+) tokens", logs)
    return [1000 * (int(tokens) - 1) / float(ms) for ms, tokens in times]


@pytest.fixture(scope="module")
def headed(root, tmp_path_factory):
    """Real configs name the head by mtp_num_hidden_layers."""
    folder = tmp_path_factory.mktemp("mtp")
    config = json.loads((root / "tests/fixtures/speculation/tiny-mtp-config.json").read_text())
    config["mtp_num_hidden_layers"] = config.pop("num_nextn_predict_layers")
    config |= {"hidden_size": 256, "intermediate_size": 256}
    (folder / "config.json").write_text(json.dumps(config))
    Tokcal(folder)("synth", folder / "config.json", "--out", folder / "mtp.gguf")
    return folder / "mtp.gguf"


def test_a_head_is_known_and_written(tokcal, headed, tmp_path):
    def layers(model):
        shape = json.loads(tokcal("inspect", model, "--json").stdout)
        return shape["n_layers"], shape["n_mtp_layers"]

    tokcal("synth", headed, "--layers", 8, "--out", tmp_path / "cut.gguf")
    tokcal("synth", headed, "--layers", 8, "--mtp", "on", "--out", tmp_path / "kept.gguf")
    models = [
        headed,
        headed.with_name("config.json"),
        tmp_path / "cut.gguf",
        tmp_path / "kept.gguf",
    ]
    assert [layers(model) for model in models] == [(4, 1), (4, 1), (8, 0), (8, 1)]
    assert [layers(name)[1] for name in ("qwen3.6-35b-a3b", "qwen3-coder-next")] == [1, None]
    refusal = tokcal("synth", "tiny", "--mtp", "on", "--out", tmp_path / "no.gguf", code=1)
    assert "cannot add an MTP head" in refusal.stderr


def test_a_sweep_with_forced_acceptance(tokcal, headed, tmp_path):
    sweep = ("--speculation", "none,mtp", "--draft-max", "2,4", "--acceptance", 0.5)
    runs = run_track(tokcal, tmp_path / "out", "gen-31", *LLAMA, "--model", headed, *sweep)
    runs = {run["sweep"]: run for run in measured(runs)}
    plain = runs.pop("speculation=none")
    assert told(plain, (*KIND, "acceptance", "step_ms")) == ("none", *[None] * 5)
    assert sorted(runs) == ["speculation=mtp draft_max=2", "speculation=mtp draft_max=4"]
    for run in runs.values():
        assert told(run, ("acceptance", "acceptance_forced", "content")) == (0.5, True, None)
        tokens_a_step = 1 + run["draft_max"] / 2
        assert run["step_ms"] * run["gen_tps"] / 1000 == pytest.approx(tokens_a_step, rel=0.1)
        assert run["draft_accepted"] / run["draft_tokens"] == pytest.approx(0.5, abs=0.06)


def test_a_draft_and_its_baseline_get_real_prompts(tokcal, tiny, tmp_path):
    shutil.copy(tiny, tmp_path / "Small.gguf")
    (tmp_path / "c.yaml").write_text(
        f"{{engines: [llama-server], models: [{tiny}], speculation: [none, draft],"
        " draft_model: Small.gguf, draft_p_min: 0.001, threads: 1, context: 1k}"
    )
    out, env = tmp_path / "out", {"HOME": str(tmp_path)}
    runs = measured(run_track(tokcal, out, "gen-16@512", tmp_path / "c.yaml", *PATIENT, env=env))
    assert {told(run) for run in runs} == {
        ("none", None, None, "mixed"),
        ("draft", 3, "Small.gguf", "mixed"),
    }
    assert [run["depth"] for run in runs] == [pytest.approx(512, rel=0.03)] * 2
    assert len({run["weights_placement"] for run in runs}) == 1
    assert not any(str(tmp_path) in path.read_text() for path in out.glob("*.*"))
    tokcal("run", "--resume", "--out", out, env=env)


def test_ngrams_by_an_argument_are_recorded_and_start_afresh(tokcal, tiny, tmp_path):
    args = (*LLAMA, "--model", tiny, "--arg=--spec-type", "--arg=ngram-mod")
    tokcal("run", *args, "--track", "gen-16", "--runs", 2, "--no-pause", "--out", tmp_path / "on")
    runs = read_runs(tmp_path / "on")
    assert {told(run) for run in runs} == {("ngram", 64, None, "mixed")}
    # Each run has a start of its own, and so has a repeat on a busy machine.
    assert [run["warmup"] for run in runs] == [True, False] * max(len(runs) // 2, 2)
    [run] = run_track(tokcal, tmp_path / "off", "gen-16", *args, "--speculation", "none", code=1)
    assert (run["status"], run["reason"]) == (
        "invalid:settings",
        "speculation is ngram, not none as asked",
    )


def test_an_attached_llama_server_is_asked(tokcal, headed, tmp_path):
    with serve(headed, 512, "--spec-type", "draft-mtp", "-lv", 4) as server:
        for engine in "llama-server", "openai":
            target = ("--engine", engine, "--url", f"http://127.0.0.1:{server.port}", *PATIENT)
            run = run_track(tokcal, tmp_path / engine, "gen-8", *target)[-1]
            assert told(run) == ("mtp", None, None, "mixed")
            assert run["draft_tokens"] > 0


@pytest.mark.parametrize(
    ("kind", "reason"), [("mtp", "no MTP head"), ("mpt", "no speculation mpt; it has none,")]
)
def test_what_cannot_draft_is_skipped(tokcal, tiny, tmp_path, kind, reason):
    args = (*LLAMA, "--model", tiny, "--speculation", kind)
    [run] = run_track(tokcal, tmp_path / "out", "gen-16", *args, code=1)
    assert run["status"] == "skip:load_fail"
    assert reason in run["reason"]


@pytest.mark.parametrize(
    ("engine", "flags", "message"),
    [
        ("llama-bench", "--speculation mtp", "llama-bench has no setting speculation"),
        ("lemonade", "--speculation none,mtp", "lemonade has no setting speculation"),
        ("ollama", "--speculation ngram", "only by mtp"),
        ("ollama", "--speculation mtp --acceptance 0.5", "ollama has no setting acceptance"),
        ("llama-server", "--draft-max 2", "draft_max needs a speculation"),
        ("llama-server", "--speculation draft", "needs a draft_model"),
        ("llama-server", "--speculation off", "is no kind"),
        ("llama-server", "--speculation draft --draft-model a/m.gguf,b/m.gguf", "two drafts"),
        ("llama-server", "--content code,prose --budget 1", "the easiest text"),
        ("llama-server", "--content poetry", 'unknown value "poetry"'),
    ],
)
def test_refusals(tokcal, tiny, engine, flags, message):
    result = tokcal("run", "--dry-run", "--engine", engine, "--model", tiny, *flags.split(), code=1)
    assert message in result.stderr


VLLM_LOG = """non-default args: {'speculative_config': {'synthetic_acceptance_length': 2.0}}
with config: speculative_config=SpeculativeConfig(method='mtp', model=None, num_spec_tokens=2)"""
SGLANG_COUNTS = {
    "spec_num_proposed_drafts": 30,
    "spec_num_correct_drafts": 16,
    "spec_verify_ct": 15,
}


def test_the_other_engines_are_told_and_asked(tokcal, weights, tmp_path):  # noqa: F811
    def launch(engine, spec, *flags, code=0):
        folder = tmp_path / f"{engine}{code}"
        folder.mkdir()
        args = ("--engine", engine, "--program", stand_in.install(spec, folder), "--model", weights)
        run = run_track(tokcal, folder / "out", "gen-32", *args, *PATIENT, *flags, code=code)[-1]
        return run, stand_in.seen(folder)

    forced = ("--speculation", "mtp", "--draft-max", 2, "--acceptance", 0.5)
    run, seen = launch("vllm", spec_of("vllm") | {"log": VLLM_LOG}, *forced)
    assert ".method mtp --speculative-config.num_speculative_tokens 2" in seen[0]["argv"]
    assert told(run, ("speculation", "acceptance", "acceptance_forced")) == ("mtp", 0.5, True)
    run, _ = launch("vllm", spec_of("vllm"), *forced, code=1)
    assert run["reason"] == "speculation is none, not mtp as asked"

    info = {"speculative_algorithm": "EAGLE", "speculative_num_draft_tokens": 3}
    events = [{"choices": [], "sglext": {"spec_tokens_details": SGLANG_COUNTS}}]
    run, seen = launch(
        "sglang", spec_of("sglang", "/server_info", info) | {"events": events}, *forced
    )
    assert "--speculative-algorithm NEXTN --speculative-num-steps 2" in seen[0]["argv"]
    assert seen[0]["env"]["SGLANG_SIMULATE_ACC_LEN"] == "2"
    assert told(run, ("speculation", "draft_tokens", "draft_accepted")) == ("mtp", 30, 16)
    assert run["step_ms"] == pytest.approx(1000 / run["gen_tps"] * 31 / 15)

    run, seen = launch("mlx", spec_of("mlx"), "--speculation", "draft", "--draft-model", weights)
    assert f"--draft-model {weights} --num-draft-tokens 3" in seen[0]["argv"]
    assert (told(run), seen[-1]["path"]) == (("draft", 3, "tiny", "mixed"), "/v1/chat/completions")


def test_an_attached_vllm_shows_that_it_drafts(tokcal, tmp_path):
    metric = 'vllm:spec_decode_num_accepted_tokens_per_pos_total{engine="0",position="%d"} 0\n'
    metrics = "vllm:spec_decode_num_drafts_total 0\n" + metric % 0 + metric % 1
    with stand_in.serving(spec_of("vllm", "/metrics", metrics), tmp_path) as url:
        run = run_track(tokcal, tmp_path / "out", "gen-32", "--engine", "vllm", "--url", url)[-1]
    assert told(run) == ("unnamed", 2, None, "mixed")


@pytest.mark.parametrize(
    ("version", "flags", "expected", "sent"),
    [
        ("0.33.0", (), ("mtp", 4, None, "mixed"), None),
        ("0.33.0", ("--speculation", "none"), ("none", None, None, None), 0),
        ("0.33.0", ("--speculation", "mtp", "--draft-max", 2), ("mtp", 2, None, "mixed"), 2),
        ("0.24.0", (), ("none", None, None, None), None),
    ],
)
def test_an_ollama_tag_that_drafts(tokcal, tmp_path, version, flags, expected, sent):
    class Loading(stand_in.Handler):
        def read_body(self):
            body = super().read_body()
            loaded = [] if body.get("keep_alive") == 0 else [{"name": "q", "size_vram": 0}]
            replies["/api/ps"] = {"models": loaded}
            return body

    info = {"general.architecture": "qwen35", "qwen35.nextn_predict_layers": 1}
    shown = {"model_info": info, "parameters": "top_k   20\ndraft_num_predict   4"}
    replies = {"/api/version": {"version": version}, "/api/show": shown, "/api/generate": {}}
    with stand_in.serving({"replies": replies}, tmp_path, Loading) as url:
        args = ("--engine", "ollama", "--url", url, "--model", "q", *PATIENT, *flags)
        run = run_track(tokcal, tmp_path / "out", "gen-32", *args)[-1]
    assert told(run) == expected
    assert stand_in.seen(tmp_path)[-1]["options"].get("draft_num_predict") == sent


@pytest.mark.slow
def test_a_real_draft_agrees_with_the_server(tokcal, tmp_path):
    """TOKCAL_TARGET and TOKCAL_DRAFT name GGUFs, such as SmolLM2-360M's and SmolLM2-135M's."""
    if "TOKCAL_DRAFT" not in tokcal.env:
        pytest.skip("no real draft model is named")
    models = ("--model", tokcal.env["TOKCAL_TARGET"], "--draft-model", tokcal.env["TOKCAL_DRAFT"])
    accepted = {}
    for content in "code", "prose":
        flags = ("--speculation", "draft", "--content", content, "--track", "gen-128", *ONCE)
        tokcal("run", *LLAMA, *models, *flags, "--out", tmp_path / content)
        run = read_runs(tmp_path / content)[-1]
        assert run["gen_tps"] == pytest.approx(server_rates(tmp_path / content)[-1], rel=0.01)
        accepted[content] = run["draft_accepted"] / run["draft_tokens"]
    assert accepted["code"] > accepted["prose"] > 0.1
