"""Ridge PLS (Fort & Lambert-Lacroix 2005).

A ridge fit, which always exists, supplies the weights and the working response of a
single weighted PLS. Unless both sides of X are long, it is done on the singular
vectors of X.
"""

from __future__ import annotations

import numpy as np

from ...arrays import Array, ratio
from ...components.methods.pls import grow
from ...components.operators import Operator, Selected, Whole
from ...components.path import Path
from ...components.routes import by_products, cheapest_route, weighted_space
from ...components.spaces import Metric
from ...components.spectrum import Spectrum
from ...components.task import Task
from ..likelihood import flat
from .large_ridge import large_ridge
from .null import null_fit


def weighted_pls(
    task: Task, ncomp: int, eta: Array, working: tuple[Metric, Array], route: str
) -> Path:
    """PLS of the working response, which is never formed: only M times it is needed."""
    metric, score = working
    response = metric(eta.reshape(score.shape)) + score
    route = "products" if task.precise else route
    space = weighted_space(task.operator, metric, response, route, eta.shape[1])
    return grow(Path(space, ncomp), ncomp)


def singular_features(task: Task) -> tuple[Array, Array]:
    """The fixed terms and the left singular vectors (B, J, n), at unit variance.

    Also the squared singular values (B, r).
    """

    def compute() -> tuple[Array, Array]:
        spectrum, shape = Spectrum.of(task, 0), task.problems.shape
        path = spectrum.path
        rank = int((spectrum.values > 0).sum(-1).max())
        scores = np.concatenate([path.basis, spectrum.scores[:, :, :rank]], 2)
        features = path.space.values(scores).reshape(
            shape[0] * shape[1], path.k + rank, -1
        )
        features *= task.likelihood.root_total
        return features, flat(spectrum.values[..., :rank], shape)

    return task.problems.once(("path", "singular", task.operator), compute)


def _decomposed_ridge(task: Task, penalty: Array) -> tuple[Array, Array]:
    """Linear predictors (B, L, n) and which converged, for penalties (F, P)."""
    likelihood, problems = task.likelihood, task.problems
    features, squares = singular_features(task)
    penalties = np.zeros(features.shape[:2])
    per_variance = (penalty * problems.total).reshape(-1, 1)
    k = features.shape[1] - squares.shape[1]
    penalties[:, 1:k] = null_fit(problems, likelihood).penalty
    penalties[:, k:] = ratio(per_variance, squares)
    estimate = likelihood.fit(features, likelihood.start(features), penalty=penalties)
    return estimate.coef @ features, estimate.converged


def decomposes(n: int, width: int, blocks: int) -> bool:
    """Whether exact Newton steps are cheaper than conjugate gradients."""
    return n * (min(n, width) * blocks) ** 2 < 3e7


def default_penalty(operator: Operator) -> Array:
    """(F, P). Every predictor counts: a few picked from many overfit as the many do."""
    if isinstance(operator, Selected):
        operator = Whole(operator.problems, operator.power)
    return operator.variance / 10


def ridge(task: Task, ncomp: int) -> Path:
    likelihood, operator, shape = task.likelihood, task.operator, task.problems.shape
    n, blocks = task.y.shape[-1], likelihood.blocks
    gram = cheapest_route(operator, blocks, ncomp) == "rows"
    if likelihood.linear:  # the working response is the response, whatever the fit
        eta, converged = np.zeros((len(likelihood.weights), 1, n)), np.ones(shape, bool)
    else:
        penalty = (
            default_penalty(operator) if task.parameter is None else task.parameter
        )
        solve = large_ridge
        if decomposes(n, operator.width, blocks):
            solve, gram = _decomposed_ridge, operator.width >= n
        eta, converged = solve(task, penalty * np.ones(shape))
    route = "rows" if gram else by_products(operator)
    path = weighted_pls(task, ncomp, eta, likelihood.working(eta), route)
    path.converged = converged.reshape(shape)
    return path
