"""The user's data as one row of labelled columns, whatever it came as."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, FormulaError, suggest
from .block import Block
from .cells import index_of, is_categorical, listing, plain, try_numbers
from .dask_source import DaskSource, computed, is_dask
from .sources import Arrays, Arrow, Frame, Matrix, Polars, Source, cells_of, is_sparse


class Table:
    """Sources side by side. Columns are known by their position in the whole."""

    def __init__(
        self,
        sources: list[Source],
        index: pd.Index | None = None,
        entries: dict[str, int] | None = None,
        dot_start: int = 0,
    ) -> None:
        self.sources = sources
        self.index = pd.RangeIndex(sources[0].height) if index is None else index
        self.entries = entries or {}  # which source each named 2-D entry is
        self.dot_start = dot_start  # `.` leaves out the columns before this one
        self.starts = np.cumsum([0, *(len(source.labels) for source in sources)])
        self.labels = join([source.labels for source in sources])
        self.numeric = np.concatenate([source.numeric for source in sources])

    def label(self, position: int) -> Any:
        return plain(self.labels[position])

    def column(self, position: int) -> Any:
        owner = self.starts.searchsorted(position, "right") - 1
        return self.sources[owner].column(position - self.starts[owner])

    @cached_property
    def remote(self) -> np.ndarray:
        """Per column: reading it would take a pass over Dask data."""
        remote = np.zeros(len(self.labels), bool)
        for source, start in zip(self.sources, self.starts, strict=False):
            if isinstance(source, DaskSource):
                remote[start : start + len(source.labels)] = True
                remote[[start + at for at in source.held]] = False
        return remote

    def block(self, positions: np.ndarray) -> Block:
        if len(self.sources) == 1:
            return Block([(self.sources[0], positions, np.arange(len(positions)))])
        parts = []
        for source, start in zip(self.sources, self.starts, strict=False):
            within = positions - start
            places = np.flatnonzero((within >= 0) & (within < len(source.labels)))
            if len(places):
                parts.append((source, within[places], places))
        return Block(parts)

    def holds_numbers(self, positions: np.ndarray) -> np.ndarray:
        numeric = self.numeric[positions]
        for at in np.flatnonzero(~numeric):
            cells = self.column(positions[at])
            numeric[at] = not is_categorical(cells) and try_numbers(cells) is not None
        return numeric

    def entry(self, name: str) -> np.ndarray:
        owner = self.entries[name]
        return np.arange(self.starts[owner], self.starts[owner + 1])

    def unlabelled_widths(self) -> dict[str, int]:
        """The 2-D entries whose columns can be matched by position only."""
        labels = {name: self.sources[at].labels for name, at in self.entries.items()}
        return {k: len(v) for k, v in labels.items() if len(v) and v[0] == f"{k}[0]"}

    @cached_property
    def texts(self) -> pd.Index:
        """The labels as a formula spells them."""
        if self.labels.inferred_type == "string":
            return self.labels
        return pd.Index(list(map(str, self.labels.tolist())), dtype=object)

    def find(self, name: Any) -> int:
        """The position of a column named in a formula or an argument."""
        labels = self.labels
        if name not in labels and name in self.texts:
            labels = self.texts
        if name not in labels:
            raise FormulaError(f"The table has no column {name!r}.{self._hint(name)}")
        position = labels.get_loc(name)
        if not isinstance(position, int | np.integer):
            matches = np.arange(len(labels))[position]
            if len(matches) > 1:
                raise _duplicated([name])
            position = matches[0]
        return int(position)

    def require_unique(self, positions: np.ndarray) -> None:
        if not self.labels.is_unique:
            repeated = positions[self.labels.duplicated(keep=False)[positions]]
            if len(repeated):
                raise _duplicated(self.labels[repeated].unique())

    def locate(self, wanted: pd.Index) -> np.ndarray:
        """The positions in new data of the training columns."""
        positions = self.labels.get_indexer_for(wanted)
        if len(positions) == len(wanted) and (positions < 0).any():
            # A trip through a text file turns the label 900 into "900".
            positions = self.texts.get_indexer_for(wanted.map(str))
        self.require_unique(positions[positions >= 0])
        if len(positions) > len(wanted):
            raise _duplicated(self.texts[self.texts.duplicated()])
        if (positions < 0).any():
            absent = wanted[positions < 0]
            raise DataError(
                f"The new data lack columns that the model needs: {listing(absent)}."
                + self._hint(
                    plain(absent[0]), self.labels.difference(wanted, sort=False)
                )
            )
        return positions

    def _hint(self, name: Any, known: pd.Index | None = None) -> str:
        """Why a column may be absent."""
        known = self.labels if known is None else known
        turned = " It labels a row, so the table looks transposed: samples must be rows"
        word = rf"(?<!\w){re.escape(str(name))}(?!\w)"
        if len(self.labels) == 1 and re.search(word, str(self.labels[0])):
            return " Its only column has that name within it: check read_csv's sep=."
        # pandas makes an index of the fields that a short first line lacks.
        if len(self.labels) == 1 and self.index.nlevels > 1:
            return (
                f" Its only column is {self.label(0)!r}: if that is a line above the "
                "header, read the file again with skiprows=."
            )
        if isinstance(name, str) and name in self.index:
            return f"{turned}. Pass data.T."
        text = np.flatnonzero(~self.numeric)
        ends = dict.fromkeys([*text[:50], *text[-50:]])
        heads = {at: list(map(str, self.column(at)[:5])) for at in ends}
        holders = [at for at, head in heads.items() if str(name) in head]
        if holders and len(text) == len(self.labels) > 1:
            return (
                " It is among the first values, so the header row was read as data. "
                "Read the file again with header= or skiprows=."
            )
        if 0 in ends and str(name) in map(str, self.column(0)):
            return f"{turned}. Pass data.set_index({self.label(0)!r}).T."
        if len(known) > 10_000:  # too many to compare one by one
            like = known.map(str).str.contains(str(name)[1:-1], case=False, regex=False)
            known = join([known[:2000], known[like][:2000], known[-2000:]])
        nearest = suggest(name, [*known.tolist(), *self.entries])
        return nearest or f" The columns are {listing(self.labels)}."


def read_table(
    data: Any, widths: Mapping[str, int] | None = None, wanted: Collection[str] = ()
) -> Table:
    """Any supported table. `widths` are those of the training data's bare matrices.

    A Dask table fetches the `wanted` columns together, which saves a pass for each.
    """
    library = type(data).__module__.partition(".")[0]
    if (
        isinstance(data, Mapping)
        and data
        and all(map(pd.api.types.is_scalar, data.values()))
    ):
        data = pd.Series(list(data.values()), index_of(list(data)), dtype=object)
    if isinstance(data, pd.Series):
        row = cells_of(data)
        source = Matrix(np.asarray(row)[None, :], data.index.to_flat_index())
        return Table([source], index_of([0 if data.name is None else data.name]))
    if isinstance(data, pd.DataFrame):
        return Table([Frame(data)], data.index)
    if isinstance(data, Mapping) and data:
        return _read_mapping(data, widths or {})
    if library == "polars" and hasattr(data, "get_columns"):
        return Table([Polars(data)])
    if library == "pyarrow" and hasattr(type(data), "select"):
        return Table([Arrow(data)])
    if is_dask(data) and hasattr(type(data), "columns"):
        lazy = DaskSource(data, data.columns.to_flat_index(), wanted)
        return Table([lazy], lazy.index)
    if library == "anndata" and (isinstance(data.X, np.ndarray) or is_sparse(data.X)):
        values = data.X if is_sparse(data.X) else np.asarray(data.X)
        sources = [Frame(data.obs), Matrix(values, data.var_names)]
        return Table(sources, data.obs_names, {"X": 1}, data.obs.shape[1])
    raise DataError(
        f"Cannot read this {type(data).__name__} as a table. Pass a pandas, Polars, "
        "Arrow or Dask table, an AnnData with X in memory, or a dict such as "
        "{'y': y, 'X': X}."
    )


def join(indexes: list[pd.Index]) -> pd.Index:
    """Indexes end to end, keeping each label's own type."""
    if len(indexes) == 1:
        return indexes[0]
    if len({index.dtype for index in indexes}) == 1 and indexes[0].dtype.kind != "O":
        return indexes[0].append(indexes[1:])
    labels = [index.to_numpy(object) for index in indexes]
    return pd.Index(np.concatenate([np.empty(0, object), *labels]), dtype=object)


def align(values: Any, index: pd.Index, name: str) -> Any:
    """A Series or DataFrame in the table's row order."""
    if not isinstance(values, pd.Series | pd.DataFrame) or values.index.equals(index):
        return values
    if values.index.is_unique and index.is_unique:
        order = values.index.get_indexer(index)
        if (order >= 0).all():
            return values.iloc[order]
        cause = f"it lacks {listing(index[order < 0], 3)}"
    else:
        cause = "they differ and some are duplicated"
    raise DataError(
        f"{name} cannot be matched to the table by its row labels: {cause}. Give it "
        "the table's index, or pass .to_numpy() to match by position."
    )


def _read_mapping(data: Mapping[Any, Any], widths: Mapping[str, int]) -> Table:
    others = {k: computed(v) for k, v in data.items() if type(v) is not np.ndarray}
    labelled = (v for v in others.values() if isinstance(v, pd.Series | pd.DataFrame))
    index = next((value.index for value in labelled), None)
    _refuse_transposed(others)
    vectors: dict[Any, Any] = {}
    matrices: dict[str, Source] = {}
    for key, value in data.items():
        if type(value) is np.ndarray and value.ndim == 1 and key not in widths:
            vectors[key] = value  # there may be thousands
            continue
        value = others.get(key, value)
        if index is not None:
            value = align(value, index, f"Entry {key!r}")
        if isinstance(value, pd.DataFrame):
            matrices[str(key)] = Frame(value)
            continue
        try:
            ndim = 2 if is_sparse(value) else np.ndim(value)
        except ValueError:
            ndim = -1
        if ndim not in (0, 1, 2):
            raise DataError(f"Entry {key!r} must be a vector or a rectangular matrix.")
        if ndim == 2 or key in widths:
            matrices[str(key)] = _read_matrix(str(key), value, widths.get(key))
        else:
            vectors[key] = cells_of(value if ndim else np.array([value]))
    heights = {key: len(cells) for key, cells in vectors.items()}
    heights |= {key: source.height for key, source in matrices.items()}
    first, height = next(iter(heights.items()))
    for key in (key for key in heights if heights[key] != height):
        turned = key in matrices and len(matrices[key].labels) == height
        raise DataError(
            f"Entry {key!r} has {heights[key]:,} rows, but {first!r} has {height:,}. "
            + ("It looks transposed: pass its .T." if turned else "They must agree.")
        )
    sources = list(matrices.values())
    if vectors:
        sources.append(Arrays(list(vectors.values()), index_of(list(vectors))))
    return Table(sources, index, {name: at for at, name in enumerate(matrices)})


def _refuse_transposed(entries: Mapping[Any, Any]) -> None:
    """A DataFrame whose columns, and not its rows, are labelled as a Series is."""
    rows = next((v.index for v in entries.values() if isinstance(v, pd.Series)), None)
    for key, value in entries.items():
        if rows is None or not isinstance(value, pd.DataFrame):
            continue
        matched = rows.equals(value.index) or rows.isin(value.index).all()
        if not matched and rows.isin(value.columns).all():
            raise DataError(
                f"Entry {key!r} has the samples as its columns. It looks transposed: "
                "pass its .T."
            )


def _read_matrix(name: str, value: Any, width: int | None) -> Source:
    if hasattr(type(value), "columns"):
        if is_dask(value):
            raise DataError(
                f"Entry {name!r} is a Dask DataFrame. Pass it as the data itself, with "
                "the outcome as a column, or give its to_dask_array()."
            )
        return read_table(value).sources[0]
    if isinstance(value, np.ma.MaskedArray):
        value = cells_of(value)
    if not (is_sparse(value) or is_dask(value)):
        value = np.atleast_2d(np.asarray(value))
    if value.ndim != 2 or width not in (None, value.shape[1]):
        expected = f"the {width:,} columns it had in training" if width else "columns"
        raise DataError(f"Entry {name!r} has shape {value.shape}; it needs {expected}.")
    kind = DaskSource if is_dask(value) else Matrix
    return kind(value, _numbered(name, value.shape[1]).view())


@lru_cache(maxsize=4)
def _numbered(name: str, width: int) -> pd.Index:
    return pd.Index([f"{name}[{at}]" for at in range(width)], dtype=object)


def _duplicated(labels: Any) -> DataError:
    return DataError(
        f"The table has duplicate column labels: {listing(labels)}. "
        "Rename, combine or drop the duplicates."
    )
