"""Batched generalised linear fits: maximum likelihood, ridge and Firth (1993)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import BLOCK, Array, add_diagonal, dot, flip, gram_of, spans
from ..components.path import Path
from ..components.problems import Problems
from ..components.spaces import Metric, RowWeights
from .base import Head
from .families import Family
from .likelihood import Likelihood, flat, some
from .newton import Estimate, maximise


def information(features: Array, variance: Array) -> Array:
    """Σ V_i ⊗ f_i f_i': (b, J, n) and (b, L, L, n) to (b, L × J, L × J)."""
    (count, width, n), blocks = features.shape, variance.shape[1]
    if blocks == 1:
        total = np.zeros((count, width, width))
        for rows in spans(n, max(BLOCK // max(width, 1), 1000)):
            if width < 32:
                total += (features[..., rows] * variance[:, 0, :, rows]) @ flip(
                    features[..., rows]
                )
            else:
                total += gram_of(features[..., rows] * np.sqrt(variance[:, 0, :, rows]))
        return total
    total = np.empty((count, blocks, width, blocks, width))
    for a, b in zip(*np.triu_indices(blocks), strict=True):
        block = (features * variance[:, a, b, None]) @ flip(features)
        total[:, a, :, b] = total[:, b, :, a] = block
    return total.reshape(count, blocks * width, -1)


def leverage(features: Array, curvature: Array) -> Array:
    """D_i I⁻¹ D_i' for each row, (b, L, L, n), where D_i = I ⊗ f_i'."""
    count, width, n = features.shape
    blocks = curvature.shape[-1] // width
    inverse = np.linalg.inv(curvature).reshape(count, -1, width)
    half = (inverse @ features).reshape(count, blocks, width, blocks, n)
    return np.einsum("bljmn,bjn->blmn", half, features)


def firth_adjustment(
    family: Family, features: Array, eta: Array, weights: Array
) -> Array:
    """What Firth's penalty adds to one problem's response (L, n), at ``eta`` (L, n)."""
    features, eta = features[None], eta[None]
    _, mean, variance = family.moments(eta)
    curvature = information(features, variance * weights)
    return family.bias(eta, mean, leverage(features, curvature))[0]


@dataclass(frozen=True)
class GlmLikelihood(Likelihood):
    family: Family
    y: Array  # (B or 1, L, n)
    offset: Array  # (B or 1, 1, n)
    weights: Array
    shape: tuple[int, int]

    @classmethod
    def of(cls, problems: Problems, family: Family) -> GlmLikelihood:
        target, shape = problems.target, problems.shape
        y, offset = family.code(target.y), target.offset[:, None]
        if shape[1] > 1:
            y, offset = flat(y[None], shape), flat(offset[None], shape)
        return cls(family, y, offset, flat(problems.weights, shape), shape)

    @property
    def blocks(self) -> int:  # type: ignore[override]
        return self.family.blocks

    @property
    def linear(self) -> bool:  # type: ignore[override]
        return self.family.name == "gaussian"

    def start(self, features: Array) -> Array:
        start = super().start(features)
        if self.family.name == "poisson":  # from zero, large counts overshoot
            exposure = dot(np.exp(self.offset[:, 0]), self.weights)
            start[:, 0, 0] = np.log((dot(self.y[:, 0], self.weights) + 0.1) / exposure)
        return start

    def value(self, eta: Array) -> Array:
        """The log-likelihood (B,) of linear predictors without the offset."""
        eta = eta + self.offset
        return dot((self.y * eta).sum(1) - self.family.moments(eta)[0], self.weights)

    def fit(
        self,
        features: Array,
        start: Array,
        which: Array | None = None,
        *,
        firth: bool = False,
        penalty: Array | None = None,
    ) -> Estimate:
        """``penalty`` (b, J) adds half of itself times each squared coefficient."""
        y, offset, weights = (
            each if which is None or len(each) == 1 else each[which]
            for each in (self.y, self.offset, self.weights[:, None])
        )
        if firth:  # keeps the determinant of a missing component from being zero
            penalty = 1.0 * (dot(features**2, weights) == 0)
        ridge = None if penalty is None else np.tile(penalty, self.blocks)

        shifted, weighted_y = offset.any(), y * weights

        def objective(coef: Array, index: Array) -> tuple[Array, Array, Array]:
            x = some(features, index)
            w = some(weights, index)
            observed = some(weighted_y, index)
            eta = coef.reshape(len(coef), self.blocks, -1) @ x
            if shifted:
                eta += some(offset, index)
            cumulant, mean, variance = self.family.moments(eta)
            value = dot(observed, eta).sum(1) - dot(cumulant, w[:, 0])
            residual = observed - mean * w
            curvature = information(x, variance * w[:, None])
            shrink = 0.0 if ridge is None else some(ridge, index)
            add_diagonal(curvature, shrink)
            if firth:
                sign, volume = np.linalg.slogdet(curvature)
                usable = (sign > 0) & np.isfinite(volume)
                curvature[~usable] = np.eye(curvature.shape[-1])
                value = np.where(usable, value + volume / 2, -np.inf)
                residual += self.family.bias(eta, mean, leverage(x, curvature)) * w
            score = (residual @ flip(x)).reshape(len(coef), -1) - shrink * coef
            return value - dot(shrink * coef, coef) / 2, score, curvature

        rough = (1e-10, 500) if firth else None
        found = maximise(objective, start.reshape(len(start), -1), rough=rough)
        coef = found.coef.reshape(start.shape)
        if firth and which is None:  # report the likelihood without its penalty
            return Estimate(coef, self.value(coef @ features), found.converged)
        return Estimate(coef, found.value, found.converged | self.linear)

    def regress(
        self,
        path: Path,
        sizes: Sequence[int],
        *,
        firth: bool = False,
        rescue: bool = False,
    ) -> Head:
        """Fit on the fixed terms and the leading scores, for each size."""
        features, estimates = self.features(path), []
        rescued = np.zeros((len(sizes), len(features)), dtype=bool)
        start = self.start(features[:, : path.k])
        for c, size in enumerate(sizes):
            used = features[:, : path.k + size]
            start = self.extend(start, path.k + size)
            estimate = self.fit(used, start, firth=firth)
            # Firth's objective can have several peaks, and a separated likelihood has
            # none. The answer then depends on the start, so those start from zero.
            if rescue:
                start = np.where(
                    estimate.converged[:, None, None], estimate.coef, start
                )
                estimate, rescued[c] = self.rescue(estimate, used)
            estimates.append(estimate)
        return self.head(path, estimates, rescued)

    def rescue(
        self, estimate: Estimate, features: Array, which: Array | None = None
    ) -> tuple[Estimate, Array]:
        failed = ~estimate.converged
        if not failed.any():
            return estimate, failed
        owners = np.arange(len(features)) if which is None else which
        start = self.extend(self.start(self.weights[:, None]), features.shape[1])
        found = self.fit(
            features[failed], start[owners[failed]], owners[failed], firth=True
        )
        coef, converged = estimate.coef.copy(), estimate.converged.copy()
        coef[failed], converged[failed] = found.coef, found.converged
        value = self.value(coef @ features) if which is None else estimate.value
        return Estimate(coef, value, converged), failed

    def working(self, eta: Array, span: Array | None = None) -> tuple[Metric, Array]:
        """Given the ``span`` (B, r, n) of all the terms, with Firth's adjustment."""
        return self.expansion(eta, span)[1:]

    def expansion(
        self, eta: Array, span: Array | None = None
    ) -> tuple[Array, Metric, Array]:
        """What ``value`` and ``working`` give, for the price of one."""
        eta, w = eta + self.offset, self.weights[:, None]
        cumulant, mean, variance = self.family.moments(eta)
        value = dot((self.y * eta).sum(1) - cumulant, self.weights)
        residual, curvature = (self.y - mean) * w, variance * w[:, None]
        if span is not None:
            count = self.blocks + 1
            absent = dot(span**2, w) == 0
            if ((~absent).sum(1) >= (self.weights > 0).sum(1)).all():
                # Every leverage is 1: each class gets half an observation per row.
                even = 0.5 if self.family.name == "binomial" else 0.0
                hat = 1.0 * (w[:, 0] > 0) * self.blocks
                residual += (even - mean) * (w > 0) * count / 2
            else:
                total = add_diagonal(
                    information(span, curvature), np.tile(absent, self.blocks)
                )
                own = leverage(span, total) * w[:, None]
                hat = (own * variance).sum((1, 2))
                residual += self.family.bias(eta, mean, own)
            curvature = curvature + variance * hat[:, None, None] * count / (
                2 * self.blocks
            )
        metric = RowWeights(curvature.reshape(*self.shape, *curvature.shape[1:]))
        return value, metric, residual.reshape(*self.shape, 1, -1)
