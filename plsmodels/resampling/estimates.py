"""Coefficients and VIP under many weightings: the bootstrap and the jackknife."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import BLOCK, Array, spans
from ..components.problems import Training
from ..components.report import per_standard_deviation
from ..outcomes.solution import Solution
from .budget import piece_shape
from .procedure import Procedure
from .splits import Scheme
from .study import Study
from .workers import Workers


@dataclass(frozen=True)
class Estimates:
    coef: Array  # (d, k + p, draws)
    vip: Array  # (p, draws)
    used: Array  # (p,): the share of the draws that used each predictor


def _estimate(
    study: Study, procedure: Procedure, training: Training, per_sd: bool
) -> tuple[Array, Array, Array]:
    problems = study.problems(training)
    coef, vip, used = Solution(
        procedure.recipes[0], problems, procedure.ncomp
    ).estimates(procedure.ncomp)
    if per_sd:
        coef = per_standard_deviation(coef, problems)
    problems.forget()
    return coef, vip, used.sum(0)


def _draw(study: Study, scheme: Scheme, rng: np.random.Generator) -> Array:
    """Resample rows by their frequencies, or whole groups, within each stratum."""
    groups, base = scheme.groups, study.weights
    if groups is None:
        first, unit, mass = np.arange(len(base)), np.arange(len(base)), base
    else:
        _, first, unit = np.unique(groups, True, True)
        mass = np.ones(len(first))
    strata = np.zeros(len(first)) if scheme.strata is None else scheme.strata[first]
    counts = np.zeros(len(first))
    for stratum in np.unique(strata):
        inside = strata == stratum
        total = mass[inside].sum()
        counts[inside] = rng.multinomial(max(round(total), 1), mass[inside] / total)
    return counts if groups is None else counts[unit] * base


def _bootstrap_piece(
    study: Study, procedure: Procedure, scheme: Scheme, draws: slice
) -> tuple[Array, Array, Array]:
    # A stream for each draw, so that the size of the pieces does not matter.
    seeds = ([scheme.seed, 2, draw] for draw in range(draws.start, draws.stop))
    weights = np.array([_draw(study, scheme, np.random.default_rng(s)) for s in seeds])
    return _estimate(study, procedure, Training.of(study.weights, weights), False)


def _collect(
    workers: Workers,
    run: Callable[..., tuple[Array, Array, Array]],
    pieces: Sequence[tuple[object, ...]],
    count: int,
) -> Estimates:
    found, at = None, 0
    for coef, vip, used in workers.map(run, pieces):
        if found is None:
            found = Estimates(
                np.empty((*coef.shape[1:], count)),
                np.empty((len(used), count)),
                0.0 * used,
            )
        own = slice(at, at := at + len(coef))
        found.coef[..., own], found.vip[:, own] = np.moveaxis(coef, 0, -1), vip.T
        found.used[:] += used / count
    assert found is not None
    return found


def _step(study: Study, procedure: Procedure) -> int:
    weights = 4 * study.matrix.shape[1] * (procedure.ncomp + procedure.outcome.width)
    return piece_shape(study, [procedure], 1, weights + 3 * study.matrix.shape[0])[0]


def bootstrap(
    study: Study, procedure: Procedure, scheme: Scheme, count: int, workers: Workers
) -> Estimates:
    pieces = [
        (study, procedure, scheme, s) for s in spans(count, _step(study, procedure))
    ]
    return _collect(workers, _bootstrap_piece, pieces, count)


def refit(
    study: Study,
    procedure: Procedure,
    training: Training,
    per_sd: bool,
    workers: Workers,
) -> Estimates:
    folds = spans(len(training), _step(study, procedure))
    pieces = [(study, procedure, training[f], per_sd) for f in folds]
    return _collect(workers, _estimate, pieces, len(training))


def percentiles(draws: Array, level: float) -> tuple[Array, Array]:
    """Equal-tailed limits over the last axis, which is sorted in place."""
    draws.sort(-1)
    place = (1 - level) / 2 * (draws.shape[-1] - 1)
    at, part = int(place), place % 1
    lower = (1 - part) * draws[..., at] + part * draws[..., at + 1]
    return lower, (1 - part) * draws[..., -1 - at] + part * draws[..., -2 - at]


def deviation(draws: Array) -> Array:
    """The standard deviation over the last axis of (p, draws), a block at a time."""
    blocks = spans(len(draws), BLOCK // 8 // draws.shape[1])
    return np.concatenate([draws[rows].std(-1, ddof=1) for rows in blocks])
