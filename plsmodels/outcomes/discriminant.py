"""Classes by components of their indicators, then a classifier on the scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, add_diagonal, flip, ratio
from ..components.path import Path
from ..components.problems import Problems, Target
from ..components.spaces import CoefficientSpace
from ..components.task import Task
from ..components.weightings import Training
from .base import Head, HeldOut, Quadratic, leading
from .classes import Classes
from .families import logistic_family
from .glm import GlmLikelihood
from .linear import standard_deviations

CLASSIFIERS = ("lda", "qda", "logistic", "max")


def _whitener(scatter: Array, freedom: Array, live: Array) -> Array:
    """The inverse Cholesky factor of a covariance; its leading rows serve any size.

    The scores have unit sum of squares. The small ridge matters only once they
    separate the classes to the last digit.
    """
    covariance = add_diagonal(scatter, np.where(live, 1e-13, 1.0))
    covariance /= np.maximum(freedom, 1)[..., None, None]
    return np.tril(np.linalg.inv(np.linalg.cholesky(covariance))) * live[..., None]


@dataclass(frozen=True)
class Discriminant(Classes):
    classifier: str = "lda"
    priors: tuple[float, ...] | None = None
    firth: bool = True
    calibrate: bool = True
    scale_y: bool = False

    criterion = "error"

    @property
    def measures(self) -> tuple[str, ...]:
        if self.classifier == "max":
            return ("error", "balanced_error", "auc")
        return super().measures

    @property
    def closed_form(self) -> bool:
        return self.classifier in ("lda", "max")

    @property
    def has_slopes(self) -> bool:
        return self.classifier != "qda"

    @property
    def response_key(self) -> Any:
        return ("indicators", self.scale_y)

    def most_components(self, target: Target, training: Training) -> int | None:
        if self.classifier not in ("lda", "qda"):
            return None
        rows = training.rows_by_class(target.y[0, 0].astype(int), self.count)
        covariates = target.z.shape[1] - 1
        if self.classifier == "qda":
            return int(rows.min()) - 1 - covariates
        return int((rows.sum(1) - (rows > 0).sum(1)).min()) - covariates

    def _indicators(self, problems: Problems) -> Array:
        return self.members(problems)[:, :, int(self.count == 2) :]

    def response_unit(self, problems: Problems) -> Array | float:
        if not self.scale_y:
            return 1.0
        return standard_deviations(problems, self._indicators(problems))

    def response(self, problems: Problems) -> Array:
        y = self._indicators(problems)
        return (
            y / np.asarray(self.response_unit(problems))[..., None]
            if self.scale_y
            else y
        )

    def _log_priors(self, sizes: Array) -> Array:
        priors = sizes if self.priors is None else np.array(self.priors) * (sizes > 0)
        with np.errstate(divide="ignore"):
            return np.log(priors / priors.sum(-1, keepdims=True))

    def _class_moments(self, path: Path) -> tuple[Array, ...]:
        """Weights (F, P, K, n), means (F, P, K, J), and features centred by class."""
        problems = path.space.operator.problems
        truth = self.members(problems)
        weights = truth * problems.weights[:, :, None]
        features = path.values()[:, :, 1:, 0]
        means = ratio(weights @ flip(features), weights.sum(-1)[..., None])
        return weights, means, features - flip(means) @ truth

    def _pooled(self, path: Path) -> tuple[Array, Array, Array]:
        """Class sizes, means, and the scatter within the classes."""
        problems = path.space.operator.problems
        if isinstance(path.space, CoefficientSpace):
            # The scores are orthonormal and their class sums are the y-loadings, so
            # tall data need no pass over the rows, unless the difference is too fine.
            truth = self.members(problems)
            sizes = problems.inner(truth, problems.target.z[None, :, :1])[..., 0]
            sizes *= sizes > 1e-12 * problems.total[..., None]
            sums = (
                path.coef[..., 1:] * np.asarray(self.response_unit(problems))[..., None]
            )
            sums = np.concatenate([-sums, sums], 2) if self.count == 2 else sums
            means = ratio(sums, sizes[..., None])
            scatter = add_diagonal(-flip(means) @ sums, 1.0)
            if np.linalg.eigvalsh(scatter).min() > 1e-4:
                return sizes, means, scatter
        weights, means, centred = self._class_moments(path)
        scatter = (centred * problems.weights[:, :, None]) @ flip(centred)
        return weights.sum(-1), means, scatter

    def _lda(self, path: Path, sizes: Sequence[int]) -> Array:
        counts, means, scatter = self._pooled(path)
        log_priors = self._log_priors(counts)
        freedom = counts.sum(-1) - (counts > 0).sum(-1)
        whiten = _whitener(scatter, freedom, path.live[..., 1:])
        white = leading(means @ flip(whiten), path.k - 1, sizes)
        # A class that is absent gets a logit that no other can be mistaken for.
        constant = np.maximum(log_priors, -1e200)[:, :, None] - (white**2).sum(-1) / 2
        intercept = constant * path.triangle[:, :, None, :1, 0]
        coef = np.concatenate([intercept[..., None], white @ whiten[:, :, None]], -1)
        return coef[:, :, :, 1:] - coef[:, :, :, :1] if self.count == 2 else coef

    def _qda(self, path: Path) -> tuple[Quadratic, Array]:
        """The rule on all the features, and each one's part of the constants."""
        weights, means, centred = self._class_moments(path)
        scatter = (centred[:, :, None] * weights[..., None, :]) @ flip(centred)[
            :, :, None
        ]
        whiten = _whitener(scatter, weights.sum(-1) - 1, path.live[:, :, None, 1:])
        diagonal = np.einsum("...ii->...i", whiten)
        rule = Quadratic(means, whiten, self._log_priors(weights.sum(-1)))
        return rule, np.log(np.where(diagonal > 0, diagonal, 1.0))

    def quadratic(self, path: Path, size: int) -> Quadratic | None:
        if self.classifier != "qda":
            return None
        (rule, volumes), j = self._qda(path), path.k - 1 + size
        constant = rule.constant + volumes[..., :j].sum(-1)
        return Quadratic(
            rule.mean[0, 0, :, :j], rule.whiten[0, 0, :, :j, :j], constant[0, 0]
        )

    def regress(self, path: Path, task: Task, sizes: Sequence[int]) -> Head:
        problems = task.problems
        if self.classifier == "logistic":
            family = logistic_family(self.count)
            likelihood = GlmLikelihood.of(problems, family)
            return likelihood.regress(path, sizes, firth=self.firth)
        if self.classifier == "lda":
            coef = self._lda(path, sizes)
        else:  # QDA has no coefficients, and does its work when it predicts
            unit = np.asarray(self.response_unit(problems))[..., None]
            coef = leading(path.coef * unit, path.k, sizes)
        return Head(coef, np.ones(coef.shape[:3], dtype=bool))

    def link(
        self, head: Head, path: Path, sizes: Sequence[int], rows: Array | None
    ) -> Array:
        if self.classifier != "qda":
            return super().link(head, path, sizes, rows)
        rule, volumes = self._qda(path)
        terms = volumes[..., None] - rule.distances(path.values(rows)[:, :, 1:, 0])
        used = np.arange(terms.shape[-2]) < path.k - 1 + np.asarray(sizes)[:, None]
        return (used @ terms + rule.constant[..., None, None]).swapaxes(2, 3)

    def finish(self, eta: Array) -> Array:
        if self.classifier == "max":
            return np.concatenate([1 - eta, eta], -2) if self.count == 2 else eta
        if self.classifier == "logistic":
            eta = logistic_family(self.count).logits(eta)
        if eta.shape[-2] == 1:
            gaps = np.concatenate([-eta, eta], -2)
            np.minimum(gaps, 0, out=gaps)
        else:
            gaps = eta - eta.max(-2, keepdims=True)
        if (absent := gaps < -1e100).any():
            gaps[absent] = -np.inf
        return gaps

    def losses(self, held: HeldOut) -> tuple[Array, Array]:
        return self.wrong(held), held.weight
