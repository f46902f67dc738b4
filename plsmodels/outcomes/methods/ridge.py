"""Ridge PLS (Fort & Lambert-Lacroix 2005).

A ridge fit, which always exists, supplies the weights and the working response of a
single weighted PLS. It is done on the singular vectors of X, so its cost does not
grow with p.
"""

from __future__ import annotations

import numpy as np

from ...arrays import Array, ratio
from ...components.methods.pls import grow
from ...components.path import Path
from ...components.spaces import Metric, RowSpace, cheapest_route
from ...components.spectrum import Spectrum
from ...components.task import Task
from ..likelihood import flat


def weighted_pls(
    task: Task, ncomp: int, eta: Array, working: tuple[Metric, Array], gram: bool
) -> Path:
    """PLS of the working response, which is never formed: only M times it is needed."""
    metric, score = working
    response = metric(eta.reshape(score.shape)) + score
    space = RowSpace(task.operator, metric, response, gram=gram, blocks=eta.shape[1])
    return grow(Path(space, ncomp), ncomp)


def singular_features(task: Task) -> tuple[Array, Array]:
    """The fixed terms and the left singular vectors (B, J, n), at unit variance.

    Also the squared singular values (B, r).
    """

    def compute() -> tuple[Array, Array]:
        path, shape = task.start_with_gram(0), task.problems.shape
        spectrum = Spectrum(path)
        rank = int((spectrum.values > 0).sum(-1).max())
        scores = np.concatenate([path.basis, spectrum.scores[:, :, :rank]], 2)
        features = path.space.values(scores).reshape(
            shape[0] * shape[1], path.k + rank, -1
        )
        features *= task.likelihood.root_total
        return features, flat(spectrum.values[..., :rank], shape)

    return task.problems.once(("path", "singular", task.operator), compute)


def _ridge_fit(task: Task) -> tuple[Array, Array]:
    likelihood, problems = task.likelihood, task.problems
    features, squares = singular_features(task)
    penalty = task.operator.variance / 10 if task.parameter is None else task.parameter
    penalty = flat(penalty * problems.total * np.ones(problems.shape), problems.shape)
    penalties = np.zeros(features.shape[:2])
    penalties[:, features.shape[1] - squares.shape[1] :] = ratio(
        penalty[:, None], squares
    )
    estimate = likelihood.fit(features, likelihood.start(features), penalty=penalties)
    return estimate.coef @ features, estimate.converged


def ridge(task: Task, ncomp: int) -> Path:
    likelihood, (n, shape) = task.likelihood, (task.y.shape[-1], task.problems.shape)
    if likelihood.linear:  # the working response is the response, whatever the fit
        eta, converged = np.zeros((len(likelihood.weights), 1, n)), np.ones(shape, bool)
        gram = cheapest_route(task.operator, 1, ncomp) == "rows"
    else:
        (eta, converged), gram = _ridge_fit(task), task.operator.width >= n
    path = weighted_pls(
        task, ncomp, eta, likelihood.working(eta), gram and not task.precise
    )
    path.converged = converged.reshape(shape)
    return path
