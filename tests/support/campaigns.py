"""What the tests of `tokcal run` share."""

import contextlib
import csv
import json
import os
import resource
import socket
import subprocess
import time
from pathlib import Path

ONCE = ("--runs", 1, "--warmup", 0, "--no-pause")
PATIENT = ("--protocol", Path(__file__).with_name("patient.yaml"))
# Only a hang takes so long, on however slow a machine.
FOREVER_S = 600


def read_runs(folder):
    return [json.loads(line) for line in (folder / "runs.jsonl").read_text().splitlines()]


def read_table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def measured(runs):
    return [run for run in runs if run["status"] == "ok" and not run["warmup"]]


def start(tokcal, *args, env=None, **options):
    return subprocess.Popen(
        [tokcal.path, *map(str, args)],
        env={**tokcal.env, **(env or {})},
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options},
    )


def wait_for(condition):
    deadline = time.monotonic() + FOREVER_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


def has_rows(folder):
    return (folder / "runs.jsonl").exists() and (folder / "runs.jsonl").stat().st_size


def briefly():
    """A preexec_fn. It limits the processor's time, to which other work adds nothing."""
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@contextlib.contextmanager
def reserved_port():
    """A port on loopback that a server can bind, and that no other test is given meanwhile."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        for option in socket.SO_REUSEADDR, socket.SO_REUSEPORT:
            holder.setsockopt(socket.SOL_SOCKET, option, 1)
        yield holder.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def processes_with(word, part="cmdline"):
    """The ids of the processes that have the word in their arguments or their environment."""
    found = []
    for path in Path("/proc").glob(f"[0-9]*/{part}"):
        try:
            if os.fsencode(word) in path.read_bytes():
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


def run_track(tokcal, out, track, *args, code=0, env=None):
    """Runs one track once, and gives its rows."""
    tokcal(
        "run", "--track", track, *ONCE, "--bandwidth", 50, *args, "--out", out, code=code, env=env
    )
    return read_runs(out)
