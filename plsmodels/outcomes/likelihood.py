"""What GLM and Cox likelihoods share: fits on a few features, for a flat batch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ..arrays import Array, dot, ratio
from ..components.path import Path
from ..components.spaces import Metric
from .base import Head
from .newton import Estimate


def flat(values: Array, shape: tuple[int, int]) -> Array:
    """Broadcast the two batch axes and join them."""
    return np.broadcast_to(values, (*shape, *values.shape[2:])).reshape(
        shape[0] * shape[1], *values.shape[2:]
    )


def some(values: Array, index: Array) -> Array:
    """The problems in ``index``, without a copy if they are all, or all alike."""
    return values if len(values) in (1, len(index)) else values[index]


class Likelihood(ABC):
    """The likelihoods of B = F × P problems. Coefficients have shape (B, L, J)."""

    shape: tuple[int, int]
    weights: Array  # (B, n)
    blocks = 1  # L
    absorbed = 0  # how many of the first fixed terms take no coefficient
    linear = False  # one weighted least-squares step is exact

    @abstractmethod
    def fit(
        self,
        features: Array,
        start: Array,
        which: Array | None = None,
        *,
        firth: bool = False,
    ) -> Estimate:
        """Fit on features (b, J, n); ``which`` gives each one's problem, if not all."""

    @abstractmethod
    def working(self, eta: Array) -> tuple[Metric, Array]:
        """The curvature and score (F, P, 1, L × n) at ``eta`` (B, L, n)."""

    def rescue(
        self, estimate: Estimate, features: Array, which: Array | None = None
    ) -> tuple[Estimate, Array]:
        """Replace the estimates that do not exist, if there is a way; say which."""
        return estimate, np.zeros(len(features), dtype=bool)

    @property
    def root_total(self) -> Array:
        """(B, 1, 1): takes a score of unit length to unit variance."""
        return np.sqrt(self.weights.sum(-1))[:, None, None]

    def features(self, path: Path) -> Array:
        values = path.values()[:, :, self.absorbed :, 0]
        return flat(values, self.shape) * self.root_total

    def start(self, features: Array) -> Array:
        return np.zeros((len(features), self.blocks, features.shape[1]))

    def extend(self, coef: Array, count: int) -> Array:
        """Pad coefficients with zeros for features that join."""
        longer = np.zeros((*coef.shape[:2], count))
        longer[..., : coef.shape[-1]] = coef
        return longer

    def regress(
        self,
        path: Path,
        sizes: Sequence[int],
        *,
        firth: bool = False,
        rescue: bool = False,
    ) -> Head:
        """Fit on the fixed terms and the leading scores, for each size."""
        features, fixed = self.features(path), path.k - self.absorbed
        coef = np.zeros((len(features), len(sizes), self.blocks, path.length))
        converged, rescued = np.zeros((2, *coef.shape[:2]), dtype=bool)
        loglik = np.zeros(coef.shape[:2])
        start = self.start(features[:, :fixed])
        for c, size in enumerate(sizes):
            used = features[:, : fixed + size]
            start = self.extend(start, fixed + size)
            estimate = self.fit(used, start, firth=firth)
            # Firth's objective can have several peaks, and a separated likelihood has
            # none. The answer then depends on the start, so those start from zero.
            if rescue or self.absorbed:
                start = np.where(
                    estimate.converged[:, None, None], estimate.coef, start
                )
            if rescue:
                estimate, rescued[:, c] = self.rescue(estimate, used)
            coef[:, c, :, self.absorbed : path.k + size] = (
                estimate.coef * self.root_total
            )
            converged[:, c], loglik[:, c] = estimate.converged, estimate.value
        coef, converged, loglik, rescued = (
            each.reshape(*self.shape, *each.shape[1:])
            for each in (coef, converged, loglik, rescued)
        )
        return Head(coef, converged, loglik, rescued)

    def slopes(
        self, shared: Array, base: Estimate, columns: Array
    ) -> tuple[Array, Array]:
        """The slope of each of ``columns`` (B, c, n) when it alone joins ``shared``.

        Also whether each problem's slopes all existed.
        """
        count, width, n = columns.shape
        total = self.weights.sum(-1, keepdims=True)
        inverse_sd = ratio(1.0, np.sqrt(dot(columns**2, self.weights[:, None]) / total))
        features = np.empty((count, width, shared.shape[1] + 1, n))
        features[:, :, :-1] = shared[:, None]
        np.multiply(columns, inverse_sd[..., None], out=features[:, :, -1])
        features = features.reshape(count * width, -1, n)
        which = np.repeat(np.arange(count), width)
        estimate = self._join(
            features, self.extend(base.coef, features.shape[1]), which, base
        )
        existed = np.all(estimate.converged.reshape(count, width), axis=1)
        estimate = self.rescue(estimate, features, which)[0]
        return estimate.coef[:, 0, -1].reshape(count, width) * inverse_sd, existed

    def _join(
        self, features: Array, start: Array, which: Array, base: Estimate
    ) -> Estimate:
        """Where the shared features have no finite estimate, nor has any superset."""
        hopeful = base.converged[which]
        if hopeful.all():
            return self.fit(features, start[which], which)
        estimate = Estimate(start[which], np.zeros(len(which)), hopeful.copy())
        if hopeful.any():
            found = self.fit(features[hopeful], start[which[hopeful]], which[hopeful])
            estimate.coef[hopeful], estimate.converged[hopeful] = (
                found.coef,
                found.converged,
            )
        return estimate
