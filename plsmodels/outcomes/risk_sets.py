"""Sums over the risk sets of a Cox model, with Efron's or Breslow's rule for ties.

Rows are sorted by stratum, then from the last time to the first, with a time's events
after its censored rows. A risk set is then a leading run of its stratum. Each event
row stands for one of the d terms of its time: the r-th leaves out r/d of the tied
events' own sum (Efron) or none of it (Breslow).
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, ratio


def sort_order(time: Array, event: Array, strata: Array) -> Array:
    return np.lexsort((event, -time, strata))


def _runs(*keys: Array) -> tuple[Array, Array]:
    """The start of each run of equal keys, and each row's run."""
    starts = np.zeros(len(keys[0]), dtype=bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(starts), np.cumsum(starts) - 1


class Layout:
    """Where the risk sets lie among sorted rows; every problem of a batch shares it."""

    def __init__(self, time: Array, event: Array, strata: Array) -> None:
        self.time, self.event, self.stratum = time, event, strata
        self.events = np.flatnonzero(event)
        edges = np.append(_runs(strata)[0], len(time))
        self.strata = [slice(a, b) for a, b in zip(edges[:-1], edges[1:], strict=True)]
        self.event_edges = np.searchsorted(self.events, edges)
        starts, run = _runs(strata, time)
        self.last = np.append(starts[1:], len(time))[run[self.events]] - 1
        self.tie_starts, self.tie = _runs(run[self.events])
        # The events that share their time, and where each such run starts among them.
        self.sharing = np.flatnonzero(np.bincount(self.tie)[self.tie] > 1)
        self._shared_starts, self._shared = _runs(self.tie[self.sharing])
        # The first event whose risk set holds each row; a spare slot means none.
        first = np.searchsorted(self.last, np.arange(len(time)))
        beyond = np.repeat(self.event_edges[1:], np.diff(edges))
        self.first = np.where(first < beyond, first, len(self.events))

    def over_ties(self, values: Array) -> Array:
        """Each event's value replaced by the sum over the events of its time."""
        return np.add.reduceat(values, self.tie_starts, -1)[..., self.tie]

    def over_shared(self, values: Array) -> Array:
        """The same, for values of just the events that share their time."""
        return np.add.reduceat(values, self._shared_starts, -1).take(self._shared, -1)

    def to_each_row(self, terms: Array) -> Array:
        """For each row, the sum of the terms (..., E) whose risk sets hold it."""
        tails = np.zeros((*terms.shape[:-1], terms.shape[-1] + 1))
        for a, b in zip(self.event_edges[:-1], self.event_edges[1:], strict=True):
            np.cumsum(terms[..., a:b][..., ::-1], -1, out=tails[..., a:b][..., ::-1])
        return tails.take(self.first, -1)


@dataclass(frozen=True)
class RiskSets:
    """A layout under B weightings, (B or 1, n), all in sorted order."""

    layout: Layout
    weights: Array
    mass: Array  # (B, E): the mean weight of the time's events; 0 for an absent row
    share: Array | None  # (B, E): r/d

    @classmethod
    def of(cls, layout: Layout, weights: Array, *, efron: bool = True) -> RiskSets:
        mass = weights[:, layout.events]
        if not (efron and len(layout.sharing)):
            return cls(layout, weights, mass, None)
        present = 1.0 * (mass > 0)
        count = layout.over_ties(present)
        before = np.cumsum(present, -1) - present
        rank = before - before[:, layout.tie_starts[layout.tie]]
        share = ratio(rank * present, count)
        return cls(
            layout, weights, ratio(layout.over_ties(mass) * present, count), share
        )

    def take(self, index: Array) -> RiskSets:
        if len(self.weights) == 1:
            return self
        share = None if self.share is None else self.share[index]
        return replace(
            self, weights=self.weights[index], mass=self.mass[index], share=share
        )

    def sums(self, values: Array) -> Array:
        """Over each term's risk set: (B, J, n) to (B, J, E)."""
        layout, running = self.layout, np.empty(values.shape)
        for rows in layout.strata:  # separately, as their risks may differ hugely
            np.cumsum(values[..., rows], -1, out=running[..., rows])
        sums = running.take(layout.last, -1)
        if self.share is not None:
            tied = layout.over_shared(values.take(layout.events[layout.sharing], -1))
            sums[..., layout.sharing] -= self.share[:, None, layout.sharing] * tied
        return sums

    def risks(self, eta: Array) -> tuple[Array, Array, Array]:
        """``eta`` less a constant, its exponential, and each term's total risk."""
        if self.weights.all():
            eta = eta - eta.max(-1, keepdims=True)
        else:
            top = np.where(self.weights > 0, eta, -np.inf).max(-1, keepdims=True)
            eta = np.minimum(eta - top, 300)
        risk = np.exp(eta)
        return eta, risk, self.totals(risk * self.weights)

    def totals(self, weighted: Array) -> Array:
        """Each term's total (B, E) of these weighted risks; not 0 for an absent row."""
        totals = self.sums(weighted[:, None])[:, 0]
        totals += self.mass == 0
        return totals

    def exposure(self, jumps: Array) -> Array:
        """The baseline hazard (B, n) that each row was exposed to, from the terms'."""
        exposure = self.layout.to_each_row(jumps)
        if self.share is not None:
            layout, sharing = self.layout, self.layout.sharing
            spared = layout.over_shared(jumps[..., sharing] * self.share[..., sharing])
            exposure[..., layout.events[sharing]] -= spared
        return exposure

    def loglik(self, eta: Array, totals: Array) -> Array:
        """From the first and last results of ``risks``."""
        events = self.layout.events
        own = eta.take(events, -1) * self.weights.take(events, -1)
        return (own - self.mass * np.log(totals)).sum(-1)

    def saturated(self) -> Array:
        """The log-likelihood when each time's events outrank all later rows."""
        own = self.weights[:, self.layout.events]
        totals = self.layout.over_ties(own) * (
            1 - (0 if self.share is None else self.share)
        )
        return -(self.mass * np.log(totals + (self.mass == 0))).sum(-1)
