"""The Cox partial likelihood of a batch of problems."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, add_diagonal, flip, ratio
from ..components.problems import Target
from ..components.spaces import Metric
from .likelihood import Likelihood, flat, some
from .newton import Estimate, maximise
from .risk_sets import Layout, RiskSets, sort_order
from .survival_measures import kaplan_meier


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
        self,
        features: Array,
        start: Array,
        which: Array | None = None,
        *,
        firth: bool = False,
    ) -> Estimate:
        features = self.sort(features, which)
        all_sets = self.sets if which is None else self.sets.take(which)
        offset = (
            self.offset
            if which is None or len(self.offset) == 1
            else self.offset[which]
        )

        ridge = self.ridge if which is None else self.ridge[which]

        def objective(coef: Array, index: Array) -> tuple[Array, Array, Array]:
            x = some(features, index)
            sets = all_sets if len(index) == len(features) else all_sets.take(index)
            eta, risk, totals = sets.risks(
                (coef[:, None] @ x)[:, 0] + some(offset, index)
            )
            risk *= sets.weights
            jumps = sets.mass / totals
            exposure = sets.exposure(jumps)
            weighted = x * risk[:, None]
            means = sets.sums(weighted)
            means *= (np.sqrt(sets.mass) / totals)[:, None]
            weighted *= exposure[:, None]
            residual = sets.weights * self.layout.event - risk * exposure
            score = (x @ residual[..., None])[..., 0]
            # The copy avoids a symmetric routine that is slow on small matrices.
            curvature = weighted @ flip(x) - means @ flip(means.copy())
            value = sets.loglik(eta, totals)
            if fixed := ridge.shape[1]:
                pull = ridge[index] * coef[:, :fixed]
                value -= (pull * coef[:, :fixed]).sum(-1) / 2
                score[:, :fixed] -= pull
                add_diagonal(curvature[:, :fixed, :fixed], ridge[index])
            return value, score, curvature

        found = maximise(objective, start[:, 0])
        return Estimate(found.coef[:, None], found.value, found.converged)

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
