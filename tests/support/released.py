"""The stores that a9c0e6f wrote, as scripts/record_golden.py recorded them.

user          2027-01-02.4  slow-4090.log, a.log, b.log and typo.log, whose rows are held back
              2027-01-02.5  table.csv: three cards and a Mac; its last row is left out
              2027-01-02.6  the calibration of a processor, with its note in machines/
from-nothing  2027-01-02.4  table.csv, fitted with --base none
"""

import gzip
import hashlib
import json
import tarfile
from pathlib import Path

import pytest

A9C0E6F = Path(__file__).parent.parent / "fixtures/released/a9c0e6f"


def read_recorded(name):
    return gzip.decompress((A9C0E6F / f"{name}.gz").read_bytes()).decode()


def unpack_store(tokcal, store="user"):
    """Makes it the user's store, and gives its folder of constants."""
    data = Path(tokcal.env["XDG_DATA_HOME"])
    with tarfile.open(A9C0E6F / "stores.tar.xz") as archive:
        for member in archive:
            name, _, path = member.name.partition("/")
            if name == store and member.isfile():
                (data / path).parent.mkdir(parents=True, exist_ok=True)
                (data / path).write_bytes(archive.extractfile(member).read())
    return data / "tokcal/constants"


def adopt_calibration(tokcal):
    """Names the unpacked note as a9c0e6f would have here, so that `--device this` finds it."""
    processor, *gpus = json.loads(tokcal("doctor", "--json", code=None).stdout)["devices"]
    if gpus:
        pytest.skip("the recorded calibration is of a machine without a GPU")
    [note] = Path(tokcal.env["XDG_DATA_HOME"], "tokcal/machines").iterdir()
    no_gpus = hashlib.sha256(b"").hexdigest()[:8]
    return note.rename(note.with_name(f"{processor['id']}-{no_gpus}.json"))
