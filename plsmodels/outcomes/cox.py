"""The Cox partial likelihood of a batch of problems."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, add_diagonal, dot, flip, ratio
from ..components.path import Path
from ..components.problems import Target
from ..components.spaces import Metric
from ..threads import cached
from .base import Head
from .likelihood import Likelihood, flat, some
from .newton import Estimate, Objective, maximise
from .risk_sets import Layout, RiskSets, sort_order
from .survival_measures import kaplan_meier

#: Beyond this many rows, the curvature costs more than the steps that it saves.
TALL = 3000
#: The tolerance and most steps with a guessed curvature. Each gains two digits.
GUESSED = (3e-8, 15)


def _maximise(
    objective: Objective, start: Array, rough: tuple[float, int] | None = None
) -> Estimate:
    found = maximise(objective, start[:, 0], rough=rough)
    return Estimate(found.coef[:, None], found.value, found.converged)


class CoxLikelihood(Likelihood):
    """Every arrangement of a target must hold the same rows, to sort alike."""

    def __init__(self, target: Target, weights: Array, absorbed: int = 0) -> None:
        """``weights`` is (F, n)."""
        self.shape, self.absorbed = (len(weights), len(target.y)), absorbed
        time, event = target.y[:, 0], target.y[:, 1]
        order = sort_order(time, event, target.strata)
        first = order[0]
        self.layout = Layout(time[0, first], event[0, first], target.strata[0, first])
        self.order = order if len(order) == 1 else flat(order[None], self.shape)
        self.offset = np.take_along_axis(target.offset, order, -1)
        if len(order) > 1:
            self.offset = flat(self.offset[None], self.shape)
        self.weights = flat(weights[:, None], self.shape)
        self.sets = RiskSets.of(self.layout, self.sort(self.weights))
        #: (B, covariates): a slight ridge, where the covariates alone have no estimate.
        self.ridge = np.zeros((len(self.weights), 0))

    @classmethod
    def of_outcome(cls, y: Array, strata: Array, weights: Array) -> CoxLikelihood:
        """Of one set of rows: times and events (2, n)."""
        blank = np.zeros((1, len(weights)))
        return cls(
            Target(y[None], blank[None], blank, strata[None], blank[0, :1]),
            weights[None],
        )

    def sort(self, values: Array, which: Array | None = None) -> Array:
        """Put the last axis of (b, ..., n) in the layout's order."""
        if len(self.order) == 1:
            return values.take(self.order[0], -1)
        order = self.order if which is None else self.order[which]
        return np.take_along_axis(
            values, order.reshape(len(order), *[1] * (values.ndim - 2), -1), -1
        )

    def unsort(self, values: Array) -> Array:
        restored = np.empty(values.shape)
        order = self.order.reshape(len(self.order), *[1] * (values.ndim - 2), -1)
        np.put_along_axis(restored, np.broadcast_to(order, values.shape), values, -1)
        return restored

    def fit(
        self, features: Array, start: Array, which: Array | None = None
    ) -> Estimate:
        return _maximise(self._objective(self.sort(features, which), which), start)

    def regress(self, path: Path, largest: int) -> Head:
        """Fit on the covariates and the leading scores, for each size from zero.

        Once a size has no finite estimate, no larger one has, and none is tried.
        """
        features, fixed = self.sort(self.features(path)), path.k - self.absorbed
        going, start = np.arange(len(features)), self.start(features[:, :fixed])
        tall, guess, estimates = features.shape[-1] > TALL, self._guesser(features), []
        for width in range(fixed, fixed + largest + 1):
            start, found = self.extend(start, width), None
            if tall and width > fixed + 1 and len(going) == len(start):
                found = guess(start)
            if found is None or not found.converged.all():
                found = self._fit_only(going, features[:, :width], start)
            estimates.append(found)
            start = np.where(found.converged[:, None, None], found.coef, start)
            if width > fixed:
                going = np.flatnonzero(found.converged)
        return self.head(path, estimates)

    def _guesser(self, features: Array) -> Callable[[Array], Estimate]:
        """Fits on the leading features that share a curvature, until they move far."""
        anchor, curvature = np.full(1, np.inf), np.zeros(0)

        def fit(start: Array) -> Estimate:
            nonlocal anchor, curvature
            here = self.extend(start, features.shape[1])[:, 0]
            if np.abs(here - anchor).max() > 0.2:
                anchor = here
                curvature = self._objective(features)(here, np.arange(len(here)))[2]
            leading = features[:, : start.shape[-1]]
            return _maximise(self._objective(leading, None, curvature), start, GUESSED)

        return fit

    def _fit_only(self, which: Array, features: Array, start: Array) -> Estimate:
        """The other problems stay at the start, and count as failed."""
        count = len(start)
        found = Estimate(start.copy(), np.zeros(count), np.zeros(count, dtype=bool))
        if len(which):
            own = _maximise(self._objective(some(features, which), which), start[which])
            found.coef[which], found.value[which] = own.coef, own.value
            found.converged[which] = own.converged
        return found

    def _objective(
        self,
        features: Array,
        which: Array | None = None,
        curvature: Array | None = None,
    ) -> Objective:
        """Of sorted features. A given ``curvature`` stands in for the true one."""
        all_sets = self.sets if which is None else self.sets.take(which)
        offset, ridge = self._log_weighted_offset, self.ridge
        if which is not None:
            offset, ridge = offset if len(offset) == 1 else offset[which], ridge[which]
        deaths = all_sets.weights * self.layout.event
        observed = (features @ deaths[..., None])[..., 0]
        constant = self._offset_term if which is None else self._offset_term[which]
        width = features.shape[1]

        def objective(coef: Array, index: Array) -> tuple[Array, Array, Array]:
            x = some(features, index)
            sets = all_sets if len(index) == len(features) else all_sets.take(index)
            risk = (coef[:, None] @ x)[:, 0]
            risk += some(offset, index)
            top = risk.max(-1, keepdims=True)
            risk -= top
            totals = sets.totals(np.exp(risk, out=risk))
            value = dot(observed[index], coef) + constant[index]
            value -= dot(sets.mass, np.log(totals) + top)
            exposure = sets.exposure(sets.mass / totals)
            if curvature is None:
                weighted = x * risk[:, None]
                means = sets.sums(weighted)
                means *= (np.sqrt(sets.mass) / totals)[:, None]
                weighted *= exposure[:, None]
                # The copy avoids a symmetric routine that is slow on small matrices.
                bend = weighted @ flip(x) - means @ flip(means.copy())
            else:
                bend = curvature[index, :width, :width]
            risk *= exposure
            score = observed[index] - (x @ risk[..., None])[..., 0]
            if fixed := ridge.shape[1]:
                pull = ridge[index] * coef[:, :fixed]
                value -= dot(pull, coef[:, :fixed]) / 2
                score[:, :fixed] -= pull
                if curvature is None:
                    add_diagonal(bend[:, :fixed, :fixed], ridge[index])
            return value, score, bend

        return objective

    @cached
    def _log_weighted_offset(self) -> Array:
        with np.errstate(divide="ignore"):
            return self.offset + np.log(self.sets.weights)

    @cached
    def _offset_term(self) -> Array:
        """(B,): the offset's own part of the log-likelihood."""
        return dot(self.offset * self.layout.event, self.sets.weights)

    def value(self, eta: Array) -> Array:
        """The log-likelihood (B,) of linear predictors (B, n) that hold any offset."""
        with np.errstate(divide="ignore", invalid="ignore"):
            eta, _, totals = self.sets.risks(self.sort(eta))
            return self.sets.loglik(eta, np.maximum(totals, 1e-300))

    def expected(self, eta: Array) -> Array:
        """Each row's expected number of events, for ``eta`` that holds any offset."""
        _, risk, totals = self.sets.risks(self.sort(eta))
        return self.unsort(risk * self.sets.exposure(self.sets.mass / totals))

    def hazard(self, eta: Array) -> tuple[Array, Array]:
        """The cumulative baseline hazard (B, n) at each sorted row's time and stratum.

        Also the linear predictor (B,) of the row that this baseline describes.
        """
        ordered = self.sort(eta)
        shifted, _, totals = self.sets.risks(ordered)
        level = np.where(self.sets.weights > 0, ordered - shifted, -np.inf).max(-1)
        return self.layout.to_each_row(
            self.sets.mass / np.maximum(totals, 1e-300)
        ), level

    def drift(self, terms: Array, eta: Array) -> Array:
        """Score tests that each of ``terms`` (J, n), then all, drifts with time.

        For one problem at its estimate. Time is one less the Kaplan-Meier curve.
        """
        sets, layout = self.sets, self.layout
        x = self.sort(terms - terms.mean(-1, keepdims=True))
        x = ratio(x, x.std(-1, keepdims=True))
        _, risk, totals = sets.risks(self.sort(eta))
        risk = risk * sets.weights
        curve = kaplan_meier(layout.time, layout.event, sets.weights[0])
        clock = 1 - curve.at(layout.time[layout.events], before=True)
        clock -= clock.mean()
        means = sets.sums((x * risk)[None])[0] / totals
        score = (
            x[:, layout.events] * sets.weights[:, layout.events] - means * sets.mass
        ) @ clock

        def curvature(g: Array | float) -> Array:
            return (x * risk * sets.exposure(sets.mass * g / totals)) @ x.T - (
                means * sets.mass * g
            ) @ means.T

        mixed = curvature(clock)
        variance = curvature(clock**2) - mixed @ np.linalg.pinv(curvature(1.0)) @ mixed
        return np.append(
            ratio(score**2, np.diag(variance), np.nan),
            score @ np.linalg.pinv(variance) @ score,
        )

    def working(self, eta: Array) -> tuple[Metric, Array]:
        """With Breslow's ties, as in the Poisson form of the model."""
        sets = RiskSets.of(self.layout, self.sets.weights, efron=False)
        _, risk, totals = sets.risks(self.sort(eta[:, 0]) + self.offset)
        risk *= sets.weights
        expected = risk * sets.exposure(sets.mass / totals)
        score = self.unsort(sets.weights * self.layout.event - expected)
        metric = CoxCurvature(self, sets, risk, expected, sets.mass / totals**2)
        return metric, score.reshape(*self.shape, 1, -1)


@dataclass(frozen=True)
class CoxCurvature:
    """Minus the second derivative of the log-likelihood in the linear predictors."""

    likelihood: CoxLikelihood
    sets: RiskSets
    risk: Array
    expected: Array
    bend: Array

    def __call__(self, scores: Array) -> Array:
        likelihood = self.likelihood
        v = likelihood.sort(flat(scores, likelihood.shape))
        # Constants within a stratum do not count; removing them keeps that exact.
        for rows in likelihood.layout.strata:
            v[..., rows] -= v[..., rows.start, None].copy()
        risk = self.risk[:, None]
        pooled = likelihood.layout.to_each_row(
            self.sets.sums(v * risk) * self.bend[:, None]
        )
        bent = likelihood.unsort(v * self.expected[:, None] - risk * pooled)
        return bent.reshape(*likelihood.shape, *bent.shape[1:])

    @property
    def diagonal(self) -> Array:
        return self.likelihood.unsort(self.expected).reshape(*self.likelihood.shape, -1)


def deviance_residuals(event: Array, expected: Array) -> Array:
    martingale = event - expected
    logs = np.log(np.where((event > 0) & (expected > 0), expected, 1.0))
    return np.sign(martingale) * np.sqrt(np.maximum(-2 * (martingale + logs), 0))
