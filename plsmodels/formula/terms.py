"""R's term algebra, with bare columns kept as arrays so that width costs nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import pandas as pd

from ..errors import FormulaError
from .syntax import Node, arguments, show
from .variables import Binder, Variable, learns, leaves

Term = tuple[Variable, ...]
_NONE = np.empty(0, np.intp)
_MAX_CROSSED = 200  # more columns than this enter an interaction as one block
_MAX_PRODUCTS = 50_000
_MAX_ORDER = 8


@dataclass
class Model:
    """The right side of a formula, by role."""

    x: list[Term]
    z: list[Term]
    offsets: list[Variable]
    strata: list[Variable]

    def variables(self) -> list[Variable]:
        crossed = [variable for term in self.x + self.z for variable in term]
        return list(dict.fromkeys([*crossed, *self.offsets, *self.strata]))


@dataclass
class _Terms:
    columns: np.ndarray = field(default_factory=lambda: _NONE)
    others: dict[frozenset[Variable], Term] = field(default_factory=dict)


def read_model(right: Node, binder: Binder) -> Model:
    """Sort the right side into roles. Columns of the special terms leave `.`."""
    roles: dict[str, list[Node]] = {"adjust": [], "strata": [], "offset": []}
    signs, items = [], []
    for sign, item in _summands(right):
        if sign == "+" and item.calls(*roles):
            if not item.args or any(each.op == "." for each in item.walk()):
                raise FormulaError(f"{show(item)} must name its columns.")
            if item.calls("offset"):
                roles["offset"].append(arguments(item, ("x",), 1)["x"])
            else:
                roles[item.value] += item.args
        else:
            signs.append(sign)
            items.append(item)
    for node in right.walk():
        if node.op == "name" and node.value in binder.table.labels:
            binder.select(node)
    algebra = _Algebra(binder)
    covariates = [algebra.expand(each, _NONE) for each in roles["adjust"]]
    z = algebra.listed(_union(covariates)) if covariates else []
    offsets = [binder.variable(each) for each in roles["offset"]]
    if any(v.block is not None or v.contrast or learns(v.node) for v in offsets):
        raise FormulaError(
            "offset() takes one numeric column, or arithmetic on columns."
        )
    strata = [
        binder.stratum(item)
        for each in roles["strata"]
        for item in (
            each.args if each.op == "sum" and "-" not in each.value else [each]
        )
    ]
    model = Model([], z, offsets, strata)
    for variable in model.variables():
        for leaf in leaves(variable.node):
            binder.taken[binder.positions[leaf.value]] = True
    x = algebra.expand(Node("sum", tuple(items), "".join(signs)), _NONE)
    model.x = algebra.listed(x)
    if not model.x:
        raise FormulaError(
            "The formula leaves no predictors. Name some, or write . for all the rest."
        )
    twice = {frozenset(t) for t in z} & set(x.others)
    names = [":".join(v.name for v in x.others[key]) for key in twice]
    if z:
        both = np.intersect1d(x.columns, bare_columns(z, binder))
        names += [str(binder.table.label(position)) for position in both]
    if names:
        raise FormulaError(
            f"{names[0]} is both a predictor and in adjust(). Choose one."
        )
    return model


def bare_columns(terms: list[Term], binder: Binder) -> np.ndarray:
    """The positions of the columns that are terms as they stand."""
    alone = (term[0] for term in terms if len(term) == 1)
    keys = (
        v.node.value for v in alone if v.node.op == "numbers" or v.position is not None
    )
    return np.concatenate([_NONE, *(binder.positions[key] for key in keys)])


def _summands(node: Node) -> Iterator[tuple[str, Node]]:
    return (
        zip(node.value, node.args, strict=True)
        if node.op == "sum"
        else iter([("+", node)])
    )


def _union(parts: list[_Terms]) -> _Terms:
    arrays = [part.columns for part in parts if len(part.columns)] or [_NONE]
    columns = arrays[0] if len(arrays) == 1 else pd.unique(np.concatenate(arrays))
    return _Terms(columns, {k: v for part in parts for k, v in part.others.items()})


class _Algebra:
    def __init__(self, binder: Binder) -> None:
        self.binder = binder
        self.products = 0

    def listed(self, terms: _Terms) -> list[Term]:
        """Terms by their order, blocks first. The numeric columns are one block."""
        numeric = self.binder.table.holds_numbers(terms.columns)
        block = [self.binder.block(terms.columns[numeric])] if numeric.any() else []
        factors = map(self.binder.column, terms.columns[~numeric].tolist())
        listed = [(v,) for v in (*block, *factors)] + list(terms.others.values())
        return sorted(listed, key=lambda term: (len(term), term[0].block is None))

    def expand(self, node: Node, hidden: np.ndarray) -> _Terms:
        if node.op == "name" or self.binder.is_block(node):
            return _Terms(self.binder.select(node))
        match node.op:
            case "group":
                return self.expand(node.args[0], hidden)
            case "sum":
                return self._sum(node, hidden)
            case ":" | "*":
                left, right = (self.expand(arg, hidden) for arg in node.args)
                crossed = self._cross(left, right)
                return crossed if node.op == ":" else _union([left, right, crossed])
            case "^":
                return self._power(node, hidden)
            case "call":
                variable = self.binder.variable(node, hidden)
                return _Terms(others={frozenset([variable]): (variable,)})
            case "number" | "text":
                raise FormulaError(
                    f"{show(node)} is not a term. If it is a column's label, put it in "
                    f"backticks: `{show(node).strip(chr(34))}`."
                )
        raise FormulaError(
            f"{show(node)} is not a term. For arithmetic write I({show(node)})"
            + ("; for nesting, a + a:b." if node.op == "/" else ".")
        )

    def _sum(self, node: Node, hidden: np.ndarray) -> _Terms:
        items = []
        for sign, item in _summands(node):
            if item.op == "sum" and len(item.args) == 1 and sign == "+":
                sign, item = item.value, item.args[0]
            if item.op != "number" or item.value not in (0, 1):
                items.append((sign, item))
            elif (sign == "+") != (item.value == 1):
                raise FormulaError(
                    "The intercept cannot be removed, since predictors are always "
                    "centred. Leave out the 0 or -1; a column's label needs backticks."
                )
        if items and items[0][0] == "-":
            raise FormulaError(
                f"-{show(items[0][1])} has nothing before it to be removed from. "
                "Write it last, as in . - id."
            )
        runs = [list(run) for _, run in groupby(items, key=lambda item: item[0])]
        removals = [
            _union([self.expand(i, hidden) for _, i in run]) for run in runs[1::2]
        ]
        # In log(.) - id, the column leaves the block inside the function.
        hidden = np.concatenate([hidden, *(removal.columns for removal in removals)])
        total = _Terms()
        for at, run in enumerate(runs):
            if at % 2 == 0:
                total = _union([total, *(self.expand(item, hidden) for _, item in run)])
                continue
            removal = removals[at // 2]
            total.columns = total.columns[~np.isin(total.columns, removal.columns)]
            for key, term in removal.others.items():
                if total.others.pop(key, None) is None and len(term) == 1:
                    raise FormulaError(
                        f"{term[0].name} is not a term here, so it cannot be removed. "
                        "Remove the column itself, as in log(.) - id."
                    )
        return total

    def _power(self, node: Node, hidden: np.ndarray) -> _Terms:
        base, power = self.expand(node.args[0], hidden), node.args[1]
        alone = node.args[0].op in ("name", "call") and not self.binder.is_block(
            node.args[0]
        )
        if alone or power.op != "number" or power.value % 1 or power.value < 1:
            raise FormulaError(
                f"^ crosses a sum of terms up to a whole order, as in (a + b)^2. "
                f"For a power write I({show(node)})."
            )
        total = base
        for _ in range(int(min(power.value, _MAX_ORDER + 1)) - 1):
            total = _union([total, self._cross(total, base)])
        return total

    def _atoms(self, terms: _Terms) -> list[Term]:
        columns, binder = terms.columns, self.binder
        atoms: list[Term] = []
        if len(columns) > _MAX_CROSSED:
            apart = np.isin(columns, list(binder.named))
            apart |= ~binder.table.holds_numbers(columns)
            atoms += [] if apart.all() else [(binder.block(columns[~apart]),)]
            columns = columns[apart]
        return (
            atoms
            + [(binder.column(c),) for c in columns.tolist()]
            + [*terms.others.values()]
        )

    def _cross(self, left: _Terms, right: _Terms) -> _Terms:
        sides = self._atoms(left), self._atoms(right)
        self.products += len(sides[0]) * len(sides[1])
        blocks = all(any(term[0].block is not None for term in side) for side in sides)
        if blocks or self.products > _MAX_PRODUCTS:
            raise FormulaError(
                f"The formula asks for too many interactions: all pairs can be taken "
                f"of at most {_MAX_CROSSED} plain columns. Cross the few that matter, "
                "as in . + (a + b + c)^2, or use bs(.) for curvature."
            )
        columns, others = [], {}
        for first in sides[0]:
            for second in sides[1]:
                pair = second + first if second[0].block is not None else first + second
                term = tuple(dict.fromkeys(pair))  # a block always comes first
                if len(term) > _MAX_ORDER:
                    raise FormulaError(
                        f"An interaction can join {_MAX_ORDER} terms at most."
                    )
                if len(term) == 1 and term[0].position is not None:
                    columns.append(term[0].position)
                elif (key := frozenset(term)) not in others:
                    others[key] = term
        return _Terms(np.array(columns, np.intp), others)
