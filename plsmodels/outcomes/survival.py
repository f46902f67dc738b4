"""Censored times, by a Cox model on the scores.

A prediction is two linear predictors: the model's, and that of the fixed terms alone.
Calibration shrinks the first towards the second.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import BLOCK, Array, dot, ratio, spans, take_rows
from ..components import screens
from ..components.path import Path
from ..components.problems import Problems, Target
from ..components.task import Task
from ..threads import in_threads
from .base import Head, HeldOut, Outcome
from .cox import CoxLikelihood, deviance_residuals
from .methods.null import fit_fixed_terms, null_fit
from .survival_measures import OverTime, Steps, concordance, default_times


def shrunken(predictions: Array, factor: Array | float) -> Array:
    """(..., 2, n) to the calibrated linear predictor (..., n)."""
    full, null = predictions[..., 0, :], predictions[..., 1, :]
    return null + np.asarray(factor)[..., None] * (full - null)


def centred_risks(held: HeldOut) -> Array:
    """Each fold's linear predictors (F, P, C, n), centred within each stratum."""
    eta = held.everywhere[:, :, :, 0].copy()
    weights = held.training.weights[:, None, None]
    for stratum in np.unique(held.target.strata):
        inside = (held.target.strata == stratum)[None, :, None]
        eta -= (
            inside
            * ratio(dot(eta, inside * weights), (inside * weights).sum(-1))[..., None]
        )
    return np.round(eta, 11)  # rounding in the scores must not break ties


@dataclass(frozen=True)
class Baseline:
    """Cumulative hazards by stratum, for a row whose linear predictor is ``level``."""

    hazards: list[Steps]
    level: float

    @classmethod
    def of(cls, likelihood: CoxLikelihood, eta: Array, strata: int) -> list[Baseline]:
        """One for each row of ``eta`` (B, n)."""
        layout, found = likelihood.layout, []
        places = []
        for stratum in range(strata):
            events = layout.events[layout.stratum[layout.events] == stratum]
            times, first = np.unique(layout.time[events], return_index=True)
            places.append((times, events[first]))
        for hazard, level in zip(*likelihood.hazard(eta), strict=True):
            curves = [
                Steps(times, np.append(0.0, hazard[rows])) for times, rows in places
            ]
            found.append(cls(curves, float(level)))
        return found

    def survival(self, eta: Array, strata: Array, times: Array) -> Array:
        """(T, m)"""
        hazards = np.stack([curve.at(times) for curve in self.hazards], 1)
        return np.exp(-hazards[:, strata] * np.exp(np.minimum(eta - self.level, 300)))

    def median(self, eta: Array, strata: Array) -> Array:
        """The first time at which survival is at most a half; infinite if never."""
        needed = np.log(2) * np.exp(np.minimum(self.level - eta, 300))
        medians = np.empty(len(eta))
        for stratum, curve in enumerate(self.hazards):
            rows = strata == stratum
            reached = np.searchsorted(curve.values[1:], needed[rows])
            medians[rows] = np.append(curve.times, np.inf)[reached]
        return medians


@dataclass(frozen=True)
class Survival(Outcome):
    stratum_count: int = 1
    on_time: bool = False  # the components explain the time, not the deviance residual
    calibrate: bool = True

    criterion = "concordance"
    needs_training_rows = True

    @property
    def measures(self) -> tuple[str, ...]:
        return ("concordance", "loglik", "brier", "auc")

    @property
    def headline(self) -> tuple[str, ...]:
        # The likelihood punishes overconfidence even while the ranking improves.
        return ("concordance", "brier", "auc")

    @property
    def width(self) -> int:
        return 2

    @property
    def screen_key(self) -> Any:
        return "martingale"

    @property
    def response_key(self) -> Any:
        return ("survival", self.on_time)

    @property
    def absorbed(self) -> int:
        return self.stratum_count

    def strata(self, target: Target) -> Array:
        return target.y[0, 1].astype(int)

    def likelihood(self, problems: Problems) -> CoxLikelihood:
        def build() -> CoxLikelihood:
            target = problems.target
            likelihood = CoxLikelihood(
                target, problems.training.weights, self.stratum_count
            )
            if covariates := target.z.shape[1] - self.stratum_count:
                # A level without events must not look like a failure of the components.
                failed = ~fit_fixed_terms(problems, likelihood).converged
                if failed.any():
                    likelihood.ridge = np.outer(failed, np.full(covariates, 1e-3))
            return likelihood

        return problems.once(("cox",), build)

    def separation(self, problems: Problems) -> str | None:
        if not self.likelihood(problems).ridge.any():
            return None
        return (
            "has no finite hazard ratio (monotone likelihood, as when a level has no "
            "events), so its estimate did not converge and was capped. The other terms "
            "stand. Merge that level, or use strata()."
        )

    def _null(self, problems: Problems) -> Array:
        """The linear predictor of the fixed terms, (F, P, n)."""
        eta = null_fit(problems, self.likelihood(problems)).eta
        return eta.reshape(*problems.shape, -1) + problems.target.offset

    def _expected(self, problems: Problems) -> Array:
        eta = self._null(problems)
        expected = self.likelihood(problems).expected(eta.reshape(-1, eta.shape[-1]))
        return expected.reshape(eta.shape)[:, :, None]

    def response(self, problems: Problems) -> Array:
        y = problems.target.y[None]
        if self.on_time:
            return y[:, :, :1] - y[:, :, :1, :1]
        return deviance_residuals(y[:, :, 1:], self._expected(problems))

    def rank(self, problems: Problems) -> screens.Ranking:
        martingale = problems.target.y[:, 1:] - self._expected(problems)
        return screens.correlation(problems, martingale)

    def regress(self, path: Path, task: Task, sizes: Sequence[int]) -> Head:
        head = self.likelihood(task.problems).regress(path, max(sizes))
        assert head.loglik is not None
        # Past the last size with a finite estimate, that estimate stands.
        sound = np.logical_and.accumulate(head.converged[..., 1:], -1)
        last = np.maximum(sound.sum(-1, keepdims=True), 1)
        used = np.minimum(np.asarray(sizes), last)
        converged = np.concatenate([head.converged[..., :1], sound], -1)[..., sizes]
        coef = np.take_along_axis(head.coef, used[..., None, None], 2)
        return Head(coef, converged, np.take_along_axis(head.loglik, used, 2))

    def predict(
        self, head: Head, path: Path, sizes: Sequence[int], rows: Array | None
    ) -> Array:
        eta = self.link(head, path, sizes, rows)
        null = self._null(path.space.operator.problems)[:, :, None, None]
        null = null if rows is None else take_rows(null, rows)
        return np.concatenate([eta, np.broadcast_to(null, eta.shape)], 3)

    def slopes(self, head: Head, path: Path) -> Array:
        problems, full = path.space.operator.problems, super().slopes(head, path)
        coef = null_fit(problems, self.likelihood(problems)).coef
        null = np.zeros(full.shape)
        null[..., : path.k] = coef.reshape(*problems.shape, 1, 1, -1)
        return np.concatenate([full, null], 3)

    def gains(self, path: Path, head: Head) -> Array:
        assert head.loglik is not None
        return np.maximum(np.diff(head.loglik), 0)[..., None]

    def explained(self, path: Path, head: Head, task: Task) -> tuple[Array, Array]:
        assert head.loglik is not None
        best = (
            self.likelihood(task.problems).sets.saturated().reshape(task.problems.shape)
        )
        return self.gains(path, head), best[..., None] - head.loglik[..., :1]

    def _fold_concordance(self, held: HeldOut) -> Array:
        """(P, C, F). Folds are not pooled: each has a scale of its own."""
        # Rounding in the scores must not break ties.
        target, eta = held.target, np.round(held.own[:, :, :, 0], 11)
        each = [
            concordance(
                one,
                target.y[:, 0, rows],
                target.y[:, 1, rows],
                target.strata[:, rows],
                w,
            )
            for one, rows, w in zip(eta, held.rows, held.weights, strict=True)
        ]
        return np.stack(each, -1)

    def losses(self, held: HeldOut) -> tuple[Array, Array]:
        values = self._fold_concordance(held)
        return -np.nan_to_num(values), 1.0 * np.isfinite(values)

    def _loglik(self, held: HeldOut) -> Array:
        """What each fold adds to its training rows (Verweij & van Houwelingen 1993)."""
        trained = held.training.weights
        both = trained.copy()
        np.add.at(both, (held.fold, held.row), held.weight)
        whole, part = (
            CoxLikelihood(held.target, weights) for weights in (both, trained)
        )
        each = []
        for candidate in range(held.predictions.shape[2]):
            eta = np.concatenate(held.pick([candidate]).everywhere[:, :, 0, 0])
            each.append(whole.value(eta) - part.value(eta))
        return np.reshape(each, (-1, *whole.shape)).sum(1).T

    def curves(self, held: HeldOut, times: Array) -> Array:
        """Held-out survival (C, T, N), each fold with a baseline of its own."""
        eta = shrunken(held.everywhere, self.factors(held))[:, 0]
        likelihood = CoxLikelihood(held.target, held.training.weights)
        curves = np.empty((eta.shape[1], len(times), len(held.row)))
        for c in range(eta.shape[1]):
            for f, baseline in enumerate(
                Baseline.of(likelihood, eta[:, c], self.stratum_count)
            ):
                own = held.fold == f
                rows = held.row[own]
                strata = held.target.strata[0, rows]
                curves[c][:, own] = baseline.survival(eta[f, c, rows], strata, times)
        return curves

    def over_time(self, held: HeldOut, times: Array | None = None) -> OverTime:
        if times is None:
            times = default_times(*held.target.y[0][:, held.training.base > 0])
        time, event = held.y[0, 0]
        return OverTime(time, event, held.weight, times)

    def standardised(self, held: HeldOut) -> Array:
        """Held-out risk scores (P, C, N), in training standard deviations."""
        eta, weights = centred_risks(held), held.training.weights[:, None, None]
        sd = np.sqrt(dot(eta**2, weights) / weights.sum(-1))[..., None]
        return held.flatten(take_rows(ratio(eta, sd), held.rows))

    def held_out_drift(self, held: HeldOut) -> Array:
        """``drift`` in a Cox model on the covariates and one out-of-fold score.

        The score is the components' part of the risk, in training standard deviations.
        """
        z, scores = held.target.z[0], []
        risks = held.everywhere[:, 0, 0, 0] - held.target.offset
        for eta, weights in zip(risks, held.training.weights, strict=True):
            root = np.sqrt(weights)
            part = eta - eta * root @ np.linalg.pinv(z * root) @ z
            scores.append(ratio(part, np.sqrt(part**2 @ weights / weights.sum())))
        rows = held.target.take(held.row[None])
        score = np.array(scores)[held.fold, held.row]
        terms = np.vstack([rows.z[0, self.absorbed :], score])
        terms = ratio(terms, terms.std(-1, keepdims=True))[None]
        likelihood = CoxLikelihood(rows, held.weight[None])
        eta = likelihood.fit(terms, likelihood.start(terms)).coef @ terms
        return likelihood.drift(terms[0], eta[0] + rows.offset)

    def measure(self, held: HeldOut, name: str) -> Array:
        if name == "concordance":
            losses, counted = self.losses(held)
            return ratio(-losses.sum(-1), counted.sum(-1), np.nan)
        if name == "loglik":
            return self._loglik(held)
        if len(held.target.y) > 1:
            each = map(held.only, range(len(held.target.y)))
            return np.concatenate([self.measure(one, name) for one in each])
        clock = self.over_time(held)

        def of_some(candidates: slice) -> Array:
            some = held.pick(candidates)
            if name == "auc":
                return clock.averaged(clock.auc(self.standardised(some)))[0]
            return clock.integrated(clock.brier(self.curves(some, clock.times)))

        (folds, _, count), n = held.predictions.shape[:3], len(held.training.base)
        parts = spans(count, BLOCK // (n * max(folds, len(clock.times))))
        return np.concatenate(in_threads(of_some, parts))[None]

    def factor(self, held: HeldOut, weights: Array) -> Array:
        full, null = held.flat[0].swapaxes(0, 1)
        rows = held.target.take(held.row[None])
        size = np.abs(full - null).max(-1, keepdims=True)
        added = ratio(full - null, size * (size > 1e-10))[:, None]
        # The weightings are alike, so the fit under their mean is a close start.
        if len(weights) > 1:
            weights = np.vstack([weights.mean(0), weights])
        likelihood = CoxLikelihood(replace(rows, offset=null[:1]), weights)
        found = likelihood.fit(
            added, likelihood.start(added), np.zeros(len(added), int)
        )
        slopes, count = found.coef, len(weights) - 1
        if count:
            start = slopes * found.converged[:, None, None]
            own, which = np.divmod(np.arange(len(added) * count), count)
            each = [
                likelihood.fit(added[own[some]], start[own[some]], which[some] + 1).coef
                for some in spans(len(own), BLOCK // 2 // len(held.row))
            ]
            slopes = np.concatenate(each)
        return np.clip(ratio(slopes.reshape(len(added), -1), size), 0, 1).T[:, None]
