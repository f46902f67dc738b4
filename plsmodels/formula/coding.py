"""Terms as columns: patsy chooses the contrasts once, and NumPy replays them."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, FormulaError
from .block import Block
from .cells import level_name, levels_in, listing, object_index
from .evaluate import Evaluator
from .functions import FUNCTIONS
from .syntax import Node
from .table import join
from .terms import Model, Term, bare_columns
from .variables import Binder, Variable, leaves

_MAX_LEVELS = 2000
_MAX_CELLS = 10**9
_NO_NAMES = pd.Index([], dtype=object)


@dataclass
class Part:
    """One variable of a product. A factor has levels, and a row of codes for each."""

    node: Node
    width: int
    levels: list[Any] | None = None
    contrast: np.ndarray | None = None


# Every column of each part times every column of the others; the first varies fastest.
Product = list[Part]


def width_of(parts: Product) -> int:
    return math.prod(part.width for part in parts)


class Coder:
    """Turns a model's terms into products, with the levels of the training rows."""

    def __init__(self, model: Model, binder: Binder, evaluator: Evaluator) -> None:
        self.binder, self.evaluator = binder, evaluator
        self.bare = np.zeros(len(binder.taken), bool)
        self.bare[bare_columns(model.x + model.z, binder)] = True
        self.spanned: dict[frozenset[Variable], set[Any]] = defaultdict(set)
        self.parts: dict[tuple[Variable, bool], tuple[Part, Any]] = {}

    def code(
        self, terms: list[Term], keep_constant: bool
    ) -> tuple[list[Product], pd.Index]:
        if not terms:
            return [], _NO_NAMES
        coded = [each for term in terms for each in self._codings(term, keep_constant)]
        products = [[self._part(v, full)[0] for v, full in each] for each in coded]
        width, height = sum(map(width_of, products)), len(self.evaluator.rows)
        if width > 2 * len(self.bare) and (width * height > _MAX_CELLS or width > 1e7):
            raise FormulaError(
                f"The formula expands to {width:,} columns on {height:,} rows, which "
                "is too large. Use fewer interactions, levels or spline columns."
            )
        names = join([self._names(each, False) for each in coded])
        if len(coded) > 1 and not names.is_unique:
            names = join([self._names(each, True) for each in coded])
            if not names.is_unique:
                twice = listing(names[names.duplicated()])
                raise FormulaError(f"Two terms both give {twice}. Drop or rename one.")
        if names.dtype == object and names.inferred_type == "string":
            names = names.infer_objects()  # pandas 3's text type, as in a loaded model
        return [parts for parts in products if width_of(parts)], names

    def _codings(
        self, term: Term, keep_constant: bool
    ) -> list[list[tuple[Variable, bool]]]:
        """The term's variables, each with whether it keeps a column for every level."""
        numeric = frozenset(v for v in term if not v.contrast)
        if len(numeric) == len(term):
            self.spanned[numeric].add(None)  # patsy is told only if a factor joins it
            return [[(v, False) for v in term]]
        from patsy.redundancy import pick_contrasts_for_term as pick

        spanned = self.spanned[numeric]
        if None in spanned or not numeric or self._is_bare(numeric):
            pick(SimpleNamespace(factors=()), numeric, spanned)
        if keep_constant and len(term) == 1 and not self._part(term[0], False)[0].width:
            return [[(term[0], True)]]
        return [
            [(v, full.get(v, False)) for v in term if v in numeric or v in full]
            for full in pick(SimpleNamespace(factors=term), numeric, spanned)
        ]

    def _is_bare(self, numeric: frozenset[Variable]) -> bool:
        node = next(iter(numeric)).node
        alone = len(numeric) == 1 and node.op == "numbers"
        return alone and bool(self.bare[self.binder.positions[node.value]].all())

    def _part(self, variable: Variable, full: bool) -> tuple[Part, Any]:
        if (variable, full) not in self.parts:
            make = self._factor if variable.contrast else self._numeric
            self.parts[variable, full] = make(variable, full)
        return self.parts[variable, full]

    def _numeric(self, variable: Variable, _: bool) -> tuple[Part, Any]:
        node, names = variable.node, [variable.name]
        labels: Any = names
        if variable.block is not None:
            labels = self.evaluator.inputs.labels[variable.block]
        if node.op == "call" and FUNCTIONS[node.value[0]].expands:
            stems = names if labels is names else [f"bs({v})" for v in labels.tolist()]
            ends = [f"[{at}]" for at in range(node.value[1])]
            labels = object_index([stem + end for stem in stems for end in ends])
        return Part(node, len(labels)), labels

    def _factor(self, variable: Variable, full: bool) -> tuple[Part, Any]:
        import patsy

        levels = levels_in(self.evaluator.labels(variable.node))
        if not 0 < len(levels) <= _MAX_LEVELS:
            raise DataError(
                f"{variable.name} has {len(levels):,} levels, and a factor can have "
                f"1 to {_MAX_LEVELS:,}. Pool its levels, or leave it out."
            )
        if variable.reference not in (None, *levels):
            raise DataError(
                f"{variable.name} has no level {variable.reference!r} to use as the "
                f"reference. Its levels are {listing(levels)}."
            )
        names = list(map(level_name, levels))
        if len(levels) == 1 and not full:
            return Part(variable.node, 0), []
        scheme = getattr(patsy, str(variable.contrast))()
        if variable.reference is not None or len(levels) == 1:
            reference = 0 if len(levels) == 1 else levels.index(variable.reference)
            scheme = patsy.Treatment(reference)
        code = scheme.code_with_intercept if full else scheme.code_without_intercept
        coded = code(names)
        part = Part(variable.node, coded.matrix.shape[1], levels, coded.matrix)
        return part, [variable.name + suffix for suffix in coded.column_suffixes]

    def _names(self, coded: list[tuple[Variable, bool]], qualified: bool) -> pd.Index:
        """A block keeps the user's labels, unless they would then occur twice."""
        names = [self._part(variable, full)[1] for variable, full in coded]
        first = coded[0][0]
        if qualified and first.block is not None and first.node.args:
            names[0] = [f"{first.name}[{label}]" for label in names[0]]
        if len(names) == 1 and isinstance(names[0], pd.Index):
            return names[0]
        combined = product(*reversed(names))
        return pd.Index(
            [":".join(map(str, each[::-1])) for each in combined], dtype=object
        )


def is_sparse_product(parts: Product, evaluator: Evaluator) -> bool:
    blocks = (evaluator.values[leaf.value] for leaf in leaves(parts[0].node))
    return any(isinstance(b, Block) and b.sparse and b.width > 1 for b in blocks)


def dense_matrix(
    products: list[Product], evaluator: Evaluator, share: bool
) -> np.ndarray:
    """The products side by side: a read-only view if `share` allows, else one copy."""
    head = products[0][0].node if products else None
    alone = len(products) == 1 and len(products[0]) == 1
    if share and alone and head and head.op == "numbers":
        if (view := evaluator.values[head.value].view(evaluator.rows)) is not None:
            return view
    order: Any = "F"
    if head and (leaf := leaves(head)[0]).op == "numbers":
        block = evaluator.values[leaf.value]
        order = block.order() if block.width == products[0][0].width else "F"
    for value in evaluator.values.values():
        if isinstance(value, Block):
            value.release()
    out = np.empty((len(evaluator.rows), sum(map(width_of, products))), order=order)
    at = 0
    for parts in products:
        size = parts[0].width
        first = _columns(parts[0], evaluator, out[:, at : at + size])
        if len(parts) > 1:
            others = _cross(parts[1:], evaluator)
            for k in reversed(range(others.shape[1])):  # `first` is overwritten last
                target = out[:, at + k * size : at + (k + 1) * size]
                np.multiply(first, others[:, k, None], out=target)
        at += width_of(parts)
    return out


def sparse_matrix(products: list[Product], evaluator: Evaluator) -> Any:
    from scipy.sparse import csr_array, hstack

    pieces = []
    for parts in products:
        if not is_sparse_product(parts, evaluator):
            pieces.append(csr_array(dense_matrix([parts], evaluator, False)))
            continue
        head = evaluator.sparse(parts[0].node)
        if len(parts) == 1:
            pieces.append(head)
        else:
            others = _cross(parts[1:], evaluator)
            pieces += [csr_array(head.multiply(other[:, None])) for other in others.T]
    return pieces[0] if len(pieces) == 1 else hstack(pieces, format="csr")


def _columns(part: Part, evaluator: Evaluator, out: np.ndarray) -> np.ndarray:
    if part.levels is None or part.contrast is None:
        return evaluator.numbers(part.node, out)
    codes = evaluator.codes(part.node, part.levels)
    out[:] = part.contrast[codes]
    out[codes < 0] = np.nan
    return out


def _cross(parts: Product, evaluator: Evaluator) -> np.ndarray:
    height = len(evaluator.rows)
    result = np.ones((height, 1))
    for part in parts:
        columns = _columns(part, evaluator, np.empty((height, part.width)))
        crossed = columns[:, :, None] * result[:, None, :]
        result = crossed.reshape(height, part.width * result.shape[1])
    return result
