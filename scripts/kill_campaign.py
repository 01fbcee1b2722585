#!/usr/bin/env python3
"""Kills a campaign on real llama.cpp at random moments, resumes it, and checks that no finished
run is lost or doubled and that no process is left. Linux only."""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/support"))
from campaigns import FOREVER_S, measured, processes_with, read_runs, read_table

MARK = "TOKCAL_KILL_CAMPAIGN"
# Short, so that cells end between kills and the kills fall on every stage.
TRACKS = [
    {"id": "gen-128", "test": "tg", "input": 64, "output": 128},
    {"id": "prefill-1k", "test": "pp", "input": 1024, "output": 10},
    {"id": "prefill-2k", "test": "pp", "input": 2048, "output": 10},
]
ENGINES = ["llama-server", "llama-bench"]
RUNS = 4


def check(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"failed: {problem}")


def whole_lines(out: Path) -> list[str]:
    path = out / "runs.jsonl"
    return path.read_text().split("\n")[:-1] if path.exists() else []


def run_once(command: list[str], out: Path, dice: random.Random, longest_s: float) -> bool:
    """Returns whether the campaign ended before it could be killed."""
    before = whole_lines(out)
    stop = dice.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
    env = {**os.environ, MARK: str(out)}
    with subprocess.Popen(
        command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            _, shown = process.communicate(timeout=dice.uniform(0, longest_s))
        except subprocess.TimeoutExpired:
            process.send_signal(stop)
            _, shown = process.communicate(timeout=FOREVER_S)
    check(process.returncode in (0, 130, -stop), shown)

    deadline = time.monotonic() + FOREVER_S
    while left := processes_with(f"{MARK}={out}", "environ"):
        check(time.monotonic() < deadline, f"processes {left} outlived tokcal")
        time.sleep(0.01)
    after = whole_lines(out)
    check(after[: len(before)] == before, "earlier runs changed")
    reported = len(re.findall(r"^\[\d+/\d+\] .* (?:run|warm-up) \d", shown, re.MULTILINE))
    check(len(after) - len(before) >= reported, "a run that was reported is not in the file")
    return process.returncode == 0


def check_finished(out: Path) -> int:
    runs = read_runs(out)
    keys = [(r["cell"], r["warmup"], r["run"], r["attempt"]) for r in runs]
    check(len(set(keys)) == len(keys), "a run is there twice")
    found = sorted((r["engine"], r["track"], r["run"]) for r in measured(runs))
    wanted = sorted((e, t["id"], n + 1) for e in ENGINES for t in TRACKS for n in range(RUNS))
    check(found == wanted, f"the measured runs are {found}")
    check(len(read_table(out / "runs.csv")) == len(runs), "runs.csv differs from runs.jsonl")
    return len(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokcal", default="build/tokcal")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--longest", type=float, default=1.5, help="seconds before a kill")
    options = parser.parse_args()
    dice = random.Random(options.seed)
    kills = campaigns = rows = 0
    with tempfile.TemporaryDirectory() as name:
        model, file = Path(name, "tiny.gguf"), Path(name, "campaign.yaml")
        synth = [options.tokcal, "synth", "tiny", "--quant", "F16", "--out", str(model)]
        subprocess.run(synth, check=True, stdout=subprocess.DEVNULL)
        protocol = {"name": "short", "version": 1, "runs": RUNS, "retries": 20, "tracks": TRACKS}
        Path(name, "short.yaml").write_text(json.dumps(protocol))
        campaign = {"engines": ENGINES, "models": [model.name], "protocol": "short.yaml"}
        light = {"no_pause": True, "threads": 1, "context": "8k", "bandwidth": 50}
        file.write_text(json.dumps({**campaign, **light, "seed": options.seed}))
        while kills < options.kills:
            out = Path(name, f"out-{campaigns}")
            command = [options.tokcal, "run", str(file), "--out", str(out), "--resume"]
            while not run_once(
                command, out, dice, options.longest if kills < options.kills else 1e6
            ):
                kills += 1
            campaigns += 1
            rows += check_finished(out)
    print(
        f"{kills} kills, {campaigns} campaigns, {rows} runs: none lost or doubled, no process left"
    )


if __name__ == "__main__":
    main()
