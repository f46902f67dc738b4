"""What GLM and Cox likelihoods share: fits on a few features, for a flat batch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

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

    def head(
        self, path: Path, estimates: Sequence[Estimate], firth: Array | None = None
    ) -> Head:
        """From the fits on the fixed terms and the leading scores, size by size."""
        coef = np.zeros((len(self.weights), len(estimates), self.blocks, path.length))
        for own, estimate in zip(coef.swapaxes(0, 1), estimates, strict=True):
            used = slice(self.absorbed, self.absorbed + estimate.coef.shape[-1])
            own[..., used] = estimate.coef * self.root_total

        def by_size(values: Any) -> Array:
            return np.transpose(values).reshape(*self.shape, -1)

        return Head(
            coef.reshape(*self.shape, *coef.shape[1:]),
            by_size([each.converged for each in estimates]),
            by_size([each.value for each in estimates]),
            None if firth is None else by_size(firth),
        )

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
            estimate.coef[hopeful] = found.coef
            estimate.converged[hopeful] = found.converged
        return estimate
