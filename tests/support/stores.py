"""A user's store, and the commands that work on it."""

import gzip
import json
from pathlib import Path

from tables import as_csv, read_csv

FIXTURES = Path(__file__).parent.parent / "fixtures"
REFIT, RELEASED = FIXTURES / "refit", FIXTURES / "released"
CALIBRATED = "cpu-epyc-family-25-model-1-2c-vm"
MODELS = {
    "llama-3.2-3b": (3.21e9, 2.01e9),
    "llama-3.1-8b": (8.03e9, 4.91e9),
    "phi-4": (14.66e9, 9.05e9),
    "qwen3-30b-a3b": (30.53e9, 18.55e9),
}


def question(device="rtx-3090", model="llama-3.1-8b", **changes):
    params, size = MODELS[model]
    where = {"device": device, "backend": "cuda", "model": model, "quant": "Q4_K_M"}
    test = {"test": "tg", "n_tokens": 128, "depth": 0}
    return where | {"size_bytes": int(size), "params": int(params)} | test | changes


def on(machine, rows):
    """The rows as measured on this machine, or as questions about it."""
    return [row | {"machine": machine} for row in rows]


def width(answer):
    return float(answer["high_tps"]) / float(answer["low_tps"])


def copy(name, to, old="", new=""):
    """Writes one of the logs there, with a text in it replaced."""
    to.parent.mkdir(parents=True, exist_ok=True)
    to.write_text((REFIT / name).read_text().replace(old, new))
    return to


def run_folder(path, tps, **changes):
    record = {"schema": 1, "track": "gen-512", "status": "ok", "gen_tps": tps} | question()
    path.mkdir(parents=True)
    (path / "runs.jsonl").write_text(json.dumps(record | changes) + "\n")
    return path


class Store:
    def __init__(self, tokcal, home):
        self.tokcal, self.home = tokcal, home
        self.folder = home / "data/tokcal/constants"

    def holding(self, fixture, version):
        self.folder.mkdir(parents=True, exist_ok=True)
        text = fixture.read_bytes()
        text = gzip.decompress(text) if fixture.suffix == ".gz" else text
        (self.folder / f"{version}.json").write_bytes(text)
        return self

    def fit(self, *args, **options):
        result = self.tokcal("fit", *args, "--json", **options)
        self.report = result.stderr
        return json.loads(result.stdout) if result.stdout else None

    def fit_rows(self, rows, *args, name="rows.csv"):
        (self.home / name).write_text(as_csv(rows))
        return self.fit(self.home / name, *args)

    def ask(self, device, model, *args):
        options = ["--device", device, "--model", model, "--json"]
        return json.loads(self.tokcal("predict", *options, *args).stdout)

    def ask_machine(self, machine, model, *args):
        options = ["--machine", machine, "--model", model, "--json"]
        return json.loads(self.tokcal("predict", *options, *args).stdout)

    def answers(self, rows, *args):
        return read_csv(self.tokcal("predict", "--batch", "-", *args, input=as_csv(rows)).stdout)

    def rates(self, rows, *args):
        return [float(r["predicted_tps"]) for r in self.answers(rows, *args)]

    def measured(self, rows, share=1.0):
        """The rows, at this share of what is predicted for them now."""
        return [r | {"tps": share * tps} for r, tps in zip(rows, self.rates(rows), strict=True)]

    def table(self, *args):
        return json.loads(self.tokcal("store", *args, "--json").stdout)

    def evidence_file(self):
        files = self.folder.glob("evidence/*.csv")
        return max(files, key=lambda path: (path.stem[:10], int(path.stem[11:])))

    def evidence(self):
        return read_csv(self.evidence_file().read_text().split("\n", 1)[1])

    def machines(self):
        return {(row["input"], row["machine"]) for row in self.evidence()}

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}
