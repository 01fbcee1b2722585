"""Records what a release predicts and stores, for tests/test_golden.py and tests/test_stored.py.

    python scripts/record_golden.py be00d7e ITS_CHECKOUT tests/fixtures/released
    python scripts/record_golden.py a9c0e6f ITS_CHECKOUT tests/fixtures/released/a9c0e6f

Every row states its model's shape and its device's specs, so later catalogues change nothing.
A release is recorded once. The logs that go into its stores are in tests/fixtures/refit.
"""

import csv
import gzip
import io
import json
import os
import random
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

Row = dict[str, Any]

BITS = {"Q4_0": 4.6, "Q4_1": 5.1, "Q5_0": 5.6, "Q5_1": 6.0, "Q8_0": 8.5, "Q2_K": 3.1}
BITS |= {"Q3_K_M": 4.0, "Q4_K_M": 4.9, "Q5_K_M": 5.7, "Q6_K": 6.6, "IQ4_NL": 4.7, "IQ4_XS": 4.4}
BITS |= {"IQ2_M": 2.9, "UD-Q4_K_XL": 4.7, "MXFP4": 4.6, "F16": 16, "BF16": 16, "F32": 32}
BITS |= {"TQ2_0": 2.2, "": 6.9}
ARCHITECTURES = ["Maxwell", "Pascal", "Volta", "Turing", "Ampere", "Ada", "Hopper", "Blackwell"]
ARCHITECTURES += ["GCN 4", "GCN 5", "RDNA 1", "RDNA 2", "RDNA 3.5", "RDNA 3", "RDNA 4", "CDNA"]
ARCHITECTURES += ["Xe-HPG", "Xe2-HPG", "Xe2-LPG", "new"]
BACKENDS = {"nvidia": ["cuda", "vulkan"], "amd": ["rocm", "vulkan"], "intel": ["sycl", "opencl"]}
CLASSIC, FORM_2 = "2026-09-30.1", "2027-01-02.3"
CALIBRATED = "cpu-epyc-family-25-model-1-2c-vm"
LOGS = Path(__file__).resolve().parent.parent / "tests/fixtures/refit"
FIGURES = ["need_bytes", "usable_bytes", "ram_share", "predicted_tps", "low_tps", "high_tps"]
FIGURES += ["ttft_ms", "ttft_low_ms", "ttft_high_ms", "verdict"]


class Release:
    """Runs a release's binary in the folder of its fixtures."""

    def __init__(self, checkout: Path, out: Path, home: Path) -> None:
        self.checkout, self.out, self.home = checkout, out, home

    def __call__(self, *args: object, table: str = "", store: str = "empty") -> str:
        command = [str(self.checkout / "build/tokcal"), *map(str, args)]
        env = os.environ | {"XDG_DATA_HOME": str(self.home / store), "HF_HUB_OFFLINE": "1"}
        return subprocess.check_output(command, input=table, text=True, cwd=self.out, env=env)

    def catalogue(self, name: str) -> list[Row]:
        return list(csv.DictReader((self.checkout / f"configs/{name}.csv").open()))

    def answer_rows(self, rows: list[Row]) -> str:
        answers: list[Row] = []
        sources = [(r.get("store", "empty"), r["constants"], r["formula"]) for r in rows]
        for source in sorted(set(sources)):
            asked = as_csv([r for r, its in zip(rows, sources, strict=True) if its == source])
            options = ["--constants", source[1], "--formula", source[2], "--devices", "devices.csv"]
            text = self("predict", "--batch", "-", *options, table=asked, store=source[0])
            answers += csv.DictReader(io.StringIO(text))
        kept = [{k: v for k, v in r.items() if k != "prediction_note"} for r in answers]
        return as_csv([r for r in kept if r["predicted_tps"]])

    def answer(self, question: list[str], figures: list[str], store: str = "empty") -> Row:
        options = ["--devices", "devices.csv", "--json"]
        answer = json.loads(self("predict", *question, *options, store=store))
        return {"question": question} | {key: answer[key] for key in figures}


def as_csv(rows: list[Row]) -> str:
    out = io.StringIO()
    writer = csv.DictWriter(out, list({key: 0 for row in rows for key in row}), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def unzip(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes())


def make_devices(rng: random.Random) -> list[Row]:
    devices: list[Row] = []
    for i, architecture in enumerate(ARCHITECTURES * 2):
        vendor = "nvidia" if i % 20 < 8 else "amd" if i % 20 < 16 else "intel"
        card = {"vendor": vendor, "kind": rng.choice(["discrete"] * 3 + ["laptop", "unified"])}
        card |= {"architecture": architecture, "memory_type": rng.choice(["GDDR6", "", "HBM2"])}
        specs = {"year": rng.randint(2013, 2028), "compute_units": rng.randint(10, 140)}
        specs |= {"fp16_tflops": rng.randint(8, 120) if i < 20 else 0}
        devices.append(card | specs | {"bandwidth_gbs": rng.choice([120, 450, 1800, ""])})
    for chip in ["M1", "M2", "M3", "M4", "M5", "M6", "M9"]:
        for size in ["plain", "max", "ultra"]:
            mac = {"device": f"golden-{chip}-{size}".lower(), "vendor": "apple", "kind": "apple"}
            devices.append(mac | {"architecture": chip, "compute_units": 30, "bandwidth_gbs": 400})
    for cores, bandwidth in [(4, 200), (16, 460), (64, 300), ("", 50), ("", 400), ("", "")] * 2:
        devices.append({"kind": "cpu", "compute_units": cores, "bandwidth_gbs": bandwidth})
    return [{"device": f"golden-{i}", "memory_gb": 9000} | d for i, d in enumerate(devices)]


def make_model(rng: random.Random, models: list[Row], most_bytes: float) -> Row:
    while True:
        model, quant = rng.choice(models), rng.choice(list(BITS))
        size = round(float(model["params"]) * BITS[quant] / 8)
        if size < most_bytes:
            break
    blank = rng.choice([0, 0, 0.3, 1])
    kept = ("model", "params", "class", "architecture")
    shape = {k: v for k, v in model.items() if k in kept or rng.random() >= blank}
    # A synthetic model is not looked up in the catalogue.
    return shape | {"quant": quant, "size_bytes": size, "synthetic": 1}


def make_test(rng: random.Random, test: str, deepest: int) -> Row:
    lengths = [16, 128, 512] if test == "tg" else [4, 64, 512, 8192]
    depths = [depth for depth in [0, 0, 600, 4096, 30000, 100000] if depth <= deepest]
    row: Row = {"test": test, "n_tokens": rng.choice(lengths), "depth": rng.choice(depths)}
    row |= {"flash_attn": rng.choice(["", 1, 0]), "build": rng.choice(["", "", 2800, 6500, 9900])}
    row |= {"n_ubatch": rng.choice(["", "", 64, 8192]), "type_k": rng.choice(["", "", "q8_0"])}
    return row | {"n_threads": rng.choice(["", 2]), "engine": rng.choice(["", "llama-server"])}


def make_rows(rng: random.Random, release: Path, out: Path, devices: list[Row]) -> list[Row]:
    dropped = ("aliases", "source", "note")
    listed = csv.DictReader((release / "configs/models.csv").open())
    models = [{k: v for k, v in m.items() if k not in dropped} for m in listed if m["params"]]
    rows = []
    for device in devices * 4:
        backends = {"apple": ["metal"], "cpu": ["cpu"]}.get(device["kind"])
        where = {"constants": "2027-01-02.1", "formula": "structural", "device": device["device"]}
        where |= {"backend": rng.choice(backends or BACKENDS[device["vendor"]])}
        test = make_test(rng, rng.choice(["tg", "pp"]), 100000)
        rows.append(where | make_model(rng, models, 1e12) | test)
    for row in rng.sample([r for r in rows if r["test"] == "tg"], 60):
        rows.append(
            row | {"formula": "classic", "constants": rng.choice([CLASSIC, "2027-01-02.1"])}
        )
    for name, count in [("example.json.gz", 60), ("calibrated.json.gz", 60), ("2027-01-02.1", 150)]:
        stored = json.loads(unzip(out / ("example.json.gz" if count > 60 else name)))
        groups = [g for g in stored["structural"]["groups"] if "device" in g]
        groups = [g for g in groups if ("inputs" in g) == name.endswith(".gz")]
        for group in rng.choices([g for g in groups if "bandwidth_gbs" in g["device"]], k=count):
            specs = group["device"]
            formula = "classic" if group["test"] == "tg" and rng.random() < 0.2 else "structural"
            where = {"constants": name, "formula": formula, "device": specs["device"]}
            where |= {"backend": group["backend"]}
            where |= {"bandwidth_gbs": specs["bandwidth_gbs"] * rng.choice([1, 1, 1, 2])}
            model = make_model(rng, models, max(specs.get("memory_gb", 8), 4) * 0.3e9)
            rows.append(where | model | make_test(rng, group["test"], 4096))
    # A run record states its tensor types.
    runs = [json.loads(line) for line in unzip(out / "example.jsonl.gz").splitlines()]
    wanted = [*models[0], "device", "backend", "quant", "size_bytes", "weight_mix", "synthetic"]
    for run in runs[::3]:
        where = {"constants": "example.json.gz", "formula": "structural"}
        rows.append(where | {k: run[k] for k in [*wanted, "test", "n_tokens", "depth"]})
    return rows


def make_questions(rng: random.Random) -> list[list[str]]:
    """Memory, verdicts and offloading, which only a single question had."""
    questions = []
    for _ in range(40):
        params = rng.choice([3, 8, 30, 70])
        model = ["--params", f"{params}B", "--size", f"{params * 0.6:.1f}"]
        model += rng.choice([[], ["--active-params", f"{params / 8}B"]])
        kind, backend = rng.choice(
            [("discrete", "cuda")] * 4 + [("apple", "metal"), ("cpu", "cpu")]
        )
        device = ["--kind", kind, "--backend", backend, "--memory", str(rng.choice([8, 16, 48]))]
        device += ["--bandwidth", str(rng.choice([100, 500]))]
        device += ["--ram", "64"] if kind == "discrete" else []
        asked = ["--context", "4096", "--prompt", str(rng.choice([16, 2000]))]
        asked += ["--constants", rng.choice([CLASSIC, "2027-01-02.1", "2027-01-02.1"])]
        questions.append(model + device + asked)
    return questions


def record_be00d7e(release: Release) -> None:
    rng, out = random.Random(1), release.out
    devices = make_devices(rng)
    (out / "devices.csv").write_text(as_csv(devices))
    rows = make_rows(rng, release.checkout, out, devices)
    (out / "golden.csv").write_text(release.answer_rows(rows))
    answers = [release.answer(question, FIGURES) for question in make_questions(rng)]
    (out / "golden.jsonl").write_text("".join(json.dumps(a) + "\n" for a in answers))


def make_table(release: Release, rng: random.Random) -> str:
    """Three cards and a Mac, each near what is usual for it, and a setting that has no term."""
    machines = {"rtx-3060": "cuda", "rtx-4070": "cuda", "l4": "cuda", "m4-max-40c": "metal"}
    rows = [
        {"device": device, "backend": backend, "model": model, "quant": quant, "size_bytes": ""}
        | {"params": "", "test": test, "n_tokens": length, "depth": depth, "build": 11500}
        for device, backend in machines.items()
        for model in ["llama-3.2-3b", "llama-3.1-8b", "qwen3-4b"]
        for quant in ["Q4_K_M", "Q8_0"]
        for test, length, depth in [("tg", 128, 0), ("tg", 128, 4096), ("pp", 512, 0)]
    ]
    answers = csv.DictReader(io.StringIO(release("predict", "--batch", "-", table=as_csv(rows))))
    for row, answer in zip(rows, answers, strict=True):
        row["tps"] = round(float(answer["predicted_tps"]) * rng.lognormvariate(-0.1, 0.04), 2)
    return as_csv([*rows, rows[0] | {"settings": "no_kv_offload=1", "tps": 23.4}])


def make_stores(release: Release, rng: random.Random) -> None:
    """A user's store on the built-in constants, and one that was fitted from nothing."""
    table, example = release.home / "table.csv", release.checkout / "results/example"
    table.write_text(make_table(release, rng))
    logs = [LOGS / name for name in ["slow-4090.log", "a.log", "b.log", "typo.log"]]
    release("fit", *logs, store="user")
    release("fit", table, store="user")
    # What `calibrate` does with its runs. A test gives the note the name of its own hardware.
    release("fit", example, "--insist", store="user")
    run = json.loads((example / "runs.jsonl").read_text().splitlines()[-1])
    note = {key: run[key] for key in ["device", "backend"]} | {"gpus": 0}
    note |= {key: run[key] for key in ["bandwidth_gbs", "ram_bandwidth_gbs"]}
    machines = release.home / "user/tokcal/machines"
    machines.mkdir()
    text = json.dumps(note, indent="\t", separators=(",", ":\t"))
    (machines / f"{run['device']}-e3b0c442.json").write_text(text)
    release("fit", table, "--base", "none", store="from-nothing")
    with tarfile.open(release.out / "stores.tar.xz", "w:xz") as archive:
        for store in ["user", "from-nothing"]:
            archive.add(release.home / store, store)


def make_setup(rng: random.Random, device: Row, shape: Row, hosts: list[Row]) -> Row:
    """What form 2 added: engines, offloading, several cards, requests at once, caches, threads."""
    engines = {"apple": ["mlx"], "cpu": []}.get(device["kind"], ["vllm"])
    setup: Row = {"engine": rng.choice(["", "", "llama-server", "ollama", *engines])}
    setup |= {"n_parallel": rng.choice(["", "", "", "", 2, 8, 9, 64])}
    cache = rng.choice(["", "", "", "q8_0", "q4_0"])
    setup |= {"type_k": cache, "type_v": rng.choice([cache, cache, ""])}
    setup |= {"n_threads": rng.choice(["", "", 1, 6, 32]), "n_batch": rng.choice(["", "", 256])}
    setup |= {"build": rng.choice(["", "", 6500, 11669, 12500])}
    if device["kind"] in {"apple", "cpu", "unified"}:
        return setup
    layers = int(shape.get("n_layers") or 32)
    placements: list[Row] = [{}, {}, {"n_gpu_layers": rng.randrange(layers)}]
    placements += [{"n_cpu_moe": rng.randint(1, layers)}] * 2 * (shape["class"] == "moe")
    placements += [{"n_gpus": rng.choice([2, 4]), "split_mode": rng.choice(["", "tensor"])}]
    host: list[Row] = [{}, {"ram_bandwidth_gbs": rng.choice([40, 90]), "host_cores": 12}]
    return setup | rng.choice(placements) | rng.choice([*host, {"host_cpu": hosts[0]["device"]}])


def measured_devices(file: Path) -> list[tuple[Row, str]]:
    groups = json.loads(file.read_text())["structural"]["groups"]
    found = {(g["device"]["device"], g["backend"]): g["device"] for g in groups if "device" in g}
    return [(specs, backend) for (_, backend), specs in found.items()]


def make_form_2_rows(
    release: Release, rng: random.Random, devices: list[Row], shapes: list[Row]
) -> list[Row]:
    hosts = [d for d in devices if d["kind"] == "cpu"]

    def ask(device: Row, backend: str, count: int, **source: str) -> list[Row]:
        rows = []
        for _ in range(count):
            model = make_model(rng, shapes, max(float(device.get("memory_gb") or 8), 4) * 0.5e9)
            test = make_test(rng, rng.choice(["tg", "pp"]), 30000)
            where = {"formula": "structural", "device": device["device"], "backend": backend}
            if rng.random() < 0.15:
                plain = {"test": "tg", "n_tokens": 128, "depth": rng.choice([0, 4096])}
                rows.append(source | where | model | plain | {"formula": "classic"})
            else:
                setup = make_setup(rng, device, model, hosts) if rng.random() < 0.7 else {}
                rows.append(source | where | model | test | setup)
        return rows

    rows = []
    for device in devices:
        backends = {"apple": ["metal"], "cpu": ["cpu"]}.get(device["kind"])
        for backend in backends or BACKENDS[device["vendor"]]:
            count = 12 if backend == "cpu" else 4
            rows += ask(device, backend, count, store="empty", constants=FORM_2)
    for device, backend in measured_devices(release.checkout / f"configs/constants/{FORM_2}.json"):
        rows += ask(device, backend, 3, store="empty", constants=FORM_2)
    for file in sorted(release.home.glob("*/tokcal/constants/*.json")):
        source = {"store": file.parents[2].name, "constants": file.stem}
        own = {r["device"] for r in stored_rows(release, **source)}
        for device, backend in measured_devices(file):
            rows += ask(device, backend, 12 * (device["device"] in own), **source)
        for device in rng.sample([d for d in devices if d.get("vendor") == "nvidia"], 6):
            rows += ask(device, "cuda", 2, **source)
    # Corners that chance seldom reaches: another bandwidth, a busy processor, a long prompt.
    plain = {"formula": "structural", "test": "tg", "n_tokens": 128, "depth": 0, "quant": "Q4_K_M"}
    plain |= next(s for s in shapes if s["model"] == "llama-3.2-1b") | {"size_bytes": 800_000_000}
    corners: list[Row] = [{"bandwidth_gbs": 40}, {"bandwidth_gbs": 47}, {"n_parallel": 16}]
    corners += [{"test": "pp", "n_tokens": 2400}]
    for name, backend in [(CALIBRATED, "cpu"), ("golden-62", "cpu"), ("rtx-4090", "cuda")]:
        where = {"store": "user", "constants": "2027-01-02.6", "device": name, "backend": backend}
        rows += [where | plain | {"synthetic": 1} | corner for corner in corners]
    return rows


def stored_rows(release: Release, store: str, constants: str) -> list[Row]:
    rows: list[Row] = json.loads(
        release("store", "rows", "--constants", constants, "--json", store=store)
    )
    return rows


def make_form_2_questions(rng: random.Random, models: list[Row]) -> list[list[str]]:
    cards = ["rtx-3060", "rtx-3090", "rtx-4090", "rx-7900-xtx", "golden-4", "golden-13"]
    questions = []
    for _ in range(80):
        question = ["--model", rng.choice(models)["model"], "--models", "models.csv"]
        question += ["--quant", rng.choice(["Q4_K_M", "Q4_K_M", "Q8_0", "IQ4_XS", "Q2_K"])]
        question += ["--context", rng.choice(["4096", "16384"]), "--constants", FORM_2]
        if rng.random() < 0.7:
            question += ["--device", rng.choice(cards), "--memory", rng.choice(["8", "12", "24"])]
            ram = ["--ram", "64"]
            question += rng.choice([[], ram, ram, [*ram, "--ram-bandwidth", "50"], ["--gpus", "2"]])
        else:
            question += ["--device", rng.choice(["m4-max-40c", "golden-m3-max", "golden-62"])]
            question += ["--memory", rng.choice(["16", "64"])]
        settings = [["--parallel", "4"], ["--cache-type", "q8_0"], ["--engine", "ollama"]]
        questions.append(question + rng.choice([[], [], ["--prompt", "100"], *settings]))
    return questions


def record_a9c0e6f(release: Release) -> None:
    rng, out = random.Random(2), release.out
    devices = make_devices(rng)
    dropped = ("aliases", "pci_ids", "spec_source")
    listed = [
        {k: v for k, v in d.items() if k not in dropped} for d in release.catalogue("devices")
    ]
    (out / "devices.csv").write_text(as_csv(devices + listed))
    models = [m for m in release.catalogue("models") if m["config"] and not m["for_tests"]]
    shapes = [json.loads(release("inspect", m["model"], "--json")) for m in models]
    keys = list(shapes[0])
    keys = ["model", *keys[keys.index("architecture") : keys.index("weight_mix")]]
    shapes = [{key: shape[key] for key in keys if shape[key] is not None} for shape in shapes]
    make_stores(release, rng)
    rows = release.answer_rows(make_form_2_rows(release, rng, devices, shapes))

    named = {"llama-3.1-8b", "qwen3-32b", "qwen3-30b-a3b", "gemma-3-12b", "gpt-oss-20b"}
    named |= {"llama-3.3-70b", "qwen3-next-80b-a3b", "deepseek-v2-lite", "llama-3.2-3b"}
    own = [{"model": f"golden-{m['model']}", "config": m["config"]} for m in models]
    own = [m for m in own if m["model"].removeprefix("golden-") in named]
    (out / "models.csv").write_text(as_csv(own))
    figures = [*FIGURES, "kv_bytes", "prefill_tps", "n_gpu_layers", "n_cpu_moe"]
    answers = [release.answer(q, figures) for q in make_form_2_questions(rng, own)]

    versions = [
        {"store": file.parents[2].name, "constants": file.stem}
        for file in sorted(release.home.glob("*/tokcal/constants/*.json"))
    ]
    shown = [version | {"rows": stored_rows(release, **version)} for version in versions]
    for name, text in [
        ("golden.csv", rows),
        ("golden.jsonl", "".join(json.dumps(a) + "\n" for a in answers)),
        ("stored-rows.json", json.dumps(shown)),
    ]:
        (out / f"{name}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def main() -> None:
    record = {"be00d7e": record_be00d7e, "a9c0e6f": record_a9c0e6f}[sys.argv[1]]
    checkout, out = (Path(arg).resolve() for arg in sys.argv[2:])
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        record(Release(checkout, out, Path(home)))


if __name__ == "__main__":
    main()
