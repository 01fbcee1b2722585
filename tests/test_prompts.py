"""The built-in prompts and the user's own, as a server gets them."""

import json

import pytest
from campaigns import ONCE
from mock_server import Refusal, ending, words

SECRET = "What does the ledger of Example Ltd say about März?"
ASKED = [{"role": "user", "content": SECRET}]
LONGER = [{"role": "system", "content": "Be brief."}, *ASKED]


def sent(request):
    """The messages without the nonce."""
    first, *rest = request.body["messages"]
    label, content = first["content"].split("\n", 1)
    assert label.startswith("[run:")
    return [first | {"content": content}, *rest]


@pytest.mark.parametrize(
    ("name", "text", "chat"),
    [
        ("p.txt", f"\ufeff{SECRET}\r\n\r\nAnother\r\n", ASKED),
        ("p.txt", "a\n\nb\n---\nc", [{"role": "user", "content": "a\n\nb"}]),
        ("p.txt", "[INST] {x}", [{"role": "user", "content": "[INST] {x}"}]),
        ("p", json.dumps({"prompt": SECRET}) + "\n" + json.dumps({"text": "b"}), ASKED),
        ("p.jsonl", json.dumps({"messages": [*LONGER, {"role": "gpt", "content": "x"}]}), LONGER),
        ("p.jsonl", json.dumps({"turns": [SECRET, "And then?"]}), ASKED),
        ("p.jsonl", json.dumps(LONGER) + "\n" + json.dumps(ASKED), LONGER),
        ("p.json", json.dumps(LONGER, indent=1), LONGER),
        ("p.json", json.dumps([{"conversations": [{"from": "human", "value": SECRET}]}]), ASKED),
        ("p.json", json.dumps([{"role": "user", "content": [{"text": SECRET}]}]), ASKED),
    ],
)
def test_forms(mock, attach, tmp_path, name, text, chat):
    (tmp_path / name).write_text(text)
    attach("gen-32", options=(*ONCE, "--prompts", tmp_path / name))
    assert sent(mock.requests[0]) == chat


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "p.jsonl: the file holds no prompt"),
        ('{"prompt": "a"}\n{"prompt": "b', "p.jsonl:2:"),
        ('{"prompt": "a"}\n\n{"question": "b"}', 'p.jsonl:3: expected "messages"'),
        ('{"messages": [{"role": "system", "content": "a"}]}', "no message of the user's"),
        ('{"messages": [{"role": "user", "content": [{"image_url": "a"}]}]}', "text alone"),
        ('{"messages": [{"role": "tool", "content": "a"}]}', "message 1 needs the role"),
        ('"a"\n' * 10001, "limit of 10000 prompts"),
    ],
    ids=range(7),
)
def test_refusals(tokcal, tiny, tmp_path, text, message):
    (tmp_path / "p.jsonl").write_text(text)
    args = ("--engine", "llama-server", "--model", tiny, "--prompts", tmp_path / "p.jsonl")
    assert message in tokcal("run", "--dry-run", *args, code=1).stderr


def test_runs_take_turns_and_warm_ups_and_prefills_keep_filler(mock, attach):
    options = ("--content", "code,prose", "--runs", 2, "--starts", 1, "--warmup", 1, "--no-pause")
    runs = attach("gen-32", "prefill-1k", options=options)
    real = [request for request in mock.requests if "ignore_eos" not in request.body]
    assert len({sent(request)[0]["content"] for request in real}) == len(real) == 4
    assert {(run["test"], run["content"]) for run in runs} == {
        ("tg", "code"),
        ("tg", "prose"),
        ("pp", None),
    }


def test_the_text_stays_private_and_cannot_change(timed, mock, attach, tmp_path):
    prompts = tmp_path / "p.txt"
    prompts.write_text(SECRET)
    [filler] = attach("gen-32")
    mock.script = lambda request: [Refusal(400, {"error": f"cannot answer {request.text}"})]
    run = attach("gen-32", options=(*ONCE, "--prompts", prompts), code=1)[-1]
    assert "cannot answer" in run["reason"]
    assert len(run["prompts_hash"]) == 16
    assert run["protocol_hash"] != filler["protocol_hash"]
    assert not any("ledger" in path.read_text() for path in attach.out.rglob("*.*"))
    assert "changed" not in timed("run", "--resume", "--out", attach.out, code=1).stderr
    prompts.write_text("Something else")
    assert "the prompts' hash" in timed("run", "--resume", "--out", attach.out, code=1).stderr


def test_a_longer_prompt_may_take_longer(mock, attach, tmp_path):
    (tmp_path / "p.txt").write_text("Short\n" + "long " * 8000)
    mock.script = lambda request: [*words(32, request.tokens / 8000), *ending(request, 32)]
    options = ("--runs", 2, "--warmup", 0, "--no-pause", "--timeout", 0.5)
    runs = attach("gen-32", options=(*options, "--prompts", tmp_path / "p.txt"))
    assert [(run["status"], run["stalled_s"] or 0) for run in runs] == [("ok", 0)] * 2
    assert runs[1]["ttft_ms"] > 1200
