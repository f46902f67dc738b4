"""Groups of held-out rows by their risk, and how their survival differs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, dot, ratio, take_rows
from .base import HeldOut
from .cox import CoxLikelihood
from .survival import centred_risks
from .survival_measures import kaplan_meier


def risk_groups(held: HeldOut, count: int) -> Array:
    """(P, C, N): each held-out row's quantile group among its fold's training rows."""
    eta, weights = centred_risks(held), held.training.weights[:, None, None]
    order = np.argsort(eta, -1)
    shares = np.cumsum(
        np.take_along_axis(np.broadcast_to(weights, eta.shape), order, -1), -1
    )
    ranked, own = np.take_along_axis(eta, order, -1), take_rows(eta, held.rows)
    group = np.zeros(own.shape, dtype=int)
    for g in range(1, count):
        place = (shares >= shares[..., -1:] * g / count).argmax(-1)[..., None]
        group += own > np.take_along_axis(ranked, place, -1)
    return held.flatten(group)


@dataclass(frozen=True)
class Trend:
    """A permutation statistic: the log-rank score for a trend over the groups."""

    count: int

    def __call__(self, held: HeldOut) -> Array:
        group = risk_groups(held.pick([1]), self.count)[:, 0]
        weights = np.bincount(held.row, held.weight, held.target.y.shape[-1])
        expected = CoxLikelihood(held.target, weights[None]).expected(
            np.zeros(held.target.offset.shape)
        )
        residual = (held.target.y[:, 1] - expected)[:, held.row]
        centred = group - held.mean(group)[:, None]
        spread = np.sqrt(held.mean(centred**2) * dot(residual**2, held.weight))
        return ratio(dot(centred * residual, held.weight), spread)


def group_curves(
    time: Array, event: Array, weights: Array, group: Array, count: int
) -> tuple[Array, Array, Array, dict[str, Array]]:
    """Times (T,), each group's survival and number at risk (G, T), and its totals."""
    times, place = np.unique(np.append(time, 0.0), return_inverse=True)
    inside = (group == np.arange(count)[:, None]) * weights
    survival = np.array([kaplan_meier(time, event, own).at(times) for own in inside])
    leaving = np.array([np.bincount(place[:-1], own, len(times)) for own in inside])
    at_risk = np.cumsum(leaving[:, ::-1], 1)[:, ::-1]
    reached = survival <= 0.5 + 1e-12
    median = np.where(reached.any(1), times[reached.argmax(1)], np.inf)
    survival[at_risk == 0] = np.nan
    return (
        times,
        survival,
        at_risk,
        {"n": inside.sum(1), "events": inside @ event, "median": median},
    )
