"""`tokcal run` on sensors that a test sets, with pauses that a test ends."""

import subprocess
from pathlib import Path

from campaigns import read_runs
from mock_server import healthy


class Bench:
    def __init__(self, tokcal, mock, folder):
        self.tokcal, self.mock, self.out, self.root = tokcal, mock, folder / "out", folder / "root"
        self.root.mkdir()
        self.events = []
        self.on_sleep = lambda seconds: None

    def put(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / "draft").write_text(f"{text}\n")
        (self.root / "draft").replace(self.root / name)

    def heat(self, celsius):
        self.put("sys/class/hwmon/hwmon0/name", "coretemp")
        self.put("sys/class/hwmon/hwmon0/temp1_input", int(celsius * 1000))

    def run(self, *args, script=healthy):
        def logged(request):
            self.events.append("request")
            return script(request)

        self.mock.script = logged
        program = Path(self.tokcal.path).parent / "tests/fake_clock"
        env = {**self.tokcal.env, "FAKE_ROOT": str(self.root)}
        if self.mock.url in args:
            env["MOCK_CLOCK"] = str(self.mock.clock_port)
        with subprocess.Popen(
            [program, "run", *map(str, args), "--out", self.out],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            for line in process.stdout:
                if line.startswith("sleep "):
                    self.events.append(float(line.split()[1]))
                    self.on_sleep(self.events[-1])
                    print(file=process.stdin, flush=True)
        assert process.returncode in (0, 1)
        return read_runs(self.out)

    def attach(self, *args, **options):
        target = ("--engine", "openai", "--url", self.mock.url, "--track", "prefill-1k")
        return self.run(*target, *args, **options)
