"""Coefficients and VIP under many weightings: the bootstrap and the jackknife."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import BLOCK, Array, dot, ratio, spans
from ..components.report import per_standard_deviation
from ..components.weightings import Training
from ..outcomes.solution import Solution
from ..threads import in_threads
from .budget import even_spans, piece_shape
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
    failed: int  # how many did not converge


#: Coefficients (F, d, k + p), VIP (F, p), how often each was used, and failures.
Piece = tuple[Array, Array, Array, int]


def _estimate(
    study: Study, procedure: Procedure, training: Training, per_sd: bool
) -> Piece:
    problems = study.problems(training)
    solution = Solution(procedure.recipes[0], problems, procedure.ncomp)
    coef, vip, used = solution.estimates(procedure.ncomp)
    if per_sd:
        coef = per_standard_deviation(coef, problems)
    failed = int((~solution.converged(procedure.ncomp)).sum())
    # Resampled groups can lack a class, and then estimate nothing.
    if not (whole := procedure.outcome.estimable(problems)).all():
        coef, vip, used = coef[whole], vip[whole], used[whole]
    return coef, vip, used.sum(0), failed


def _counts(rng: np.random.Generator, total: int, shares: Array, run: int) -> Array:
    """(run, len(shares)): how often each is drawn."""
    if run == 1 and total == len(shares) and np.ptp(shares) == 0:  # five times as quick
        return np.bincount(rng.integers(total, size=total), minlength=total)
    return rng.multinomial(total, shares, size=run)


def _draws(study: Study, scheme: Scheme, draws: slice) -> Array:
    """Resample rows by their frequencies, or whole groups, within each stratum."""
    groups, base = scheme.groups, study.weights
    first, unit, mass = np.arange(len(base)), np.arange(len(base)), base
    if groups is not None:
        _, first, unit = np.unique(groups, True, True)
        mass = np.ones(len(first))
    strata = np.zeros(len(first)) if scheme.strata is None else scheme.strata[first]
    cells = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    urns = [(max(round(mass[c].sum()), 1), mass[c] / mass[c].sum()) for c in cells]
    # A stream for each run of draws, so that the size of the pieces does not matter.
    run = max(1, 2000 // len(first))
    runs = range(draws.start // run, -(-draws.stop // run))
    counts = np.zeros((len(runs), run, len(first)))
    for own, number in zip(counts, runs, strict=True):
        rng = np.random.default_rng([scheme.seed, 2, number])
        for cell, urn in zip(cells, urns, strict=True):
            own[:, cell] = _counts(rng, *urn, run)
    counts = counts.reshape(-1, len(first))[draws.start % run :][
        : draws.stop - draws.start
    ]
    return counts if groups is None else counts[:, unit] * base


def _bootstrap_piece(
    study: Study, procedure: Procedure, scheme: Scheme, draws: slice
) -> Piece:
    training = Training.of(study.weights, _draws(study, scheme, draws))
    coef, vip, used, failed = _estimate(study, procedure, training, False)
    return coef, vip.astype(np.float32), used, failed  # ample, and sorts faster


def _collect(
    workers: Workers,
    run: Callable[..., Piece],
    pieces: Sequence[tuple[object, ...]],
    count: int,
) -> Estimates:
    at, uses, failures = 0, np.zeros(1), 0
    for number, (coef, vip, used, failed) in enumerate(workers.map(run, pieces)):
        if not number:
            coefs, vips = (
                np.empty((count, *a.shape[1:]), a.dtype) for a in (coef, vip)
            )
        own = slice(at, at := at + len(coef))
        coefs[own] = coef
        vips[own] = vip
        uses = uses + used
        failures = failures + failed
    return Estimates(np.moveaxis(coefs[:at], 0, -1), vips[:at].T, uses / at, failures)


def _pieces(
    study: Study, procedure: Procedure, count: int, sharing: int
) -> list[slice]:
    n, p = study.matrix.shape
    results = 2 * p * (procedure.ncomp + 2 * procedure.outcome.width)
    step = piece_shape(study, [procedure], sharing, extra=results + 3 * n)[0]
    return even_spans(count, step)


def bootstrap(
    study: Study, procedure: Procedure, scheme: Scheme, count: int, workers: Workers
) -> Estimates:
    pieces = [
        (study, procedure, scheme, s) for s in _pieces(study, procedure, count, 1)
    ]
    return _collect(workers, _bootstrap_piece, pieces, count)


def refit(
    study: Study,
    procedure: Procedure,
    training: Training,
    per_sd: bool,
    workers: Workers,
) -> Estimates:
    folds = _pieces(study, procedure, len(training), len(training))
    pieces = [(study, procedure, training[f], per_sd) for f in folds]
    return _collect(workers, _estimate, pieces, len(training))


def _deviation(draws: Array) -> Array:
    """The standard deviation over the last axis of (p, draws), a block at a time."""
    blocks = spans(len(draws), BLOCK // 4 // draws.shape[1])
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


def shortfall(draws: Array, refits: Array, units: Array) -> float:
    """How many times the jackknife's errors exceed the bootstrap's; at least 1."""
    # A few hundred draws settle one overall figure.
    errors = _deviation(draws[:, :200]), _jackknife_error(refits)
    ours, wanted = (float(np.linalg.norm(each * units)) for each in errors)
    return max(wanted / ours, 1.0) if ours else 1.0


def widened_percentiles(
    estimate: Array, draws: Array, stretch: float, freedom: int, level: float
) -> dict[str, Array]:
    """See ``Fit.bootstrap``."""
    from scipy.special import stdtrit

    at, part = divmod((1 - level) / 2 * (draws.shape[1] - 1), 1)
    pair = slice(int(at), int(at) + 2)

    def describe(rows: slice) -> Array:
        block = np.array(draws[rows], order="C")
        block.sort(-1)
        ends = [each[:, pair] @ [1 - part, part] for each in (block, block[:, ::-1])]
        block -= block.mean(-1, keepdims=True)
        return np.array(
            [*ends, np.sqrt(dot(block, block) / (block.shape[1] - 1)) * stretch]
        )

    blocks = spans(len(draws), BLOCK // 4 // draws.shape[1])
    low, high, error = np.hstack(in_threads(describe, blocks))
    reach = stdtrit(freedom, (1 + level) / 2) * error
    return {
        "estimate": estimate,
        "std_error": error,
        "lower": np.minimum(low, estimate - reach),
        "upper": np.maximum(high, estimate + reach),
    }
