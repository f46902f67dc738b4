"""Refusals of formulas that would fit, but not as the user meant."""

from __future__ import annotations

import re

import numpy as np

from ..errors import DataError, FormulaError
from .cells import as_labels, is_categorical, try_numbers, vet_factor
from .response import Response
from .table import Table
from .terms import Model
from .variables import Binder, learns, leaves

_EXPORTED_INDEXES = ("Unnamed: 0", "Unnamed: 0.1", "", "...1", "__index_level_0__")
_IDENTIFIERS = ("index", "level_0", "row", "id", "Id", "ID")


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
    """Row numbers predict any outcome that the table is sorted by."""
    table = binder.table
    for label in (*_EXPORTED_INDEXES, *_IDENTIFIERS):
        if label not in table.labels or not isinstance(
            at := table.labels.get_loc(label), int
        ):
            continue
        if used[at] and at not in binder.named:
            numbers = try_numbers(table.column(at)[rows])
            if numbers is None or (numbers % 1.0 > 0).any():
                continue
            if label in _EXPORTED_INDEXES or len(np.unique(numbers)) == len(numbers):
                raise DataError(
                    f"Column {label!r} looks like a row counter, not a predictor. "
                    f"Leave it out with - `{label}`, or make it the index (index_col=0 "
                    f"in read_csv). To keep it, add + `{label}`."
                )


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
