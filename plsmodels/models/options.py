"""Checks on the arguments of the four calls, and what they add up to."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ..components.operators import SCALINGS
from ..components.task import Method
from ..errors import PlsError, require_choice
from ..outcomes.base import Outcome
from ..outcomes.recipe import Recipe
from ..resampling.procedure import RULES, Procedure

Options = Mapping[str, Any]

DEFAULT_MAX_NCOMP = 10
#: What is tuned when a method's own argument is left out.
DEFAULT_GRIDS: dict[str, list[Any]] = {
    "alpha": [0.1, 0.3, 0.5, 0.7, 0.9],
    "shrinkage": [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9],
    "keep": [5, 10, 20, 50, 100, 200],
    "penalty": [None],
}


def is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def count(argument: str, value: Any, least: int = 1, otherwise: str = "") -> int:
    if not is_count(value) or value < least:
        raise PlsError(
            f"{argument}={value!r} is not allowed. Give a whole number of at least "
            f"{least}{otherwise}."
        )
    return int(value)


def number(
    argument: str, value: Any, allowed: Callable[[Any], bool], wanted: str
) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not allowed(value):
        raise PlsError(f"{argument}={value!r} is not allowed. Give {wanted}.")
    return float(value)


def fraction(argument: str, value: Any) -> float:
    return number(argument, value, lambda v: 0 < v < 1, "a number between 0 and 1")


def flag(argument: str, value: Any, default: bool | None = None) -> bool:
    if value is None and default is not None:
        return default
    if not isinstance(value, bool | np.bool_):
        raise PlsError(f"{argument}={value!r} is not allowed. Give True or False.")
    return bool(value)


def refuse_unused(options: Options, argument: str, reason: str) -> None:
    if options.get(argument) is not None:
        raise PlsError(
            f"{argument}={options[argument]!r} cannot be used {reason}. Leave it out "
            f"(in update, pass {argument}=None)."
        )


def _keep(value: Any) -> int | tuple[int, ...]:
    if isinstance(value, tuple) and value:
        return tuple(count("keep", each) for each in value)
    return count(
        "keep", value, otherwise=", a tuple of one per component, or a list to tune"
    )


_READERS: dict[str, Callable[[Any], Any]] = {
    "select": lambda v: (
        v if v is None else count("select", v, otherwise=", or a list to tune")
    ),
    "keep": _keep,
    "alpha": lambda v: number(
        "alpha", v, lambda a: 0 <= a <= 1, "a number from 0 to 1"
    ),
    "shrinkage": lambda v: number(
        "shrinkage",
        v,
        lambda s: 0 <= s < 1,
        "a fraction of the largest slope, from 0 up to 1",
    ),
    "penalty": lambda v: (
        v
        if v is None
        else number("penalty", v, lambda p: 0 <= p < np.inf, "a number of at least 0")
    ),
}


def _grid(argument: str, value: Any) -> list[Any]:
    several = isinstance(value, list | range | np.ndarray | pd.Index | pd.Series)
    values = (
        list(value)
        if several or isinstance(value, tuple) and argument != "keep"
        else [value]
    )
    if not values:
        raise PlsError(f"{argument}= is an empty list. Give at least one value to try.")
    return list(dict.fromkeys(map(_READERS[argument], values)))


def check_common(options: Options) -> None:
    """What can be refused before the table is read."""
    if isinstance(options["ncomp"], str) and options["ncomp"] == "auto":
        if options["max_ncomp"] is not None:
            count("max_ncomp", options["max_ncomp"])
    else:
        count("ncomp", options["ncomp"], otherwise=', or "auto"')
        refuse_unused(options, "max_ncomp", f"with ncomp={options['ncomp']}")
    if not isinstance(options["scale"], bool | np.bool_):
        if not (isinstance(options["scale"], str) and options["scale"] == "pareto"):
            raise PlsError(
                f"scale={options['scale']!r} is not allowed. Give True, False or "
                '"pareto".'
            )
    count("seed", options["seed"], 0)
    jobs = options["n_jobs"]
    if jobs is not None and (not is_count(jobs) or jobs == 0):
        raise PlsError(
            f"n_jobs={jobs!r} is not allowed. Give a number of workers, or -1 for all."
        )


def _parameters(options: Options, method: Method, width: int) -> list[Any]:
    for argument in DEFAULT_GRIDS:
        if argument != method.parameter:
            refuse_unused(options, argument, f"with method={options['method']!r}")
    if (argument := method.parameter or "") not in DEFAULT_GRIDS:
        return [None]
    if options[argument] is not None:
        return _grid(argument, options[argument])
    if argument == "keep":
        return list(dict.fromkeys(min(keep, width) for keep in DEFAULT_GRIDS[argument]))
    return DEFAULT_GRIDS[argument]


def procedure_for(
    options: Options, outcome: Outcome, method: Method, width: int
) -> Procedure:
    """The candidates, with ``ncomp`` as asked and not yet fitted to the data's size."""
    selects = _grid("select", options["select"])
    parameters = _parameters(options, method, width)
    asked = [("select", each) for each in selects]
    if method.parameter == "keep":
        asked += [
            ("keep", max(each) if isinstance(each, tuple) else each)
            for each in parameters
        ]
    for argument, value in asked:
        if value is not None and value > width:
            raise PlsError(
                f"{argument}={value}, but there are only {width} predictors. Ask for "
                f"{width} or fewer."
            )
    auto = isinstance(options["ncomp"], str)
    ncomp = int(
        (options["max_ncomp"] or DEFAULT_MAX_NCOMP) if auto else options["ncomp"]
    )
    for counts in (each for each in parameters if isinstance(each, tuple)):
        if len(counts) < ncomp and not auto:
            raise PlsError(
                f"keep={counts} gives {len(counts)} counts for {ncomp} components. A "
                "tuple holds one count per component; use a list to tune a single "
                "count."
            )
        ncomp = min(ncomp, len(counts))
    rule = outcome.rule if options["rule"] is None else options["rule"]
    require_choice("rule", rule, (*RULES, *outcome.measures))
    power = SCALINGS[options["scale"]]
    pairs = itertools.product(selects, parameters)
    recipes = tuple(Recipe(outcome, method, power, *pair) for pair in pairs)
    return Procedure(recipes, ncomp, auto, rule, int(options["seed"]))
