"""Labels that mark replicates, which would otherwise validate each other."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .cells import as_labels, names_identifier
from .sources import cells_of
from .table import Table
from .vetting import bookkeeping_places, names_counter

_MIN_SETS = 8
_MIN_NAMED_SETS = 5  # if they are small, under a label such as sample_id
_MAX_CHANCE = 1e-4
_MAX_TEXT_COLUMNS = 32


def find_replicates(
    table: Table, unused: np.ndarray, rows: np.ndarray, y: np.ndarray, classes: bool
) -> tuple[np.ndarray | None, list[str]]:
    """Groups for the rows and a note, from the coarsest label that marks replicates."""
    found = [
        (_groups(cells[rows]), where)
        for where, name, cells in _labels(table, unused)
        if _marks_replicates(name, pd.Series(cells[rows]), y, classes)
    ]
    if not found:
        return None, []
    groups, where = min(found, key=lambda each: each[0].max())
    return groups, [
        f"Rows with the same label in {where} have the same outcome, so they were "
        f"taken as replicates: validation keeps each of the {groups.max() + 1:,} "
        "groups whole. Give groups= to choose otherwise; groups=range(len(data)) "
        "treats the rows as independent."
    ]


def _labels(table: Table, unused: np.ndarray) -> Iterator[tuple[str, str, Any]]:
    """Where each candidate is, its name and its cells."""
    for level, name in enumerate(table.index.names):
        if not (labels := table.index.get_level_values(level)).is_unique:
            where = "the index" if name is None else f"the index {name!r}"
            yield where, "index" if name is None else str(name), cells_of(labels)
    unused = unused & ~table.remote
    text = np.flatnonzero(unused & ~table.numeric)[:_MAX_TEXT_COLUMNS].tolist()
    for at in sorted({*text, *bookkeeping_places(table)}) if unused.any() else ():
        if unused[at]:
            label, cells = table.label(at), table.column(at)
            if cells.dtype.kind != "f" or names_identifier(str(label)):
                yield f"column {label!r}", str(label), cells


def _marks_replicates(
    name: str, cells: pd.Series, y: np.ndarray, classes: bool
) -> bool:
    try:
        codes, levels = pd.factorize(cells)
    except (TypeError, ValueError, NotImplementedError):  # lists and the like
        return False
    if len(levels) == len(codes):
        return False
    labelled = (codes >= 0) & ~np.append(levels.isin([""]), False)[codes]
    _, first, codes, sizes = np.unique(codes[labelled], True, True, True)
    y, sets = y[labelled], sizes[sizes > 1]
    named = names_identifier(name) and not names_counter(name)
    if len(sets) < _MIN_NAMED_SETS or (y != y[first][codes]).any():
        return False
    many, small = len(sets) >= _MIN_SETS, bool(np.median(sets) <= len(sets))
    if named + many + small < 2:
        return False  # batches or subtypes
    outcome = np.unique(y[first], axis=0, return_inverse=True)[1].ravel()
    sets_per_class = np.bincount(outcome)
    if classes and 2 * (sets_per_class == 1).sum() >= len(sets_per_class):
        return False  # the classes under other names
    if cells.dtype.kind in "iuf" and not named:
        order = cells.to_numpy()[labelled][first].argsort()
        steps = np.diff(outcome[order][sizes[order] > 1])
        ordered = (steps >= 0).all() or (steps <= 0).all()
        if names_counter(name):
            # Stacked tables of one layout agree in their classes or doses, row for row.
            layout = ordered or 2 * len(np.unique(outcome[sizes > 1])) <= len(sets)
            if layout and (np.diff(codes) < 0).any():
                return False
        elif ordered and np.ptp(sizes):
            return False  # ties in a score that the outcome was computed from
    return _log_chance(np.bincount(outcome, sizes) / len(y), sets) < np.log(_MAX_CHANCE)


def _log_chance(shares: np.ndarray, sets: np.ndarray) -> float:
    """That sets of these sizes would each draw one outcome, given their shares."""
    return sum(
        count * np.logaddexp.reduce(size * np.log(shares))
        for size, count in zip(*np.unique(sets, return_counts=True), strict=True)
    )


def _groups(cells: Any) -> np.ndarray:
    """Numbered as groups= would number them. A row without a label stands alone."""
    codes = as_labels(cells, "").codes.astype(np.intp)
    alone = np.flatnonzero(codes < 0)
    codes[alone] = codes.max() + 1 + alone
    return np.unique(codes, return_inverse=True)[1]
