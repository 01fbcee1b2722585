"""Times `tokcal fit` as users call it, a prediction from the store, and `tokcal import`.

Usage: bench_fit.py [--repeats N] [--data DIR] [CASE...]
"""

import argparse
import csv
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOKCAL = os.environ.get("TOKCAL", str(ROOT / "build/tokcal"))
LOG = str(ROOT / "tests/fixtures/refit/a.log")
CASES = {
    "log": "one log into an empty store, and a prediction from that store",
    "public": "all public rows from nothing",
    "tenfold": "ten times the public rows, as if from ten times the machines",
    "store": "store list and store prune after 300 fits of one row",
    "import": "a million rows in Markdown tables of ten, each with its device and build lines",
}


def write_public(path: Path, data: Path, copies: int) -> int:
    """Each further copy has machines of its own, and rates that differ a little."""
    command = [sys.executable, str(ROOT / "scripts/public_table.py"), str(data)]
    rows = list(csv.DictReader(subprocess.check_output(command, text=True).splitlines()))
    rng = random.Random(1)
    with path.open("w") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
        for copy in range(1, copies):
            for row in rows:
                names = {key: f"{row[key]} {copy}" for key in ["source", "machine"] if row.get(key)}
                tps = row["tps"] and f"{float(row['tps']) * rng.lognormvariate(0, 0.03):.6g}"
                table.writerow(row | names | {"tps": tps})
    return copies * len(rows)


def fill_store(home: Path, count: int) -> None:
    for number in range(count):
        table = home / f"{number}.csv"
        table.write_text(
            "device,backend,model,quant,size_bytes,params,test,n_tokens,depth,tps\n"
            f"rtx-3090,cuda,llama-3.1-8b,Q4_K_M,,,tg,128,0,{110 + number / 10}\n"
        )
        measure([TOKCAL, "fit", str(table)], home)


def store_megabytes(home: Path) -> float:
    return sum(path.stat().st_size for path in (home / "tokcal").rglob("*")) / 1e6


def write_log(path: Path, count: int) -> None:
    with path.open("w") as file:
        for table in range(count // 10):
            file.write("  Device 0: NVIDIA GeForce RTX 3090, compute capability 8.6, VMM: yes\n")
            file.write("| model | size | params | backend | ngl | fa | test | t/s |\n")
            for row in range(10):
                start = "| llama 7B Q4_0 | 3.56 GiB | 6.74 B | CUDA | 99 | 1"
                file.write(
                    f"{start} | tg128 @ d{row * 512} | {150 - row}.{table % 100:02} ± 0.12 |\n"
                )
            file.write("\nbuild: 0123abc (9000)\n")


def measure(command: list[str], home: Path) -> tuple[float, float]:
    """Seconds on the wall, and peak resident MB."""
    with open(os.devnull, "w") as file:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, stdout=file, stderr=file, env=os.environ | {"XDG_DATA_HOME": str(home)}
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[:2]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    ) / 1e6


def report(title: str, repeats: int, arguments: list[str], home: Path | None = None) -> None:
    """With no home, each run starts from an empty store."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as empty:
            runs.append(measure([TOKCAL, *arguments], home or Path(empty)))
    seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
    print(f"{title:48}{seconds:8.3f} s {megabytes:6.0f} MB", flush=True)


def run_case(case: str, repeats: int, folder: Path, public: Path) -> None:
    data = folder / "input"
    if case == "log":
        question = ["predict", "--model", "qwen3-8b", "--device", "rtx-3090"]
        report("one log into an empty store", repeats, ["fit", LOG])
        measure([TOKCAL, "fit", LOG], folder)
        report("a prediction, built in", 10 * repeats, question)
        report("a prediction, from the store", 10 * repeats, question, folder)
    if case in ["public", "tenfold"]:
        count = write_public(data, public, 1 if case == "public" else 10)
        report(f"{count} rows, from nothing", repeats, ["fit", str(data), "--base", "none"])
    if case == "store":
        fill_store(folder, 300)
        report(f"store list, of {store_megabytes(folder):.0f} MB", repeats, ["store"], folder)
        report("store prune", 1, ["store", "prune"], folder)
        print(f"{store_megabytes(folder):.1f} MB are left")
    if case == "import":
        write_log(data, 1_000_000)
        report("import of a million rows", repeats, ["import", str(data)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="; ".join(f"{k}: {v}" for k, v in CASES.items()))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    options = parser.parse_args()
    for case in options.cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            run_case(case, options.repeats, Path(folder), options.data)


if __name__ == "__main__":
    main()
