"""Arguments with one value per row: groups, weights, subset and fold labels."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, FormulaError
from .cells import (
    as_labels,
    as_numbers,
    first_clash,
    levels_in,
    listing,
    plain,
    spelling,
    try_numbers,
)
from .dask_source import computed
from .reading import align
from .sources import cells_of
from .table import Table


def names_column(value: Any) -> bool:
    return bool(pd.api.types.is_scalar(value))


def take_argument(value: Any, argument: str, table: Table, taken: np.ndarray) -> Any:
    """An argument's cells, if it was given. A column it names leaves `.`."""
    if value is None:
        return None
    if not names_column(value):
        return given_cells(value, argument, table.index)
    try:
        position = table.find(value)
    except FormulaError as error:
        raise DataError(
            f"{argument}= takes a column's name or one value per row. {error}"
        ) from None
    taken[position] = True
    return table.column(position)


def given_cells(value: Any, argument: str, index: pd.Index) -> Any:
    value = align(computed(value), index, f"{argument}=")
    try:
        shape = np.shape(value)
    except ValueError:
        shape = ()
    if shape != (len(index),):
        found = f"has shape {shape}" if shape else f"is a {type(value).__name__}"
        raise DataError(
            f"{argument}= {found}, but must be a column's name or one value for each "
            f"of the table's {len(index):,} rows."
        )
    return cells_of(value)


def subset_rows(cells: Any, height: int) -> np.ndarray:
    if cells is None:
        return np.arange(height)
    flags = try_numbers(cells)
    if flags is None or not np.isin(flags[flags == flags], (0, 1)).all():
        raise DataError(
            "subset= must be True or False for each row, as in data.age > 50."
        )
    if not (flags == 1).any():
        raise DataError("subset= keeps no rows. Check its condition.")
    return np.flatnonzero(flags == 1)


def frequencies(cells: Any, height: int) -> np.ndarray:
    return (
        np.ones(height) if cells is None else as_numbers(cells, "weights").astype(float)
    )


def require_frequencies(weights: np.ndarray, rows: np.ndarray, index: pd.Index) -> None:
    for row in rows[~((weights[rows] > 0) & (weights[rows] < np.inf))][:1]:
        raise DataError(
            f"weights= is {weights[row]:g} in row {plain(index[row])!r}. Weights are "
            "frequencies: finite and not negative, with 0 to leave a row out."
        )


def label_codes(
    cells: Any, argument: str, rows: np.ndarray, index: pd.Index
) -> np.ndarray:
    """The labels of some rows as 0, 1, ... in their sorted order."""
    labels = as_labels(cells[rows], argument)
    if (absent := labels.codes < 0).any():
        raise DataError(
            f"{argument}= is missing in row {listing(index[rows[absent]], 3)}. "
            "Give every row a label, or leave those rows out with subset=."
        )
    textual = labels.categories.dtype.kind == "O"
    if textual and (clash := first_clash(levels_in(labels), spelling)):
        raise DataError(
            f"{argument}= has the labels {clash[0]!r} and {clash[1]!r}, which differ "
            "only in case, spaces, punctuation or type. Make them the same, or "
            "number the labels if they really differ."
        )
    return np.unique(labels.codes, return_inverse=True)[1]
