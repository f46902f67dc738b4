"""A blueprint as JSON values and numeric arrays, and back without running code."""

from __future__ import annotations

import datetime
import math
from typing import Any

import numpy as np
import pandas as pd

from ..errors import PlsError
from .blueprint import MISSING, Blueprint, Strata
from .cells import index_of, plain
from .coding import Part, Product, width_of
from .evaluate import ARITHMETIC, TESTS, Inputs, state_key
from .functions import FUNCTIONS, settle_options
from .response import OUTCOMES, Response
from .syntax import MAX_DEPTH, Node

# Labels that JSON lacks: their type, how to take one apart, and how to rebuild it.
_LABELS: dict[str, tuple[type, Any, Any]] = {
    "tuple": (tuple, list, lambda *items: items),
    "float": (float, lambda v: [str(v)], float),
    "interval": (pd.Interval, lambda v: [v.left, v.right, v.closed], pd.Interval),
    "timestamp": (datetime.datetime, lambda v: [v.isoformat()], pd.Timestamp),
    "date": (datetime.date, lambda v: [v.isoformat()], datetime.date.fromisoformat),
    "duration": (pd.Timedelta, lambda v: [v.isoformat()], pd.Timedelta),
}


def to_state(blueprint: Blueprint) -> dict[str, Any]:
    left, strata = blueprint.left, blueprint.strata
    return {
        "formula": blueprint.formula,
        "missing": blueprint.missing,
        "response": {
            "kind": left.kind,
            "nodes": _lists(left.nodes),
            "names": _write_labels(left.names),
            "inputs": _write_inputs(left.inputs),
            "classes": left.classes and _write_labels(left.classes),
            "censored": left.censored,
        },
        "inputs": _write_inputs(blueprint.inputs),
        "x": _write_products(blueprint.x),
        "z": _write_products(blueprint.z),
        "x_names": _write_labels(blueprint.x_names.tolist()),
        "z_names": _write_labels(blueprint.z_names.tolist()),
        "offsets": _lists(blueprint.offsets),
        "strata": strata
        and {
            "nodes": _lists(strata.nodes),
            "levels": [_write_labels(levels) for levels in strata.levels],
            "seen": strata.seen,
        },
        "learnt": [[key, array] for key, array in blueprint.learnt.items()],
    }


def from_state(state: Any) -> Blueprint:
    try:
        return _read_blueprint(state)
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise PlsError(
            f"The saved formula is damaged ({type(error).__name__}: {error}). "
            "Save the model again."
        ) from None


def _lists(value: Any) -> Any:
    return list(map(_lists, value)) if isinstance(value, list | tuple) else value


def _write_labels(labels: list[Any]) -> list[Any]:
    return [v if type(v) is str else _write_label(plain(v)) for v in labels]


def _write_label(label: Any) -> Any:
    if label is None or type(label) in (str, int, bool):
        return label
    if type(label) is float and math.isfinite(label):
        return label
    for tag, (kind, take_apart, _) in _LABELS.items():
        if isinstance(label, kind):
            return [tag, *_write_labels(take_apart(label))]
    raise PlsError(
        f"The label {label!r} is a {type(label).__name__}, which a saved model cannot "
        "hold. Convert such labels to text and fit again."
    )


def _write_inputs(inputs: Inputs) -> dict[str, Any]:
    return {
        "labels": [[k, _write_labels(v.tolist())] for k, v in inputs.labels.items()],
        "textual": list(inputs.textual),
        "widths": _lists(list(inputs.widths.items())),
    }


def _write_products(products: list[Product]) -> list[Any]:
    return [
        [
            [_lists(p.node), p.levels and _write_labels(p.levels), p.contrast]
            for p in each
        ]
        for each in products
    ]


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"bad {what}")


def _read_labels(items: Any) -> list[Any]:
    _require(type(items) is list, "labels")
    labels = [
        _LABELS[v[0]][2](*_read_labels(v[1:])) if type(v) is list else v for v in items
    ]
    hash(tuple(labels))
    return labels


def _read_levels(items: Any) -> list[Any]:
    levels = _read_labels(items)
    _require(len(set(levels)) == len(levels) > 0, "levels")
    return levels


def _read_array(array: Any, shape: tuple[int, ...], kind: str = "f") -> np.ndarray:
    fits = isinstance(array, np.ndarray) and array.dtype.kind == kind
    _require(fits and array.shape == shape and not np.isnan(array).any(), "array")
    return array


def _read_blueprint(state: Any) -> Blueprint:
    reader = _Reader(state["inputs"], dict(state["learnt"]))
    x, z = ([reader.product(parts) for parts in state[side]] for side in "xz")
    names = [index_of(_read_labels(state[f"{side}_names"])) for side in "xz"]
    _require(x and type(state["formula"]) is str, "formula")
    _require(state["missing"] in MISSING, "missing")
    for side, products, labels in zip("xz", (x, z), names, strict=True):
        _require(sum(map(width_of, products)) == len(labels), "names")
        if state["missing"] == "impute":
            reader.keep(f"{side} means", (len(labels),))
    strata = None
    if (saved := state["strata"]) is not None:
        nodes = [reader.labels(node) for node in saved["nodes"]]
        levels = [_read_levels(each) for each in saved["levels"]]
        seen = _read_array(saved["seen"], (len(saved["seen"]), len(nodes)), "i")
        within = (seen >= 0) & (seen < list(map(len, levels)))
        _require(len(levels) == len(nodes) > 0 and within.all(), "strata")
        _require(len(np.unique(seen, axis=0)) == len(seen) > 0, "strata")
        strata = Strata(nodes, levels, seen)
    offsets = [reader.column(node) for node in state["offsets"]]
    response = _read_response(state["response"])
    head = state["formula"], state["missing"], response, reader.inputs
    return Blueprint(*head, x, z, names[0], names[1], offsets, strata, reader.learnt)


def _read_response(state: Any) -> Response:
    reader, kind = _Reader(state["inputs"], {}), state["kind"]
    names, classes = _read_labels(state["names"]), None
    if kind == "classes":
        classes = _read_levels(state["classes"])
        nodes = [reader.labels(*state["nodes"])]
        width = 1
    else:
        read = [reader.numbers(node) for node in state["nodes"]]
        nodes, width = [node for node, _ in read], sum(width for _, width in read)
    _require(
        kind in OUTCOMES and kind != "infer" and state["censored"] in (0, 1), "outcome"
    )
    expected = {"numeric": width, "survival": 2}.get(kind, 1)
    _require(len(names) == width == expected > 0, "response")
    return Response(kind, nodes, names, reader.inputs, classes, int(state["censored"]))


class _Reader:
    """Rebuilds expressions from the package's own operations, checking their shapes."""

    def __init__(self, state: Any, arrays: dict[str, Any]) -> None:
        labels = {key: index_of(_read_levels(each)) for key, each in state["labels"]}
        widths = dict(state["widths"])
        _require(all(type(n) is int for n in [*labels, *widths.values()]), "inputs")
        _require(all(len(labels[key]) == 1 for key in state["textual"]), "inputs")
        self.inputs = Inputs(labels, list(state["textual"]), widths)
        self.arrays = arrays
        self.learnt: dict[str, np.ndarray] = {}

    def keep(self, key: str, shape: tuple[int, ...]) -> None:
        self.learnt[key] = _read_array(self.arrays[key], shape)

    def product(self, state: Any) -> Product:
        parts = []
        for node, levels, contrast in state:
            if levels is None:
                parts.append(Part(*self.numbers(node)))
            else:
                levels, width = _read_levels(levels), contrast.shape[1]
                contrast = _read_array(contrast, (len(levels), width))
                parts.append(Part(self.labels(node), width, levels, contrast))
        _require(parts and width_of(parts), "term")
        return parts

    def labels(self, state: Any, depth: int = 0) -> Node:
        if state[0] != "labels":
            return self.column(state, depth)
        _require(state[2] in self.inputs.textual, "input")
        return Node("labels", value=state[2])

    def column(self, state: Any, depth: int = 0) -> Node:
        node, width = self.numbers(state, depth)
        _require(width == 1, "column")
        return node

    def numbers(self, state: Any, depth: int = 0) -> tuple[Node, int]:
        """A numeric expression and its width."""
        op, items, value = state
        _require(depth <= 2 * MAX_DEPTH, "depth")
        if op == "numbers":
            _require(value not in self.inputs.textual, "input")
            return Node(op, value=value), len(self.inputs.labels[value])
        if op == "number":
            _require(depth > 0, "term")
            return Node(op, value=float(value)), 1
        if op == "is":
            _require(list(map(type, value)) == [str, bool], "comparison")
            return Node(op, (self.labels(items[0], depth + 1),), tuple(value)), 1
        args, widths = zip(*(self.numbers(i, depth + 1) for i in items), strict=True)
        _require(sorted(widths)[:-1] == [1] * (len(args) - 1), "operands")
        if op == "call":
            _require(len(args) == 1, "call")
            return self._call(Node(op, args, tuple(value)), widths[0], depth)
        if op == "sum":
            _require(type(value) is str and not value.strip("+-"), "sum")
        arity = {**dict.fromkeys([*ARITHMETIC, *TESTS, "^"], 2), "!": 1}
        _require(len(args) == (len(value) if op == "sum" else arity[op]), "operands")
        return Node(op, args, value if op == "sum" else None), max(widths)

    def _call(self, node: Node, width: int, depth: int) -> tuple[Node, int]:
        name, *options = node.value
        function = FUNCTIONS[name]
        block = (
            bool(options[-1])
            if name == "bs"
            else function.takes == "block" or width > 1
        )
        given = dict(zip(function.options, options, strict=False))
        settled = settle_options(name, given, width, block)
        _require(
            repr(list(settled)) == repr(options) and not (function.expands and depth),
            "call",
        )
        if function.learn:
            self.keep(state_key(node), function.shape(width, *options))
        return node, width * (options[0] if function.expands else 1)
