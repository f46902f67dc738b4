"""The ridge GLM by conjugate gradients, for X too large to decompose in every fold.

Coefficients (F, P, L, k + p) are on the orthonormal fixed terms, then on what those
leave of the scaled columns. Only products with X are needed.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...arrays import Array, add_diagonal, flip, ratio
from ...components.path import Path
from ...components.spaces import ColumnSpace, Metric
from ...components.task import Task
from .null import null_fit

NEWTON_STEPS, INNER_STEPS = 40, 300


def _inner(a: Array, b: Array) -> Array:
    return np.einsum("...lj,...lj->...", a, b)[..., None, None]


def _preconditioner(
    task: Task, k: int, variance: Array, penalty: Array
) -> Callable[[Array], Array]:
    """The inverse curvature if every row had the mean variance; on tall data only."""
    (n, _), p = task.problems.matrix.shape, task.operator.width
    if n < 4 * p or task.problems.matrix.route == "products":
        scale = variance * (task.operator.size / p)[..., None, None] + penalty
        return lambda g: np.concatenate([g[..., :k] / variance, g[..., k:] / scale], -1)
    space = ColumnSpace(task.operator, task.y[:1, :, :0])
    explained = space.weights(Path(space, 0).dual)
    curvature = variance * (space.gram - flip(explained) @ explained)
    nudge = 1e-10 * space.operator.size[..., None] / p
    inverse = np.linalg.inv(add_diagonal(curvature, penalty[..., 0] + nudge))
    return lambda g: np.concatenate([g[..., :k] / variance, g[..., k:] @ inverse], -1)


def large_ridge(task: Task, penalty: Array) -> tuple[Array, Array]:
    """Linear predictors (B, L, n) and which converged, for penalties (F, P)."""
    likelihood, problems, operator = task.likelihood, task.problems, task.operator
    eta = null_fit(problems, likelihood).eta.copy()
    shape, penalty = (*problems.shape, *eta.shape[1:]), penalty[..., None, None]
    variance = likelihood.working(eta)[0].diagonal.sum(-1) / problems.total / shape[2]
    k = problems.target.z.shape[1]
    precondition = _preconditioner(task, k, variance[..., None, None], penalty)
    fixed = Path(task.space("products"), 0)
    shrunk = penalty * (np.arange(k + operator.width) >= k)

    def forward(coef: Array) -> Array:
        return coef[..., :k] @ fixed.basis + fixed.orthogonal(
            operator.rows(coef[..., k:])
        )

    def backward(covectors: Array) -> Array:
        on_fixed = covectors.reshape(shape) @ flip(fixed.basis)
        rest = covectors.reshape(shape) - on_fixed @ fixed.dual
        return np.concatenate([on_fixed, operator.columns(rest)], -1)

    def newton_step(metric: Metric, left: Array, enough: Array) -> tuple[Array, Array]:
        """The step in the coefficients and in the linear predictors."""
        step, moved = np.zeros_like(left), np.zeros(shape)
        direction = precondition(left)
        size = _inner(left, direction)
        for _ in range(INNER_STEPS):
            if not (running := size > enough).any():
                break
            image = forward(direction)
            bent = (
                backward(metric(image.reshape(*shape[:2], 1, -1))) + shrunk * direction
            )
            length = running * ratio(size, _inner(direction, bent))
            step, moved, left = (
                step + length * direction,
                moved + length * image,
                left - length * bent,
            )
            turned, previous = precondition(left), size
            size = _inner(left, turned)
            direction = turned + ratio(size, previous) * direction
        return step, moved

    def value(coef: Array, eta: Array) -> Array:
        loglik = likelihood.value(eta.reshape(-1, *shape[2:])).reshape(*shape[:2], 1, 1)
        return loglik - _inner(coef, shrunk * coef) / 2

    coef, eta = np.zeros((*shape[:3], k + operator.width)), eta.reshape(shape)
    trained, first = problems.weights[:, :, None] > 0, None
    longest = np.zeros((*shape[:2], 1, 1))
    for _ in range(NEWTON_STEPS):
        metric, score = likelihood.working(eta.reshape(-1, *shape[2:]))
        gradient = backward(score) - shrunk * coef
        size = _inner(gradient, precondition(gradient))
        first = size if first is None else first
        if not (running := size > 1e-20 * first).any():
            break
        # Solve loosely while far off, and ever more tightly.
        enough = size * np.minimum(np.sqrt(ratio(size, first)), 0.03)
        step, moved = newton_step(
            metric, gradient, np.maximum(enough, 1e-21 * first) + ~running * size
        )
        before, fraction = value(coef, eta), np.ones(size.shape)
        for _ in range(30):
            after = value(coef + fraction * step, eta + fraction * moved)
            if not (worse := ~(after >= before - 1e-11 * np.abs(before))).any():
                break
            fraction = np.where(worse, fraction / 2, fraction)
        coef, eta = coef + fraction * step, eta + fraction * moved
        longest = np.where(
            running, np.abs(moved * trained).max((2, 3), keepdims=True), longest
        )
    # Under separation the gradient vanishes while the steps stay long.
    return eta.reshape(-1, *shape[2:]), (~running & (longest < 1e-2)).ravel()
