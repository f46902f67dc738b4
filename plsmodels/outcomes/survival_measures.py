"""Measures of censored predictions: concordance, Brier score and AUC over time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, dot, ratio
from .classes import area_under_curve
from .risk_sets import Layout, sort_order


def _ordered_pairs(sequences: Array, first: Array, second: Array) -> Array:
    """For each order (C, m) of the items: Σ first[i] second[j], over i < j so ordered.

    A pair is counted at the highest bit in which i and j differ. One stable partition
    per bit keeps together the items that agree in the higher ones: m log m in all.
    """
    items = np.arange(sequences.shape[1])
    # The reverse order has no such pair, so it gives what other pairs add to each sum.
    sequences = np.vstack([sequences, items[::-1]])
    total = np.zeros(len(sequences))
    for bit in reversed(range((len(items) - 1).bit_length())):
        high = items >> bit & 1 == 1
        running = np.cumsum(np.where(high, 0, first).take(sequences), 1)
        total += dot(running, (second * high).take(sequences))
        high = high.take(sequences)
        places = [np.flatnonzero(side).reshape(len(side), -1) for side in (~high, high)]
        sequences = sequences.take(np.hstack(places))
    return total[:-1] - total[-1]


def _concordance_by_ranks(
    eta: Array, time: Array, event: Array, strata: Array, weights: Array
) -> Array:
    """``eta`` is (C, m), and the rest (m,)."""
    order = sort_order(time, event, strata)
    layout = Layout(time[order], event[order], strata[order])
    # An event is compared with the rows sorted before it. Tied events are not compared
    # with each other, so each asks from a place of its own, ahead of them all.
    shared = layout.events[layout.sharing]
    ahead = layout.events[layout.tie_starts[layout.tie[layout.sharing]]]
    asking = weights[order] * layout.event
    asks = asking[shared]
    asking[shared] = 0
    asking, asked = np.insert(asking, ahead, asks), np.insert(weights[order], ahead, 0)
    rows = np.insert(order, ahead, order[shared])
    eta, strata = eta[:, rows], strata[rows]

    before = np.cumsum(asked) - asked
    pairs = (before - before[np.searchsorted(strata, strata)]) @ asking
    key = eta
    if len(layout.strata) > 1:  # earlier strata rank above, and so never agree
        key = np.unique(eta, return_inverse=True)[1].reshape(eta.shape)
        key = key - strata * eta.size
    sequences = np.argsort(key)
    tied = (np.diff(np.take_along_axis(key, sequences, 1)) == 0).any(1)
    # Ties are broken in favour once and against once, so that they count half.
    sequences[tied] = np.argsort(key[tied], kind="stable")
    against = np.argsort(-key[tied], kind="stable")[:, ::-1]
    found = _ordered_pairs(np.vstack([sequences, against]), asked, asking)
    agreeing = found[: len(eta)]
    agreeing[tied] = (agreeing[tied] + found[len(eta) :]) / 2
    return ratio(agreeing, np.asarray(pairs), np.nan)


def concordance(
    eta: Array, time: Array, event: Array, strata: Array, weights: Array
) -> Array:
    """Harrell's C within strata, for ``eta`` (P, C, m); NaN without a comparable pair.

    The outcome's arrays are (P, m) and the weights (m,).
    """
    if eta.shape[-1] > 150:
        each = zip(eta, time, event, strata, strict=True)
        return np.stack([_concordance_by_ranks(*one, weights) for one in each])
    first, second = np.s_[:, :, None], np.s_[:, None, :]
    outlived = (time[second] > time[first]) | (time[second] == time[first]) & (
        event[second] == 0
    )
    pairs = (
        (outlived & (strata[first] == strata[second]))
        * (event * weights)[first]
        * weights
    )
    balance = np.stack(
        [
            dot(np.sign(one[first] - one[second]), pairs).sum(-1)
            for one in eta.swapaxes(0, 1)
        ],
        1,
    )
    return 0.5 + ratio(balance, pairs.sum((1, 2))[:, None], np.nan) / 2


@dataclass(frozen=True)
class Steps:
    """A right-continuous step function."""

    times: Array
    values: Array  # one more than the times: the first holds before them all

    def at(self, times: Array, *, before: bool = False) -> Array:
        return self.values[
            np.searchsorted(self.times, times, "left" if before else "right")
        ]


def kaplan_meier(
    time: Array, event: Array, weights: Array, *, censoring: bool = False
) -> Steps:
    """The survival curve; or the censoring curve, with events first at a tie."""
    times, place = np.unique(time, return_inverse=True)
    leaving, deaths = np.bincount(place, weights), np.bincount(place, weights * event)
    at_risk = np.cumsum(leaving[::-1])[::-1]
    hazard = (
        ratio(leaving - deaths, at_risk - deaths)
        if censoring
        else ratio(deaths, at_risk)
    )
    return Steps(times, np.concatenate([[1.0], np.cumprod(1 - hazard)]))


def default_times(time: Array, event: Array) -> Array:
    """The deciles of the event times, short of the end of follow-up."""
    grid = np.quantile(time[event > 0], np.arange(1, 10) / 10, method="inverted_cdf")
    return np.unique(grid[grid < time.max()])


class OverTime:
    """Cases and controls at T times, weighted for censoring (Graf et al. 1999)."""

    def __init__(self, time: Array, event: Array, weights: Array, times: Array) -> None:
        self.times, self.total = times, weights.sum()
        self.survival = kaplan_meier(time, event, weights).at(times)
        followed = kaplan_meier(time, event, weights, censoring=True)
        ended = time <= times[:, None]
        self.cases = ended * ratio(event * weights, followed.at(time, before=True))
        self.controls = ratio(~ended * weights, followed.at(times)[:, None])
        #: Past the end of follow-up nothing can be judged.
        self.known = followed.at(times) > 0

    def brier(self, survival: Array) -> Array:
        """(..., T, N) to (..., T)."""
        loss = dot(survival**2, self.cases) + dot((1 - survival) ** 2, self.controls)
        return np.where(self.known, loss / self.total, np.nan)

    def auc(self, eta: Array) -> Array:
        """(..., N) to (..., T)."""
        return area_under_curve(eta[..., None, :], self.cases, self.controls)

    def integrated(self, brier: Array) -> Array:
        times, brier = self.times[self.known], brier[..., self.known]
        if len(times) < 2:
            return brier[..., 0] if len(times) else np.full(brier.shape[:-1], np.nan)
        return (brier[..., 1:] + brier[..., :-1]) @ np.diff(times) / (2 * np.ptp(times))

    def averaged(self, auc: Array) -> Array:
        """Weighted by the share of the events that each time brings."""
        shares = -np.diff(self.survival, prepend=1.0) * np.isfinite(auc)
        return ratio(dot(np.nan_to_num(auc), shares), shares.sum(-1), np.nan)
