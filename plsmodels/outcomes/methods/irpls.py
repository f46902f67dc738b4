"""Iteratively reweighted PLS (Marx 1996; Ding & Gentleman 2005; Park et al. 2002).

Weighted PLS takes the place of least squares in the Newton step. The iteration has no
objective and can cycle, so each step mixes the last few (Anderson 1965), which leaves
the fixed points as they are and finds them far more often.
"""

from __future__ import annotations

import numpy as np

from ...arrays import Array, add_diagonal, dot, flip
from ...components.path import Path
from ...components.routes import cheapest_route
from ...components.task import Task
from .null import null_fit
from .ridge import singular_features, weighted_pls

MEMORY, PATIENCE, LIMIT = 6, 40, 300
#: No linear predictor moves further than this in one step.
LONGEST_STEP = 3.0
NEAR = 1.0


def _mixed_step(
    history: list[tuple[Array, Array]], damping: Array, weights: Array
) -> Array:
    """The step from the last of these (point, proposed change) pairs."""
    points, changes = (np.stack(each, 1) for each in zip(*history, strict=True))
    change = changes[:, -1:]
    step = change * damping[:, None, None]
    if len(history) > 1:
        # Mixing assumes a near-linear map, so it uses only the steps since they got
        # short.
        long = np.abs(changes[:, :-1]).max(-1) > NEAR
        near = ~np.logical_or.accumulate(long[:, ::-1], 1)[:, ::-1, None]
        moves, turns = np.diff(points, axis=1), np.diff(changes, axis=1) * near
        weighted = turns * weights[:, None]
        gram = weighted @ flip(turns)
        add_diagonal(gram, 1e-10 * np.einsum("bii->bi", gram) + 1e-300)
        mix = flip(np.linalg.solve(gram, weighted @ flip(change)))
        step = step - mix @ (moves + turns * damping[:, None, None])
    longest = np.abs(step).max(-1, keepdims=True)
    return (step * LONGEST_STEP / np.maximum(longest, LONGEST_STEP))[:, 0]


def irpls(task: Task, ncomp: int, *, firth: bool = False) -> Path:
    likelihood, problems = task.likelihood, task.problems
    extra = {"span": singular_features(task)[0]} if firth else {}
    route = cheapest_route(task.operator, likelihood.blocks, 20 * ncomp)
    route = route if route == "rows" else "products"
    null = null_fit(problems, likelihood)
    # Held-out rows must not steer the iteration.
    weights = np.tile(likelihood.weights, likelihood.blocks)
    trained = weights > 0
    eta = null.eta.reshape(trained.shape) * trained * null.converged[:, None]

    def step_from(eta: Array) -> Path:
        stacked = eta.reshape(null.eta.shape)
        return weighted_pls(
            task, ncomp, stacked, likelihood.working(stacked, **extra), route
        )

    if likelihood.linear:
        return step_from(eta)
    best, smallest = eta.copy(), np.full(len(eta), np.inf)
    waited, history = np.zeros(len(eta)), []  # type: ignore[var-annotated]
    converged, running = np.zeros(len(eta), dtype=bool), np.ones(len(eta), dtype=bool)
    damping, first = np.ones(len(eta)), (np.arange(len(eta)), trained.argmax(-1))
    for _ in range(LIMIT):
        path = step_from(eta)
        change = (path.coef @ path.basis).reshape(eta.shape) * trained - eta
        size = np.abs(change).max(-1)
        improved = running & (size < smallest)
        waited = np.where(size < 0.9 * smallest, 0, waited + 1)
        best[improved], smallest[improved] = eta[improved], size[improved]
        converged |= running & (size < 1e-10 * (1 + np.abs(eta).max(-1)))
        spread = np.ptp(np.where(trained, eta, eta[first][:, None]), axis=-1)
        # A spread this wide means separation: the weights are about to vanish.
        running &= ~converged & (waited < PATIENCE) & (firth | (spread < 50))
        if not running.any():
            break
        if history:  # a change that undoes the last one has overshot
            last = history[-1][1]
            overshot = dot(change + last / 2, last * weights) < 0
            damping = np.clip(
                damping * np.where(overshot & (size > NEAR), 0.5, 1.2), 1 / 16, 1
            )
        history = [*history[-MEMORY:], (eta, change)]
        eta = np.where(
            running[:, None], eta + _mixed_step(history, damping, weights), best
        )
    path = step_from(best)
    path.converged = converged.reshape(problems.shape)
    return path


def irpls_then_refit(task: Task, ncomp: int) -> Path:
    """The same weights on an ordinary path, for a second stage that refits them."""
    found = irpls(task, ncomp)
    path, weights = task.start(ncomp, explicit=True), found.weights()
    for a in range(ncomp):
        path.add(weights[:, :, a : a + 1])
    path.converged, path.doubtful = found.converged, path.doubtful | found.doubtful
    return path
