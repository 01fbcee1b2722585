#!/usr/bin/env python3
"""Calibrates for a minute, measures ten whole models with llama-bench in interleaved rounds, and
scores the predictions for them. Further calibrations then show how well they agree on an 8B model.

Each calibration has a store of its own under --out, and yours is left alone. What is in --out
already is not measured again."""

import argparse
import csv
import json
import os
import random
import shutil
import statistics
import subprocess
from pathlib import Path

SETS = {
    # The probes and the processor's terms were shaped on these.
    "development": [
        "gemma-3-270m:F16",
        "smollm2-135m:Q8_0",
        "llama-3.2-1b:Q8_0",
        "qwen3-0.6b:Q6_K",
        "qwen3.5-0.8b:Q5_K_M",
        "qwen2.5-0.5b:Q4_K_M",
        "qwen3-1.7b:Q4_K_M",
        "llama-3.2-1b:Q3_K_M",
        "qwen3-1.7b:IQ4_XS",
        "qwen3-0.6b:IQ3_M",
    ],
    # Chosen before any was measured. No probe and no model above has one of these shapes.
    "blind": [
        "qwen1.5-0.5b:F16",
        "smollm2-360m:Q8_0",
        "gemma-3-1b:Q8_0",
        "minicpm5-1b:Q6_K",
        "tinyllama-1.1b:Q5_K_M",
        "qwen3.5-2b:Q4_K_M",
        "gemma-2b:Q4_K_M",
        "qwen2.5-1.5b:Q3_K_M",
        "smollm2-1.7b:IQ4_XS",
        "minicpm5-1b:IQ3_M",
    ],
}
TESTS = {"tg": "Generation", "pp": "Prefill"}
OF_MACHINE = (
    "machine device backend engine build build_commit hobbled cpu_features full_offload "
    "n_gpus n_gpu_layers n_threads flash_attn"
)
OF_MODEL = (
    "quant architecture class params active_params n_layers n_attention_layers n_swa_layers "
    "swa_window n_heads n_kv_heads head_dim hidden vocab tied_embeddings n_experts n_experts_used "
    "n_moe_layers kv_token_bytes swa_token_bytes state_bytes weight_mix synthetic"
)
Row = dict[str, str]


def read_table(text: str) -> list[Row]:
    return list(csv.DictReader(text.splitlines()))


def cell(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.out = options, Path(options.out).resolve()
        self.table = self.out / "models.csv"

    def tokcal(self, *args: object, store: int = 1) -> str:
        env = {**os.environ, "XDG_DATA_HOME": str(self.out / f"store-{store}")}
        command = [self.options.tokcal, *map(str, args)]
        return subprocess.check_output(command, env=env, text=True)

    def calibrate(self, number: int) -> Path:
        folder = self.out / f"calibration-{number}"
        if not (folder / "constants").exists():
            shutil.rmtree(folder, ignore_errors=True)
            args = ["--budget", self.options.budget, "--program", self.options.program]
            said = self.tokcal("calibrate", *args, "--out", folder, store=number)
            (folder / "output.txt").write_text(said)
        return folder

    def write(self, model: str) -> tuple[Path, Row]:
        preset, quant = model.split(":")
        file = self.out / "models" / f"{preset}-{quant}.gguf"
        if not file.exists():
            self.tokcal("synth", preset, "--quant", quant, "--out", file)
        found = json.loads(self.tokcal("inspect", file, "--json"))
        shape = {key: cell(found[key]) for key in OF_MODEL.split()}
        return file, shape | {"model": preset, "size_bytes": cell(found["weights_bytes"])}

    def start(self, file: Path, threads: str) -> list[Row]:
        """One fresh start, with llama-bench's own warm-ups and nothing of tokcal's in between."""
        command = [self.options.program, "-m", str(file), "-t", threads, "-o", "json"]
        command += ["-p", "128", "-n", "16", "-r", "1"]
        results = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        return [
            {
                "test": "tg" if result["n_gen"] else "pp",
                "n_tokens": cell(result["n_gen"] or result["n_prompt"]),
                "depth": "0",
                "tps": cell(result["avg_ts"]),
                "date": result["test_time"],
            }
            for result in results
        ]

    def measure(self) -> None:
        """The models are written first, so that their rounds follow the calibration at once."""
        models = [self.write(model) for model in SETS[self.options.set]]
        first = read_table((self.calibrate(1) / "runs.csv").read_text())[0]
        machine = {key: first[key] for key in OF_MACHINE.split()}
        rows = [
            machine | shape | result | {"run": str(run + 1)}
            for run in range(self.options.rounds)
            for file, shape in random.sample(models, len(models))
            for result in self.start(file, machine["n_threads"])
        ]
        with self.table.open("w", newline="") as table:
            writer = csv.DictWriter(table, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        shutil.rmtree(self.out / "models")

    def score(self) -> None:
        constants = ["--constants", self.options.constants] if self.options.constants else []
        rows = read_table(self.tokcal("predict", "--batch", self.table, *constants))
        for test, title in TESTS.items():
            print(f"\n| {title} | Tokens/s | Its rounds | Predicted | Span | Error |")
            print("|---|--:|--:|--:|--:|--:|")
            errors, held = [], []
            for model in SETS[self.options.set]:
                runs = [
                    r for r in rows if (f"{r['model']}:{r['quant']}", r["test"]) == (model, test)
                ]
                rates = [float(run["tps"]) for run in runs]
                low, tps, high = (float(runs[0][f"{k}_tps"]) for k in ("low", "predicted", "high"))
                median = statistics.median(rates)
                errors.append(100 * (tps / median - 1))
                held += [low <= rate <= high for rate in rates]
                print(
                    f"| {model.replace(':', ' ')} | {median:.1f} | {min(rates):.1f} to "
                    f"{max(rates):.1f} | {tps:.1f} | {low:.1f} to {high:.1f} | "
                    f"{errors[-1]:+.1f} % |"
                )
            sizes = [abs(error) for error in errors]
            print(
                f"\n{title}: median error {statistics.median(sizes):.1f} %, worst {max(sizes):.1f} "
                f"%, bias {statistics.median(errors):+.1f} %; the spans hold {sum(held)} of "
                f"{len(held)} starts."
            )

    def compare(self) -> None:
        print("\n| Calibration | llama-3.1-8b Q4_K_M | Span | Prefill |\n|---|--:|--:|--:|")
        answers = []
        for number in range(1, self.options.calibrations + 1):
            self.calibrate(number)
            question = ["--device", "this", "--model", "llama-3.1-8b", "--prompt", 128, "--json"]
            answers.append(answer := json.loads(self.tokcal("predict", *question, store=number)))
            print(
                f"| {number} | {answer['predicted_tps']:.2f} | {answer['low_tps']:.2f} to "
                f"{answer['high_tps']:.2f} | {answer['prefill_tps']:.2f} |"
            )
        print()
        for key, title in (("predicted_tps", "Generation"), ("prefill_tps", "Prefill")):
            rates = [answer[key] for answer in answers]
            apart = 100 * (max(rates) / min(rates) - 1)
            print(f"{title}: the highest is {apart:.1f} % above the lowest.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", required=True, help="needs 10 GB while it runs")
    parser.add_argument("--set", choices=SETS, default="blind")
    parser.add_argument("--budget", default="1", help="of each calibration, in minutes")
    parser.add_argument("--rounds", type=int, default=3, help="0 leaves the ten models out")
    parser.add_argument("--calibrations", type=int, default=5)
    parser.add_argument("--constants", help="score these instead of the first calibration's")
    parser.add_argument("--tokcal", default="build/tokcal")
    built = shutil.which("llama-bench") or ".deps/llama.cpp/bin/llama-bench"
    parser.add_argument("--program", default=built, help="llama-bench")
    options = parser.parse_args()
    bench = Bench(options)
    if options.rounds:
        if not bench.table.exists():
            bench.measure()
        bench.score()
    if options.calibrations > 1:
        bench.compare()


if __name__ == "__main__":
    main()
