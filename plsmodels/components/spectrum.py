"""The singular value decomposition of the predictors, beyond the fixed terms."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, eigen, flip, gram_of, ratio
from ..threads import cached
from .krylov import SPARE, USUAL_STEPS, leading_eigen, most_steps
from .path import Path
from .routes import cheapest_route
from .spaces import GRAM_NOISE, CoefficientSpace, ColumnSpace
from .task import Task


def _root_weights(path: Path) -> Array:
    return np.sqrt(path.space.operator.problems.weights)[:, :, None]


def _gram(path: Path) -> Array:
    """E'E or EE', whichever the path's space holds."""
    space = path.space
    basis = path.basis[:, :, : path.k]
    dual = path.dual[:, :, : path.k]
    if isinstance(space, ColumnSpace):
        explained = space.weights(dual)
        return space.gram - gram_of(flip(explained))
    gram, root = space.operator.row_gram, _root_weights(path)
    gram = gram - (gram @ flip(dual)) @ basis
    gram -= flip(basis) @ (dual @ gram)
    return gram * root * flip(root)


def _beyond_fixed(path: Path, covectors: Array) -> Array:
    basis, dual = path.basis[:, :, : path.k], path.dual[:, :, : path.k]
    return covectors - (covectors @ flip(basis)) @ dual


class Spectrum:
    """E = U D V' for each problem, from an empty path.

    ``values`` (F, P, r) are the squared singular values, zero beyond the rank.
    """

    def __init__(self, path: Path, values: Array, vectors: Array) -> None:
        self.path, space = path, path.space
        noise = GRAM_NOISE * space.operator.size + space.operator.grain
        self.values = np.where(values > noise[..., None], values, 0.0)
        self._inverse = ratio(1.0, np.sqrt(self.values))[..., None]
        #: (F, P, r, m): the covectors whose weights are the right singular vectors.
        self.covectors: Array
        if isinstance(space, CoefficientSpace):
            self.covectors = space.scores(vectors * (self.values > 0)[..., None])
        else:
            covectors = vectors * _root_weights(path) * self._inverse
            self.covectors = _beyond_fixed(path, covectors)

    @classmethod
    def of(cls, task: Task, ncomp: int, count: int | None = None) -> Spectrum:
        """All of it, or the first ``count``, on a path with room for ``ncomp``."""
        path = task.start_with_gram(ncomp)
        values, vectors = eigen(_gram(path))
        return cls(path, values[..., :count], vectors[..., :count, :])

    @classmethod
    def leading(cls, task: Task, ncomp: int) -> Spectrum:
        """The first ``ncomp``, by iteration if X is large on both sides."""
        n, width = task.problems.matrix.shape[0], task.operator.width
        if most_steps(min(n, width), ncomp) < USUAL_STEPS:
            return cls.of(task, ncomp, ncomp)
        route = cheapest_route(task.operator, ncomp + SPARE, USUAL_STEPS)
        route = "streamed" if route == "products" and width < n else route
        path = Path(space := task.space(route), ncomp)

        def by_columns(weights: Array) -> Array:
            return space.weights(space.metric(path.orthogonal(space.scores(weights))))

        def by_rows(vectors: Array) -> Array:
            root = _root_weights(path)
            return root * path.orthogonal(
                space.kernel(_beyond_fixed(path, vectors * root))
            )

        shape = (*task.problems.shape, min(n, width))
        found = leading_eigen(by_columns if width < n else by_rows, shape, ncomp)
        return cls(path, *found) if found else cls.of(task, ncomp, ncomp)

    @cached
    def scores(self) -> Array:
        """(F, P, r, m): the left singular vectors."""
        raw = self.path.space.kernel(self.covectors)
        return self.path.orthogonal(raw) * self._inverse

    @cached
    def response(self) -> Array:
        """(F, P, q, r): the response on the left singular vectors."""
        return self.path.residual @ flip(self.scores)

    def follow(self, coordinates: Array) -> None:
        """Add to the path the weight V z, for z of shape (F, P, r)."""
        self.path.follow(coordinates[:, :, None] @ self.covectors, vetted=True)
