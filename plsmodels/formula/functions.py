"""The functions a formula may call. Each overwrites its rows × columns argument."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import FormulaError
from . import splines
from .sources import spans


@dataclass(frozen=True)
class Function:
    apply: Callable[..., Any]  # (values, [state], *options, [out if it expands])
    learn: Callable[..., np.ndarray] | None = None  # (values, weights, *options)
    options: dict[str, int | None] = field(default_factory=dict)  # with defaults
    takes: str = "any"  # or only a "block", or only a "column"
    expands: bool = False  # the first option is the columns made from each one
    keeps_zero: bool = False
    shape: Callable[..., tuple[int, ...]] = lambda width: (width,)  # of the state
    floor: float | None = None  # defined above this; sqrt is at it too


def column_means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted means of the cells that are present; zero where none is."""
    means = weights @ values / weights.sum()
    gappy = np.flatnonzero(np.isnan(means))
    for span in spans(len(gappy), len(values)):
        cells = values[:, gappy[span]]
        missing = np.isnan(cells)
        cells[missing] = 0
        total = weights @ ~missing
        means[gappy[span]] = weights @ cells / np.where(total > 0, total, 1)
    return means


def _learn_scale(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    means, spread = column_means(values, weights), np.empty(values.shape[1])
    for span in spans(values.shape[1], len(values)):
        squares = (values[:, span] - means[span]) ** 2
        total = weights @ ~np.isnan(squares)
        variance = weights @ np.nan_to_num(squares) / np.where(total > 1, total - 1, 1)
        spread[span] = np.sqrt(variance)
    return np.array([means, np.where(spread > 1e-14 * np.abs(means), spread, np.inf)])


def _scale(values: np.ndarray, state: np.ndarray) -> None:
    values -= state[0]
    values /= state[1]


def _centre_rows(rows: np.ndarray) -> np.ndarray:
    """Centre each row over the cells it has, and return how many those are."""
    counts = (~np.isnan(rows)).sum(axis=1, keepdims=True)
    rows -= np.fmax.reduce(rows, axis=1, keepdims=True)  # a flat row becomes exactly 0
    rows -= _row_sums(rows) / np.maximum(counts, 1)
    return counts


def _row_sums(rows: np.ndarray) -> np.ndarray:
    sums = rows.sum(axis=1, keepdims=True)
    return np.nansum(rows, axis=1, keepdims=True) if np.isnan(sums).any() else sums


def _divide_rows(rows: np.ndarray, by: np.ndarray) -> None:
    """A flat spectrum has no scale: make it infinite, so that it is reported."""
    rows /= by
    flat = ~(np.abs(by[:, 0]) > 0)
    rows[flat] = np.inf


def _row_spans(values: np.ndarray) -> Iterator[np.ndarray]:
    """A few rows at a time, laid out by row, and stored back once changed."""
    for span in spans(len(values), values.shape[1]):
        rows = np.ascontiguousarray(values[span])
        yield rows
        values[span] = rows


def _snv(values: np.ndarray) -> None:
    for rows in _row_spans(values):
        counts = _centre_rows(rows)
        spread = np.sqrt(_row_sums(rows**2) / np.maximum(counts - 1, 1))
        _divide_rows(rows, np.where(counts > 0, spread, 1))


def _msc(values: np.ndarray, reference: np.ndarray) -> None:
    for rows in _row_spans(values):
        seen = np.where(np.isnan(rows), np.nan, reference)
        level = _row_sums(seen) / (counts := _centre_rows(rows))
        seen -= level
        slope = _row_sums(rows * seen) / _row_sums(seen**2)
        _divide_rows(rows, np.where(counts > 0, slope, 1))
        rows += level


def _savgol(values: np.ndarray, window: int, order: int, deriv: int) -> None:
    from scipy.ndimage import correlate1d
    from scipy.signal import savgol_filter

    # SciPy's filter as a matrix on one window, so that a gap spreads no further.
    taps = savgol_filter(np.eye(window), window, order, deriv)
    half = window // 2
    for span in spans(len(values), values.shape[1]):
        rows = values[span]
        smooth = correlate1d(rows, taps[:, half], axis=1)
        smooth[:, :half] = rows[:, :window] @ taps[:, :half]
        smooth[:, -half:] = rows[:, -window:] @ taps[:, -half:]
        rows[:] = smooth


def _elementwise(ufunc: np.ufunc, **facts: Any) -> Function:
    return Function(lambda values: ufunc(values, out=values), **facts)


FUNCTIONS = {
    "log": _elementwise(np.log, floor=0),
    "log2": _elementwise(np.log2, floor=0),
    "log10": _elementwise(np.log10, floor=0),
    "log1p": _elementwise(np.log1p, floor=-1, keeps_zero=True),
    "sqrt": _elementwise(np.sqrt, floor=0, keeps_zero=True),
    "exp": _elementwise(np.exp),
    "abs": _elementwise(np.abs, keeps_zero=True),
    "asinh": _elementwise(np.arcsinh, keeps_zero=True),
    "center": Function(lambda x, means: np.subtract(x, means, out=x), column_means),
    "scale": Function(_scale, _learn_scale, shape=lambda width: (2, width)),
    "snv": Function(_snv, takes="block"),
    "msc": Function(_msc, column_means, takes="block"),
    "savgol": Function(_savgol, None, {"window": 11, "order": 2, "deriv": 0}, "block"),
    "bs": Function(
        splines.bs,
        splines.learn_knots,
        {"df": None, "degree": 3},
        expands=True,
        shape=lambda width, df, degree, full: (width, df - degree - full + 2),
    ),
    "cr": Function(
        splines.cr,
        splines.learn_cr,
        {"df": 3},
        "column",
        expands=True,
        shape=lambda _, df: (df + 1,),
    ),
    "poly": Function(
        splines.poly,
        splines.learn_poly,
        {"degree": 1},
        "column",
        expands=True,
        shape=lambda _, degree: (2, degree + 1),
    ),
}
ALIASES = {"standardize": "scale", "arcsinh": "asinh", "absolute": "abs"}


def settle_options(
    name: str, given: dict[str, Any], width: int, block: bool
) -> tuple[int, ...]:
    """A function's options in order, checked against the columns it is given."""
    function = FUNCTIONS[name]
    if function.takes == ("column" if block else "block"):
        wanted = "one column; bs() takes a block" if block else f"a block: {name}(.)"
        raise FormulaError(f"{name}() takes {wanted}.")
    for option, value in given.items():
        if isinstance(value, str) or value % 1 or not 0 <= value < 10_000:
            raise FormulaError(f"{name}() needs a small whole number as {option}=.")
    options: dict[str, Any] = function.options | {k: int(v) for k, v in given.items()}
    fits, rule = True, ""
    if name == "bs":
        least = options["degree"] + block
        options |= {"df": given.get("df", least), "full": block}
        fits = 1 <= options["degree"] <= 10 and least <= options["df"] <= 100
        rule = f"degree from 1 to 10, and df from {least} to 100 at this degree"
    elif name == "cr":
        fits, rule = 2 <= options["df"] <= 100, "df from 2 to 100"
    elif name == "poly":
        fits, rule = 1 <= options["degree"] <= 20, "degree from 1 to 20"
    elif name == "savgol":
        window, order, deriv = options.values()
        fits = window % 2 and deriv <= order < min(window, 11)
        fits = fits and 3 <= window <= min(width, 1001)
        rule = f"an odd window from 3 to {min(width, 1001)}, an order below it (10 at "
        rule += "most), and deriv no more than the order"
    if not fits:
        raise FormulaError(f"{name}() needs {rule}.")
    return tuple(map(int, options.values()))
