"""Exponential families with their canonical links, as the batched solver needs them.

Linear predictors are (b, L, n). Log-likelihoods leave out what does not depend on them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from .classes import log_softmax, members


class Family(ABC):
    name: str
    blocks = 1

    def code(self, y: Array) -> Array:
        """The response (..., 1, n) as the statistic that the linear predictor meets."""
        return y

    def logits(self, eta: Array) -> Array:
        return eta

    @abstractmethod
    def moments(self, eta: Array) -> tuple[Array, Array, Array]:
        """The cumulant (b, n), mean (b, L, n) and variance (b, L, L, n)."""

    @abstractmethod
    def bias(self, eta: Array, mean: Array, leverage: Array) -> Array:
        """Firth's addition to the residuals, given w × D I⁻¹ D' (b, L, L, n)."""

    def statsmodels(self) -> Any:
        """The statsmodels family: the link, variance and deviance that are reported."""
        from statsmodels.genmod import families

        return getattr(families, self.name.capitalize())()


class Gaussian(Family):
    name = "gaussian"

    def moments(self, eta: Array) -> tuple[Array, Array, Array]:
        return eta[:, 0] ** 2 / 2, eta, np.ones_like(eta)[:, None]

    def bias(self, eta: Array, mean: Array, leverage: Array) -> Array:
        return np.zeros_like(eta)


class Poisson(Family):
    name = "poisson"

    def moments(self, eta: Array) -> tuple[Array, Array, Array]:
        mean = np.exp(np.minimum(eta, 300))
        return mean[:, 0], mean, mean[:, None]

    def bias(self, eta: Array, mean: Array, leverage: Array) -> Array:
        return leverage[:, 0] * mean / 2


class Binomial(Family):
    name = "binomial"

    def moments(self, eta: Array) -> tuple[Array, Array, Array]:
        eta = np.maximum(eta, -300)
        variance = np.exp(-eta)
        mean = 1 / (1 + variance)
        variance *= mean
        variance *= mean
        eta -= np.log(mean)
        return eta[:, 0], mean, variance[:, None]

    def bias(self, eta: Array, mean: Array, leverage: Array) -> Array:
        return leverage[:, 0] * mean * (1 - mean) * (0.5 - mean)


@dataclass(frozen=True)
class Multinomial(Family):
    """K logits that sum to zero, so that the order of the classes does not matter."""

    count: int
    name = "multinomial"

    @property
    def blocks(self) -> int:  # type: ignore[override]
        return self.count - 1

    @property
    def contrasts(self) -> Array:
        """(K, L): orthonormal Helmert contrasts."""
        step = np.arange(1, self.count)
        level = np.arange(self.count)[:, None]
        return ((level == step) * step - (level < step)) / np.sqrt(step * (step + 1))

    def code(self, y: Array) -> Array:
        return self.contrasts.T @ members(y, self.count)

    def logits(self, eta: Array) -> Array:
        return self.contrasts @ eta

    def _products(self) -> Array:
        """(L × L, K): each class's contrasts times themselves."""
        contrasts = self.contrasts
        return (contrasts[:, None] * contrasts[..., None]).reshape(self.count, -1).T

    def moments(self, eta: Array) -> tuple[Array, Array, Array]:
        logits = self.logits(eta)
        logp = log_softmax(logits)
        p = np.exp(logp)
        mean = self.contrasts.T @ p
        second = (self._products() @ p).reshape(len(eta), self.blocks, *eta.shape[1:])
        return (
            logits[:, 0] - logp[:, 0],
            mean,
            second - mean[:, None] * mean[:, :, None],
        )

    def bias(self, eta: Array, mean: Array, leverage: Array) -> Array:
        # g_k = p_k (c_k - mean)' M (c_k - mean), as in Kosmidis & Firth (2011).
        p = np.exp(log_softmax(self.logits(eta)))
        pulled = np.einsum("blmn,bmn->bln", leverage, mean)
        own = self._products().T @ leverage.reshape(len(eta), -1, eta.shape[-1])
        g = p * (
            own - 2 * self.contrasts @ pulled + (pulled * mean).sum(1, keepdims=True)
        )
        return (self.contrasts.T @ g - mean * g.sum(1, keepdims=True)) / 2


def logistic_family(count: int) -> Family:
    return Binomial() if count == 2 else Multinomial(count)
