"""Other work, stalls and other clients. Real load is only added, so a busy machine fails no test;
whatever must come out ok runs on a stand-in for /proc."""

import contextlib
import http.client
import itertools
import json
import os
import shutil
import subprocess
import sys

import pytest
from campaigns import ONCE, PATIENT, measured, read_runs, wait_for
from devices import script
from mock_server import Pause, delta, ending, healthy, words
from served import serve

OWN_STAT = "1 (tokcal) R" + " 0" * 22


@pytest.fixture(autouse=True)
def strict(tokcal):
    tokcal.env["TOKCAL_ALLOW_LOAD"] = "0"


@contextlib.contextmanager
def busy_loops():
    with contextlib.ExitStack() as stack:
        for _ in range(2 * len(os.sched_getaffinity(0))):
            loop = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            stack.callback(stack.enter_context(loop).kill)
        yield


def test_with_every_core_busy_no_run_is_ok_and_nothing_is_stored(tokcal, mock, tiny, tmp_path):
    (tmp_path / "once.yaml").write_text("{name: once, version: 1, retries: 0, warmup: 0}")
    (tmp_path / "c.yaml").write_text(f"""
        protocol: ./once.yaml
        tracks: [prefill-1k]
        threads: 1
        engines: [llama-bench, llama-server, {{name: openai, url: '{mock.url}'}}]
        models: [{{path: {tiny}, context: 2k}}]
    """)
    with busy_loops():
        args = ("--no-pause", "--calm-wait", 1, "--out", tmp_path / "out")
        result = tokcal("run", tmp_path / "c.yaml", *args, code=1)
        refusal = tokcal("calibrate", "--calm-wait", 1, "--out", tmp_path / "cal", code=1).stderr
    runs = read_runs(tmp_path / "out")
    assert [run["status"] for run in runs] == ["invalid:other_load"] * 3
    assert not any(run["bandwidth_gbs"] for run in runs if run["backend"] == "cpu")
    assert "--allow-load" in result.stderr and "other work keeps" in refusal
    assert not (tmp_path / "data").exists()


class Load:
    """Keeps every core of a bench's machine busy while is_on is set."""

    def __init__(self, bench):
        self.bench, self.is_on, self.ticks = bench, True, 0
        bench.put("proc/self/stat", OWN_STAT)
        bench.mock.on_advance = self.work
        self.work(0)

    def work(self, seconds):
        self.ticks += 100 * seconds * os.cpu_count() * self.is_on
        self.bench.put("proc/stat", f"cpu  {self.ticks:.0f} 0 0 0 0 0 0 0")


@pytest.fixture
def load(bench):
    return Load(bench)


def test_a_disturbed_run_is_repeated_once_the_machine_is_calm(bench, load):
    def on_sleep(seconds):
        load.is_on = len(bench.events) < 3

    bench.on_sleep = on_sleep
    runs = bench.attach(*ONCE)
    assert bench.events[:3] == ["request", 1, 1] and bench.events[-1] == "request"
    assert [(run["status"], run["attempt"]) for run in runs] == [
        ("invalid:other_load", 1),
        ("ok", 2),
    ]
    assert runs[0]["other_load"] > runs[0]["load_limit"]


def test_work_that_shows_only_during_runs_is_given_longer_each_time(bench, load):
    def script(request):
        load.is_on = bench.events.count("request") < 3
        yield from words(10, start=0.4)
        yield from ending(request, 10)

    def on_sleep(seconds):
        load.is_on = False

    bench.on_sleep = on_sleep
    runs = bench.attach(*ONCE, script=script)
    first, second, third = (i for i, event in enumerate(bench.events) if event == "request")
    assert (sum(bench.events[first + 1 : second]), sum(bench.events[second + 1 : third])) == (1, 4)
    assert runs[-1]["attempt"] == 3


def test_the_wait_is_bounded(bench, load):
    runs = bench.attach(*ONCE, "--calm-wait", 2)
    assert bench.events == ["request", 1, 1, "request", "request"]
    assert not measured(runs)


def test_a_stream_that_stalls(bench):
    def script(request):
        yield from (*words(256), Pause(1), *words(256), *ending(request, 512))

    bench.put("once.yaml", "{name: once, version: 1, retries: 0}")
    target = ("--engine", "openai", "--url", bench.mock.url, "--track", "gen-512", *ONCE)
    [run] = bench.run(*target, "--protocol", bench.root / "once.yaml", script=script)
    assert (run["status"], run["stalled_s"]) == ("invalid:stalled", pytest.approx(1.001))


def test_a_request_that_waited_in_a_queue(bench):
    def script(request):
        yield from words(10, start=0.5)
        yield {"choices": [], "timings": {"prompt_n": request.tokens, "prompt_ms": 20}}
        yield from ending(request, 10)

    assert {run["status"] for run in bench.attach(*ONCE, script=script)} == {"invalid:stalled"}


def test_an_engine_that_is_stopped_in_a_prefill(tokcal, tiny, tmp_path):
    model = shutil.copy(tiny, tmp_path / "stopped.gguf")
    # For so long that a sample falls into it, or else comes late enough to count as a stall.
    stop = "[[ $1 != -m ]] || { kill -STOP $!; sleep 3.5; kill -CONT $!; }"
    program = script(tmp_path / "bench", f'{shutil.which("llama-bench")} "$@" & {stop}; wait $!')
    args = ("--engine", "llama-bench", "--program", program, "--model", model, "--bandwidth", 50)
    tokcal("run", *args, "--track", "prefill-1k", *ONCE, "--allow-load", "--out", tmp_path / "out")
    [run] = read_runs(tmp_path / "out")
    assert run["stalled_s"] > 0.5
    assert "other load" in (tmp_path / "out/summary.csv").read_text()


def test_other_clients_of_an_attached_server(bench, tiny):
    with serve(tiny, 262144, "-np", 2) as server:
        url = f"http://127.0.0.1:{server.port}"
        target = ("--engine", "llama-server", "--url", url, "--track", "prefill-1k", *ONCE)
        endless = {"prompt": "a", "n_predict": 130000, "ignore_eos": True, "stream": True}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port)) as other:
            other.request("POST", "/completion", json.dumps(endless))
            with other.getresponse() as answer:
                assert answer.readline().startswith(b"data:")
                runs = bench.run(*target)
        assert {run["status"] for run in runs} == {"invalid:shared_server"}
        wait_for(lambda: not any(slot["is_processing"] for slot in server.request("/slots")[1]))
        bench.out = bench.out.with_name("alone")
        [alone] = measured(bench.run(*target, *PATIENT))
        assert alone["other_requests"] == 0


def own_times(request, **timings):
    return {"choices": [], "timings": {"prompt_n": request.tokens, **timings}}


CONTRADICTIONS = {
    "ten tokens in a first chunk": (
        "prefill-1k",
        lambda r: [0.05, delta(content="word " * 10), *ending(r, 10)],
    ),
    "a token before the prefill's end": (
        "prefill-1k",
        lambda r: [*words(10), own_times(r, prompt_ms=60000), *ending(r, 10)],
    ),
    "more words than tokens": ("gen-512", lambda r: itertools.chain(words(512), ending(r, 200))),
    "another pace than the server's": (
        "gen-512",
        lambda r: itertools.chain(words(512), [own_times(r, predicted_ms=60000)], ending(r, 512)),
    ),
}


@pytest.mark.parametrize("case", CONTRADICTIONS)
def test_a_stream_that_contradicts_itself(mock, attach, tmp_path, case):
    track, mock.script = CONTRADICTIONS[case]
    (tmp_path / "once.yaml").write_text("{name: once, version: 1, retries: 0}")
    [run] = attach(
        track, code=1, options=(*ONCE, "--allow-load", "--protocol", tmp_path / "once.yaml")
    )
    assert run["status"] == "invalid:inconsistent"


def heat_in_run(bench, *files):
    def script(request):
        for name, value in files if len(bench.mock.requests) == 1 else ():
            bench.put(name, value)
        return healthy(request)

    return [run["status"] for run in bench.attach(*ONCE, script=script)]


def test_a_ryzen_at_95_degrees_is_at_work_and_not_at_fault(bench):
    bench.heat(60)
    bench.put("sys/class/hwmon/hwmon0/name", "k10temp")
    assert heat_in_run(bench, ("sys/class/hwmon/hwmon0/temp1_input", 95000)) == ["ok"]


@pytest.mark.parametrize(("celsius", "statuses"), [(92, ["ok"]), (100, ["invalid:thermal", "ok"])])
def test_a_sensors_own_limit_decides(bench, celsius, statuses):
    bench.heat(60)
    bench.put("sys/class/hwmon/hwmon0/temp1_crit", 100000)
    bench.on_sleep = lambda seconds: bench.heat(60)
    assert heat_in_run(bench, ("sys/class/hwmon/hwmon0/temp1_input", celsius * 1000)) == statuses


def test_a_device_that_slowed_down_below_the_limit_gets_to_cool(bench):
    count = "sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count"
    bench.heat(70)
    bench.put(count, 0)
    assert heat_in_run(bench, (count, 1)) == ["invalid:throttled", "ok"]
    assert bench.events == ["request", 60, "request"]
