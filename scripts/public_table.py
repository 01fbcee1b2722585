"""Makes the table that the built-in constants are fitted to, from the public data set in DATA.

    python scripts/public_table.py DATA > public.csv
    tokcal fit public.csv --base none --out DIR

The rates are the sources'. This only says who measured them, on which build, and which rows count.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

TABLES = ["measurements.csv", "more/first-fifth.csv", "more/single.csv", "more/setups.csv"]
TABLES += ["third/single.csv", "third/setups.csv", "third/speculative.csv"]
# Several sources of one person's.
CONTRIBUTORS = {r"^kyuz0-.*": "kyuz0", r"^(lhl-strix|augmxnt)$": "llm-tracker"}
# Rows with no build would count as today's. These sources' dates are model-labelled estimates.
DATES = {
    "ahelpme": "2025-02-01",
    "gpt-oss-guide": "2025-08-20",
    "scoreboard-cuda": "2025-09-01",
    "scoreboard-rocm": "2025-09-01",
    "scoreboard-sycl": "2025-08-01",
    "scoreboard-vulkan": "2025-08-01",
}
# The catalogue knows these embeddings, and a model that was inferred is still that shape.
HARMLESS_FLAGS = ["per_layer_embeddings", "model_inferred"]
# The formula follows threads, and the catalogue has this processor's RAM.
OF_THREADS = r"few_threads|^no_bandwidth$"
CELL = ["source", "device", "backend", "model", "quant", "test", "n_tokens", "depth"]


def estimate_builds(rows: pd.DataFrame) -> pd.Series:
    """llama.cpp's build where a row has only a date, from the rows that have both."""
    builds = pd.to_numeric(rows.build, errors="coerce").where(lambda build: build >= 1000)
    dates = pd.to_datetime(rows.date.fillna(rows.source.map(DATES)), format="mixed")
    days = (dates - pd.Timestamp("2023-01-01")).dt.days
    both = pd.DataFrame({"day": days, "build": builds}).dropna()
    curve = both.groupby(both.day // 45).median()
    estimates = pd.Series(np.interp(days, curve.day, curve.build.cummax()), rows.index).round()
    return builds.fillna(estimates).where(~rows.engine.isin(["mlx", "ollama", "vllm", "sglang"]))


def load(data: Path) -> pd.DataFrame:
    """All rows. stated_build is what the source gives, and clean whether nothing was flagged."""
    rows = pd.concat([pd.read_csv(data / t, low_memory=False) for t in TABLES], ignore_index=True)
    rows = rows.assign(stated_build=rows.build, clean=rows.flag.isna())
    rows["build"] = estimate_builds(rows).astype("Int64")
    rows["source"] = rows.source.replace(CONTRIBUTORS, regex=True)
    rows["flag"] = rows.flag.where(~rows.flag.isin(HARMLESS_FLAGS))
    states_threads = rows.flag.str.contains(OF_THREADS, na=False) & rows.n_threads.notna()
    rows.loc[states_threads, ["flag", "pick"]] = [None, 1]
    # The first tables pick only one GPU and an f16 cache. Of the rest, take each cell's newest.
    is_quantised = rows.type_k.notna() & (rows.type_k != "f16")
    more = rows[rows.kind.isna() & rows.flag.isna() & ((rows.n_gpus > 1) | is_quantised)]
    newest = more.sort_values(["build", "flash_attn"], ascending=False, kind="stable")
    rows.loc[newest.drop_duplicates([*CELL, "n_gpus", "type_k"]).index, "pick"] = 1
    return rows[(rows.pick == 1) & rows.flag.isna()].reset_index(drop=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    load(parser.parse_args().data).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    main()
