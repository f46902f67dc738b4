"""Univariate screens. Each ranks the predictors of every problem, best first."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import EPS, Array, dot, ratio
from .operators import Whole
from .path import Path
from .problems import Problems
from .task import Task

#: The level of each comparison in the pairwise screen.
PAIRWISE_LEVEL = 0.1


@dataclass(frozen=True)
class Ranking:
    order: Array  # (F, P, p)
    statistics: dict[str, Array]


def correlation(problems: Problems, y: Array) -> Ranking:
    """Correlation given the fixed terms; its root mean square for several responses."""
    path = Path(Task(Whole(problems, 0.0), y).space("products"), 0)
    scatter = left = problems.moments[1]
    if path.k > 1:
        explained = problems.left(path.dual[:, :, 1:])
        left = scatter - (explained**2).sum(2)
        left *= left > 1e-12 * scatter
    spread = dot(path.residual, ratio(path.residual, problems.weights[:, :, None]))
    r = problems.left(path.residual * ratio(1.0, np.sqrt(spread))[..., None])
    r *= ratio(1.0, np.sqrt(left))[:, :, None]
    statistic = r[:, :, 0] if r.shape[2] == 1 else np.sqrt((r**2).mean(2))
    return Ranking(np.argsort(-np.abs(statistic)), {"correlation": statistic})


def _by_class(problems: Problems, members: Array) -> tuple[Array, Array, Array]:
    """Class sizes (F, P, K, 1), means and sums of squares (F, P, K, p)."""
    weights = members * problems.weights[:, :, None]
    sizes = weights.sum(-1, keepdims=True)
    sums, scatter = (
        moment.reshape(*sizes.shape[:-1], -1)
        for moment in problems.matrix.moments(weights.reshape(-1, weights.shape[-1]))
    )
    means = sums * ratio(1.0, sizes)
    sums *= means
    scatter -= sums
    # A column that is constant within each class still gets a finite statistic.
    sums *= EPS
    np.maximum(scatter, sums, out=scatter)
    return sizes, means, scatter


def _studentise(problems: Problems, difference: Array, spread: Array) -> Array:
    spread += 1e-300
    difference /= spread
    difference *= problems.moments[1] > 0
    return difference


def welch(problems: Problems, members: Array) -> Ranking:
    """Welch's t, first class less second, taken from the two tails in turn."""
    sizes, means, scatter = _by_class(problems, members)
    scatter *= ratio(1.0, sizes * (sizes - 1))
    error = np.sqrt(scatter[:, :, 0] + scatter[:, :, 1])
    t = _studentise(problems, means[:, :, 0] - means[:, :, 1], error)
    order, ranked = np.argsort(t), np.sort(t)
    half = t.shape[-1] // 2
    low, high = order[..., :half], order[..., : -half - 1 : -1]
    # The stronger of each pair goes first, so an odd count favours neither class.
    swap = (high - low) * (ranked[..., : -half - 1 : -1] >= -ranked[..., :half])
    turns = np.empty_like(order)
    turns[..., -1] = order[..., half]
    turns[..., 0 : 2 * half : 2], turns[..., 1 : 2 * half : 2] = low + swap, high - swap
    return Ranking(turns, {"t": t})


def _anova(problems: Problems, members: Array) -> tuple[Array, ...]:
    sizes, means, scatter = _by_class(problems, members)
    total, classes = sizes.sum(2), (sizes > 0).sum(2)
    grand = (sizes * means).sum(2) / total
    between = ratio((sizes * (means - grand[:, :, None]) ** 2).sum(2), classes - 1)
    within = ratio(scatter.sum(2), total - classes)
    return _studentise(problems, between, within), sizes, means, within, total - classes


def f_ratio(problems: Problems, members: Array) -> Ranking:
    """The one-way analysis-of-variance F."""
    f = _anova(problems, members)[0]
    return Ranking(np.argsort(-f), {"f": f})


def pairwise(problems: Problems, members: Array) -> Ranking:
    """How many pairs of classes differ (Nguyen & Rocke 2002b); F breaks the ties."""
    from scipy.special import stdtrit

    f, sizes, means, within, freedom = _anova(problems, members)
    limit = stdtrit(np.maximum(freedom, 1), 1 - PAIRWISE_LEVEL / 2) ** 2 * within
    inverse = ratio(1.0, sizes, np.inf)
    count = np.zeros(f.shape, dtype=int)
    for a, b in zip(*np.triu_indices(sizes.shape[2], 1), strict=True):
        gap = (means[:, :, a] - means[:, :, b]) ** 2
        count += (gap / (inverse[:, :, a] + inverse[:, :, b]) > limit) & (f > 0)
    return Ranking(np.lexsort((-f, -count)), {"count": count, "f": f})


CLASS_SCREENS = {"welch": welch, "f": f_ratio, "pairwise": pairwise}
