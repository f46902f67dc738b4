"""Univariate screens. Each ranks the predictors of every problem, best first.

They judge what the fixed terms leave of each column, as the components do.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..arrays import Array, dot, flip, ratio
from .problems import Problems
from .task import fixed_path

#: The level of each comparison in the pairwise screen.
PAIRWISE_LEVEL = 0.1
#: Added to a variance, so that a column of zeros scores zero.
TINY = 1e-300


def _largest(values: Array, count: int) -> Array:
    """The places of the ``count`` largest along the last axis, largest first."""
    if 4 * count > values.shape[-1]:
        return np.argsort(-values)[..., :count]
    places = np.argpartition(values, -count)[..., -count:]
    return np.take_along_axis(
        places, np.argsort(-np.take_along_axis(values, places, -1)), -1
    )


def _from_both_tails(t: Array, count: int) -> Array:
    """The stronger of each pair goes first, so an odd count favours neither tail."""
    half = (count + 1) // 2
    # Unless each tail has values to spare, a tie could fall in both.
    if (
        8 * half <= t.shape[-1]
        and min((t > 0).sum(-1).min(), (t < 0).sum(-1).min()) >= half
    ):
        high, low = _largest(t, half), _largest(-t, half)
    else:
        order = np.argsort(t)
        high, low = order[..., : -half - 1 : -1], order[..., :half]
    swap = (high - low) * (
        np.take_along_axis(t, high, -1) >= -np.take_along_axis(t, low, -1)
    )
    return np.stack([low + swap, high - swap], -1).reshape(*t.shape[:-1], -1)[
        ..., :count
    ]


class Ranking:
    """Statistics (F, P, p), and a way to put the best few of ``key`` in order."""

    def __init__(
        self,
        key: Array,
        pick: Callable[[Array, int], Array] = _largest,
        **statistics: Array,
    ) -> None:
        self.statistics, self._key, self._pick = statistics, key, pick
        self._order = np.zeros(0, dtype=np.intp)

    def best(self, count: int) -> Array:
        if count > self._order.shape[-1]:
            self._order = self._pick(self._key, count)
        return self._order[..., :count]


def correlation(problems: Problems, y: Array) -> Ranking:
    """Correlation given the fixed terms; its root mean square for several responses."""
    path = fixed_path(problems, y)
    scatter = left = problems.moments[1]
    if path.k > 1:
        explained = problems.left(path.dual[:, :, 1:])
        left = scatter - (explained**2).sum(2)
        left *= left > 1e-12 * scatter
    spread = dot(path.residual, ratio(path.residual, problems.weights[:, :, None]))
    r = problems.left(path.residual * ratio(1.0, np.sqrt(spread))[..., None])
    r *= ratio(1.0, np.sqrt(left))[:, :, None]
    statistic = r[:, :, 0] if r.shape[2] == 1 else np.sqrt((r**2).mean(2))
    return Ranking(np.abs(statistic), correlation=statistic)


def _moments_beyond_covariates(problems: Problems, weights: Array) -> Array:
    """Sums and squares (2, F, P, K, p) of what the fixed terms leave of each column."""
    path = fixed_path(problems)
    slopes = problems.left(path.dual)
    both = np.array(problems.matrix.moments(weights.reshape(-1, weights.shape[-1])))
    sums, squares = both = both.reshape(2, *weights.shape[:-1], -1)
    noise = 1e-12 * squares.sum(2)
    for k in range(weights.shape[2]):
        own = path.basis * weights[:, :, k, None]
        sums[:, :, k] -= (own.sum(-1)[:, :, None] @ slopes)[:, :, 0]
        change = own @ flip(path.basis) @ slopes - 2 * problems.left(own)
        squares[:, :, k] += (slopes * change).sum(2)
    explained = (squares.sum(2) <= noise)[:, :, None]
    squares += noise[:, :, None]  # more than their rounding error, so never negative
    return np.where(explained, 0.0, both)


def _by_class(
    problems: Problems,
    members: Array,
    statistic: Callable[[Array, Array, Array], Array],
) -> Array:
    """A statistic of the class sizes (F, P, K, 1), means and scatter (..., p)."""
    weights = members * problems.weights[:, :, None]
    sizes = weights.sum(-1, keepdims=True)
    # Slightly short means leave rounding no room to make the scatter zero or less.
    shares = ratio(1 - 1e-13, sizes)

    def finish(_: slice, *moments: Array) -> Array:
        sums, scatter = (moment.reshape(*sizes.shape[:-1], -1) for moment in moments)
        means = sums * shares
        sums *= means
        scatter -= sums
        return statistic(sizes, means, scatter)

    if problems.target.z.shape[1] > 1:
        return finish(np.s_[:], *_moments_beyond_covariates(problems, weights))
    return problems.matrix.from_moments(weights.reshape(-1, weights.shape[-1]), finish)


def _welch_t(sizes: Array, means: Array, scatter: Array) -> Array:
    variance = flip(ratio(1.0, sizes * (sizes - 1), 1.0)) @ scatter
    return (means[:, :, 0] - means[:, :, 1]) / np.sqrt(variance[:, :, 0] + TINY)


def _within(sizes: Array, scatter: Array) -> tuple[Array, Array]:
    """The pooled variance and its degrees of freedom."""
    freedom = np.maximum(sizes.sum(2) - (sizes > 0).sum(2), 1)
    return scatter.sum(2) / freedom + TINY, freedom


def _f(sizes: Array, means: Array, scatter: Array) -> Array:
    grand = (sizes * means).sum(2, keepdims=True) / sizes.sum(2, keepdims=True)
    between = ratio((sizes * (means - grand) ** 2).sum(2), (sizes > 0).sum(2) - 1)
    return between / _within(sizes, scatter)[0]


def _differing_pairs_and_f(sizes: Array, means: Array, scatter: Array) -> Array:
    from scipy.special import stdtrit

    within, freedom = _within(sizes, scatter)
    limit = stdtrit(freedom, 1 - PAIRWISE_LEVEL / 2) ** 2 * within
    inverse, count = ratio(1.0, sizes, np.inf), np.zeros(within.shape)
    for a, b in zip(*np.triu_indices(sizes.shape[2], 1), strict=True):
        gap = (means[:, :, a] - means[:, :, b]) ** 2
        count += gap / (inverse[:, :, a] + inverse[:, :, b]) > limit
    return np.array([count, _f(sizes, means, scatter)])


def welch(problems: Problems, members: Array) -> Ranking:
    """Welch's t, first class less second, taken from the two tails in turn."""
    t = _by_class(problems, members, _welch_t)
    return Ranking(t, _from_both_tails, t=t)


def f_ratio(problems: Problems, members: Array) -> Ranking:
    """The one-way analysis-of-variance F."""
    f = _by_class(problems, members, _f)
    return Ranking(f, f=f)


def pairwise(problems: Problems, members: Array) -> Ranking:
    """How many pairs of classes differ (Nguyen & Rocke 2002b); F breaks the ties."""
    count, f = _by_class(problems, members, _differing_pairs_and_f)
    return Ranking(count + f / (1 + f), count=count.astype(int), f=f)


CLASS_SCREENS = {"welch": welch, "f": f_ratio, "pairwise": pairwise}
