"""A finished path in the conventional terms: weights, projection, loadings, VIP."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, add_diagonal, dot, flip, ratio
from ..threads import cached
from .operators import Operator, multipliers
from .path import Path
from .problems import Problems


def on_shifted_terms(path: Path, coef: Array) -> tuple[Array, Array]:
    """Coefficients (F, P, d, J) on the basis as those on z and X, less their origins.

    The results are (F, P, d × L, k), with the intercept first, and (F, P, d × L, p).
    """
    shape = (*coef.shape[:2], coef.shape[2] * path.space.blocks, -1)
    on_z, on_x = (each.reshape(shape) for each in path.on_terms(coef))
    return on_z.copy(), path.space.operator.slopes(on_x)


def in_original_units(path: Path, coef: Array) -> tuple[Array, Array]:
    """The same, on z and X as they were given."""
    (on_z, on_x), problems = on_shifted_terms(path, coef), path.space.operator.problems
    on_z[..., 0] -= on_x @ problems.matrix.origin + on_z @ problems.target.z_origin
    return on_z, on_x


def importance(weights: Array, gains: Array) -> Array:
    """Each component's share of the squared VIP: (..., A, L, p) to (..., A, p)."""
    shares = ratio(gains, gains.sum(-1, keepdims=True))
    return weights.shape[-1] * shares[..., None] * (weights**2).sum(-2)


def opls_path(path: Path, ncomp: int) -> Path:
    """PLS1's weights taken in the order 2, ..., A, 1 give the OPLS scores."""
    weights = path.weights()
    rotated = Path(path.space, ncomp)
    for a in [*range(1, ncomp), 0]:
        rotated.alive[:] = True
        rotated.add(weights[:, :, a : a + 1] * (-1 if a else 1))
    return rotated


class Report:
    """The first ``ncomp`` components of a path; arrays are (F, P, A, ...)."""

    def __init__(self, path: Path, ncomp: int, style: str) -> None:
        self.style, self.order = style, np.arange(ncomp)
        if style == "opls":
            path, self.order = opls_path(path, ncomp), np.roll(self.order, 1)
        self.path, self.index = path, path.k + self.order
        triangle = path.triangle[..., self.index[:, None], self.index]
        if style == "raw":
            #: The reported scores as a mix of the basis.
            self.mix = triangle
        else:
            self.mix = (triangle > 0 if style == "unit" else triangle) * np.eye(ncomp)

    def _wide(self, values: Array) -> Array:
        """(F, P, A, L × width) to (F, P, A, L, p)."""
        operator = self.path.space.operator
        wide = operator.widen(values.reshape(*values.shape[:2], -1, operator.width))
        return wide.reshape(*values.shape[:3], -1, wide.shape[-1])

    def _on_scores(self, values: Array) -> Array:
        """Coefficients on the basis as coefficients on the reported scores."""
        absent = np.einsum("...ii->...i", self.mix) == 0
        return np.linalg.solve(add_diagonal(flip(self.mix).copy(), absent), values)

    @cached
    def weights(self) -> Array:
        weights = self.path.weights()
        return self._wide(
            weights[
                :, :, self.order if self.style == "opls" else slice(len(self.order))
            ]
        )

    @property
    def on_basis(self) -> Array:
        """(F, P, A, J): each reported score as a mix of the whole basis."""
        return self.mix @ np.eye(self.path.length)[self.index]

    @property
    def projection(self) -> Array:
        return self._wide(self.path.on_terms(self.on_basis)[1])

    @cached
    def _loadings(self) -> Array:
        return self.path.loadings()

    @property
    def loadings(self) -> Array:
        return self._wide(self._on_scores(self._loadings[:, :, self.order]))

    @property
    def y_loadings(self) -> Array:
        return self._on_scores(flip(self.path.coef[..., self.index]))

    @property
    def scores(self) -> Array:
        """(F, P, A, L, n)"""
        values = self.path.values()[:, :, self.index]
        return (self.mix @ values.reshape(*values.shape[:3], -1)).reshape(values.shape)

    @property
    def captured(self) -> Array:
        return self.path.captured(self._loadings)[..., self.order]

    def vip(self, gains: Array) -> Array:
        """(F, P, p), without the memory that the components' shares take."""
        if self.style == "opls":
            return np.sqrt(self.vip_shares(gains)[:, :, 0])
        weights = self.weights
        shares = weights.shape[-1] * ratio(gains, gains.sum(-1, keepdims=True))
        squares = np.empty((*weights.shape[:2], 1, weights.shape[-1]))
        for f, own in enumerate(np.repeat(shares, weights.shape[-2], -1)):
            flat = weights[f].reshape(*own.shape, -1)  # one at a time, within the cache
            squares[f] = own[:, None] @ np.square(flat)
        return np.sqrt(squares[:, :, 0], out=squares[:, :, 0])

    def vip_shares(self, gains: Array) -> Array:
        """For OPLS, the predictive VIP: ropls takes it from the predictive loading."""
        if self.style != "opls":
            return importance(self.weights, gains)
        loading = self.loadings[:, :, :1]
        size = np.sqrt((loading**2).sum((-1, -2), keepdims=True))
        return importance(ratio(loading, size), np.ones(loading.shape[:3]))


@dataclass(frozen=True)
class Components:
    """The components of one fit, in centred and scaled units. Holds no rows."""

    weights: Array  # (A, L, p)
    projection: Array  # (A, L, p)
    loadings: Array  # (A, L, p)
    score_intercepts: Array  # (A, L, k): on the intercept and covariates, as given
    score_slopes: Array  # (A, L, p): on the predictors in original units
    y_loadings: Array  # (A, q)
    x_explained: Array  # (A,) fractions
    y_explained: Array  # (A,)
    y_explained_each: Array  # (A, q)
    gains: Array  # (A, q): what weighs each component in the VIP
    vip_shares: Array  # (A, p)


def _means_and_deviations(problems: Problems) -> tuple[Array, Array]:
    """Of the fixed terms and the predictors, side by side: (F, 1, k + p)."""
    mean, scatter = problems.moments
    z = problems.target.z[0]
    weights = problems.weights
    total = problems.total[..., None]
    z_mean = weights @ z.T / total
    z_variance = np.maximum(weights @ z.T**2 - total * z_mean**2, 0) / (total - 1)
    means = [z_mean + problems.target.z_origin, mean + problems.matrix.origin]
    variances = [z_variance, ratio(scatter, problems.counts - 1)]
    return np.concatenate(means, -1), np.sqrt(np.concatenate(variances, -1))


def _standardised(coef: Array, means: Array, deviations: Array) -> Array:
    scaled = coef * deviations
    scaled[..., 0] = dot(coef, means)
    return scaled


def per_standard_deviation(coef: Array, problems: Problems) -> Array:
    """Coefficients (F, d, k + p) as those of each fold's standardised columns."""
    return _standardised(coef, *_means_and_deviations(problems))


@dataclass(frozen=True)
class Scaling:
    """How the training rows were centred and scaled."""

    means: Array  # (k + p,): of the fixed terms, then the predictors
    deviations: Array  # (k + p,)
    multiplier: Array  # (p,), zero for a constant column

    @classmethod
    def of(cls, operator: Operator) -> Scaling:
        problems = operator.problems
        means, deviations = _means_and_deviations(problems)
        multiplier = multipliers(problems.moments[1], problems.counts, operator.power)
        return cls(means[0, 0], deviations[0, 0], multiplier[0, 0])

    @property
    def center(self) -> Array:
        return self.means[-len(self.multiplier) :]

    @property
    def sd(self) -> Array:
        return self.deviations[-len(self.multiplier) :]

    def standardised(self, coef: Array) -> Array:
        """(d, k + p), with the intercept moved to the means."""
        return _standardised(coef, self.means, self.deviations)


def total_sum_of_squares(path: Path) -> float:
    """Of the scaled predictors beyond the fixed terms, for a single problem."""
    space, problems = path.space, path.space.operator.problems
    squared_scale = space.operator.slopes(np.ones((1, 1, 1, space.operator.width))) ** 2
    fixed = space.weights(path.dual[:, :, : path.k])
    if np.array_equal(space.row_weights, problems.weights) and space.blocks == 1:
        squares, fixed = problems.moments[1], fixed[:, :, 1:]
    else:
        squares = problems.matrix.moments(space.row_weights[0])[1]
    return float(dot(squared_scale.ravel(), squares.ravel()) - (fixed**2).sum())


def fill_gaps(x: Array, scaling: Scaling, components: Components) -> Array:
    """Complete rows with the scores that NIPALS gives these rows with gaps."""
    observed = ~np.isnan(x)
    left = np.where(observed, (x - scaling.center) * scaling.multiplier, 0.0)
    scores = []
    for w, loading in zip(
        components.weights[:, 0], components.loadings[:, 0], strict=True
    ):
        scores.append(ratio(left @ w, observed @ w**2))
        left -= observed * np.outer(scores[-1], loading)
    scaled = np.transpose(scores) @ np.linalg.pinv(components.projection[:, 0]).T
    return scaling.center + ratio(scaled, scaling.multiplier)
