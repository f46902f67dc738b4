"""The data that resampling draws its problems from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..arrays import Array
from ..components.matrix import Matrix
from ..components.problems import Problems, Target
from ..components.weightings import Training
from .splits import Scheme

#: Row weights to the matrix and the fixed terms (k, n) that those rows lead to.
Relearn = Callable[[Array], tuple[Matrix, Array]]


def _relearn_part(
    relearn: Relearn, rows: Array, n: int, weights: Array
) -> tuple[Matrix, Array]:
    matrix, z = relearn(np.bincount(rows, weights, n))
    return matrix.take(rows), z[:, rows]


def _beyond(matrix: Matrix, z: Array, weights: Array) -> Matrix:
    """X less its regression on the fixed terms."""
    root = np.sqrt(weights)
    lengths = np.maximum(np.linalg.norm(z * root, axis=1, keepdims=True), 1e-300)
    return matrix.less(
        z, matrix.left(np.linalg.pinv(z * root / lengths).T * root / lengths)
    )


def _relearn_beyond(
    relearn: Relearn, base: Array, weights: Array
) -> tuple[Matrix, Array]:
    matrix, z = relearn(weights)
    return _beyond(matrix, z, base), z


@dataclass(frozen=True, eq=False)
class Study:
    matrix: Matrix
    target: Target
    weights: Array
    #: Present if imputation or a transform learns from the training rows.
    relearn: Relearn | None = None

    def __sizeof__(self) -> int:
        # Dask sends an argument to each worker just once if it knows it to be large.
        return 8 * self.matrix.stored

    def problems(self, training: Training, orders: Array | None = None) -> Problems:
        """``orders`` (P, n) rearranges the target. Relearning takes one fold only."""
        matrix, target = self.matrix, self.target
        if self.relearn is not None:
            (weights,) = training.weights
            matrix, z = self.relearn(weights)
            target = replace(target, z=z[None])
        return Problems(
            matrix, training, target if orders is None else target.take(orders)
        )

    def settle(self, scheme: Scheme | None) -> None:
        """Let go of the user's memory, and lay a tall X out for this scheme's folds."""
        n, p = self.matrix.shape
        plain = scheme is not None and scheme.splitter is None and p < n
        self.matrix.settle(scheme.fold_labels() if scheme and plain else None)

    def whole(self) -> Problems:
        return Problems(self.matrix, Training.whole(self.weights), self.target)

    def take(self, rows: Array) -> Study:
        relearn = self.relearn and partial(
            _relearn_part, self.relearn, rows, len(self.weights)
        )
        return Study(
            self.matrix.take(rows),
            self.target.take(rows[None]),
            self.weights[rows],
            relearn,
        )

    def beyond_covariates(self) -> Study:
        """With only the part of X that the covariates do not explain."""
        if self.target.z.shape[1] == 1:
            return self
        relearn = self.relearn and partial(_relearn_beyond, self.relearn, self.weights)
        return replace(
            self,
            matrix=_beyond(self.matrix, self.target.z[0], self.weights),
            relearn=relearn,
        )
