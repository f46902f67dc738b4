"""Predictions beside outcomes: of held-out, new or training rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import PlsError
from ...outcomes.classes import Classes, log_softmax
from ...outcomes.survival_measures import kaplan_meier
from ..fit import Fit
from ..options import flag


@dataclass(frozen=True)
class Judged:
    y: Array  # (q, N), coded as inside the fit
    values: Array  # (d, N); for classes, log-probabilities
    weights: Array  # (N,)
    source: str


def held_out(fit: Fit, remedy: str = "") -> tuple[Any, str]:
    trained = fit._trained
    trained.scheme("A plot of held-out predictions", remedy)
    return trained.honest, "held out" + ", nested" * trained.procedure.chooses


def judged(fit: Fit, newdata: Any, training: bool, calibrated: bool = False) -> Judged:
    outcome = fit._outcome
    if flag("training", training):
        if newdata is not None:
            raise PlsError("training=True cannot be used with newdata=. Give one.")
        study, source = fit._trained.study, "training rows (optimistic)"
        eta = fit._trained.solution.link(fit.ncomp)
        y, weights = study.target.y[0], study.weights
    elif newdata is not None:
        _, _, eta, y = fit._judged(newdata, fit.ncomp)
        weights, source = np.ones(y.shape[1]), "new rows"
    else:
        held, source = held_out(fit, ", or pass newdata= or training=True")
        values = held.flat
        if calibrated and isinstance(outcome, Classes):
            values = outcome.calibrated(held)
        return Judged(held.y[0, 0], values[0, 0], held.weight, source)
    values = fit._predictions(eta)
    if calibrated:
        values = log_softmax(fit._factor(fit.ncomp) * values)
    return Judged(y, values, weights, source)


def quantiles(values: Array, weights: Array, shares: Any) -> Array:
    """The places of the rows at these shares of the weight, in order of value."""
    order = np.argsort(values, kind="stable")
    through = np.cumsum(weights[order])
    return order[
        np.searchsorted(through, np.multiply(shares, through[-1]) * (1 - 1e-12))
    ]


def equal_groups(values: Array, reference: Array, weights: Array, count: int) -> Array:
    """Each value's group, among ``count`` of equal weight in ``reference``."""
    cuts = reference[quantiles(reference, weights, np.arange(1, count) / count)]
    return np.searchsorted(cuts, values)


def reliability(
    predicted: Array,
    weights: Array,
    group: Array,
    happened: Array,
    at: float | None = None,
) -> pd.DataFrame:
    """Mean prediction and observed share in each group, with Wilson's limits.

    Given a time ``at``, ``happened`` holds times and events, and the share is the
    Kaplan-Meier survival, with the effective size that Greenwood's variance implies.
    """
    rows = []
    for own in (weights * (group == g) for g in np.unique(group)):
        size = own.sum()
        if at is None:
            share = own @ happened / size
        else:
            time, event = happened
            share = kaplan_meier(time, event, own).at(np.array([at]))[0]
            if share > 0 and time[own > 0].max() < at:
                continue  # nobody in this bin was followed for so long
            times, place = np.unique(time, return_inverse=True)
            risk = np.cumsum(np.bincount(place, own)[::-1])[::-1]
            deaths = np.bincount(place, own * event) * (times <= at)
            size = own @ ((time >= at) | (event > 0))
            if 0 < share < 1:
                d, n = deaths[deaths > 0], risk[deaths > 0]
                size = (1 - share) / (share * (d / (n * (n - d))).sum())
        pull = 1.959964**2 / size
        reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
        limits = (share + pull / 2 + np.array([-reach, reach])) / (1 + pull)
        rows.append([own @ predicted / own.sum(), share, *limits])
    return pd.DataFrame(rows, columns=["predicted", "observed", "lower", "upper"])
