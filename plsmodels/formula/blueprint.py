"""What training learnt about a formula, replayed on any rows."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from .block import Gaps
from .cells import index_of, level_name, levels_in
from .coding import Product, dense_matrix, is_sparse_product, sparse_matrix, width_of
from .evaluate import Evaluator, Inputs, state_key
from .functions import column_means
from .lazy import is_lazy_product, lazy_matrix
from .reading import read_table
from .response import Response
from .shifted import refuse_shifted
from .sources import is_sparse, spans
from .splines import Splines
from .syntax import Node
from .table import join
from .variables import leaves

MISSING = ("drop", "impute", "nipals", "raise")
TOLERANT = ("impute", "nipals")  # these keep a row that has gaps


@dataclass
class Rows:
    """Rows as arrays. `x` is read-only if it views the user's memory, else private."""

    x: Any
    z: np.ndarray
    offset: np.ndarray | None
    strata: np.ndarray | None
    index: pd.Index
    complete: np.ndarray


@dataclass
class Strata:
    nodes: list[Node]
    levels: list[list[Any]]  # per variable
    seen: np.ndarray  # strata × variables: the combinations of levels in training

    @classmethod
    def learn(cls, nodes: list[Node], trainer: Evaluator) -> Strata:
        levels = [levels_in(trainer.labels(node)) for node in nodes]
        if len(nodes) == 1:
            return cls(nodes, levels, np.arange(len(levels[0]))[:, None])
        codes = [trainer.codes(*pair) for pair in zip(nodes, levels, strict=True)]
        return cls(nodes, levels, np.unique(np.column_stack(codes), axis=0))

    def codes(self, evaluator: Evaluator) -> np.ndarray:
        pairs = zip(self.nodes, self.levels, strict=True)
        codes = np.array([evaluator.codes(*pair, "stratum") for pair in pairs])
        if len(codes) == 1:
            return np.maximum(codes[0], 0)
        known = pd.MultiIndex.from_arrays(list(self.seen.T))
        found = known.get_indexer(pd.MultiIndex.from_arrays(list(codes)))
        if (unseen := (found < 0) & (codes >= 0).all(axis=0)).any():
            name = self.name(codes[:, unseen.argmax()])
            problem = f"The fit never saw the stratum {name!r}"
            evaluator.fail(unseen, problem, "Recode or drop those rows.")
        return np.maximum(found, 0)

    def name(self, codes: np.ndarray) -> str:
        pairs = zip(self.levels, codes, strict=True)
        return ", ".join(level_name(levels[code]) for levels, code in pairs)


@dataclass
class Blueprint:
    """The columns, levels and transforms of a fitted formula. It holds no rows."""

    formula: str
    missing: str
    left: Response
    inputs: Inputs
    x: list[Product]
    z: list[Product]
    x_names: pd.Index
    z_names: pd.Index
    offsets: list[Node]
    strata: Strata | None
    learnt: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def outcome(self) -> str:
        return self.left.kind

    @property
    def y_names(self) -> list[Any]:
        return self.left.names

    @property
    def has_offset(self) -> bool:
        return bool(self.offsets)

    @cached_property
    def classes(self) -> pd.Index | None:
        return None if self.left.classes is None else index_of(self.left.classes)

    @cached_property
    def strata_levels(self) -> list[str] | None:
        return list(map(self.strata.name, self.strata.seen)) if self.strata else None

    @cached_property
    def splines(self) -> Splines | None:
        """The blocks under bs(). Of several, those with the options of the first."""
        found, at = [], 0
        for parts in self.x:
            node = parts[0].node
            is_bs = len(parts) == 1 and node.op == "call" and node.value[0] == "bs"
            if is_bs and node.value[-1]:  # the last option says that it is of a block
                found.append((node, at + np.arange(parts[0].width)))
            at += width_of(parts)
        if not found:
            return None
        _, df, degree, _ = options = found[0][0].value
        nodes, columns = zip(*(f for f in found if f[0].value == options), strict=True)
        inputs = ([self.inputs.labels[leaf.value] for leaf in leaves(n)] for n in nodes)
        return Splines(
            join([max(labels, key=len) for labels in inputs]),
            np.concatenate(columns).reshape(-1, df),
            np.vstack([self.learnt[state_key(node)] for node in nodes]),
            degree,
        )

    @cached_property
    def _single_columns(self) -> list[str]:
        """The columns outside the blocks of x."""
        wide = {
            v.value for parts in self.x for part in parts for v in leaves(part.node)
        }
        labels = self.inputs.labels.items()
        return [
            str(v) for k, own in labels if k not in wide or len(own) == 1 for v in own
        ]

    def apply(self, newdata: Any) -> Rows:
        """One row per row of `newdata`, with its columns matched by label."""
        return self.replay(self._evaluator(self.inputs, newdata, self._single_columns))

    def response(self, newdata: Any) -> np.ndarray:
        """The response of `newdata`, coded as in training, NaN where missing."""
        inputs = self.left.inputs
        wanted = list(map(str, inputs.wanted))
        evaluator = self._evaluator(inputs, newdata, wanted)
        y = self.left.coded(evaluator)
        self.left.vet_comparisons(evaluator)
        return y

    def _evaluator(self, inputs: Inputs, newdata: Any, wanted: list[str]) -> Evaluator:
        table = read_table(newdata, inputs.widths, wanted)
        refuse_shifted(table)
        rows = np.arange(len(table.index))
        return Evaluator(inputs, inputs.read(table), table.index, rows, self.learnt)

    def to_state(self) -> dict[str, Any]:
        """JSON values and numeric arrays, from which `from_state` rebuilds this."""
        from .state import to_state

        return to_state(self)

    @staticmethod
    def from_state(state: Any) -> Blueprint:
        from .state import from_state

        return from_state(state)

    def replay(self, evaluator: Evaluator) -> Rows:
        """New rows, with zeros in those that cannot be scored."""
        gaps = evaluator.gaps()
        rows = self.compute(evaluator, bool(gaps), share=evaluator.strict)
        rows.complete = ~evaluator.failed
        if gaps:
            x, z = (
                [[part.node for part in parts] for parts in s] for s in (self.x, self.z)
            )
            fixed = self.offsets + (self.strata.nodes if self.strata else [])
            rows.complete &= usable(gaps, self.inputs, self.missing, x, z, fixed)
        if not rows.complete.all():
            blank = ~rows.complete
            if isinstance(rows.x, np.ndarray):
                rows.x[blank] = 0
            elif is_sparse(rows.x):
                rows.x.data[np.repeat(blank, np.diff(rows.x.indptr))] = 0
            rows.z[blank] = 0
            if rows.offset is not None:
                rows.offset[blank] = 0
        return rows

    def compute(self, evaluator: Evaluator, gappy: bool, share: bool) -> Rows:
        """Evaluate every term. An evaluator that has weights learns as it goes."""
        share = share and not gappy
        tolerant = self.missing in TOLERANT
        if any(is_lazy_product(parts, evaluator) for parts in self.x):
            if tolerant:
                raise DataError(
                    f"missing={self.missing!r} is not available for Dask data. Use "
                    "missing='drop', or fill the gaps in Dask first."
                )
            x = lazy_matrix(self.x, evaluator)
        elif not tolerant and any(
            is_sparse_product(parts, evaluator) for parts in self.x
        ):
            x = sparse_matrix(self.x, evaluator)
            if not (share or (x.data.flags.writeable and x.indices.flags.writeable)):
                x = x.copy()
        else:
            x = dense_matrix(self.x, evaluator, share)
        z = dense_matrix(self.z, evaluator, False)
        if self.missing == "impute":
            for key, values in (("x means", x), ("z means", z)):
                if evaluator.weights is not None:
                    evaluator.learnt[key] = column_means(values, evaluator.weights)
                if gappy:
                    _fill(values, evaluator.learnt[key])
        offsets = [evaluator.numbers(node)[:, 0] for node in self.offsets]
        index, rows = evaluator.index, evaluator.rows
        return Rows(
            x,
            z,
            np.sum(offsets, axis=0) if offsets else None,
            self.strata.codes(evaluator) if self.strata else None,
            index if len(rows) == len(index) else index[rows],
            np.ones(len(rows), bool),
        )


def usable(
    gaps: dict[int, Gaps],
    inputs: Inputs,
    missing: str,
    x: list[list[Node]],
    z: list[list[Node]],
    fixed: list[Node],
) -> np.ndarray:
    """Which rows can be used in spite of their gaps. Nothing stands in for `fixed`."""
    result = np.ones(len(next(iter(gaps.values())).per_row), bool)
    needed = {"impute": [], "nipals": z}.get(missing, x + z)
    for key in _keys([*fixed, *(node for term in needed for node in term)]) & set(gaps):
        result &= gaps[key].per_row == 0
    if missing in TOLERANT:
        result &= _share_lacking(gaps, inputs, list(map(_keys, x))) <= 0.9
    return result


def _keys(nodes: list[Node]) -> set[int]:
    return {leaf.value for node in nodes for leaf in leaves(node)}


def _share_lacking(gaps: dict[int, Gaps], inputs: Inputs, terms: list[set[int]]) -> Any:
    """Per row, the share of the terms' columns that reach the model through no term."""
    labels = {key: inputs.labels[key] for key in set().union(*terms)}
    blocks = [own for own in labels.values() if len(own) > 1]
    widths = {  # a column within a block counts once
        key: len(own)
        for key, own in labels.items()
        if len(own) > 1 or not any(own[0] in block for block in blocks)
    }
    lacking: dict[int, Any] = dict(widths)
    for term in terms:
        for key in term & widths.keys():
            # In I(. / total), a row without its total lacks the whole block.
            void = sum(gaps[k].per_row == len(labels[k]) for k in term if k in gaps)
            own = gaps[key].per_row if key in gaps else 0
            lacking[key] = np.minimum(lacking[key], np.where(void, widths[key], own))
    return sum(lacking.values()) / sum(widths.values())


def _fill(values: np.ndarray, means: np.ndarray) -> None:
    for span in spans(values.shape[1], len(values)):
        np.copyto(values[:, span], means[span], where=np.isnan(values[:, span]))
