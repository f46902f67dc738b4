"""A labelled table as a compressed NumPy archive: exact, quick and free of pickle.

The trailing columns of one type are a single matrix, ``values``. Each column before
them is ``column/NAME``; a categorical one holds codes into ``levels/NAME``.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def read(path: Path) -> pd.DataFrame:
    """The table that `write` stored."""
    with np.load(path, allow_pickle=False) as file:
        index = pd.Index(file["index"].tolist(), name=file["index_name"].item())
        table = pd.DataFrame(file["values"], index, file["columns"].tolist())
        for position, name in enumerate(file["leading"].tolist()):
            column = file[f"column/{name}"]
            if f"levels/{name}" in file:
                levels = file[f"levels/{name}"].tolist()
                column = pd.Categorical.from_codes(column, levels)
            table.insert(position, name, column)
    return table


def write(table: pd.DataFrame, path: Path) -> None:
    """Store a table of numeric and categorical columns that ends in a numeric one."""
    dtypes = table.dtypes.tolist()
    start = max(
        (j + 1 for j, each in enumerate(dtypes) if each != dtypes[-1]), default=0
    )
    arrays: dict[str, Any] = {
        "index": table.index.tolist(),
        "index_name": table.index.name,
        "leading": table.columns[:start].tolist(),
        "columns": table.columns[start:].tolist(),
        "values": np.ascontiguousarray(table.iloc[:, start:]),
    }
    for name, column in table.iloc[:, :start].items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            arrays[f"levels/{name}"] = column.cat.categories.tolist()
            column = column.cat.codes
        arrays[f"column/{name}"] = column.to_numpy()
    np.savez_compressed(path, **arrays)
