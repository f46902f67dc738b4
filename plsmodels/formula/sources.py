"""Each kind of table, read without a copy. A new kind is one more `Source`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from operator import attrgetter
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from .. import arrays
from .cells import NUMERIC_KINDS, as_numbers, object_index, plain, try_numbers

T = TypeVar("T")
# Where the columns go among those asked for, and their values as rows × columns.
Chunk = tuple[slice | np.ndarray, Any]
_CHUNK_CELLS = 2**17
#: Joining bytes costs least for each vector, but beyond this NumPy's huge pages win.
_JOINED_CELLS = 2**22
_FEW = 16
_UNBOXED = {np.float64: ("floating", "mixed-integer-float"), np.int64: ("integer",)}


def spans(count: int, depth: int) -> Iterator[slice]:
    """Slices of `count` lines, each `depth` cells long, that keep temporaries small."""
    return arrays.spans(count, _CHUNK_CELLS // max(1, depth))


def is_sparse(value: Any) -> bool:
    return type(value).__module__.startswith("scipy.sparse")


class _Last(Generic[T]):
    """A function that remembers its last answer. Comparing is cheaper than hashing."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        self.function = function
        self.last: tuple[Any, T] | None = None

    def __call__(self, key: Any) -> T:
        if (last := self.last) is None or last[0] != key:
            last = self.last = key, self.function(key)
        return last[1]


#: A list of names as an Index. As in pandas, a table's next use finds it hashed.
labels_of = _Last(object_index)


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
        """Numeric columns as one array, if a single call to a library can make it."""
        return None

    def stack(self, columns: np.ndarray) -> np.ndarray:
        each = [self.numbers(at) for at in columns.tolist()]
        return each[0][:, None] if len(each) == 1 else np.array(each, float).T

    def numbers(self, at: int) -> np.ndarray:
        cells = self.column(at)
        if type(cells) is np.ndarray and cells.dtype.kind in NUMERIC_KINDS:
            return cells
        return as_numbers(cells, plain(self.labels[at]))


class Vectors(Source):
    """A list of 1-D arrays."""

    def __init__(self, vectors: list[Any], labels: pd.Index) -> None:
        self.vectors, self.labels, self.height = vectors, labels, len(vectors[0])
        self.dtypes = list(map(attrgetter("dtype"), vectors))
        self.numeric = _flags(self.dtypes, lambda dtype: dtype.kind in NUMERIC_KINDS)

    def column(self, at: int) -> Any:
        return self.vectors[at]

    def convert(self, columns: np.ndarray) -> np.ndarray | None:
        if not is_run(columns):
            return _side_by_side([self.vectors[at] for at in columns.tolist()])
        run = slice(columns[0], columns[-1] + 1)
        small = self.height * len(columns) <= _JOINED_CELLS
        if small and self.dtypes[run].count(np.dtype(float)) == len(columns):
            with suppress(TypeError):  # of strided vectors, which have no plain bytes
                joined = bytearray().join(self.vectors[run])
                return np.frombuffer(joined).reshape(len(columns), -1).T
        return _side_by_side(self.vectors[run])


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
        for owner, block in enumerate(self.blocks[:]):
            if block.ndim == 2 and len(block) > _FEW and block.dtype == object:
                self._unbox(owner)
        numeric = [block.dtype.kind in NUMERIC_KINDS for block in self.blocks]
        self.numeric = np.array(numeric, bool)[self.block_of]

    def _unbox(self, owner: int) -> None:
        """Convert at once the numbers held as objects, as in a transposed table."""
        block, columns = self.blocks[owner], np.flatnonzero(self.block_of == owner)
        found = [pd.api.types.infer_dtype(cells, skipna=False) for cells in block]
        self.block_of, self.place = self.block_of.copy(), self.place.copy()
        for dtype, kinds in _UNBOXED.items():
            to = columns[np.isin(found, kinds)[self.place[columns]]]
            with suppress(OverflowError):
                self.blocks.append(block[self.place[to]].astype(dtype))
                self.block_of[to] = len(self.blocks) - 1
                self.place[to] = np.arange(len(to))
                columns = np.setdiff1d(columns, to, assume_unique=True)

    def column(self, at: int) -> Any:
        block = self.blocks[self.block_of[at]]
        return block if block.ndim == 1 else block[self.place[at]]

    def _fragmented(self, columns: np.ndarray) -> bool:
        return len(self.blocks) > max(_FEW, len(columns) // _FEW)

    def convert(self, columns: np.ndarray) -> np.ndarray | None:
        if not self._fragmented(columns):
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
        self.labels = labels_of(frame.columns).view()
        # frame.dtypes makes an object for each column, which wakes the collector.
        first = frame.row(0) if frame.height else [None] * frame.width
        self.numeric = _flags(list(map(type, first)), {float, int, bool}.__contains__)
        for at in np.flatnonzero(~self.numeric).tolist():
            if first[at] is None:
                kind = type(frame.to_series(at).dtype).__name__
                self.numeric[at] = kind.startswith(("Float", "Int", "UInt", "Bool"))

    def column(self, at: int) -> Any:
        series = self.frame.to_series(at)
        if not self.numeric[at] and type(series.dtype).__name__ == "Enum":
            return pd.Categorical(series.to_numpy(), series.dtype.categories.to_list())
        if type(series.dtype).__name__.endswith("Int128"):  # which NumPy lacks
            series = series.cast(float)
        return series.to_numpy()

    def convert(self, columns: np.ndarray) -> np.ndarray | None:
        frame, wanted = self.frame, slice(None)
        if _nearly_all(columns, self.numeric):
            wanted = slice(columns[0], columns[-1] + 1)
        elif len(self.labels) - len(columns) > _FEW or (np.diff(columns) < 0).any():
            frame = frame[:, columns.tolist()]  # a name could read as a pattern
        else:
            frame = frame.clone()
            for name in self.labels.delete(columns):  # which spares a query plan
                frame.drop_in_place(name)
        values = frame.to_numpy()[:, wanted]  # of objects, if booleans have gaps
        return values if values.dtype.kind in NUMERIC_KINDS else None


class Arrow(Source):
    def __init__(self, table: Any) -> None:
        self.table, self.height = table, table.num_rows
        labels, ids = _arrow_columns(table.schema)
        self.labels = labels.view()
        # Arrow's types 1 to 12 are the boolean, the integers and the floats. A tensor
        # takes neither the boolean nor the half float, which is 10.
        self.numeric = (ids >= 1) & (ids <= 12)
        self.fits_tensor = self.numeric & (ids != 1) & (ids != 10)

    def column(self, at: int) -> Any:
        array = self.table.column(int(at))
        if self.numeric[at]:
            return array.to_numpy(zero_copy_only=False)
        return cells_of(array.to_pandas())

    def convert(self, columns: np.ndarray) -> np.ndarray | None:
        if not (self.height and self.fits_tensor[columns].all()):
            return None
        table, wanted = self.table, slice(columns[0], columns[-1] + 1)
        if not _nearly_all(columns, self.fits_tensor):
            table, wanted = table.select(columns.tolist()), slice(None)
        batches = [table] if hasattr(type(table), "to_tensor") else table.to_batches()
        tensors = (
            batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()[:, wanted]
            for batch in batches
        )
        if len(batches) == 1:
            return next(tensors)
        values, at = np.empty((self.height, len(columns)), order="F"), 0
        for tensor in tensors:
            values[at : at + len(tensor)], at = tensor, at + len(tensor)
        return values


def _nearly_all(columns: np.ndarray, convertible: np.ndarray) -> bool:
    """To select thousands of columns costs more than to convert a few others too."""
    few_others = len(convertible) - len(columns) <= _FEW
    return few_others and bool(convertible.all()) and is_run(columns)


@_Last
def _arrow_columns(schema: Any) -> tuple[pd.Index, np.ndarray]:
    return object_index(schema.names), _arrow_type_ids(schema)


def _arrow_type_ids(schema: Any) -> np.ndarray:
    """Printing a wide schema is ten times quicker than making an object per type."""
    text = schema.to_string(show_field_metadata=False, show_schema_metadata=False)
    text, width = text + "\n", len(schema)
    if text.count("\n") != width:  # nested types, or line breaks in labels
        return np.array([each.id for each in schema.types], int)
    usual = schema.field(width // 2).type
    ids, line, start = np.full(width, usual.id), 0, 0
    for odd in re.finditer(rf"\n(?<!: {re.escape(str(usual))}\n)", text):
        line, start = line + text.count("\n", start, odd.start()), odd.start()
        ids[line] = schema.field(line).type.id
    return ids


def _flags(types: list[Any], test: Callable[[Any], bool]) -> np.ndarray:
    """A test of each column's type, made once for each different type."""
    if types and types.count(types[-1]) == len(types):
        return np.full(len(types), test(types[-1]))
    verdicts = {each: test(each) for each in set(types)}
    return np.fromiter(map(verdicts.get, types), bool, len(types))


def is_run(positions: np.ndarray) -> bool:
    """Whether each position follows on from the one before."""
    return bool((np.diff(positions) == 1).all())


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
