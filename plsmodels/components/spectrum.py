"""The singular value decomposition of the predictors, beyond the fixed terms."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, eigen, flip, ratio
from ..threads import cached
from .path import Path
from .spaces import GRAM_NOISE, ColumnSpace


class Spectrum:
    """E = U D V' for each problem, from an empty path that holds a Gram matrix.

    ``values`` (F, P, r) are the squared singular values, zero beyond the rank.
    """

    def __init__(self, path: Path, count: int | None = None) -> None:
        self.path, space, k = path, path.space, path.k
        basis, dual = path.basis[:, :, :k], path.dual[:, :, :k]
        if isinstance(space, ColumnSpace):
            explained = space.weights(dual)
            values, vectors = eigen(space.gram - flip(explained) @ explained)
        else:
            root = np.sqrt(space.operator.problems.weights)[:, :, None]
            gram = space.operator.row_gram
            gram = gram - (gram @ flip(dual)) @ basis
            gram -= flip(basis) @ (dual @ gram)
            values, vectors = eigen(gram * root * flip(root))
        values, vectors = values[..., :count], vectors[..., :count, :]
        noise = GRAM_NOISE * space.operator.size + space.operator.grain
        self.values = np.where(values > noise[..., None], values, 0.0)
        self._inverse = ratio(1.0, np.sqrt(self.values))[..., None]
        #: (F, P, r, m): the covectors whose weights are the right singular vectors.
        self.covectors: Array
        if isinstance(space, ColumnSpace):
            self.covectors = space.scores(vectors * (self.values > 0)[..., None])
        else:
            covectors = vectors * root * self._inverse
            self.covectors = covectors - (covectors @ flip(basis)) @ dual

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
