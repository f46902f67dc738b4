"""Bases that turn each column into several: B-splines, natural splines, polynomials."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import DataError
from .sources import spans


@dataclass
class Splines:
    """The predictors under ``bs(block)``, and what is needed to draw their curves."""

    predictors: pd.Index
    columns: np.ndarray  # predictors × basis size: positions in x
    knots: np.ndarray  # predictors × (interior knots and the two ends)
    degree: int

    def grid(self, points: int) -> tuple[np.ndarray, np.ndarray]:
        """Even steps over each training range, and the basis there."""
        values = np.linspace(self.knots[:, 0], self.knots[:, -1], points, axis=1)
        return values, _b_splines(values, self.knots, self.degree).transpose(1, 2, 0)


def learn_knots(
    values: np.ndarray, weights: np.ndarray, df: int, degree: int, full: bool
) -> np.ndarray:
    return _quantiles(values, weights, df - degree - full + 2)


def bs(
    values: np.ndarray,
    knots: np.ndarray,
    df: int,
    degree: int,
    _: bool,
    out: np.ndarray,
) -> None:
    for rows in spans(len(values), 16):
        for span in spans(len(knots), (rows.stop - rows.start) * df * 2):
            basis = _b_splines(values[rows, span].T, knots[span], degree)[-df:]
            for at, function in enumerate(basis):
                out[rows, span.start * df + at : span.stop * df : df] = function.T


def learn_cr(values: np.ndarray, weights: np.ndarray, df: int) -> np.ndarray:
    distinct = _distinct(values, weights, "cr", 2)
    return np.quantile(distinct, np.linspace(0, 1, df + 1))


def cr(values: np.ndarray, knots: np.ndarray, _: int, out: np.ndarray) -> None:
    import patsy

    present = ~np.isnan(values[:, 0])
    out[:] = np.nan
    if present.any():
        ends = {"lower_bound": knots[0], "upper_bound": knots[-1]}
        # The full basis sums to one, which the intercept already provides.
        out[present] = patsy.cr(values[present, 0], knots=knots[1:-1], **ends)[:, 1:]


def learn_poly(values: np.ndarray, weights: np.ndarray, degree: int) -> np.ndarray:
    """The centres and norms of the three-term recurrence of orthonormal polynomials."""
    _distinct(values, weights, "poly", degree + 1)
    present = ~np.isnan(values[:, 0])
    x, w = values[present, 0], weights[present]
    centres, norms = np.zeros(degree + 1), np.full(degree + 1, np.sqrt(w.sum()))
    before, current = np.zeros(len(x)), np.ones(len(x)) / norms[0]
    for k in range(degree):
        centres[k] = w @ (x * current**2)
        following = (x - centres[k]) * current - norms[k] * before
        norms[k + 1] = np.sqrt(w @ following**2)
        before, current = current, following / norms[k + 1]
    return np.array([centres, norms])


def poly(values: np.ndarray, state: np.ndarray, degree: int, out: np.ndarray) -> None:
    (centres, norms), x = state, values[:, 0]
    before, current = 0.0, 1 / norms[0]
    for k in range(degree):
        out[:, k] = ((x - centres[k]) * current - norms[k] * before) / norms[k + 1]
        before, current = current, out[:, k]


def _distinct(
    values: np.ndarray, weights: np.ndarray, name: str, least: int
) -> np.ndarray:
    distinct = np.unique(values[(weights > 0) & ~np.isnan(values[:, 0])])
    if len(distinct) < least:
        raise DataError(
            f"{name}() needs {least} different values, but the training rows have "
            f"{len(distinct)}. Use a simpler term."
        )
    return distinct


def _quantiles(values: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Evenly spaced quantiles of each column, as if rows were repeated by weight."""
    rows = np.flatnonzero(weights > 0)
    weights = weights[rows] / min(1.0, weights[rows].min())
    result = np.empty((values.shape[1], count))
    for span in spans(values.shape[1], len(rows) * 4):
        cells = values[rows, span].T
        if (weights == 1).all() and not np.isnan(cells).any():
            shares = np.linspace(0, 1, count)
            result[span] = np.quantile(np.sort(cells), shares, axis=1).T
            continue
        order = np.argsort(cells, axis=1)
        cells = np.take_along_axis(cells, order, axis=1)
        reached = np.cumsum(np.where(np.isnan(cells), 0, weights[order]), axis=1)
        last = np.maximum((~np.isnan(cells)).sum(axis=1) - 1, 0)
        each = np.arange(len(cells))
        for k, share in enumerate(np.linspace(0, 1, count)):
            rank, part = np.divmod(share * (reached[:, -1:] - 1), 1)
            low, high = (
                cells[each, np.minimum((reached <= at).sum(axis=1), last)]
                for at in (rank, rank + 1)
            )
            result[span, k] = low + part[:, 0] * (high - low)
        result[span, -1] = cells[each, last]
    return np.nan_to_num(result)


def _b_splines(values: np.ndarray, knots: np.ndarray, degree: int) -> np.ndarray:
    """The Cox-de Boor recursion on columns × rows, giving basis × columns × rows."""
    t = knots.T[:, :, None]
    x = np.clip(np.ascontiguousarray(values), t[0], t[-1])
    # The last interval of positive length is closed on the right.
    basis = (t[:-1] <= x) & (x < np.where(t[1:] == t[-1], np.inf, t[1:]))
    basis &= t[:-1] < t[1:]
    for d in range(1, degree + 1):
        length = t[d:] - t[:-d]
        rising = (x - t[:-d]) / np.where(length > 0, length, np.inf) * basis
        basis = np.concatenate([basis - rising, rising[-1:]])
        basis[1:-1] += rising[:-1]
        t = np.concatenate([t[:1], t, t[-1:]])
    return basis
