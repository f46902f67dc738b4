"""Dask tables and arrays, of which only single columns ever reach this process."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from .cells import NUMERIC_KINDS
from .sources import Frame, Source, cells_of, is_run

_DASK_MARK = "__dask_graph__"


def is_dask(value: Any) -> bool:
    return hasattr(type(value), _DASK_MARK)


def holds_dask(data: Any) -> bool:
    """Whether a table is a Dask one, or has a Dask matrix among its entries."""
    entries = data.values() if isinstance(data, Mapping) else [data]
    lazy = {kind for kind in set(map(type, entries)) if hasattr(kind, _DASK_MARK)}
    return bool(lazy) and any(type(v) in lazy and v.ndim == 2 for v in entries)


def computed(value: Any) -> Any:
    """A Dask vector in memory; anything else as it is."""
    return value.compute() if is_dask(value) and value.ndim == 1 else value


class DaskSource(Source):
    """A grid of blocks. One pass finds their sizes, gaps and `wanted` columns."""

    lazy = True

    def __init__(self, data: Any, labels: pd.Index, wanted: Collection[str] = ()):
        import dask

        frame = hasattr(type(data), "columns")
        self.labels = labels
        self.blocks = np.empty((data.npartitions, 1) if frame else data.numblocks, "O")
        for at, block in enumerate(data.to_delayed()):
            self.blocks[at] = [block] if frame else block
        kinds = data.dtypes if frame else [data.dtype]
        numeric = np.array([each.kind in NUMERIC_KINDS for each in kinds])
        if not frame and not (numeric[0] and isinstance(data._meta, np.ndarray)):
            raise DataError("A Dask array needs dense NumPy chunks that hold numbers.")
        self.numeric = np.broadcast_to(numeric, len(labels))
        self._checked = np.flatnonzero(numeric) if frame else slice(None)
        near = (
            np.flatnonzero(~numeric | labels.map(str).isin(wanted)) if frame else None
        )
        survey = dask.delayed(_survey)
        found = dask.compute(
            *(survey(b, self._checked, near) for b in self.blocks.flat)
        )
        shapes, stamps, flags, fetched = zip(*found, strict=True)
        across = self.blocks.shape[1]
        self.stamps = np.reshape(stamps, self.blocks.shape)
        self.row_starts = np.cumsum([0, *(shape[0] for shape in shapes[::across])])
        self.column_starts = np.cumsum([0, *(shape[1] for shape in shapes[:across])])
        self.height = int(self.row_starts[-1])
        self.suspect: Any = np.concatenate(flags).reshape(-1, len(labels)).any(0)
        self.held: dict[int, Any] = {}
        if near is not None:
            table = pd.concat([part for part in fetched if len(part)] or fetched)
            self.index, source = table.index, Frame(table)
            self.held = {int(at): source.column(k) for k, at in enumerate(near)}

    def column(self, at: int) -> Any:
        if at not in self.held:
            cells = self.array(np.arange(self.height), np.array([at]))
            self.held[at] = cells.compute()[:, 0]
        return self.held[at]

    def array(self, rows: np.ndarray, columns: np.ndarray) -> Any:
        """Ascending rows of any columns, as a Dask array of float64."""
        import dask
        import dask.array as da

        if not len(rows):
            return da.zeros((0, len(columns)))
        owners = self.column_starts.searchsorted(columns, "right") - 1
        runs = np.split(np.arange(len(columns)), np.flatnonzero(np.diff(owners)) + 1)
        within = columns - self.column_starts[owners]
        picks = [(owners[run[0]], _compact(within[run])) for run in runs]
        cuts, grid = rows.searchsorted(self.row_starts), []
        for i in np.flatnonzero(np.diff(cuts)):
            local, line = rows[cuts[i] : cuts[i + 1]] - self.row_starts[i], []
            for run, (j, own) in zip(runs, picks, strict=True):
                cells = dask.delayed(_cells)(
                    self.blocks[i, j],
                    self._checked,
                    self.stamps[i, j],
                    _compact(local),
                    own,
                )
                line.append(da.from_delayed(cells, (len(local), len(run)), float))
            grid.append(line)
        return da.block(grid)

    def gaps(self, rows: np.ndarray, columns: np.ndarray) -> Any:
        """Missing cells per row and per column, and a row's infinite column or -1."""
        import dask.array as da

        x = self.array(rows, columns)
        missing, infinite = da.isnan(x), da.isinf(x)
        where = da.where(infinite.any(1), infinite.argmax(1), -1)
        return da.compute(missing.sum(1, np.int32), missing.sum(0), where)


def _compact(places: np.ndarray) -> slice | np.ndarray:
    """A slice where that will do, which keeps the task graph small."""
    if is_run(places):
        return slice(int(places[0]), int(places[-1]) + 1)
    return places


def _numbers(block: Any, columns: Any) -> np.ndarray:
    if isinstance(block, pd.DataFrame):
        return block.iloc[:, columns].to_numpy(float, na_value=np.nan)
    return np.asarray(cells_of(block[:, columns]), float)


def _stamp(numbers: np.ndarray) -> int:
    # Sums of the bits wrap round exactly, whatever the order in memory.
    bits = numbers.view(np.uint64)
    return zlib.crc32(bits.sum(0).tobytes() + bits.sum(1).tobytes())


def _survey(block: Any, numeric: Any, near: np.ndarray | None) -> tuple[Any, ...]:
    numbers, suspect = _numbers(block, numeric), np.ones(block.shape[1], bool)
    suspect[numeric] = ~np.isfinite(numbers).all(0)
    fetched = None if near is None else block.iloc[:, near].copy()
    return block.shape, _stamp(numbers), suspect, fetched


def _cells(block: Any, numeric: Any, stamp: int, rows: Any, columns: Any) -> np.ndarray:
    """Rows are matched to their outcomes by position, so they must not have moved."""
    if _stamp(_numbers(block, numeric)) != stamp:
        raise DataError(
            "The Dask data changed between two passes: their files were edited, or a "
            "shuffle gave the rows in another order. Persist them or write them to "
            "Parquet, and fit again."
        )
    return _numbers(block, columns)[rows]
