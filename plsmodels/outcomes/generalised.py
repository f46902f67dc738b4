"""Outcomes that are fitted by their own likelihood inside the PLS step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, dot
from ..components.path import Path
from ..components.problems import Problems
from ..components.task import Task
from .base import Head, HeldOut, Outcome, leading
from .classes import Classes, log_softmax, members
from .families import Binomial, Family, Gaussian, Multinomial, Poisson
from .glm import GlmLikelihood
from .methods.null import null_fit


class Generalised(Outcome):
    criterion = "deviance"
    family_name: str
    #: The method's path carries the model; otherwise a GLM is fitted on the scores.
    direct: bool

    @property
    def family(self) -> Family:
        raise NotImplementedError

    @property
    def blocks(self) -> int:
        return self.family.blocks

    @property
    def response_key(self) -> Any:
        return self.family_name

    def likelihood(self, problems: Problems) -> GlmLikelihood:
        key = ("likelihood", self.family_name)
        return problems.once(key, lambda: GlmLikelihood.of(problems, self.family))

    def separation(self, problems: Problems) -> str | None:
        if null_fit(problems, self.likelihood(problems)).converged.all():
            return None
        return (
            "separates the outcome by itself (as when a level lacks a class, or has no "
            "counts), so its estimate did not converge and was capped. Merge that "
            "level, or drop the term."
        )

    def response(self, problems: Problems) -> Array:
        """The residuals of the model without components."""
        likelihood = self.likelihood(problems)
        eta = null_fit(problems, likelihood).eta + likelihood.offset
        residual = likelihood.y - self.family.moments(eta)[1]
        return residual.reshape(*problems.shape, *residual.shape[1:])

    def regress(self, path: Path, task: Task, sizes: Sequence[int]) -> Head:
        likelihood, problems = self.likelihood(task.problems), task.problems
        if not self.direct:
            return likelihood.regress(path, sizes, rescue=True)
        coef = leading(path.coef, path.k, sizes)
        if sizes[0] == 0:  # the null model itself, not a step towards it
            null = null_fit(problems, likelihood).coef.reshape(*problems.shape, 1, -1)
            coef[:, :, 0, :, : path.k] = null @ path.triangle[..., : path.k, : path.k]
        return Head(coef, np.ones(coef.shape[:3], dtype=bool))

    def _loglik(self, path: Path, head: Head) -> Array:
        """(F, P, C), less that of the saturated model."""
        problems = path.space.operator.problems
        predictions = self.predict(head, path, [], None)
        y = problems.target.y[None, :, None]
        return -dot(self.deviances(predictions, y), problems.weights[:, :, None]) / 2

    def gains(self, path: Path, head: Head) -> Array:
        if self.direct:
            return super().gains(path, head)
        return np.maximum(np.diff(self._loglik(path, head)), 0)[..., None]

    def explained(self, path: Path, head: Head, task: Task) -> tuple[Array, Array]:
        loglik = self._loglik(path, head)
        return np.diff(loglik)[..., None], -loglik[..., :1]

    def deviances(self, predictions: Array, y: Array) -> Array:
        """Each row's deviance: (..., d, N) and (..., 1, N) to (..., N)."""
        raise NotImplementedError

    def residuals(self, predictions: Array, y: Array, kind: str) -> Array:
        """Of the predictions (d, n) and the response (1, n)."""
        family = self.family.statsmodels()
        if kind == "deviance":
            return family.resid_dev(y, predictions)
        return (y - predictions) / (
            np.sqrt(family.variance(predictions)) if kind == "pearson" else 1
        )

    def losses(self, held: HeldOut) -> tuple[Array, Array]:
        return self.deviances(held.flat, held.y), held.weight

    def measure(self, held: HeldOut, name: str) -> Array:
        if name == "deviance":
            return held.mean(self.losses(held)[0])
        return super().measure(held, name)  # type: ignore[safe-super]


@dataclass(frozen=True)
class GeneralisedClasses(Generalised, Classes):
    family_name: str
    direct: bool

    @property
    def family(self) -> Family:
        return Binomial() if self.family_name == "binomial" else Multinomial(self.count)

    @property
    def measures(self) -> tuple[str, ...]:
        return ("deviance", *super().measures)

    def finish(self, eta: Array) -> Array:
        return log_softmax(self.family.logits(eta))

    def deviances(self, predictions: Array, y: Array) -> Array:
        return -2 * np.take_along_axis(predictions, y.astype(int), -2)[..., 0, :]

    def residuals(self, predictions: Array, y: Array, kind: str) -> Array:
        if self.count == 2:
            return super().residuals(np.exp(predictions[1:]), y, kind)
        if kind == "deviance":
            return np.sqrt(self.deviances(predictions, y))[None]
        p = np.exp(predictions)
        return (members(y, self.count) - p) / (np.sqrt(p) if kind == "pearson" else 1)


@dataclass(frozen=True)
class GeneralisedNumbers(Generalised):
    family_name: str
    direct: bool

    @property
    def family(self) -> Family:
        return Poisson() if self.family_name == "poisson" else Gaussian()

    @property
    def measures(self) -> tuple[str, ...]:
        return ("deviance", "rmsep")

    def finish(self, eta: Array) -> Array:
        bounded = np.clip(eta, -300, 300) if self.family_name == "poisson" else eta
        return self.family.statsmodels().link.inverse(bounded)

    def deviances(self, predictions: Array, y: Array) -> Array:
        return self.family.statsmodels().resid_dev(y, predictions)[..., 0, :] ** 2

    def measure(self, held: HeldOut, name: str) -> Array:
        if name == "rmsep":
            return np.sqrt(held.mean((held.flat - held.y)[:, :, 0] ** 2))
        return super().measure(held, name)
