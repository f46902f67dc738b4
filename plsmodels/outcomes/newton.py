"""Many small likelihoods maximised at once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, add_diagonal, dot

#: Coefficients (b, J) and which problems they belong to, to value, score, information.
Objective = Callable[[Array, Array], tuple[Array, Array, Array]]

#: BFGS takes over once a step promises less than this gain in log-likelihood.
NEAR = 0.1


@dataclass(frozen=True)
class Estimate:
    coef: Array
    value: Array
    converged: Array


def _solve(information: Array, score: Array) -> Array:
    # The nudge lets an all-zero feature stay at zero.
    diagonal = np.einsum("...ii->...i", information)
    add_diagonal(information, 1e-15 * diagonal.max(-1, keepdims=True) + 1e-200)
    if score.shape[-1] == 1:
        return score / diagonal
    try:
        return np.linalg.solve(information, score[..., None])[..., 0]
    except np.linalg.LinAlgError:
        return (np.linalg.pinv(information) @ score[..., None])[..., 0]


def _corrected(curvature: Array, step: Array, change: Array) -> Array:
    """The BFGS update: make the curvature agree with the last change of the score."""
    implied = (curvature @ step[..., None])[..., 0]
    actual, expected = dot(change, step), dot(implied, step)
    usable = (actual > 1e-3 * expected) & (expected > 0)
    for vector, size, sign in ((change, actual, 1), (implied, expected, -1)):
        weight = np.where(usable, sign / np.where(usable, size, 1), 0)
        curvature = (
            curvature + weight[:, None, None] * vector[:, None] * vector[..., None]
        )
    return curvature


def maximise(
    objective: Objective, start: Array, *, rough: tuple[float, int] | None = None
) -> Estimate:
    """Newton steps with halving, on features of about unit variance.

    If the information is only roughly the curvature (as with Firth's penalty), it gives
    the first steps and BFGS takes over; ``rough`` is then the tolerance and the most
    steps. A problem whose steps stay long once its likelihood has stopped rising has no
    finite maximum, and is flagged.
    """
    count = len(start)
    result = Estimate(start.copy(), np.zeros(count), np.zeros(count, dtype=bool))
    if not start.size:
        return Estimate(start, objective(start, np.arange(count))[0], ~result.converged)
    active, coef, fraction = np.arange(count), start.copy(), np.ones(count)
    tolerance, limit = rough or (2e-6, 80)
    with np.errstate(all="ignore"):
        value, score, curvature = objective(coef, active)
        step = _solve(curvature, score)
        for iteration in range(limit + 1):
            length, gain = np.abs(step).max(-1), dot(step, score)
            settled = length <= tolerance * (1 + np.abs(coef).max(-1))
            stuck = (
                (gain < 1e-9) & (length > 1e-2) | (fraction < 1e-9) | np.isnan(length)
            )
            done = settled | stuck | (iteration == limit)
            if done.any():
                finished, last = active[done], settled[done]
                result.coef[finished] = coef[done] + np.where(
                    last[:, None], step[done], 0
                )
                result.value[finished] = value[done] + np.where(last, gain[done] / 2, 0)
                result.converged[finished] = last
                if done.all():
                    break
                active, coef, fraction, value, score, curvature, step = (
                    each[~done]
                    for each in (active, coef, fraction, value, score, curvature, step)
                )
            taken = step * fraction[:, None]
            new_value, new_score, new_curvature = objective(coef + taken, active)
            better = new_value >= value - 1e-11 * (1 + np.abs(value))
            better &= np.isfinite(new_curvature).all((1, 2)) & (new_value < np.inf)
            if rough:
                near = dot(step, score) < NEAR
                basis = np.where(near[:, None, None], curvature, new_curvature)
                updated = _corrected(basis, taken, score - new_score)
                new_curvature = np.where(near[:, None, None], updated, new_curvature)
            moved = slice(None) if better.all() else better
            coef[moved] += taken[moved]
            value[moved], score[moved] = new_value[moved], new_score[moved]
            curvature[moved] = new_curvature[moved]
            step[moved] = _solve(curvature[moved], score[moved])
            fraction = np.where(better, 1.0, fraction / 2)
    return result
