"""Refusals of formulas that would fit, but not as the user meant."""

from __future__ import annotations

import re

import numpy as np

from ..errors import DataError, FormulaError
from .cells import (
    as_labels,
    is_categorical,
    levels_in,
    like_identifier,
    names_identifier,
    plain,
    try_numbers,
    vet_factor,
    vet_levels,
)
from .response import Response
from .sources import Matrix
from .table import Table
from .terms import Model
from .variables import Binder, learns, leaves

_EXPORTED_INDEXES = ("Unnamed: 0", "Unnamed: 0.1", "", "...1", "__index_level_0__")
_IDENTIFIERS = ("index", "level_0", "row", "id", "Id", "ID")
_EDGE = 16  # bookkeeping columns stand at the ends of a wide table


def refuse_unquoted_labels(formula: str, table: Table) -> None:
    """HLA-A would be read as HLA without A."""
    unquoted = re.sub(r"""`[^`]*`|"[^"]*"|'[^']*'""", " ", formula)
    for word in re.findall(r"[\w.:/-]+", unquoted):
        if re.search(r"\w[-:/]\w", word) and word in table.labels:
            raise FormulaError(
                f"{word} is a column's label, but reads as an operation. Write "
                f"`{word}` in backticks, or put spaces around the operator."
            )


def refuse_leaks(response: Response, used: np.ndarray, binder: Binder) -> None:
    """A response cannot predict itself; a change from baseline may use the baseline."""
    for node in response.nodes:
        sources = np.concatenate(
            [binder.positions[leaf.value] for leaf in leaves(node)]
        )
        if used[sources].all() or (not node.args and used[sources].any()):
            label = binder.table.label(sources[used[sources]][0])
            raise FormulaError(
                f"Column {label!r} is the response, so it cannot be on the right side "
                "too."
            )


def refuse_counters(used: np.ndarray, binder: Binder, rows: np.ndarray) -> None:
    """Row numbers, identifiers and dates predict any outcome the table is sorted by."""
    table = binder.table
    for at in _bookkeeping_places(table):
        if not used[at] or at in binder.named:
            continue
        label, cells = table.label(at), table.column(at)
        if isinstance(first := plain(cells[rows[0]]), float) and first % 1 > 0:
            continue  # which settles nearly every measurement without a copy
        numbers = try_numbers(cells[rows])
        if numbers is not None and _is_bookkeeping(str(label), numbers, rows):
            raise DataError(
                f"Column {label!r} looks like a row counter, an identifier or a date, "
                f"not a predictor. Leave it out with - `{label}`, or make it the index "
                f"(index_col= in read_csv). To keep it, add + `{label}`."
            )


def _bookkeeping_places(table: Table) -> list[int]:
    """The usual labels anywhere, and the columns at each end of a table."""
    usual = (*_EXPORTED_INDEXES, *_IDENTIFIERS)
    found = (table.labels.get_loc(label) for label in usual if label in table.labels)
    places = {at for at in found if isinstance(at, int)}
    for source, start in zip(table.sources, table.starts.tolist(), strict=False):
        if not (source.lazy or isinstance(source, Matrix)):
            every = range(start, start + len(source.labels))
            places.update(every[:_EDGE], every[-_EDGE:])
    return sorted(places)


def _is_bookkeeping(label: str, numbers: np.ndarray, rows: np.ndarray) -> bool:
    present = np.isfinite(numbers)
    numbers, rows = numbers[present].astype(float), rows[present]
    if not len(numbers) or (numbers != np.floor(numbers)).any():
        return False
    if label in _EXPORTED_INDEXES:
        return True
    if names_identifier(label):
        distinct = len(np.unique(numbers))
        if distinct == len(numbers) or like_identifier(distinct, len(numbers)):
            return True
    if len(numbers) < 10:  # too few for the values alone to tell
        return False
    if 1900_00_00 < numbers.min() and numbers.max() < 2100_00_00:
        month, day = np.divmod(numbers % 10_000, 100)
        return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
    first = numbers[0] - rows[0]
    return first in (0, 1) and bool((numbers - rows == first).all())


def refuse_gathering(model: Model, binder: Binder) -> None:
    """Terms that would bring a Dask X into this process."""
    remote = binder.table.remote
    if not remote.any():
        return
    for variable in model.variables():
        if learns(variable.node):
            raise FormulaError(
                f"{variable.name} would be learnt again in every fold, which is not "
                "available for Dask data. Compute those columns in Dask first."
            )
    for variable in (v for term in model.x if len(term) > 1 for v in term):
        if any(remote[binder.positions[v.value]].any() for v in leaves(variable.node)):
            raise FormulaError(
                "An interaction of a block, as in .:sex or (a + b)^2, is not available "
                "for Dask data. Compute those columns in Dask first."
            )


def refuse_false_factors(model: Model, binder: Binder, rows: np.ndarray) -> None:
    for variable in model.variables():
        if variable.contrast and (at := variable.position) is not None:
            cells, label = binder.table.column(at)[rows], binder.table.label(at)
            declared, named = is_categorical(cells), at in binder.named
            vet_factor(as_labels(cells, label), label, declared=declared, named=named)
    for variable in model.strata:
        if (at := variable.position) is not None:
            label = binder.table.label(at)
            labels = as_labels(binder.table.column(at)[rows], label)
            vet_levels(levels_in(labels), label)
