"""The error of the predicted speed-up of speculation, for contributors who were left out.

    python scripts/bench_speculation.py DATA [--form FILE]

DATA is the public data set. Each fold fits all other contributors' rows. A contributor counts once.
"""

import argparse
import io
import os
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from public_table import load

TOKCAL = os.environ.get("TOKCAL", str(Path(__file__).resolve().parent.parent / "build/tokcal"))
FOLDS = 4


def run(rows: pd.DataFrame, *arguments: str) -> str:
    table = rows.to_csv(index=False)
    done = subprocess.run(
        [TOKCAL, *arguments], input=table, text=True, capture_output=True, check=True
    )
    return str(done.stdout)


def predict(rows: pd.DataFrame, constants: str) -> pd.Series:
    answer = run(rows, "predict", "--batch", "-", "--constants", constants)
    return pd.read_csv(io.StringIO(answer)).predicted_tps.set_axis(rows.index)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--form", metavar="FILE")
    parser.add_argument("--rows", metavar="CSV", help="write each row's errors there")
    options = parser.parse_args()
    rows = load(options.data)
    asked = rows[rows.speculation.isin(["mtp", "draft"]) & rows.baseline_tps.notna()].copy()
    sources = sorted(asked.source.unique())
    for fold in range(FOLDS):
        own = asked[asked.source.isin(sources[fold::FOLDS])]
        with tempfile.TemporaryDirectory() as folder:
            form = ["--form", options.form] if options.form else ["--base", "none"]
            run(rows[~rows.source.isin(own.source)], "fit", "-", "--out", folder, *form)
            constants = str(next(Path(folder).glob("*.json")))
            plain = predict(own.assign(speculation=None), constants)
            asked.loc[own.index, "given"] = predict(own, constants) / plain
            asked.loc[own.index, "unaided"] = (
                predict(own.assign(acceptance=None), constants) / plain
            )
    asked["measured"] = asked.tps / asked.baseline_tps
    asked["none"] = 1.0
    labels = {
        "none": "no speed-up",
        "unaided": "from the content alone",
        "given": "with the acceptance, where it is stated",
    }
    print(
        f"{len(asked)} rows of {len(sources)} contributors, {asked.given.isna().sum()} unanswered"
    )
    for key, label in labels.items():
        errors = (asked[key] / asked.measured - 1).abs()
        mean = errors.groupby(asked.source).mean().mean()
        heads = errors[asked.speculation == "mtp"].groupby(asked.source).mean().mean()
        print(f"{label:42} mean {mean:6.1%}  MTP alone {heads:6.1%}  by rows {errors.mean():6.1%}")
    if options.rows:
        asked.to_csv(options.rows)


if __name__ == "__main__":
    main()
