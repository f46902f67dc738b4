"""Whatever the user passes as data, as a `Table`."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from .cells import index_of, listing, object_index
from .dask_source import DaskSource, computed, is_dask
from .sources import (
    Arrow,
    Frame,
    Matrix,
    Polars,
    Source,
    Vectors,
    cells_of,
    is_sparse,
    labels_of,
)
from .table import Table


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
    # Plain vectors, of which there may be thousands, are taken as they are.
    others = {
        key: computed(value)
        for key, value in data.items()
        if type(value) is not np.ndarray or value.ndim != 1
    }
    others |= {k: data[k] for k in widths if k in data and k not in others}  # one row
    labelled = (v for v in others.values() if isinstance(v, pd.Series | pd.DataFrame))
    index = next((value.index for value in labelled), None)
    _refuse_transposed(others)
    vectors = dict(data)
    matrices: dict[str, Source] = {}
    for key, value in others.items():
        if type(value) is pd.Series and not widths and value.index.equals(index):
            if type(cells := value.values) is np.ndarray and cells.dtype.kind in "fi":
                vectors[key] = cells  # the short way, for thousands of Series
                continue
        if index is not None:
            value = align(value, index, f"Entry {key!r}")
        ndim = _dimensions(key, value)
        if ndim == 2 or str(key) in widths:
            matrices[str(key)] = _read_matrix(str(key), value, widths.get(str(key)))
            del vectors[key]
        else:
            vectors[key] = cells_of(value if ndim else np.array([value]))
    _require_one_height(vectors, matrices)
    sources = list(matrices.values())
    if vectors:
        keys = list(vectors)
        labels = labels_of(keys).view() if isinstance(keys[0], str) else index_of(keys)
        sources.append(Vectors(list(vectors.values()), labels))
    return Table(sources, index, {name: at for at, name in enumerate(matrices)})


def _dimensions(key: Any, value: Any) -> int:
    with suppress(ValueError):  # of ragged lists
        if (ndim := 2 if is_sparse(value) else np.ndim(value)) <= 2:
            return ndim
    raise DataError(f"Entry {key!r} must be a vector or a rectangular matrix.")


def _require_one_height(vectors: dict[Any, Any], matrices: dict[str, Source]) -> None:
    heights = [*map(len, vectors.values()), *(m.height for m in matrices.values())]
    if heights.count(height := heights[0]) == len(heights):
        return
    keys = [*vectors, *matrices]
    key, odd = next(
        pair for pair in zip(keys, heights, strict=True) if pair[1] != height
    )
    turned = key in matrices and len(matrices[key].labels) == height
    raise DataError(
        f"Entry {key!r} has {odd:,} rows, but {keys[0]!r} has {height:,}. "
        + ("It looks transposed: pass its .T." if turned else "They must agree.")
    )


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
    return object_index([f"{name}[{at}]" for at in range(width)])
