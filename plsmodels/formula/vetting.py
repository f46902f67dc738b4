"""Refusals of formulas that would fit, but not as the user meant."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np

from ..errors import DataError, FormulaError
from .cells import (
    as_labels,
    is_categorical,
    levels_in,
    like_identifier,
    listing,
    names_identifier,
    plain,
    remedies,
    try_numbers,
    vet_factor,
    vet_levels,
)
from .functions import FUNCTIONS
from .response import Response
from .sources import Matrix
from .table import Table
from .terms import Model
from .variables import Binder, functions_in, learns, leaves

_EXPORTED_INDEXES = ("Unnamed: 0", "Unnamed: 0.1", "", "...1", "__index_level_0__")
_IDENTIFIERS = ("index", "level_0", "row", "id", "Id", "ID")
_EDGE = 16  # bookkeeping columns stand at the ends of a wide table
_NUMERALS = str.maketrans("", "", "0123456789.,-")
_AXIS_VALUE = re.compile(r"(?:(?<![^\W_])-)?\d+(?:\.\d+)?(?:[eE][-+]\d+)?")
_MIN_SERIES = 8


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
    for at in bookkeeping_places(table):
        if not used[at] or at in binder.named:
            continue
        label, cells = table.label(at), table.column(at)
        if isinstance(first := plain(cells[rows[0]]), float) and first % 1 > 0:
            continue  # which settles nearly every measurement without a copy
        numbers = try_numbers(cells[rows])
        if numbers is not None and _is_bookkeeping(str(label), numbers, rows):
            present = numbers[numbers == numbers]
            raise DataError(
                f"Column {label!r} looks like a row counter, an identifier or a date, "
                "not a predictor. "
                + remedies(
                    label,
                    len(np.unique(present)) < len(present),
                    f"leave it out with - `{label}`, or make it the index (index_col= "
                    f"in read_csv). To keep it, add + `{label}`.",
                )
            )


def names_counter(label: str) -> bool:
    """A label that software gives to row numbers."""
    return label in (*_EXPORTED_INDEXES, "index", "level_0", "level_1", "row")


def bookkeeping_places(table: Table) -> list[int]:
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


def refuse_strays(model: Model, binder: Binder) -> None:
    """A run number among the wavelengths would spoil every one of them."""
    for variable in model.variables():
        names = [
            f for f in functions_in(variable.node) if FUNCTIONS[f].takes == "block"
        ]
        if not names or variable.block is None or "matches(" in variable.name:
            continue
        labels = binder.table.texts[binder.positions[variable.block]].tolist()
        if strays := _strays(labels):
            without = "".join(f" - `{label}`" for label in strays[:10])
            raise FormulaError(
                f"{names[0]}() would take {listing(strays, 10)} as part of the "
                "spectrum, whose other columns are numbered in order. Write "
                f"{variable.name}{without}, or choose the spectrum with starts_with() "
                f'or matches(). To keep every column, write {names[0]}(matches(".")).'
            )


def _strays(labels: list[str]) -> list[str]:
    """The few labels outside a series such as nm900, nm902, ..., if there is one."""
    stems = "\0".join(labels).translate(_NUMERALS).split("\0")
    counts = Counter(stems).most_common(3)  # each detector may have its own prefix
    series = {stem: count for stem, count in counts if count >= _MIN_SERIES}
    if not 0.8 * len(labels) <= sum(series.values()) < len(labels) == len(stems):
        return []
    pairs = list(zip(labels, stems, strict=True))
    values = (_AXIS_VALUE.findall(v) for v, stem in pairs if stem == counts[0][0])
    steps = np.diff([float(max(found, key=len)) for found in values if found])
    if max((steps > 0).sum(), (steps < 0).sum()) < 0.8 * len(steps):
        return []  # accession numbers of genes, and no axis
    odd = (label for label, stem in pairs if stem not in series)
    return [v for v in odd if _AXIS_VALUE.sub("", v).translate(_NUMERALS) not in series]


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
