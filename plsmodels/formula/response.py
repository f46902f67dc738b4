"""The left side of a formula: numbers, counts, classes or survival times."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import DataError, DataWarning, FormulaError, warn
from .cells import as_labels, levels_in, listing, plain, try_numbers, vet_levels
from .evaluate import Evaluator, Inputs
from .syntax import Node, arguments, show
from .variables import Binder, learns, leaves

OUTCOMES = ("numeric", "counts", "classes", "infer", "survival")
_EVENT_CODINGS = (
    "Code events as 0/1, False/True or 1/2 (2 is the event), or compare, as in "
    'Surv(time, status == "dead") or Surv(time, status == 2).'
)


@dataclass
class Response:
    kind: str
    nodes: list[Node]
    names: list[Any]
    inputs: Inputs
    classes: list[Any] | None = None
    censored: int = 0  # the code of a censored row; an event is one more

    def raw(self, evaluator: Evaluator) -> np.ndarray:
        """The values before any coding, NaN where missing."""
        if self.kind in ("classes", "infer"):
            codes = evaluator.labels(self.nodes[0]).codes
            return np.where(codes < 0, np.nan, codes)[:, None]
        if any(node.args for node in self.nodes):
            evaluator.gaps()  # arithmetic could hide an infinite cell
        y = np.hstack([evaluator.numbers(node) for node in self.nodes])
        if np.isinf(y).any():
            evaluator.gaps()
        return y

    def coded(self, evaluator: Evaluator) -> np.ndarray:
        """The values as in training, NaN where missing."""
        if self.classes is not None:
            codes = evaluator.codes(self.nodes[0], self.classes, "class")
            return np.where(codes < 0, np.nan, codes)[:, None]
        y = self.raw(evaluator)

        def refuse(bad: np.ndarray, at: int, noun: str, remedy: str) -> None:
            if bad.any():
                problem = f"{self.names[at]!r} has the {noun} {y[bad.argmax(), at]:g}"
                evaluator.fail(bad, problem, remedy)

        if self.kind == "counts":
            remedy = "Counts are whole numbers from 0; for a rate, add an offset()."
            refuse(y[:, 0] < 0, 0, "negative count", remedy)
            off = np.abs(y[:, 0] - np.round(y[:, 0])) > 1e-12 * np.abs(y[:, 0])
            refuse(off, 0, "fractional count", remedy)
            return np.round(y)
        if self.kind == "survival":
            refuse(y[:, 0] < 0, 0, "negative time", "Correct or drop the row.")
            low, high = self.censored, self.censored + 1
            known = np.isnan(y[:, 1]) | np.isin(y[:, 1], (low, high))
            coding = f"Its coding was taken as {low}/{high}. {_EVENT_CODINGS}"
            refuse(~known, 1, "event code", coding)
            y[:, 1] -= self.censored
        return y

    def vet_comparisons(self, evaluator: Evaluator) -> list[str]:
        """A comparison pools the values it does not name: refuse slips, and warn."""
        named: dict[Node, list[str]] = {}
        for test in (each for node in self.nodes for each in node.walk()):
            if test.op == "is":
                named.setdefault(test.args[0], []).append(test.value[0])
        notes = []
        for column, texts in named.items():
            label = plain(self.inputs.labels[column.value][0])
            counts = evaluator.labels(column).value_counts()
            counts = counts[(counts > 0) & ~counts.index.isin(texts)]
            vet_levels(counts.index.tolist(), label, "rename the label")
            if len(counts) > 1:
                counts = counts.sort_values(ascending=False, kind="stable")
                shown = [f"{plain(v)!r} ({n:,})" for v, n in counts.iloc[:10].items()]
                event = self.nodes[-1]
                side = "alike"
                if self.kind == "survival" and event.op == "is":
                    side = "as censored" if event.value[1] else "as events"
                notes.append(
                    f"The {len(counts):,} values of {label!r} other than "
                    f"{listing(texts)} are treated {side}: {', '.join(shown)}"
                    f"{', ...' * (len(counts) > 10)}. Recode any that should not be, "
                    "with NaN for an unknown outcome."
                )
                warn(notes[-1], DataWarning)
        return notes

    def learn(self, evaluator: Evaluator, declared: bool, factor: bool) -> np.ndarray:
        """Settle the coding on the training rows, and return them coded.

        `declared` says that the column is categorical, and `factor` that C() wraps it.
        """
        if self.kind in ("classes", "infer"):
            self._learn_classes(evaluator, declared or factor, factor)
        elif self.kind == "survival":
            # Rows left out of the fit still tell whether all 1s mean censored.
            event = evaluator.numbers(self.nodes[1])
            if (event == 1).all():
                everything = np.arange(len(evaluator.index))
                whole = Evaluator(
                    self.inputs,
                    evaluator.values,
                    evaluator.index,
                    everything,
                    strict=False,
                )
                event = whole.numbers(self.nodes[1])
            self.censored = int((event == 2).any() and not (event == 0).any())
        y = self.coded(evaluator)
        if self.kind == "survival" and not y[:, 1].any():
            raise DataError(
                f"{self.names[1]!r} shows no events: every row is censored. "
                f"{_EVENT_CODINGS}"
            )
        if self.kind in ("numeric", "counts"):
            low, high = y.min(axis=0), y.max(axis=0)
            for at in np.flatnonzero(high - low <= 4 * np.finfo(float).eps * abs(high)):
                raise DataError(
                    f"The response {self.names[at]!r} is constant (always "
                    f"{low[at]:g}), so there is nothing to predict. Check the column "
                    "and any subset."
                )
        return y

    def _learn_classes(
        self, evaluator: Evaluator, declared: bool, factor: bool
    ) -> None:
        labels, name = evaluator.labels(self.nodes[0]), self.names[0]
        classes = levels_in(labels)
        if not factor:
            vet_levels(classes, name)
        if len(classes) < 2:
            raise DataError(
                f"The response {name!r} has only one class, {classes[0]!r}, in the "
                "rows used. At least two are needed: check the column and any subset."
            )
        numbers = not declared and all(isinstance(c, int | float) for c in classes)
        if len(classes) > 2 and numbers and self.kind == "infer":
            raise DataError(
                f"The response {name!r} has {len(classes):,} different numbers. Say "
                "what they are with family='gaussian', 'poisson' or 'multinomial'."
            )
        many = 2 * len(classes) > len(labels) + 1
        continuous = numbers and (len(classes) > 20 or any(c % 1 for c in classes))
        if len(classes) > 2 and not factor and (many or continuous):
            raise DataError(
                f"The response {name!r} has {len(classes):,} different values in "
                f"{len(labels):,} rows ({listing(classes, 3)}), so it looks continuous "
                "or like an identifier. Use plsr() for a measurement, or wrap it in "
                "C() if these really are classes."
            )
        self.kind, self.classes = "classes", classes


def read_response(left: Node, outcome: str, binder: Binder) -> Response:
    """Bind the left side, and take its columns out of `.`."""
    while left.op == "group":
        left = left.args[0]
    items = _items(left, outcome)
    nodes, names = [], []
    for item in items:
        if any(each.op == "." for each in item.walk()):
            raise FormulaError(
                "The left side must name the response; . cannot stand there."
            )
        factor = item.calls("C", "factor")
        if outcome in ("classes", "infer"):
            item = arguments(item, ("x",), 1)["x"] if factor else item
            node, block = binder.labels(item), None
        else:
            variable = binder.variable(item)
            node, block = variable.node, variable.block
            if factor or learns(node):
                raise FormulaError(
                    f"{show(item)} cannot be this model's response. Use the column, or "
                    "arithmetic on it; for classes use plsda()."
                )
        if block is not None or item.op == "name":
            key = leaves(node)[0].value if block is None else block
            names += binder.table.labels[binder.positions[key]].tolist()
        else:
            names.append(show(item))
        nodes.append(node)
    if len(names) > len(items) and outcome != "numeric":
        raise FormulaError(
            f"{show(left)} is several columns, but this model takes one."
        )
    if len(set(names)) < len(names):
        raise FormulaError(f"{show(left)} uses the same column twice.")
    if outcome == "survival":
        _require_numeric_event(nodes[1], binder)
    inputs = Inputs.of(nodes, binder)
    for key in inputs.labels:
        binder.taken[binder.positions[key]] = True
    return Response(outcome, nodes, names, inputs)


def _items(left: Node, outcome: str) -> list[Node]:
    if left.calls("Surv") != (outcome == "survival"):
        raise FormulaError(
            "plscox() needs Surv(time, event) on the left side. For an outcome without "
            "censoring use plsr(), plsda() or gpls()."
            if outcome == "survival"
            else "A Surv() response needs plscox()."
        )
    if outcome == "survival":
        if len(left.args) != 2:
            raise FormulaError(
                f"{show(left)} is not supported: only right-censored Surv(time, event) "
                "is, without entry times, intervals or type=."
            )
        given = arguments(left, ("time", "event"), 2)
        return [given["time"], given["event"]]
    if left.op == "sum" and left.value.count("+") > 1:
        raise FormulaError(
            f"{show(left)} on the left side is ambiguous. Write cbind(y1, y2) for "
            f"several responses, or I({show(left)}) for their sum."
        )
    if left.calls("cbind") and left.args:
        if outcome != "numeric" and len(left.args) > 1:
            raise FormulaError(
                "This model takes one response; cbind() is for plsr(). Give counts of "
                "successes and failures as two rows each, with weights=."
            )
        return list(left.args)
    return [left]


def _require_numeric_event(node: Node, binder: Binder) -> None:
    if node.op == "numbers":
        (position,) = binder.positions[node.value]
        cells, label = binder.table.column(position), binder.table.label(position)
        if try_numbers(cells) is None:
            held = listing(levels_in(as_labels(cells, label)))
            raise DataError(
                f"The event column {label!r} does not hold numbers, but {held}. "
                f"{_EVENT_CODINGS}"
            )
