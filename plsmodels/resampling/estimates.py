"""Coefficients and VIP under many weightings: the bootstrap and the jackknife."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import BLOCK, Array, ratio, spans
from ..components.problems import Training
from ..components.report import per_standard_deviation
from ..outcomes.solution import Solution
from .budget import piece_shape
from .procedure import Procedure
from .splits import Scheme
from .study import Study
from .workers import Workers

#: The folds of the jackknife that a bootstrap's spread is checked against.
YARDSTICK_FOLDS = 50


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


def _deviation(draws: Array) -> Array:
    """The standard deviation over the last axis of (p, draws), a block at a time."""
    blocks = spans(len(draws), BLOCK // 8 // draws.shape[1])
    return np.concatenate([draws[rows].std(-1, ddof=1) for rows in blocks])


def _jackknife_error(refits: Array) -> Array:
    folds = refits.shape[1]
    return _deviation(refits) * (folds - 1) / np.sqrt(folds)


def t_intervals(estimate: Array, refits: Array, level: float) -> dict[str, Array]:
    from scipy.special import stdtr, stdtrit

    error, freedom = _jackknife_error(refits), refits.shape[1] - 1
    reach, t = stdtrit(freedom, (1 + level) / 2) * error, ratio(estimate, error, np.nan)
    return {
        "estimate": estimate,
        "std_error": error,
        "lower": estimate - reach,
        "upper": estimate + reach,
        "t": t,
        "p_value": 2 * stdtr(freedom, -np.abs(t)),
    }


def widened_percentiles(
    estimate: Array, draws: Array, refits: Array, units: Array | float, level: float
) -> dict[str, Array]:
    """See ``Fit.bootstrap``. The draws are sorted in place."""
    from scipy.special import stdtrit

    error = _deviation(draws)
    ours, wanted = (
        np.linalg.norm(each * units) for each in (error, _jackknife_error(refits))
    )
    error *= max(wanted / ours, 1.0) if ours else 1.0
    reach = stdtrit(refits.shape[1] - 1, (1 + level) / 2) * error
    draws.sort(-1)
    at, part = divmod((1 - level) / 2 * (draws.shape[1] - 1), 1)
    low, high = (
        each[:, int(at) : int(at) + 2] @ [1 - part, part]
        for each in (draws, draws[:, ::-1])
    )
    return {
        "estimate": estimate,
        "std_error": error,
        "lower": np.minimum(low, estimate - reach),
        "upper": np.maximum(high, estimate + reach),
    }
