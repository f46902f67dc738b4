"""Bound expressions computed on rows of a table, in place where they are wide."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from .block import Block, Gaps
from .cells import as_labels, fold, levels_in, listing, plain, recode
from .functions import FUNCTIONS
from .sources import spans
from .syntax import Node
from .table import Table, join
from .variables import Binder, functions_in, leaves

ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
TESTS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}


@dataclass
class Inputs:
    """The columns that expressions read, by the keys in their leaves."""

    labels: dict[int, pd.Index]
    textual: list[int]  # the keys read as labels
    widths: dict[str, int]  # of matrices that came without column labels

    @classmethod
    def of(cls, nodes: list[Node], binder: Binder) -> Inputs:
        ops = {leaf.value: leaf.op for node in nodes for leaf in leaves(node)}
        table = binder.table
        for key in ops:
            table.require_unique(binder.positions[key])
        labels = {key: table.labels[binder.positions[key]] for key in ops}
        textual = [key for key in ops if ops[key] == "labels"]
        return cls(labels, textual, table.unlabelled_widths())

    @cached_property
    def wanted(self) -> pd.Index:
        return join(list(self.labels.values()))

    def read(self, table: Table, positions: Any = None) -> dict[int, Any]:
        """A Block or a Categorical per key. New data are matched by label."""
        if positions is None:
            found, positions, at = table.locate(self.wanted), {}, 0
            for key, labels in self.labels.items():
                positions[key], at = found[at : at + len(labels)], at + len(labels)
        return {
            key: as_labels(table.column(positions[key][0]), plain(labels[0]))
            if key in self.textual
            else table.block(positions[key])
            for key, labels in self.labels.items()
        }


class Evaluator:
    """Computes expressions on some rows.

    With `weights`, it first learns whatever `learnt` lacks. A row that breaks an
    expression is an error when `strict`, and is otherwise marked in `failed`.
    """

    def __init__(
        self,
        inputs: Inputs,
        values: dict[int, Any],
        index: pd.Index,
        rows: np.ndarray,
        learnt: dict[str, np.ndarray] | None = None,
        weights: np.ndarray | None = None,
        strict: bool = True,
    ) -> None:
        self.inputs, self.values, self.index, self.rows = inputs, values, index, rows
        self.learnt = {} if learnt is None else learnt
        self.weights, self.strict = weights, strict
        self.failed = np.zeros(len(rows), bool)

    def fail(self, bad: np.ndarray, problem: str, remedy: str) -> None:
        if self.strict:
            row = plain(self.index[self.rows[bad.argmax()]])
            raise DataError(f"{problem} (row {row!r}). {remedy}")
        self.failed |= bad

    def describe(self, node: Node, column: int = 0) -> str:
        inputs = [self.inputs.labels[leaf.value] for leaf in leaves(node)]
        if not inputs:
            return "a constant"
        labels = max(inputs, key=len)
        label = plain(labels[column if column < len(labels) else 0])
        return f"{'an expression of ' if node.args else ''}column {label!r}"

    def gaps(self) -> dict[int, Gaps]:
        """The missing cells of each input that has any. Infinite ones fail."""
        found = {}
        for key, value in self.values.items():
            if isinstance(value, Block):
                gaps = value.gaps(self.rows)
            else:
                absent = value.codes[self.rows] < 0
                gaps = Gaps(absent * 1, absent.sum(keepdims=True), np.full(1, -1))
            if gaps and (bad := gaps.infinite >= 0).any():
                where = self.describe(Node("numbers", value=key), gaps.infinite[bad][0])
                remedy = "Correct it, or replace it by NaN if it is missing."
                self.fail(bad, f"There is an infinite value in {where}", remedy)
            if gaps and gaps.per_row.any():
                found[key] = gaps
        return found

    def labels(self, node: Node) -> pd.Categorical:
        if node.op == "labels":
            return self.values[node.value][self.rows]
        labels = as_labels(self.numbers(node)[:, 0], "")
        if node.op in (*TESTS, "is", "!"):
            return labels.rename_categories(bool)
        return labels

    def codes(self, node: Node, levels: list[Any], noun: str = "level") -> np.ndarray:
        """Places among the training levels, -1 where missing."""
        labels = self.labels(node)
        codes = recode(labels, levels)
        if (unseen := codes == -2).any():
            level = plain(labels[unseen.argmax()])
            self.fail(
                unseen,
                f"The fit never saw the {noun} {level!r} of {self.describe(node)}",
                f"It knows {listing(levels, 10)}. Recode or drop those rows.",
            )
        return np.maximum(codes, -1)

    def sparse(self, node: Node) -> Any:
        if node.op == "numbers":
            return self.values[node.value].csr(self.rows)
        if node.op != "call" or not FUNCTIONS[node.value[0]].keeps_zero:
            raise DataError(
                "This term would make a sparse matrix dense. Use log1p(), sqrt(), "
                "asinh() or abs(), which keep zeros, or pass matrix.toarray()."
            )
        csr = self.sparse(node.args[0])
        csr.data = np.require(csr.data, requirements="W")
        with np.errstate(all="ignore"):
            present = ~np.isnan(csr.data)
            FUNCTIONS[node.value[0]].apply(csr.data)
        if len(cells := np.flatnonzero(present & ~np.isfinite(csr.data))):
            bad = np.zeros(len(self.rows), bool)
            bad[csr.indptr.searchsorted(cells, "right") - 1] = True
            where = self.describe(node.args[0], csr.indices[cells[0]])
            problem = f"{node.value[0]}() is undefined for a negative value of {where}"
            self.fail(bad, problem, "Correct the value, or use asinh().")
        return csr

    def numbers(self, node: Node, out: np.ndarray | None = None) -> np.ndarray:
        """A private rows × columns array: `out` itself, if one is given."""
        with np.errstate(all="ignore"):
            result = self._compute(node, out)
        if out is None or result is out:
            return result
        out[:] = result
        return out

    def width(self, node: Node) -> int:
        inputs = (len(self.inputs.labels[leaf.value]) for leaf in leaves(node))
        return max(inputs, default=1)

    def _compute(self, node: Node, out: np.ndarray | None) -> np.ndarray:
        if node.op == "numbers":
            return self.values[node.value].copy(self.rows, out)
        if node.op == "number":
            return np.full((len(self.rows), 1), node.value, float)
        if node.op == "is":
            return self._is(node)
        if node.op == "call":
            return self._call(node, out)
        # Only the widest operand, which is the block if there is one, works in `out`.
        widest = max(range(len(node.args)), key=lambda at: self.width(node.args[at]))
        operands = [
            self._compute(arg, out if at == widest else None)
            for at, arg in enumerate(node.args)
        ]
        result = operands[widest]
        target = result
        if result.shape[1] > 1 and result.strides[0] < result.strides[1]:
            target = result.T  # so that each span is one stretch of memory
            operands = [np.broadcast_to(each, result.shape).T for each in operands]
        for span in spans(*target.shape):
            target[span] = _operate(node, [operand[span] for operand in operands])
        remedy = (
            "Look for a division by zero or a fractional power of a negative value."
        )
        return self._finite(node, result, remedy)

    def _is(self, node: Node) -> np.ndarray:
        (text, equal), labels = node.value, self.labels(node.args[0])
        levels = levels_in(labels)
        near = [v for v in levels if v != text and fold(v) == fold(text)]
        alien = levels and not any(isinstance(level, str) for level in levels)
        if self.strict and (
            near or alien or self.weights is not None and text not in levels
        ):
            raise DataError(
                f"The formula compares {self.describe(node.args[0])} with {text!r}, "
                f"but it holds {listing(near or levels)}. Make the spellings agree."
            )
        codes = recode(labels, [text])
        return np.where(codes == -1, np.nan, (codes == 0) == equal)[:, None]

    def _call(self, node: Node, out: np.ndarray | None) -> np.ndarray:
        name, *options = node.value
        function = FUNCTIONS[name]
        values = self._compute(node.args[0], None if function.expands else out)
        if function.floor is not None and values.size:
            outside = np.less if name == "sqrt" else np.less_equal
            if outside(np.fmin.reduce(values, axis=None), function.floor):
                bad = outside(np.fmin.reduce(values, axis=1), function.floor)
                column = int(np.nanargmin(row := values[bad.argmax()]))
                self.fail(
                    bad,
                    f"{name}() is undefined for the value {row[column]:g} of "
                    + self.describe(node.args[0], column),
                    f"Correct the value, or shift the data, as in {name}(. + 1).",
                )
        if function.learn:
            key = state_key(node)
            if key not in self.learnt and self.weights is not None:
                self.learnt[key] = function.learn(values, self.weights, *options)
            options = [self.learnt[key], *options]
        if function.expands:
            if out is None:
                out = np.empty((len(values), values.shape[1] * node.value[1]))
            function.apply(values, *options, out)
            return out
        function.apply(values, *options)
        if function.floor is not None:
            return values
        flat = {"snv", "msc"} & set(functions_in(node))
        remedy = (
            "Drop the row if its spectrum is flat." if flat else "Rescale the column."
        )
        return self._finite(node, values, remedy)

    def _finite(self, node: Node, values: np.ndarray, remedy: str) -> np.ndarray:
        suspects = np.flatnonzero(~np.isfinite(values.sum(axis=1)))
        bad = np.zeros(len(values), bool)
        for span in spans(len(suspects), values.shape[1]):
            bad[suspects[span]] = np.isinf(values[suspects[span]]).any(axis=1)
        if bad.any():
            where = self.describe(node, int(np.isinf(values[bad.argmax()]).argmax()))
            self.fail(bad, f"No finite value comes from {where}", remedy)
        return values


def state_key(node: Node) -> str:
    return json.dumps(node)


def _operate(node: Node, operands: list[np.ndarray]) -> np.ndarray:
    """NaN where an operand is missing, and infinity where the result is undefined."""
    result: Any = 0.0
    if node.op == "sum":
        for sign, operand in zip(node.value, operands, strict=True):
            result = ARITHMETIC[sign](result, operand)
        return result
    if node.op == "!":
        result = operands[0] == 0
    elif node.op == "^" and node.args[1].op == "number":
        result = operands[0] ** node.args[1].value  # a scalar keeps squares exact
    else:
        result = {**ARITHMETIC, **TESTS, "^": np.power}[node.op](*operands)
    missing = np.isnan(operands[0]) | np.isnan(operands[-1])
    return np.where(missing, np.nan, np.where(np.isnan(result), np.inf, result))
