"""Expressions tied to a table's columns.

In a bound tree, a leaf ``numbers`` or ``labels`` holds the key of an input, which is
one column or a block of them, and a ``call`` holds its name and options.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np

from ..errors import FormulaError, suggest
from .cells import listing
from .functions import ALIASES, FUNCTIONS, settle_options
from .syntax import Node, arguments, literal, show
from .table import Table

SELECTORS = ("starts_with", "matches")
CONTRASTS = ("Treatment", "Sum", "Helmert", "Poly")
_PLACED = {
    "must be added to the right side as a term of its own": (
        "adjust",
        "strata",
        "offset",
    ),
    "must be the whole left side": ("cbind", "Surv"),
    "must be the outermost function of its term": ("C", "factor", "bs", "cr", "poly"),
}


class Variable(NamedTuple):
    """What a term multiplies: a bound expression, and how to name and code it."""

    node: Node
    name: str
    block: int | None = None  # the key of the block it is a function of
    position: int | None = None  # set for a bare column
    contrast: str | None = None  # set for a factor
    reference: Any = None


def leaves(node: Node) -> list[Node]:
    return [each for each in node.walk() if each.op in ("numbers", "labels")]


def functions_in(node: Node) -> list[str]:
    return [each.value[0] for each in node.walk() if each.op == "call"]


def learns(node: Node) -> bool:
    return any(FUNCTIONS[name].learn for name in functions_in(node))


class Binder:
    """Resolves names, and numbers the inputs as it meets them."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.positions: list[np.ndarray] = []  # by input key
        self.taken = np.zeros(len(table.labels), bool)  # kept out of every block
        self.named: set[int] = set()
        self._keys: dict[tuple[str, bytes], int] = {}
        # Of the expression being bound: the columns kept out of its block, and its key.
        self._hidden: np.ndarray | None = None
        self._block: int | None = None

    def leaf(self, op: str, positions: np.ndarray) -> Node:
        key = self._keys.setdefault((op, positions.tobytes()), len(self.positions))
        if key == len(self.positions):
            self.positions.append(positions)
        return Node(op, value=key)

    def is_block(self, node: Node) -> bool:
        entry = node.op == "name" and node.value in self.table.entries
        if entry and node.value in self.table.labels:
            if len(self.table.entry(node.value)) > 1:
                raise FormulaError(
                    f"{node.value} is ambiguous: it names both a matrix and a column. "
                    "Rename one of them, or write . for the matrix."
                )
            return False
        return entry or node.op == "." or node.calls(*SELECTORS)

    def select(self, node: Node) -> np.ndarray:
        """The positions that a name or a block stands for."""
        table = self.table
        if not self.is_block(node):
            position = table.find(node.value)
            self.named.add(position)
            return np.array([position])
        if node.op == ".":
            return np.flatnonzero(~self.taken[table.dot_start :]) + table.dot_start
        if node.op == "name":
            positions = table.entry(node.value)
        else:
            positions = np.flatnonzero(self._matching(node))
        return positions[~self.taken[positions]]

    def _matching(self, node: Node) -> list[bool]:
        text = arguments(node, ("text",), 1)["text"]
        if text.op != "text":
            raise FormulaError(f'{node.value}() takes quoted text: {node.value}("g_").')
        source = text.value if node.calls("matches") else "^" + re.escape(text.value)
        try:
            search = re.compile(source).search
        except (re.error, RecursionError, OverflowError) as error:
            raise FormulaError(
                f"{show(node)} is no regular expression: {error}."
            ) from None
        found = list(map(bool, map(search, self.table.texts.tolist())))
        if not any(found):
            raise FormulaError(
                f"{show(node)} matches no column. They are "
                f"{listing(self.table.labels)}."
            )
        return found

    def column(self, position: int) -> Variable:
        """A bare column: numbers as they are, anything else as a factor."""
        positions, name = np.array([position]), str(self.table.label(position))
        if self.table.holds_numbers(positions)[0]:
            return Variable(self.leaf("numbers", positions), name, position=position)
        return Variable(
            self.leaf("labels", positions), name, None, position, "Treatment"
        )

    def block(self, positions: np.ndarray) -> Variable:
        leaf = self.leaf("numbers", positions)
        return Variable(leaf, ".", leaf.value)

    def variable(self, node: Node, hidden: np.ndarray | None = None) -> Variable:
        """Bind an expression. Columns in `hidden` stay out of its block."""
        self._hidden, self._block = hidden, None
        if node.calls("C", "factor"):
            return self._factor(node)
        bound = self._bind(node, outermost=True)
        if not leaves(bound):
            raise FormulaError(
                f"{show(node)} uses no column. If it is a column's label, put it in "
                "backticks."
            )
        return Variable(bound, show(node), self._block)

    def labels(self, node: Node) -> Node:
        """Bind an expression whose values are levels."""
        if node.op == "name" and not self.is_block(node):
            return self.leaf("labels", self.select(node))
        inner = self.variable(node)
        if inner.block is not None or learns(inner.node):
            raise FormulaError(
                f"{show(node)} cannot give levels. Use one column, or plain arithmetic "
                "or a comparison."
            )
        return inner.node

    def stratum(self, node: Node) -> Variable:
        """Bind the levels of strata(). C() vouches for a column's labels."""
        inner = arguments(node, ("x",), 1)["x"] if node.calls("C", "factor") else node
        bound = self.labels(inner)
        bare = inner is node and bound.op == "labels"
        position = int(self.positions[bound.value][0]) if bare else None
        return Variable(bound, show(node), position=position)

    def _factor(self, node: Node) -> Variable:
        given = arguments(node, ("x", "contrast", "ref"), 1)
        contrast = given.get("contrast", Node("name", value="Treatment"))
        if contrast.calls("Treatment") and contrast.args:
            given["ref"] = arguments(contrast, ("reference",), 1)["reference"]
        elif contrast.args or contrast.value not in CONTRASTS:
            raise FormulaError(
                f"The contrast in {show(node)} must be {listing(CONTRASTS)}."
            )
        if "ref" in given and contrast.value != "Treatment":
            raise FormulaError(f"ref= in {show(node)} needs Treatment contrasts.")
        reference = literal(given["ref"]) if "ref" in given else None
        name = f"{node.value}({show(given['x'])})"
        return Variable(
            self.labels(given["x"]), name, None, None, contrast.value, reference
        )

    def _bind(
        self, node: Node, outermost: bool = False, protected: bool = False
    ) -> Node:
        if self.is_block(node):
            return self._bind_block(node)
        if node.op == "name":
            return self.leaf("numbers", self.select(node))
        if node.op == "group":
            return self._bind(node.args[0], outermost, protected)
        if node.calls("I"):
            return self._bind(arguments(node, ("x",), 1)["x"], outermost, True)
        if node.op == "call":
            return self._bind_call(node, outermost)
        if node.op in ("==", "!=") and any(arg.op == "text" for arg in node.args):
            column, text = sorted(node.args, key=lambda arg: arg.op == "text")
            if column.op == "name":
                return Node("is", (self.labels(column),), (text.value, node.op == "=="))
        if node.op in ("text", ":", "keyword"):
            raise FormulaError(
                f"{show(node)} is not arithmetic. Write * for a product, backticks "
                'around a column\'s label, and quotes only as in status == "dead".'
            )
        if node.op == "sum" and not protected and any(map(self.is_block, node.args)):
            if any(a.op == "name" and not self.is_block(a) for a in node.args):
                raise FormulaError(
                    f"Inside a function, {show(node)} is ambiguous. To leave a column "
                    f"out, write as in log(.) - id; for arithmetic, I({show(node)})."
                )
        args = tuple(self._bind(arg, protected=protected) for arg in node.args)
        return Node(node.op, args, node.value)

    def _bind_block(self, node: Node) -> Node:
        if self._block is not None:
            raise FormulaError(
                f"An expression can hold one block, and {show(node)} is a second. "
                "Join selections in one matches(), or add them as separate terms."
            )
        positions = self.select(node)
        if self._hidden is not None and len(self._hidden):
            positions = positions[~np.isin(positions, self._hidden)]
        # A factor with a term of its own, as in log(.) + sex, is not meant here.
        others = positions[~self.table.numeric[positions]]
        if len(others):
            others = others[np.isin(others, list(self.named))]
            factors = others[~self.table.holds_numbers(others)]
            positions = positions[~np.isin(positions, factors)]
        if not len(positions):
            raise FormulaError(f"No column is left for {show(node)} to stand for.")
        leaf = self.leaf("numbers", positions)
        self._block = leaf.value
        return leaf

    def _bind_call(self, node: Node, outermost: bool) -> Node:
        name = ALIASES.get(node.value, node.value)
        if not (outermost and name in FUNCTIONS):
            for rule in (rule for rule, names in _PLACED.items() if name in names):
                raise FormulaError(f"{name}() {rule}.")
        if name not in FUNCTIONS:
            known = [*FUNCTIONS, "I", *SELECTORS, *sum(_PLACED.values(), ())]
            raise FormulaError(
                f"A formula cannot call {name}().{suggest(name, known)} It can call "
                f"{', '.join(dict.fromkeys(known))}. Use center() or scale() for a "
                "mean or spread, so that new rows get the training value; compute "
                "anything else as a column."
            )
        given = arguments(node, ("x", *FUNCTIONS[name].options), 1)
        inner = self._bind(given.pop("x"))
        keys = [leaf.value for leaf in leaves(inner)]
        if not keys and FUNCTIONS[name].learn:
            raise FormulaError(f"{show(node)} uses no column.")
        width = max((len(self.positions[key]) for key in keys), default=1)
        options = {option: literal(value) for option, value in given.items()}
        settled = settle_options(name, options, width, self._block in keys)
        return Node("call", (inner,), (name, *settled))
