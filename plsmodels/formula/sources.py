"""Each kind of table, read without a copy. A new kind is one more `Source`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .cells import NUMERIC_KINDS, as_numbers, plain, try_numbers

# Where the columns go among those asked for, and their values as rows × columns.
Chunk = tuple[slice | np.ndarray, Any]
_CHUNK_CELLS = 2**17
_FEW = 16


def spans(count: int, depth: int, cells: int = _CHUNK_CELLS) -> Iterator[slice]:
    """Slices of `count` lines, each `depth` cells long, that keep temporaries small."""
    step = max(1, cells // max(1, depth))
    return (slice(at, min(at + step, count)) for at in range(0, count, step))


def is_sparse(value: Any) -> bool:
    return type(value).__module__.startswith("scipy.sparse")


class Source:
    """Labelled columns of equal length."""

    labels: pd.Index
    height: int
    numeric: np.ndarray  # per column: its type alone says that it holds numbers
    sparse = False
    lazy = False  # its cells lie outside this process

    def column(self, at: int) -> Any:
        """One column, as a NumPy or pandas array."""
        raise NotImplementedError

    def chunks(self, columns: np.ndarray) -> Iterator[Chunk]:
        """Columns as numbers: views of any size, or small copies."""
        for span in spans(len(columns), self.height):
            yield span, self.stack(columns[span])

    def convert(self, columns: np.ndarray) -> np.ndarray | None:
        """Ascending columns as one float64 array, if the library is quick at that."""
        return None

    def stack(self, columns: np.ndarray) -> np.ndarray:
        arrays = [self.numbers(at) for at in columns.tolist()]
        return arrays[0][:, None] if len(arrays) == 1 else np.array(arrays, float).T

    def numbers(self, at: int) -> np.ndarray:
        cells = self.column(at)
        if type(cells) is np.ndarray and cells.dtype.kind in NUMERIC_KINDS:
            return cells
        return as_numbers(cells, plain(self.labels[at]))


class Arrays(Source):
    """A list of 1-D arrays."""

    def __init__(self, arrays: Sequence[Any], labels: pd.Index) -> None:
        self.arrays, self.labels, self.height = arrays, labels, len(arrays[0])
        self.numeric = np.array([a.dtype.kind in NUMERIC_KINDS for a in arrays])

    def column(self, at: int) -> Any:
        return self.arrays[at]

    def convert(self, columns: np.ndarray) -> np.ndarray | None:
        if not self.numeric[columns].all():
            return None
        return _side_by_side([self.arrays[at] for at in columns.tolist()])


class Matrix(Source):
    """A 2-D array, dense or sparse."""

    def __init__(self, values: Any, labels: pd.Index) -> None:
        self.sparse = is_sparse(values)
        self.values = _shared_csr(values) if self.sparse else values
        self.labels, self.height = labels, values.shape[0]
        self.numeric = np.full(len(labels), values.dtype.kind in NUMERIC_KINDS)

    def column(self, at: int) -> Any:
        return (
            self.values[:, [at]].toarray()[:, 0] if self.sparse else self.values[:, at]
        )

    def chunks(self, columns: np.ndarray) -> Iterator[Chunk]:
        if self.sparse:
            whole = np.array_equal(columns, np.arange(len(self.labels)))
            yield (
                slice(0, len(columns)),
                self.values if whole else self.values[:, columns],
            )
        elif self.numeric[0]:
            yield from _views(self.values, columns, np.arange(len(columns)))
        else:
            yield from super().chunks(columns)

    def stack(self, columns: np.ndarray) -> np.ndarray:
        numbers = try_numbers(self.values[:, columns].ravel())
        if numbers is None:  # go column by column, to name the one at fault
            return super().stack(columns)
        return numbers.reshape(self.height, len(columns))


class Frame(Source):
    """A pandas DataFrame.

    pandas 2 has no public way to view the floats of a mixed frame, and both versions
    are slow on a frame with a block per column, so this reads the blocks themselves.
    """

    def __init__(self, frame: Any) -> None:
        self.labels, self.height = frame.columns.to_flat_index(), len(frame)
        self.blocks = [block.values for block in frame._mgr.blocks]
        self.block_of, self.place = frame._mgr.blknos, frame._mgr.blklocs
        numeric = [block.dtype.kind in NUMERIC_KINDS for block in self.blocks]
        self.numeric = np.array(numeric, bool)[self.block_of]

    def column(self, at: int) -> Any:
        block = self.blocks[self.block_of[at]]
        return block if block.ndim == 1 else block[self.place[at]]

    def _fragmented(self, columns: np.ndarray) -> bool:
        return len(self.blocks) > max(_FEW, len(columns) // _FEW)

    def convert(self, columns: np.ndarray) -> np.ndarray | None:
        if not (self._fragmented(columns) and self.numeric[columns].all()):
            return None
        blocks = [self.blocks[owner] for owner in self.block_of[columns].tolist()]
        places = zip(blocks, self.place[columns].tolist(), strict=True)
        return _side_by_side([b if b.ndim == 1 else b[at] for b, at in places])

    def chunks(self, columns: np.ndarray) -> Iterator[Chunk]:
        owners = self.block_of[columns]
        if len(columns) == 1 or self._fragmented(columns):
            yield from super().chunks(columns)
            return
        for owner in np.flatnonzero(np.bincount(owners)):
            block, to = self.blocks[owner], np.flatnonzero(owners == owner)
            if isinstance(block, np.ndarray) and block.dtype.kind in NUMERIC_KINDS:
                yield from _views(block.T, self.place[columns[to]], to)
            else:
                for span in spans(len(to), self.height):
                    yield to[span], self.stack(columns[to[span]])


class Polars(Source):
    def __init__(self, frame: Any) -> None:
        self.frame, self.height = frame, frame.height
        self.labels = pd.Index(frame.columns, dtype=object)
        names = np.array([type(dtype).__name__ for dtype in frame.dtypes], object)
        numeric = [
            n for n in set(names) if n.startswith(("Float", "Int", "UInt", "Bool"))
        ]
        self.numeric, self.doubles = np.isin(names, numeric), names == "Float64"

    def column(self, at: int) -> Any:
        series = self.frame.to_series(at)
        if not self.numeric[at] and type(series.dtype).__name__ == "Enum":
            return pd.Categorical(series.to_numpy(), series.dtype.categories.to_list())
        return series.to_numpy()

    def convert(self, columns: np.ndarray) -> np.ndarray | None:
        if not self.doubles[columns].all():
            return None
        others, frame = self.labels.delete(columns).tolist(), self.frame.clone()
        if len(others) > _FEW:
            return frame.drop(others).to_numpy()
        for name in others:  # which spares a query plan over every column
            frame.drop_in_place(name)
        return frame.to_numpy()


class Arrow(Source):
    def __init__(self, table: Any) -> None:
        self.table, self.height = table, table.num_rows
        self.labels = pd.Index(table.schema.names, dtype=object)
        # Printing a wide schema is ten times quicker than making an object per type.
        schema = table.schema
        lines = schema.to_string(show_schema_metadata=False).split("\n")
        ids = np.zeros(len(self.labels), int)
        if len(lines) == len(ids):
            ids[np.array([line.endswith(": double") for line in lines])] = 12
        for at in np.flatnonzero(ids == 0).tolist():
            ids[at] = schema.field(at).type.id
        # In Arrow's format, types 1 to 12 are the boolean, the integers and the floats.
        self.numeric, self.doubles = (ids >= 1) & (ids <= 12), ids == 12

    def column(self, at: int) -> Any:
        array = self.table.column(int(at))
        if self.numeric[at]:
            return array.to_numpy(zero_copy_only=False)
        return cells_of(array.to_pandas())

    def convert(self, columns: np.ndarray) -> np.ndarray | None:
        chosen = self.table.select(columns.tolist())
        batches = (
            chosen.to_batches() if hasattr(type(chosen), "to_batches") else [chosen]
        )
        if len(batches) != 1 or not self.doubles[columns].all():
            return None
        return batches[0].to_tensor(null_to_nan=True, row_major=False).to_numpy()


def cells_of(values: Any) -> Any:
    """Any vector as a NumPy or pandas array."""
    if isinstance(values, np.ma.MaskedArray):
        kind = float if values.dtype.kind in NUMERIC_KINDS else object
        return np.ma.filled(values.astype(kind), np.nan)
    if isinstance(values, np.ndarray):
        return np.asarray(values)
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    series = values if isinstance(values, pd.Series) else pd.Series(values)
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def _side_by_side(vectors: list[Any]) -> np.ndarray | None:
    if set(map(type, vectors)) != {np.ndarray}:
        return None
    return np.concatenate(vectors, dtype=float).reshape(len(vectors), -1).T


def _views(values: np.ndarray, columns: np.ndarray, to: np.ndarray) -> Iterator[Chunk]:
    jumps = (columns[1:] - columns[:-1] != 1) | (to[1:] - to[:-1] != 1)
    breaks = (np.flatnonzero(jumps) + 1).tolist()
    if len(breaks) > _FEW:
        for span in spans(len(columns), len(values)):
            yield to[span], values[:, columns[span]]
        return
    for start, stop in zip([0, *breaks], [*breaks, len(columns)], strict=True):
        first, target, width = columns[start], to[start], stop - start
        yield slice(target, target + width), values[:, first : first + width]


def _shared_csr(values: Any) -> Any:
    """A CSR array of our own, through which the user's memory cannot be written."""
    from scipy.sparse import csr_array

    csr = csr_array(values)
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    for name in ("data", "indices", "indptr"):
        setattr(csr, name, read_only(getattr(csr, name)))
    return csr


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
