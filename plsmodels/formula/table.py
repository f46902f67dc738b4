"""The user's data as one row of labelled columns, whatever it came as."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, FormulaError, suggest
from .block import Block
from .cells import is_categorical, listing, plain, try_numbers
from .dask_source import DaskSource
from .sources import Frame, Source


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

    @property
    def is_pandas(self) -> bool:
        return len(self.sources) == 1 and isinstance(self.sources[0], Frame)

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


def join(indexes: list[pd.Index]) -> pd.Index:
    """Indexes end to end, keeping each label's own type."""
    if len(indexes) == 1:
        return indexes[0]
    if len({index.dtype for index in indexes}) == 1 and indexes[0].dtype.kind != "O":
        return indexes[0].append(indexes[1:])
    labels = [index.to_numpy(object) for index in indexes]
    return pd.Index(np.concatenate([np.empty(0, object), *labels]), dtype=object)


def _duplicated(labels: Any) -> DataError:
    return DataError(
        f"The table has duplicate column labels: {listing(labels)}. "
        "Rename, combine or drop the duplicates."
    )
