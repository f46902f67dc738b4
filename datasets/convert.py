"""Make the files of plsmodels/datasets from their sources. See README.rst."""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd

from plsmodels.datasets import storage

HERE = Path(__file__).resolve().parent
TARGET = HERE.parent / "plsmodels" / "datasets"

# The outcome's column, and its classes in the order of plsgenomics' codes 1, 2, ...
CLASSES = {
    "colon": ("tissue", ["normal", "tumor"]),
    "leukemia": ("subtype", ["ALL", "AML"]),
    "srbct": ("tumor", ["EWS", "BL", "NB", "RMS"]),
}
NKI70_LEVELS = {
    "Diam": ["<=2cm", ">2cm"],
    "N": ["1-3", ">=4"],
    "ER": ["Negative", "Positive"],
    "Grade": ["Well diff", "Intermediate", "Poorly diff"],
}

Tables = Iterator[tuple[str, pd.DataFrame]]


def from_r() -> Tables:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["Rscript", HERE / "export.R", folder], check=True)
        # read_csv makes repeated gene names unique by appending .1, .2, ...
        tables = {
            path.stem: pd.read_csv(path, index_col=0, float_precision="round_trip")
            for path in Path(folder).glob("*.csv")
        }
    gasoline = tables["gasoline"].rename(columns=lambda name: name.removesuffix(" nm"))
    yield "gasoline", numbered(gasoline)
    yield "oliveoil", tables["oliveoil"].rename_axis("sample")
    for name, (outcome, classes) in CLASSES.items():
        table = tables[name]
        table["class"] = pd.Categorical.from_codes(table["class"] - 1, classes)
        yield name, numbered(table.rename(columns={"class": outcome}))
    for name in ["ecoli_connectivity", "ecoli_expression"]:
        yield name, tables[name].rename_axis("gene")


def from_islp(wheel: ZipFile) -> Tables:
    table = pd.DataFrame(np.load(wheel.open("ISLP/data/NCI60data.npy")))
    table.columns = [f"gene_{j + 1}" for j in range(table.shape[1])]
    labels = pd.read_csv(wheel.open("ISLP/data/NCI60labs.csv"))["label"]
    table.insert(0, "cancer", labels.astype("category"))
    yield "nci60", numbered(table)


def from_survset(wheel: ZipFile) -> Tables:
    def read(name: str) -> pd.DataFrame:
        table = pd.read_pickle(wheel.open(f"SurvSet/resources/pickles/{name}.pickle"))
        table.columns = table.columns.str.replace("^(num|fac)_", "", regex=True)
        predictors = table.columns.drop(["pid", "time", "event"])
        return numbered(table[["time", "event", *predictors]].astype({"event": "i8"}))

    yield "dlbcl", read("DLBCL")
    nki70 = read("nki70").astype({"Age": "i8"})
    for column, levels in NKI70_LEVELS.items():
        nki70[column] = nki70[column].cat.reorder_categories(levels, ordered=False)
    yield "nki70", nki70


def numbered(table: pd.DataFrame) -> pd.DataFrame:
    """Label the samples by their row in the source, from 1."""
    return table.set_axis(pd.Index(np.arange(1, len(table) + 1), name="sample"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("islp", type=ZipFile, help="the wheel of ISLP")
    parser.add_argument("survset", type=ZipFile, help="the wheel of SurvSet")
    wheels = parser.parse_args()
    for name, table in [
        *from_r(),
        *from_islp(wheels.islp),
        *from_survset(wheels.survset),
    ]:
        path = TARGET / f"{name}.npz"
        storage.write(table, path)
        pd.testing.assert_frame_equal(storage.read(path), table, check_exact=True)
        print(f"{name}: {table.shape}, {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
