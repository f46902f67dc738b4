"""The ridge GLM by conjugate gradients, for X too large to decompose in every fold.

Coefficients (F, P, L, k + p) are on the orthonormal fixed terms, then on what those
leave of the scaled columns. Only products with X are needed.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...arrays import Array, add_diagonal, eigen, flip, ratio
from ...components.operators import Selected, Whole
from ...components.path import Path
from ...components.problems import Problems
from ...components.routes import NARROW
from ...components.spaces import ColumnSpace, Metric
from ...components.task import Task, fixed_path
from .null import null_fit

NEWTON_STEPS, INNER_STEPS = 40, 300
#: How many leading directions of X the preconditioner knows, if it cannot know all.
SKETCH = 40

Operation = Callable[[Array], Array]


def _inner(a: Array, b: Array) -> Array:
    return np.einsum("...lj,...lj->...", a, b)[..., None, None]


def _by_gram(task: Task, variance: Array, penalty: Array) -> Operation:
    space = ColumnSpace(task.operator, task.y[:1, :, :0])
    explained = space.weights(Path(space, 0).dual)
    curvature = variance * (space.gram - flip(explained) @ explained)
    nudge = 1e-10 * space.operator.size[..., None] / space.operator.width
    inverse = np.linalg.inv(add_diagonal(curvature, penalty[..., 0] + nudge))
    return lambda gradient: gradient @ inverse


def _leading_directions(task: Task) -> tuple[Array, Array, Array]:
    """Eigenvalues and vectors of X'WX by Nyström's method, and the mean of the rest."""
    operator, problems = task.operator, task.problems
    if not isinstance(operator, Selected):  # one problem's serve them all
        problems = Problems(
            problems.matrix, problems.training[:1], problems.target.only(0)
        )
        operator = Whole(problems, operator.power)
    fixed, weights = fixed_path(problems), problems.weights[:, :, None]
    n = weights.shape[-1]

    def pulled_back(scores: Array) -> Array:
        return operator.columns(fixed.orthogonal(scores) * weights)

    def whitened(vectors: Array, gram: Array) -> Array:
        values, turn = eigen(gram)
        values = np.where(values > 1e-12 * values[..., :1], values, 0.0)
        return ratio(turn, np.sqrt(values)[..., None]) @ vectors

    probes = pulled_back(np.random.default_rng(0).random((1, 1, SKETCH, n)))
    probes = whitened(probes, probes @ flip(probes))
    images = pulled_back(operator.rows(probes))
    root = whitened(images, probes @ flip(images))
    values = eigen(root @ flip(root))[0].clip(0)[:, :, None]
    total = (operator.variance * problems.total)[..., None, None]
    rest = np.maximum(total - values.sum(-1, keepdims=True), 1e-10 * total)
    return values, whitened(root, root @ flip(root)), rest / min(n, operator.width)


def _by_sketch(task: Task, variance: Array, penalty: Array) -> Operation:
    key = ("sketch", task.operator)
    values, vectors, rest = task.problems.once(key, lambda: _leading_directions(task))
    flat = ratio(1.0, variance * rest + penalty)
    steep = ratio(1.0, variance * np.maximum(values, rest) + penalty) - flat
    return lambda gradient: (
        flat * gradient + steep * (gradient @ flip(vectors)) @ vectors
    )


def _preconditioner(task: Task, variance: Array, penalty: Array) -> Operation:
    """About the inverse curvature, if every row had the mean variance."""
    matrix, p = task.problems.matrix, task.operator.width
    small = 4 * p <= matrix.shape[0] and p <= NARROW and matrix.route != "products"
    on_x = (_by_gram if small else _by_sketch)(task, variance, penalty)
    return lambda g: np.concatenate([g[..., :-p] / variance, on_x(g[..., -p:])], -1)


def large_ridge(task: Task, penalty: Array) -> tuple[Array, Array]:
    """Linear predictors (B, L, n) and which converged, for penalties (F, P)."""
    likelihood, problems, operator = task.likelihood, task.problems, task.operator
    null = null_fit(problems, likelihood)
    shape, penalty = (*problems.shape, *null.eta.shape[1:]), penalty[..., None, None]
    fixed = fixed_path(problems)
    k = fixed.k
    shrunk = penalty * (np.arange(k + operator.width) >= k)
    shrunk[..., 1:k] = (null.penalty.reshape(shape[:2]) / problems.total)[
        ..., None, None
    ]

    def forward(coef: Array) -> Array:
        beyond = fixed.orthogonal(operator.rows(coef[..., k:]))
        return coef[..., :k] @ fixed.basis + beyond

    def backward(covectors: Array) -> Array:
        on_fixed = covectors.reshape(shape) @ flip(fixed.basis)
        rest = covectors.reshape(shape) - on_fixed @ fixed.dual
        return np.concatenate([on_fixed, operator.columns(rest)], -1)

    def expansion(coef: Array, eta: Array) -> tuple[Array, Metric, Array]:
        loglik, metric, score = likelihood.expansion(eta.reshape(-1, *shape[2:]))
        value = loglik.reshape(*shape[:2], 1, 1) - _inner(coef, shrunk * coef) / 2
        return value, metric, score

    def newton_step(metric: Metric, left: Array, enough: Array) -> tuple[Array, Array]:
        """The step in the coefficients and in the linear predictors."""
        step, moved = np.zeros_like(left), np.zeros(shape)
        direction = precondition(left)
        size = _inner(left, direction)
        for _ in range(INNER_STEPS):
            if not (running := size > enough).any():
                break
            image = forward(direction)
            bent = backward(metric(image.reshape(*shape[:2], 1, -1)))
            bent += shrunk * direction
            length = running * ratio(size, _inner(direction, bent))
            step += length * direction
            moved += length * image
            left = left - length * bent
            turned, previous = precondition(left), size
            size = _inner(left, turned)
            direction = turned + ratio(size, previous) * direction
        return step, moved

    coef, eta = np.zeros((*shape[:3], k + operator.width)), null.eta.reshape(shape)
    coef[..., :k] = eta @ flip(fixed.dual)
    value, metric, score = expansion(coef, eta)
    variance = metric.diagonal.sum(-1) / (problems.total * shape[2])
    precondition = _preconditioner(task, variance[..., None, None], penalty)
    trained, first = problems.weights[:, :, None] > 0, None
    longest = np.zeros(value.shape)
    for _ in range(NEWTON_STEPS):
        gradient = backward(score) - shrunk * coef
        size = _inner(gradient, precondition(gradient))
        first = size if first is None else first
        if not (running := size > 1e-20 * first).any():
            break
        # Solve loosely while far off, and ever more tightly.
        enough = size * np.minimum(np.sqrt(ratio(size, first)), 0.03)
        enough = np.maximum(enough, 1e-21 * first) + ~running * size
        step, moved = newton_step(metric, gradient, enough)
        reach = np.abs(moved * trained).max((2, 3), keepdims=True)
        longest, least = np.where(running, reach, longest), value - 1e-11 * abs(value)
        for _ in range(30):
            value, metric, score = expansion(coef + step, eta + moved)
            if (better := value >= least).all():
                break
            step, moved = (np.where(better, each, each / 2) for each in (step, moved))
        coef, eta = coef + step, eta + moved
    # Under separation the gradient vanishes while the steps stay long.
    return eta.reshape(-1, *shape[2:]), (~running & (longest < 1e-2)).ravel()
