"""A campaign's file and flags: mistakes are named before anything is measured."""

import os
import pty
import socket

import pytest
from campaigns import ONCE, start

GOOD = "engines: [llama-bench]\nmodels: [tiny.gguf]\n"
MISTAKES = {
    GOOD + "warmpu: 1": ':3:1: unknown key "warmpu"; did you mean "warmup"?',
    GOOD + "tracks: [gen-512, prefil-1k]": ':3:19: unknown track "prefil-1k"',
    GOOD + "runs: 0": ":3:7: runs:",
    GOOD + "runs: 1\nruns: 2": ':4:1: the key "runs" is given twice',
    GOOD + "no_pause: flase": ":3:11: no_pause:",
    GOOD + "protocol: fats": ':3:11: unknown protocol "fats"',
    GOOD + "device: rtx-3009": ":3:9: unknown device",
    GOOD + "shard: 3/2": ":3:8: expected I/N",
    GOOD + "tracks: [a": "not valid YAML",
    GOOD + "name: " + "[" * 5000: "nested deeper than the limit",
    GOOD + "#" * 2_000_000: "limit",
    "": ":1:1: expected",
    "models: [tiny.gguf]": 'needs "engines"',
    "engines: [llama-bench]": ":1:11: llama-bench has no model",
    "engines: [llama-sever]": ':1:11: unknown engine "llama-sever"; did you mean "llama-server"?',
    "engines: [llama-bench, llama-bench]": ":1:24: llama-bench is given twice",
    "engines: [openai]": "needs the URL",
    "engines: [{name: openai, url: 'http://ann:secret@127.0.0.1'}]": "no password",
    "engines: [{name: llama-server, program: no-such-program}]": "no-such-program was not found",
    "engines: [{name: llama-server, args: [--host=0.0.0.0]}]": "--host is refused",
    "engines: [llama-bench]\nmodels: [none.gguf]": ":2:10: ",
    "engines: [llama-bench]\nmodels: [short.gguf]": "short.gguf",
    "engines: [llama-bench]\nmodels: [tiny.gguf, tiny.gguf]": "two models are called tiny",
    "engines: [llama-bench]\nmodels: [{path: tiny.gguf, sha256: ab}]": "not the one stated",
    "engines: [llama-bench]\nmodels: [{path: tiny.gguf, engines: [x]}]": '"x" is no engine',
}


@pytest.fixture
def campaign(tiny, tmp_path):
    (tmp_path / "tiny.gguf").symlink_to(tiny)
    (tmp_path / "short.gguf").write_bytes(tiny.read_bytes()[:100_000])
    return tmp_path / "night.yaml"


@pytest.mark.parametrize("text", MISTAKES, ids=MISTAKES.values())
def test_a_mistake_is_one_line_with_its_place(tokcal, campaign, text):
    campaign.write_text(text)
    out = campaign.parent / "out"
    [line] = tokcal("run", campaign, "--out", out, code=1).stderr.splitlines()
    assert "night.yaml" in line
    assert MISTAKES[text] in line
    assert "secret" not in line
    assert not (out / "runs.jsonl").exists()


@pytest.mark.parametrize(
    "args",
    [
        ["--engine", "llama-bench", "--model", "m.gguf"],
        ["--engine", "llama-bench", "--out", "out"],
        ["night.yaml", "--engine", "llama-bench", "--out", "out"],
        ["--out", "out"],
        ["--runs", "many"],
    ],
)
def test_wrong_usage(tokcal, args):
    assert "--help" in tokcal("run", *args, code=2).stderr


def test_an_unwritable_folder(tokcal, campaign):
    campaign.write_text(GOOD)
    assert "cannot create" in tokcal("run", campaign, "--out", campaign / "out", code=1).stderr


def test_no_server_and_a_missing_key_are_errors(tokcal, mock, tmp_path):
    def attach(url):
        return tokcal("run", "--engine", "openai", "--url", url, "--out", tmp_path, code=1).stderr

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "no server at" in attach(f"127.0.0.1:{closed.getsockname()[1]}")
    mock.key = "key"
    assert "TOKCAL_API_KEY" in attach(mock.url + "/v1/")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it_gives_the_same_plan(tokcal, campaign, encoding):
    campaign.write_text(GOOD + "tracks: [gen-512, prefill-4k]\ncontext: 16384\nseed: 1\n")
    clean = tokcal("run", campaign, "--dry-run").stdout
    typed = """---
        # Messung für den großen Rechner, über Nacht
        Engines: LLAMA-BENCH

        Models:
          - Path: ./tiny.gguf
        Tracks: [Prefill-4K, GEN-512]
        Context: 16K
        Seed: 1
    """
    campaign.write_text(typed.replace("\n        ", "\n"), encoding=encoding, newline="\r\n")
    assert tokcal("run", campaign, "--dry-run").stdout == clean


def test_a_dry_run_needs_no_model_and_writes_nothing(tokcal, tmp_path):
    args = ("--engine", "llama-server", "--model", "later.gguf", "--out", tmp_path / "out")
    result = tokcal("run", *args, "--context", "128k", "--dry-run")
    assert "9 cells" in result.stdout
    assert result.stdout.count("skip:ctx_exceeded") == 1
    assert "pauses take 10 min" in result.stdout  # 8 tracks of 25 s, and 7 gaps of 60 s
    assert "later.gguf" in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_protocol_of_ones_own(attach, tmp_path):
    own = tmp_path / "own.yaml"
    own.write_text("name: own\nversion: 2\ntracks: [{id: short, test: pp, input: 300, output: 2}]")
    [run] = attach(options=(*ONCE, "--protocol", own))
    assert (run["protocol"], run["track"], run["n_tokens"]) == ("own-2", "short", 300)
    assert run["protocol_hash"] != attach("prefill-1k")[0]["protocol_hash"]


def test_a_terminal_gets_the_time_left_and_a_pipe_plain_lines(timed, mock, attach, tmp_path):
    attach("prefill-1k")
    assert "\x1b" not in attach.result.stderr
    assert "[1/1] openai prefill-1k run 1: " in attach.result.stderr
    screen, terminal = pty.openpty()
    args = ("--engine", "openai", "--url", mock.url, "--track", "prefill-1k", "--no-pause")
    process = start(timed, "run", *args, "--out", tmp_path, stderr=terminal, env={"TERM": "xterm"})
    process.communicate()
    assert b"about 0 s left, measuring" in os.read(screen, 65536)
    os.close(terminal)
    os.close(screen)
