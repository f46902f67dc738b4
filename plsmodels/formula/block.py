"""Numeric columns left where they lie, until they are scanned, viewed or copied."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ..threads import LARGE, in_threads
from .dask_source import DaskSource
from .sources import Matrix, Source, is_run, read_only, spans

_MIN_CONVERTED = 100  # fewer columns are as quickly gathered one by one
_MAX_SPARE_BYTES = 64e6


@dataclass
class Gaps:
    """Where a block is not finite, among the rows asked about."""

    per_row: np.ndarray
    per_column: np.ndarray
    infinite: np.ndarray  # per row: a column that is infinite there, or -1


class Block:
    """Columns drawn from one or more sources. `rows` is always ascending positions."""

    def __init__(self, parts: list[tuple[Source, np.ndarray, np.ndarray]]) -> None:
        self.parts = parts  # a source, columns of it, and their places in the block
        self.height = parts[0][0].height
        self.width = sum(len(columns) for _, columns, _ in parts)
        self.sparse = any(source.sparse for source, _, _ in parts)
        self.lazy = self.width > 1 and any(source.lazy for source, _, _ in parts)
        self._whole: Any = None  # the only chunk, once it is known to be that
        self._converted = False

    @classmethod
    def of(cls, values: Any) -> Block:
        """All of a matrix, dense or sparse."""
        columns = np.arange(values.shape[1])
        return cls([(Matrix(values, pd.RangeIndex(len(columns))), columns, columns)])

    def _chunks(self, local: bool = False) -> Iterator[tuple[np.ndarray, Any]]:
        if self._whole is not None:
            yield self.parts[0][2], self._whole
            return
        for source, columns, places in self.parts:
            if local and source.lazy:
                continue
            for where, values in source.chunks(columns):
                if values.shape[1] == self.width:
                    self._whole = values
                yield places[where], values

    def _convert(self) -> None:
        """Let the table's library copy the block, in the hope that it serves as x."""
        source, columns, _ = self.parts[0]
        wide = len(self.parts) == 1 and self.width > _MIN_CONVERTED
        if wide and self._whole is None and source.numeric[columns].all():
            self._whole = source.convert(columns)
            self._converted = self._whole is not None

    def release(self) -> None:
        """Forget a large converted copy, so that two never exist at once."""
        if self._converted and self._whole.nbytes > _MAX_SPARE_BYTES:
            self._whole, self._converted = None, False

    def gaps(self, rows: np.ndarray) -> Gaps | None:
        """One pass of row sums, and a closer look only at rows that fail it."""
        gaps = self._lazy_gaps(rows) if self.lazy else None
        self._convert()
        for places, values in self._chunks(local=self.lazy):
            if values.dtype.kind != "f":
                continue
            finite = _finite_rows(values)
            if finite.all():
                continue
            suspects = np.flatnonzero(~finite[rows])
            gaps = gaps or self._no_gaps(rows)
            for span in spans(len(suspects), len(places)):
                at = suspects[span]
                cells = _dense(values[rows[at]])
                missing, infinite = np.isnan(cells), np.isinf(cells)
                gaps.per_row[at] += missing.sum(axis=1)
                gaps.per_column[places] += missing.sum(axis=0)
                hit = infinite.any(axis=1)
                gaps.infinite[at[hit]] = places[infinite[hit].argmax(axis=1)]
        return gaps

    def _no_gaps(self, rows: np.ndarray) -> Gaps:
        n = len(rows)
        return Gaps(np.zeros(n, int), np.zeros(self.width, int), np.full(n, -1))

    def _lazy_gaps(self, rows: np.ndarray) -> Gaps | None:
        gaps = None
        for source, columns, places in self.parts:
            if (
                isinstance(source, DaskSource)
                and (odd := source.suspect[columns]).any()
            ):
                gaps, at = gaps or self._no_gaps(rows), places[odd]
                per_row, gaps.per_column[at], infinite = source.gaps(rows, columns[odd])
                gaps.per_row += per_row
                gaps.infinite[infinite >= 0] = at[infinite[infinite >= 0]]
        return gaps

    def dask(self, rows: np.ndarray) -> Any:
        """The rows as a Dask array, of which nothing is computed yet."""
        import dask.array as da

        pieces = [
            source.array(rows, columns)
            if isinstance(source, DaskSource)
            else Block([(source, columns, np.arange(len(columns)))]).copy(rows)
            for source, columns, _ in self.parts
        ]
        x = da.concatenate(pieces, axis=1)
        order = np.argsort(np.concatenate([places for _, _, places in self.parts]))
        return x if is_run(order) else x[:, order]

    def view(self, rows: np.ndarray) -> np.ndarray | None:
        """The rows as float64 that BLAS can use, if that takes no further copy."""
        places, values = next(self._chunks())
        if (
            len(places) == self.width
            and len(rows) > 0
            and rows[-1] - rows[0] == len(rows) - 1
            and isinstance(values, np.ndarray)
            and values.dtype == np.float64
            and min(values.strides) == values.itemsize
        ):
            view = values[rows[0] : rows[-1] + 1]
            return view if self._converted else read_only(view)
        return None

    def order(self) -> Any:
        """The memory order that is quickest to copy into."""
        if self.width == 1:
            return "F"
        first = (values for _, values in islice(self._chunks(), 3))
        widest = max(first, key=lambda values: values.shape[1])
        return "C" if self.sparse or widest.strides[0] > widest.strides[1] else "F"

    def copy(self, rows: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """The rows as private float64."""
        if out is None:
            out = np.empty((len(rows), self.width), order=self.order())
        for places, values in self._chunks():
            dense = isinstance(values, np.ndarray)
            if dense and len(rows) == self.height:
                out[:, _as_slice(places)] = values
            elif dense and values.strides[0] <= values.strides[1]:
                for span in spans(len(places), self.height):
                    taken = values[:, span].T.take(rows, axis=1)
                    out[:, _as_slice(places[span])] = taken.T
            else:
                to = _as_slice(places)
                for span in spans(len(rows), len(places)):
                    out[span, to] = _dense(values[rows[span]])
        return out

    def csr(self, rows: np.ndarray) -> Any:
        """The rows as CSR, sharing read-only whatever needs no change."""
        from scipy.sparse import csr_array, hstack

        places, chunks = zip(*self._chunks(), strict=True)
        if len(rows) < self.height:
            chunks = tuple(chunk[rows] for chunk in chunks)
        csr = chunks[0]
        if len(chunks) > 1:
            csr = hstack([csr_array(c, dtype=float) for c in chunks], format="csr")
            order = np.argsort(np.concatenate(places))
            if not is_run(order):
                csr = csr[:, order]
        if not csr.has_sorted_indices:
            csr = csr.sorted_indices()
        data = csr.data.astype(float, copy=False)
        return csr_array((data, csr.indices, csr.indptr), shape=csr.shape)

    def snapshot(self, rows: np.ndarray) -> Block:
        """A private block of these rows."""
        return Block.of(self.csr(rows).copy() if self.sparse else self.copy(rows))


def _dense(values: Any) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.toarray()


def _as_slice(places: np.ndarray) -> slice | np.ndarray:
    """Ascending places as a slice where they are adjacent, which copies faster."""
    adjacent = places[-1] - places[0] == len(places) - 1
    return slice(places[0], places[-1] + 1) if adjacent else places


def _finite_rows(values: Any) -> np.ndarray:
    """Which rows have a finite sum."""
    ones = np.ones(values.shape[1], values.dtype)

    def check(part: Any) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.isfinite(part @ ones[: part.shape[1]])

    if not isinstance(values, np.ndarray):
        return check(values)
    if values.size < LARGE:  # without BLAS, whose threads would spin on afterwards
        return np.isfinite(np.einsum("ij->i", values))
    if values.strides[0] > values.strides[1]:
        return np.concatenate(in_threads(check, np.array_split(values, 4)))
    return np.all(in_threads(check, np.array_split(values, 4, axis=1)), axis=0)
